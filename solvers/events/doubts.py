"""What an adaptive solver's own error can do to events: invent them, hide them, or reorder them.

The functions here read the series of a guard in `world.scratch.guard`.
"""

from ..kernel.bodies import Body
from ..kernel.constants import DOUBTS, Doubt
from ..kernel.pointers import kernel
from ..kernel.tables import Transition
from ..kernel.world import World
from .roots import BAND, leading, next_root, value_at
from .schedule import evaluate, holds, noise_at, whole_run

TOLERANCES = 100
"""A state may be wrong by so many times the tolerance, since the errors of steps add up."""

MOMENT = 1e-9
"""The share of a run below which no solver with a tolerance tells times apart."""


@kernel
def note(world: World, doubt: int, label: int, wait: float) -> None:
    """Keep the first time at which a transition gave cause for a warning."""
    slot = DOUBTS * label + doubt
    if world.outcome.doubts[slot] < 0:
        world.outcome.doubts[slot] = world.clock.now + wait
        world.outcome.doubted = 1


@kernel
def is_approximate(world: World, body: Body) -> bool:
    """Whether the body's motion is held to a tolerance: it is not exact, nor in fixed steps."""
    if world.settings.classical:
        return world.step.adaptive != 0
    return body.mode.flow.polynomial == 0 or body.coupled != 0


@kernel
def _step(world: World, body: Body) -> float:
    return world.step.length if world.settings.classical else body.horizon


@kernel
def guard_error(world: World, body: Body, transition: Transition) -> float:
    """How wrong a guard may be, if each state is as wrong as the solver allows."""
    for i in range(body.kind.states):
        size = max(abs(body.series[i]), body.scale[i])
        body.scratch[i] = TOLERANCES * (body.atol[i] + world.settings.rtol * size) / BAND
    return BAND * noise_at(world, transition.noise, body)


@kernel
def is_real(world: World, body: Body, transition: Transition, degree: int, heading: int) -> bool:
    """Whether the flow carries a guard across zero, where the solver has put it there.

    A guard that only decays to zero is not carried across. One that would turn back within the
    error is taken to be, with a warning.
    """
    c, error = world.scratch.guard, guard_error(world, body, transition)
    if abs(c[0]) > error:
        return True
    first = heading * c[1] if degree > 0 else 0.0
    second = 2 * heading * c[2] if degree > 1 else 0.0
    third = 6 * heading * c[3] if degree > 2 else 0.0
    if first * _step(world, body) > error and first * first > -2 * second * error:
        return True
    if _escapes(world, degree, heading, error):
        return True
    noise = evaluate(world, transition.noise, body, body)
    swings = first > 0 and first**3 > abs(third) * (10 * BAND * noise) ** 2  # beyond rounding
    oscillates = swings and _oscillates(heading * c[0], first, second, third)
    if oscillates and holds(world, transition.condition, body, body):
        note(world, Doubt.MARGINAL, transition.label, 0.0)
    return oscillates


@kernel
def _oscillates(value: float, first: float, second: float, third: float) -> bool:
    """Whether g'' = p g' + q g, fitted to a guard's derivatives, has complex roots."""
    determinant = first * first - value * second
    p = (first * second - value * third) / determinant
    q = (first * third - second * second) / determinant
    return abs(determinant) > 0.01 * first * first and p * p < -4 * q * (1 - 1e-3)


@kernel
def _escapes(world: World, degree: int, heading: int, error: float) -> bool:
    """Whether a guard grows beyond its error before any term can turn it back."""
    c, power = world.scratch.guard, 1.0
    for k in range(1, degree + 1):  # at a multiple root the error is of a higher order too
        power *= MOMENT * world.clock.elapsed
        error = max(error, abs(c[k]) * power)
    lead = leading(c, degree, error, 1e6 * whole_run(world.settings))
    if lead == 0:
        return False
    time = (error / abs(c[lead])) ** (1.0 / lead)
    against = 0.0
    for k in range(1, lead + 1):
        against = max(against, -heading * c[k] * time**k)
    return against < 1e-3 * error and (lead <= 3 or abs(c[lead - 1]) < 1e-3 * abs(c[lead]) * time)


@kernel
def note_near_miss(
    world: World, body: Body, transition: Transition, degree: int, wait: float
) -> None:
    """Warn where a guard, along a step, turns back so near zero that it may have crossed."""
    c, slope = world.scratch.guard, world.scratch.shifted
    if (
        degree < 2
        or c[0] * c[1] >= 0
        or transition.direction * c[0] > 0
        or not is_approximate(world, body)
    ):
        return
    for k in range(degree):
        slope[k] = (k + 1) * c[k + 1]
    apex = next_root(slope, degree - 1, 0, 0.0, wait, world.scratch.roots)
    if apex < wait:
        error = guard_error(world, body, transition)
        ends = max(abs(c[0]), abs(value_at(c, degree, min(wait, _step(world, body)))))
        near = abs(value_at(c, degree, apex)) < 0.1 * error and ends > 10 * error
        if near and holds(world, transition.condition, body, body):
            if world.step.following:  # an interpolant may wave where the motion does not
                world.step.doubt = 1
            else:
                note(world, Doubt.MARGINAL, transition.label, apex)


@kernel
def note_ties(world: World, body: Body, firing: Transition) -> None:
    """Warn where another transition is within the solver's error of firing first."""
    for i in range(body.mode.transition_count):
        other, watch = body.mode.transitions[i], body.watches[i]
        if watch.due or watch.fired or watch.leaving or other.silent or watch.side == 0:
            continue
        if not (firing.acts or other.acts) or other.direction == watch.side:
            continue
        distance = abs(evaluate(world, other.guard.values, body, body))
        near = (
            distance
            <= 0.1 * guard_error(world, body, other)
            < abs(watch.slope) * world.clock.elapsed
        )
        if near and watch.slope * watch.side < 0 and holds(world, other.condition, body, body):
            note(world, Doubt.TIED, other.label, 0.0)
