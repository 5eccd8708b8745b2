"""Rebounds from a cushion, in the cushion's frame."""

from dataclasses import dataclass

from ...core.model import Assignments, Expr, Kind
from .ball import BALL, SLIP_MOBILITY, Twist, response
from .friction import friction_impulse, uneven_friction_impulse
from .parameters import MASS, MU_CUSHION
from .rails import NOSE, Nose
from .vectors import Vector, Y, larger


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
