"""The constraints of SymPy's own methods, as joints.

SymPy enforces a constraint on the accelerations alone, so a solver's errors carry the motion off
it, ever faster. A joint is held by the solver itself, in the coordinates and in the speeds.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import sympy

from ...core.curve import Curve
from ...core.model import Expr
from .calculus import derivative_along
from .lagrange import Mechanics, mechanics


def with_joints(method: Any, given: Mechanics) -> tuple[Mechanics, dict[str, Expr]]:
    """The equations of a method without its constraints, and an independent set of these by name.

    `given` is what `mechanics` makes of the method.
    """
    free, speeds = _unconstrained(getattr(method, "eom_method", method), given), set(given.u)
    on_speeds = [zero for zero in given.constraints if zero.free_symbols & speeds]
    on_places = [zero for zero in given.constraints if zero not in on_speeds]
    rows = sympy.Matrix([*map(given.rate, on_places), *on_speeds])
    gradients = rows.jacobian(given.u)
    numbers, mass = _somewhere(gradients, free.mass)
    # The kinematics alone may keep a constraint, as they do the length of a quaternion.
    enforced, chosen = numbers[len(on_places) :], list[int]()
    for place, row in enumerate(numbers):
        is_enforced = _rank([*enforced, row]) == _rank(enforced)
        if is_enforced and _rank(numbers[[*chosen, place]]) > len(chosen):
            chosen.append(place)
    if _rank(mass) < len(mass):
        free = _with_full_mass(free, [rows[i] for i in chosen])
    zeros = [*on_places, *on_speeds]
    return free, {f"constraint{n}": zeros[i] for n, i in enumerate(chosen, start=1)}


def _unconstrained(method: Any, given: Mechanics) -> Mechanics:
    if hasattr(method, "coneqs"):  # Lagrange's, with rows and columns for the multipliers
        n = len(given.u)
        return replace(given, mass=given.mass[:n, :n], forcing=given.forcing[:n, :], constraints=())
    kinematics = [rate - value for rate, value in method.kindiffdict().items()]
    auxiliary = list(method._uaux) or None
    free = type(method)(method._inertial, method.q, method.u, kinematics, u_auxiliary=auxiliary)
    free.kanes_equations(method.bodies, method.loads)
    return mechanics(free)


def _with_full_mass(free: Mechanics, rows: list[Expr]) -> Mechanics:
    """The same motion, where some speeds have inertia only through the constraints `rows`.

    The rate of a row, b u' + c, is zero, so any multiple of it may be added to the equations.
    """
    mass, forcing, size = free.mass, free.forcing, free.mass.trace()
    for row in rows:
        b = sympy.Matrix([derivative_along(row, {speed: 1}) for speed in free.u])
        weight = size / b.dot(b)
        mass, forcing = mass + weight * b * b.T, forcing - weight * b * free.rate(row)
    return replace(free, mass=mass, forcing=forcing)


def _somewhere(*matrices: Any) -> list[Any]:
    """The matrices at a point with nothing special about it, where they have their usual rank."""
    whole, random = sympy.Tuple(*map(sympy.ImmutableMatrix, matrices)), np.random.default_rng(0)
    unknowns = sympy.ordered(whole.atoms(sympy.Symbol, Curve))
    point = {unknown: sympy.Float(random.uniform(0.5, 1)) for unknown in unknowns}
    return [np.array(matrix.tolist(), dtype=complex) for matrix in whole.xreplace(point)]


def _rank(rows: Any) -> int:
    """Whatever the units of the rows."""
    if not len(rows):
        return 0
    sizes = np.linalg.norm(rows, axis=1, keepdims=True)
    return int(np.linalg.matrix_rank(rows / np.where(sizes, sizes, 1), rtol=1e-12))
