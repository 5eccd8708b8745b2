"""Laws of a ball against a cushion. To add one, add a `Cushion` to `CUSHIONS`."""

from collections.abc import Callable
from dataclasses import dataclass

import sympy

from ...core.model import NORMAL, Assignments, Contact, Expr, Kind, Parameter, Process
from . import compliant, gripping, mathavan, rebound
from .ball import BALL, Twist, nonzero, response
from .friction import sustained_friction
from .parameters import CUSHION_HEIGHT, MU_CUSHION, RADIUS, SETTLE_SPEED, TOUCHING
from .rails import RAILS, Rail

NOSE_ON_BALL = (
    sympy.And(CUSHION_HEIGHT > 0, CUSHION_HEIGHT < 2 * RADIUS),
    "the cushion's nose misses the ball; give a cushion_height between 0 and two radii",
)


@dataclass(frozen=True)
class Cushion:
    """How a ball rebounds.

    Attributes
    ----------
    impact
        From a rail, and whether balls on the cloth may hop, to the rebound.
    friction
        The coefficient while a ball stays pressed against the cushion.
    requirements
        Conditions on the parameters, each with the complaint if it fails.
    """

    impact: Callable[[Rail, bool], Assignments | Process]
    friction: Expr = MU_CUSHION
    parameters: tuple[Parameter, ...] = ()
    requirements: tuple[tuple[Expr, str], ...] = (NOSE_ON_BALL,)


def mirror(rail: Rail, hops: bool) -> Assignments:
    return rail.leaving(rebound.mirrored(rail.arrival, rail.restitution))


def impulse(rail: Rail, hops: bool) -> Assignments:
    after = rebound.in_flight(rail.arrival, rail.restitution)
    if not hops:
        after = after.where(BALL.airborne, rebound.on_cloth(rail.arrival, rail.restitution))
    return rail.leaving(after)


def integrated(law: Callable[[Twist, Expr], rebound.Rebound]) -> Callable[[Rail, bool], Process]:
    """An ODE for a ball on the cloth. One in the air rebounds by a single impulse."""

    def impact(rail: Rail, hops: bool) -> Process:
        ode = law(rail.arrival, rail.restitution)
        in_flight = rebound.in_flight(rail.arrival, rail.restitution)
        after = in_flight.where(BALL.airborne, ode.departure)
        return Process(ode.kind, ode.start, rail.leaving(after))

    return impact


CUSHIONS = {
    "mirror": Cushion(mirror, friction=0, requirements=()),
    "impulse": Cushion(impulse),
    "mathavan": Cushion(integrated(mathavan.rebound)),
    "compliant": Cushion(integrated(compliant.rebound), parameters=compliant.PARAMETERS),
    "gripping": Cushion(gripping.impact, parameters=gripping.PARAMETERS),
}


def cushion_contacts(kind: Kind, law: Cushion, hops: bool) -> tuple[Contact, ...]:
    """The contacts of each ball with the four cushions."""
    return tuple(_contact(kind, rail, law, hops) for rail in RAILS)


def _contact(kind: Kind, rail: Rail, law: Cushion, hops: bool) -> Contact:
    arm = rail.outward * RADIUS
    surface = BALL.twist.at(arm)
    slip = surface - rail.outward * surface.dot(rail.outward)
    push = -rail.outward * NORMAL
    return Contact(
        name="cushion_hit",
        kinds=(kind,),
        gap=rail.gap,
        speed=-rail.arrival.velocity.y,
        impact=law.impact(rail, hops),
        kick=nonzero(BALL.twist.set_to(response(push))),
        load=BALL.loaded(push + sustained_friction(slip, law.friction), at=arm),
        settle_speed=SETTLE_SPEED,
        condition=BALL.clearance <= CUSHION_HEIGHT,
        slack=TOUCHING,
    )
