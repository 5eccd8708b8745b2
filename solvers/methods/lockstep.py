"""Several runs of one body, each in the event loop of its own world, that share their series.

Each run goes on until it needs a series for no other reason than that its step has ended. Those
that are then in one mode get theirs from one call of `codegen.shared_jets`. Every other series is
made alone, as is one whose run pauses first. The bits are the same either way.
"""

from ..events.knots import choose_order
from ..events.schedule import coefficient, wait_of
from ..events.series import move_state, set_degree
from ..kernel.constants import ORDER, Action, Array, Status
from ..kernel.lockstep import RUNS, Lane, Lockstep
from ..kernel.pointers import call, inlined, kernel, offset
from ..kernel.world import World
from .entries import enter_run, leave_run
from .start import finish
from .taylor import go_to_next_action, resume, settle_from


@kernel
def run_in_lockstep(lockstep: Lockstep) -> None:
    """Like `run_batch` for every lane, until that would return for one of them."""
    for index in range(RUNS):
        lockstep.lanes[index].jet = -1
    waiting = True
    while waiting:
        waiting = False
        for index in range(RUNS):
            lane = lockstep.lanes[index]
            if lane.world.batch.done < lane.world.batch.count:
                lockstep.returned, waiting = index, True
                if not _run_to_series(lane):
                    return
        for index in range(RUNS - 1):
            if lockstep.lanes[index].jet >= 0:
                _share(lockstep, lockstep.lanes[index].jet)


@inlined
def _run_to_series(lane: Lane) -> bool:
    """Whether the lane now waits for a series. If not, Python has to see to it."""
    world = lane.world
    while world.batch.done < world.batch.count:
        enter_run(world)
        resume(world)
        expanded, lane.expanded = lane.expanded != 0, 0
        while settle_from(world, expanded):
            go_to_next_action(world)
            expanded, lane.jet = False, _next_jet(world)
            if lane.jet >= 0:
                return True
        if world.outcome.status < Status.FINISHED:
            return False
        finish(world)
        if leave_run(world):
            return False
    return False


@inlined
def _next_jet(world: World) -> int:
    """The place of the jet that the loop is about to call for a plain step, or -1."""
    body = world.bodies[0]
    due = body.action == Action.LOOK and wait_of(world.clock, body) <= 0
    plain = not (body.coupled or body.shifted or body.implicit_step > 0 or body.stale)
    plain &= not (world.engine.review_count or world.engine.undecided or body.first_pair >= 0)
    if not (due and plain and body.mode.flow.polynomial == 0):
        return -1
    choose_order(world, offset(world.schedule.queue, 1), 1)
    return body.mode_index * (ORDER + 1) + world.expansion.order


@kernel
def _share(lockstep: Lockstep, jet: int) -> None:
    """Give their series to the lanes that wait for this jet, if there are several."""
    count = 0
    for index in range(RUNS):
        count += lockstep.lanes[index].jet == jet
    if count > 1 and lockstep.jets[jet] == 0:
        lockstep.missed[jet] += 1
        for index in range(RUNS):
            lane = lockstep.lanes[index]
            lane.jet = -1 if lane.jet == jet else lane.jet
    elif count > 1:
        a, b = _begin_series(lockstep, 0, jet), _begin_series(lockstep, 1, jet)
        c, d = _begin_series(lockstep, 2, jet), _begin_series(lockstep, 3, jet)
        call(lockstep.jets[jet], 0.0, lockstep.work, a, b, c, d, lockstep.work, 0)


@inlined
def _begin_series(lockstep: Lockstep, index: int, jet: int) -> Array[float]:
    """The series that the jet is to complete in one lane, with its first two rows."""
    lane = lockstep.lanes[index]
    if lane.jet != jet:
        return lockstep.idle
    world, work = lane.world, offset(lockstep.work, index * lockstep.work_stride)
    body = world.bodies[0]
    move_state(world.clock, body)
    set_degree(body, world.expansion.order)
    coefficient(world, body.mode.flow, 0, body, body, world.scratch.own, work)
    lane.jet, lane.expanded = -1, 1
    return body.series
