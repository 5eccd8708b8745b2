import json
from dataclasses import replace
from pathlib import Path

import pytest

import stickslip
from stickslip import ScenarioError
from stickslip.cli.app import main
from stickslip.experiments.loading import from_tables

KICKED = {
    "t_end": 5,
    "initial": {"state": {"x": 0, "entries": 0}},
    "modes": {"main": {"flow": {"x": "-x"}, "entry": {"entries": "entries + 1"}}},
    "timed": [{"at": 0, "every": 1, "name": "kick", "reset": {"x": "x + 1"}}],
}


def assert_joins(first, second, whole, tolerance):
    parts, unbroken = (first.summary(), second.summary()), whole.summary()
    events = parts[0]["events"] + parts[1]["events"]
    assert [e["name"] for e in events] == [e["name"] for e in unbroken["events"]]
    assert parts[1]["state"] == pytest.approx(unbroken["state"], abs=tolerance)
    assert (parts[1]["modes"], second.verdicts) == (unbroken["modes"], whole.verdicts)


@pytest.mark.parametrize(
    ("name", "solver", "until"),
    [
        ("bouncing-ball", "event", "bounce:3"),
        ("bouncing-ball", "rk45", "bounce"),
        ("shaken-block", "event", "slip:2"),
        ("three-cushion", "event", "cushion_hit:2"),
        ("incline", "event", None),
        ("cradle", "event", None),
    ],
)
def test_a_stored_run_goes_on_like_an_unbroken_one(name, solver, until, tmp_path):
    scenario = stickslip.load(name).with_settings(solver=solver)
    whole = stickslip.simulate(scenario)
    part = scenario if until else replace(scenario, t_end=0.37 * whole.motion.t)
    first = stickslip.simulate(part, until=until)
    first.save(tmp_path / "first.h5")
    second = stickslip.open_run(tmp_path / "first.h5").resume(scenario.t_end)
    assert_joins(first, second, whole, 1e-7)
    assert second.summary() == first.resume(scenario.t_end).summary()
    second.save(tmp_path / "second.h5")
    assert stickslip.rerun(tmp_path / "second.h5").identical


@pytest.mark.parametrize("pause", [2, 2.5])
def test_neither_a_timed_event_nor_an_entry_happens_twice(pause):
    first = stickslip.simulate(from_tables({**KICKED, "t_end": pause}))
    assert_joins(first, first.resume(t_end=5), stickslip.simulate(from_tables(KICKED)), 1e-8)


def test_the_command_goes_on_with_another_parameter(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["run", "bouncing-ball", "--until", "bounce", "--out", "ball.h5"]) == 0
    capsys.readouterr()
    assert main(["run", "ball.h5", "--set", "e=0.5", "--until", "bounce", "--json"]) == 0
    speed = json.loads(capsys.readouterr().out)["state"]["v"]
    assert speed == pytest.approx(0.5 * 0.8 * (2 * 9.81) ** 0.5)
    assert main(["run", "ball.h5", "--set", "t_end=0.1"]) == 2
    assert "give a t_end beyond" in capsys.readouterr().err


def test_a_run_of_the_first_version_goes_on():
    old = stickslip.open_run(Path(__file__).parents[1] / "storage/format-1/run.h5")
    assert old.resume(t_end=old.motion.t + 1).summary()["state"] == pytest.approx(
        old.summary()["state"]
    )


def test_a_python_model_is_asked_for(tmp_path):
    scenario = stickslip.from_equations({"x": 1}, {"x": 0}, t_end=1)
    stickslip.simulate(scenario).save(tmp_path / "run.h5")
    run = stickslip.open_run(tmp_path / "run.h5")
    with pytest.raises(ScenarioError, match="scenario="):
        run.resume(2)
    assert run.resume(2, scenario=scenario).summary()["state"]["x"] == pytest.approx(2)
