"""Mass, centre of mass and inertia tensor of a body made of simple parts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import sympy

from ...core.model import Expr
from ..elements.formulas import vector


@dataclass(frozen=True)
class Solid:
    """A uniform shape in its own axes.

    Attributes
    ----------
    spread
        The mean of x^2, y^2 and z^2 about the centre of mass, which lies at `height` on the z axis.
    halves, radius, rim, base
        The shape as `shapes` knows it: a core with these half lengths about the height `base`,
        grown by a radius, or with round faces of the radius `rim`.
    """

    volume: Expr
    spread: tuple[Expr, Expr, Expr]
    halves: tuple[Expr, Expr, Expr] = (0, 0, 0)
    radius: Expr = 0
    rim: Expr = 0
    height: Expr = 0
    base: Expr = 0

    @property
    def reach(self) -> tuple[Expr, ...]:
        """How far it extends along each axis."""
        x, y, z = (half + self.radius for half in self.halves)
        return x + self.rim, y + self.rim, z


def point() -> Solid:
    return Solid(0, (0, 0, 0))


def box(size: Expr) -> Solid:
    x, y, z = size
    return Solid(x * y * z, (x**2 / 12, y**2 / 12, z**2 / 12), (x / 2, y / 2, z / 2))


def sphere(radius: Expr) -> Solid:
    spread = radius**2 / 5
    return Solid(4 * sympy.pi * radius**3 / 3, (spread, spread, spread), radius=radius)


def cylinder(radius: Expr, length: Expr) -> Solid:
    """About the z axis, centred on the origin."""
    spread = (radius**2 / 4, radius**2 / 4, length**2 / 12)
    return Solid(sympy.pi * radius**2 * length, spread, (0, 0, length / 2), rim=radius)


def capsule(radius: Expr, length: Expr) -> Solid:
    """A cylinder about z with a half sphere on each end, whose centres are `length` apart."""
    tube = length / (length + 4 * radius / 3)
    across = radius**2 * (tube / 4 + (1 - tube) / 5)
    caps = length**2 / 4 + 3 * length * radius / 8 + radius**2 / 5
    spread = (across, across, tube * length**2 / 12 + (1 - tube) * caps)
    volume = sympy.pi * radius**2 * (length + 4 * radius / 3)
    return Solid(volume, spread, (0, 0, length / 2), radius=radius)


def cone(radius: Expr, length: Expr) -> Solid:
    """With its tip at the origin, and widening along the z axis."""
    across = 3 * radius**2 / 20
    spread, volume = (across, across, 3 * length**2 / 80), sympy.pi * radius**2 * length / 3
    return Solid(volume, spread, (0, 0, length), rim=radius, height=3 * length / 4, base=length)


SHAPES: Mapping[str, tuple[Callable[..., Solid], tuple[str, ...]]] = {
    "point": (point, ()),
    "box": (box, ("size",)),
    "sphere": (sphere, ("radius",)),
    "cylinder": (cylinder, ("radius", "length")),
    "capsule": (capsule, ("radius", "length")),
    "cone": (cone, ("radius", "length")),
}
"""Each shape with the names of its dimensions."""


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
