"""Where a pulse could hide in a flow, and how far one step may go so that it cannot.

A solver judges its step by what the flow does at a few points, or by its series at one. Both are
blind to a term that is flat there and rises in between. Such a term is a function that saturates,
or a fraction whose denominator nearly vanishes. Its *argument* is plain, though, so the kernel
bounds that over the whole step, and ends the step before the function can have changed by more
than a modest factor.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import exp

import sympy

from ...core.functions import Select
from ...core.model import TIME, Expr
from ..kernel.constants import ORDER
from .switches import parts_of

FOLDS = 4
"""By how many factors of e a term may grow within one step."""

NEGLIGIBLE = 80
"""So many factors of e below 1, an exponential is taken to have no effect."""

SATURATING = {
    **dict.fromkeys(("exp", "expm1", "cosh", "sinh", "sech", "csch"), (NEGLIGIBLE, FOLDS)),
    "tanh": (20, FOLDS / 2),
    "erf": (7, 1),
    "erfc": (9, 1),
}
"""For each function, the size of argument beyond which it is flat, and the change per step."""

SHRINKS = 1e-6
"""An argument in the flat range may fall to this share of its size within one step. A bound nearer
to zero would be lost in the rounding of its series, whose terms are larger than it is."""

STEEP = 3
"""From this power on, a pole or a pulse falls below rounding within five decades of distance."""

_FAR = 1e300


@dataclass(frozen=True)
class Argument:
    """An expression that a step must keep between `low` and `high`, as they are at its start.

    Attributes
    ----------
    sampled_only
        A Taylor series sees this one coming, so only methods that sample the flow need it.
    divides
        It is a denominator. If it passes through zero, that is a singularity and no pulse.
    """

    expr: Expr
    low: Expr
    high: Expr
    sampled_only: bool = False
    divides: bool = False


def arguments(exprs: Iterable[Expr]) -> list[Argument]:
    """The arguments to bound in some smooth expressions."""
    parts = list(parts_of(exprs))
    found = [argument for part in parts for argument in _of(part)]
    found += _cores(parts)
    return list(dict.fromkeys(argument for argument in found if not argument.expr.is_number))


def _cores(parts: Sequence[Expr]) -> Iterator[Argument]:
    """The bases of steep poles, which no step may cross, such as that of Lennard-Jones.

    From afar their terms are below every tolerance, so a series does not see them coming. Where a
    function reads the same symbols it may cancel the pole, as in (sin(x) - x)/x^3.
    """
    poles = [p for p in parts if p.is_Pow and p.exp.is_Number and p.exp <= -STEEP]
    functions = [part for part in parts if part.is_Function] if poles else []
    for pole in poles:
        if not any(function.free_symbols & pole.free_symbols for function in functions):
            yield replace(_denominator(pole.base, -pole.exp), sampled_only=False, divides=False)


def _of(part: Expr) -> Iterator[Argument]:
    name = type(part).__name__
    if name in SATURATING:
        yield _saturating(part.args[0], *SATURATING[name])
    elif name in ("sin", "cos", "sinc") and part.has(TIME):
        yield Argument(phase := part.args[0], phase - 3, phase + 3, sampled_only=True)
    elif name in ("atan", "asinh"):
        yield _denominator(1 + part.args[0] ** 2)
    elif part.is_Pow and part.base.is_Number:
        if part.base > 0:
            yield _saturating(part.exp * sympy.log(part.base), *SATURATING["exp"])
    elif part.is_Pow:
        steep = any(p.exp.is_Number and p.exp > STEEP for p in part.base.atoms(sympy.Pow))
        yield from _only_if(-part.exp, replace(_denominator(part.base), sampled_only=not steep))
        yield from _only_if(part.exp - ORDER // 2, _high_power(part.base, part.exp))


def _only_if(test: Expr, argument: Argument) -> Iterator[Argument]:
    """`argument` where `test` is positive. Bounds that it is not within do not limit a step."""
    if test.is_positive:
        yield argument
    elif test.is_positive is None:
        low, high = (Select(test, bound, 0) for bound in (argument.low, argument.high))
        yield replace(argument, low=low, high=high)


def _high_power(base: Expr, power: Expr) -> Argument:
    size, least = sympy.Abs(base, evaluate=False), sympy.exp(-NEGLIGIBLE / power)
    bound = Select(size - least, size, least) * sympy.exp(FOLDS / power)
    return Argument(base, -bound, bound)


def _saturating(expr: Expr, flat: float, change: float) -> Argument:
    def above(value: Expr) -> Expr:
        nearest = Select(SHRINKS * value + flat, -flat, SHRINKS * value)
        return Select(value - flat, _FAR, Select(value + flat, value, nearest) + change)

    return Argument(expr, -above(-expr), above(expr))


def _denominator(expr: Expr, power: float = 1) -> Argument:
    least = expr * exp(-FOLDS / power)
    return Argument(expr, Select(expr, least, -_FAR), Select(-expr, least, _FAR), True, True)
