"""What every event does to a body: its derivatives follow the event, and it enters a mode."""

from math import inf

from ..kernel.bodies import Body, Watch
from ..kernel.constants import CHOOSE, Array, Function
from ..kernel.pointers import inlined, kernel
from ..kernel.world import Model, World
from .groups import collect, recouple, set_anchored
from .schedule import evaluate, mark_stale
from .series import move, shift


@kernel
def time_event(world: World, variation: Function, a: Body, b: Body, rate: float) -> None:
    """Find how the event's time depends on the parameters, from its guard and the guard's rate.

    An event that another sets off at the same instant has that one's delay.
    """
    if world.blocks > 1:
        earlier = a if a.instant == world.clock.instant else b
        again = earlier.instant == world.clock.instant
        for block in range(1, world.blocks):
            world.delay[block] = earlier.delay[block] if again else 0.0
        if variation != 0 and (rate != 0 or not again):
            own_delay(world, variation, a, b, rate, again)


@kernel
def own_delay(world: World, variation: Function, a: Body, b: Body, rate: float, tied: bool) -> None:
    """There is no derivative at a graze, nor where tied events would come apart."""
    evaluate(world, variation, a, b)
    for block in range(1, world.blocks):
        delay, known = -world.scratch.out[block] / rate, world.delay[block]
        if rate == 0:
            if world.scratch.out[block] != 0:
                note_kink(world, block)
        elif not tied:
            world.delay[block] = delay
        elif abs(delay - known) > 1e-6 * abs(known) + 1e-10 * world.clock.elapsed:
            note_kink(world, block)
            world.delay[block] = delay


@kernel
def note_kink(world: World, block: int) -> None:
    if world.outcome.kinks[block] < 0:
        world.outcome.kinks[block] = world.counts.events


@kernel
def begin_jump(world: World, body: Body) -> None:
    """Make ready to change a body's motion, which changes that of all that are coupled with it."""
    world.jumped = 1
    freed = body.anchored
    if freed:
        set_anchored(world, body, False)
    if body.coupled and (freed or not body.jumped):
        collect(world, body)
        for i in range(world.group.body_count):
            _follow_event(world, world.bodies[world.group.bodies[i]])
    _follow_event(world, body)


@kernel
def _follow_event(world: World, body: Body) -> None:
    move(world.clock, body)
    mark_stale(world.schedule, body)
    body.instant, body.jumped = world.clock.instant, 1
    if world.blocks > 1 and not body.shifted:
        for block in range(1, world.blocks):
            body.delay[block] = world.delay[block]
        set_time_delay(world, world.delay, 1.0)
        shift(body, 1.0, world.blocks)


@kernel
def set_time_delay(world: World, delay: Array[float], weight: float) -> None:
    """Resets see time move with the event (`weight` 1); flows and guards do not (0)."""
    for block in range(1, world.blocks):
        world.parameters[block * world.parameter_count] = weight * delay[block]


@kernel
def enter(world: World, body: Body, target: int) -> None:
    """Put a body in a mode after a jump, and apply the mode's entry."""
    if target == CHOOSE and body.kind.choose != 0:
        target = int(evaluate(world, body.kind.choose, body, body))
    if target != CHOOSE and target != body.mode_index:
        world.schedule.restless += body.mode.at_rest
        set_mode(world.model, body, target, body.kind.shared)
        world.schedule.restless -= body.mode.at_rest
    apply_entry(world, body, body.mode.entry)


@inlined
def apply_entry(world: World, body: Body, entry: Function) -> None:
    for i in range(body.mode.transition_count):
        body.watches[i].fresh = 1
    if entry != 0:
        evaluate(world, entry, body, body)
    if body.sliding:
        recouple(world, body)
    if body.mode.ends and world.outcome.status < body.mode.ends:
        world.outcome.status, world.outcome.culprit = body.mode.ends, body.index


@kernel
def set_mode(model: Model, body: Body, index: int, kept: int) -> None:
    """The body forgets its guards, but for the last `kept`, which both modes have."""
    old = body.mode.transition_count - kept if kept else 0
    body.mode_index, body.mode = index, model.modes[index]
    new = body.mode.transition_count - kept
    for turn in range(kept):
        i = turn if new < old else kept - 1 - turn  # so that none is overwritten unread
        _copy_watch(body.watches[old + i], body.watches[new + i])
    for i in range(new + kept):
        watch = body.watches[i]
        watch.fresh, watch.aim = 1, -inf
        if i < new:
            watch.side = watch.leaving = watch.due = watch.fired = watch.at_pole = 0


@kernel
def _copy_watch(source: Watch, target: Watch) -> None:
    target.side, target.leaving, target.due = source.side, source.leaving, source.due
    target.fired, target.rate, target.residual = source.fired, source.rate, source.residual


@kernel
def enter_after_contact(world: World, body: Body) -> None:
    """A crossing that was due belonged to the motion before the contact: it is judged anew."""
    for i in range(body.mode.transition_count):
        watch = body.watches[i]
        if watch.due:
            watch.due = watch.side = 0
    enter(world, body, CHOOSE)
