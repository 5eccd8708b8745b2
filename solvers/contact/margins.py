"""The guards of lasting contacts: when the statuses that were decided stop being possible.

They are the normal force, the room left in the cone, the slip, and for a pair that bears nothing
its gap. A bound gives way only once it is passed by a margin, so that rounding errors decide
nothing and the decision that follows is clear.
"""

from math import inf, sqrt

from ..events.doubts import note
from ..events.groups import ask_decision
from ..events.guards import departure, guard_series, stays_clear
from ..events.roots import next_root, time_to_reach, value_at
from ..events.saltation import time_event
from ..events.schedule import fail
from ..events.truncation import TINY
from ..runtime.constants import NO_FUNCTION, ROUGH, Array, Cause, Doubt, Grip, Status, Tie
from ..runtime.layout import Island, Pair, World
from ..runtime.pointers import kernel, offset
from .changes import log_change
from .decisions import MOVING, STRAIGHT, fineness
from .forces import FORCES, SPEEDS
from .islands import pair_in, row_in
from .linear import add, clear, copy, dot
from .pairs import (
    force_scale,
    head_along_slip,
    heading,
    measure,
    read_speeds,
    set_grip,
    slip_along,
    slip_speed,
    term,
)
from .tolerances import ROUNDING, STILL, slack_of

MARGIN = 1e-10
"""The share of an island's loads by which a force may pass its bound."""

WIDEST, SOON = 1e-3, 1e-5
"""What it can grow to for friction, while decisions recur within this share of the run."""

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
    lone = world.engine.islands[pair.island].pair_count == 1
    stiffest = STIFFEST_IMPLICIT if lone and not world.classical else STIFFEST
    return max(UNDER_WAY * grip.least, braking * (world.now - pair.since) / stiffest)


@kernel
def _aside(pair: Pair, g: int) -> float:
    """The square of the slip's part that is square to its heading."""
    friction, along, square = pair.contact.frictions[g], slip_along(pair, g), 0.0
    for i in range(friction.size):
        square += (pair.rows[friction.first + i].speed - along * heading(pair, g)[i]) ** 2
    return square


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
        pair.allowance = 4 * pair.excess
    wait = _watch_forces(world, island, pair, max(degree - 1, 0), wait)
    if not pair.pressed:
        wait = _watch_gap(world, pair, wait)
    for g in range(pair.contact.friction_count if pair.pressed else 0):
        if pair.grips[g].status in (Grip.STARTING, Grip.SLIPPING):
            wait = _watch_slip(world, pair, g, degree, wait)
    for r in range(pair.contact.rows if island.springs and degree > 0 else 0):
        if pair.rows[r].held and not pair.rows[r].in_basis:
            wait = _watch_repeated(world, pair, r, degree, wait)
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
    if world.events != pair.tried_events:
        pair.widening = 1.0
    elif world.now - pair.tried < SOON * world.elapsed:
        pair.widening = min(4 * pair.widening, WIDEST / MARGIN)
    else:
        pair.widening = max(pair.widening / 16, 1.0)
    pair.tried, pair.tried_events = world.now, world.events


@kernel
def _due(pair: Pair, cause: int, which: int, rate: float) -> None:
    if cause > pair.cause:
        pair.cause, pair.which, pair.guard_rate = cause, which, rate


@kernel
def _watch_forces(world: World, island: Island, pair: Pair, degree: int, wait: float) -> float:
    c, normal = world.guard, pair.rows[0]
    if pair.contact.tie == Tie.ONE_SIDED and pair.closed and (pair.pressed or island.springs):
        for k in range(degree + 1):
            c[k] = normal.forces[k] if pair.pressed else -pair.compressions[k]
        c[0] -= 0.0 if pair.pressed else normal.base
        wait = _watch_room(world, island, pair, 0, degree, wait)
        if pair.cause == Cause.FORCE and pair.pressed and island.springs:
            pair.pulled = world.instant
        elif pair.cause == Cause.FORCE and not pair.pressed:
            pair.sinking = world.instant
    if not pair.pressed or pair.contact.tie == Tie.GLUED:
        return wait
    for g in range(pair.contact.friction_count):
        grip, friction = pair.grips[g], pair.contact.frictions[g]
        if grip.status == Grip.FREE:  # until its coefficient is no longer zero
            for k in range(degree + 1):
                c[k] = -grip.bounds[k]
            wait = _watch_room(world, island, pair, friction.first, degree, wait)
        elif grip.status == Grip.STUCK:
            wait = _watch_cone(world, island, pair, g, degree, wait)
    return wait


@kernel
def _margin(world: World, pair: Pair, r: int, degree: int, wait: float) -> float:
    """Where the loads begin from zero, the series in `world.guard` gives the scale."""
    own = force_scale(world, pair, r)
    for k in range(1, min(degree, 4) + 1):
        own = max(own, 1e-3 * abs(world.guard[k]) * min(wait, world.elapsed) ** k)
    return MARGIN * fineness(world.engine.islands[pair.island]) * max(own, 1e-200)


@kernel
def _watch_room(
    world: World, island: Island, pair: Pair, r: int, degree: int, wait: float
) -> float:
    """The series in `world.guard` is a force that must not be negative."""
    c, margin = world.guard, _margin(world, pair, r, degree, wait) + pair.allowance
    pair.excess = max(pair.excess, -c[0] if pair.pressed or pair.allowance == inf else 0.0)
    if c[0] < -0.5 * margin:
        _due(pair, Cause.FORCE, 0, 0.0)
        return wait
    return min(wait, time_to_reach(world, degree, -margin, wait)) if wait > 0 else wait


@kernel
def _watch_cone(
    world: World, island: Island, pair: Pair, g: int, degree: int, wait: float
) -> float:
    c, bound, friction = world.guard, pair.grips[g].bounds, pair.contact.frictions[g]
    rows, square, rate = range(friction.first, friction.first + friction.size), 0.0, 0.0
    clear(c, degree + 1)
    for r in rows:
        force = pair.rows[r].forces
        square += force[0] * force[0]
        rate += force[0] * force[1] if degree > 0 else 0.0
        for k in range(degree + 1):
            c[k] = max(c[k], abs(force[k]))
    widening = pair.widening if world.now - pair.tried < 100 * SOON * world.elapsed else 1.0
    margin = widening * _margin(world, pair, friction.first, degree, wait) + pair.allowance
    margin *= 1 + pair.grips[g].static  # the normal force may itself be negative by its margin
    size = sqrt(square)
    pair.excess = max(pair.excess, size - bound[0])
    if ROUGH * force_scale(world, pair, friction.first) < size - bound[0] < margin < inf:
        note(world, Doubt.INEXACT_FORCES, pair.contact.label, 0.0)
    if size - bound[0] > 0.5 * margin:
        _due(pair, Cause.CONE, g, (bound[1] if degree > 0 else 0.0) - rate / size)
    if pair.cause != Cause.NONE or wait == 0:
        return wait
    if friction.size == 1:
        for sign in (1.0, -1.0):
            # A bound that differs by direction holds only until the force changes its own.
            share = 0.0 if friction.directed and sign * heading(pair, g)[0] > 0 else 1.0
            for k in range(degree + 1):
                c[k] = share * bound[k] - sign * pair.rows[friction.first].forces[k]
            if c[0] < -0.5 * margin:
                _due(pair, Cause.FORCE, 0, 0.0)
                return wait
            wait = min(wait, time_to_reach(world, degree, -margin, wait))
        return wait
    clear(c, degree + 1)
    bound[0] += margin
    _add_square(c, bound, degree, 1.0)
    bound[0] -= margin
    for r in range(friction.first, friction.first + friction.size):
        _add_square(c, pair.rows[r].forces, degree, -1.0)
    return min(wait, time_to_reach(world, degree, 0.0, wait))


@kernel
def _add_square(c: Array[float], series: Array[float], degree: int, sign: float) -> None:
    for k in range(degree + 1):
        for j in range(k + 1):
            c[k] += sign * series[j] * series[k - j]


@kernel
def _watch_slip(world: World, pair: Pair, g: int, degree: int, wait: float) -> float:
    """A slip in a plane turns ever faster as it dies, so it ends at its `least` speed."""
    c, grip, friction = world.guard, pair.grips[g], pair.contact.frictions[g]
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
        time = time_to_reach(world, degree, small if c[0] > 1.01 * small else 0.4 * small, wait)
    else:
        fresh = pair.decided == world.instant
        drift = (
            MOVING
            * fineness(world.engine.islands[pair.island])
            * force_scale(world, pair, friction.first)
            * pair.rows[friction.first].mobility
        )
        if c[0] <= STILL * small and abs(c[1]) < drift:  # it starts at a higher order
            c[1] = drift
        lead = departure(world, degree, STILL * small / 8, wait)
        time = _time_to_fall(world, degree, lead, STILL * small, wait, fresh)
        grip.ended = time == 0 or (c[0] < -small and not fresh)
    if grip.ended:
        _due(pair, Cause.SLIP, g, grip_rate(pair, g, degree))
        return wait
    if planar and grip.status == Grip.STARTING:
        time = min(time, _time_to_turn(world, pair, g, degree, min(wait, time)))
    return min(wait, time)


@kernel
def _time_to_turn(world: World, pair: Pair, g: int, degree: int, wait: float) -> float:
    """When a slip with a fixed heading is under way; or if it is, when it leaves that heading.

    `world.guard` holds its series along the heading.
    """
    c, along, aside = world.guard, world.roots, world.shifted
    friction, least = pair.contact.frictions[g], _under_way(world, pair, g)
    under_way = slip_speed(pair, g) >= least
    if under_way and world.blocks > 1:  # a fixed heading has no derivative
        return STRAIGHT * wait
    copy(along, c, degree + 1)
    clear(c, degree + 1)
    for i in range(friction.size):
        copy(aside, pair.rows[friction.first + i].speeds, degree + 1)
        add(aside, -heading(pair, g)[i] * under_way, along, degree + 1)
        _add_square(c, aside, degree, 1.0)
    _add_square(c, along, degree, -(STRAIGHT**2) * under_way)
    return time_to_reach(world, degree, 0.0 if under_way else (2 * least) ** 2, wait)


@kernel
def grip_rate(pair: Pair, g: int, degree: int) -> float:
    """How fast a slip changes along its heading."""
    friction, rate = pair.contact.frictions[g], 0.0
    for i in range(friction.size if degree > 0 else 0):
        rate += heading(pair, g)[i] * pair.rows[friction.first + i].speeds[1]
    return rate


@kernel
def _time_to_fall(
    world: World, degree: int, lead: int, band: float, wait: float, patient: bool
) -> float:
    """When the series in `world.guard` next falls to zero, which it may be leaving or at.

    If it is falling from there, that is now; or if `patient`, once it has fallen by twice the band.
    """
    c = world.guard
    if c[0] > band:
        return time_to_reach(world, degree, 0.0, wait)
    if lead == 0:
        return inf
    if c[lead] < 0:
        return time_to_reach(world, degree, min(c[0], 0.0) - 3 * band, wait) if patient else 0.0
    for k in range(degree + 1):
        world.shifted[k] = c[k]
    return next_root(world.shifted, degree, lead, 0.0, wait, world.roots)


@kernel
def _watch_gap(world: World, pair: Pair, wait: float) -> float:
    """A pair that bears nothing is dropped when it has parted, and decided when it would sink."""
    c, slack = world.guard, pair.slack
    world.own = pair.data
    degree, trust = guard_series(world, pair.contact.gap, pair.a, pair.b, STILL * slack)
    wait = min(wait, trust)
    if c[0] > 1.5 * slack:
        _due(pair, Cause.FORCE, 0, 0.0)
        return wait
    # Rows that only repeat others drift with them, which is no sinking.
    band = slack if pair.closed else STILL * slack
    lead = leaving_gap(world, pair, degree, band, wait)
    time = _time_to_fall(world, degree, lead, band, wait, pair.sinking == world.instant)
    if time == 0:
        pair.sinking = world.instant
        _due(pair, Cause.FORCE, 0, 0.0)
        return wait
    if slack > 0:
        time = min(time, time_to_reach(world, degree, 2 * slack, wait))
    return min(wait, time)


@kernel
def leaving_gap(world: World, pair: Pair, degree: int, band: float, limit: float) -> int:
    """The power by which the gap in `world.guard` leaves zero; 0 if it stays."""
    if degree > 0 and abs(world.guard[1]) <= pair.rows[0].noise:
        world.guard[1] = 0.0
    return departure(world, degree, band / 8, limit)


@kernel
def _watch_repeated(world: World, pair: Pair, r: int, degree: int, wait: float) -> float:
    """Nothing enforces a row that repeats others. If it ceases to, it slips, opens or jams."""
    c, row, island = world.guard, pair.rows[r], world.engine.islands[pair.island]
    early = r > 0 and _is_setting_off(world, island)
    drift = MARGIN * force_scale(world, pair, r) * row.mobility
    limit = (4 * STILL if early else 0.1) * row.least + drift * (world.now - pair.since) + TINY
    if abs(row.speed) > 0.5 * limit and pair.decided != world.instant:
        if early:
            give_way(world, pair)
        else:
            pair.pressed = 0
        _due(pair, Cause.FORCE, 0, 0.0)
        return wait
    c[0] = 0.0
    for k in range(1, degree + 1):
        c[k] = abs(row.speeds[k])
    c[1] -= drift
    time = time_to_reach(world, degree, limit, wait)
    fresh = pair.decided == world.instant and pair.contact.tie != Tie.GLUED
    if early and fresh and time < wait and _is_from_rest(world, island):
        _give_way_now(world, pair, r, degree, time)
    return min(wait, time)


@kernel
def _is_from_rest(world: World, island: Island) -> bool:
    """Whether nothing in an island slips yet, and no decision has undone a giving way just now."""
    for i in range(island.row_count):
        row = row_in(island, i)
        if abs(row.speed) > row.noise or row.pair.taken_back == world.instant:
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
            way = heading(pair, g)
            for i in range(friction.size):
                way[i] = value_at(offset(pair.rows[friction.first + i].speeds, 1), degree - 1, time)
                square += way[i] ** 2
            for i in range(friction.size):
                way[i] /= sqrt(square)
            set_grip(pair, g, Grip.STARTING)
            grip.motion = -1 if friction.size == 1 and way[0] < 0 else 1
            log_change(world, pair)
            world.group.outdated = world.jumped = 1
            pair.gives_way = world.instant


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


@kernel
def _watch_extent(world: World, pair: Pair, i: int, wait: float) -> float:
    contact, c = pair.contact, world.guard
    world.own = pair.data
    guard = contact.extents[i].guard
    if stays_clear(world, guard, pair.a, pair.b, wait):
        return wait
    slack = slack_of(world, contact.extents[i].noise, pair.a, pair.b, pair.data)
    degree, trust = guard_series(world, guard, pair.a, pair.b, slack)
    if c[0] < -1.5 * slack:
        _due(pair, Cause.EXTENT, i, c[1] if degree > 0 else 0.0)
        return wait
    return min(wait, trust, time_to_reach(world, degree, -2 * slack, min(wait, trust)))


@kernel
def _watch_coefficient(world: World, pair: Pair, i: int, wait: float) -> float:
    """Friction must not be negative; nor may it be more in slipping than in sticking, at rest."""
    limit, c = pair.contact.limits[i], world.guard
    if limit.noise == 0 or (i % 2 and pair.grips[i // 2].status > Grip.LIMIT):
        return wait
    world.own = pair.data
    band = ROUNDING * measure(world, pair, limit.noise)
    degree, trust = guard_series(world, limit.guard, pair.a, pair.b, band)
    if not c[0] >= -band:
        if pair.cause == Cause.NONE and not world.engine.review_count:
            fail(world, Status.BAD_COEFFICIENT, pair.a.index, 8 * pair.contact.index + i)
        return wait
    wait = min(wait, trust)
    return min(wait, time_to_reach(world, degree, -2 * max(band, 1e-200), wait))


@kernel
def time_guard(world: World, pair: Pair) -> None:
    """How the time of a guard that is due depends on the parameters.

    Only where forces then jump does that matter: at the end of a slip, of sticking or of a face.
    """
    again = pair.a.instant == world.instant or pair.b.instant == world.instant
    time_event(world, NO_FUNCTION, pair.a, pair.b, 0.0)
    if world.blocks == 1 or again or pair.cause <= Cause.FORCE or not pair.guard_rate < 0:
        return
    contact, out = pair.contact, world.out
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
    friction = contact.frictions[pair.which]
    if pair.cause == Cause.SLIP:
        slips = offset(out, block * contact.rows + friction.first)
        return dot(heading(pair, pair.which), slips, friction.size)
    varied = offset(out, block * (contact.rows + contact.friction_count + contact.columns))
    force, change = offset(out, friction.first), offset(varied, friction.first)
    outward = dot(force, change, friction.size) / sqrt(dot(force, force, friction.size))
    return varied[contact.rows + pair.which] - outward
