"""From the steps of a run to a `Motion`, with the events that the contacts' states imply."""

from typing import NamedTuple

import numpy as np

from ....core.mechanism import Grip, Mechanism, Phase
from ....core.motion import EventLog, Floats, Ints, Layout, Motion, Pieces
from .stepper import Steps


class _Change(NamedTuple):
    """A step with an impact, or that leaves the contacts in a new phase."""

    step: int
    time: float
    before: Floats
    after: Floats
    phase: Phase


class Record:
    """Collects the steps. With `samples`, it keeps only those that hold one of these times."""

    def __init__(
        self, mechanism: Mechanism, state: Floats, grips: Ints, samples: Floats | None
    ) -> None:
        self._mechanism, self._samples = mechanism, samples
        self._labels: dict[str, int] = {}
        self._pieces: list[tuple[Ints, Floats, Floats]] = []
        self._pending: _Change | None = None
        self._announced: Phase | None = None
        self._phase: Phase = tuple(map(Grip, grips.tolist()))
        self.events: list[tuple[int, _Change]] = []
        self.count, self.time, self.state = 0, 0.0, state

    def add(self, steps: Steps, count: int) -> None:
        """Take the first `count` of `steps`."""
        if not count:
            return
        times, states = steps.times[: count + 1], steps.states[: count + 1]
        grips, hits = steps.grips[:count], steps.hits[:count]
        fresh = np.asarray(hits.any(axis=1))
        fresh[1:] |= (grips[1:] != grips[:-1]).any(axis=1)
        fresh[0] |= not self.count or tuple(grips[0]) != self._phase
        modes = [self._mode()]
        for k in np.flatnonzero(fresh).tolist():
            self._phase = tuple(map(Grip, grips[k].tolist()))
            before, after = states[k : k + 2].copy()
            self._announce(self.count + k)
            self._pending = _Change(self.count + k, times[k + 1], before, after, self._phase)
            for row in np.flatnonzero(hits[k]):
                self.events.append((self._label(self._mechanism.rows[row].hit), self._pending))
            modes.append(self._mode())
        kept: slice | Ints = slice(None)
        if self._samples is not None:
            holders = np.unique(np.searchsorted(times, self._samples, side="right")) - 1
            kept = holders[(holders >= 0) & (holders < count)]
        start, until, first = times[:-1][kept], times[1:][kept], states[:-1][kept]
        lines = np.stack([first, (states[1:][kept] - first) / (until - start)[:, None]], axis=1)
        self._pieces.append((np.array(modes)[np.cumsum(fresh)][kept], start, lines))
        self.count, self.time, self.state = self.count + count, times[-1], states[-1].copy()

    def _announce(self, step: int) -> None:
        """Name what the last change did, unless it lasted one step: then it was only a passage."""
        change = self._pending
        if change is None or step <= change.step + 1:
            return
        if self._announced is not None:
            rows = zip(self._mechanism.rows, self._announced, change.phase, strict=True)
            names = (row.event(before, after) for row, before, after in rows)
            self.events += [(self._label(name), change) for name in names if name]
        self._announced = change.phase

    def _label(self, name: str) -> int:
        return self._labels.setdefault(name, len(self._labels))

    def _mode(self, at_rest: bool = False) -> int:
        return self._label(self._mechanism.mode_name(self._phase, at_rest=at_rest))

    def motion(self, layout: Layout, status: str, t_start: float) -> Motion:
        """End the record."""
        self._announce(self.count + 1)
        mode, width = self._mode(status == "at_rest"), len(self.state)
        end = np.array([self.time])
        last = (np.array([mode]), end, np.array([[self.state, np.zeros(width)]]))
        modes, start, lines = map(np.concatenate, zip(*self._pieces, last, strict=True))
        zeros = np.zeros(len(start), dtype=np.int64)
        offsets = 2 * width * np.arange(len(start))
        samples = self._samples
        return Motion(
            layout=layout,
            status=status,
            t_start=t_start,
            duration=float(self.time),
            final=self.state[None],
            final_modes=np.array([mode]),
            labels=tuple(self._labels),
            pieces=Pieces(zeros, modes, start, zeros + 1, offsets, lines.ravel()),
            log=self._log(width),
            steps=self.count,
            evaluations=self.count,
            samples=None if samples is None else np.append(samples[samples < self.time], end),
        )

    def _log(self, width: int) -> EventLog:
        count = len(self.events)
        before, after = np.full((2, count, 2, width), np.nan)
        for i, (_, change) in enumerate(self.events):
            before[i, 0], after[i, 0] = change.before, change.after
        return EventLog(
            time=np.array([change.time for _, change in self.events], dtype=float),
            label=np.array([label for label, _ in self.events], dtype=np.int64),
            bodies=np.tile([0, -1], (count, 1)),
            before=before,
            after=after,
            delay=np.zeros((count, 0)),
        )
