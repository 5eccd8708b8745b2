"""The shapes of parts. A new one is a function here: its arguments are its dimensions in a file,
and its `Solid` says how it weighs, touches and looks."""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import signature

import sympy

from ...core.model import Expr
from ...core.shapes import SolidForm
from .features import CORNERS, RIMS, Features, core, round_face


@dataclass(frozen=True)
class Solid:
    """A uniform shape in its own axes.

    Attributes
    ----------
    form
        How it is drawn; None for a dot.
    spread
        The mean of x^2, y^2 and z^2 about the centre of mass, which lies at `height` on the z axis.
    halves, radius, rim, base
        Where its `features` lie: on a core with these half lengths about the height `base`, grown
        by a radius, or with round faces of the radius `rim`.
    """

    form: SolidForm | None
    features: Features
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

    @property
    def has_rim(self) -> bool:
        """Rims meet walls, but no other bodies."""
        return any(family == RIMS for family, _ in self.features)


def point() -> Solid:
    return Solid(None, (*core(),), 0, (0, 0, 0))


def box(size: Expr) -> Solid:
    x, y, z = size
    spread = (x**2 / 12, y**2 / 12, z**2 / 12)
    return Solid("box", (*core(0, 1, 2),), x * y * z, spread, (x / 2, y / 2, z / 2))


def sphere(radius: Expr) -> Solid:
    spread, volume = radius**2 / 5, 4 * sympy.pi * radius**3 / 3
    return Solid("sphere", (*core(),), volume, (spread, spread, spread), radius=radius)


def cylinder(radius: Expr, length: Expr) -> Solid:
    """About the z axis, centred on the origin."""
    spread = (radius**2 / 4, radius**2 / 4, length**2 / 12)
    features, volume = (*round_face(-1), *round_face(1)), sympy.pi * radius**2 * length
    return Solid("cylinder", features, volume, spread, (0, 0, length / 2), rim=radius)


def capsule(radius: Expr, length: Expr) -> Solid:
    """A cylinder about z with a half sphere on each end, whose centres are `length` apart."""
    tube = length / (length + 4 * radius / 3)
    across = radius**2 * (tube / 4 + (1 - tube) / 5)
    caps = length**2 / 4 + 3 * length * radius / 8 + radius**2 / 5
    spread = (across, across, tube * length**2 / 12 + (1 - tube) * caps)
    volume = sympy.pi * radius**2 * (length + 4 * radius / 3)
    return Solid("capsule", (*core(2),), volume, spread, (0, 0, length / 2), radius=radius)


def cone(radius: Expr, length: Expr) -> Solid:
    """With its tip at the origin, and widening along the z axis."""
    across = 3 * radius**2 / 20
    spread, volume = (across, across, 3 * length**2 / 80), sympy.pi * radius**2 * length / 3
    features, halves = (*round_face(0), (CORNERS, (0, 0, -1))), (0, 0, length)
    return Solid(
        "cone", features, volume, spread, halves, rim=radius, height=3 * length / 4, base=length
    )


SHAPES: dict[str, Callable[..., Solid]] = {
    shape.__name__: shape for shape in (point, box, sphere, cylinder, capsule, cone)
}


def dimensions(shape: str) -> tuple[str, ...]:
    return tuple(signature(SHAPES[shape]).parameters)
