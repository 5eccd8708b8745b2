"""Laws of a ball against a cushion. To add one, add a `Cushion` to `CUSHIONS`.

Only ``compliant`` and ``gripping`` throw the slip back. A ball sent off at 5 m/s without spin, 12°
from square and 0.37 m from the first cushion, advances along the table by these distances, from the
first cushion to the second and from the second to the third:

``impulse``
    0.21 m; 0.09 m
pooltool 0.6.0's default
    0.18 m; 0.03 m
``gripping`` with ``e_along = 0.5``, as in ``pool``
    0.15 m; -0.05 m
``compliant``
    0.14 m; -0.10 m

At 3 m/s that ``e_along`` gives pooltool's first advance within 5%, from 4° to 30°.

Under every cushion but ``mirror``, a flying ball takes one frictional impulse where the nose meets
it at that height. If it is still heading out afterwards, the plane of the nose turns it back: the
top of the rail is not modelled. A ball whose lowest point is above the nose as it reaches that
plane clears it, and the run ends there as ``off_table``.

The nose is above a low ball's centre, and drives it down. With ``hops`` it does so only until the
ball lands, and the slate bears the rest. A steady force that lasts ``cushion_time`` would take the
ball down by ``d``. One at the height ``h < d`` therefore takes the share ``sqrt(h/d)`` of the
rebound in flight, and the rest of the rebound on the cloth. Without ``hops``, a ball that a raised
cue has put in the air takes the whole rebound in flight, however low it is.
"""

from collections.abc import Callable
from dataclasses import dataclass

import sympy

from ...core.model import Assignments, Contact, Expr, Friction, Kind, Parameter, Process
from . import compliant, gripping, mathavan, rebound
from .ball import BALL, Twist
from .parameters import CUSHION_HEIGHT, MU_CUSHION, RADIUS, SETTLE_SPEED
from .rails import Rail


@dataclass(frozen=True)
class Cushion:
    """How a ball rebounds.

    Attributes
    ----------
    impact
        From a rail, and whether balls on the cloth may hop, to the rebound.
    friction
        The coefficient while a ball stays pressed against the cushion.
    has_nose
        Whether the ball is touched at `cushion_height`, and not at its equator.
    """

    impact: Callable[[Rail, bool], Assignments | Process]
    friction: Expr = MU_CUSHION
    parameters: tuple[Parameter, ...] = ()
    has_nose: bool = True


def mirror(rail: Rail, hops: bool) -> Assignments:
    return rail.leaving(rebound.mirrored(rail.arrival, rail.restitution))


def impulse(rail: Rail, hops: bool) -> Assignments:
    grounded = rebound.on_cloth(rail.arrival, rail.restitution)
    return rail.leaving(rebound.at_any_height(rail.arrival, rail.restitution, grounded, hops))


def integrated(law: Callable[[Twist, Expr], rebound.Rebound]) -> Callable[[Rail, bool], Process]:
    """An ODE for a ball on the cloth. One in the air rebounds by a single impulse."""

    def impact(rail: Rail, hops: bool) -> Process:
        ode = law(rail.arrival, rail.restitution)
        after = rebound.at_any_height(rail.arrival, rail.restitution, ode.departure, hops)
        return Process(ode.kind, ode.start, rail.leaving(after))

    return impact


CUSHIONS = {
    "mirror": Cushion(mirror, friction=0, has_nose=False),
    "impulse": Cushion(impulse),
    "mathavan": Cushion(integrated(mathavan.rebound)),
    "compliant": Cushion(integrated(compliant.rebound), parameters=compliant.PARAMETERS),
    "gripping": Cushion(gripping.impact, parameters=gripping.PARAMETERS),
}


def cushion_contact(
    kind: Kind, rail: Rail, law: Cushion, hops: bool, condition: Expr = True
) -> Contact:
    """The contact of each ball with one cushion."""
    arm = rail.outward * RADIUS
    surface = BALL.twist.at(arm)
    friction = Friction((surface.dot(rail.along), surface.z), law.friction, law.friction)
    return Contact(
        name="cushion",
        kinds=(kind,),
        gap=rail.gap,
        speed=-rail.arrival.velocity.y,
        frictions=(friction,) if law.friction != 0 else (),
        restitution=rail.restitution,
        impact=law.impact(rail, hops),
        settle_speed=SETTLE_SPEED,
        condition=sympy.And(condition, BALL.clearance <= CUSHION_HEIGHT),
        overlap="ball {0} is in a cushion or a jaw; put its centre a radius or more from them",
    )
