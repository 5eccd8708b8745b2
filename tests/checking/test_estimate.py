"""The error of a single run, and the time up to which it is trusted."""

import warnings
from dataclasses import replace

import numpy as np
import pytest

import stickslip
from stickslip import StickslipWarning, Transition, from_equations

from .common import LORENZ, SPRING, STIFF, quiet


def on_a_table(amplitude):
    table = {"gap": "y - a*sin(30*t)", "restitution": 0.9}
    tables = {"t_end": 40, "coordinates": ["y"], "lagrangian": "y_dot^2/2 - 9.81*y"}
    tables |= {"parameters": {"a": amplitude}, "contacts": {"table": table}}
    return stickslip.load(tables, {"y": 0.05})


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


def test_a_fixed_step_across_a_singularity_is_not_trusted():
    blow_up = from_equations({"y": "y^2"}, {"y": 1}, t_end=1.05)
    with pytest.warns(StickslipWarning, match="Shorten solver.step"):
        assert stickslip.simulate(blow_up, solver="euler", step=0.05).summary()["trusted_until"] < 1


def test_the_error_of_radau_between_its_long_steps_is_measured_and_no_fault():
    with warnings.catch_warnings(action="ignore"):
        run = stickslip.simulate(STIFF, solver="radau")
    true = abs(run.at(run.error.time).x - np.cos(run.error.time)).max()
    assert true / 3 < run.error.x.max() < 3 * true


def test_many_states_are_compared_more_closely_where_they_differ():
    shot = stickslip.load("three-cushion")
    exact = quiet(shot, solver="event")
    with pytest.warns(StickslipWarning):
        rough = stickslip.simulate(shot, solver="euler", step=0.02)
    assert 2 * exact.error.sizes["time"] < rough.error.sizes["time"]


def test_solutions_that_part_and_meet_again_give_no_digit():
    """It should creep up to pi for ever, but rounding sends both over the top, or back."""
    pendulum = from_equations({"x": "v", "v": "-sin(x)"}, {"x": 0, "v": 2}, t_end=60)
    with pytest.warns(StickslipWarning, match="not to be trusted after"):
        end = stickslip.simulate(pendulum).summary()
    assert abs(end["state"]["x"] - np.pi) < 2 * end["error"]["x"]
    with pytest.warns(StickslipWarning, match="in 1 of 2 runs, the run is not to be"):
        assert stickslip.simulate_many(pendulum, {"v": [2, 1]}).warning.values[0]


@pytest.mark.slow
def test_a_derivative_that_chaos_hides_is_not_called_zero():
    with pytest.warns(StickslipWarning, match="not to be trusted"):
        study = stickslip.sensitivity(replace(on_a_table(0.02), t_end=30), ["a"], ranges=False)
    assert study["gradient"].sel(output="y").item() != 0


@pytest.mark.parametrize("amplitude", [0.02, 0.023, 0.03])
def test_chaos_on_a_vibrating_table_is_found(amplitude):
    with pytest.warns(StickslipWarning, match="not to be trusted"):
        stickslip.simulate(on_a_table(amplitude))


def test_two_solutions_that_end_close_by_chance_are_not_believed():
    """x = x0 cosh(a t) + v0/a sinh(a t) ends at -9.49, which rounding misses by 2% of x0."""
    tables = {"t_end": 5.728214946043963, "coordinates": ["x", "q"]}
    tables |= {"lagrangian": "x_dot^2/2 + a^2*x^2/2 + q_dot^2/2", "parameters": {"a": 1}}
    tables |= {"contacts": {"pad": {"load": 1, "slip": "q_dot", "friction": 0.1}}}
    values = {"a": 6.298324636335071, "x": 90.21429296886119, "x_dot": -568.1989039553282}
    with warnings.catch_warnings(action="ignore"):
        end = stickslip.simulate(stickslip.load(tables, values), solver="event").summary()
    assert end["error"]["x"] > abs(end["state"]["x"] + 9.489748582250723) / 10


def test_an_error_that_both_solutions_nearly_share_gives_no_digit():
    """The solution is a sin(w t). Its errors grow by exp(88), and stiffness makes them alike."""
    rate = "(g*exp(-((t - 35.2)/2.07)^2) - 0.0035)*(y - a*sin(w*t)) + w*u"
    flow = {"y": rate, "u": "-63638*(u - a*cos(w*t)) - a*w*sin(w*t)"}
    values = {"g": 24.4, "a": 1.7e-4, "w": 0.937}
    with pytest.warns(StickslipWarning, match="not to be trusted after"):
        run = stickslip.simulate(
            from_equations(flow, {"y": 0, "u": "a"}, parameters=values, t_end=58)
        )
    end = run.summary()
    assert abs(run.at(end["trusted_until"]).y) < 2 * values["a"]
    assert end["error"]["y"] > abs(end["state"]["y"]) / 3


def test_a_second_solution_that_rounds_alike_by_chance_does_not_set_the_error():
    """The reference is a Taylor series in 170 bits."""
    lorenz = replace(LORENZ.with_values(dict.fromkeys("xyz", 10)), t_end=18)
    end = stickslip.simulate(lorenz, solver="event").summary()
    assert abs(end["state"]["x"] - 4.107017589355834) < 3 * end["error"]["x"] < 1e-5


def test_a_study_of_one_motion_says_how_few_digits_it_has():
    passage = from_equations({"x": "(t - a)*(x - 1)"}, {"x": 2}, parameters={"a": 7.5}, t_end=15)
    with pytest.warns(StickslipWarning, match="only about . digits"):
        (warning,) = stickslip.simulate(passage).summary()["warnings"]
    with pytest.warns(StickslipWarning):
        assert warning in stickslip.sensitivity(passage, "a", ranges=False).attrs["warnings"]
