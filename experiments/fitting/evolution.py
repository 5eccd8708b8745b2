"""The last step in calibrating predictions: an evolution strategy on their mean error.

A toss that lands on another face under slightly other parameters is a cliff in its error, which
no derivative shows. Over many recordings those cliffs add up to a slope, which only trying finds.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.motion import Floats
from .series import state_units
from .trial import Trial, Unknown

MIN_RECORDINGS = 20
"""Among fewer, a cliff is one recording's luck."""

MUTANTS = 12
"""In each generation."""

EXACT = 1e-12
"""A smaller error is rounding, and says nothing of the parameters."""


def evolved(
    trials: Sequence[Trial],
    shared: Sequence[Unknown],
    random: np.random.Generator,
    mapped: Callable[..., list[Floats]],
) -> Floats:
    """Better values of `shared` than their guesses, or else those. Mutations start at the spreads.

    The `trials` have no unknowns of their own. The strategy is Hansen's CMA-ES.
    """
    import cma

    trials = [trial.freeing(shared) for trial in trials]
    kinds = sorted({kind for trial in trials for kind in _kinds(trial)})

    def loss(points: Floats) -> Floats:
        """The sum of the logarithms of each kind's mean error, so that no unit matters."""
        errors = np.array(mapped(lambda trial: _mean_errors(trial, points, kinds), trials))
        # A run that fails counts as the worst of its recording's mutants, twice over.
        worst = 2 * np.fmax.reduce(errors, axis=1, keepdims=True, initial=0)
        means = np.where(np.isnan(errors), worst, errors).mean(axis=0)
        return np.asarray(np.log(np.maximum(means, EXACT)).sum(axis=1))

    guess, spread = trials[0].guess, trials[0].spread

    def confined(steps: Any) -> Floats:
        return trials[0].confined(guess + np.array(steps) * spread)

    options = {"randn": lambda *shape: random.normal(size=shape), "seed": np.nan, "verbose": -9}
    strategy = cma.CMAEvolutionStrategy(np.zeros(len(guess)), 1, options | {"popsize": MUTANTS})
    for _ in range(min(max(20, len(shared) ** 2), 100)):
        steps = strategy.ask()
        strategy.tell(steps, loss(confined(steps)).tolist())
    # The last generation wanders about the minimum, and its mean is nearer it than any one.
    finalists = confined([np.zeros(len(guess)), strategy.mean])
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
