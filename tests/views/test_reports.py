"""What reports find, held to problems whose answers are known."""

import re
from html import unescape
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stickslip
from stickslip.experiments.loading import from_tables
from stickslip.views.results import view_of
from stickslip.views.sections import amount, listed

STORED = sorted((Path(__file__).parents[1] / "storage/format-1").glob("*.h5"))


@pytest.fixture(scope="module")
def tank():
    """It fills at 3 a + b/100, and overflows at the level 4 if a is above 1.33."""
    tables = {
        "t_end": 1.0,
        "parameters": {"b": 1.0, "a": {"value": 1.0, "meaning": "the tap"}},
        "units": {"t": "h", "level": "m"},
        "initial": {"state": {"level": 0.0}},
        "modes": {
            "filling": {
                "flow": {"level": "3*a + b/100"},
                "transitions": [{"guard": "level - 4", "direction": 1, "to": "full"}],
            },
            "full": {},
        },
    }
    return from_tables(tables).with_settings(solver="event")


@pytest.fixture(scope="module")
def orders(oscillator):
    steps = [0.04, 0.02, 0.01, 0.005]
    return stickslip.converge(oscillator.scenario, ["euler", "heun"], step=steps)


def findings(result):
    return " ".join(view_of(result).findings(result))


def number(pattern, text):
    return float(re.search(pattern.replace("#", r"([-\d.e]*\d)"), text)[1])


def test_orders_are_set_against_the_theory(orders):
    text = findings(orders)
    assert number("euler converges with order #, as the theory's 1", text) == pytest.approx(1, 0.1)
    assert number("heun converges with order #, as the theory's 2", text) == pytest.approx(2, 0.1)
    assert "this reference: event at rtol 1e-15" in text


def test_an_order_that_is_lost_is_said_to_be():
    drain = {"initial": {"state": {"x": 0}}, "modes": {"on": {"flow": {"x": "t^1.5"}}}, "t_end": 1}
    study = stickslip.converge(from_tables(drain), ["rk4"], step=[0.1, 0.05, 0.025, 0.0125])
    assert number("order #, below the theory's 4", findings(study)) == pytest.approx(2.5, 0.05)


def test_the_provenance_names_the_solvers_that_ran(orders):
    provenance = stickslip.report(orders).html.partition("Provenance")[2]
    assert "euler and heun" in provenance
    assert "rk45" not in provenance


def test_a_comparison_gives_each_error_and_the_step(oscillator):
    study = stickslip.compare(oscillator.scenario, ["euler", "event"], step=0.01)
    error = study["runs"]["error"][0].item()
    assert number(r"# \S* ?in \w+ for euler at a step of 0.01", findings(study)) == pytest.approx(
        error, 0.05
    )


def test_a_sensitivity_names_the_parameter_its_effect_and_its_range(tank):
    text = findings(stickslip.sensitivity(tank))
    assert "is led by a (the tap) with 99.7% and b with 0.332%" in text
    assert "level is 3.01 m" in text
    assert "Raising a by 1% raises level by about 0.03 m." in text
    assert number("sequence of events for a from [^ ]+ to #", text) == pytest.approx(1.33, abs=1e-3)


def test_a_sampled_sensitivity_says_over_what_range(tank):
    text = findings(stickslip.sensitivity(tank, method="sobol", samples=64, workers=1))
    assert number("a has the largest total share in the variance of level: #", text) > 0.95
    assert "a from 0.9 to 1.1" in text


def test_a_sweep_says_how_its_results_move(tank):
    text = findings(stickslip.sweep(tank, {"a": [0.5, 0.6, 0.75, 0.9, 1.0]}, workers=1))
    assert "ranges from 1.51 to 3.01, and tends to rise with a" in text


def test_the_drift_of_an_invariant_is_not_passed_off_as_a_trend(grounded):
    spring = stickslip.from_equations(
        {"x": "v", "v": "-k*x"}, {"x": 1, "v": 0}, parameters={"k": 1}, t_end=10
    )
    outputs = ["one=x^2 + v^2/k"]
    study = stickslip.sweep(spring, {"k": [1, 2, 3]}, outputs=outputs, solver="rk45", workers=1)
    assert grounded(study)["tolerance"][0].startswith("The spread of one is within")


@pytest.mark.parametrize("settings", [{"solver": "rk45"}, {"solver": "rk4", "step": 0.05}])
def test_a_solvers_error_has_no_trend_and_a_true_change_keeps_its_own(grounded, settings):
    spring = stickslip.from_equations(
        {"x": "v", "v": "-k*x"}, {"x": 1, "v": 0}, parameters={"k": 1}, t_end=3
    )
    outputs = ["zero=x^2 + v^2/k - 1", "twice=k*x^2 + v^2"]
    found = grounded(stickslip.sweep(spring, {"k": "1:3:5"}, outputs=outputs, **settings))
    assert found["tolerance"][0].startswith("The spread of zero is within")
    assert ["tends" in own for own in found["trend"][:2]] == [False, True]


def test_one_result_is_not_called_constant(grounded):
    growth = stickslip.from_equations({"y": "sqrt(k)"}, {"y": 0}, parameters={"k": 1}, t_end=1)
    with pytest.warns(UserWarning, match="1 of 2 runs"):
        found = grounded(stickslip.sweep(growth, {"k": [-1, 4]}, outputs=["z=y"], workers=1))
    assert found["single"] == ["z is 2 in the one run that gave it."]


def test_a_trend_does_not_hide_a_peak(tank, grounded):
    peaked = ["gain=1/hypot(1 - b^2, b/5)", "flat=min(b, 2)"]
    levels = {"b": [0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4]}
    gain, flat, *_ = grounded(stickslip.sweep(tank, levels, outputs=peaked, workers=1))["trend"]
    assert "tends to fall with b" in gain
    assert gain.endswith("but is greatest at b = 1.")
    assert "but" not in flat


def test_a_run_tells_its_end_and_its_warnings(tank):
    run = stickslip.simulate(tank.with_values({"a": 2}), solver="rk45", rtol=1e-18)
    (warning,) = run.summary()["warnings"]
    page = unescape(stickslip.report(run).html)
    assert 'at t = 1 h, after 1 event: 1 "full".' in page
    assert f"Warning: {warning}" in page
    assert "time (h)" in page


@given(st.floats(allow_nan=False, min_value=-1e300, max_value=1e300, allow_subnormal=False))
def test_an_amount_reads_back_to_its_digits(value):
    assert float(amount(value).replace(",", "")) == pytest.approx(value, rel=5.01e-3, abs=0)


def test_a_long_list_counts_the_rest():
    assert [listed("abcd"[:n], 3) for n in (0, 1, 3, 4)] == [
        "",
        "a",
        "a, b and c",
        "a, b and 2 others",
    ]


@pytest.mark.parametrize("name", ["converge", "sensitivity"])
def test_a_report_opens_with_findings_and_fits_screen_and_paper(name, browse, tmp_path):
    stickslip.report(next(p for p in STORED if p.stem == name)).save(tmp_path / "report.html")
    user = browse((tmp_path / "report.html").as_uri())
    assert user.text("h2") == "Findings"
    assert user.page.locator("figure").count() == user.page.locator("figcaption").count() > 2
    assert not any("_" in text for text in user.page.locator("th").all_inner_texts())
    assert user.misfits(1366) == []
    user.page.emulate_media(media="print")
    assert user.misfits(700) == []  # A4, within its margins


def test_a_sweep_finds_no_trend_in_rounding_or_in_runs_without_a_result(grounded):
    """The least gap is 0 and the momentum 1 for every mass, and a negative mass is invalid."""
    pair = {
        "t_end": 3,
        "coordinates": ["x", "u"],
        "lagrangian": "(x_dot^2 + m*u_dot^2)/2",
        "parameters": {"m": {"value": 1, "unit": "kg"}},
        "contacts": {"c": {"gap": "u - x", "restitution": 0.5}},
        "initial": {"state": {"x_dot": 1, "u": 0.7}},
    }
    outputs = ["gap=min(u - x)", "p=x_dot + m*u_dot", "never=first(c_hold)"]
    masses = {"m": [-1, 0.1, 0.3, 0.7, 1.3, 1.9, 4.1]}
    found = grounded(stickslip.sweep(from_tables(pair), masses, outputs=outputs, workers=1))
    assert "m from -1 to 4.1 kg" in found["scope"][0]
    assert {own.facts["name"] for own in found["trend"] if "tends" in own} <= {"x", "u"}
    assert "p does not change from 1." in found["constant"]
    assert found["missing"] == ["never has no value in any run."]


@pytest.mark.slow
def test_a_stiff_impact_has_its_exact_duration_and_no_trend(grounded):
    """Hertz's impact lasts 2.943275184325 (1.25/k)^0.4 at unit speed."""
    flow = {"x": "v", "v": "-k*Max(x, 0)^1.5"}
    hertz = stickslip.from_equations(flow, {"x": -0.3, "v": 1}, parameters={"k": 1}, t_end=1)
    outputs = ["c=integral(1 if x > 0 else 0)*(k/1.25)^0.4"]
    study = stickslip.sweep(hertz, {"k": [1e2, 1e4, 1e6, 1e9, 1e12]}, outputs=outputs, workers=1)
    assert study["runs"]["c"].values == pytest.approx(2.943275184325, rel=1e-10)
    assert [own.facts["name"] for own in grounded(study)["trend"] if "tends" in own] == ["x"]


@pytest.mark.parametrize("stored", [False, True])
def test_the_error_of_a_sweep_is_that_of_the_runs_that_show_its_spread(grounded, tmp_path, stored):
    """The energy is 1, and the first and the last run are far more exact than the others."""
    spring = stickslip.from_equations(
        {"x": "v", "v": "-k*x"}, {"x": 1, "v": 0}, parameters={"k": 1}, t_end=3
    )
    asked = {"outputs": ["one=x^2 + v^2/k"], "solver": "rk4", "step": 0.02, "workers": 1}
    out = tmp_path / "sweep.h5" if stored else None
    found = grounded(stickslip.sweep(spring, {"k": [1, 20, 30, 40, 2]}, out=out, **asked))
    assert found["tolerance"][0].startswith("The spread of one is within")
    assert "tends" not in found["trend"][0]
    unchecked = grounded(stickslip.sweep(spring, {"k": [1, 10, 20, 30, 40]}, check=False, **asked))
    assert not any("tends" in own for own in unchecked["trend"])


def test_a_few_rows_show_no_trend_with_an_input_that_has_no_effect(grounded):
    wave = stickslip.from_equations({"y": "a^2"}, {"y": 0}, parameters={"a": 1, "b": 1}, t_end=1)
    rows = {"a": [0.1, -1, 2, -3, 4], "b": [1, 2, 3, 4, 5]}
    (told,) = grounded(stickslip.sweep(wave, rows, design="rows", workers=1))["trend"]
    assert "tends" not in told


@pytest.mark.parametrize(("runs", "told"), [(2, False), (4, False), (5, True)])
def test_no_trend_is_told_from_runs_that_chance_could_put_in_order(tank, runs, told):
    text = findings(stickslip.sweep(tank, {"a": f"0.5:1:{runs}"}, workers=1))
    assert ("tends to" in text) == ("rank correlation" in text) == told


@pytest.mark.parametrize(
    ("t_end", "output", "told"),
    [
        (10, "mean(x_dot)", True),
        (10, "rms(x)", True),
        (10, "integral(x)", True),
        (10, "max(x)", False),
        (0.3, "mean(x)", False),
    ],
)
def test_a_mean_is_said_to_end_with_a_run_that_ends_early(t_end, output, told):
    block = stickslip.load(
        {
            "t_start": 0.1,
            "t_end": t_end,
            "coordinates": ["x"],
            "lagrangian": "x_dot^2/2",
            "parameters": {"mu": 0.2},
            "initial": {"state": {"x_dot": 2}},
            "contacts": {"floor": {"load": "9.81", "slip": "x_dot", "friction": "mu"}},
        }
    )
    for study in (
        stickslip.sweep(block, {"mu": [0.01, 0.2]}, outputs=output, workers=1),
        stickslip.sensitivity(block, outputs=output, ranges=False),
        stickslip.sensitivity(block, outputs=output, method="uncertainty", samples=4, workers=1),
    ):
        assert ("covers only the time until then" in findings(study)) == told


@pytest.mark.filterwarnings("ignore:.*leaves out the impulses")
@pytest.mark.parametrize(
    ("output", "after", "told"),
    [
        ("integral(floor.friction*floor.slip)", None, True),
        ("mean(floor.normal)", None, True),
        ("mean(floor.normal)", 1.9, False),
        ("integral(floor.slip)", None, False),
    ],
)
def test_a_sum_of_a_force_is_said_to_leave_out_impacts(output, after, told):
    """The bounces end at t = 1.81."""
    thrown = stickslip.load(
        {
            "t_end": 2,
            "coordinates": ["x", "y"],
            "lagrangian": "(x_dot^2 + y_dot^2)/2 - 9.81*y",
            "parameters": {"mu": 0.2},
            "initial": {"state": {"y": 1, "x_dot": 5}},
            "contacts": {"floor": {"point": ["x", "y"], "friction": "mu", "restitution": 0.6}},
        }
    )
    asked = {"outputs": output, "after": after}
    for study in (
        stickslip.sweep(thrown, {"mu": [0.1, 0.2]}, workers=1, **asked),
        stickslip.sensitivity(thrown, ["mu"], ranges=False, **asked),
        stickslip.sensitivity(thrown, ["mu"], method="uncertainty", samples=4, workers=1, **asked),
    ):
        assert ("leaves out the impulses" in " ".join(stickslip.findings(study))) == told


def test_a_measure_that_begins_after_rest_is_said_to_be_of_no_time():
    block = stickslip.load(
        {
            "t_end": 10,
            "coordinates": ["x"],
            "lagrangian": "x_dot^2/2",
            "parameters": {"mu": 0.2},
            "initial": {"state": {"x_dot": 2}},
            "contacts": {"floor": {"load": "9.81", "slip": "x_dot", "friction": "mu"}},
        }
    )
    outputs = ["mean(x)", "integral(x)"]
    study = stickslip.sensitivity(block, outputs=outputs, after=5, ranges=False)
    assert study["value"].sel(output=outputs).values == pytest.approx([2 / (0.2 * 9.81), 0])
    assert "an integral is zero, and a mean or RMS has its value at rest" in findings(study)


def test_a_sweep_prints_the_digits_that_its_claims_need():
    hill = stickslip.from_equations({"x": "-(a - 1e6)^2"}, {"x": 0}, parameters={"a": 0}, t_end=1)
    study = stickslip.sweep(hill, {"a": 1e6 + np.arange(-1, 5) / 10 + 0.01}, workers=1)
    assert "greatest at a = 1000000.01." in findings(study)
    assert "with a at 2." in findings(stickslip.sweep(hill, {"a": [2]}, workers=1))
    study = stickslip.sweep(hill, {"a": "0:1:5000"}, outputs="moved=sign(a)", workers=1)
    assert "moved is one in 99.98% of the runs" in findings(study)
