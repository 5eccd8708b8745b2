"""The stage equations of Radau collocation, and Newton's method for them.

With Z for the states' changes at the nodes and D for the matrix that differentiates on those, they
are D Z / h = f(y + Z). A group's states lie in one vector, with a block more for each derivative.
The derivatives obey linear equations with the states' own Jacobian, so one iteration serves all.
"""

from math import copysign, inf, sqrt

from ..contact.linear import clear, copy, dot, factorise_scaled, substitute
from ..events.series import row
from ..events.truncation import larger
from ..kernel.constants import PADDED, SPARE, STAGES, TINY, Array
from ..kernel.lanes import LANES, lanes, no_lanes, put, times_plus
from ..kernel.pointers import EPSILON, inlined, kernel, offset
from ..kernel.steps import Collocation
from ..kernel.world import World
from .defect import evaluate_spare_rows
from .shifted import factorise_shifted, substitute_shifted

REAL = STAGES - 1
"""The place of the one real eigenvalue, after the complex ones' real and imaginary parts."""

RESOLVED = 1000 * EPSILON
"""A difference of this share of a rate's terms has three digits."""

ITERATIONS = 12

CONVERGED = 0.03
"""The share of the tolerance that Newton's method may leave."""


@kernel
def read_row(world: World, k: int, vector: Array[float]) -> None:
    """Copy one row of every member's series to a vector over the group."""
    own, first = world.collocation, 0
    for m in range(own.member_count):
        body = world.bodies[own.members[m]]
        for block in range(world.blocks):
            values = offset(row(body, k), block * body.kind.states)
            copy(offset(vector, block * own.states + first), values, body.kind.states)
        first += body.kind.states


@kernel
def write_row(world: World, k: int, vector: Array[float]) -> None:
    own, first = world.collocation, 0
    for m in range(own.member_count):
        body = world.bodies[own.members[m]]
        for block in range(world.blocks):
            values = offset(row(body, k), block * body.kind.states)
            copy(values, offset(vector, block * own.states + first), body.kind.states)
        first += body.kind.states


@kernel
def flow_at(world: World, time: float, change: Array[float], rates: Array[float]) -> None:
    """The flow after `time`, at the start plus `change`. `rates` may be the same array."""
    own, clock = world.collocation, world.clock.t
    for i in range(own.size):
        rates[i] = own.start[i] + change[i]
    write_row(world, SPARE, rates)
    world.clock.t += time
    evaluate_spare_rows(world, own.members, own.member_count, own.pair_count)
    world.clock.t = clock
    read_row(world, SPARE + 1, rates)
    world.counts.evaluations += 1


@kernel
def find_jacobian(world: World, step: float) -> None:
    """By differences. It only steers the iteration, so its errors do not reach the solution."""
    own = world.collocation
    n, nudge, rates = own.states, own.change, own.rates
    clear(nudge, own.size)
    flow_at(world, 0.0, nudge, own.slope)
    for j in range(n):
        size = abs(own.start[j])
        if size == 0:
            size = max(abs(own.guess[j]) * step, abs(own.slope[j]) * step, TINY)
        while True:
            nudge[j] = (own.start[j] + sqrt(EPSILON) * size) - own.start[j]
            flow_at(world, 0.0, nudge, rates)
            # A state at zero has no size, so its nudge shrinks until its rate changes little.
            large = abs(rates[j] - own.slope[j]) > 1e-4 * abs(own.slope[j]) > 0
            if not (own.start[j] == 0 and large and size > TINY):
                break
            size *= 1e-3
        _write_column(own, j)
    for j in range(n):
        _renew_lost_column(world, j, step)
    world.counts.jacobians += 1


@kernel
def _renew_lost_column(world: World, j: int, step: float) -> None:
    """A state that is all but zero needs a larger nudge, or its rate's other terms swamp it."""
    own = world.collocation
    n, nudge = own.states, own.change
    resolved, used = RESOLVED * size_of_terms(own, j, 0), sqrt(EPSILON) * abs(own.start[j])
    if 0 < used < resolved * step and abs(own.jacobian[j * n + j]) * used < resolved:
        nudge[j] = copysign(resolved * step, own.start[j])
        flow_at(world, 0.0, nudge, own.rates)
        _write_column(own, j)


@inlined
def _write_column(own: Collocation, j: int) -> None:
    """From the `rates` with state j nudged by its `change`, which is then taken back."""
    for i in range(own.states):
        own.jacobian[i * own.states + j] = (own.rates[i] - own.slope[i]) / own.change[j]
    own.change[j] = 0.0


@inlined
def size_of_terms(own: Collocation, state: int, block: int) -> float:
    """Of the rate of a state, or of one of its derivatives, as far as the Jacobian shows them."""
    n = own.states
    terms = abs(own.slope[block * n + state])
    for k in range(n):
        terms += abs(own.jacobian[state * n + k] * own.start[block * n + k])
    return terms


@kernel
def spectral_radius(own: Collocation) -> float:
    """By power iteration. Taking an even number of rounds measures a complex pair too.

    It would overlook a fast state that has died away, so each state's own rate of decay counts too.
    """
    n, x, y, growth = own.states, own.vector, offset(own.vector, own.states), 1.0
    for i in range(n):
        x[i] = (1 + i / n) * (abs(own.start[i]) + TINY)
    for turn in range(6):
        size = TINY
        for i in range(n):
            y[i] = dot(offset(own.jacobian, i * n), x, n)
            size = max(size, abs(y[i]))
        for i in range(n):
            x[i] = y[i] / size
        growth *= sqrt(size) if turn >= 4 else 1.0
    for i in range(n):
        growth = max(growth, -own.jacobian[i * n + i])
    return growth


@kernel
def factorise_stages(world: World, step: float) -> None:
    """Factorise eigenvalue / h - J: for the real eigenvalue, and for one of each complex pair."""
    own = world.collocation
    n, matrix, shifts = own.states, own.factors, own.vector
    for i in range(STAGES):
        shifts[i] = own.eigenvalues[i] / step
    for i in range(n * n):
        matrix[i] = -own.jacobian[i]
    for i in range(n):
        matrix[i * n + i] += shifts[REAL]
    _scale_rows(own, own.change)
    factorise_scaled(matrix, own.pivots, n, own.change)
    factorise_shifted(own.jacobian, shifts, own.pivots, n, offset(matrix, n * n))
    world.counts.factorisations += 1
    world.counts.effort += 20 + n * n * n // 100


@kernel
def _scale_rows(own: Collocation, scales: Array[float]) -> None:
    """By the size of their terms, which keeps a large state's rounding errors from a small one.

    That is Skeel's scaling (J. ACM 26, 1979).
    """
    n = own.states
    for i in range(n):
        scales[i] = abs(own.slope[i]) + TINY
        for j in range(n):
            scales[i] += abs(own.factors[i * n + j] * own.start[j])


@kernel
def solve_stages(world: World, step: float) -> bool:
    """Improve `stages` until they solve their equations; return False if they do not converge."""
    own, before = world.collocation, inf
    for turn in range(ITERATIONS):
        for i in range(STAGES):
            stage, rates = offset(own.stages, i * own.size), offset(own.rates, i * own.size)
            flow_at(world, own.nodes[i + 1] * step, stage, rates)
        size = 0.0
        for block in range(world.blocks):
            size = larger(size, _correct(own, step, block * own.states))
        contraction = size / before
        if size < CONVERGED or (turn > 0 and size * contraction < CONVERGED * (1 - contraction)):
            return True
        if size == inf or (turn > 1 and contraction > 0.7):  # or else rounding errors allow no more
            return size < 1
        before = size
    return False


@kernel
def _correct(own: Collocation, step: float, first: int) -> float:
    """One Newton step for one block of the vector; its size in tolerances."""
    n, size, real, largest = own.states, own.size, own.change, 0.0
    product, modes = own.vector, offset(own.vector, PADDED)
    for column in range(n):
        _multiply(own.differences, offset(own.stages, first + column), size, product)
        for i in range(STAGES):
            product[i] = own.rates[i * size + first + column] - product[i] / step
        _multiply(own.to_modes, product, 1, offset(modes, column * PADDED))
        real[column] = modes[column * PADDED + REAL]
    substitute(own.factors, own.pivots, n, real)
    substitute_shifted(offset(own.factors, n * n), own.pivots, n, modes)
    for column in range(n):
        modes[column * PADDED + REAL] = real[column]
        _multiply(own.from_modes, offset(modes, column * PADDED), 1, product)
        change = 0.0
        for i in range(STAGES):
            own.stages[i * size + first + column] += product[i]
            change = larger(change, abs(product[i]))
        largest = larger(largest, change / own.tolerance[first + column])
    return largest


@inlined
def _multiply(columns: Array[float], x: Array[float], stride: int, product: Array[float]) -> None:
    """A matrix over the stages, given by its `PADDED` columns, times every `stride`-th of `x`."""
    low = middle = high = no_lanes()
    for j in range(STAGES):
        column, factor = offset(columns, j * PADDED), x[j * stride]
        low = times_plus(lanes(column), factor, low)
        middle = times_plus(lanes(offset(column, LANES)), factor, middle)
        high = times_plus(lanes(offset(column, 2 * LANES)), factor, high)
    put(low, product)
    put(middle, offset(product, LANES))
    put(high, offset(product, 2 * LANES))


@kernel
def interpolate(nodes: Array[float], c: Array[float], step: float) -> None:
    """Turn the values at the nodes into the coefficients of powers of time.

    Divided differences keep the polynomial true to the values, where an inverse matrix would not
    (Bjorck and Pereyra, 1970).
    """
    for low in range(STAGES):
        for i in range(STAGES, low, -1):
            c[i] = (c[i] - c[i - 1]) / (nodes[i] - nodes[i - low - 1])
    for low in range(STAGES - 1, 0, -1):
        for i in range(low, STAGES):
            c[i] -= nodes[low] * c[i + 1]
    factor = 1.0
    for k in range(1, STAGES + 1):
        factor /= step
        c[k] *= factor
