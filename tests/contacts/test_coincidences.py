"""Static friction where a load and a push change at one moment, or a load only touches zero."""

import pytest

import stickslip

ROUGH = {"friction": 0.3, "static_friction": 0.5}
FEET = {
    name: ROUGH
    | {"point": [f"x + {side}*cos(a) + sin(a)/2", f"y + {side}*sin(a) + (1 - cos(a))/2"]}
    for name, side in (("right", 1), ("left", -1))
}
BAR = {
    "coordinates": ["x", "y", "a"],
    "lagrangian": "(x_dot^2 + y_dot^2 + a_dot^2)/2 - 2*y",
    "contacts": FEET,
}


@pytest.mark.parametrize("solver", ["event", "rk45"])
@pytest.mark.parametrize(
    ("load", "push"),
    [
        ("2 if t < 1 else 1", "0.8 - 0.4*floor(t)"),
        ("2 if sin(pi*t) >= 0 else 1", "0.8 if t < 1 else 0.4"),
        ("2 if t < 1 else 1", "0.8 if sin(pi*t) >= 0 else 0.4"),
        ("2 if y < 1 else 1", "0.8 - 0.4*floor(y)"),
        ("2*Heaviside(t)", "0.8"),
        ("Heaviside(t)", "0.4"),
        ("2", "0.8 if t > 0 else 2"),
    ],
)
def test_a_contact_is_not_decided_between_two_switches_of_one_moment(load, push, solver):
    tables = {"t_end": 1.9, "coordinates": ["x", "y"], "lagrangian": "(x_dot^2 + y_dot^2)/2"}
    tables |= {"forces": {"x": push}, "initial": {"state": {"y_dot": 1}}}
    tables |= {"contacts": {"pad": ROUGH | {"load": load, "slip": "x_dot"}}}
    end = stickslip.simulate(stickslip.load(tables), solver=solver).summary()
    assert (end["events"], end["warnings"]) == ([], [])
    assert end["state"]["x"] == pytest.approx(0, abs=1e-20)


def test_a_body_whose_weight_is_just_lifted_stays_still():
    lifted = stickslip.load(BAR | {"t_end": 3, "forces": {"y": "2*sin(t)"}})
    end = stickslip.simulate(lifted, solver="event", max_steps=100).summary()
    assert (end["state"]["x"], end["state"]["y"]) == pytest.approx((0, 0), abs=1e-15)


def test_the_audit_lets_one_foot_take_what_the_other_cannot():
    forces = {"x": "cos(t)/2 - sin(t)", "y": "4*sin(t)"}
    tables = BAR | {"t_start": 6.7, "t_end": 6.8, "forces": forces}
    first, *_ = stickslip.simulate(stickslip.load(tables), solver="event").summary()["events"]
    # Both give way at sin(t) - cos(t)/2 = (2 - 4 sin(t))/2.
    assert first["t"] == pytest.approx(6.783364)


def block(t_end, push, **law):
    tables = {"t_end": t_end, "coordinates": ["x"], "lagrangian": "x_dot^2/2"}
    return tables | {"forces": {"x": push}, "contacts": {"pad": {"load": 1, "slip": "x_dot"} | law}}


def test_both_coefficients_may_switch_together():
    law = {"friction": "1 if t % 0.2 < 0.1 else 0.2"}
    law |= {"static_friction": "1.5 if sin(10*pi*t) >= 0 else 0.4"}
    tables = block(3, 0.3, **law)
    assert stickslip.simulate(stickslip.load(tables), solver="event").summary()["state"]["x"] == 0


def test_a_record_that_repeats_may_jump_at_its_seam():
    square = {"x": [0, 1, 2], "y": [2, -2, 2], "between": "hold", "beyond": "repeat"}
    written_out = {"x": [*range(7)], "y": [2, -2] * 3 + [2], "between": "hold"}
    first, second = (
        stickslip.simulate(
            stickslip.load(block(6, "f(t)", friction=1) | {"curves": {"f": curve}}), solver="event"
        )
        for curve in (square, written_out)
    )
    assert first.summary()["state"] == pytest.approx(second.summary()["state"])


@pytest.mark.parametrize(("radius", "spin"), [(1e-9, 1e8), (1e-3, 1e12)])
def test_restitution_holds_however_large_a_spin_is_as_a_number(radius, spin):
    wall = {"point": ["x", "y"], "radius": radius, "angle": "a", "rolling_arm": radius / 10}
    tables = {"t_end": 2 * radius, "coordinates": ["x", "y", "a"]}
    tables |= {"lagrangian": f"(x_dot^2 + y_dot^2 + {radius}^2/2*a_dot^2)/2"}
    tables |= {"contacts": {"wall": wall | {"friction": 0.2, "restitution": 0.4}}}
    tables |= {"initial": {"state": {"y": 2 * radius, "y_dot": -1, "a_dot": spin}}}
    end = stickslip.simulate(stickslip.load(tables), solver="event").summary()
    assert end["state"]["y_dot"] == pytest.approx(0.4, rel=1e-10)


@pytest.mark.parametrize("static", [0.3, 0.5])
def test_a_lift_off_has_its_derivative_where_friction_holds_nothing(static):
    floor = {"point": ["x", "y"], "friction": 0.3, "static_friction": static}
    tables = {"t_end": 2, "coordinates": ["x", "y"], "lagrangian": "(x_dot^2 + y_dot^2)/2 - y"}
    tables |= {"forces": {"y": "A*t"}, "contacts": {"floor": floor}, "parameters": {"A": 2}}
    ends = stickslip.simulate_many(stickslip.load(tables), {"A": [2.0]}, wrt="A")
    # The speed is A (t - 1/A)^2/2.
    assert ends.gradient.sel(output="y_dot").item() == pytest.approx(1.5**2 / 2 + 0.75)
