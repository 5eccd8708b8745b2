"""Loads that grow until something gives way, where statics leaves the forces open."""

from functools import cache
from math import sqrt

import numpy as np
import pytest
from scipy.optimize import linprog

import stickslip
from stickslip.experiments.loading import from_tables

G = 9.81
both = pytest.mark.parametrize("solver", ["event", "rk45"])

PADS = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, -1, 0], [0, 1, -1], [1, 0, -1]])
STOPS = np.array([[0, -1, 0], [1, 0, -1]])


def solved(tables, solver="event", **options):
    return stickslip.simulate(from_tables(tables), solver=solver, **options)


def first(run, name):
    return next(event["t"] for event in run.summary()["events"] if event["name"] == name)


@cache
def network():
    """Three blocks that rub on the ground and on each other, with two stops."""

    def mixed(row, suffix=""):
        return " + ".join(f"({n})*{x}{suffix}" for n, x in zip(row, "xyz", strict=True))

    pads = {
        f"pad{i}": {"load": 1, "slip": mixed(row, "_dot"), "friction": f"mu{i}"}
        for i, row in enumerate(PADS)
    }
    names = [f"mu{i}" for i in range(len(PADS))] + [k + x for k in "ab" for x in "xyz"]
    return from_tables(
        {
            "t_end": 2,
            "coordinates": list("xyz"),
            "lagrangian": "(x_dot^2 + 2*y_dot^2 + z_dot^2)/2",
            "forces": {x: f"a{x} + b{x}*t" for x in "xyz"},
            "contacts": pads | {f"stop{i}": {"gap": mixed(row)} for i, row in enumerate(STOPS)},
            "parameters": dict.fromkeys(names, 0.1),
        }
    )


@both
@pytest.mark.parametrize("seed", range(8))
def test_blocks_give_way_when_no_forces_can_hold_them(seed, solver):
    rng = np.random.default_rng(seed)
    mu, start, ramp = rng.uniform(0.1, 0.5, 6), rng.uniform(-0.1, 0.1, 3), rng.normal(0, 1, 3)

    def limit():
        bounds = [*zip(-mu, mu, strict=True), (0, None), (0, None), (0, 100)]
        rows = np.c_[PADS.T, STOPS.T, ramp]
        return linprog(-np.eye(9)[-1], A_eq=rows, b_eq=-start, bounds=bounds).x[-1]

    ramp *= limit()  # so that it is reached at t = 1
    values = {f"mu{i}": value for i, value in enumerate(mu)}
    values |= {f"a{x}": a for x, a in zip("xyz", start, strict=True)}
    values |= {f"b{x}": b for x, b in zip("xyz", ramp, strict=True)}
    run = stickslip.simulate(network().with_values(values), solver=solver)
    speeds = abs(run.at([0.999, 1.001])[["x_dot", "y_dot", "z_dot"]].to_array()).max("variable")
    assert speeds[0] < 1e-10 < speeds[1]
    assert run.forces.normal.min() > -1e-7
    assert (run.forces.friction.isel(contact=slice(6)).max("time") < mu + 1e-5).all()


def solid(shape, position, push):
    return {"parts": [shape | {"mass": 1}], "position": position, "loads": [{"force": push}]}


@both
def test_a_wall_does_not_hold_back_a_box(solver):
    walls = {
        "floor": {"normal": [0, 0, 1], "friction": 0.3},
        "wall": {"normal": [1, 0, 0], "point": [-0.1, 0, 0], "friction": 0.3},
    }
    box = solid({"shape": "box", "size": [0.2, 0.2, 0.1]}, [0, 0, 0.05], ["t - 1", 0, 0])
    run = solved({"model": "rigid", "t_end": 5, "walls": walls, "bodies": {"box": box}}, solver)
    assert first(run, "floor_slip") == pytest.approx(1 + 0.3 * G)


@both
def test_a_ball_rolls_out_of_a_groove(solver):
    walls = {name: {"normal": [x, 0, 1], "friction": 0.5} for name, x in (("a", 1), ("b", -1))}
    ball = solid({"shape": "sphere", "radius": 0.1}, [0, 0, 0.1 * sqrt(2)], ["2.5*t", 0, 0])
    run = solved({"model": "rigid", "t_end": 5, "walls": walls, "bodies": {"it": ball}}, solver)
    assert first(run, "a_release") == pytest.approx(G / 2.5, abs=1e-4)
    assert run.forces.normal.min() > -1e-7


@pytest.fixture(scope="module")
def rod():
    """Upright against a wall, its top does not slide at first order as its foot slips away."""
    return from_tables(
        {
            "t_end": 1.5,
            "coordinates": ["x", "y", "a"],
            "lagrangian": "(x_dot^2 + y_dot^2 + a_dot^2/3)/2 - y - 0.607*x + 1.594*t*a",
            "contacts": {
                "foot": {"point": ["x + sin(a)", "y - cos(a)"], "friction": 0.488},
                "top": {"point": ["x - sin(a)", "y + cos(a)"], "normal": [1, 0], "friction": 0.913},
            },
            "initial": {"state": {"y": 1}},
        }
    )


@both
def test_the_top_of_a_rod_slips_once_its_foot_has(rod, solver):
    run = stickslip.simulate(rod, solver=solver)
    assert 0 <= first(run, "top_slip") - first(run, "foot_slip") < 0.1


def test_the_top_of_a_rod_slips_together_with_its_foot(rod):
    run = stickslip.simulate(rod, solver="event")
    assert first(run, "top_slip") == pytest.approx(first(run, "foot_slip"), abs=1e-3)


BLOCK = {"t_end": 3, "coordinates": ["x"], "lagrangian": "x_dot^2/2"}


@pytest.mark.parametrize("solver", ["event", "moreau"])
def test_a_load_below_zero_is_none(solver):
    brake = {"brake": {"load": "1 - t", "slip": "x_dot", "friction": 1}}
    run = solved(BLOCK | {"contacts": brake, "initial": {"state": {"x_dot": 5}}}, solver)
    assert run.summary()["state"]["x_dot"] == pytest.approx(4.5)


def test_a_force_that_comes_later_wakes_a_block_under_moreau():
    pad = {"pad": {"load": 1, "slip": "x_dot", "friction": 1}}
    run = solved(BLOCK | {"contacts": pad, "forces": {"x": "2*Heaviside(t - 1)"}}, "moreau")
    assert run.summary()["state"]["x"] == pytest.approx(2, abs=1e-2)


def test_a_slight_motion_rebounds_like_any_other():
    start = {"state": {"x": 1e-12, "x_dot": -1e-12}}
    run = solved(BLOCK | {"contacts": {"stop": {"gap": "x", "restitution": 1}}, "initial": start})
    assert run.summary()["state"]["x_dot"] == pytest.approx(1e-12, rel=1e-12, abs=0)
    assert not run.summary()["warnings"]


@pytest.mark.parametrize(
    "function",
    ["x_dot^2/2 - (2 if x > 1 else 0)", "(1 if t < 1 else 4)*x_dot^2/2"],
)
def test_a_lagrangian_that_jumps_is_refused(function):
    with pytest.raises(stickslip.ScenarioError, match="the lagrangian jumps where"):
        solved(BLOCK | {"lagrangian": function})


def test_a_lagrangian_may_have_a_kink_or_a_step_in_time():
    function = "x_dot^2/2 - ((x - 1)^2/2 if x > 1 else 0) + (x if t > 5 else 0)"
    run = solved(BLOCK | {"lagrangian": function, "initial": {"state": {"x_dot": 1}}})
    assert run.summary()["state"]["x"] == pytest.approx(1 + np.sin(2))


PLANE = {"t_end": 3, "coordinates": ["x", "y"], "lagrangian": f"(x_dot^2 + y_dot^2)/2 - {G}*y"}


def test_the_end_has_a_derivative_by_the_time_of_a_kick_into_the_floor():
    kick = {"name": "kick", "at": "when", "reset": {"x_dot": 2, "y_dot": -1}}
    floor = {"floor": {"point": ["x", "y"], "friction": 0.05}}
    scenario = from_tables(PLANE | {"contacts": floor, "timed": [kick], "parameters": {"when": 1}})
    end = stickslip.simulate_many(scenario, {"when": [1.0]}, wrt="when", solver="event")
    assert end.gradient.sel(output="x").item() == pytest.approx(-end.x_dot.item())


@both
def test_a_bead_loses_one_share_of_its_speed_at_the_corner_of_a_wire(solver):
    wire = {"curves": {"wire": {"x": [-1, 1, 100], "y": [1, 0, 0]}}}
    bead = {"constraints": {"bead": "y - wire(x)"}, "initial": {"state": {"y": 0.5}}}
    run = solved(PLANE | wire | bead, solver)
    assert run.summary()["state"]["x_dot"] == pytest.approx(sqrt(G) * 2 / sqrt(5))


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_a_constraint_beside_friction_may_have_any_scale(scale):
    """Two tied masses, of which one rubs, are pulled ever harder."""
    tables = {"t_end": 3, "coordinates": ["x", "u"], "lagrangian": "(x_dot^2 + u_dot^2)/2 + t*u"}
    tables |= {"parameters": {"s": scale}, "constraints": {"tie": "s*(u - x)"}}
    tables |= {"contacts": {"pad": {"load": 1, "slip": "x_dot", "friction": 1}}}
    summary = stickslip.simulate(stickslip.load(tables), solver="event").summary()
    assert summary["state"]["x"] == pytest.approx(2**3 / 12, rel=1e-12)
    assert not summary["warnings"]


@pytest.mark.parametrize(
    ("normals", "push", "limit"),
    [([[1, 0, 1], [-1, 0, 1]], 0, 0.5**0.5), ([[0, 0, 1], [1, 0, 0]], -0.6, 0.8)],
)
def test_friction_that_shares_a_sideways_load_breaks_away_once(normals, push, limit):
    """A point is pulled along a groove, or along a wall against which it is pressed."""
    tables = {"t_end": 2, "coordinates": ["x", "y", "z"], "forces": {"x": push, "y": "t"}}
    tables |= {"lagrangian": "(x_dot^2 + y_dot^2 + z_dot^2)/2 - z"}
    sides = ({"point": ["x", "y", "z"], "normal": own, "friction": 0.5} for own in normals)
    tables |= {"contacts": dict(zip("ab", sides, strict=True))}
    summary = stickslip.simulate(stickslip.load(tables), solver="event").summary()
    assert [event["name"] for event in summary["events"]] == ["a_slip", "b_slip"]
    assert summary["state"]["y"] == pytest.approx((2 - limit) ** 3 / 6, rel=1e-7)


@pytest.mark.parametrize("solver", ["event", "rk45"])
def test_a_table_that_slides_and_spins_comes_to_rest(solver):
    legs = {
        f"leg{k}": {
            "load": 2.5,
            "friction": 0.3,
            "slip": [f"x_dot - a_dot*sin(a + {k}*pi/2)", f"y_dot + a_dot*cos(a + {k}*pi/2)"],
        }
        for k in range(4)
    }
    tables = {"t_end": 2, "coordinates": ["x", "y", "a"], "contacts": legs}
    tables |= {"lagrangian": "(x_dot^2 + y_dot^2 + a_dot^2/3)/2"}
    table = stickslip.load(tables | {"initial": {"state": {"x_dot": 1, "a_dot": 1}}})
    end = stickslip.simulate(table, solver=solver).summary()
    assert end["status"] == "at_rest"
    assert 1 / 3 < end["t"] < 1  # spinning weakens the friction against sliding


def test_a_bead_falls_from_however_near_the_top_of_a_dome():
    tables = {"t_end": 5, "coordinates": ["x", "y"], "lagrangian": "(x_dot^2 + y_dot^2)/2 - 9*y"}
    tables |= {"contacts": {"dome": {"gap": "hypot(x, y) - 1"}}}
    bead = stickslip.load(tables | {"initial": {"state": {"x": 1e-12, "y": 1}}})
    state = stickslip.simulate(bead, solver="event").summary()["state"]
    assert state["x"] == pytest.approx(1e-12 * np.cosh(15), rel=1e-6)
