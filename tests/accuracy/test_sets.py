"""compare and converge over a set of problems."""

import json
from dataclasses import replace

import numpy as np
import pytest

import stickslip
from stickslip import Multistep, ScenarioError, from_equations
from stickslip.cli.app import main

BASHFORTH = Multistep([0, -1, 1], [-1 / 2, 3 / 2, 0], "bashforth")


@pytest.fixture(scope="module")
def hybrid():
    return stickslip.problem_set("hybrid")


@pytest.fixture(scope="module")
def by_event(hybrid):
    return stickslip.compare(hybrid, "event")


def test_the_named_set_has_closed_forms(by_event, grounded):
    assert grounded(by_event)["reference"] == [
        "The reference is a closed form on belt, coulomb, sliding, spike, stop and wall."
    ]


@pytest.mark.parametrize("problem", ["belt", "coulomb", "sliding", "spike", "stop", "wall"])
def test_event_follows_each_closed_form(by_event, problem):
    assert by_event["runs"]["error"].sel(problem=problem).item() < 1e-12


def test_a_set_is_stored_drawn_and_repeated_with_its_own_methods(hybrid, grounded, tmp_path):
    problems, seen = [hybrid["wall"], hybrid["spike"]], []
    study = stickslip.converge(
        problems, [BASHFORTH, "verlet"], step=[0.04, 0.02, 0.01], progress=lambda *n: seen.append(n)
    )
    assert (seen[0], seen[-1]) == ((0, 12), (12, 12))
    assert grounded(study)["order"] == [
        "bashforth shows the theory's order 2 on wall; order 1.88 on spike.",
        "verlet shows the theory's order 2 on wall; "
        "no order on spike (too few runs gave a result).",
    ]
    assert [len(figure.axes) for figure in stickslip.plot(study).values()] == [2, 2]
    for number, part in enumerate((study, study["problems/wall"])):
        stickslip.save_study(part, tmp_path / f"{number}.h5")
        assert stickslip.rerun(tmp_path / f"{number}.h5").identical


def test_the_command_takes_several_scenarios(tmp_path, capsys):
    sources, path = ["bouncing-ball", "braking-car"], str(tmp_path / "set.h5")
    assert main(["compare", *sources, "--solver", "rk45", "--json", "--out", path]) == 0
    printed = json.loads(capsys.readouterr().out)["problems"]
    assert [own["solvers"]["rk45"]["event_count"] for own in printed.values()] == [6, 1]
    assert "The file of braking-car" in stickslip.report(path).html


def test_sets_that_cannot_be_studied_say_why(hybrid):
    with pytest.raises(ScenarioError, match="hybrid"):
        stickslip.problem_set("hybird")
    with pytest.raises(ScenarioError, match="0 problems"):
        stickslip.compare([])
    with pytest.raises(ScenarioError, match="without a /"):
        stickslip.compare({"a/b": hybrid["wall"]})
    with pytest.raises(ScenarioError, match="not a Scenario"):
        stickslip.compare(["pendulum"])
    with pytest.raises(ScenarioError, match="final"):
        stickslip.converge(hybrid, error="finale")


def test_problems_of_one_name_are_numbered():
    decay = from_equations({"x": "-x"}, {"x": 1}, t_end=1, name="decay")
    study = stickslip.compare([decay, decay], "euler", step=0.5)
    assert list(study["problems"].children) == ["decay-1", "decay-2"]


def test_a_run_may_slip_early_where_the_reference_slips_at_the_very_end():
    belt = replace(stickslip.problem_set("hybrid")["belt"], t_end=4 + 1.5 * np.pi)
    study = stickslip.converge(belt, "heun", step=[0.1, 0.05, 0.025])
    assert study["orders"]["order"].item() == pytest.approx(2, abs=0.1)
