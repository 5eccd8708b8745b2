"""A start for a calibration, found by searching single recordings for all that is unknown."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...core.motion import Floats
from ...storage.tracks import Recording
from .evolution import MIN_RECORDINGS
from .intervals import repetition
from .problem import Problem
from .search import CONVERGED, GROWTH, descend
from .trial import Fit, Trial
from .weights import EXACT

SCOUTS = 5
"""So many recordings are searched, and what they give is judged on twice as many."""

NEAR = 0.5
"""A model reproduces a recording roughly, if it errs by less than this share of its spread."""

SEARCHES = 4
WHITE = 2.0
"""Errors are just noise, if fewer than this many in a row are worth one independent one."""

SAME = 1.003
"""Minima whose mean squares are within this factor count as equally good."""

ROUGHLY = 0.02
"""Where runs are long, a descent ends with a step that gains a lesser share."""


def scouted(
    problem: Problem,
    recordings: Sequence[Recording],
    names: Sequence[str],
    progress: Callable[[str], None],
) -> Problem:
    """The problem with the best values of `names` that were found; its own, if none is better.

    Among many recordings, each alone says little, so first values that are `NEAR` stay.
    """

    def unexplained(candidate: Problem) -> float:
        fits = (candidate.fit(own, thrift=4) for own in recordings[: 2 * SCOUTS])
        return float(np.median([fit.rms / (fit.trial.samples.spread or 1.0) for fit in fits]))

    if len(recordings) >= MIN_RECORDINGS and unexplained(problem) < NEAR:
        return problem
    alone = replace(problem, free=(*problem.free, *names))
    points = [_searched(alone, own, progress)[len(problem.free) :] for own in recordings[:SCOUTS]]
    points += [np.median(points, axis=0)] * (len(points) > 1)
    found = [problem.with_values(dict(zip(names, p.tolist(), strict=True))) for p in points]
    return found[0] if len(recordings) == 1 else min([problem, *found], key=unexplained)


def _searched(problem: Problem, recording: Recording, progress: Callable[[str], None]) -> Floats:
    """A search spreads about its start, so one that has moved far is repeated from there."""
    for number in range(SEARCHES):
        fit, moved = _best(replace(problem, seed=problem.seed + number), recording, progress)
        if (
            not moved
            or not np.isfinite(fit.rms)
            or repetition(fit.residuals, fit.trial.samples) < WHITE
        ):
            break
        problem = problem.with_values(dict(zip(fit.trial.names, fit.point.tolist(), strict=True)))
    return fit.point


def _best(
    problem: Problem, recording: Recording, progress: Callable[[str], None]
) -> tuple[Fit, bool]:
    """The minimum downhill of the first guess, or a lower one; and whether it took a search.

    Of a long recording only the beginning is searched. What is found there is followed to the end
    if it is another minimum than that of the first guess, or if that one is poor.
    """
    (trial,) = problem.trials(recording)
    samples = trial.samples
    share = searchable = problem.searchable(trial)

    def descended(point: Floats, share: float, steps: int) -> tuple[Floats, float]:
        enough = ROUGHLY if share > searchable else CONVERGED
        points, squares = descend(trial, point[None], samples.early(share), steps, enough)
        return points[0], float(squares[0])

    progress(f"Descending from the first values on {recording.name}")
    near, least = descended(trial.guess, 1, steps=15)
    if least <= (max(EXACT, 100 * (trial.scenario.settings.rtol or 0)) * samples.spread) ** 2:
        return Fit(trial, near), False
    early, reached = descended(near, share, steps=30) if share < 1 else (near, least)
    far = problem.fit(
        recording,
        Fit(trial, early),
        share,
        progress=lambda done, total: progress(f"Searching {recording.name}, {done} of {total}"),
    )
    point, found = far.point, far.rms**2
    if reached <= SAME * found and (share == 1 or least < (NEAR * samples.spread) ** 2):
        return Fit(trial, near), False
    while share < 1:
        share = min(share * GROWTH, 1)
        progress(f"Following a better start through {share:.0%} of {recording.name}")
        point, found = descended(point, share, steps=3 if share < 1 else 15)
    if least <= SAME * found:
        return Fit(trial, near), False
    return Fit(trial, _nearest_guess(trial, point)), True


def _nearest_guess(trial: Trial, point: Floats) -> Floats:
    """The point, with the first guess for each unknown that the recording does not feel."""
    tried = np.vstack([point, np.where(np.eye(len(point)), trial.guess, point)])
    own, *others = trial.mean_square(tried, trial.samples)
    return np.where(np.isclose(others, own, rtol=EXACT, atol=0), trial.guess, point)
