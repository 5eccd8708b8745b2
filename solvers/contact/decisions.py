"""Which contacts press, stick and slip: the statuses that hold until the next event."""

from math import inf, sqrt

from ..events.doubts import note
from ..events.groups import mover
from ..events.schedule import fail
from ..events.series import move_state, set_degree
from ..kernel.constants import Doubt, Grip, Status, Tie
from ..kernel.contacts import Island, Pair
from ..kernel.pointers import kernel
from ..kernel.world import World
from .basis import find_basis, is_implied, mark_held, project_speeds
from .changes import log_changes
from .forces import carry_friction, evaluate_residuals, free_motion, measure_loads, unbalanced
from .islands import linearise, own_speed, pair_in, partition, row_in
from .pairs import (
    head_along_slip,
    heading,
    momentary_slip,
    read_law,
    read_speeds,
    set_grip,
    slip_along,
    slip_speed,
    turns_round,
)
from .sliding import pass_on_forces
from .solving import solve_holding
from .statuses import PRELOAD, gives_way, is_loaded, rate_tolerance, take_statuses, would_pull
from .tolerances import STILL, read_approach

ROUNDS = 50
"""The most times that a decision is made again, because a flow reads the forces that it found."""

WITH_THE_FIRST = 10
"""When one slip ends at its `least` speed, so do others that are slowing and within this factor."""


@kernel
def decide(world: World) -> None:
    """Decide the islands of `world.group` in which a pair is due, and log what changed."""
    engine, group = world.engine, world.group
    for i in range(group.body_count):
        body = world.bodies[group.bodies[i]]
        move_state(world.clock, body)
        set_degree(body, max(body.degree, 1))
    if not partition(world, group.pairs, group.pair_count, True):
        return
    again, rounds = True, 0
    while again and world.outcome.status < Status.OVERLAP:
        linearise(world)
        for i in range(engine.island_count):
            _sort_by_speed(world, engine.islands[i])
        free_motion(world, 0)
        evaluate_residuals(world, 0)
        again = False
        for i in range(engine.island_count):
            island = engine.islands[i]
            if island.due and not _sort_by_force(world, island):
                again |= wedge(world, island)
        rounds += 1
        if not again and pass_on_forces(world) and rounds < ROUNDS:
            again = True
            for i in range(group.pair_count):
                engine.pairs[group.pairs[i]].due = 1
    log_changes(world)


@kernel
def _sort_by_speed(world: World, island: Island) -> None:
    """Friction opposes a slip that is under way. The others are stopped, and left open."""
    island.due = island.springs = ending = 0
    for i in range(island.pair_count):
        pair = pair_in(island, i)
        island.due |= pair.due
        read_speeds(world, pair)
        for g in range(pair.contact.friction_count):
            ending |= pair.grips[g].ended
    stopped = island.due != 0
    while stopped:
        stopped = False
        for i in range(island.pair_count):
            stopped |= _sort_slips(world, pair_in(island, i), ending != 0)
        if stopped:
            find_basis(world, island, True)
            project_speeds(world, island, 0, 0.0)
    for i in range(island.pair_count if island.due else 0):
        pair = pair_in(island, i)
        carry_friction(world, pair)
        for r in range(pair.contact.rows):
            pair.rows[r].base = 0.0


@kernel
def _sort_slips(world: World, pair: Pair, ending: bool) -> bool:
    """Whether a slip that friction was opposing has stopped."""
    read_approach(world, pair, True)
    read_speeds(world, pair)
    stopped = False
    for g in range(pair.contact.friction_count):
        grip, speed, planar = pair.grips[g], slip_speed(pair, g), pair.contact.frictions[g].size > 1
        slipping = grip.status == Grip.STARTING or grip.status == Grip.SLIPPING
        if not pair.pressed or not slipping:
            grip.warm &= pair.pressed
            least = (1.02 if planar else 1.0) * grip.least  # beyond where a slip ends
            least = max(least, momentary_slip(world.clock, pair, g))
            moving = speed > least and pair.contact.tie != Tie.GLUED
            if pair.pressed:
                moving &= grip.status == Grip.FREE and speed > _unbraked(world, pair, g)
            set_grip(pair, g, Grip.SLIPPING if moving else Grip.STUCK)
            if not (moving or pair.pressed) and _starts_creeping(world, pair, g):
                moving = True
                set_grip(pair, g, Grip.STARTING)
            if moving:
                head_along_slip(pair, g)
            continue
        least = STILL * grip.least
        if planar and ending and grip.slowing:
            least = WITH_THE_FIRST * grip.least
        elif planar and grip.status == Grip.SLIPPING:
            least = grip.least
        if grip.ended or slip_along(pair, g) <= least:
            grip.warm = grip.status == Grip.STARTING and not (grip.ended or grip.slowing)
            set_grip(pair, g, Grip.STUCK)
            stopped |= not _is_dead_centre(world, pair, g)
    mark_held(pair)
    return stopped


@kernel
def _unbraked(world: World, pair: Pair, g: int) -> float:
    """The most slip that a friction could have prevented while it grew from zero to its margin."""
    friction, mobility = pair.contact.frictions[g], 0.0
    for r in range(friction.first, friction.first + friction.size):
        mobility = max(mobility, pair.rows[r].mobility)
    return 2 * mobility * pair.grips[g].margin * (world.clock.now - pair.since)


@kernel
def _is_dead_centre(world: World, pair: Pair, g: int) -> bool:
    """Whether a slip has ended with its mobility, as a piston's does, while the body moves on.

    Friction could not then stop what is left of it in any time that counts.
    """
    friction, mobility = pair.contact.frictions[g], 0.0
    for r in range(friction.first, friction.first + friction.size):
        mobility += pair.rows[r].mobility
    braking = mobility * pair.grips[g].kinetic * pair.rows[0].forces[0]
    return world.engine.declared != 0 and slip_speed(pair, g) >= braking * STILL * world.clock.now


@kernel
def _starts_creeping(world: World, pair: Pair, g: int) -> bool:
    """A slow slip at the start or after a reset is meant, unless greater speeds cancel in it."""
    clock = world.clock
    starts = clock.instant == clock.first_instant and clock.fastest == 0 and pair.floored
    kicked = pair.a.reset == clock.instant and world.engine.declared
    if not (starts or kicked) or pair.contact.tie == Tie.GLUED:
        return False
    friction, terms = pair.contact.frictions[g], 0.0
    for r in range(friction.first, friction.first + friction.size):
        terms += own_speed(world, pair, r)[1]
    least = max(pair.contact.stick_share * terms, 2 * STILL * pair.grips[g].least)
    return slip_speed(pair, g) > max(least, momentary_slip(clock, pair, g))


@kernel
def _sort_by_force(world: World, island: Island) -> bool:
    """Solve the cone problem for the accelerations; whether it has a solution."""
    unbalanced(world, island, 0)
    measure_loads(world, island)
    for i in range(island.pair_count):
        pair = pair_in(island, i)
        pair.tie = pair.contact.tie
        for g in range(pair.contact.friction_count if pair.tie == Tie.LOADED else 0):
            _pass_dead_centre(pair, g)
        read_law(world, pair)
        for g in range(pair.contact.friction_count):
            grip = pair.grips[g]
            grip.open, grip.turns = grip.status == Grip.STUCK, 0
            grip.coefficient = grip.kinetic if grip.warm else grip.static
    if not solve_breaking_away(world, island):
        return False
    take_statuses(world, island)
    loose = False
    for i in range(island.pair_count):
        pair_in(island, i).closed = 0
    _close_pairs(world, island)
    for i in range(island.pair_count):
        loose |= _is_loose(pair_in(island, i))
    if loose:
        _move_inside_cones(world, island)
        _close_pairs(world, island)
    if loose or not island.shared:
        _start_from_solution(world, island)
    for i in range(island.pair_count):
        pair = pair_in(island, i)
        pair.taken_back = pair.gives_way
        pair.due, pair.decided, pair.allowance, pair.since = (
            0,
            world.clock.instant,
            -1.0,
            world.clock.now,
        )
    return True


@kernel
def _close_pairs(world: World, island: Island) -> None:
    """Those that press are closed, and so are those that the held rows keep level."""
    find_basis(world, island, True)
    for i in range(island.pair_count):
        pair = pair_in(island, i)
        level = abs(pair.rows[0].rate) <= 1e3 * rate_tolerance(island, pair, 0)
        pair.closed |= pair.pressed or (is_implied(pair.rows[0]) and level)


@kernel
def _pass_dead_centre(pair: Pair, g: int) -> None:
    """No force can hold a slip that has no mobility, so it starts wherever the motion takes it."""
    friction, mobility, square = pair.contact.frictions[g], 0.0, 0.0
    for r in range(friction.first, friction.first + friction.size):
        mobility, square = mobility + pair.rows[r].mobility, square + pair.rows[r].free ** 2
    if pair.grips[g].status == Grip.STUCK and mobility == 0 and square > 0:
        set_grip(pair, g, Grip.STARTING)
        for i in range(friction.size):
            heading(pair, g)[i] = pair.rows[friction.first + i].free / sqrt(square)


@kernel
def _start_from_solution(world: World, island: Island) -> None:
    """Let equal springs share only what the loads change by from now on."""
    for i in range(island.row_count):
        row = row_in(island, i)
        row.base = row.force if row.pair.pressed else min(row.pressure, 0.0)


@kernel
def keep_to_decision(world: World, island: Island) -> bool:
    """Equal springs know no bounds, so may give other forces than were just decided; whether so."""
    astray, fresh = False, island.springs != 0
    for i in range(island.row_count if fresh else 0):
        row = row_in(island, i)
        fresh &= row.pair.allowance < 0
        error = abs(row.forces[0] - row.force) * sqrt(row.mobility)
        astray |= row.held != 0 and error > PRELOAD * island.load
    if astray and fresh:
        _start_from_solution(world, island)
    return astray and fresh


@kernel
def solve_breaking_away(world: World, island: Island) -> bool:
    """Solve the cone problem with static friction wherever that holds; whether it is solved."""
    while solve_holding(world, island):
        if not (_turn_round(world, island) or _break_away(world, island)):
            return True
    return False


@kernel
def _turn_round(world: World, island: Island) -> bool:
    """Return True if a friction that differs by direction has to take its other coefficients."""
    turned = False
    for i in range(island.pair_count):
        pair = pair_in(island, i)
        for g in range(pair.contact.friction_count):
            if turns_round(pair, g):
                impulse, turned = pair.load, True
                read_law(world, pair)
                pair.load = impulse if world.settings.stepping else pair.load
                pair.grips[g].coefficient = pair.grips[g].static
    return turned


@kernel
def _break_away(world: World, island: Island) -> bool:
    """What static friction cannot hold gets kinetic friction; whether that changes anything."""
    changed = False
    for i in range(island.pair_count):
        pair = pair_in(island, i)
        for g in range(pair.contact.friction_count):
            grip = pair.grips[g]
            if grip.open and grip.coefficient > grip.kinetic and gives_way(island, pair, g):
                changed |= grip.bound > 0
                grip.coefficient = grip.kinetic if grip.bound > 0 else grip.coefficient
    return changed


@kernel
def _is_loose(pair: Pair) -> bool:
    """Whether a friction is at its bound although the stuck rows do not keep it still."""
    for g in range(pair.contact.friction_count if pair.pressed else 0):
        friction = pair.contact.frictions[g]
        for r in range(friction.first, friction.first + friction.size):
            if pair.grips[g].status == Grip.LIMIT and not is_implied(pair.rows[r]):
                return True
    return False


@kernel
def _move_inside_cones(world: World, island: Island) -> None:
    """Frictions at their bounds hold a body only by turning, which no fixed status can follow.

    So find forces that hold it with narrower cones, and let all stick from there. Each time one
    reaches its bound again there is less room to gain, until the body gives way.
    """
    narrowing = 0.1
    while not _holds_within(world, island, 1 - narrowing) and narrowing > 0:
        narrowing = 0.2 * narrowing if narrowing > 1e-9 else 0.0
    for i in range(island.pair_count):
        pair = pair_in(island, i)
        pair.pressed |= is_loaded(island, pair, would_pull(world, island, pair))
        for g in range(pair.contact.friction_count):
            if pair.grips[g].status == Grip.LIMIT:
                set_grip(pair, g, Grip.STUCK)
        mark_held(pair)


@kernel
def _holds_within(world: World, island: Island, share: float) -> bool:
    for i in range(island.pair_count):
        pair = pair_in(island, i)
        for g in range(pair.contact.friction_count):
            if pair.grips[g].status <= Grip.LIMIT:
                pair.grips[g].coefficient = share * pair.grips[g].static
    holds = solve_holding(world, island)
    for i in range(island.pair_count):
        pair = pair_in(island, i)
        holds &= not pair.pressed or pair.rows[0].rate <= 1e3 * rate_tolerance(island, pair, 0)
        for g in range(pair.contact.friction_count if pair.pressed else 0):
            holds &= not (pair.grips[g].status <= Grip.LIMIT and gives_way(island, pair, g))
    return holds


@kernel
def wedge(world: World, island: Island) -> bool:
    """No finite forces exist. Whether a slip can be stopped by an impulse, to decide again.

    That is Painleve's paradox, which ends in an impact without a collision. For a user's own
    contacts it is reported instead, as is a jam, in which nothing slips.
    """
    culprit, slip, largest = pair_in(island, 0), -1, -inf
    for i in range(island.pair_count):
        pair = pair_in(island, i)
        pair.blamed = abs(pair.rows[0].force) > 0
        for g in range(pair.contact.friction_count if pair.contact.tie == Tie.ONE_SIDED else 0):
            drives = pair.rows[0].force * pair.grips[g].kinetic
            if pair.grips[g].status in (Grip.STARTING, Grip.SLIPPING) and 0 < drives > largest:
                culprit, slip, largest = pair, g, drives
    if slip < 0 or world.engine.declared:
        status = Status.JAM if slip < 0 else Status.PAINLEVE
        fail(world, status, mover(culprit).index, culprit.index)
        return False
    note(world, Doubt.JAMMED_SLIP, culprit.contact.label, 0.0)
    culprit.pressed = culprit.due = culprit.grips[slip].ended = 1
    return True
