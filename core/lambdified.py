"""Expressions as NumPy functions, with their derivatives between jumps."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import sympy

from .curve import DEGREES, Curve
from .functions import Select
from .model import Expr, Symbol

_STEPS = (sympy.sign, sympy.Heaviside, sympy.floor, sympy.ceiling)


def lambdified(symbols: Sequence[Symbol], exprs: Sequence[Expr]) -> Callable[..., Any]:
    """The function from a number for each symbol to the array of the expressions' values."""
    safe = {symbol: sympy.Symbol(f"_{index}", real=True) for index, symbol in enumerate(symbols)}
    with sympy.evaluate(False):
        renamed = [sympy.S(expr).xreplace(safe) for expr in exprs]
    function = sympy.lambdify([*safe.values()], renamed, ["scipy", "numpy"], docstring_limit=0)

    def values(*numbers: float) -> Any:
        with np.errstate(all="ignore"):  # NumPy works out every branch of a choice
            return np.array(function(*np.array(numbers, dtype=float)), dtype=float)

    return values


def jacobian(exprs: Sequence[Expr], symbols: Sequence[Symbol]) -> list[Expr]:
    """Row by row, the derivatives away from jumps and kinks."""
    steps: dict[Expr, Symbol] = {}

    def held(step: Expr) -> Symbol:
        return steps.setdefault(step, sympy.Dummy(real=True))

    def smooth(part: Expr) -> Expr:
        match part, part.args:
            case sympy.Abs(), (x,):
                return x * held(sympy.sign(x))
            case sympy.Mod(), (x, period):
                return x - period * held(sympy.floor(x / period))
            case sympy.frac(), (x,):
                return x - held(sympy.floor(x))
            case Select(), (test, yes, no):
                return sympy.Piecewise((yes, test > 0), (no, True))
            case Curve(), (samples, order, _) if order == DEGREES[samples.between]:
                return held(part)
        return held(part) if isinstance(part, _STEPS) else part

    rows = [sympy.S(expr).replace(lambda part: part.is_Function, smooth) for expr in exprs]
    meanings: dict[Symbol, Expr] = {}
    for step, symbol in steps.items():  # the inner ones come first
        meanings[symbol] = step.xreplace(meanings)
    return [row.diff(symbol).xreplace(meanings) for row in rows for symbol in symbols]
