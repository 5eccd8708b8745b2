"""Any model against measured states. The tracks come from a damped oscillator's closed form."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import stickslip
from stickslip.cli.app import main

SPRING = """
t_end = 1
[parameters]
m = 1
k = { value = 4, unit = "N/m", low = 0 }
c = { value = 0.1, low = 0 }
idle = 1
[initial.state]
x = 1
v = 0
[units]
x = "m"
[modes.a.flow]
x = "v"
v = "-(k*x + c*v)/m"
"""
K, C, NOISE = 19.0, 0.3, 0.01
TIMES = np.linspace(0, 10, 201)


def swing(seed=0, start=1.0):
    rate = np.sqrt(K - C**2 / 4)
    x = np.exp(-C * TIMES / 2) * (np.cos(rate * TIMES) + C / (2 * rate) * np.sin(rate * TIMES))
    noise = np.random.default_rng(seed).normal(0, NOISE, len(TIMES))
    return pd.DataFrame({"t": TIMES, "x": start * x + noise})


@pytest.fixture(scope="module")
def spring(tmp_path_factory):
    path = tmp_path_factory.mktemp("spring") / "spring.toml"
    path.write_text(SPRING)
    return stickslip.load(path)


def test_a_far_guess_is_mended_and_the_interval_is_that_of_least_squares(spring):
    found = stickslip.fit(spring, swing(), calibrate="k,c")["calibration"]
    assert ((found["low"] < [K, C]) & (found["high"] > [K, C])).all()
    slopes = TIMES / 2 * np.exp(-C * TIMES / 2) * np.cos(np.sqrt(K) * TIMES)
    expected = 1.97 * NOISE / np.linalg.norm(slopes)
    assert (found["high"] - found["value"]).sel(parameter="c") == pytest.approx(expected, rel=0.2)


def test_outliers_and_a_bad_recording_hardly_pull(spring):
    swings = [swing(seed).assign(trial=seed) for seed in range(3)]
    swings[0].loc[::10, "x"] += 2
    swings[1]["x"] = np.cos(3 * TIMES)
    swings[2].loc[5::20, "x"] -= 3
    study = stickslip.fit(spring, pd.concat(swings), calibrate="k,c", hold_out=0)
    assert study["calibration"]["value"].values == pytest.approx([K, C], rel=0.01)


def test_parameters_that_the_tracks_cannot_tell_apart_are_named(spring):
    found = stickslip.fit(spring, swing(), calibrate="m,k,c,idle")["calibration"]
    first, second = found.attrs["warnings"].splitlines()
    assert "cannot tell m, k and c apart" in first
    assert "say little about idle" in second
    assert np.isinf(found["high"]).all()
    assert found["value"][1] / found["value"][0] == pytest.approx(K, rel=0.01)


def test_recordings_that_start_differently_are_pointed_out(spring):
    swings = pd.concat([swing(n, start).assign(trial=n) for n, start in enumerate((0.5, 2))])
    warnings = stickslip.fit(spring, swings, calibrate="c")["calibration"].attrs["warnings"]
    assert "add --from-first-sample, or --free x" in warnings


def test_the_command_frees_states_and_its_study_repeats(spring, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    swings = [swing(seed, start).assign(trial=seed) for seed, start in enumerate((0.5, -2))]
    pd.concat(swings).to_csv("swings.csv")
    Path(path := "spring.toml").write_text(SPRING)
    words = ["--scenario", path, "--free", "x", "--calibrate", "k", "--set", f"c={C}"]
    assert main(["fit", "swings.csv", *words, "--hold-out", "2", "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert [shot["values"]["x"] for shot in summary["shots"]] == pytest.approx([0.5, -2], abs=0.01)
    held = summary["shots"][1]
    assert summary["errors"]["held out"]["median"] == held["rms"]
    simulated = stickslip.simulate(stickslip.load(held["scenario"])).at(TIMES)["x"]
    assert np.sqrt(np.mean((simulated - swings[1].x) ** 2)) == pytest.approx(held["rms"])
    assert stickslip.load(path, {"preset": summary["preset"]}).model.name == "equations"

    Path("swings.csv").unlink()
    assert stickslip.rerun(summary["file"]).identical
    assert "held out" in stickslip.report(summary["file"]).html


@pytest.mark.parametrize(
    ("tracks", "arguments", "cause"),
    [
        (swing(), {}, "nothing is to be fitted"),
        (swing(), {"calibrate": "x"}, "with --free"),
        (swing(), {"calibrate": "k", "free": "k"}, "both free and calibrated"),
        (swing().assign(t=TIMES - 1), {"free": "k"}, "t_start=-1"),
        (swing().rename(columns={"x": "angle"}), {"free": "k"}, "such as x, v"),
    ],
)
def test_a_refusal_names_the_cure(spring, tracks, arguments, cause):
    with pytest.raises(stickslip.ScenarioError, match=cause):
        stickslip.fit(spring, tracks, **arguments)


@pytest.mark.parametrize("early", [-1e-9, 0, 1e-9])
def test_a_sample_at_an_impact_may_be_from_either_side_of_it(early):
    ball = stickslip.load("bouncing-ball")
    tracks = stickslip.simulate(ball, until="bounce:3").trajectory.to_dataframe()
    study = stickslip.fit(ball.with_values({"height": 1 - early}), tracks, free="e")
    assert study["shots"]["rms"].item() < 1e-7
    assert "little is left to explain" in stickslip.findings(study)[-1]
