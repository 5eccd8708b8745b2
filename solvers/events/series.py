"""Each body's Taylor series in time: how it is made, and how it is moved."""

from math import inf

from ..kernel.bodies import Body
from ..kernel.constants import RANGES, SLOPES, SPARE, STARTS, Array
from ..kernel.lanes import LANES, Lanes, lane, lanes, no_lanes, put, times_plus
from ..kernel.pointers import call, inlined, kernel, offset, prefetch
from ..kernel.world import Clock, Settings, World
from .schedule import coefficient, evaluate, since, whole_run

BRIDGE = 1e-11
"""The share of the run over which a flow may be missing at a switch."""

CACHED_BODIES = 2000
"""The series of more bodies than this do not stay in the processor's cache."""


@kernel
def row(body: Body, k: int) -> Array[float]:
    return offset(body.series, k * body.kind.width)


@kernel
def in_turn(world: World, index: int, rows: int) -> Body:
    """One body of a pass over all. The first `rows` of a later one are sent for meanwhile."""
    if world.body_count > max(CACHED_BODIES, index + 8):
        ahead = world.bodies[index + 8]
        for i in range(0, rows * ahead.kind.width + 8, 8):  # eight numbers to a line of the cache
            prefetch(offset(ahead.series, i))
    return world.bodies[index]


@kernel
def set_degree(body: Body, degree: int) -> None:
    """Rows above the degree must be zero, for guards read them."""
    if degree < body.degree:
        width = body.kind.width
        for i in range((degree + 1) * width, (body.degree + 1) * width):
            body.series[i] = 0.0
    body.degree = degree


@kernel
def move(clock: Clock, body: Body) -> None:
    """Re-centre the series on the present."""
    move_rows(clock, body, body.degree)


@kernel
def move_rows(clock: Clock, body: Body, rows: int) -> None:
    """The same for its first rows. The others are spoilt."""
    dt = _step_to_now(clock, body)
    if dt != 0:
        columns = body.kind.moving if body.coupled else body.kind.size
        for low in range(min(rows, body.degree)):
            for k in range(body.degree - 1, low - 1, -1):
                this, above = row(body, k), row(body, k + 1)
                for i in range(columns):
                    this[i] += dt * above[i]


@kernel
def move_state(clock: Clock, body: Body) -> None:
    """Bring only the state to the present: the rest of the series is about to be replaced."""
    dt = _step_to_now(clock, body)
    if dt != 0:
        _evaluate(body, dt, body.kind.size, body.series)


@kernel
def _step_to_now(clock: Clock, body: Body) -> float:
    dt = since(clock, body.time, body.time_low)
    body.time, body.time_low = clock.now, clock.now_low
    body.horizon -= dt
    if dt == 0 or body.degree == 0:
        return 0.0
    widen_scale(body, dt)
    return dt


@kernel
def widen_scale(body: Body, dt: float) -> None:
    """A state that nears zero keeps the rounding error of the numbers it came from."""
    state, rate, scale = body.series, row(body, 1), body.scale
    for i in range(body.kind.states):
        fading = scale[i] if rate[i] == 0 else 0.5 * scale[i]
        scale[i] = max(fading, max(abs(state[i]), abs(rate[i] * dt)))
    if body.sized:
        _widen_speed_change(body, dt)
    elif body.kind.freedoms:
        start, widest = row(body, STARTS), row(body, RANGES)
        for i in range(body.kind.states):
            widest[i] = max(widest[i], abs(state[i] - start[i]))


@inlined
def _widen_speed_change(body: Body, dt: float) -> None:
    """The centre's columns of row `STARTS` hold its initial velocity."""
    rate, bend, start = row(body, 1), row(body, 2), row(body, STARTS)
    first = body.start_speed < 0
    body.start_speed = max(body.start_speed, 0.0)
    for i in range(body.kind.across, body.kind.along + 1 + body.kind.turns):
        if first:
            start[i] = rate[i]
            body.start_speed += abs(rate[i])
        body.speed_change = max(body.speed_change, abs(rate[i] + 2 * bend[i] * dt - start[i]))


@kernel
def _evaluate(body: Body, dt: float, columns: int, values: Array[float]) -> None:
    """Horner's rule for the first columns."""
    for i in range(0, columns, LANES):
        value = lanes(offset(row(body, body.degree), i))
        for k in range(body.degree - 1, -1, -1):
            value = times_plus(value, dt, lanes(offset(row(body, k), i)))
        _put(value, offset(values, i), columns - i)


@inlined
def _put(value: Lanes, place: Array[float], most: int) -> None:
    if most >= LANES:
        put(value, place)
    else:
        for i in range(most):
            place[i] = lane(value, i)


@kernel
def look_ahead(body: Body, dt: float) -> None:
    """Write the first row as it will be after `dt` to row `SPARE`, and its rates to `SLOPES`."""
    ahead, states = row(body, SPARE), body.kind.states
    for i in range(0, states, LANES):
        value, slope = lanes(offset(row(body, body.degree), i)), no_lanes()
        for k in range(body.degree - 1, -1, -1):
            slope = times_plus(slope, dt, value)
            value = times_plus(value, dt, lanes(offset(row(body, k), i)))
        _put(value, offset(ahead, i), states - i)
        _put(slope, offset(row(body, SLOPES), i), states - i)
    for i in range(states, body.kind.width):
        ahead[i] = body.series[i]
    if body.collocated and body.coupled:
        _evaluate(body, dt, body.kind.moving, ahead)


@kernel
def integrate_order(world: World, body: Body, k: int) -> None:
    """Row k + 1 of the series, from order k of the flow."""
    coefficient(world, body.mode.flow, k, body, body, world.scratch.own, _work_of(world, body))


@kernel
def _work_of(world: World, body: Body) -> Array[float]:
    return body.work if world.expansion.expanding else world.scratch.work


@kernel
def shift(body: Body, sign: float, blocks: int) -> None:
    """Add the motion during the last event's delay to the derivatives, or take it away.

    Adding before an event and taking away after it, at the new rates, is the saltation matrix.
    """
    kind, state, rate = body.kind, body.series, row(body, 1)
    for block in range(1, blocks):
        delay = sign * body.delay[block]
        for i in range(kind.states):
            state[block * kind.states + i] += delay * rate[i]
        for i in range(kind.size, kind.size + kind.inputs):
            state[block * kind.inputs + i] += delay * rate[i]
    body.shifted = sign > 0


@kernel
def expand(world: World, body: Body) -> bool:
    """The series of a body on which no other acts; whether it is truncated, and needs a horizon."""
    flow = body.mode.flow
    world.counts.evaluations += 1
    body.broken = body.jumped = 0
    if body.shifted:
        set_degree(body, max(body.degree, 1))
        integrate_order(world, body, 0)
        if _is_finite(body, 1, 1, body.kind.states):
            shift(body, -1.0, world.blocks)
    if flow.polynomial != 0:
        set_degree(body, flow.polynomial_degree)
        evaluate(world, flow.polynomial, body, body)
        body.horizon = whole_run(world.settings)
        if not _is_finite(body, 0, body.degree, body.kind.size):
            body.horizon = give_up(world.settings, body)
        return False
    set_degree(body, world.expansion.order)
    if body.mode.jets[world.expansion.order] != 0:
        evaluate(world, body.mode.jets[world.expansion.order], body, body)
        return True
    world.expansion.looped += 1
    world.expansion.looped_mode, world.expansion.looped_order = (
        body.mode_index,
        world.expansion.order,
    )
    integrate_order(world, body, 0)
    t, p, series, work = world.clock.t, world.parameters, body.series, _work_of(world, body)
    for k in range(1, world.expansion.order):
        call(flow.term, t, p, series, series, work, work, work, k)
    return True


@kernel
def give_up(settings: Settings, body: Body) -> float:
    """A flow that is not finite is no failure yet: the body may leave its mode at once."""
    set_degree(body, 0)
    body.broken = 1
    return whole_run(settings)


@kernel
def keep_rates(clock: Clock, body: Body) -> None:
    """Before a switch flips, keep the rates in the second spare row, for `bridge`."""
    if not body.broken:
        body.flipped = clock.instant
        for i in range(body.kind.size):
            row(body, SPARE + 1)[i] = row(body, 1)[i] if body.degree > 0 else 0.0


@kernel
def bridge(world: World, body: Body) -> float:
    """Leave a point at which only the other branch of a choice has a value, as in sin(t)/t.

    That branch's rates carry the body over a very short time, which is returned.
    """
    set_degree(body, 1)
    for i in range(body.kind.size):
        row(body, 1)[i] = row(body, SPARE + 1)[i]
    body.broken, body.horizon = 0, BRIDGE * world.clock.elapsed
    world.counts.bridging = 1
    return body.horizon


@kernel
def _is_finite(body: Body, first: int, last: int, columns: int) -> bool:
    """Of some rows."""
    finite = True
    for k in range(first, last + 1):
        for i in range(columns):
            finite &= abs(row(body, k)[i]) < inf
    return finite
