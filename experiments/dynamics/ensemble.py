"""Many runs that advance together, leg by leg, and keep their states at the latest returns."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...core.motion import Batch, Checkpoint, Floats, Ints
from ...core.scenario import Scenario
from ...solvers.batch import can_go_on, solve_many
from ...solvers.runtime.system import system_of
from ..resume import repeated_start
from .returns import Section, Strobe

GOLDEN = (np.sqrt(5) - 1) / 2
"""Its multiples are in step with no cycle."""

PROBES = 8


class Ensemble:
    """The runs from the starts that `values` give. Every array has a row for each.

    Attributes
    ----------
    status, warning
        As in `Batch`.
    count
        How many returns there have been. The states at the latest `keep` are kept.
    probes
        The states at a few times late in the last leg, and at its end.
    """

    def __init__(
        self,
        scenario: Scenario,
        chosen: Section | Strobe,
        pace: float,
        keep: int,
        values: Mapping[str, Floats],
    ) -> None:
        self.scenario, self.map, self.values = scenario, chosen, dict(values)
        runs, size = len(next(iter(values.values()))), len(scenario.state_keys)
        self.paces = np.full(runs, pace)
        if isinstance(chosen, Strobe):
            self.paces[:] = chosen.edge * chosen.formula({**scenario.parameters, **values})
        self.goes_on = can_go_on(scenario)
        self._memory = system_of(scenario).layout.memory if self.goes_on else ()
        self._pace, self._elapsed = float(self.paces.max()), 0.0
        self._ends = np.zeros((runs, size + len(self._memory)))
        self.status, self.warning, self._mode = np.full((3, runs), "", dtype=object)
        self._ring, self.count = np.zeros((runs, keep, size)), np.zeros(runs, dtype=int)
        self.probes = np.zeros((runs, PROBES + 1, size))

    def advance(self, returns: int, window: int, workers: int) -> None:
        """Run on until about so many returns from the start, with probes in the last `window`.

        Without `goes_on`, the runs begin again.
        """
        if not self.goes_on:
            self._elapsed, self.count[:] = 0.0, 0
        end = (returns + GOLDEN) * self._pace  # where no periodic event is due
        lags = np.append(np.arange(1, PROBES + 1) * GOLDEN % 1, 0) * window * self._pace
        for rows in [np.flatnonzero(self._mode == mode) for mode in sorted(set(self._mode))]:
            self._leg(rows, end, end - lags, workers)
        self._elapsed = end

    def latest(self, chosen: NDArray[np.bool_], returns: int) -> Floats:
        """The chosen runs' states at so many returns. Probes stand in for those that they lack."""
        rows = np.flatnonzero(chosen)
        numbers = self.count[rows, None] + np.arange(-returns, 0)
        states = self._ring[rows[:, None], numbers % self._ring.shape[1]]
        run, place = np.nonzero(numbers < 0)
        states[run, place] = self.probes[rows[run], place % PROBES]
        return states

    def retain(self, going: NDArray[np.bool_]) -> None:
        """Drop all other runs."""
        self.values = {name: column[going] for name, column in self.values.items()}
        for name, rows in vars(self).items():
            if isinstance(rows, np.ndarray):
                setattr(self, name, rows[going])

    def _leg(self, rows: Ints, end: float, probes: Floats, workers: int) -> None:
        """Of runs that are in one mode."""
        times, (_, keep, size) = np.tile(probes, (len(rows), 1)), self._ring.shape
        if isinstance(self.map, Strobe):
            paces = self.paces[rows, None]
            last = (end // paces).astype(int)
            new = last[:, 0] - self.count[rows]
            strobes = (last - np.arange(min(keep, new.max()))[::-1]) * paces
            times = np.hstack([times, strobes.clip(self._elapsed)])
        order = np.argsort(times, axis=1)
        batch = self._solved(rows, end, np.take_along_axis(times, order, axis=1), workers)
        samples = batch.sampled[np.arange(len(rows))[:, None], np.argsort(order, axis=1), 0]
        returned = samples[:, len(probes) :, :size].reshape(-1, size)
        if isinstance(self.map, Strobe):
            stops = np.arange(1, len(rows) + 1) * strobes.shape[1]
        else:
            named = np.array([name == self.map.event for name in batch.labels])[batch.event_label]
            runs = np.repeat(np.arange(len(rows)), batch.event_count)[named]
            new = np.bincount(runs, minlength=len(rows))
            returned, stops = batch.event_states[named, 1, 0, :size], np.cumsum(new)
        self._append(rows, returned, stops, new)
        self.probes[rows] = samples[:, : len(probes), :size]
        self._ends[rows] = samples[:, len(probes) - 1]
        self.status[rows], self._mode[rows] = batch.status, batch.final_mode
        self.warning[rows] = np.where(batch.warning == "", self.warning[rows], batch.warning)

    def _solved(self, rows: Ints, end: float, times: Floats, workers: int) -> Batch:
        scenario, start, keys = self.scenario, None, self.scenario.state_keys
        values = {name: column[rows] for name, column in self.values.items()}
        if self._elapsed:
            scenario, columns = repeated_start(scenario), self._ends[rows].T
            values |= zip(keys, columns, strict=False)
            memory = dict(zip(self._memory, columns[len(keys) :], strict=True))
            start = Checkpoint((self._mode[rows[0]],), memory)
        clock, by_events = scenario.t_start, isinstance(self.map, Section)
        return solve_many(
            replace(scenario, t_start=clock + self._elapsed, t_end=clock + end),
            values,
            times=clock + times,
            states=(*keys, *self._memory),
            events=by_events,
            event_states=by_events,
            workers=workers,
            start=start,
        )

    def _append(self, rows: Ints, returned: Floats, stops: Ints, new: Ints) -> None:
        """Each run has so many `new` returns, which end in `returned` just before its stop."""
        keep = self._ring.shape[1]
        run, back = np.nonzero(np.arange(min(keep, new.max())) < new[:, None])
        self.count[rows] += new
        places = (self.count[rows][run] - 1 - back) % keep
        self._ring[rows[run], places] = returned[stops[run] - 1 - back]
