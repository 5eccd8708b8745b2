"""The forces and impulses of a set of contacts, and the motion they cause, in SymPy.

Nothing here is expanded or simplified: results share their subexpressions, which compiled code
evaluates once.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import sympy

from ...core.mechanism import Grip, Mechanism, Phase
from ...core.model import TIME, Assignments, Expr

Vector: TypeAlias = Sequence[Expr]

REDUNDANT = sympy.Rational(1, 10**8)
"""A row whose independent part is below this share of it only repeats the others."""


def dot(a: Iterable[Expr], b: Iterable[Expr]) -> Expr:
    """The scalar product. Zeros are skipped, since SymPy would prove the other factor finite."""
    return sympy.Add(*(x * y for x, y in zip(a, b, strict=True) if x != 0 and y != 0))


@dataclass(frozen=True)
class Factors:
    """L D L^T of a symmetric matrix: the rows of L below its diagonal, D, and D's inverse."""

    lower: Sequence[Vector]
    pivots: Vector
    inverses: Vector

    def solve(self, right: Vector) -> list[Expr]:
        forward: list[Expr] = []
        for row, value in zip(self.lower, right, strict=True):
            forward.append(value - dot(row, forward))
        solution: list[Expr] = []
        for i in reversed(range(len(forward))):
            column = [row[i] for row in self.lower[i + 1 :]]
            solution.insert(0, dot([self.inverses[i]], [forward[i]]) - dot(column, solution))
        return solution

    @property
    def rank(self) -> Expr:
        return dot(self.pivots, self.inverses)


def factorise(matrix: Sequence[Vector], sizes: Vector = ()) -> Factors:
    """With the `sizes` against which to judge its pivots, the matrix may be singular."""
    lower: list[Vector] = []
    pivots: list[Expr] = []
    inverses: list[Expr] = []
    for i, row in enumerate(matrix):
        reduced: list[Expr] = []
        for j in range(i):
            reduced.append(row[j] - dot(reduced, lower[j]))
        lower.append([dot([a], [b]) for a, b in zip(reduced, inverses, strict=True)])
        pivots.append(row[i] - dot(reduced, lower[i]))
        inverses.append(_tolerant_inverse(pivots[i], sizes[i]) if sizes else 1 / pivots[i])
    return Factors(lower, pivots, inverses)


def _tolerant_inverse(pivot: Expr, size: Expr) -> Expr:
    """1/pivot to rounding error, yet finite where contacts hold the same motion twice.

    This is Tikhonov's regularisation, refined thrice. Redundant rows that agree leave the motion
    exact. Those that disagree get huge forces, which then break the bound of one of them.
    """
    shift = REDUNDANT * size
    inverse = 1 / (pivot + shift)
    error = shift * inverse
    return inverse * (1 + error) * (1 + error**2)


def _adjugate(matrix: Sequence[Vector]) -> tuple[list[list[Expr]], Expr]:
    """The adjugate and the determinant, by Faddeev and LeVerrier: there is no pivot to vanish."""
    size = len(matrix)
    places = range(size)
    product = [[sympy.S.Zero] * size for _ in places]
    adjugate, coefficient = product, sympy.S.One
    for k in range(1, size + 1):
        adjugate = [
            [(coefficient if i == j else 0) - product[i][j] for j in places] for i in places
        ]
        product = [[dot(row, column) for column in zip(*adjugate, strict=True)] for row in matrix]
        coefficient = sympy.Add(*(product[i][i] for i in places)) / k
    return adjugate, coefficient


@dataclass(frozen=True)
class Reactions:
    """What the contacts do in one phase. In an impact, read impulses and velocities.

    Attributes
    ----------
    forces
        In each row.
    rates
        Each row's acceleration under them.
    change
        What they add to the rates of the mechanism's speeds.
    determinant
        1 without sliding friction. At zero, friction cancels the effect of the normal forces.
    """

    forces: Vector
    rates: Vector
    change: Vector
    determinant: Expr


class Dynamics:
    """The parts of a mechanism's equations that all of its phases share."""

    def __init__(self, mechanism: Mechanism) -> None:
        self.mechanism = mechanism
        mass = factorise(mechanism.mass_matrix.tolist())
        gradients = mechanism.gradients.tolist()
        self.free_acceleration = mass.solve(mechanism.forcing)
        self.load = dot(mechanism.forcing, self.free_acceleration)
        self.responses = [mass.solve(gradient) for gradient in gradients]
        places = range(len(gradients))
        # Delassus's matrix: the acceleration of each row under a unit force in each other.
        self.delassus = [
            [dot(gradients[min(i, j)], self.responses[max(i, j)]) for j in places] for i in places
        ]
        # A slip can have no mobility at all, as where a pendulum meets a wall head on.
        own = [self.delassus[k][k] for k in places]
        self.mobilities = [
            own[k] + (0 if k == row.normal else own[row.normal] / 10**6) + 1e-100
            for k, row in enumerate(mechanism.rows)
        ]
        self._factors: dict[tuple[int, ...], Factors] = {}

    @cached_property
    def _speed_slopes(self) -> list[Vector]:
        speeds = sympy.Matrix([row.speed for row in self.mechanism.rows])
        return list(speeds.jacobian(self.mechanism.coordinates).tolist())

    @cached_property
    def free_rates(self) -> Vector:
        """Each row's acceleration if no contact pushed."""
        mechanism = self.mechanism
        return [
            dot(gradient, self.free_acceleration)
            + dot(slope, mechanism.kinematics)
            + row.speed.diff(TIME)
            for row, gradient, slope in zip(
                mechanism.rows, mechanism.gradients.tolist(), self._speed_slopes, strict=True
            )
        ]

    def fixed(self, phase: Phase) -> tuple[int, ...]:
        """The rows that act as constraints, normals first."""
        rows = self.mechanism.rows
        fixed = (k for k, grip in enumerate(phase) if grip == Grip.FIXED)
        return tuple(sorted(fixed, key=lambda k: rows[k].role != "normal"))

    def factors(self, rows: tuple[int, ...]) -> Factors:
        if rows not in self._factors:
            block = [[self.delassus[i][j] for j in rows] for i in rows]
            self._factors[rows] = factorise(block, [self.mobilities[k] for k in rows])
        return self._factors[rows]

    def reactions(self, phase: Phase, free: Vector, ratios: Mapping[int, Expr]) -> Reactions:
        """Cancel the `free` rates of the fixed rows, while others bear `ratios` of their normal."""
        rows, fixed = self.mechanism.rows, self.fixed(phase)
        sliding = sorted({rows[k].normal for k in ratios})

        def cancelling(rates: Iterable[Expr]) -> dict[int, Expr]:
            forces = self.factors(fixed).solve([-rate for rate in rates])
            return dict(zip(fixed, forces, strict=True))

        def per_normal_force(normal: int) -> dict[int, Expr]:
            own = {k: ratio for k, ratio in ratios.items() if rows[k].normal == normal}
            return cancelling(dot([self.delassus[i][k] for k in own], own.values()) for i in fixed)

        # Sliding friction follows the normal forces and changes them in turn: close that loop.
        direct = cancelling(free[k] for k in fixed)
        feedback = [per_normal_force(normal) for normal in sliding]
        loop = [
            [int(i == j) - effect[i] for j, effect in zip(sliding, feedback, strict=True)]
            for i in sliding
        ]
        adjugate, determinant = _adjugate(loop)
        divisor = REDUNDANT**2 if determinant == 0 else determinant
        pressures = [dot(row, [direct[k] for k in sliding]) / divisor for row in adjugate]

        known = {k: direct[k] + dot([effect[k] for effect in feedback], pressures) for k in fixed}
        known |= dict(zip(sliding, pressures, strict=True))
        known |= {k: dot([ratio], [known[rows[k].normal]]) for k, ratio in ratios.items()}
        forces = [known.get(k, sympy.S.Zero) for k in range(len(rows))]
        rates = [rate + dot(row, forces) for rate, row in zip(free, self.delassus, strict=True)]
        return Reactions(forces, rates, self._change(known), determinant)

    def projection(self, phase: Phase) -> Assignments:
        """The nearest state, by the mass matrix, with no gap or speed in the fixed rows."""
        mechanism, fixed = self.mechanism, self.fixed(phase)
        normals = tuple(k for k in fixed if k in mechanism.normals)
        nudge = self._cancel(normals, [mechanism.rows[k].gap for k in normals])
        shift = [dot(row, nudge) for row in mechanism.kinematic_matrix.tolist()]
        speeds = [mechanism.rows[k].speed + dot(self._speed_slopes[k], shift) for k in fixed]
        states = (*mechanism.coordinates, *mechanism.speeds)
        changes = zip(states, (*shift, *self._cancel(fixed, speeds)), strict=True)
        return {state: state + change for state, change in changes if change != 0}

    def _cancel(self, rows: tuple[int, ...], errors: Vector) -> list[Expr]:
        pushes = self.factors(rows).solve([-error for error in errors])
        return self._change(dict(zip(rows, pushes, strict=True)))

    def _change(self, forces: Mapping[int, Expr]) -> list[Expr]:
        return [
            dot([self.responses[k][i] for k in forces], forces.values())
            for i in range(len(self.mechanism.speeds))
        ]
