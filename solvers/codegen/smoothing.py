"""A kind of body with its switches located: smooth flows, and the transitions between them."""

from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TypeVar

import sympy

from ...core.functions import Select
from ...core.model import TIME, Assignments, Expr, Kind, Mode, Symbol, Transition
from .holding import Holding
from .sliding import Surface, blender
from .spelling import is_short
from .substitution import substitution
from .switches import (
    MEMORY,
    Flip,
    Located,
    Switch,
    Switches,
    has_jump,
    memory_symbol,
    moving_names,
    parts_of,
)

Key = TypeVar("Key")


@dataclass(frozen=True)
class SmoothMode(Mode):
    surfaces: tuple[Surface, ...] = ()
    held: Mapping[str, Expr] = field(default_factory=dict)


class Smoothed:
    """A `kind` of body with smooth flows and guards, and the memory and inputs that this needs.

    Switches in the `shared` expressions belong to every mode; `expr` gives their smooth form.
    If the kind `touches` anything, a contact may hold a switch at its jump. `rows` are the
    gaps and slips of the contacts that a user declared for it, and `laws` their loads and
    coefficients.
    """

    def __init__(
        self,
        kind: Kind,
        shared: Sequence[Expr],
        touches: bool,
        rows: Sequence[Expr],
        laws: Sequence[Expr],
    ) -> None:
        speeds = {speed.name for speed in kind.inertia.speeds} if kind.inertia else set()
        self._common = Switches(moving_names(kind), moving_names(kind) - speeds)
        for expr in shared:
            self._common.smooth(expr)
        braking = {*parts_of(map(self._common.smooth, laws))}
        made = {
            name: _smoothed_mode(kind, mode, self._common.copy(), touches, rows, braking)
            for name, mode in kind.modes.items()
        }
        modes = {name: mode for name, (mode, _) in made.items()}
        count = max((used for _, used in made.values()), default=0)
        surfaces = {s.sign: s for mode in modes.values() for s in mode.surfaces}.values()
        memory = (*map(memory_symbol, range(count)), *(key for s in surfaces for key in s.entry))
        self.shares = tuple(surface.share for surface in surfaces)
        common = [s for s in surfaces if s.switch.value in self._common.found]
        stopped = {surface.slides: 0 for surface in common}
        modes = {name: replace(m, entry={**stopped, **m.entry}) for name, m in modes.items()}
        self.kind = replace(kind, modes=modes, memory=(*kind.memory, *memory))
        self._mixed = blender([surface.mixture for surface in common])

    def expr(self, expr: Expr) -> Expr:
        return self._common.smooth(expr)

    def held(self, expr: Expr) -> Expr:
        """Like `expr`, with the holding value of each sign that sticks."""
        return None if expr is None else self._mixed(self.expr(expr))


def _smoothed_mode(
    kind: Kind,
    mode: Mode,
    switches: Switches,
    touches: bool,
    rows: Sequence[Expr],
    braking: set[Expr],
) -> tuple[SmoothMode, int]:
    flow, draining = _drained(mode, switches)
    surfaces = {surface.sign: surface for surface in _surfaces(kind, flow, switches, braking)}
    holding = Holding(list(surfaces.values()), switches, moving_names(kind), rows)
    steering = _steering_names(kind, surfaces.values())
    flow = {
        state: holding.blend(rate) if state.name in steering else holding.smooth(mode.flow[state])
        for state, rate in flow.items()
    }
    flow = _without_roots(flow, [s for s in surfaces.values() if s.sign in switches.roots])
    used = {*parts_of(flow.values())}
    own = [holding.transition(transition) for transition in mode.transitions]
    held = holding.quantities({**kind.quantities, **kind.definitions})
    entered = substitution(mode.entry)
    entries: dict[Switch, dict[Symbol, Expr]] = {}
    flips: list[Transition] = []
    leaping = switches.jumps | switches.steps
    for switch in switches.found.values():
        surface = surfaces.get(switch.symbol)
        entries[switch] = {switch.symbol: entered(switch.value)}
        entries[switch] |= surface.entry if surface else {}
        made = _flips(switch, surface, switches)
        held_by_others = touches or (surfaces and not surface)
        if held_by_others and switch.symbol in leaping and _reads_states_alone(kind, switch):
            made = [_coming_to_rest(switch, surface), *made]
            made = [replace(flip, may_rest=True) for flip in made]
        if surface:
            made = [holding.unless_following(flip, surface) for flip in made]
        inner = _stuck_within(kind, switch, surfaces) if switch.symbol in used else None
        flips += (
            replace(flip, inner=inner, reset=_carried_outwards(flip.reset, switches, surfaces))
            for flip in made
        )
    # At one instant, time's switches come first: they decide where the states then go.
    states = {state.name for state in kind.states}
    flips.sort(key=lambda flip: _names_in(flip.guard) & (states | {TIME.name}) != {TIME.name})
    if entries and not kind.choices:
        own = [t if t.to else _staying(t, mode.entry, entries) for t in own]
    changed = replace(
        mode,
        flow=flow,
        transitions=(*flips, *draining, *own),
        entry=dict(ChainMap(*entries.values(), dict(mode.entry))),
    )
    smooth = SmoothMode(**vars(changed), surfaces=tuple(surfaces.values()), held=held)
    return smooth, len(switches.found)


def _without_roots(flow: dict[Symbol, Expr], surfaces: Iterable[Surface]) -> dict[Symbol, Expr]:
    """A root has no series on its surface, so while swings have ended there it is left out."""
    for surface in (own for own in surfaces if own.rate is not None):
        there = _on_surface(surface.switch, flow)
        flow = {state: Select(surface.slides, there[state], rate) for state, rate in flow.items()}
    return flow


def _flips(switch: Switch, surface: Surface | None, switches: Switches) -> list[Flip]:
    if surface is None:
        flips = list(switch.flips)
    else:
        flips = list(surface.flips(switch.symbol in switches.zeros))
        if (root := switches.roots.get(switch.symbol)) is not None:
            flips.append(surface.arrival(root))
    return _through_zero(switch, flips) if switch.symbol in switches.zeros else flips


def _reads_states_alone(kind: Kind, switch: Switch) -> bool:
    names = _names_in(switch.argument)
    states, inputs = ({symbol.name for symbol in own} for own in (kind.states, kind.inputs))
    return bool(names & states) and not names & inputs


def _coming_to_rest(switch: Switch, surface: Surface | None) -> Flip:
    """At rest on its jump a sign is 0, and a step has the number of the range above."""
    if switch.is_sign:
        number = switch.symbol
        flip = replace(switch.flips[0], reset={number: 0}, condition=sympy.Ne(number, 0))
    else:
        flip = switch.flips[1]
    if surface:
        free = flip.condition & sympy.Eq(surface.slides, 0)
        flip = replace(
            flip, guard=flip.guard - surface.drift, condition=free, slides=surface.slides
        )
    return replace(flip, direction=0)


def _stuck_within(kind: Kind, switch: Switch, surfaces: Mapping[Symbol, Surface]) -> Symbol | None:
    """The `slides` of a surface on whose two sides the argument of another switch differs."""
    parts = {*parts_of([switch.argument])}
    for sign, inner in surfaces.items():
        if sign in parts and inner.share not in parts:
            on_it = switch.argument.xreplace({inner.switch.argument: 0})
            differs = sign in parts_of([on_it]) or not inner.switch.is_sign
            if differs and has_jump(switch.value.args[-1], moving_names(kind)):
                return inner.slides
    return None


def _through_zero(switch: Switch, flips: Sequence[Flip]) -> list[Flip]:
    """A sign whose value 0 has a branch of its own takes that value first, which may hold."""
    sign, changed = switch.symbol, []
    for flip in flips:
        if flip.guard == switch.argument or flip.slides is not None:
            if sign in flip.reset:
                free = True if flip.slides is None else sympy.Eq(flip.slides, 0)
                arrives = sympy.Eq(sign, -flip.direction) & free
                changed.append(replace(flip, reset={sign: 0}, condition=arrives))
            flip = replace(flip, condition=flip.condition & sympy.Eq(sign, 0))
        changed.append(flip)
    return changed


def _staying(
    transition: Transition, entry: Assignments, switches: Mapping[Switch, dict[Symbol, Expr]]
) -> Transition:
    """A switch that a reset leaves alone keeps its number, also if it is just at its surface."""
    changed = {symbol.name for symbol in (*transition.reset, *entry)}
    anew = (
        own
        for switch, own in switches.items()
        if any(part.is_Symbol and part.name in changed for part in parts_of([switch.value]))
    )
    return Located(**vars(transition), entry=dict(ChainMap(*anew, dict(entry))))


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


def _surfaces(
    kind: Kind, flow: Assignments, switches: Switches, braking: set[Expr]
) -> Iterator[Surface]:
    """The switches at which the flow jumps in a way that changes their own rate, or its rate.

    Those in `braking` change a contact's friction, and so the rates of the speeds.
    """
    speeds = {speed.name for speed in kind.inertia.speeds} if kind.inertia else set()
    rates = {state.name: sympy.S(rate) for state, rate in flow.items()}
    uses = cache(lambda name: {part for part in parts_of([rates.get(name)]) if part.is_Symbol})

    def steers(switch: Switch, value: Expr) -> bool:
        return any(switch.symbol in uses(name) for name in _driving(kind, value))

    for switch in switches.found.values():
        if switch.symbol not in switches.jumps | switches.steps:
            continue
        brakes = switch.symbol in braking and bool(speeds & _names_in(switch.argument))
        direct = brakes or steers(switch, switch.argument)
        # In the super-twisting controller, the jump's direct effect vanishes on its surface.
        rooted = direct and switch.symbol in switches.roots
        own = _on_surface(switch, rates) if rooted else rates
        rate = _rate(switch.argument, own) if rooted or not direct else None
        if rate is not None and steers(switch, rate):
            yield _with_stop(Surface(switch, rate), own)
        elif direct:
            yield Surface(switch)


def _on_surface(switch: Switch, flow: Mapping[Key, Expr]) -> dict[Key, Expr]:
    return {key: sympy.S(rate).xreplace({switch.argument: 0}) for key, rate in flow.items()}


def _names_in(expr: Expr) -> set[str]:
    return {part.name for part in parts_of([expr]) if part.is_Symbol}


def _with_speeds(kind: Kind, names: set[str]) -> set[str]:
    """With all of a kind's speeds, if one of them is among the names."""
    speeds = {speed.name for speed in kind.inertia.speeds} if kind.inertia else set()
    return names | speeds if names & speeds else names


def _driving(kind: Kind, value: Expr) -> set[str]:
    """The names whose flows make up the rate of `value`. A mass matrix mixes all its speeds'."""
    names = _names_in(value)
    return _with_speeds(kind, names) if kind.inertia and kind.inertia.implicit else names


def _steering_names(kind: Kind, surfaces: Iterable[Surface]) -> set[str]:
    """The states from whose flows the holding values are solved, which must be linear in them."""
    return _with_speeds(kind, {name for surface in surfaces for name in _names_in(surface.held)})


def _rate(value: Expr, rates: Mapping[str, Expr]) -> Expr | None:
    """The derivative of `value` along the flow, if that is short and smooth."""
    if not _is_plain(value):
        return None
    speeds = {x: rates.get(x.name, sympy.S(int(x.name == TIME.name))) for x in value.free_symbols}
    if not all(map(_is_plain, speeds.values())):
        return None
    return sympy.Add(*(value.diff(x) * speed for x, speed in speeds.items() if speed != 0))


def _is_plain(expr: Expr) -> bool:
    return is_short(expr) and not any(x.name.startswith(MEMORY) for x in expr.free_symbols)


def _with_stop(surface: Surface, rates: Mapping[str, Expr]) -> Surface:
    """With the change of state, along the flow's own jump, that leaves a surface's rate at zero."""
    rate: Expr = surface.rate
    above, below = ({surface.sign: surface.side(way)} for way in (1, -1))
    jumps = {
        x: rates[x.name].xreplace(above) - rates[x.name].xreplace(below)
        for x in rate.free_symbols
        if x.name in rates
    }
    effect = sympy.Add(*(rate.diff(x) * jump for x, jump in jumps.items()))
    if effect == 0:
        return surface
    share = Select(effect**2, rate / Select(effect**2, effect, 1), 0)
    stop = {x: x - share * jump for x, jump in jumps.items()}
    return replace(surface, stop=stop, effect=effect)
