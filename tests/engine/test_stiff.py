"""The implicit method of `event`, against closed forms."""

import numpy as np
import pytest

import stickslip


@pytest.mark.parametrize("rate", [1e4, 1e10, 1e20])
def test_the_whole_trajectory_is_right_at_any_stiffness(rate):
    flow = {"y": "-k*(y - cos(t)) - sin(t)"}
    scenario = stickslip.from_equations(flow, {"y": 2}, parameters={"k": rate}, t_end=10)
    run = stickslip.simulate(scenario, solver="event", check=False)
    times = np.linspace(0.01, 10, 500)
    assert run.at(times).y.values == pytest.approx(np.cos(times), abs=1e-10)
    assert run.summary()["steps"] < 1000


def test_events_and_derivatives_pass_through_implicit_steps():
    flow = {"x": "-a*y", "y": "1e7*(x - y)"}
    half = stickslip.Transition("half", "x - 0.5", -1, reset={"x": 1})
    scenario = stickslip.from_equations(
        flow, {"x": 1, "y": 1}, parameters={"a": 1}, transitions=[half], t_end=1
    )
    ends = stickslip.simulate_many(scenario, {"a": [1.0]}, wrt="a")
    assert ends.event_count.item() == 1
    assert ends.x.item() == pytest.approx(2 / np.e, rel=1e-6)
    assert ends.gradient.sel(output="x").item() == pytest.approx(-2 / np.e, rel=1e-6)


def test_a_closed_contact_is_watched_along_implicit_steps():
    """A stiff damper drags a block, which breaks away when the damper's force reaches 2."""
    tables = {"t_end": 3, "coordinates": ["x", "y"], "lagrangian": "(x_dot^2 + 1e-6*y_dot^2)/2"}
    tables |= {"forces": {"x": "1e2*(y_dot - x_dot)", "y": "t - 1e2*(y_dot - x_dot)"}}
    tables |= {"contacts": {"pad": {"load": 1, "slip": "x_dot", "friction": 2}}}
    summary = stickslip.simulate(stickslip.load(tables), solver="event").summary()
    assert [event["t"] for event in summary["events"]] == pytest.approx([2 + 1e-8], abs=2e-9)
    assert summary["state"]["x_dot"] == pytest.approx(0.5, rel=1e-5)
    assert summary["jacobians"] > 0
    assert summary["steps"] < 1000


def test_it_returns_to_the_series_when_the_stiffness_ends():
    flow = {"y": "-1e6*exp(-t^2)*sinh(y - cos(t)/3) - sin(t)/3"}
    scenario = stickslip.from_equations(flow, {"y": 2}, t_end=30)
    motion = stickslip.simulate(scenario, solver="event", check=False).motion
    assert motion.final[0, 0] == pytest.approx(np.cos(30) / 3, abs=1e-11)
    assert motion.counts["jacobians"] > 0
    assert motion.pieces.degree[-2] == 20


@pytest.mark.parametrize("width", [1e-1, 1e-3, 1e-5])
@pytest.mark.parametrize("pulse", ["exp(-((t - 7)/w)^2)/sqrt(pi)", "1/(2*cosh((t - 7)/w)^2)"])
def test_an_implicit_step_does_not_pass_over_a_pulse(pulse, width):
    flow = {"x": f"{pulse}/w", "y": "1e8*(x - y)"}
    scenario = stickslip.from_equations(flow, {"x": 1, "y": 0}, parameters={"w": width}, t_end=20)
    summary = stickslip.simulate(scenario, solver="event", check=False).summary()
    assert summary["jacobians"] > 0
    assert summary["state"]["y"] == pytest.approx(2, rel=1e-9)


@pytest.mark.parametrize("rtol", [1e-3, 1e-5, 1e-7, 1e-10])
@pytest.mark.parametrize("pull", ["y - y^3", "-tanh(y - 1)"])
def test_a_loose_tolerance_changes_to_implicit_steps_too(pull, rtol):
    scenario = stickslip.from_equations({"y": f"1e6*({pull})"}, {"y": 0.5}, t_end=10)
    summary = stickslip.simulate(scenario, solver="event", rtol=rtol, check=False).summary()
    assert summary["state"]["y"] == pytest.approx(1, rel=rtol)
    assert summary["steps"] < 500


def test_steps_grow_where_fast_terms_cancel():
    """Robertson's reactions; the Test Set for IVP Solvers gives the value."""
    flow = {"a": "-0.04*a + 1e4*b*c", "b": "0.04*a - 1e4*b*c - 3e7*b^2", "c": "3e7*b^2"}
    scenario = stickslip.from_equations(flow, {"a": 1, "b": 0, "c": 0}, t_end=1e11)
    summary = stickslip.simulate(scenario, solver="event", check=False).summary()
    assert summary["state"]["a"] == pytest.approx(2.083340149701255e-8, rel=1e-8)
    assert summary["steps"] < 2000


def test_a_fast_state_that_has_died_away_still_counts_as_stiff():
    flow = {"x": "-1e6*x", "y": "y*(1 - y) + x^2"}
    scenario = stickslip.from_equations(flow, {"x": 1e-10, "y": 0}, t_end=50)
    summary = stickslip.simulate(scenario, solver="event", check=False).summary()
    assert summary["state"]["y"] == pytest.approx(1e-20 / (2e6 + 1) * np.exp(50), rel=1e-4)
    assert summary["steps"] < 10_000  # stability would keep a series to five million


@pytest.mark.parametrize("offset", [1, 300])
@pytest.mark.parametrize("rate", [0.9, 1.1])
def test_a_stiff_state_leaves_a_small_one_its_own_digits(rate, offset):
    flow = {"x": f"-{rate}*x if t < 150 else {rate}*x", "s": f"1e6*(x + {offset} - s)"}
    scenario = stickslip.from_equations(flow, {"x": 1, "s": 2}, t_end=300)
    run = stickslip.simulate(scenario, solver="event", check=False)
    assert run.summary()["state"]["x"] == pytest.approx(1, rel=1e-10)


def test_a_run_with_derivatives_turns_implicit_too():
    flow = {"a": "k*(b - a)", "b": "-b/100"}
    sensor = stickslip.from_equations(flow, {"a": 0, "b": 500}, parameters={"k": 1e6}, t_end=100)
    runs = stickslip.simulate_many(sensor, {"k": [1e6]}, wrt=["k"], max_steps=1000)
    slope = -5 * np.exp(-1) / (1e6 - 0.01) ** 2
    assert runs.gradient.sel(output="a").item() == pytest.approx(slope, rel=1e-4, abs=0)


def test_a_derivative_that_a_relaxation_jump_has_spoilt_is_named():
    flow = {"x": "v", "v": "mu*(1 - x^2)*v - x"}
    scenario = stickslip.from_equations(flow, {"x": 2, "v": 0}, parameters={"mu": 3e7}, t_end=6e7)
    with pytest.warns(stickslip.StickslipWarning):
        study = stickslip.sensitivity(scenario, ranges=False)
    withheld = np.isnan(study["gradient"].sel(output="x").item())
    assert withheld or "rounding errors have spoilt it" in study.attrs["warnings"]
