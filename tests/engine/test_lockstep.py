"""Runs of a batch that share vector instructions get the bits that each gets alone."""

from dataclasses import replace

import numpy as np
import pytest

import stickslip
from stickslip.solvers import batch
from stickslip.solvers.runtime import lockstep
from stickslip.solvers.runtime.system import system_of

FIELDS = ("status", "warning", "t", "final", "sampled", "event_time", "event_label", "event_states")
STARTS = np.random.default_rng(0).uniform(0.5, 2.5, 19)


@pytest.fixture(autouse=True)
def compiled_at_once(monkeypatch):
    monkeypatch.setattr(lockstep, "WORTH_COMPILING", 0)


def compare(scenario, values, monkeypatch, **options):
    """The batch of shared runs, once it has been held against runs that are made alone."""
    scenario = replace(scenario, model=replace(scenario.model))
    scenario = scenario.with_settings(solver="event", rtol=1e-7)
    options |= {"events": True, "event_states": True, "states": ["x"]}
    batch.solve_many(scenario, values, **options)
    assert system_of(scenario).program.mode_table.shared_jets.any()
    shared = batch.solve_many(scenario, values, **options)
    monkeypatch.setattr(batch, "FEWEST_RUNS", np.inf)
    alone = batch.solve_many(scenario, values, **options)
    for field in FIELDS:
        np.testing.assert_array_equal(getattr(shared, field), getattr(alone, field), field)
    return shared


def test_chaos_with_kinks_and_a_curve_keeps_its_bits(monkeypatch):
    rate = "-sin(x) - 0.02*v*abs(v) + k*cos(x)*sin(t)/(1 + v^2)^1.5 + sqrt(2 + z)*push(t)"
    scenario = stickslip.from_equations(
        {"x": "v", "v": rate, "a": "x - a", "b": "a*v - b", "z": "sin(b) - z"},
        {"x": 2, "v": 0, "a": 0, "b": 0, "z": 0},
        parameters={"k": 0.3},
        curves={"push": ([0, 30, 70, 200], [0.0, 0.1, -0.1, 0.05])},
        t_end=200,
    )
    times = np.outer(STARTS, [1, 20, 70])
    compare(scenario, {"x": STARTS, "k": STARTS[::-1] / 3}, monkeypatch, times=times)


def test_runs_that_fail_or_are_refused_leave_their_neighbours_alone(monkeypatch):
    scenario = stickslip.from_equations(
        {"x": "v", "v": "k*x^3 - x"}, {"x": 1, "v": 0}, parameters={"k": 0.4}, t_end=50
    )
    starts = np.where(np.arange(len(STARTS)) == 5, np.nan, STARTS)
    ends = compare(scenario, {"x": starts}, monkeypatch, times=[1, 2])
    assert len(set(ends.status)) == 3
    np.testing.assert_array_equal(ends.status == "finished", starts < 0.4**-0.5)


@pytest.mark.parametrize("workers", [1, 2])
def test_events_come_in_the_order_of_the_runs_though_the_record_fills(workers, monkeypatch):
    wall = stickslip.Transition("wall", "x", -1, reset={"v": "-0.8*v"})
    scenario = stickslip.from_equations(
        {"x": "v", "v": "-1 - x^3 + 2*cos(2*t)"}, {"x": 1, "v": 0}, transitions=[wall], t_end=300
    )
    ends = compare(scenario, {"x": np.linspace(0.5, 2, 85)}, monkeypatch, workers=workers)
    assert len(ends.event_time) > 5000
