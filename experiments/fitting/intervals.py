"""How well the recordings determine the shared parameters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.fft import irfft, rfft
from scipy.special import stdtrit

from ...core.motion import Floats, Ints
from .trial import Samples, Unknown

CONFIDENCE = 0.95
JACKKNIFE_FROM = 5
"""With this many recordings, their disagreement widens the intervals too."""

VAGUE = 0.25
"""A parameter is poorly known if its interval reaches this share of its size either way."""

RIVALS = 0.9
"""The correlation from which two poorly known parameters count as standing in for each other."""

UNTOLD = 0.5
"""The tracks say little about a parameter if its prior holds more than this share of it."""

_RIDGE = 1e-10
_CANCELLED = 1e-8
"""A derivative that a recording's own unknowns cancel to this share of it is rounding error."""


@dataclass(frozen=True)
class Evidence:
    """What one recording says about the shared parameters, all in units of their spreads.

    Attributes
    ----------
    gradient, curvature
        Of half the sum of squares, while the recording's own unknowns stay at their best.
    following
        How those unknowns then move with each parameter.
    variance
        Of one residual, raised by how far each repeats its predecessor.
    scatter
        The covariance of the gradient, if each residual has noise of its own size (White, 1980).
    freedom
        The number of residuals less that of the unknowns.
    repeats
        Their `repetition`.
    """

    gradient: Floats
    curvature: Floats
    following: Floats
    variance: float
    scatter: Floats
    freedom: int
    repeats: float

    @classmethod
    def of(
        cls,
        residuals: Floats,
        slopes: Floats,
        own: Sequence[Unknown],
        samples: Samples,
        disturbances: Floats | None = None,
    ) -> "Evidence":
        """From residuals by sample and component, and slopes by the `own` unknowns first.

        Each of the `disturbances` is what one standard error of a given value does to them all.
        """
        # A failed run or an exact graze has no derivatives, and says nothing.
        if not (np.isfinite(residuals).all() and np.isfinite(slopes).all()):
            residuals, slopes = np.zeros_like(residuals), np.zeros_like(slopes)
        freedom = max(residuals.size - len(own), 1)
        repeats = repetition(residuals, samples)
        variance = float(np.square(residuals).sum() / freedom * repeats)
        # The prior of each of its own unknowns is one more measurement, of that alone.
        priors = np.zeros((len(own), len(slopes)))
        np.fill_diagonal(priors, [np.sqrt(variance) * u.spread / u.prior for u in own])
        columns = np.vstack([slopes.reshape(len(slopes), -1).T, priors])
        mine, shared = np.hsplit(columns, [len(own)])
        following = -np.linalg.lstsq(mine, shared, rcond=1e-10)[0]
        reduced = shared + mine @ following
        reduced *= np.linalg.norm(reduced, axis=0) > _CANCELLED * np.linalg.norm(shared, axis=0)
        measured = reduced[: residuals.size]
        pulls = residuals.reshape(-1, 1) * measured * np.sqrt(repeats) / _firmness(samples)
        if disturbances is not None:
            shifts = np.nan_to_num(disturbances).reshape(-1, residuals.size)
            pulls = np.vstack([pulls, shifts @ measured])
        return cls(
            gradient=residuals.ravel() @ measured,
            curvature=reduced.T @ reduced,
            following=following.astype(float),
            variance=variance,
            scatter=pulls.T @ pulls,
            freedom=freedom,
            repeats=repeats,
        )

    def about(self, chosen: Ints) -> "Evidence":
        """What it says about some of the parameters, while the rest are held."""
        return replace(
            self,
            gradient=self.gradient[chosen],
            curvature=self.curvature[np.ix_(chosen, chosen)],
            scatter=self.scatter[np.ix_(chosen, chosen)],
            following=self.following[:, chosen],
        )


@dataclass(frozen=True)
class Prior:
    """The pull of the shared parameters to their first values, in the units of `Evidence`.

    It is scaled by the `variance` of a typical recording, so it fades as the tracks get better.
    """

    guess: Floats
    spread: Floats
    curvature: Floats
    variance: float

    @classmethod
    def of(cls, shared: Sequence[Unknown], evidence: Sequence[Evidence]) -> "Prior":
        """The Gaussian prior that these unknowns state."""
        guess, spread, deviation = np.array([(u.guess, u.spread, u.prior) for u in shared]).T
        variance = float(np.median([own.variance for own in evidence]))
        return cls(guess, spread, np.diag(variance * (spread / deviation) ** 2), variance)

    def gradient(self, values: Floats) -> Floats:
        """Of half the `loss`."""
        return self.curvature @ ((values - self.guess) / self.spread)

    def loss(self, values: Floats) -> float:
        """What it adds to the sum of squares."""
        return float(self.gradient(values) @ ((values - self.guess) / self.spread))


@dataclass(frozen=True)
class Uncertainty:
    """The confidence interval of each parameter, their correlations, and what to beware of.

    From the gradient of any function of them, `step` gives the change in the parameters that takes
    its linearisation to the upper end of its interval, or None if that has no end.
    """

    low: Floats
    high: Floats
    correlation: Floats
    warnings: tuple[str, ...]
    step: Callable[[Floats], Floats | None]


def uncertainty(
    evidence: Sequence[Evidence], shared: Sequence[Unknown], values: Floats
) -> Uncertainty:
    """Intervals from the residuals, or from leaving out each recording in turn if that is wider.

    The second kind holds also where the laws are imperfect and the residuals are not noise.
    """
    low, high, spread = np.array([(u.low, u.high, u.spread) for u in shared]).T
    prior = Prior.of(shared, evidence)
    curvature = sum((own.curvature for own in evidence), prior.curvature)
    # The ridge must follow the curvature that is left after each recording's own unknowns. Before
    # them, one shot with a late thin hit can be a million times as sensitive as all the others.
    ridge = _RIDGE * np.maximum(np.diag(curvature), 1e-8 * curvature.max() + 1e-20)
    curvature = curvature + np.diag(ridge)
    inverse = np.linalg.inv(curvature)
    freedom = sum(own.freedom for own in evidence) - len(shared)
    scatters = (
        sum((own.variance * own.curvature for own in evidence), prior.variance * prior.curvature),
        sum(own.scatter for own in evidence),
    )
    independent = min(sum(own.freedom / own.repeats for own in evidence), freedom)
    covariances = [quantile(max(independent, 1)) ** 2 * inverse @ own @ inverse for own in scatters]
    if (count := len(evidence)) >= JACKKNIFE_FROM:
        shifts = [np.linalg.solve(curvature - own.curvature, own.gradient) for own in evidence]
        jackknife = (count - 1) * np.atleast_2d(np.cov(shifts, rowvar=False, bias=True))
        covariances.append(quantile(count - 1) ** 2 * jackknife)

    def step(gradient: Floats) -> Floats | None:
        slopes = gradient * spread
        response = inverse @ slopes
        # Only the ridge holds a combination that others can stand in for exactly.
        if freedom <= 0 or ridge @ response**2 > 1e-3 * slopes @ response:
            return None
        widest = max(covariances, key=lambda own: abs(slopes @ own @ slopes))
        shift = widest @ slopes
        return np.asarray(spread * shift / (np.sqrt(abs(slopes @ shift)) or 1))

    steps = enumerate(map(step, np.eye(len(shared))))
    reach = np.array([np.inf if own is None else abs(own[n]) for n, own in steps])
    deviation = np.sqrt(np.diag(inverse))
    correlation = inverse / np.outer(deviation, deviation)
    held = np.diag(inverse @ prior.curvature)
    vague = (reach > VAGUE * np.maximum(spread, np.abs(values))) & (held == 0)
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
        warnings=(
            *_confusions(names, vague, correlation),
            *_untold(names[held > UNTOLD]),
            *at_limit,
        ),
        step=step,
    )


def quantile(freedom: float) -> float:
    """How many standard errors a confidence interval reaches either way."""
    return float(stdtrit(freedom, (1 + CONFIDENCE) / 2))


def repetition(residuals: Floats, samples: Samples) -> float:
    """How many successive residuals of a state are worth one independent one.

    That is the sum of their correlations over all lags, cut where pairs of them stop being positive
    (Geyer, 1992), so that a slow drift under white noise counts. A fit absorbs the slowest part
    of its errors, so the sum is at least that of a geometric decay from the first lag.
    """
    series = residuals[np.argsort(samples.states[:, 0], kind="stable")]
    count = len(series)
    if count < 2 or not np.isfinite(series).all() or not series.any():
        return 1.0
    power = np.abs(rfft(series / np.abs(series).max(), 2 * count, axis=0)) ** 2
    lagged = irfft(power.sum(axis=1))[: count - count % 2]
    likeness = lagged / lagged[0]
    pairs = likeness[::2] + likeness[1::2]
    summed = 2 * pairs[np.logical_and.accumulate(pairs > 0)].sum() - 1
    geometric = (1 + likeness[1]) / (1 - likeness[1])
    return float(np.clip(max(summed, geometric), 1, count))


def _firmness(samples: Samples) -> float:
    """The curvature of Cauchy's loss over that of squares with its weights (Huber, 1964)."""
    shares = (samples.weights / samples.column_weights) ** 2
    return float(1 - 2 * np.average(1 - shares, weights=shares) / samples.measured.shape[1])


def _untold(names: np.ndarray) -> list[str]:
    sentence = f"Held near the preset, as the tracks say little about them: {', '.join(names)}."
    return [sentence] if len(names) else []


def _confusions(names: np.ndarray, vague: np.ndarray, correlation: Floats) -> list[str]:
    """A sentence for each poorly known parameter, which names those that can stand in for it."""
    groups = dict.fromkeys(tuple(names[np.abs(row) >= RIVALS]) for row in correlation[vague])
    return [
        f"The tracks cannot tell {', '.join(others)} and {last} apart; calibrate fewer of them."
        if others
        else f"The tracks say little about {last}; leave it out, or add tracks on which it acts."
        for *others, last in groups
    ]
