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
