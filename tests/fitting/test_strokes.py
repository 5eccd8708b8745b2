"""Strokes and table parameters are recovered from simulated tracks."""

import json
import tomllib
from math import dist
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import stickslip
from stickslip.cli.app import main
from stickslip.cli.fit import file_names
from stickslip.experiments.fit import EXAMPLE
from stickslip.experiments.fitting.intervals import Evidence, uncertainty
from stickslip.experiments.fitting.problem import Problem
from stickslip.experiments.fitting.strokes import QUANTITIES, placed
from stickslip.experiments.fitting.trial import Samples, Unknown
from stickslip.experiments.loading import from_tables
from stickslip.storage.tracks import read_tracks

R = 0.03075
TABLE = stickslip.load("three-cushion").with_settings(solver="event")
TRUTH = {"mu_slide": 0.17, "mu_roll": 0.008, "mu_spin": 0.01, "mu_ball": 0.07, "mu_cushion": 0.19}
STROKE = {"speed": 2.2, "direction_deg": 2.28, "side": -0.3, "height": 0.25}


def positions(run, times):
    """As a camera sees them: the balls lie still before the stroke."""
    held = run.at(np.maximum(times, run.motion.t_start))
    return held[["x", "y"]].assign_coords(time=times)


def recorded(stroke):
    """Tracks without noise. The second ball listed is struck, and hits the first."""
    balls = {
        "a": {"position": [2.0, 0.5]},
        "b $": {"position": [0.5, 0.5], "strike": stroke},
        "c": {"position": [1.0, 1.2]},
    }
    run = stickslip.simulate(from_tables({"model": "carom", "t_start": 100.13, "balls": balls}))
    assert ["a", "b $"] in [sorted(event["bodies"]) for event in run.summary()["events"]]
    frame = positions(run, np.arange(100, 106, 0.04)).to_dataframe().reset_index()
    return frame.rename(columns={"body": "ball", "time": "t"}).assign(shot="../../thin")


@pytest.fixture(scope="module")
def thin_hit():
    """The balls graze by 2 mm."""
    return recorded(STROKE)


def test_the_command_finds_a_thin_hit_and_writes_its_scenario(thin_hit, tmp_path, capsys):
    still = thin_hit[thin_hit.t < 100.1].assign(shot="still")
    pd.concat([thin_hit, still]).to_csv(tmp_path / "tracks.csv", index=False)
    folder = tmp_path / "deep" / "out"
    words = ["fit", str(tmp_path / "tracks.csv"), "--out", str(folder), "--json"]
    assert main(words) == 0
    shot, failed = json.loads(capsys.readouterr().out)["shots"]
    assert shot["ball"] == "b $"
    assert shot["values"] == pytest.approx(
        STROKE | {"t_start": 100.13, "elevation_deg": 0}, abs=1e-6
    )
    assert shot["forecast"] < 1e-4
    assert (failed["role"], failed["rms"]) == ("failed", None)
    assert "no ball moves" in failed["message"]

    assert {path.parent for path in tmp_path.rglob("*.*")} == {tmp_path, folder}
    assert Path(shot["overlay"]).read_bytes().startswith(b"\x89PNG")
    again = positions(stickslip.simulate(stickslip.load(shot["scenario"])), thin_hit.t.unique())
    assert again.to_dataframe().to_numpy() == pytest.approx(
        thin_hit[["x", "y"]].to_numpy(), abs=1e-5
    )
    assert main(words) == 2
    assert "--force" in capsys.readouterr().err


def test_derivatives_match_differences(thin_hit):
    (trial,) = Problem(TABLE, (), 0).trials(read_tracks(thin_hit, QUANTITIES)[0])
    point, steps = np.array([*STROKE.values(), 100.13, 0.2, *trial.guess[6:]]), 1e-7 * np.eye(12)
    ahead, behind = (trial.residuals(point + sign * steps, trial.samples) for sign in (1, -1))
    slopes = trial.linearised(point[None], trial.samples)[1][0]
    assert slopes == pytest.approx((ahead - behind) / 2e-7, rel=1e-4, abs=1e-4)


@pytest.mark.slow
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


def test_a_raised_cue_is_found_from_its_swerve():
    stroke = STROKE | {"direction_deg": -1.5, "elevation_deg": 8}
    found = stickslip.fit(TABLE, recorded(stroke))["shots"]["value"][0].to_series()
    assert found[[*stroke]].to_dict() == pytest.approx(stroke, abs=1e-4)


@pytest.mark.parametrize(("error", "shift"), [(0.0015, 0.0015), (0.005, 0.002)])
def test_a_start_moves_from_its_first_sample_by_two_millimetres_at_most(thin_hit, error, shift):
    tracks = thin_hit.copy()
    tracks.loc[0, "y"] += error
    fit = Problem(TABLE, (), 0, population=16).fit(read_tracks(tracks, QUANTITIES)[0])
    start = [fit.scenario.values[f"a.{axis}"] for axis in "xy"]
    assert dist(start, tracks.loc[0, ["x", "y"]]) <= 0.002
    assert start[1] == pytest.approx(0.5 + error - shift, abs=1e-4)


def test_a_forecast_sees_nothing_after_the_first_second(thin_hit):
    shifted = thin_hit.assign(x=thin_hit.x + 0.01 * (thin_hit.t > 101.13))
    forecast = Problem(TABLE, (), 0).forecast(read_tracks(shifted, QUANTITIES)[0])
    assert forecast == pytest.approx(0.01, rel=1e-3)


@pytest.mark.slow
def test_a_table_is_calibrated_where_the_tracks_tell_and_held_where_they_do_not():
    """A ball that meets neither a cushion nor another ball tells only of the cloth."""
    balls = {"white": {"position": [0.3, 0.7], "strike": {"speed": 0.7}}}
    shot = from_tables({"model": "carom", "balls": balls}).with_values(TRUTH)
    frame = stickslip.simulate(shot).at(np.arange(0, 5, 0.05))[["x", "y"]].to_dataframe()
    frame += np.random.default_rng(0).normal(0, 1e-4, frame.shape)
    study = stickslip.fit(TABLE, frame.reset_index(), calibrate="table")
    values = study["calibration"]["value"].to_series()
    assert values["mu_roll"] == pytest.approx(TRUTH["mu_roll"], rel=0.01)
    assert not {"g", "mass", "e_ball", "mu_cushion", "length"} & set(values.index)
    assert values["mu_slide"] == pytest.approx(TABLE.parameters["mu_slide"], rel=0.3)
    assert np.isfinite(study["calibration"]["high"]).all()


def test_a_shot_that_magnifies_everything_leaves_the_intervals_as_they_are():
    """A late thin hit multiplies the effects of the stroke and of a parameter alike."""
    random = np.random.default_rng(0)
    residuals, stroke, parameter = random.normal(size=(3, 100, 1))
    samples = Samples(np.arange(100.0), np.zeros((100, 1), int), residuals, np.ones(100))
    own, shared = [Unknown("speed", 1, 1)], [Unknown("mu_slide", 0.2, 0.2, low=0)]

    def upper_end(magnified):
        slopes = np.array([magnified * stroke, parameter + magnified * stroke])
        evidence = Evidence.of(residuals, slopes, own, samples)
        return uncertainty([evidence], shared, np.array([0.2])).high[0]

    assert upper_end(1e6) == pytest.approx(upper_end(1))
    assert upper_end(1) < 0.3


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
    tracks = pd.read_csv(EXAMPLE, comment="#").rename(columns=lambda own: own.split()[0])
    with pytest.raises(stickslip.ScenarioError, match=cause):
        stickslip.fit(TABLE, change(tracks))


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
