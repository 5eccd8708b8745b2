"""The derivatives along the motion for which a law of friction asks, as Jenkins's does."""

from collections.abc import Mapping, Sequence

import sympy

from ...core.errors import ScenarioError
from ...core.functions import Select
from ...core.model import TIME, Assignments, Expr
from ..equations.symbols import solved
from ..friction.law import if_positive
from .calculus import derivative_along, symbols_in
from .friction import supplied
from .lagrange import Mechanics


def written_out(
    asked: Assignments, system: Mechanics, closed: Mapping[Expr, Expr] | None, place: str
) -> dict[Expr, Expr]:
    """What each symbol stands for, if it is the rate of the expression that `asked` gives.

    Accelerations and normal forces can be had in symbols only if it is known which contacts hold.
    `closed` then gives, for the force of each, the speed that it keeps at zero.
    """
    values = sympy.Matrix(list(asked.values()))
    rates = {TIME: sympy.S.One, **system.implicit_flow}
    if values.has(supplied, *system.u):
        if closed is None:
            raise ScenarioError(
                f"{place} needs the rate at which its limit changes, which cannot be had beside "
                "other rigid contacts; give it a load, and coefficients that hold no speed, or "
                "choose the law dahl."
            )
        rates = {state: _pressed(rate) for state, rate in rates.items()}
        found = _accelerations_and_forces(system, closed, rates)
        rates = {state: found.get(state, rate) for state, rate in rates.items()}
        forces = {force: found[force] for force in closed}
        rates = {state: rate.xreplace(forces) for state, rate in rates.items()}
        values = _pressed(values).xreplace(forces)
    if values.has(*system.inputs):
        raise ScenarioError(
            f"{place} needs the rate at which the links change its normal force, which cannot be "
            "had; give it a load, or choose the law dahl."
        )
    # A limit may depend on the state that follows it.
    zeros = [rate - derivative_along(x, rates) for rate, x in zip(asked, values, strict=True)]
    changes = _linear_solution(zeros, [*asked])
    for normal in sympy.Tuple(*(closed or ())).atoms(supplied):
        changes = [if_positive(normal, change) for change in changes]
    return dict(zip(asked, changes, strict=True))


def _pressed(expr: Expr) -> Expr:
    """`expr` while the contact is closed."""
    return expr.replace(
        lambda part: isinstance(part, Select) and isinstance(part.args[0], supplied),
        lambda choice: choice.args[1],
    )


def _accelerations_and_forces(
    system: Mechanics, closed: Mapping[Expr, Expr], rates: Mapping[Expr, Expr]
) -> dict[Expr, Expr]:
    """From M u' = f + J'N, and the speeds of closed contacts staying at zero."""
    unknown = {key: sympy.Dummy(real=True) for key in (*system.u, *closed)}
    forces, accelerations = ({k: unknown[k] for k in keys} for keys in (closed, system.u))
    balance = [
        sum(system.mass[i, j] * unknown[other] for j, other in enumerate(system.u))
        - rates[u].xreplace(forces)
        - sum(forces[force] * derivative_along(speed, {u: 1}) for force, speed in closed.items())
        for i, u in enumerate(system.u)
    ]
    held = [derivative_along(speed, {**rates, **accelerations}) for speed in closed.values()]
    return dict(zip(unknown, _linear_solution([*balance, *held], [*unknown.values()]), strict=True))


def _linear_solution(zeros: Sequence[Expr], dummies: Sequence[Expr]) -> list[Expr]:
    matrix = sympy.Matrix([[derivative_along(zero, {d: 1}) for d in dummies] for zero in zeros])
    if any(symbols_in(entry) & {*dummies} for entry in matrix):
        raise ScenarioError("a force is not linear in a normal force, as a law of friction needs.")
    return solved(matrix, -sympy.Matrix(zeros).xreplace(dict.fromkeys(dummies, sympy.S.Zero)))
