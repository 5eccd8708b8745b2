"""Puts a group back on its held rows, from which the errors of steps let it drift."""

from ..events.groups import ask_decision
from ..events.guards import measure_projection
from ..kernel.constants import DRIFT, Grip
from ..kernel.pointers import kernel
from ..kernel.world import World
from .basis import project_positions, project_speeds
from .forces import prepare
from .islands import partition
from .pairs import read_speeds, slip_speed
from .redundant import give_way
from .slips import turn_slips
from .tolerances import STILL, read_approach


@kernel
def remove_drift(world: World) -> bool:
    """Also factorise the islands. Return False if the contacts have to be decided first."""
    engine, group, least = world.engine, world.group, 1.0
    if not partition(world, group.pairs, group.pair_count, True):
        return False
    for i in range(group.pair_count):
        pair = engine.pairs[group.pairs[i]]
        pair.on_surface = pair.pressed
        world.counts.effort += world.expansion.order * pair.contact.rows * pair.contact.columns
        least = 0.0 if pair.decided == world.clock.instant else least
        read_approach(world, pair, True)
        if pair.contact.friction_count:
            read_speeds(world, pair)
            turn_slips(world, pair)
    prepare(world, True)
    if group.pair_count == 0:
        return True
    if _holds_more(world):
        return False
    moved = _project(world, least)
    world.jumped |= moved > DRIFT and not world.step.remembers
    return not (moved > 0 and _stops_a_slip(world))


@kernel
def _project(world: World, least: float) -> float:
    """The largest drift that was removed, in rounding errors; none below `least` is."""
    engine, group = world.engine, world.group
    for i in range(group.body_count):
        measure_projection(world, world.bodies[group.bodies[i]], False)
    moved = project_positions(world, 0, 1, least)
    for i in range(engine.island_count):
        moved = max(moved, project_speeds(world, engine.islands[i], 0, least))
    if moved > 0:
        prepare(world, False)
        for i in range(group.body_count):
            measure_projection(world, world.bodies[group.bodies[i]], True)
    return moved


@kernel
def _stops_a_slip(world: World) -> bool:
    """Contacts that have just closed can leave a slip without speed, and so without a direction.

    Through a shallow wedge, stopping a slip that is too slow to count stops a much faster one.
    """
    found = False
    for i in range(world.group.pair_count):
        pair = world.engine.pairs[world.group.pairs[i]]
        for g in range(pair.contact.friction_count if pair.pressed else 0):
            grip, speed = pair.grips[g], slip_speed(pair, g)
            lost = speed == 0 and pair.contact.frictions[g].size > 1
            lost |= pair.decided == world.clock.instant and speed <= STILL * grip.least
            if lost and grip.status == Grip.SLIPPING:
                found, grip.ended = True, 1
                ask_decision(world, pair)
    return found


@kernel
def _holds_more(world: World) -> bool:
    """Rows that repeated others may cease to, as a body turns. Holding them all would stop it."""
    found = False
    for i in range(world.group.pair_count):
        pair = world.engine.pairs[world.group.pairs[i]]
        rank = world.engine.islands[pair.island].rank
        if rank > pair.rank and pair.allowance >= 0 and pair.decided != world.clock.instant:
            found = True
            give_way(world, pair)
            ask_decision(world, pair)
        pair.rank = rank
    return found


@kernel
def project_derivatives(world: World) -> None:
    engine = world.engine
    project_positions(world, 1, world.blocks, 0.0)
    for i in range(engine.island_count):
        for block in range(1, world.blocks):
            project_speeds(world, engine.islands[i], block, 0.0)
    for i in range(world.group.pair_count):
        read_speeds(world, engine.pairs[world.group.pairs[i]])
