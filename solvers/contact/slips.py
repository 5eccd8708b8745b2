"""The guards of a slip: when it ends, and when one in a plane has a direction of its own."""

from ..events.guard_series import departure
from ..events.roots import time_to_reach
from ..kernel.constants import Cause, Grip
from ..kernel.contacts import Pair
from ..kernel.pointers import kernel
from ..kernel.world import World
from .linear import add, clear, copy
from .pairs import (
    force_scale,
    head_along_slip,
    heading,
    set_grip,
    slip_along,
    slip_speed,
)
from .statuses import MOVING, STRAIGHT, fineness
from .tolerances import STILL
from .watching import add_square, mark_due, time_to_fall

UNDER_WAY = 2
"""At this multiple of its `least` speed, a slip in a plane has a direction of its own."""

STIFFEST, STIFFEST_IMPLICIT = 1e3, 1e6
"""A slip turns towards its force in the time in which friction could stop it. While a new slip has
lasted more than so many such times, it keeps a fixed heading. The second number holds where an
implicit step is at hand and cheap."""


@kernel
def turn_slips(world: World, pair: Pair) -> None:
    """Let the headings follow the slips, and note those that have got under way."""
    for g in range(pair.contact.friction_count if pair.pressed else 0):
        grip, planar = pair.grips[g], pair.contact.frictions[g].size > 1
        speed = slip_speed(pair, g)
        if grip.status == Grip.STARTING and not planar and slip_along(pair, g) > STILL * grip.least:
            set_grip(pair, g, Grip.SLIPPING)
        elif grip.status == Grip.STARTING and planar:
            turned = world.blocks > 1 or _aside(pair, g) > (0.5 * STRAIGHT * speed) ** 2
            if turned and speed > _under_way(world, pair, g):
                set_grip(pair, g, Grip.SLIPPING)
                world.jumped = 1
        if planar and grip.status == Grip.SLIPPING and slip_along(pair, g) > 0:
            head_along_slip(pair, g)


@kernel
def _under_way(world: World, pair: Pair, g: int) -> float:
    """The speed from which a new slip in a plane has a direction of its own."""
    grip, row = pair.grips[g], pair.rows[pair.contact.frictions[g].first]
    braking = grip.kinetic * abs(pair.rows[0].forces[0]) * row.mobility
    small = world.engine.islands[pair.island].pair_count == 1 or world.engine.declared
    stiffest = STIFFEST_IMPLICIT if small and not world.settings.classical else STIFFEST
    return max(UNDER_WAY * grip.least, braking * (world.clock.now - pair.since) / stiffest)


@kernel
def _aside(pair: Pair, g: int) -> float:
    """The square of the slip's part that is square to its heading."""
    friction, along, square = pair.contact.frictions[g], slip_along(pair, g), 0.0
    for i in range(friction.size):
        square += (pair.rows[friction.first + i].speed - along * heading(pair, g)[i]) ** 2
    return square


@kernel
def watch_slip(world: World, pair: Pair, g: int, degree: int, wait: float) -> float:
    """A slip in a plane turns ever faster as it dies, so it ends at its `least` speed."""
    scratch = world.scratch
    c, grip, friction = scratch.guard, pair.grips[g], pair.contact.frictions[g]
    planar, small = friction.size > 1, grip.least
    clear(c, degree + 2)
    for i in range(friction.size):
        row = pair.rows[friction.first + i]
        row.speeds[0] = row.speed
        for k in range(degree + 1):
            c[k] += heading(pair, g)[i] * row.speeds[k]
    grip.slowing = c[1] < 0 and c[0] > STILL * small
    if grip.ended:  # by `wedge`
        time = 0.0
    elif planar and grip.status == Grip.SLIPPING:
        grip.ended = (c[0] <= 1.01 * small and c[1] < 0) or c[0] <= 0.5 * small
        time = time_to_reach(scratch, degree, small if c[0] > 1.01 * small else 0.4 * small, wait)
    else:
        fresh = pair.decided == world.clock.instant
        drift = (
            MOVING
            * fineness(world.engine.islands[pair.island])
            * force_scale(world, pair, friction.first)
            * pair.rows[friction.first].mobility
        )
        if c[0] <= STILL * small and abs(c[1]) < drift:  # it starts at a higher order
            c[1] = drift
        lead = departure(world, degree, STILL * small / 8, wait)
        time = time_to_fall(scratch, degree, lead, STILL * small, wait, fresh)
        grip.ended = time == 0 or (c[0] < -small and not fresh)
    if grip.ended:
        mark_due(pair, Cause.SLIP, g, grip_rate(pair, g, degree))
        return wait
    if planar and grip.status == Grip.STARTING:
        time = min(time, _time_to_turn(world, pair, g, degree, min(wait, time)))
    return min(wait, time)


@kernel
def _time_to_turn(world: World, pair: Pair, g: int, degree: int, wait: float) -> float:
    """When a slip with a fixed heading is under way; or if it is, when it leaves that heading.

    `world.scratch.guard` holds its series along the heading.
    """
    c, along, aside = world.scratch.guard, world.scratch.roots, world.scratch.shifted
    friction, least = pair.contact.frictions[g], _under_way(world, pair, g)
    under_way = slip_speed(pair, g) >= least
    if under_way and world.blocks > 1:  # a fixed heading has no derivative
        return STRAIGHT * wait
    copy(along, c, degree + 1)
    clear(c, degree + 1)
    for i in range(friction.size):
        copy(aside, pair.rows[friction.first + i].speeds, degree + 1)
        add(aside, -heading(pair, g)[i] * under_way, along, degree + 1)
        add_square(c, aside, degree, 1.0)
    add_square(c, along, degree, -(STRAIGHT**2) * under_way)
    return time_to_reach(world.scratch, degree, 0.0 if under_way else (2 * least) ** 2, wait)


@kernel
def grip_rate(pair: Pair, g: int, degree: int) -> float:
    """How fast a slip changes along its heading."""
    friction, rate = pair.contact.frictions[g], 0.0
    for i in range(friction.size if degree > 0 else 0):
        rate += heading(pair, g)[i] * pair.rows[friction.first + i].speeds[1]
    return rate
