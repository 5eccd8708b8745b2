"""The stroke, the verdict, the catalogue, and what a file may not say."""

import numpy as np
import pytest

import stickslip
from stickslip.experiments.loading import from_tables
from stickslip.models.carom.scoring import score

R = 0.03075


@pytest.fixture
def struck(carom):
    """The velocity and spin as the ball leaves the tip, clear of the cloth."""

    def start(laws=None, parameters=None, **strike):
        balls = {"white": {"position": [1, 0.7, 0.1], "strike": strike}}
        return carom.balls(carom.run(balls, laws, t_end=0, **(parameters or {})))[0, 1:]

    return start


def test_two_fifths_above_the_centre_gives_natural_roll(struck):
    velocity, spin = struck(speed=2, direction_deg=90, height=0.4)
    assert velocity == pytest.approx([0, 2, 0])
    assert spin == pytest.approx([-2 / R, 0, 0], abs=1e-12)


def test_right_side_spins_the_ball_anticlockwise_about_the_tilted_axis(struck):
    velocity, spin = struck(speed=2, side=0.4, elevation_deg=30)
    assert velocity == pytest.approx([3**0.5, 0, -1])
    assert spin == pytest.approx(2 / R * np.array([0.5, 0, 3**0.5 / 2]))


def test_squirt_sends_the_ball_away_from_the_tip(struck):
    side, ratio = 0.5, 30
    velocity, _ = struck({"squirt": True}, {"end_mass": 0.21 / ratio}, speed=1, side=side)
    depth = np.sqrt(1 - side**2)
    assert velocity == pytest.approx([1, 2.5 * side * depth / (1 + ratio + 2.5 * depth**2), 0])


def test_a_swung_cue_gives_less_speed_off_centre(struck):
    velocity, _ = struck(None, {"cue_mass": 0.5, "e_tip": 0.7}, cue_speed=2, side=0.3, height=-0.4)
    assert velocity == pytest.approx([2 * 1.7 / (1 + 0.21 / 0.5 + 2.5 * 0.25), 0, 0])


def test_a_masse_ends_on_the_same_course_however_high_it_hops():
    """No impulse at the cloth changes the angular momentum about that point (Coriolis, 1835)."""
    held = stickslip.load("masse", {"t_end": 0.9, "mu_roll": 0, "yellow.y": 1.3, "red.x": 0.2})
    runs = [stickslip.simulate(held.with_values({"e_cloth": e}), solver="event") for e in (0, 0.5)]
    hops = [run.trajectory.z.max().item() - R for run in runs]
    assert hops == pytest.approx([0, (0.5 * 2.5 * np.sin(np.radians(55))) ** 2 / 19.62], abs=1e-4)
    ends = [[run.summary()["state"][f"white.{v}"] for v in ("vx", "vy")] for run in runs]
    assert ends[0] == pytest.approx(ends[1])


def test_a_stroke_can_be_varied_but_not_into_a_miscue():
    scenario = stickslip.load("three-cushion")
    ends = stickslip.simulate_many(scenario, {"white.side": [0, 0.3, 0.9]}, solver="event")
    assert ends.status.values.tolist() == ["at_rest", "at_rest", "invalid"]
    with pytest.raises(stickslip.ScenarioError, match="white would miscue"):
        stickslip.simulate(scenario.with_values({"white.side": 0.9}))


@pytest.mark.parametrize(
    ("story", "carom", "three_cushion"),
    [
        ("y c c c r", True, True),
        ("c c c r y", True, True),
        ("y c c r c", True, False),
        ("y c c c y", False, False),
        ("y c c other r", True, False),
        ("y c c c r off", False, False),
    ],
)
def test_the_verdict(story, carom, three_cushion):
    events = {
        "y": ("ball_hit", ("white", "yellow")),
        "r": ("ball_hit", ("red", "white")),
        "c": ("cushion_hit", ("white",)),
        "other": ("cushion_hit", ("yellow",)),
        "off": ("off_table", ("red",)),
    }
    verdict = score("white", [events[word] for word in story.split()])
    assert (verdict["carom"], verdict["three_cushion"]) == (carom, three_cushion)


@pytest.mark.parametrize(
    "name", ["three-cushion", "draw", "follow", "masse", "jump", "corner", "frozen-ball"]
)
def test_the_shots_of_the_catalogue_score(name):
    scenario = stickslip.load(name)
    run = stickslip.simulate(scenario, solver="event")
    verdict = scenario.judge(run.motion.sequence())
    assert run.summary()["status"] == "at_rest"
    assert verdict["three_cushion" if name == "three-cushion" else "carom"]


@pytest.mark.parametrize(
    ("preset", "radius"), [("carom", R), ("pool", 0.028575), ("snooker", 0.02625)]
)
def test_a_preset_sets_the_ball_on_its_cloth(preset, radius):
    run = stickslip.simulate(stickslip.load("draw", {"preset": preset}), solver="event")
    assert run.summary()["status"] == "at_rest"
    assert run.summary()["state"]["white.z"] == radius


AT = {"position": [1, 0.7]}


@pytest.mark.parametrize(
    ("tables", "complaint"),
    [
        ({"balls": {}}, "balls is empty"),
        ({"balls": {"a": {"position": [1]}}}, r"balls\.a\.position"),
        ({"balls": {"a": {"position": [-1, 0.7]}}}, "a is off the table"),
        ({"balls": {"a": AT, "b": {"position": [1.03, 0.7]}}}, "a and b overlap"),
        ({"balls": {"a": {"position": [1, 0.7, 0]}}}, "inside the cloth"),
        ({"balls": {"a": {"position": [1, 0.7, 0], "velocity": [0, 0, -1]}}}, "inside the cloth"),
        ({"balls": {"a": {"position": [-1, 0.7, 0.5]}}}, "a is off the table"),
        ({"balls": {"a": AT | {"strike": {"speed": 1}, "spin": [0, 0, 1]}}}, "either it or them"),
        ({"balls": {"a": AT | {"strike": {"speed": 1, "cue_speed": 1}}}}, "either speed"),
        ({"balls": {"a": AT | {"strike": {"side": 0.1}}}}, "either speed"),
        ({"balls": {"a": AT | {"radius": 0.018}}}, "nose misses the ball"),
        ({"balls": {"a": AT | {"mass": 0}}}, r"balls\.a\.mass"),
        ({"balls": {"a": AT}, "laws": {"cushion": "matavan"}}, "Did you mean mathavan"),
        ({"balls": {"a": AT}, "parameters": {"cushion_height": 0.07}}, "nose misses the ball"),
    ],
)
def test_bad_input_is_refused(tables, complaint):
    with pytest.raises(stickslip.ScenarioError, match=complaint):
        stickslip.simulate(from_tables({"model": "carom", **tables}), solver="event")
