"""Impacts that coincide, and contacts that last."""

import numpy as np
import pytest

R, G, MU_SLIDE = 0.03075, 9.81, 0.2
both_solvers = pytest.mark.parametrize("solver", ["event", "rk45"])


@both_solvers
def test_an_even_split_stays_on_the_axis(carom, solver):
    balls = {
        "white": {"position": [0.5, 0.71], "velocity": [1.5, 0]},
        "yellow": {"position": [1, 0.75]},
        "red": {"position": [1, 0.67]},
    }
    white, yellow, red = carom.balls(carom.run(balls, t_end=0.8, solver=solver))[:, 0]
    assert yellow[0] > 1.1
    assert [white[1], yellow[0], yellow[1]] == pytest.approx(
        [0.71, red[0], 1.42 - red[1]], abs=1e-9
    )


@both_solvers
def test_a_ball_into_a_corner_comes_back_along_the_diagonal(carom, solver):
    run = carom.run(
        {"white": {"position": [0.5, 0.5], "velocity": [-1.5, -1.5]}}, t_end=0.9, solver=solver
    )
    position, velocity, _ = carom.balls(run)[0]
    assert velocity[0] > 0.1
    assert position[0] == pytest.approx(position[1], abs=1e-9)


@both_solvers
def test_topspin_against_a_cushion_dies_at_the_rate_of_both_frictions(carom, solver):
    """The cushion takes the cloth's push, and its friction carries part of the weight."""
    run = carom.run({"white": {"position": [1, R], "spin": [150, 0, 0]}}, solver=solver)
    mu = 0.15
    support = G / (1 + MU_SLIDE * mu)
    slowing = 2.5 * MU_SLIDE * support * (1 + mu) / R
    assert carom.balls(run, 0.3)[0, 2, 0] == pytest.approx(150 - 0.3 * slowing, rel=1e-6)
    assert carom.balls(run)[0, 0] == pytest.approx([1, R, R], abs=1e-8)
    assert run.summary()["status"] == "at_rest"


@both_solvers
def test_an_overspun_ball_pushes_another_until_they_share_its_angular_momentum(carom, solver):
    balls = {
        "white": {"position": [1, 0.7], "spin": [0, 60, 0]},
        "red": {"position": [1 + 2 * R, 0.7]},
    }
    run = carom.run(balls, t_end=1, solver=solver, mu_ball=0, mu_roll=0)
    assert carom.balls(run, 0.1)[:, 1, 0] == pytest.approx(
        0.1 * MU_SLIDE * G / (1 + 7 / 5), rel=1e-3
    )
    white, red = carom.balls(run)
    assert [white[1, 0], red[1, 0]] == pytest.approx([60 * R / 7] * 2, abs=2e-5)
    assert red[0, 0] - white[0, 0] == pytest.approx(2 * R, abs=1e-5)


def test_a_ball_too_weak_to_start_another_rolling_stays_where_it_is(carom):
    balls = {
        "white": {"position": [1, 0.7], "spin": [0, 60, 0]},
        "red": {"position": [1 + 2 * R, 0.7]},
    }
    run = carom.run(balls, mu_ball=0, mu_roll=0.15)
    assert carom.balls(run)[:, 0, 0] == pytest.approx([1, 1 + 2 * R], abs=1e-14)
    assert run.motion.t == pytest.approx(60 * R / (2.5 * MU_SLIDE * G), abs=1e-4)


def test_a_ball_that_is_rattled_into_a_corner_stays_there(carom):
    white = {
        "position": [2.74775, 1.3892499999999999],
        "velocity": [0.02603582973617666, -0.03301415088805314],
        "spin": [-35.75103627732898, 100.42715578594253, 97.26837524475846],
    }
    run = carom.run({"white": white, "yellow": {"position": [2.80925, 1.3892499999999999]}})
    assert run.motion.status == "at_rest"
    assert carom.balls(run)[1, 0, :2] == pytest.approx([2.84 - R, 1.42 - R], abs=1e-6)


def test_a_masse_runs_along_the_rail_without_entering_it(carom):
    run = carom.run({"white": {"position": [0.4, R], "velocity": [1.2, 0], "spin": [90, 0, 0]}})
    assert "cushion_hold" in carom.names(run)
    assert run.trajectory.y.min() > R - 1e-9
    assert run.summary()["status"] == "at_rest"


def test_a_frozen_line_passes_the_blow_on(carom):
    balls = {name: {"position": [1 + 2 * R * n, 0.7]} for n, name in enumerate("abcd")}
    balls["a"]["velocity"] = [1, 0]
    run = carom.run(balls, t_end=1e-9, e_ball=1)
    assert carom.balls(run)[:, 1, 0] == pytest.approx(np.array([0, 0, 0, 1]), abs=1e-8)


def test_euler_pushes_one_ball_with_another(carom):
    balls = {
        "white": {"position": [1, 0.7], "spin": [0, 60, 0]},
        "red": {"position": [1 + 2 * R, 0.7]},
    }
    run = carom.run(balls, t_end=1, solver="euler", mu_ball=0, mu_roll=0)
    assert carom.balls(run)[:, 1, 0] == pytest.approx([60 * R / 7] * 2, abs=2e-5)
