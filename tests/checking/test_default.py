"""The choice of the solver where none is named."""

from dataclasses import replace

import numpy as np
import pytest

import stickslip
from stickslip import StickslipWarning, from_equations

from .common import LORENZ, SPRING, STIFF, beside_a_block, quiet


def test_a_default_run_says_when_it_has_fewer_than_six_digits():
    with pytest.warns(StickslipWarning, match="not to be trusted"):
        until = stickslip.simulate(LORENZ).summary()["trusted_until"]
    with pytest.warns(StickslipWarning, match="only about [345] digits"):
        stickslip.simulate(replace(LORENZ, t_end=until - 3))


@pytest.mark.parametrize(
    ("scenario", "solver", "x"),
    [
        (SPRING, "rk45", np.cos(20)),
        (replace(SPRING, t_end=3000), "event", np.cos(3000)),
        # It leaves an unstable path slowly, which multiplies rk45's errors by exp(14).
        (
            from_equations({"x": "x - cos(t) - sin(t)"}, {"x": 1}, t_end=14),
            "event",
            np.cos(14),
        ),
    ],
)
def test_the_default_is_rk45_only_where_that_is_short_and_right(scenario, solver, x):
    end = quiet(scenario).summary()
    assert (end["solver"], end["state"]["x"]) == (solver, pytest.approx(x, abs=1e-6))


def test_the_default_solves_a_stiff_problem():
    times = np.linspace(0, 20, 77)
    np.testing.assert_allclose(quiet(STIFF).at(times).x, np.cos(times), atol=1e-6)


@pytest.mark.parametrize(("speed", "swing"), [(5, 1e-9), (5, 1e-11), (300, 1e-8), (300, 1e-6)])
def test_a_small_swing_beside_a_sliding_block_has_six_digits(speed, swing):
    end = stickslip.simulate(beside_a_block(speed, swing)).summary()
    assert end["state"]["x"] == pytest.approx(swing * np.cos(30), abs=1e-6 * swing)


@pytest.mark.parametrize("speed", [0, 30, 7800])
def test_the_default_resolves_a_small_motion_between_blocks_that_travel_together(speed):
    """Each half swing is shorter by 2e-4, and the fifth ends at rest."""
    force = "((x - y) + 1e-4*sign(v - w))/2"
    flow = {"x": "v", "y": "w", "v": f"-{force}", "w": force}
    pair = from_equations(flow, {"x": 1.05e-3, "y": 0, "v": speed, "w": speed}, t_end=20)
    end = quiet(pair).summary()["state"]
    assert end["x"] - end["y"] == pytest.approx(-5e-5, abs=1e-9)
