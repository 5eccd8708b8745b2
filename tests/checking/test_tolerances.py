"""Tolerances that follow each state, and settings that would be ignored."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import stickslip
from stickslip import ScenarioError, from_equations

from .common import SPRING, quiet

PASSAGE = from_equations({"y": "(t - 22)*y"}, {"y": 1}, t_end=44)
"""It falls to exp(-242), or 1e-105, and comes back to 1."""


@pytest.mark.parametrize(
    "solver",
    [
        {"solver": "rk45", "rtol": 1e-7},
        {"solver": "dop853"},
        {"solver": "lsoda", "atol": 0, "rtol": 1e-10},
    ],
)
def test_tolerances_follow_a_state_down_a_hundred_orders(solver):
    end = stickslip.simulate(PASSAGE, check=False, **solver).summary()
    assert end["state"]["y"] == pytest.approx(1, rel=1e-3)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(-40, 3), st.sampled_from(["rk45", "dop853", "radau"]))
def test_units_change_no_accuracy(power, solver):
    small = replace(SPRING, t_end=3).with_values({"x": 10.0**power})
    end = stickslip.simulate(small, solver=solver, check=False).summary()
    assert end["state"]["v"] / 10.0**power == pytest.approx(-np.sin(3), abs=1e-7)


def test_a_state_that_is_only_rounding_error_costs_no_steps_and_no_trust():
    flow = {"x": "v", "v": "-x", "e": "(x + 0.1)^2 - x^2 - 0.2*x - 0.01"}
    noisy = from_equations(flow, {"x": 1, "v": 0, "e": 1e-20}, t_end=20)
    steps = [quiet(each, solver="rk45").summary()["steps"] for each in (noisy, SPRING)]
    assert steps[0] < 1.2 * steps[1]
    assert not stickslip.simulate(noisy, solver="event").summary()["warnings"]


def test_atol_by_state():
    def steps(atol):
        return stickslip.simulate(SPRING, solver="rk45", atol=atol, check=False).summary()["steps"]

    assert steps({"x": 1e-3, "v": 1e-3}) == steps(1e-3) < steps({"x": 1e-3})
    with pytest.raises(ScenarioError, match="vv is not a state"):
        steps({"vv": 1e-3})


@pytest.mark.parametrize(
    "ignored",
    [
        {"step": 0.1},
        {"solver": "event", "step": 0.1},
        {"solver": "event", "events": "step-end"},
        {"solver": "rk4", "rtol": 1e-6},
        {"solver": "rk4", "max_step": 0.1},
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(ignored):
    with pytest.raises(ScenarioError, match=list(ignored)[-1]):
        stickslip.simulate(SPRING, **ignored)
    with pytest.raises(ScenarioError, match=list(ignored)[-1]):
        stickslip.simulate_many(SPRING, {"x": [1]}, **ignored)
