"""The guards of lasting contacts: when the statuses that were decided stop being possible.

They are the normal force, the room left in the cone, the slip, and for a pair that bears nothing
its gap. A bound gives way only once it is passed by a margin, so that rounding errors decide
nothing and the decision that follows is clear.
"""

from math import inf, sqrt

from ..events.doubts import note
from ..events.groups import ask_decision
from ..events.guard_series import departure, guard_series, stays_clear
from ..events.roots import time_to_reach, value_at
from ..events.schedule import fail
from ..kernel.constants import ROUGH, Cause, Doubt, Grip, Status, Tie
from ..kernel.contacts import Island, Pair
from ..kernel.pointers import kernel
from ..kernel.world import World
from .islands import pair_in
from .linear import clear, copy
from .pairs import (
    force_scale,
    heading,
    measure,
)
from .redundant import watch_repeated
from .slips import watch_slip
from .statuses import fineness
from .tolerances import ROUNDING, STILL, moment, slack_of
from .watching import MARGIN, add_square, mark_due, time_to_fall

WIDEST, SOON = 1e-3, 1e-5
"""What it can grow to for friction, while decisions recur within this share of the run."""

FALLEN = sqrt(MARGIN)
"""Once a given limit of friction has fallen to this share, it is watched with a new margin."""


@kernel
def watch_pair(world: World, pair: Pair, degree: int, wait: float) -> float:
    """`wait`, shortened to a pair's next guard. If one is due, a review is asked for.

    `degree` is that of the bodies' series; the forces have one order less.
    """
    island = world.engine.islands[pair.island]
    pair.cause, pair.excess = Cause.NONE, 0.0
    fresh = pair.allowance < 0
    if fresh:  # what the decision leaves beyond a bound cannot be helped by deciding again
        pair.allowance = inf
        _watch_forces(world, island, pair, 0, 0.0)
        # A sign that sticks may hold another value by now than the decision was made with.
        pair.allowance = 0.0 if pair.a.sliding or pair.b.sliding else 4 * pair.excess
    wait = _watch_forces(world, island, pair, max(degree - 1, 0), wait)
    if not pair.pressed:
        wait = _watch_gap(world, pair, wait)
    for g in range(pair.contact.friction_count if pair.pressed else 0):
        if pair.grips[g].status in (Grip.STARTING, Grip.SLIPPING):
            wait = watch_slip(world, pair, g, degree, wait)
    for r in range(pair.contact.rows if degree > 0 else 0):
        if pair.rows[r].held and not pair.rows[r].in_basis:
            wait = watch_repeated(world, pair, r, degree, wait)
    for i in range(2 * pair.contact.friction_count if pair.contact.limited and pair.closed else 0):
        wait = _watch_coefficient(world, pair, i, wait)
    for i in range(pair.contact.extent_count):
        wait = _watch_extent(world, pair, i, wait)
    if pair.cause != Cause.NONE and not world.group.outdated:
        ask_decision(world, pair)
        _widen_margin(world, pair)
    return wait


@kernel
def _widen_margin(world: World, pair: Pair) -> None:
    """Where decisions follow each other at once and change nothing, each waits for a wider margin.

    That happens where friction is on the verge of giving way at several contacts together.
    """
    if world.counts.events != pair.tried_events:
        pair.widening = 1.0
    elif world.clock.now - pair.tried < SOON * world.clock.elapsed:
        pair.widening = min(4 * pair.widening, WIDEST / MARGIN)
    else:
        pair.widening = max(pair.widening / 16, 1.0)
    pair.tried, pair.tried_events = world.clock.now, world.counts.events


@kernel
def _watch_forces(world: World, island: Island, pair: Pair, degree: int, wait: float) -> float:
    c, normal = world.scratch.guard, pair.rows[0]
    if pair.pressed and pair.contact.tie == Tie.ONE_SIDED and world.engine.declared:
        pair.peak = max(pair.peak, normal.forces[0])
    if pair.contact.tie == Tie.ONE_SIDED and pair.closed and (pair.pressed or island.springs):
        for k in range(degree + 1):
            c[k] = normal.forces[k] if pair.pressed else -pair.compressions[k]
        c[0] -= 0.0 if pair.pressed else normal.base
        wait = _watch_room(world, island, pair, 0, degree, wait)
        if pair.cause == Cause.FORCE and pair.pressed and island.springs:
            pair.pulled = world.clock.instant
        elif pair.cause == Cause.FORCE and not pair.pressed:
            pair.sinking = world.clock.instant
        elif pair.cause == Cause.FORCE:
            mark_due(pair, Cause.RELEASE, 0, normal.forces[1] if degree > 0 else 0.0)
    if not pair.pressed or pair.contact.tie == Tie.GLUED:
        return wait
    for g in range(pair.contact.friction_count):
        grip, friction = pair.grips[g], pair.contact.frictions[g]
        if grip.status == Grip.FREE:  # until its coefficient is no longer zero
            for k in range(degree + 1):
                c[k] = -grip.bounds[k]
            margin = _margin(world, pair, friction.first, degree, wait)
            wait = _watch_room(world, island, pair, friction.first, degree, wait)
            grip.margin = max(grip.margin, margin) if pair.cause == Cause.NONE else grip.margin
        elif grip.status == Grip.STUCK:
            wait = _watch_cone(world, island, pair, g, degree, wait)
    return wait


@kernel
def _margin(world: World, pair: Pair, r: int, degree: int, wait: float) -> float:
    """Where the loads begin from zero, the series in `world.scratch.guard` gives the scale."""
    own = force_scale(world, pair, r)
    for k in range(1, min(degree, 4) + 1):
        own = max(own, 1e-3 * abs(world.scratch.guard[k]) * min(wait, world.clock.elapsed) ** k)
    return MARGIN * fineness(world.engine.islands[pair.island]) * max(own, 1e-200)


@kernel
def _watch_room(
    world: World, island: Island, pair: Pair, r: int, degree: int, wait: float
) -> float:
    """The series in `world.scratch.guard` is a force that must not be negative."""
    c, margin = world.scratch.guard, _margin(world, pair, r, degree, wait) + pair.allowance
    pair.excess = max(pair.excess, -c[0] if pair.pressed or pair.allowance == inf else 0.0)
    if c[0] < -0.5 * margin:
        mark_due(pair, Cause.FORCE, 0, 0.0)
        return wait
    return min(wait, time_to_reach(world.scratch, degree, -margin, wait)) if wait > 0 else wait


@kernel
def _watch_cone(
    world: World, island: Island, pair: Pair, g: int, degree: int, wait: float
) -> float:
    c, bound, friction = world.scratch.guard, pair.grips[g].bounds, pair.contact.frictions[g]
    rows, square, rate = range(friction.first, friction.first + friction.size), 0.0, 0.0
    clear(c, degree + 1)
    for r in rows:
        force = pair.rows[r].forces
        square += force[0] * force[0]
        rate += force[0] * force[1] if degree > 0 else 0.0
        for k in range(degree + 1):
            c[k] = max(c[k], abs(force[k]))
    widening = (
        pair.widening if world.clock.now - pair.tried < 100 * SOON * world.clock.elapsed else 1.0
    )
    least = _margin(world, pair, friction.first, degree, wait)
    margin = widening * least + pair.allowance
    if pair.contact.tie != Tie.LOADED:  # the normal force may itself be negative by its margin
        margin *= 1 + pair.grips[g].static
    size = sqrt(square)
    pair.excess = max(pair.excess, size - bound[0])
    if ROUGH / MARGIN * least / fineness(island) < size - max(bound[0], 0.0) < margin < inf:
        note(world, Doubt.INEXACT_FORCES, pair.contact.label, 0.0)
    closing = (bound[1] if degree > 0 else 0.0) - (rate / size if size > 0 else 0.0)
    if size - bound[0] > 0.5 * margin:
        mark_due(pair, Cause.CONE, g, closing)
    if pair.cause != Cause.NONE or wait == 0:
        return wait
    if pair.contact.tie == Tie.LOADED and FALLEN * bound[0] > max(size, margin):
        copy(c, bound, degree + 1)
        wait = min(wait, time_to_reach(world.scratch, degree, FALLEN * bound[0], wait))
    if friction.size == 1:
        for sign in (1.0, -1.0):
            # A bound that differs by direction holds only until the force changes its own.
            share = 0.0 if friction.directed and sign * heading(pair, g)[0] > 0 else 1.0
            for k in range(degree + 1):
                c[k] = share * bound[k] - sign * pair.rows[friction.first].forces[k]
            if c[0] < -0.5 * margin:
                mark_due(pair, Cause.FORCE, 0, 0.0)
                return wait
            wait = _watch_limit(world, pair, g, degree, wait, 0.0, margin, closing)
        return wait
    clear(c, degree + 1)
    bound[0] += margin
    add_square(c, bound, degree, 1.0)
    bound[0] -= margin
    for r in range(friction.first, friction.first + friction.size):
        add_square(c, pair.rows[r].forces, degree, -1.0)
    room = margin * (2 * bound[0] + margin)
    return _watch_limit(world, pair, g, degree, wait, room, room, closing)


@kernel
def _watch_limit(
    world: World,
    pair: Pair,
    g: int,
    degree: int,
    wait: float,
    limit: float,
    margin: float,
    rate: float,
) -> float:
    """The series in `world.scratch.guard` is at `limit` where a friction is at its static bound.

    If it goes on to pass the margin, and friction then drops, the breakaway is at the limit itself.
    A slow loading would otherwise be late by that share of its whole time.
    """
    c, grip = world.scratch.guard, pair.grips[g]
    late = time_to_reach(world.scratch, degree, limit - margin, wait)
    drops = grip.kinetic < (1 - ROUGH) * grip.static and not pair.contact.frictions[g].directed
    if not (late < wait and drops and world.engine.declared) or _shares_load(world, pair):
        return min(wait, late)
    reached = c[0] < limit + margin / 16
    time = 0.0 if reached else time_to_reach(world.scratch, degree, limit, late)
    refused = reached and pair.decided == world.clock.instant
    if refused or not (time < late and value_at(c, degree, 0.5 * (time + late)) < limit):
        return late
    if reached:
        grip.warm = 1
        mark_due(pair, Cause.CONE, g, rate)
    return wait if reached else time


@kernel
def _shares_load(world: World, pair: Pair) -> bool:
    """Whether other forces may yet take over from a friction that reaches its limit."""
    island = world.engine.islands[pair.island]
    shares = island.springs != 0 or pair.a.sliding != 0
    for i in range(island.pair_count):
        other = pair_in(island, i)
        for g in range(other.contact.friction_count if other.pressed else 0):
            shares |= other.grips[g].status == Grip.LIMIT
    return shares


@kernel
def _watch_gap(world: World, pair: Pair, wait: float) -> float:
    """A pair that bears nothing is dropped when it has parted, and decided when it would sink."""
    scratch = world.scratch
    c, slack = scratch.guard, max(pair.slack, _drift(world, pair, wait))
    scratch.own = pair.data
    degree, trust = guard_series(world, pair.contact.gap, pair.a, pair.b, STILL * slack)
    wait = min(wait, trust)
    if c[0] > 1.5 * slack:
        mark_due(pair, Cause.FORCE, 0, 0.0)
        return wait
    # Rows that only repeat others drift with them, which is no sinking.
    band = slack if pair.closed else STILL * slack
    lead = leaving_gap(world, pair, degree, band, wait)
    time = time_to_fall(scratch, degree, lead, band, wait, pair.sinking == world.clock.instant)
    if time == 0:
        pair.sinking = world.clock.instant
        mark_due(pair, Cause.FORCE, 0, 0.0)
        return wait
    if slack > 0:
        time = min(time, time_to_reach(scratch, degree, 2 * slack, wait))
    return min(wait, time)


@kernel
def _drift(world: World, pair: Pair, wait: float) -> float:
    """How far rounding errors in the forces of other rows may move a gap that those keep closed."""
    if not (pair.closed and world.engine.islands[pair.island].springs):
        return 0.0
    force = force_scale(world, pair, 0)
    for k in range(1, min(pair.a.degree, 5)):
        force = max(force, abs(pair.compressions[k]) * wait**k)
    return ROUNDING * force * pair.rows[0].mobility * (world.clock.now - pair.since + wait) ** 2


@kernel
def leaving_gap(world: World, pair: Pair, degree: int, band: float, limit: float) -> int:
    """The power by which the gap in `world.scratch.guard` leaves zero; 0 if it stays."""
    if degree > 0 and abs(world.scratch.guard[1]) <= pair.rows[0].noise:
        world.scratch.guard[1] = 0.0
    return departure(world, degree, band / 8, limit)


@kernel
def _watch_extent(world: World, pair: Pair, i: int, wait: float) -> float:
    contact, c = pair.contact, world.scratch.guard
    world.scratch.own = pair.data
    guard = contact.extents[i].guard
    if stays_clear(world, guard, pair.a, pair.b, wait):
        return wait
    slack = slack_of(world, contact.extents[i].noise, pair.a, pair.b, pair.data)
    degree, trust = guard_series(world, guard, pair.a, pair.b, slack)
    if c[0] < -1.5 * slack:
        mark_due(pair, Cause.EXTENT, i, c[1] if degree > 0 else 0.0)
        return wait
    return min(wait, trust, time_to_reach(world.scratch, degree, -2 * slack, min(wait, trust)))


@kernel
def _watch_coefficient(world: World, pair: Pair, i: int, wait: float) -> float:
    """Friction must not be negative; nor may it be more in slipping than in sticking, at rest."""
    limit, c = pair.contact.limits[i], world.scratch.guard
    if limit.noise == 0 or (i % 2 and pair.grips[i // 2].status > Grip.LIMIT):
        return wait
    world.scratch.own = pair.data
    band = ROUNDING * measure(world, pair, limit.noise)
    degree, trust = guard_series(world, limit.guard, pair.a, pair.b, band)
    if not c[0] >= -band:
        if pair.a.flipped == world.clock.instant:  # another switch may be about to mend it
            return min(wait, moment(world.clock))
        if pair.cause == Cause.NONE and not world.engine.review_count:
            fail(world, Status.BAD_COEFFICIENT, pair.a.index, 8 * pair.contact.index + i)
        return wait
    wait = min(wait, trust)
    return min(wait, time_to_reach(world.scratch, degree, -2 * max(band, 1e-200), wait))
