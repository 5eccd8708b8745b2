"""Jumps inside jumps, and signs that hold a motion: each against its closed form."""

from math import log, pi

import numpy as np
import pytest

from stickslip import Mode, SolverError, Transition, Zeno, from_equations, simulate, simulate_many
from stickslip.experiments.loading import from_tables

both = pytest.mark.parametrize("solver", ["event", "rk45"])

CURVES = {
    "tooth": ([0, 1, 2], [0, 1, 0], "linear", "hold"),
    "gate": ([0, 1, 2], [0, 1, 0], "hold", "hold"),
}


def end(flow, initial, t_end, solver):
    scenario = from_equations(flow, initial, t_end=t_end, curves=CURVES)
    result = simulate(scenario, solver=solver).summary()
    assert not result["warnings"]
    return result["state"]


@both
@pytest.mark.parametrize(
    ("rate", "integral"),
    [
        ("tooth(t % 2)", 3),
        ("floor(t) % 2", 3),
        ("floor(10*t) % 49", 123.1),
        ("1 if floor(t) % 2 == 0 else 0", 3),
        ("floor(3*(t % 1))", 6),
        ("1 if floor(t) >= 2 else 0", 4),
        ("sign(floor(t) - 2)", 1),
        ("sign(max(sin(t), 0))", pi),
        ("1 if gate(t) > 0 else 0", 1),
        ("sign(tooth(t))", 2),
        ("log(1 + exp(1000*(t - 1)))/1000", 12.5 + pi**2 / 6e6),
    ],
)
def test_a_jump_follows_the_jumps_in_its_argument(rate, integral, solver):
    assert end({"x": rate}, {"x": 0}, 6, solver)["x"] == pytest.approx(integral, abs=1e-7)


@both
@pytest.mark.parametrize(
    ("rate", "start", "speed"),
    [
        ("-sign(v - 0.1*sign(sin(t)))", 0, -0.1),
        ("-sign(v + gate(t - 2.5))", 0, -0.5),
        ("1 - (2 if t < 3 else 0)*sign(v)", 0, 1),
        ("1 - max(3 - t, 0)*sign(v)", 1, 1.5),
        ("-2*v/abs(v)", 3, 0),
        ("0.5 - (1 if v > 0 else 0.2)*sign(v)", 1, 0),
        ("t - min(max(2*sign(v), -1), 1)^3", 0, 4.5),
        ("t - sign(v)*(1 + 2*sign(exp(t)*v))", 0, 0.5),
        ("t/8 - (1 + tooth(abs(v)))*sign(v)", 1, 0),
        ("t/4 - (0.3 if v != 0 else 2)*sign(v)", 0.1, 0),
    ],
)
def test_a_sign_holds_until_its_surface_leaps_or_its_force_goes(rate, start, speed, solver):
    assert end({"v": rate}, {"v": start}, 4, solver)["v"] == pytest.approx(speed, abs=1e-8)


@both
def test_a_held_speed_is_zero_for_a_choice(solver):
    flow = {"v": "-sign(v)", "moving": "1 if abs(v) > 0 else 0", "stuck": "1 if v == 0 else 0"}
    state = end(flow, {"v": 1, "moving": 0, "stuck": 0}, 5, solver)
    assert (state["moving"], state["stuck"]) == pytest.approx((1, 4))


@both
def test_three_signs_hold_two_speeds(solver):
    flow = {"a": "t - sign(a) - 2*sign(a - b)", "b": "2*sign(a - b) - sign(b)"}
    assert end(flow, {"a": 0, "b": 0}, 3, solver) == pytest.approx({"a": 0.25, "b": 0.25})


@both
def test_friction_as_a_sign_is_that_of_a_contact(solver):
    names = {"f": 0.3, "belt": 0.2, "push": 1, "w": 1, "peak": 0.5}
    friction = "f*(1 + peak*exp(-abs(x_dot - belt)/0.1))"
    signed = from_equations(
        {"x": "x_dot", "x_dot": f"push*cos(w*t) - x - {friction}*sign(x_dot - belt)"},
        {"x": 0, "x_dot": 0},
        parameters=names,
        t_end=30,
    )
    declared = from_tables(
        {
            "t_end": 30,
            "coordinates": ["x"],
            "lagrangian": "x_dot^2/2 - x^2/2 + push*cos(w*t)*x",
            "contacts": {"pad": {"load": 1, "slip": "x_dot - belt", "friction": friction}},
            "parameters": names,
        }
    )
    rng = np.random.default_rng(5)
    for _ in range(12):
        values = {"f": rng.uniform(0, 1), "w": rng.uniform(0.2, 2), "x": rng.normal()}
        values |= {name: rng.choice([0, names[name]]) for name in ("belt", "push", "peak")}
        ours = simulate(signed.with_values(values), solver=solver).summary()["state"]
        theirs = simulate(declared.with_values(values), solver="event").summary()["state"]
        assert ours == pytest.approx(theirs, abs=1e-5), values


@both
@pytest.mark.parametrize("ground", [0, 1])
def test_a_block_on_a_block_with_signs_is_that_with_contacts(ground, solver):
    names = {"f": 0.5, "k": 0.5, "h": 0.0, "push": 1.0}
    slips = {"f": "x_dot", "k": "x_dot - y_dot", "h": "y_dot"}
    lower, between, upper = (f"{mu}*sign({slip})" for mu, slip in slips.items())
    flow = {"x": "x_dot", "y": "y_dot", "x_dot": f"push*sin(1.3*t) - x - {lower} - {between}"}
    flow["y_dot"] = f"{between} - y" + f" - {upper}" * ground
    signed = from_equations(flow, dict.fromkeys(flow, 0), parameters=names, t_end=15)
    declared = from_tables(
        {
            "t_end": 15,
            "coordinates": ["x", "y"],
            "lagrangian": "(x_dot^2 + y_dot^2 - x^2 - y^2)/2 + push*sin(1.3*t)*x",
            "contacts": {
                f"{k}_pad": {"load": 1, "slip": v, "friction": k} for k, v in slips.items()
            },
            "parameters": names,
        }
    )
    rng = np.random.default_rng(0)
    for _ in range(6):
        values = dict(zip(names, rng.uniform(0, [1, 1, ground, 2]), strict=True), x=rng.normal())
        ours = simulate(signed.with_values(values), solver=solver).summary()["state"]
        theirs = simulate(declared.with_values(values), solver="event").summary()["state"]
        assert ours == pytest.approx(theirs, abs=1e-5), values


def test_chatter_that_no_event_marks_is_diagnosed():
    flow = {"u": "-2*u/sqrt(u^2 + w^2)", "w": "-2*w/sqrt(u^2 + w^2)"}
    with pytest.raises(SolverError, match=r"t = 2\.5.*declare that as a contact"):
        end(flow, {"u": 3, "w": 4}, 4, "event")


@both
@pytest.mark.parametrize(
    ("rate", "time"),
    [
        ("-sqrt(h)", 2),
        ("-sqrt(8*max(h, 0))", 0.5**0.5),
        ("-sqrt(h) - 1", 2 - 2 * log(2)),
        ("-sqrt(max(h, 0)) - 1", 2 - 2 * log(2)),
    ],
)
def test_a_tank_fires_when_it_is_empty(rate, time, solver):
    empty = Transition("empty", "h", -1, reset={"h": 1})
    scenario = from_equations({"h": rate}, {"h": 1}, transitions=[empty], t_end=2.5 * time)
    times = simulate(scenario, solver=solver).events.time.values
    assert times == pytest.approx([time, 2 * time], abs=1e-6 if solver == "event" else 1e-3)


def test_two_tanks_level_off_and_one_fills_again():
    through = "sign(a - b)*sqrt(abs(a - b))"
    flow = {"a": f"-{through}", "b": through, "h": "0.26*Heaviside(t - 4) - 1.01*sqrt(max(h, 0))"}
    state = end(flow, {"a": 1, "b": 0, "h": 1}, 20, "event")
    assert (state["a"], state["b"]) == pytest.approx((0.5, 0.5), abs=1e-8)
    assert state["h"] == pytest.approx((0.26 / 1.01) ** 2)


def test_an_empty_tank_fills_whatever_rounding_has_left_in_it():
    flow = {"h": "inflow*Heaviside(t - 4) - a*sqrt(max(h, 0))"}
    scenario = from_equations(flow, {"h": 1}, parameters={"a": 1, "inflow": 0.3}, t_end=40)
    a, inflow = np.random.default_rng(1).uniform([[0.8], [0.24]], [[1.2], [0.36]], (2, 300))
    ends = simulate_many(scenario, {"a": a, "inflow": inflow}, solver="event")
    assert ends.h.values == pytest.approx((inflow / a) ** 2)


def test_a_bounce_that_a_sign_flips_with_does_not_leak():
    bounce = Transition("bounce", "x", -1, reset={"v": "-v/2"})
    flight = Mode(
        {"x": "v", "v": "-1 - 0.3*sign(v)"}, [bounce], zeno=Zeno("rest", {"x": 0, "v": 0})
    )
    scenario = from_equations({"flight": flight, "rest": Mode()}, {"x": 1, "v": 0}, t_end=10)
    assert simulate(scenario, solver="lsoda").summary()["state"] == {"x": 0, "v": 0}


@pytest.mark.parametrize("solver", ["event", "dop853"])
def test_a_mass_that_arrives_without_speed_is_held_by_its_wall(solver):
    """Released from the wall, it comes back with neither speed nor acceleration."""
    modes = {
        "free": Mode(
            {"x": "v", "v": "cos(3*t) - x"},
            [Transition("impact", "x", 1, reset={"v": "-0.8*v"})],
            zeno=Zeno("pressed", {"x": 0, "v": 0}),
        ),
        "pressed": Mode(transitions=[Transition("release", "cos(3*t)", -1, "free")]),
    }
    run = simulate(from_equations(modes, {"x": -0.5, "v": 0}, t_end=100), solver=solver)
    releases = run.events.time.values[run.events.name.values == "release"]
    assert releases == pytest.approx(pi / 6 * np.arange(5, 190, 8))


@pytest.mark.parametrize(
    ("rate", "integral"),
    [
        ("1 if (2.5*t) % 1 < 0.3 else 0", 0.6),
        ("sign(0.2 - t % 0.5) + sign(t % 0.4 - 0.1)", -0.4 + 1.0),
        ("max(0, t^0.5)", 2**1.5 / 1.5),
    ],
)
def test_switches_in_time_alone_need_no_check_to_be_right(rate, integral):
    scenario = from_equations({"x": rate}, {"x": 0}, t_end=2)
    run = simulate(scenario, solver="event", check=False)
    assert run.summary()["state"]["x"] == pytest.approx(integral, rel=1e-12)


def test_a_force_within_a_strip_does_its_work():
    flow = {"x": "v", "v": "-x - (1 if 0 < x < 0.5 else 0)"}
    run = simulate(from_equations(flow, {"x": 1, "v": 0}, t_end=2))
    state = run.summary()["state"]
    assert state["x"] ** 2 + state["v"] ** 2 == pytest.approx(2)


@pytest.mark.parametrize(
    ("rate", "integral"), [("sign(tan(t))", pi - 2), ("1 if (v - 0.1)/v > 0.2 else 0", 1.875)]
)
def test_a_choice_changes_where_its_condition_passes_a_pole(rate, integral):
    scenario = from_equations({"x": rate, "v": "-1"}, {"x": 0, "v": 1}, t_end=2)
    run = simulate(scenario, solver="event", check=False)
    assert run.summary()["state"]["x"] == pytest.approx(integral, rel=1e-7)


@pytest.mark.parametrize("solver", ["event", "rk45"])
def test_a_block_that_starts_stuck_does_not_move_at_all(solver):
    flow = {"x": "v", "v": "9.81*(sin(a) - 0.47*cos(a)*sign(v))"}
    slope = from_equations(flow, {"x": 0, "v": 0}, parameters={"a": 0.1}, t_end=2)
    ends = simulate_many(slope, {"a": np.linspace(0.05, 0.4, 8)}, solver=solver)
    assert not ends.x.values.any()


@pytest.mark.parametrize("solver", ["event", "rk45"])
@pytest.mark.parametrize(
    "law",
    [
        "Piecewise((1, v > 0), (-1, v < 0), (H, True))",
        "1 if v > 0 else (-1 if v < 0 else H)",
        "sign(v) if abs(v) > 0 else H",
        "H if sign(v) == 0 else sign(v)",
        "H if v^2 <= 0 else sign(v)",
        "sign(v) if v > 0 or v < 0 else H",
    ],
)
def test_a_branch_for_rest_is_tried_however_it_is_spelt(law, solver):
    flow = {"x": "v", "v": f"-x - ({law})".replace("H", "max(-2, min(2, -x))")}
    block = from_equations(flow, {"x": 3.5, "v": 0}, t_end=10)
    assert simulate(block, solver=solver).summary()["state"]["x"] == pytest.approx(-1.5)


def test_a_branch_for_rest_holds_although_a_switch_of_time_flips_at_the_start():
    flow = {"v": "t - (sign(v) if v != 0 else min(abs(t), 2)*sign(t))"}
    block = from_equations(flow, {"v": 0}, t_end=3)
    assert simulate(block, solver="event").summary()["state"]["v"] == pytest.approx(1.5)
