"""A rebound from rubber that grips the ball over a patch, as recorded match shots show it.

Four impulses follow each other, and none can add energy: the rebound, friction at the nose, a
torque against twisting on the nose, and friction at the cloth, into which the nose drives the ball.

1. The rebound. Its loss ``1 - e_cushion`` is scaled by ``1 - exp(-v/cushion_soft_speed)`` at the
   speed of approach ``v``, since rubber loses less when gently pressed.
2. Friction at the nose. The sheared rubber throws the slip back, by ``e_along`` along the rail and
   ``e_across`` across it, within a limit of ``mu_cushion`` that is reached gradually.
3. A torque against twisting on the nose, with the arm ``cushion_patch``.
4. Friction at the cloth, into which the nose drives the ball.
"""

import sympy

from ...core.model import Assignments, Expr, Parameter
from .ball import BOTTOM, INERTIA, SLIP_MOBILITY, Twist, response
from .friction import friction_impulse
from .parameters import MASS, MU_CUSHION, MU_SLIDE, RADIUS, TINY
from .rails import NOSE, Rail
from .rebound import at_any_height, mirrored
from .vectors import Vector, larger, root

PARAMETERS = (
    Parameter("cushion_soft_speed", 0.4, "m/s", "slower balls lose less", positive=True),
    Parameter("e_along", 0.25, "", "share of the slip along a cushion that reverses", -1, 1),
    Parameter("e_across", 0.0, "", "the same up or down the nose; below 0, slip remains", -1, 1),
    Parameter("cushion_patch", 0.0025, "m", "arm of the friction against twisting", low=0),
)
SOFT_SPEED, E_ALONG, E_ACROSS, PATCH = (parameter.symbol for parameter in PARAMETERS)


def impact(rail: Rail, hops: bool) -> Assignments:
    """A ball in the air rebounds by a single impulse."""
    # Rubber loses less the more gently it is pressed.
    loss = (1 - rail.restitution) * (1 - sympy.exp(-rail.arrival.velocity.y / SOFT_SPEED))
    grounded = _on_cloth(rail.arrival, 1 - loss)
    return rail.leaving(at_any_height(rail.arrival, 1 - loss, grounded, hops))


def _on_cloth(arrival: Twist, restitution: Expr) -> Twist:
    approach, cosine, sine = arrival.velocity.y, NOSE.normal.y, NOSE.normal.z
    pressure = MASS * (1 + restitution) * approach / cosine
    twist = mirrored(arrival, restitution)

    # Friction peaks while the ball is deepest, and moves only along the rail.
    slip = NOSE.slip(Twist(Vector(arrival.velocity.x), arrival.spin))
    friction = _grip(slip, MU_CUSHION * pressure)
    twist += Twist(Vector(friction.x / MASS), NOSE.response(0, friction).spin)
    twist += _torsion(twist, approach, MU_CUSHION * pressure * PATCH)

    support = larger(pressure * sine - friction.y / cosine, 0)
    return twist + response(friction_impulse(twist.slip, SLIP_MOBILITY, MU_SLIDE * support), BOTTOM)


def _grip(slip: Vector, limit: Expr) -> Vector:
    """The impulse with which the sheared rubber throws `slip` back, within `limit`.

    The rim of the patch slides before its middle does, so the limit is reached gradually.
    """
    # Held at its height, the ball gives way across the rail only by turning.
    across = SLIP_MOBILITY - 1 / MASS
    full = -Vector((1 + E_ALONG) * slip.x / SLIP_MOBILITY, (1 + E_ACROSS) * slip.y / across)
    return full.scaled(limit / root(root(limit**4 + full.squared**2 + TINY**4)))


def _torsion(twist: Twist, approach: Expr, limit: Expr) -> Twist:
    """A torque of up to `limit` against the spin about the nose's normal; it never reverses it."""
    spin = twist.spin.dot(NOSE.normal)
    scale = root(spin**2 + (approach / (2 * RADIUS)) ** 2 + (limit / INERTIA) ** 2 + TINY**2)
    return response(torque=NOSE.normal.scaled(-limit * spin / scale))
