"""Stability regions, against the methods themselves and against textbook limits."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from stickslip.solvers.methods.fixed import METHODS
from stickslip.solvers.methods.theory import STABLE, growth_of, region


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("z", [-0.3 + 0.4j, -0.2 + 1.5j, -1.3 + 0.2j])
def test_growth_is_what_stepping_gives(name, z):
    def oscillator(t, y):
        return [y[1], 2 * z.real * y[1] - abs(z) ** 2 * y[0]]

    run = solve_ivp(oscillator, (0, 120), [1, 0], METHODS[name], step=1, positions=[True, False])
    size = np.abs(run.y).max(axis=0)
    slope = np.polyfit(run.t[20:], np.log(size[20:]), 1)[0]
    assert growth_of(name)(np.array([z])) == pytest.approx(np.exp(slope), rel=0.01)


@pytest.mark.parametrize(
    ("name", "edge"),
    [("euler", -2), ("rk4", -2.7853), ("rk4", 8**0.5 * 1j), ("rk45", -3.3066), ("verlet", 2j)],
)
def test_edges(name, edge):
    inside, outside = growth_of(name)(edge * np.array([0.999, 1.001 + 0j]))
    assert inside <= STABLE < outside


def test_radau_is_a_stable_and_bdf_is_so_within_52_degrees():
    def stable(name, degrees):
        ray = -np.geomspace(0.01, 1e3, 400) * np.exp(1j * np.radians(degrees))
        return (growth_of(name)(ray) <= STABLE).all()

    assert stable("radau", 90)
    assert stable("bdf", 51.5)
    assert not stable("bdf", 52.2)


def test_a_map_holds_the_whole_region():
    reach, growth = region("euler")
    assert (growth <= STABLE).mean() * (2 * reach) ** 2 == pytest.approx(np.pi, rel=0.05)
    assert region("event") is None
