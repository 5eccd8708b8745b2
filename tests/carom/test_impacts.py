"""Single impacts against closed forms and reference figures."""

import numpy as np
import pytest

R, WIDTH = 0.03075, 1.42
SINE = (0.037 - R) / R
COSINE = np.sqrt(1 - SINE**2)


@pytest.fixture
def collide(carom):
    """The velocities and spins just after white meets red along +x."""

    def after(velocity, spin, laws=None, **parameters):
        balls = {
            "white": {"position": [1, 0.7], "velocity": velocity, "spin": spin},
            "red": {"position": [1 + 2 * R, 0.7]},
        }
        return carom.balls(carom.run(balls, laws, t_end=1e-12, **parameters))[:, 1:]

    return after


@pytest.fixture
def rebound(carom):
    """The velocity and spin just after a ball meets the cushion at y = width."""

    def after(law, velocity, spin=(0, 0, 0), x=1.0, **parameters):
        position = [x, WIDTH - parameters.get("radius", R)]
        balls = {"white": {"position": position, "velocity": velocity, "spin": spin}}
        return carom.balls(carom.run(balls, {"cushion": law}, t_end=1e-12, **parameters))[0, 1:]

    return after


def test_throw_is_the_friction_angle_while_the_balls_slip(collide):
    _, (velocity, spin) = collide([1, 1], [0, 0, 0])
    assert velocity == pytest.approx([0.975, 0.05 * 0.975, 0])
    assert spin == pytest.approx([0, 0, -2.5 * velocity[1] / R], abs=1e-9)


def test_balls_that_grip_share_a_seventh_of_the_slip(collide):
    _, (velocity, _) = collide([1, 0], [0, 0, 0.1 / R])
    assert velocity[1] == pytest.approx(0.1 / 7)


def test_a_rolling_ball_throws_by_the_level_share_of_its_slip(collide):
    cut = np.radians(30)
    vx, vy = np.cos(cut), np.sin(cut)
    (own, _), (velocity, _) = collide([vx, vy], [-vy / R, vx / R, 0])
    assert velocity[1] / velocity[0] == pytest.approx(0.05 * np.sin(cut))
    assert own[2] == velocity[2] == 0


def test_with_hops_follow_lifts_the_cue_ball(collide):
    (own, _), _ = collide([2, 0], [0, 2 / R, 0], {"hops": True, "cushion": "impulse"})
    assert own[2] == pytest.approx(0.05 * 1.95)


def test_friction_between_balls_can_fall_with_slip(collide):
    laws = {"ball": "speed-dependent", "cloth": "speed-dependent"}
    _, (velocity, _) = collide([1, 1.5], [0, 0, 0], laws)
    assert velocity[1] / velocity[0] == pytest.approx(0.009951 + 0.108 * np.exp(-1.088 * 1.5))


@pytest.mark.parametrize("slip", np.linspace(0.05, 0.6, 12))
def test_balls_either_stick_or_use_all_their_friction(collide, slip):
    (v, w), (other_v, other_w) = collide([1, 0.8 * slip], [0, 0.6 * slip / R, 0])
    left = v - other_v + np.cross(w + other_w, [R, 0, 0])
    used = 0.4 * R * np.linalg.norm(other_w) / other_v[0]
    assert used <= 0.05 + 1e-9
    assert min(np.hypot(*left[1:]), 0.05 - used) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("along", np.linspace(-1.6, 1.6, 9))
@pytest.mark.parametrize("roll", [-1, -0.3, 0.2, 1])
def test_the_impulse_cushion_either_sticks_or_uses_all_its_friction(rebound, along, roll):
    velocity, spin = rebound("impulse", [along, 1], [roll / R, 0, 0])
    assert velocity[1] == pytest.approx(-0.85)
    sideways, upward = velocity[0] - along, 0.4 * (R * spin[0] - roll)
    used = np.hypot(sideways, upward) / ((1.85 - upward * SINE) / COSINE)
    mean = np.array([velocity[0], 0.15 / 2, 0])
    normal = np.array([0, COSINE, SINE])
    left = np.linalg.norm(np.cross(mean + np.cross(spin, R * normal), normal))
    assert used <= 0.15 + 1e-9
    assert min(left, 0.15 - used) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("velocity", "spin", "expected_velocity", "expected_rim"),
    [
        # Computed with pooltool 0.6.0 and by an independent calculation.
        ([0, 1], [-1 / R, 0, 0], [0, -0.849998], [-8.222909, 0, 0]),
        ([0, 1], [0, 0, 0], [0, -0.790582], [-5.225593, 0, 0]),
        (
            [0.5**0.5] * 2,
            [0, 0, 0],
            [0.473072, -0.577635],
            [-1.441870, 0.927794, 14.728116],
        ),
    ],
)
def test_mathavan_rebounds(rebound, velocity, spin, expected_velocity, expected_rim):
    after = rebound("mathavan", velocity, spin)
    assert after[0, :2] == pytest.approx(expected_velocity, abs=1e-4)
    assert after[1] == pytest.approx(expected_rim, abs=1e-4 / R)


@pytest.mark.parametrize("law", ["impulse", "mathavan", "compliant"])
@pytest.mark.parametrize("e", [0, 0.6, 1])
def test_without_friction_every_cushion_is_a_mirror(rebound, law, e):
    damping = {"cushion_damping": 0} if law == "compliant" else {}
    after = rebound(law, [1, 2], [3, 4, 5], e_cushion=e, mu_cushion=0, mu_slide=0, **damping)
    assert after == pytest.approx(np.array([[1, -2 * e, 0], [3, 4, 5]]), abs=1e-6 if e else 1e-3)


def test_with_hops_the_slate_bears_a_low_ball_that_the_nose_drives_down(carom):
    def after(clearance, hops):
        ball = {"white": {"position": [1, WIDTH - R, R + clearance], "velocity": [1, 5]}}
        return carom.balls(carom.run(ball, {"hops": hops}, t_end=1e-12))[0, 1:]

    assert after(0, True) == pytest.approx(after(0, False))
    assert after(1e-8, True)[0] == pytest.approx(after(0, True)[0], abs=0.01)
    assert after(0.004, True) == pytest.approx(after(0.004, False))
    # Under a steady force, the speed at which it lands is that of any uniform acceleration.
    acceleration = -after(1e-4, False)[0, 2] / 0.003
    assert after(1e-4, True)[0, 2] == pytest.approx(-np.sqrt(2 * acceleration * 1e-4))


def test_a_worn_rail_is_slowest_in_the_middle(rebound):
    speeds = [rebound("impulse", [0, 1], x=x, cushion_wear=0.2)[0, 1] for x in (0.71, 1.42, 2.13)]
    assert speeds == pytest.approx([-0.85 * 0.85, -0.85 * 0.8, -0.85 * 0.85])


def test_the_dashpot_obeys_the_hunt_crossley_relation(rebound):
    damping = 0.1
    leaving = rebound("compliant", [0, 3], e_cushion=1, mu_cushion=0, cushion_damping=damping)
    before, after = damping * COSINE * np.array([3, leaving[0, 1]])
    assert after < 0
    assert before - np.log1p(before) == pytest.approx(after - np.log1p(after), rel=1e-8)


def test_a_compliant_cushion_returns_a_hard_ball_slower_and_at_another_angle(rebound):
    soft, hard = (rebound("compliant", [v / 2, v])[0] / v for v in (0.5, 4))
    assert abs(hard[1]) < abs(soft[1]) - 0.02
    assert abs(np.arctan2(*hard[:2]) - np.arctan2(*soft[:2])) > np.radians(0.5)


def test_in_gross_slip_the_springs_give_the_single_impulse(rebound):
    level = {"cushion_height": R}
    springs = rebound("compliant", [5, 1], cushion_damping=0, **level)
    assert springs == pytest.approx(rebound("impulse", [5, 1], **level), abs=1e-7)
