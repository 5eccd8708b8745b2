"""One ball on a large table, against closed forms."""

import numpy as np
import pytest

R, G, MU_SLIDE, MU_ROLL, MU_SPIN = 0.03075, 9.81, 0.2, 0.01, 0.01367
LARGE = {"length": 40, "width": 40}


def ball(velocity, spin=(0, 0, 0), height=()):
    return {"white": {"position": [20, 20, *height], "velocity": velocity, "spin": spin}}


@pytest.mark.parametrize("solver", ["event", "rk45"])
def test_a_masse_is_a_parabola_and_then_a_straight_line(carom, solver):
    velocity, spin = np.array([0.8, 0.0]), [90, -70, 40]
    slip = velocity + R * np.array([-spin[1], spin[0]])
    rolling = velocity - 2 / 7 * slip
    slide_time = 2 / 7 * np.hypot(*slip) / (MU_SLIDE * G)
    roll_time = np.hypot(*rolling) / (MU_ROLL * G)

    run = carom.run(ball(velocity.tolist(), spin), solver=solver, **LARGE)

    travel = (velocity + rolling) / 2 * slide_time + rolling / 2 * roll_time
    assert carom.balls(run)[0, 0, :2] == pytest.approx(20 + travel, abs=1e-9)
    assert carom.names(run) == ["slip_ends", "spin_ends", "stops"]
    spin_time = 40 * 2 * R / (5 * MU_SPIN * G)
    assert run.events.time.values == pytest.approx([slide_time, spin_time, slide_time + roll_time])


def test_a_draw_that_cancels_the_speed_stops_dead(carom):
    run = carom.run(ball([1, 0], [0, -2.5 / R, 0]), **LARGE)
    assert carom.names(run) == ["slip_ends"]
    assert run.motion.t == pytest.approx(1 / (MU_SLIDE * G))


@pytest.mark.parametrize("zero", ["mu_slide", "g"])
def test_without_friction_a_ball_keeps_its_slip(carom, zero):
    run = carom.run(ball([1, 0], [5, 0, 0]), t_end=3, **LARGE, **{zero: 0})
    assert carom.balls(run)[0] == pytest.approx(np.array([[23, 20, R], [1, 0, 0], [5, 0, 0]]))


def test_rolling_friction_that_rises_with_speed(carom):
    slope, speed = 0.004, 1.2
    laws = {"cloth": "speed-dependent"}
    run = carom.run(ball([speed, 0], [0, speed / R, 0]), laws, mu_roll_slope=slope, **LARGE)
    duration = np.log1p(slope * speed / MU_ROLL) / (slope * G)
    assert run.motion.t == pytest.approx(duration, rel=1e-10)
    assert carom.balls(run)[0, 0, 0] - 20 == pytest.approx((speed / G - MU_ROLL * duration) / slope)


@pytest.mark.parametrize("way", [1, -1])
def test_a_ball_rolls_further_with_the_nap_than_against_it(carom, way):
    run = carom.run(ball([way, 0], [0, way / R, 0]), {"cloth": "nap"}, nap=0.1, **LARGE)
    assert carom.balls(run)[0, 0, 0] - 20 == pytest.approx(
        way / (2 * MU_ROLL * G * (1 - way * 0.1))
    )


def test_a_ball_that_crosses_the_nap_drifts_with_it(carom):
    """The equation is that of a body pushed across an incline, whose end is known."""
    nap, slowing = 0.1, MU_ROLL * G
    run = carom.run(ball([0, 1], [-1 / R, 0, 0]), {"cloth": "nap"}, nap=nap, **LARGE)
    expected = np.array([nap / (4 - 4 * nap**2), 2 / (4 - nap**2)]) / slowing
    assert carom.balls(run)[0, 0, :2] - 20 == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize(("given", "least"), [(1e-2, 1e-2), (0, 2e-3 * np.sqrt(G * R))])
def test_a_dropped_ball_bounces_until_it_is_slower_than_the_settle_speed(carom, given, least):
    height, e = 0.1, 0.6
    run = carom.run(ball([0, 0], height=[R + height]), e_cloth=e, settle_speed=given, **LARGE)
    first = np.sqrt(2 * G * height)
    rebounds = int(np.ceil(np.log(least / first) / np.log(e)))
    assert carom.names(run) == ["cloth_hit"] * (rebounds + 1)
    assert run.motion.t == pytest.approx(first / G * (1 + 2 * e * (1 - e**rebounds) / (1 - e)))
    assert carom.balls(run)[0, 0, 2] == R


def test_bounces_end_however_low_the_settle_speed_is(carom):
    run = carom.run(ball([0, 0], height=[R + 0.1]), settle_speed=1e-30, **LARGE)
    assert run.motion.t == pytest.approx(3 * np.sqrt(0.2 / G), rel=1e-5)


def test_bounces_keep_the_angular_momentum_about_the_cloth(carom):
    run = carom.run(ball([2, 0, 1], [20, -30, 0]), t_end=1.5, mu_roll=0, **LARGE)
    assert carom.balls(run)[0, 1] == pytest.approx([(5 * 2 - 2 * R * 30) / 7, -2 * R * 20 / 7, 0])


@pytest.mark.parametrize(("rise", "status"), [(0.5, "at_rest"), (1.5, "off_table")])
def test_a_ball_leaves_the_table_only_above_the_nose(carom, rise, status):
    run = carom.run({"white": {"position": [2.6, 0.7], "velocity": [2, 0, rise]}})
    assert run.summary()["status"] == status
