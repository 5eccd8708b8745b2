"""Moreau-Jean time stepping: contacts act by impulses over whole steps, and no event is located.

Impacts are resolved where a step begins. The step then solves the cone problem for

    M (u+ - u) = h forcing + J^T impulses

with everything evaluated at its middle, and moves with the mean of u and u+. Where a flow gives
forces, their change with the speeds is added to M, so stiff springs do not limit the step.
"""

from math import isfinite

from ..contact.basis import find_basis, project_positions
from ..contact.changes import log_change, update_body
from ..contact.cone import SOLUTION
from ..contact.decisions import solve_breaking_away
from ..contact.forces import free_motion
from ..contact.grid import anchor
from ..contact.islands import (
    along,
    divide_by_mass,
    input_column,
    linearise,
    pair_in,
    partition,
    vector,
)
from ..contact.linear import add, clear, copy, factorise
from ..contact.pairs import read_law, read_speeds, set_grip
from ..contact.rest import comes_to_rest
from ..contact.sliding import pass_on_forces
from ..contact.statuses import take_statuses
from ..contact.tolerances import note_jump
from ..events.groups import ask_review, collect, following, is_fixed, mover, wake
from ..events.record import keep_forces, keep_piece, status_code
from ..events.schedule import evaluate, fail, later, set_time
from ..events.series import integrate_order, move_state, row, set_degree
from ..kernel.bodies import Body
from ..kernel.constants import SPARE, Grip, Status, Tie
from ..kernel.contacts import Island
from ..kernel.pointers import kernel
from ..kernel.world import World
from .start import finish
from .taylor import mark_all_stale, resume, settle


@kernel
def step_through(world: World) -> None:
    """Take steps of `world.step.length`, to the end or to a pause."""
    resume(world)
    while settle(world):
        remaining, length = (
            (world.settings.duration - world.clock.now) - world.clock.now_low,
            world.step.length,
        )
        if world.schedule.arrived or remaining <= 0:
            world.outcome.status = (
                Status.NEVER_RESTS if world.settings.open_ended else Status.FINISHED
            )
            break
        # A last step that is only rounding error joins the one before.
        world.schedule.arrived = remaining < length * (1 + 1e-9)
        _step(world, remaining if world.schedule.arrived else length)
    if world.outcome.status >= Status.FINISHED:
        finish(world)


@kernel
def _step(world: World, length: float) -> None:
    if world.counts.steps == world.settings.max_steps:
        fail(world, Status.TOO_MANY_STEPS, 0, 0)
        return
    world.counts.steps += 1
    world.counts.evaluations += 1
    world.visit += 2
    for index in range(world.body_count):
        if world.bodies[index].solved != world.visit:
            collect(world, world.bodies[index])
            _step_group(world, length)
    time, low = (
        (world.settings.duration, 0.0) if world.schedule.arrived else later(world.clock, length)
    )
    set_time(world, time, low)
    for index in range(world.body_count):
        body = world.bodies[index]
        move_state(world.clock, body)
        set_degree(body, 0)
        if world.grid.used:
            anchor(world, body, 0.0)
        if not is_fixed(body):
            ask_review(world, body)
    mark_all_stale(world)
    if world.engine.listed:
        _log_lasting(world)


@kernel
def _step_group(world: World, length: float) -> None:
    """Leave each body's series as the straight line over the step."""
    group, engine, clock = world.group, world.engine, world.clock.t
    if not partition(world, group.pairs, group.pair_count, True):
        return
    for i in range(group.body_count):
        body = world.bodies[group.bodies[i]]
        body.solved = world.visit
        wake(world.schedule, body)
        set_degree(body, 1)
        copy(row(body, SPARE), body.series, body.kind.states)
    free_motion(world, 0)
    for i in range(group.body_count):
        body = world.bodies[group.bodies[i]]
        add(body.series, 0.5 * length, row(body, 1), body.kind.states)
    world.clock.t += 0.5 * length
    free_motion(world, 0)
    _set_speeds(world, length, 0.0)
    linearise(world)
    for i in range(engine.body_count):
        if world.bodies[engine.bodies[i]].kind.implicit:
            _damp(world, world.bodies[engine.bodies[i]], length)
    for i in range(engine.island_count):
        _solve_impulses(world, engine.islands[i], length)
    pass_on_forces(world)
    _set_speeds(world, length, 0.5)
    free_motion(world, 0)
    world.clock.t = clock + length
    _arrive(world, length)
    world.clock.t = clock


@kernel
def _set_speeds(world: World, length: float, share: float) -> None:
    """Put the speeds at a share of their jumps. At 0, note those that the flow alone gives."""
    for i in range(world.group.body_count):
        body = world.bodies[world.group.bodies[i]]
        for index in range(body.first_freedom, body.first_freedom + body.kind.freedoms):
            freedom = world.engine.freedoms[index]
            if share == 0:
                freedom.jump = length * row(body, 1)[freedom.column]
            body.series[freedom.column] = row(body, SPARE)[freedom.column] + share * freedom.jump


@kernel
def _damp(world: World, body: Body, length: float) -> None:
    """Take h/2 times the forces' derivative from M. The middle moves, so stiffness counts."""
    engine, kind = world.engine, body.kind
    island = engine.islands[engine.freedoms[body.first_freedom].island]
    freedoms = range(body.first_freedom, body.first_freedom + kind.freedoms)
    copy(row(body, SPARE + 1), body.series, kind.states)
    for index in freedoms:
        moved = engine.freedoms[index]
        nudge = 1e-3 * (1 + abs(body.series[moved.column]))
        input_column(world, index, 1, 0, 0)[0] = 0.5 * length * nudge
        evaluate(world, kind.displace, body, body)
        input_column(world, index, 1, 0, 0)[0] = 0.0
        body.series[moved.column] += nudge
        integrate_order(world, body, 0)
        copy(body.series, row(body, SPARE + 1), kind.states)
        for other in range(body.first_freedom, body.first_freedom + kind.freedoms):
            freedom = engine.freedoms[other]
            slope = (row(body, 1)[freedom.column] - freedom.forcing[0]) / nudge
            island.mass[freedom.place * island.size + moved.place] -= 0.5 * length * slope
    copy(island.mass_factors, island.mass, island.size * island.size)
    factorise(island.mass_factors, island.mass_pivots, island.size)


@kernel
def _solve_impulses(world: World, island: Island, length: float) -> None:
    freedoms, jump = world.engine.freedoms, vector(island, SOLUTION)
    for place in range(island.size):
        jump[place] = length * freedoms[island.freedoms[place]].forcing[0]
    divide_by_mass(island, jump)
    island.load = 0.0
    for place in range(island.size):
        freedom = freedoms[island.freedoms[place]]
        freedom.jump = jump[place] = jump[place] + freedom.jump
        island.load = max(island.load, abs(freedom.jump) * island.masses[place] ** 0.5)
    if island.pair_count == 0:
        return
    for i in range(island.pair_count):
        pair = pair_in(island, i)
        pair.tie = pair.contact.tie
        read_speeds(world, pair)
        read_law(world, pair)
        pair.load *= length
        for r in range(pair.contact.rows):
            own = pair.rows[r]
            own.free = own.speed + along(pair, own.gradient, jump)
        for g in range(pair.contact.friction_count):
            pair.grips[g].coefficient, pair.grips[g].open = pair.grips[g].static, 1
            pair.grips[g].turns = 0
            set_grip(pair, g, Grip.STUCK)
    if not solve_breaking_away(world, island):
        first = pair_in(island, 0)
        fail(world, Status.UNSOLVED_STEP, mover(first).index, 0)
        return
    note_jump(world, island, jump)
    for place in range(island.size):
        freedoms[island.freedoms[place]].jump += jump[place]
    _note_statuses(world, island, length)


@kernel
def _note_statuses(world: World, island: Island, length: float) -> None:
    take_statuses(world, island)
    find_basis(world, island, True)
    for i in range(island.pair_count):
        pair = pair_in(island, i)
        pair.closed = pair.on_surface = pair.pressed
        pair.due = 0
        for g in range(pair.contact.friction_count):
            if pair.grips[g].status == Grip.STARTING:
                set_grip(pair, g, Grip.SLIPPING)
        for r in range(pair.contact.rows):
            pair.rows[r].forces[0] = pair.rows[r].force / length
        if pair.tie == Tie.LOADED:
            pair.rows[0].forces[0] = pair.load / length
        if world.record.keeps_motion:
            keep_forces(world, pair, 0, length)


@kernel
def _arrive(world: World, length: float) -> None:
    """Go to the end of the step, close the held gaps there, and draw the line back to its start."""
    group, engine = world.group, world.engine
    for i in range(group.body_count):
        body = world.bodies[group.bodies[i]]
        for index in range(body.first_freedom, body.first_freedom + body.kind.freedoms):
            row(body, 1)[engine.freedoms[index].column] = engine.freedoms[index].jump / length
        copy(body.series, row(body, SPARE), body.kind.states)
        add(body.series, length, row(body, 1), body.kind.states)
    if group.pair_count:
        project_positions(world, 0, 1, 1.0)
        if world.counts.steps > 2 and _is_logged(world) and comes_to_rest(world):
            length = -length
    for i in range(group.body_count):
        body = world.bodies[group.bodies[i]]
        start, slope = row(body, SPARE), row(body, 1)
        clear(slope, body.kind.moving)
        for j in range(body.kind.states if length > 0 else 0):
            slope[j], body.series[j] = (body.series[j] - start[j]) / length, start[j]
            if not isfinite(slope[j]):
                fail(world, Status.STATE_NOT_FINITE, body.index, 0)
                slope[j] = 0.0
        if world.record.keeps_motion:
            keep_piece(world, body, abs(length))


@kernel
def _is_logged(world: World) -> bool:
    for i in range(world.group.pair_count):
        pair = world.engine.pairs[world.group.pairs[i]]
        if pair.previous != status_code(pair):
            return False
    return True


@kernel
def _log_lasting(world: World) -> None:
    """A status that lasts one step is only a passage, so one is announced after its second."""
    engine = world.engine
    engine.logged_count = 0
    for index in range(world.body_count):
        body = world.bodies[index]
        number = body.first_pair
        while number >= 0:
            pair = engine.pairs[number]
            if mover(pair).index == index:
                if pair.previous == status_code(pair) or world.counts.steps == 1:
                    log_change(world, pair)
                pair.previous = status_code(pair)
            number = following(pair, body)
        update_body(world, body)
