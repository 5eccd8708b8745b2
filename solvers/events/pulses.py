"""The longest step that cannot pass over a pulse; `codegen.pulses` gives the reasoning."""

from math import inf, isfinite

from ..kernel.bodies import Body
from ..kernel.pointers import kernel
from ..kernel.tables import Argument
from ..kernel.world import World
from .guard_series import guard_series
from .roots import time_to_reach
from .schedule import evaluate

SHORTEST = 1e-13
"""Of the time so far. The clock could not resolve a pulse that needs shorter steps."""

FINE = 1e-12
"""Of the way to an argument's bound: the detail below which its series need not follow it."""


@kernel
def resolving_step(world: World, body: Body, wait: float) -> float:
    """`wait`, shortened so that every argument of a body's mode and links stays within bounds."""
    for i in range(body.mode.argument_count):
        wait = _resolving(world, body.mode.arguments[i], body, body, wait)
    own = world.scratch.own
    for i in range(body.link_count if body.link_arguments else 0):
        link = world.links[body.links[i]]
        first, second = world.bodies[link.first], world.bodies[link.second]
        world.scratch.own = link.constants
        for j in range(link.coupling.argument_count):
            wait = _resolving(world, link.coupling.arguments[j], first, second, wait)
    world.scratch.own = own
    return wait


@kernel
def _resolving(world: World, argument: Argument, a: Body, b: Body, wait: float) -> float:
    if argument.sampled_only and not (world.settings.classical or a.collocated or b.collocated):
        return wait
    limit = _time_within_bounds(world, argument, a, b, wait)
    return min(wait, max(limit, SHORTEST * abs(world.clock.t)))


@kernel
def _time_within_bounds(world: World, argument: Argument, a: Body, b: Body, wait: float) -> float:
    scratch = world.scratch
    low = evaluate(world, argument.bounds, a, b)
    high, c = scratch.out[1], scratch.guard
    value = evaluate(world, argument.value.values, a, b)
    band = FINE * max(min(high - value, value - low), 0.0)
    degree, trust = guard_series(world, argument.value, a, b, band)
    if not (isfinite(c[0]) and low < c[0] < high) or trust <= 1e-9 * world.clock.elapsed:
        return inf  # a point without a series, or a branch that is not taken
    wait = min(wait, trust)
    time = min(
        time_to_reach(scratch, degree, low, wait), time_to_reach(scratch, degree, high, wait)
    )
    if argument.divides and time < wait and time_to_reach(scratch, degree, 0.0, wait) < wait:
        return inf
    # The high powers of a very short step's interpolant are rounding errors, and spoil the series.
    interpolated = world.settings.classical and not argument.value.stateless
    return time if interpolated and trust < 1e-4 * world.clock.elapsed else min(time, trust)
