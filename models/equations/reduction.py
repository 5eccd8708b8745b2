"""Differential equations of any order, reduced to first order."""

from collections.abc import Iterable

import sympy
from sympy.core.function import AppliedUndef

from ...core.errors import ScenarioError
from ...core.model import Assignments, Expr, Symbol
from ...core.tables import brief
from .symbols import derivative, plain, solved, symbol_of


def first_order(equations: Iterable[Expr]) -> Assignments:
    """The flow of `equations`: each an `Eq`, or an expression that equals zero.

    An unknown x whose highest derivative is the third gets the states x, x_dot and x_ddot.
    """
    residuals = [_residual(equation) for equation in equations]
    orders: dict[Symbol, int] = {}
    for rate in sympy.ordered(sympy.Tuple(*residuals).atoms(sympy.Derivative)):
        if isinstance(rate.expr, AppliedUndef):
            unknown = symbol_of(rate.expr)
            orders[unknown] = max(orders.get(unknown, 0), int(rate.derivative_count))
    if len(orders) != len(residuals) or not orders:
        raise ScenarioError(
            f"{len(residuals)} equation(s) hold the derivatives of {len(orders)} function(s) of "
            "t; give one differential equation for each unknown."
        )
    highest = [derivative(unknown, order) for unknown, order in orders.items()]
    system = sympy.Matrix([plain(residual) for residual in residuals])
    matrix = system.jacobian(highest)
    if matrix.has(*highest):
        raise ScenarioError(
            f"the equations are not linear in {', '.join(map(str, highest))}; "
            "solve for the branch you mean."
        )
    rates = solved(matrix, -system.xreplace(dict.fromkeys(highest, sympy.S.Zero)))
    return {
        derivative(unknown, k): rate if k + 1 == order else derivative(unknown, k + 1)
        for (unknown, order), rate in zip(orders.items(), rates, strict=True)
        for k in range(order)
    }


def _residual(equation: Expr) -> Expr:
    if isinstance(equation, sympy.Eq):
        equation = equation.lhs - equation.rhs
    if not isinstance(equation, sympy.Expr):
        raise ScenarioError(f"{brief(equation)} is not an equation; write sympy.Eq(left, right).")
    return equation.doit()
