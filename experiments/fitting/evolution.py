"""The last step in calibrating predictions: an evolution strategy on their mean error.

A toss that lands on another face under slightly other parameters is a cliff in its error, which
no derivative shows. Over many recordings those cliffs add up to a slope, which only trying finds.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...core.motion import Floats
from .series import state_units
from .trial import Trial, Unknown

MIN_RECORDINGS = 20
"""Among fewer, a cliff is one recording's luck."""

PARENTS = 6
SHRINKING = 0.45
"""The factor on the size of the mutations from the first generation to the last."""

EXACT = 1e-12
"""A smaller error is rounding, and says nothing of the parameters."""


def evolved(
    trials: Sequence[Trial],
    shared: Sequence[Unknown],
    random: np.random.Generator,
    mapped: Callable[..., list[Floats]],
) -> Floats:
    """Better values of `shared` than their guesses, or else those. Mutations start at the spreads.

    The `trials` have no unknowns of their own. Each generation has twice `PARENTS` mutants, in
    mirrored pairs, and moves to a weighted mean of the better half.
    """
    trials = [trial.freeing(shared) for trial in trials]
    kinds = sorted({kind for trial in trials for kind in _kinds(trial)})

    def loss(points: Floats) -> Floats:
        """The sum of the logarithms of each kind's mean error, so that no unit matters."""
        errors = np.array(mapped(lambda trial: _mean_errors(trial, points, kinds), trials))
        # A run that fails counts as the worst of its recording's mutants, twice over.
        worst = 2 * np.fmax.reduce(errors, axis=1, keepdims=True, initial=0)
        means = np.where(np.isnan(errors), worst, errors).mean(axis=0)
        return np.asarray(np.log(np.maximum(means, EXACT)).sum(axis=1))

    weights = np.log(PARENTS + 0.5) - np.log(np.arange(1, PARENTS + 1))
    means = [trials[0].guess]
    generations = min(max(20, len(shared) ** 2), 100)
    for generation in range(generations):
        size = SHRINKING ** (generation / generations)
        steps = random.normal(size=(PARENTS, len(shared))) * trials[0].spread
        points = trials[0].confined(means[-1] + size * np.vstack([steps, -steps]))
        means.append(np.average(points[np.argsort(loss(points))[:PARENTS]], 0, weights))
    # The last generations wander about the minimum, and their mean is nearer it than any one.
    finalists = np.array([means[0], np.mean(means[-generations // 3 :], axis=0)])
    return np.asarray(finalists[loss(finalists).argmin()])


def _kinds(trial: Trial) -> list[str]:
    """For each state what it is counted with: an orientation, its unit, or else itself alone."""
    units = state_units(trial.scenario)
    units |= {key: "orientation" for own in trial.orientations for key in own.state_keys()}
    return [units[key] or key for key in trial.states]


def _mean_errors(trial: Trial, points: Floats, kinds: Sequence[str]) -> Floats:
    """By point and kind, the mean size of the residuals."""
    samples = replace(trial.samples, weights=np.ones(len(trial.samples)))
    members = np.array(_kinds(trial))[samples.states] == np.array(kinds)
    sizes = np.abs(trial.residuals(points, samples)[..., 0])
    return np.asarray(sizes @ members / np.maximum(members.sum(axis=0), 1))
