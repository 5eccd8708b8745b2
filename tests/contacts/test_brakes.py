"""Friction at a crank's dead centre, and brakes that depend on a speed or on its direction."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

import stickslip

both = pytest.mark.parametrize("solver", ["event", "rk45"])
PISTON = {"slip": "-sin(a)*a_dot", "friction": 0.5}


def shaft(contacts, t_end, torque=0, more=(), **state):
    tables = {"t_end": t_end, "coordinates": ["a", "y"], "lagrangian": "(a_dot^2 + y_dot^2)/2"}
    tables.update(more)
    tables |= {"forces": {"a": torque, "y": -1}, "initial": {"state": state}}
    return stickslip.load(tables | {"contacts": contacts, "parameters": {"phase": 0}})


def angle(scenario, solver):
    summary = stickslip.simulate(scenario, solver=solver).summary()
    assert not summary["warnings"]
    return summary["state"]["a"]


@both
@pytest.mark.parametrize("pressed", [{"load": 1}, {"gap": "y"}])
def test_a_crank_turns_until_its_piston_has_used_up_its_energy(pressed, solver):
    assert angle(shaft({"f": PISTON | pressed}, 30, a_dot=3), solver) == pytest.approx(4.5 * np.pi)


@both
@pytest.mark.parametrize("pressed", [{"load": 1}, {"gap": "y"}])
@pytest.mark.parametrize("start", [0, np.pi])
def test_a_crank_starts_from_dead_centre(start, pressed, solver):
    exact = solve_ivp(lambda t, y: [y[1], 1 - np.sin(y[0]) / 2], (0, 1), [0, 0], rtol=1e-12)
    turned = angle(shaft({"f": PISTON | pressed}, 1, 1, a=start), solver) - start
    assert turned == pytest.approx(exact.y[0, -1], rel=1e-5)


@both
@settings(max_examples=10, deadline=None, derandomize=True)
@given(phase=st.sampled_from([0, np.pi, np.pi / 2]) | st.floats(0, 7), start=st.floats(-7, 7))
@example(phase=np.pi, start=1e-38)
def test_two_pistons_take_the_work_of_their_strokes(solver, phase, start):
    pistons = {name: PISTON | {"load": 1} for name in "fg"}
    pistons["g"]["slip"] = "-sin(a + phase)*a_dot"
    engine = shaft(pistons, 3, a_dot=5).with_values({"phase": phase, "a": start})
    state = stickslip.simulate(engine, solver=solver).summary()["state"]

    def stroke(a):
        turns, rest = divmod(a, np.pi)
        return 2 * turns - np.cos(rest)

    travel = sum(stroke(state["a"] + own) - stroke(start + own) for own in (0, phase))
    assert state["a_dot"] ** 2 == pytest.approx(25 - travel, rel=1e-6)


@both
def test_a_clutch_takes_a_crank_off_dead_centre(solver):
    clutch = {"load": 1, "slip": "a_dot - 1", "friction": 1}
    exact = solve_ivp(lambda t, y: [y[1], 1 - np.sin(y[0]) / 2], (0, 1), [0, 0], rtol=1e-12)
    turned = angle(shaft({"f": PISTON | {"load": 1}, "c": clutch}, 1, a=np.pi), solver) - np.pi
    assert turned == pytest.approx(exact.y[0, -1], rel=1e-5)


@both
def test_a_one_way_clutch_may_be_written_in_its_load(solver):
    clutch = {"load": "100 if a_dot < 0 else 0", "slip": "a_dot", "friction": 1}
    assert angle(shaft({"f": clutch}, 2, "-sin(pi*t)"), solver) == pytest.approx(1 / np.pi)


@both
@pytest.mark.parametrize(
    "law",
    [
        {"load": "5 if a_dot > 2 else 0", "friction": 1},
        {"load": 1, "friction": "3*Heaviside(a_dot - 2)"},
    ],
)
def test_a_governor_holds_its_speed_until_the_torque_is_gone(law, solver):
    governed = shaft({"f": law | {"slip": "a_dot"}}, 6, "1 if t < 5 else -1")
    assert angle(governed, solver) == pytest.approx(2 + 3 * 2 + 1.5)


@both
@pytest.mark.parametrize(
    "law",
    [
        {"gap": "y", "friction": "3 if a_dot > 2 else 0"},
        {"load": "3*Heaviside(a_dot - 2)", "friction": 1},
        {"load": "2 if a_dot > 2 else 1", "friction": "3 if a_dot > 2 else 0"},
        {"load": 1, "friction": "mu(a_dot)"},
    ],
)
def test_a_governor_turns_the_work_of_its_torque_into_heat(law, solver):
    table = {"mu": {"x": [-9, 2, 9], "y": [0, 3, 3], "between": "hold"}}
    tables = {"curves": table if "mu" in str(law) else {}, "flow": {"heat": "f.friction*f.slip"}}
    governed = shaft({"f": law | {"slip": "a_dot"}}, 5, 1, tables)
    state = stickslip.simulate(governed, solver=solver).summary()["state"]
    assert [state["a"], state["heat"]] == pytest.approx([8, 6])


@both
def test_a_governor_whose_friction_changes_its_own_normal_force(solver):
    brake = {"gap": "y", "slip": "a_dot + y_dot/4", "friction": "2 if a_dot > 2 else 0"}
    governed = shaft({"f": brake}, 5, "1 + sin(t)/4 if t > 2 else 1")
    assert angle(governed, solver) == pytest.approx(8)


@both
@pytest.mark.parametrize("push", [-1, 1])
@pytest.mark.parametrize(
    "law",
    [
        {"friction": "mu(a_dot)"},
        {"friction": "2 + 1.5*floor(a_dot/10)"},
        {"friction": "1.5*ceiling(a_dot/10 + 2) - 2.5"},
        {"friction": 1, "load": "mu(a_dot)"},
    ],
)
def test_a_step_at_rest_gives_each_direction_its_own_limit(law, push, solver):
    table = {"mu": {"x": [-9, 0, 9], "y": [0.5, 2, 2], "between": "hold"}}
    tables = {"curves": table if "mu" in str(law) else {}}
    scenario = shaft({"f": {"load": 1, "slip": "a_dot"} | law}, 3, push, tables)
    assert angle(scenario, solver) == pytest.approx(-2.25 if push < 0 else 0)


@both
@pytest.mark.parametrize("push", [-1, 1])
@pytest.mark.parametrize("rolls", [False, True])
def test_the_direction_may_be_read_from_a_speed_that_is_tied_to_the_slip(rolls, push, solver):
    brake = {"load": 1, "slip": "w_dot", "friction": "0.5 if x_dot < 0 else 2"}
    tyre = {"tyre": {"load": 10, "slip": "x_dot + w_dot", "friction": 1}} if rolls else {}
    tables = {"t_end": 3, "coordinates": ["x", "w"], "lagrangian": "(x_dot^2 + w_dot^2)/4"}
    tables |= {"forces": {"x": push}, "contacts": {"brake": brake} | tyre}
    tables |= {} if rolls else {"constraints": {"gear": "x + w"}}
    state = stickslip.simulate(stickslip.load(tables), solver=solver).summary()["state"]
    assert state["x"] == pytest.approx(-2.25 if push < 0 else 0)


@both
@pytest.mark.parametrize("speed", ["x_dot", "y_dot"])
def test_on_a_slope_either_component_tells_which_way_is_down(speed, solver):
    normal, law = [-np.sin(0.3), np.cos(0.3)], f"0.1 if {speed} < 0 else 0.6"
    tables = {"t_end": 2, "coordinates": ["x", "y"], "lagrangian": "(x_dot^2 + y_dot^2)/2 - y"}
    tables["contacts"] = {"slope": {"point": ["x", "y"], "normal": normal, "friction": law}}
    state = stickslip.simulate(stickslip.load(tables), solver=solver).summary()["state"]
    assert state["x"] == pytest.approx(-2 * (np.sin(0.3) - 0.1 * np.cos(0.3)) * np.cos(0.3))


@both
def test_a_load_may_have_a_branch_for_rest(solver):
    pad = {"load": "1 if a_dot == 0 else 0.5", "slip": "a_dot", "friction": 1}
    assert angle(shaft({"f": pad}, 2, "t"), solver) == pytest.approx(1 / 4 + 1 / 6)


@both
@pytest.mark.parametrize(
    ("law", "lost"),
    [
        ({"load": "1 - cos(t)", "friction": 1}, 2 - np.sin(2)),
        ({"load": 1, "friction": "1 - cos(t)"}, 2 - np.sin(2)),
        ({"load": "1 - tanh(20*t)", "friction": 1}, np.log(2) / 20),
        ({"load": 1, "friction": "1 - tanh(20*t)"}, np.log(2) / 20),
    ],
)
def test_a_brake_may_fade_by_cancellation(law, lost, solver):
    braked = shaft({"f": law | {"slip": "a_dot"}}, 2, a_dot=5)
    run = stickslip.simulate(braked, solver=solver, max_steps=2000)
    assert run.summary()["state"]["a_dot"] == pytest.approx(5 - lost)


@both
@pytest.mark.parametrize("wall", [0.125, 1024])
@pytest.mark.parametrize(
    "load", ["max(a - W, 0)^1.5", "(a - W)^1.5 if a > W else 0", "max(a - W, 0)^n"]
)
def test_a_load_may_grow_by_hertzs_law(load, wall, solver):
    tables = {"t_end": 9, "coordinates": ["a"], "lagrangian": "a_dot^2/2"}
    tables |= {"contacts": {"pad": {"load": load, "slip": "a_dot", "friction": 1.25}}}
    tables |= {"parameters": {"W": wall, "n": 1.5}}
    tables |= {"initial": {"state": {"a": wall - 0.1, "a_dot": 1}}}
    run = stickslip.simulate(stickslip.load(tables), solver=solver, max_steps=2000)
    assert run.summary()["state"]["a"] - wall == pytest.approx(1)


@both
@pytest.mark.parametrize("torque", ["min(5, 10/a_dot)", "min(5, 10/abs(a_dot))"])
def test_a_motor_of_limited_power_starts_from_rest(torque, solver):
    idle = {"load": 0, "slip": "a_dot", "friction": 1}
    run = stickslip.simulate(shaft({"f": idle}, 2, torque), solver=solver)
    assert run.summary()["state"]["a_dot"] == pytest.approx(6)


@both
@pytest.mark.parametrize(
    ("wave", "turned"),
    [("asin(sin(t))", 0), ("acos(cos(t))", np.pi**2), ("atan(tan(t))*cos(t)^2", 0)],
)
def test_a_shaft_follows_a_wave_that_is_spelt_with_an_inverse_function(wave, turned, solver):
    clutch = {"load": 9, "slip": f"a_dot - {wave}", "friction": 1}
    assert angle(shaft({"f": clutch}, 2 * np.pi), solver) == pytest.approx(turned, abs=1e-7)


@pytest.mark.parametrize(
    "spring", ["(a - 1000)^1.5 if a > 1000 else 0", "0 if a <= 1000 else (a - 1000)^1.5"]
)
def test_hertzs_spring_far_from_the_origin_returns_the_speed(spring):
    idle = {"load": 0, "slip": "a_dot", "friction": 1}
    run = stickslip.simulate(
        shaft({"f": idle}, 1, f"-1e4*({spring})", a=999.9, a_dot=0.4), solver="event"
    )
    assert run.summary()["state"]["a_dot"] == pytest.approx(-0.4)
