import json

import h5py
import numpy as np
import pytest
import sympy

import stickslip
from stickslip import ScenarioError
from stickslip.experiments.loading import from_tables

RAMP = {"x": [0, 2], "y": [0, 4]}
PUSHED = {
    "t_end": 3,
    "parameters": {"k": 1},
    "initial": {"state": {"v": 0}},
    "modes": {"main": {"flow": {"v": "push(k*t)"}}},
}
FILE = """t_end = 3
initial.state.v = 0
modes.main.flow.v = "push(t)"
curves.push = { file = "push.csv", x = "time", y = "force" }
"""


def final(scenario, name, **settings):
    return stickslip.simulate(scenario, **settings).summary()["state"][name]


@pytest.mark.parametrize("solver", ["event", "rk45", "rk4"])
@pytest.mark.parametrize(("between", "area"), [("linear", 8), ("hold", 4)])
def test_a_curve_keeps_its_end_values(between, area, solver):
    scenario = from_tables({**PUSHED, "curves": {"push": {**RAMP, "between": between}}})
    assert final(scenario.with_settings(step=0.07), "v", solver=solver) == pytest.approx(area)


def test_derivatives_pass_through_a_curve_and_outputs_call_it():
    scenario = from_tables({**PUSHED, "curves": {"push": RAMP}})  # v = 12 - 4/k
    study = stickslip.sensitivity(scenario, "k", outputs=["o=push(v/8)"], solver="event")
    assert study["gradient"].sel(output=["v", "o"]).values.ravel() == pytest.approx([4, 1])


def test_a_stored_result_needs_no_other_file(tmp_path, monkeypatch):
    (tmp_path / "case").mkdir()
    (tmp_path / "case/pushed.toml").write_text(FILE)
    (tmp_path / "case/push.csv").write_text("A test\n\nTime;Note;Force\n0,0;;0,0\n2,0;end;4,0\n")
    (tmp_path / "other.csv").write_text("time,force\n0,1\n1,1\n")
    monkeypatch.chdir(tmp_path)
    run = stickslip.simulate(stickslip.load("case/pushed.toml"))
    other = stickslip.load("case/pushed.toml", {"curves.push.file": "other.csv"})
    assert (run.summary()["state"]["v"], final(other, "v")) == pytest.approx((8, 3))
    run.save("run.h5")
    (tmp_path / "case/push.csv").unlink()
    assert stickslip.rerun("run.h5").identical

    with h5py.File("run.h5", "r+") as file:
        record = json.loads(file.attrs["scenario"])
        record["source"]["curves"]["push"] = {"file": "other.csv", "x": "time", "y": "force"}
        file.attrs["scenario"] = json.dumps(record)
    with pytest.raises(ScenarioError, match="names another file"):
        stickslip.rerun("run.h5")


def test_a_lagrangian_differentiates_a_curve():
    x = np.linspace(-2, 2, 5)
    tables = {"t_end": 1, "coordinates": ["q"], "lagrangian": "q_dot^2/2 - well(q)"}
    tables["curves"] = {"well": {"x": x.tolist(), "y": (x**2 / 2).tolist(), "between": "cubic"}}
    from_file = from_tables({**tables, "initial": {"state": {"q": 1}}})

    t = sympy.Symbol("t")
    q, curves = sympy.Function("q")(t), {"well": (x, x**2 / 2, "cubic")}
    function = q.diff(t) ** 2 / 2 - sympy.Function("well")(q)
    equations = stickslip.lagrangian(function, [q], curves=curves)
    from_python = stickslip.from_equations(equations, {"q": 1, "q_dot": 0}, t_end=1)
    assert [final(from_file, "q"), final(from_python, "q")] == pytest.approx([np.cos(1)] * 2)


@pytest.mark.parametrize("rate", ["push(t)", sympy.Function("push")(sympy.Symbol("t"))])
def test_curves_in_python(rate):
    curves = {"push": ([0, 2], [0, 4])}
    run = stickslip.simulate(
        stickslip.from_equations({"v": rate}, {"v": 0}, curves=curves, t_end=3)
    )
    assert run.summary()["state"]["v"] == pytest.approx(8)
    assert json.loads(run.attrs["curves"])["push"]["y"] == [0, 4]


def test_a_curve_may_give_a_start():
    tables = {
        **PUSHED,
        "curves": {"push": RAMP},
        "initial": {"state": {"v": "push(k) + push(0.5)"}},
    }
    assert final(from_tables(tables), "v") == pytest.approx(11)


@pytest.mark.parametrize(
    ("curves", "complaint"),
    [
        ({"push": {"x": [0, 1, 1], "y": [0, 1, 2]}}, "curves.push has x = 1 twice"),
        ({"push": {"x": [0, 1]}}, "curves.push.y is missing"),
        ({"push": {"x": "time", "y": "force"}}, "add file ="),
        ({"push": {**RAMP, "between": "spline"}}, "curves.push.between.*cubic"),
        ({"push": {"file": "absent.csv", "x": "t", "y": "f"}}, "curves.push: absent.csv"),
        ({"pusher": RAMP}, "Did you mean pusher"),
        ({"push": RAMP, "sin": RAMP}, "a curve is named 'sin'"),
    ],
)
def test_refusals(curves, complaint):
    with pytest.raises(ScenarioError, match=complaint):
        from_tables({**PUSHED, "curves": curves})


def test_a_result_holds_only_the_curves_that_were_called(tmp_path):
    (tmp_path / "private.csv").write_text("a,b\n0,86421\n1,86422\n")
    curves = {"push": RAMP, "spare": {"file": tmp_path / "private.csv", "x": "a", "y": "b"}}
    scenario = stickslip.load({**PUSHED, "curves": curves})
    assert "86421" not in str(stickslip.simulate(scenario).attrs)
    out = tmp_path / "sweep.h5"
    stickslip.sweep(scenario, {"k": [1]}, outputs=["o=spare (0)"], out=out, workers=1).close()
    assert stickslip.rerun(out).identical


@pytest.mark.parametrize("between", ["hold", "linear"])
def test_a_dense_record_costs_a_step_for_each_sample_and_stays_exact(between):
    times = np.r_[np.linspace(0, 1, 1001), 2, 7]  # the long gaps need the full order again
    force = np.random.default_rng(1).normal(size=len(times))
    curves = {"f": (times, force, between)}
    scenario = stickslip.from_equations({"v": "f(t) - v"}, {"v": 0}, curves=curves, t_end=7)
    summary = stickslip.simulate(scenario, solver="event", check=False).summary()
    slopes, v = np.diff(force) / np.diff(times) * (between == "linear"), 0.0
    for h, f, slope in zip(np.diff(times), force, slopes, strict=False):
        v += (v - f + slope) * np.expm1(-h) + slope * h
    assert summary["state"]["v"] == pytest.approx(v, rel=1e-12)
    assert summary["steps"] < 1030
