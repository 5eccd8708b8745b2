"""How the time at which a contact's guard is due depends on the parameters."""

from math import sqrt

from ..events.saltation import time_event
from ..kernel.constants import NO_FUNCTION, Array, Cause
from ..kernel.contacts import Pair
from ..kernel.pointers import kernel, offset
from ..kernel.world import World
from .forces import FORCES, SPEEDS
from .linear import dot
from .pairs import (
    heading,
    measure,
    term,
)


@kernel
def time_guard(world: World, pair: Pair) -> None:
    """How the time of a guard that is due depends on the parameters."""
    again = pair.a.instant == world.clock.instant or pair.b.instant == world.clock.instant
    time_event(world, NO_FUNCTION, pair.a, pair.b, 0.0)
    if world.blocks == 1 or again or pair.cause <= Cause.FORCE or not pair.guard_rate < 0:
        return
    contact, out = pair.contact, world.scratch.out
    if pair.cause == Cause.EXTENT:
        measure(world, pair, contact.extents[pair.which].variation)
    elif pair.cause == Cause.SLIP:
        term(world, pair, contact.speeds, 0, SPEEDS)
    else:
        term(world, pair, contact.forces, 0, FORCES)
    for block in range(1, world.blocks):
        world.delay[block] = -_variation(pair, out, block) / pair.guard_rate


@kernel
def _variation(pair: Pair, out: Array[float], block: int) -> float:
    contact = pair.contact
    if pair.cause == Cause.EXTENT:
        return out[block]
    varied = offset(out, block * (contact.rows + contact.friction_count + contact.columns))
    if pair.cause == Cause.RELEASE:
        return varied[0]
    friction = contact.frictions[pair.which]
    if pair.cause == Cause.SLIP:
        slips = offset(out, block * contact.rows + friction.first)
        return dot(heading(pair, pair.which), slips, friction.size)
    force, change = offset(out, friction.first), offset(varied, friction.first)
    size = sqrt(dot(force, force, friction.size))
    # Without a sideways load, the cone closes as the contact lifts off.
    outward = dot(force, change, friction.size) / size if size > 0 else 0.0
    return varied[contact.rows + pair.which] - outward
