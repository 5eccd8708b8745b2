import math
import warnings
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import stickslip
from stickslip import ScenarioError, SolverError, StickslipWarning, Transition, from_equations
from stickslip.audit import audit
from stickslip.audit.findings import Violation
from stickslip.cli.app import main
from stickslip.cli.digits import Digits
from stickslip.core.settings import Settings
from stickslip.experiments.checking import second, single
from stickslip.experiments.checking.single import audited
from stickslip.experiments.checking.steep import delay_at

SPRING = from_equations({"x": "v", "v": "-x"}, {"x": 1, "v": 0}, t_end=20)
LORENZ = from_equations(
    {"x": "10*(y - x)", "y": "x*(28 - z) - y", "z": "x*y - 8/3*z"},
    {"x": 1, "y": 1, "z": 1},
    t_end=60,
)
BALL = from_equations(
    {"y": "v", "v": "-2"},
    {"y": 1, "v": 0},
    transitions=[Transition("bounce", "y", -1, reset={"v": "-v"})],
    t_end=10.5,
)
STIFF = from_equations({"x": "-1e6*(x - cos(t)) - sin(t)"}, {"x": 1}, t_end=20)
PASSAGE = from_equations({"y": "(t - 22)*y"}, {"y": 1}, t_end=44)
"""It falls to exp(-242), or 1e-105, and comes back to 1."""


def quiet(scenario, **settings):
    with warnings.catch_warnings(action="error", category=StickslipWarning):
        return stickslip.simulate(scenario, **settings)


@pytest.mark.parametrize(
    "solver",
    [
        {"solver": "rk45", "rtol": 1e-6},
        {"solver": "radau", "rtol": 1e-5},
        {"solver": "rk4", "step": 0.1},
        {"solver": "event", "rtol": 1e-8},
    ],
)
@pytest.mark.parametrize("end", [20, -20])
def test_the_estimate_is_the_true_error_all_along(solver, end):
    run = quiet(replace(SPRING, t_end=end), **solver)
    times = run.error.time
    true = abs(run.at(times).x - np.cos(times))
    np.testing.assert_allclose(run.error.x, true, rtol=0, atol=0.05 * true.max().item())
    assert run.summary()["error"]["x"] == run.error.x.sel(time=end)
    assert run.summary()["trusted_until"] == end


def test_a_late_event_counts_as_a_delay_and_not_as_a_jump():
    """The bounce comes half a step late, and the run is kept at a time in between."""
    run = quiet(replace(BALL, t_end=1.0001 * 1.25), solver="euler", step=4e-4, samples=6)
    delays = abs(run.events.time - 1)
    np.testing.assert_allclose(run.estimate.delays, delays, rtol=1e-6)
    assert run.error.v.max() < 0.01


def test_chaos_is_trusted_as_long_as_it_is_right(tmp_path):
    with pytest.warns(StickslipWarning, match="not to be trusted after") as caught:
        run = stickslip.simulate(LORENZ)
    until = run.summary()["trusted_until"]
    assert caught[0].filename == __file__
    # Errors of 1e-15 grow as exp(0.906 t), but hardly at all in the spiral of the first 15.
    assert 35 < until < 55
    run.save(tmp_path / "run.h5")
    stored = stickslip.open_run(tmp_path / "run.h5")
    assert stored.summary() == run.summary()
    assert stored.error.identical(run.error)
    assert "not to be trusted" in repr(stored)
    assert any("not to be trusted" in finding for finding in stickslip.findings(stored))
    graph = stickslip.plot(stored)["motion"].axes[-1]
    assert [until, until] in [list(line.get_xdata()) for line in graph.lines]


def test_a_default_run_says_when_it_has_fewer_than_six_digits():
    with pytest.warns(StickslipWarning, match="not to be trusted"):
        until = stickslip.simulate(LORENZ).summary()["trusted_until"]
    with pytest.warns(StickslipWarning, match="only about [345] digits"):
        stickslip.simulate(replace(LORENZ, t_end=until - 3))


def test_digits_that_a_late_clock_loses_are_not_put_down_to_chaos():
    epoch = 1.7e9
    driven = from_equations({"x": "cos(100*t)"}, {"x": 0}, t_start=epoch, t_end=epoch + 1)
    with pytest.warns(StickslipWarning, match="times are rounded to 2e-07"):
        stickslip.simulate(driven)
    with pytest.warns(StickslipWarning, match="as chaos does"):
        stickslip.simulate(replace(LORENZ, t_start=1000, t_end=1060))


@pytest.mark.filterwarnings("error")
def test_a_late_clock_costs_no_digits_where_the_flow_does_not_read_it():
    spring = from_equations({"x": "v", "v": "-1e4*x"}, {"x": 1, "v": 0}, t_end=1)
    run = stickslip.simulate(replace(spring, t_start=1.7e9, t_end=1.7e9 + 1), solver="event")
    elapsed = np.arange(9) / 8
    assert run.at(1.7e9 + elapsed).x.values == pytest.approx(np.cos(100 * elapsed), abs=1e-12)


def test_chaos_among_exact_flights_is_found():
    """A ball on a shaken plate moves on polynomials, so only its rounding errors grow."""
    hit = Transition("hit", "y", -1, reset={"v": "-0.8*v + 2 + 1.5*sin(20*t)"})
    ball = from_equations({"y": "v", "v": "-9.81"}, {"y": 1, "v": 0}, transitions=[hit], t_end=900)
    with pytest.warns(StickslipWarning, match="not to be trusted"):
        assert stickslip.simulate(ball, solver="event").summary()["trusted_until"] < 300


def test_an_event_that_only_the_error_brings_about_is_a_doubt():
    top = Transition("top", "x - 1.0001", 1)
    swing = from_equations({"x": "v", "v": "-x"}, {"x": 0, "v": 1}, transitions=[top], t_end=2)
    with pytest.warns(StickslipWarning, match="whether top happens near t = 1.5"):
        stickslip.simulate(swing, solver="euler", step=2e-4)


def test_a_fixed_step_across_a_singularity_is_not_trusted():
    blow_up = from_equations({"y": "y^2"}, {"y": 1}, t_end=1.05)
    with pytest.warns(StickslipWarning, match="Shorten solver.step"):
        assert stickslip.simulate(blow_up, solver="euler", step=0.05).summary()["trusted_until"] < 1


@pytest.mark.parametrize(
    ("scenario", "solver", "x"),
    [
        (SPRING, "rk45", np.cos(20)),
        (replace(SPRING, t_end=3000), "event", np.cos(3000)),
        # It leaves an unstable path slowly, which multiplies rk45's errors by exp(14).
        (
            from_equations({"x": "x - cos(t) - sin(t)"}, {"x": 1}, t_end=14),
            "event",
            np.cos(14),
        ),
    ],
)
def test_the_default_is_rk45_only_where_that_is_short_and_right(scenario, solver, x):
    end = quiet(scenario).summary()
    assert (end["solver"], end["state"]["x"]) == (solver, pytest.approx(x, abs=1e-6))


def test_the_default_solves_a_stiff_problem():
    times = np.linspace(0, 20, 77)
    np.testing.assert_allclose(quiet(STIFF).at(times).x, np.cos(times), atol=1e-6)


def test_the_error_of_radau_between_its_long_steps_is_measured_and_no_fault():
    with warnings.catch_warnings(action="ignore"):
        run = stickslip.simulate(STIFF, solver="radau")
    true = abs(run.at(run.error.time).x - np.cos(run.error.time)).max()
    assert true / 3 < run.error.x.max() < 3 * true


@pytest.mark.parametrize(
    "solver",
    [
        {"solver": "rk45", "rtol": 1e-7},
        {"solver": "dop853"},
        {"solver": "lsoda", "atol": 0, "rtol": 1e-10},
    ],
)
def test_tolerances_follow_a_state_down_a_hundred_orders(solver):
    end = stickslip.simulate(PASSAGE, check=False, **solver).summary()
    assert end["state"]["y"] == pytest.approx(1, rel=1e-3)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(-40, 3), st.sampled_from(["rk45", "dop853", "radau"]))
def test_units_change_no_accuracy(power, solver):
    small = replace(SPRING, t_end=3).with_values({"x": 10.0**power})
    end = stickslip.simulate(small, solver=solver, check=False).summary()
    assert end["state"]["v"] / 10.0**power == pytest.approx(-np.sin(3), abs=1e-7)


def test_a_state_that_is_only_rounding_error_costs_no_steps_and_no_trust():
    flow = {"x": "v", "v": "-x", "e": "(x + 0.1)^2 - x^2 - 0.2*x - 0.01"}
    noisy = from_equations(flow, {"x": 1, "v": 0, "e": 1e-20}, t_end=20)
    steps = [quiet(each, solver="rk45").summary()["steps"] for each in (noisy, SPRING)]
    assert steps[0] < 1.2 * steps[1]
    assert not stickslip.simulate(noisy, solver="event").summary()["warnings"]


def test_atol_by_state():
    def steps(atol):
        return stickslip.simulate(SPRING, solver="rk45", atol=atol, check=False).summary()["steps"]

    assert steps({"x": 1e-3, "v": 1e-3}) == steps(1e-3) < steps({"x": 1e-3})
    with pytest.raises(ScenarioError, match="vv is not a state"):
        steps({"vv": 1e-3})


def test_a_run_that_fails_its_audit_says_why_wherever_it_is_shown(monkeypatch, tmp_path):
    bounce = Transition("bounce", "y", -1, reset={"v": "-0.9*v"})
    other = from_equations({"y": "v", "v": "-2"}, {"y": 1, "v": 0}, transitions=[bounce], t_end=2)
    solve = second.solve
    monkeypatch.setattr(second, "solve", lambda _, *rest, **more: solve(other, *rest, **more))
    with pytest.raises(SolverError, match="fails its audit: at t = 1, a state jumps") as caught:
        stickslip.simulate(BALL)
    caught.value.run.save(tmp_path / "run.h5")
    stored = stickslip.open_run(tmp_path / "run.h5")
    assert (stored.summary()["status"], stored.failure) == ("failed", str(caught.value))
    for shown in (
        repr(stored),
        " ".join(stickslip.findings(stored)),
        stickslip.replay(stored).html,
    ):
        assert "fails its audit" in shown
    unchecked = stickslip.simulate(BALL, check=False)
    assert unchecked.summary()["error"] is None
    with pytest.raises(ScenarioError, match="not checked"):
        _ = unchecked.error


@pytest.mark.parametrize(("rtol", "fails"), [(1e-6, False), (1e-1, True)])
def test_steps_beyond_their_tolerance_fail_the_audit_only_if_they_matter(rtol, fails):
    problem = second.Problem(SPRING)
    loose = problem.solved(SPRING.settings.updated(solver="rk45", rtol=rtol))
    claimed = replace(loose, settings=replace(loose.settings, rtol=1e-13, atol=1e-15))
    assert audit(SPRING, claimed.motion, claimed.settings)
    assert bool(audited(problem, claimed).solution.failure) == fails


def test_no_state_is_made_up_outside_a_run():
    run = quiet(replace(SPRING, t_start=0.1, t_end=0.7))
    assert np.isnan(run.at([0, 0.1, 0.7, 0.71]).x).values.tolist() == [True, False, False, True]
    rested = quiet(stickslip.load("three-cushion"))
    assert rested.summary()["status"] == "at_rest"
    assert not rested.at(1000).to_dataarray().isnull().any()


@pytest.mark.parametrize(
    "ignored",
    [
        {"step": 0.1},
        {"solver": "event", "step": 0.1},
        {"solver": "event", "events": "step-end"},
        {"solver": "rk4", "rtol": 1e-6},
        {"solver": "rk4", "max_step": 0.1},
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(ignored):
    with pytest.raises(ScenarioError, match=list(ignored)[-1]):
        stickslip.simulate(SPRING, **ignored)
    with pytest.raises(ScenarioError, match=list(ignored)[-1]):
        stickslip.simulate_many(SPRING, {"x": [1]}, **ignored)


@pytest.mark.parametrize(
    ("rate", "beyond", "warns"),
    [
        ("c(t)", None, True),
        ("c(t)", "hold", False),
        ("c(t/2)", None, False),
        ("c(t) if t < 2 else 0", None, False),
        ("1 + c(v)", None, True),
    ],
)
def test_a_record_that_runs_out_warns(rate, beyond, warns):
    curve = ([0, 1, 2], [0, 1, 0.5], "linear", beyond)
    scenario = from_equations({"v": rate}, {"v": 0}, curves={"c": curve}, t_end=4)
    with warnings.catch_warnings(action="ignore"):
        found = stickslip.simulate(scenario, solver="event").summary()["warnings"]
    assert ["the curve c has points from 0 to 2" in text for text in found] == [True] * warns


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (1.23456789, 1e-12, "1.23457"),
        (1.23456789, 4e-4, "1.235"),
        (1234.56789, 30, "1200"),
        (3e-17, 1e-16, "0"),
        (1.2, 4.0, "?"),
        (1.2, np.nan, "?"),
    ],
)
def test_only_true_digits_are_printed(value, error, text):
    assert f"{Digits.of(value, error, 0.01):.6g}" == text


def test_the_command_prints_no_digit_of_chaos(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lorenz.toml").write_text(
        "t_end = 80\ninitial.state = { x = 1, y = 1, z = 1 }\n"
        'modes.main.flow = { x = "10*(y - x)", y = "x*(28 - z) - y", z = "x*y - 8/3*z" }'
    )
    assert main(["run", "lorenz.toml"]) == 0
    out, err = capsys.readouterr()
    assert [line.split()[1] for line in out.splitlines() if line[:2] in ("x ", "y ")] == ["?", "?"]
    assert (out + err).count("not to be trusted") == 1
    assert (tmp_path / "results/lorenz-event.h5").exists()
    assert main(["run", "lorenz.toml", "--solver", "rk45", "--step", "0.1"]) == 2
    assert "would ignore --step" in capsys.readouterr().err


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


def test_a_jump_within_the_error_of_the_end_is_named_as_the_cause():
    wall = Transition("wall", "x", -1, reset={"v": "-v"})
    swing = from_equations({"x": "v", "v": "-x"}, {"x": 1, "v": 0}, transitions=[wall], t_end=8)
    settings = {"solver": "rk45", "rtol": 1e-6}
    found = quiet(swing, **settings).summary()["events"][-1]["t"]
    between = replace(swing, t_end=(found + 2.5 * np.pi) / 2)
    with pytest.warns(StickslipWarning, match="whether wall happens just before or just after"):
        stickslip.simulate(between, **settings)


def test_a_state_is_judged_however_small_it_is_beside_another():
    flow = {"x": "10*(y - x)", "y": "x*(28 - 1e9*z) - y", "z": "1e9*x*y - 8/3*z", "p": 1}
    small = from_equations(flow, {"x": 1e-9, "y": 1e-9, "z": 1e-9, "p": 1e5}, t_end=60)
    with pytest.warns(StickslipWarning, match="not to be trusted after"):
        assert 30 < stickslip.simulate(small).summary()["trusted_until"] < 45


def test_a_run_shows_what_its_audit_left_out(tmp_path):
    assert stickslip.simulate(SPRING).summary()["unchecked"] == []
    stickslip.simulate(SPRING, solver="rk4", step=0.01).save(tmp_path / "run.h5")
    run = stickslip.open_run(tmp_path / "run.h5")
    (omitted,) = run.summary()["unchecked"]
    assert "the step is fixed" in omitted
    with pytest.warns(StickslipWarning):  # a small batch is audited only after a doubt
        batch = stickslip.simulate_many(SPRING, {"x": [1, 2]}, solver="rk4", step=0.5)
    for shown in (repr(run), " ".join(stickslip.findings(run)), batch.attrs["checked"]):
        assert f"The audit left out {omitted}." in shown


@pytest.mark.parametrize("solver", [{}, {"solver": "rk45"}])
def test_a_classical_run_that_breaks_a_law_needs_one_run_of_event(monkeypatch, solver):
    solve, examine, solved, examined = second.solve, single.examine, [], []

    def counting(scenario, settings, **more):
        solved.append(settings.solver)
        return solve(scenario, settings, **more)

    def too_strict(scenario, motion, settings, **more):
        found = examine(scenario, motion, settings, **more)
        examined.append(settings.solver)
        if settings.solver != "event":
            found.violations.append(Violation("motion", "y", 0, 1, "is off"))
        return found

    monkeypatch.setattr(second, "solve", counting)
    monkeypatch.setattr(single, "examine", too_strict)
    stickslip.simulate(BALL, **solver)
    assert (solved.count("event"), examined) == (1, ["rk45", "event"])


def test_many_states_are_compared_more_closely_where_they_differ():
    shot = stickslip.load("three-cushion")
    exact = quiet(shot, solver="event")
    with pytest.warns(StickslipWarning):
        rough = stickslip.simulate(shot, solver="euler", step=0.02)
    assert 2 * exact.error.sizes["time"] < rough.error.sizes["time"]


def test_a_late_end_of_trust_is_given_with_the_digits_that_it_needs():
    with pytest.warns(StickslipWarning, match=r"after t = 10000000[34]\d\.\d"):
        stickslip.simulate(replace(LORENZ, t_start=1e9, t_end=1e9 + 60))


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


def test_solutions_that_part_and_meet_again_give_no_digit():
    """It should creep up to pi for ever, but rounding sends both over the top, or back."""
    pendulum = from_equations({"x": "v", "v": "-sin(x)"}, {"x": 0, "v": 2}, t_end=60)
    with pytest.warns(StickslipWarning, match="not to be trusted after"):
        end = stickslip.simulate(pendulum).summary()
    assert abs(end["state"]["x"] - np.pi) < 2 * end["error"]["x"]
    with pytest.warns(StickslipWarning, match="in 1 of 2 runs, the end of the run is not to be"):
        assert stickslip.simulate_many(pendulum, {"v": [2, 1]}).warning.values[0]


def test_a_spike_that_comes_a_little_late_leaves_the_end_its_digits():
    pull = {"u": "-x/(x^2 + y^2)^1.5", "w": "-y/(x^2 + y^2)^1.5"}
    start = {"x": 1, "y": 0, "u": 0, "w": 1e-3}
    period = 2 * np.pi / (2 - 1e-6) ** 1.5
    comet = from_equations({"x": "u", "y": "w", **pull}, start, t_end=4 * period)
    with warnings.catch_warnings(action="ignore", category=StickslipWarning):
        end = stickslip.simulate(comet, solver="event").summary()
    assert max(abs(end["state"]["u"]), end["error"]["u"]) < 1e-5


@pytest.mark.parametrize("t_end", [45, 60, 200])
def test_an_error_that_dwarfs_its_state_does_not_lengthen_trust(t_end):
    """The solution is sin(t), and its rounding grows as exp(t)."""
    unstable = from_equations({"x": "x - sin(t) + cos(t)"}, {"x": 0}, t_end=t_end)
    with pytest.warns(StickslipWarning, match="not to be trusted after"):
        run = stickslip.simulate(unstable)
    until = run.summary()["trusted_until"]
    assert until > 25
    assert abs(run.at(until)["x"] - np.sin(until)) < 1e-2


def test_a_pulse_with_a_flat_top():
    pushed = from_equations({"v": "exp(-((t - 50)/0.1)^8)"}, {"v": 0}, t_end=100)
    end = stickslip.simulate(pushed, solver="event").summary()
    assert end["state"]["v"] == pytest.approx(0.2 * math.gamma(9 / 8), rel=1e-9)


@pytest.mark.filterwarnings("error")
def test_a_stiff_bounce_keeps_its_energy():
    flow = {"x": "v", "v": "-9.81 + 1e10*Max(-x, 0)^1.5"}
    end = stickslip.simulate(from_equations(flow, {"x": 1, "v": 0}, t_end=10)).summary()["state"]
    assert end["v"] ** 2 / 2 + 9.81 * end["x"] == pytest.approx(9.81)


def test_the_digits_lost_in_a_stiff_impact_are_not_put_down_to_chaos():
    flow = {"x": "v", "v": "-9.81 + 1e20*Max(-x, 0)^1.5"}
    with pytest.warns(StickslipWarning, match="digits of v are right. There it changes steeply"):
        stickslip.simulate(from_equations(flow, {"x": 1, "v": 0}, t_end=10))


def relaxing(t_end, mu=1e6):
    return from_equations({"x": "v", "v": f"{mu}*(1 - x^2)*v - x"}, {"x": 2, "v": 0}, t_end=t_end)


def test_a_steep_change_that_comes_a_little_late_does_not_end_trust():
    """Between its jumps van der Pol's oscillator has t/mu = log(x/2) + (4 - x^2)/2."""
    end = stickslip.simulate(relaxing(1e6), solver="event").summary()
    assert end["trusted_until"] == 1e6
    assert not end["warnings"]
    x, jump = -end["state"]["x"], 1.5 - math.log(2)
    assert jump + math.log(x / 2) + (4 - x**2) / 2 == pytest.approx(1, rel=1e-6)
    with pytest.warns(StickslipWarning, match="steep change of . near t = 8.06853e.06 comes"):
        assert stickslip.simulate(relaxing(1e7, mu=1e7)).summary()["trusted_until"] == 1e7


def test_the_delay_that_is_named_is_measured_within_the_change():
    """A flame ignites near t = 1e12 in about a unit of time, and doubles there are 1e-4 apart."""
    flame = from_equations({"y": "y^2 - y^3"}, {"y": 1e-12}, t_end=2e12)
    with pytest.warns(StickslipWarning, match="about .e-0[345] early or late"):
        stickslip.simulate(flame)


def test_a_spike_of_another_height_is_no_delay():
    def spike(height):
        flow = {"x": f"{height}*(1 - 2*((t - 1)/1e-8)^2)*exp(-((t - 1)/1e-8)^2)"}
        return second.Problem(from_equations(flow, {"x": 0}, t_end=2)).solved(
            Settings(solver="event")
        )

    own, other = spike(1.0).motion, spike(0.9).motion
    assert np.isnan(delay_at(1 + 7e-9, own, other, np.array([4e-9])))
    assert abs(delay_at(1 + 3e-9, own, own, np.array([4e-9]))) < 1e-10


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


def test_events_of_a_motion_that_has_died_away_to_rounding_are_a_doubt():
    def swinging(rest):
        cross = stickslip.Transition("cross", "x - c", 0)
        flow, start = {"x": "v", "v": "c - x - v"}, {"x": 2, "v": 0}
        scenario = from_equations(
            flow, start, parameters={"c": rest}, transitions=[cross], t_end=100
        )
        return stickslip.simulate(scenario, solver="event").summary()

    assert len(swinging(0)["events"]) == 27
    with pytest.warns(StickslipWarning, match="whether cross happens again after t = 6"):
        swinging(0.3)


def test_events_that_end_because_friction_holds_are_no_doubt():
    turn = stickslip.Transition("turn", "v", 0)
    flow = {"x": "v", "v": "-x - 0.1*sign(v)"}
    block = from_equations(flow, {"x": 1.05, "v": 0}, transitions=[turn], t_end=60)
    assert not stickslip.simulate(block, solver="event").summary()["warnings"]


def test_a_damped_hertz_bounce():
    flow = {"x": "v", "v": "-9.81 + 1e6*Max(-x, 0)^1.5*(1 - 0.1*v)"}
    run = stickslip.simulate(from_equations(flow, {"x": 1, "v": 0}, t_end=10), solver="event")
    assert run.summary()["state"]["v"] == pytest.approx(0.10462, abs=1e-4)  # SciPy's DOP853


def beside_a_block(speed, swing):
    tables = {"t_end": 30, "coordinates": ["s", "x"], "lagrangian": "(s_dot^2 + x_dot^2 - x^2)/2"}
    tables |= {"contacts": {"pad": {"load": 1, "slip": "s_dot", "friction": 0.1}}}
    return stickslip.load(tables, {"s_dot": speed, "x": swing})


@pytest.mark.parametrize(("speed", "swing"), [(5, 1e-9), (5, 1e-11), (300, 1e-8), (300, 1e-6)])
def test_a_small_swing_beside_a_sliding_block_has_six_digits(speed, swing):
    end = stickslip.simulate(beside_a_block(speed, swing)).summary()
    assert end["state"]["x"] == pytest.approx(swing * np.cos(30), abs=1e-6 * swing)


@pytest.mark.parametrize("solver", ["rk45", "lsoda"])
@pytest.mark.parametrize("swing", [1e-9, 1e-11])
def test_a_small_swing_that_a_solver_loses_beside_a_sliding_block_is_not_trusted(solver, swing):
    with pytest.warns(StickslipWarning, match="not to be trusted after"):
        run = stickslip.simulate(beside_a_block(5, swing), solver=solver)
    until = run.summary()["trusted_until"]
    assert abs(run.at(until)["x"] / swing - np.cos(until)) < 2e-3


@pytest.mark.parametrize("speed", [0, 30, 7800])
def test_the_default_resolves_a_small_motion_between_blocks_that_travel_together(speed):
    """Each half swing is shorter by 2e-4, and the fifth ends at rest."""
    force = "((x - y) + 1e-4*sign(v - w))/2"
    flow = {"x": "v", "y": "w", "v": f"-{force}", "w": force}
    pair = from_equations(flow, {"x": 1.05e-3, "y": 0, "v": speed, "w": speed}, t_end=20)
    end = quiet(pair).summary()["state"]
    assert end["x"] - end["y"] == pytest.approx(-5e-5, abs=1e-9)


def on_a_table(amplitude):
    table = {"gap": "y - a*sin(30*t)", "restitution": 0.9}
    tables = {"t_end": 40, "coordinates": ["y"], "lagrangian": "y_dot^2/2 - 9.81*y"}
    tables |= {"parameters": {"a": amplitude}, "contacts": {"table": table}}
    return stickslip.load(tables, {"y": 0.05})


@pytest.mark.slow
def test_a_derivative_that_chaos_hides_is_not_called_zero():
    with pytest.warns(StickslipWarning, match="not to be trusted"):
        study = stickslip.sensitivity(replace(on_a_table(0.02), t_end=30), ["a"], ranges=False)
    assert study["gradient"].sel(output="y").item() != 0


@pytest.mark.parametrize("amplitude", [0.02, 0.023, 0.03])
def test_chaos_on_a_vibrating_table_is_found(amplitude):
    with pytest.warns(StickslipWarning, match="not to be trusted"):
        stickslip.simulate(on_a_table(amplitude))
