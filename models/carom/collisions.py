"""Laws of one ball against another. To add one, add a `Collision` to `COLLISIONS`."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import sympy

from ...core.model import NORMAL, Assignments, Contact, Expr, Kind, Parameter
from .ball import BALL, BOTTOM, OTHER_BALL, SLIP_MOBILITY, Twist, nonzero, response
from .friction import friction_impulse, sustained_friction, uneven_friction_impulse
from .parameters import E_BALL, MASS, MU_BALL, RADIUS, SETTLE_SPEED, TOUCHING
from .vectors import ZERO, Vector, Z, larger, root, select


@dataclass(frozen=True)
class Collision:
    """Newton's restitution along the line of centres, and Coulomb's friction across it.

    `friction` gives the coefficient from the speed at which the surfaces slip as they meet.
    That friction drives one ball into the cloth, which then drags it with the coefficient `grip`.
    """

    friction: Callable[[Expr], Expr]
    parameters: tuple[Parameter, ...] = ()
    grip: Expr = 0


FAST = Parameter("mu_ball_fast", 0.009951, "", "ball friction at fast slip", low=0, friction=True)
EXTRA = Parameter("mu_ball_extra", 0.108, "", "added at slow slip", low=0, friction=True)
DECAY = Parameter("mu_ball_decay", 1.088, "s/m", "rate at which the extra falls", low=0)
GRIP = Parameter("mu_dent", 0.9, "", "of the cloth on a ball driven into it", low=0, friction=True)

# The defaults are Alciatore's fit to Marlow's measurements.
SPEED_DEPENDENT = Collision(
    friction=lambda slip: FAST.symbol + EXTRA.symbol * sympy.exp(-DECAY.symbol * slip),
    parameters=(FAST, EXTRA, DECAY),
)

COLLISIONS = {
    "frictionless": Collision(friction=lambda slip: 0),
    "coulomb": Collision(friction=lambda slip: MU_BALL),
    "speed-dependent": SPEED_DEPENDENT,
    "denting": replace(SPEED_DEPENDENT, parameters=(FAST, EXTRA, DECAY, GRIP), grip=GRIP.symbol),
}

APART = BALL.position - OTHER_BALL.position
RELATIVE = BALL.twist.velocity - OTHER_BALL.twist.velocity


def ball_contact(kind: Kind, law: Collision, hops: bool) -> Contact:
    """The contact of each pair of balls."""
    normal = APART / (2 * RADIUS)
    arm = -normal * RADIUS
    slip = _slip(normal)
    # The speed in the law is kept off zero, where a length has no derivative.
    coefficient = law.friction(root(slip.squared + 1e-8))
    force = normal * NORMAL + sustained_friction(slip, coefficient)
    push = response(normal * NORMAL)
    return Contact(
        name="ball_hit",
        kinds=(kind, kind),
        gap=(APART.squared - 4 * RADIUS**2) / (4 * RADIUS),
        speed=RELATIVE.dot(normal),
        impact=_impact(law, hops),
        kick=nonzero(BALL.twist.set_to(push) | OTHER_BALL.twist.set_to(push * -1)),
        load=BALL.loaded(force, at=arm) | OTHER_BALL.loaded(-force, at=-arm),
        settle_speed=SETTLE_SPEED,
        slack=TOUCHING,
        overlap="balls {0} and {1} overlap; put their centres at least two radii apart",
    )


def _slip(normal: Vector) -> Vector:
    """The first ball's surface over the second's; `normal` points from the second to the first."""
    sliding = RELATIVE - normal.scaled(RELATIVE.dot(normal))
    return sliding - (BALL.twist.spin + OTHER_BALL.twist.spin).cross(normal).scaled(RADIUS)


def _impact(law: Collision, hops: bool) -> Assignments:
    normal = APART / APART.length
    pressure = -(1 + E_BALL) * RELATIVE.dot(normal) * MASS / 2
    slip = _slip(normal)
    limit = law.friction(slip.length) * pressure
    friction, lift = ZERO, ZERO
    if limit != 0:
        free = sympy.true if hops else sympy.Or(BALL.airborne, OTHER_BALL.airborne)
        in_flight = friction_impulse(slip, 2 * SLIP_MOBILITY, limit)
        friction = select(free, in_flight, _friction_on_cloth(slip, normal, limit))
        lift = select(free, Z * in_flight.z, ZERO)
    # Equal and opposite impulses at opposite arms turn both balls alike.
    spin = response(friction, at=-normal * RADIUS).spin
    velocity = response(normal * pressure + friction.level + lift).velocity
    held = friction.z - lift.z
    first = _dragged(BALL.twist + Twist(velocity, spin), -law.grip * held)
    second = _dragged(OTHER_BALL.twist + Twist(-velocity, spin), law.grip * held)
    return BALL.twist.changed_to(first) | OTHER_BALL.twist.changed_to(second)


def _dragged(twist: Twist, limit: Expr) -> Twist:
    """`twist` after a friction impulse at the cloth of up to `limit`, if that is positive."""
    if limit == 0:
        return twist
    return twist + response(friction_impulse(twist.slip, SLIP_MOBILITY, larger(limit, 0)), BOTTOM)


def _friction_on_cloth(slip: Vector, normal: Vector, limit: Expr) -> Vector:
    """The cloth holds both balls at their height, so vertical friction can only turn them."""
    across = Z.cross(normal)
    mobilities = (2 * SLIP_MOBILITY, 2 * (SLIP_MOBILITY - 1 / MASS))
    sideways, vertical = uneven_friction_impulse((slip.dot(across), slip.z), mobilities, limit)
    return across.scaled(sideways) + Z.scaled(vertical)
