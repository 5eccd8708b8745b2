"""Sticking and switching where a watcher with blind spots, or a fixed threshold, goes wrong."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.linalg import expm
from scipy.optimize import brentq

import stickslip
from stickslip import SolverError

both = pytest.mark.parametrize("solver", ["event", "rk45"])


def block(t_end, force=0, start=0, solver="event", **pad):
    tables = {"t_end": t_end, "coordinates": ["x"], "lagrangian": "x_dot^2/2"}
    tables |= {"forces": {"x": force}, "initial": {"state": {"x_dot": start}}}
    contacts = {"pad": {"load": 1, "slip": "x_dot"} | pad}
    return stickslip.simulate(stickslip.load(tables | {"contacts": contacts}), solver=solver)


def end(flow, initial, t_end, solver="event", **options):
    scenario = stickslip.from_equations(flow, initial, t_end=t_end, **options)
    return stickslip.simulate(scenario, solver=solver).summary()["state"]


@both
@pytest.mark.parametrize("t_end", [3, 3000])
def test_a_swinging_force_breaks_a_block_away_on_time(solver, t_end):
    tables = {"t_end": t_end, "coordinates": ["x"], "lagrangian": "x_dot^2/2"}
    tables |= {"forces": {"x": "t*sin(150*t)"}}
    tables |= {"contacts": {"pad": {"load": 1, "slip": "x_dot", "friction": 2}}}
    run = stickslip.simulate(stickslip.load(tables), solver=solver, until="pad_slip")
    peak = (np.floor(2 * 150 / np.pi) + 0.5) * np.pi / 150
    expected = brentq(lambda t: abs(t * np.sin(150 * t)) - 2, peak - 0.01, peak)
    assert run.summary()["t"] == pytest.approx(expected, abs=1e-9)


@both
@pytest.mark.parametrize(("force", "acceleration"), [(0.3, 0.1), (-0.3, 0), (-0.8, -0.3)])
@pytest.mark.parametrize("friction", ["0.2 if x_dot > 0 else 0.5", "0.35 - 0.15*x_dot/abs(x_dot)"])
def test_each_direction_has_its_own_limit(solver, friction, force, acceleration):
    state = block(1, force, solver=solver, friction=friction).summary()["state"]
    assert state["x"] == pytest.approx(acceleration / 2, abs=1e-9)


@pytest.mark.parametrize(
    ("pad", "message"),
    [
        ({"friction": "0.1 - 0.1*t"}, r"t = 1(\.0+\d*)?, the friction of pad becomes negative"),
        ({"friction": 0.5, "static_friction": "1 - t"}, r"t = 0\.5.*static_friction of pad"),
    ],
)
def test_a_coefficient_that_leaves_its_range_is_named(pad, message):
    with pytest.raises(SolverError, match=message):
        block(2, start=float("static_friction" not in pad), **pad)


def test_a_brake_without_load_is_ordinary():
    run = block(4, "sin(t)", load="max(t - 3, 0)", friction=0.1)
    assert run.summary()["state"]["x_dot"] == pytest.approx(1 - np.cos(4) - 0.05, abs=1e-10)
    assert run.summary()["steps"] < 100


@both
@pytest.mark.parametrize("spelling", ["sign(2*v - 2*w)", "sign(tanh(v - w))", "sign((v - w)^3)"])
def test_one_surface_slides_however_it_is_spelt(solver, spelling):
    state = end({"v": "-sign(v - w)", "w": f"1 + {spelling}"}, {"v": 1, "w": 0}, 3, solver)
    assert state == pytest.approx({"v": 2, "w": 2})


@both
def test_the_steps_of_floor_stick(solver):
    assert end({"x": "t - 2*floor(x)"}, {"x": 0.5}, 1.9, solver)["x"] == pytest.approx(1)
    assert end({"x": "t - 2*floor(x)"}, {"x": 0.5}, 3, solver)["x"] == pytest.approx(1.5)


@both
def test_a_branch_for_rest_is_tried_whenever_the_speed_is_zero(solver):
    flow = {"x": "v", "v": "0 if (v == 0 and abs(x) <= 0.7) else -x - 0.1*sign(v)"}
    assert end(flow, {"x": 1, "v": 0}, 20, solver)["x"] == pytest.approx(0.6)


@both
def test_a_stuck_sign_has_its_holding_value_everywhere(solver):
    tables = {"t_end": 3, "initial": {"state": {"v": 0, "F": 0}}}
    half = {"name": "half", "guard": "sign(v) - 0.5", "direction": 1, "reset": {"F": "sign(v)"}}
    tables |= {"modes": {"m": {"flow": {"v": "t/2 - sign(v)"}, "transitions": [half]}}}
    scenario = stickslip.load(tables | {"quantities": {"friction": "3*sign(v)"}})
    run = stickslip.simulate(scenario, solver=solver)
    assert run.events.time.values == pytest.approx([1])
    assert run.summary()["state"]["F"] == pytest.approx(0.5)
    friction = run.quantities["friction"]
    assert friction.values == pytest.approx(3 * np.minimum(friction.time.values / 2, 1))


def test_swings_that_accumulate_end_on_their_surface_until_a_force_frees_them():
    flow = {"x": "v", "v": "4*Heaviside(t - 10) - 2*sign(x) - sign(v)"}
    assert end(flow, {"x": 1, "v": 0}, 12) == pytest.approx({"x": 2, "v": 2})


def test_a_slip_in_a_plane_starts_with_the_right_derivative():
    tables = {"t_end": 2, "coordinates": ["x", "y"], "parameters": {"mu": 0.3}}
    tables |= {"lagrangian": "(x_dot^2 + y_dot^2)/2 + 0.2*t*x + 0.25*y"}
    floor = {"load": 1, "slip": ["x_dot", "y_dot"], "friction": "mu"}
    scenario = stickslip.load(tables | {"contacts": {"floor": floor}})
    ends = stickslip.simulate_many(scenario, {"mu": [0.3, 0.29999, 0.30001]}, wrt="mu")
    assert ends.x[0] == pytest.approx(0.0276630566, rel=1e-6)
    difference = (ends.x[2] - ends.x[1]).item() / 2e-5
    assert ends.gradient.sel(output="x")[0].item() == pytest.approx(difference, rel=1e-4)


@pytest.mark.parametrize("rtol", [None, 1.25e-16, 1e-10])
def test_a_parallelogram_swings_through_its_flat_position(rtol):
    tables = {"t_end": 3, "initial": {"state": {"a": 2.2, "b": 2.2}}}
    tables |= {"coordinates": ["a", "b", "p"], "lagrangian": "(a_dot^2 + b_dot^2 + p_dot^2)/2"}
    tables |= {"forces": {"a": "-10*sin(a)"}}
    loop = {"x": "sin(a) + 2*cos(p) - 2 - sin(b)", "y": "cos(b) + 2*sin(p) - cos(a)"}
    linkage = stickslip.load(tables | {"constraints": loop})
    run = stickslip.simulate(linkage, solver="event", rtol=rtol)
    swing = solve_ivp(
        lambda t, y: [y[1], -5 * np.sin(y[0])], (0, 3), [2.2, 0], "DOP853", rtol=1e-12, atol=1e-12
    )
    assert run.summary()["state"]["b"] == pytest.approx(swing.y[0, -1], abs=1e-7)


@pytest.mark.parametrize(("start", "drag"), [(17.8, 0.008), (19.6, 0.23), (0, 0.4)])
def test_a_step_that_goes_astray_is_not_taken_for_rounding_error(start, drag):
    speed = f"{drag}*sqrt(u^2 + w^2)"
    state = end({"u": f"-u*{speed}", "w": f"-9.81 - w*{speed}"}, {"u": 0, "w": start}, 4)
    limit = np.sqrt(9.81 / drag)
    expected = -limit * np.tanh(9.81 * 4 / limit - np.arctan(start / limit))
    assert state["w"] == pytest.approx(expected, rel=1e-9)


def test_a_rate_that_is_all_rounding_error_does_not_stall():
    assert end({"x": "1 - tanh(t - 25)^2"}, {"x": 0}, 50)["x"] == pytest.approx(2)


def test_a_coefficient_that_jumps_with_a_direction_in_a_plane_is_refused():
    tables = {"t_end": 1, "coordinates": ["x", "y"], "lagrangian": "(x_dot^2 + y_dot^2)/2 + x"}
    floor = {"load": 1, "slip": ["x_dot", "y_dot"], "friction": "0.2 if x_dot > 0 else 2"}
    with pytest.raises(stickslip.ScenarioError, match="jumps with the direction"):
        stickslip.simulate(stickslip.load(tables | {"contacts": {"floor": floor}}))


def test_a_motion_spreads_through_bodies_whose_drag_has_no_series_at_rest():
    def chain(rounding):
        speed = f"sqrt(vx^2 + vy^2 + {rounding})"
        nodes = {name: {"position": [i, 0.1 * i * i]} for i, name in enumerate("abcde")}
        nodes["a"]["velocity"] = [1, 1]
        tables = {"model": "network", "t_end": 0.2, "forces": [], "nodes": nodes}
        tables |= {"force": [f"-0.05*vx*{speed}", f"-0.05*vy*{speed}"]}
        tables |= {"springs": [{"between": pair} for pair in map(list, pairwise("abcde"))]}
        run = stickslip.simulate(stickslip.load(tables), solver="event", max_steps=20_000)
        return run.summary()["state"]

    assert chain(0) == pytest.approx(chain(1e-18), abs=1e-9)


GUIDE = {
    "lower": {"gap": "y", "slip": "x_dot", "friction": 0.3},
    "upper": {"gap": "-y", "slip": "x_dot", "friction": 0.3},
}


@pytest.mark.parametrize("factor", [1e-9, 1e-7, 1, 10])
def test_a_load_changes_sides_in_a_guide_however_its_constraint_is_scaled(factor):
    tables = {"coordinates": ["x", "y", "u"], "lagrangian": "(x_dot^2 + y_dot^2 + u_dot^2)/2"}
    tables |= {"t_end": 2 * np.pi, "initial": {"state": {"x_dot": 5}}, "forces": {"u": "sin(t)"}}
    tables |= {"contacts": GUIDE, "constraints": {"rod": f"{factor}*(u - y)"}}
    run = stickslip.simulate(stickslip.load(tables), solver="event")
    assert run.summary()["state"]["x_dot"] == pytest.approx(5 - 0.3 * 4, rel=1e-9)


def test_a_bead_slides_inwards_between_the_sides_of_a_turning_guide():
    """Coriolis's force is the load, so r'' = r - 0.6 r' while r' keeps its sign."""
    sides = {
        name: {"point": ["x", "y"], "normal": normal, "friction": 0.3}
        for name, normal in {"a": ["-sin(t)", "cos(t)"], "b": ["sin(t)", "-cos(t)"]}.items()
    }
    tables = {"coordinates": ["x", "y"], "lagrangian": "(x_dot^2 + y_dot^2)/2", "contacts": sides}
    tables |= {"t_end": 0.3, "initial": {"state": {"x": 1, "x_dot": -0.5, "y_dot": 1}}}
    state = stickslip.simulate(stickslip.load(tables), solver="event").summary()["state"]
    radius, _ = expm(0.3 * np.array([[0, 1], [1, -0.6]])) @ [1, -0.5]
    assert np.hypot(state["x"], state["y"]) == pytest.approx(radius, rel=1e-9)


def test_a_slip_in_a_plane_starts_on_a_table_whose_speed_is_all_cancellation():
    def thrown(profile):
        slip = [f"x_dot - 0.8*{profile(9.6, 7.5)}", f"y_dot - 0.4*{profile(8.7, 11)}"]
        tables = {"t_end": 0.5, "coordinates": ["x", "y"], "lagrangian": "(x_dot^2 + y_dot^2)/2"}
        tables |= {"forces": {"x": "2.3*sin(3.5 + 4.6*t)"}}
        tables |= {"contacts": {"pad": {"load": 1, "slip": slip, "friction": 1.8}}}
        return stickslip.simulate(stickslip.load(tables), solver="event").summary()["state"]

    expected = thrown(lambda a, b: f"(1/cosh({a} - {b}*t)^2)")
    assert thrown(lambda a, b: f"(1 - tanh({a} - {b}*t)^2)") == pytest.approx(expected, rel=1e-5)
