"""The growth of a lost deviation while contacts are closed, as when steady sliding turns unstable.

The flow is then not the whole rate. So the solver itself carries a deviation along, at a size
that doubles resolve, and it is scaled back again and again (Benettin and others, Meccanica 15,
1980). Each time it gains a new rounding error.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...core.errors import ScenarioError, SolverError
from ...core.motion import Floats, Motion
from ...storage.estimate import ROUNDING, TRUSTED
from .sizes import SIX_DIGITS

RESOLVED = 1e-9
"""The size at which a deviation is carried, as a share of the states' sizes."""

LINEAR = 1e-5
"""Beyond this size it is scaled back at once."""

LEGS = 16
"""It is scaled back at least so many times, since it may fade away again."""


@dataclass(frozen=True, eq=False)
class Regrowth:
    """Along a motion with `states` at `times`. `probe` solves from a state over some times."""

    times: Floats
    states: Floats
    scales: Floats
    probe: Callable[[Floats, Floats], Motion]

    def errors(self, seeds: Floats) -> Floats:
        """At each time, what the errors `seeds` have grown into. Both are shares of the scales."""
        found, last = np.zeros(len(self.times)), len(self.times) - 1
        begin = int(seeds.any(axis=1).argmax())
        elapsed = np.abs(self.times - self.times[0])
        leg, error = (elapsed[-1] - elapsed[begin]) / LEGS, np.zeros(len(self.scales))
        # Unequal shares, so that a difference of states is disturbed too.
        seeds = seeds / np.sqrt(1 + np.arange(len(self.scales)))
        while begin < last and found[begin] < 1:
            end = min(max(int(elapsed.searchsorted(elapsed[begin] + leg)), begin + 1), last)
            error = error + np.copysign(seeds[begin], error)
            if size := np.abs(error).max():
                gains = self._carried(error / size, begin, end)
                growth = np.abs(gains).max(axis=1)
                end, error = begin + len(gains), size * gains[-1]
                # What has left the linear range between two samples may have grown any further.
                found[begin + 1 : end + 1] = np.where(growth * RESOLVED > TRUSTED, 1, size * growth)
            begin = end
        return np.where(found > ROUNDING, found, 0)

    def _carried(self, direction: Floats, begin: int, end: int) -> Floats:
        """A deviation at the samples after `begin`, up to `end` or until it is no longer `LINEAR`.

        It stays as it is if contacts or limits refuse it on either side.
        """
        times, own = self.times[begin : end + 1], self.states[begin : end + 1]
        for shift in (RESOLVED, -RESOLVED):
            try:
                moved = self._way(own[0] + shift * direction * self.scales, times)
                if (np.abs(moved - own[1:]) > 2 * RESOLVED * self.scales).any():
                    # So that neither an error of the motion nor a new start counts as growth.
                    own = np.vstack([own[0], self._way(own[0], times)])
            except (ScenarioError, SolverError):
                continue
            apart = np.nan_to_num((moved - own[1:]) / self.scales) * self._measured
            count = int(np.append(np.abs(apart[:-1]).max(axis=1) > LINEAR, True).argmax()) + 1
            return np.asarray(apart[:count] / shift)
        return np.tile(direction, (end - begin, 1))

    def _way(self, state: Floats, times: Floats) -> Floats:
        """The states at all but the first of `times`. A run that ends sooner keeps its last."""
        run = self.probe(state, times)
        return run.vectors(np.clip(times[1:], *run.span))[:, 0]

    @property
    def _measured(self) -> NDArray[np.bool_]:
        """The states that are more than the rounding errors of others."""
        peaks = np.abs(self.states).max(axis=0)
        return np.asarray(
            (peaks > 10 * SIX_DIGITS * self.scales) & (peaks > ROUNDING * peaks.max())
        )
