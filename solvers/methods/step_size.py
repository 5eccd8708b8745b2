"""How far a truncated series holds.

Its last terms give an estimate. They cannot see what begins at a higher power, as a start from
rest often does, so the end of every step is then held against the flow itself.
"""

from math import inf

from ..contact.forces import prepare
from ..contact.margins import watch_pair
from ..contact.sliding import solve_order
from ..events.record import keep_forces
from ..events.schedule import fail
from ..events.series import give_up, integrate_order, look_ahead, row, set_degree
from ..events.truncation import LOOKS_PER_SPAN, shrinkage, trusted
from ..runtime.constants import ORDER, SLOPES, SPARE, Array, Status
from ..runtime.layout import Body, World
from ..runtime.pointers import EPSILON, kernel

STIFF_STEPS = 20_000
"""So many steps in a row that are bound by stability, with many more to come, mean stiffness."""

SHORT_STEPS = 2_000
"""So many steps in a row that are too short for the clock mean a singularity."""

NOISE = 1e-12
"""A relative defect below this may be the flow's own rounding error."""

SOLVED_NOISE = 1e-14


@kernel
def choose_step(world: World, members: Array[int], count: int, pairs: int) -> None:
    """Choose the step size of one body, or of `world.group` with its number of pairs.

    The step ends at the contacts' first guard. Beyond that their forces may have no series.
    """
    horizon, stiff, broken, degree = inf, False, 0, ORDER
    for i in range(count):
        body = world.bodies[members[i]]
        own, bound = _estimate(world, body)
        broken, degree = broken | body.broken, min(degree, body.degree)
        if own < horizon:
            horizon, stiff = own, bound
    step = horizon
    if pairs and not broken:
        for i in range(count):
            world.bodies[members[i]].horizon = horizon
        step = watch_group(world, degree, horizon)
    if not (world.classical or broken or world.engine.review_count):
        allowed = max(10.0, NOISE / world.rtol)
        for _ in range(100):
            excess = _defect(world, members, count, step)
            # Where the flow has no value just ahead, a guard may mark that very edge.
            if excess <= allowed or (excess == inf and step < 16 * EPSILON * world.now):
                break
            horizon = step = step * shrinkage(excess, degree)
    for i in range(count):
        world.bodies[members[i]].horizon, world.bodies[members[i]].next_guard = horizon, step
    _check_progress(world, world.bodies[members[0]], stiff and not pairs)


@kernel
def watch_group(world: World, degree: int, wait: float) -> float:
    """`wait`, shortened to the first guard of the group's pairs, whose forces are recorded."""
    group = world.group
    for i in range(group.pair_count):
        wait = watch_pair(world, world.engine.pairs[group.pairs[i]], degree, wait)
    wait = max(wait, EPSILON * world.now, 1e-100)
    if world.record.keeps_motion and not world.engine.review_count:
        for i in range(group.pair_count):
            keep_forces(world, world.engine.pairs[group.pairs[i]], max(degree - 1, 0), wait)
    return wait


@kernel
def _absolute_tolerance(world: World, body: Body) -> float:
    """States that solved forces keep at zero have those forces' rounding errors."""
    solved = body.first_pair >= 0 or body.kind.implicit or body.sliding
    return max(world.atol, SOLVED_NOISE) if solved else world.atol


@kernel
def _defect(world: World, members: Array[int], count: int, step: float) -> float:
    """The error at the end of a step, in tolerances, from how the series' slope misses the flow."""
    clock = world.clock
    world.clock += step
    for i in range(count):
        look_ahead(world.bodies[members[i]], step)
    _turn_to_spare_rows(world, members, count, 1)
    if world.bodies[members[0]].coupled:
        if world.group.solves:
            prepare(world, False)
        solve_order(world, 0)
    else:
        integrate_order(world, world.bodies[members[0]], 0)
    _turn_to_spare_rows(world, members, count, -1)
    world.clock = clock

    worst = 0.0
    for i in range(count):
        body = world.bodies[members[i]]
        state, flow, slope = row(body, SPARE), row(body, SPARE + 1), row(body, SLOPES)
        atol, share = _absolute_tolerance(world, body), step / (body.degree + 1)
        for j in range(body.kind.states):
            tolerance = atol + world.rtol * max(abs(state[j]), abs(body.series[j]))
            worst = _larger(worst, abs(slope[j] - flow[j]) * share / tolerance)
    return worst


@kernel
def _turn_to_spare_rows(world: World, members: Array[int], count: int, sign: int) -> None:
    for i in range(count):
        body = world.bodies[members[i]]
        body.series = row(body, sign * SPARE)


@kernel
def _larger(largest: float, size: float) -> float:
    """NaN counts as infinity."""
    return largest if size <= largest else size if size < inf else inf


@kernel
def _size(world: World, body: Body, k: int) -> float:
    """The largest coefficient of order k, in units of its state's tolerance; or infinity."""
    state, values, largest = body.series, row(body, k), 0.0
    atol = _absolute_tolerance(world, body)
    for i in range(body.kind.size):
        largest = _larger(largest, abs(values[i]) / (atol + world.rtol * abs(state[i])))
    return largest


@kernel
def _stands_still(body: Body, k: int) -> bool:
    still = True
    for i in range(body.kind.states):
        still &= row(body, k)[i] == 0
    return still


@kernel
def _estimate(world: World, body: Body) -> tuple[float, bool]:
    """How long a series seems to hold, and whether stability and not accuracy decides that."""
    top = body.degree
    last, previous = _size(world, body, top), _size(world, body, top - 1)
    if not 0 < last + previous < inf:
        if last + previous == inf:
            # Overflow, or no series, as where x**1.5 starts: use the orders that exist.
            top = -1
            while _size(world, body, top + 1) < inf:
                top += 1
            if top < 1:
                return give_up(world, body), False
            if _size(world, body, top) ** (-1.0 / top) < 1e-25 * world.span:
                top = 1  # a straight line leaves such a point sooner
            set_degree(body, top)
        while top > 0 and _size(world, body, top) == 0:
            top -= 1
        last, previous = _size(world, body, top), _size(world, body, max(top - 1, 0))
        if top == 0 or (top < body.degree - 3 and last > 1e-200):
            return max(world.span, world.now) / LOOKS_PER_SPAN, False
    elif last == 0:
        top, last, previous = top - 1, previous, _size(world, body, top - 2)
    middle = _size(world, body, (top + 1) // 2)
    if world.blocks > 1 and _stands_still(body, (top + 1) // 2):
        middle = 0.0  # derivatives that have died away say nothing of what the states may do
    step = trusted(last, previous, middle, top)
    return step, world.rtol < 1e-5 and middle * step ** ((top + 1) // 2) < 300


@kernel
def _check_progress(world: World, body: Body, stiff: bool) -> None:
    world.effort += 10
    if world.classical:
        return
    short = body.horizon < EPSILON * world.now
    world.short_steps = world.short_steps + 1 if short else 0
    if world.short_steps > SHORT_STEPS:
        fail(world, Status.STEP_COLLAPSED, body.index, 0)
    world.stiff_steps = world.stiff_steps + 1 if stiff else max(world.stiff_steps - 1, 0)
    remaining = 0.0 if world.open_ended else world.duration - world.now
    if world.stiff_steps > STIFF_STEPS and remaining > 10 * STIFF_STEPS * body.horizon:
        fail(world, Status.STIFF, body.index, 0)
