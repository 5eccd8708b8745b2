"""A minimum that no derivative shows."""

import numpy as np
import pytest

import stickslip
from stickslip.experiments.fitting.evolution import evolved
from stickslip.experiments.fitting.problem import Problem
from stickslip.experiments.fitting.trial import Unknown
from stickslip.storage.tracks import read_tracks

STAIRS = stickslip.from_equations(
    {"x": "Heaviside(level - height)", "height": "0"},
    initial={"x": 0, "height": 0},
    parameters={"level": 0.2},
    t_end=1,
).with_settings(solver="event")


def level_found(guess):
    """Only what starts below the true level of 0.5 moves, so the error is a staircase."""
    rows = [(h, t, h, t * (h < 0.5)) for h in np.arange(0.05, 1, 0.1) for t in (0, 1)]
    columns = dict(zip(("shot", "t", "height", "x"), zip(*rows, strict=True), strict=True))
    problem = Problem(STAIRS, (), 0, from_first_sample=True)
    trials = [problem.trials(own)[0] for own in read_tracks(columns, problem.quantities)]
    shared, random = [Unknown("level", guess, 0.1)], np.random.default_rng(0)
    return evolved(trials, shared, random, lambda *arguments: list(map(*arguments)))[0]


def test_a_staircase_is_descended():
    assert level_found(0.2) == pytest.approx(0.5, abs=0.05)


def test_a_guess_that_nothing_beats_is_kept():
    assert level_found(0.46) == 0.46
