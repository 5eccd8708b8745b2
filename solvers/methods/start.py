"""The beginning and the end of a run."""

from math import inf

from ..contact.gaps import clearance_between
from ..contact.grid import lay_out, neighbours, stay_apart
from ..contact.linear import clear
from ..contact.pairs import applies, exists, features, select
from ..contact.tolerances import TYPED, gap_slack, size_up
from ..contact.typed import note_meant_gap
from ..events.groups import ask_review, is_fixed, recouple
from ..events.record import keep_piece, sample
from ..events.saltation import enter, set_mode
from ..events.schedule import evaluate, fail, mark_stale, set_time
from ..events.series import in_turn, move, row, set_degree, shift
from ..kernel.bodies import Body
from ..kernel.constants import PARTNERS, RANGES, SCALES, STARTS, Array, Mark, Status, Tie
from ..kernel.pointers import inlined, kernel
from ..kernel.tables import Contact
from ..kernel.world import World

FIRST_SWITCH = 30
"""So many stiff steps cost less than trying the implicit method where it does not pay."""


@kernel
def load_start(world: World, start: Array[float]) -> None:
    """Give each body its first row, from all of them end to end."""
    column = 0
    for index in range(world.body_count):
        body = world.bodies[index]
        set_degree(body, 0)
        for i in range(body.kind.width):
            body.series[i] = start[column + i]
        column += body.kind.width


@kernel
def begin(world: World) -> None:
    """Start the clock and put each body, whose first row is loaded, in its mode."""
    counts, schedule = world.counts, world.schedule
    set_time(world, 0.0, 0.0)
    world.run += 1
    world.outcome.status = Status.RUNNING
    counts.steps = counts.evaluations = counts.events = counts.marked_events = schedule.arrived = 0
    counts.rejected = counts.jacobians = counts.factorisations = 0
    counts.short_steps = counts.stiff_steps = schedule.stale_count = 0
    counts.checked_steps, counts.checked_time = 0, 0.0
    schedule.restless = world.group.current = world.group.anchors = 0
    world.expansion.order = world.settings.full_order
    world.clock.first_instant = world.clock.instant
    _clear_pairs(world)
    world.record.times_done = world.step.asking = world.step.settling = 0
    world.expansion.expanding = world.jumped = 1
    for block in range(1, world.blocks):
        world.outcome.kinks[block], world.delay[block] = -1, 0.0
    for index in range(world.body_count):
        _begin_body(world, world.bodies[index])
    if world.grid.used:
        lay_out(world)
    for index in range(world.body_count):
        _refuse_overlaps(world, world.bodies[index])


@kernel
def _clear_pairs(world: World) -> None:
    engine = world.engine
    for i in range(engine.capacity if engine.listed else 0):
        engine.free[i] = engine.capacity - 1 - i
    engine.free_count = engine.capacity
    engine.listed = engine.undecided = engine.review_count = engine.sliding = 0


@kernel
def _begin_body(world: World, body: Body) -> None:
    body.time = body.time_low = body.residual = body.line = 0.0
    body.stale = body.shifted = body.anchored = 0
    body.order = world.settings.full_order
    body.in_review = body.resting = body.sliding = body.jumped = 0
    body.coupled, body.instant = body.linked | body.kind.implicit, world.clock.instant
    body.first_pair, body.switch_after = -1, FIRST_SWITCH
    body.collocated = body.stiff_steps = 0
    body.held_mode = -1
    body.implicit_step = 0.0
    body.radius = evaluate(world, body.kind.radius, body, body) if body.kind.radius != 0 else inf
    body.sized, body.slack = 0 < body.radius < inf, 0.0
    body.start_speed, body.speed_change, body.scale = -1.0, 0.0, row(body, SCALES)
    clear(body.struck, PARTNERS)
    size_up(body)
    for i in range(body.kind.states):
        body.scale[i] = body.rate_noise[i] = row(body, RANGES)[i] = 0.0
        row(body, STARTS)[i] = body.series[i]
    for i in range(body.kind.size):
        body.emerging[i] = 0
    for block in range(1, world.blocks):
        body.delay[block] = 0.0
    mode = body.start_mode
    if mode < 0:
        choose = body.kind.choose
        mode = int(evaluate(world, choose, body, body)) if choose != 0 else body.kind.first_mode
    set_mode(world.model, body, mode, 0)
    world.schedule.restless += 1 - body.mode.at_rest
    if body.resumes:
        _go_on(world, body)
    else:
        enter(world, body, mode)
    mark_stale(world.schedule, body)
    if (world.engine.settled or world.settings.stepping) and not is_fixed(body):
        ask_review(world, body)


@kernel
def _go_on(world: World, body: Body) -> None:
    """The mode's entry has been applied, and so have the transitions that ended the earlier run."""
    recouple(world, body)
    if body.mode.ends:
        world.outcome.status, world.outcome.culprit = body.mode.ends, body.index
    for i in range(body.mode.transition_count):
        transition, watch = body.mode.transitions[i], body.watches[i]
        guard = evaluate(world, transition.guard.values, body, body)
        if body.resumes > 1 and world.settings.marks[transition.label] & Mark.SPENT:
            watch.fired, watch.side = 1, transition.direction
            body.residual = abs(guard) if abs(guard) < 1e-6 else body.residual
        elif guard * transition.direction > 0 and not transition.eager:
            watch.side = transition.direction


@kernel
def _refuse_overlaps(world: World, body: Body) -> None:
    for index in range(body.kind.first_obstacle, body.kind.end_obstacle):
        contact = world.model.contacts[index]
        if contact.tie == Tie.JOINT:
            _refuse_broken_joint(world, contact, body)
        else:
            _refuse_overlap(world, contact, body, body)
    for i in range(neighbours(world, body)):
        other = world.bodies[world.grid.near[i]]
        near = not stay_apart(world.clock, body, other, 0.0, 0.0)
        near = near and (not body.kind.turns or clearance_between(body, other) <= 0)
        for index in range(world.model.first_pair, world.model.checked_count if near else 0):
            if other.index != body.index and applies(world.model.contacts[index], body, other):
                _refuse_overlap(world, world.model.contacts[index], body, other)


@kernel
def _refuse_broken_joint(world: World, contact: Contact, body: Body) -> None:
    gap = abs(evaluate(world, contact.gap.values, body, body))
    speed = abs(evaluate(world, contact.approach, body, body))
    broken = gap > 10 * gap_slack(world, contact, body, body)
    broken |= speed > 10 * TYPED * evaluate(world, contact.scales, body, body)
    if broken and not body.resumes:
        fail(world, Status.OVERLAP, body.index, contact.index * world.body_count + body.index)


@inlined
def _refuse_overlap(world: World, contact: Contact, a: Body, b: Body) -> None:
    first, end = features(a, contact.first_family)
    other_first, other_end = features(b, contact.second_family)
    for i in range(first, end if contact.tie <= Tie.GLUED and not contact.implied else first):
        for j in range(other_first, other_end):
            if contact.first_family >= 0:
                select(world, i, j)
            gap = evaluate(world, contact.gap.values, a, b)
            if world.engine.declared and gap != 0:
                note_meant_gap(world, contact, a, gap, gap_slack(world, contact, a, b))
            inside = gap < 0 and gap < -gap_slack(world, contact, a, b)
            if inside and exists(world, contact, a, b) and not (a.resumes or b.resumes):
                fail(world, Status.OVERLAP, a.index, contact.index * world.body_count + b.index)


@kernel
def finish(world: World) -> None:
    """Bring every body to the present and write down where it ends."""
    by_event = world.outcome.status in (Status.AT_REST, Status.STOPPED, Status.ENDED)
    for index in range(world.body_count):
        body = world.bodies[index]
        move(world.clock, body)
        if by_event and world.blocks > 1 and not body.shifted:
            for block in range(1, world.blocks):
                body.delay[block] = world.delay[block]
            shift(body, 1.0, world.blocks)
        if world.record.keeps_motion:
            keep_piece(world, body, 0.0)
    sample(world, inf, True)


@kernel
def read_states(world: World, vector: Array[float], order: int) -> None:
    """Write one row of the bodies' series, end to end."""
    for index in range(world.body_count):
        body = in_turn(world, index, order + 1)
        for i in range(body.kind.size):
            vector[body.column + i] = body.series[order * body.kind.width + i]
