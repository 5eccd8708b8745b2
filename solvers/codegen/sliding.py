"""Flows that can slide along a switching surface, by Filippov's rule.

While a surface `slides`, the flow reads its `share`, between -1 and 1, in place of its sign. The
kernel solves for that share. Sliding begins when a sign would flip back at the instant at which it
flipped, and ends when the share reaches either end of its range.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import sympy
from sympy.functions.elementary.piecewise import ExprCondPair

from ...core.functions import Select
from ...core.model import TIME, Expr, Symbol, Transition

MARGIN = 1e-10
"""By which a share passes its range before the surface lets go, so that it clearly does."""


@dataclass(frozen=True)
class Surface:
    """A switch whose sign can drive its own `value` back to zero from both sides."""

    value: Expr
    sign: Symbol
    name: str

    @property
    def share(self) -> Symbol:
        return self._own("share")

    @property
    def slides(self) -> Symbol:
        return self._own("slides")

    @property
    def flipped(self) -> Symbol:
        """When the sign last did."""
        return self._own("flipped")

    @property
    def drift(self) -> Symbol:
        """The value when sliding last ended, which counts as zero."""
        return self._own("drift")

    @property
    def guard(self) -> Expr:
        return self.value - self.drift

    @property
    def entry(self) -> dict[Symbol, Expr]:
        return {self.slides: 0, self.flipped: -1e300, self.drift: 0}

    def _own(self, word: str) -> Symbol:
        return sympy.Symbol(f"{self.sign.name}.{word}", real=True)

    def flips(self, flip: type[Transition], name: str) -> list[Transition]:
        """In place of the sign's own: sliding begins, the sign flips, and sliding ends."""
        again, free = sympy.Eq(self.flipped, TIME), sympy.Eq(self.slides, 0)
        value, changes = self.guard, []
        drift = sympy.floor(self.value * 2.0**200, evaluate=False) / 2.0**200  # has no derivative
        for way in (1, -1):
            turns = free & sympy.Ne(self.sign, way)
            leaves = {self.slides: 0, self.sign: way, self.flipped: -1e300, self.drift: drift}
            changes += [
                (f"slide at {self.name} = 0", value, way, {self.slides: 1}, turns & again),
                (name, value, way, {self.sign: way, self.flipped: TIME}, turns & ~again),
                (name, self.share - way * (1 + MARGIN), way, leaves, ~free),
            ]
        return [
            flip(label, guard, way, None, reset, condition, eager=True, silent=True)  # type: ignore[arg-type]
            for label, guard, way, reset, condition in changes
        ]


def blended(flow: Mapping[Symbol, Expr], surfaces: Sequence[Surface]) -> dict[Symbol, Expr]:
    """The smooth `flow`, made a mixture of its two sides at each surface that slides.

    Mixing is linear, so it is done in the smallest parts that the flow is linear in.
    """
    by_sign = {surface.sign: surface for surface in surfaces}

    @cache
    def signs_in(expr: Expr) -> frozenset[Symbol]:
        return frozenset({expr} & by_sign.keys()).union(*map(signs_in, expr.args))

    @cache
    def stilled(expr: Expr) -> Expr:
        """A choice that only asks whether a value is zero finds it so while its surface slides."""
        if not (signs_in(expr) and expr.args):
            return expr
        result = expr.func(*map(stilled, expr.args))
        for sign in sympy.ordered(signs_in(expr) if expr.is_Piecewise else ()):
            if expr.xreplace({sign: 1}) == expr.xreplace({sign: -1}):
                result = Select(by_sign[sign].slides, expr.xreplace({sign: 0}), result)
        return result

    @cache
    def blend(expr: Expr, done: frozenset[Symbol]) -> Expr:
        left = signs_in(expr) - done
        if not left:
            return expr
        if expr in by_sign:
            return Select(by_sign[expr].slides, by_sign[expr].share, expr)
        sign = next(sympy.ordered(left & _nonlinear_in(expr, signs_in)), None)
        if sign is None:
            return expr.func(*(blend(arg, done) for arg in expr.args))
        share, done = by_sign[sign].share, done | {sign}
        above, below = (blend(expr.xreplace({sign: sympy.S(way)}), done) for way in (1, -1))
        mixed = ((1 + share) * above + (1 - share) * below) / 2
        return Select(by_sign[sign].slides, mixed, blend(expr, done))

    return {state: blend(stilled(sympy.S(rate)), frozenset()) for state, rate in flow.items()}


def _nonlinear_in(expr: Expr, signs_in: Callable[[Expr], frozenset[Symbol]]) -> frozenset[Symbol]:
    """The signs that the outermost operation of `expr` is not linear in."""
    if expr.is_Add or isinstance(expr, ExprCondPair):
        return frozenset()
    if expr.is_Mul:
        counts = Counter(sign for factor in expr.args for sign in signs_in(factor))
        return frozenset(sign for sign, count in counts.items() if count > 1)
    if expr.is_Piecewise:
        return frozenset().union(*(signs_in(test) for _, test in expr.args))
    return signs_in(expr.args[0] if isinstance(expr, Select) else expr)
