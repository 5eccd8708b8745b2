"""Networks against normal modes, Coulomb's law and the stability limits of three methods."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.optimize import brentq

import stickslip
from stickslip.experiments.loading import from_tables

G = 9.81
FREE, STIFFNESS, MASS = 6, 100.0, 0.01

CHAIN = f"""
model = "network"
t_end = 0.5
forces = []
grid = {{ shape = [{FREE + 2}], steps = [[0.1]], pinned = [[0], [-1]] }}
"""

NODE = """
model = "network"
t_end = 2.0
floor = 0.0
constants = { push = 0.0 }
nodes.a = { position = [0, 0, 0], force = ["0.6*push*mass*t", "0.8*push*mass*t", 0] }
"""


def frequency(mode):
    return 2 * np.sqrt(STIFFNESS / MASS) * np.sin(mode * np.pi / (2 * (FREE + 1)))


def plucked(mode):
    shape = np.sin(mode * np.pi * np.arange(1, FREE + 1) / (FREE + 1))
    return {f"n{node}.vx": speed for node, speed in enumerate(shape, 1)}


@pytest.mark.parametrize("steps", [[[0.1]], [[-0.1]], [[0.1, 0.0, 0.0]]])
@pytest.mark.parametrize("mode", [1, 3, FREE])
def test_a_chains_normal_modes(solved, steps, mode):
    start = plucked(mode)
    state = solved(CHAIN, {"grid.steps": steps, **start}).summary()["state"]
    expected = np.array(list(start.values())) * np.cos(frequency(mode) * 0.5)
    assert [state[key] for key in start] == pytest.approx(expected, abs=1e-8)


def test_a_damped_rope_hangs_by_hookes_law(solved):
    changes = {"grid.steps": [[0, -0.1]], "grid.shape": [4], "damping": 0.5, "t_end": 6}
    heights = solved("rope", changes).at(6).y.values[0]
    assert -np.diff(heights) == pytest.approx(0.1 + MASS * G / STIFFNESS * np.array([3, 2, 1]))


def test_a_free_jelly_conserves(solved):
    text = """
    model = "network"
    t_end = 0.3
    forces = []
    grid = { shape = [2, 2, 2], steps = [[0.1, 0, 0], [0, 0.1, 0], [0, 0, 0.1]] }
    nodes.bob = { position = [0.3, 0, 0], velocity = [1, 2, -1], mass = 0.03 }
    springs = [{ between = ["bob", "n1_1_1"], stiffness = "stiffness/4", length = 0.2 }]
    """
    run = solved(text)
    assert len(run.scenario.links) == 12 + 12 + 1
    assert len(run.scenario.model.invariants) == 7
    assert max(np.ptp(values) for values in run.drawing.quantities.values()) < 1e-9


def test_all_springs_of_a_grid_share_one_coupling():
    cloth = stickslip.load("cloth", {"grid.shape": [5, 7], "grid.bending": 0.1})
    assert len(cloth.links) == (4 * 7 + 5 * 6) + 2 * 4 * 6 + (3 * 7 + 5 * 5)
    assert len(cloth.model.couplings) == 1


@pytest.mark.parametrize(
    ("solver", "damping", "limit"),
    [("euler", 0.2, 0.2 / STIFFNESS), ("verlet", 0, 2 / frequency(FREE))],
)
def test_explicit_methods_are_stable_up_to_their_limit(solved, solver, damping, limit):
    def growth(step):
        changes = {"damping": damping, "t_end": 100 * step, **plucked(FREE)}
        speeds = solved(CHAIN, changes, solver, step=step).at(np.arange(80, 101) * step).vx
        return float(abs(speeds).max())

    assert growth(0.95 * limit) < 1.001
    assert growth(1.05 * limit) > 1.2


def test_implicit_euler_is_stable_far_beyond_them(solved):
    energy = solved(CHAIN, plucked(FREE), "implicit-euler", step=0.1).drawing.quantities["energy"]
    assert energy[-1] < 1e-6 * energy[0]


@pytest.mark.parametrize("solver", ["event", "rk45"])
def test_a_sliding_node_stops_and_stays(solved, solver):
    run = solved(NODE, {"a.vx": 3, "a.vy": -4}, solver)
    distance = 5**2 / (2 * 0.5 * G)
    assert run.forces.status[-1].values.tolist() == ["stuck"]
    expected = [0.6 * distance, -0.8 * distance, 0, 0, 0, 0]
    assert list(run.summary()["state"].values()) == pytest.approx(expected, abs=1e-5)


def test_a_node_breaks_away_when_the_push_leaves_the_friction_cone(solved, times_of):
    run = solved(NODE, {"push": G})
    assert times_of(run, "floor_slip") == pytest.approx([0.5], abs=1e-6)
    assert run.summary()["state"]["a.vy"] == pytest.approx(0.8 * G * 1.5**2 / 2)


def test_a_node_lifts_off_when_the_pull_exceeds_its_weight(solved, times_of):
    run = solved(NODE, {"nodes.a.force": [0, 0, "mass*g*t"]})
    assert times_of(run, "floor_release") == pytest.approx([1], abs=1e-6)
    assert run.summary()["state"]["a.z"] == pytest.approx(G / 6)


def test_a_bounce_loses_slip_in_proportion_to_its_impulse(solved):
    start = {"a.z": 1e-3, "a.vz": -2, "a.vx": 3, "e_floor": 0.5, "g": 0}
    state = solved(NODE, start).summary()["state"]
    assert [state["a.vx"], state["a.vz"]] == pytest.approx([3 - 0.5 * 3, 1])


def test_the_jelly_stays_above_the_floor_and_loses_energy(solved):
    run = solved("jelly")
    assert {"floor_hit", "floor_stick", "floor_slip", "floor_release"} <= set(
        run.events.name.values
    )
    assert run.trajectory.y.min() > -1e-9
    assert np.diff(run.drawing.quantities["energy"]).max() < 1e-7


def test_more_nodes_lie_on_the_floor_than_contacts_could(solved):
    text = """
    model = "network"
    t_end = 0.1
    floor = 0.0
    grid = { shape = [14, 14], steps = [[0.1, 0, 0], [0, 0.1, 0]], origin = [0, 0, 0.01] }
    """
    assert solved(text).forces.status[-1].values.tolist() == ["stuck"] * 14 * 14


@pytest.mark.parametrize("step", [1e-3, 0.1], ids=["by iterations", "by factors"])
def test_implicit_steps_of_a_large_network_solve_their_equation(step):
    changes = {"grid.shape": [10, 10], "t_end": 2 * step}
    run = stickslip.simulate(stickslip.load("cloth", changes), solver="implicit-euler", step=step)
    states = run.at([step, 2 * step])
    moved = states.z.diff("time").squeeze()
    assert moved.min() < -(step**2)
    assert moved.to_numpy() == pytest.approx(step * states.vz[1].to_numpy(), abs=1e-12)


def test_a_rope_settles_on_the_floor_without_stalling():
    grid = {"shape": [12], "steps": [[0.1, 0]], "pinned": [[0]]}
    tables = {"t_end": 2, "floor": -0.4, "parameters": {"damping": 0.05}, "grid": grid}
    rope = from_tables({"model": "network", **tables})
    run = stickslip.simulate(rope, solver="event", max_steps=4000)
    assert run.trajectory.y.min() == pytest.approx(-0.4, abs=1e-8)


@pytest.mark.parametrize("solver", ["euler", "symplectic-euler", "implicit-euler"])
def test_first_order_steps_follow_a_floor_that_bears_springs(solved, times_of, solver):
    """The floor's guards read the springs' loads, of which a straight line knows nothing."""
    exact = solved("jelly", {"t_end": 0.2}, "event")
    stepped = solved("jelly", {"t_end": 0.2}, solver, step=1e-3)
    assert times_of(stepped, "floor_hit")[0] == pytest.approx(
        times_of(exact, "floor_hit")[0], abs=1e-3
    )
    assert stepped.motion.final == pytest.approx(exact.motion.final, abs=0.1)


DOME = """
model = "network"
t_end = 1.0
constants = { mu = 0.0, angle = 0.3 }
spheres.dome = { centre = [0, 0, 0], radius = 0.5, friction = "mu" }
nodes.a = { position = ["0.3*sin(angle)", "0.4*sin(angle)", "0.5*cos(angle)"] }
"""


@pytest.mark.parametrize("mu", [0.0, 0.2])
def test_a_node_slides_off_a_sphere_where_the_closed_form_says(solved, times_of, mu):
    def pressure(angle):
        """Over the weight. The squared speed u obeys u' = 2 mu u + 2 (sin - mu cos)."""
        steady = [((4 * mu**2 - 2) * np.cos(a) - 6 * mu * np.sin(a)) for a in (angle, 0.3)]
        speed_squared = (steady[0] - steady[1] * np.exp(2 * mu * (angle - 0.3))) / (1 + 4 * mu**2)
        return np.cos(angle) - speed_squared

    run = solved(DOME, {"mu": mu})
    (release,) = times_of(run, "dome_release")
    assert run.at(release).z.item() == pytest.approx(0.5 * np.cos(brentq(pressure, 0.3, 1.5)))


def test_friction_holds_a_node_on_a_sphere(solved):
    run = solved(DOME, {"mu": 1.01 * np.tan(0.3)})
    assert run.at(1.0).z.item() == pytest.approx(0.5 * np.cos(0.3), abs=1e-12)


def test_a_node_slides_along_a_groove_of_two_walls(solved):
    """Each wall of a right-angled groove bears the weight over the root of two."""
    groove = """
    model = "network"
    t_end = 1.0
    walls.left = { normal = [0, 1, 1], friction = 0.25 }
    walls.right = { normal = [0, -1, 1], friction = 0.25 }
    nodes.a = { position = [0, 0, 0], velocity = [2, 0, 0] }
    """
    assert solved(groove).at(1.0).x.item() == pytest.approx(2 / (0.25 * np.sqrt(2) * G), 1e-6)


@pytest.mark.parametrize(("share", "holds"), [(0.9, True), (1.1, False)])
def test_a_bar_holds_a_rope_by_the_capstan_equation(share, holds):
    """A nearly weightless rope lies half round the bar, and its ends are slowly pulled down."""
    angles = np.linspace(0, np.pi, 21)
    places = [(0.15, 0.6), *zip(0.15 * np.cos(angles), 0.8 + 0.15 * np.sin(angles), strict=True)]
    nodes = {f"n{i}": {"position": [*map(float, p)]} for i, p in enumerate([*places, (-0.15, 0.6)])}
    nodes["n0"]["force"] = [0, f"-{share * np.exp(0.2 * np.pi)}*min(t, 1)"]
    nodes["n22"]["force"] = [0, "-min(t, 1)"]
    tables = {
        "model": "network",
        "t_end": 1.0,
        "forces": [],
        "parameters": {"node_mass": 0.01, "stiffness": 2000, "damping": 2},
        "spheres": {"bar": {"centre": [0, 0.8], "radius": 0.15, "friction": 0.2}},
        "springs": [{"between": pair} for pair in pairwise(nodes)],
    }
    run = stickslip.simulate(from_tables(tables | {"nodes": nodes}), solver="event")
    assert (run.summary()["state"]["n22.y"] < 0.6) == holds


@pytest.mark.parametrize(("mu", "holds"), [(0.1, False), (0.5, True)])
def test_the_rope_slides_off_a_smooth_bar_and_stays_on_a_rough_one(solved, mu, holds):
    run = solved("rope-over-bar", {"mu": mu})
    assert run.at(2.0).y.max() > 0.9 if holds else run.at(2.0).y.max() < 0.1
    assert np.hypot(run.trajectory.x, run.trajectory.y - 0.8).min() > 0.15 - 1e-8


@pytest.mark.slow
def test_the_cloth_drapes_over_the_ball_and_loses_energy(solved):
    run = solved("drape", {"t_end": 0.6})
    path, energy = run.trajectory, run.drawing.quantities["energy"]
    assert np.sqrt(path.x**2 + path.y**2 + (path.z - 0.15) ** 2).min() > 0.15 - 1e-8
    assert path.z.min() == pytest.approx(0, abs=1e-9)
    assert run.at(0.6).z.max() > 0.28
    assert np.diff(energy).max() < 1e-8
