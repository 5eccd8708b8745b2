"""Laws of one ball against another. To add one, add a `Collision` to `COLLISIONS`.

The cloth holds both balls at their height, unless one is in the air or ``hops`` is on, and its own
friction during the impact is neglected. Balls of unequal radii meet on a slope, and then rebound as
from the nose of an ``impulse`` cushion: their level speed of approach is reversed.

The law ``speed-dependent`` is by default Alciatore's fit to Marlow's measurements. At 0.5, 2 and
4.5 m/s, a cue ball without spin that is aimed at the edge of another throws it by 4.8°, 2.7° and
1.1°, where ``coulomb`` gives 2.86° at every speed.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import sympy

from ...core.model import Assignments, Contact, Expr, Friction, Kind, Parameter, Symbol
from .ball import BALL, OTHER_BALL, Ball
from .friction import friction_impulse, uneven_friction_impulse
from .parameters import CREEP, E_BALL, MU_BALL, SETTLE_SPEED, TOUCHING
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
FIRST, SECOND = BALL.sphere, OTHER_BALL.sphere
CONTACT_DISTANCE = FIRST.radius + SECOND.radius

MOBILITY = 1 / FIRST.mass + 1 / SECOND.mass
"""The relative speed that a unit impulse between the centres gives."""

SLIP_MOBILITY = FIRST.slip_mobility + SECOND.slip_mobility


def ball_contact(kind: Kind, law: Collision, hops: bool, condition: Expr = True) -> Contact:
    """The contact of each pair of balls. Its normal points from the second to the first."""
    normal = APART / CONTACT_DISTANCE
    slip = _slip(RELATIVE, normal)
    coefficient = law.friction(root(slip.squared + (CREEP**2 + SECOND.own(CREEP) ** 2) / 2))
    across = Z.cross(APART) / root(APART.level.squared + (TOUCHING * CONTACT_DISTANCE / 2) ** 2)
    along = across, normal.cross(across)
    friction = Friction(tuple(slip.dot(way) for way in along), coefficient, coefficient)
    free = sympy.true if hops else sympy.Or(BALL.airborne, OTHER_BALL.airborne)
    return Contact(
        name="ball",
        kinds=(kind, kind),
        gap=(APART.squared - CONTACT_DISTANCE**2) / (2 * CONTACT_DISTANCE),
        speed=RELATIVE.dot(normal),
        frictions=(friction,) if coefficient != 0 else (),
        restitution=E_BALL,
        impact=_impact(law, free),
        place=tuple(tuple(v) for v in (BALL.position - normal * FIRST.radius, normal, *along)),
        settle_speed=SETTLE_SPEED,
        condition=condition,
        overlap="balls {0} and {1} overlap; put their centres at least two radii apart",
    )


def _slip(relative: Vector, normal: Vector) -> Vector:
    """The first ball's surface over the second's, if their centres move by `relative`."""
    rims = BALL.twist.spin.scaled(FIRST.radius) + OTHER_BALL.twist.spin.scaled(SECOND.radius)
    return relative - normal.scaled(relative.dot(normal)) - rims.cross(normal)


def _impact(law: Collision, free: Expr) -> Assignments:
    """Unless the balls are `free` to rise and fall, the cloth takes up the vertical impulse."""
    normal = APART / APART.length
    coefficient = law.friction(_slip(RELATIVE, normal).length)
    push, friction = (
        select(free, *parts)
        for parts in zip(_in_flight(normal, coefficient), _on_cloth(coefficient), strict=True)
    )
    impulse = push + friction
    borne = select(free, ZERO, Z * impulse.z)

    def struck(ball: Ball, sign: int) -> dict[Symbol, Expr]:
        sphere = ball.sphere
        torque = friction.cross(normal).scaled(sphere.radius)
        moving = select(free, impulse, impulse.level).scaled(sign)
        twist = ball.twist + sphere.response(moving, torque=torque)
        if (limit := -sign * law.grip * borne.z) != 0:
            drag = friction_impulse(sphere.slip(twist), sphere.slip_mobility, larger(limit, 0))
            twist += sphere.response(drag, at=sphere.bottom)
        return ball.twist.changed_to(twist)

    return struck(BALL, 1) | struck(OTHER_BALL, -1)


def _in_flight(normal: Vector, coefficient: Expr) -> tuple[Vector, Vector]:
    """The normal and the frictional impulse on the first of two free balls."""
    pressure = -(1 + E_BALL) * RELATIVE.dot(normal) / MOBILITY
    if coefficient == 0:
        return normal.scaled(pressure), ZERO
    friction = friction_impulse(_slip(RELATIVE, normal), SLIP_MOBILITY, coefficient * pressure)
    return normal.scaled(pressure), friction


def _on_cloth(coefficient: Expr) -> tuple[Vector, Vector]:
    """The same for balls that the cloth holds at their heights.

    Their level speed of approach is reversed, and friction up or down can only turn them. Unequal
    balls meet on a slope, as a ball meets a cushion's nose; see `rebound.on_cloth`.
    """
    level = APART.level / APART.level.length
    cosine, sine = APART.level.length / APART.length, APART.z / APART.length
    normal, upward = level.scaled(cosine) + Z * sine, Z * cosine - level.scaled(sine)
    approach = -RELATIVE.dot(level)
    reversal = (1 + E_BALL) * approach / MOBILITY
    if coefficient == 0:
        return normal.scaled(reversal / cosine), ZERO
    across = Z.cross(level)
    slip = _slip(RELATIVE + level.scaled((1 + E_BALL) * approach / 2), normal)
    sideways, rising = uneven_friction_impulse(
        slips=(slip.dot(across), slip.dot(upward)),
        mobilities=(SLIP_MOBILITY, SLIP_MOBILITY - MOBILITY),
        limit=coefficient * reversal / cosine,
        wedge=coefficient * sine / cosine,
    )
    pressure = (reversal + rising * sine) / cosine
    return normal.scaled(pressure), across.scaled(sideways) + upward.scaled(rising)
