"""Particles against closed forms and the conservation laws."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

import stickslip
from stickslip.experiments.loading import from_tables

G = 9.81

THROW = """
model = "particles"
t_end = 4.0
forces = ["gravity", "linear-drag", "quadratic-drag"]
[particles.ball]
position = [0, 0]
mass = 2
"""

PAIR = """
model = "particles"
t_end = 3.0
forces = []
constants = { m = 3.0, side = 0.1 }
particles.a = { position = [-1, "side", 0.05], velocity = [2, 0, 0], radius = 0.1 }
particles.b = { position = [0, 0, 0], velocity = [0.5, 0, 0], radius = 0.2, mass = "m" }
"""

LINE = """
model = "particles"
t_end = 3.0
forces = []
particles.b = { position = [1], velocity = [-1], mass = 3 }
particles.a = { position = [-2], velocity = [2] }
"""


def test_the_range_in_a_vacuum(solved):
    run = solved("projectile", {"drag_quadratic": 0})
    across, up = 30 * np.cos(0.7), 30 * np.sin(0.7)
    flight = (up + np.sqrt(up**2 + 2 * G * (1.8 - 0.037))) / G
    assert run.summary()["status"] == "landed"
    assert run.summary()["state"]["ball.x"] == pytest.approx(across * flight, rel=1e-11)


def test_linear_drag_brings_a_ball_to_the_speed_of_the_wind(solved):
    state = solved(THROW, {"drag_linear": 1.0, "wind_x": 3.0}).summary()["state"]
    settled = 1 - np.exp(-4 / 2)
    assert [state["ball.vx"], state["ball.vy"]] == pytest.approx([3 * settled, -2 * G * settled])


@pytest.mark.parametrize("solver", ["event", "dop853"])
@pytest.mark.parametrize("up", [0.0, 12.0])
def test_quadratic_drag_turns_round_at_the_top_of_a_vertical_throw(solved, solver, up):
    run = solved(THROW, {"drag_quadratic": 0.05, "ball.vy": up}, solver, rtol=1e-10)
    terminal = np.sqrt(2 * G / 0.05)
    falling = 4 - terminal / G * np.arctan(up / terminal)
    expected = -terminal * np.tanh(G * falling / terminal)
    assert run.summary()["state"]["ball.vy"] == pytest.approx(expected, rel=1e-8)


def test_each_particle_feels_its_own_written_force_and_the_common_one(solved):
    text = """
    model = "particles"
    t_end = 2.0
    forces = []
    force = ["mass*t"]
    collisions = false
    particles.a = { position = [1], force = ["-4*x - t"] }
    particles.b = { position = [0], mass = 5 }
    """
    state = solved(text).summary()["state"]
    assert [state["a.x"], state["b.x"]] == pytest.approx([np.cos(4), 8 / 6])


@pytest.mark.parametrize("e", [0.0, 0.4, 1.0])
def test_unequal_points_on_a_line(solved, e):
    summary = solved(LINE, {"e_particle": e}).summary()
    common = (2 - 3) / 4
    assert summary["state"]["a.vx"] == pytest.approx(common - e * 3 * 3 / 4)
    assert summary["state"]["b.vx"] == pytest.approx(common + e * 3 / 4)
    assert summary["state"]["b.x"] - summary["state"]["a.x"] == pytest.approx(e * 3 * 2, abs=1e-12)


def test_a_pushed_particle_carries_along_the_one_it_met_without_rebound(solved):
    state = solved(LINE, {"e_particle": 0, "particles.a.force": [4.0]}).summary()["state"]
    assert state["a.x"] == pytest.approx(state["b.x"], abs=1e-9)
    assert [state["a.vx"], state["b.vx"]] == pytest.approx([(-1 + 4 * 3) / 4] * 2)


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.floats(0.01, 100), st.floats(-0.25, 0.25), st.sampled_from([0, 0.3, 1]))
def test_oblique_collisions_conserve(solved, mass, side, e):
    run = solved(PAIR, {"m": mass, "side": side, "e_particle": e})
    assert run.summary()["events"][0]["name"] == "particle_hit"
    totals = dict(run.drawing.quantities)
    energy = totals.pop("energy")
    assert len(totals) == 6
    assert max(np.ptp(values) for values in totals.values()) < 1e-11
    approach = 1.5**2 * (1 - (side**2 + 0.05**2) / 0.3**2)
    lost = (1 - e**2) * mass / (1 + mass) * approach / 2
    assert energy[0] - energy[-1] == pytest.approx(lost, abs=1e-11)


def test_a_stack_comes_to_rest_on_the_floor(solved):
    text = """
    model = "particles"
    t_end = 4.0
    parameters = { e_particle = 0.3 }
    particles.low = { position = [0.5], radius = 0.1, mass = 2 }
    particles.high = { position = [1.2], radius = 0.1 }
    walls.floor = { normal = [1], restitution = 0.5 }
    """
    state = solved(text).summary()["state"]
    assert list(state.values()) == pytest.approx([0.1, 0, 0.3, 0], abs=1e-8)


def test_a_particle_slides_down_a_slope(solved):
    state = solved(THROW + "[walls.slope]\nnormal = [3, 4]").summary()["state"]
    travelled = G * 0.6 * 4**2 / 2
    assert [state["ball.x"], state["ball.y"]] == pytest.approx([0.8 * travelled, -0.6 * travelled])


def test_the_cradle_sends_out_its_last_ball(solved):
    quarter = np.pi / 2 / np.sqrt(4.905 / 0.1)
    balls = [f"ball{number}" for number in range(1, 6)]
    swung = solved("cradle").at([2 * quarter, 4 * quarter]).x.sel(body=balls) - np.arange(5) * 0.03
    assert swung.values == pytest.approx(
        np.array([[0, 0, 0, 0, 0.05], [-0.05, 0, 0, 0, 0]]), abs=1e-9
    )


def test_elastic_discs_in_a_box_keep_their_energy(solved):
    run = solved("collision", {"e_particle": 1, "t_end": 30})
    assert len(run.summary()["events"]) > 20
    assert run.drawing.quantities["energy"] == pytest.approx(0.5, rel=1e-11)


@pytest.mark.parametrize("seed", range(12))
def test_a_pile_in_a_box_neither_stalls_nor_sinks(seed):
    rng = np.random.default_rng(seed)
    balls = {
        f"b{i}": {"position": [rng.uniform(0.11, 0.59), 0.2 + 0.25 * i], "radius": 0.1}
        | {"mass": rng.uniform(0.5, 2)}
        for i in range(6)
    }
    walls = {
        "floor": {"normal": [0, 1]},
        "left": {"normal": [1, 0]},
        "right": {"normal": [-1, 0], "point": [0.7, 0]},
    }
    tables = {"parameters": {"e_particle": 0.5, "e_wall": 0.5}, "walls": walls, "particles": balls}
    pile = from_tables({"model": "particles", "t_end": 4, **tables})
    end = stickslip.simulate(pile, solver="event", max_events=20_000).at(4).squeeze()
    assert pdist(np.column_stack([end.x, end.y])).min() > 0.2 - 1e-7
    assert min(end.y.min(), end.x.min(), 0.7 - end.x.max()) > 0.1 - 1e-7


RAMP = """
model = "particles"
t_end = 1.0
constants = { slope = 0.0 }
particles.a = { position = [0, 0, 0] }
[walls.ramp]
normal = ["0.6*sin(slope)", "0.8*sin(slope)", "cos(slope)"]
friction = 0.3
static_friction = 0.5
"""


@pytest.mark.parametrize(("rise", "slides"), [(0.499, False), (0.501, True)])
def test_a_rough_wall_holds_a_particle_up_to_its_static_friction(solved, rise, slides):
    slope = np.arctan(rise)
    end = solved(RAMP, {"slope": slope}).at(1.0).squeeze()
    travel = slides * G / 2 * (np.sin(slope) - 0.3 * np.cos(slope))
    assert [end.x, end.y] == pytest.approx(travel * np.cos(slope) * np.array([0.6, 0.8]), abs=1e-9)


@pytest.mark.parametrize(
    ("law", "speeds"),
    [
        ("in-turn", [0, 0, 1]),
        ("together", [-1 / 3, 2 / 3, 2 / 3]),
        ("hertz", [-0.071, 0.076, 0.995]),
    ],
)
def test_each_law_passes_a_blow_through_three_balls_in_its_own_way(law, speeds):
    row = {f"b{i}": {"position": [x], "radius": 0.5} for i, x in enumerate([-1.5, 0, 1])}
    tables = {"model": "particles", "t_end": 3, "forces": [], "particles": row}
    scenario = from_tables(tables, changes={"b0.vx": 1, "laws.impacts": law})
    run = stickslip.simulate(scenario, solver="event")
    assert run.at(3.0).vx.values.ravel() == pytest.approx(speeds, abs=1e-3)


def test_glued_discs_end_at_the_velocity_of_their_centre_of_mass(solved, times_of):
    run = solved("clump")
    end = run.at(3.0).squeeze()
    assert len(times_of(run, "particle_hit")) == 3
    assert end.vx.values == pytest.approx((1.2 - 0.25 + 0.2) / 6)
    assert end.vy.values == pytest.approx((0.9 - 0.45) / 6)
    assert np.hypot(end.x - end.x[0], end.y - end.y[0]).values[1] == pytest.approx(0.2)
    for name in set(run.scenario.model.invariants) - {"energy"}:
        assert np.ptp(run.drawing.quantities[name]) < 1e-12


def test_glue_pulls(solved):
    changes = {"glue": True, "particles.b.force": ["8 if t > 2 else 0"]}
    assert solved(LINE, changes).at(3.0).vx.values == pytest.approx((2 - 3 + 8) / 4)


PIN = """
model = "particles"
t_end = 1.0
obstacles = true
particles.pin = { position = [0, 0], radius = 0.3, pinned = true }
particles.ball = { position = ["0.4*sin(0.1)", "0.4*cos(0.1)"], radius = 0.1 }
"""


def test_a_particle_leaves_a_smooth_obstacle_at_two_thirds_of_its_height(solved, times_of):
    run = solved(PIN)
    (release,) = times_of(run, "particle_release")
    assert run.at(release).y.values.ravel() == pytest.approx([0, 2 / 3 * 0.4 * np.cos(0.1)])


@pytest.mark.parametrize(("obstacles", "after"), [(True, [0.72, -0.04]), (False, [0, -1])])
def test_a_pin_deflects_a_particle_only_if_it_is_an_obstacle(solved, obstacles, after):
    start = {"ball.x": 0.24, "ball.y": 1, "ball.vy": -1, "g": 0, "e_particle": 0.5}
    end = solved(PIN, {"obstacles": obstacles, **start}).summary()["state"]
    assert [end["ball.vx"], end["ball.vy"]] == pytest.approx(after)


def test_the_balls_of_the_galton_board_go_round_its_pins(solved):
    run = solved("galton-board")
    places = run.trajectory.x + 1j * run.trajectory.y
    is_ball = places.body.str.startswith("ball")
    balls, pins = places.sel(body=is_ball), places.sel(body=~is_ball).rename(body="pin")
    assert abs(balls - pins).min() == pytest.approx(0.02, abs=1e-8)
    assert balls.imag.isel(time=-1).max() < 0.05
