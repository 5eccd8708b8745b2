"""The Taylor series of a group of coupled bodies, order by order."""

from ..events.groups import wake
from ..events.schedule import mark_stale
from ..events.series import move_state, set_degree, shift
from ..kernel.pointers import kernel
from ..kernel.world import World
from .decisions import keep_to_decision
from .drift import project_derivatives, remove_drift
from .forces import prepare
from .rest import comes_to_rest
from .sliding import solve_order


@kernel
def begin_series(world: World) -> bool:
    """Order 0 of `world.group`. Return False if no more is needed: at rest, or for a decision."""
    group, shifted = world.group, 0
    world.counts.evaluations += 1
    world.counts.effort += 10 * (group.body_count + group.link_count)
    for i in range(group.body_count):
        body = world.bodies[group.bodies[i]]
        move_state(world.clock, body)
        mark_stale(world.schedule, body)
        wake(world.schedule, body)
        set_degree(body, world.expansion.order)
        body.broken, body.jumped, body.collocated, body.solved = 0, 0, 0, world.visit
        shifted |= body.shifted
    if group.solves and not remove_drift(world):
        return False
    if shifted:
        solve_order(world, 0)
        for i in range(group.body_count):
            if world.bodies[group.bodies[i]].shifted:
                shift(world.bodies[group.bodies[i]], -1.0, world.blocks)
    if group.pair_count and world.blocks > 1:
        project_derivatives(world)
    solve_order(world, 0)
    astray = False
    for i in range(world.engine.island_count if group.pair_count else 0):
        astray |= keep_to_decision(world, world.engine.islands[i])
    if astray:
        solve_order(world, 0)
    return not (group.pair_count and comes_to_rest(world))


@kernel
def finish_series(world: World, disturbed: bool) -> None:
    """The higher orders. If it is `disturbed`, the flow has been evaluated elsewhere since."""
    group = world.group
    if disturbed:
        for i in range(group.body_count):
            set_degree(world.bodies[group.bodies[i]], world.expansion.order)
        if group.solves:
            prepare(world, False)
    for k in range(0 if disturbed else 1, world.expansion.order):
        solve_order(world, k)
