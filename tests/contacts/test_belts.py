"""Surfaces that start, stop and reverse at once, and measured ones at any scale."""

import numpy as np
import pytest

import stickslip

both = pytest.mark.parametrize("solver", ["event", "rk45"])
STEP = {"V": {"x": [0, 1, 3], "y": [-1, 1, 1], "between": "hold"}}
ZIGZAG = {"V": {"x": [0, 1, 3], "y": [1, 0, 2], "between": "linear"}}


def carried(contact, t_end=3, **tables):
    """A unit mass that friction can accelerate at 3."""
    tables |= {"t_end": t_end, "coordinates": ["x", "y"]}
    weight = 0 if "load" in contact else 10
    tables["lagrangian"] = f"(x_dot^2 + y_dot^2)/2 - {weight}*y"
    return stickslip.load(tables | {"contacts": {"belt": {"friction": 0.3} | contact}})


def place(jumps, speeds, t_end):
    x = v = 0
    for length, belt in zip(np.diff([0, *jumps, t_end]), speeds, strict=True):
        slipping = min(abs(belt - v) / 3, length)
        gain = np.sign(belt - v) * 3 * slipping
        x, v = x + v * length + gain * (length - slipping / 2), v + gain
    return x


@both
@pytest.mark.parametrize(
    ("contact", "curves", "jumps", "speeds"),
    [
        ({"load": 10, "slip": "x_dot - sign(sin(2*pi*t))"}, {}, np.arange(1, 6) / 2, [1, -1] * 3),
        ({"load": 10, "slip": "x_dot - floor(t)"}, {}, [1, 2], [0, 1, 2]),
        ({"load": 10, "slip": "x_dot - V(t)"}, STEP, [1], [-1, 1]),
        ({"point": ["x", "y"], "origin": ["abs(t - 1)", 0]}, {}, [1], [-1, 1]),
        ({"point": ["x", "y"], "origin": ["V(t)", 0]}, ZIGZAG, [1], [-1, 1]),
    ],
)
def test_a_block_slips_whenever_its_belt_changes_speed(contact, curves, jumps, speeds, solver):
    run = stickslip.simulate(carried(contact, curves=curves), solver=solver)
    assert run.summary()["state"]["x"] == pytest.approx(place(jumps, speeds, 3), abs=1e-9)
    assert not run.summary()["warnings"]


def test_the_derivative_by_the_time_of_a_reversal():
    belt = carried({"load": 10, "slip": "x_dot - sign(t - when)"}, parameters={"when": 1})
    ends = stickslip.simulate_many(belt, {"when": [1.0]}, wrt=["when"], solver="event")
    assert ends.gradient.sel(output="x").item() == pytest.approx(-2)


def test_a_change_of_gear_passes_the_audit():
    gear = carried({"load": 10, "slip": "(2 if t > 1 else 1)*x_dot - 1"})
    assert stickslip.simulate(gear).summary()["state"]["x_dot"] == pytest.approx(0.5)


@pytest.mark.parametrize("settings", [{"solver": "event"}, {"solver": "moreau", "step": 1e-3}])
def test_a_belt_that_turns_a_corner(settings):
    slip = ["x_dot - 6*Heaviside(1 - t)", "y_dot - 4*Heaviside(t - 1)"]
    run = stickslip.simulate(carried({"load": 10, "slip": slip}), **settings)
    state = run.summary()["state"]
    assert [state["x"], state["y"]] == pytest.approx([4, 14 / 3], rel=1e-5)


def test_a_belt_whose_speed_jumps_along_it_is_refused():
    with pytest.raises(stickslip.ScenarioError, match="only at given times"):
        carried({"load": 10, "slip": "x_dot - sign(x)"})


@pytest.mark.parametrize("metre", [1, 1e-9, 1e-12])
def test_a_strip_of_friction_from_a_table_at_any_scale(metre):
    strip = {"x": [0, metre, 2 * metre, 9 * metre], "y": [0, 0.3, 0, 0], "between": "hold"}
    scenario = carried(
        {"load": 10 * metre, "slip": "x_dot", "friction": "mu(x)"},
        t_end=1,
        curves={"mu": strip},
        initial={"state": {"x_dot": 4 * metre}},
    )
    state = stickslip.simulate(scenario, solver="event").summary()["state"]
    assert state["x_dot"] / metre == pytest.approx(10**0.5, rel=1e-9)
