"""Mechanical systems in one form, whatever they were derived from: M(q) u' = f(q, u, t)."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import sympy
from sympy.utilities.iterables import connected_components

from ...core.errors import ScenarioError
from ...core.model import TIME, Assignments, Expr, Symbol
from ..equations.curves import Curves, with_curves
from ..equations.symbols import derivative, plain, solved, symbol_of
from .calculus import derivative_along, symbols_in

LARGEST_INVERTED = 3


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
    lagrangian, momenta
        If the equations came from a Lagrangian: that, and its derivative by each speed.
    further
        The rate of each further state, which is of first order.
    inputs
        Forces in `forcing` that other bodies exert.
    conservative
        Whether the flow conserves `energy`.
    """

    q: tuple[Symbol, ...]
    u: tuple[Symbol, ...]
    kinematics: tuple[Expr, ...]
    mass: Any
    forcing: Any
    constraints: tuple[Expr, ...] = ()
    lagrangian: Expr | None = None
    momenta: tuple[Expr, ...] = ()
    further: Assignments = field(default_factory=dict)
    inputs: tuple[Symbol, ...] = ()
    conservative: bool = False

    @property
    def energy(self) -> Expr | None:
        """Jacobi's integral, if the equations came from a Lagrangian."""
        if self.lagrangian is None:
            return None
        return sympy.Add(*map(sympy.Mul, self.momenta, self.u)) - self.lagrangian

    @property
    def moving(self) -> frozenset[Symbol]:
        """Time and the states."""
        return frozenset({TIME, *self.q, *self.u, *self.further})

    def forced(self, forces: Assignments) -> "Mechanics":
        """These equations with a further generalised force on some speeds."""
        added = sympy.Matrix([forces.get(speed, 0) for speed in self.u])
        if not any(added):
            return self
        return replace(self, forcing=self.forcing + added, conservative=False)

    def driven(self, flow: Assignments) -> "Mechanics":
        """These equations with further states. A momentum that holds one changes with it."""
        if not flow:
            return self
        pairs = zip(self.u, self.momenta, strict=False)
        driven = self.forced({u: -derivative_along(momentum, flow) for u, momentum in pairs})
        apart = self.lagrangian is None or symbols_in(self.lagrangian).isdisjoint(flow)
        further = {**self.further, **flow}
        return replace(driven, further=further, conservative=driven.conservative and apart)

    @cached_property
    def flow(self) -> Assignments:
        """The rate of each state, with the mass matrix inverted in symbols."""
        rates: dict[int, Expr] = {}
        for block in self._blocks:
            part, forcing = self.mass.extract(block, block), self.forcing.extract(block, [0])
            rates |= zip(block, solved(sympy.Matrix(part), forcing), strict=True)
        return {**self.implicit_flow, **{u: rates[i] for i, u in enumerate(self.u)}}

    @property
    def is_large(self) -> bool:
        """Whether inverting the mass matrix in symbols costs more than solving it each step."""
        return not self.constraints and max(map(len, self._blocks)) > LARGEST_INVERTED

    @property
    def implicit_flow(self) -> Assignments:
        """The rate of each coordinate and further state, and the force on each speed."""
        own = zip((*self.q, *self.u), (*self.kinematics, *self.forcing), strict=False)
        return {**dict(own), **self.further}

    @cached_property
    def _blocks(self) -> list[list[int]]:
        """The sets of speeds that the mass matrix couples."""
        graph = list(range(self.mass.rows)), list(self.mass.todok())
        return [sorted(block) for block in connected_components(graph)]

    def rate(self, expr: Expr) -> Expr:
        """The derivative along the motion of an expression that holds no speed."""
        coordinates = dict(zip(self.q, self.kinematics, strict=True))
        return derivative_along(expr, {TIME: sympy.S.One, **coordinates, **self.further})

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
    momenta = [derivative_along(function, {speed: 1}) for speed in u]
    motion = {TIME: sympy.S.One, **dict(zip(q, u, strict=True))}
    mass = {
        (i, j): derivative_along(momentum, {speed: 1})
        for i, momentum in enumerate(momenta)
        for j, speed in enumerate(u)
        if j <= i and speed in symbols_in(momentum)
    }
    mass |= {(j, i): entry for (i, j), entry in mass.items()}
    forcing = [
        derivative_along(function, {x: 1}) + applied.get(x, 0) - derivative_along(momentum, motion)
        for x, momentum in zip(q, momenta, strict=True)
    ]
    return Mechanics(
        q=q,
        u=u,
        kinematics=u,
        mass=sympy.SparseMatrix(len(u), len(u), mass),
        forcing=sympy.Matrix(forcing),
        lagrangian=function,
        momenta=tuple(momenta),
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


def _constraints(method: Any) -> list[Expr]:
    # SymPy gives no public access to most of these.
    if hasattr(method, "coneqs"):
        return [*method._hol_coneqs, *method.coneqs]
    velocities = method._k_nh * method.u + method._f_nh if method._f_nh else ()
    return [*method._f_h, *velocities]
