import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import stickslip
from stickslip import ScenarioError, SolverError
from stickslip.cli.app import main


def multipliers(study):
    return (study["multipliers"]["real"] + 1j * study["multipliers"]["imaginary"]).values


def state(study):
    return study["section"]["value"].to_series()


@pytest.mark.parametrize(("a", "solver"), [(0.1, "event"), (-0.1, "event"), (0.1, "dop853")])
def test_a_smooth_cycle_stable_or_not(circle, a, solver):
    study = stickslip.orbit(circle.with_values({"a": a}), section="top", solver=solver)
    assert study["period"] == pytest.approx(np.pi, abs=1e-8)
    assert state(study).values == pytest.approx([0, 1], abs=1e-7)
    assert multipliers(study) == pytest.approx(sorted([1, np.exp(-2 * np.pi * a)])[::-1], abs=1e-7)
    assert bool(study["stable"]) == (a > 0)
    assert study["derivatives"]["period_gradient"].values == pytest.approx(
        [0, -np.pi / 2], abs=1e-6
    )


def test_sticking_gives_a_multiplier_of_zero(belt):
    study = stickslip.orbit(belt, section="stick")
    assert study["period"] == pytest.approx(2 * 0.4 / 0.2 + 2 * np.pi - 2 * np.arctan(0.4 / 0.2))
    assert multipliers(study) == pytest.approx([1, 0], abs=1e-12)
    assert state(study).values == pytest.approx([0.2, 0.2])


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.floats(0.6, 0.85), st.floats(0.85, 1.2))
def test_the_ball_on_the_table_has_holmes_multipliers(e, shaking):
    table = stickslip.load("vibrating-table", {"e": e, "Gamma": shaking})
    found = multipliers(stickslip.orbit(table, period="2*pi"))
    acceleration = np.sqrt(shaking**2 - (np.pi * (1 - e) / (1 + e)) ** 2)
    assert found.prod() == pytest.approx(e**2)
    assert found.sum() == pytest.approx(1 + e**2 - (1 + e) ** 2 * acceleration)


@pytest.mark.parametrize(("first", "kicked"), [(0, 0), ("T", 1)])
def test_a_kick_between_two_periods_counts_once(equations, first, kicked):
    kick = {"at": first, "every": "T", "reset": {"x": "x + 1"}}
    study = stickslip.orbit(equations({"x": "-x"}, {"x": 0}, timed=[kick], T=0.7), period="T")
    assert state(study)["x"] == pytest.approx(1 / np.expm1(0.7) + kicked)
    assert multipliers(study) == pytest.approx([np.exp(-0.7)])
    assert len(study["events"]["time"]) == 1


def test_an_entry_is_not_applied_in_mid_flight(equations):
    def mode(rate, to):
        switch = {"name": to, "guard": "clock - 1", "direction": 1, "to": to}
        return {"flow": {"x": rate, "clock": 1}, "entry": {"clock": 0}, "transitions": [switch]}

    modes = {"heat": mode("1 - x", "cool"), "cool": mode("-x", "heat")}
    study = stickslip.orbit(equations({}, {"x": 0, "clock": 0}, modes=modes), section="cool")
    assert study["period"] == pytest.approx(2)
    assert state(study)["x"] == pytest.approx(1 / (1 + np.exp(-1)))


def test_a_conservative_orbit_is_neutral(equations):
    top = {"name": "top", "guard": "v", "direction": -1}
    study = stickslip.orbit(equations({"x": "v", "v": "-g*sin(x)"}, {"x": 1, "v": 0}, top, g=1))
    assert study["period"] == pytest.approx(6.699975664370452)  # 4 K(sin(1/2)^2)
    assert (study.attrs["stability"], bool(study["stable"])) == ("neutral", False)
    assert np.isnan(study["derivatives"]["period_gradient"]).all()


@pytest.mark.parametrize("place", [0.0, 0.2])
def test_a_block_that_never_slips_is_one_of_a_family_of_orbits(place):
    flow = {"x": "v", "v": "0.5*cos(t) - x - sign(v)"}
    scenario = stickslip.from_equations(flow, {"x": place, "v": 0}, t_end=100)
    study = stickslip.orbit(scenario, period=2 * np.pi)
    assert multipliers(study) == pytest.approx([1, 0], abs=1e-9)
    assert not study["stable"]


def test_the_woodpecker_drifts_down():
    bird = stickslip.load("woodpecker")
    study = stickslip.orbit(bird)
    assert study["period"] == pytest.approx(0.145976065144, abs=1e-9)
    assert study["section"]["drifting"].to_series().idxmax() == "y"
    assert len(multipliers(study)) == 5
    low, high = (
        stickslip.orbit(bird.with_values({"mu": mu}))["period"] for mu in (0.29999, 0.30001)
    )
    slope = study["derivatives"]["period_gradient"].sel(parameter="mu")
    assert slope == pytest.approx((high - low).item() / 2e-5, rel=1e-5)


def test_the_walker_from_its_command_to_its_report(tmp_path, capsys):
    path = tmp_path / "gait.h5"
    assert main(["orbit", "walker", "--section", "heel", "--out", str(path), "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["period"] == pytest.approx(3.8824637528513457)
    assert printed["drift"]["foot"] == pytest.approx(2 * np.sin(printed["state"]["theta"]))
    run = stickslip.open_run(path)
    assert run.at(run.motion.t).theta.item() == pytest.approx(
        run.at(run.motion.t_start).theta.item()
    )
    assert stickslip.rerun(path).identical
    assert "and it is stable" in stickslip.report(path).html


@pytest.mark.parametrize(
    ("flow", "seen"),
    [({"x": "v", "v": "-x - v/5"}, "dies away"), ({"x": "v", "v": "-1"}, "not come")],
)
def test_with_no_orbit_it_says_what_it_saw(equations, flow, seen):
    top = {"name": "top", "guard": "v", "direction": -1}
    with pytest.raises(SolverError, match=f"no periodic orbit.*{seen}"):
        stickslip.orbit(equations(flow, {"x": 0, "v": 1}, top), section="top")


@pytest.mark.parametrize(
    ("name", "arguments", "complaint"),
    [
        ("walker", {"section": "heal"}, "heal is not an event.*heel"),
        ("walker", {"section": "swing"}, "swing is not an event"),
        ("walker", {"section": "heel", "period": 3}, "not both"),
        ("walker", {"drifting": "theta"}, "depend on theta"),
        ("walker", {"drifting": "feet"}, "feet is not a state"),
        ("walker", {"returns": 0}, "returns is 0"),
        ("impact-oscillator", {"section": "impact"}, "--period"),
        ("impact-oscillator", {"period": "2*pi"}, "do not repeat"),
        ("impact-oscillator", {"period": "-1"}, "above 0"),
    ],
)
def test_refusals(name, arguments, complaint):
    with pytest.raises(ScenarioError, match=complaint):
        stickslip.orbit(stickslip.load(name), **arguments)


@pytest.mark.parametrize("solver", ["event", "dop853"])
def test_a_resonance_has_no_orbit(equations, solver):
    scenario = equations({"x": "v", "v": "sin(2*t) - 4*x"}, {"x": 0.3, "v": 1})
    with pytest.raises(SolverError, match=r"no periodic orbit.*x changes by -0\.785"):
        stickslip.orbit(scenario, period="pi", solver=solver)


def test_an_earthquake_cycle_in_si_units(equations, grounded):
    flow = {"age": "1 - V*age/D", "V": "(k*(Vp - V) - s*b*(1 - V*age/D)/age)/(s*a/V + eta)"}
    values = {"a": 0.01, "b": 0.015, "D": 0.01, "s": 5e7, "Vp": 1e-9, "eta": 4.6e6, "k": 2.5e6}
    fault = equations(flow, {"V": 2e-9, "age": 1e7}, t_end=2e10, **values)
    study = stickslip.orbit(fault, section="age_peak", outputs="slip=integral(V)")
    assert multipliers(study) == pytest.approx([1, 0], abs=1e-9)
    assert study["outputs"]["value"].item() == pytest.approx(1e-9 * study["period"].item())
    (check,) = grounded(study)["check"]
    assert check.facts["trivial_error"].value == abs(multipliers(study)[0] - 1)


def test_very_unstable_orbits(equations, circle):
    saddle = equations({"x": "v", "v": "36*x + cos(t)"}, {"x": 0, "v": 0})
    study = stickslip.orbit(saddle, period="2*pi", outputs="max(x)")
    assert np.log(multipliers(study)) == pytest.approx([12 * np.pi, -12 * np.pi])
    assert (state(study)["x"], study["outputs"]["value"].item()) == pytest.approx((-1 / 37, 1 / 37))
    repeller = stickslip.orbit(circle.with_values({"a": -3, "x": 1, "y": 0}), section="top")
    assert multipliers(repeller) == pytest.approx([np.exp(6 * np.pi), 1])


@pytest.mark.parametrize("study", [stickslip.orbit, stickslip.poincare])
@pytest.mark.parametrize("named", [False, True])
def test_a_motion_that_settles_is_sent_to_equilibrium(equations, study, named):
    far = [{"name": "far", "guard": "x - 5", "direction": 1}] * named
    damped = equations({"x": "v", "v": "-x - v/5"}, {"x": 1, "v": 0}, *far)
    with pytest.raises(SolverError, match="settles; stickslip equilibrium"):
        study(damped, section="far" if named else None)


def test_a_guard_that_the_orbit_crosses_is_no_cause_for_a_warning(equations):
    kick = {"name": "kick", "guard": "x", "direction": 1, "reset": {"v": "v + 0.5"}}
    study = stickslip.orbit(equations({"x": "v", "v": "-x - 0.2*v"}, {"x": 0, "v": 1}, kick))
    assert study["period"] == pytest.approx(2 * np.pi / np.sqrt(0.99))
    assert not study.attrs.get("warnings")


@pytest.mark.slow
def test_a_count_of_events_that_accumulate_on_an_orbit_warns():
    """The table throws the ball once in each period, and it chatters back to rest."""
    table = stickslip.load("vibrating-table", {"initial": {"state": {"y": 0.0, "y_dot": -1.2}}})
    table, options = table.with_values({"Gamma": 1.2, "e": 0.2}), {"outputs": "count(table_hit)"}
    with pytest.warns(stickslip.StickslipWarning, match="table_hit accumulate"):
        stickslip.orbit(table, period="2*pi", **options)
    with pytest.warns(stickslip.StickslipWarning, match="table_hit accumulate"):
        stickslip.bifurcate(table, {"Gamma": [1.2, 1.21]}, period="2*pi", **options)
