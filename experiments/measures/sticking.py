"""Signs that stick. Only the solver knows their holding value, and records it for named signals."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import sympy

from ...core.model import TIME, Expr
from ...core.motion import Floats
from ...core.scenario import Body, Scenario
from ...core.signals import is_held
from ...solvers.codegen.coincidence import orientation
from ...solvers.codegen.switches import Switches, has_jump, moving_names
from ...solvers.runtime.system import system_of
from .bodies import of_body, spelt_out

_STILL = float(np.finfo(float).eps) ** 0.5
"""What is below this share of its terms, or of the run's length, counts as zero."""


class Jump(NamedTuple):
    """An expression changes by `leap` where `argument` passes zero, or else a whole step."""

    argument: Expr
    leap: Expr
    at_zero: bool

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


def held_names(scenario: Scenario, names: Iterable[str]) -> set[str]:
    """Those of the names whose values the solver records while a sign sticks."""
    if len(scenario.bodies) > 1:
        return set()
    kind = scenario.bodies[0].kind
    named, moving = {**kind.quantities, **kind.definitions}, moving_names(kind)
    known = {*moving, *scenario.declared, *(symbol.name for symbol in kind.memory)}
    own = {name: sympy.sympify(named[name]) for name in names if name in named}
    return {
        name
        for name, meaning in own.items()
        if known.issuperset(symbol.name for symbol in meaning.free_symbols)
        and has_jump(meaning, moving)
        and any(name in getattr(mode, "held", ()) for mode in _modes(scenario, scenario.bodies[0]))
    }


def unheld_jumps(scenario: Scenario, expression: Expr) -> Iterator[Jump]:
    """The jumps that no record covers, and that lie on a surface on which the motion may slide."""
    moving = frozenset({TIME.name, *scenario.state_keys})
    own = spelt_out(scenario, expression.replace(is_held, lambda held: held.args[1]))
    jumps = _jumps(own, moving)
    surfaces = {
        of_body(scenario, body, surface.switch.value.args[-1])
        for body in (scenario.bodies if jumps else ())
        for mode in _modes(scenario, body)
        for surface in getattr(mode, "surfaces", ())
    }
    for jump in jumps:
        if any(orientation(jump.argument, surface, moving) != 0 for surface in surfaces):
            yield jump


def _modes(scenario: Scenario, body: Body) -> Iterable[object]:
    program = system_of(scenario).program
    return program.smoothed[program.index[body.kind]].kind.modes.values()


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
