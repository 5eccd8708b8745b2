"""The limits of a function, and of its integral, at the times where no panel resolves it.

Near such a time the function is taken to be a sum of powers of the distance, perhaps with
logarithms. Values at distances in geometric progression then extrapolate to the limit, as in
QUADPACK's QAGS (Piessens et al., 1983).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.motion import Floats
from .panels import ACCURACY, SLIVER, Function, Panels

_HALF_DIGITS = float(np.finfo(float).eps) ** 0.5
"""A limit is given if it is known to this share of the measure's size."""

_CLEARANCE = 2**8
"""So many slivers from a singularity, the doubt in its time moves a ratio by under `_LEVEL`."""

_LEVEL = 4 / _CLEARANCE
_HALVINGS = 12
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(12)


@dataclass(frozen=True, eq=False)
class Singularities:
    """Those of a `function` on its `panels`. It is smooth but at them and at the `breaks`."""

    function: Function
    panels: Panels
    breaks: Floats

    def integral(self, row: int) -> float:
        """Of a row of the jet; NaN if it diverges, or its limit cannot be found."""
        panels, edges = self.panels, self.panels.edges
        parts = panels.areas[row].copy()
        parts[panels.unresolved & ~np.isfinite(parts)] = 0
        weights = np.nan_to_num(panels.sizes[row], posinf=0) * panels.widths
        allowed, limits = _HALF_DIGITS * weights[~panels.unresolved].sum(), 0.0
        if weights[panels.unresolved].sum() <= allowed:
            return float(parts.sum())
        for time, side, room in self._sides:
            reach = side * (edges - time)
            reach = reach[reach <= room].max()
            inner, outer = np.abs(np.diff(self._towards(time, side, 3)[row]))
            limit, error = self._integral_from(row, time, side * reach)
            # The integral of a pole extrapolates too, to its finite part.
            is_pole = inner > 2 * (1 - _LEVEL) * outer and inner * reach > allowed
            if is_pole or not error <= allowed + _HALF_DIGITS * abs(limit):
                return np.nan
            distances = side * ((edges[:-1] + edges[1:]) / 2 - time)
            inside = (distances > 0) & (distances < reach)
            parts[inside], weights[inside], limits = 0, 0, limits + limit
        is_known = weights[panels.unresolved].sum() <= allowed
        return float(parts.sum() + limits) if is_known else np.nan

    def highest(self, sign: int, peak: float) -> float:
        """The highest of `peak` and the limits of `sign` times the function; NaN if unbounded.

        An infinite `peak` is one that only the limits can give.
        """
        sizes, limits = self.panels.sizes[0], []
        usual = np.average(np.nan_to_num(sizes, posinf=0), weights=self.panels.widths**2)
        for time, side, _ in self._sides:
            values = sign * self._towards(time, side, 7)[0, ::-1]
            rises, size = np.diff(values), max(usual, np.abs(values).max())
            if not (rises[-3:] > ACCURACY * size).all():
                continue
            if (rises[-3:] > (1 - _LEVEL) * rises[-4:-1]).all():
                return np.nan
            limit, error = _extrapolated(values)
            limits.append(limit if error <= _HALF_DIGITS * size else np.nan)
            if limit > peak + _HALF_DIGITS * size:
                peak = limits[-1]
        if peak == np.inf:
            return float(np.max(limits)) if 0 < len(limits) == len(self._sides) else np.nan
        return peak

    @cached_property
    def _sliver(self) -> float:
        return float(SLIVER * np.spacing(np.abs(self.panels.edges).max()))

    @property
    def _nearest(self) -> float:
        return _CLEARANCE * self._sliver

    @cached_property
    def _sides(self) -> list[tuple[float, int, float]]:
        """Each time and direction, with the distance over which the function is smooth."""
        times, ends = np.unique([*self._times()]), self.panels.edges[[0, -1]]
        breaks, found = np.union1d(self.breaks, times), []
        for time in times.tolist():
            for side in (-1, 1):
                distances = side * (breaks - time)
                beyond = distances[distances > self._nearest]
                if len(beyond):
                    found.append((time, side, min(beyond.min() / 2, np.ptp(ends) / _CLEARANCE)))
        return found

    def _times(self) -> Iterator[float]:
        """For each cluster of unresolved panels its break, or else the middle of the highest."""
        edges, own = self.panels.edges, np.flatnonzero(self.panels.unresolved)
        for row in np.split(own, 1 + np.flatnonzero(np.diff(edges[own]) > self._nearest)):
            low, high = edges[row[0]] - self._sliver, edges[row[-1] + 1] + self._sliver
            top = row[np.argmax(self.panels.sizes[0, row])]
            middle = edges[top : top + 2].mean()
            near = self.breaks[(low <= self.breaks) & (self.breaks <= high)]
            yield near[np.abs(near - middle).argmin()] if len(near) else middle

    def _towards(self, time: float, side: int, count: int) -> Floats:
        """The jet at distances that double, from the nearest that can be trusted."""
        times = time + side * self._nearest * 2.0 ** np.arange(count)
        return np.asarray(self.function(np.clip(times, *self.panels.edges[[0, -1]])))

    def _integral_from(self, row: int, time: float, reach: float) -> tuple[float, float]:
        """The integral between `time` and ``time + reach``, and its error."""
        near = reach / 2.0 ** np.arange(1, _HALVINGS + 1)
        times = time + np.outer(near, (3 + _NODES) / 2)
        values = self.function(times.ravel())[row].reshape(times.shape)
        return _extrapolated(np.cumsum(np.abs(near) / 2 * (values @ _WEIGHTS)))


def _extrapolated(sequence: Floats) -> tuple[float, float]:
    """The limit and its error, from the most settled column of Wynn's epsilon algorithm."""
    before, column, best = np.zeros(len(sequence) + 1), sequence, (np.nan, np.inf)
    with np.errstate(all="ignore"):
        while len(column) >= 3:
            if (error := float(np.ptp(column[-3:]))) < best[1]:
                best = float(column[-1]), error
            for _ in range(2):
                before, column = column, before[1:-1] + 1 / np.diff(column)
    return best
