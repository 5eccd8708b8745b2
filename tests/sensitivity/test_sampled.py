"""Global indices and uncertainty against cases with known values."""

import json
from math import log, pi

import numpy as np
import pytest
import xarray as xr

import stickslip
from stickslip.cli.app import main
from stickslip.experiments.loading import from_tables

SHOT = stickslip.load("three-cushion").with_settings(solver="event")
STUN = from_tables(
    {"model": "carom", "balls": {"white": {"position": [0.2, 0.7], "velocity": [0.7, 0.0]}}}
).with_settings(solver="event")


def integral_of(rate, start=0):
    tables = {
        "t_end": 1.0,
        "solver": {"name": "event"},
        "parameters": {"a": 1, "b": 1, "c": 1},
        "initial": {"mode": "only", "state": {"x": start}},
        "modes": {"only": {"flow": {"x": rate}}},
    }
    return from_tables(tables)


def assert_within_intervals(study, output, name, known):
    found = study.to_dataset().sel(output=output)
    assert (abs(found[name] - known) <= found[f"{name}_interval"] + 1e-12).all()
    assert (found[f"{name}_interval"] < 0.1).all()


def test_sobol_indices_of_the_ishigami_function():
    scenario = integral_of("sin(a) + 7*sin(b)^2 + c^4*sin(a)/10")
    study = stickslip.sensitivity(
        scenario, method="sobol", vary=dict.fromkeys("abc", (-pi, pi)), samples=2048
    )
    a, b, ac = (1 + pi**4 / 50) ** 2 / 2, 49 / 8, 8 * pi**8 / 22500
    variance = a + b + ac
    assert_within_intervals(study, "x", "first_order", np.array([a, b, 0]) / variance)
    assert_within_intervals(study, "x", "total", np.array([a + ac, b, ac]) / variance)
    assert study["deviation"].item() == pytest.approx(variance**0.5, rel=0.01)


def test_sobol_indices_of_a_stun_shot():
    def variance_of_the_inverse(low, high):
        return 1 / (low * high) - (log(high / low) / (high - low)) ** 2

    vary = {"mu_slide": (0.1, 0.3), "mu_roll": (0.009, 0.011), "mu_spin": "10%"}
    study = stickslip.sensitivity(STUN, method="sobol", vary=vary, outputs="white.x")
    slide = (12 / 49) ** 2 * variance_of_the_inverse(0.1, 0.3)
    roll = (25 / 98) ** 2 * variance_of_the_inverse(0.009, 0.011)
    for name in ("first_order", "total"):
        assert_within_intervals(study, "white.x", name, np.array([slide, roll, 0]) / (slide + roll))


def test_morris_effects_are_slopes_times_ranges():
    vary = {"a": (0, 1), "b": (0, 2), "c": (0, 1)}
    study = stickslip.sensitivity(integral_of("3*a - b + c^2"), method="morris", vary=vary)
    assert study["mu"][0, :2].to_numpy() == pytest.approx([3, -2])
    assert study["mu_star"][0, :2].to_numpy() == pytest.approx([3, 2])
    assert study["sigma"][0].to_numpy() == pytest.approx([0, 0, 1 / 3], abs=0.02)


def test_the_solvers_error_is_that_of_the_method():
    options = {"method": "uncertainty", "samples": 4, "vary": {"a": "1%"}}
    study = stickslip.sensitivity(integral_of("a*x", 1), **options, solver="euler", step=0.1)
    assert study["solver_error"].item() == pytest.approx(np.e - 1.1**10, rel=0.2)


def test_the_share_of_runs_that_reach_the_cushion():
    reaching = 25 / 98 / ((2.84 - 0.03075 - 0.2) * 9.81 / 0.7**2 - 12 / (49 * 0.2))
    study = stickslip.sensitivity(STUN, method="uncertainty", vary={"mu_roll": (0.004, 0.008)})
    sequences = study["sequences"]
    assert sequences["events"].to_numpy().tolist() == ["none", "cushion_hit(white)"]
    assert sequences["share"][1] == pytest.approx((reaching - 0.004) / 0.004, abs=2e-3)
    assert (sequences["low"] < sequences["share"]).all()
    assert ((study["runs/sequence"] == 1) == (study["runs/mu_roll"] < reaching)).all()


def test_the_chance_of_scoring_is_that_of_the_runs_one_by_one():
    vary = {"white.direction_deg": "normal:5.9:0.2"}
    study = stickslip.sensitivity(SHOT, method="uncertainty", vary=vary, samples=64)
    shots = (SHOT.with_values({n: x}) for n in vary for x in study["runs"][n].to_numpy())
    scored = [SHOT.judge(stickslip.simulate(s).motion.sequence())["three_cushion"] for s in shots]
    assert 0 < study["chances/chance"].sel(verdict="three_cushion") == np.mean(scored) < 1


def test_failed_runs_are_left_out_and_too_many_are_an_error():
    blow_up = integral_of("a*x^2", 1)
    study = stickslip.sensitivity(blow_up, method="uncertainty", vary={"a": (-2, 2)}, samples=16)
    assert study.attrs["samples_used"] == 12
    assert study["sequences/events"][1] == "failed"
    with pytest.raises(stickslip.StickslipError, match=r"only 0 of 4 samples.*a = "):
        stickslip.sensitivity(blow_up, method="uncertainty", vary={"a": (2, 3)}, samples=4)


@pytest.mark.parametrize("method", ["sobol", "morris"])
def test_the_seed_decides_everything(method):
    first, again, other = (
        stickslip.sensitivity(STUN, "mu_roll,g", method=method, samples=4, seed=seed, workers=n)
        for seed, n in ((0, 1), (0, 2), (1, 1))
    )
    xr.testing.assert_identical(first, again)
    assert not first["runs"].equals(other["runs"])


@pytest.mark.parametrize(
    ("method", "key", "heading"),
    [
        ("local", "gradient", "elasticity"),
        ("sobol", "total", "first_order"),
        ("morris", "mu_star", "sigma"),
        ("uncertainty", "quantiles", "Chance of three_cushion"),
    ],
)
def test_the_command(method, key, heading, tmp_path, capsys):
    words = ["sensitivity", "three-cushion", "--solver=event", "--wrt=mu_roll,mu_slide"]
    words += ["--output=red.x", f"--method={method}", *["--samples=4"] * (method != "local")]
    assert main([*words, "--json", "--out", str(tmp_path / "a.h5")]) == 0
    printed = json.loads(capsys.readouterr().out)[key]["red.x"]
    stored = stickslip.open_study(tmp_path / "a.h5")
    assert list(printed.values()) == stored[key].sel(output="red.x").to_numpy().tolist()
    assert stickslip.rerun(tmp_path / "a.h5").identical
    assert main([*words, "--out", str(tmp_path / "b.h5")]) == 0
    assert heading in capsys.readouterr().out
    assert list(tmp_path.glob("b-*.png"))


def test_the_bootstrap_counts_against_the_memory():
    decay = stickslip.from_equations({"x": "-k*x"}, {"x": 1}, parameters={"k": 1}, t_end=1)
    with pytest.raises(stickslip.ScenarioError, match="do not fit in memory"):
        stickslip.sensitivity(decay, method="sobol", samples=2**20)
