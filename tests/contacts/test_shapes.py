"""Gaps that are no distances, curved surfaces, and Lagrangians that jump."""

import numpy as np
import pytest

import stickslip

PARTICLE = "m*(x_dot^2 + y_dot^2)/2 - 10*m*y"
DOWNHILL = "x_dot*cos(a) - y_dot*sin(a)"


def particle(contact=None, lagrangian=PARTICLE, t_end=1, **state):
    tables = {"t_end": t_end, "coordinates": ["x", "y"], "lagrangian": lagrangian}
    tables |= {"initial": {"state": state}, "parameters": {"m": 2, "a": 0.5}}
    return stickslip.load(tables | ({"contacts": {"c": contact}} if contact else {}))


def solved(scenario):
    return stickslip.simulate(scenario, solver="event", check=False)


@pytest.mark.parametrize(
    "contact",
    [
        {"gap": "y + x*tan(a)", "slip": DOWNHILL},
        {"gap": "1000*(y*cos(a) + x*sin(a))", "slip": DOWNHILL},
        {"gap": "y + x*tan(a)", "slip": "x_dot/cos(a)"},
        {"point": ["x", "y"], "surface": "Y + X*tan(a)"},
    ],
)
def test_an_incline_however_it_is_spelt(contact):
    run = solved(particle(contact | {"friction": 0.3}).with_values({"a": 0.7}))
    assert run.summary()["state"]["x"] == pytest.approx(
        5 * (np.sin(0.7) - 0.3 * np.cos(0.7)) * np.cos(0.7)
    )
    assert run.forces.normal[-1, 0] == pytest.approx(20 * np.cos(0.7))


@pytest.mark.parametrize(
    "contact",
    [
        {"gap": "4 - x^2 - y^2", "slip": "(x*y_dot - y*x_dot)/2"},
        {"point": ["x", "y"], "surface": "4 - X^2 - Y^2"},
        {"point": ["x", "y"], "surface": "2.5 - hypot(X, Y)", "radius": 0.5},
    ],
)
def test_inside_a_ring_the_speed_falls_as_the_normal_force_says(contact):
    ring = particle(contact | {"friction": 0.3}, "m*(x_dot^2 + y_dot^2)/2", x=2, y_dot=3)
    state = solved(ring).summary()["state"]
    assert np.hypot(state["x_dot"], state["y_dot"]) == pytest.approx(3 / (1 + 0.3 * 3 / 2))


POLAR = "m*(x_dot^2 + x^2*y_dot^2)/2"
SPELT_OUT = "m*((x_dot*cos(y) - x*y_dot*sin(y))^2 + (x_dot*sin(y) + x*y_dot*cos(y))^2)/2"


@pytest.mark.parametrize("lagrangian", [POLAR, SPELT_OUT])
@pytest.mark.parametrize("gap", ["a - x", "1 - x/a"])
def test_a_ring_in_polar_coordinates_keeps_its_friction_at_any_radius(gap, lagrangian):
    tables = {"t_end": 1, "coordinates": ["x", "y"], "lagrangian": lagrangian}
    tables["initial"] = {"state": {"x": "a", "y_dot": "3/a"}}
    tables["contacts"] = {"c": {"gap": gap, "slip": "x*y_dot", "friction": 0.3}}
    tables["parameters"] = {"m": 2, "a": 1}
    state = solved(stickslip.load(tables).with_values({"a": 2})).summary()["state"]
    assert state["x"] * state["y_dot"] == pytest.approx(3 / (1 + 0.3 * 3 / 2))


def test_a_particle_flies_through_the_middle_of_a_ring():
    contact = {"point": ["x", "y"], "surface": "4 - X^2 - Y^2", "restitution": 1, "friction": 0.3}
    state = solved(particle(contact, "(x_dot^2 + y_dot^2)/2", t_end=7, x_dot=1)).summary()["state"]
    assert state["x"] == pytest.approx(-1)


@pytest.mark.parametrize(
    ("contact", "lagrangian", "complaint"),
    [
        ({"gap": "2*y", "slip": "x_dot"}, PARTICLE, "no distance"),
        ({"gap": "y - x^2", "slip": "x_dot"}, PARTICLE, "no distance"),
        ({"gap": "4 - x^2", "slip": "x*y_dot"}, "(x_dot^2 + x^2*y_dot^2)/2", "no distance"),
        ({"gap": "1 - x/a", "slip": "x*y_dot"}, POLAR, "no distance"),
        ({"gap": "y", "slip": "x_dot"}, POLAR, "no distance"),
        ({"gap": "sin(y)", "slip": "x_dot"}, SPELT_OUT, "no distance"),
        ({"point": ["x", "y"], "surface": "Y - x"}, PARTICLE, "give it in X, Y and parameters"),
        ({"point": ["x", "y"], "surface": "Y - X^2", "radius": 1}, PARTICLE, "must be the dist"),
    ],
)
def test_what_cannot_be_measured_is_refused(contact, lagrangian, complaint):
    with pytest.raises(stickslip.ScenarioError, match=complaint):
        particle(contact | {"friction": 0.3}, lagrangian, x=1, y=1)


@pytest.mark.parametrize(
    "potential",
    [
        "5 if x^2 + y^2 < 1 else 0",
        "5*Heaviside(1 - x^2)",
        "5*sign(x)",
        "floor(x)",
        "Mod(x, 0.7)/10",
        "0 if sin(t) < 0.5 else x_dot^2/4",
    ],
)
def test_a_lagrangian_that_jumps_gives_no_run(potential):
    free = particle(None, f"(x_dot^2 + y_dot^2)/2 - ({potential})", t_end=4, x=-1.9, x_dot=1)
    with pytest.raises(stickslip.StickslipError, match="the lagrangian jumps where"):
        solved(free)


@pytest.mark.parametrize("contact", [None, {"gap": "y"}])
@pytest.mark.parametrize(
    "potential", ["(1 - x^2)^2 if x^2 + y^2 < 1 else 0", "(1 - x^2)^2*Heaviside(1 - x^2)"]
)
def test_a_soft_wall_turns_a_particle_back(potential, contact):
    free = particle(contact, f"(x_dot^2 + y_dot^2)/2 - ({potential})", t_end=4, x=-2, x_dot=1)
    assert solved(free).summary()["state"]["x_dot"] == pytest.approx(-1)
