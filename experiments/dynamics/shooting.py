"""Newton's method on a return map.

The unknown is not the state at the section, where a guard is at zero and the state may jump. It is
the state some lag later, in the middle of a smooth stretch. The map from there to the same lag
after the next return is smooth, and has the same multipliers. The derivative of the motion over
that time is the monodromy matrix, with the saltation of every event in it.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...core.errors import StickslipError
from ...core.motion import Floats, Ints, Motion
from ...core.scenario import Scenario
from ..resume import Point
from .legs import accuracy, leg, rate_at, scale_of, states_along
from .returns import Section, Strobe, leg_with_returns

ITERATIONS = 30
HALVINGS = 6


class NoReturn(StickslipError):
    """The motion from a guess does not come back."""


@dataclass(frozen=True)
class Problem:
    """Find a state that `returns` returns of `map` bring back.

    Attributes
    ----------
    kept
        The indices of the states that must come back; the others drift.
    scale
        The least size of each state, against which its failure to come back is measured.
    free
        The parameter that is unknown too, if any.
    """

    map: Section | Strobe
    returns: int
    autonomous: bool
    kept: Ints
    scale: Floats
    free: tuple[str, ...] = ()


@dataclass(frozen=True)
class Guess:
    """A point that may be on an orbit.

    Attributes
    ----------
    lag
        The time since the last return. With a `Strobe` it is counted in periods, so that it
        follows the parameters.
    period
        About how long all the returns take.
    """

    scenario: Scenario
    point: Point
    lag: float
    period: float


@dataclass(frozen=True)
class Loop:
    """The motion from a guess once around, with its derivatives. If it closes, it is an orbit.

    Attributes
    ----------
    guess
        With the period that the loop took.
    end
        The state after that period, then its derivatives at that fixed time by each state and
        free parameter.
    delay
        The derivatives of the period.
    """

    problem: Problem
    guess: Guess
    motion: Motion
    end: Floats
    delay: Floats

    @property
    def period(self) -> float:
        return self.guess.period

    @cached_property
    def samples(self) -> Floats:
        """The states and their derivatives along the loop."""
        return states_along(self.motion, self.period)

    @cached_property
    def amplitude(self) -> Floats:
        """How far each kept state ranges."""
        return np.asarray(np.ptp(self.samples[:, 0, self.problem.kept], axis=0))

    @cached_property
    def scale(self) -> Floats:
        """The size of each kept state."""
        least = self.problem.scale[self.problem.kept]
        if not self.amplitude.any():
            return least
        return np.maximum(scale_of(self.samples[:, 0, self.problem.kept]), least)

    @cached_property
    def residual(self) -> Floats:
        """By how much each kept state fails to come back."""
        return np.asarray((self.end[0] - self.guess.point.state)[self.problem.kept])

    @property
    def miss(self) -> float:
        """The largest residual, as a share of its state's size."""
        return float(np.abs(self.residual / self.scale).max())

    @property
    def monodromy(self) -> Floats:
        kept = self.problem.kept
        return np.asarray(self.end[1 + kept][:, kept].T)

    @cached_property
    def jacobian(self) -> Floats:
        """The derivative of the residual by the kept states, and then the free parameters."""
        kept, size = self.problem.kept, self.end.shape[1]
        rate = rate_at(self.motion, self.period)
        slopes = self.end[1:].T + np.outer(rate, self.delay)
        if isinstance(self.problem.map, Strobe):  # a longer period also starts the loop later
            later = self.delay * self.guess.lag / self.problem.returns
            slopes += np.outer(rate - rate_at(self.motion, 0) @ self.end[1 : 1 + size], later)
        slopes -= np.eye(*slopes.shape)
        return np.asarray(slopes[kept][:, [*kept, *range(size, len(self.delay))]])

    @cached_property
    def spectrum(self) -> tuple[NDArray[np.complex128], float | None]:
        """The multipliers that decide stability; and the trivial one along the flow, if any."""
        matrix = self.monodromy * self.scale / self.scale[:, None]
        along = rate_at(self.motion, 0)[self.problem.kept] / self.scale
        if not self.problem.autonomous or np.linalg.norm(along) * self.period < 1e-6:
            return np.linalg.eigvals(matrix).astype(complex), None
        # In a basis that starts along the flow, the matrix is block triangular.
        basis = np.linalg.qr(along[:, None], mode="complete")[0]
        matrix = basis.T @ matrix @ basis
        return np.linalg.eigvals(matrix[1:, 1:]).astype(complex), float(matrix[0, 0])

    @property
    def margin(self) -> float:
        """A multiplier this near the unit circle cannot be told from one on it."""
        return 1e-9 + 100 * accuracy(self.guess.scenario)

    @property
    def stability(self) -> str:
        """``stable``, ``unstable``, or ``neutral`` where the multipliers cannot tell."""
        multipliers = self.spectrum[0]
        if (np.abs(multipliers) < 1 - self.margin).all():
            return "stable"
        return "unstable" if (np.abs(multipliers) > 1 + self.margin).any() else "neutral"

    @property
    def closed(self) -> bool:
        """Whether this is an orbit: it ends as it began, and is no equilibrium on a section."""
        motion, tolerance = self.motion, 1e-9 + 1000 * accuracy(self.guess.scenario)
        first, last = motion.modes_at(motion.t_start + np.array([0, self.period]))
        shrunk = (
            isinstance(self.problem.map, Section)
            and (self.amplitude <= 1000 * tolerance * self.scale).all()
        )
        returned = len(self.return_times) == self.problem.returns
        return self.miss <= tolerance and returned and bool((first == last).all()) and not shrunk

    @cached_property
    def return_times(self) -> Floats:
        """When the loop returns, from its start."""
        chosen, count = self.problem.map, self.problem.returns
        if isinstance(chosen, Section):
            return chosen.times(self.motion)[:count]
        return (np.arange(1, count + 1) - self.guess.lag % 1) * self.period / count * chosen.edge

    @property
    def return_states(self) -> Floats:
        """The state at each return."""
        return self.motion.vectors(self.motion.t_start + self.return_times)[:, 0]

    @property
    def unknowns(self) -> Floats:
        """The kept states and the free parameters."""
        values = [self.guess.scenario.parameters[name] for name in self.problem.free]
        return np.append(self.guess.point.state[self.problem.kept], values)

    def moved(self, change: Floats) -> Guess:
        """The guess whose `unknowns` differ by `change`."""
        guess, kept, unknowns = self.guess, self.problem.kept, self.unknowns + change
        state = guess.point.state.copy()
        state[kept] = unknowns[: len(kept)]
        values = dict(zip(self.problem.free, unknowns[len(kept) :].tolist(), strict=True))
        scenario = guess.scenario.with_values(values) if values else guess.scenario
        return replace(guess, scenario=scenario, point=replace(guess.point, state=state))


def shoot(problem: Problem, guess: Guess) -> Loop:
    """Follow a guess once around.

    Raises
    ------
    StickslipError
        If the motion cannot start, cannot go on, or does not return.
    """
    scenario, chosen, count = guess.scenario, problem.map, problem.returns
    wrt, point = (*scenario.state_keys, *problem.free), guess.point.loosened(scenario)
    if isinstance(chosen, Strobe):
        once = chosen.period(scenario)
        point, period = replace(point, time=scenario.t_start + guess.lag * once), count * once
        motion = leg(scenario, point, period, wrt, switches=True)
        slopes = count * chosen.gradient(scenario, problem.free)
        delay, end = np.append(np.zeros_like(point.state), slopes), motion.final
    else:
        point = replace(point, time=scenario.t_start)
        motion = leg_with_returns(scenario, chosen, point, count, 1.25 * guess.period, wrt)
        if len(times := chosen.times(motion)) < count:
            raise NoReturn(f"the motion does not come back to {chosen.event}")
        period = times[count - 1] + guess.lag
        delay = motion.log.delay[np.searchsorted(motion.log.time, times[count - 1])]
        if motion.duration <= period:
            motion = leg(scenario, point, 1.01 * period, wrt, switches=True)
        end = motion.vectors(motion.t_start + period)[0]
    if motion.duration == 0 or motion.status not in ("finished", "failed"):
        raise NoReturn(f"the motion ends with the status {motion.status}")
    if not (np.isfinite(end).all() and np.isfinite(delay).all()):
        raise NoReturn("the motion has no finite derivative")
    return Loop(problem, replace(guess, point=point, period=period), motion, end, delay)


def newton(loop: Loop, normal: Floats | None = None, iterations: int = ITERATIONS) -> Loop:
    """The best loop that damped Newton steps reach; ask it whether it is `closed`.

    With a free parameter, every step is perpendicular to `normal`. Steps are those of least
    squares, since the orbits of a conservative system come in families.
    """
    exact = 1e-14 + 10 * accuracy(loop.guess.scenario)
    for _ in range(iterations):
        if loop.miss <= exact:
            break
        matrix, target = loop.jacobian / loop.scale[:, None], -loop.residual / loop.scale
        # A parameter's unit is the change that moves the residual by the size of the states.
        effects = np.linalg.norm(matrix[:, len(target) :], axis=0)
        units = np.append(loop.scale, 1 / np.where(effects > 0, effects, 1.0))
        if normal is not None:
            row = normal / np.linalg.norm(normal * units)
            matrix, target = np.vstack([matrix, row]), np.append(target, 0)
        step = units * np.linalg.lstsq(matrix * units, target, rcond=100 * exact)[0]
        better = _damped(loop, step)
        if better is None:
            break
        loop = better
    return loop


def _damped(loop: Loop, step: Floats) -> Loop | None:
    """The first of ever shorter steps that comes closer to closing."""

    def size(own: Loop) -> float:
        return float(np.linalg.norm(own.residual / loop.scale))

    for halvings in range(1 if loop.closed else HALVINGS):
        share = 0.5**halvings
        with suppress(StickslipError):
            trial = shoot(loop.problem, loop.moved(share * step))
            if size(trial) < (1 - share / 4) * size(loop):
                return trial
    return None


def smooth_middle(events: Floats, start: float, end: float) -> float:
    """The middle of the first long stretch without events. An early one has gathered less error."""
    edges = np.concatenate([[start], events[(start < events) & (events < end)], [end]])
    lengths = np.diff(edges)
    first = np.argmax(lengths >= lengths.max() / 2)
    return float(edges[first] + lengths[first] / 2)


def recentred(loop: Loop) -> Loop:
    """The same orbit from another point, if an event has come near its present one."""
    guess, chosen, period = loop.guess, loop.problem.map, loop.period
    events = loop.motion.log.time[loop.motion.log.time < period]
    if not len(events):
        return loop
    longest = np.diff(events, append=events[0] + period).max()
    if min(events[0], period - events[-1]) > longest / 8:
        return loop
    wait = smooth_middle(events, events[0], events[0] + period) % period
    if isinstance(chosen, Strobe):
        lag = (guess.lag + wait / chosen.period(guess.scenario)) % 1
    else:
        lag = wait - max([-guess.lag, *loop.return_times[loop.return_times < wait]])
    point = Point.at_end(leg(guess.scenario, guess.point, wait))
    return shoot(loop.problem, replace(guess, point=point, lag=lag))
