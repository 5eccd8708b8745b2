"""Derivatives of long expressions. SymPy's own walk the whole of one for every symbol."""

from collections.abc import Mapping
from functools import cache, lru_cache

import sympy

from ...core.functions import Select
from ...core.model import Expr, Symbol

STEPS = (sympy.sign, sympy.Heaviside, sympy.floor, sympy.ceiling)


@lru_cache(maxsize=100_000)
def symbols_in(expr: Expr) -> frozenset[Symbol]:
    own = [expr] if expr.is_Symbol else []
    return frozenset(own).union(*map(symbols_in, expr.args))


def derivative_along(expr: Expr, rates: Mapping[Symbol, Expr]) -> Expr:
    """The rate of `expr` between its jumps, if some symbols change at these `rates`."""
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
        if isinstance(part, STEPS):
            return sympy.S.Zero
        if isinstance(part, sympy.Mod):
            return rate(args[0] - args[1] * sympy.floor(args[0] / args[1]))
        if isinstance(part, sympy.Abs):
            return sympy.sign(args[0], evaluate=False) * rate(args[0])
        if isinstance(part, Select):
            return Select(args[0], rate(args[1]), rate(args[2]))
        if part.is_Piecewise:
            return sympy.Piecewise(*((rate(value), test) for value, test in args))
        # The chain rule, with SymPy's derivative of the outermost function alone.
        inner = {i: sympy.Dummy(real=True) for i in changing}
        outer = part.func(*(inner.get(i, arg) for i, arg in enumerate(args)))
        back = {inner[i]: args[i] for i in changing}
        return sympy.Add(*(outer.diff(inner[i]).xreplace(back) * rate(args[i]) for i in changing))

    return rate(sympy.sympify(expr))
