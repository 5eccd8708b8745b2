"""Multistep methods on a constraint, which each projection would restart."""

import pytest
from scipy.special import ellipk

import stickslip

PENDULUM = {
    "t_end": 2 * float(ellipk(0.5)),
    "coordinates": ["x", "y"],
    "lagrangian": "(x_dot^2 + y_dot^2)/2 - y",
    "constraints": {"rod": "x^2 + y^2 - 1"},
    "initial": {"state": {"x": 1}},
}


@pytest.mark.parametrize("solver", ["bdf", "lsoda"])
def test_an_adaptive_one_swings_a_pendulum_to_the_other_side(solver):
    run = stickslip.simulate(stickslip.load(PENDULUM), solver=solver, max_steps=3000, check=False)
    end = run.summary()["state"]
    assert (end["x"], end["y"]) == pytest.approx((-1, 0), abs=1e-6)


def test_adams_takes_its_own_steps_and_not_those_of_its_starter():
    adams, rk4 = (
        stickslip.simulate(stickslip.load(PENDULUM), solver=name, step=0.05, check=False).summary()
        for name in ("adams", "rk4")
    )
    assert adams["state"]["x"] == pytest.approx(-1, abs=1e-3)
    assert adams["evaluations"] < 0.7 * rk4["evaluations"]
