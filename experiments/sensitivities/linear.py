"""How far a parameter can move before a derivative stops predicting its result."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...core.motion import Floats
from ...solvers.registry import resolve
from ..checking.second import refined
from ..sweeps.factors import bounds, nominal
from .differences import SIGNIFICANT, noise_share
from .ranges import NEAREST, scale
from .results import Results

TOLERANCE = 0.1
"""A derivative predicts a change if the true one is within this share of the predicted."""

_COARSE = 4.0
_RUNS = 16
_EPSILON = float(np.finfo(float).eps)

_SCATTERED = np.sqrt(np.arange(1.0, 7))
"""Multiples of the least shift, uneven so that their rounding errors do not lie on a line."""


@dataclass(frozen=True, eq=False)
class Tangent:
    """The `slopes` of the results by the parameter `name`, to be held against trial runs.

    `magnitudes` are the sizes of the results' terms. An effect below `resolution` counts as zero.
    """

    results: Results
    name: str
    gain: float
    slopes: Floats
    magnitudes: Floats
    resolution: Floats

    def edges(self, side: int, ratio: float) -> Floats:
        """For each result, the last value below (-1) or above (+1) that its slope predicts.

        Long strides find where the first prediction fails. From there each trial is `ratio` times
        as far as the last, up to one `scale` away.
        """
        value, limits = self._value, bounds(self.results.scenario, self.name)
        edges = np.where(np.isfinite(self.slopes), value, np.nan)
        reach = min(self._size, abs(limits[side > 0] - value))
        if not reach or np.isnan(edges).all():
            return edges

        def ladder(start: float, stride: float) -> Floats:
            shifts = start * stride ** np.arange(np.log(reach / start) / np.log(stride))
            return np.asarray(np.clip(value + side * np.append(shifts, reach), *limits))

        coarse = ladder(self._least, _COARSE)
        counts = self._verdicts(coarse, self._misses(coarse))[0].sum(axis=0)
        if not (holding := np.isfinite(edges) & (counts > 0)).any():
            return edges
        # Long strides can step over a failure, so short ones start well before the first one seen.
        fine = ladder(abs(coarse[max(counts[holding].min() - 3, 0)] - value), ratio)
        misses = np.empty((0, len(edges)))
        for trials in np.array_split(fine, -(-len(fine) // _RUNS)):
            misses = np.vstack([misses, self._misses(trials)])
            possible, confirmed = self._verdicts(fine[: len(misses)], misses)
            if not (possible[-1] & holding).any():
                break
        last = (confirmed * np.arange(1, len(misses) + 1)[:, None]).max(axis=0)
        return np.where(holding & (last > 0), fine[last - 1], edges)

    def _verdicts(
        self, trials: Floats, misses: Floats
    ) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Which trials come before any that refutes the slope, and which of those confirm it.

        Noise excuses a miss, but confirms only a slope of zero. After a miss, a trial must stand
        out of the noise.
        """
        change = np.abs(np.outer(trials - self._value, self.slopes))
        is_level = np.abs(self.slopes) * self._size <= self.resolution
        share = self.gain * noise_share(self.results.scenario)
        noise = self._noise + is_level * share * self.magnitudes
        possible = np.logical_and.accumulate(misses <= TOLERANCE * change + noise)
        near = misses <= TOLERANCE * change
        clear = np.logical_and.accumulate(near) | (near & (change > noise))
        return possible, possible & (is_level | clear)

    def _misses(self, trials: Floats) -> Floats:
        predicted = np.outer(trials - self._value, self.slopes)
        return np.asarray(np.abs(self.results.many(self.name, trials) - self._centre - predicted))

    @cached_property
    def _noise(self) -> Floats:
        """By how much each result may differ for no reason.

        It is measured by the scatter of the nearest runs about a line, and for an adaptive solver
        also by a second solution.
        """
        results, scenario = self.results, self.results.scenario
        inward = 1 if self._value + self._size <= bounds(scenario, self.name)[1] else -1
        near = (
            results.many(self.name, self._value + inward * self._least * _SCATTERED) - self._centre
        )
        powers = np.vander(_SCATTERED, 2)
        scatter = np.abs(near - powers @ np.linalg.pinv(powers) @ near).max(axis=0)
        errors = [scatter, _EPSILON * self.magnitudes]
        if scenario.settings.step is None:
            second = replace(scenario, settings=refined(resolve(scenario.settings)))
            (other,) = replace(results, scenario=second).many(self.name, np.array([self._value]))
            errors.append(np.abs(other - self._centre))
        return np.asarray(SIGNIFICANT * np.fmax.reduce(errors))

    @cached_property
    def _centre(self) -> Floats:
        return np.asarray(self.results.many(self.name, np.array([self._value]))[0])

    @cached_property
    def _value(self) -> float:
        return nominal(self.results.scenario, self.name)

    @cached_property
    def _size(self) -> float:
        return scale(self.results.scenario, self.name)

    @property
    def _least(self) -> float:
        return self._size * max(NEAREST / self.gain, _EPSILON)
