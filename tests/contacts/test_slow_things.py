"""Impacts and slips that are far slower than the other speeds of a run."""

import numpy as np
import pytest

import stickslip

G = 9.81


def end(tables):
    return stickslip.simulate(stickslip.load(tables), solver="event").summary()["state"]


@pytest.mark.parametrize("g", [0, G, 100 * G])
def test_a_common_fall_changes_no_rebound(g):
    pair = {
        "a": {"position": [0, 0], "velocity": [1e-3, 0], "radius": 0.1},
        "b": {"position": [0.201, 0], "radius": 0.1},
    }
    tables = {"model": "particles", "t_end": 2, "particles": pair}
    state = end(tables | {"parameters": {"g": g, "e_particle": 0.8}})
    assert (state["a.vx"], state["b.vx"]) == pytest.approx((1e-4, 9e-4), rel=1e-6)


def test_a_bouncing_ball_rebounds_from_a_wall_that_it_drifts_into():
    ball = {"position": [0.103, 1], "velocity": [-1e-3, 0], "radius": 0.1}
    walls = {"floor": {"normal": [0, 1]}, "side": {"normal": [1, 0]}}
    tables = {"model": "particles", "t_end": 4, "particles": {"a": ball}, "walls": walls}
    assert end(tables | {"parameters": {"e_wall": 1}})["a.vx"] == pytest.approx(1e-3)


def test_a_slow_impact_after_a_fast_one_rebounds():
    tables = {"t_end": 1200, "coordinates": ["x"], "lagrangian": "x_dot^2/2"}
    tables |= {"contacts": {"wall": {"gap": "x", "restitution": 1}}}
    tables |= {"timed": [{"at": 1, "reset": {"x": 1e-3, "x_dot": -1e-6}}]}
    state = end(tables | {"initial": {"state": {"x": 1, "x_dot": -100}}})
    assert state["x_dot"] == pytest.approx(1e-6)


@pytest.mark.parametrize("plane", [[], [0]])
@pytest.mark.parametrize("speed", [1e-6, 1e-8])
def test_a_creep_that_a_force_sustains_goes_on(plane, speed):
    def along(x, up):
        return [x, *plane, up]

    body = {"position": along(0, 0.1), "velocity": along(speed, 0), "force": along(0.3 * G, 0)}
    tables = {"model": "particles", "t_end": 10, "particles": {"a": body | {"radius": 0.1}}}
    state = end(tables | {"walls": {"floor": {"normal": along(0, 1), "friction": 0.3}}})
    assert np.isclose(state["a.x"], 10 * speed, rtol=1e-5, atol=0)
