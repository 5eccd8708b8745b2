"""The event loop: predict, take the earliest action, and predict again for whom it touched."""

from math import inf

from ..contact.decisions import decide
from ..contact.expansion import begin_series, finish_series
from ..contact.gaps import watch_contacts
from ..contact.grid import anchor
from ..contact.paradox import check_paradox
from ..contact.taking_back import take_back_slips
from ..contact.tolerances import size_up
from ..contact.touches import review
from ..events.groups import REVIEW_WANTED, collect, following, is_fixed, note_anchors
from ..events.guards import watch_transitions
from ..events.held import keep_held
from ..events.knots import adapt_order, choose_order, next_knot
from ..events.pulses import resolving_step
from ..events.record import has_room, keep_piece, sample
from ..events.saltation import set_time_delay
from ..events.schedule import (
    earliest,
    fail,
    later,
    mark_stale,
    schedule_stale,
    set_time,
    wait_of,
    whole_run,
)
from ..events.series import bridge, expand, move_rows, move_state
from ..events.transitions import fire
from ..kernel.bodies import Body
from ..kernel.constants import Action, Array, Status
from ..kernel.pointers import EPSILON, inlined, kernel, offset
from ..kernel.world import World
from .collocation import begin_collocation, collocate, is_stiff
from .start import finish
from .step_size import choose_step, watch_group

EFFORT = 200_000
"""Work between pauses, in which Python can see Ctrl-C: about a tenth of a second."""

ACTIONS_AT_ONCE = 20_000
"""With so many actions at one instant, and a hundred more per body, contacts go in circles."""

TIED = 1e-9
"""An event within this share of the time after a knot may be simultaneous with it."""

PACE_STEPS, STALL = 10_000, 1e-5
"""A run has stalled if so many steps add only this share to its time."""


@kernel
def advance(world: World) -> None:
    """The event-based solver: run on the bodies' own series, to the end or to a pause."""
    resume(world)
    while settle(world):
        go_to_next_action(world)
    if world.outcome.status >= Status.FINISHED:
        finish(world)


@inlined
def go_to_next_action(world: World) -> None:
    settings, body = world.settings, earliest(world)
    if world.schedule.arrived:
        world.outcome.status = Status.NEVER_RESTS if settings.open_ended else Status.FINISHED
    elif body.next < settings.duration:
        sample(world, body.next, False)
        set_time(world, body.next, body.next_low)
    else:
        sample(world, settings.duration, False)
        set_time(world, settings.duration, 0.0)
        world.schedule.arrived = 1
        mark_all_stale(world)


@kernel
def resume(world: World) -> None:
    if world.outcome.status == Status.PAUSED:
        world.counts.effort = 0
    if world.outcome.status < Status.FINISHED:
        world.outcome.status = Status.RUNNING


@kernel
def mark_all_stale(world: World) -> None:
    for index in range(world.body_count):
        mark_stale(world.schedule, world.bodies[index])


@kernel
def may_go_on(world: World) -> bool:
    settings, outcome, counts = world.settings, world.outcome, world.counts
    if counts.events > settings.max_events:
        fail(world, Status.TOO_MANY_EVENTS, 0, 0)
    elif counts.steps > settings.max_steps:
        fail(world, Status.TOO_MANY_STEPS, 0, 0)
    elif counts.steps - counts.checked_steps > max(PACE_STEPS, settings.max_steps // 200):
        _check_pace(world)
    if outcome.status == Status.RUNNING:
        if not has_room(world):
            outcome.status = Status.FULL
        elif counts.effort > EFFORT:
            outcome.status = Status.PAUSED
    return outcome.status == Status.RUNNING


@kernel
def _check_pace(world: World) -> None:
    """Chatter about a jump that no event marks would spend the whole budget, and get nowhere."""
    own = world.model.contact_count == 0 or world.engine.declared  # a heap may stall, and go on
    if own and world.clock.now - world.counts.checked_time < STALL * world.clock.now:
        fail(world, Status.STALLED, 0, 0)
    world.counts.checked_steps, world.counts.checked_time = world.counts.steps, world.clock.now


@kernel
def settle(world: World) -> bool:
    """Take every action that is due now; whether the run then goes on."""
    return settle_from(world, False)


@kernel
def settle_from(world: World, expanded: bool) -> bool:
    """`settle`, in which the first series that is needed may have been `expanded` beforehand."""
    engine = world.engine
    while may_go_on(world):
        if engine.review_count:
            _review_next(world)
            continue
        if world.schedule.stale_count or engine.undecided or world.blocks > 1:
            _refresh(world, expanded)
            expanded = False
            if world.outcome.status != Status.RUNNING:
                break
            if engine.review_count:
                continue
            predict_stale(world)
            if world.outcome.status != Status.RUNNING:
                break
        body = earliest(world)
        if wait_of(world.clock, body) > 0:
            if _is_stopping(world):
                world.outcome.status = Status.STOPPED
            elif world.schedule.restless == 0:
                world.outcome.status = Status.AT_REST
            break
        _act(world, body)
    return world.outcome.status == Status.RUNNING


@kernel
def _is_stopping(world: World) -> bool:
    """Whether the last event that `until` asks for has come. All others of its instant follow."""
    return 0 < world.settings.until <= world.counts.marked_events


@kernel
def _count_action(world: World, body: Body) -> bool:
    world.clock.actions += 1
    if world.clock.actions > ACTIONS_AT_ONCE + 100 * world.body_count:
        fail(world, Status.UNDECIDED, body.index, 0)
    return world.outcome.status == Status.RUNNING


@kernel
def _review_next(world: World) -> None:
    engine = world.engine
    engine.review_count -= 1
    body = world.bodies[engine.reviews[engine.review_count]]
    wanted = body.in_review == REVIEW_WANTED
    body.in_review = 0
    if wanted and not is_fixed(body) and _count_action(world, body):
        review(world, body, body, True)


@kernel
def _act(world: World, body: Body) -> None:
    if not _count_action(world, body):
        return
    if body.action == Action.LOOK:
        world.counts.steps += 1
    elif body.action >= Action.TOUCH:
        world.counts.steps += body.action == Action.TOUCH
        first, second = world.bodies[body.first], world.bodies[body.second]
        review(world, first, second, body.action == Action.PRESS)
    else:
        if body.action == Action.KNOT:
            world.counts.steps += 1
            watch = body.watches[body.which]
            watch.rate, watch.residual = watch.slope, 0.0
            move_rows(world.clock, body, body.degree if body.coupled else 2)
        transition = body.mode.transitions[body.which]
        arrives = body.watches[body.which].rate != 0 and not transition.reads_speeds
        regardless = transition.flips and (arrives or transition.guard.stateless)
        fire(world, body)
        if (regardless or transition.answers_slip) and body.first_pair >= 0:
            take_back_slips(world, body, transition.answers_slip != 0)
    mark_stale(world.schedule, body)


@kernel
def _refresh(world: World, expanded: bool) -> None:
    """Decide the contacts that are due, and give the stale bodies their series."""
    if world.engine.undecided:
        _decide_stale(world)
    set_time_delay(world, world.delay, 0.0)
    world.visit += 2
    place = 0
    while place < world.schedule.stale_count and world.outcome.status < Status.OVERLAP:
        body = world.bodies[world.schedule.stale[place]]
        if world.settings.stepping:
            body.horizon = body.next_guard = whole_run(world.settings)
            body.jumped = 0
        elif not body.coupled:
            _refresh_body(world, body, offset(world.schedule.stale, place), expanded)
        elif body.solved != world.visit:
            _refresh_group(world, body)
        place += 1


@inlined
def _refresh_body(world: World, body: Body, index: Array[int], expanded: bool) -> None:
    group = world.group
    group.outdated = not expanded
    choose_order(world, index, 1)
    if expanded:
        world.counts.evaluations += 1
        body.broken = body.jumped = body.collocated = 0
        choose_step(world, index, 1, 0)
    while group.outdated:
        group.outdated = 0
        stiff = body.implicit_step > 0 and is_stiff(world.clock, body)
        if not (stiff and begin_collocation(world, index, 1, 0) and collocate(world)):
            move_state(world.clock, body)
            body.collocated = 0
            if expand(world, body):
                choose_step(world, index, 1, 0)


@kernel
def _refresh_group(world: World, body: Body) -> None:
    group = world.group
    group.outdated = 1
    while group.outdated and world.outcome.status < Status.OVERLAP:
        group.outdated = 0
        collect(world, body)
        choose_order(world, group.bodies, group.body_count)
        stiff = is_stiff(world.clock, body)
        stiff = stiff and begin_collocation(world, group.bodies, group.body_count, group.pair_count)
        if not begin_series(world):
            if world.outcome.status < Status.OVERLAP:
                watch_group(world, 0, body.horizon)
        elif stiff and collocate(world):
            check_paradox(world)
            step = watch_group(world, body.degree, body.horizon)
            for i in range(group.body_count):
                world.bodies[group.bodies[i]].next_guard = step
        else:
            finish_series(world, stiff)
            check_paradox(world)
            choose_step(world, group.bodies, group.body_count, group.pair_count)
        if group.link_count and not world.settings.classical:
            note_anchors(world)


@kernel
def _decide_stale(world: World) -> None:
    world.engine.undecided = 0
    for place in range(world.schedule.stale_count):
        body = world.bodies[world.schedule.stale[place]]
        index = -1 if is_fixed(body) else body.first_pair
        while index >= 0 and not world.engine.pairs[index].due:
            index = following(world.engine.pairs[index], body)
        if index >= 0 and world.outcome.status < Status.OVERLAP:
            collect(world, body)
            decide(world)


@inlined
def _watch_guards(world: World, body: Body, wait: float) -> float:
    """`wait`, shortened to the body's next event. A knot well ahead of all else is its action."""
    knot, which = inf, -1
    if body.mode.knot_count and not world.settings.classical:
        knot, which = next_knot(world, body)
        adapt_order(world.settings, body, knot)
    clear = knot + TIED * max(knot, abs(world.clock.t))
    wait = watch_transitions(world, body, min(wait, clear), which)
    if wait > 0 and world.model.contact_count > 0 and not world.settings.stepping:
        wait = watch_contacts(world, body, wait)
    if wait > knot:
        alone = wait == clear and world.clock.now + clear < world.settings.duration
        body.action, body.which = Action.KNOT if alone else Action.LOOK, which
        return knot
    return wait


@kernel
def predict_stale(world: World) -> None:
    settings, clock, schedule = world.settings, world.clock, world.schedule
    world.counts.effort += schedule.stale_count
    for i in range(schedule.stale_count):
        body = world.bodies[schedule.stale[i]]
        body.action, wait = Action.LOOK, body.horizon
        size_up(body)
        if world.step.following:  # a step's polynomial has no forces, so only the flow can tell
            world.step.blind |= body.first_pair >= 0
            world.step.doubt |= body.first_pair >= 0
        elif body.coupled:
            wait = body.next_guard
        if not settings.classical:
            wait = min(wait, settings.max_step if clock.now > 0 else settings.first_step)
        if world.grid.used:
            wait = anchor(world, body, wait)
        if (body.mode.argument_count or body.link_arguments) and not settings.classical:
            wait = resolving_step(world, body, wait)
        wait = _watch_guards(world, body, wait)
        if body.broken and wait > 0 and body.flipped == clock.instant:
            wait = bridge(world, body)
        elif body.broken and wait > 0 and not _is_stopping(world):
            fail(world, Status.NOT_FINITE, body.index, 0)
        if world.record.keeps_motion and (body.mode.held_count or body.held_mode >= 0):
            wait = keep_held(world, body, wait)
        body.stale = 0
        if wait > 0:  # even the clock's two doubles lose a shorter time
            wait = max(wait, 4 * EPSILON * EPSILON * clock.now)
        body.next, body.next_low = later(clock, wait)
        if wait > 0 and world.record.keeps_motion and not settings.classical:
            keep_piece(world, body, wait)
    schedule_stale(world)
    schedule.stale_count = 0
