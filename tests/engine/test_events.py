"""What an event means, with every family of solver."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stickslip import Mode, SolverError, Transition, Zeno, from_equations, simulate

SOLVERS = ["event", "rk45", "dop853", "radau", "lsoda", "rk4"]
every_solver = pytest.mark.parametrize("solver", SOLVERS)


def run(scenario, solver, **settings):
    return simulate(scenario.with_settings(step=0.01), solver=solver, **settings).summary()


def times(summary, name=None):
    return [event["t"] for event in summary["events"] if name in (None, event["name"])]


def names(summary):
    return [event["name"] for event in summary["events"]]


def clock(*transitions, t_end=3, **more):
    return from_equations(
        {"x": 1}, initial={"x": 0}, transitions=list(transitions), t_end=t_end, **more
    )


def ball(zeno=True, **more):
    flight = Mode(
        flow={"y": "v", "v": "-2"},
        transitions=[Transition("impact", "y", -1, reset={"v": "-e*v"})],
        zeno=Zeno("rest", {"y": 0, "v": 0}) if zeno else None,
    )
    modes = {"flight": flight, "rest": Mode()}
    return from_equations(modes, initial={"y": 1, "v": 0}, parameters={"e": 0.5}, **more)


CUBIC = clock(
    Transition("up", "(x - a)*(x - b)*(x - c)", 1),
    Transition("down", "(x - a)*(x - b)*(x - c)", -1),
    parameters=dict.fromkeys("abc", 1),
)


@pytest.mark.parametrize("solver", ["event", "rk45"])
@settings(max_examples=40, deadline=None, derandomize=True)
@given(first=st.floats(0.01, 1), gaps=st.tuples(st.floats(-4, 0), st.floats(-4, 0)))
def test_three_close_roots_within_one_step(solver, first, gaps):
    roots = first + np.cumsum([0, *10.0 ** np.array(gaps)])
    found = run(replace(CUBIC.with_values(dict(zip("abc", roots, strict=True))), t_end=4.0), solver)
    assert names(found) == ["up", "down", "up"]
    np.testing.assert_allclose(times(found), roots, atol=1e-9)


@every_solver
@pytest.mark.parametrize(
    ("guard", "direction", "expected"),
    [
        ("(x - 1)^2", 0, []),
        ("-(x - 1)^4", 1, []),
        ("1 - sin(x)", -1, []),
        ("(x - 1)^3", 1, [1]),
        ("x - t", 0, []),
        ("x", 1, [0]),
        ("x^3", 1, [0]),
        ("x", -1, []),
        ("x", 0, []),
        ("sin(20*x)", -1, [math.pi * k / 20 for k in range(1, 20, 2)]),
        ("(x/2)^40 - 1", 1, [2]),
        ("cos(x^4) + 0.5", -1, [(math.pi * k / 3) ** 0.25 for k in range(2, 77, 6)]),
        ("exp(-((x - 2)/0.005)^2) - 0.5", 1, [2 - 0.005 * math.sqrt(math.log(2))]),
        ("abs(x - 1) - 0.001", 0, [0.999, 1.001]),
        ("sqrt((x - 1)^2 + 1e-8) - 0.001", -1, [1 - math.sqrt(0.99e-6)]),
        ("max(x - 2, 1 - x)", 0, [1, 2]),
    ],
)
def test_crossings_fire_and_touches_do_not(solver, guard, direction, expected):
    found = times(run(clock(Transition("cross", guard, direction)), solver))
    assert found == pytest.approx(expected, abs=1e-4 if "^3" in guard else 1e-9)


@every_solver
def test_simultaneous_transitions_fire_in_order_until_the_mode_is_left(solver):
    first = Mode(
        flow={"x": 1},
        transitions=[
            Transition("swap", "x - 1", 1, reset={"a": "b", "b": "a"}),
            Transition("ignored", "x - 1", 1, condition="a > 5"),
            Transition("leave", "3*x - 3", 1, to="second"),
            Transition("too_late", "t - 1", 1),
        ],
    )
    modes = {"first": first, "second": Mode(flow={"x": 2})}
    found = run(from_equations(modes, initial={"x": 0, "a": 1, "b": 2}, t_end=2), solver)
    assert names(found) == ["swap", "leave"]
    assert found["state"] == pytest.approx({"x": 3, "a": 2, "b": 1})


@every_solver
def test_a_reset_that_moves_its_own_guard(solver):
    tick = Transition("tick", "t - k", 1, reset={"k": "k + 1"}, silent=True)
    count = Transition("count", "t - k + 0.5", 1)
    scenario = from_equations({"k": 0}, initial={"k": 1}, transitions=[tick, count], t_end=3.2)
    assert times(run(scenario, solver)) == pytest.approx([0.5, 1.5, 2.5])


@every_solver
@pytest.mark.parametrize("e", [0, 0.1, 0.5, 0.9])
def test_accumulating_impacts_end_at_their_limit(solver, e):
    found = run(ball(t_end=30).with_values({"e": e}), solver)
    assert found["modes"] == {"": "rest"}
    assert times(found)[-1] == pytest.approx((1 + e) / (1 - e), rel=3e-7)


@every_solver
def test_accumulation_without_a_clause_names_the_transition(solver):
    with pytest.raises(SolverError, match=r"t = (3|2\.9999).*impact.*zeno"):
        run(ball(zeno=False, t_end=5), solver)


@pytest.mark.parametrize("solver", ["event", "rk45"])
def test_impacts_accumulate_on_a_slope(solver):
    kick = "1.8*(0.6*u + 0.8*v)"
    bounce = {"u": f"u - 0.6*{kick}", "v": f"v - 0.8*{kick}"}
    flight = Mode(
        flow={"x": "u", "y": "v", "v": -2.5},
        transitions=[Transition("impact", "0.6*x + 0.8*y", -1, reset=bounce)],
        zeno=Zeno("rest"),
    )
    start = {"x": 0, "y": 1.25, "u": 0, "v": 0}
    found = run(from_equations({"flight": flight, "rest": Mode()}, initial=start), solver)
    assert found["t"] == pytest.approx(9, abs=2e-5)


@pytest.mark.parametrize("solver", ["event", "rk45", "dop853"])
def test_a_guard_beyond_which_the_flow_has_no_value(solver):
    draining = Mode({"h": "-sqrt(h) - 1"}, [Transition("empty", "h", -1, to="dry")])
    found = run(from_equations({"wet": draining, "dry": Mode()}, initial={"h": 1}), solver)
    assert times(found) == pytest.approx([2 - 2 * math.log(2)], abs=1e-8)


@every_solver
def test_modes_that_hand_over_for_ever(solver):
    modes = {
        "down": Mode({"x": -1}, [Transition("below", "x", -1, to="up")]),
        "up": Mode({"x": 1}, [Transition("above", "x", 1, to="down")]),
    }
    with pytest.raises(SolverError, match=r"t = 1.*(below, above|above, below)"):
        run(from_equations(modes, initial={"x": 1}, t_end=2), solver)


@every_solver
def test_kinks_in_a_flow_are_located(solver):
    flow = {"x": "v", "v": "-sign(x)", "area": "max(x, 0)"}
    scenario = from_equations(flow, initial={"x": 0.5, "v": 0, "area": 0}, t_end=8)
    found = run(scenario, solver)
    assert found["state"] == pytest.approx({"x": 0.5, "v": 0, "area": 4 / 3}, abs=1e-7)
    assert found["events"] == []


@every_solver
def test_dry_friction_as_a_sign_sticks(solver):
    scenario = from_equations({"x": "v", "v": "-sign(v)"}, initial={"x": 0, "v": 1}, t_end=2)
    found = run(scenario, solver)
    assert found["state"] == pytest.approx({"x": 0.5, "v": 0}, abs=1e-8)
    assert found["events"] == []


def test_step_end_acts_late_and_tunnels():
    wall = Transition("wall", "(x - 1.02)*(x - 1.04)", -1)
    late = Transition("late", "x - 1.55", 1)
    found = simulate(clock(wall, late), solver="euler", step=0.1, events="step-end").summary()
    assert names(found) == ["late"]
    assert times(found) == pytest.approx([1.6])


@pytest.mark.parametrize("solver", ["event", "rk45"])
def test_budgets_end_a_run(solver):
    busy = clock(Transition("tick", "sin(1000*x)", 0))
    with pytest.raises(SolverError, match="budget of 50 events"):
        run(busy, solver, max_events=50)
    swing = from_equations({"x": "v", "v": "-x"}, initial={"x": 1, "v": 0}, t_end=1e6)
    with pytest.raises(SolverError, match="budget of 100 steps"):
        run(swing, solver, max_steps=100)


def test_a_run_that_never_rests_asks_for_an_end():
    with pytest.raises(SolverError, match="set t_end"):
        run(ball().with_values({"e": 1}), "event")


@every_solver
def test_states_at_an_event_are_those_after_it(solver):
    found = simulate(ball(t_end=1.5).with_settings(step=0.01), solver=solver)
    impact = found.events.time.item()
    assert found.at([impact]).v.item() == pytest.approx(1)
    assert found.at([impact - 1e-9]).v.item() == pytest.approx(-2)
    assert (np.diff(found.trajectory.time) > 0).all()
