"""Fitting an order to errors whose law is known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stickslip.experiments.accuracy.order import fit_order, is_bent

STEPS = 0.5 ** np.arange(2, 16)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(1, 4), st.floats(0.1, 100), st.floats(-3, 3), st.integers(0, 99))
def test_the_order_is_found_between_the_coarse_steps_and_round_off(order, size, next_term, seed):
    noise = np.random.default_rng(seed).uniform(-1e-14, 1e-14, len(STEPS))
    errors = np.abs(size * STEPS**order * (1 + next_term * STEPS) + noise)
    errors[:2] = np.nan, 7.0
    fit = fit_order(STEPS, errors, 1e-12, smooth=True)
    assert (fit.verdict, fit.order) == ("asymptotic", pytest.approx(order, abs=0.06))
    assert not fit.used[:2].any()
    assert (errors[fit.used] > 1e-12).all()


def test_slopes_that_still_settle_give_the_order_of_the_finest_runs():
    """The slopes are those of rk4's event times on the problem `spike`."""
    errors = 2.0 ** -np.cumsum([0, 2.66, 2.76, 3.55, 3.89, 3.95])
    fit = fit_order(STEPS[:6], errors, 1e-12, smooth=True)
    assert (fit.verdict, fit.order) == ("asymptotic", pytest.approx(3.92))
    assert fit_order(STEPS[:4], errors[:4], 1e-12, smooth=True).verdict == "trend"


@pytest.mark.parametrize(
    ("errors", "verdict"),
    [
        (np.full(14, 1e-15), "round-off"),
        (np.full(14, np.nan), "undetermined"),
        (0.3 + STEPS, "stalled"),
        (STEPS * (2 + np.sin(2.0 * np.arange(14))), "trend"),
    ],
)
def test_errors_that_follow_no_power_law_are_told_apart(errors, verdict):
    fit = fit_order(STEPS, errors, 1e-12, smooth=True)
    assert fit.verdict == verdict
    assert np.isnan(fit.order) == (verdict != "trend")


def test_an_adaptive_solver_whose_error_levels_off_has_stalled():
    """So does rk45 on y' = sqrt(t), whose first step keeps its error at every tolerance."""
    sizes = 0.63 ** np.arange(10)
    fit = fit_order(sizes, sizes**5 + sizes[6] ** 5, 1e-14, smooth=False)
    assert (fit.verdict, np.isnan(fit.order)) == ("stalled", True)
    scattered = sizes**5 * np.array([1] * 8 + [0.63**2.5, 0.63**-2.5])
    fit = fit_order(sizes, scattered, 1e-14, smooth=False)
    assert (fit.verdict, fit.order) == ("trend", pytest.approx(5, abs=0.5))


def test_the_delay_to_the_end_of_a_step_is_of_first_order():
    """Half of all halvings leave the delay as it was, so the finest runs are often level."""
    times = np.random.default_rng(0).uniform(0.2, 0.9, 200)
    fits = [fit_order(STEPS, -time % STEPS, 1e-14, smooth=True, late=True) for time in times]
    assert {fit.verdict for fit in fits} == {"trend"}
    assert np.mean([abs(fit.order - 1) < 0.25 for fit in fits]) > 0.85


def test_runs_that_level_off_just_above_the_floor_are_not_fitted():
    sizes = 2.0 ** -np.arange(6)
    fit = fit_order(sizes, 1e-3 * sizes**14 + 2e-13, 3e-14, smooth=True)
    assert fit.used.tolist() == [True] * 3 + [False] * 3
    assert fit.order == pytest.approx(14, abs=0.1)


def test_a_bend_is_told_from_scatter():
    """The slopes are of Radau IIA on Robertson's problem, and of rk4 on y' = sqrt(|t - 0.7|)."""
    for slopes, bent in ([2.81, 2.89, 3.01, 0.93], True), ([2.2, 1.47, 1.37, 0.96, 2.2], False):
        errors = 2.0 ** -np.cumsum([0, *slopes])
        sizes = STEPS[: len(errors)]
        assert is_bent(sizes, errors, fit_order(sizes, errors, 1e-12, smooth=True).order) == bent
