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
from .batches import promised
from .difference import GOLDEN, Solution, is_late
from .instability import UNDERFLOW, is_examined
from .maps import nudged
from .second import Problem, compiled, recut, refined
from .sizes import SIX_DIGITS, shared
from .work import Work

SHARES = np.append(0, GOLDEN ** (np.arange(40, 0, -1) / 3))
"""The shares of a span at which solutions are compared: one lies close before any later time."""

MIDDLE = int(SHARES.searchsorted(0.5))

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
    return {"times": scenario.t_start + _kept_times(scenario), "states": scenario.state_keys}


def _kept_times(scenario: Scenario) -> Floats:
    """From the start."""
    span = USUAL_SPAN if scenario.t_end is None else scenario.t_end - scenario.t_start
    return np.asarray(SHARES * span)


@dataclass(frozen=True)
class Probe:
    """What a second solution has shown of a row, up to the time `until` if not to its end.

    `spent` is the work of the probe. `run` is that of the whole row, and `compiled_run` what it
    would be under `event`.
    """

    doubtful: bool
    settled: bool
    until: float | None
    spent: float
    run: float
    compiled_run: float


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
        return self.batch.sampled[:, :, 0] if self.batch and self.batch.sampled.size else None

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

    def probe(self, row: int, values: Mapping[str, float], runs: float, least: float) -> Probe:
        """Spend the work of so many `runs` of this row, or `least` if that is more."""
        own = self.scenario.with_values(values)
        moved = {name: float(x) for name, x in nudged(own, {}).items()}
        twin = self._as_solved(own.with_values(moved) if moved else own)
        second, whole, spent = self._second(twin, row, runs, least)
        motion, settings = second.motion, self.scenario.settings
        scale = 1.0 if whole else self._scale(motion, row)
        elapsed, first, again = self._first(own, row, motion, whole)
        states, sizes = self._states(motion, elapsed)
        other = np.vstack([states, self._final(motion)]) if whole else states
        gaps = np.abs(first - other[-len(first) :])
        errors, zero = gaps.max(axis=0), states[0] == 0
        if len(first) > 1 and (zero & (errors > TRUSTED * sizes)).any() and is_examined(own):
            # A state that is merely small has digits after the first steps; see `Difference.noise`.
            late = is_late(motion, own.t_start + elapsed)
            zero &= ~(gaps[: len(states)] < TRUSTED * np.abs(states))[late].any(axis=0)
        errors -= ROUNDING * sizes.max() * zero
        share = promised(settings) if whole else _ordinary_error(settings, motion.steps)
        layout = self._split.layout if self._split else motion.layout
        agree = (errors <= share * sizes).all() or (errors <= share * shared(sizes, layout)).all()
        looks_itself = self.kept is None and whole and len(states) > 1
        run = self.work.under(settings, motion)
        return Probe(
            doubtful=not agree,
            settled=looks_itself and bool(self.settles(states, len(motion.log.time))),
            until=None if whole else own.t_start + float(elapsed[-1]),
            spent=spent + again * run,
            run=scale * run,
            compiled_run=scale * self.work.done(motion),
        )

    def _second(
        self, twin: Scenario, row: int, runs: float, least: float
    ) -> tuple[Solution, bool, float]:
        """The second solution, whether it is whole, and its work.

        A few steps come first, which show what a step costs and how far it goes. The rest is
        limited in time as well as in steps, since Radau's steps are both longer and dearer.
        """
        work, settings, length = self.work, self._finer(twin, row), self._length(row)
        steps = 1 + int(least / work.dearest_step)
        trial = Problem(twin).solved(_limited(settings, steps))
        motion, spent = trial.motion, work.start + work.done(trial.motion)
        if not trial.failure or motion.steps <= steps:
            return trial, not trial.failure, spent
        run, done = work.under(self.scenario.settings, motion), work.done(motion)
        checking = done + run * (self.kept is None and not (self.batch and runs * run >= done))
        if (share := runs * run / checking) < 1:
            # How many times as far as the trial each goes. Contacts may close at any step.
            by_share = share * self._scale(motion, row)
            by_least = 0 if twin.model.contacts else (least - spent) / checking
            if (further := max(by_share, by_least)) < 2:
                return trial, False, spent
            if by_least > by_share:
                settings = _limited(settings, int(by_least * steps))
            if abs(reach := further * motion.duration) < abs(length):
                twin = replace(twin, t_end=twin.t_start + reach)
        second = Problem(twin).solved(settings)
        whole = not second.failure and twin.t_end == self.scenario.t_end
        return second, whole, spent + work.start + work.done(second.motion)

    def _first(
        self, own: Scenario, row: int, second: Motion, whole: bool
    ) -> tuple[Floats, Floats, bool]:
        """Times within `second`, the row's states at them, and whether it had to be solved again.

        If `second` is `whole`, the row's final states follow.
        """
        if self.batch and (whole or self.kept is not None):
            elapsed, states = np.zeros(1), np.empty((0, len(own.state_keys)))
            if self.kept is not None:
                elapsed = _kept_times(own)
                elapsed = elapsed[: elapsed.searchsorted(second.duration, "right")]
                states = self.kept[row, : len(elapsed)]
            if whole:
                return elapsed, np.vstack([states, self.batch.final[row, 0]]), False
            if len(elapsed) > 1:
                return elapsed, states, False
        elapsed = SHARES * second.duration
        own = self._as_solved(own if whole else replace(own, t_end=second.t))
        motion = Problem(own).solved(replace(own.settings, samples=None)).motion
        states = self._states(motion, elapsed)[0]
        return elapsed, np.vstack([states, self._final(motion)]) if whole else states, True

    def _finer(self, twin: Scenario, row: int) -> Settings:
        events = int(self.batch.event_count[row]) // len(twin.bodies) if self.batch else 0
        if twin.settings.solver != EVENT:
            return replace(resolve(compiled(twin.settings)), samples=None)
        return _finer(twin.settings, self._length(row), events)

    def _length(self, row: int) -> float:
        """Of a row's run, or 0 if that is not known."""
        end = float(self.batch.t[row]) if self.batch else self.scenario.t_end
        return 0.0 if end is None else end - self.scenario.t_start

    def _scale(self, motion: Motion, row: int) -> float:
        """How many times as long as this start of it the whole row is."""
        return max(1.0, self._length(row) / motion.duration) if motion.duration else 1.0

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
    return float(min(SIX_DIGITS, (settings.rtol or 1) * max(steps, FEW_STEPS) ** 1.5))


@lru_cache(maxsize=64)
def _finer(settings: Settings, length: float, events: int) -> Settings:
    """Cached, since checking new settings takes as long as a hundred steps."""
    return replace(recut(refined(settings), length, events), samples=None)


@lru_cache(maxsize=64)
def _limited(settings: Settings, steps: int) -> Settings:
    return replace(settings, max_steps=steps)


def states_and_sizes(motion: Motion, elapsed: Floats) -> tuple[Floats, Floats]:
    """The states at a few times, and the largest value of each at the start of any step.

    `Motion.vectors` is made for many times, and has a loop over the powers that a probe cannot pay.
    """
    pieces, widths = motion.pieces, np.array([len(names) for names in motion.layout.states])
    keys = pieces.body + 1j * np.abs(pieces.start)  # they sort by body, and then by time
    order = np.argsort(pieces.body, kind="stable")
    keys, bodies, places = keys[order], np.arange(len(widths)), np.arange(widths.max())
    index = order[keys.searchsorted(bodies + 1j * np.abs(elapsed)[:, None], "right") - 1]
    degree = pieces.degree[index][..., None]
    powers = np.arange(degree.max() + 1)
    rows = pieces.offset[index][..., None] + np.minimum(powers, degree) * widths[:, None]
    terms = pieces.coefficients.take(rows[..., None] + places, mode="clip")
    starts = pieces.coefficients.take(pieces.offset[order] + places[:, None], mode="clip")
    with np.errstate(all="ignore"):
        times = (elapsed[:, None] - pieces.start[index])[..., None]
        states = (np.where(powers <= degree, times**powers, 0)[..., None, :] @ terms)[..., 0, :]
    sizes = np.maximum.reduceat(np.abs(starts), keys.searchsorted(bodies), axis=1).T
    exists = places < widths[:, None]
    return states[:, exists], sizes[exists]
