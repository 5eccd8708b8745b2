"""The search for strokes."""

import json
import tomllib

import numpy as np
import pytest

import stickslip
from stickslip.cli.app import main
from stickslip.experiments.loading import from_tables
from stickslip.experiments.shot import Shot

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
