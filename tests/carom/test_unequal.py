"""Balls of their own mass and radius."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import stickslip
from stickslip.experiments.shot import Shot
from stickslip.models.carom.cushions import CUSHIONS

R, MASS = 0.03075, 0.21


def touching(radius, mass, velocity, spin=(0, 0, 0)):
    """White, of its own size, meets a standard ball along +x."""
    own = {"radius": radius, "mass": mass, "velocity": list(velocity), "spin": list(spin)}
    return {
        "white": {"position": [1, 0.7], **own},
        "red": {"position": [1 + 2 * (radius * R) ** 0.5, 0.7]},
    }


@pytest.mark.parametrize("radius", [0.026, R, 0.036])
def test_a_full_hit_shares_the_momentum_by_the_masses(carom, radius):
    run = carom.run(touching(radius, 0.3, (1, 0)), t_end=1e-12)
    exchanged = 1.95 / (0.3 + MASS)
    expected = [[1 - exchanged * MASS, 0, 0], [exchanged * 0.3, 0, 0]]
    assert carom.balls(run)[:, 1] == pytest.approx(np.array(expected), abs=1e-9)


def test_balls_that_grip_leave_without_slip(carom):
    run = carom.run(touching(0.036, 0.3, (1, 0.05)), t_end=1e-12, mu_ball=0.5)
    (_, v, w), (_, other_v, other_w) = carom.balls(run)
    normal = np.subtract(*carom.balls(run)[::-1, 0]) / (0.036 + R)
    slip = v - other_v + np.cross(0.036 * w + R * other_w, normal)
    assert (slip[1], 0.3 * v[1] + MASS * other_v[1]) == pytest.approx((0, 0.3 * 0.05), abs=1e-9)


@pytest.mark.parametrize("hops", [False, True])
@settings(derandomize=True, max_examples=30, deadline=None, database=None)
@given(seed=st.integers(0, 2**32), mu=st.sampled_from([0.02, 0.2, 1.0]))
def test_an_impact_gains_no_energy(carom, hops, seed, mu):
    rng = np.random.default_rng(seed)
    radius, mass, spin = rng.uniform(0.02, 0.045), rng.uniform(0.05, 0.8), rng.uniform(-60, 60, 3)
    velocity = [1.0, rng.uniform(-1, 1)]
    balls = touching(radius, mass, velocity, spin.tolist())
    after = carom.balls(carom.run(balls, {"hops": hops}, 1e-12, e_ball=1, mu_ball=mu))
    before = np.array([[after[0, 0], [*velocity, 0], spin]])
    energy = mass * carom.energy(after[:1], radius) + MASS * carom.energy(after[1:])
    assert energy < mass * carom.energy(before, radius) + 1e-12


@pytest.mark.parametrize("cushion", CUSHIONS)
def test_a_ball_of_its_own_size_moves_as_on_a_table_of_such_balls(carom, cushion):
    size, laws = {"radius": 0.026, "mass": 0.14}, {"cushion": cushion}
    ball = {"position": [2.5, 1], "strike": {"cue_speed": 1.5, "direction_deg": 40, "side": 0.3}}
    own = carom.run({"white": ball | size}, laws)
    assert "cushion_hit" in carom.names(own)
    assert carom.balls(own) == pytest.approx(carom.balls(carom.run({"white": ball}, laws, **size)))


def test_a_balls_own_mass_can_be_varied(carom):
    scenario, masses = carom.scenario(touching(R, 0.3, (1, 0)), t_end=1e-12), np.array([0.1, 0.4])
    ends = stickslip.simulate_many(scenario, {"white.mass": masses}, solver="event")
    assert ends.vx.sel(body="red").values == pytest.approx(1.95 * masses / (masses + MASS))


def test_a_shot_keeps_the_sizes_and_the_stroke_of_a_swung_cue(carom):
    strike = {"cue_speed": 2, "direction_deg": 20, "side": 0.3, "elevation_deg": 10}
    balls = {
        "red": {"position": [1.5, 0.88], "radius": 0.028},
        "white": {"position": [1, 0.7], "mass": 0.25, "strike": strike},
    }
    scenario = carom.scenario(balls, {"squirt": True}, cue_mass=0.5).with_values(
        {"white.mass": 0.3}
    )
    shot = Shot.of(scenario).scenario()
    ends = [carom.balls(stickslip.simulate(s, solver="event")) for s in (scenario, shot)]
    assert ends[0] == pytest.approx(ends[1])
