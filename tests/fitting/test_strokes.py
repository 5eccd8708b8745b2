"""Strokes and table parameters are recovered from simulated tracks."""

import json
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import stickslip
from stickslip.cli.app import main
from stickslip.cli.fit import file_names
from stickslip.experiments.fit import EXAMPLE
from stickslip.experiments.fitting.problem import Problem
from stickslip.experiments.fitting.strokes import QUANTITIES, placed
from stickslip.experiments.loading import from_tables
from stickslip.storage.tracks import read_tracks

R = 0.03075
TABLE = stickslip.load("three-cushion").with_settings(solver="event")
TRUTH = {"mu_slide": 0.17, "mu_roll": 0.008, "mu_spin": 0.01, "mu_ball": 0.07, "mu_cushion": 0.19}
STROKE = {"speed": 2.2, "direction_deg": 2.28, "side": -0.3, "height": 0.25}


@pytest.fixture(scope="module")
def thin_hit():
    """Tracks without noise. The second ball listed is struck, and grazes another by 2 mm."""
    balls = {
        "a": {"position": [2.0, 0.5]},
        "b $": {"position": [0.5, 0.5], "strike": STROKE},
        "c": {"position": [1.0, 1.2]},
    }
    run = stickslip.simulate(from_tables({"model": "carom", "t_start": 100.13, "balls": balls}))
    assert ["a", "b $"] in [sorted(event["bodies"]) for event in run.summary()["events"]]
    frame = run.at(np.arange(100, 106, 0.04))[["x", "y"]].to_dataframe().reset_index()
    return frame.rename(columns={"body": "ball", "time": "t"}).assign(shot="../../thin")


def test_the_command_finds_a_thin_hit_and_writes_its_scenario(thin_hit, tmp_path, capsys):
    still = thin_hit[thin_hit.t < 100.1].assign(shot="still")
    pd.concat([thin_hit, still]).to_csv(tmp_path / "tracks.csv", index=False)
    folder = tmp_path / "deep" / "out"
    words = ["fit", str(tmp_path / "tracks.csv"), "--out", str(folder), "--json"]
    assert main(words) == 0
    shot, failed = json.loads(capsys.readouterr().out)["shots"]
    assert shot["ball"] == "b $"
    assert shot["values"] == pytest.approx(STROKE | {"t_start": 100.13}, abs=1e-6)
    assert (failed["role"], failed["rms"]) == ("failed", None)
    assert "no ball moves" in failed["message"]

    assert {path.parent for path in tmp_path.rglob("*.*")} == {tmp_path, folder}
    assert Path(shot["overlay"]).read_bytes().startswith(b"\x89PNG")
    again = stickslip.simulate(stickslip.load(shot["scenario"])).at(thin_hit.t.unique())
    assert again[["x", "y"]].to_dataframe().to_numpy() == pytest.approx(
        thin_hit[["x", "y"]].to_numpy(), abs=1e-5
    )
    assert main(words) == 2
    assert "--force" in capsys.readouterr().err


def test_derivatives_match_differences(thin_hit):
    (trial,) = Problem(TABLE, (), 0).trials(read_tracks(thin_hit, QUANTITIES)[0])
    point, steps = np.array([*STROKE.values(), 100.13]), 1e-7 * np.eye(5)
    ahead, behind = (trial.residuals(point + sign * steps, trial.samples) for sign in (1, -1))
    slopes = trial.linearised(point[None], trial.samples)[1][0]
    assert slopes == pytest.approx((ahead - behind) / 2e-7, rel=1e-4, abs=1e-4)


def test_calibration_recovers_friction_within_its_intervals():
    study = stickslip.fit(TABLE, "synthetic-shots", shots="1,2,4", calibrate=TRUTH)
    found, truth = study["calibration"], np.array([*TRUTH.values()])
    assert found["value"].values == pytest.approx(truth, rel=0.02)
    assert ((found["low"] <= truth) & (truth <= found["high"])).all()
    assert (found["high"] - found["low"] < 0.04 * truth).all()
    assert found.attrs["warnings"] == ""
    assert study["shots"]["role"].values.tolist() == ["calibration", "calibration", "held out"]
    assert study["shots"]["rms"].max() < 0.0015
    preset = tomllib.loads(found.attrs["preset"])
    assert preset == {"model": "carom", "parameters": dict(zip(TRUTH, found["value"], strict=True))}


def test_balls_that_noise_puts_inside_are_moved_to_touch():
    centres = {"a": [R - 0.001, 0.5], "b": [3 * R - 0.002, 0.5], "c": [1.0, 1.0]}
    moved = placed({name: np.array(at) for name, at in centres.items()}, TABLE)
    expected = [[R, 0.5], [3 * R, 0.5], [1, 1]]
    assert np.array([*moved.values()]) == pytest.approx(np.array(expected), abs=1e-10)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda f: f.assign(x=1000 * f.x, y=1000 * f.y), "cannot be metres"),
        (lambda f: f.assign(x=f.y, y=f.x), "cannot be metres"),
        (lambda f: f.assign(x=f.x - 1.42, y=f.y - 0.71), "cannot be metres"),
        (lambda f: f.assign(x=f.x / 2.84, y=f.y / 1.42), "cannot be metres"),
        (lambda f: f.assign(t=(f.t * 25).round()), "give t in seconds"),
        (lambda f: f.assign(t=f.t * 1000), "give t in seconds"),
        (lambda f: f.drop(columns="ball"), "columns ball, t, x and y"),
        (lambda f: f.drop(columns="shot"), "in two places"),
    ],
)
def test_tracks_in_other_units_are_refused(change, cause):
    with pytest.raises(stickslip.ScenarioError, match=cause):
        stickslip.fit(TABLE, change(pd.read_csv(EXAMPLE, comment="#")))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"calibrate": "mu_rol"}, "Did you mean mu_roll"),
        ({"calibrate": "white.speed"}, "not a parameter that can be calibrated"),
        ({"shots": [77]}, "no shot 77"),
        ({"hold_out": 1}, "nothing to calibrate on"),
        ({"workers": 0}, "from 1 to"),
    ],
)
def test_bad_arguments_are_refused(arguments, cause):
    with pytest.raises(stickslip.ScenarioError, match=cause):
        stickslip.fit(TABLE, "synthetic-shots", **arguments)


def test_file_names_are_plain_and_distinct():
    shots = ["545600", "a/b", "A\\b", "..", "/etc/x", "preset", "NUL", "é" * 200]
    expected = ["545600", "a_b", "A_b-2", "shot", "_etc_x", "preset-2", "_NUL", "é" * 60]
    assert file_names(shots) == expected
