"""Rigid bodies that touch walls and each other, against closed forms and invariants."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import brentq
from scipy.spatial.transform import Rotation

import stickslip
from stickslip import ScenarioError

G = 9.81
UP = np.array([0, 0, 1])

SLOPE = """
model = "rigid"
t_end = 1.0
constants = { slope = 0.0, mu = 0.8, mu_hit = 0.8, e = 0.0, e_along = 0.0 }
[walls.floor]
normal = ["sin(slope)", 0, "cos(slope)"]
friction = "mu"
impact_friction = "mu_hit"
restitution = "e"
tangential_restitution = "e_along"
[bodies.it]
parts = [{ shape = "sphere", radius = 0.1, mass = 1 }]
"""

PENDULUM = """
model = "rigid"
t_end = 0.7
constants = { e = 0.6, aside = 0.0 }
walls.wall = { normal = [1, 0, 0], point = ["aside - 0.05", 0, 0], restitution = "e" }
[bodies.bob]
parts = [{ shape = "sphere", radius = 0.05, mass = 2 }]
pivot = [0, 0, 0.5]
axis = [0, -1, 0]
angle = 1.0
"""


def columns(path, names):
    return np.stack([path[name].values.squeeze() for name in names.split()], axis=-1)


def attitude(path):
    return Rotation.from_quat(columns(path, "qx qy qz qw"))


def never_gains_energy(run):
    energy = run.drawing.quantities["energy"]
    return np.diff(energy).max() < 1e-7 * energy[0]


def on_slope(solved, slope, height, parts, turned=None, **changes):
    """One body, with its centre of mass at `height` over the slope, and `turned` against it."""
    tilt = Rotation.from_rotvec([0, slope, 0])
    quaternion = np.roll((tilt * turned if turned else tilt).as_quat(), 1)
    body = {"position": tilt.apply(height * UP).tolist(), "quaternion": quaternion.tolist()}
    return solved(SLOPE, {"bodies.it": body | {"parts": parts}, "slope": slope, **changes})


@pytest.mark.parametrize("bounce", [0.0, 0.3, 0.5])
def test_the_die_ends_on_a_face(solved, bounce):
    run = solved("die", {"bounce": bounce})
    end = run.at(run.summary()["t"])
    assert run.summary()["status"] == "at_rest"
    assert end.z.item() == pytest.approx(0.008, abs=1e-9)
    assert np.abs(attitude(end).inv().apply(UP)).max() == pytest.approx(1, abs=1e-12)
    assert never_gains_energy(run)


def test_the_tippe_top_keeps_jelletts_invariant_and_turns_over(solved):
    """Friction has no moment about the line from the centre of mass to where the ball touches."""
    run = solved("tippe-top")
    path = run.at(np.linspace(0, 4, 2000))
    on_ball = np.argmax(attitude(path).apply(UP)[:, 2] < -0.7)  # The stem touches at -0.75.
    path = path.isel(time=slice(on_ball))
    arm = 0.015 * attitude(path).inv().apply(UP) - 0.003 * UP
    jellett = (arm * columns(path, "w1 w2 w3") * [8e-7, 8e-7, 7e-7]).sum(axis=1)
    assert jellett == pytest.approx(jellett[0], rel=1e-8, abs=0)
    end = run.at(4.0)
    assert attitude(end).apply(UP)[2] < -0.95
    assert end.z.item() > 0.021  # On the ball alone it could reach 0.018.
    assert never_gains_energy(run)


def test_the_coin_rolls_round_a_steady_circle(solved):
    radius, half, lean, speed = 0.012, 0.001, 0.25, 0.5
    turned = Rotation.from_rotvec([0, np.pi / 2 - lean, 0])
    moments = np.array([*[radius**2 / 4 + half**2 / 3] * 2, radius**2 / 2])

    def unbalanced(turn):
        """The torque of the table's force, less that which turns the angular momentum."""
        spin = [-turn * np.cos(lean), 0, (half * turn * np.cos(lean) - speed) / radius]
        torque = np.cross(turned.apply([radius, 0, -half]), [-turn * speed, 0, G])
        return (torque - turn * np.cross(UP, turned.apply(moments * spin)))[1]

    turn, times = brentq(unbalanced, 0, 10), np.linspace(0, 3, 7)
    run = solved("coin", {"turn": turn, "drag_linear": 0})
    x, y, _ = columns(run.at(times), "x y z").T
    assert x + 1j * y == pytest.approx(speed / turn * (np.exp(1j * turn * times) - 1), abs=1e-8)
    assert run.summary()["events"] == []


BALL = {"shape": "sphere", "radius": 0.1, "mass": 1}
ROLLERS = {
    "cylinder": ([{"shape": "cylinder", "radius": 0.1, "length": 0.4, "mass": 1}], 1 / 2),
    "capsule": ([{"shape": "capsule", "radius": 0.1, "length": 0.4, "mass": 1}], 3 / 8 + 1 / 10),
    "dumbbell": ([BALL | {"at": [0, 0, side]} for side in (-0.2, 0.2)], 2 / 5),
}


@pytest.mark.parametrize("mu", [0.8, 0.05])
@pytest.mark.parametrize("name", ROLLERS)
def test_round_bodies_roll_or_skid_down_a_slope(solved, name, mu):
    (parts, inertia), lying = ROLLERS[name], Rotation.from_rotvec([np.pi / 2, 0, 0])
    end = on_slope(solved, 0.3, 0.1, parts, lying, mu=mu).at(1.0)
    friction = min(mu * np.cos(0.3), np.sin(0.3) * inertia / (1 + inertia))
    assert np.hypot(end.vx, end.vz).item() == pytest.approx(G * (np.sin(0.3) - friction), abs=1e-8)
    assert abs(end.w3.item()) == pytest.approx(G * friction / inertia / 0.1, abs=1e-7)


CONE = [{"shape": "cone", "radius": 0.05, "length": 0.4, "mass": 1}]


@pytest.mark.parametrize(("share", "stands"), [(0.9, True), (1.05, False)])
def test_a_cone_stands_on_a_slope_while_its_centre_is_over_its_base(solved, share, stands):
    upright = Rotation.from_rotvec([np.pi, 0, 0])
    run = on_slope(solved, np.arctan(share * 0.05 / 0.1), 0.1, CONE, upright, t_end=0.3)
    assert (run.summary()["status"] == "at_rest") == stands
    assert (np.ptp(run.trajectory.x.values) > 1e-3) != stands


PUSHED = """
model = "rigid"
t_end = 0.2
constants = { push = 0.0, heading = 0.0 }
walls.floor = { normal = [0, 0, 1], friction = 2 }
[bodies.it]
parts = [{ shape = "cylinder", radius = 0.1, length = 0.4, mass = 1 }]
position = [0, 0, 0.2]
loads = [{ force = ["push*cos(heading)", "push*sin(heading)", 0] }]
"""
ABOUT_RIM = 0.1**2 / 4 + 0.4**2 / 12 + 0.1**2 + 0.2**2


@pytest.mark.parametrize("heading", [0.0, 0.26, 1.0, 4.0])
def test_a_cylinder_tips_at_the_same_load_in_every_direction(solved, heading):
    below = solved(PUSHED, {"push": 0.9999 * G / 2, "heading": heading}).summary()
    assert (below["status"], below["events"]) == ("at_rest", [])
    w1, w2 = columns(solved(PUSHED, {"push": 1.02 * G / 2, "heading": heading}).at(1e-3), "w1 w2")
    rate = 1e-3 * 0.02 * G * 0.1 / ABOUT_RIM
    assert w2 - 1j * w1 == pytest.approx(rate * np.exp(1j * heading), rel=2e-2)


@pytest.mark.parametrize("heading", [0.0, 0.26, 1.0, 4.0])
def test_a_cylinder_rocks_as_housners_block_in_every_direction(solved, times_of, heading):
    leaning = {
        "bodies.it.position": [0, 0, 0.2 * np.cos(0.1) + 0.1 * np.sin(0.1)],
        "bodies.it.axis": [np.cos(heading), np.sin(heading), 0],
        "bodies.it.angle": 0.1,
    }
    run = solved(PUSHED, leaning)
    around = times_of(run, "floor_hit")[0] + np.array([-1e-5, 1e-5])
    before, after = np.linalg.norm(columns(run.at(around), "w1 w2"), axis=1)
    assert after / before == pytest.approx(1 - 2 * 0.1**2 / ABOUT_RIM, rel=1e-4)


def test_a_cone_on_its_side_swings_about_its_tip(solved):
    """Its kinetic energy is 3/40 m h^2 (1 + 5 cos^2 a) times the squared rate of the swing."""
    half_angle, slope, swing = np.arctan(0.05 / 0.4), 0.3, 1e-3
    lying = Rotation.from_euler("yz", [np.pi / 2 - half_angle, swing])
    squared = 5 * G * np.sin(slope) * np.cos(half_angle) / 0.4 / (1 + 5 * np.cos(half_angle) ** 2)
    y = on_slope(solved, slope, 0.3 * np.sin(half_angle), CONE, lying).at(1.0).y.item()
    assert y / (0.3 * np.cos(half_angle) * swing) == pytest.approx(np.cos(squared**0.5) - 1, 1e-5)


def test_a_body_of_two_balls_settles_on_both_and_loads_them_by_the_lever_rule(solved):
    parts = [BALL | {"mass": 3}, BALL | {"radius": 0.05, "at": [0.4, 0, 0]}]
    run = on_slope(solved, 0.0, 0.15, parts, t_end=3.0)
    assert run.summary()["status"] == "at_rest"
    assert run.summary()["state"]["it.z"] == pytest.approx(0.1 - 0.05 / 4, abs=1e-9)
    assert sorted(run.forces.normal.isel(time=-1).values) == pytest.approx([G, 3 * G])


@pytest.mark.parametrize(
    ("laws", "onward"),
    [({}, 5 / 7), ({"e_along": 0.5}, 1 - 1.5 * 2 / 7), ({"mu_hit": 0.1}, 1 - 0.1 * 1.5)],
)
def test_friction_in_an_oblique_bounce(solved, laws, onward):
    ball = {"position": [0, 0, 0.2], "velocity": [1, 0, -1]}
    end = solved(SLOPE, {"bodies.it": ball, "g": 0, "e": 0.5, **laws}).at(1.0)
    assert columns(end, "vx vz w2") == pytest.approx([onward, 0.5, (1 - onward) / 0.04])


def test_a_pivoted_body_rebounds_from_a_wall_about_its_pivot(solved, times_of):
    run = solved(PENDULUM)
    (hit,) = times_of(run, "wall_hit")
    rate = np.sqrt(2 * G * 0.5 * (1 - np.cos(1)) / (0.5**2 + 0.4 * 0.05**2))
    assert columns(run.at([hit - 1e-9, hit + 1e-9]), "w2")[:, 0] == pytest.approx(
        [rate, -0.6 * rate]
    )
    assert np.linalg.norm(columns(run.trajectory, "x y z"), axis=1) == pytest.approx(0.5, abs=1e-9)


def test_a_pivoted_body_comes_to_lean_on_a_wall(solved):
    run = solved(PENDULUM, {"aside": 0.3, "t_end": 5.0})
    assert run.summary()["status"] == "at_rest"
    assert run.forces.normal.isel(time=-1).max() == pytest.approx(2 * G * 0.3 / 0.4)


def test_the_stack_stands_while_the_upper_bricks_centre_is_over_the_lowest(solved):
    run = solved("toppling-stack", {"overhang": 0.0499})
    assert run.summary()["status"] == "at_rest"
    assert run.summary()["events"] == []
    # The floor bears four bricks, and the joints three, two and one.
    assert run.forces.normal.isel(time=-1).sum() == pytest.approx(10 * 2 * G)


def test_the_upper_bricks_tip_as_one_about_the_edge_of_the_lowest(solved):
    run, beyond = solved("toppling-stack", {"overhang": 0.051, "t_end": 1e-4}), 2 * 0.051 - 0.1
    spread = (0.2**2 + 0.06**2) / 12 + 2 / 3 * (0.051**2 + 0.06**2)
    rate = 1e-4 * G * beyond / (spread + beyond**2 + 0.09**2)
    assert run.at(1e-4).w2.values.ravel() == pytest.approx([0, rate, rate, rate], rel=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("overhang", [0.055, 0.06, 0.07])
def test_the_stack_topples_and_comes_to_rest(solved, overhang):
    run = solved("toppling-stack", {"overhang": overhang}, max_seconds=60)
    assert run.summary()["status"] == "at_rest"
    assert run.summary()["state"]["brick4.z"] < 0.12
    assert never_gains_energy(run)


@pytest.mark.parametrize("width", [0.05, 0.1, 0.15])
def test_a_brick_slides_over_the_seam_between_two_others(solved, width):
    slab = {"shape": "box", "size": [0.2, 0.1, 0.06], "mass": 50.0}
    changes = {
        "bodies.brick1": {"parts": [slab], "position": [0, 0, 0.03]},
        "bodies.brick2": {"parts": [slab], "position": [0.2, 0, 0.03]},
        "bodies.brick3.position": [0, 1, 0.03],
        "bodies.brick4": {
            "parts": [{"shape": "box", "size": [0.1, width, 0.02], "mass": 1.0}],
            "position": [0, 0, 0.07],
            "velocity": [1.4, 0, 0],
        },
    }
    end = solved("toppling-stack", changes).summary()["state"]
    assert end["brick4.x"] == pytest.approx(1.4**2 / (2 * 0.5 * G))


@pytest.mark.slow
def test_each_domino_knocks_over_the_next(solved, times_of):
    """Until the first one strikes, it is a pendulum on its front edge."""
    run = solved("dominoes", max_seconds=60)
    half_diagonal, lean = np.hypot(0.004, 0.024), np.arctan(0.004 / 0.024)

    def slowness(angle):
        fall = np.cos(lean) - np.cos(angle - lean)
        return (12**2 + 1.5 * G / half_diagonal * fall) ** -0.5

    first = quad(slowness, 0, np.arcsin((0.03 - 0.008) / 0.048))[0]
    assert times_of(run, "body_hit")[0] == pytest.approx(first, abs=1e-8)
    assert run.at(run.summary()["t"]).z.max() < 0.015
    assert abs(run.trajectory.y).max() < 1e-9  # the row is its own mirror image
    assert never_gains_energy(run)


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("push", [11.9, 12, 12.01, 12.3])
def test_rounding_errors_turn_no_domino_aside(push):
    """Near t = 0.276, Painleve's paradox would befall a row that leant to one side."""
    scenario = stickslip.load("dominoes", {"push": push})
    run = stickslip.simulate(scenario, check=False, max_seconds=60)
    assert abs(run.trajectory.y).max() < 1e-9


def test_a_hundred_bricks_land_in_pairs(solved, times_of):
    brick = [{"shape": "box", "size": [0.2, 0.1, 0.06], "mass": 2.0}]
    drops = 0.01 + 0.001 * np.arange(50)
    places = [[k % 7, k // 7, z] for k, drop in enumerate(drops) for z in (0.03, 0.09 + drop)]
    bricks = {f"brick{k}": {"parts": brick, "position": at} for k, at in enumerate(places, 1)}
    run = solved("toppling-stack", {"bodies": bricks, "e_body": 0})
    assert run.summary()["status"] == "at_rest"
    assert np.unique(times_of(run, "body_hit")) == pytest.approx(np.sqrt(2 * drops / G))
    assert run.at(run.summary()["t"]).z.values.ravel() == pytest.approx([0.03, 0.09] * 50)


@pytest.mark.parametrize(
    "changes",
    [
        {"brick4.z": 0.2},
        {"brick4.x": 0.12, "brick4.z": 0.15},
        {"brick4.x": 0.12, "brick4.z": 0.17, "brick4.qz": 1},
        {
            "brick4.x": 0.12,
            "brick4.z": 0.15,
            "bodies.brick4.parts": [{"shape": "box", "size": [0.01] * 3, "mass": 1}],
        },
    ],
    ids=["a little", "in the same place", "crosswise", "swallowed"],
)
def test_bodies_that_start_inside_each_other_are_refused_by_name(solved, changes):
    with pytest.raises(ScenarioError, match=r"brick[34] starts inside brick[34]"):
        solved("toppling-stack", changes)


HEAD_ON = """
model = "rigid"
t_end = 1.0
parameters = { g = 0, e_body = 1 }
bodies.b.parts = [{ shape = "sphere", radius = 0.1, mass = 1 }]
[bodies.a]
parts = [{ shape = "sphere", radius = 0.1, mass = 1 }]
position = [-0.5, 0, 0]
velocity = [1, 0, 0]
"""


@pytest.mark.parametrize(("changes", "end"), [({}, -0.2), ({"collisions": False}, 0.5)])
def test_bodies_collide_unless_the_file_says_that_they_do_not(solved, changes, end):
    assert solved(HEAD_ON, changes).summary()["state"]["a.x"] == pytest.approx(end)


def test_shapes_that_cannot_meet_are_refused_by_name(solved):
    with pytest.raises(ScenarioError, match=r"cone of a cannot meet the sphere of b.*= false"):
        solved(HEAD_ON, {"bodies.a.parts": CONE})


FLOOR = """
model = "rigid"
parameters.e_body = 0
bodies.low.parts = [{ shape = "box", size = [1, 1, 1], mass = 1 }]
walls.floor = { normal = [0, 0, 1], friction = 0.6 }
"""


@pytest.mark.parametrize("size", [8e-7, 8e-4, 800.0])
def test_a_box_slides_off_another_alike_at_every_size(solved, size):
    """With lengths in the size and times in its root, gravity is the same."""

    def end(side):
        def box(*sides):
            return [{"shape": "box", "size": [side * share for share in sides], "mass": side**3}]

        thrown = {"position": [0, 0.1 * side, 0.71 * side], "velocity": [3 * side**0.5, 0, 0]}
        bodies = {
            "low": {"parts": box(1, 1, 0.5), "position": [0, 0, 0.25 * side]},
            "high": {"parts": box(0.4, 0.5, 0.4), **thrown},
        }
        run = solved(FLOOR, {"bodies": bodies, "t_end": 0.45 * side**0.5})
        return columns(run.at(0.45 * side**0.5), "x y z") / side

    assert end(size) == pytest.approx(end(0.8), abs=1e-6)


@pytest.mark.slow
def test_a_heap_goes_on_where_a_gap_has_no_series_for_a_tick_of_the_clock():
    heaps = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "heaps.py"))
    assert heaps["outcome"](heaps["drop"](np.random.default_rng(20))) == ("at_rest", "")


@pytest.mark.slow
@pytest.mark.parametrize("seed", [40, 492])
def test_a_shallow_wedge_in_a_pile_neither_jams_nor_breaks_a_law(seed):
    heaps = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "heaps.py"))
    assert heaps["outcome"](heaps["pile"](np.random.default_rng(seed))) == ("finished", "")


@pytest.mark.slow
def test_boxes_that_move_together_cost_the_same_at_any_speed(solved):
    def run(speed):
        def box(side, z, spin):
            start = {"position": [0, 0, z], "velocity": [speed, 0, 0], "spin": [0, 0, spin]}
            return {"parts": [{"shape": "box", "size": [side, side, 0.1], "mass": 1}], **start}

        bodies = {"low": box(0.5, 0.05, 0), "high": box(0.2, 0.15, 5)}
        return solved(FLOOR, {"bodies": bodies, "t_end": 1, "walls.floor.friction": 0})

    assert run(100).summary()["steps"] < 1.5 * run(0).summary()["steps"]


@pytest.mark.slow
def test_a_disc_that_squeezes_past_another_does_not_stall_a_heap():
    shifts = np.random.default_rng(30).uniform(-0.02, 0.02, 30)
    places = [[0.15 + 0.25 * (i % 5) + shifts[i], 0.15 + 0.25 * (i // 5)] for i in range(30)]
    walls = {"floor": {"normal": [0, 1]}, "left": {"normal": [1, 0]}}
    tables = {
        "model": "particles",
        "t_end": 1.3,
        "parameters": {"e_particle": 0.3, "e_wall": 0.3},
        "walls": walls | {"right": {"normal": [-1, 0], "point": [1.32, 0]}},
        "particles": {f"b{i}": {"position": at, "radius": 0.1} for i, at in enumerate(places)},
    }
    limits = {"max_events": 10**6, "max_steps": 10_000}
    rows = stickslip.simulate_many(stickslip.load(tables), {"e_wall": [0.3]}, check=False, **limits)
    assert rows.status.item() == "finished"
