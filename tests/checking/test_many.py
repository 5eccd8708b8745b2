import re
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.integrate import RK45

import stickslip
from stickslip import ScenarioError, StickslipWarning, Tableau, Transition, from_equations
from stickslip.audit import Findings
from stickslip.experiments.checking import single
from stickslip.experiments.checking.sample import FEW_ROWS
from stickslip.experiments.sweeps import plan

RELAY = from_equations(
    {"x": "x^2"},
    {"x": 0.1},
    transitions=[Transition("trip", "x - 0.5", 1, reset={"x": 0})],
    t_end=1,
)
"""From above 0.5 its guard is skipped, and from above 1 it also blows up."""

DECAY = from_equations({"x": "-x"}, {"x": 1}, t_end=1)


def swept(scenario, values, **options):
    study = stickslip.sweep(scenario, values, design="rows", workers=1, **options)
    return study["runs"].to_dataset().load().assign_attrs(study.attrs)


@pytest.mark.parametrize("solver", ["event", "rk45"])
@pytest.mark.parametrize("way", ["batch", "sweep", "file"])
def test_each_row_has_its_own_warning_and_the_whole_counts_them(way, solver, tmp_path):
    values = {"x": [0.1, 0.6, 0.2, 2.0, 0.7, 0.3]}
    many = stickslip.simulate_many if way == "batch" else swept
    options = {"out": tmp_path / "sweep.h5"} if way == "file" else {}
    with pytest.warns(StickslipWarning) as caught:
        runs = many(RELAY, values, solver=solver, **options)
    assert [len(text.splitlines()) for text in runs.warning.values] == [0, 1, 0, 2, 1, 0]
    assert "blow" in runs.warning.values[3]
    lines = runs.attrs["warnings"].splitlines()
    assert [line[:15] for line in lines] == ["in 3 of 6 runs,", "in 1 of 6 runs,"]
    assert len(caught) == 2


@pytest.mark.slow
@pytest.mark.parametrize("many", [stickslip.simulate_many, swept])
def test_a_sample_is_audited_and_all_runs_if_one_fails(many, monkeypatch):
    audited, starts = [], np.linspace(1, 2, 160)

    def examine(scenario, *_, **__):
        audited.append(scenario.values["x"])
        return Findings(["a law is broken."] * (abs(scenario.values["x"] - 1.5) > limit))

    monkeypatch.setattr(single, "examine", examine)
    limit = 2
    many = partial(many, solver="rk45")  # so few runs of event are too quick to pay for an audit
    assert not many(DECAY, {"x": starts}).attrs["warnings"]
    assert 1 <= len(audited) <= 8
    limit = 0.25  # the first row of the sample is at an edge, and may be at either
    with pytest.warns(StickslipWarning, match="in 80 of 160 runs, the run fails its audit"):
        runs = many(DECAY, {"x": starts})
    np.testing.assert_array_equal(runs.status == "failed", abs(starts - 1.5) > limit)
    np.testing.assert_array_equal(runs.x.isnull(), abs(starts - 1.5) > limit)
    assert not many(DECAY, {"x": starts}, check=False).attrs["warnings"]


def test_chaos_in_a_batch_marks_the_chaotic_rows():
    flow = {"x": "10*(y - x)", "y": "x*(r - z) - y", "z": "x*y - 8/3*z"}
    lorenz = from_equations(flow, {"x": 1, "y": 1, "z": 1}, parameters={"r": 28}, t_end=80)
    with pytest.warns(StickslipWarning, match="in 3 of 5 runs, the run is not to be"):
        runs = stickslip.simulate_many(lorenz, {"r": [0.5, 10, 28, 35, 45]})
    assert [bool(text) for text in runs.warning.values] == [False, False, True, True, True]
    with pytest.warns(StickslipWarning, match="not to be trusted after"):
        stickslip.sensitivity(replace(lorenz, t_end=60), ranges=False)


@pytest.mark.parametrize("many", [stickslip.simulate_many, swept])
def test_chaos_is_found_although_neither_end_of_the_range_has_it(many):
    flow = {"x": "10*(y - x)", "y": "x*(r - z) - y", "z": "x*y - 8/3*z"}
    lorenz = from_equations(flow, {"x": 1, "y": 1, "z": 1}, parameters={"r": 28}, t_end=60)
    with pytest.warns(StickslipWarning, match="the run is not to be trusted"):
        many(lorenz, {"r": np.linspace(5, 100, 30)})


@pytest.mark.parametrize("many", [stickslip.simulate_many, swept])
def test_a_batch_says_how_much_of_it_was_checked(many):
    def checked(scenario, count, **settings):
        return many(scenario, {"x": np.linspace(1, 2, count)}, **settings).attrs["checked"]

    assert checked(DECAY, 5, check=False) == "no run"
    assert checked(DECAY, 1) == checked(DECAY, 5) == checked(DECAY, 2, check=True) == "all runs"
    counts = re.fullmatch(r"(\d+) of 40 runs in full(?:; (\d+) more .*)?", checked(DECAY, 40))
    full, ends = map(int, counts.groups(0))
    assert 1 <= full < 40
    assert full + ends >= FEW_ROWS


@pytest.mark.parametrize("count", [1, 3])
def test_a_curve_that_runs_out_late_is_found_in_a_small_batch(count):
    curves = {"c": ([0, 9000], [0, 1])}
    long = from_equations({"x": "v", "v": "c(t) - x"}, {"x": 1, "v": 0}, curves=curves, t_end=1e4)
    with pytest.warns(StickslipWarning, match=f"in {count} of {count} runs?, the curve c"):
        stickslip.simulate_many(long, {"x": np.ones(count)})


def limited(longest):
    class Limited(RK45):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, max_step=longest, **options)

    return Limited


@pytest.mark.parametrize(
    ("first", "same", "other"),
    [
        (Tableau([[]], [1]), Tableau([[]], [1]), Tableau([[], [1]], [0.5, 0.5])),
        (limited(0.1), limited(0.1), limited(0.2)),
    ],
)
def test_a_sweep_takes_no_rows_from_another_method_of_the_same_name(first, same, other, tmp_path):
    def sweep(solver):
        return swept(DECAY, {"x": [1.0]}, solver=solver, out=tmp_path / "sweep.h5").x.item()

    assert sweep(first) == sweep(same)
    with pytest.raises(ScenarioError, match="exists"):
        sweep(other)


def test_a_sweep_takes_no_rows_from_other_code(tmp_path, monkeypatch):
    swept(DECAY, {"x": [1.0]}, out=tmp_path / "sweep.h5")
    monkeypatch.setattr(plan, "own_code", lambda: "another")
    with pytest.raises(ScenarioError, match="exists"):
        swept(DECAY, {"x": [1.0]}, out=tmp_path / "sweep.h5")


def test_chaos_at_the_edge_of_a_small_batch_is_found():
    flow = {"x": "-y - z", "y": "x + 0.2*y", "z": "0.2 + z*(x - c)"}
    rossler = from_equations(flow, {"x": 1, "y": 1, "z": 1}, parameters={"c": 2}, t_end=700)
    with pytest.warns(StickslipWarning, match="in 1 of 12 runs, the run is not to be"):
        runs = stickslip.simulate_many(rossler, {"c": [2, 2.1, 5.7, *np.linspace(2.2, 2.6, 9)]})
    assert runs.warning.values[2]


def test_a_row_says_when_it_has_fewer_than_six_digits():
    passage = from_equations({"x": "(t - a)*(x - 1)"}, {"x": 2}, parameters={"a": 5}, t_end=15)
    with pytest.warns(StickslipWarning, match="in 1 of 2 runs, only about [345] digits"):
        runs = stickslip.simulate_many(passage, {"a": [7.5, 20]})
    assert 1e-6 < abs(runs.x[0] - 2) < 2e-3


@pytest.mark.parametrize("start", [0.3, "s0"])
def test_chaos_in_resets_alone_is_found(start):
    tick = Transition("tick", "x - 1", 1, reset={"x": 0, "s": "r*s*(1 - s)", "n": "n + 1"})
    logistic = from_equations(
        {"x": 1, "s": 0, "n": 0},
        {"x": 0, "s": start, "n": 0},
        parameters={"r": 4, "s0": 0.3},
        transitions=[tick],
        t_end=100.5,
    )
    with pytest.warns(StickslipWarning, match="not to be trusted after"):
        assert 35 < stickslip.simulate(logistic).summary()["trusted_until"] < 55  # a bit a step
    assert not stickslip.simulate(logistic.with_values({"r": 3.2})).summary()["warnings"]
    with pytest.warns(StickslipWarning, match="in 1 of 3 runs"):
        assert stickslip.simulate_many(logistic, {"r": [2.5, 3.2, 4]}).warning.values[2]


def test_a_large_state_hides_no_error_of_a_small_one():
    flow = {"x": "10*(y - x)", "y": "x*(r - 1e9*z) - y", "z": "1e9*x*y - 8/3*z", "p": 1}
    start = {"x": 1e-9, "y": 1e-9, "z": 1e-9, "p": 1e5}
    small = from_equations(flow, start, parameters={"r": 28}, t_end=60)
    with pytest.warns(StickslipWarning, match="in 2 of 3 runs"):
        assert not stickslip.simulate_many(small, {"r": [10, 28, 29]}).warning.values[0]


def test_a_large_row_hides_no_error_of_another():
    flow = {"x": "10*(y - x)", "y": "x*(r - z/s) - y", "z": "x*y/s - 8/3*z"}
    scaled = from_equations(flow, dict.fromkeys("xyz", "s"), parameters={"r": 28, "s": 1}, t_end=60)
    with pytest.warns(StickslipWarning, match="in 1 of 3 runs"):
        runs = stickslip.simulate_many(scaled, {"r": [10, 28, 10], "s": [1, 1, 1e9]})
    assert runs.warning.values[1]


@pytest.mark.parametrize("many", [stickslip.simulate_many, swept])
def test_a_batch_of_one_row_is_checked(many):
    flow = {"x": "10*(y - x)", "y": "x*(r - z) - y", "z": "x*y - 8/3*z"}
    lorenz = from_equations(flow, {"x": 1, "y": 1, "z": 1}, parameters={"r": 28}, t_end=80)
    with pytest.warns(StickslipWarning, match="the run is not to be trusted"):
        many(lorenz, {"r": [28]})


def test_rows_that_a_sign_holds_at_zero_are_no_chaos():
    flow = {"x": "v", "v": "a*sin(t) - sign(v)"}
    block = from_equations(flow, {"x": 0, "v": 0}, parameters={"a": 1}, t_end=4)
    for pushes in ([0.3, 0.5, 0.7], [0.3, 0.7, 1.01]):
        assert not stickslip.simulate_many(block, {"a": pushes}, check=True).attrs["warnings"]


@pytest.mark.parametrize(
    "rate", ["a*sin(t)", "a*(1 - 100*t)*exp(-100*t)", "a*(t - 5.5)*exp(-100*(t - 5.5)^2)"]
)
def test_rows_that_start_and_end_at_zero_are_judged_by_the_way_between(rate):
    pulse = from_equations({"x": rate}, {"x": 0}, parameters={"a": 1}, t_end=2 * np.pi)
    assert not stickslip.simulate_many(pulse, {"a": np.linspace(1, 3, 9)}).attrs["warnings"]


def test_the_extreme_row_is_in_the_sample_wherever_it_stands():
    starts = np.insert(np.linspace(0.1, 0.9, 400), 200, 1 - 2.0**-44)
    with pytest.warns(StickslipWarning, match="in 1 of 401 runs"):
        runs = stickslip.simulate_many(
            from_equations({"x": "x^2"}, {"x": 1}, t_end=1), {"x": starts}
        )
    assert runs.warning.values[200]


@pytest.mark.parametrize("contacts", [{}, {"c": {"load": 1, "slip": "y_dot", "friction": 0.3}}])
def test_rows_whose_errors_grow_further_hide_none_of_the_others(contacts):
    """Each row should come to rest at the saddle."""
    tables = {"coordinates": ["x", "y"], "lagrangian": "(x_dot^2 + y_dot^2 + a*x^2)/2"}
    tables |= {"initial": {"state": {"x": 1, "x_dot": "-sqrt(a)", "y_dot": 1}}}
    saddle = stickslip.load({"t_end": 120, "parameters": {"a": 1}, "contacts": contacts, **tables})
    with pytest.warns(StickslipWarning):
        runs = stickslip.simulate_many(saddle, {"a": np.linspace(0.113, 3.013, 20)})
    assert all(runs.warning.values[abs(runs.x) > 1e-3])


@pytest.mark.parametrize("end", [50, 55, 60, 65, 70, 200, 1000])
def test_chaos_in_one_row_is_found_whatever_its_length(end):
    flow = {"x": "10*(y - x)", "y": "x*(r - z) - y", "z": "x*y - 8/3*z"}
    lorenz = from_equations(flow, {"x": 1, "y": 1, "z": 1}, parameters={"r": 28}, t_end=end)
    with pytest.warns(StickslipWarning, match="the run is not to be trusted"):
        stickslip.simulate_many(lorenz, {"r": [28]})


@pytest.mark.parametrize("many", [stickslip.simulate_many, swept])
@pytest.mark.parametrize("onsets", [[3000], [1e4, 1e4, 3000, 1e4]])
def test_errors_that_grow_only_late_in_one_long_row_are_found(many, onsets):
    """The solution is sin(t), whose rounding grows as exp(t) for a while after the onset."""
    flow = {"y": "(2*exp(-((t - a)/80)^2) - 1)*(y - sin(t)) + cos(t)"}
    late = from_equations(flow, {"y": 0}, parameters={"a": 0}, t_end=3060)
    with pytest.warns(StickslipWarning, match=f"in 1 of {len(onsets)} run"):
        runs = many(late, {"a": onsets})
    np.testing.assert_array_equal(runs.warning != "", abs(runs.y - np.sin(3060)) > 1e-6)


def test_a_row_that_steps_across_a_singularity_is_not_trusted():
    blow_up = from_equations({"y": "y^2"}, {"y": 1}, t_end=1.001)
    with pytest.warns(StickslipWarning, match="in 1 of 2 runs, the run is not to be trusted"):
        runs = stickslip.simulate_many(blow_up, {"y": [0.1, 1]}, solver="euler", step=0.005)
    assert runs.warning.values[1]


def test_huge_values_are_sampled_without_overflow():
    with np.errstate(over="raise"):
        runs = stickslip.simulate_many(DECAY, {"x": [-1.5e308, 1, 1.5e308, 1.6e308]})
    assert runs.x[1] == pytest.approx(np.exp(-1))


def test_a_doubt_brings_the_audit_to_a_small_batch(monkeypatch):
    monkeypatch.setattr(single, "examine", lambda *_, **__: Findings(["a law is broken."]))
    flow = {"x": "10*(y - x)", "y": "x*(r - z) - y", "z": "x*y - 8/3*z"}
    lorenz = from_equations(flow, {"x": 1, "y": 1, "z": 1}, parameters={"r": 28}, t_end=60)
    with pytest.warns(StickslipWarning, match="in 2 of 2 runs, the run fails its audit"):
        stickslip.simulate_many(lorenz, {"r": [28, 29]})


def test_a_measure_is_checked_although_the_run_comes_to_rest_where_it_should():
    """The integral of exp(-k t) is 1/k, and Euler's is short by a share of k*step/2."""
    decay, k = from_equations({"x": "-k*x"}, {"x": 1}, parameters={"k": 2}, t_end=10), [2, 3, 4]
    with pytest.warns(StickslipWarning, match="in 3 of 3 runs, the run is not to be trusted"):
        runs = swept(decay, {"k": k}, outputs="area=integral(x)", solver="euler", step=0.05)
    assert (abs(runs.x) < 1e-6).all()
    assert (abs(runs.area * k - 1) > 0.01).all()


@pytest.mark.parametrize("many", [stickslip.simulate_many, swept])
def test_a_state_that_starts_at_zero_is_checked_beside_a_vast_one(many):
    """The solution is sin(t), and its rounding grows as exp(a t)."""
    flow = {"y": "a*(y - sin(t)) + cos(t)", "n": "-n/1000"}
    unstable = from_equations(flow, {"y": 0, "n": 1e24}, parameters={"a": 1}, t_end=10)
    with pytest.warns(StickslipWarning, match="not to be trusted"):
        runs = many(unstable, {"a": [0.5, 1, 5, 6]})
    assert (abs(runs.y - np.sin(10)) > 1e-6).values.tolist() == [False, False, True, True]
    assert (runs.warning != "").values.tolist() == [False, False, True, True]


@pytest.mark.parametrize("solver", ["event", "dop853"])
def test_an_error_that_is_dying_away_is_not_measured_by_its_own_peak(solver):
    """The solution is sin(t). Its errors grow by about exp(60) near t = 3, and then decay."""
    flow = {"y": "(a*exp(-((t - 3)/0.2)^2) - 5)*(y - sin(t)) + cos(t)"}
    burst = from_equations(flow, {"y": 0}, parameters={"a": 1}, t_end=7)
    with pytest.warns(StickslipWarning, match="in 1 of 2 runs, the run is not to be"):
        runs = stickslip.simulate_many(burst, {"a": [1, 180]}, solver=solver)
    assert (abs(runs.y - np.sin(7)) > 1e-3).values.tolist() == [False, True]


def test_of_long_rows_one_is_checked_in_full_and_the_others_at_their_ends():
    long = from_equations({"x": "v", "v": "-x"}, {"x": 1, "v": 0}, t_end=2e4)
    checked = stickslip.simulate_many(long, {"x": [1, 2, 3]}).attrs["checked"]
    assert checked == "1 of 3 runs in full; 2 more for the error at the end"


@pytest.mark.parametrize("end", [45, 70, 100, 300, 1000])
def test_one_row_of_a_double_pendulum_is_not_trusted(end):
    pendulum = replace(stickslip.load("double-pendulum"), t_end=end)
    with pytest.warns(StickslipWarning, match="the run is not to be trusted"):
        stickslip.simulate_many(pendulum, {pendulum.state_keys[0]: [1.9]})


@pytest.mark.parametrize("many", [stickslip.simulate_many, swept])
def test_errors_that_grow_only_in_the_middle_of_one_long_row_are_found(many):
    """The solution is sin(t). Its rounding grows by exp(30) near t = 3000, and then stays."""
    flow = {"y": "a*exp(-((t - 3000)/17)^2)*(y - sin(t)) + cos(t)"}
    burst = from_equations(flow, {"y": 0}, parameters={"a": 1}, t_end=6000)
    with pytest.warns(StickslipWarning, match="in 1 of 1 run"):
        many(burst, {"a": [1]})


@pytest.mark.filterwarnings("ignore::stickslip.StickslipWarning")
def test_chaos_on_a_vibrating_table_shows_although_a_second_solution_has_the_same_bits():
    tables = {"t_end": 30, "coordinates": ["x"], "lagrangian": "x_dot^2/2 - 9.81*x"}
    tables |= {"contacts": {"table": {"gap": "x - A*sin(20*t)", "restitution": 0.8}}}
    tables |= {"initial": {"state": {"x": 0.3}}, "parameters": {"A": 0.04}}
    ball = stickslip.load(tables)
    assert stickslip.sweep(ball, {"A": [0.04]}, workers=1)["runs"].warning.item()
    rows = stickslip.simulate_many(ball, {"A": np.linspace(0.04, 0.05, 30)}, check=True)
    assert (rows.warning != "").all()
