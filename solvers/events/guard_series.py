"""The series of a guard along the motion, and how long it holds."""

from math import inf, isfinite

from ..kernel.bodies import Body
from ..kernel.constants import ORDER, SPARE, TINY
from ..kernel.pointers import EPSILON, call, inlined, kernel
from ..kernel.tables import Formula
from ..kernel.world import World
from .roots import BAND, leading
from .schedule import coefficient, whole_run
from .series import look_ahead, row
from .truncation import shrinkage, trusted

FEW_TERMS = 8

STEP_OFF = 1e-10
"""The share of the time so far by which a run leaves a point where a series tells nothing."""


@inlined
def guard_series(world: World, guard: Formula, a: Body, b: Body, band: float) -> tuple[int, float]:
    """Write a guard's series along the bodies' motion; its degree, and how long it holds."""
    c, top = world.scratch.guard, max(a.degree, b.degree)
    loaded = guard.loaded and (a.coupled or b.coupled)
    if guard.polynomial != 0 and (top <= 2 or guard.stateless) and not loaded:
        t, p = world.clock.t, world.parameters
        call(guard.polynomial, t, p, a.series, b.series, world.scratch.own, c, c, 0)
        return guard.polynomial_degree, inf
    # The inputs of an implicit step are polynomials like its states, and have no order missing.
    return _general_series(world, guard, a, b, band, loaded != 0 and not a.collocated)


@kernel
def _general_series(
    world: World, guard: Formula, a: Body, b: Body, band: float, loaded: bool
) -> tuple[int, float]:
    c, top = world.scratch.guard, max(a.degree, b.degree, 1)
    exact = not loaded and 0 <= guard.degree * top <= ORDER
    degree = guard.degree * top if exact else top - 1 if loaded else ORDER
    for k in range(degree + 1):
        c[k] = coefficient(world, guard, k, a, b, world.scratch.own, world.scratch.work)
        if not isfinite(c[k]):
            degree, exact = k - 1, False
            break
    if exact:
        return degree, inf
    if degree < 2:  # a point with no series, such as the tip of a cone
        return max(degree, 0), STEP_OFF * world.clock.elapsed
    order = degree
    while degree > 0 and c[degree] == 0:
        degree -= 1
    ends = degree < max(order - 3, 1)
    if ends:
        step = min(a.horizon, b.horizon)
    else:
        step = min(a.horizon, b.horizon, abs(c[(degree + 1) // 2] / c[degree]) ** (2.0 / degree))
    size = max(abs(c[0]), abs(c[1]) * step, abs(c[2]) * step * step)
    tolerance = max(0.25 * band, (world.settings.rtol if loaded else EPSILON) * size, 1e-200)
    if ends:
        step = inf
    else:
        while degree > 2 and abs(c[degree]) > tolerance / TINY:  # close to a point without a series
            order = degree = degree - 1
        last, previous, middle = abs(c[degree]), abs(c[degree - 1]), abs(c[(degree + 1) // 2])
        step = trusted(last / tolerance, previous / tolerance, middle / tolerance, degree)
        if max(a.first_pair, b.first_pair) >= 0 and step < STEP_OFF * world.clock.elapsed:
            # Forces that cancel do so exactly at some orders and not at others, which is no growth.
            plain = trusted(last / tolerance, previous / tolerance, 0.0, degree)
            step = min(plain, STEP_OFF * world.clock.elapsed)
    moved, longer = 0, step
    for _ in range(0 if loaded else 100):
        ahead = min(step, a.horizon, b.horizon)
        excess = _excess(world, guard, a, b, degree, ahead, tolerance)
        if excess == 0 < moved and _moved(a) + _moved(b) < moved:
            return degree, longer  # only a state's last digit can take a guard off a root of zero
        if excess <= 1e4:  # rounding errors ahead may well exceed those of the present
            break
        moved, longer, step = _moved(a) + _moved(b), ahead, ahead * shrinkage(excess, order)
    return degree, step


@kernel
def _moved(body: Body) -> int:
    """How many of its states differ from the present ones in the row that looks ahead."""
    count = 0
    for i in range(body.kind.states):
        count += row(body, SPARE)[i] != body.series[i]
    return count


@kernel
def stays_clear(world: World, guard: Formula, a: Body, b: Body, wait: float) -> bool:
    """Whether a few terms, checked at the end of `wait`, show that a guard stays positive."""
    c, power, previous = world.scratch.guard, 1.0, inf
    c[0] = coefficient(world, guard, 0, a, b, world.scratch.own, world.scratch.work)
    room = c[0]
    for k in range(1, FEW_TERMS + 1):
        if not room > 0:
            return False
        c[k] = coefficient(world, guard, k, a, b, world.scratch.own, world.scratch.work)
        power *= wait
        term = abs(c[k]) * power
        room -= term
        if k > 2 and term + previous < 0.02 * room:
            return _excess(world, guard, a, b, k, wait, 0.02 * room) <= 1
        previous = term
    return False


@kernel
def _excess(
    world: World, guard: Formula, a: Body, b: Body, degree: int, dt: float, tolerance: float
) -> float:
    """By how many tolerances a guard's series misses the guard itself after `dt`."""
    look_ahead(a, dt)
    if b.index != a.index:
        look_ahead(b, dt)
    p, out, first, second = world.parameters, world.scratch.out, row(a, SPARE), row(b, SPARE)
    t = world.clock.t + dt
    call(guard.values, t, p, first, second, world.scratch.own, out, world.scratch.work, 0)
    value, size = 0.0, 0.0
    for k in range(degree, -1, -1):
        value = value * dt + world.scratch.guard[k]
        size = size * dt + abs(world.scratch.guard[k])
    return abs(value - out[0]) / (tolerance + EPSILON * size)


@kernel
def departure(world: World, degree: int, band: float, limit: float) -> int:
    """The power by which a guard that is zero leaves zero; 0 if it stays."""
    power = 1.0
    for k in range(1, degree + 1):  # a zero may have no scale, but its rates have rounding errors
        power *= min(limit, whole_run(world.settings))
        band = max(band, BAND * BAND * abs(world.scratch.guard[k]) * power)
    # A parabola dips a quarter as far as its linear term grows, and a touch must not count.
    return leading(world.scratch.guard, degree, 8 * band, limit)
