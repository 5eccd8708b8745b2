"""Laws of friction under the normal force with which their own contact presses."""

import numpy as np
import pytest

import stickslip

LAWS = {
    "coulomb": {"viscous": 0.2},
    "lugre": {"stiffness": 50, "damping": 1},
    "jenkins": {"stiffness": 50},
    "dieterich": {"a": 0.01, "b": 0.015, "critical_distance": 0.1, "reference_speed": 1},
}


def block(floor, state, t_end=1, **tables):
    """A particle in a plane, or if the floor has a load, on a line."""
    free = "load" not in floor
    scenario = {
        "t_end": t_end,
        "coordinates": ["x", "y"][: 1 + free],
        "lagrangian": "x_dot^2/2" + " + y_dot^2/2 - 10*y" * free,
        "initial": {"state": state},
        "contacts": {"floor": {"friction": 0.2} | floor},
    }
    return stickslip.simulate(stickslip.load(scenario | tables), solver="event")


@pytest.mark.parametrize("law", LAWS)
def test_a_shaken_floor_is_a_load_that_swings(law):
    keys, speed = LAWS[law] | {"law": law}, {"x_dot": 3 if law == "dieterich" else 1}
    floor = {"point": ["x", "y"], "origin": [0, "sin(8*t)/16"]}
    shaken = block(keys | floor, speed | {"y_dot": 0.5})
    loaded = block(keys | {"load": "10 - 4*sin(8*t)", "slip": "x_dot"}, speed).summary()["state"]
    state = shaken.summary()["state"]
    assert {key: state[key] for key in loaded} == pytest.approx(loaded, abs=1e-8)
    forces = shaken.forces.sel(contact="floor")
    expected = np.column_stack([-forces.resistance, forces.normal])
    assert forces.force.values[:, :2] == pytest.approx(expected)


@pytest.mark.parametrize("law", LAWS)
def test_a_contact_that_opens_has_no_friction_and_forgets(law):
    floor = LAWS[law] | {"law": law, "gap": "y", "slip": "x_dot"}
    run = block(floor, {"x_dot": 3}, forces={"y": "20*t"})
    lifted, state = run.at(0.5), run.summary()["state"]
    assert lifted.x_dot < 2.7
    assert state["x_dot"] == pytest.approx(lifted.x_dot.item())
    assert (state.get("floor_z", 0), state.get("floor_age", 0.1)) == (0, pytest.approx(0.1))


def test_the_heat_of_a_brake_is_the_energy_that_it_takes():
    pad = {"load": 10, "slip": "x_dot", "friction": "0.4/(1 + heat/20)", "viscous": 0.1}
    run = block(pad, {"x_dot": -5}, t_end=3, flow={"heat": "floor.friction*floor.slip"})
    assert run.summary()["state"]["heat"] == pytest.approx(12.5)


def test_jenkinss_law_is_refused_where_the_rate_of_its_limit_is_unknown():
    floor = {"law": "jenkins", "stiffness": 50, "gap": "y", "slip": "x_dot", "friction": 0.2}
    with pytest.raises(stickslip.ScenarioError, match="beside other rigid contacts"):
        block(floor, {}, contacts={"floor": floor, "wall": {"gap": "1 - x"}})
