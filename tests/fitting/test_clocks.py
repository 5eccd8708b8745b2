"""Recordings that begin late. The tracks are those of a decay, exp(-k t)."""

import warnings

import numpy as np
import pytest

import stickslip

DECAY = stickslip.load(
    {
        "t_end": 1,
        "parameters": {"k": 1.5},
        "initial": {"state": {"x": 1}},
        "modes": {"a": {"flow": {"x": "-k*x"}}},
    }
)
TIMES = np.linspace(0, 1, 21)


def rate(times, values, scenario=DECAY, **arguments):
    study = stickslip.fit(scenario, {"t": times, "x": values}, calibrate="k", **arguments)
    return study["calibration"]["value"].item()


@pytest.mark.parametrize("start", [100, 1.7e9])
def test_another_clock_is_refused_and_both_cures_work(start):
    tracks = start + TIMES, np.exp(-2 * TIMES)
    with pytest.raises(stickslip.ScenarioError, match=f"--from-first-sample.*t_start={start:.0f} "):
        rate(*tracks)
    assert rate(*tracks, from_first_sample=True) == pytest.approx(2, rel=1e-5)
    moved = DECAY.with_values({"t_start": start, "t_end": start + 1})
    assert rate(*tracks, moved) == pytest.approx(2, rel=1e-5)


def test_a_timestamp_is_refused_whatever_its_first_state():
    with pytest.raises(stickslip.ScenarioError, match="--from-first-sample"):
        rate(1.7e9 + TIMES, 5 * np.exp(-2 * TIMES), free="x")


def test_a_slightly_late_clock_is_named_as_a_cause_of_the_misfit():
    with pytest.warns(stickslip.StickslipWarning, match="--from-first-sample"):
        rate(0.5 + TIMES, np.exp(-2 * TIMES))


def test_a_late_part_of_the_run_is_fitted_on_the_scenarios_clock():
    tracks = 3 + TIMES, np.exp(-2 * (3 + TIMES))
    with pytest.warns(stickslip.StickslipWarning, match="--from-first-sample"):
        assert rate(*tracks) == pytest.approx(2)
    with warnings.catch_warnings(action="error"):
        assert rate(*tracks, DECAY.with_values({"t_end": 4})) == pytest.approx(2)
