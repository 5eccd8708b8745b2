"""The guards of rows that only repeat others, and so are held by nothing of their own."""

from math import sqrt

from ..events.roots import time_to_reach, value_at
from ..kernel.constants import TINY, Cause, Grip, Tie
from ..kernel.contacts import Island, Pair
from ..kernel.pointers import kernel, offset
from ..kernel.world import Clock, World
from .changes import log_change
from .islands import pair_in, row_in
from .pairs import (
    force_scale,
    head_along_slip,
    heading,
    read_speeds,
    set_grip,
    slip_speed,
)
from .tolerances import STILL
from .watching import MARGIN, mark_due


@kernel
def watch_repeated(world: World, pair: Pair, r: int, degree: int, wait: float) -> float:
    """Nothing enforces a row that repeats others. If it ceases to, it slips, opens or jams."""
    clock = world.clock
    c, row, island = world.scratch.guard, pair.rows[r], world.engine.islands[pair.island]
    dead = row.mobility == 0 and pair.taken_back != clock.instant
    early = r > 0 and (dead or _is_setting_off(world, island))
    drift = MARGIN * force_scale(world, pair, r) * row.mobility
    limit = (4 * STILL if early else 0.1) * row.least + drift * (clock.now - pair.since) + TINY
    if abs(row.speed) > 0.5 * limit and pair.decided != clock.instant:
        if early:
            give_way(world, pair)
        else:
            pair.pressed = 0
        mark_due(pair, Cause.FORCE, 0, 0.0)
        return wait
    c[0] = 0.0
    for k in range(1, degree + 1):
        c[k] = abs(row.speeds[k])
    c[1] -= drift
    time = time_to_reach(world.scratch, degree, limit, wait)
    fresh = pair.decided == clock.instant and pair.contact.tie != Tie.GLUED
    if early and fresh and time < wait and (dead or _is_from_rest(clock, island)):
        _give_way_now(world, pair, r, degree, time)
    return min(wait, time)


@kernel
def _is_from_rest(clock: Clock, island: Island) -> bool:
    """Whether nothing in an island slips yet, and no decision has undone a giving way just now."""
    for i in range(island.row_count):
        row = row_in(island, i)
        if abs(row.speed) > row.noise or row.pair.taken_back == clock.instant:
            return False
    return True


@kernel
def _give_way_now(world: World, pair: Pair, r: int, degree: int, time: float) -> None:
    """A motion from rest may drag a friction along only at a higher order, but from the start.

    The friction of row `r` heads where it would be after `time`, and the series are made again.
    """
    for g in range(pair.contact.friction_count):
        friction, grip, square = pair.contact.frictions[g], pair.grips[g], 0.0
        if grip.status == Grip.STUCK and 0 <= r - friction.first < friction.size:
            way, size = heading(pair, g), TINY
            for i in range(friction.size):
                way[i] = value_at(offset(pair.rows[friction.first + i].speeds, 1), degree - 1, time)
                size = max(size, abs(way[i]))
            for i in range(friction.size):
                square += (way[i] / size) ** 2
            for i in range(friction.size):
                way[i] /= size * sqrt(square)
            set_grip(pair, g, Grip.STARTING)
            grip.motion = -1 if friction.size == 1 and way[0] < 0 else 1
            log_change(world, pair)
            world.group.outdated = world.jumped = 1
            pair.gives_way = world.clock.instant


@kernel
def give_way(world: World, pair: Pair) -> None:
    """Friction that only other rows held still slips, once their motion drags it along."""
    read_speeds(world, pair)
    for g in range(pair.contact.friction_count if pair.contact.tie != Tie.GLUED else 0):
        if pair.grips[g].status == Grip.STUCK and slip_speed(pair, g) > STILL * pair.grips[g].least:
            set_grip(pair, g, Grip.STARTING)
            head_along_slip(pair, g)


@kernel
def _is_setting_off(world: World, island: Island) -> bool:
    for i in range(island.pair_count):
        pair = pair_in(island, i)
        for g in range(pair.contact.friction_count if pair.pressed else 0):
            if pair.grips[g].status == Grip.STARTING and slip_speed(pair, g) <= pair.grips[g].least:
                return True
    return False
