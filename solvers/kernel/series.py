"""Each body's Taylor series in time: how it is made, how far it holds, and how it is moved."""

from math import inf, isfinite

from .basics import coefficient, evaluate, fail, since
from .layout import Array, Body, Status, World
from .machine import EPSILON, kernel, offset

STIFF_STEPS = 20_000
"""So many steps in a row that are bound by stability, with many more to come, mean stiffness."""

SHORT_STEPS = 2_000
"""So many steps in a row that are too short for the clock mean a singularity."""


@kernel
def row(body: Body, k: int) -> Array[float]:
    return offset(body.series, k * body.kind.width)


@kernel
def set_degree(body: Body, degree: int) -> None:
    """Rows above the degree must be zero, for guards read them."""
    if degree < body.degree:
        width = body.kind.width
        for i in range((degree + 1) * width, (body.degree + 1) * width):
            body.series[i] = 0.0
    body.degree = degree


@kernel
def move(world: World, body: Body) -> None:
    """Re-centre the series on the present."""
    dt = _step_to_now(world, body)
    if dt != 0:
        columns = body.kind.moving if body.coupled else body.kind.size
        for low in range(body.degree):
            _horner(body, dt, low, columns)


@kernel
def move_state(world: World, body: Body) -> None:
    """Bring only the state to the present: the rest of the series is about to be replaced."""
    dt = _step_to_now(world, body)
    if dt != 0:
        _horner(body, dt, 0, body.kind.size)


@kernel
def _step_to_now(world: World, body: Body) -> float:
    dt = since(world, body.time, body.time_low)
    body.time, body.time_low = world.now, world.now_low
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


@kernel
def _horner(body: Body, dt: float, low: int, columns: int) -> None:
    for k in range(body.degree - 1, low - 1, -1):
        this, above = row(body, k), row(body, k + 1)
        for i in range(columns):
            this[i] += dt * above[i]


@kernel
def integrate_order(world: World, body: Body, k: int) -> None:
    """Row k + 1 of the series, from order k of the flow."""
    work = body.work if world.expanding else world.work
    coefficient(world, body.mode.flow, k, body, body, world.impulse, work)
    above, factor = row(body, k + 1), 1.0 / (k + 1)
    for i in range(body.kind.size):
        above[i] = world.out[i] * factor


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
def expand(world: World, body: Body) -> None:
    """The series of a body on which no other acts."""
    flow = body.mode.flow
    world.evaluations += 1
    body.broken = 0
    if body.shifted:
        set_degree(body, max(body.degree, 1))
        integrate_order(world, body, 0)
        if isfinite(_sum(row(body, 1), body.kind.states)):
            shift(body, -1.0, world.blocks)
    if flow.polynomial != 0:
        set_degree(body, flow.polynomial_degree)
        evaluate(world, flow.polynomial, body, body)
        body.horizon = 2 * max(world.duration, world.span)
        total = 0.0
        for k in range(body.degree + 1):
            total += _sum(row(body, k), body.kind.size)
        if not isfinite(total):
            body.horizon = _break(world, body)
        return
    set_degree(body, world.order)
    for k in range(world.order):
        integrate_order(world, body, k)
    body.horizon, stiff = reach(world, body)
    check_progress(world, body, stiff)


@kernel
def _break(world: World, body: Body) -> float:
    """A flow that is not finite is no failure yet: the body may leave its mode at once."""
    set_degree(body, 0)
    body.broken = 1
    return world.span


@kernel
def _sum(values: Array[float], count: int) -> float:
    total = 0.0
    for i in range(count):
        total += values[i]
    return total


@kernel
def _size(world: World, body: Body, k: int) -> float:
    """The largest coefficient of order k, in units of its state's tolerance; or infinity."""
    state, values, largest = body.series, row(body, k), 0.0
    for i in range(body.kind.size):
        size = abs(values[i]) / (world.atol + world.rtol * abs(state[i]))
        if not size <= largest:
            largest = size if size < inf else inf
    return largest


@kernel
def reach(world: World, body: Body) -> tuple[float, bool]:
    """How long a truncated series holds, and whether stability and not accuracy decides that."""
    top = body.degree
    if _size(world, body, top) + _size(world, body, top - 1) == inf:
        # Overflow, or a point with no series, as where x**1.5 starts: use the orders that exist.
        top = -1
        while _size(world, body, top + 1) < inf:
            top += 1
        if top < 1:
            return _break(world, body), False
        set_degree(body, top)
    while top > 0 and _size(world, body, top) == 0:
        top -= 1
    last = _size(world, body, top)
    if top == 0 or (top < body.degree - 3 and last > 1e-200):
        # The series seems to end. Only a look from elsewhere can tell that from, say, t**30.
        longest = max(world.span, world.now) / 50
        body.stride = min(max(16 * body.stride, 1e-5 * world.span), longest)
        return body.stride, False
    middle = _size(world, body, (top + 1) // 2)
    step = trusted(last, _size(world, body, top - 1), middle, top)
    return step, world.rtol < 1e-5 and middle * step ** ((top + 1) // 2) < 300


@kernel
def trusted(last: float, previous: float, middle: float, top: int) -> float:
    """The step over which the two highest terms, in units of the tolerance, stay below one.

    It also keeps the terms from growing, lest a pulse that is still tiny be stepped over.
    """
    step = last ** (-1.0 / top)
    if top > 2 and previous * step ** (top - 1) > 1:
        step = previous ** (-1.0 / (top - 1))
    if top > 2 and 0 < middle < last * (0.5 * step) ** (top // 2):
        step = 2 * (middle / last) ** (1.0 / (top // 2))
    return step


@kernel
def check_progress(world: World, body: Body, stiff: bool) -> None:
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
