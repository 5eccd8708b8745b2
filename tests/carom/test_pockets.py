"""Tables with pockets: the drop, the jaws and their tips, and the verdict."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import stickslip
from stickslip.experiments.loading import from_tables
from stickslip.experiments.shot import Shot
from stickslip.models.carom.scoring import score_pots
from stickslip.solvers.solve import solve

LENGTH, WIDTH, R = 2.54, 1.27, 0.028575
CORNER_TIP, SIDE_TIP = 0.1143 / 2**0.5, (LENGTH - 0.127) / 2
SMOOTH = {"mu_slide": 0, "mu_roll": 0, "mu_spin": 0, "mu_cushion": 0, "cushion_soft_speed": 1e-9}
both_solvers = pytest.mark.parametrize("solver", ["event", "rk45"])
every_quarter = pytest.mark.parametrize("signs", [(1, 1), (-1, 1), (1, -1), (-1, -1)])


def table(balls, t_end=None, **parameters):
    tables = {"model": "carom", "preset": "pool", "balls": balls, "parameters": parameters}
    span = {} if t_end is None else {"t_end": t_end}
    return from_tables(tables | span).with_settings(solver="event")


def mirrored(point, signs):
    middle = np.array([LENGTH, WIDTH]) / 2
    return middle + (point - middle) * signs


def sent(position, velocity, signs=(1, 1)):
    position, velocity = mirrored(position, signs), np.multiply(velocity, signs)
    return {"position": position.tolist(), "velocity": velocity.astype(float).tolist()}


@every_quarter
@pytest.mark.parametrize(
    ("start", "drop"),
    [((0.5, 0.5), [CORNER_TIP / 2 - 0.04 / 2**0.5] * 2), ((1.25, 0.9), (1.25, -0.005))],
)
def test_a_ball_stays_where_it_passes_the_shelf(carom, signs, start, drop):
    run = stickslip.simulate(
        table({"white": sent(start, np.subtract(drop, start), signs)}, **SMOOTH)
    )
    assert (carom.names(run), run.motion.status) == (["pocketed"], "at_rest")
    assert run.motion.t == pytest.approx(1)
    assert carom.balls(run)[0, 0, :2] == pytest.approx(mirrored(drop, signs))
    assert not carom.balls(run)[0, 1:].any()


@every_quarter
@pytest.mark.parametrize(
    ("tip", "normal_deg", "along_jaw"),
    [
        ((SIDE_TIP, 0), 50, 0),
        ((CORNER_TIP, 0), 110, 0),
        ((0, CORNER_TIP), -20, 0),
        ((CORNER_TIP, 0), 128, 0.01),
        ((0, CORNER_TIP), -38, -0.01),
        ((SIDE_TIP, 0), 14, -0.005),
    ],
)
def test_a_tip_or_a_jaw_returns_the_ball_along_its_normal(carom, signs, tip, normal_deg, along_jaw):
    normal = np.exp(1j * np.radians(normal_deg))
    start = complex(*tip) + normal * (R + 0.01 + 1j * along_jaw)
    ball = sent((start.real, start.imag), (-normal.real, -normal.imag), signs)
    run = stickslip.simulate(table({"white": ball}, 0.02, **SMOOTH))
    assert carom.names(run) == ["cushion_hit"]
    assert run.motion.log.time == pytest.approx([0.01])
    assert carom.balls(run)[0, 1, :2] == pytest.approx(-0.85 * np.array(ball["velocity"]))


@both_solvers
def test_a_ball_on_the_rail_rolls_past_the_side_pocket(carom, solver):
    ball = sent((0.8, R), (0.5, 0)) | {"spin": [0, 0.5 / R, 0]}
    run = stickslip.simulate(table({"white": ball}), solver=solver)
    assert carom.names(run) == ["stops"]
    assert carom.balls(run)[0, 0, :2] == pytest.approx([0.8 + 0.5**2 / (2 * 0.0981), R])


@both_solvers
def test_a_ball_pressed_against_the_nose_goes_round_the_tip_and_drops(solver):
    ball = sent((SIDE_TIP - 0.01, R), (0.1, 0)) | {"spin": [120, 0.1 / R, 0]}
    run = stickslip.simulate(table({"white": ball}, mu_cushion=0), solver=solver)
    x, y = run.trajectory.x.values, run.trajectory.y.values
    assert run.verdicts["pocketed"] == ["white"]
    assert np.hypot(np.maximum(x - SIDE_TIP, 0), y).min() == pytest.approx(R, abs=1e-7)


def test_derivatives_follow_a_ball_off_a_jaw_to_the_drop():
    scenario = table({"white": sent((0.6, 0.1), (-1.5, -0.15))})
    names = ("corner_mouth", "corner_jaw_deg", "corner_shelf", "radius")
    motion = solve(scenario, wrt=names)
    assert [name for name, _ in motion.sequence()].count("pocketed") == 1
    for name, derivative in zip(names, motion.final[1:], strict=True):
        value = scenario.parameters[name]
        low, high = (solve(scenario.with_values({name: value + h})).final[0] for h in (-1e-7, 1e-7))
        assert abs(derivative).max() > 0
        assert derivative == pytest.approx((high - low) / 2e-7, abs=1e-6)


def test_a_pocketed_ball_is_in_nobodys_way(carom):
    balls = {"white": sent((1.27, 0.5), (0, -1)), "ball1": sent((1.27, 0.1), (0, -1))}
    run = stickslip.simulate(table(balls))
    assert "ball_hit" not in carom.names(run)
    assert run.verdicts["pocketed"] == ["ball1", "white"]
    assert carom.balls(run)[:, 0, 1] == pytest.approx([-0.005] * 2)


def test_a_ball_that_is_pushed_into_a_pocket_lets_go(carom):
    balls = {
        "white": {"position": [1.27, 0.01 + 2 * R], "spin": [150, 0, 0]},
        "ball1": {"position": [1.27, 0.01]},
    }
    run = stickslip.simulate(table(balls))
    assert "ball_hold" in carom.names(run)
    assert run.verdicts["pocketed"] == ["ball1", "white"]


@pytest.mark.parametrize(("height", "status"), [(0.02, "at_rest"), (0.06, "off_table")])
def test_a_flying_ball_drops_unless_it_is_above_the_cushions(height, status):
    ball = {"position": [1.27, 0.05, R + height], "velocity": [0, -5]}
    assert stickslip.simulate(table({"white": ball})).motion.status == status


@settings(derandomize=True, max_examples=25, deadline=None, database=None)
@given(aside=st.floats(-0.08, 0.08), speed=st.floats(0.5, 4), side=st.floats(-50, 50))
def test_a_rattle_mirrors_and_gains_no_energy(carom, aside, speed, side):
    def played(signs):
        (x, y), (vx, vy) = sent((0.5, 0.3), (-speed, speed * (aside - 0.3) / 0.5), signs).values()
        start = {"x": x, "y": y, "vx": vx, "vy": vy, "wz": side * np.prod(signs)}
        return stickslip.simulate(LONE.with_values({f"white.{k}": v for k, v in start.items()}))

    run = played((1, 1))
    assert (
        np.diff(carom.energy(run.motion.vectors(run.motion.log.time).reshape(-1, 1, 3, 3), R)).max(
            initial=0
        )
        < 1e-9
    )
    for signs in (-1, 1), (1, -1):
        end = mirrored(carom.balls(played(signs))[0, 0, :2], signs)
        assert end == pytest.approx(carom.balls(run)[0, 0, :2], abs=1e-7)


LONE = table({"white": {"position": [1, 0.6]}})


@pytest.mark.parametrize(
    ("position", "complaint"),
    [
        ([0.005, 0.005], "ball3 is in a pocket"),
        ([1.27, 1.28], "ball3 is in a pocket"),
        ([1.22, 0.01], "ball3 is in a cushion or a jaw"),
        ([2.48, 1.26], "ball3 is in a cushion or a jaw"),
        ([2.53, 0.6], "ball3 is in a cushion or a jaw"),
        ([0.3, -0.1], "ball3 is in a cushion or a jaw"),
        ([-1.0, 1.0], "ball3 is in a pocket or off the table"),
        ([0.3, 0.01, 0.3], "ball3 is above a cushion"),
        ([0.9, -0.5, 0.3], "ball3 is in a pocket or off the table"),
    ],
)
def test_a_start_off_the_cloth_is_refused(position, complaint):
    with pytest.raises(stickslip.ScenarioError, match=complaint):
        stickslip.simulate(table({"ball3": {"position": position}}))


def test_a_ball_may_start_on_the_shelf_of_a_pocket_that_fits_the_table():
    hanging = table({"white": {"position": [0.015, 0.015]}})
    assert stickslip.simulate(hanging).summary()["modes"] == {"white": "rest"}
    with pytest.raises(stickslip.ScenarioError, match="pockets are too wide"):
        stickslip.simulate(hanging.with_values({"side_mouth": 1.3}))


def test_the_verdict():
    events = [
        ("ball_hit", ("ball2", "ball3")),
        ("ball_hit", ("ball1", "white")),
        ("pocketed", ("ball3",)),
        ("ball_hit", ("white", "ball2")),
    ]
    clean = {"first_hit": "ball1", "pocketed": ["ball3"], "potted": 1, "scratch": False}
    assert score_pots("white", events) == {"cue_ball": "white", **clean}
    assert score_pots("white", [])["first_hit"] is None
    for end in "pocketed", "off_table":
        verdict = score_pots("white", [*events, (end, ("white",))])
        assert (verdict["potted"], verdict["scratch"]) == (1, True)


@pytest.mark.parametrize(("name", "ball"), [("corner-cut", "ball9"), ("snooker-pot", "black")])
def test_the_pots_of_the_catalogue_go_in(name, ball):
    assert stickslip.simulate(stickslip.load(name), solver="event").verdicts["pocketed"] == [ball]


def test_throw_falls_with_speed_as_in_alciatores_fit(carom):
    def throw(speed):
        white = {"position": [1 - 2 * R, 0.6], "strike": {"speed": speed, "direction_deg": 30}}
        run = stickslip.simulate(table({"white": white, "red": {"position": [1, 0.6]}}, 1e-9))
        vx, vy, _ = carom.balls(run)[1, 1]
        return np.degrees(np.arctan2(vy, vx))

    for speed in 1.0, 3.0, 4.5:
        friction = 0.009951 + 0.108 * np.exp(-1.088 * speed / 2)
        assert throw(speed) == pytest.approx(np.degrees(np.arctan(friction)))


@pytest.mark.parametrize(("cushion", "playable"), [("gripping", True), ("impulse", False)])
def test_the_twice_across_bank_needs_a_cushion_that_throws_the_slip_back(cushion, playable):
    """The ball meets the near rail beyond its side pocket, and comes back to the far one."""
    balls = {"white": {"position": [1.05, 0.9], "strike": {"speed": 5.0}}}
    laws = {"pockets": True, "cushion": cushion}
    parameters = {"e_along": 0.5} if cushion == "gripping" else {}
    tables = {"preset": "pool", "laws": laws, "parameters": parameters, "balls": balls}
    bank = from_tables({"model": "carom", **tables})

    def goes(direction):
        run = stickslip.simulate(
            bank.with_values({"white.direction_deg": direction}), solver="event"
        )
        names = np.array([name for name, _ in run.motion.sequence()])
        x = run.at(run.motion.log.time[names == "cushion_hit"]).x.values.ravel()
        in_side = run.verdicts["pocketed"] and run.summary()["state"]["white.y"] > WIDTH
        return bool(in_side) and len(x) == 2 and x[1] > LENGTH - SIDE_TIP

    assert any(map(goes, np.arange(70, 85, 0.25))) == playable


def test_aim_pots_the_ball_that_is_asked_for():
    scenario = stickslip.load("snooker-pot")
    best = stickslip.aim(scenario, pot="red", samples=600, best=1, workers=1).sel(rank=1)
    stroke = {f"white.{n}": best[n].item() for n in ("speed", "direction_deg", "side", "height")}
    verdict = stickslip.simulate(scenario.with_values(stroke), solver="event").verdicts
    assert "red" in verdict["pocketed"]
    assert not verdict["scratch"]


@pytest.mark.parametrize(
    ("name", "arguments", "complaint"),
    [
        ("corner-cut", {"pot": "9"}, "ball9"),
        ("corner-cut", {"pot": "white"}, "no object ball"),
        ("corner-cut", {"game": "carom"}, "played without pockets"),
        ("draw", {"pot": "red"}, "no pockets"),
    ],
)
def test_aim_refuses_a_goal_that_the_table_does_not_have(name, arguments, complaint):
    with pytest.raises(stickslip.ScenarioError, match=complaint):
        stickslip.aim(stickslip.load(name), **arguments)


def test_the_next_shot_lacks_the_pocketed_balls_and_respots_the_cue_ball():
    balls = {
        "white": {
            "position": [1.27, 0.3],
            "strike": {"speed": 2, "direction_deg": -90, "height": 0.5},
        },
        "ball1": {"position": [1.27, 0.1]},
        "ball2": {"position": [LENGTH / 4 - 0.01, WIDTH / 2]},
    }
    scenario = table(balls)
    positions = Shot.of(scenario).after(stickslip.simulate(scenario).motion, scenario).positions
    assert list(positions) == ["white", "ball2"]
    assert positions["white"] == pytest.approx((LENGTH / 4 + 2 * R, WIDTH / 2))
