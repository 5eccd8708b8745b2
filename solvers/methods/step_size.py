"""The step size of a Taylor series, from its last terms.

Tolerances follow each state's own size. The contacts' forces and slips limit a step as the states
do. The last terms cannot see what begins at a higher power, as a start from rest often does, so
`defect` then checks the end of the step.
"""

from math import inf, sqrt

from ..contact.margins import watch_pair
from ..contact.pairs import force_scale, slip_speed
from ..events.record import keep_forces
from ..events.schedule import fail, whole_run
from ..events.series import give_up, row, set_degree
from ..events.truncation import FEWEST_TERMS, larger, trusted, valid_for
from ..kernel.bodies import Body
from ..kernel.constants import ORDER, TINY, Array, Grip, Role, Status
from ..kernel.contacts import Pair
from ..kernel.pointers import EPSILON, kernel, offset
from ..kernel.world import World
from .collocation import GROWTH, WORTHWHILE
from .defect import checked_step, line_share
from .singular import step_across, time_to_singularity

STIFF_STEPS = 20_000
"""So many steps in a row that are bound by stability, with many more to come, mean stiffness."""

SHORT_STEPS = 2_000
"""So many steps in a row that are too short for the clock mean a singularity."""

FIRST_TICKS = 64
"""The shortest first step of the implicit method, in rounding errors of the clock."""

OFF_A_ROOT = EPSILON ** (1 / 3)
"""The share of the step that the states allow, at which their derivatives leave a root exactly."""

LEAST_NORMAL = 2.0**-1022
"""Below this a double loses digits, so not even a state that grows from there is held closer."""

SOLVED = 512 * EPSILON
"""The least tolerance of a force, which is the solution of a linear system."""


@kernel
def choose_step(world: World, members: Array[int], count: int, pairs: int) -> None:
    """Choose the step size of one body, or of `world.group` with its number of pairs.

    The step ends at the contacts' first guard. Beyond that their forces may have no series.
    """
    settings = world.settings
    horizon, stiff, broken, degree = inf, False, 0, ORDER
    largest = _largest_state(world, members, count)
    if pairs or world.bodies[members[0]].sliding:
        horizon = _cut_where_forces_end(world, members, count, pairs)
    for i in range(count):
        body = world.bodies[members[i]]
        own, bound = _estimate(world, body, largest)
        broken, degree = broken | body.broken, min(degree, body.degree)
        if own < horizon:
            horizon, stiff = own, bound
    if degree == 1 and _tries_implicit(world, members, count):
        return
    step = horizon
    across = 0
    if pairs and not broken:
        singular = time_to_singularity(world, horizon, stiff)
        if singular < 16 * horizon:  # rounding errors alone keep a step to a sixth of the way
            across = step_across(world, degree, 2 * singular, largest)
        if across:
            degree, horizon = across, 2 * singular
        elif settings.classical or horizon < 1.5 * singular:
            horizon = min(horizon, singular / 2)
        for i in range(0 if across else pairs):
            horizon = _pair_step(world, world.engine.pairs[world.group.pairs[i]], degree, horizon)
        for i in range(count):
            world.bodies[members[i]].horizon = horizon
        step = watch_group(world, degree, horizon)
    # A classical solver answers for the states, but cannot know of the forces that hold them.
    checked = (not settings.classical or pairs or world.bodies[members[0]].sliding) and not across
    if checked and not (broken or world.engine.review_count or (pairs and world.group.outdated)):
        shorter = checked_step(world, members, count, pairs, degree, step, largest)
        if shorter < step and _leaves_a_root(world, members, count):
            shorter = max(OFF_A_ROOT * shorter, min(shorter, 16 * EPSILON * world.clock.elapsed))
        if shorter < step:
            horizon = step = shorter
    for i in range(count):
        body = world.bodies[members[i]]
        body.horizon, body.next_guard, body.line = horizon, step, step if degree == 1 else 0.0
    for i in range(0 if settings.classical else count):
        _note_stiffness(world.bodies[members[i]], stiff)
    _check_progress(world, world.bodies[members[0]], stiff and not pairs)


@kernel
def _cut_where_forces_end(world: World, members: Array[int], count: int, pairs: int) -> float:
    """Near a root of zero the series of a force may overflow, though it holds the states still.

    Return the longest step: at first a few ticks, if too few terms are left to judge one by.
    """
    orders = top = world.bodies[members[0]].degree
    for i in range(pairs):
        pair = world.engine.pairs[world.group.pairs[i]]
        for r in range(pair.contact.rows if pair.pressed else 0):
            orders = _finite_orders(pair.rows[r].forces, 1, orders)
        for g in range(pair.contact.friction_count if pair.pressed else 0):
            orders = _finite_orders(pair.grips[g].bounds, 1, orders)
    for i in range(count):
        body = world.bodies[members[i]]
        for j in range(body.mode.surface_count if body.sliding else 0):
            share = offset(body.series, body.mode.surfaces[j].share)
            orders = _finite_orders(share, body.kind.width, orders)
    for i in range(count if orders < top else 0):
        set_degree(world.bodies[members[i]], orders)
    tick = max(EPSILON * world.clock.elapsed, world.bodies[members[0]].line)
    return 16 * tick if orders < min(top, FEWEST_TERMS) else inf


@kernel
def _finite_orders(series: Array[float], stride: int, orders: int) -> int:
    """`orders`, less the last ones that have no value. One is always left."""
    while orders > 1 and not abs(series[(orders - 1) * stride]) < 1 / TINY:
        orders -= 1
    return orders


@kernel
def _leaves_a_root(world: World, members: Array[int], count: int) -> bool:
    """Whether a switch has just flipped in a flow with a root, as where Hertz's contact begins.

    The series then lacks that term altogether, and its derivatives lack more than its defect shows.
    """
    leaves = False
    for i in range(0 if world.settings.classical else count):
        body = world.bodies[members[i]]
        leaves |= body.kind.has_roots != 0 and body.flipped == world.clock.instant
    return leaves


@kernel
def _tries_implicit(world: World, members: Array[int], count: int) -> bool:
    """A series overflows where it has none, but also under a stiffness beyond the clock's reach."""
    overflowed = False
    for i in range(count):
        body = world.bodies[members[i]]
        overflowed |= body.overflowed == world.clock.instant and body.tried != world.clock.instant
    if world.settings.classical or not overflowed:
        return False
    for i in range(count):
        body = world.bodies[members[i]]
        body.overflowed, body.implicit_step = (
            world.clock.instant,
            FIRST_TICKS * EPSILON * world.clock.elapsed,
        )
    world.group.outdated = 1
    return True


@kernel
def _note_stiffness(body: Body, stiff: bool) -> None:
    body.stiff_steps = body.stiff_steps + 1 if stiff else max(body.stiff_steps - 1, 0)
    switches = stiff and body.stiff_steps >= body.switch_after
    body.collocated, body.implicit_step = 0, GROWTH * body.horizon * switches


@kernel
def watch_group(world: World, degree: int, wait: float) -> float:
    """`wait`, shortened to the first guard of the group's pairs, whose forces are recorded."""
    group = world.group
    least = min(wait, max(EPSILON * max(world.clock.now, abs(world.clock.t)), 1e-100))
    for i in range(group.pair_count):
        if not group.outdated:
            wait = watch_pair(world, world.engine.pairs[group.pairs[i]], degree, wait)
    wait = max(wait, least)
    if world.record.keeps_motion and not (world.engine.review_count or group.outdated):
        for i in range(group.pair_count):
            keep_forces(world, world.engine.pairs[group.pairs[i]], max(degree - 1, 0), wait)
    return wait


@kernel
def _pair_step(world: World, pair: Pair, degree: int, step: float) -> float:
    """`step`, shortened to where the series of a pair's forces, bounds and slips all hold."""
    rtol = max(world.settings.rtol, SOLVED)
    for r in range(pair.contact.rows if pair.pressed else 0):
        own = pair.rows[r]
        step = valid_for(own.forces, degree - 1, force_scale(world, pair, r), rtol, step)
    for g in range(pair.contact.friction_count if pair.pressed else 0):
        friction, grip = pair.contact.frictions[g], pair.grips[g]
        scale = force_scale(world, pair, friction.first)
        step = valid_for(grip.bounds, degree - 1, scale, rtol, step)
        if grip.status == Grip.STARTING or grip.status == Grip.SLIPPING:
            for r in range(friction.first, friction.first + friction.size):
                own = pair.rows[r]
                size = max(slip_speed(pair, g), own.noise / rtol, scale * own.mobility * step)
                step = valid_for(own.speeds, degree, size, rtol, step)
    return step


@kernel
def _largest_state(world: World, members: Array[int], count: int) -> float:
    largest = 0.0
    for i in range(count):
        body = world.bodies[members[i]]
        for j in range(body.kind.size):
            largest = max(largest, abs(body.series[j]))
    return largest


@kernel
def _estimate(world: World, body: Body, largest: float) -> tuple[float, bool]:
    """How long a series seems to hold, and whether stability and not accuracy decides that.

    A state near zero is as large as it gets within the step, so the two are found in turn.
    """
    for i in range(body.kind.states):
        body.rate_noise[i] *= 0.5  # so that it follows a motion that dies away
    _set_tolerances(world, body, largest, 0.0)
    step, stiff = _from_last_terms(world, body)
    for _ in range(4):
        if body.degree < 2 or not _set_tolerances(world, body, largest, step):
            break
        step, stiff = _from_last_terms(world, body)
    return step, stiff


@kernel
def _set_tolerances(world: World, body: Body, largest: float, step: float) -> bool:
    """Set each state's tolerance for a step; return True if any has changed by much.

    A state that leaves zero only at a high order has no size of its own yet. Until it has one, it
    is held to the square of the rounding error in the largest state. A root near zero magnifies
    rounding errors, so where one cuts the series short, or links may feed one, no state is held
    closer than that error itself. Speeds that forces are solved for have those forces' rounding
    errors, and pass them on to the coordinates.
    """
    state, rate, bend = body.series, row(body, 1), row(body, 2)
    floor, changed = max(EPSILON * EPSILON * largest, TINY), False
    rough = body.kind.has_roots and (
        body.linked or body.degree < world.expansion.order or _is_cut(body)
    )
    floor = max(floor, EPSILON / 16 * largest * rough)
    solved = body.first_pair >= 0 or body.kind.implicit
    least = EPSILON / 16 * _largest_coordinate(body) if solved else 0.0
    for i in range(body.kind.size):
        own = world.settings.rtol * max(
            abs(state[i]), abs(rate[i]) * step, abs(bend[i]) * step * step
        )
        if state[i] == 0:
            body.emerging[i] = rate[i] == 0 and bend[i] == 0
            for k in range(3, body.degree // 2 + 1):
                own = max(own, world.settings.rtol * abs(row(body, k)[i]) * step**k)
        elif own > floor:
            body.emerging[i] = 0
        floored = rough or body.emerging[i] or own == 0 or step == 0
        grows = (state[i] > 0) == (rate[i] > 0)
        tolerance = body.atol[i] + max(own, floor if floored else LEAST_NORMAL if grows else TINY)
        if i < body.kind.states and body.kind.under_root[i]:  # or it would never arrive at zero
            tolerance += EPSILON * (
                body.scale[i] / 16 + (state[i] * rate[i] < 0) * abs(rate[i]) * world.clock.now
            )
        role = body.kind.roles[i % body.kind.states]
        if body.sliding or (solved and role == Role.SPEED):
            tolerance += body.rate_noise[i % body.kind.states] * step
        elif role == Role.COORDINATE:
            tolerance += least
        changed |= not 1e-3 < tolerance / body.tolerance[i] < 1e3 and _has_tail(body, i)
        body.tolerance[i] = tolerance
    return changed


@kernel
def _is_cut(body: Body) -> bool:
    """Whether the last order of a series has no value."""
    size = 0.0
    for i in range(body.kind.states):
        size += abs(row(body, body.degree)[i])
    return not size < inf


@kernel
def _largest_coordinate(body: Body) -> float:
    largest = 0.0
    for i in range(body.kind.states):
        if body.kind.roles[i] == Role.COORDINATE:
            largest = max(largest, abs(body.series[i]))
    return largest


@kernel
def _has_tail(body: Body, i: int) -> bool:
    return row(body, body.degree)[i] != 0 or row(body, max(body.degree - 1, 0))[i] != 0


@kernel
def _size(body: Body, k: int) -> float:
    """The largest coefficient of order k, in units of its state's tolerance; or infinity."""
    values, largest, plain = row(body, k), 0.0, 0.0
    for i in range(body.kind.size):
        largest = max(largest, abs(values[i]) / body.tolerance[i])
        plain = larger(plain, abs(values[i]))
    return min(largest, 1 / TINY) if plain < inf else inf


@kernel
def _singularity(body: Body, top: int) -> float:
    """About how far ahead the point lies that limits the series; negative if it lies behind."""
    last, previous, worst = row(body, top), row(body, top - 1), 0
    for i in range(body.kind.states):
        worst = i if abs(last[i]) > abs(last[worst]) else worst
    return previous[worst] / last[worst]


@kernel
def _size_of_states(body: Body, k: int) -> float:
    """Like `_size`, without the derivatives."""
    largest = 0.0
    for i in range(body.kind.states):
        largest = max(largest, abs(row(body, k)[i]) / body.tolerance[i])
    return min(largest, 1 / TINY)


@kernel
def _from_last_terms(world: World, body: Body) -> tuple[float, bool]:
    top = body.degree
    last, previous = _size(body, top), _size(body, top - 1)
    if not 0 < last + previous < inf:
        if last + previous == inf:
            # Overflow, or no series, as where x**1.5 starts: use the orders that exist.
            top = -1
            while _size(body, top + 1) < inf:
                top += 1
            if top < 1:
                return give_up(world.settings, body), False
            while top > 1 and _size(body, top) >= 1 / TINY:
                top -= 1
            tick = 16 * EPSILON * world.clock.elapsed * line_share(world)
            if top == 1 or -FIRST_TICKS * EPSILON * tick < _singularity(body, top) < 0:
                set_degree(body, 1)  # a straight line leaves such a point in a tick of the clock
                body.overflowed = world.clock.instant
                # The end of a long level line might be right by chance, so it starts short.
                longest = max(sqrt(EPSILON) * world.clock.elapsed, 16 * body.line)
                return min(max(tick, 1 / _size(body, 1)), longest, whole_run(world.settings)), False
            set_degree(body, top)
        while top > 0 and _size(body, top) == 0:
            top -= 1
        last, previous = _size(body, top), _size(body, max(top - 1, 0))
        if top == 0 or (top < body.degree - 3 and last > 1e-200):
            return whole_run(world.settings), False
    elif last == 0:
        top, last, previous = top - 1, previous, _size(body, top - 2)
    middle = _size(body, (top + 1) // 2)
    if world.blocks > 1 and _size_of_states(body, (top + 1) // 2) == 0:
        middle = 0.0  # derivatives that have died away say nothing of what the states may do
    # What forces hold, or has only begun to move, is still at some orders and not at others.
    even = body.first_pair < 0 and not (body.linked and body.degree < world.expansion.order)
    step = min(trusted(last, previous, middle * even, top), whole_run(world.settings))
    for i in range(body.kind.size if last >= 1 / TINY else 0):  # `_size` has cut it off
        step = min(step, body.tolerance[i] ** (1 / top) / abs(row(body, top)[i]) ** (1 / top))
    # Where accuracy decides, the terms fall evenly: the middle one is 1/sqrt(rtol) tolerances.
    # Only the states tell, since their rounding errors keep stirring up a stiff derivative.
    if world.blocks > 1:
        middle = _size_of_states(body, (top + 1) // 2)
    uneven = middle * step ** ((top + 1) // 2) < world.settings.rtol ** (-1 / 3)
    return step, uneven or _is_stirred(body, top)


@kernel
def _is_stirred(body: Body, top: int) -> bool:
    """Whether the last terms are those of a decay that is far faster than its state's own motion.

    Rounding errors renew such a decay at every step, and may keep it far above the tolerance.
    """
    worst, last, half = 0, row(body, top), top // 2
    for i in range(1, body.kind.states):
        if abs(last[i]) * body.tolerance[worst] > abs(last[worst]) * body.tolerance[i]:
            worst = i
    if half < 4 or not last[worst] * row(body, top - 1)[worst] < 0:
        return False
    decay = -top * last[worst] / row(body, top - 1)[worst]
    again = -half * row(body, half)[worst] / row(body, half - 1)[worst]
    is_exponential = abs(again - decay) < 0.1 * decay
    return is_exponential and decay * abs(body.series[worst]) > WORTHWHILE * abs(
        row(body, 1)[worst]
    )


@kernel
def _check_progress(world: World, body: Body, stiff: bool) -> None:
    settings, counts = world.settings, world.counts
    counts.effort += 10
    if settings.classical:
        return
    short = body.horizon < EPSILON * world.clock.now
    counts.short_steps = counts.short_steps + 1 if short else 0
    if counts.short_steps > SHORT_STEPS:
        fail(world, Status.STEP_COLLAPSED, body.index, 0)
    counts.stiff_steps = counts.stiff_steps + 1 if stiff else max(counts.stiff_steps - 1, 0)
    remaining = 0.0 if settings.open_ended else settings.duration - world.clock.now
    if counts.stiff_steps > STIFF_STEPS and remaining > 10 * STIFF_STEPS * body.horizon:
        fail(world, Status.STIFF, body.index, 0)
