"""Racks, and breaking them."""

from dataclasses import replace

import numpy as np
import pytest

import stickslip
from stickslip.experiments.loading import from_tables
from stickslip.experiments.shot import Shot
from stickslip.solvers.solve import initial_values

LENGTH, WIDTH, R = 2.54, 1.27, 0.028575


def racked(preset="pool", balls=None, **rack):
    return from_tables({"model": "carom", "preset": preset, "rack": rack, "balls": balls or {}})


def places(scenario):
    start = initial_values(scenario)
    return {b.name: complex(start[f"{b.name}.x"], start[f"{b.name}.y"]) for b in scenario.bodies}


def gaps(scenario):
    """Between the neighbours in the pack."""
    points = np.array(list(places(scenario).values()))
    distances = abs(points[:, None] - points)[np.triu_indices(len(points), 1)]
    return distances[distances < 2.5 * R] - 2 * R


@pytest.mark.parametrize(("game", "neighbours"), [("nine-ball", 16), ("eight-ball", 30)])
def test_a_seed_spreads_the_gaps_about_their_mean(game, neighbours):
    assert gaps(racked(game=game, gap=1e-4)) == pytest.approx([1e-4] * neighbours)
    uneven = gaps(racked(game=game, gap=1e-4, seed=1))
    assert 0 < uneven.min() < 0.8e-4 < 1.2e-4 < uneven.max() < 2e-4
    assert list(uneven) == list(gaps(racked(game=game, gap=1e-4, seed=1)))


@pytest.mark.parametrize("seed", [{}, {"seed": 1}, {"seed": 2}])
def test_the_balls_stand_as_the_rules_ask(seed):
    foot_spot, row = complex(0.75 * LENGTH, WIDTH / 2), 3**0.5 * R
    nine, eight = (places(racked(game=game, **seed)) for game in ("nine-ball", "eight-ball"))
    assert [nine["ball1"], nine["ball9"], eight["ball8"]] == pytest.approx(
        foot_spot + np.array([0, 2, 2]) * row
    )
    corners = [int(name[4:]) for name, at in eight.items() if abs(at.imag - WIDTH / 2) > 3.5 * R]
    assert min(corners) < 8 < max(corners)


def test_snooker_has_its_colours_on_their_spots():
    balls = places(racked("snooker", game="snooker"))
    spots = [balls[name] - 0.889j for name in ("yellow", "green", "blue", "black")]
    assert len(balls) == 22
    assert spots == pytest.approx([0.737 - 0.292j, 0.737 + 0.292j, 3.569 / 2, 3.569 - 0.324])


def test_a_racked_ball_takes_what_its_own_table_says():
    scenario = racked(
        game="nine-ball", balls={"ball9": {"mass": 0.2}, "ball1": {"position": [1, 1]}}
    )
    assert scenario.parameters["ball9.mass"] == 0.2
    assert (places(scenario)["ball1"], places(scenario)["white"]) == (1 + 1j, 0.635 + 0.635j)


def test_a_break_hardly_depends_on_gaps_far_smaller_than_the_balls_compression(carom):
    def after(gap, seed):
        white = {"position": [0.75 * LENGTH - 2 * R - 1e-3, WIDTH / 2], "velocity": [8, 0]}
        rack = racked("pool", {"white": white}, game="nine-ball", gap=gap, seed=seed)
        run = stickslip.simulate(replace(rack, t_end=1e-3), solver="event")
        return np.sort(np.linalg.norm(carom.balls(run)[:, 1], axis=1))

    tight = after(0, 0)
    for gap, seed in (1e-7, 1), (1e-6, 2), (1e-5, 3):
        assert after(gap, seed) == pytest.approx(tight, abs=0.01 + 3e4 * gap)


def test_a_shot_from_a_rack_keeps_the_racks_law_of_impacts():
    assert Shot.of(racked("carom", game="nine-ball")).scenario().model.impacts == "hertz"


def test_the_break_of_the_catalogue_pots_a_ball_and_never_gains_energy(carom):
    run = stickslip.simulate(stickslip.load("nine-ball-break"), solver="event")
    states = run.motion.vectors(run.motion.log.time).reshape(-1, 10, 3, 3)
    assert (run.verdicts["first_hit"], run.verdicts["scratch"]) == ("ball1", False)
    assert run.verdicts["potted"] > 0
    assert np.diff(carom.energy(states, R)).max() < 1e-9


@pytest.mark.parametrize(
    ("tables", "complaint"),
    [
        ({"game": "9-ball"}, "rack.game .* nine-ball"),
        ({"game": "snooker", "gap": -1}, "rack.gap"),
        ({"game": "snooker", "seed": 0.5}, "rack.seed"),
        ({"game": "nine-ball", "balls": {"cue": {}}}, r"balls\.cue\.position is missing"),
    ],
)
def test_a_bad_rack_is_refused(tables, complaint):
    with pytest.raises(stickslip.ScenarioError, match=complaint):
        racked(**tables)
