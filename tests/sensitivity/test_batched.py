"""The gradients of `simulate_many`, against closed forms and `sensitivity`."""

import numpy as np
import pytest

import stickslip
from stickslip.experiments.loading import from_tables

SHOT = stickslip.load("three-cushion").with_settings(solver="event")
SOLVERS = pytest.mark.parametrize("solver", ["event", "rk45"])


def braking(reset):
    """It stops at t = v/a, where `reset` gives y."""
    stop = {"name": "stop", "guard": "v", "direction": -1, "reset": {"y": reset}, "to": "rest"}
    return from_tables(
        {
            "parameters": {"a": 2, "b": 1},
            "initial": {"mode": "slow", "state": {"x": 0, "v": "3*b", "y": 0}},
            "modes": {
                "slow": {"flow": {"x": "v", "v": "-a"}, "transitions": [stop]},
                "rest": {"ending": "stopped"},
            },
        }
    )


@SOLVERS
def test_the_time_and_distance_of_braking(solver):
    a, b = np.random.default_rng(0).uniform(1, 2, (2, 3))
    ends = stickslip.simulate_many(braking(0), {"a": a, "b": b}, wrt="a, v", solver=solver)
    assert ends.gradient.dims == ("run", "output", "parameter")
    v = 3 * b
    expected = np.array([[-v / a**2, 1 / a], [-(v**2) / (2 * a**2), v / a]]).transpose(2, 0, 1)
    assert ends.gradient.sel(output=["t", "x"]).values == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("corner", ["Min(b, 1)", "Max(b, 1)", "Abs(b - 1)"])
def test_one_run_on_a_corner_among_many(corner):
    b = np.random.default_rng(0).uniform(0.5, 1.5, 300)
    b[123] = 1
    ends = stickslip.simulate_many(braking(corner), {"b": b}, wrt=["a", "b"], solver="event")
    run, output, parameter = np.nonzero(np.isnan(ends.gradient.values))
    assert (run, ends.output[output], ends.parameter[parameter]) == (123, "y", "b")


def test_a_corner_that_all_runs_share():
    a = np.random.default_rng(0).uniform(1, 2, 300)
    ends = stickslip.simulate_many(braking("Min(b, 1)"), {"a": a}, wrt="b", solver="event")
    assert ends.gradient.sel(output="y").isnull().all()
    assert ends.gradient.sel(output="t").values.ravel() == pytest.approx(3 / a)


def test_each_run_has_the_gradient_of_sensitivity():
    wrt = ["mu_slide", "mu_spin", "white.side", "yellow.x"]
    sides = [0.0, 0.25, 0.99]  # without side spin the ball starts in another mode; the last miscues
    ends = stickslip.simulate_many(SHOT, {"white.side": sides}, wrt=wrt)
    for run, side in enumerate(sides[:2]):
        study = stickslip.sensitivity(SHOT.with_values({"white.side": side}), wrt, ranges=False)
        assert ends.output.values.tolist() == study["output"].values.tolist()
        expected = pytest.approx(study["gradient"].values, rel=1e-6, abs=1e-6, nan_ok=True)
        assert ends.gradient[run].values == expected
    assert ends.gradient[2].isnull().all()


def test_a_tie_that_would_come_apart_has_no_derivative():
    balls = {"a": {"position": [0.5, 0.7], "velocity": [1, 0]}, "b": {"position": [1.0, 0.7]}}
    balls["c"] = {"position": [1.5, 0.7], "velocity": [-1, 0]}
    table = from_tables({"model": "carom", "balls": balls}).with_settings(solver="event")
    ends = stickslip.simulate_many(table, {"b.x": [1.0, 1.01]}, wrt="b.x")
    assert ends.gradient.sel(output="b.x").isnull().values.ravel().tolist() == [True, False]


def test_no_runs_and_unknown_names():
    assert stickslip.simulate_many(SHOT, {"mu_roll": []}, wrt="mu_roll").gradient.shape[0] == 0
    with pytest.raises(stickslip.ScenarioError, match="Did you mean mu_roll"):
        stickslip.simulate_many(SHOT, {"mu_roll": [0.01]}, wrt="mu_rol")


@SOLVERS
def test_a_run_that_is_stopped_or_goes_backwards(solver):
    ball = stickslip.load("bouncing-ball").with_settings(solver=solver, until="bounce")
    ends = stickslip.simulate_many(ball, {"height": [2.0]}, wrt="height")
    assert ends.gradient.sel(output="t").item() == pytest.approx((9.81 * 4) ** -0.5)
    decay = stickslip.from_equations({"x": "-k*x"}, {"x": 1}, parameters={"k": 1}, t_end=-2)
    ends = stickslip.simulate_many(decay, {"k": [0.5]}, wrt="k", solver=solver)
    assert ends.gradient.values.ravel() == pytest.approx([0, 2 * np.e])
