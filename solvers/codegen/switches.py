"""Kinks and jumps inside a flow or guard, turned into events so that no step crosses one.

Each switching expression gets a number in the body's memory: its sign, its whole part, or the
interval of a curve in which it lies. Between events that number is constant, so the flow is smooth.
Two silent transitions change it where the expression leaves its range.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import sympy

from ...core.curve import FROM, UNTIL, Cell, Curve, Segment
from ...core.errors import ScenarioError
from ...core.functions import Select
from ...core.model import TIME, Assignments, Expr, Kind, Mode, Symbol, Transition
from .sliding import Surface, blended

SWITCH = "switch at "
"""The start of the name of every transition at which a sign changes."""

MEMORY = "switch."
"""The start of the name of every number in memory."""


@dataclass(frozen=True)
class Flip(Transition):
    """A transition that changes a switch's number, and does not enter the mode anew.

    One that is `series_only` has a guard that only a Taylor series carries through zero.
    """

    series_only: bool = False


@dataclass(frozen=True)
class _Switch:
    """A number in memory, its `value` worked out from the state, and what keeps it up to date."""

    symbol: Symbol
    value: Expr
    flips: tuple[Flip, ...]


@dataclass(frozen=True)
class SmoothMode(Mode):
    surfaces: tuple[Surface, ...] = ()


class Smoothed:
    """A `kind` of body with smooth flows and guards, and the memory and inputs that this needs.

    Switches in the `shared` expressions belong to every mode; `expr` gives their smooth form.
    """

    def __init__(self, kind: Kind, shared: Sequence[Expr]) -> None:
        self._common = _Switches(moving_names(kind))
        for expr in shared:
            self._common.smooth(expr)
        made = {
            name: _smoothed_mode(kind, mode, self._common.copy())
            for name, mode in kind.modes.items()
        }
        modes = {name: mode for name, (mode, _) in made.items()}
        count = max((used for _, used in made.values()), default=0)
        surfaces = {s.sign: s for mode in modes.values() for s in mode.surfaces}.values()
        memory = (*map(_memory, range(count)), *(key for s in surfaces for key in s.entry))
        self.shares = tuple(surface.share for surface in surfaces)
        self.kind = replace(kind, modes=modes, memory=(*kind.memory, *memory))

    def expr(self, expr: Expr) -> Expr:
        return self._common.smooth(expr)


def moving_names(kind: Kind) -> frozenset[str]:
    return frozenset(symbol.name for symbol in (TIME, *kind.states, *kind.inputs))


def require_smooth(place: str, exprs: Iterable[Expr], moving: frozenset[str]) -> None:
    """Refuse switches where they cannot be located."""
    switches = _Switches(moving)
    for expr in exprs:
        switches.smooth(expr)
    for found in switches.found.values():
        raise ScenarioError(
            f"{place} has a kink or jump in {_brief(found.value)}, where no event can be placed; "
            "write it as a contact, or as modes of a body."
        )


def _memory(index: int) -> Symbol:
    return sympy.Symbol(f"{MEMORY}{index}", real=True)


def _brief(expr: Expr) -> str:
    """Printing would take exponential time on a large expression with shared parts."""
    parts = sympy.preorder_traversal(expr)
    return "an inner expression" if any(i > 40 for i, _ in enumerate(parts)) else str(expr)


def _smoothed_mode(kind: Kind, mode: Mode, switches: "_Switches") -> tuple[SmoothMode, int]:
    flow = {state: switches.smooth(rate) for state, rate in mode.flow.items()}
    surfaces = {surface.sign: surface for surface in _surfaces(kind, flow, switches)}
    own = tuple(replace(t, guard=switches.smooth(t.guard)) for t in mode.transitions)
    flips: list[Transition] = []
    entry = dict(mode.entry)
    entered = {symbol: sympy.sympify(value) for symbol, value in mode.entry.items()}
    for switch in switches.found.values():
        entry[switch.symbol] = switch.value.xreplace(entered)
        if surface := surfaces.get(switch.symbol):
            entry |= surface.entry
            flips += surface.flips(Flip, switch.flips[0].name)
        else:
            flips += switch.flips
    flow = blended(flow, list(surfaces.values())) if surfaces else flow
    changed = replace(mode, flow=flow, transitions=(*flips, *own), entry=entry)
    return SmoothMode(**vars(changed), surfaces=tuple(surfaces.values())), len(switches.found)


def _surfaces(kind: Kind, flow: Assignments, switches: "_Switches") -> Iterator[Surface]:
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
                yield Surface(value, switch.symbol, _brief(switch.value.args[0]))


def _flip(name: str, guard: Expr, way: int, reset: dict[Symbol, Expr], when: Expr = True) -> Flip:
    direction = 1 if way > 0 else -1
    return Flip(name, guard, direction, None, reset, when, eager=True, silent=True)  # type: ignore[arg-type]


class _Switches:
    """Smooths expressions, and collects the switches in them, inner ones first."""

    def __init__(self, moving: frozenset[str]) -> None:
        self.found: dict[Expr, _Switch] = {}
        self.jumps: set[Symbol] = set()
        self._names = moving
        self._moves: dict[Expr, bool] = {}
        self._smooth: dict[Expr, Expr] = {}

    def copy(self) -> "_Switches":
        twin = _Switches(self._names)
        twin.found, twin.jumps = dict(self.found), set(self.jumps)
        twin._moves, twin._smooth = self._moves, dict(self._smooth)
        return twin

    def _jump(self, expr: Expr) -> Expr:
        """The sign of `expr`, where the flow has a jump and not just a kink."""
        sign = self._sign_of(expr)
        self.jumps |= sign.free_symbols
        return sign

    def smooth(self, expr: Expr) -> Expr:
        if not isinstance(expr, sympy.Basic) or not self._moving(expr):
            return expr
        if expr not in self._smooth:
            self._smooth[expr] = self._rewrite(expr)
        return self._smooth[expr]

    def _moving(self, expr: Expr) -> bool:
        if expr not in self._moves:
            named = expr.is_Symbol and expr.name in self._names
            self._moves[expr] = named or any(map(self._moving, expr.args))
        return self._moves[expr]

    def _sign_of(self, expr: Expr) -> Expr:
        value = sympy.sign(expr, evaluate=False)
        if not self._moving(expr):
            return value
        if expr.could_extract_minus_sign():  # so that v < 0 and 0 < v share their switch
            return -self._sign_of(-expr)
        if value not in self.found:
            guard, name = self.smooth(expr), f"{SWITCH}{_brief(expr)} = 0"
            sign = _memory(len(self.found))
            flips = (_flip(name, guard, way, {sign: way}, sympy.Ne(sign, way)) for way in (1, -1))
            self.found[value] = _Switch(sign, value, tuple(flips))
        return self.found[value].symbol

    def _counter(self, value: Expr, expr: Expr, ends: Sequence[Callable[..., Expr]]) -> Expr:
        """The number of the range that holds `expr`; `ends` give the two ends from that number."""
        if value not in self.found:
            inner = self.smooth(expr)
            count = _memory(len(self.found))
            flips = (
                _flip(f"step of {_brief(value)}", inner - end(count), way, {count: count + way})
                for end, way in zip(ends, (-1, 1), strict=True)
            )
            self.found[value] = _Switch(count, value, tuple(flips))
        return self.found[value].symbol

    def _floor(self, expr: Expr) -> Expr:
        return self._counter(
            sympy.floor(expr, evaluate=False), expr, (lambda n: n, lambda n: n + 1)
        )

    def _rewrite(self, expr: Expr) -> Expr:
        if expr.is_Relational:
            return expr.func(self._jump(expr.lhs - expr.rhs), 0)
        if isinstance(expr, Curve):
            samples, _, x = expr.args
            ends = [lambda row, end=end: Cell(samples, end, row) for end in (FROM, UNTIL)]
            return expr.within(self._counter(Segment(samples, x), x, ends), self.smooth(x))
        first, last = (expr.args[0], expr.args[-1]) if expr.args else (expr, expr)
        match type(expr).__name__:
            case "floor":
                return self._floor(first)
            case "ceiling":
                return -self._floor(-first)
            case "frac":
                return self.smooth(first) - self._floor(first)
            case "Mod":
                return self.smooth(first) - self.smooth(last) * self._floor(first / last)
            case "Abs":
                return self._sign_of(first) * self.smooth(first)
            case "sign":
                return self._jump(first)
            case "Heaviside":
                sign = self._jump(first)
                return Select(1 - sign**2, last, (1 + sign) / 2)
            case "Min" | "Max":
                return self._extreme(expr)
            case "atan2":
                return self._angle(first, last)
        args = [self.smooth(arg) for arg in expr.args]
        if all(new is old for new, old in zip(args, expr.args, strict=True)):
            return expr
        if expr.is_Pow and not expr.exp.is_integer and args[0] is not expr.base:
            self._let_run_dry(expr)
            # A trial step may pass the switch that keeps this base from being negative.
            return sympy.Abs(args[0], evaluate=False) ** args[1]
        return expr.func(*args)

    def _let_run_dry(self, power: Expr) -> None:
        """Under ``h' = -sqrt(Max(h, 0))``, h only touches zero, but its root crosses it."""
        if not (power.exp.is_Number and 0 < power.exp < 1):
            return
        for factor in sympy.Mul.make_args(power.base):
            if isinstance(factor, sympy.Max) and len(factor.args) == 2 and 0 in factor.args:
                level = sum(factor.args)
                way, sign = self._sign_of(level).as_coeff_Mul()
                switch = next(found for found in self.found.values() if found.symbol == sign)
                root = sympy.Abs(self.smooth(level), evaluate=False) ** (1 - power.exp)
                dry = _flip(switch.flips[0].name, root, -1, {sign: -way}, way * sign > 0)
                dry = replace(dry, series_only=True)
                self.found[switch.value] = replace(switch, flips=(*switch.flips, dry))

    def _extreme(self, expr: Expr) -> Expr:
        """The last argument against the winner among the others."""
        *others, last = expr.args
        rest = expr.func(*others, evaluate=False)
        sign = self._sign_of(last - rest)
        wins = sign if isinstance(expr, sympy.Max) else -sign
        return Select(wins, self.smooth(last), self.smooth(rest))

    def _angle(self, y: Expr, x: Expr) -> Expr:
        """Left of the origin, the branch for the remembered sign of y, continued over the cut."""
        side, x, y = Select(-self._sign_of(y), -1, 1), self.smooth(x), self.smooth(y)
        left = side * sympy.pi / 2 + sympy.atan2(-side * x, side * y, evaluate=False)
        return Select(x, sympy.atan2(y, x, evaluate=False), left)


def parts_of(exprs: Iterable[Expr]) -> Iterator[Expr]:
    """Every part of some expressions, a shared one only once."""
    seen: set[Expr] = set()
    waiting = [expr for expr in exprs if isinstance(expr, sympy.Basic)]
    while waiting:
        if (part := waiting.pop()) not in seen:
            seen.add(part)
            waiting += part.args
            yield part
