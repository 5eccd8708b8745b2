"""The face of a cushion, and the frame in which its laws are written.

In a cushion's frame x runs along it, y points into it and z is up.
"""

from dataclasses import dataclass
from functools import cached_property

from ...core.model import Expr, Symbol
from .ball import BALL, SPHERE, Sphere, Twist
from .parameters import CUSHION_HEIGHT, CUSHION_WEAR, E_CUSHION, LENGTH, RADIUS, WIDTH
from .vectors import Vector, X, Y, Z, above, larger, root

CLEARS_NOSE = above(BALL.clearance, CUSHION_HEIGHT)


@dataclass(frozen=True)
class Rail:
    """A cushion as the ball sees it: `gap` away, in the level direction `outward`."""

    outward: Vector
    gap: Expr
    restitution: Expr

    @cached_property
    def along(self) -> Vector:
        return self.outward.cross(Z)

    @cached_property
    def arrival(self) -> Twist:
        """The ball's twist in this cushion's frame."""
        axes = (self.along, self.outward, Z)
        vectors = (BALL.twist.velocity, BALL.twist.spin)
        return Twist(*(Vector(*map(vector.dot, axes)) for vector in vectors))

    def to_table(self, twist: Twist) -> Twist:
        vectors = (twist.velocity, twist.spin)
        return Twist(*(self.along * v.x + self.outward * v.y + Z * v.z for v in vectors))

    def leaving(self, twist: Twist) -> dict[Symbol, Expr]:
        """The ball's states from its twist in this cushion's frame."""
        return BALL.twist.changed_to(self.to_table(twist))


def worn_restitution(along: Vector) -> Expr:
    """`e_cushion` in the corners, falling along a parabola to the worn middle of a rail."""
    place = BALL.position.dot(along) / Vector(LENGTH, WIDTH).dot(along)
    return E_CUSHION * (1 - CUSHION_WEAR * 4 * place * (1 - place))


RAILS = tuple(
    Rail(outward, offset - BALL.position.dot(outward) - RADIUS, worn_restitution(outward.cross(Z)))
    for outward, offset in ((-X, 0), (X, LENGTH), (-Y, 0), (Y, WIDTH))
)
"""Of a table without pockets."""


@dataclass(frozen=True)
class Nose:
    """Where the nose touches a ball whose centre is at `height`, in the cushion's frame."""

    height: Expr
    sphere: Sphere = SPHERE

    @cached_property
    def normal(self) -> Vector:
        """From the centre towards the nose."""
        sine = (CUSHION_HEIGHT - self.height) / self.sphere.radius
        return Vector(y=root(larger(1 - sine**2, 0)), z=sine)

    @cached_property
    def upward(self) -> Vector:
        """The tangent across the rail."""
        return X.cross(self.normal)

    def slip(self, twist: Twist) -> Vector:
        """The velocity of the ball's surface over the nose: along the rail, and `upward`."""
        velocity, rim = twist.velocity, twist.spin * self.sphere.radius
        return Vector(velocity.x - rim.dot(self.upward), velocity.dot(self.upward) + rim.x)

    def force(self, pressure: Expr, friction: Vector) -> Vector:
        """The whole force on the ball; `friction` has components like those of `slip`."""
        return X.scaled(friction.x) + self.upward.scaled(friction.y) - self.normal.scaled(pressure)

    def response(self, pressure: Expr, friction: Vector) -> Twist:
        """What that force, or such an impulse, does to a free ball."""
        torque = (X * friction.y - self.upward * friction.x) * self.sphere.radius
        return self.sphere.response(self.force(pressure, friction), torque=torque)


NOSE = Nose(RADIUS)
"""For a ball on the cloth."""
