"""What holds for any contacts: no say for order or axes, forces in the cone, and no new energy."""

from dataclasses import replace
from functools import cache
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import stickslip
from stickslip.experiments.loading import from_tables
from stickslip.solvers.runtime import world

seeded = settings(max_examples=12, derandomize=True, deadline=None, database=None)
seeds = st.integers(0, 2**31)

POSE = ("x", "y", "z", "qx", "qy", "qz", "qw")
STATES = (*POSE, "vx", "vy", "vz", "w1", "w2", "w3")


def solved(scenario, values=(), **options):
    return stickslip.simulate(scenario.with_values(dict(values)), **{"solver": "event"} | options)


def end(run, *keys):
    return np.array([run.summary()["state"][key] for key in keys])


@cache
def table_on_legs(order):
    """A triangle on three legs of unequal friction, which can slide, turn and tip in its plane."""
    legs = {
        f"leg{i}": {"point": [f"x + {arm}*cos(a) + 0.2*sin(a)", f"y + {arm}*sin(a) - 0.2*cos(a)"]}
        | {"friction": f"mu{i}", "restitution": 0.2}
        for i, arm in enumerate((-0.5, 0.1, 0.5))
    }
    return from_tables(
        {
            "t_end": 1.5,
            "coordinates": ["x", "y", "a"],
            "lagrangian": "(x_dot^2 + y_dot^2 + 0.1*a_dot^2)/2 - 9.81*y",
            "contacts": {f"leg{i}": legs[f"leg{i}"] for i in order},
            "initial": {"state": {"y": 0.5}},
            "parameters": {f"mu{i}": 0.3 for i in range(3)},
        }
    )


@seeded
@given(seeds, st.sampled_from([(2, 1, 0), (1, 2, 0)]))
def test_the_order_of_contacts_has_no_say(seed, order):
    rng = np.random.default_rng(seed)
    values = {f"mu{i}": rng.uniform(0.05, 0.6) for i in range(3)}
    values |= {"x_dot": rng.uniform(-3, 3), "a": rng.uniform(-0.3, 0.3)}
    first, second = (solved(table_on_legs(each), values) for each in ((0, 1, 2), order))
    assert end(first, "x", "y", "a") == pytest.approx(end(second, "x", "y", "a"), abs=1e-7)


@cache
def discs(order, count=3):
    particles = {
        f"d{i}": {"position": [0.3 * (i % 5), 0.2 + 0.3 * (i // 5)], "radius": 0.1, "mass": 1 + i}
        for i in order
    }
    walls = {
        "floor": {"normal": [0, 1], "friction": 0.4},
        "left": {"normal": [1, 0.5], "point": [-0.2, 0], "friction": 0.2},
        "right": {"normal": [-1, 0.5], "point": [0.3 * min(count, 5), 0], "friction": 0.2},
    }
    parameters = {"e_particle": 0.5, "e_wall": 0.5}
    tables = {"parameters": parameters, "walls": walls, "particles": particles}
    return from_tables({"model": "particles", "t_end": 1, **tables})


def thrown_discs(seed, count):
    rng = np.random.default_rng(seed)
    return {f"d{i}.{key}": rng.normal() for i in range(count) for key in ("vx", "vy")}


@seeded
@given(seeds, st.sampled_from(list(permutations(range(3)))[1:]))
def test_the_order_of_bodies_has_no_say(seed, order):
    keys = [f"d{i}.{key}" for i in range(3) for key in "xy"]
    first, second = (solved(discs(each), thrown_discs(seed, 3)) for each in ((0, 1, 2), order))
    assert end(first, *keys) == pytest.approx(end(second, *keys), abs=1e-7)


@pytest.mark.parametrize("seed", range(3))
def test_the_grid_finds_the_pairs_that_a_search_of_all_does(seed, monkeypatch):
    count, runs = world.GRID_BODIES + 5, []
    for order, least in ((range(count), count), (reversed(range(count)), count + 1)):
        monkeypatch.setattr(world, "GRID_BODIES", least)
        scenario = discs(tuple(order), count)
        runs.append(solved(scenario, thrown_discs(seed, count), until="particle_hit:40"))
    with_grid, without = (run.events.time.values for run in runs)
    assert len(with_grid) >= 40
    assert with_grid == pytest.approx(without, abs=1e-9)


@cache
def box():
    floor = {"normal": [0, 0, 1], "friction": "mu", "static_friction": "1.2*mu", "restitution": "e"}
    part = {"shape": "box", "size": [0.1, 0.14, 0.08], "mass": 1}
    tables = {"constants": {"mu": 0.3, "e": 0.3}, "walls": {"floor": floor}}
    bodies = {"box": {"parts": [part], "position": [0, 0, 1]}}
    return from_tables({"model": "rigid", "t_end": 0.6, "bodies": bodies, **tables})


def toss(seed, turn=0.0):
    """The values of a random toss, seen from axes that are turned about the vertical."""
    rng, axes = np.random.default_rng(seed), Rotation.from_euler("z", turn)
    pose = (axes * Rotation.random(random_state=rng)).as_quat()
    state = [0, 0, 0.15, *pose, *axes.apply(rng.normal(0, 0.8, 3)), *rng.normal(0, 5, 3)]
    values = {f"box.{key}": value for key, value in zip(STATES, state, strict=True)}
    return values | {"mu": rng.uniform(0.1, 0.7), "e": rng.uniform(0, 0.5)}


@seeded
@given(seeds, st.floats(0.1, 6))
def test_turning_the_axes_turns_the_motion(seed, turn):
    keys = "box.x", "box.y", "box.z"
    plain, turned = (end(solved(box(), toss(seed, angle)), *keys) for angle in (0, turn))
    assert Rotation.from_euler("z", turn).apply(plain) == pytest.approx(turned, abs=1e-6)


@seeded
@given(seeds)
def test_forces_stay_in_the_cone_and_energy_never_rises(seed):
    values = toss(seed)
    run = solved(box(), values)
    normal, friction = run.forces.normal.values, run.forces.friction.values
    slipping = (run.forces.status == "slipping").values
    assert (normal > -1e-6).all()
    assert (friction <= 1.2 * values["mu"] * normal + 1e-6).all()
    assert friction[slipping] == pytest.approx(values["mu"] * normal[slipping], abs=1e-6)
    energy = run.quantities.energy.values
    assert np.diff(energy).max() < 1e-9 * energy[0]


@pytest.mark.parametrize("seed", range(4))
def test_derivatives_of_a_toss_agree_with_differences(seed):
    values, names, step = toss(seed), ["mu", "e", "box.vx"], 1e-6
    scenario, keys = box().with_values(values), ["box.x", "box.y", "box.z"]
    found = stickslip.simulate_many(scenario, {"e": [values["e"]]}, wrt=names, solver="event")
    for name in names:
        above, below = (
            end(solved(scenario, {name: values[name] + h}), *keys) for h in (step, -step)
        )
        gradient = found.gradient.sel(output=keys, parameter=name).values[0]
        assert gradient == pytest.approx((above - below) / (2 * step), abs=1e-4, rel=1e-4)


def test_walls_that_close_on_a_body_jam():
    contacts = {"left": {"gap": "x"}, "right": {"gap": "1 - t - x"}}
    tables = {"t_end": 2, "coordinates": ["x"], "lagrangian": "x_dot^2/2", "contacts": contacts}
    with pytest.raises(stickslip.SolverError, match="left and right jam") as caught:
        solved(from_tables(tables))
    assert caught.value.run.summary()["t"] == pytest.approx(1)


def test_more_bodies_in_one_heap_than_the_limit_are_refused():
    row = {f"p{i}": {"position": [0.2 * i, 0, 0], "radius": 0.1} for i in range(700)}
    row["p0"]["velocity"] = [1, 0, 0]
    tables = {"laws": {"impacts": "together"}, "particles": row}
    with pytest.raises(stickslip.SolverError, match="too many contacts act together"):
        solved(from_tables({"model": "particles", "t_end": 1, **tables}))


@pytest.mark.parametrize("solver", ["event", "rk45"])
def test_a_sign_sticks_and_lets_go_as_a_declared_contact_does(solver):
    flow = {"x": "v", "v": "cos(0.8*t) - x - F*sign(v)"}
    signed = stickslip.from_equations(
        flow, initial={"x": 2, "v": 0}, parameters={"F": 0.9}, t_end=60
    )
    declared = {"coordinates": ["x"], "lagrangian": "(x_dot^2 - x^2)/2 + x*cos(0.8*t)"}
    declared |= {"contacts": {"pad": {"load": 1, "slip": "x_dot", "friction": 0.9}}}
    expected = solved(from_tables({"t_end": 60, "initial": {"state": {"x": 2}}, **declared}))
    assert "pad_stick" in expected.events.name
    assert end(solved(signed, solver=solver), "x", "v") == pytest.approx(
        end(expected, "x", "x_dot"), abs=1e-6
    )


def test_a_sliding_run_goes_on_from_any_time_and_keeps_its_derivatives():
    flow = {"x": "v", "v": "cos(0.8*t) - x - 0.9*sign(v)"}
    start = {"x": 2.3, "v": 0.9}
    whole = stickslip.from_equations(flow, initial=start, t_end=1100)
    expected = solved(whole).at(120).x.item()
    for time in np.linspace(100, 115, 150):
        first = solved(replace(whole, t_end=time))
        assert end(first.resume(t_end=120), "x") == pytest.approx(expected, abs=1e-9)
    late = stickslip.simulate_many(whole, {"x": [2.3]}, wrt=["x"], solver="event")
    assert late.status.item() == "finished"
