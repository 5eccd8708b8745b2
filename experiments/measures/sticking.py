"""Signs that stick. Only the solver knows their holding value, and records it for named signals."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import sympy

from ...core.model import TIME, Expr
from ...core.motion import Floats
from ...core.scenario import Scenario, state_key
from ...core.signals import is_held
from ...solvers.codegen.coincidence import orientation
from ...solvers.codegen.switches import Switches, has_jump
from .bodies import of_body, smooth_modes, spelt_out

_STILL = float(np.finfo(float).eps) ** 0.5
"""What is below this share of its terms, or of the run's length, counts as zero."""


class Jump(NamedTuple):
    """An expression changes by `leap` where `argument` passes zero, or else a whole step.

    One that only comparisons make is `literal`: it needs no holding value.
    """

    argument: Expr
    leap: Expr
    at_zero: bool
    literal: bool = False

    def sticks(self, sampled: Callable[[Expr, Floats], Floats], edges: Floats) -> bool:
        """Whether a motion with these steps stays on it for a time, while the leap is not zero."""
        widths = np.diff(edges)
        times = (edges[:-1] + np.outer([1 / 3, 2 / 3], widths)).ravel()

        def is_zero(values: Floats, of: Expr) -> Floats:
            terms = np.abs([sampled(term, times)[0] for term in sympy.Add.make_args(of)])
            return np.asarray((np.abs(values) <= _STILL * np.nanmax(terms)).all(axis=0))

        place, leap = (sampled(x, times)[0].reshape(2, -1) for x in (self.argument, self.leap))
        stays = is_zero(place if self.at_zero else np.diff(place, axis=0), self.argument)
        matters = np.logical_not(is_zero(leap, self.leap))
        return bool(widths @ (stays * matters) > _STILL**0.5 * widths.sum())


def unheld_jumps(scenario: Scenario, expression: Expr) -> Iterator[Jump]:
    """The jumps that no record covers, and that lie on a surface on which the motion may slide."""
    moving = _moving(scenario)
    own = spelt_out(scenario, expression).replace(is_held, lambda held: held.args[1])
    jumps = _jumps(own, moving)
    surfaces = {
        of_body(scenario, body, surface.switch.value.args[-1])
        for body in (scenario.bodies if jumps else ())
        for mode in smooth_modes(scenario, body)
        for surface in getattr(mode, "surfaces", ())
    }
    for jump in jumps:
        if any(orientation(jump.argument, surface, moving) != 0 for surface in surfaces):
            signs = _jumps(own.replace(sympy.Piecewise, _without_comparisons), moving)
            literal = all(orientation(jump.argument, s.argument, moving) == 0 for s in signs)
            yield jump._replace(literal=literal)


def rate_leaps(scenario: Scenario, quantity: Expr) -> list[Expr]:
    """What the terms of a quantity's rate jump by at its own zero, where a sign may hold it."""
    moving, symbols = _moving(scenario), {symbol.name: symbol for symbol in quantity.free_symbols}
    known = {*moving, *scenario.parameters}
    if not known.issuperset(symbols):
        return []
    return [
        sympy.Abs(quantity.diff(symbols[key]) * jump.leap)
        for body in scenario.bodies
        for mode in body.kind.modes.values()
        for state, rate in mode.flow.items()
        if (key := state_key(body.name, state.name)) in symbols
        for jump in _jumps(of_body(scenario, body, rate), moving)
        if known.issuperset(symbol.name for symbol in jump.leap.free_symbols)
        and not has_jump(quantity, moving)
        and orientation(jump.argument, quantity, moving) != 0
    ]


def slips(scenario: Scenario, expression: Expr) -> set[Expr]:
    """The sums in an expression that a sign may hold at zero, which it does only to rounding."""
    sums = (each for each in expression.atoms(sympy.Add) if _is_polynomial(each, _moving(scenario)))
    return {each for each in sums if rate_leaps(scenario, each)}


def _is_polynomial(expression: Expr, moving: frozenset[str]) -> bool:
    states = [symbol for symbol in expression.free_symbols if symbol.name in moving - {TIME.name}]
    return bool(states and expression.is_polynomial(*states))


def _moving(scenario: Scenario) -> frozenset[str]:
    return frozenset({TIME.name, *scenario.state_keys})


def _without_comparisons(*branches: Expr) -> Expr:
    """What has a choice's jumps but for its comparisons'. Opposite branches spell a sign."""
    values = [value for value, _ in branches]
    if any(value != 0 and -value in values for value in values):
        return sympy.Piecewise(*branches)
    sides = [side for _, test in branches for rel in test.atoms(sympy.Rel) for side in rel.args]
    return sympy.Add(*(sympy.Dummy(real=True) * part for part in (*values, *sides)))


@lru_cache(maxsize=512)
def _jumps(expression: Expr, moving: frozenset[str]) -> tuple[Jump, ...]:
    switches = Switches(moving)
    smooth, found = switches.smooth(expression), []
    for switch in switches.found.values():
        if (number := switch.symbol) in switches.jumps | switches.steps:
            sides = (1, -1) if switch.is_sign else (number + 1, number - 1)
            above, below = (smooth.xreplace({number: sympy.S(side)}) for side in sides)
            leap = above - below
            for other in reversed(switches.found.values()):
                leap = leap.xreplace({other.symbol: other.value})
            found.append(Jump(switch.value.args[-1], leap, switch.is_sign))
    return tuple(found)
