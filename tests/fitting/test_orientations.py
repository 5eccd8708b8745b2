"""A thrown ball that turns, against the closed form of its flight under a drag on its spin."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

import stickslip
from stickslip.cli.app import main
from stickslip.experiments.fitting.problem import Problem
from stickslip.experiments.fitting.series import state_units
from stickslip.storage.tracks import read_tracks

BALL = """
model = "rigid"
t_end = 1
parameters = { drag_angular = 0.002 }
bodies.ball = { mass = 1, inertia = [0.01, 0.01, 0.01] }
"""
G, DECAY = 9.6, 0.5
TRUTH = {"g": G, "drag_angular": 0.01 * DECAY}
QUATERNION = ["qw", "qx", "qy", "qz"]


def throw(seed):
    """Each throw has a start and a clock of its own, and turns more than once."""
    random, t = np.random.default_rng(seed), np.linspace(0, 1, 40)
    start, velocity, spin = random.normal(size=(3, 3)) * [[1], [1], [8]]
    turned = Rotation.from_rotvec(np.outer((1 - np.exp(-DECAY * t)) / DECAY, spin))
    columns = [
        start + np.outer(t, velocity) - np.outer(t**2 / 2, [0, 0, G]),
        (Rotation.from_quat(random.normal(size=4)) * turned).as_quat()[:, [3, 0, 1, 2]],
        velocity - np.outer(t, [0, 0, G]),
        np.outer(np.exp(-DECAY * t), spin),
    ]
    names = [*"xyz", *QUATERNION, "vx", "vy", "vz", "w1", "w2", "w3"]
    return pd.DataFrame(np.hstack(columns), columns=names).assign(t=t - seed, recording=seed)


@pytest.fixture(scope="module")
def ball(tmp_path_factory):
    path = tmp_path_factory.mktemp("ball") / "ball.toml"
    path.write_text(BALL)
    return stickslip.load(path)


def predicted(ball, tracks):
    study = stickslip.fit(ball.with_values(TRUTH), tracks, from_first_sample=True)
    return study["shots"].to_dataset().isel(shot=0)


def test_the_command_calibrates_on_quaternions_of_any_sign_and_length(ball, tmp_path, capsys):
    tracks = pd.concat([throw(seed) for seed in range(2)])
    tracks[QUATERNION] *= np.random.default_rng(0).choice([-1, 1, -1.1], (len(tracks), 1))
    tracks.to_csv(tmp_path / "throws.csv")
    (path := tmp_path / "ball.toml").write_text(BALL)
    words = ["--scenario", str(path), "--calibrate", "g,drag_angular", "--from-first-sample"]
    words += ["--hold-out", "2", "--out", str(tmp_path / "out"), "--json"]
    assert main(["fit", str(tmp_path / "throws.csv"), *words]) == 0
    summary = json.loads(capsys.readouterr().out)
    values = {name: row["value"] for name, row in summary["calibration"].items()}
    assert values == pytest.approx(TRUTH, rel=1e-5)
    assert summary["errors"]["held out"]["angle_deg"] < 1e-2
    end = stickslip.simulate(stickslip.load(summary["shots"][1]["scenario"])).summary()["state"]
    assert end["ball.z"] == pytest.approx(tracks.z.iloc[-1], abs=1e-4)


def test_the_errors_are_the_mean_distance_and_the_shorter_angle(ball):
    """The body seems to leap by 3 cm, and to turn by 300 degrees, which is 60 the other way."""
    tracks = throw(0)
    later, order = tracks.index[20:], ["qx", "qy", "qz", "qw"]
    tracks.loc[later, "x"] += 0.03
    for step, row in enumerate(later, 1):
        turn = Rotation.from_euler("z", min(300, 60 * step), degrees=True)
        tracks.loc[row, order] = (turn * Rotation.from_quat(tracks.loc[row, order])).as_quat()
    tracks.loc[1:, ["vx", "w1"]] = 99
    shot = predicted(ball, tracks)
    assert shot["distance"] == pytest.approx(0.03 / 2, rel=1e-4)
    assert shot["angle_deg"] == pytest.approx((60 + 120 + 180 + 120 + 16 * 60) / 40, rel=1e-4)


def test_derivatives_follow_the_sign_of_a_quaternion(ball):
    tracks = read_tracks(throw(0), state_units(ball))[0]
    (trial,) = Problem(ball, ("drag_angular",), 0, from_first_sample=True).trials(tracks)
    point = np.array([[0.1]])  # so far off that the simulated body falls turns behind
    ahead, behind = (trial.residuals(point + step, trial.samples) for step in (1e-5, -1e-5))
    slopes = trial.linearised(point, trial.samples)[1][:, 0]
    assert slopes == pytest.approx((ahead - behind) / 2e-5, rel=1e-3, abs=1e-3)


def test_a_study_from_first_samples_repeats_and_reports(ball, tmp_path):
    study = stickslip.fit(ball, throw(0), from_first_sample=True)
    stickslip.save_study(study, tmp_path / "fit.h5")
    assert stickslip.rerun(tmp_path / "fit.h5").identical
    assert "error of the orientation" in stickslip.report(tmp_path / "fit.h5").html


def test_a_cube_is_calibrated_through_its_impacts():
    cube = stickslip.load("cube-toss").with_settings(solver="event")
    run = stickslip.simulate(cube.with_values({"mu_slide": 0.25, "restitution": 0.22}))
    tracks = run.at(np.arange(0, 0.7, 0.02)).to_dataframe().reset_index()
    study = stickslip.fit(cube, tracks, calibrate="mu_slide,restitution", from_first_sample=True)
    assert study["calibration"]["value"].values == pytest.approx([0.25, 0.22], rel=1e-3)


@pytest.mark.parametrize(
    ("row", "columns", "value", "cause"),
    [(0, ["vx"], np.nan, "first sample, at t = 0, has no ball.vx"), (3, QUATERNION, 0, "is zero")],
)
def test_a_sample_that_cannot_serve_is_named(ball, row, columns, value, cause):
    tracks = throw(0)
    tracks.loc[row, columns] = value
    with pytest.raises(stickslip.ScenarioError, match=cause):
        predicted(ball, tracks)
