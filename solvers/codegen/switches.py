"""Kinks and jumps inside a flow or guard, turned into events so that no step crosses one.

Each switching expression gets a sign in the body's memory. Between events the sign is constant,
so the flow is smooth; two silent transitions flip it where the expression crosses zero.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce

import sympy

from ...core.errors import ScenarioError
from ...core.model import TIME, Expr, Kind, LazyModes, Mode, Symbol, Transition

SWITCH = "switch at "
"""The start of the name of every transition made here."""

SIGN = "switch."
"""The start of the name of every sign."""

SIGNS_FOR_LAZY_MODES = 32


def smoothed(kind: Kind) -> Kind:
    """The same kind of body, with smooth flows and guards."""
    moving = moving_names(kind)
    modes: LazyModes | dict[str, Mode]
    if isinstance(kind.modes, LazyModes):
        count = SIGNS_FOR_LAZY_MODES

        def make(name: str) -> Mode:
            mode, used = _smoothed_mode(name, kind.modes[name], moving)
            if used > count:
                raise ScenarioError(f"mode {name} has {used} switches; the limit is {count}.")
            return mode

        modes = LazyModes(make)
    else:
        made = {name: _smoothed_mode(name, mode, moving) for name, mode in kind.modes.items()}
        modes = {name: mode for name, (mode, _) in made.items()}
        count = max((used for _, used in made.values()), default=0)
    return replace(kind, modes=modes, memory=(*kind.memory, *map(_sign, range(count))))


def moving_names(kind: Kind) -> frozenset[str]:
    return frozenset(symbol.name for symbol in (TIME, *kind.states, *kind.inputs))


def require_smooth(place: str, exprs: Iterable[Expr], moving: frozenset[str]) -> None:
    """Refuse switches where they cannot be located."""
    switches = _Switches(moving)
    for expr in exprs:
        switches.smooth(expr)
    for found in switches.signs:
        raise ScenarioError(
            f"{place} has a kink or jump at {_brief(found)} = 0, where no event can be placed; "
            "write it as a contact, or as modes of a body."
        )


def _sign(index: int) -> Symbol:
    return sympy.Symbol(f"{SIGN}{index}", real=True)


def _brief(expr: Expr) -> str:
    """Printing would take exponential time on a large expression with shared parts."""
    parts = sympy.preorder_traversal(expr)
    return "an inner expression" if any(i > 40 for i, _ in enumerate(parts)) else str(expr)


def _smoothed_mode(name: str, mode: Mode, moving: frozenset[str]) -> tuple[Mode, int]:
    switches = _Switches(moving)
    flow = {state: switches.smooth(rate) for state, rate in mode.flow.items()}
    own = tuple(replace(t, guard=switches.smooth(t.guard)) for t in mode.transitions)
    if not switches.signs:
        return mode, 0
    flips = tuple(
        Transition(
            f"{SWITCH}{_brief(expr)} = 0",
            switches.smooth(expr),
            direction,
            to=name,
            reset={sign: direction},
            condition=sympy.Ne(sign, direction),
            eager=True,
            silent=True,
        )
        for expr, sign in switches.signs.items()
        for direction in (1, -1)
    )
    entered = {symbol: sympy.sympify(value) for symbol, value in mode.entry.items()}
    signs = {
        sign: sympy.sign(expr.xreplace(entered), evaluate=False)
        for expr, sign in switches.signs.items()
    }
    smooth = replace(mode, flow=flow, transitions=flips + own, entry={**mode.entry, **signs})
    return smooth, len(signs)


class _Switches:
    def __init__(self, moving: frozenset[str]) -> None:
        self.signs: dict[Expr, Symbol] = {}
        self._names = moving
        self._moves: dict[Expr, bool] = {}
        self._smooth: dict[Expr, Expr] = {}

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
        self.smooth(expr)  # inner switches come first
        if not self._moving(expr):
            return sympy.sign(expr)
        return self.signs.setdefault(expr, _sign(len(self.signs)))

    def _rewrite(self, expr: Expr) -> Expr:
        name = type(expr).__name__
        if expr.is_Relational:
            return expr.func(self._sign_of(expr.lhs - expr.rhs), 0)
        if name in ("floor", "ceiling", "Mod", "frac"):
            raise ScenarioError(
                f"{_brief(expr)} jumps without end inside a flow or guard; "
                "count with a state that a transition resets."
            )
        if name == "Abs":
            return self._sign_of(expr.args[0]) * self.smooth(expr.args[0])
        if name == "sign":
            return self._sign_of(expr.args[0])
        if name == "Heaviside":
            sign = self._sign_of(expr.args[0])
            return sympy.Piecewise((1, sign > 0), (0, sign < 0), (expr.args[1], True))
        if name in ("Min", "Max"):
            first, rest = expr.args[0], reduce(expr.func, expr.args[1:])
            sign = self._sign_of(first - rest)
            wins = sign > 0 if name == "Max" else sign < 0
            return sympy.Piecewise((self.smooth(first), wins), (self.smooth(rest), True))
        args = [self.smooth(arg) for arg in expr.args]
        if all(new is old for new, old in zip(args, expr.args, strict=True)):
            return expr
        if expr.is_Pow and not expr.exp.is_integer and args[0] is not expr.base:
            # A trial step may pass the switch that keeps this base from being negative.
            return sympy.Abs(args[0], evaluate=False) ** args[1]
        return expr.func(*args)
