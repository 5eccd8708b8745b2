"""Records of friction: any column, any first guess, derived values, and a ranking of laws."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import stickslip
from stickslip.cli.app import main

TIMES = np.arange(301) / 10
BLOCK = """
t_end = 30
coordinates = ["x"]
lagrangian = "x_dot^2/2 - (t/10 - x)^2"
quantities = { pull = "2*(t/10 - x)" }
units = { pull = "N" }
[contacts.pad]
load = 1
slip = "x_dot"
friction = "kinetic"
"""
LAWS = {
    "coulomb": "[parameters]\nkinetic = 1",
    "static": 'static_friction = "static"\n[parameters]\nkinetic = 1\nstatic = 1.5',
    "viscous": 'static_friction = "static"\nviscous = "drag"\n'
    "[parameters]\nkinetic = 1\nstatic = 1.5\ndrag = 0.1",
}


def pulled(noise=0.01):
    """The closed form of stick and slip, with the coefficients 1 and 1.5."""
    w = np.sqrt(2)
    slip = 2 * (np.pi - np.arctan(2.5 * w)) / w
    s = (TIMES - 7.5) % (slip + 5)
    sliding = 1 + np.cos(w * s) / 2 + 0.2 / w * np.sin(w * s)
    pull = np.where(TIMES < 7.5, TIMES / 5, np.where(s < slip, sliding, 0.5 + (s - slip) / 5))
    friction = np.where((TIMES >= 7.5) & (s < slip), 1, pull)
    errors = np.random.default_rng(0).normal(0, noise, len(TIMES))
    return pd.DataFrame({"t": TIMES, "pull": pull + errors, "pad.friction": friction + errors})


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("laws")
    for name, keys in LAWS.items():
        (folder / f"{name}.toml").write_text(BLOCK + keys)
    return {name: folder / f"{name}.toml" for name in LAWS}


@pytest.mark.parametrize("start", [(0.6, 0.7), (0, 0), (100, 300)])
def test_a_quantity_is_fitted_from_any_start(files, start):
    block = stickslip.load(files["static"], dict(zip(("kinetic", "static"), start, strict=True)))
    study = stickslip.fit(block, pulled()[["t", "pull"]], calibrate="kinetic,static", workers=1)
    assert study["calibration"]["value"].values == pytest.approx([1, 1.5], abs=0.005)
    assert study["shots"]["noise"].item() == pytest.approx(0.01, rel=0.15)


@pytest.mark.slow
def test_the_force_of_a_rigid_contact_is_fitted(files):
    block = stickslip.load(files["static"], {"kinetic": 0.9})
    tracks = pulled()[["t", "pad.friction"]]
    study = stickslip.fit(block, tracks, calibrate="kinetic", between=(0, 10), population=2)
    assert study["calibration"]["value"].item() == pytest.approx(1, abs=0.005)
    assert study["samples"]["time"].max() == 10


def test_derived_intervals_are_those_of_linear_regression():
    parameters, quantities = {"a": 1, "b": 1, "c": 1}, {"y": "a*c + b*x"}
    line = stickslip.from_equations(
        {"x": 1}, {"x": 0}, parameters=parameters, quantities=quantities, t_end=1
    )
    y = 2 + 3 * TIMES + np.random.default_rng(1).normal(0, 0.1, len(TIMES))
    derive = ["a*c + 15*b", "a - c"]
    found = stickslip.fit(line, {"t": TIMES, "y": y}, calibrate="a,b,c", derive=derive)["derived"]
    assert found["value"][0] == pytest.approx(y.mean(), abs=2e-3)
    reach = (found["high"] - found["value"]).values
    assert reach == pytest.approx([1.97 * 0.1 / np.sqrt(len(y)), np.inf], rel=0.2)


@pytest.mark.slow
def test_a_model_that_does_not_suit_is_said_to_be_the_cause(files):
    tracks = {"t": TIMES, "pull": np.sin(5 * TIMES)}
    study = stickslip.fit(stickslip.load(files["coulomb"]), tracks, calibrate="kinetic")
    (warning,) = study["calibration"].attrs["warnings"].splitlines()
    assert "The model may not suit the tracks, or the search may have missed" in warning


@pytest.mark.slow
def test_the_command_ranks_laws_and_its_study_repeats(
    files, tmp_path, monkeypatch, capsys, grounded
):
    monkeypatch.chdir(tmp_path)
    pulled()[["t", "pull"]].to_csv("record.csv", index=False)
    words = [word for path in files.values() for word in ("--scenario", str(path))]
    words += ["--calibrate", "kinetic,static,drag", "--derive", "static - kinetic"]
    assert main(["fit", "record.csv", *words, "--population", "4", "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    worse = {Path(row["scenario"]).stem: row["worse"] for row in summary["ranking"]}
    assert worse == {"static": False, "viscous": False, "coulomb": True}
    assert summary["ranking"][0]["left_out"] == pytest.approx(0.01, rel=0.15)
    drop = summary["calibration"]["static - kinetic"]
    assert drop["low"] < 0.5 < drop["high"] < drop["low"] + 0.01
    assert "ball" not in summary["shots"][0]

    said = grounded(stickslip.open_study(summary["file"]))
    assert said["alike"][0].facts["simplest"] == "static.toml"
    assert said["residuals"][0].facts["ratio"].value == pytest.approx(1, abs=0.1)
    assert "shot" not in " ".join(stickslip.findings(summary["file"]))
    assert stickslip.rerun(summary["file"]).matches


@pytest.mark.slow
def test_recordings_that_are_held_out_rank_the_scenarios(files):
    tracks = pd.concat([pulled()[["t", "pull"]].assign(trial=n) for n in (1, 2)])
    laws = {name: stickslip.load(files[name]) for name in ("coulomb", "static")}
    study = stickslip.fit(laws, tracks, calibrate="kinetic", hold_out=2, population=2)
    ranking = study["ranking"].to_dataset()
    assert ranking.scenario.values.tolist() == ["static", "coulomb"]
    assert ranking.left_out[0] == pytest.approx(study["shots"]["rms"][1].item())
    assert "What each scenario predicts" in stickslip.report(study).html


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"derive": "kinetic*x"}, "depends on x; use only parameters"),
        ({"derive": "kinetik"}, "Did you mean kinetic"),
        ({"between": (40, 50)}, "the tracks run from 0 to 30"),
        ({"between": 3}, "between is 3"),
        ({"population": 1}, "population is 1"),
    ],
)
def test_a_refusal_names_the_cure(files, arguments, cause):
    with pytest.raises(stickslip.ScenarioError, match=cause):
        stickslip.fit(stickslip.load(files["static"]), pulled(), calibrate="kinetic", **arguments)
