"""The search for strokes, and the edits of the interactive table."""

import json
import tomllib
from dataclasses import replace

import numpy as np
import pytest

import stickslip
from stickslip.cli.app import main
from stickslip.experiments.loading import from_tables
from stickslip.experiments.shot import Shot
from stickslip.views.browser.session import Session

STROKE = ("speed", "direction_deg", "side", "height")


@pytest.fixture(scope="module")
def scenario():
    return stickslip.load("three-cushion").with_settings(solver="event")


@pytest.fixture(scope="module")
def found(scenario):
    return stickslip.aim(scenario, samples=3000, best=3)


def scores(scenario, values):
    return stickslip.simulate(scenario.with_values(values)).summary()["three_cushion"]


def test_every_stroke_scores_and_the_most_forgiving_is_first(scenario, found):
    assert found.sizes["rank"] == 3
    assert (np.diff(found["chance"]) <= 0).all()
    for rank in range(3):
        assert scores(scenario, {f"white.{name}": found[name].item(rank) for name in STROKE})


def test_the_chance_is_that_of_independent_trials(scenario, found):
    random, trials = np.random.default_rng(1), 300
    speed, direction, side, height = (found[name].item(0) for name in STROKE)
    frictions = ("mu_slide", "mu_roll", "mu_spin", "mu_ball", "mu_cushion")
    scored = 0
    for _ in range(trials):
        values = {name: scenario.parameters[name] * random.lognormal(0, 0.1) for name in frictions}
        values["white.speed"] = speed * random.lognormal(0, 0.05)
        values["white.direction_deg"] = random.normal(direction, 0.5)
        values["white.side"], values["white.height"] = random.normal([side, height], 0.05)
        grips = np.hypot(values["white.side"], values["white.height"]) < 0.573
        scored += grips and scores(scenario, values)
    assert scored / trials == pytest.approx(found["chance"].item(0), abs=0.11)


def test_a_search_is_stored_drawn_and_repeated(found, tmp_path):
    stickslip.save_study(found, tmp_path / "aim.h5")
    assert main(["rerun", str(tmp_path / "aim.h5")]) == 0
    titles = [
        axes.get_title("left") for axes in stickslip.plot(tmp_path / "aim.h5")["strokes"].axes
    ]
    assert titles[0].startswith(f"1. Scores {found['chance'].item(0):.0%}")


def test_a_search_may_find_nothing(tmp_path, capsys):
    path = str(tmp_path / "aim.h5")
    words = ["three-cushion", "--set", "mu_roll=5", "--set", "mu_slide=5", "--samples", "50"]
    assert main(["aim", *words, "--json", "--out", path]) == 0
    assert json.loads(capsys.readouterr().out)["strokes"] == []
    assert "None." in stickslip.report(path).html


def test_a_saved_shot_repeats_the_scenario_with_its_changes(named_shot, names):
    changed = named_shot.scenario.with_values({"mu_roll": 0.02, f"{names[1]}.y": 0.69})
    changed = changed.with_settings(solver="event")
    saved = from_tables(tomllib.loads(Shot.of(changed).toml()))
    assert stickslip.simulate(saved).summary() == stickslip.simulate(changed).summary()


def test_a_drag_is_undone_whole_and_a_refused_move_changes_nothing(scenario):
    session = Session(start := Shot.of(scenario))
    for x in (1.0, 1.1, 99.0):
        session.change(session.now.moved("red", x, 1.0), dragging=True)
    assert session.now.shot.positions["red"] == (2.84 - 0.03075, 1.0)
    with pytest.raises(stickslip.ScenarioError):
        session.change(session.now.moved("red", *start.positions["white"]))
    session.undo()
    assert session.now.shot == start
    assert not session.past


def test_play_goes_on_from_rest_and_not_from_motion(scenario, shot):
    session = Session(Shot.of(scenario))
    end = shot.summary()["state"]
    assert session.now.played_on().positions["red"] == (end["red.x"], end["red.y"])
    session.change(replace(session.now.shot, t_end=1.0))
    with pytest.raises(stickslip.ScenarioError, match="come to rest"):
        session.now.played_on()


def test_edits_stay_playable(scenario):
    session = Session(Shot.of(scenario))
    session.change(session.now.tipped(3.0, -4.0))
    assert [session.now.shot.stroke[name] for name in ("side", "height")] == [0.34, -0.45]
    session.change(session.now.with_parameter("length", 1.5))
    assert session.now.size == (1.5, 1.42)
    assert all(x < 1.5 for x, _ in session.now.shot.positions.values())
