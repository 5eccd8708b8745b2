"""Flows that can slide along a switching surface, by Filippov's rule.

While a surface `slides`, the flow reads its `share`, between -1 and 1, in place of its sign. The
kernel solves for that share. Sliding begins when a sign would flip back at the instant at which it
flipped, and ends when the share reaches either end of its range.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import sympy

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


def kept_sign(sign: Expr) -> Expr:
    """A sign that `blended` leaves alone. That of ``Abs(v)`` has no share in holding v at zero."""
    return sympy.sign(sign, evaluate=False)


def blended(flow: Mapping[Symbol, Expr], surfaces: Sequence[Surface]) -> dict[Symbol, Expr]:
    """The smooth `flow`, made a mixture of its two sides at each surface that slides."""
    by_sign = {surface.sign: surface for surface in surfaces}

    @cache
    def blend(expr: Expr) -> Expr:
        if expr in by_sign:
            return Select(by_sign[expr].slides, by_sign[expr].share, expr)
        if not isinstance(expr, sympy.Basic) or not expr.args:
            return expr
        if expr.is_Relational or isinstance(expr, sympy.sign):
            return expr
        if isinstance(expr, sympy.Piecewise):
            tested = sympy.Tuple(*(condition for _, condition in expr.args)).free_symbols
            return choose(expr, tuple(sign for sign in by_sign if sign in tested))
        kept = isinstance(expr, Select)  # its test stays as it is
        args = (*expr.args[:kept], *map(blend, expr.args[kept:]))
        return expr if args == expr.args else expr.func(*args)

    def choose(choice: Expr, signs: tuple[Symbol, ...]) -> Expr:
        if not isinstance(choice, sympy.Piecewise):
            return blend(choice)
        if not signs:
            return sympy.Piecewise(*((blend(value), test) for value, test in choice.args))
        surface, rest = by_sign[signs[0]], signs[1:]
        above, below = (choose(choice.xreplace({signs[0]: way}), rest) for way in (1, -1))
        mixed = ((1 + surface.share) * above + (1 - surface.share) * below) / 2
        if above == below:  # the choice only asks whether the value is zero
            mixed = choose(choice.xreplace({signs[0]: 0}), rest)
        return Select(surface.slides, mixed, choose(choice, rest))

    return {state: blend(rate) for state, rate in flow.items()}
