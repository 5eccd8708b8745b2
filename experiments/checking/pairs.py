"""The events of two solutions, in pairs, and the delays between them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...core.motion import EventLog, Floats, Ints, Motion
from ...storage.estimate import TRUSTED


@dataclass(frozen=True, eq=False)
class EventPairs:
    motion: Motion
    second: Motion

    @property
    def moment(self) -> float:
        """Events that are no further apart than this are the same event."""
        return TRUSTED * abs(self.motion.duration)

    @cached_property
    def delays(self) -> tuple[Floats, Floats]:
        """For the events of each motion, how much later the other has them; or infinity."""
        if self._twins is not None:
            (i, j), (forth, back) = self._twins, np.empty(self._twins.shape)
            forth[i] = self.second.log.time[j] - self.motion.log.time[i]
            back[j] = -forth[i]
            return forth, back
        numbers: dict[str, int] = {}
        own, other = (_renumbered(motion, numbers) for motion in (self.motion, self.second))
        count = len(self.motion.layout.bodies)
        return _delays(own, other, count), _delays(other, own, count)

    @cached_property
    def _twins(self) -> Ints | None:
        """The indices of the events in pairs, in two rows, if both motions have the same ones."""
        own, other = logs = self.motion.log, self.second.log
        if self.motion.labels != self.second.labels or len(own.time) != len(other.time):
            return None
        i, j = pairs = np.array([np.lexsort((*log.bodies.T, log.label)) for log in logs])
        near = np.abs(own.time[i] - other.time[j]) <= self.moment
        same = (own.label[i] == other.label[j]) & near
        return pairs if same.all() and (own.bodies[i] == other.bodies[j]).all() else None

    def agree(self, share: float) -> bool:
        """Whether both have the same events, at the same times to this share of the run."""
        most = share * abs(self.motion.duration)
        ends = (
            self.motion.status == self.second.status and abs(self.motion.t - self.second.t) <= most
        )
        return ends and all((np.abs(delays) <= most).all() for delays in self.delays)

    def straddled(self, elapsed: Floats) -> NDArray[np.bool_]:
        """Between an event and its twin one motion has jumped and the other has not."""
        logs = self.motion.log, self.second.log
        if self._twins is not None:
            pairs = np.abs([log.time[own] for log, own in zip(logs, self._twins, strict=True)])
        else:
            pairs = np.hstack(
                [
                    np.abs([log.time, log.time + delays])[:, np.abs(delays) <= self.moment]
                    for log, delays in zip(logs, self.delays, strict=True)
                ]
            )
        early, late = np.sort(np.sort(pairs, axis=0), axis=1)
        times, blur = np.abs(elapsed), np.spacing(np.abs(self.motion.span).max())
        begun = np.searchsorted(early - blur, times, "right")
        return np.asarray((begun > np.searchsorted(late + blur, times, "left")) & (times > 0))


def _renumbered(motion: Motion, numbers: dict[str, int]) -> EventLog:
    """Its events, labelled by the `numbers` of their names. Each motion has its own `labels`."""
    labels = np.array([numbers.setdefault(name, len(numbers)) for name in motion.labels])
    return replace(motion.log, label=labels[motion.log.label])


def _delays(own: EventLog, other: EventLog, bodies: int) -> Floats:
    """From each event to the nearest of the other's with its name and bodies; or infinity."""

    def keyed(log: EventLog) -> NDArray[np.complex128]:
        # Complex numbers sort by their real part, and then by their imaginary part.
        first, second = np.sort(log.bodies, axis=1).T + 1
        return np.asarray(
            (log.label * (bodies + 1) + first) * (bodies + 1) + second + 1j * log.time
        )

    mine, theirs = keyed(own), np.concatenate([[-1], np.sort(keyed(other)), [np.inf]])
    after = np.searchsorted(theirs, mine)
    gaps = theirs[np.array([after - 1, after])] - mine
    before, behind = np.where(gaps.real == 0, gaps.imag, np.inf)
    return np.asarray(np.where(np.abs(before) < np.abs(behind), before, behind))
