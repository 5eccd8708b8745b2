import json

import h5py
import numpy as np
import pytest
import xarray as xr

import stickslip
from stickslip.cli.app import main
from stickslip.experiments.loading import from_tables

BALL = stickslip.load("bouncing-ball").with_settings(solver="event")
SHOT = stickslip.load("three-cushion").with_settings(solver="event")


def one_mode(flow, initial, **parameters):
    tables = {
        "t_end": 1.0,
        "solver": {"name": "event"},
        "parameters": parameters,
        "initial": {"mode": "only", "state": initial},
        "modes": {"only": {"flow": flow}},
    }
    return from_tables(tables)


def test_a_grid_unstacks_to_the_closed_form():
    vary = {"g": "1:2:3", "height": [4.0, 5.0]}
    study = stickslip.sweep(BALL.with_values({"v": 0}), vary, outputs="energy=v^2/2 + g*y")
    grid = study["runs"].to_dataset().set_index(run=["g", "height"]).unstack("run")
    assert grid["y"].sel(g=1, height=5) == pytest.approx(5 - 3**2 / 2)
    bounced = grid["event_count"] > 0
    assert bounced.to_numpy().tolist() == [[True, False], [True, True], [True, True]]
    xr.testing.assert_allclose(grid["energy"], grid["g"] * grid["height"] * 0.64**bounced)


def test_a_file_holds_what_memory_does_and_each_row_is_that_run(tmp_path):
    path = tmp_path / "sweep.h5"
    options = {"vary": {"mu_slide": "20%", "white.y": "1%"}, "samples": 20, "keep_events": True}
    memory = stickslip.sweep(SHOT, **options, workers=1)
    with stickslip.sweep(SHOT, **options, workers=3, out=path) as stored:
        xr.testing.assert_identical(stored.load(), memory)
    assert [file.name for file in tmp_path.iterdir()] == ["sweep.h5"]
    with h5py.File(path) as file:
        assert file["runs/x"].shape == (20, 3)
    row = memory["runs"].isel(run=13)
    run = stickslip.simulate(SHOT.with_values({n: row[n].item() for n in options["vary"]}))
    assert row["x"].sel(body="red") == pytest.approx(run.summary()["state"]["red.x"], abs=1e-12)
    assert row["three_cushion"] == SHOT.judge(run.motion.sequence())["three_cushion"]
    events = memory["events"].isel(event=(memory["events/run"] == 13).to_numpy())
    for name in ("time", "name", "bodies"):
        assert (events[name].to_numpy() == run.events[name].to_numpy()).all()
    assert stickslip.rerun(path).identical


def test_runs_without_a_result_are_marked_rows():
    blow_up = one_mode({"x": "x^2/k"}, {"x": 1}, k={"value": 1, "low": 0})
    vary = {"x": [0.5, 2.0, 0.5], "k": [1.0, 1.0, -1.0]}
    runs = stickslip.sweep(blow_up, vary, design="rows", outputs="one=1")["runs"]
    assert runs["status"].to_numpy().tolist() == ["finished", "failed", "invalid"]
    assert runs["initial.x"].to_numpy().tolist() == vary["x"]
    np.testing.assert_allclose(runs["x"], [1, np.nan, np.nan])
    np.testing.assert_allclose(runs["one"], [1, np.nan, np.nan])


def test_users_names_do_not_displace_the_sweeps_own():
    scenario = one_mode({"x": "status"}, {"x": 0}, status=1)
    runs = stickslip.sweep(scenario, {"status": [2.0, 3.0]})["runs"]
    assert runs["status"].to_numpy().tolist() == ["finished"] * 2
    np.testing.assert_allclose(runs["x"], runs["initial.status"])


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"vary": {}}, "nothing varies"),
        ({"design": "lhs"}, "needs --samples"),
        ({"design": "grid", "samples": 4}, "takes no --samples"),
        ({"design": "sobel"}, "Did you mean sobol"),
        ({"samples": 0}, "whole number"),
        ({"samples": 10**9}, "do not fit in memory"),
        ({"vary": {"e": "0:1:1e6", "g": "0:1:1e6"}}, "the limit is"),
        ({"vary": {"e": [0.5], "g": [1, 2]}, "design": "rows"}, "one length"),
        ({"workers": 0}, "workers is 0"),
        ({"outputs": "y=2*v"}, "another name"),
        ({"outputs": "status=2*v"}, "another name"),
        ({"solver": "evnt"}, "event"),
    ],
)
def test_refusals(options, complaint):
    with pytest.raises(stickslip.ScenarioError, match=complaint):
        stickslip.sweep(BALL, **{"vary": {"e": [0.5, 0.6]}, **options})


def test_the_command_says_why_a_row_failed(tmp_path, capsys):
    rows, out = tmp_path / "rows.csv", tmp_path / "out.h5"
    rows.write_text("E;Height\n0,8;1\n1,5;1\n")
    words = ["sweep", "bouncing-ball", "--rows", str(rows), "--out", str(out), "--json"]
    assert main([*words, "--solver", "event"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["status"] == {"finished": 1, "invalid": 1}
    assert "run 1" in result["first_failure"]
    assert "at most 1" in result["first_failure"]


@pytest.mark.parametrize(("vary", "name"), [({"g": [9, 10]}, "maps"), ({}, "scatter")])
def test_figures(vary, name):
    figure = stickslip.plot(stickslip.sweep(BALL, {"e": "0.7:0.9:3", **vary}))[name]
    assert "e" in {axes.get_xlabel() for axes in figure.axes}


def test_any_name_of_a_ball_labels_the_runs(tmp_path):
    name = "<b>cue ball</b>"
    ball = {"position": [1, 1], "strike": {"speed": 1}}
    shot = from_tables({"model": "carom", "balls": {name: ball}}).with_settings(solver="event")
    vary, path = {f"{name}.speed": [1, 2]}, tmp_path / "a.h5"
    with stickslip.sweep(shot, vary, outputs=["t/2"], out=path) as study:
        for tree in (study, stickslip.open_study(path)):
            runs = tree["runs"].to_dataset()
            assert runs.coords["<b>cue ball<%2Fb>.speed"].values.tolist() == [1, 2]
            assert (2 * runs["t%2F2"] == runs["t"]).all()
    assert stickslip.plot(path)["scatter"].axes[-1].get_xlabel() == f"{name}.speed (m/s)"


def test_values_within_their_error_are_ties_in_a_rank_correlation():
    flow = {"x": "min(a, 2) + 1e-13*a"}
    ramp = stickslip.from_equations(flow, {"x": 0}, parameters={"a": 1}, t_end=1)
    study = stickslip.sweep(ramp, {"a": [1, 2, 3, 4, 5, 6]}, workers=1)
    ties = np.corrcoef(range(6), [0, 3, 3, 3, 3, 3])[0, 1]
    told = f"(rank correlation {ties:.2f}, with values too close to tell apart as ties)"
    assert told in stickslip.findings(study)[1]
    study = stickslip.sweep(ramp, {"a": "1:2:5"}, workers=1)
    assert "(rank correlation 1)" in stickslip.findings(study)[1]
