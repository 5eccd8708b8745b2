"""Mechanical systems in one form, whatever they were derived from: M(q) u' = f(q, u, t)."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sympy

from ...core.errors import ScenarioError
from ...core.model import TIME, Assignments, Expr, Symbol
from .curves import Curves, with_curves
from .symbols import derivative, plain, symbol_of


@dataclass(frozen=True, eq=False)
class Mechanics:
    """Equations of motion, in plain real symbols.

    Attributes
    ----------
    q, u
        The coordinates and the speeds. A Lagrangian's speeds are named ``x_dot`` after ``x``.
    kinematics
        The rate of each coordinate.
    mass, forcing
        ``mass * u' = forcing``. With constraints the matrix is not a symmetric mass matrix, and
        may have further rows and columns for their multipliers.
    constraints
        Expressions that are zero throughout the motion.
    energy
        Jacobi's integral, if the equations came from a Lagrangian.
    conservative
        Whether the flow conserves `energy`.
    """

    q: tuple[Symbol, ...]
    u: tuple[Symbol, ...]
    kinematics: tuple[Expr, ...]
    mass: Any
    forcing: Any
    constraints: tuple[Expr, ...] = ()
    energy: Expr | None = None
    conservative: bool = False

    @cached_property
    def flow(self) -> Assignments:
        """The rate of each coordinate and speed."""
        accelerations = solved(self.mass, self.forcing)[: len(self.u)]
        return dict(zip((*self.q, *self.u), (*self.kinematics, *accelerations), strict=True))

    def plain(self, expr: Any) -> Expr:
        """A user's expression in this system's symbols, with no rate of a coordinate left."""
        rates = zip(map(derivative, self.q), self.kinematics, strict=True)
        return plain(expr).xreplace(dict(rates))


@with_curves
def lagrangian(
    function: Expr,
    coordinates: Iterable[Any],
    forces: Mapping[Any, Expr] | None = None,
    *,
    curves: Curves | None = None,
) -> Mechanics:
    """Lagrange's equations, d/dt dL/dq' - dL/dq = Q, ready for `from_equations`.

    Parameters
    ----------
    function
        The Lagrangian L, in functions of ``t`` and their derivatives.
    coordinates
        Those functions, q.
    forces
        The generalised force Q on any coordinate, such as damping.
    curves
        As for `from_equations`, if L or a force calls any.
    """
    single = isinstance(coordinates, sympy.Expr) and not coordinates.is_Matrix
    q = tuple(map(symbol_of, [coordinates] if single else coordinates))
    u = tuple(map(derivative, q))
    applied = {symbol_of(key): plain(force) for key, force in (forces or {}).items()}
    for stranger in applied.keys() - set(q):
        raise ScenarioError(f"a force acts on {stranger}; list it among the coordinates.")
    function = plain(function)
    momenta = sympy.Matrix([function.diff(speed) for speed in u])
    pull = sympy.Matrix([function.diff(x) + applied.get(x, 0) for x in q])
    return Mechanics(
        q=q,
        u=u,
        kinematics=u,
        mass=momenta.jacobian(u),
        forcing=pull - momenta.jacobian(q) * sympy.Matrix(u) - momenta.diff(TIME),
        energy=momenta.dot(u) - function,
        conservative=not any(applied.values()) and not function.has(TIME),
    )


def mechanics(method: Any) -> Mechanics:
    """The equations of a `KanesMethod`, `LagrangesMethod` or `System`, once they are formed."""
    if isinstance(method, Mechanics):
        return method
    method = getattr(method, "eom_method", method)
    try:
        mass, forcing = plain(method.mass_matrix_full), plain(method.forcing_full)
    except (ValueError, AttributeError):
        raise ScenarioError(
            "the equations of motion are not formed yet; first call kanes_equations, "
            "form_lagranges_equations or form_eoms."
        ) from None
    q, u = tuple(map(symbol_of, method.q)), tuple(map(symbol_of, method.u))
    n = len(q)
    kinematics = tuple(solved(mass[:n, :n], forcing[:n, :]))
    rates = dict(zip(map(derivative, q), kinematics, strict=True))
    return Mechanics(
        q=q,
        u=u,
        kinematics=kinematics,
        mass=mass[n:, n:].xreplace(rates),
        forcing=forcing[n:, :].xreplace(rates),
        constraints=tuple(plain(zero).xreplace(rates) for zero in _constraints(method)),
    )


def solved(matrix: Any, right: Any) -> list[Expr]:
    """The solution of a linear system, by elimination and with nothing simplified."""
    try:
        return list(matrix.LUsolve(right))
    except (ValueError, NotImplementedError):
        raise ScenarioError(
            "the equations do not determine every highest derivative; give each coordinate "
            "some inertia, and each unknown an equation of its own."
        ) from None


def _constraints(method: Any) -> list[Expr]:
    # SymPy gives no public access to most of these.
    if hasattr(method, "coneqs"):
        return [*method._hol_coneqs, *method.coneqs]
    velocities = method._k_nh * method.u + method._f_nh if method._f_nh else ()
    return [*method._f_h, *velocities]
