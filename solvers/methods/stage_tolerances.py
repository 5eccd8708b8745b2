"""The tolerances of an implicit step, which lie above what rounding errors do to it."""

from math import copysign, inf

from ..contact.linear import clear, substitute
from ..events.roots import BAND
from ..events.schedule import noise_at
from ..kernel.bodies import Body
from ..kernel.constants import IMPLICIT_RTOL, STAGES, TINY, Role
from ..kernel.pointers import EPSILON, kernel, offset
from ..kernel.world import World
from .defect import JITTER, scatter
from .stages import REAL, flow_at, size_of_terms


@kernel
def find_rate_noise(world: World) -> None:
    """The rounding errors of the flow that its Jacobian cannot show: of time, and within terms."""
    own, first = world.collocation, 0
    clear(own.change, own.size)
    flow_at(world, JITTER * abs(world.clock.t), own.change, own.rate_noise)
    for column in range(own.size):
        noise = abs(own.rate_noise[column] - own.slope[column]) * BAND / JITTER
        own.rate_noise[column] = noise if noise < inf else 0.0
    for m in range(own.member_count):
        body = world.bodies[own.members[m]]
        if body.mode.noise != 0:
            _add_terms(world, body, first)
        first += body.kind.states


@kernel
def _add_terms(world: World, body: Body, first: int) -> None:
    for j in range(body.kind.states):
        body.scratch[j] = abs(body.series[j])
    noise_at(world, body.mode.noise, body)
    for j in range(body.kind.states):
        is_force = body.kind.implicit and body.kind.roles[j] == Role.SPEED
        if not is_force and world.scratch.out[j] < inf:
            world.collocation.rate_noise[first + j] += BAND * world.scratch.out[j]


@kernel
def find_noise(world: World, step: float) -> None:
    """What the flow's rounding errors do to each state in a step.

    A state's own stiffness damps them, but not along a slow motion in which fast terms cancel.
    Passing them through the step's linear system shows that.
    """
    own, first = world.collocation, 0
    other_signs = offset(own.change, own.size)
    n, damping = own.states, own.eigenvalues[REAL] / step
    for m in range(own.member_count):
        body = world.bodies[own.members[m]]
        for i in range(body.kind.size):
            block, j = i // body.kind.states, i % body.kind.states
            column, slopes = block * n + first + j, offset(own.jacobian, (first + j) * n)
            terms = size_of_terms(own, first + j, block)
            own.change[column] = BAND * terms
            other_signs[column] = own.change[column] * (1 - 2 * ((first + j) % 2))
            own.noise[column] = 16 * EPSILON * terms + body.rate_noise[j] + own.rate_noise[column]
            own.noise[column] /= damping + abs(slopes[first + j])
        first += body.kind.states
    for block in range(2 * world.blocks):
        substitute(own.factors, own.pivots, n, offset(own.change, block * n))
    for column in range(own.size):
        passed = max(abs(own.change[column]), abs(other_signs[column]))
        own.noise[column] = max(own.noise[column], passed)


@kernel
def set_tolerances(world: World) -> None:
    """Relative to each state's size over the step, and above what rounding does to it."""
    own, rtol, first = world.collocation, max(world.settings.rtol, IMPLICIT_RTOL), 0
    for m in range(own.member_count):
        body = world.bodies[own.members[m]]
        for block in range(world.blocks):
            for j in range(body.kind.states):
                i, column = block * body.kind.states + j, block * own.states + first + j
                size = abs(own.start[column])
                for k in range(STAGES):
                    size = max(size, abs(own.start[column] + own.stages[k * own.size + column]))
                floor = body.tolerance[i] if body.emerging[i] or size == 0 else TINY
                own.tolerance[column] = body.atol[i] + rtol * size + own.noise[column] + floor
        first += body.kind.states


@kernel
def allow_for_states(world: World) -> None:
    """Add to the derivatives' noise what errors of the states, at their tolerance, do to them."""
    own = world.collocation
    n, change = own.states, own.change
    clear(change, own.size)
    for j in range(n):
        change[j] = copysign(own.tolerance[j], scatter(world.counts.evaluations + j))
    flow_at(world, 0.0, change, change)
    for column in range(n, own.size):
        change[column] -= own.slope[column]
    for block in range(1, world.blocks):
        substitute(own.factors, own.pivots, n, offset(change, block * n))
    for column in range(n, own.size):
        own.noise[column] += abs(change[column]) if abs(change[column]) < inf else 0.0
    set_tolerances(world)
