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
