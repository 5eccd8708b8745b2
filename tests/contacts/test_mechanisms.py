"""The belt, the chain of blocks, the turntable, the slider-crank and the traffic jam."""

from math import atan, cos, hypot, pi, sin, sqrt

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import stickslip

G = 9.81


def solved(name, **changes):
    return stickslip.simulate(stickslip.load(name, changes), solver="event")


def times(run, ending):
    return np.array([e["t"] for e in run.summary()["events"] if e["name"].endswith(ending)])


def slip_duration(drop, speed, frequency):
    """A slip is an arc of a harmonic swing, whose centre is `drop` from where it starts."""
    return 2 * (pi - atan(drop * frequency / speed)) / frequency


@pytest.mark.parametrize("speed", [0.2, 0.5])
def test_the_block_on_the_belt_sticks_and_slips_with_the_textbook_period(speed):
    run, drop = solved("belt", speed=speed), (0.6 - 0.3) * G / 50
    period = 2 * drop / speed + slip_duration(drop, speed, sqrt(50))
    slips = 0.6 * G / 50 / speed + period * np.arange(3)
    assert times(run, "_slip")[:3] == pytest.approx(slips, abs=1e-8)
    assert run.forces.friction.max() <= 0.6 * G + 1e-8


def test_the_most_strained_block_of_the_chain_slips_first_and_alone():
    x = np.sin(np.arange(1, 9) ** 2) / 5
    strains = np.diff(np.pad(x, 1, "edge"), 2) - x  # by the neighbours and the plate
    start = (1 - strains.max()) / 0.03
    end = start + slip_duration((1 - 0.6) / 3, 0.03 / 3, sqrt(3))
    events = solved("block-chain", t_end=end + 0.01).summary()["events"]
    assert [event["name"] for event in events] == ["ground_slip", "ground_stick"]
    assert [event["bodies"] for event in events] == [[f"block{strains.argmax() + 1}"]] * 2
    assert [event["t"] for event in events] == pytest.approx([start, end], abs=1e-7)


def test_the_chain_keeps_up_with_the_plate_in_quakes_of_many_sizes():
    run = solved("block-chain", t_end=1000)
    sizes, slipping, quake = set(), set(), set()
    for event in run.summary()["events"]:
        (block,) = event["bodies"]
        (slipping.discard if event["name"] == "ground_stick" else slipping.add)(block)
        quake.add(block)
        if not slipping:
            sizes.add(len(quake))
            quake.clear()
    assert len(sizes) >= 5
    assert 0 < 0.03 * 1000 - run.drawing.quantities["slip"][-1] < 1
    assert run.forces.friction.max() <= 1 + 1e-8


@pytest.mark.parametrize(("shape", "share"), [(2 / 5, 2 / 7), (2 / 3, 2 / 5)])
def test_the_ball_skids_and_then_circles_at_a_share_of_the_turntables_rate(shape, share):
    run = solved("turntable", shape=shape)
    assert len(times(run, "_stick")) == 1
    path = run.at([1.0, 3.0])
    early, late = (path.x_dot + 1j * path.y_dot).values
    assert late == pytest.approx(early * np.exp(2j * share * 7.0), abs=1e-9)
    # Friction keeps the angular momentum about a fixed point of the table's plane.
    table = 7j * (path.x + 1j * path.y).values[0]
    assert early == pytest.approx(share * table - (1 - share) * 0.1j, abs=1e-9)


def slider_crank(_, state, mu=0.3, inertia=0.02, r=0.1, length=0.25):
    """Newton's laws for the crank and a slider of unit mass, with the rod's thrust eliminated."""
    angle, rate = state
    across, turning = r * sin(angle) / length, r * cos(angle) / length
    along = sqrt(1 - across**2)
    lever = r * sin(angle) * along + r * cos(angle) * across
    gearing = -lever / along
    centripetal = -(r * cos(angle) + length * (turning**2 / along**3 - across**2 / along)) * rate**2
    for side in (1, -1):
        drag = mu * side * np.sign(gearing * rate)
        thrust = (centripetal + drag * G) / (along - drag * across - gearing * lever / inertia)
        if side * (G + thrust * across) >= 0:
            break
    return rate, thrust * lever / inertia


def test_the_slider_crank_follows_newtons_laws_on_both_sides_of_its_guide():
    run = solved("slider-crank", spin=30, t_end=0.5)
    by_hand = solve_ivp(slider_crank, (0, 0.5), [0, 30], rtol=1e-10, atol=1e-10).y[:, -1]
    end = run.summary()["state"]
    assert [end["crank"], end["crank_dot"]] == pytest.approx(by_hand, abs=1e-5)
    assert (run.forces.normal.max("time") > 1).all()
    assert run.forces.normal.min() > -1e-8


def test_the_slider_crank_comes_to_rest_with_its_rod_unstretched():
    summary = solved("slider-crank").summary()
    x, angle = summary["state"]["x"], summary["state"]["crank"]
    assert summary["status"] == "at_rest"
    assert hypot(x - 0.1 * cos(angle), 0.1 * sin(angle)) == pytest.approx(0.25, abs=1e-10)


@pytest.mark.parametrize("alertness", [1.0, 2 * cos(pi / 10) ** 2, 2.5])
def test_a_wave_in_the_traffic_grows_as_linear_theory_says(alertness):
    """With V' = 1, a wave of number k has s^2 + a s = a (exp(ik) - 1): neutral at 2 cos^2(k/2)."""
    path = solved("traffic-jam", alertness=alertness, nudge=1e-3, t_end=40).at([30, 40])
    wave = np.abs(np.fft.fft([path[f"v{car}"].values for car in range(1, 11)], axis=0)[1])
    growth = np.roots([1, alertness, alertness * (1 - np.exp(2j * pi / 10))]).real.max()
    assert np.log(wave[1] / wave[0]) / 10 == pytest.approx(growth, abs=1e-5)


def test_a_jam_forms_and_no_car_runs_into_another():
    run = solved("traffic-jam")
    assert run.drawing.quantities["slowest"][-1] < 1 < 9 < run.drawing.quantities["fastest"][-1]
    places = np.array([run.trajectory[f"x{car}"].values for car in range(1, 11)])
    assert np.diff([*places, places[0] + 140], axis=0).min() > 4.5


@pytest.mark.parametrize("rtol", [None, 1e-8])
@pytest.mark.parametrize("guard", ["y_dot", "x - 0.1"])
def test_removing_drift_does_not_fire_a_transition_twice(guard, rtol):
    """A Cartesian pendulum has the events of a polar one."""

    def crossings(tables, speeds):
        reset = {speed: f"0.99*{speed}" for speed in speeds}
        tables["transitions"] = [{"name": "tick", "guard": guard, "direction": 0, "reset": reset}]
        scenario = stickslip.load(tables | {"t_end": 20})
        return times(stickslip.simulate(scenario, solver="event", rtol=rtol, check=False), "tick")

    cartesian = {"coordinates": ["x", "y"], "lagrangian": "(x_dot^2 + y_dot^2)/2 - 9.81*y"}
    cartesian |= {"constraints": {"rod": "x^2 + y^2 - 1"}}
    cartesian |= {"initial": {"state": {"x": "sin(1)", "y": "-cos(1)"}}}
    polar = {"coordinates": ["a"], "lagrangian": "a_dot^2/2 + 9.81*cos(a)"}
    polar |= {"definitions": {"x": "sin(a)", "y_dot": "a_dot*sin(a)"}}
    polar |= {"initial": {"state": {"a": 1}}}
    expected = crossings(polar, ["a_dot"])
    assert crossings(cartesian, ["x_dot", "y_dot"]) == pytest.approx(expected, abs=1e-5)
