"""The best point of one trial, with no good first guess.

Impacts and oscillations give the misfit many minima, but few while only the first samples count.
So a population is fitted to a lengthening horizon. At each length its worse half gives way to
mutants of the better half, which cross the cliffs that no gradient sees, such as a missed hit.
"""

from dataclasses import dataclass

import numpy as np

from ...core.motion import Floats
from .trial import Samples, Trial

POPULATION = 32
FIRST_HORIZON = 16
GROWTH = 1.7
"""The samples of the first horizon, and the factor from each horizon to the next."""

SAMPLES_IN_SEARCH = 64
MUTANTS = 8
"""For each place in the population, this many random points are tried."""

SURVIVORS = 8


def search(
    trial: Trial, random: np.random.Generator, population: int, known: Floats | None
) -> Floats:
    """The point with the least mean square that was found; never worse than the `known` one."""
    if not trial.unknowns:
        return trial.guess
    horizons = _horizons(trial.samples)
    drawn = _scattered(trial, np.tile(trial.guess, (population * MUTANTS, 1)), random, 0.3, 3)
    points = _best(trial, np.vstack([trial.guess, drawn]), horizons[0], population)
    for samples, longer in zip(horizons, [*horizons[1:], horizons[-1]], strict=True):
        points, _ = descend(trial, points, samples, steps=4)
        parents = points[: max(SURVIVORS, 3 * len(points) // 4) // 2]
        drawn = _scattered(trial, np.repeat(parents, MUTANTS * 2, axis=0), random, 0.01, 0.7)
        points = np.vstack([parents, _best(trial, drawn, longer, len(parents))])
    if known is not None:
        points = np.vstack([known, points])
    points, _ = descend(trial, points, horizons[-1], steps=8)
    finalists = points[:2] if known is None else np.vstack([known, points[:2]])
    return np.asarray(descend(trial, finalists, trial.samples, steps=10)[0][0])


def descend(trial: Trial, points: Floats, samples: Samples, steps: int) -> tuple[Floats, Floats]:
    """Levenberg-Marquardt steps from every point at once: the results and their mean squares.

    The best comes first.
    """
    if not trial.unknowns:
        return points, trial.mean_square(points, samples)
    model = _Quadratic.at(trial, points, samples)
    damping = np.full(len(points), 1e-3)
    moving = np.flatnonzero(np.isfinite(model.cost))
    for _ in range(steps):
        if not len(moving):
            break
        moved = trial.confined(model.points[moving] + model.step(moving, damping) * trial.spread)
        tried = _Quadratic.at(trial, moved, samples)
        gain = model.cost[moving] - tried.cost
        model.adopt(moving[gain > 0], tried, gain > 0)
        damping[moving] *= np.where(gain > 0, 0.1, 20)
        moving = moving[np.abs(gain) > 1e-6 * model.cost[moving]]
    order = np.argsort(model.cost, kind="stable")
    return model.points[order], model.cost[order] / len(samples)


@dataclass(frozen=True)
class _Quadratic:
    """Gauss and Newton's model of the sum of squares about each point, in units of the spreads."""

    points: Floats
    cost: Floats
    gradient: Floats
    curvature: Floats

    @classmethod
    def at(cls, trial: Trial, points: Floats, samples: Samples) -> "_Quadratic":
        residuals, slopes = trial.linearised(points, samples)
        residuals = residuals.reshape(len(points), -1)
        slopes = slopes.reshape(*points.shape, residuals.shape[1]) * trial.spread[:, None]
        # A point without derivatives, such as an exact graze, can still be the best.
        slopes[~np.isfinite(slopes)] = 0
        cost = np.square(residuals).sum(axis=1)
        return cls(
            points.copy(),
            np.where(np.isfinite(cost), cost, np.inf),
            np.einsum("pus,ps->pu", slopes, residuals),
            slopes @ slopes.transpose(0, 2, 1),
        )

    def step(self, rows: np.ndarray, damping: Floats) -> Floats:
        curvature = self.curvature[rows]
        diagonal = np.diagonal(curvature, axis1=1, axis2=2)
        # An unknown that the samples hardly feel yet stays within about its spread.
        added = damping[rows, None] * (diagonal + 100 * self.cost[rows, None])
        added += 1e-12 * diagonal + np.finfo(float).tiny
        damped = curvature + added[..., None] * np.eye(diagonal.shape[1])
        return np.asarray(-np.linalg.solve(damped, self.gradient[rows, :, None])[..., 0])

    def adopt(self, rows: np.ndarray, other: "_Quadratic", chosen: np.ndarray) -> None:
        for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True):
            mine[rows] = theirs[chosen]


def _horizons(samples: Samples) -> list[Samples]:
    count = 1 + int(np.log(max(len(samples) / FIRST_HORIZON, 1)) / np.log(GROWTH))
    shares = GROWTH ** np.arange(1.0 - count, 1)
    return [samples.early(share).thinned(SAMPLES_IN_SEARCH) for share in shares]


def _scattered(
    trial: Trial, centres: Floats, random: np.random.Generator, least: float, most: float
) -> Floats:
    """A point near each centre, at distances of every scale from `least` to `most` spreads."""
    scales = np.exp(random.uniform(np.log(least), np.log(most), (len(centres), 1)))
    return trial.confined(centres + random.normal(size=centres.shape) * scales * trial.spread)


def _best(trial: Trial, points: Floats, samples: Samples, count: int) -> Floats:
    return points[np.argsort(trial.mean_square(points, samples), kind="stable")[:count]]
