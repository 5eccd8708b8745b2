"""Notices bodies that their contacts keep motionless."""

from math import sqrt

from ..events.schedule import coefficient, whole_run
from ..events.series import row, set_degree
from ..kernel.bodies import Body
from ..kernel.constants import Grip, Role
from ..kernel.contacts import Pair
from ..kernel.pointers import kernel
from ..kernel.world import World
from .islands import own_speed
from .linear import clear
from .pairs import read_speeds
from .statuses import MOVING
from .tolerances import is_still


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
        if engine.declared and pair.pressed and _is_carried(world, pair):
            return False
    for i in range(engine.island_count):
        held &= engine.islands[i].rank == engine.islands[i].size
    constant = held or world.blocks == 1  # a motion that is not held may have a derivative
    for i in range(group.body_count):
        body = world.bodies[group.bodies[i]]
        ends = (body.kind.rests or world.settings.open_ended) and (held or not engine.declared)
        body.resting = ends and not _waits(world, body)
        world.schedule.restless -= body.resting
        for index in range(body.first_freedom, body.first_freedom + body.kind.freedoms):
            body.series[engine.freedoms[index].column] = 0.0
        if constant:
            clear(row(body, 1), body.kind.moving)
            set_degree(body, 0)
            body.horizon = body.next_guard = whole_run(world.settings)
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
        # However slight, an acceleration that nothing holds may be the start of a fall.
        slack = 0.0 if engine.declared and island.rank < island.size else MOVING * island.load
        moving += rate > slack / sqrt(island.masses[freedom.place])
        moving += not is_still(world.clock, body, freedom.column)
    return moving == 0


@kernel
def _is_carried(world: World, pair: Pair) -> bool:
    """Whether a held row has a speed that is not the body's, as a belt has, however slow it is."""
    read_speeds(world, pair)
    carried = False
    for r in range(pair.contact.rows):
        own, (speed, size) = pair.rows[r], own_speed(world, pair, r)
        carried |= own.held != 0 and abs(own.speed - speed) > max(0.5 * size, own.noise)
    return carried


@kernel
def _waits(world: World, body: Body) -> bool:
    """Whether a guard of a body at rest may still come to zero, as that of a timed event does."""
    for i in range(body.mode.transition_count):
        transition = body.mode.transitions[i]
        if transition.timed:
            guard = transition.guard
            value = coefficient(world, guard, 0, body, body, world.scratch.own, world.scratch.work)
            rate = coefficient(world, guard, 1, body, body, world.scratch.own, world.scratch.work)
            if guard.degree != 1 or value * rate < 0:
                return True
    return False
