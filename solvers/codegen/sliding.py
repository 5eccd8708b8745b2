"""Flows that can slide along a switching surface, by Filippov's rule.

While a surface `slides`, the flow reads its `share`, between -1 and 1, in place of its sign. The
kernel solves for that share. Sliding begins when a sign would flip back at the instant at which it
flipped, and ends when the share reaches either end of its range. A step of `floor` or of a curve
slides in the same way, between the numbers on its two sides.

A jump may act on its surface only through a second state, as a preloaded spring does. The motion
then swings about the surface ever faster, and slides from where those swings accumulate.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

import sympy
from sympy.functions.elementary.piecewise import ExprCondPair

from ...core.functions import Select
from ...core.model import TIME, Assignments, Expr, Symbol
from .switches import Flip, Switch, short_text

MARGIN = 1e-10
"""By which a share passes its range before the surface lets go, so that it clearly does."""

ARRIVED = 1e-7
"""A rate is none if the jump would stop it within this share of the time so far."""


class Mixture(NamedTuple):
    """While `slides` is positive, `sign` stands for its two sides, mixed by `share`."""

    sign: Symbol
    slides: Expr
    share: Expr
    above: Expr
    below: Expr

    @property
    def is_sign(self) -> bool:
        return bool(self.below == -1)


@dataclass(frozen=True)
class Surface:
    """A switch whose number can drive its own `value` back to zero from both sides.

    Attributes
    ----------
    rate
        If the number acts only on the rate of `value`: that rate, which sliding then holds at zero.
    stop
        The reset that takes away what is left of that rate.
    effect
        By how much the jump changes the rate of that rate.
    """

    switch: Switch
    rate: Expr | None = None
    stop: Assignments = field(default_factory=dict)
    effect: Expr = 0

    @property
    def sign(self) -> Symbol:
        return self.switch.symbol

    @property
    def name(self) -> str:
        return short_text(self.switch.value.args[-1])

    @property
    def value(self) -> Expr:
        """For a step, the lower end of the range that the number stands for."""
        return self.switch.flips[0].guard

    @property
    def held(self) -> Expr:
        return self.value if self.rate is None else self.rate

    def side(self, way: int) -> Expr:
        """The number above (`way` 1) or below (-1) the surface, while it slides."""
        return sympy.S(way) if self.switch.is_sign else self.sign + min(way, 0)

    @property
    def mixture(self) -> Mixture:
        return Mixture(self.sign, self.slides, self.share, self.side(1), self.side(-1))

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
    def entry(self) -> dict[Symbol, Expr]:
        return {self.slides: 0, self.flipped: -1e300, self.drift: 0}

    @property
    def _speed_left(self) -> Expr:
        """Positive unless `rate` is as good as none."""
        return (
            sympy.S(self.rate) ** 2 - (ARRIVED * self.effect * TIME) ** 2
            if self.effect != 0
            else sympy.S.Zero
        )

    def _own(self, word: str) -> Symbol:
        return sympy.Symbol(f"{self.sign.name}.{word}", real=True)

    def flips(self, tries_sliding: bool) -> Iterator[Flip]:
        """In place of the switch's own: sliding begins, the number flips, and sliding ends.

        A flow with a branch for the surface itself `tries_sliding`, since that may hold it there.
        """
        again = sympy.true if tries_sliding else sympy.Eq(self.flipped, TIME)
        free = sympy.Eq(self.slides, 0)
        drift = sympy.floor(self.value * 2.0**200, evaluate=False) / 2.0**200  # has no derivative
        for own in self.switch.flips[:2]:
            way, turns = own.direction, free & own.condition
            flip = replace(own, guard=own.guard - self.drift, slides=self.slides)
            begins = {self.slides: 1} | ({} if self.switch.is_sign or way < 0 else dict(own.reset))
            if self.rate is None:
                name = f"slide at {self.name} = 0"
                yield replace(flip, name=name, reset=begins, condition=turns & again)
                reset = {**own.reset, self.flipped: TIME}
                yield replace(flip, reset=reset, condition=turns & ~again)
            else:
                # A root can make flips repeat at a plain crossing, where nothing may be stopped.
                passes = {**own.reset, self.drift: drift}
                limit = {**begins, **self.stop}
                limit = {
                    x: Select(self._speed_left, passes.get(x, x), limit.get(x, x))
                    for x in passes | limit
                }
                yield replace(flip, condition=turns, limit=limit)
            leaves = {**self.entry, self.sign: self.side(way), self.drift: drift}
            leaves |= {} if self.rate is None else {self.flipped: TIME}
            beyond = self.share - way * (1 + MARGIN)
            yield replace(own, guard=beyond, reset=leaves, condition=~free, needs=self.slides)

    def arrival(self, root: Expr) -> Flip:
        """Two tanks that level off reach their surface without speed. Only its `root` crosses."""
        ready = sympy.Eq(self.slides, 0)
        if self.rate is not None:
            ready &= sympy.Le(self._speed_left, 0, evaluate=False) & sympy.Ne(self.flipped, TIME)
        return replace(
            self.switch.flips[0],
            name=f"slide at {self.name} = 0",
            guard=root,
            direction=-1,
            reset={self.slides: 1, **self.stop},
            condition=ready,
            series_only=True,
        )


def blender(mixtures: Sequence[Mixture]) -> Callable[[Expr], Expr]:
    """Makes a smooth expression a mixture of its two sides at each surface that slides.

    Mixing is linear, so it is done in the smallest parts that the expression is linear in.
    """
    by_sign = {mixture.sign: mixture for mixture in mixtures}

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
            if by_sign[sign].is_sign and expr.xreplace({sign: 1}) == expr.xreplace({sign: -1}):
                result = Select(by_sign[sign].slides, expr.xreplace({sign: 0}), result)
        return result

    @cache
    def blend(expr: Expr, done: frozenset[Symbol]) -> Expr:
        left = signs_in(expr) - done
        if not left:
            return expr
        if expr in by_sign and by_sign[expr].is_sign:
            return Select(by_sign[expr].slides, by_sign[expr].share, expr)
        sign = next(sympy.ordered(left & _nonlinear_in(expr, signs_in)), None)
        if sign is None:
            return expr.func(*(blend(arg, done) for arg in expr.args))
        own, done = by_sign[sign], done | {sign}
        above, below = (blend(expr.xreplace({sign: x}), done) for x in (own.above, own.below))
        mixed = ((1 + own.share) * above + (1 - own.share) * below) / 2
        return Select(own.slides, mixed, blend(expr, done))

    return lambda expr: blend(stilled(sympy.S(expr)), frozenset()) if mixtures else expr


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
