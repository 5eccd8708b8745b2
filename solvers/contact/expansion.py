"""The series of a group of coupled bodies: drift removed, forces solved, and rest noticed."""

from math import sqrt

from ..events.groups import ask_decision, ask_review, mover, wake
from ..events.schedule import coefficient, mark_stale, whole_run
from ..events.series import move_state, row, set_degree, shift
from ..runtime.constants import Grip, Role
from ..runtime.layout import Body, Island, World
from ..runtime.pointers import kernel
from .basis import project_positions, project_speeds
from .decisions import MOVING, keep_to_decision, wedge
from .forces import prepare, stiffness_left
from .islands import pair_in, partition
from .linear import clear
from .margins import give_way, turn_slips
from .pairs import read_speeds, slip_speed
from .sliding import solve_order
from .tolerances import is_still, read_approach

DRIFT = 1000
"""So many times its rounding error in a held row is worth restarting a classical solver for."""

SINGULAR, DOUBLING = 1e-7, 1e-11
"""Forces grow without bound as friction cancels their effect, so the motion ends just before: when
this share of the effect is left, or when they double within this share of the run."""


@kernel
def expand_group(world: World) -> bool:
    """The series of `world.group`; whether it is truncated, and not that of bodies at rest."""
    group, shifted = world.group, 0
    world.evaluations += 1
    world.effort += 10 * (group.body_count + group.linked * world.link_count)
    for i in range(group.body_count):
        body = world.bodies[group.bodies[i]]
        move_state(world, body)
        mark_stale(world, body)
        wake(world, body)
        set_degree(body, world.order)
        body.broken, body.jumped, body.solved = 0, 0, world.visit
        shifted |= body.shifted
    if group.solves and not _remove_drift(world):
        return False
    if shifted:
        solve_order(world, 0)
        for i in range(group.body_count):
            if world.bodies[group.bodies[i]].shifted:
                shift(world.bodies[group.bodies[i]], -1.0, world.blocks)
    if group.pair_count and world.blocks > 1:
        _project_derivatives(world)
    solve_order(world, 0)
    astray = False
    for i in range(world.engine.island_count if group.pair_count else 0):
        astray |= keep_to_decision(world, world.engine.islands[i])
    if astray:
        solve_order(world, 0)
    if group.pair_count and comes_to_rest(world):
        return False
    for k in range(1, world.order):
        solve_order(world, k)
    for i in range(world.engine.island_count if group.pair_count else 0):
        _check_paradox(world, world.engine.islands[i])
    return True


@kernel
def _remove_drift(world: World) -> bool:
    engine, group, least = world.engine, world.group, 1.0
    if not partition(world, group.pairs, group.pair_count, True):
        return False
    for i in range(group.pair_count):
        pair = engine.pairs[group.pairs[i]]
        pair.on_surface = pair.pressed
        world.effort += world.order * pair.contact.rows * pair.contact.columns
        least = 0.0 if pair.decided == world.instant else least
        read_approach(world, pair)
        if pair.contact.friction_count:
            read_speeds(world, pair)
            turn_slips(world, pair)
    prepare(world, True)
    if group.pair_count == 0:
        return True
    if _holds_more(world):
        return False
    moved = project_positions(world, 0, 1, least)
    for i in range(engine.island_count):
        moved = max(moved, project_speeds(world, engine.islands[i], 0, least))
    if moved > 0:
        prepare(world, False)
    world.jumped |= moved > DRIFT
    return not (moved > 0 and _stops_a_slip(world))


@kernel
def _stops_a_slip(world: World) -> bool:
    """Contacts that have just closed can leave a slip in a plane without speed, or direction."""
    found = False
    for i in range(world.group.pair_count):
        pair = world.engine.pairs[world.group.pairs[i]]
        for g in range(pair.contact.friction_count if pair.pressed else 0):
            turning = pair.grips[g].status == Grip.SLIPPING and pair.contact.frictions[g].size > 1
            if turning and slip_speed(pair, g) == 0:
                found, pair.grips[g].ended = True, 1
                ask_decision(world, pair)
    return found


@kernel
def _holds_more(world: World) -> bool:
    """Rows that repeated others may cease to, as a body turns. Holding them all would stop it."""
    found = False
    for i in range(world.group.pair_count):
        pair = world.engine.pairs[world.group.pairs[i]]
        rank = world.engine.islands[pair.island].rank
        if rank > pair.rank and pair.leeway >= 0 and pair.decided != world.instant:
            found = True
            give_way(world, pair)
            ask_decision(world, pair)
        pair.rank = rank
    return found


@kernel
def _project_derivatives(world: World) -> None:
    engine = world.engine
    project_positions(world, 1, world.blocks, 0.0)
    for i in range(engine.island_count):
        for block in range(1, world.blocks):
            project_speeds(world, engine.islands[i], block, 0.0)
    for i in range(world.group.pair_count):
        read_speeds(world, engine.pairs[world.group.pairs[i]])


@kernel
def _check_paradox(world: World, island: Island) -> None:
    slips, racing, largest = False, False, 0.0
    for i in range(island.pair_count):
        pair = pair_in(world, island, i)
        normal = pair.rows[0]
        normal.force = normal.forces[0]
        size = normal.held * abs(normal.force) * sqrt(normal.mobility)
        largest = max(largest, size)
        doubles = normal.forces[1] * DOUBLING * world.elapsed > normal.force
        racing |= size > 100 * island.load and doubles
        for g in range(pair.contact.friction_count if normal.held else 0):
            slips |= pair.grips[g].status in (Grip.STARTING, Grip.SLIPPING)
    if not slips:
        return
    singular = island.pair_count <= 4 and stiffness_left(world, island) < SINGULAR
    if (singular or racing or SINGULAR * largest > island.load > 0) and wedge(world, island):
        for i in range(island.pair_count):
            ask_review(world, mover(pair_in(world, island, i)))


@kernel
def comes_to_rest(world: World) -> bool:
    """Note bodies that nothing will move; whether their series can then stay constant."""
    engine, group, held = world.engine, world.group, True
    for i in range(group.body_count):
        if not _is_motionless(world, world.bodies[group.bodies[i]]):
            return False
    for i in range(group.pair_count):
        pair = engine.pairs[group.pairs[i]]
        for g in range(pair.contact.friction_count if pair.pressed else 0):
            if pair.grips[g].status == Grip.STARTING and pair.grips[g].static > 0:
                return False
    for i in range(engine.island_count):
        held &= engine.islands[i].rank == engine.islands[i].size
    constant = held or world.blocks == 1  # a motion that is not held may have a derivative
    for i in range(group.body_count):
        body = world.bodies[group.bodies[i]]
        ends = (body.kind.rests or world.open_ended) and (held or not engine.declared)
        body.resting = ends and not _waits(world, body)
        world.restless -= body.resting
        for index in range(body.first_freedom, body.first_freedom + body.kind.freedoms):
            body.series[engine.freedoms[index].column] = 0.0
        if constant:
            clear(row(body, 1), body.kind.moving)
            set_degree(body, 0)
            body.horizon = body.next_guard = whole_run(world)
    return constant


@kernel
def _is_motionless(world: World, body: Body) -> bool:
    engine, rates = world.engine, row(body, 1)
    if body.mode.timed or body.linked or body.sliding or body.admitted != engine.mark:
        return False
    moving = 0
    for i in range(body.kind.states):
        moving += rates[i] != 0 and body.kind.roles[i] == Role.OTHER
    for index in range(body.first_freedom, body.first_freedom + body.kind.freedoms):
        freedom = engine.freedoms[index]
        island, rate = engine.islands[freedom.island], abs(rates[freedom.column])
        moving += rate > MOVING * island.load / sqrt(island.masses[freedom.place])
        moving += not is_still(world, body, freedom.column)
    return moving == 0


@kernel
def _waits(world: World, body: Body) -> bool:
    """Whether a guard of a body at rest may still come to zero, as that of a timed event does."""
    for i in range(body.mode.transition_count):
        transition = body.mode.transitions[i]
        if transition.timed:
            guard = transition.guard
            value = coefficient(world, guard, 0, body, body, world.own, world.work)
            rate = coefficient(world, guard, 1, body, body, world.own, world.work)
            if guard.degree != 1 or value * rate < 0:
                return True
    return False
