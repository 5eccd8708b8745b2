"""A checked row has the doubts of a single run, and its outputs have their own."""

from dataclasses import replace

import numpy as np
import pytest

import stickslip
from stickslip import SolverError, StickslipWarning, Transition, from_equations

from .common import LORENZ, quiet

pytestmark = pytest.mark.filterwarnings("ignore::stickslip.StickslipWarning")

PEAK = Transition("peak", "v", -1)
TROUBLED = {
    "died away": from_equations(
        {"x": "v", "v": "1 - x - v"}, {"x": 0, "v": 0}, transitions=[PEAK], t_end=100
    ),
    "as chaos does": LORENZ,
    "after t = 17": from_equations({"x": "(t - 10)*(x - sin(t)) + cos(t)"}, {"x": 1}, t_end=20),
    "too small for doubles": from_equations(
        {"x": "1 - x", "q": "log(abs(1 - x) + 1e-30)"}, {"x": 0, "q": 0}, t_end=60
    ),
}
COOLING = from_equations({"T": "(20 - T)/k"}, {"T": 90}, parameters={"k": 10}, t_end=600)


@pytest.mark.parametrize("cause", TROUBLED)
def test_a_row_has_the_warnings_of_a_single_run(cause):
    scenario = TROUBLED[cause]
    values = {"x": [stickslip.simulate(scenario, check=False, solver="event").at(0).x.item()]}
    single = "\n".join(stickslip.simulate(scenario, solver="event").summary()["warnings"])
    assert cause in single
    assert stickslip.simulate_many(scenario, values).warning.item() == single
    assert stickslip.sweep(scenario, values, workers=1)["runs"].warning.item() == single


def test_an_output_that_rounding_decides_is_a_doubt():
    outputs = ["hot=integral(1 if T > 20 else 0)", "excess=T - 20"]
    runs = stickslip.sweep(COOLING, {"k": [5, 50]}, outputs=outputs, workers=1)["runs"]
    assert runs.hot[1] == pytest.approx(600)
    assert [text[:14] for text in runs.warning.values] == ["the output hot", ""]
    assert "excess" not in runs.warning.values[0]


def test_a_large_batch_marks_every_row_whose_errors_grow():
    """The solution is sin(t), and its rounding grows as exp(a t)."""
    flow, rates = {"y": "a*(y - sin(t)) + cos(t)"}, np.linspace(0.5, 5, 180)
    unstable = from_equations(flow, {"y": 0}, parameters={"a": 1}, t_end=10)
    with pytest.warns(StickslipWarning, match="the run is not to be trusted"):
        runs = stickslip.simulate_many(unstable, {"a": rates})
    assert all(runs.warning.values[abs(runs.y - np.sin(10)) > 1e-6])
    assert not any(runs.warning.values[rates < 1.5])


def test_small_states_that_keep_their_digits_raise_no_alarm():
    prey = from_equations({"x": "x*(1 - y)", "y": "y*(x - 1)"}, {"x": 50, "y": 1}, t_end=100)
    x, y = quiet(prey, solver="event").summary()["state"].values()
    assert x + y - np.log(x * y) == pytest.approx(51 - np.log(50), rel=1e-12)
    rate = "a*b*(1 if t < 60 else -1)"
    shares = from_equations({"a": rate, "b": f"-{rate}"}, {"a": 0.5, "b": 0.5}, t_end=120)
    assert quiet(shares, solver="event").summary()["state"]["a"] == pytest.approx(0.5)


def test_a_resumed_run_that_loses_trust_has_an_error():
    logistic = from_equations({"x": "x*(1 - x)*cos(t/50)"}, {"x": 0.5}, t_end=70)
    end = stickslip.simulate(logistic).resume(90).resume(100).resume(50 * np.pi).summary()
    assert end["error"]["x"] >= abs(end["state"]["x"] - 0.5) > 0.1


def test_a_failure_names_the_underflow_behind_it():
    with pytest.raises(SolverError, match="x underflows near t = 1"):
        stickslip.simulate(from_equations({"x": "(t - 60)*x"}, {"x": 1}, t_end=120), solver="event")


RETURNING = from_equations(
    {"x": "x*(1 - x)*(1 if t < T else -1)"}, {"x": 0.5}, parameters={"T": 60}, t_end=120
)


def test_after_a_doubt_rows_are_checked_although_both_solutions_end_alike():
    turns = np.linspace(5, 115, 65)
    runs = stickslip.simulate_many(RETURNING, {"T": turns})
    wrong = abs(runs.x - 1 / (1 + np.exp(120 - 2 * turns))) > 1e-3
    assert wrong.any()
    assert all(runs.warning.values[wrong])
    assert not runs.warning.values[0]


def test_rows_that_are_too_many_to_check_after_a_doubt_say_so():
    values = {"T": np.linspace(5, 60, 5000)}
    swept = stickslip.sweep(RETURNING, values, workers=1)["runs"]
    for runs in (stickslip.simulate_many(RETURNING, values), swept):
        left = np.array(["was not checked" in text for text in runs.warning.values])
        assert 4990 < left.sum() < 5000
        assert any("is not to be trusted" in text for text in runs.warning.values[~left])


@pytest.mark.parametrize("turn", [18, 21, 31, 35, 37])
def test_the_error_covers_a_deviation_that_has_partly_rounded_away(turn):
    end = stickslip.simulate(replace(RETURNING.with_values({"T": turn}), t_end=2 * turn)).summary()
    assert abs(end["state"]["x"] - 0.5) < end["error"]["x"] < 1e-15 * np.exp(turn)


def test_a_factor_that_grows_with_time_hides_no_error_of_an_output():
    """Both scaled outputs are exactly 70, and T - 20 rounds away at t = 37 k."""
    outputs = {"end": "(T - 20)*exp(t/k)", "peak": "max((T - 20)*exp(t/k))"}
    outputs |= {"excess": "T - 20", "moment": "(T - 20)*t"}
    runs = stickslip.sweep(COOLING, {"k": [15, 50]}, outputs=outputs, workers=1)["runs"]
    assert runs.end[1] == pytest.approx(70)
    lost, right = runs.warning.values
    assert [line.split()[2] for line in lost.splitlines()] == ["end", "peak"]
    assert not right


def test_a_state_that_grows_hides_no_error_of_an_output():
    flow, start = {"T": "(20 - T)/k", "gain": "gain/k"}, {"T": 90, "gain": 1}
    cooling = from_equations(flow, start, parameters={"k": 10}, t_end=600)
    outputs = {"scaled": "(T - 20)*gain", "drift": "log(gain) - t/k"}
    runs = stickslip.sweep(cooling, {"k": [15, 50]}, outputs=outputs, workers=1)["runs"]
    assert runs.scaled[1] == pytest.approx(70)
    assert [[line.split()[2] for line in text.splitlines()] for text in runs.warning.values] == [
        ["scaled"],
        [],
    ]
