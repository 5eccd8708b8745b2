"""How well the recordings determine the shared parameters."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from ...core.motion import Floats
from .trial import Samples, Unknown

CONFIDENCE = 0.95
JACKKNIFE_FROM = 5
"""With this many recordings, their disagreement widens the intervals too."""

VAGUE = 0.25
"""A parameter is poorly known if its interval reaches this share of its size either way."""

RIVALS = 0.9
"""The correlation from which two poorly known parameters count as standing in for each other."""

_RIDGE = 1e-10


@dataclass(frozen=True)
class Evidence:
    """What one recording says about the shared parameters, all in units of their spreads.

    Attributes
    ----------
    gradient, curvature
        Of half the sum of squares, while the recording's own unknowns stay at their best.
    following
        How those unknowns then move with each parameter.
    sensitivity
        The diagonal of the curvature if they stood still.
    variance
        Of one residual, raised by how far each repeats its predecessor.
    freedom
        The number of residuals less that of the unknowns.
    """

    gradient: Floats
    curvature: Floats
    following: Floats
    sensitivity: Floats
    variance: float
    freedom: int

    @classmethod
    def of(cls, residuals: Floats, slopes: Floats, own: int, samples: Samples) -> "Evidence":
        """From residuals by sample and component, and slopes by the `own` unknowns first."""
        # A failed run or an exact graze has no derivatives, and says nothing.
        if not (np.isfinite(residuals).all() and np.isfinite(slopes).all()):
            residuals, slopes = np.zeros_like(residuals), np.zeros_like(slopes)
        columns = slopes.reshape(len(slopes), -1).T
        mine, shared = columns[:, :own], columns[:, own:]
        following = -np.linalg.solve(mine.T @ mine + 1e-6 * np.eye(own), mine.T @ shared)
        reduced = shared + mine @ following
        freedom = max(residuals.size - own, 1)
        return cls(
            gradient=residuals.ravel() @ reduced,
            curvature=reduced.T @ reduced,
            following=following.astype(float),
            sensitivity=np.square(shared).sum(axis=0),
            variance=float(np.square(residuals).sum() / freedom * _repetition(residuals, samples)),
            freedom=freedom,
        )


@dataclass(frozen=True)
class Uncertainty:
    """The confidence interval of each parameter, their correlations, and what to beware of."""

    low: Floats
    high: Floats
    correlation: Floats
    warnings: tuple[str, ...]


def uncertainty(
    evidence: Sequence[Evidence], shared: Sequence[Unknown], values: Floats
) -> Uncertainty:
    """Intervals from the residuals, or from leaving out each recording in turn if that is wider.

    The second kind holds also where the laws are imperfect and the residuals are not noise.
    """
    low, high, spread = np.array([(u.low, u.high, u.spread) for u in shared]).T
    sensitivity = np.sum([own.sensitivity for own in evidence], axis=0)
    ridge = _RIDGE * np.maximum(sensitivity, 1e-8 * sensitivity.max() + 1e-20)
    curvature = np.sum([own.curvature for own in evidence], axis=0) + np.diag(ridge)
    inverse = np.linalg.inv(curvature)
    scatter = np.sum([own.variance * own.curvature for own in evidence], axis=0)
    freedom = sum(own.freedom for own in evidence) - len(shared)
    reach = _quantile(freedom) * np.sqrt(np.abs(np.diag(inverse @ scatter @ inverse)))
    if (count := len(evidence)) >= JACKKNIFE_FROM:
        shifts = [np.linalg.solve(curvature - own.curvature, own.gradient) for own in evidence]
        error = np.sqrt((count - 1) * np.var(shifts, axis=0))
        reach = np.maximum(reach, _quantile(count - 1) * error)
    # Only the ridge holds a parameter that others can stand in for exactly.
    reach = np.where(ridge * np.diag(inverse) > 1e-3, np.inf, reach * spread)
    deviation = np.sqrt(np.diag(inverse))
    correlation = inverse / np.outer(deviation, deviation)
    vague = reach > VAGUE * np.maximum(spread, np.abs(values))
    names = np.array([unknown.name for unknown in shared])
    at_limit = [
        f"{name} is at the end of its range, {value:g}; the laws may not suit the tracks."
        for name, value in zip(names, values, strict=True)
        if value in (low[names == name], high[names == name])
    ]
    return Uncertainty(
        low=np.maximum(values - reach, low),
        high=np.minimum(values + reach, high),
        correlation=correlation,
        warnings=(*_confusions(names, vague, correlation), *at_limit),
    )


def _quantile(freedom: int) -> float:
    return float(stdtrit(freedom, (1 + CONFIDENCE) / 2)) if freedom > 0 else np.inf


def _repetition(residuals: Floats, samples: Samples) -> float:
    """How many successive residuals of a state are worth one independent one."""
    series = residuals[np.argsort(samples.states[:, 0], kind="stable")]
    likeness = np.sum(series[1:] * series[:-1]) / max(np.sum(series**2), np.finfo(float).tiny)
    return float(np.clip((1 + likeness) / (1 - likeness), 1, len(series)))


def _confusions(names: np.ndarray, vague: np.ndarray, correlation: Floats) -> list[str]:
    """A sentence for each poorly known parameter, which names those that can stand in for it."""
    groups = dict.fromkeys(tuple(names[np.abs(row) >= RIVALS]) for row in correlation[vague])
    return [
        f"The tracks cannot tell {', '.join(others)} and {last} apart; calibrate fewer of them."
        if others
        else f"The tracks say little about {last}; leave it out, or add tracks on which it acts."
        for *others, last in groups
    ]
