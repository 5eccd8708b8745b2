"""Events that are within the error of not happening."""

from dataclasses import replace

import numpy as np
import pytest

import stickslip
from stickslip import StickslipWarning, Transition, from_equations

from .common import BALL, quiet


def test_a_late_event_counts_as_a_delay_and_not_as_a_jump():
    """The bounce comes half a step late, and the run is kept at a time in between."""
    run = quiet(replace(BALL, t_end=1.0001 * 1.25), solver="euler", step=4e-4, samples=6)
    delays = abs(run.events.time - 1)
    np.testing.assert_allclose(run.estimate.delays, delays, rtol=1e-6)
    assert run.error.v.max() < 0.01


def test_an_event_that_only_the_error_brings_about_is_a_doubt():
    top = Transition("top", "x - 1.0001", 1)
    swing = from_equations({"x": "v", "v": "-x"}, {"x": 0, "v": 1}, transitions=[top], t_end=2)
    with pytest.warns(StickslipWarning, match="whether top happens near t = 1.5"):
        stickslip.simulate(swing, solver="euler", step=2e-4)


def test_a_jump_within_the_error_of_the_end_is_named_as_the_cause():
    wall = Transition("wall", "x", -1, reset={"v": "-v"})
    swing = from_equations({"x": "v", "v": "-x"}, {"x": 1, "v": 0}, transitions=[wall], t_end=8)
    settings = {"solver": "rk45", "rtol": 1e-6}
    found = quiet(swing, **settings).summary()["events"][-1]["t"]
    between = replace(swing, t_end=(found + 2.5 * np.pi) / 2)
    with pytest.warns(StickslipWarning, match="whether wall happens just before or just after"):
        stickslip.simulate(between, **settings)


def test_events_of_a_motion_that_has_died_away_to_rounding_are_a_doubt():
    def swinging(rest):
        cross = stickslip.Transition("cross", "x - c", 0)
        flow, start = {"x": "v", "v": "c - x - v"}, {"x": 2, "v": 0}
        scenario = from_equations(
            flow, start, parameters={"c": rest}, transitions=[cross], t_end=100
        )
        return stickslip.simulate(scenario, solver="event").summary()

    assert len(swinging(0)["events"]) == 27
    with pytest.warns(StickslipWarning, match="whether cross happens again after t = 6"):
        swinging(0.3)


def test_events_that_end_because_friction_holds_are_no_doubt():
    turn = stickslip.Transition("turn", "v", 0)
    flow = {"x": "v", "v": "-x - 0.1*sign(v)"}
    block = from_equations(flow, {"x": 1.05, "v": 0}, transitions=[turn], t_end=60)
    assert not stickslip.simulate(block, solver="event").summary()["warnings"]


def test_a_swing_that_dies_away_after_few_crossings_or_none_is_a_doubt():
    flow, cross = {"x": "v", "v": "1 - x - c*v"}, Transition("cross", "x - 1", 1)
    settling = from_equations(
        flow, {"x": 0, "v": 0}, parameters={"c": 3}, transitions=[cross], t_end=200
    )
    quiet(settling)
    for damping in (1.8045, 1.95, 1.999):
        with pytest.warns(StickslipWarning, match="whether cross happens .*has died away"):
            stickslip.simulate(settling.with_values({"c": damping}))
