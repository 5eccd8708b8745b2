"""Friction at a crank's dead centre, and brakes that a speed turns on and off."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

import stickslip

both = pytest.mark.parametrize("solver", ["event", "rk45"])
PISTON = {"slip": "-sin(a)*a_dot", "friction": 0.5}


def shaft(contacts, t_end, torque=0, **state):
    tables = {"t_end": t_end, "coordinates": ["a", "y"], "lagrangian": "(a_dot^2 + y_dot^2)/2"}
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
