"""The best point of one trial, with no good first guess.

Impacts and oscillations give the misfit many minima, but few while only the first samples count.
So a population is fitted to a lengthening horizon. At each length its worse half gives way to
mutants of the better half, which cross the cliffs that no gradient sees, such as a missed hit.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...core.motion import Floats, Ints
from .trial import Samples, Trial

POPULATION = 64
MUTANTS = 12
"""For each place in the population, this many random points are tried."""

FIRST_HORIZON = 16
GROWTH = 1.8
"""The samples of the first horizon, and the factor from each horizon to the next."""

PLACES_PER_ROUND = 8
"""The whole recording is the horizon once for so many places, and at least three times."""

NEWCOMERS = 0.25
"""The share of the mutants that are drawn afresh, where a first guess may be off by a factor."""

CONVERGED = 1e-5
"""A descent ends with a step that changes the mean square by a lesser share."""

SAMPLES_IN_SEARCH = 40
SAMPLES_AT_LAST = 64


def search(
    trial: Trial,
    random: np.random.Generator,
    population: int,
    known: Floats | None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    *,
    hasty: bool = False,
) -> Floats:
    """The point with the least mean square that was found; never worse than the `known` one.

    A `hasty` search has only one round on all the samples.
    """
    if not trial.unknowns:
        return trial.guess
    first, *later = _horizons(trial.samples, 1 if hasty else max(3, population // PLACES_PER_ROUND))
    given = trial.confined(np.reshape([] if known is None else known, (-1, len(trial.guess))))
    drawn = _drawn(trial, random, population * MUTANTS)
    points = _best(trial, np.vstack([trial.guess, drawn]), first, population)
    model = _descended(trial, points, first, steps=3)
    for done, samples in enumerate(later, start=1):
        progress(done, len(later) + 2)
        parents = model.distinct()[: population // 2]
        count = population - len(parents)
        drawn = model.mutants(np.resize(parents, count * MUTANTS), trial.spread, random)
        if any(unknown.magnitude for unknown in trial.unknowns):
            drawn = _varied(trial, drawn, random)
        points = np.vstack([given, model.points[parents], _best(trial, drawn, samples, count)])
        model = _descended(trial, points, samples, steps=3)
    progress(len(later) + 1, len(later) + 2)
    finalists = np.vstack([given, model.points[model.distinct()[:3]]])
    return np.asarray(descend(trial, finalists, trial.samples, steps=30)[0][0])


def _drawn(trial: Trial, random: np.random.Generator, count: int) -> Floats:
    """Points about the first guess. In every second one, magnitudes are off by a factor."""
    points = trial.guess + _scattered(random, (count, len(trial.guess)), 0.3, 3) * trial.spread
    if (scaled := np.array([u.magnitude for u in trial.unknowns])).any():
        shape = points[::2].shape
        # A wrong unit puts several of them off by the same factor.
        common = _scattered(random, (shape[0], 1), 0.3, 5) * (random.random(shape) < 0.75)
        factors = np.exp(common + _scattered(random, shape, 0.2, 2))
        points[::2] = np.where(
            scaled, np.copysign(trial.spread, trial.guess) * factors, points[::2]
        )
    return np.asarray(points)


def _varied(trial: Trial, mutants: Floats, random: np.random.Generator) -> Floats:
    """The mutants, with some drawn afresh: the first samples may say nothing of a parameter."""
    fresh = random.random((len(mutants), 1)) < NEWCOMERS
    return np.where(fresh, _drawn(trial, random, len(mutants)), mutants)


def descend(
    trial: Trial, points: Floats, samples: Samples, steps: int, enough: float = CONVERGED
) -> tuple[Floats, Floats]:
    """The points after some steps downhill, and their mean squares. The best comes first."""
    if not trial.unknowns:
        return points, trial.mean_square(points, samples)
    model = _descended(trial, points, samples, steps, enough)
    order = np.argsort(model.cost, kind="stable")
    return model.points[order], model.cost[order] / len(samples)


def _descended(
    trial: Trial, points: Floats, samples: Samples, steps: int, enough: float = CONVERGED
) -> "_Quadratic":
    """Levenberg-Marquardt steps from every point at once."""
    model = _Quadratic.at(trial, points, samples)
    damping = np.full(len(points), 1e-2)
    moving = np.flatnonzero(np.isfinite(model.cost))
    for _ in range(steps):
        if not len(moving):
            break
        curvature = model.damped(moving, damping[moving])
        moved = _confined_step(trial, model.points[moving], model.gradient[moving], curvature)
        tried = _Quadratic.at(trial, moved, samples)
        gain = model.cost[moving] - tried.cost
        model.adopt(moving[gain > 0], tried, gain > 0)
        damping[moving] *= np.where(gain > 0, 0.1, 30)
        moving = moving[np.abs(gain) > enough * model.cost[moving]]
    return model


def _confined_step(trial: Trial, points: Floats, gradient: Floats, curvature: Floats) -> Floats:
    """The minimum of each quadratic among the allowed points, by an active set.

    An unknown that would pass its limit is held there, and the others are solved for again:
    their steps were meant to make up for the whole of its own.
    """
    identity = np.eye(points.shape[1])
    held, moved = np.zeros(points.shape, dtype=bool), points
    while True:
        matrix = np.where(held[..., None], identity, curvature)
        right = np.where(held, (moved - points) / trial.spread, -gradient)
        step = np.linalg.solve(matrix, right[..., None])[..., 0]
        wanted = points + step * trial.spread
        moved = trial.confined(wanted)
        if not (stopped := (np.abs(moved - wanted) > 0) & ~held).any():
            return moved
        held |= stopped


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
        slopes[np.isnan(slopes)] = 0
        cost = np.square(residuals).sum(axis=1)
        return cls(
            points.copy(),
            np.where(np.isfinite(cost), cost, np.inf),
            np.einsum("pus,ps->pu", slopes, residuals),
            slopes @ slopes.transpose(0, 2, 1),
        )

    def damped(self, rows: Ints, damping: Floats) -> Floats:
        """The curvature, plus what keeps a hardly felt unknown within about its spread."""
        curvature = self.curvature[rows]
        diagonal = np.diagonal(curvature, axis1=1, axis2=2)
        added = (damping * np.minimum(self.cost[rows], 1e100))[:, None] + 1e-12 * diagonal + 1e-200
        return np.asarray(curvature + added[..., None] * np.eye(diagonal.shape[1]))

    def adopt(self, rows: Ints, other: "_Quadratic", chosen: np.ndarray) -> None:
        for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True):
            mine[rows] = theirs[chosen]

    def distinct(self) -> Ints:
        """The rows from the best on, without those that have found the same minimum as another."""
        order = np.argsort(self.cost, kind="stable")
        cost = self.cost[order]
        return np.asarray(order[np.append(True, cost[1:] > 1.003 * cost[:-1])])

    def mutants(self, rows: Ints, spread: Floats, random: np.random.Generator) -> Floats:
        """A point near each of `rows`: most along its valley, and some in any direction."""
        every = np.arange(len(self.cost))
        shapes = np.linalg.inv(np.linalg.cholesky(self.damped(every, np.ones(len(every)))))
        shapes *= np.sqrt(np.minimum(self.cost, 1e100))[:, None, None]
        size = (len(rows), len(spread))
        along = np.einsum("pvu,pv->pu", shapes[rows], _scattered(random, size, 0.5, 6))
        anywhere = _scattered(random, size, 0.05, 1)
        chosen = np.where(random.random((len(rows), 1)) < 0.7, along, anywhere)
        return np.asarray(self.points[rows] + chosen * spread)


def _horizons(samples: Samples, last_rounds: int) -> list[Samples]:
    count = int(np.log(max(len(samples) / FIRST_HORIZON, 1)) / np.log(GROWTH))
    shares = GROWTH ** np.arange(-float(count), 0)
    early = [samples.early(share).thinned(SAMPLES_IN_SEARCH) for share in shares]
    return early + [samples.thinned(SAMPLES_AT_LAST)] * last_rounds


def _scattered(
    random: np.random.Generator, size: tuple[int, ...], least: float, most: float
) -> Floats:
    """Rows of normal numbers, with deviations of every scale from `least` to `most`."""
    scales = np.exp(random.uniform(np.log(least), np.log(most), (size[0], 1)))
    return np.asarray(random.normal(size=size) * scales)


def _best(trial: Trial, points: Floats, samples: Samples, count: int) -> Floats:
    points = trial.confined(points)
    return points[np.argsort(trial.mean_square(points, samples), kind="stable")[:count]]
