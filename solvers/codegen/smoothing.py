"""A kind of body with its switches located: smooth flows, and the transitions between them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import sympy

from ...core.functions import Select
from ...core.model import Assignments, Expr, Kind, Mode, Symbol, Transition
from .sliding import Surface, blended
from .switches import Flip, Located, Switches, memory_symbol, moving_names, parts_of, short_text

LAG = 1e-11
"""A curve in a contact changes its interval so far beyond a knot. The impact at its corner enters
the mode anew, which must not find the interval that was left."""


@dataclass(frozen=True)
class SmoothMode(Mode):
    surfaces: tuple[Surface, ...] = ()


class Smoothed:
    """A `kind` of body with smooth flows and guards, and the memory and inputs that this needs.

    Switches in the `shared` expressions belong to every mode; `expr` gives their smooth form.
    """

    def __init__(self, kind: Kind, shared: Sequence[Expr]) -> None:
        self._common = Switches(moving_names(kind), LAG)
        for expr in shared:
            self._common.smooth(expr)
        made = {
            name: _smoothed_mode(kind, mode, self._common.copy())
            for name, mode in kind.modes.items()
        }
        modes = {name: mode for name, (mode, _) in made.items()}
        count = max((used for _, used in made.values()), default=0)
        surfaces = {s.sign: s for mode in modes.values() for s in mode.surfaces}.values()
        memory = (*map(memory_symbol, range(count)), *(key for s in surfaces for key in s.entry))
        self.shares = tuple(surface.share for surface in surfaces)
        self.kind = replace(kind, modes=modes, memory=(*kind.memory, *memory))

    def expr(self, expr: Expr) -> Expr:
        return self._common.smooth(expr)


def _smoothed_mode(kind: Kind, mode: Mode, switches: Switches) -> tuple[SmoothMode, int]:
    flow, draining = _drained(mode, switches)
    surfaces = {surface.sign: surface for surface in _surfaces(kind, flow, switches)}
    own = tuple(replace(t, guard=switches.smooth(t.guard)) for t in mode.transitions)
    flips: list[Transition] = []
    entry = dict(mode.entry)
    entered = {symbol: sympy.sympify(value) for symbol, value in mode.entry.items()}
    for switch in switches.found.values():
        entry[switch.symbol] = switch.value.xreplace(entered)
        if surface := surfaces.get(switch.symbol):
            entry |= surface.entry
        own_flips = surface.flips(Flip, switch.flips[0].name) if surface else [*switch.flips]
        if surface and (root := switches.roots.get(switch.symbol)) is not None:
            # Two tanks that level off reach their surface without speed, and never cross it.
            arrives = replace(Flip(**vars(own_flips[0])), guard=root, series_only=True)
            own_flips.append(replace(arrives, direction=-1, condition=sympy.Eq(surface.slides, 0)))
        flips += (
            replace(f, reset=_carried_outwards(f.reset, switches, surfaces)) for f in own_flips
        )
    flow = blended(flow, list(surfaces.values())) if surfaces else flow
    changed = replace(mode, flow=flow, transitions=(*flips, *draining, *own), entry=entry)
    return SmoothMode(**vars(changed), surfaces=tuple(surfaces.values())), len(switches.found)


def _drained(mode: Mode, switches: Switches) -> tuple[dict[Symbol, Expr], tuple[Transition, ...]]:
    """The smooth flow, and a twin for each transition whose guard is the level of a tank.

    Under ``h' = -sqrt(h)``, h only touches zero, but the series of its root crosses it. For solvers
    without a series, the flow goes on below zero.
    """
    roots = [p for p in parts_of(mode.flow.values()) if p.is_Pow and p.exp == sympy.S.Half]
    twins = []
    for own in mode.transitions if roots else ():
        level = -own.guard if own.direction > 0 else own.guard
        forms = {level, sympy.Max(level, 0, evaluate=False)}
        if draining := [root for root in roots if forms & {*sympy.Mul.make_args(root.base)}]:
            switches.emptying.update(draining)
            guard = sympy.sqrt(sympy.Abs(switches.smooth(level), evaluate=False))
            rate = sympy.Add(*(level.diff(state) * rate for state, rate in mode.flow.items()))
            touches = sympy.Eq(rate.xreplace(dict.fromkeys(draining, 0)), 0)
            twin = Located(**vars(own), series_only=True)
            twins.append(
                replace(twin, guard=guard, direction=-1, condition=touches & own.condition)
            )
    return {state: switches.smooth(rate) for state, rate in mode.flow.items()}, tuple(twins)


def _carried_outwards(
    reset: Assignments, switches: Switches, surfaces: Mapping[Symbol, Surface]
) -> Assignments:
    """A flip's reset, with the new numbers of the jumps whose arguments it changes.

    Such an argument may leap over many knots, as in ``curve(t % 2)``, or land on a boundary and
    stay there, as in ``sign(Max(x, 0))``. No crossing would tell of that.
    """
    changes = {symbol: sympy.sympify(value) for symbol, value in reset.items()}
    leaping = switches.jumps | switches.steps
    for outer in switches.found.values():
        if outer.symbol in changes or (outer.is_sign and outer.symbol not in switches.jumps):
            continue
        inside = changes.keys() & parts_of([outer.argument])
        if not inside:
            continue
        x = outer.argument.xreplace(changes)
        if isinstance(outer.value, sympy.floor):
            x += 1e-15 * sympy.Abs(x, evaluate=False)  # 49 times 1/49 is whole
        number = outer.value.func(*outer.value.args[:-1], x, evaluate=False)
        if (surface := surfaces.get(outer.symbol)) and inside & leaping:
            changes |= {key: sympy.sympify(value) for key, value in surface.entry.items()}
        elif surface:
            number = Select(surface.slides, outer.symbol, number)
        changes[outer.symbol] = number
    return changes


def _surfaces(kind: Kind, flow: Assignments, switches: Switches) -> Iterator[Surface]:
    """The switches at which the flow jumps in a way that changes their own rate."""
    forced = (
        {s.name for s in kind.inertia.speeds} if kind.inertia and kind.inertia.implicit else set()
    )
    rates = {state.name: rate for state, rate in flow.items()}
    uses = cache(lambda name: {part for part in parts_of([rates.get(name)]) if part.is_Symbol})
    for switch in switches.found.values():
        if switch.symbol in switches.jumps:
            value = switch.flips[0].guard
            names = {part.name for part in parts_of([value]) if part.is_Symbol}
            if any(
                switch.symbol in uses(name)
                for name in (names | forced if names & forced else names)
            ):
                yield Surface(value, switch.symbol, short_text(switch.value.args[0]))
