"""Mass, centre of mass and inertia tensor of a body made of simple parts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import cos, pi, sin

import sympy

from ...core.model import Expr
from ..elements.formulas import vector

_RIM = [(cos(pi * k / 8), sin(pi * k / 8)) for k in range(17)]


@dataclass(frozen=True)
class Solid:
    """A uniform shape in its own axes.

    `spread` is the mean of x^2, y^2 and z^2 about the centre of mass, which lies at `height` on
    the z axis. `outline` is a path along its edges, for drawing.
    """

    volume: Expr
    spread: tuple[Expr, Expr, Expr]
    outline: tuple[tuple[Expr, ...], ...]
    height: Expr = 0


def point() -> Solid:
    return Solid(0, (0, 0, 0), ((0, 0, 0),))


def box(size: Expr) -> Solid:
    corners = [
        tuple(sign * side / 2 for sign, side in zip(signs, size, strict=True))
        for signs in product((-1, 1), repeat=3)
    ]
    path = (0, 1, 3, 2, 0, 4, 5, 1, 5, 7, 3, 7, 6, 2, 6, 4)
    x, y, z = size
    return Solid(x * y * z, (x**2 / 12, y**2 / 12, z**2 / 12), tuple(corners[k] for k in path))


def sphere(radius: Expr) -> Solid:
    equator = _ring(radius, 0)
    meridian = tuple((x, z, y) for x, y, z in equator)
    spread = radius**2 / 5
    return Solid(4 * sympy.pi * radius**3 / 3, (spread, spread, spread), (*equator, *meridian))


def cylinder(radius: Expr, length: Expr) -> Solid:
    """About the z axis, centred on the origin."""
    low, high = _ring(radius, -length / 2), _ring(radius, length / 2)
    outline = (*low, *high, *high[1:9], low[8])
    across = radius**2 / 4
    return Solid(sympy.pi * radius**2 * length, (across, across, length**2 / 12), outline)


def cone(radius: Expr, length: Expr) -> Solid:
    """With its tip at the origin, and widening along the z axis."""
    base, tip = _ring(radius, length), (0, 0, 0)
    outline = (tip, *base, *base[1:5], tip, base[8], tip, base[12])
    across = 3 * radius**2 / 20
    spread = (across, across, 3 * length**2 / 80)
    return Solid(sympy.pi * radius**2 * length / 3, spread, outline, height=3 * length / 4)


SHAPES: Mapping[str, tuple[Callable[..., Solid], tuple[str, ...]]] = {
    "point": (point, ()),
    "box": (box, ("size",)),
    "sphere": (sphere, ("radius",)),
    "cylinder": (cylinder, ("radius", "length")),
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


def _ring(radius: Expr, height: Expr) -> tuple[tuple[Expr, ...], ...]:
    return tuple((radius * x, radius * y, height) for x, y in _RIM)
