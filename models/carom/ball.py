"""A ball as a rigid sphere: its states, and the Newton-Euler equations that every law uses."""

from dataclasses import dataclass
from functools import cached_property

import sympy

from ...core.model import Expr, Inertia, Symbol, other
from .parameters import GRAVITY, MASS, RADIUS, ROUNDING, TOUCHING
from .vectors import ZERO, Vector, X, Z, above, assign, named, select


@dataclass(frozen=True)
class Twist:
    """A velocity and an angular velocity; also a change in them, or their rates."""

    velocity: Vector = ZERO
    spin: Vector = ZERO

    def __add__(self, other: "Twist") -> "Twist":
        return Twist(self.velocity + other.velocity, self.spin + other.spin)

    def __mul__(self, factor: Expr) -> "Twist":
        return Twist(self.velocity * factor, self.spin * factor)

    def at(self, arm: Vector) -> Vector:
        """The velocity of the point at `arm` from the centre."""
        return self.velocity + self.spin.cross(arm)

    @property
    def slip(self) -> Vector:
        """The velocity of the lowest point over the cloth."""
        return SPHERE.slip(self)

    @property
    def held(self) -> "Twist":
        """What remains of a change when the cloth takes up its vertical part."""
        return Twist(self.velocity.level, self.spin)

    def where(self, condition: Expr, otherwise: "Twist") -> "Twist":
        """This twist if `condition` holds, else the other."""
        return Twist(
            select(condition, self.velocity, otherwise.velocity),
            select(condition, self.spin, otherwise.spin),
        )

    def set_to(self, values: "Twist") -> dict[Symbol, Expr]:
        """The symbols of this twist, each with its value."""
        return assign(self.velocity, values.velocity) | assign(self.spin, values.spin)

    def changed_to(self, values: "Twist") -> dict[Symbol, Expr]:
        """Like `set_to`, without the symbols that keep their value."""
        return {key: value for key, value in self.set_to(values).items() if key != value}


@dataclass(frozen=True)
class Sphere:
    """The size of a uniform ball, and how it gives way to a force."""

    mass: Expr
    radius: Expr

    @cached_property
    def inertia(self) -> Expr:
        return 2 * self.mass * self.radius**2 / 5

    @cached_property
    def bottom(self) -> Vector:
        """From the centre to the point that touches the cloth."""
        return -Z.scaled(self.radius)

    @cached_property
    def slip_mobility(self) -> Expr:
        """The slip that a unit of tangential impulse gives to the surface of the free ball."""
        return self.slip(self.response(X, at=self.bottom)).x

    def own(self, scale: Expr) -> Expr:
        """A scale that is written for `SPHERE`, for a ball of this size."""
        return scale.xreplace({RADIUS: self.radius})

    def slip(self, twist: Twist) -> Vector:
        """The velocity of the lowest point over the cloth."""
        return twist.at(self.bottom).level

    def response(self, force: Vector = ZERO, at: Vector = ZERO, torque: Vector = ZERO) -> Twist:
        """The accelerations under a force at an arm and a torque, or the jumps under impulses."""
        return Twist(force / self.mass, (at.cross(force) + torque) / self.inertia)


SPHERE = Sphere(MASS, RADIUS)
"""The ball that a law is written for."""

INERTIA, BOTTOM, SLIP_MOBILITY = SPHERE.inertia, SPHERE.bottom, SPHERE.slip_mobility
WEIGHT = MASS * GRAVITY
response = SPHERE.response


def gripped(twist: Twist) -> Twist:
    """`twist` together with the friction at the cloth that cancels its slip."""
    return twist + response(-twist.slip / SLIP_MOBILITY, at=BOTTOM)


@dataclass(frozen=True)
class Ball:
    """The symbols of one ball."""

    sphere: Sphere
    position: Vector
    twist: Twist

    @property
    def states(self) -> tuple[Symbol, ...]:
        return (*self.position, *self.twist.velocity, *self.twist.spin)

    @property
    def clearance(self) -> Expr:
        """The height of the lowest point above the cloth."""
        return self.position.z - self.sphere.radius

    @property
    def airborne(self) -> Expr:
        rising_or_falling = above(self.twist.velocity.z**2, self.sphere.own(ROUNDING) ** 2)
        return sympy.Or(above(self.clearance, TOUCHING * self.sphere.radius), rising_or_falling)

    @property
    def energy(self) -> Expr:
        mass, inertia = self.sphere.mass, self.sphere.inertia
        kinetic = mass * self.twist.velocity.squared + inertia * self.twist.spin.squared
        return kinetic / 2 + mass * GRAVITY * self.clearance

    @property
    def inertia(self) -> Inertia:
        masses = dict.fromkeys(self.twist.velocity, self.sphere.mass)
        masses |= dict.fromkeys(self.twist.spin, self.sphere.inertia)
        return Inertia.diagonal(masses, assign(self.position, self.twist.velocity))

    def moving(self, rates: Twist) -> dict[Symbol, Expr]:
        """The flow of the ball under the accelerations `rates`."""
        return assign(self.position, self.twist.velocity) | self.twist.set_to(rates)


def nonzero(changes: dict[Symbol, Expr]) -> dict[Symbol, Expr]:
    return {key: value for key, value in changes.items() if value != 0}


def _other(vector: Vector) -> Vector:
    return Vector(*map(other, vector))


BALL = Ball(
    sphere=SPHERE,
    position=named("x", "y", "z"),
    twist=Twist(named("vx", "vy", "vz"), named("wx", "wy", "wz")),
)
OTHER_BALL = Ball(
    sphere=Sphere(other(MASS), other(RADIUS)),
    position=_other(BALL.position),
    twist=Twist(_other(BALL.twist.velocity), _other(BALL.twist.spin)),
)
