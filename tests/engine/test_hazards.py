"""Ordinary equations that tempt a solver to a silent wrong answer."""

import pickle
from dataclasses import replace
from math import asin, atan, cos, exp, gamma, log, pi, sin, sqrt

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import RK45
from scipy.interpolate import CubicSpline

from stickslip import (
    Mode,
    ScenarioError,
    SolverError,
    Transition,
    Zeno,
    from_equations,
    open_run,
    simulate,
    simulate_many,
)
from stickslip.core.curve import Samples
from stickslip.core.model import TIME
from stickslip.solvers.solve import solve

ADAPTIVE = ["event", "rk45", "dop853", "radau", "lsoda"]
both = pytest.mark.parametrize("solver", ["event", "rk45"])
every = pytest.mark.parametrize("solver", ADAPTIVE)


def summary(flow, initial, t_end, solver, *transitions, **options):
    scenario = from_equations(flow, initial, transitions=transitions, t_end=t_end)
    return simulate(scenario, solver=solver, **options).summary()


def times(result):
    return [event["t"] for event in result["events"]]


@every
@pytest.mark.parametrize(
    ("pulse", "area"),
    [
        ("exp(-((t - 3.3)/1e-6)^2)/1e-6", sqrt(pi)),
        ("1e3/cosh(1e3*(s - 2.1))^2", 4),
        ("tanh(5e3*(s - 1.2)) - tanh(5e3*(s - 1.21))", 0.04),
        ("1e-15/(1e-10 + (t - 7.7)^2)^2", pi / 2),
        ("1/(1 + exp(-900*(s - 4)))", 2),
        ("exp(-((t - 5)/0.01)^8)", 0.02 * gamma(9 / 8)),
    ],
)
def test_no_pulse_is_stepped_over(pulse, area, solver):
    result = summary({"s": "0.5", "x": pulse}, {"s": 0, "x": 0}, 10, solver)
    assert result["state"]["x"] == pytest.approx(area, rel=2e-6)
    assert result["warnings"] == []


@settings(max_examples=8, derandomize=True, deadline=None)
@given(st.floats(0.5, 9.5), st.floats(-7, -1), st.sampled_from(ADAPTIVE[:3]))
def test_a_pulse_of_any_width_gives_its_impulse(centre, digits, solver):
    scenario = from_equations(
        {"v": "exp(-((t - c)/w)^2)/w"}, {"v": 0}, parameters={"c": 1, "w": 1}, t_end=10
    )
    run = simulate(scenario.with_values({"c": centre, "w": 10**digits}), solver=solver)
    assert run.summary()["state"]["v"] == pytest.approx(sqrt(pi), rel=1e-6)


@every
@pytest.mark.parametrize(
    ("flow", "initial"),
    [({"x": "3*(2 - x)"}, {"x": 0}), ({"x": "v", "v": "2*(2 - x) - 3*v"}, {"x": 0, "v": 0})],
)
def test_an_equilibrium_on_a_guard_neither_fires_nor_warns(flow, initial, solver):
    result = summary(flow, initial, 80, solver, Transition("full", "x - 2", 1, reset={"x": 0}))
    assert (result["events"], result["warnings"]) == ([], [])


@pytest.mark.parametrize("solver", ["rk45", "dop853"])
def test_a_touch_within_the_error_warns(solver):
    top = Transition("top", "x - 1", 1)
    result = summary({"x": "v", "v": "-x"}, {"x": 0, "v": 1}, 10, solver, top)
    (warning,) = result["warnings"]
    assert "whether top happens near t = 1.57" in warning


def test_an_order_within_the_error_warns():
    flow = {"x": "x", "y": "exp(t)"}
    first, second = (Transition(name, f"{name} - 2", 1, reset={"x": 1, "y": 1}) for name in "xy")
    result = summary(flow, {"x": 1, "y": 1}, 1, "rk45", first, second)
    assert any("before or after another event" in warning for warning in result["warnings"])


@both
def test_a_guard_that_starts_past_zero_warns_or_fires(solver):
    relay = Transition("trip", "x - 1", 1, reset={"x": 0})
    skipped = summary({"x": "1"}, {"x": 2}, 0.5, solver, relay)
    assert skipped["events"] == []
    assert "trip did not fire at t = 0" in skipped["warnings"][0]
    fired = summary({"x": "1"}, {"x": 2}, 1.5, solver, replace(relay, if_past=True))
    assert times(fired) == pytest.approx([0, 1])
    assert fired["warnings"] == []


def test_warnings_are_stored_with_the_tolerance_that_was_used(tmp_path):
    run = simulate(from_equations({"x": "-x"}, {"x": 1}, t_end=1), rtol=1e-16)
    run.save(tmp_path / "run.h5")
    stored = open_run(tmp_path / "run.h5")
    assert stored.settings.rtol == pytest.approx(2.22e-14, rel=1e-2, abs=0)
    assert "rtol = 1e-16" in stored.summary()["warnings"][0]


def test_stiffness_warns_only_where_it_holds_the_solver_back():
    def warnings(rate, solver):
        flow = {"x": f"{rate}*(cos(t) - x)"}
        return summary(flow, {"x": 1}, 4, solver, rtol=1e-5, check=False)["warnings"]

    assert "stiff" in warnings(2000, "rk45")[0]
    assert warnings(2000, "radau") == warnings(2, "rk45") == []


@both
def test_two_way_bounces_do_not_leak_through_the_floor(solver):
    bounce = Transition("bounce", "y - 3", 0, reset={"v": "-0.7*v"})
    flight = Mode({"y": "v", "v": "-2"}, (bounce,), zeno=Zeno("rest", {"y": 3, "v": 0}))
    result = summary({"flight": flight, "rest": Mode()}, {"y": 4, "v": 0}, 9, solver)
    assert result["state"] == {"y": 3, "v": 0}
    assert times(result)[-1] == pytest.approx(1.7 / 0.3, abs=1e-5)


@both
@pytest.mark.parametrize(
    ("guard", "direction", "expected"),
    [
        ("tan(t) - 2", 0, [atan(2), atan(2) + pi]),
        ("1/(t - 2) - 1", 0, [3]),
        ("atan2(sin(t), cos(t)) + 2", 0, [pi, 2 * pi - 2]),
        ("t % 2 - 1.5", -1, [2, 4]),
        ("ceiling(t/3) - 1.5", 1, [3]),
    ],
)
def test_a_jump_across_zero_fires_and_a_pole_does_not(guard, direction, expected, solver):
    result = summary({"x": "1"}, {"x": 0}, 5, solver, Transition("mark", guard, direction))
    assert times(result) == pytest.approx(expected, abs=1e-8)


@both
@pytest.mark.parametrize(
    ("rate", "start", "end"),
    [
        ("floor(t)", 0, 8),
        ("t % 2", 0, 4.125),
        ("sin(t)/t if t > 0 else 1", 0, 1.6541404143792439),
        ("-sqrt(max(x, 0))", 1, 0),
        ("-2*sqrt(3*max(x, 0))", 1, 0),
        ("1/(1 + exp(-9*(t + 398 - 400)))", 0, (log(1 + exp(22.5)) - log(1 + exp(-18))) / 9),
        (
            f"Max({', '.join(f'{k}*t - {k * k}/8' for k in range(20))})",
            0,
            2 * 4.5**3 / 3 - 4.5 / 96,
        ),
    ],
)
def test_everyday_formulas_are_integrated(rate, start, end, solver):
    result = summary({"x": rate}, {"x": start}, 4.5, solver)
    assert result["state"]["x"] == pytest.approx(end, abs=1e-7)


def test_a_tank_runs_dry_under_another_power():
    result = summary({"h": "-max(h, 0)^0.4"}, {"h": 1}, 4, "event")
    assert result["state"]["h"] == pytest.approx(0, abs=1e-9)


def test_a_logistic_that_sympy_has_split_is_put_together():
    x = sympy.Symbol("x")
    result = summary(
        {x: 1, "y": 1 / (1 + sympy.exp(-5.0 * (x - 300)))}, {x: 290, "y": 0}, 20, "event"
    )
    assert result["state"]["y"] == pytest.approx(10)


@both
def test_time_runs_backwards(solver, tmp_path):
    scenario = from_equations(
        {"x": "cos(t)"},
        {"x": sin(4)},
        transitions=[Transition("half", "x - 0.5", 1)],
        t_start=4,
        t_end=-1,
    )
    simulate(scenario, solver=solver).save(tmp_path / "run.h5")
    run = open_run(tmp_path / "run.h5")
    assert times(run.summary()) == pytest.approx([pi - asin(0.5)])
    assert run.trajectory.x.values == pytest.approx(np.sin(run.trajectory.time.values), abs=1e-7)
    ends = simulate_many(scenario, {"x": [0.0]}, solver=solver)
    assert (ends.t.item(), ends.x.item()) == pytest.approx((-1, sin(-1) - sin(4)))


def test_a_dense_output_may_have_any_attribute():
    class Mine(RK45):
        def _dense_output_impl(self):
            dense = super()._dense_output_impl()
            dense.coefficients = np.ones((2, 1))
            return dense

    assert summary({"x": "-x"}, {"x": 1}, 1, Mine)["state"]["x"] == pytest.approx(exp(-1))


@both
def test_wall_time_is_a_budget(solver):
    with pytest.raises(SolverError, match="max_seconds"):
        summary(
            {"x": "v", "v": "-sin(x)"},
            {"x": 1, "v": 0},
            1e9,
            solver,
            max_seconds=0.05,
            max_steps=10**12,
            samples=2,
        )


@both
def test_a_run_stops_at_an_event_and_goes_on(solver):
    count = Transition("zero", "x", -1)
    swing = Mode({"x": "v", "v": "-x"}, (count,), entry={"n": "n + 1"})
    scenario = from_equations(swing, {"x": 1, "v": 0, "n": 0}, t_end=20).with_settings(
        solver=solver
    )
    first = solve(scenario.with_settings(until="zero:2"))
    assert (first.status, first.t) == ("stopped", pytest.approx(2.5 * pi))
    rest = replace(scenario, t_start=first.t).with_values(first.summary()["state"])
    second = solve(rest, start=first.checkpoint).summary()
    assert times(second) == pytest.approx([4.5 * pi])
    assert second["state"] == pytest.approx({"x": cos(20), "v": -sin(20), "n": 4}, abs=1e-7)
    with pytest.raises(ScenarioError, match="Did you mean zero"):
        solve(scenario.with_settings(until="zeros"))


@both
@pytest.mark.parametrize("between", ["hold", "linear", "cubic"])
def test_a_curve_is_integrated_exactly(between, solver):
    x, y = np.array([1, 2, 2.5, 4, 5]), np.array([1, -1, 3, 0.5, 2])
    inside = {
        "hold": y[:-1] @ np.diff(x),
        "linear": np.trapezoid(y, x),
        "cubic": CubicSpline(x, y).integrate(1, 5),
    }
    curve = pickle.loads(pickle.dumps(Samples("ground", x, y, between)))
    scenario = from_equations({"v": curve(TIME)}, {"v": 0}, quantities={"a": curve(TIME)}, t_end=6)
    run = simulate(scenario, solver=solver)
    assert run.summary()["state"]["v"] == pytest.approx(1 + inside[between] + 2, abs=1e-8)
    assert run.summary()["events"] == []
    assert run.quantities.a[-1] == 2
