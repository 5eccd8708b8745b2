"""The catalogue's mechanisms against published figures and closed forms."""

from math import atan, cos, degrees, hypot, pi, sin, sqrt

import numpy as np
import pytest
from scipy.special import ellipk, ellipkinc

import stickslip

G = 9.81
EVENT_DRIVEN = [{"solver": "event"}, {"solver": "dop853", "rtol": 1e-11, "atol": 1e-13}]
each_solver = pytest.mark.parametrize("settings", EVENT_DRIVEN, ids=lambda s: s["solver"])


def events(run):
    return [(event["name"], event["t"]) for event in run.summary()["events"]]


def times(run, ending):
    return np.array([t for name, t in events(run) if name.endswith(ending)])


def test_the_woodpecker_settles_to_the_published_period():
    run = stickslip.simulate(stickslip.load("woodpecker", {"t_end": 15}), solver="event")
    period = np.diff(times(run, "beak_hit"))[-1]
    assert period == pytest.approx(0.1452, rel=1e-2)  # Leine, Glocker and van Campen
    assert period == pytest.approx(0.14604, rel=1e-3)  # Siconos
    assert period == pytest.approx(0.145976065144, rel=1e-8)  # a separate event-driven program


@each_solver
def test_one_cycle_of_the_woodpecker(settings):
    scenario = stickslip.load("woodpecker", {"t_end": 0.14, "phi_S": -0.5294719671109038})
    names, found = zip(*events(stickslip.simulate(scenario, **settings)), strict=True)
    expected = [
        ("lower_sleeve_slip", 0.02841016),
        ("lower_sleeve_release", 0.03423092),
        ("upper_sleeve_hit", 0.04511999),
        ("beak_hit", 0.04822134),
        ("upper_sleeve_hit", 0.04880086),
        ("upper_sleeve_hold", 0.04880086),
        ("upper_sleeve_release", 0.05065555),
        ("lower_sleeve_hit", 0.08594396),
        ("lower_sleeve_hit", 0.0886727),
        ("lower_sleeve_hold", 0.0886727),
        ("lower_sleeve_stick", 0.13479282),
    ]
    assert list(names) == [name for name, _ in expected]
    assert found == pytest.approx([t for _, t in expected], abs=1e-8)


def housner(count, b=0.25, h=1.0, lean=0.5):
    """Impact times: each half cycle is a pendulum's fall, and each impact scales the energy."""
    alpha, p = atan(b / h), sqrt(3 * G / (4 * hypot(b, h)))
    ratio = 1 - 1.5 * sin(alpha) ** 2
    rise = (cos(alpha * (1 - lean)) - cos(alpha)) * ratio ** (2 * np.arange(count))
    m = (1 + cos(alpha) + rise) / 2
    fall = (ellipk(m) - ellipkinc(np.arcsin(np.minimum(cos(alpha / 2) / np.sqrt(m), 1)), m)) / p
    return 2 * np.cumsum(fall) - fall[0]


@each_solver
def test_the_rocking_block_lands_at_housners_times(settings):
    run = stickslip.simulate(stickslip.load("rocking-block"), **settings)
    assert times(run, "_hit") == pytest.approx(housner(7), abs=1e-8)
    assert [name for name, _ in events(run)[:3]] == ["right_hit", "left_release", "right_hold"]


@pytest.mark.parametrize("solver", ["event", "rk45"])
def test_the_rocking_block_comes_to_rest_where_its_impacts_accumulate(solver):
    run = stickslip.simulate(stickslip.load("rocking-block", {"t_end": 20}), solver=solver)
    summary = run.summary()
    assert summary["status"] == "at_rest"
    assert summary["t"] == pytest.approx(7.9414526, abs=1e-3)
    assert list(summary["state"].values()) == pytest.approx([0, 1, 0, 0, 0, 0], abs=1e-6)


def test_a_block_past_its_balance_topples_and_lies_on_its_side():
    run = stickslip.simulate(stickslip.load("rocking-block", {"lean": -1.1}), solver="event")
    state = run.summary()["state"]
    assert run.summary()["status"] == "at_rest"
    assert (state["y"], state["theta"]) == pytest.approx((0.25, -pi / 2), abs=1e-9)


@pytest.mark.parametrize("solver", ["event", "rk45", "radau"])
def test_the_rod_stops_at_painleves_paradox_and_says_so(solver):
    with pytest.raises(stickslip.SolverError, match=r"Painleve.*friction at tip") as caught:
        stickslip.simulate(stickslip.load("painleve-rod", {"t_end": 1}), solver=solver, rtol=1e-9)
    summary = caught.value.run.summary()
    assert summary["t"] == pytest.approx(0.8145496587, abs=1e-6)
    assert degrees(summary["state"]["phi"]) == pytest.approx(45, abs=1e-4)


def test_a_rod_that_starts_inside_the_paradox_is_stopped_at_once():
    with pytest.raises(stickslip.SolverError, match="Painleve") as caught:
        stickslip.simulate(stickslip.load("painleve-rod", {"phi_0": pi / 3}), solver="event")
    assert caught.value.run.summary()["t"] == 0


def test_below_the_critical_friction_there_is_no_paradox():
    scenario = stickslip.load("painleve-rod", {"phi_0": atan(2), "mu": 1.3, "t_end": 0.2})
    assert stickslip.simulate(scenario, solver="event").summary()["status"] == "finished"


@each_solver
def test_the_incline_follows_its_closed_forms(settings):
    down, press, static, kinetic, arm = G * sin(0.2), G * cos(0.2), 0.5, 0.275, 0.8e-3 / 0.07
    start = (static * press - down) / 4
    braking = kinetic * press - down
    speed = 2 * (1 - start**2) - braking * (1 - start)
    grips = 2 / (down + kinetic * press + 2.5 * (kinetic - arm) * press)
    turns = grips + (2 - grips * (down + kinetic * press)) / (5 / 7 * (down + arm * press))
    run = stickslip.simulate(stickslip.load("incline"), **settings)
    assert dict(events(run)) == pytest.approx(
        {
            "ball_stick": grips,
            "block_slip": start,
            "ball_roll_back": turns,
            "block_stick": 1 + speed / braking,
        },
        abs=1e-8,
    )
    rolling = 5 / 7 * (down - arm * press) * (2.5 - turns)
    assert run.summary()["state"]["ball_x_dot"] == pytest.approx(rolling, abs=1e-8)
    assert run.summary()["modes"] == {"": "block stick, ball stick roll-"}


@pytest.mark.parametrize(
    ("tangent", "mode"),
    [
        (0.0113, "block stick, ball stick still"),  # the ball holds up to arm/r
        (0.0116, "block stick, ball stick roll-"),
        (0.5, "block stick, ball stick roll-"),  # the block up to its static friction
        (0.500001, "block slip+, ball stick roll-"),
        (1.72, "block slip+, ball stick roll-"),  # and the ball grips up to 7/2 mu - 5/2 arm/r
        (1.73, "block slip+, ball slip+ roll-"),
    ],
)
@pytest.mark.parametrize("solver", ["event", "moreau"])
def test_what_a_slope_can_hold(solver, tangent, mode):
    changes = {"slope": atan(tangent), "push": 0, "ball_x_dot": 0, "t_end": 0.1}
    run = stickslip.simulate(stickslip.load("incline", changes), solver=solver)
    assert run.summary()["modes"] == {"": mode}
