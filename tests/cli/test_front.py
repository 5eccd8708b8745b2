"""The commands run, list, new, equations and rerun, and what all commands share."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import stickslip
from stickslip.cli.app import COMMANDS, main
from stickslip.cli.options import print_json
from stickslip.experiments import catalogue
from stickslip.storage.claims import claim

BLOW_UP = 't_end = 2\n[initial.state]\ny = 1\n[modes.a.flow]\ny = "y^2"\n'
SHOT = ("run", "three-cushion", "--solver", "event")


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(*words):
        return main(words), *capsys.readouterr()

    return call


def test_json_is_the_summary_of_the_stored_run(cli):
    status, out, _ = cli(*SHOT, "--set", "mu_roll=.02", "--out", "a.h5", "--json")
    run = stickslip.open_run("a.h5")
    assert (status, json.loads(out)) == (0, run.summary())
    assert run.record.parameters["mu_roll"] == 0.02


def test_the_verdict_is_printed_and_no_result_is_overwritten(cli):
    assert "Three cushion: yes" in cli(*SHOT)[1]
    first = Path("results/three-cushion-event.h5")
    before = first.read_bytes()
    assert "three-cushion-event-2.h5" in cli(*SHOT, "--set", "t_end=0.1")[1]
    assert cli(*SHOT, "--out", str(first))[0] == 2
    assert first.read_bytes() == before
    assert cli(*SHOT, "--set", "t_end=0.1", "--out", str(first), "--force")[0] == 0
    assert stickslip.open_run(first).summary()["t"] == 0.1


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["run", "nothing.toml"], "no such file"),
        ([*SHOT, "--set", "mu_rol=1"], "Did you mean mu_roll"),
        ([*SHOT, "--set", "mu_roll=0,02"], "give a number"),
        ([*SHOT, "--set", "mu_roll"], "NAME=VALUE"),
        ([*SHOT, "--rtol", "tight"], "--rtol"),
        ([*SHOT, "--rtol", "nan"], "rtol is nan"),
        ([*SHOT, "--solver", "rk54"], "Did you mean rk"),
        ([*SHOT, "--out", "."], "is a folder"),
        (["rerun", "nothing.h5"], "no such file"),
        (["new", "a", "--from", "equation"], "Did you mean equations"),
        (["rnu"], "No such command"),
        ([*SHOT, "--solver", "ode45"], "--solver: ode45 is not a solver"),
        ([*SHOT, "extra"], "(extra). See stickslip run --help."),
        (["run", "pool"], 'It is a preset: write model = "carom" and preset = "pool"'),
        (["run", "rigid"], 'It is a model: write model = "rigid"'),
        (["run", "zzz"], "choose a name from stickslip list"),
        (["plot", "belt"], "must be run first"),
        (["run", "die", "--set", "walls.table.friction=grip"], "goes under [constants]"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(cli, words, complaint):
    status, out, err = cli(*words)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert complaint in err


@pytest.mark.parametrize("name", ["rk54", "\u00e9vent", "x" * 300], ids=["typo", "accent", "long"])
def test_an_unknown_solver_is_refused_before_a_file_is_named_after_it(cli, name):
    Path("a.toml").write_text(f'solver.name = "{name}"\n{BLOW_UP}', encoding="utf-8")
    status, _, err = cli("run", "a.toml")
    assert status == 2
    assert err.startswith(f"a.toml: solver.name: {name} is not a solver.")
    assert os.listdir() == ["a.toml"]


def test_a_scenario_and_its_result_are_told_apart(cli):
    Path("a.toml").write_text(BLOW_UP)
    assert cli("run", "a.toml", "--set", "t_end=0.1", "--out", "a.h5")[0] == 0
    assert "a.h5: this is a stored result; give its scenario" in cli("compare", "a.h5")[2]
    assert "A scenario must be run first" in cli("plot", "a.toml")[2]


def test_a_run_that_is_named_like_a_table_says_how_to_get_one(cli):
    status, _, err = cli(*SHOT, "--out", "a.csv")
    assert (status, Path("a.csv").exists()) == (2, False)
    assert "stickslip export" in err


def test_a_flag_without_effect_is_refused(cli):
    Path("a.toml").write_text('solver.name = "rk4"\n' + BLOW_UP)
    words = ("--set", "t_end=0.5", "--step", "0.1", "--rtol", "0.1", "--events", "step-end")
    status, _, err = cli("run", "a.toml", *words)
    assert (status, err.count("\n")) == (2, 1)
    assert "rk4 takes a fixed step, so it would ignore --rtol" in err


def test_a_solver_failure_gets_status_1_and_keeps_the_run_so_far(cli):
    Path("a.toml").write_text(BLOW_UP)
    status, out, err = cli("run", "a.toml", "--json", "--out", "a.h5")
    assert (status, err.count("\n"), json.loads(out)["status"]) == (1, 1, "failed")
    assert stickslip.open_run("a.h5").at(0.5)["y"].item() == pytest.approx(2, rel=1e-4)


@pytest.mark.parametrize("template", ["three-cushion", "equations"])
def test_a_new_scenario_runs_and_reruns(cli, template):
    assert cli("new", "mine", "--from", template)[0] == 0
    assert cli("new", "mine")[0] == 2
    assert cli("run", "mine.toml", "--solver", "event", "--out", "a.h5")[0] == 0
    Path("mine.toml").unlink()
    assert cli("rerun", "a.h5")[:2] == (0, "a.h5 matches, bit for bit.\n")
    status, out, _ = cli("rerun", "a.h5", "--set", "g=9", "--json")
    assert (status, json.loads(out)["matches"]) == (1, False)


def test_the_defaults_in_a_new_scenario_can_be_uncommented(cli):
    cli("new", "mine")
    path = Path("mine.toml")
    path.write_text(path.read_text().replace("# mu_slide = 0.2", "mu_slide = 0.3"))
    assert stickslip.load(path).parameters["mu_slide"] == 0.3


def test_list_equations_and_help(cli):
    assert json.loads(cli("list", "--json")[1])["scenarios"].keys() == catalogue.entries().keys()
    Path("a.toml").write_text(BLOW_UP)
    assert "y' = y**2" in cli("equations", "a.toml")[1]
    assert r"\dot{y} = y^{2}" in cli("equations", "a.toml", "--latex")[1]
    assert all(name in cli()[1] for name in COMMANDS)


def test_json_stays_valid_with_numbers_that_are_not_finite(capsys):
    print_json({"a": [float("nan"), float("-inf"), 1.5]})
    assert json.loads(capsys.readouterr().out) == {"a": [None, None, 1.5]}


def test_help_imports_no_heavy_library():
    code = (
        "import sys; from stickslip.cli.app import main; main(['--help']);"
        "print({'sympy', 'numba', 'xarray', 'matplotlib', 'scipy', 'pandas'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.endswith("set()\n")


def test_a_terminal_without_the_letters_still_gets_the_result(tmp_path):
    command = [sys.executable, "-m", "stickslip.cli", *SHOT]
    plain = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run(command, cwd=tmp_path, env=plain, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "ball_hit" in done.stdout


def test_a_name_that_another_command_will_write_to_is_left_to_it(cli):
    first = Path("results/three-cushion-event.h5")
    with claim(first):
        assert "three-cushion-event-2.h5" in cli(*SHOT)[1]
        status, _, error = cli(*SHOT, "--out", str(first))
    assert (status, "another command is writing" in error) == (2, True)
    assert str(first) in cli(*SHOT)[1]
    assert len(list(first.parent.iterdir())) == 2


def test_ctrl_c_says_that_it_stopped(cli, monkeypatch):
    def interrupted(_):
        raise KeyboardInterrupt

    monkeypatch.setattr("stickslip.experiments.simulation.simulate", interrupted)
    status, _, error = cli(*SHOT)
    assert (status, "stopped" in error) == (130, True)
