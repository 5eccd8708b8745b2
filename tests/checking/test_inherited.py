"""Errors that two solutions would share: those of an earlier run, and the rounding of constants."""

import numpy as np
import pytest

import stickslip
from stickslip import from_equations
from stickslip.core.settings import Settings
from stickslip.experiments.checking.single import why_unchecked

from .common import SPRING

pytestmark = pytest.mark.filterwarnings("ignore::stickslip.StickslipWarning")

LORENZ = from_equations(
    {"x": "10*(y - x)", "y": "x*(28 - z) - y", "z": "x*y - 8/3*z"},
    {"x": 1, "y": 1, "z": 1},
    t_end=1,
)


def until(scenario, t_end, **settings):
    return stickslip.simulate(scenario.with_values({"t_end": t_end}), **settings)


def test_chaos_ends_trust_in_a_resumed_run_as_in_a_whole_one(tmp_path):
    until(LORENZ, 25, solver="event").save(tmp_path / "first.h5")
    resumed = stickslip.open_run(tmp_path / "first.h5").resume(50, scenario=LORENZ)
    end = resumed.summary()
    assert 35 < end["trusted_until"] < 42
    assert end["error"]["x"] > 0.1
    later = resumed.resume(50.1).resume(50.2).summary()
    assert (later["trusted_until"], later["warnings"]) == (end["trusted_until"], end["warnings"])
    assert len(end["warnings"]) == 1
    assert max(later["error"].values()) > 0.1


@pytest.mark.parametrize(
    "first", [{"solver": "rk4", "step": 0.1}, {"solver": "rk45", "rtol": 1e-5}]
)
def test_an_exact_solver_keeps_the_error_of_a_coarse_one(first, tmp_path):
    run = stickslip.simulate(SPRING, **first).resume(21).resume(22)
    end = run.summary()
    assert end["error"]["v"] == pytest.approx(abs(end["state"]["v"] + np.sin(22)), rel=0.01)
    run.save(tmp_path / "run.h5")
    again = stickslip.rerun(tmp_path / "run.h5", scenario=SPRING).result
    assert again.summary()["error"] == end["error"]


def test_states_that_are_given_anew_have_no_error():
    first = stickslip.simulate(SPRING, solver="rk4", step=0.1)
    assert first.resume(20.1, changes={"x": 1, "v": 0}).summary()["error"]["v"] < 1e-6


def test_an_unchecked_past_is_named():
    run = stickslip.simulate(SPRING, solver="event", check=False).resume(21, check=True)
    assert "before t = 20" in run.summary()["unchecked"][0]


def test_a_deviation_that_the_first_part_has_lost_is_not_taken_as_exact():
    passage = from_equations({"x": "(t - 12)*(x - 1)"}, {"x": 2}, t_end=1)
    end = until(passage, 12, solver="event").resume(24).summary()
    assert end["error"]["x"] > 0.5 * abs(end["state"]["x"] - 2)
    assert end["warnings"]


@pytest.mark.parametrize("t_end", [8, 10, 12])
def test_the_rounding_of_constants_is_in_the_error(t_end):
    end = stickslip.simulate(from_equations({"x": "3*(x - t/10) + 0.1"}, {"x": 0}, t_end=t_end))
    end = end.summary()
    assert 0.2 < end["error"]["x"] / abs(end["state"]["x"] - t_end / 10) < 5


@pytest.mark.parametrize(
    ("flow", "start"),
    [
        ({"x": "5*x*y", "y": "cos(t)^2"}, {"x": 0, "y": 0}),
        ({"x": "5*(x - 0.3)", "y": "cos(t)"}, {"x": 0.3, "y": 0}),
        ({"x": "5*(x - y) + cos(t)", "y": "5*(y - x) + cos(t)"}, {"x": 0.3, "y": 0.3}),
        ({"x": "5*sin(x + y) + cos(t)", "y": "5*sin(x + y) - cos(t)"}, {"x": 0, "y": 0}),
    ],
)
def test_exact_zeros_and_symmetries_raise_no_alarm(flow, start):
    end = stickslip.simulate(from_equations(flow, start, t_end=10), solver="event").summary()
    assert not end["warnings"]
    assert max(end["error"].values()) < 1e-12


@pytest.mark.slow
def test_a_ball_on_a_ball_amplifies_the_rounding_of_its_flights():
    tables = {"t_end": 13, "coordinates": ["x", "y"], "initial": {"state": {"y": 2}}}
    tables["lagrangian"] = "(x_dot^2 + y_dot^2)/2 - 9.81*y"
    tables["contacts"] = {"dome": {"gap": "sqrt((x - 100)^2 + y^2) - 1", "restitution": 1}}
    end = stickslip.simulate(stickslip.load(tables, {"x": 100 + 2**-40})).summary()
    exact = 108.783128579447217  # from the roots of each flight's quartic, to 60 digits
    assert end["error"]["x"] > abs(end["state"]["x"] - exact)
    assert end["warnings"]
    assert not stickslip.simulate(stickslip.load(tables, {"x": 100})).summary()["warnings"]


def test_no_warning_advises_the_solver_in_use():
    assert "event" in why_unchecked(Settings(solver="rk45"))
    assert "event" not in why_unchecked(Settings(solver="event"))
    failure = "spring: at t = 1.5, the step has vanished."
    assert why_unchecked(Settings(solver="event"), failure) == "It says: the step has vanished."


@pytest.mark.parametrize(("t_end", "words"), [(10, "digits"), (12, "not to be trusted")])
def test_a_sweep_sees_the_rounding_of_constants(t_end, words):
    flow = {"x": "3*(x - t/10) + 0.1", "y": "a"}
    drifting = from_equations(flow, {"x": 0, "y": 0}, parameters={"a": 1}, t_end=t_end)
    runs = stickslip.sweep(drifting, {"a": [1, 2]})["runs"]
    assert (abs(runs.x - t_end / 10) > 1e-6).all()
    assert all(words in text for text in runs.warning.values)


SEPARATRIX = from_equations({"y": "v", "v": "-sin(y)"}, {"y": 0, "v": 2}, t_end=2)


@pytest.mark.parametrize("stored", [False, True])
def test_a_resumed_default_run_has_six_digits_or_says_how_many(stored, tmp_path):
    first = stickslip.simulate(SEPARATRIX)
    assert first.summary()["solver"] == "rk45"
    if stored:
        first.save(tmp_path / "first.h5")
        first = stickslip.open_run(tmp_path / "first.h5")
    run = first.resume(12, scenario=SEPARATRIX)
    end = run.summary()
    assert end["solver"] == "event"
    error = abs(end["state"]["y"] - (4 * np.arctan(np.exp(12)) - np.pi))
    assert 1e-6 * np.pi < error < 2 * end["error"]["y"]
    (warning,) = end["warnings"]
    assert "only about" in warning
    assert "goes on from" in warning


def test_the_promise_lasts_once_the_default_has_chosen_event():
    second = stickslip.simulate(SEPARATRIX).resume(3, solver="event")
    assert not second.summary()["warnings"]
    assert "only about" in second.resume(12).summary()["warnings"][0]


def test_a_resumed_run_keeps_the_solver_that_its_scenario_names():
    first = stickslip.simulate(SEPARATRIX.with_settings(solver="rk45"))
    assert first.resume(12).summary()["solver"] == "rk45"


@pytest.mark.parametrize("side", [1, -1])
def test_a_lost_deviation_goes_on_at_the_size_to_which_it_has_grown(side):
    """After the reversal, p = side/(1 + exp(t - 100))."""
    flow = {"p": "sign(50 - t)*p*(1 - side*p)"}
    selection = from_equations(flow, {"p": side / 2}, parameters={"side": side}, t_end=70)
    first = stickslip.simulate(selection, solver="event")
    assert not first.summary()["warnings"]
    assert side * first.estimate.offsets[0] < -np.exp(-30)
    end = first.resume(90).summary()
    assert 1 < end["error"]["p"] / abs(end["state"]["p"] - side / (1 + np.exp(-10))) < 100
    assert end["warnings"]


@pytest.mark.parametrize(("turn", "leg", "solver"), [(12, 4, None), (10, 1, "event")])
def test_a_lost_deviation_outlasts_any_number_of_parts(turn, leg, solver):
    """The logit of y is turn t - t^2/2."""
    logistic = from_equations({"y": f"({turn} - t)*y*(1 - y)"}, {"y": 0.5}, t_end=leg)
    run = stickslip.simulate(logistic, solver=solver)
    for t_end in range(2 * leg, 2 * turn + 1, leg):
        run = run.resume(t_end)
    assert run.summary()["error"]["y"] >= abs(run.summary()["state"]["y"] - 0.5)
    assert run.summary()["trusted_until"] < 2 * turn


def test_an_error_that_has_ended_trust_does_not_shrink_by_chance():
    logistic = from_equations({"y": "s*y*(1 - y)"}, {"y": 0.5}, parameters={"s": 1}, t_end=45)
    end = stickslip.simulate(logistic).resume(46, changes={"s": -1}).resume(68).resume(90).summary()
    assert end["error"]["y"] >= abs(end["state"]["y"] - 0.5)
