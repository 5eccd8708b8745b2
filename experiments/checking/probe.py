"""The cheapest check of a batch's row: one more solution by the kernel, as far as a budget goes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.motion import Batch, Floats, Ints, Motion
from ...core.scenario import Scenario
from ...core.settings import Settings
from ...solvers.registry import EVENT, resolve
from ...solvers.runtime.system import system_of
from ...solvers.splitting.split import Split, split_of
from ...storage.estimate import ROUNDING, TRUSTED
from .difference import GOLDEN, Difference, Solution, is_late
from .instability import UNDERFLOW, is_examined
from .maps import nudged
from .second import AMPLIFIED, Problem, compiled, is_most_exact, recut, refined
from .sizes import SIX_DIGITS, shared
from .starts import last_bits_moved
from .window import CLOSING, Window, can_restart, last_window, limited, states_and_sizes
from .work import NUMPY_PASS, PROBE, Work

SHARES = np.append(0, GOLDEN ** (np.arange(40, 0, -1) / 3))
"""The shares of a span at which solutions are compared: one lies close before any later time."""

MIDDLE = int(SHARES.searchsorted(0.5))

FEW_ROWS = 10
"""At most so many rows are probed. A study probes them to their ends, whatever that costs."""

FEW_STEPS = 100
"""Fewer steps are allowed the error of so many, since a single event may lose digits."""

USUAL_SPAN = 10.0
"""Stands for the span of a run that goes on until rest."""

MOST_KEPT = 200
"""A batch of up to so many rows times states keeps them at those times."""


def kept_for_probes(scenario: Scenario, count: int) -> dict[str, Any]:
    """The keywords with which `solve_many` keeps what spares a probe from solving a row again."""
    settings = scenario.settings
    in_kernel = settings.solver == EVENT and scenario.sense > 0
    if settings.check is not None or not in_kernel or count * len(scenario.state_keys) > MOST_KEPT:
        return {}
    elapsed = _kept_times(scenario)
    if can_restart(scenario):
        elapsed = np.append(elapsed, CLOSING * _span(scenario))
    return {"times": scenario.t_start + elapsed, "states": scenario.state_keys}


def _kept_times(scenario: Scenario) -> Floats:
    """From the start."""
    return np.asarray(SHARES * _span(scenario))


def _span(scenario: Scenario) -> float:
    return USUAL_SPAN if scenario.t_end is None else scenario.t_end - scenario.t_start


@dataclass(frozen=True)
class Probe:
    """What a second solution has shown of a row.

    `spent` is the work of the probe. `run` is that of the row, and `compiled_run` what it would be
    under `event`. `windows` are the times that were compared, unless the whole row was.
    """

    doubtful: bool
    unstable: bool
    spent: float
    run: float
    compiled_run: float
    windows: tuple[Window, ...] = ()


@dataclass(frozen=True, eq=False)
class Prober:
    """Probes the rows of one batch, which may not have been solved yet."""

    scenario: Scenario
    batch: Batch | None

    @cached_property
    def work(self) -> Work:
        return Work.of(self._as_solved(self.scenario))

    @cached_property
    def kept(self) -> Floats | None:
        """The batch's states at `SHARES` of the span, with the axes row, time and state."""
        if self.batch is None or not self.batch.sampled.size:
            return None
        return self.batch.sampled[:, : len(SHARES), 0]

    def settles(self, states: Floats, events: Ints | int) -> NDArray[np.bool_]:
        """Whether a smooth flow has left a state with no deviation that could grow again.

        It has underflowed, or stood still to the last digit since the middle; see `Instability`.
        After an event or a switch that is ordinary. The last axes of `states` are time and state.
        """
        size, late = np.abs(states), states[..., MIDDLE:, :]
        lost = (size[..., 1:, :] < UNDERFLOW).any(axis=-2) & (size[..., 0, :] > 0)
        lost |= late.max(axis=-2) - late.min(axis=-2) < ROUNDING * size[..., -1, :]
        if lost.any() and is_examined(self.scenario):
            lost &= np.ptp(states, axis=-2) > SIX_DIGITS * size[..., -1, :]
            slides = any(kind.shares for kind in system_of(self.scenario).program.smoothed)
            return np.asarray(lost.any(axis=-1) & (events == 0) & (not slides))
        return np.zeros(states.shape[:-2], dtype=bool)

    def rests(self, rows: Ints | int) -> NDArray[np.bool_]:
        """Whether these rows, whose states are `kept`, have all but ceased to move."""
        assert self.kept is not None
        states = self.kept[rows]
        change = np.abs(states[..., -1, :] - states[..., -2, :])
        return np.asarray((change <= TRUSTED * np.abs(states).max(axis=-2)).all(axis=-1))

    def probe(
        self, row: int, values: Mapping[str, float], runs: float = np.inf, least: float = np.inf
    ) -> Probe:
        """Spend the work of so many `runs` of this row, or `least` if that is more.

        On a doubt, the row is solved to its end whatever that costs.
        """
        own = self.scenario.with_values(values)
        moved = {name: float(x) for name, x in nudged(own, {}).items()}
        if own.model.contacts and (self.batch is None or self.batch.event_count[row]):
            moved = {key: x.item() for key, x in last_bits_moved(own, {}).items()} | moved
        twin = self._as_solved(own.with_values(moved) if moved else own)
        spent = 0.0
        if least < np.inf:
            second, further, spent = self._within_budget(twin, row, runs, least)
            if further is None:
                return self._to_the_end(own, twin, row, second, spent)
            if not (partial := self._in_windows(own, row, second.motion, further, spent)).doubtful:
                return partial
        second = Problem(twin).solved(self._finer(twin, row))
        return self._to_the_end(own, twin, row, second, spent + self._work_of(second.motion))

    def _within_budget(
        self, twin: Scenario, row: int, runs: float, least: float
    ) -> tuple[Solution, float | None, float]:
        """The second solution; unless whole, how many times as long a last window may be; its work.

        A few steps come first, which show what a step costs and how far it goes. The rest is
        limited in time as well as in steps, since Radau's steps are both longer and dearer.
        """
        work, settings, windows = self.work, self._finer(twin, row), 1 + self._has_last_window(row)
        steps = 1 + int(least / windows / work.dearest_step)
        trial = Problem(twin).solved(limited(settings, steps))
        motion, spent = trial.motion, self._work_of(trial.motion)
        if not trial.failure or motion.steps <= steps:
            return trial, None, spent
        run, done = work.under(self.scenario.settings, motion), work.done(motion)
        checking = done + run * (self.kept is None and runs * run < done)
        if (share := runs * run / checking) < 1:
            # How many times as far as the trial each goes. Contacts may close at any step.
            scale = self._scale(motion, row)
            by_least = 0 if twin.model.contacts else (least - spent - PROBE) / checking
            if (further := max(share * scale, by_least)) < scale:
                further /= windows
                # A small budget pays for one more solution: at the end, if the row still moves.
                at_the_end = windows > 1 and by_least > share * scale and not self.rests(row)
                if further < 2 or at_the_end:
                    return trial, max(further, 1), spent
                twin = replace(twin, t_end=twin.t_start + further * motion.duration)
            if by_least > share * scale:
                settings = limited(settings, int(by_least * steps))
        second = Problem(twin).solved(settings)
        whole = twin.t_end == self.scenario.t_end and second.motion.steps <= settings.max_steps
        return second, None if whole else 1, spent + self._work_of(second.motion)

    def _to_the_end(
        self, own: Scenario, twin: Scenario, row: int, second: Solution, spent: float
    ) -> Probe:
        motion = second.motion
        run, done = self.work.under(own.settings, motion), self.work.done(motion)
        spent += run * (self.batch is None)
        if second.failure:
            return Probe(True, False, spent, run, done)
        elapsed, first = self._first(own, row, motion.duration)
        states, sizes = self._states(motion, elapsed)
        few = self.batch is None or len(self.batch.t) <= FEW_ROWS
        if few and len(first) == 1 and is_examined(own):
            # Only the end is compared, and the largest values on the way may be errors.
            sizes = np.maximum(np.abs(states[0]), np.abs(self._final(motion)))
        share = AMPLIFIED if is_most_exact(own.settings) else TRUSTED
        doubtful = not self._agrees(motion, elapsed, first, states, sizes, share)
        examined = is_examined(own) and bool(
            self.batch is None or motion.counts.get("jacobians") or self._ends_still(motion)
        )
        unstable = examined and Difference(twin, None, motion, second).unseen[-1] > SIX_DIGITS
        spent += NUMPY_PASS * (examined and self.batch is not None)
        return Probe(doubtful, bool(unstable), spent, run, done)

    def _in_windows(
        self, own: Scenario, row: int, second: Motion, further: float, spent: float
    ) -> Probe:
        """Compare with the start of a `second` solution, and perturb `further` times as much."""
        run, done = self.work.under(own.settings, second), self.work.done(second)
        elapsed = _kept_times(own)
        elapsed = elapsed[: elapsed.searchsorted(second.duration, "right")]
        if self.kept is not None and len(elapsed) > 1:
            first = self.kept[row, : len(elapsed)]
        else:
            elapsed, spent = SHARES * second.duration, spent + PROBE + run
            first = self._states(self._again(replace(own, t_end=second.t)), elapsed)[0]
        states, sizes = self._states(second, elapsed)
        share = _ordinary_error(own.settings, second.steps)
        doubtful = not self._agrees(second, elapsed, first, states, sizes, share)
        windows = [Window(own.t_start, own.t_start + float(elapsed[-1]))]
        if self.batch and not doubtful and self._has_last_window(row):
            closing = self.batch.sampled[row, len(SHARES) :, 0]
            kept = np.vstack([closing, self.batch.final[row, 0]])
            sizes = np.fmax(sizes, np.abs(self.batch.sampled[row, :, 0]).max(axis=0))
            window, doubtful = last_window(own, kept, sizes, second, further)
            windows += [window] * (window.end > window.start)
            spent += PROBE + further * done
        scale = self._scale(second, row)
        return Probe(doubtful, False, spent, scale * run, scale * done, tuple(windows))

    def _has_last_window(self, row: int) -> bool:
        """Whether the batch has kept the row's states shortly before its end."""
        if self.batch is None or self.batch.sampled.shape[1] <= len(SHARES):
            return False
        return not np.isnan(self.batch.sampled[row, -1]).any()

    def _work_of(self, motion: Motion) -> float:
        return PROBE + self.work.start + self.work.done(motion)

    def _scale(self, motion: Motion, row: int) -> float:
        """How many times as long as this start of it the whole row is."""
        return max(1.0, self._length(row) / motion.duration) if motion.duration else 1.0

    def _again(self, own: Scenario) -> Motion:
        own = self._as_solved(own)
        return Problem(own).solved(replace(own.settings, samples=None)).motion

    def _ends_still(self, motion: Motion) -> bool:
        states = self._states(motion, SHARES * motion.duration)[0]
        return bool(self.settles(states, len(motion.log.time)))

    def _agrees(
        self,
        second: Motion,
        elapsed: Floats,
        first: Floats,
        states: Floats,
        sizes: Floats,
        share: float,
    ) -> bool:
        """Whether the row's `first` states are the `states` of `second`, to a `share` of `sizes`.

        They are those at the times `elapsed`, or at the end, or both.
        """
        own, other = self.scenario, states
        if len(first) != len(states) or len(first) == 1:
            other = np.vstack([states, self._final(second)])[-len(first) :]
        gaps = np.abs(first - other)
        errors, zero = gaps.max(axis=0), states[0] == 0
        if len(first) > 1 and (zero & (errors > TRUSTED * sizes)).any() and is_examined(own):
            # A state that is merely small has digits after the first steps; see `Difference.noise`.
            late = is_late(second, own.t_start + elapsed)
            zero &= ~(gaps[: len(states)] < TRUSTED * np.abs(states))[late].any(axis=0)
        if len(first) == 1 and is_examined(own) and not is_most_exact(own.settings):
            zero[:] = False  # a coarse solver's end does not tell a small state from rounding
        errors -= ROUNDING * sizes.max() * zero
        layout = self._split.layout if self._split else second.layout
        return bool((errors <= share * shared(sizes, layout)).all())

    def _first(self, own: Scenario, row: int, duration: float) -> tuple[Floats, Floats]:
        """Times within a `duration`, and the row's states at them, if known, and at its end."""
        if self.batch is None:
            elapsed, motion = SHARES * duration, self._again(own)
            return elapsed, np.vstack([self._states(motion, elapsed)[0], self._final(motion)])
        if self.kept is None:
            return np.zeros(1), self.batch.final[row, :1]
        elapsed = _kept_times(own)
        elapsed = elapsed[: elapsed.searchsorted(duration, "right")]
        return elapsed, np.vstack([self.kept[row, : len(elapsed)], self.batch.final[row, 0]])

    def _finer(self, twin: Scenario, row: int) -> Settings:
        events = int(self.batch.event_count[row]) // len(twin.bodies) if self.batch else 0
        if twin.settings.solver != EVENT:
            return replace(resolve(compiled(twin.settings)), samples=None)
        return _finer(twin.settings, self._length(row), events)

    def _length(self, row: int) -> float:
        """Of a row's run, or 0 if that is not known."""
        end = float(self.batch.t[row]) if self.batch else self.scenario.t_end
        return 0.0 if end is None else end - self.scenario.t_start

    @cached_property
    def _split(self) -> Split | None:
        return split_of(self.scenario, self.scenario.settings)

    def _as_solved(self, scenario: Scenario) -> Scenario:
        """A long body stays in its parts, since to join their motions costs more than the run."""
        return self._split.scenario(scenario, scenario.settings) if self._split else scenario

    def _final(self, motion: Motion) -> Floats:
        return motion.final[0, self._split.columns if self._split else slice(None)]

    def _states(self, motion: Motion, elapsed: Floats) -> tuple[Floats, Floats]:
        states, sizes = states_and_sizes(motion, elapsed)
        columns = self._split.columns if self._split else slice(None)
        return states[:, columns], sizes[columns]


def _ordinary_error(settings: Settings, steps: int) -> float:
    """What so many steps' errors add up to in a regular motion (Brouwer, 1937), over its size."""
    return float(min(AMPLIFIED, (settings.rtol or 1) * max(steps, FEW_STEPS) ** 1.5))


@lru_cache(maxsize=64)
def _finer(settings: Settings, length: float, events: int) -> Settings:
    """Cached, since checking new settings takes as long as a hundred steps."""
    return replace(recut(refined(settings), length, events), samples=None)
