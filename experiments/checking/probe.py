"""The cheapest check of a batch's row: one more solution by the kernel, to its end."""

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
from .difference import GOLDEN, Difference, is_late
from .instability import UNDERFLOW, is_examined
from .maps import nudged
from .second import AMPLIFIED, Problem, compiled, is_most_exact, recut, refined
from .sizes import SIX_DIGITS, shared
from .work import Work

SHARES = np.append(0, GOLDEN ** (np.arange(40, 0, -1) / 3))
"""The shares of a span at which solutions are compared: one lies close before any later time."""

MIDDLE = int(SHARES.searchsorted(0.5))

FEW_ROWS = 10
"""So many rows of any batch are solved twice, whatever that costs."""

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
    """What a second solution has shown of a row.

    `spent` is the work of the probe. `run` is that of the row, and `compiled_run` what it would be
    under `event`.
    """

    doubtful: bool
    unstable: bool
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

    def probe(self, row: int, values: Mapping[str, float]) -> Probe:
        """Errors may grow in any part of a run, so no shorter second solution will do."""
        own, settings = self.scenario.with_values(values), self.scenario.settings
        moved = {name: float(x) for name, x in nudged(own, {}).items()}
        twin = self._as_solved(own.with_values(moved) if moved else own)
        second = Problem(twin).solved(self._finer(twin, row))
        motion = second.motion
        run, done = self.work.under(settings, motion), self.work.done(motion)
        spent = self.work.start + done + run * (self.batch is None)
        if second.failure:
            return Probe(True, False, spent, run, done)
        elapsed, first = self._first(own, row, motion.duration)
        states, sizes = self._states(motion, elapsed)
        few = self.batch is None or len(self.batch.t) <= FEW_ROWS
        if few and len(first) == 1 and is_examined(own):
            # Only the end is compared, and the largest values on the way may be errors.
            sizes = np.maximum(np.abs(states[0]), np.abs(self._final(motion)))
        doubtful = not self._agrees(motion, elapsed, first, states, sizes)
        unstable = is_examined(own) and bool(
            (few or motion.counts.get("jacobians") or self._ends_still(motion))
            and Difference(twin, None, motion, second).unseen[-1] > SIX_DIGITS
        )
        return Probe(doubtful, unstable, spent, run, done)

    def _ends_still(self, motion: Motion) -> bool:
        states = self._states(motion, SHARES * motion.duration)[0]
        return bool(self.settles(states, len(motion.log.time)))

    def _agrees(
        self, second: Motion, elapsed: Floats, first: Floats, states: Floats, sizes: Floats
    ) -> bool:
        """Whether the row's `first` states are the `states` of `second`, and its end."""
        own = self.scenario
        gaps = np.abs(first - np.vstack([states, self._final(second)])[-len(first) :])
        errors, zero = gaps.max(axis=0), states[0] == 0
        if len(first) > 1 and (zero & (errors > TRUSTED * sizes)).any() and is_examined(own):
            # A state that is merely small has digits after the first steps; see `Difference.noise`.
            late = is_late(second, own.t_start + elapsed)
            zero &= ~(gaps[:-1] < TRUSTED * np.abs(states))[late].any(axis=0)
        errors -= ROUNDING * sizes.max() * zero
        layout = self._split.layout if self._split else second.layout
        share = AMPLIFIED if is_most_exact(own.settings) else TRUSTED
        return bool((errors <= share * shared(sizes, layout)).all())

    def _first(self, own: Scenario, row: int, duration: float) -> tuple[Floats, Floats]:
        """Times within a `duration`, and the row's states at them, if known, and at its end."""
        if self.batch is None:
            elapsed, own = SHARES * duration, self._as_solved(own)
            motion = Problem(own).solved(replace(own.settings, samples=None)).motion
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


@lru_cache(maxsize=64)
def _finer(settings: Settings, length: float, events: int) -> Settings:
    """Cached, since checking new settings takes as long as a hundred steps."""
    return replace(recut(refined(settings), length, events), samples=None)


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
