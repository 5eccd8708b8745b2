"""What a scenario file may say about contacts, and what it is told when it errs."""

import pytest
import sympy

import stickslip
from stickslip.experiments.loading import from_tables

PUCK = {
    "coordinates": ["x", "y"],
    "lagrangian": "m*(x_dot^2 + y_dot^2)/2 - 10*m*y",
    "initial": {"state": {"x_dot": 2}},
    "parameters": {"m": 1},
}
FLOOR = {"point": ["x", "y"]}


def puck(floor, **tables):
    return from_tables(PUCK | {"contacts": {"floor": floor}} | tables)


@pytest.mark.parametrize(
    ("material", "friction"),
    [("wood-on-wood", 0.275), ("tyre-on-asphalt", 0.5), ("Tyre on concrete", 0.6), ("PTFE", 0.04)],
)
def test_a_material_gives_the_stopping_distance(material, friction):
    summary = stickslip.simulate(puck(FLOOR | {"material": material}), solver="event").summary()
    assert summary["status"] == "at_rest"
    assert summary["state"]["x"] == pytest.approx(4 / (20 * friction))


def test_a_materials_coefficients_are_parameters_that_the_file_can_set():
    scenario = puck(
        FLOOR | {"material": "wood-on-wood"}, parameters={"m": 1, "floor_friction": 0.2}
    )
    marked = {p.name: scenario.parameters[p.name] for p in scenario.model.parameters if p.friction}
    assert marked == {"floor_friction": 0.2, "floor_static_friction": 0.5}


def test_other_values_share_the_compiled_model():
    floor = FLOOR | {"friction": 0.3}
    assert puck(floor).model is puck(floor, parameters={"m": 2}).model


@pytest.mark.parametrize(
    ("floor", "complaint"),
    [
        ({}, "floor needs a gap or a point"),
        (FLOOR | {"gap": "y"}, "floor needs a gap or a point"),
        (FLOOR | {"slip": "x_dot"}, "floor.slip goes with a gap"),
        (FLOOR | {"normal": [0, 0]}, "floor.normal is zero"),
        (FLOOR | {"frction": 1}, "Did you mean friction"),
        (FLOOR | {"material": "wood"}, "wood-on-wood"),
        (FLOOR | {"material": "steel-on-steel"}, "no friction for steel"),
        (FLOOR | {"rolling_arm": 0.1}, "no spin"),
        (FLOOR | {"friction": -1}, "friction is negative"),
        (FLOOR | {"friction": 0.5, "static_friction": 0.4}, "static_friction is below"),
        (FLOOR | {"restitution": 1.5}, "from 0 to 1"),
        ({"point": ["x", "y", 0, 0]}, "at most 3"),
        ({"gap": "y", "friction": 0.3}, "friction but no slip"),
        ({"gap": "z"}, "z is not defined"),
        ({"gap": "y_dot"}, "on no speed"),
        ({"gap": "y - Abs(x)"}, "not smooth"),
        ({"gap": "y", "slip": "Abs(x_dot)", "friction": 1}, "signed velocity"),
        ({"gap": "y - 0.001"}, "negative gap at the start"),
    ],
)
def test_a_faulty_contact_is_refused_with_its_cause(floor, complaint):
    with pytest.raises(stickslip.ScenarioError, match=complaint):
        stickslip.simulate(puck(floor, t_end=1))


@pytest.mark.parametrize(
    ("tables", "complaint"),
    [
        ({"coordinates": ["x", "y", "x"]}, "a name of its own"),
        ({"coordinates": ["x", "y", "z"]}, "inertia"),
        ({"parameters": {"m": -1}}, "no inertia .* in the kinetic energy"),
        ({"forces": {"z": 1}}, "forces.z is not a coordinate"),
        ({"initial": {"state": {"xdot": 1}}}, "Did you mean x_dot"),
        ({"contacts": {f"c{i}": FLOOR for i in range(1001)}}, "at most 1,000"),
    ],
)
def test_a_faulty_mechanism_is_refused_with_its_cause(tables, complaint):
    with pytest.raises(stickslip.ScenarioError, match=complaint):
        stickslip.simulate(puck(FLOOR, t_end=1, **tables))


def test_contacts_need_a_mechanical_model():
    y, v = sympy.symbols("y v")
    floor = stickslip.Touch("floor", gap=y)
    with pytest.raises(stickslip.ScenarioError, match="Lagrangian or Kane"):
        stickslip.from_equations({y: v, v: -1}, {y: 1, v: 0}, contacts=[floor], t_end=1)
