"""Spellings that mean the same, so that one surface spelt twice is one switch."""

from collections import defaultdict
from collections.abc import Hashable
from functools import lru_cache

import sympy

from ...core.model import Expr
from .substitution import substitution

_ODD = (sympy.tanh, sympy.sinh, sympy.atan, sympy.asinh, sympy.erf)
"""Functions that have the sign of their argument."""


LONG = 5000
"""An expression of more parts is compared with others only letter for letter."""


def is_short(expr: Expr, most: int = 40) -> bool:
    """Printing or expanding would take exponential time on a large expression with shared parts."""
    return not any(i > most for i, _ in enumerate(sympy.preorder_traversal(expr)))


def sign_factors(expr: Expr, moving: frozenset[str]) -> list[Expr]:
    """The plainest expressions whose product has the sign of `expr`."""
    if isinstance(expr, _ODD) or (expr.is_Pow and expr.exp.is_odd and expr.exp.is_positive):
        return sign_factors(expr.args[0], moving)
    if expr.is_Add and is_short(expr):
        variables = [symbol for symbol in expr.free_symbols if symbol.name in moving]
        parts = _terms(expr, moving).keys()
        curved = expr.is_polynomial(*variables) and not all(part.is_Atom for part in parts)
        split = sympy.factor(_exact(expr)) if curved else sympy.factor_terms(expr, clear=False)
        if not split.as_coeff_Mul()[1].is_Add:
            expr = split
    if not expr.is_Mul:
        return [expr]
    return [factor for part in expr.args for factor in sign_factors(part, moving)]


def without_roots(expr: Expr) -> Expr:
    """An expression of the same sign whose factors, unlike ``x**1.5``, have a series at zero."""
    if expr.is_Pow and expr.exp.is_Number and expr.exp > 0 and expr.exp % 1:
        return sympy.Abs(expr.base) if is_short(expr) else expr
    if expr.is_Piecewise:
        parts = [(without_roots(value), condition) for value, condition in expr.args]
    elif expr.is_Mul:
        parts = [without_roots(factor) for factor in expr.args]
    else:
        return expr
    return expr if tuple(parts) == expr.args else expr.func(*parts)


def with_clipped_powers(choice: Expr, moving: frozenset[str]) -> Expr:
    """``x**1.5 if x > 0`` with ``Max(x, 0)**1.5``, which has a value where a step overshoots."""
    if not is_short(choice, LONG):
        return choice
    positive: list[Expr] = []
    branches = []
    for value, condition in choice.args:
        own = [condition.gts - condition.lts] if hasattr(condition, "gts") else []
        clipped = {
            power: sympy.Max(power.base, 0, evaluate=False) ** power.exp
            for power in value.atoms(sympy.Pow)
            if not (power.exp.is_integer or (power.exp - 1).is_negative or power.has(sympy.Max))
            and any(_agree(power.base, side, moving) for side in (*positive, *own))
        }
        branches.append((value.xreplace(clipped), condition))
        positive += [-side for side in own]
    return choice if tuple(branches) == choice.args else choice.func(*branches)


def _agree(expr: Expr, other: Expr, moving: frozenset[str]) -> bool:
    sign = relative_sign(expr, other, moving)
    return sign is not None and bool(sign.doit() == 1)


def relative_sign(expr: Expr, other: Expr, moving: frozenset[str]) -> Expr | None:
    """If `expr` is `other` times a constant, the sign of that constant."""
    if shape(expr, moving) != shape(other, moving):
        return None
    terms, others = _terms(expr, moving), _terms(other, moving)
    product = sympy.Add(*(factor * others[part] for part, factor in terms.items()))
    return sympy.sign(product, evaluate=bool(product.is_number))


@lru_cache(maxsize=4096)
def shape(expr: Expr, moving: frozenset[str]) -> Hashable:
    """What all constant multiples of an expression have in common."""
    terms = _terms(expr, moving)
    first = terms[next(sympy.ordered(terms))] if len(terms) > 1 else sum(terms.values())
    ratios = ((part, factor / first) for part, factor in terms.items())
    # 1/0.3 was rounded when it was read, so numbers are compared by all but their last digits.
    return frozenset(
        (part, f"{float(r):.13g}" if r.is_Number else sympy.cancel(r)) for part, r in ratios
    )


@lru_cache(maxsize=4096)
def _terms(expr: Expr, moving: frozenset[str]) -> dict[Expr, Expr]:
    """The constant factor of each moving part of a sum."""
    if not is_short(expr, LONG):
        return {-expr: -sympy.S.One} if expr.could_extract_minus_sign() else {expr: sympy.S.One}
    variables = [symbol for symbol in expr.free_symbols if symbol.name in moving]
    terms: dict[Expr, Expr] = defaultdict(lambda: sympy.S.Zero)
    for term in sympy.Add.make_args(sympy.expand_mul(_exact(expr), deep=is_short(expr))):
        factor, part = term.as_independent(*variables, as_Add=False)
        terms[part] += factor
    return dict(terms)


def _exact(expr: Expr) -> Expr:
    """With decimals as the fractions that were typed, so that 0.1*3 is 0.3."""
    fractions = {x: sympy.Rational(f"{float(x):.15g}") for x in expr.atoms(sympy.Float)}
    return substitution(fractions)(expr)
