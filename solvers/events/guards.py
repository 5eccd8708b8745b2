"""When a body's transitions fire: the rules of `docs/architecture.md`, "What an event means"."""

from math import inf, isfinite

from ..kernel.bodies import Body, Watch
from ..kernel.constants import NO_FUNCTION, Action, Doubt, Past, Status
from ..kernel.pointers import call, inlined, kernel
from ..kernel.tables import Transition
from ..kernel.world import Clock, World
from .doubts import MOMENT, guard_error, is_approximate, is_real, note, note_near_miss
from .guard_series import departure, guard_series
from .resting import has_come_to_rest, resting_band, sliding_band
from .roots import BAND, just_before, keeps_sign, next_root, time_to_reach
from .schedule import evaluate, fail, holds, later, since

FIRES, ACCUMULATES = 1, 2
"""What a watch can be due for."""

HELD = 1e-12
"""Signs that hold u and v also hold u - v and abs(u), to this share of what they could change."""

SOONEST = 1e-3 * MOMENT
"""The share of the run after which a guard that cannot be judged yet is looked at again."""


POLE = 1e-10
"""A guard that doubles within this share of the run, and ever faster, is at a pole."""


@kernel
def watch_transitions(world: World, body: Body, wait: float, knot: int) -> float:
    """`wait`, shortened to the next root of a guard; or 0, with the action that is due.

    The root of the transition `knot` is known, and does not count.
    """
    mode = body.mode
    flip = fire = accumulate = -1
    world.scratch.clear = NO_FUNCTION
    for i in range(mode.transition_count):
        transition, watch = mode.transitions[i], body.watches[i]
        sliding = transition.slides >= 0 and body.series[transition.slides] != 0
        idle = transition.needs >= 0 and body.series[transition.needs] == 0
        if (transition.series_only and world.settings.classical) or sliding or idle:
            watch.due = watch.leaving = 0
            continue
        # Switches are listed first. Until one has flipped, what depends on it is not known.
        if transition.guard.values == world.scratch.clear and _is_plain(world, body, i):
            _watch_twin(world, body, transition, watch)
        elif flip < 0 or transition.flips or not (watch.fresh or transition.switched):
            own = _watch(world, body, i, wait)
            wait = wait if i == knot else own
        if watch.due == ACCUMULATES:
            accumulate = i
        elif watch.due and transition.flips:
            flip = i if flip < 0 else flip
        elif watch.due and fire < 0:
            fire = i
    if max(flip, fire, accumulate) < 0:
        return wait
    body.which = fire if fire >= 0 else flip if flip >= 0 else accumulate
    body.action = Action.FIRE if max(fire, flip) >= 0 else Action.ACCUMULATE
    return 0.0


@inlined
def _is_plain(world: World, body: Body, index: int) -> bool:
    """Whether a transition is a switch's flip, and its guard alone tells all about it."""
    transition, watch = body.mode.transitions[index], body.watches[index]
    special = transition.series_only or transition.inner >= 0 or world.step.following
    return transition.flips != 0 and not (special or watch.leaving or watch.fired or body.coupled)


@inlined
def _watch_twin(world: World, body: Body, transition: Transition, watch: Watch) -> None:
    """A switch has several flips with one guard. The first has found that it keeps off zero."""
    c = world.scratch.guard
    side = 1 if c[0] > 0 else -1
    watch.seen, watch.value, watch.slope = world.clock.instant, c[0], c[1]
    _judge(world, body, transition, watch, side, side, 0, 1)


@kernel
def _watch(world: World, body: Body, index: int, wait: float) -> float:
    clock, scratch = world.clock, world.scratch
    scratch.clear = NO_FUNCTION
    transition, watch, c = body.mode.transitions[index], body.watches[index], scratch.guard
    call(transition.noise, clock.t, world.parameters, body.series, body.series, c, c, c, 0)
    band = BAND * c[0] if c[0] < inf else 0.0
    if watch.projected == clock.instant:
        band += watch.displacement
    held = body.sliding != 0 and transition.flips != 0 and not transition.guard.loaded
    if held:
        reach = abs(world.engine.slide_matrix[0]) * clock.elapsed
        band = max(band, HELD * min(reach, 10.0), 4 * BAND * reach)
    elif body.sliding and not transition.flips:
        band = max(band, sliding_band(world, body, transition))
    touching = transition.may_rest and body.first_pair >= 0
    wide = resting_band(world, body, transition) if touching else 0.0
    degree, trust = guard_series(world, transition.guard, body, body, band)
    resting = touching and abs(c[0]) <= wide
    if resting:  # contacts hold it only up to the order of their series
        band, degree = max(band, wide), min(degree, body.degree)
    if not isfinite(c[0]):
        fail(world, Status.GUARD_NOT_FINITE, body.index, transition.label)
        return wait
    step, loaded = world.step, transition.guard.loaded and body.coupled
    if step.following and loaded:  # a step's polynomial has no loads, so only the flow can tell
        step.doubt = step.blind = 1
        return wait
    pole = _time_to_pole(world, degree)
    if pole < inf:
        watch.fresh = watch.at_pole = 1
        return min(wait, 16 * pole)
    if transition.series_only:  # the root of a level that crosses zero at speed has no series there
        trust = max(trust, SOONEST * clock.elapsed)
    wait = min(wait, trust)

    side = _side(world, body, transition, watch, band)
    lead, heading = 0, side
    if side == 0 and transition.series_only:  # such a root crosses with a slope, or not at all
        lead = int(degree > 0 and c[1] != 0)
        heading = lead if c[1] > 0 else -lead
    elif side == 0:
        limit = min(body.horizon, trust, body.next_guard if resting else inf)
        if held and world.settings.approximate:
            limit *= 0.2  # rounding errors reach the tolerance at the horizon
            wait = min(wait, limit)
        lead = departure(world, degree, band, limit)
        heading = 0 if lead == 0 else 1 if c[lead] > 0 else -1

    watch.slope = c[1] if degree > 0 else 0.0
    if transition.inner >= 0 and body.series[transition.inner] != 0:
        note(world, Doubt.NESTED, transition.label, 0.0)
    if step.following and watch.at_pole:
        watch.side, watch.fresh, watch.at_pole = heading, 0, 0
    if step.following:
        if heading != watch.side:
            step.doubt = step.blind = 1
            return wait
        step.doubt |= side == 0
        watch.leaving &= side == 0
    elif not _judge(world, body, transition, watch, side, heading, lead, degree):
        clear = 2 * heading * guard_error(world, body, transition)
        wait = min(wait, max(time_to_reach(scratch, degree, clear, wait), SOONEST * clock.elapsed))
    if world.settings.approximate and side != 0 and not transition.silent:
        note_near_miss(world, body, transition, degree, wait)
    filling = transition.series_only and watch.slope > 0
    if heading == 0 or watch.due or filling or not step.locates:
        return wait
    if side != 0 and degree > 0 and keeps_sign(c, degree, wait):
        if _is_plain(world, body, index):
            scratch.clear = transition.guard.values
        return wait
    root = next_root(c, degree, lead, band if lead == 0 else 0.0, wait, scratch.roots)
    if root < wait and lead == 0 and loaded:
        root = _insist(clock, watch, root)
    elif root < wait and lead == 0 and transition.guard.degree != 1:
        while c[degree] == 0:
            degree -= 1
        root = just_before(c, degree, root)
    return min(wait, root)


@kernel
def measure_projection(world: World, body: Body, done: bool) -> None:
    """Called before and after a body is put back on its contacts.

    That is no motion, so it must not take a guard back to before a crossing that has just fired.
    """
    for i in range(body.mode.transition_count if body.instant == world.clock.instant else 0):
        watch = body.watches[i]
        value = evaluate(world, body.mode.transitions[i].guard.values, body, body)
        if watch.projected != world.clock.instant:
            watch.projected, watch.displacement = world.clock.instant, 0.0
        if done and isfinite(value - watch.unprojected):
            watch.displacement += abs(value - watch.unprojected)
        watch.unprojected = value


@inlined
def _side(world: World, body: Body, transition: Transition, watch: Watch, band: float) -> int:
    """The sign of the guard in `scratch.guard`, or 0 where only an error keeps it from zero."""
    clock = world.clock
    value = world.scratch.guard[0]
    side = 0 if abs(value) <= band else 1 if value > 0 else -1
    compared = transition.flips and watch.seen == clock.instant  # a knot flips without a look
    moved = abs(value - watch.value) > 1e3 * band if compared else transition.switched != 0
    leapt = body.flipped == clock.instant and moved
    watch.seen, watch.value = clock.instant, value
    if watch.leaving and not (watch.fresh or leapt) and side != watch.side:
        return 0  # a solver's own error has put it on the side that the flow is leaving
    if body.instant != clock.instant:
        return side
    own = watch.fired and abs(abs(value) - watch.residual) <= band  # that error outlasts the event
    return 0 if own or abs(abs(value) - body.residual) <= band else side


@kernel
def _time_to_pole(world: World, degree: int) -> float:
    """About how soon a guard passes through infinity, if the clock can come no nearer to that."""
    c = world.scratch.guard
    if degree < 2 or not (c[0] * c[1] > 0 and abs(c[0]) < POLE * abs(c[1]) * world.clock.elapsed):
        return inf
    doubling = c[0] / c[1]
    return doubling if c[2] / c[1] * doubling > 0.6 and abs(c[0]) > 1e3 else inf


@kernel
def _insist(clock: Clock, watch: Watch, root: float) -> float:
    """Aim ever further beyond a root that comes no closer.

    A guard's band omits the rounding error inside its loads. The way to its root can then be too
    short to change any state.
    """
    stalled = 0 <= since(clock, watch.aim, watch.aim_low) < root and root > 0.75 * watch.distance
    watch.urge = 2 * watch.urge if stalled and root < 1e-6 * clock.elapsed else 1.0
    watch.aim, watch.aim_low = later(clock, watch.urge * root)
    watch.distance = root
    return watch.urge * root


@kernel
def _judge(
    world: World,
    body: Body,
    transition: Transition,
    watch: Watch,
    side: int,
    heading: int,
    lead: int,
    degree: int,
) -> bool:
    """Decide whether a guard has crossed, from where it is (`side`) and is going (`heading`).

    Returns false if that must wait until the guard is beyond the solver's error.
    """
    clock = world.clock
    direction = transition.direction
    watch.fired &= body.instant == clock.instant
    onwards = heading != 0 and heading == direction
    if transition.eager:
        if transition.flips and direction == 0:
            onwards = has_come_to_rest(clock, watch, side, heading)
        crossing = onwards and holds(world, transition.condition, body, body)
        watch.due = 0
    elif transition.series_only and side == 0:  # a tank's level, which may stay there
        crossing = watch.side > 0 and not (watch.fresh or watch.leaving or watch.fired)
        crossing &= holds(world, transition.condition, body, body)
    elif watch.fresh:
        spent = (watch.leaving or watch.fired) and watch.side == heading
        crossing = onwards and side == 0 and not spent
        if onwards and side != 0 and not (watch.fired or watch.at_pole or watch.due):
            crossing = _fires_past_zero(world, body, transition, watch)
    else:
        crossing = heading * watch.side < 0 if direction == 0 else onwards and heading != watch.side
        located = (
            is_approximate(world, body) and world.step.locates and body.instant != clock.instant
        )
        doubtful = crossing and located and not transition.silent
        if doubtful and not is_real(world, body, transition, degree, heading):
            return False

    if crossing:
        watch.due = FIRES
    elif watch.due != FIRES:
        # The reset stopped the crossing, yet the flow renews it: the limit of ever smaller hops.
        renewed = onwards or (direction == 0 and heading == watch.side)
        stuck = watch.fired and transition.steers and renewed and lead > 1
        watch.due = ACCUMULATES if stuck else 0
    if watch.due:
        overshot = side != 0 and body.instant != clock.instant
        watch.rate = world.scratch.guard[1] if lead == 1 or overshot else 0.0
        arrived = (side == 0 or overshot) and world.step.locates and not watch.at_pole
        watch.residual = abs(world.scratch.guard[0]) if arrived else 0.0

    if heading != 0:
        watch.side, watch.leaving = heading, side == 0
    elif watch.fresh and not (watch.fired and not transition.steers):
        watch.side = watch.leaving = 0
    watch.fresh = watch.at_pole = 0
    return True


@kernel
def _fires_past_zero(world: World, body: Body, transition: Transition, watch: Watch) -> bool:
    """The start or a jump has left a one-way guard beyond zero."""
    newly = watch.side != transition.direction
    if transition.past == Past.WARNS and newly and holds(world, transition.condition, body, body):
        note(world, Doubt.SKIPPED, transition.label, 0.0)
    return transition.past == Past.FIRES
