"""Contacts declared from Python, against the laws they must obey."""

from functools import cache
from math import atan, cos, pi, sin, sqrt

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy.physics import mechanics

import stickslip
from stickslip import Touch
from stickslip.core.scene import quantities
from stickslip.solvers.solve import solve

G = 9.81
x, y, a = mechanics.dynamicsymbols("x y a")
t = mechanics.dynamicsymbols._t
inertia, slope, mu, static, e, b, h = sympy.symbols("inertia slope mu static e b h")
STILL = dict.fromkeys(["x", "y", "a", "x_dot", "y_dot", "a_dot"], 0)
PARAMETERS = {inertia: 1 / 3, slope: 0, mu: 0.3, static: 0.3, e: 0, b: 1, h: 0}
LAWS = {"friction": mu, "static_friction": static, "restitution": e}
both_families = pytest.mark.parametrize(("solver", "error"), [("event", 1e-8), ("moreau", 2e-3)])


def corner(across, up):
    return x + across * sympy.cos(a) - up * sympy.sin(a), y + across * sympy.sin(
        a
    ) + up * sympy.cos(a)


CONTACTS = {
    "disc": [Touch("rim", point=(x, y), radius=b, angle=a, **LAWS)],
    "plank": [
        Touch("left", point=corner(-b, -h), **LAWS),
        Touch("right", point=corner(b, -h), **LAWS),
    ],
    "ladder": [
        Touch("foot", point=corner(b, 0), **LAWS),
        Touch("top", point=corner(-b, 0), normal=(1, 0), **LAWS),
    ],
}


@cache
def body(shape):
    """A plane body of unit mass, under gravity that leans by `slope`."""
    kinetic = (x.diff(t) ** 2 + y.diff(t) ** 2 + inertia * a.diff(t) ** 2) / 2
    potential = G * (y * sympy.cos(slope) - x * sympy.sin(slope))
    equations = stickslip.lagrangian(kinetic - potential, [x, y, a])
    return stickslip.from_equations(
        equations, STILL, parameters=PARAMETERS, contacts=CONTACTS[shape], t_end=1
    )


def outcome(scenario, solver="event", **values):
    step = {"step": 1e-4} if solver == "moreau" else {}
    summary = stickslip.simulate(scenario.with_values(values), solver=solver, **step).summary()
    return summary | {"names": [event["name"] for event in summary["events"]]}


@both_families
def test_a_skidding_ball_ends_rolling_at_five_sevenths(solver, error):
    end = outcome(body("disc"), solver, inertia=0.4, y=1, x_dot=3)
    assert end["names"] == ["rim_stick"]
    assert end["events"][0]["t"] == pytest.approx(2 / 7 * 3 / (0.3 * G), abs=error)
    assert (end["state"]["x_dot"], end["state"]["a_dot"]) == pytest.approx((15 / 7, -15 / 7))


@pytest.mark.parametrize("solver", ["event", "rk45"])
def test_bounces_accumulate_and_the_ball_stays_on_the_floor(solver):
    end = outcome(body("disc"), solver, y=1.1, e=0.6)
    assert end["names"][-1] == "rim_hold"
    assert end["events"][-1]["t"] == pytest.approx(sqrt(0.2 / G) * 1.6 / 0.4, abs=1e-5)
    assert (end["state"]["y"], end["state"]["y_dot"]) == pytest.approx((1, 0), abs=1e-12)


@pytest.mark.parametrize(("speed", "after"), [(1.0, 1 / 1.4), (9.0, 9 - 0.3 * 1.5 * 4)])
def test_an_oblique_bounce_grips_or_slides_through(speed, after):
    scenario = body("disc").with_values({"inertia": 0.4, "y": 1, "y_dot": -4, "e": 0.5})
    run = stickslip.simulate(scenario.with_values({"x_dot": speed}), solver="event")
    hit = run.events.isel(event=0, party=0)
    assert (hit.name, hit.time) == ("rim_hit", 0)
    assert hit.before.sel(state="y_dot") == -4
    assert hit.after.sel(state=["x_dot", "y_dot"]).values == pytest.approx([after, 2])


@both_families
def test_two_corners_hold_together_up_to_static_friction(solver, error):
    block = body("plank").with_values({"h": 0.5, "y": 0.5, "static": 0.5})
    assert outcome(block, solver, slope=atan(0.499))["status"] == "at_rest"
    angle = atan(0.501)
    end = outcome(block, solver, slope=angle)
    assert end["modes"] == {"": "left slip+, right slip+"}
    assert end["state"]["x_dot"] == pytest.approx(G * (sin(angle) - 0.3 * cos(angle)), abs=error)


@both_families
@pytest.mark.parametrize(("limit", "names"), [(0.5, "stick"), (0.35, "reverse")])
def test_a_block_thrown_uphill_stays_or_comes_back(solver, error, limit, names):
    angle = atan(0.4)
    end = outcome(body("plank"), solver, h=0.5, y=0.5, static=limit, slope=angle, x_dot=-2)
    assert end["names"] == [f"left_{names}", f"right_{names}"]
    stop = 2 / (G * (sin(angle) + 0.3 * cos(angle)))
    assert [event["t"] for event in end["events"]] == pytest.approx([stop, stop], abs=error)


@both_families
def test_a_flat_landing_strikes_both_ends_and_stays_flat(solver, error):
    end = outcome(body("plank"), solver, y=2, e=0.5)
    assert end["names"] == ["left_hit", "right_hit"]
    assert end["state"]["y_dot"] == pytest.approx(1.5 * sqrt(4 * G) - G, abs=2 * error)
    assert end["state"]["a"] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("solver", ["event", "moreau"])
@pytest.mark.parametrize(("excess", "status"), [(1.01, "at_rest"), (0.99, "finished")])
def test_a_ladder_stands_only_above_its_critical_angle(solver, excess, status):
    angle = excess * atan((1 - 0.3**2) / (2 * 0.3))
    end = outcome(body("ladder"), solver, x=cos(angle), y=sin(angle), a=-angle)
    assert end["status"] == status


def test_a_smooth_ladder_leaves_the_wall_at_two_thirds_of_its_height():
    start = {"x": cos(1), "y": sin(1), "a": -1, "mu": 0, "static": 0}
    run = stickslip.simulate(body("ladder").with_values(start), solver="event")
    release = run.events.isel(event=0, party=0)
    assert release.name == "top_release"
    assert release.before.sel(state="y") == pytest.approx(2 / 3 * sin(1), abs=1e-9)


def test_an_impact_that_would_create_energy_is_refused():
    rod = {"a": pi / 4, "y": sin(pi / 4), "y_dot": -1, "x_dot": 0.6, "mu": 2, "static": 2}
    assert outcome(body("plank"), e=0.79, **rod)["names"][0] == "left_hit"
    with pytest.raises(stickslip.SolverError, match="left would create energy"):
        outcome(body("plank"), e=0.81, **rod)


@both_families
def test_a_belt_drags_a_mass_until_the_spring_breaks_it_free(solver, error):
    equations = stickslip.lagrangian((x.diff(t) ** 2 + y.diff(t) ** 2 - x**2) / 2 - y, [x, y])
    belt = Touch("belt", point=(x, y), origin=(t / 2, 0), friction=0.6, static_friction=1)
    start = {x: 0, y: 0, x.diff(t): 0.5, y.diff(t): 0}
    end = outcome(stickslip.from_equations(equations, start, contacts=[belt], t_end=7.2), solver)
    assert end["names"] == ["belt_slip", "belt_stick"]
    swing = 2 * pi - 2 * atan(0.4 / 0.5)
    assert [event["t"] for event in end["events"]] == pytest.approx([2, 2 + swing], abs=error)


@both_families
def test_a_bead_on_a_dome_lifts_off_at_two_thirds_from_kanes_equations(solver, error):
    frame, origin, (u, v) = (
        mechanics.ReferenceFrame("N"),
        mechanics.Point("O"),
        mechanics.dynamicsymbols("u v"),
    )
    origin.set_vel(frame, 0)
    place = origin.locatenew("P", x * frame.x + y * frame.y)
    place.set_vel(frame, (u + v) * frame.x + v * frame.y)
    kane = mechanics.KanesMethod(frame, [x, y], [u, v], [x.diff(t) - u - v, y.diff(t) - v])
    kane.kanes_equations([mechanics.Particle("bead", place, 2)], [(place, -2 * G * frame.y)])
    dome = Touch("dome", gap=sympy.sqrt(x**2 + y**2) - 1)
    scenario = stickslip.from_equations(
        kane, {x: 0.6, y: 0.8, u: 0, v: 0}, contacts=[dome], t_end=1
    )
    release = stickslip.simulate(scenario, solver=solver).events.isel(event=0, party=0)
    assert release.name == "dome_release"
    assert release.after.sel(state="y") == pytest.approx(2 / 3 * 0.8, abs=2 * error)


def test_a_disc_rolls_on_a_turning_surface_without_slip():
    """On a plank that tilts at a steady rate, only rolling relative to the plank counts."""
    kinetic = (x.diff(t) ** 2 + y.diff(t) ** 2 + a.diff(t) ** 2 / 2) / 2
    normal = (-sympy.sin(t / 5), sympy.cos(t / 5))
    rim = Touch("rim", point=(x, y), radius=1, angle=a, normal=normal, friction=5)
    start = STILL | {"y": 1, "x_dot": -0.2, "a_dot": 0.2}
    equations = stickslip.lagrangian(kinetic - G * y, [x, y, a])
    end = outcome(stickslip.from_equations(equations, start, contacts=[rim], t_end=1))
    state = end["state"]
    assert end["modes"] == {"": "rim stick"}
    assert state["x"] * cos(0.2) + state["y"] * sin(0.2) == pytest.approx(0.2 - state["a"])
    assert state["a"] > 0.3


def test_derivatives_follow_impacts_and_changes_of_mode():
    values = {"y": 0.6, "a": 0.3, "x_dot": 2, "e": 0.2, "static": 0.4}
    scenario = body("plank").with_values(values).with_settings(solver="event")
    motion = solve(scenario, wrt=("mu", "y"))
    for name, derivative in zip(motion.wrt, motion.final[1:], strict=True):
        middle = scenario.values[name]
        low, high = (
            solve(scenario.with_values({name: middle + d})).final[0] for d in (-1e-6, 1e-6)
        )
        assert derivative == pytest.approx((high - low) / 2e-6, abs=1e-4)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    tilt=st.floats(-1, 1),
    speed=st.floats(-3, 3),
    spin=st.floats(-3, 3),
    friction=st.floats(0, 0.9),
    bounce=st.floats(0, 0.7),
)
def test_a_thrown_plank_never_gains_energy_or_sinks(tilt, speed, spin, friction, bounce):
    values = {"y": 1, "a": tilt, "x_dot": speed, "a_dot": spin, "e": bounce}
    scenario = body("plank").with_values(values | {"mu": friction, "static": 1.1 * friction})
    motion = stickslip.simulate(scenario, solver="event").motion
    path = motion.trajectory().dataset()
    assert (path.y - abs(np.sin(path.a))).min() > -1e-9
    assert np.diff(quantities(scenario, motion, path.time.values)["energy"]).max() < 1e-8
