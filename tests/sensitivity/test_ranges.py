"""Where derivatives stop holding, and where there are none."""

import numpy as np
import pytest
from scipy.optimize import brentq

import stickslip
from stickslip.experiments.loading import from_tables
from stickslip.experiments.sensitivities.ranges import Search
from stickslip.experiments.sensitivities.sequences import Course, Event
from stickslip.solvers.solve import solve

RADIUS = 0.03075


def carom(**balls):
    tables = {name: {"position": at, **rest} for name, (at, rest) in balls.items()}
    return from_tables({"model": "carom", "solver": {"name": "event"}, "balls": tables})


def rolling(vx, vy=0.0):
    return {"velocity": [vx, vy], "spin": [-vy / RADIUS, vx / RADIUS, 0]}


def slope(study, output, parameter):
    return study["gradient"].sel(output=output, parameter=parameter).item()


@pytest.mark.parametrize("solver", ["event", "rk45"])
def test_the_range_ends_where_a_bounce_crosses_the_end_of_the_run(solver):
    def restitution_for_a_bounce_at_the_end(n):
        return brentq(lambda e: (2 / 9.81) ** 0.5 * (2 * (1 - e**n) / (1 - e) - 1) - 3, 0.5, 0.9)

    study = stickslip.sensitivity(stickslip.load("bouncing-ball"), "e", solver=solver)
    expected = [restitution_for_a_bounce_at_the_end(n) for n in (7, 6)]
    assert study["range"][0].to_numpy() == pytest.approx(expected, abs=1e-7)
    assert study["change"][0].to_numpy().tolist() == [
        "a new bounce happens at t = 3 s",
        "bounce at t = 3 s no longer happens",
    ]


def test_the_range_ends_where_the_ball_reaches_the_cushion():
    study = stickslip.sensitivity(carom(white=([0.5, 0.7], rolling(0.6))), "mu_roll,e_ball")
    reaching = 0.6**2 / (2 * 9.81 * (2.84 - RADIUS - 0.5))
    assert study["range"].to_numpy() == pytest.approx(np.array([[reaching, 0.02], [0, 1]]), 1e-4)
    assert "cushion" in study["change"][0, 0].item()
    assert study["change"][1, 1] == "its valid range ends"


def test_unrelated_events_may_change_order():
    # Red stops when mu_roll is 0.01 just as white ends its slide, 2 v / (7 mu_slide g) in.
    white, red = ([0.2, 0.3], {"velocity": [0.7, 0]}), ([0.2, 1.0], rolling(0.01))
    study = stickslip.sensitivity(carom(white=white, red=red), "mu_slide")
    assert study["note"].item() == ""
    assert study["range"][0, 0] < 0.1 < 0.3 < study["range"][0, 1]


def test_the_range_ends_where_two_cushions_change_order():
    study = stickslip.sensitivity(carom(white=([0.3, 0.31], {"velocity": [-0.5, -0.5]})), "white.y")
    assert study["range"][0, 0] >= study["impact_range"][0, 0]
    assert study["impact_range"][0, 0].item() == pytest.approx(0.3, abs=1e-6)
    assert "cushion_hit" in study["impact_change"][0, 0].item()


def test_a_graze_has_no_derivative_but_a_bystander_has():
    balls = {
        "white": ([0.5, 0.5], rolling(0.5)),
        "red": ([1.0, 0.5 + 2 * RADIUS], {}),
        "yellow": ([0.5, 1.2], rolling(0.2)),
    }
    study = stickslip.sensitivity(carom(**balls), "white.y,mu_roll")
    assert np.isnan(slope(study, "white.y", "white.y"))
    assert "ball_hit" in study["note"][0].item()
    assert slope(study, "yellow.x", "white.y") == 0
    assert slope(study, "white.x", "mu_roll") == pytest.approx(-(0.5**2) / (2 * 9.81 * 0.01**2))


@pytest.mark.parametrize("ranges", [True, False])
def test_a_tie_has_no_derivative_for_what_breaks_it(ranges):
    balls = {
        "white": ([0.5, 0.71], {"velocity": [0.7, 0]}),
        "red": ([0.8, 0.71 + 1.2 * RADIUS], {}),
        "yellow": ([0.8, 0.71 - 1.2 * RADIUS], {}),
    }
    shot = carom(**balls)
    study = stickslip.sensitivity(shot, "white.y,mu_slide", ranges=ranges)
    assert np.isnan(slope(study, "red.x", "white.y"))
    assert study["note"][0] != ""
    ends = stickslip.simulate_many(shot, {"mu_slide": [0.2 - 1e-6, 0.2 + 1e-6]})
    difference = ends["x"].sel(body="red").diff("run").item() / 2e-6
    assert slope(study, "red.x", "mu_slide") == pytest.approx(difference, rel=1e-5)


def test_a_derivative_exists_only_if_both_sides_agree():
    # The least side spin adds an event, and changes nothing. Any other speed makes the ball slide,
    # free of rolling resistance, for a time in proportion to the size of the difference: a corner.
    study = stickslip.sensitivity(carom(white=([0.5, 0.7], rolling(0.5))), "white.vx,white.wz")
    assert "a new slip_ends" in study["note"][0].item()
    assert np.isnan(slope(study, "white.x", "white.vx"))
    assert "a new spin_ends" in study["note"][1].item()
    assert slope(study, "white.x", "white.wz") == 0


@pytest.mark.parametrize("solver", ["event", "rk45"])
@pytest.mark.parametrize(
    ("kick", "expected"), [("min(a, 1)", np.nan), ("sign(a - 1)*abs(a - 1)", 1)]
)
def test_a_corner_inside_a_reset_is_no_event_and_yet_is_found(kick, expected, solver):
    jump = {"name": "kick", "guard": "t - 1", "direction": 1, "reset": {"x": kick}}
    tables = {
        "t_end": 2.0,
        "parameters": {"a": 1},
        "initial": {"mode": "only", "state": {"x": 0, "y": 0}},
        "modes": {"only": {"flow": {"x": "0", "y": "a"}, "transitions": [jump]}},
    }
    study = stickslip.sensitivity(from_tables(tables), solver=solver)
    assert slope(study, "x", "a") == pytest.approx(expected, nan_ok=True)
    assert slope(study, "y", "a") == pytest.approx(2)


def test_a_state_has_no_derivative_at_the_moment_of_an_impact():
    ball = stickslip.load("bouncing-ball", {"g": 2, "t_end": 1.5})
    study = stickslip.sensitivity(ball, "height,e", times=1, solver="event")
    assert np.isnan([slope(study, output, "height") for output in ("y@1", "v@1")]).all()
    assert slope(study, "v@1", "e") == pytest.approx(2)
    assert slope(study, "v", "height") == pytest.approx(1.8)


@pytest.mark.parametrize(
    ("level", "side", "happens"),
    [
        (1.2, "below", "a new rise happens at t = 1.656"),
        (1.1, "above", "rise at t = 1.656 no longer happens"),
    ],
)
def test_a_graze_among_like_events_is_named_by_its_own_time(level, side, happens):
    # The peaks of x grow. The first is where tan(t) = -(10 + t), at t = 1.656, and is 1.161 high.
    rise = {"name": "rise", "guard": "x - level", "direction": 1}
    tables = {
        "t_end": 16.0,
        "parameters": {"level": level},
        "initial": {"state": {"x": 0}},
        "modes": {"on": {"flow": {"x": "sin(t)/10 + (1 + t/10)*cos(t)"}, "transitions": [rise]}},
    }
    study = stickslip.sensitivity(from_tables(tables))
    assert study["change"].sel(side=side).item() == happens


def test_a_sequence_that_changes_only_at_zero_holds_down_to_zero():
    wall = stickslip.Transition("hit", "x", -1, reset={"v": "-e*v"})
    spring = stickslip.from_equations(
        {"x": "v", "v": "-x"}, {"x": 1, "v": 0}, parameters={"e": 0.8}, transitions=[wall], t_end=6
    )
    below = stickslip.sensitivity(spring).to_dataset().sel(parameter="e", side="below")
    assert below["range"] == 0
    assert below["change"] == "hit at t = 4.712 no longer happens"


def test_where_an_accumulation_is_cut_off_is_no_change_of_sequence():
    """The bounces end at t = sqrt(2 h/g) (1 + e)/(1 - e), which reaches t_end as e rises."""
    ball = stickslip.load("bouncing-ball", {"t_end": 10})
    search = Search.around(ball, solve(ball))
    fall = np.sqrt(2 * ball.parameters["height"] / ball.parameters["g"])
    assert search.edge("e", 1, 1.0).value == pytest.approx((10 - fall) / (10 + fall), rel=1e-5)
    assert search.edge("e", -1, 1.0).value < 0.01


@pytest.mark.parametrize(
    ("names", "kept"),
    [("cbbbbz", "cbz"), ("cababaz", "cabz"), ("aabaabaaz", "aabz"), ("bbbzcbbz", "bzcbz")],
)
def test_a_course_keeps_one_cycle_of_each_accumulation(names, kept):
    def events(letters):
        return [Event("zeno" if letter == "z" else letter, ()) for letter in letters]

    run = Course(events(names), np.arange(len(names)), "finished")
    assert run.without_tails().events == events(kept)
