"""How much each sample counts: a column by its noise, and a sample less the further it is off."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter

from ...core.motion import Floats, Ints
from .search import FIRST_HORIZON, descend
from .trial import Fit, Samples

OUTLIER = 5.0
"""A sample this many times the median distance off has half its weight."""

EXACT = 1e-7
"""An error of this share of the spread of the samples is the solver's own, unless it is loose."""

REWEIGHINGS = 5


def spikes(values: Floats) -> NDArray[np.bool_]:
    """One or two readings, however long held, that leave the rest by many times their range.

    An instrument's dropout, such as -9999, would lead a search astray before any error is known.
    """
    changes = np.append(True, np.diff(values) != 0)
    smooth = median_filter(values[changes], size=5, mode="nearest")
    apart = np.abs(values[changes] - smooth) > OUTLIER * (np.ptp(smooth) or np.inf)
    return np.asarray(apart[np.cumsum(changes) - 1])


def most_likely(fit: Fit) -> Fit:
    """The minimum near a fit of least squares, in a trial with the weights that its errors give.

    A precise column shows its noise only once the noisy ones no longer pull the fit off it.
    """
    for _ in range(REWEIGHINGS):
        weighted, before = replace(fit.trial, samples=_weighted(fit)), typical(fit)
        if not weighted.unknowns:
            return Fit(weighted, fit.point)
        points, _ = descend(weighted, weighted.confined(fit.point[None]), weighted.samples, steps=6)
        if not _columns(fit):
            break
        fit = Fit(fit.trial, points[0])
        if np.allclose(typical(fit), before, rtol=0.1, atol=0):
            break
    return Fit(weighted, points[0])


def typical(fit: Fit) -> Floats:
    """For each sample, the typical squared distance in its column."""

    def median(squares: Floats) -> float:
        return max(float(np.median(squares)), float(squares.mean()) / 100, np.finfo(float).tiny)

    found = np.full(len(fit.squares), median(fit.squares))
    for rows in _columns(fit):
        if spread := fit.trial.samples[rows].spread:
            found[rows] = max(median(fit.squares[rows]), (EXACT * spread) ** 2)
    return found


def balanced(samples: Samples, squares: Floats) -> Samples:
    """The samples, weighted so that these `typical` squares are alike."""
    logarithms = np.log(squares / squares[0])
    return replace(samples, weights=samples.weights * np.exp((logarithms.mean() - logarithms) / 2))


def unexplained(fit: Fit) -> float:
    """The typical error, as a share of the spread of the samples."""
    cauchy = 1 / (1 + fit.squares / (OUTLIER**2 * typical(fit)))
    samples = replace(fit.trial.samples, weights=fit.trial.samples.weights * np.sqrt(cauchy))
    return float(np.sqrt(np.mean(fit.squares * cauchy)) / (samples.spread or np.inf))


def bends(fit: Fit, state: int) -> Floats:
    """What in the errors of a column is new with each sample: their scaled second differences."""
    samples = fit.trial.samples
    rows = (samples.states[:, 0] == state) & (samples.weights > 0)
    return np.asarray(np.diff(fit.errors[rows], 2, axis=0) / np.sqrt(6))


def _weighted(fit: Fit) -> Samples:
    """With Cauchy's weights. Spikes count too, as far as the fit explains them."""
    samples, usual = fit.trial.samples, typical(fit)
    weights = np.where(samples.weights > 0, samples.weights, samples.column_weights)
    squares = np.square(fit.errors * weights[:, None]).sum(axis=1)
    weights = weights / np.sqrt(1 + squares / (OUTLIER**2 * usual))
    return balanced(replace(samples, weights=weights), usual)


def _columns(fit: Fit) -> list[Ints]:
    """The rows of each column that is long enough to show its own noise.

    There are none among billiard balls or the poses of a body, which all share one camera.
    """
    states = fit.trial.samples.states
    if states.shape[1] > 1 or fit.trial.orientations:
        return []
    columns = (np.flatnonzero(states == own) for own in np.unique(states))
    return [rows for rows in columns if len(rows) >= FIRST_HORIZON]
