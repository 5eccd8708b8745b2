"""Moreau-Jean time stepping: its orders, its budgets, and its agreement with located events."""

from math import cos, exp, sqrt

import numpy as np
import pytest

import stickslip
from stickslip.experiments.loading import from_tables

SPRING = {
    "t_end": 1,
    "coordinates": ["x"],
    "lagrangian": "x_dot^2/2 - k*x^2/2",
    "forces": {"x": "-c*x_dot"},
    "contacts": {"wall": {"gap": "x + 2"}},
    "initial": {"state": {"x": 1, "x_dot": "-c/2"}},
    "parameters": {"k": 25, "c": 1},
}


def moreau(scenario, **settings):
    return stickslip.simulate(scenario, solver="moreau", **settings)


def history(run):
    events = run.summary()["events"]
    return [event["name"] for event in events], np.array([event["t"] for event in events])


@pytest.mark.parametrize("name", ["woodpecker", "rocking-block", "incline"])
def test_it_converges_to_the_same_events_as_the_event_driven_modes(name):
    scenario = stickslip.load(name)
    names, times = history(stickslip.simulate(scenario, solver="event"))
    errors = []
    for steps in (20_000, 400_000):
        found, when = history(moreau(scenario, step=scenario.t_end / steps, samples=2))
        assert found == names
        errors.append(np.abs(when - times).max() / scenario.t_end)
    assert errors[1] < min(errors[0] / 5, 2e-4)


def test_free_motion_is_of_second_order():
    exact = exp(-0.5) * cos(sqrt(24.75))
    errors = [
        moreau(from_tables(SPRING), step=h).summary()["state"]["x"] - exact for h in (2e-3, 1e-3)
    ]
    assert np.log2(errors[0] / errors[1]) == pytest.approx(2, abs=0.05)


def test_a_stiff_spring_keeps_its_energy_at_any_step():
    state = moreau(from_tables(SPRING, changes={"k": 1e8, "c": 0}), step=0.01).summary()["state"]
    assert state["x"] ** 2 + state["x_dot"] ** 2 / 1e8 == pytest.approx(1, rel=1e-9)


def test_it_goes_through_painleves_paradox_by_an_impulse():
    run = moreau(stickslip.load("painleve-rod", {"t_end": 0.9}), step=1e-5)
    names, times = history(run)
    assert run.summary()["status"] == "finished"
    assert names[0].startswith("tip_")
    assert times[0] == pytest.approx(0.81455, abs=1e-3)


def test_a_short_last_step_lands_on_the_end_and_samples_lose_nothing():
    scenario = from_tables(SPRING | {"t_start": 5, "t_end": 6})
    whole, sampled = moreau(scenario, step=7e-5), moreau(scenario, step=7e-5, samples=11)
    assert (whole.summary()["t"], whole.summary()["steps"]) == (6, 14286)
    assert whole.at(6).x == whole.summary()["state"]["x"]
    assert sampled.trajectory.x.values == pytest.approx(whole.at(np.linspace(5, 6, 11)).x.values)
    assert len(sampled.motion.pieces.start) <= 2 * 11  # at most the steps on both sides of each


@pytest.mark.parametrize(("budget", "count"), [("max_steps", 5000), ("max_events", 3)])
def test_a_spent_budget_is_an_error_with_the_run_so_far(budget, count):
    with pytest.raises(stickslip.SolverError, match=budget) as caught:
        moreau(stickslip.load("woodpecker"), step=2e-5, **{budget: count})
    summary = caught.value.run.summary()
    assert summary["status"] == "failed"
    assert 0 < summary["steps"] <= 5000


def test_a_state_that_is_not_finite_is_an_error():
    with pytest.raises(stickslip.SolverError, match="no longer finite"):
        moreau(from_tables(SPRING | {"forces": {"x": "sqrt(x)"}}))


def test_a_system_without_declared_contacts_is_refused():
    with pytest.raises(stickslip.ScenarioError, match="declared contacts"):
        moreau(stickslip.load("pendulum"))
