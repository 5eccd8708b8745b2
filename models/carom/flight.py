"""A ball in the air: it falls, bounces on the cloth with friction, or leaves the table."""

from collections.abc import Iterable

import sympy

from ...core.model import Mode, Transition
from .ball import BALL, BOTTOM, SLIP_MOBILITY, WEIGHT, nonzero, response
from .friction import friction_impulse
from .parameters import E_CLOTH, MASS, MU_SLIDE, RADIUS, SETTLE_SPEED, TYPICAL_SPEED
from .rails import CLEARS_NOSE, Rail
from .vectors import Z, above, either, larger

LOWEST_BOUNCE = 2e-6 * TYPICAL_SPEED
"""A slower bounce is too low for the height to resolve, whatever `settle_speed` is."""

LAST_BOUNCE = 2e-3 * TYPICAL_SPEED
"""Without a `settle_speed`, a ball stays down once it would rise by millionths of its radius."""

FALLING = nonzero(BALL.moving(response(-Z * WEIGHT)))


def flight_modes(rails: Iterable[Rail]) -> dict[str, Mode]:
    """The modes of a ball off the cloth."""
    leaves = (
        Transition("off_table", rail.gap, -1, "off_table", condition=CLEARS_NOSE) for rail in rails
    )
    return {
        "flying": Mode(FALLING, (_landing(), *leaves)),
        "off_table": Mode(ending="off_table"),
    }


def _landing() -> Transition:
    twist = BALL.twist
    descent = -twist.velocity.z
    least = either(above(SETTLE_SPEED, 0), larger(SETTLE_SPEED, LOWEST_BOUNCE), LAST_BOUNCE)
    rebounds = above(descent, least)
    rise = either(rebounds, E_CLOTH * descent, sympy.S.Zero)
    normal = MASS * (descent + rise)
    friction = friction_impulse(twist.slip, SLIP_MOBILITY, MU_SLIDE * normal)
    after = twist + response(friction, at=BOTTOM)
    reset = twist.changed_to(after) | {twist.velocity.z: rise, BALL.position.z: RADIUS}
    return Transition("cloth_hit", BALL.clearance, -1, reset=reset)
