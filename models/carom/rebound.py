"""Rebounds from a cushion, in the cushion's frame.

The law ``impulse``. Since the nose is tilted, the rebound itself changes the slip. Friction opposes
the slip at the mean of the speeds before and after, so it cannot add energy.
"""

from dataclasses import dataclass

import sympy

from ...core.model import Assignments, Expr, Kind, Parameter
from .ball import BALL, SLIP_MOBILITY, Sphere, Twist, response
from .friction import friction_impulse, uneven_friction_impulse
from .parameters import MASS, MU_CUSHION, RADIUS, TOUCHING
from .rails import NOSE, Nose
from .vectors import Vector, Y, Z, above, either, larger, root

CUSHION_TIME = Parameter("cushion_time", 0.003, "s", "for which a cushion's impact lasts", low=0)

REBOUNDING_BALL = Sphere(*sympy.symbols("ball_mass ball_radius", real=True))
"""The ball in a rebound that is an ODE, which has its own memory of it."""

BALL_SIZE = {REBOUNDING_BALL.mass: MASS, REBOUNDING_BALL.radius: RADIUS}
"""How that memory starts."""


@dataclass(frozen=True)
class Rebound:
    """A rebound that is an ODE: its equations, how it starts, and the ball's twist at its end."""

    kind: Kind
    start: Assignments
    departure: Twist


def mirrored(arrival: Twist, restitution: Expr) -> Twist:
    """A frictionless impulse along the horizontal normal."""
    return arrival + response(-Y * (MASS * (1 + restitution) * arrival.velocity.y))


def on_cloth(arrival: Twist, restitution: Expr) -> Twist:
    """A frictional impulse at the nose, while the cloth holds the ball at its height.

    The speed into the cushion is reversed by `restitution`. The nose is tilted, so that reversal
    changes the slip too. Friction opposes the slip at the mean of the two speeds: it is with that
    slip that it does work, so it never adds energy.
    """
    approach = arrival.velocity.y
    mean = Vector(arrival.velocity.x, (1 - restitution) * approach / 2)
    slip = NOSE.slip(Twist(mean, arrival.spin))
    # The horizontal balance: reversal = pressure * cos + upward * sin.
    cosine, sine = NOSE.normal.y, NOSE.normal.z
    reversal = MASS * (1 + restitution) * approach
    along, upward = uneven_friction_impulse(
        slips=(slip.x, slip.y),
        mobilities=(SLIP_MOBILITY, SLIP_MOBILITY - 1 / MASS),
        limit=MU_CUSHION * reversal / cosine,
        wedge=-MU_CUSHION * sine / cosine,
    )
    spin = NOSE.response(0, Vector(along, upward)).spin
    return mirrored(arrival, restitution) + Twist(Vector(along / MASS), spin)


def in_flight(arrival: Twist, restitution: Expr) -> Twist:
    """A frictional impulse at the nose on a ball that is free to rise or fall.

    A high ball can be left still heading out. The plane of the nose, which it has not cleared, then
    turns it back.
    """
    nose = Nose(BALL.position.z)
    pressure = MASS * (1 + restitution) * larger(arrival.velocity.dot(nose.normal), 0)
    friction = friction_impulse(nose.slip(arrival), SLIP_MOBILITY, MU_CUSHION * pressure)
    after = arrival + nose.response(pressure, friction)
    return after + Twist(-Y * ((1 + restitution) * larger(after.velocity.y, 0)))


def at_any_height(arrival: Twist, restitution: Expr, grounded: Twist, hops: bool) -> Twist:
    """The rebound under a law that gives `grounded` for a ball on the cloth.

    With `hops`, the nose drives a low ball down only until it lands, and the slate bears the rest
    of the impulse. A steady force takes the ball the `drop` within `cushion_time`, so it lands
    after the share sqrt(clearance/drop) of that time. Neither rebound adds energy, so no mean does.
    """
    flying = in_flight(arrival, restitution)
    if not hops:
        return flying.where(BALL.airborne, grounded)
    drop = -flying.velocity.z * CUSHION_TIME.symbol / 2
    clearance = larger(BALL.clearance, 0)
    share = either(above(clearance, TOUCHING * RADIUS), root(clearance / drop), 0)
    borne = Twist(grounded.velocity.level + Z * arrival.velocity.z, grounded.spin)
    mean: Twist = flying * share + borne * (1 - share)
    return mean.where(above(drop, clearance), flying)
