"""How far a parameter can move before a derivative stops predicting its result."""

import numpy as np

from ...core.motion import Floats, Ints
from ..sweeps.factors import bounds, nominal
from .ranges import NEAREST, scale
from .results import Results

TOLERANCE = 0.1
"""A derivative predicts a change if the true one is within this share of the predicted."""

_COARSE = 4.0
_RUNS = 16


def linear_edges(
    results: Results, name: str, side: int, slopes: Floats, noise: Floats, gain: float, ratio: float
) -> Floats:
    """For each result, the last value of `name` below (-1) or above (+1) that `slopes` predict.

    Long strides find where the first prediction fails. From there each trial is `ratio` times as
    far as the last, up to one `scale` away. A result may differ by its `noise` for no reason.
    """
    scenario = results.scenario
    value, size, limits = nominal(scenario, name), scale(scenario, name), bounds(scenario, name)
    edges = np.where(np.isfinite(slopes), value, np.nan)
    reach = min(size, abs(limits[side > 0] - value))
    if not reach or np.isnan(edges).all():
        return edges
    (centre,) = results.many(name, np.array([value]))

    def ladder(start: float, stride: float) -> Floats:
        shifts = start * stride ** np.arange(np.log(reach / start) / np.log(stride))
        return np.asarray(np.clip(value + side * np.append(shifts, reach), *limits))

    def predicted(trials: Floats) -> Ints:
        """For each result, how many of the first trials its derivative predicts."""
        change = np.outer(trials - value, slopes)
        miss = np.abs(results.many(name, trials) - centre - change)
        return np.asarray((miss <= TOLERANCE * np.abs(change) + noise).cumprod(axis=0).sum(axis=0))

    holding = np.isfinite(edges)
    coarse = ladder(size * max(NEAREST / gain, np.finfo(float).eps), _COARSE)
    counts = predicted(coarse)
    holding &= counts > 0
    if not holding.any():
        return edges
    # Long strides can step over a failure, so short ones start well before the first one seen.
    fine = ladder(abs(coarse[max(counts[holding].min() - 3, 0)] - value), ratio)
    for trials in np.array_split(fine, -(-len(fine) // _RUNS)):
        counts = predicted(trials) * holding
        edges = np.where(counts > 0, trials[counts - 1], edges)
        if not (holding := counts == len(trials)).any():
            break
    return edges
