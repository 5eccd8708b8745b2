"""Derivatives of long expressions. SymPy's own walk the whole of one for every symbol."""

from collections.abc import Mapping
from functools import cache, lru_cache

import sympy

from ...core.model import Expr, Symbol


@lru_cache(maxsize=100_000)
def symbols_in(expr: Expr) -> frozenset[Symbol]:
    own = [expr] if expr.is_Symbol else []
    return frozenset(own).union(*map(symbols_in, expr.args))


def derivative_along(expr: Expr, rates: Mapping[Symbol, Expr]) -> Expr:
    """The rate of `expr`, if some symbols change at these `rates` and the others stay."""
    moving = frozenset(rates)

    @cache
    def rate(part: Expr) -> Expr:
        args = part.args
        changing = [i for i, arg in enumerate(args) if not moving.isdisjoint(symbols_in(arg))]
        if not changing:
            return sympy.sympify(rates.get(part, 0))
        if part.is_Add:
            return sympy.Add(*(rate(args[i]) for i in changing))
        if part.is_Mul:
            return sympy.Add(
                *(sympy.Mul(*args[:i], rate(args[i]), *args[i + 1 :]) for i in changing)
            )
        if part.is_Pow and changing == [0]:
            return sympy.Mul(part.exp, part.base ** (part.exp - 1), rate(part.base))
        own = sympy.ordered(moving & symbols_in(part))
        return sympy.Add(*(part.diff(symbol) * rates[symbol] for symbol in own))

    return rate(sympy.sympify(expr))
