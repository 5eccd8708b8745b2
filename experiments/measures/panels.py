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
"""As a share of the function's size on a panel, so that its small values keep their digits."""

LOCAL_HALVINGS = 4
"""After so many, the share is of its largest size anywhere: a zero has no size of its own."""

SLIVER = 2**12
"""A panel that is so many roundings of the time wide is not halved again."""

SINGULAR = 1e-4
"""A result that owes more than this share to such panels is that of a pole, and has no value."""

MAX_SPLITS = 200_000

_TERMS = 20
_NODES = chebyshev.chebpts1(_TERMS)
"""All lie inside, so that a jump at a panel's end does not disturb it."""

_TO_SERIES = np.linalg.inv(chebyshev.chebvander(_NODES, _TERMS - 1)).T
_TO_SLOPE = np.vstack([chebyshev.chebder(np.eye(_TERMS)), np.zeros(_TERMS)]).T
_MEANS = np.array([0.0 if k % 2 else 1 / (1 - k**2) for k in range(_TERMS)])


@dataclass(frozen=True, eq=False)
class Panels:
    """Between `edges`, `series` over the rows of the jet, the panel and the term.

    The `unresolved` panels are slivers beside a singularity, and hold only a mean.
    """

    edges: Floats
    series: Floats
    unresolved: NDArray[np.bool_]

    @classmethod
    def of(cls, function: Function, edges: Floats) -> "Panels":
        """Halve the intervals between `edges` until `function` is resolved on each."""
        low, high = edges[:-1], edges[1:]
        parts: list[Floats] = []
        starts, left, largest, splits = [], [], 0.0, 0
        shortest = SLIVER * np.spacing(np.abs(edges).max())
        while len(low):
            series, wide = _interpolated(function, low, high), high - low > shortest
            sizes = np.abs(series[0]).sum(axis=-1)
            largest = sizes[np.isfinite(sizes)].max(initial=largest)
            rough = _tail(series) > ACCURACY * (sizes if len(parts) < LOCAL_HALVINGS else largest)
            if (split := rough & wide).any():
                noise = _tail(_on_a_sliver(function, low[split], high[split]))
                split[split] = _tail(series[:, split]) > 8 * noise
            _limit(splits := splits + int(split.sum()), edges)
            starts.append(low[~split])
            parts.append(series[:, ~split])
            left.append(((rough | ~np.isfinite(sizes)) & ~wide)[~split])
            middle = (low + high)[split] / 2
            low, high = np.append(low[split], middle), np.append(middle, high[split])
        order = np.argsort(lows := np.concatenate(starts))
        series, unresolved = np.concatenate(parts, axis=1)[:, order], np.concatenate(left)[order]
        series[:, unresolved, 1:] = 0
        return cls(np.append(lows[order], edges[-1]), series, unresolved)

    @cached_property
    def widths(self) -> Floats:
        return np.diff(self.edges)

    @cached_property
    def sizes(self) -> Floats:
        """For each row of the jet, a bound on its size on each panel."""
        return np.asarray(np.abs(self.series).sum(axis=-1))

    @cached_property
    def areas(self) -> Floats:
        """For each row of the jet, its integral over each panel."""
        return np.asarray(self.series @ _MEANS * self.widths)

    @cached_property
    def noise(self) -> Floats:
        """On each panel, what the value is uncertain by."""
        return np.asarray(ACCURACY * self.sizes[0])

    @property
    def has_rate(self) -> NDArray[np.bool_]:
        """Which panels are so wide that the rounding of time leaves a rate half its digits."""
        return np.asarray(self.widths > np.sqrt(np.finfo(float).eps) * np.abs(self.edges[1:]))

    def residues(self) -> NDArray[np.bool_]:
        """The panels on which the value has dropped at once to rounding error, and stayed so.

        A speed does that when its body sticks. One that decays is small too, but by degrees, and
        one that passes through zero is small no longer than its rate allows.
        """
        sizes = self.sizes[0]
        small = sizes <= ACCURACY * sizes[np.isfinite(sizes)].max(initial=0)
        before = np.maximum.accumulate(np.where(small, 0, np.arange(len(sizes))))
        first = np.minimum(before + 1, len(sizes) - 1)
        sudden = small & (sizes[first] < ACCURACY**0.5 * sizes[before])
        lasts, largest = np.bincount(before, small * self.widths), np.zeros(len(sizes))
        np.maximum.at(largest, before[small], sizes[small])
        passed = sizes[before] / self.widths[before] * lasts[before]
        return np.asarray(sudden & (largest[before] <= ACCURACY**0.25 * passed))

    def is_singular(self, panels: Ints) -> bool:
        """Whether any of these panels is unresolved, or next to one that is."""
        return bool(np.convolve(self.unresolved, [1, 1, 1])[1:-1][panels].any())

    def integrals(self) -> Floats:
        """Of each row of the jet, between fixed edges; NaN across a pole."""
        known = np.isfinite(self.sizes) | ~self.unresolved
        weights = np.where(known, self.sizes * self.widths, 0)
        pole = weights[:, self.unresolved].sum(axis=-1) > SINGULAR * weights.sum(axis=-1)
        return np.where(pole, np.nan, np.where(known, self.areas, 0).sum(axis=-1))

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
        series, noise = self.series[0], self.noise
        swing = _swing(self.series) + noise
        first = np.searchsorted(levels, series[:, 0] - swing)
        counts = np.searchsorted(levels, series[:, 0] + swing, side="right") - first
        near = np.repeat(np.arange(len(series)), counts)
        level = levels[first[near] + np.arange(len(near)) - (np.cumsum(counts) - counts)[near]]
        found, places = _roots(series[near] - np.outer(level, np.eye(_TERMS)[0]), noise[near])
        values, rates = self.at(near := near[found], places)
        # One step of Newton's method brings back the terms that were too small for the matrices.
        with np.errstate(all="ignore"):
            step = (values[0] - level[found]) / rates * 2 / self.widths[near]
        return near, np.clip(places - np.where(np.abs(step) < ACCURACY**0.5, step, 0), -1, 1)

    def turns(self, above: Floats) -> tuple[Ints, Floats]:
        """Like `crossings`, for zeros of the rate where the value may reach `above`."""
        series = self.series[0]
        high = np.flatnonzero(series[:, 0] + _swing(self.series) >= above)
        found, places = _roots(series[high] @ _TO_SLOPE, self.noise[high])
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


def in_few_turns(phase: Function, edges: Floats) -> Floats:
    """More edges, so that on a sliver of each panel a `phase` moves by a small part of a radian.

    A quicker oscillation would be rough even there, and so be taken for rounding noise.
    """
    low, high, found, splits = edges[:-1], edges[1:], [edges], 0
    shortest = SLIVER * np.spacing(np.abs(edges).max())
    while len(low):
        split = (_swing(_interpolated(phase, low, high)) > SLIVER / 16) & (high - low > shortest)
        _limit(splits := splits + int(split.sum()), edges)
        found.append(middle := (low + high)[split] / 2)
        low, high = np.append(low[split], middle), np.append(middle, high[split])
    return np.unique(np.concatenate(found))


def _limit(splits: int, edges: Floats) -> None:
    if splits > MAX_SPLITS + 4 * len(edges):
        raise StickslipError(
            "a measured expression changes far faster than the motion; "
            "make it the rate of a state, or measure a shorter run."
        )


def _on_a_sliver(function: Function, low: Floats, high: Floats) -> Floats:
    """The series on so small a part of each interval that its higher terms are rounding noise."""
    width = high - low
    start = low + width / 3
    return _interpolated(
        function, start, start + np.maximum(width / SLIVER, _TERMS * np.spacing(abs(start)))
    )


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


def _roots(series: Floats, negligible: Floats) -> tuple[Ints, Floats]:
    """The row and the place of each real root from -1 to 1, by the colleague matrices."""
    degrees = (np.arange(_TERMS) * (np.abs(series) > negligible[:, None])).max(axis=-1, initial=0)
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
