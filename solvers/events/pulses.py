"""The longest step that cannot pass over a pulse; `codegen.pulses` gives the reasoning."""

from math import inf, isfinite

from ..kernel.bodies import Body
from ..kernel.pointers import kernel
from ..kernel.tables import Argument
from ..kernel.world import World
from .guards import guard_series
from .roots import time_to_reach
from .schedule import evaluate

SHORTEST = 1e-13
"""Of the time so far. The clock could not resolve a pulse that needs shorter steps."""


@kernel
def resolving_step(world: World, body: Body, wait: float) -> float:
    """`wait`, shortened so that every argument of the body's mode stays within its bounds."""
    for i in range(body.mode.argument_count):
        argument = body.mode.arguments[i]
        if world.settings.classical or body.collocated or not argument.sampled_only:
            limit = _time_within_bounds(world, body, argument, wait)
            wait = min(wait, max(limit, SHORTEST * abs(world.clock.t)))
    return wait


@kernel
def _time_within_bounds(world: World, body: Body, argument: Argument, wait: float) -> float:
    scratch = world.scratch
    low = evaluate(world, argument.bounds, body, body)
    high, c = scratch.out[1], scratch.guard
    degree, trust = guard_series(world, argument.value, body, body, 0.0)
    if not (isfinite(c[0]) and low < c[0] < high) or trust <= 1e-9 * world.clock.elapsed:
        return inf  # a point without a series, or a branch that is not taken
    wait = min(wait, trust)
    time = min(
        time_to_reach(scratch, degree, low, wait), time_to_reach(scratch, degree, high, wait)
    )
    if argument.divides and time < wait and time_to_reach(scratch, degree, 0.0, wait) < wait:
        return inf
    # The high powers of a very short step's interpolant are rounding errors, and spoil the series.
    return (
        time
        if world.settings.classical and trust < 1e-4 * world.clock.elapsed
        else min(time, trust)
    )
