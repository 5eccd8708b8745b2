"""Definitions, states of first order, and keys that have slipped under a heading."""

import numpy as np
import pytest
import sympy
from sympy.physics.mechanics import dynamicsymbols

import stickslip

FREE = {"t_end": 1, "coordinates": ["x"], "lagrangian": "x_dot^2/2"}


def end(scenario):
    scenario = stickslip.load(scenario) if isinstance(scenario, dict) else scenario
    return stickslip.simulate(scenario, solver="event", check=False).summary()["state"]


def test_definitions_and_quantities_serve_anywhere_and_in_any_order():
    tables = {
        "definitions": {"spring": "k*x^2/2", "k": "w^2", "start": "2*w"},
        "lagrangian": "x_dot^2/2 - spring",
        "parameters": {"w": 3},
        "initial": {"state": {"x": "start"}},
        "quantities": {"twice": "2*energy"},
        "flow": {"action": "twice"},
    }
    state = end(FREE | tables)
    assert [state["x"], state["action"]] == pytest.approx([6 * np.cos(3), 9 * 36])


def test_a_momentum_is_kept_while_a_further_state_changes_the_mass():
    tables = {"lagrangian": "m*x_dot^2/2", "flow": {"m": "m"}}
    state = end(FREE | tables | {"initial": {"state": {"m": 1, "x_dot": 1}}})
    assert state["x_dot"] == pytest.approx(np.exp(-1))


def test_a_floor_rises_with_a_further_state():
    tables = {"forces": {"x": -10}, "flow": {"h": "t"}, "contacts": {"floor": {"gap": "x - h"}}}
    assert end(FREE | tables)["x"] == pytest.approx(0.5)


def test_a_controller_goes_on_while_its_body_sticks():
    x, integral = dynamicsymbols("x integral")
    servo = stickslip.from_equations(
        stickslip.lagrangian(x.diff() ** 2 / 2, [x], {x: integral}),
        {x: 0, x.diff(): 0},
        flow={integral: 1},
        contacts=[stickslip.Touch("pad", load=1, slip=x.diff(), friction=1)],
        t_end=2,
    )
    assert end(servo)["x"] == pytest.approx(1 / 6)


def test_a_lagrangian_in_python_cannot_name_a_quantity():
    x, v, spring = sympy.symbols("x x_dot spring")
    body = stickslip.lagrangian(v**2 / 2 - spring, [x])
    with pytest.raises(stickslip.ScenarioError, match="names the quantity spring"):
        stickslip.from_equations(body, {x: 1, v: 0}, quantities={"spring": x**2}, t_end=1)


DOUBLING = {"a0": "x"} | {f"a{n + 1}": f"sin(a{n}) + cos(a{n})" for n in range(100)}


@pytest.mark.parametrize(
    ("tables", "complaint"),
    [
        ({"definitions": {"a": "b", "b": "2*a"}}, "a needs b needs a"),
        ({"definitions": {"x": "1"}}, "'x'; give it a name of its own"),
        ({"definitions": {"unused": "y"}}, "definitions.unused.*y is not defined"),
        ({"definitions": DOUBLING}, "over 20,000 terms"),
        ({"flow": {"x": "1"}}, "flow.x is a coordinate"),
        ({"flow": {"w": "x_dot"}, "contacts": {"c": {"gap": "x + w"}}}, "uses w, whose rate"),
        ({"parameters": {"t_start": 2}}, "move t_start above"),
        ({"parameters": {"t_end": 2}}, "move t_end above"),
        ({"quantities": {"t_end": 2}}, "move t_end above"),
        ({"flow": {"t_end": 2}}, "move t_end above"),
    ],
)
def test_a_faulty_name_is_refused_with_its_cause(tables, complaint):
    with pytest.raises(stickslip.ScenarioError, match=complaint):
        stickslip.load(FREE | tables)


def test_a_parameter_that_is_used_may_be_called_t_start():
    tables = {"parameters": {"t_start": 0.5}, "forces": {"x": "1 if t > t_start else 0"}}
    assert end(FREE | tables)["x_dot"] == pytest.approx(0.5)
