"""Kinks and jumps inside a flow or guard, turned into events so that no step crosses one.

Each switching expression gets a number in the body's memory: its sign, its whole part, or the
interval of a curve in which it lies. Between events that number is constant, so the flow is smooth.
Two silent transitions change it where the expression leaves its range.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial

import numpy as np
import sympy

from ...core.curve import FROM, UNTIL, Cell, Curve, Samples, Segment, Wrapped
from ...core.errors import ScenarioError
from ...core.functions import Select, exp
from ...core.model import OTHER, TIME, Assignments, Expr, Kind, Symbol, Transition
from .spelling import (
    is_short,
    relative_sign,
    shape,
    sign_factors,
    with_clipped_powers,
    without_roots,
)

SWITCH = "switch at "
"""The start of the name of every transition at which a sign changes."""

MEMORY = "switch."
"""The start of the name of every number in memory."""

LAG, TIMED_LAG = 1e-11, 16 * np.finfo(float).eps
"""A curve in a contact changes its interval this share beyond a knot, of the states or of time. The
impact at its corner enters the mode anew, which must not find the interval that was left."""

_BROKEN = (sympy.Rel, sympy.floor, sympy.Mod, sympy.Abs, sympy.sign, sympy.Min, sympy.Max)


@dataclass(frozen=True)
class Located(Transition):
    """A transition of a mode whose switches are located.

    Attributes
    ----------
    series_only
        It has a guard that only a Taylor series carries through zero.
    entry
        If it stays in its mode: the mode's entry, less the switches that its reset leaves alone.
    """

    series_only: bool = False
    entry: Assignments | None = None


@dataclass(frozen=True)
class Flip(Located):
    """A transition that changes a switch's number, and does not enter the mode anew.

    With the direction 0, it fires when its guard comes to rest at zero.

    Attributes
    ----------
    slides, needs
        Its guard is not watched while the first of these numbers in memory is 1, or the second 0.
    limit
        The reset in place of its own, once its firings accumulate.
    may_rest
        An expression has a jump here, at which something else may hold the guard.
    inner
        While this number in memory is 1, a sign in its guard sticks, and has no one side.
    """

    slides: Symbol | None = None
    needs: Symbol | None = None
    limit: Assignments = field(default_factory=dict)
    may_rest: bool = False
    inner: Symbol | None = None


@dataclass(frozen=True, eq=False)
class Switch:
    """A number in memory, its `value` worked out from the state, and what keeps it up to date.

    `argument` is the last one of `value`, with the switches inside it smoothed.
    """

    symbol: Symbol
    value: Expr
    argument: Expr
    flips: tuple[Flip, ...]

    @property
    def is_sign(self) -> bool:
        return isinstance(self.value, sympy.sign)


def moving_names(kind: Kind) -> frozenset[str]:
    return frozenset(symbol.name for symbol in (TIME, *kind.states, *kind.inputs))


def moving_names_of(kinds: Iterable[Kind]) -> frozenset[str]:
    """Of a pair, whose second body has its names from `other`."""
    pairs = zip(("", OTHER), kinds, strict=False)
    return frozenset(prefix + name for prefix, kind in pairs for name in moving_names(kind))


def require_smooth(place: str, exprs: Iterable[Expr], moving: frozenset[str]) -> None:
    """Refuse switches where they cannot be located."""
    switches = Switches(moving)
    for expr in exprs:
        switches.smooth(expr)
    for found in switches.found.values():
        raise ScenarioError(
            f"{place} has a kink or jump in {short_text(found.value)}, where no event can be "
            "placed; write it as a contact, or as modes of a body."
        )


@lru_cache(maxsize=4096)
def has_jump(expr: Expr, moving: frozenset[str]) -> bool:
    switches = Switches(moving)
    switches.smooth(expr)
    return bool(switches.jumps or switches.steps)


def memory_symbol(index: int) -> Symbol:
    return sympy.Symbol(f"{MEMORY}{index}", real=True)


def short_text(expr: Expr) -> str:
    return str(expr) if is_short(expr) else "an inner expression"


def _flip(name: str, guard: Expr, way: int, reset: dict[Symbol, Expr], when: Expr = True) -> Flip:
    direction = 1 if way > 0 else -1
    return Flip(name, guard, direction, None, reset, when, eager=True, silent=True)  # type: ignore[arg-type]


class Switches:
    """Smooths expressions, and collects the switches in them, inner ones first."""

    def __init__(self, moving: frozenset[str], lagging: frozenset[str] = frozenset()) -> None:
        self._lagging = lagging
        self.found: dict[Expr, Switch] = {}
        self.jumps: set[Symbol] = set()
        """The signs at which an expression has a jump, and not just a kink."""
        self.steps: set[Symbol] = set()
        """The whole parts and the intervals of curves at whose ends it has one."""
        self.zeros: set[Symbol] = set()
        """The signs for whose value 0 an expression has a branch of its own."""
        self._shapes: dict[Hashable, Switch] = {}
        self.emptying: set[Expr] = set()
        """Roots whose base a transition waits to reach zero."""
        self.roots: dict[Symbol, Expr] = {}
        """For the sign of x under a root of ``Abs(x)``: what crosses zero as x arrives there."""
        self._names = moving
        self._moves: dict[Expr, bool] = {}
        self._smooth: dict[Expr, Expr] = {}

    def copy(self) -> "Switches":
        twin = Switches(self._names)
        twin.found, twin.jumps, twin.steps = dict(self.found), set(self.jumps), set(self.steps)
        twin._moves, twin._smooth = self._moves, dict(self._smooth)
        twin.zeros, twin._shapes = set(self.zeros), dict(self._shapes)
        return twin

    def let_move(self, symbols: Iterable[Symbol]) -> None:
        """These are inputs that no expression has held so far."""
        self._names |= {symbol.name for symbol in symbols}

    def _jump(self, expr: Expr) -> Expr:
        """The sign of `expr`, where the flow has a jump and not just a kink."""
        # Taken factor by factor, so that sign(x*v) knows when v sticks.
        sign = sympy.Mul(*map(self._sign_of, sign_factors(expr, self._names)))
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
        value = sympy.sign(expr, evaluate=bool(expr.is_Number))
        if not self._moving(expr):
            return value
        constant = [factor for factor in sympy.Mul.make_args(expr) if not self._moving(factor)]
        if constant:  # which may be 0, so the switch is left to the other factors
            rest = sympy.Mul(*(factor for factor in expr.args if factor not in constant))
            return self._sign_of(sympy.Mul(*constant)) * self._sign_of(rest)
        if isinstance(expr, sympy.Abs) or (expr.is_Pow and expr.exp.is_even and expr.exp > 0):
            return self._sign_of(expr.args[0]) ** 2
        if expr.could_extract_minus_sign():  # so that v < 0 and 0 < v share their switch
            return -self._sign_of(-expr)
        if value not in self.found:
            if same := self._shapes.get(shape(expr, self._names)):
                return relative_sign(expr, same.value.args[0], self._names) * same.symbol
            guard, name = self.smooth(expr), f"{SWITCH}{short_text(expr)} = 0"
            sign = memory_symbol(len(self.found))
            flips = (_flip(name, guard, way, {sign: way}, sympy.Ne(sign, way)) for way in (1, -1))
            self.found[value] = Switch(sign, value, guard, tuple(flips))
            self._shapes[shape(expr, self._names)] = self.found[value]
        return self.found[value].symbol

    def _counter(self, value: Expr, expr: Expr, ends: Sequence[Callable[..., Expr]]) -> Expr:
        """The number of the range that holds `expr`; `ends` give the two ends from that number."""
        if value not in self.found:
            inner = self.smooth(expr)
            count = memory_symbol(len(self.found))
            flips = (
                _flip(f"step of {short_text(value)}", inner - end(count), way, {count: count + way})
                for end, way in zip(ends, (-1, 1), strict=True)
            )
            self.found[value] = Switch(count, value, inner, tuple(flips))
        return self.found[value].symbol

    def _knot(self, samples: Samples, x: Expr, side: int, row: Expr) -> Expr:
        """Where a curve leaves an interval: a little beyond its end, if `x` is of `lagging`."""
        knot, spacing = Cell(samples, side, row), float(np.diff(samples.x).mean())
        names = {symbol.name for symbol in x.free_symbols} & self._names
        lags = names <= self._lagging
        if names == {TIME.name}:
            lag = TIMED_LAG * (sympy.Abs(knot) + spacing)
        else:
            lag = LAG * (spacing + 0.01 * np.abs(samples.x).max())
        return knot + (1 if side == UNTIL else -1) * lag if lags else knot

    def _floor(self, expr: Expr) -> Expr:
        ends = lambda n: n, lambda n: n + 1
        count = self._counter(sympy.floor(expr, evaluate=False), expr, ends)
        self.steps.add(count)
        return count

    def _is_stepped(self, expr: Expr) -> bool:
        """Whether its arguments move only by their own switches, so that it needs none."""
        return not any(self._moving(sympy.S(self.smooth(arg))) for arg in expr.args)

    def _rewrite(self, expr: Expr) -> Expr:
        if isinstance(expr, _BROKEN) and self._is_stepped(expr):
            return expr.func(*map(self.smooth, expr.args), evaluate=False)
        if expr.is_Relational:
            sign = self._jump(expr.lhs - expr.rhs)
            if expr.rel_op in ("==", "!="):
                self.zeros |= sign.free_symbols
            return expr.func(sign, 0)
        if isinstance(expr, Curve):
            samples, order, x = expr.args
            ends = tuple(partial(self._knot, samples, x, side) for side in (FROM, UNTIL))
            row = self._counter(Segment(samples, x), x, ends)
            # Beyond its ends a curve is level, so even a cubic one's slope has a jump there.
            if order > 0 or samples.between == "hold" or samples.beyond == "zero":
                self.steps.add(row)
            return expr.within(row, self.smooth(x))
        first, last = (expr.args[0], expr.args[-1]) if expr.args else (expr, expr)
        match type(expr).__name__:
            case "floor":
                return self._floor(first)
            case "Wrapped":
                return self.smooth(expr.written_out())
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
            case "acos" if isinstance(first, sympy.cos):
                return self._folded(first.args[0])
            case "asin" if isinstance(first, sympy.sin):
                return self._folded(first.args[0] + sympy.pi / 2) - sympy.pi / 2
            case "atan" if isinstance(first, sympy.tan):
                return self.smooth(Wrapped(first.args[0], -sympy.pi / 2, sympy.pi))
            case "Mul" if (signed := _with_signs(expr)) is not expr:
                return self.smooth(signed)
            case "Piecewise" if (clipped := with_clipped_powers(expr, self._names)) != expr:
                return self.smooth(clipped)
            case "log" if isinstance(first - 1, exp | sympy.exp):  # softplus: exp would overflow
                x = (first - 1).args[0]
                sign, x = self._sign_of(x), self.smooth(x)
                return (1 + sign) / 2 * x + sympy.log(1 + exp(-sign * x))
        args = [self.smooth(arg) for arg in expr.args]
        switched = expr.is_Pow and not expr.exp.is_integer and args[0] is not expr.base
        if switched or expr in self.emptying:
            self._let_run_dry(expr)
            # A trial step may pass the switch that keeps this base from being negative.
            if expr.base.has(sympy.Max) and expr not in self.emptying:
                return Select(args[0], args[0], 0) ** args[1]
            return sympy.Abs(args[0], evaluate=False) ** args[1]
        same = all(new is old for new, old in zip(args, expr.args, strict=True))
        if expr.is_Piecewise:
            self._note_zeros(expr.func(*args))
        return expr if same else expr.func(*args)

    def _note_zeros(self, choice: Expr) -> None:
        """A branch may be left for zero without any ``==``, as after ``v > 0`` and ``v < 0``."""
        every = [part for part in parts_of([choice]) if part.is_Relational]
        for sign in self.jumps.intersection(parts_of(every)) - self.zeros:
            tests = [test for test in every if test.free_symbols == {sign}]
            zero, *sides = (
                choice.xreplace({test: test.xreplace({sign: sympy.S(way)}) for test in tests})
                for way in (0, 1, -1)
            )
            if zero not in sides:
                self.zeros.add(sign)

    def _let_run_dry(self, power: Expr) -> None:
        """Under ``h' = -sqrt(Max(h, 0))``, h only touches zero, but its root crosses it."""
        if not (power.exp.is_Number and 0 < power.exp < 1):
            return
        for factor in sympy.Mul.make_args(power.base):
            if isinstance(factor, sympy.Abs) and self._moving(factor):
                size = sympy.Abs(self.smooth(factor.args[0]), evaluate=False)
                _, sign = self._way_and_sign(factor.args[0])
                self.roots[sign] = size ** (1 - power.exp)
            if isinstance(factor, sympy.Max) and len(factor.args) == 2 and 0 in factor.args:
                level = sum(factor.args)
                way, sign = self._way_and_sign(level)
                switch = next(found for found in self.found.values() if found.symbol == sign)
                root = signed_power(self.smooth(level), 1 - power.exp)
                dry = _flip(switch.flips[0].name, root, -1, {sign: -way}, way * sign > 0)
                dry = replace(dry, series_only=True)
                self.found[switch.value] = replace(switch, flips=(*switch.flips, dry))

    def _way_and_sign(self, expr: Expr) -> tuple[Expr, Symbol]:
        """The sign of `expr`, as a constant times a switch's number."""
        sign = self._sign_of(expr)
        own = (symbol for symbol in sign.free_symbols if symbol.name.startswith(MEMORY))
        return sign.as_independent(*own, as_Add=False)  # type: ignore[no-any-return]

    def _extreme(self, expr: Expr) -> Expr:
        """The last argument against the winner among the others."""
        *others, last = expr.args
        rest = expr.func(*others, evaluate=False)
        sign = self._sign_across_poles(without_roots(last - rest))
        wins = sign if isinstance(expr, sympy.Max) else -sign
        return Select(wins, self.smooth(last), self.smooth(rest))

    def _sign_across_poles(self, expr: Expr) -> Expr:
        """The sign of a sum of quotients, which ``Min(5, 10/v)`` needs where v is 0 too."""
        top, bottom = expr.as_numer_denom() if is_short(expr) else (expr, sympy.S.One)
        if not self._moving(bottom) or bottom.is_nonzero:
            return self._sign_of(expr)
        below = sympy.Mul(*map(self._sign_of, sign_factors(bottom, self._names)))
        return self._sign_of(top) * Select(-below, -1, 1)

    def _folded(self, angle: Expr) -> Expr:
        """``acos(cos(angle))``, a triangle wave."""
        turns, half = self._floor(angle / sympy.pi), sympy.pi / 2
        return half - sympy.cos(sympy.pi * turns) * (half + sympy.pi * turns - self.smooth(angle))

    def _angle(self, y: Expr, x: Expr) -> Expr:
        """Left of the origin, the branch for the remembered sign of y, continued over the cut."""
        side, x, y = Select(-self._sign_of(y), -1, 1), self.smooth(x), self.smooth(y)
        left = side * sympy.pi / 2 + sympy.atan2(-side * x, side * y, evaluate=False)
        return Select(x, sympy.atan2(y, x, evaluate=False), left)


def signed_power(base: Expr, power: Expr) -> Expr:
    return Select(-base, -1, 1) * sympy.Abs(base, evaluate=False) ** power


def _with_signs(product: Expr) -> Expr:
    """``v/Abs(v)`` and ``Abs(v)/v`` as the sign that they are meant for, which can slide."""
    powers = dict(factor.as_base_exp() for factor in product.args)
    for size, power in powers.items():
        if isinstance(size, sympy.Abs) and power in (1, -1):
            for way in (1, -1):
                if powers.get(value := way * size.args[0]) == -power:
                    rest = (f for f in product.args if f.as_base_exp()[0] not in (size, value))
                    return sympy.Mul(sympy.sign(value, evaluate=False), *rest)
    return product


def parts_of(exprs: Iterable[Expr]) -> Iterator[Expr]:
    """Every part of some expressions, a shared one only once."""
    seen: set[Expr] = set()
    waiting = [expr for expr in exprs if isinstance(expr, sympy.Basic)]
    while waiting:
        if (part := waiting.pop()) not in seen:
            seen.add(part)
            waiting += part.args
            yield part
