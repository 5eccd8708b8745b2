"""A function of time as Chebyshev series on panels, each resolved to about rounding error.

The method is that of Chebfun with splitting (Pachon, Platte and Trefethen, IMA J. Numer. Anal. 30,
2010): integrals follow from the coefficients, and roots from the colleague matrix.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

from ...core.errors import StickslipError
from ...core.motion import Floats, Ints

Function: TypeAlias = Callable[[Floats], Floats]
"""From times to a jet over them: the value, and then its derivatives."""

ACCURACY = 1e-12
"""As a share of the function's largest size."""

MAX_SPLITS = 200_000

_TERMS = 20
_NODES = chebyshev.chebpts1(_TERMS)
"""All lie inside, so that a jump at a panel's end does not disturb it."""

_TO_SERIES = np.linalg.inv(chebyshev.chebvander(_NODES, _TERMS - 1)).T
_TO_SLOPE = np.vstack([chebyshev.chebder(np.eye(_TERMS)), np.zeros(_TERMS)]).T
_MEANS = np.array([0.0 if k % 2 else 1 / (1 - k**2) for k in range(_TERMS)])


@dataclass(frozen=True, eq=False)
class Panels:
    """Between `edges`, `series` over the rows of the jet, the panel and the term."""

    edges: Floats
    series: Floats

    @classmethod
    def of(cls, function: Function, edges: Floats) -> "Panels":
        """Halve the intervals between `edges` until `function` is resolved on each."""
        low, high = edges[:-1], edges[1:]
        starts, parts, size, splits = [], [], 0.0, 0
        while len(low):
            series = _interpolated(function, low, high)
            size = np.fmax.reduce(np.abs(series[0]).sum(axis=-1), initial=size)
            middle = (low + high) / 2
            split = (_tail(series) > ACCURACY * size) & (low < middle) & (middle < high)
            if split.any():
                noise = _tail(_on_a_sliver(function, low[split], high[split]))
                split[split] = _tail(series[:, split]) > 8 * noise
            _limit(splits := splits + int(split.sum()), edges)
            starts.append(low[~split])
            parts.append(series[:, ~split])
            low, high = np.append(low[split], middle[split]), np.append(middle[split], high[split])
        order = np.argsort(lows := np.concatenate(starts))
        return cls(np.append(lows[order], edges[-1]), np.concatenate(parts, axis=1)[:, order])

    @cached_property
    def widths(self) -> Floats:
        return np.diff(self.edges)

    @cached_property
    def sizes(self) -> Floats:
        """For each row of the jet, a bound on its size."""
        return np.asarray(np.abs(self.series).sum(axis=-1).max(axis=-1))

    @property
    def has_rate(self) -> NDArray[np.bool_]:
        """Which panels are so wide that the rounding of time leaves a rate half its digits."""
        return np.asarray(self.widths > np.sqrt(np.finfo(float).eps) * np.abs(self.edges[1:]))

    def integrals(self) -> Floats:
        """Of each row of the jet, between fixed edges."""
        return np.asarray(self.series @ _MEANS @ self.widths)

    def ends(self) -> tuple[Floats, Floats]:
        """The value at the start of each panel, and at its end."""
        return self.series[0] @ (-1.0) ** np.arange(_TERMS), self.series[0].sum(axis=-1)

    def at(self, panels: Ints, places: Floats) -> tuple[Floats, Floats]:
        """The jet and the rate of its value, at places from -1 to 1 on some panels."""
        terms, series = chebyshev.chebvander(places, _TERMS - 1), self.series[:, panels]
        rate = (series[0] @ _TO_SLOPE * terms).sum(axis=-1) * 2 / self.widths[panels]
        return (series * terms).sum(axis=-1), rate

    def crossings(self, levels: Floats) -> tuple[Ints, Floats]:
        """The panel and the place at which the value is one of some ascending `levels`."""
        series, noise = self.series[0], ACCURACY * self.sizes[0]
        swing = _swing(self.series) + noise
        first = np.searchsorted(levels, series[:, 0] - swing)
        counts = np.searchsorted(levels, series[:, 0] + swing, side="right") - first
        near = np.repeat(np.arange(len(series)), counts)
        level = levels[first[near] + np.arange(len(near)) - (np.cumsum(counts) - counts)[near]]
        found, places = _roots(series[near] - np.outer(level, np.eye(_TERMS)[0]), noise)
        values, rates = self.at(near := near[found], places)
        # One step of Newton's method brings back the terms that were too small for the matrices.
        with np.errstate(all="ignore"):
            step = (values[0] - level[found]) / rates * 2 / self.widths[near]
        return near, np.clip(places - np.where(np.abs(step) < ACCURACY**0.5, step, 0), -1, 1)

    def turns(self, above: float) -> tuple[Ints, Floats]:
        """Like `crossings`, for zeros of the rate where the value may reach `above`."""
        series = self.series[0]
        high = np.flatnonzero(series[:, 0] + np.abs(series[:, 1:]).sum(axis=-1) >= above)
        found, places = _roots(series[high] @ _TO_SLOPE, ACCURACY * self.sizes[0])
        return high[found], places


def confined(
    argument: Function, edges: Floats, below: Function, above: Function, divides: bool
) -> Floats:
    """More edges, so that on each panel `argument` keeps within the bounds set at its middle.

    No pulse can then hide between the nodes. If it `divides`, a zero of it is a pole and no pulse.
    """
    resolved = Panels.of(argument, edges)
    low, high, series = resolved.edges[:-1], resolved.edges[1:], resolved.series
    found, splits = [resolved.edges], 0
    shortest = 8 * np.spacing(np.abs(edges).max())
    while True:
        middle, centre, swing = (low + high) / 2, series[0, :, 0], _swing(series)
        least, most = below(middle)[0], above(middle)[0]
        split = (centre - swing < least) | (centre + swing > most)
        split &= (least < most) & (high - low > shortest)
        low, high, swing = low[split], high[split], swing[split]
        if not len(low):
            return np.unique(np.concatenate(found))
        split = swing > 8 * _swing(_on_a_sliver(argument, low, high))
        if divides:
            split &= np.sign(argument(low)[0]) == np.sign(argument(np.nextafter(high, low))[0])
        if not split.any():
            return np.unique(np.concatenate(found))
        _limit(splits := splits + int(split.sum()), edges)
        found.append(middle := (low + high)[split] / 2)
        low, high = np.append(low[split], middle), np.append(middle, high[split])
        series = _interpolated(argument, low, high)


def _limit(splits: int, edges: Floats) -> None:
    if splits > MAX_SPLITS + 4 * len(edges):
        raise StickslipError(
            "a measured expression changes far faster than the motion; "
            "make it the rate of a state, or measure a shorter run."
        )


def _on_a_sliver(function: Function, low: Floats, high: Floats) -> Floats:
    """The series on so small a part of each interval that its higher terms are rounding noise."""
    width = high - low
    return _interpolated(function, low + width / 3, low + width * (1 / 3 + 2**-12))


def _swing(series: Floats) -> Floats:
    """A bound on how far the value strays from its first term."""
    return np.asarray(np.abs(series[0, :, 1:]).sum(axis=-1))


def _interpolated(function: Function, low: Floats, high: Floats) -> Floats:
    times = low[:, None] + np.outer(high - low, (1 + _NODES) / 2)
    times = np.minimum(times, np.nextafter(high, low)[:, None])
    with np.errstate(invalid="ignore"):
        return np.asarray(function(times.ravel()).reshape(-1, *times.shape) @ _TO_SERIES)


def _tail(series: Floats) -> Floats:
    return np.asarray(np.abs(series[0, :, -4:]).max(axis=-1))


def _roots(series: Floats, negligible: float) -> tuple[Ints, Floats]:
    """The row and the place of each real root from -1 to 1, by the colleague matrices."""
    degrees = (np.arange(_TERMS) * (np.abs(series) > negligible)).max(axis=-1, initial=0)
    rows, places = [np.empty(0, dtype=np.int64)], [np.empty(0)]
    for degree in np.unique(degrees[degrees > 0]).tolist():
        own = np.flatnonzero(degrees == degree)
        # Row k says x T(k) = (T(k-1) + T(k+1))/2, and at a root the series gives T(degree).
        times_x = (np.eye(degree, degree + 1, -1) + np.eye(degree, degree + 1, 1)) / 2
        times_x[0, 1] = 1
        last = -series[own, None, :degree] / series[own, None, degree, None]
        roots = np.linalg.eigvals(times_x[:, :-1] + times_x[:, -1:] * last)
        found = (roots.imag == 0) & (np.abs(roots.real) <= 1 + 1e3 * ACCURACY)
        rows.append(own[np.nonzero(found)[0]])
        places.append(np.clip(roots.real[found], -1, 1))
    return np.concatenate(rows), np.concatenate(places)
