import tomllib

import numpy as np
import pytest

import stickslip
from stickslip import ScenarioError
from stickslip.experiments.loading import from_tables
from stickslip.models.equations.assembly import MAX_STATES
from stickslip.models.equations.file import MAX_TEXT

BRAKING = """
[parameters]
a = { value = 2, low = 0, unit = "m/s^2" }
v0 = 6
[initial.state]
x = 0
v = "v0"
[modes.brake]
flow = { x = "v", v = "-a" }
transitions = [{ name = "stop", guard = "v", direction = -1, to = "rest", reset = { v = 0 } }]
[modes.rest]
"""

COUNTER = """
t_end = 10.5
[initial.state]
n = 0
[modes.count]
[[timed]]
at = 1
every = 1
reset = { n = "n + 1" }
"""


def read(text, changes=None):
    return from_tables(tomllib.loads(text), changes=changes)


def test_without_an_end_time_the_run_ends_at_rest():
    summary = stickslip.simulate(read(BRAKING, {"v0": 8})).summary()
    assert summary["status"] == "at_rest"
    assert (summary["t"], summary["state"]["x"]) == pytest.approx((4, 16))


def test_with_an_end_time_it_goes_on_to_that():
    summary = stickslip.simulate(read(BRAKING, {"t_end": 5})).summary()
    assert (summary["status"], summary["t"]) == ("finished", 5)


def test_a_mode_can_end_the_run():
    scenario = read(BRAKING + 'ending = "parked"', {"t_end": 5})
    assert stickslip.simulate(scenario).summary()["status"] == "parked"


def test_other_values_share_the_model():
    assert read(BRAKING).model is read(BRAKING.replace("v0 = 6", "v0 = 7")).model
    assert read(BRAKING).model is not read(BRAKING.replace('"-a"', '"-2*a"')).model


@pytest.mark.parametrize("solver", ["rk45", "event"])
@pytest.mark.parametrize(
    ("text", "times"),
    [
        (COUNTER, range(1, 11)),
        (COUNTER.replace("every = 1", ""), [1]),
        (COUNTER.replace("at = 1", "at = 0").replace("every = 1", "every = 5"), [0, 5, 10]),
        ("t_start = 7.5" + COUNTER, [8, 9, 10]),
        (COUNTER + 'condition = "n < 2 or t > 8.5"', [1, 2, 9, 10]),
        (COUNTER.replace("every = 1", "every = 0.3"), 1 + 0.3 * np.arange(32)),
    ],
    ids=["periodic", "once", "at the start", "late start", "conditional", "inexact period"],
)
def test_timed_events(text, times, solver):
    summary = stickslip.simulate(read(text), solver=solver).summary()
    assert [event["t"] for event in summary["events"]] == pytest.approx(list(times), abs=1e-12)
    assert summary["state"] == {"n": len(times)}


@pytest.mark.parametrize("solver", ["rk45", "event"])
def test_a_kink_in_a_flow_is_not_stepped_over(solver):
    text = 't_end = 3\n[initial.state]\nx = 0\n[modes.a.flow]\nx = "abs(t - 1) + max(0, t - 2)"'
    run = stickslip.simulate(read(text), solver=solver, rtol=1e-3)
    assert run.summary()["state"]["x"] == pytest.approx(3, abs=1e-12)


def test_quantities_units_and_scene():
    extras = """
    [units]
    x = "m"
    [invariants]
    work = "v^2/2 + a*x"
    [[scene]]
    form = "disc"
    points = [["x", 0]]
    radius = 0.5
    """
    run = stickslip.simulate(read(BRAKING + extras))
    assert run.trajectory["x"].attrs["units"] == "m"
    assert run.scenario.model.invariants == ("work",)
    np.testing.assert_allclose(run.quantities["work"], 18)
    assert run.drawing.layers[0].points[-1, 0, 0] == pytest.approx([9, 0])


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('x = "v"', 'xx = "v"', "modes.brake.flow.xx is not a state .* Did you mean x"),
        ('"-a"', '"-aa"', "modes.brake.flow.v = '-aa': aa is not defined"),
        ('"-a"', "true", "modes.brake.flow.v: true is not a finite number"),
        ('to = "rest"', 'to = "Rest"', r"transitions\[0\].to is 'Rest'.* Did you mean rest"),
        ("direction = -1", "direction = 2", r"transitions\[0\].direction is 2"),
        ("direction = -1,", "", r"transitions\[0\].direction is missing"),
        ("direction = -1", 'direction = "down"', r"direction is 'down'; give 1 \(rising"),
        ('"-a"', '"-0,5*a"', "write decimals with a point"),
        ("[modes.rest]", '[modes.rest]\nending = "failed"', "ending is failed"),
        ("[modes.rest]", "[modes.rest]\n[timed]\nat = 1", "timed is one table"),
        ("guard", "gaurd", r"transitions\[0\].gaurd is not a known key. Did you mean guard"),
        ('v = "v0"', 'v = "x"', "initial.state.v depends on x"),
        ("x = 0", "x = nan", "initial.state.x: nan is not a finite number"),
        ("x = 0", "x = 0\ntime = 0", "a state is named time"),
        ("v0 = 6", "v0 = 6\nx = 1", "x names two"),
        ("v0 = 6", "v0 = 6\nt = 1", "t is time"),
        ("v0 = 6", "v0 = inf", "parameters.v0 is inf"),
        ("value = 2", "value = -2", "a is -2"),
        ("[modes.rest]", '[modes.rest.flow]\nx = "1"', "t_end is missing"),
        ("[modes.rest]", "[modes.rest]\n[[timed]]\nat = 1\nevery = 0", "every is not above 0"),
        ("x = 0", "x = 0\n" + "".join(f"y{i} = 0\n" for i in range(MAX_STATES)), "1,002 states"),
        ('"-a"', f'"{"a+" * MAX_TEXT}a"', "over 1,000,000 characters"),
    ],
    ids=lambda value: value[:25],
)
def test_refusals(old, new, complaint):
    with pytest.raises(ScenarioError, match=complaint):
        read(BRAKING.replace(old, new))


HANDOVER = """
t_end = 2
initial.state = { n = 0 }
modes.a.transitions = [{ name = "own", guard = "t - %s", direction = 1, to = "b" }]
modes.b.transitions = [
    { name = "never", guard = "t - 5", direction = 1 },
    { name = "nor this", guard = "t - 6", direction = 1 },
]
timed = [
    { name = "first", at = 1, reset = { n = "n + 1" }, to = "%s" },
    { name = "second", at = 1, reset = { n = "n + 10" } },
]
"""


@pytest.mark.parametrize("solver", ["rk45", "event", "euler"])
@pytest.mark.parametrize("own", [0.5, 1, 3], ids=["before", "with it", "never"])
@pytest.mark.parametrize("to", ["a", "b"])
def test_a_timed_event_fires_once_whatever_the_mode_does(own, to, solver):
    scenario = read(HANDOVER % (own, to), {"solver.step": 0.3})
    assert stickslip.simulate(scenario, solver=solver).summary()["state"] == {"n": 11}
