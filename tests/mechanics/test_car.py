"""The car against closed forms, and against runs of commonroad-vehicle-models 3.0.2 (TU Munich).

Its single-track drift model is STD below, and its multi-body model MB. They have no drag or
rolling resistance.
"""

import numpy as np
import pytest
import sympy
from scipy.optimize import brentq

from stickslip import ScenarioError
from stickslip.core.scene import quantities
from stickslip.models.car.chassis import WHEELS
from stickslip.models.car.curves import joined, stepped
from stickslip.models.car.parameters import PARAMETERS

G, MASS, RADIUS = 9.81, 1093.3, 0.344

ALONE = """
model = "car"
t_end = 5.0
constants = { start = 15.0, lock = 0.0, ramp = 0.5, gas = 0.0, hold = 0.0, pedal = 0.0 }
[cars.car]
speed = "start"
steer = "lock*min(t/ramp, 1)"
throttle = "gas + hold*(start - speed)"
brake = "pedal"
"""
IDEAL = {"drag_area": 0, "mu_roll": 0}
COASTING = IDEAL | {"clutch_torque": 0}

TWO = """
model = "car"
t_end = 0.3
constants = { aside = 0.5, heading = 1.2, gas = 0.0, lock = 0.0, back = 0.0 }
cars.a = { position = [-6, "aside"], speed = 15, throttle = "gas" }
cars.b = { yaw = "heading", mass = 2000, throttle = "back", steer = "lock", gear = -1 }
walls.wall = { point = [-20, 0], normal = [1, 0] }
"""


def path(run, times):
    return run.at(times).sel(body="car")


@pytest.mark.parametrize(
    ("steer", "yaw_rate", "side_slip", "tolerance"),
    [
        (0.005, 0.029000, 0.000699, 0.1),
        (0.02, 0.116171, 0.002811, 0.1),
        (0.04, 0.231824, 0.005166, 0.15),
    ],
)
def test_steady_cornering_matches_std(solved, steer, yaw_rate, side_slip, tolerance):
    end = path(solved(ALONE, IDEAL | {"lock": steer, "hold": 5, "gas": 0.07}), 5).squeeze()
    assert float(end.yaw_rate) == pytest.approx(yaw_rate, rel=0.02)
    assert float(np.arctan2(end.vy, end.vx) - end.yaw) == pytest.approx(side_slip, rel=tolerance)


def test_a_step_of_the_steering_matches_std(solved):
    run = solved(ALONE, COASTING | {"lock": 0.02, "ramp": 0.05})
    early, late = path(run, [0.05, 0.1, 0.15, 0.2]), path(run, [0.3, 0.5, 1, 3])
    final = 0.1159
    assert early.yaw_rate.values == pytest.approx(
        [0.0328, 0.0749, 0.0959, 0.1062], abs=0.06 * final
    )
    assert late.yaw_rate.values == pytest.approx([0.1137, 0.1160, 0.1161, final], abs=0.02 * final)
    assert late.y.values[-1] == pytest.approx(7.396, rel=0.02)


@pytest.mark.parametrize(("demand", "distance"), [(2, 58.969), (8, 14.774)])
def test_braking_distance_matches_mb(solved, demand, distance):
    run = solved(ALONE, COASTING | {"pedal": MASS * RADIUS * demand / 8000, "t_end": 8})
    slow = brentq(lambda t: path(run, t).vx.item() - 1, 0, 8)
    assert path(run, slow).x.item() == pytest.approx(distance, rel=0.01)


def test_top_speed_balances_power_and_drag(solved):
    def power(spin):
        engine = spin * 3.45 * 0.81
        return 0.9 * engine * np.interp(engine * 30 / np.pi, [2500, 4300, 6000], [150, 174, 151])

    end = path(solved(ALONE, {"start": 50, "gas": 1, "t_end": 200}, rtol=1e-6), 200).squeeze()
    speed, spin = float(end.vx), float(end.spin_rl)
    resisting = np.polynomial.Polynomial([0, 0.012 * MASS * G, 0, 1.2 * 0.7 / 2])
    balanced = brentq(lambda v: resisting(v) - power(v / RADIUS), 40, 70)
    assert speed == pytest.approx(balanced, rel=5e-3)
    # What little is missing is lost in the slip of the driven tyres.
    assert resisting(speed) == pytest.approx(power(spin) * speed / (RADIUS * spin), rel=1e-3)


@pytest.mark.parametrize("solver", ["event", "rk45"])
def test_held_on_the_brake_it_does_not_creep(solved, solver):
    run = solved(ALONE, {"start": 0, "gas": 0.5, "pedal": 1, "lock": 0.3, "t_end": 100}, solver)
    assert path(run, 100).engine * 30 / np.pi > 1200  # The clutch is pulling.
    assert not run.trajectory[["x", "y", "yaw", "spin_rl"]].to_dataarray().any()


def test_locked_wheels_skid_at_the_sliding_grip_and_the_car_stays_stopped(solved, times_of):
    run = solved(ALONE, IDEAL | {"start": 25, "pedal": 1})
    assert run.summary()["modes"] == {"car": "standing"}
    assert path(run, 4).x.item() == path(run, 5).x.item()
    assert all(times_of(run, f"{wheel}_stick") for wheel in ("fl", "fr", "rl", "rr"))
    skid = path(run, [1, 2])
    assert not skid.spin_fl.any()
    assert -np.diff(skid.vx) == pytest.approx(0.7 * 1.1739 * G, rel=0.07)
    assert run.trajectory.vx.min() > -0.01


def test_locked_front_wheels_do_not_steer(solved):
    run = solved(ALONE, {"lock": 0.1, "pedal": 1, "brake_share_front": 1})
    assert abs(run.trajectory.yaw).max() < 0.01


def test_braking_and_cornering_move_the_load():
    values = {p.name: p.default for p in PARAMETERS} | {"own_mass": MASS, "ax": -5, "ay": 3}

    def numbers(expression):
        return float(expression.subs({s: values[s.name] for s in expression.free_symbols}))

    loads = np.array([numbers(wheel.load) for wheel in WHEELS])
    arms = np.array([[numbers(entry) for entry in wheel.arm] for wheel in WHEELS])
    assert loads.sum() == pytest.approx(MASS * G)
    assert loads @ arms == pytest.approx(-MASS * 0.5749 * np.array([-5, 3]))


def test_a_launch_goes_up_through_the_gears(solved, times_of):
    run = solved(ALONE, {"start": 0, "gas": 1, "t_end": 14})
    assert len(times_of(run, "pull_away")) == 1
    shifts = path(run, times_of(run, "shift_up"))
    assert shifts.gear.values.tolist() == [2, 3]
    rpm = shifts.vx.values / RADIUS * 3.45 * np.array([3.83, 2.2]) * 30 / np.pi
    assert rpm == pytest.approx(5900)


@pytest.mark.slow
def test_it_reverses_round_ackermanns_centre_and_the_differential_lets_it(solved):
    changes = {"aside": 100, "cars.a.speed": 0, "back": 0.1, "lock": 0.4, "t_end": 5}
    end = solved(TWO, changes).at(5).sel(body="b").squeeze()
    radius = 2.5789 / np.tan(0.4)
    assert end.spin_rl < 0
    expected = (radius - 1.364 / 2) / (radius + 1.364 / 2)
    assert float(end.spin_rl / end.spin_rr) == pytest.approx(expected, rel=0.01)


def test_tables_in_time_are_joined_or_held():
    t, rows = sympy.Symbol("t"), [(1, 0), (2, 1), (2, 0.5)]
    times = (0, 1.25, 2, 9)
    assert [float(joined(rows, t).subs(t, time)) for time in times] == [0, 0.25, 0.5, 0.5]
    assert [float(stepped(rows, t).subs(t, time)) for time in times] == [0, 0, 0.5, 0.5]


def test_a_tall_car_tips_over(solved):
    assert solved(ALONE, {"lock": 0.2, "cg_height": 1.2}).summary()["status"] == "tipped_over"


@pytest.mark.parametrize(("aside", "heading"), [(0.5, 1.2), (-1.5, 1.7), (0, 0), (0, np.pi)])
@pytest.mark.parametrize("e", [0.3, 1])
def test_crashes_conserve(solved, times_of, aside, heading, e):
    run = solved(TWO, {"aside": aside, "heading": heading, "e_crash": e})
    hit = times_of(run, "car_hit")[0]
    totals = quantities(run.scenario, run.motion, np.array([hit - 1e-11, hit]))
    before, after = totals.pop("energy")
    assert after == pytest.approx(before, rel=1e-9) if e == 1 else after < 0.9 * before
    assert max(np.ptp(values) for values in totals.values()) < 1e-5
    assert (abs(run.at(hit).yaw_rate).max() > 0.1) == (aside != 0)


def test_a_corner_on_a_wall_gives_the_textbook_spin(solved):
    yaw = np.pi - 0.3
    run = solved(TWO, {"cars.a.yaw": yaw, "cars.a.position": [-16, 0]})
    hit = run.events.isel(event=list(run.events.name.values).index("wall_hit"), party=0)
    before, after = (states.to_series() for states in (hit.before, hit.after))
    lever = (4.508 + 1.1562 - 1.4227) / 2 * np.sin(yaw) + 1.61 / 2 * np.cos(yaw)
    impulse = -1.3 * before.vx / (1 / MASS + lever**2 / 1791.6)
    assert after.vx == pytest.approx(before.vx + impulse / MASS)
    assert after.yaw_rate == pytest.approx(-lever * impulse / 1791.6)


def test_a_car_pushes_a_parked_one(solved):
    changes = {"aside": 0, "heading": 0, "cars.a.speed": 0, "gas": 0.4, "t_end": 5}
    later = solved(TWO, changes | {"e_crash": 0}).at([4.5, 5])
    assert later.vx.min() > 1
    apart = later.x.diff("body").to_numpy().ravel()
    assert apart[0] == pytest.approx(4.508, abs=5e-4)  # the outline is smoothed by that much
    assert apart[1] == pytest.approx(apart[0], abs=1e-8)


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [({"shift_up_rpm": 3000}, "would hunt"), ({"cars.a.position": [1, 0]}, "a starts inside b")],
)
def test_impossible_starts_are_refused(solved, changes, complaint):
    with pytest.raises(ScenarioError, match=complaint):
        solved(TWO, changes)


HOLDING_PEDAL = MASS * G * RADIUS * (np.sin(0.15) - 0.012 * np.cos(0.15)) / 8000


@pytest.mark.parametrize("yaw", [0, np.pi])
@pytest.mark.slow
def test_a_parked_car_rolls_away_when_its_brakes_ease(solved, times_of, yaw):
    """Not before the torque of the brakes and the rolling resistance is less than the slope's."""
    parked = {"cars.car.speed": 0, "cars.car.yaw": yaw, "cars.car.brake": [[4, 0.3], [6, 0]]}
    run = solved("car-hill", parked | {"drag_area": 0})
    assert times_of(run, "pull_away") == pytest.approx([6 - 2 * HOLDING_PEDAL / 0.3], abs=1e-6)
    assert path(run, 5.5).x.item() == 0
    rolling = G * (np.sin(0.15) - 0.012 * np.cos(0.15)) / (1 + 4 * 1.7 / RADIUS**2 / MASS)
    assert np.diff(path(run, [9, 10]).vx) == pytest.approx([-rolling], rel=1e-3)


@pytest.mark.slow
def test_a_car_that_brakes_on_a_hill_stands_until_they_ease(solved, times_of):
    run = solved("car-hill")
    (stop,), (away,) = times_of(run, "stop"), times_of(run, "pull_away")
    assert away == pytest.approx(6 - 2 * HOLDING_PEDAL / 0.3, abs=1e-6)
    assert np.ptp(path(run, [stop + 1e-6, away - 1e-6]).x.values) == 0
    assert path(run, 11).x < 0


@pytest.mark.parametrize(
    ("pedal", "grip", "yaw", "holds"),
    [
        (1.01 * HOLDING_PEDAL, 1.0, 0, True),
        (0.99 * HOLDING_PEDAL, 1.0, 0, False),
        (1.0, 0.1, 0, False),
        (0.0, 1.0, np.pi / 2, True),
        (1.0, 0.1, np.pi / 2, False),
    ],
)
def test_brakes_and_tyres_must_both_hold_a_car_on_a_slope(solved, pedal, grip, yaw, holds):
    changes = {"start": 0, "slope": 0.15, "pedal": pedal, "mu_tyre": grip, "cars.car.yaw": yaw}
    x = path(solved(ALONE, changes), 5).x.item()
    assert x == 0 if holds else x < -0.1
