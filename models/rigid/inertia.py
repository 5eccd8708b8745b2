"""Mass, centre of mass and inertia tensor of a body made of simple parts."""

from collections.abc import Sequence
from dataclasses import dataclass

import sympy

from ...core.model import Expr
from ..elements.formulas import vector
from .shapes import Solid


@dataclass(frozen=True)
class Distribution:
    """A mass, its centre, and its inertia tensor about that centre, in the body's axes."""

    mass: Expr
    centre: Expr
    inertia: Expr

    @classmethod
    def of(cls, solid: Solid, mass: Expr, at: Expr, turned: Expr) -> "Distribution":
        """`solid` with its origin `at` a point, and its axes along the columns of `turned`."""
        moments = mass * turned * sympy.diag(*solid.spread) * turned.T
        centre = at + turned * vector([0, 0, solid.height])
        return cls(mass, centre, moments.trace() * sympy.eye(3) - moments)

    def about(self, origin: Expr) -> Expr:
        """The inertia tensor about another point, by the parallel-axis theorem."""
        arm = self.centre - origin
        return self.inertia + self.mass * (arm.dot(arm) * sympy.eye(3) - arm * arm.T)


def joined(parts: Sequence[Distribution]) -> Distribution:
    """The parts as one rigid body."""
    mass = sum(part.mass for part in parts)
    centre = sum((part.mass * part.centre for part in parts), sympy.zeros(3, 1)) / mass
    return Distribution(mass, centre, sum((part.about(centre) for part in parts), sympy.zeros(3)))
