"""Differential equations of any order, reduced to first order."""

from collections.abc import Iterable, Mapping
from typing import Any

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
    residuals = [residual for equation in equations for residual in _residuals(equation)]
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


def by_entry(given: Mapping[Any, Any]) -> dict[Any, Any]:
    """A mapping in which a matrix or a tuple of states, as a key, gives way to its entries."""
    flat = {}
    for key, value in given.items():
        if not isinstance(key, tuple | sympy.MatrixBase):
            flat[key] = value
        elif hasattr(value, "__len__") and not isinstance(value, str) and len(value) == len(key):
            flat |= dict(zip(key, value, strict=True))
        else:
            raise ScenarioError(f"{brief(key)} is given {brief(value)}; give {len(key)} entries.")
    return flat


def _residuals(equation: Any) -> list[Expr]:
    """What is zero: one expression, or one for each entry of a matrix."""
    if isinstance(equation, sympy.Eq):
        sides = [side.doit() for side in equation.args]
        if len(shapes := {getattr(side, "shape", ()) for side in sides if side != 0}) > 1:
            raise ScenarioError(f"the sides of an equation have the shapes {shapes}; match them.")
        equation = sides[0] if sides[1] == 0 else sides[0] - sides[1]
    if isinstance(equation, sympy.MatrixExpr):
        equation = equation.doit().as_explicit()
    if isinstance(equation, sympy.MatrixBase):
        return [residual for entry in equation for residual in _residuals(entry)]
    if equation is sympy.false:
        raise ScenarioError(
            "an equation is False, as SymPy makes of one between a matrix and a number; "
            "give both sides one shape, or give just the matrix that is zero."
        )
    if not isinstance(equation, sympy.Expr):
        raise ScenarioError(f"{brief(equation)} is not an equation; write sympy.Eq(left, right).")
    return [equation.doit()]
