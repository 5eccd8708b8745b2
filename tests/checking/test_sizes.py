"""The size beside which a state is judged, and states that are zero but for rounding."""

import math

import numpy as np
import pytest
import sympy

import stickslip
from stickslip import StickslipWarning, from_equations

from .common import beside_a_block, quiet


def test_a_state_that_constraints_keep_at_zero_is_judged_beside_the_others():
    """A bar on three equal cranks never turns, but picks up noise in the flat position."""
    pins = {}
    for crank, end in zip("abc", (-1, 0, 1), strict=True):
        pins[f"{crank}x"] = f"x + ({end})*(cos(p) - 1) - sin({crank})"
        pins[f"{crank}y"] = f"y + ({end})*sin(p) + cos({crank})"
    linkage = {
        "t_end": 1,
        "coordinates": [*"abcxyp"],
        "lagrangian": "(a_dot^2 + b_dot^2 + c_dot^2)/6 + x_dot^2 + y_dot^2 + p_dot^2/3 - 30*y",
        "constraints": pins,
        "initial": {"state": {"a": 2, "b": 2, "c": 2, "x": np.sin(2), "y": -np.cos(2)}},
    }
    run = quiet(stickslip.load(linkage), solver="event")
    assert run.summary()["trusted_until"] == 1
    assert abs(run.summary()["state"]["p"]) < 1e-8


def test_a_state_is_judged_however_small_it_is_beside_another():
    flow = {"x": "10*(y - x)", "y": "x*(28 - 1e9*z) - y", "z": "1e9*x*y - 8/3*z", "p": 1}
    small = from_equations(flow, {"x": 1e-9, "y": 1e-9, "z": 1e-9, "p": 1e5}, t_end=60)
    with pytest.warns(StickslipWarning, match="not to be trusted after"):
        assert 30 < stickslip.simulate(small).summary()["trusted_until"] < 45


@pytest.mark.parametrize("solver", [{}, {"solver": "event"}])
@pytest.mark.parametrize(
    "rate",
    [
        "0.3*sin(t) - 0.7*sign(v)",
        "0.9 - (0.5 + 0.5*exp(-abs(v)))*sign(v)",
        "sin(t) - x - 2*sign(v)",
    ],
)
def test_a_state_that_a_sign_holds_at_zero_is_no_chaos(rate, solver):
    run = quiet(from_equations({"x": "v", "v": rate}, {"x": 0, "v": 0}, t_end=4), **solver)
    end = run.summary()
    assert end["trusted_until"] == 4
    assert all(abs(end["state"][k]) <= end["error"][k] < 1e-14 for k in "xv")


def test_a_sign_that_holds_one_state_hides_no_chaos_of_small_others():
    flow = {"x": "10*(y - x) + v", "y": "x*(28 - 1e6*z) - y", "z": "1e6*x*y - 8/3*z"}
    start = {"x": 1e-6, "y": 1e-6, "z": 1e-6, "v": 0}
    both = from_equations(flow | {"v": "0.3*sin(t) - sign(v)"}, start, t_end=60)
    with pytest.warns(StickslipWarning, match="where the error of [xyz] grows"):
        stickslip.simulate(both)


@pytest.mark.slow
@pytest.mark.parametrize("angle", [0.2, 0.9, 1.3])
def test_a_spin_that_symmetry_keeps_at_zero_is_judged_beside_the_velocity(angle):
    push = [f"{0.3 * 9.81 * share}*t" for share in (np.cos(angle), np.sin(angle))]
    box = {"parts": [{"shape": "box", "size": [1, 1, 0.5], "mass": 1}], "position": [0, 0, 0.25]}
    tables = {"bodies": {"a": box | {"loads": [{"force": [*push, 0]}]}}}
    tables |= {"walls": {"floor": {"normal": [0, 0, 1], "friction": 0.3}}}
    run = quiet(stickslip.load({"model": "rigid", "t_end": 2, **tables}), solver="event")
    assert run.summary()["trusted_until"] == 2
    assert abs(run.summary()["state"]["a.w3"]) <= run.summary()["error"]["a.w3"] < 1e-7


def test_terms_that_cancel_leave_zero_and_no_chaos():
    phases = "sin(t) + sin(t + 2*pi/3) + sin(t + 4*pi/3) - i"
    end = quiet(from_equations({"i": phases}, {"i": 0}, t_end=10), solver="event").summary()
    assert abs(end["state"]["i"]) <= end["error"]["i"] < 1e-14


def test_a_state_that_is_too_small_for_doubles_says_so():
    with pytest.warns(StickslipWarning, match="too small for doubles"):
        stickslip.simulate(from_equations({"x": "-x"}, {"x": 1e-300}, t_end=50))


@pytest.mark.parametrize("t_end", [45, 60, 200])
def test_an_error_that_dwarfs_its_state_does_not_lengthen_trust(t_end):
    """The solution is sin(t), and its rounding grows as exp(t)."""
    unstable = from_equations({"x": "x - sin(t) + cos(t)"}, {"x": 0}, t_end=t_end)
    with pytest.warns(StickslipWarning, match="not to be trusted after"):
        run = stickslip.simulate(unstable)
    until = run.summary()["trusted_until"]
    assert until > 25
    assert abs(run.at(until)["x"] - np.sin(until)) < 1e-2


@pytest.mark.parametrize("t_end", [42, 50])
def test_a_state_that_decays_is_checked_beside_a_vast_one(t_end):
    """The solution is exp(-t), and its rounding grows as exp(t)."""
    flow = {"y": "y - 2*exp(-t)", "n": "-n/1000"}
    with pytest.warns(StickslipWarning, match="not to be trusted after"):
        run = stickslip.simulate(from_equations(flow, {"y": 1, "n": 1e20}, t_end=t_end))
    until = run.summary()["trusted_until"]
    assert abs(run.at(until)["y"] - np.exp(-until)) < 3e-3


@pytest.mark.parametrize("solver", ["rk45", "event"])
def test_a_loose_tolerance_is_checked_beside_a_vast_state(solver):
    flow, start = {"x": "v", "v": "-100*x", "n": "-n/1000"}, {"x": 1e-9, "v": 0, "n": 6e23}
    with pytest.warns(StickslipWarning, match="not to be trusted after"):
        run = stickslip.simulate(from_equations(flow, start, t_end=20), solver=solver, rtol=1e-3)
    until = run.summary()["trusted_until"]
    assert abs(run.at(until)["x"] / 1e-9 - np.cos(10 * until)) < 2e-3


@pytest.mark.parametrize(
    "settings",
    [{"solver": "euler", "step": 0.05}, {"solver": "rk45", "atol": 1}, {"solver": "bdf"}],
)
def test_a_state_that_a_solver_loses_at_once_is_checked_beside_a_vast_one(settings):
    flow, start = {"x": "v", "v": "-25*x", "n": "-n/1000"}, {"x": 1e-13, "v": 0, "n": 1e5}
    with pytest.warns(StickslipWarning, match="not to be trusted after"):
        run = stickslip.simulate(from_equations(flow, start, t_end=5), **settings)
    until = run.summary()["trusted_until"]
    assert abs(run.at(until)["x"] / 1e-13 - np.cos(5 * until)) < 2e-3


def test_a_state_that_starts_at_zero_is_checked_beside_a_vast_one():
    unstable = from_equations(
        {"y": "y - sin(t) + cos(t)", "n": "-n/1000"}, {"y": 0, "n": 6e23}, t_end=45
    )
    with pytest.warns(StickslipWarning, match="not to be trusted after"):
        run = stickslip.simulate(unstable)
    until = run.summary()["trusted_until"]
    assert abs(run.at(until)["y"] - np.sin(until)) < 1e-2


@pytest.mark.parametrize("settings", [{}, {"solver": "lsoda"}, {"solver": "rk4", "step": 0.005}])
def test_the_node_of_a_standing_wave_raises_no_doubt(settings):
    x = ["0", *(f"x{i}" for i in range(1, 10)), "0"]
    flow, start = {}, {}
    for i in range(1, 10):
        flow |= {x[i]: f"v{i}", f"v{i}": f"100*({x[i - 1]} - 2*{x[i]} + {x[i + 1]})"}
        start |= {x[i]: math.sin(math.pi * i / 5), f"v{i}": 0}
    end = stickslip.simulate(from_equations(flow, start, t_end=0.5), **settings).summary()
    assert not end["warnings"]
    assert abs(end["state"]["x5"]) <= end["error"]["x5"] < 1e-12


@pytest.mark.parametrize("solver", ["rk45", "lsoda"])
@pytest.mark.parametrize("swing", [1e-9, 1e-11])
def test_a_small_swing_that_a_solver_loses_beside_a_sliding_block_is_not_trusted(solver, swing):
    with pytest.warns(StickslipWarning, match="not to be trusted after"):
        run = stickslip.simulate(beside_a_block(5, swing), solver=solver)
    until = run.summary()["trusted_until"]
    assert abs(run.at(until)["x"] / swing - np.cos(until)) < 2e-3


@pytest.mark.parametrize("solver", ["event", "radau"])
def test_a_small_state_that_loses_its_digits_beside_a_contact_is_not_taken_for_zero(solver):
    """It should come to rest at the saddle, where rounding grows as exp(t)."""
    tables = {
        "t_end": 45,
        "coordinates": ["s", "x"],
        "lagrangian": "(s_dot^2 + x_dot^2 + a^2*x^2)/2",
    }
    tables |= {"parameters": {"a": 0.9}}
    tables |= {"contacts": {"pad": {"load": 1, "slip": "s_dot", "friction": 0.1}}}
    saddle = stickslip.load(tables, {"s_dot": 200, "x": 2.0**-30, "x_dot": -0.9 * 2.0**-30})
    with pytest.warns(StickslipWarning, match="not to be trusted after"):
        stickslip.simulate(saddle, solver=solver)


def test_a_small_motion_at_a_contact_is_not_the_noise_of_a_fast_one_elsewhere():
    tables = {"t_end": 100, "coordinates": ["x", "q"]}
    tables |= {"lagrangian": "(x_dot^2 + q_dot^2 - 1e-4*x^2)/2"}
    tables |= {"contacts": {"pad": {"load": 5e-15, "slip": "x_dot", "friction": 1}}}
    block = stickslip.load(tables, {"q_dot": 2e7})
    with pytest.warns(StickslipWarning, match="not to be trusted"):
        runs = stickslip.simulate_many(block, {"x": [1.5e-10]}, solver="bdf")
    assert abs(runs.x.item() - (5e-11 + 1e-10 * math.cos(1))) > 1e-3 * 1.5e-10


def test_a_rounding_error_that_two_solvers_nearly_share_is_no_size():
    """Both end near -4, where 2.3 is right. But for rounding, it would come to rest at 0."""
    tables = {"t_end": 0.7561229990827415, "coordinates": ["x", "q"], "parameters": {"w": 1}}
    tables |= {"lagrangian": "x_dot^2/2 + w^2*x^2/2 + q_dot^2/2"}
    tables |= {"contacts": {"pad": {"load": 1, "slip": "q_dot", "friction": 0.1}}}
    start = {"w": 58.292966263626894, "x": 0.00985673063050755, "x_dot": -0.5745780661138344}
    with pytest.warns(StickslipWarning, match="not to be trusted after"):
        run = stickslip.simulate(stickslip.load(tables, start), solver="rk45")
    w, x, v, t = map(sympy.Rational, (*start.values(), run.summary()["trusted_until"]))
    exact = float((x * sympy.cosh(w * t) + v / w * sympy.sinh(w * t)).evalf(30))
    assert run.at(float(t)).x == pytest.approx(exact, abs=1e-3 * 2.3)


def test_a_coarse_row_loses_no_small_speed_beside_a_large_state():
    """An overdamped creep, whose speed is at most 4.4e-18 and has all but ended."""
    flow = {"x": "v", "v": "-0.006*(x - 1.8095e-8) - 2830*v", "n": "-n/1e10"}
    creep = from_equations(flow, {"x": 1, "v": 0, "n": 0.2}, t_end=6.3e6)
    with pytest.warns(StickslipWarning, match="not to be trusted"):
        runs = stickslip.simulate_many(creep, {"x": [1.80971e-8]}, solver="bdf")
    assert abs(runs.v.item()) > 1e-3 * 4.4e-18
