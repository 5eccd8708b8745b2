"""Errors that both solutions share, since both stay on a state that has turned unstable."""

from dataclasses import replace

import numpy as np
import pytest

import stickslip
from stickslip import StickslipWarning, Transition, from_equations

from .common import quiet

UNSTABLE = "a deviation that is too small for doubles"
PASSAGE = from_equations({"y": "a*(t - 1)*(y - 1)"}, {"y": 2}, parameters={"a": 2000}, t_end=2)
BACK = 1 + np.sqrt(1 + np.log(2e-3) / 1000)
"""From then on its deviation, exp(1000 t (t - 2)), is 0.1% of its size again."""
PITCHFORK = from_equations({"y": "a*(t - 1)*y - y^3"}, {"y": 1e-3}, parameters={"a": 1e6}, t_end=2)


def trusted_until(scenario) -> float:
    with pytest.warns(StickslipWarning, match=UNSTABLE):
        return stickslip.simulate(scenario).summary()["trusted_until"]


def test_a_state_that_underflows_is_trusted_only_until_it_comes_back():
    with pytest.warns(StickslipWarning, match=UNSTABLE):
        run = stickslip.simulate(PITCHFORK)
    end = run.summary()
    assert end["trusted_until"] > 1
    assert abs(run.at(end["trusted_until"]).y) < 1e-9
    assert end["error"]["y"] > 0.9 * abs(run.at(2).y - 1e-3)


def test_a_deviation_that_rounds_away():
    assert 1.9 < trusted_until(PASSAGE) < BACK


@pytest.mark.parametrize("a", [2e3, 1e4, 1e6])
@pytest.mark.parametrize("end", [1.5, 1.9])
def test_a_deviation_that_has_not_regained_what_it_lost_is_no_doubt(a, end):
    run = stickslip.simulate(replace(PASSAGE.with_values({"a": a}), t_end=end)).summary()
    assert (run["state"]["y"], run["warnings"]) == (1, [])


def test_a_push_below_rounding_starts_the_growth_at_once():
    pushed = from_equations({"y": "2000*(t - 1)*(y - 1) + 1e-30"}, {"y": 2}, t_end=1.5)
    assert 1 < trusted_until(pushed) < 1.25  # 1e-30 exp(1000 (t - 1)^2) is then 1e-3


def test_a_deviation_that_rounds_away_in_a_run_backwards():
    backwards = from_equations({"y": "2000*(t - 1)*(y - 1)"}, {"y": 2}, t_start=2, t_end=0)
    assert 2 - BACK < trusted_until(backwards) < 0.1


def test_a_strut_that_is_loaded_slowly_through_buckling():
    flow = {"x": "v", "v": "(t - 100)/10*(x - 1) - (x - 1)^3 - 4*v"}
    assert 100 < trusted_until(from_equations(flow, {"x": 1.5, "v": 0}, t_end=400)) < 200


def test_implicit_steps_that_damp_an_oscillation_past_a_hopf_point():
    flow = {"v": "1e4*(v - v^3/3 - w)", "w": "1e4*(v + 2 - t)"}
    assert 1 < trusted_until(from_equations(flow, {"v": -2, "w": 2 / 3}, t_end=2)) < 1.2


def test_a_reset_that_has_not_fired_makes_no_state_exact():
    transitions = [
        Transition("limit", "y - 5", 1, reset={"y": 2}),
        Transition("tick", "c - 0.07", 1, reset={"c": 0}),
    ]
    flow = {"y": "2000*(t - 1)*(y - 1)", "c": 1}
    ticking = from_equations(flow, {"y": 2, "c": 0}, transitions=transitions, t_end=2)
    assert 1.9 < trusted_until(ticking) < BACK


def test_a_rate_that_reads_the_logarithm_of_a_state_that_has_underflowed():
    decay = from_equations({"y": "-y", "z": "log(y)"}, {"y": 1, "z": 0}, t_end=900)
    with pytest.warns(StickslipWarning, match=UNSTABLE):
        run = stickslip.simulate(decay)
    until = run.summary()["trusted_until"]
    assert until > 600
    assert abs(run.at(until).z + until**2 / 2) < 1e-3 * 900**2 / 2


EXTINCTION = Transition("extinct", "y - 1e-6", -1, reset={"y": 0})
RIGHT = {
    "small but known": ({"y": "1000*(t - 1)*y"}, {"y": 1}, 2, (), 1),
    "never disturbed": ({"y": "5*s*y - y", "s": "1 - s"}, {"y": 0, "s": 0.1}, 500, (), 0),
    "set to zero": ({"y": "1e4*(t - 1)*y"}, {"y": 1}, 2, (EXTINCTION,), 0),
    "a seed": ({"y": "y*(1 - y)", "w": "1 - w"}, {"y": 1e-100, "w": 0}, 500, (), 1),
    "a seed beside a decay": ({"y": "y*(1 - y)", "w": "y - 3*w"}, {"y": 1e-30, "w": 1}, 99, (), 1),
    "Kapitza's pendulum": (
        {"y": "v", "v": "-2*v - (9.8 + 800*cos(100*t))*sin(y)"},
        {"y": 3, "v": 0},
        80,
        (),
        np.pi,
    ),
}


@pytest.mark.parametrize("name", RIGHT)
def test_right_runs_near_unstable_states_are_not_doubted(name):
    flow, start, end, transitions, exact = RIGHT[name]
    run = stickslip.simulate(from_equations(flow, start, transitions=transitions, t_end=end))
    assert not run.summary()["warnings"]
    assert run.at(end).y == pytest.approx(exact, abs=1e-6)


@pytest.mark.parametrize("scenario", [PASSAGE, PITCHFORK])
def test_the_rows_of_a_batch(scenario):
    with pytest.warns(StickslipWarning, match=UNSTABLE):
        runs = stickslip.simulate_many(scenario, {"a": [1, 2, 1e4, 3, 2e4]})
    assert [bool(warning) for warning in runs.warning.values] == [False, False, True, False, True]


def test_an_oscillation_that_has_rounded_away_is_missed_when_it_should_return():
    flow = {"x": "v", "v": "1 - x + 0.01*(t - 150)*v"}
    with pytest.warns(stickslip.StickslipWarning, match="not to be trusted"):
        stickslip.simulate(stickslip.from_equations(flow, {"x": 2, "v": 0}, t_end=300))


@pytest.mark.slow
def test_one_row_of_steady_sliding_that_turns_unstable_late():
    """LuGre's block is pulled ever more slowly, until the Stribeck slope outweighs its damping."""
    rate = "(v - 1e5*abs(v)*z/(1 + 0.5*exp(-(v/0.01)^2)))"
    flow = {"s": "0.05 - 1e-4*t - v", "v": f"2e3*s - 1e5*z - 316*{rate} - 5*v", "z": rate}
    block = from_equations(flow, {"s": 6.25e-4, "v": 0.05, "z": 1e-5}, t_end=330)
    with pytest.warns(StickslipWarning, match="not to be trusted"):
        stickslip.simulate(block)
    with pytest.warns(StickslipWarning, match="not to be trusted"):
        stickslip.simulate_many(block, {"v": [0.05]})


def test_a_deviation_from_a_moving_solution():
    ramp = from_equations({"x": "(t - 60)*(x - t)/10 + 1"}, {"x": 1}, t_end=120)
    with pytest.warns(StickslipWarning, match="not to be trusted"):
        run = stickslip.simulate(ramp)
    end = run.summary()
    assert 60 < end["trusted_until"] < 118  # x - t = exp(t (t - 120)/20) is then 1e-5
    assert end["error"]["x"] > abs(end["state"]["x"] - 121) / 2


@pytest.mark.parametrize(("eps", "t_end"), [(0.01, 1.2), (0.01, 2), (0.001, 2)])
def test_a_canard_is_not_trusted_beyond_its_jump(eps, t_end):
    """It leaves x = t near t = 1, as long after the turning point as it came before it."""
    flow = {"x": f"(x^2 - t^2)/{eps} + 1"}
    with pytest.warns(StickslipWarning, match="not to be trusted"):
        run = stickslip.simulate(from_equations(flow, {"x": -1.1}, t_start=-1, t_end=t_end))
    assert 0 < run.summary()["trusted_until"] < 0.95


def test_a_deviation_that_is_lost_while_the_contacts_are_open():
    tables = {"t_end": 120, "coordinates": ["x"], "lagrangian": "x_dot^2/2"}
    tables |= {"forces": {"x": "(t - 60)*(x_dot - 1)/10"}, "contacts": {"wall": {"gap": "x + 10"}}}
    scenario = stickslip.load(tables | {"initial": {"state": {"x_dot": 2}}})
    assert 60 < trusted_until(scenario) < 119


def on_a_belt(damping, friction=1, t_end=400, **state):
    tables = {"t_end": t_end, "coordinates": ["x"], "lagrangian": "x_dot^2/2 - x^2/2"}
    tables |= {"contacts": {"belt": {"load": 1, "slip": "x_dot - 5", "friction": friction}}}
    return stickslip.load(tables | {"forces": {"x": f"-({damping})*x_dot"}}, {"x": 2} | state)


def test_steady_sliding_that_turns_unstable():
    """The swing is exp(t (t - 400)/800), which is 2e-3 again at t = 387."""
    assert 200 < trusted_until(on_a_belt("1 - t/200")) < 387


def test_steady_sliding_that_the_slope_of_friction_makes_unstable():
    with pytest.warns(StickslipWarning, match="not to be trusted"):
        run = stickslip.simulate(on_a_belt(1, friction="max(1 + t/400*x_dot, 0)", t_end=800))
    assert 400 < run.summary()["trusted_until"] < 787


def test_steady_sliding_that_stays_stable_is_no_doubt():
    end = stickslip.simulate(on_a_belt(1), solver="event").summary()
    assert not end["warnings"]
    assert abs(end["state"]["x"] - 1) <= end["error"]["x"] < 1e-12


def test_a_resting_block_hides_no_lost_deviation_of_another_state():
    """T is 350 again at the end, though it seems to have come to rest by t = 40."""
    tables = {"t_end": 80, "coordinates": ["x"], "lagrangian": "x_dot^2/2"}
    tables |= {"flow": {"T": "(300 - T)*(1 if t < 40 else -1)"}, "initial": {"state": {"T": 350}}}
    tables |= {"contacts": {"floor": {"load": 1, "slip": "x_dot", "friction": 1}}}
    assert 30 < trusted_until(stickslip.load(tables)) < 73


def test_the_error_of_a_rod_that_falls_from_nearly_upright_is_not_understated():
    tables = {"coordinates": ["x", "y"], "lagrangian": "(x_dot^2 + y_dot^2)/2 - y"}
    tables |= {"t_end": float(-np.log(1e-12)), "constraints": {"rod": "sqrt(x^2 + y^2) - 1"}}
    run = quiet(stickslip.load(tables, {"x": 1e-12, "y": 1}), solver="event")
    error = abs(run.motion.final[0, 0] - np.sin(4 * np.arctan(1 / 8)))  # on the separatrix
    assert error / 2 - 1e-14 < run.summary()["error"]["x"] < 1e-6


def test_a_classical_run_gains_no_digit_by_meeting_a_second_solution_that_is_lost():
    logistic = from_equations({"x": "x*(1 - x)*cos(t/50)"}, {"x": 0.5}, t_end=50 * np.pi)
    with pytest.warns(StickslipWarning, match="not to be trusted"):
        run = stickslip.simulate(logistic, solver="rk45")
    assert run.summary()["error"]["x"] >= abs(run.motion.final[0, 0] - 0.5)
