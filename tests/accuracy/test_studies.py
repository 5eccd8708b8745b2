"""compare and converge, from Python and from the command line."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
from scipy.integrate import RK23

import stickslip
from stickslip import (
    ScenarioError,
    SolverError,
    StickslipWarning,
    Tableau,
    Transition,
    from_equations,
)
from stickslip.cli.app import main
from stickslip.solvers.methods.fixed import METHODS

WALL = Transition("impact", "theta + 0.3", -1, reset={"omega": "-0.9*omega"})


def pendulum(*transitions):
    flow, start = {"theta": "omega", "omega": "-sin(theta)"}, {"theta": 1, "omega": 0}
    return from_equations(flow, start, transitions=transitions, t_end=3)


def decay(rate=1, **options):
    return from_equations({"x": "-k*x"}, {"x": 1}, parameters={"k": rate}, t_end=1, **options)


@pytest.mark.parametrize("transitions", [(), (WALL,)], ids=["smooth", "impacts"])
def test_every_fixed_step_method_shows_its_order(transitions):
    steps = [1 / 40, 1 / 80, 1 / 160]
    orders = stickslip.converge(pendulum(*transitions), list(METHODS), step=steps)["orders"]
    theory = [method.order for method in METHODS.values()]
    assert orders["order"].values == pytest.approx(theory, abs=0.15)
    if transitions:
        assert orders["event_order"].values == pytest.approx(theory, abs=0.15)


def test_step_end_costs_a_method_its_order():
    steps = 0.2 / 1.5 ** np.arange(8)
    scenario = replace(pendulum(WALL), t_end=7)
    study = stickslip.converge(scenario, "rk4", step=steps, events="step-end")
    assert study["orders"]["order"].item() == pytest.approx(1, abs=0.5)


def test_users_own_methods_are_studied():
    ralston = Tableau(a=[[], [2 / 3]], b=[1 / 4, 3 / 4], name="ralston")
    study = stickslip.converge(decay(), [ralston, RK23], rtol=[1e-5, 1e-6, 1e-7, 1e-8])
    assert study["orders"]["order"].values == pytest.approx([2, 3], abs=0.2)
    assert study["stability"]["solver"].values.tolist() == ["ralston", "RK23"]


def test_an_exact_method_is_told_from_one_at_round_off():
    exact = stickslip.converge(stickslip.load("bouncing-ball"), "heun,rk45", step=[0.02, 0.01])
    assert {*exact["orders"]["verdict"].values, *exact["orders"]["event_verdict"].values} == {
        "exact"
    }
    assert exact["reference"].attrs["description"].startswith("closed form;")
    fine = stickslip.converge(decay(0.1), "rk4", step=[0.004, 0.002])
    assert fine["orders"]["verdict"].item() == "round-off"


def test_a_diverged_run_is_a_marked_row_and_stays_out_of_the_fit():
    study = stickslip.converge(decay(40), "euler", step=[0.1, 0.002, 0.001, 0.0005])
    assert study["runs"]["status"].values.tolist() == ["diverged", "ok", "ok", "ok"]
    assert study["orders"]["order"].item() == pytest.approx(1, abs=0.05)


def test_errors_are_those_of_eulers_formula():
    study = stickslip.compare(decay(exact={"x": "exp(-k*t)"}), "euler,verlet", step=0.1)
    assert study["reference"].attrs["description"] == "closed form"
    assert study["runs"]["final_error"][0] == pytest.approx(np.exp(-1) - 0.9**10)
    assert study["runs"]["status"].values.tolist() == ["ok", "refused"]


@pytest.mark.parametrize(
    "scenario",
    [decay(exact={"x": "exp(-2*k*t)"}), decay(exact={"x": "exp(-k*t)"}).with_values({"x": 2})],
    ids=["wrong", "other start"],
)
def test_a_closed_form_that_does_not_hold_is_not_used(scenario):
    study = stickslip.compare(scenario, "rk4", step=0.05)
    assert study["reference"].attrs["description"].startswith("event")
    assert study["runs"]["error"].item() < 1e-6


def test_the_first_departing_event_is_named():
    """At the ends of its steps, the body is never inside the thin wall."""
    transitions = [
        Transition("mark", "x - 0.25", 1),
        Transition("wall", "(x - 0.55)^2 - 0.01^2", -1, reset={"v": "-v"}),
    ]
    scenario = from_equations({"x": "v"}, {"x": 0, "v": 1}, transitions=transitions, t_end=1)
    study = stickslip.compare(scenario, "euler,rk45", step=0.1, events="step-end")
    runs = study["runs"]
    assert runs["sequence_agrees"].values.tolist() == [False, True]
    assert runs["departure"][0] == "event 2 is none; the reference has wall at t = 0.54"
    assert runs["event_error"].values == pytest.approx([0.05, 0], abs=1e-12)
    assert study["events"]["run"].values.tolist() == [0, 1, 1]


def test_eulers_method_gains_energy_as_its_formula_says():
    flow, energy = {"x": "v", "v": "-x"}, {"energy": "x^2 + v^2"}
    scenario = from_equations(flow, {"x": 1, "v": 0}, invariants=energy, t_end=10)
    drift = stickslip.compare(scenario, "euler", step=0.1)["drift"]["drift"]
    assert drift[0, 0, -1] == pytest.approx(1.01**100 - 1)


def test_the_reference_is_not_measured_against_itself():
    runs = stickslip.compare(pendulum(WALL), "event")["runs"]
    assert 0 < runs["error"].item() < 1e-11
    assert "dop853" in runs["message"].item()


def test_a_loose_tolerance_does_not_loosen_the_reference():
    study = stickslip.compare(pendulum(), "rk45", atol=1e-2)
    assert study["reference"].attrs["error"] < 1e-11 < 1e-5 < study["runs"]["error"].item()


def test_no_order_is_claimed_where_the_motion_has_no_reference():
    """A pendulum that only just reaches the top magnifies any error."""
    flow, start = {"theta": "omega", "omega": "-sin(theta)"}, {"theta": 0, "omega": 2}
    study = stickslip.converge(from_equations(flow, start, t_end=50), "rk4,event", step=[0.5, 0.2])
    assert study["orders"]["verdict"].values.tolist() == ["unresolved"] * 2
    assert 15 < study["reference"].attrs["parts_at"] < 35


@pytest.mark.parametrize("study", [stickslip.compare, stickslip.converge])
@pytest.mark.parametrize(
    ("flow", "start", "doubt"),
    [
        ({"x": "v", "v": "-sin(x)"}, {"x": 0, "v": 2}, "disagrees with its check from t = "),
        ({"x": "push(t)"}, {"x": 0}, "the curve push has points from 0 to 2"),
        # Both end where they began. In between, the deviation is too small for doubles.
        ({"x": "20*(t - 25)*(x - 1)"}, {"x": 2}, "the reference is not to be trusted after"),
        ({"x": "4*(t - 25)*x"}, {"x": 1}, r"disagrees with its check from t = 4[0-4]\."),
    ],
)
def test_doubts_about_the_reference_are_warnings(study, flow, start, doubt):
    tables = {"t_end": 50, "initial": {"state": start}, "modes": {"free": {"flow": flow}}}
    scenario = stickslip.load({**tables, "curves": {"push": {"x": [0, 2], "y": [0, 1]}}})
    with pytest.warns(StickslipWarning, match=doubt):
        result = study(scenario, "rk4", step=0.5 if study is stickslip.compare else [0.5, 0.25])
    assert re.search(doubt, result.attrs["warnings"])


def test_studies_that_cannot_be_made_say_why():
    with pytest.raises(SolverError, match="no reference"):
        stickslip.compare(from_equations({"x": "1/x"}, {"x": 0}, t_end=2))
    with pytest.raises(ScenarioError, match="takes no time"):
        stickslip.converge(replace(decay(), t_end=0))
    with pytest.raises(ScenarioError, match="no such pair"):
        stickslip.converge(decay(), "verlet")
    with pytest.raises(ScenarioError, match="rk4"):
        stickslip.compare(decay(), "rk-4")
    with pytest.raises(ScenarioError, match="above 0"):
        stickslip.converge(decay(), step=[0.1, -1])


def test_the_converge_command_stores_a_study_that_repeats(tmp_path, capsys):
    path = tmp_path / "study.h5"
    assert main(["converge", "pendulum", "--solver", "rk4", "--json", "--out", str(path)]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["solvers"]["rk4"]["order"] == pytest.approx(4, abs=0.15)
    assert len(list(tmp_path.glob("study-*.png"))) == 4
    with xr.open_datatree(path) as stored:
        assert stored["orders"]["order"].item() == printed["solvers"]["rk4"]["order"]
    assert stickslip.rerun(path).identical


def test_the_compare_command_prints_a_table_and_draws_the_paths(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["compare", "three-cushion", "--step", "0.02"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert "error at rest" in lines[0]
    assert [line.split()[0] for line in lines[2:5]] == ["euler", "rk45", "event"]
    assert (tmp_path / "results/three-cushion-compare-paths.png").exists()
    euler, *others = stickslip.open_study("results/three-cushion-compare.h5")["runs"]["final_error"]
    assert max(others) < 1e-6 < euler


@pytest.mark.parametrize("error", ["final", "steps", "dense"])
def test_the_error_is_measured_where_it_is_asked_for(error):
    study, grid = stickslip.compare(decay(3), "euler", step=0.1, error=error), np.arange(11) / 10
    times = {"final": grid[-1:], "steps": grid, "dense": np.linspace(0, 1, 10001)}[error]
    right = np.exp(-3 * times) - np.interp(times, grid, 0.7 ** np.arange(11))
    assert study["runs"]["error"].item() == pytest.approx(right.max())


def test_an_adaptive_order_is_that_of_the_steps_and_not_of_the_interpolant():
    rtols = [1e-4, 1e-5, 1e-6, 1e-7, 1e-8]
    own, dense = (
        stickslip.converge(pendulum(), "radau", rtol=rtols, error=error)["orders"]["order"].item()
        for error in ("steps", "dense")
    )
    assert (own, dense) == pytest.approx((5, 4), abs=0.4)


def test_steps_while_a_block_sticks_do_not_count_towards_an_order():
    belt = stickslip.problem_set("hybrid")["belt"]
    study = stickslip.converge(belt, "rk45", rtol=[1e-6, 1e-8, 1e-10])
    assert study["orders"]["order"].item() == pytest.approx(5, abs=0.5)


def test_a_study_runs_backwards_and_stops_where_the_scenario_says():
    backwards = stickslip.converge(replace(decay(), t_end=-1), "heun")
    assert backwards["orders"]["order"].item() == pytest.approx(2, abs=0.05)
    stopped = stickslip.compare(pendulum(WALL), "rk4", step=0.01, until="impact")
    assert stopped["reference"].attrs["status"] == "stopped"
    assert stopped["runs"]["final_error"].item() < 1e-8


def test_a_large_state_does_not_make_the_errors_of_a_small_one_round_off():
    flow, start = {"x": "v", "v": "-x", "p": "0"}, {"x": 1e-6, "v": 0, "p": 1e9}
    scenario = from_equations(flow, start, t_end=3)
    orders = stickslip.converge(scenario, "euler,rk4", step=[0.1, 0.05, 0.025, 0.0125])["orders"]
    assert orders["order"].values == pytest.approx([1, 4], abs=0.1)


def test_no_order_is_claimed_while_the_error_is_as_large_as_the_state():
    scenario = from_equations({"y": "y"}, {"y": 1}, t_end=20)
    first, *_ = stickslip.findings(stickslip.converge(scenario, "euler", step=[0.2, 0.1, 0.05]))
    assert first.startswith("euler shows no order at these settings")
    assert first.numbers[0].value == pytest.approx(np.exp(20) - 1.05**400)


def test_an_error_in_a_transient_between_the_even_samples_counts():
    quick = stickslip.from_equations({"y": "-100*y"}, {"y": 1}, t_end=40)
    study = stickslip.compare(quick, "euler", step=0.01)
    # Euler's first step is the chord from 1 to 0, and ends exp(-1) below the solution.
    assert study["runs"]["error"].item() == pytest.approx(np.exp(-1))
    assert study["errors"]["error"].max() == pytest.approx(np.exp(-1))


def test_a_narrow_pulse_sets_the_size_of_its_state():
    pulse = stickslip.from_equations({"y": "-2e6*(t - 5)*exp(-1e6*(t - 5)^2)"}, {"y": 0}, t_end=10)
    study = stickslip.compare(pulse, "euler", step=0.1)
    assert study["states"]["size"].item() == pytest.approx(1, abs=0.05)
    assert study["runs"]["error"].item() == pytest.approx(1, abs=0.05)
    assert np.isnan(study["reference"].attrs["parts_at"])


def test_steps_beyond_the_span_count_once_and_as_the_span():
    study = stickslip.converge(decay(0.1), "heun", step=[8, 4, 2, 0.5, 0.25])
    assert study["runs"]["fitted"].values.tolist() == [False, False, True, True, True]
    assert study["orders"]["order"].item() == pytest.approx(2, abs=0.05)
    assert stickslip.converge(decay(0.1), "heun", step=[8, 4])["orders"]["verdict"] == "one step"


def test_steps_that_the_tolerance_does_not_set_give_no_order():
    stiff = stickslip.from_equations({"y": "-2000*(y - cos(t)) - sin(t)"}, {"y": 1}, t_end=0.2)
    study = stickslip.converge(stiff, "rk45", rtol=[1e-3, 1e-4, 1e-5])
    assert np.allclose(study["runs"]["mean_step"], 3.3 / 2000, rtol=0.1)  # the edge of stability
    assert study["orders"]["verdict"].item() == "bounded"
    assert np.isnan(study["orders"]["order"].item())


@pytest.mark.parametrize("end", [np.pi / 2, np.pi / 2 - 1e-14, np.pi / 2 + 1e-14])
def test_an_impact_at_the_very_end_may_fall_on_either_side_of_it(end):
    wall = stickslip.Transition("wall", "x", -1, reset={"v": "-v"})
    flow, start = {"x": "v", "v": "-x"}, {"x": 1, "v": 0}
    swing = stickslip.from_equations(flow, start, transitions=[wall], t_end=end)
    study = stickslip.converge(swing, ["heun", "rk4"], step=[end / n for n in (16, 32, 64)])
    assert study["runs"]["event_count"].values.tolist() == [1, 1, 1, 0, 0, 0]
    assert study["orders"]["order"].values == pytest.approx([2, 4], abs=0.1)
    assert np.isnan(study["reference"].attrs["parts_at"])


@pytest.mark.parametrize(
    ("rate", "stiff"), [("t^0.1", False), ("-1e3*(y - sin(t))", True), ("-1e6*(y - sin(t))", True)]
)
def test_only_on_a_stiff_problem_is_a_low_order_put_down_to_stiffness(rate, stiff):
    lobatto = stickslip.Tableau([[0.5, -0.5], [0.5, 0.5]], [0.5, 0.5])
    problem = stickslip.from_equations({"y": rate}, {"y": 0}, t_end=1)
    study = stickslip.converge(problem, [lobatto], step=[0.2, 0.1, 0.05])
    assert study["orders"]["order"].item() == pytest.approx(1, abs=0.2)
    assert ("Stiffness" in stickslip.findings(study)[0]) == stiff


def test_a_switch_at_the_end_of_its_step_is_named_as_the_cause_of_a_low_order():
    relay = stickslip.from_equations({"x": "v", "v": "-sign(x)"}, {"x": 1, "v": 0}, t_end=2)
    study = stickslip.converge(relay, "rk4", step=[0.1, 0.01, 0.001], events="step-end")
    assert "at the end of its step" in stickslip.findings(study)[0]


def test_every_solver_agrees_with_a_reference_that_ends_on_an_event(tmp_path):
    floor = stickslip.Transition("floor", "x", -1, reset={"v": "-v"})
    flow, start = {"x": "v", "v": "-2"}, {"x": 1, "v": 0}
    ball = stickslip.from_equations(flow, start, transitions=[floor], t_end=3)
    (tmp_path / "block.toml").write_text(
        f't_end = {2 * np.pi}\ncoordinates = ["x"]\nlagrangian = "x_dot^2/2 - x^2/2"\n'
        'contacts.c = { load = 1, slip = "x_dot", friction = 0.22 }\ninitial.state.x = 1'
    )
    for problem in (ball, stickslip.load(tmp_path / "block.toml")):
        runs = stickslip.compare(problem, ["rk4", "rk45", "event"], step=0.01)["runs"]
        assert runs["sequence_agrees"].all()
        assert runs["error"].max() < 1e-8


def test_a_run_that_is_exact_by_accident_does_not_end_the_series():
    scenario = stickslip.from_equations({"y": "sin(2*pi*t)^2"}, {"y": 0}, t_end=32)
    study = stickslip.converge(scenario, ["rk4"])
    assert study["orders"]["order"].item() == pytest.approx(4, abs=0.1)


def sliding_block():
    """It stops at t = 5/3, and x = 25/6."""
    stop = Transition("stop", "v", -1, to="rest", reset={"v": 0})
    modes = {
        "slide": stickslip.Mode({"x": "v", "v": -3}, transitions=[stop]),
        "rest": stickslip.Mode({}),
    }
    return from_equations(modes, {"x": 0, "v": 5})


def test_the_largest_error_includes_that_of_the_state_at_rest():
    runs = stickslip.compare(sliding_block(), ["heun"], step=0.25, events="step-end")["runs"]
    assert runs["error"].item() == pytest.approx(3 / 2 * (1.75 - 5 / 3) ** 2)


@pytest.mark.slow
def test_a_late_event_shows_though_it_ends_the_run():
    study = stickslip.converge(sliding_block(), ["heun"], events="step-end")
    assert study["orders"]["event_order"].item() == pytest.approx(1, abs=0.15)
    assert study["orders"]["order"].item() == pytest.approx(2, abs=0.3)


def test_a_run_that_aliases_a_forcing_has_an_error_and_has_not_diverged():
    forced = from_equations({"y": "cos(128*pi*t)"}, {"y": 0}, t_end=1)
    study = stickslip.converge(forced, "heun", step=[1 / 16, 1 / 32, 1 / 64, 1 / 128])
    assert study["runs"]["error"].to_numpy() == pytest.approx([1, 1, 1, 0], abs=1e-12)
    assert study["orders"]["verdict"].item() == "round-off"


def test_the_final_error_of_a_decayed_motion_is_not_round_off():
    study = stickslip.converge(decay(40), "rk4", step=[0.01, 0.005, 0.0025], error="final")
    assert study["runs"]["error"].max() < 1e-18
    assert study["orders"]["order"].item() == pytest.approx(4, abs=0.25)
    assert f"{study['runs']['error'].min().item():.1e}" in " ".join(stickslip.findings(study))


def test_steps_within_a_transient_do_not_make_a_falling_error_stall():
    stiff = from_equations({"y": "-1e4*(y - sin(t))"}, {"y": 1}, t_end=3)
    study = stickslip.converge(stiff, "radau", rtol=[1e-3, 1e-4, 1e-6, 1e-7])
    assert study["runs"]["error"][-1] < study["runs"]["error"][0] / 50
    assert study["orders"]["verdict"].item() == "unsettled"
