"""From a user's SymPy, with its functions of time, to the plain symbols of the model language."""

import sys
from numbers import Real
from typing import Any

import sympy
from sympy.core.function import AppliedUndef

from ...core.errors import ScenarioError
from ...core.expressions import known_curves, number
from ...core.functions import whole_exponentials
from ...core.model import TIME, Expr, Symbol
from ...core.tables import brief


def plain(expr: Any) -> Expr:
    """`expr` in real symbols: x(t) becomes ``x``, and its derivatives ``x_dot``, ``x_ddot``, ..."""
    if isinstance(expr, bool):
        return sympy.true if expr else sympy.false
    if not isinstance(expr, sympy.Basic | sympy.MatrixBase):
        if isinstance(expr, Real):
            return number(float(expr))
        raise ScenarioError(f"{brief(expr)} is not an expression; give a number or SymPy's.")
    units = sys.modules.get("sympy.physics.units")  # importing it would slow every start
    for unit in expr.atoms(units.Quantity) if units else ():
        raise ScenarioError(f"{unit} is one of SymPy's units; give plain numbers, or pint's.")
    expr = whole_exponentials(expr)
    if curves := known_curves():
        expr = expr.replace(
            lambda part: isinstance(part, AppliedUndef) and part.name in curves,
            lambda call: curves[call.name](*call.args),
        )
    expr = expr.xreplace({rate: rate.doit() for rate in expr.atoms(sympy.Derivative)})
    named = expr.atoms(sympy.Symbol, sympy.Derivative, AppliedUndef)
    return expr.xreplace(
        {item: symbol_of(item) for item in named}
        | {decimal: number(float(decimal)) for decimal in expr.atoms(sympy.Float)}
    )


def symbol_of(item: Any) -> Symbol:
    """The real symbol for a name, a symbol, a function of time or a derivative of one."""
    if isinstance(item, str | sympy.Symbol):
        return sympy.Symbol(str(getattr(item, "name", item)), real=True)
    if isinstance(item, sympy.Derivative) and isinstance(item.expr, AppliedUndef):
        return derivative(symbol_of(item.expr), int(item.derivative_count))
    if isinstance(item, AppliedUndef) and [str(arg) for arg in item.args] == [TIME.name]:
        return symbol_of(item.name)
    raise ScenarioError(
        f"{brief(item)} is neither a symbol nor a function of t alone; write it out, "
        "and call the independent variable t. For a measured function, give curves=."
    )


def derivative(symbol: Symbol, order: int = 1) -> Symbol:
    """The state that holds a time derivative of `symbol`."""
    return symbol_of(f"{symbol.name}_{'d' * order}ot") if order else symbol


def solved(matrix: Any, right: Any) -> list[Expr]:
    """The solution of a linear system, by elimination and with nothing simplified."""
    try:
        return list(matrix.LUsolve(right))
    except (ValueError, NotImplementedError):
        raise ScenarioError(
            "the equations do not determine every highest derivative; give each coordinate "
            "some inertia, and each unknown an equation of its own."
        ) from None
