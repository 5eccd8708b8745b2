"""What holds under every law."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import stickslip
from stickslip.models.carom.cloth import CLOTHS
from stickslip.models.carom.collisions import COLLISIONS
from stickslip.models.carom.cushions import CUSHIONS

R, SIDE = 0.03075, 1.0
NAMES = ("white", "yellow", "red")
STATES = ("x", "y", "z", "vx", "vy", "vz", "wx", "wy", "wz")
DEFAULTS = {"cloth": "coulomb", "ball": "coulomb", "cushion": "impulse"}
LAWS = [{}, {"hops": True}] + [
    {key: name}
    for key, known in (("cloth", CLOTHS), ("ball", COLLISIONS), ("cushion", CUSHIONS))
    for name in known
    if name != DEFAULTS[key]
]
every_law = pytest.mark.parametrize("laws", LAWS, ids=str)
quick = settings(derandomize=True, max_examples=8, deadline=None, database=None)
seeds = st.integers(0, 2**32)

HALF_TURN, QUARTER_TURN = np.diag([-1, -1, 1]), np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])
MIRROR_X, MIRROR_Y = np.diag([-1, 1, 1]), np.diag([1, -1, 1])


def shot(seed):
    """Three balls on a small square table; white, sometimes in flight, is aimed near yellow."""
    rng = np.random.default_rng(seed)
    balls = np.zeros((3, 3, 3))
    balls[:, 0] = [[0.25, 0.3, R], [0.6, 0.5, R], [0.8, 0.8, R]]
    balls[:, 0, :2] += rng.uniform(-0.08, 0.08, (3, 2))
    aim = balls[1, 0] - balls[0, 0] + [*rng.uniform(-R, R, 2), 0]
    balls[0, 1] = aim / np.linalg.norm(aim) * rng.uniform(0.5, 3)
    balls[0, 1, 2] = rng.choice([0, 0.6])
    balls[0, 2] = rng.uniform(-80, 80, 3)
    return balls


def values(balls):
    keys = [f"{name}.{state}" for name in NAMES for state in STATES]
    return dict(zip(keys, balls.ravel().tolist(), strict=True))


def moved(balls, matrix):
    """The same balls, turned or mirrored about the middle of the table."""
    middle = np.array([[SIDE / 2, SIDE / 2, 0], [0, 0, 0], [0, 0, 0]])
    handedness = np.array([1, 1, round(np.linalg.det(matrix))])[:, None]
    return (balls - middle) @ matrix.T * handedness + middle


def table(carom, laws, t_end=None, **parameters):
    balls = {name: {"position": [0.2 + 0.2 * n, 0.5]} for n, name in enumerate(NAMES)}
    scenario = carom.scenario(balls, laws, t_end, length=SIDE, width=SIDE, **parameters)
    return scenario.with_settings(solver="event")


def energies(carom, run):
    times = np.union1d(np.linspace(0, run.motion.t, 200), run.motion.log.time)
    return carom.energy(run.motion.vectors(times)[:, 0].reshape(len(times), -1, 3, 3))


@every_law
@quick
@given(seed=seeds, e=st.sampled_from([0.3, 0.9, 1.0]), mu=st.sampled_from([0.02, 0.2, 0.6]))
def test_no_energy_is_gained(carom, laws, seed, e, mu):
    scenario = table(carom, laws, 2, e_ball=e, e_cushion=e, mu_ball=mu, mu_cushion=mu)
    run = stickslip.simulate(scenario.with_values(values(shot(seed))))
    assert np.diff(energies(carom, run)).max() < 1e-9


@every_law
def test_without_losses_the_balls_keep_their_energy(carom, laws):
    scenario = table(carom, laws, 3, e_ball=1, e_cushion=1, e_cloth=1)
    losses = [name for name, p in scenario.declared.items() if p.friction or "damping" in name]
    start = shot(3)
    start[0, 1, 2] = 0
    run = stickslip.simulate(scenario.with_values(values(start) | dict.fromkeys(losses, 0)))
    assert {"ball_hit", "cushion_hit"} <= set(carom.names(run))
    assert energies(carom, run) == pytest.approx(carom.energy(start), rel=1e-8)


@every_law
@quick
@given(seed=seeds)
def test_results_turn_and_mirror_with_the_input_in_any_order_of_the_balls(carom, laws, seed):
    scenario = table(carom, laws, 1.5, cushion_wear=0.1)

    def end(start):
        return carom.balls(stickslip.simulate(scenario.with_values(values(start))))

    start = shot(seed)
    expected = end(start)
    napped = "nap" in laws.get("cloth", "")
    for matrix in [MIRROR_Y] if napped else [MIRROR_X, MIRROR_Y, HALF_TURN, QUARTER_TURN]:
        assert end(moved(start, matrix)) == pytest.approx(moved(expected, matrix), abs=1e-6)
    for order in ([2, 1, 0], [1, 2, 0]):
        assert end(start[order]) == pytest.approx(expected[order], abs=1e-6)


@pytest.mark.parametrize("cushion", CUSHIONS)
@pytest.mark.parametrize(("follow", "side"), [(1, 0), (0, 1), (-1, -1)])
def test_the_rebound_is_continuous_in_the_angle(carom, cushion, follow, side):
    angles = np.radians(np.arange(1, 89.1, 0.5))
    vx, vy = np.cos(angles), np.sin(angles)
    ball = {"white": {"position": [1, 1.42 - R], "spin": [0, 0, side / R]}}
    starts = {"vx": vx, "vy": vy, "wx": -follow * vy / R, "wy": follow * vx / R}
    ends = stickslip.simulate_many(
        carom.scenario(ball, {"cushion": cushion}, t_end=1e-9),
        {f"white.{name}": column for name, column in starts.items()},
        solver="event",
    ).sel(body="white")
    assert (ends.vy < 0).all()
    speeds = np.array([ends.vx, ends.vy, R * ends.wx, R * ends.wy, R * ends.wz])
    assert np.abs(np.diff(speeds)).max() < 3 * np.radians(0.5)


@every_law
def test_rk45_agrees_with_event(carom, laws):
    scenario = table(carom, laws, 0.8).with_values(values(shot(3)))
    ours = stickslip.simulate(scenario)
    theirs = stickslip.simulate(scenario, solver="rk45", rtol=1e-9, atol=1e-11)
    assert carom.names(ours) == carom.names(theirs)
    assert carom.balls(ours)[:, 0] == pytest.approx(carom.balls(theirs)[:, 0], abs=1e-6)
