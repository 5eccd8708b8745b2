"""Many runs at once, and what a long or interrupted run leaves behind."""

import signal
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr

from stickslip import ScenarioError, from_equations, load, simulate, simulate_many
from stickslip.solvers.batch import solve_many

COUNT = 300


@pytest.fixture(scope="module")
def shot():
    return load("three-cushion")


@pytest.fixture(scope="module")
def values():
    rng = np.random.default_rng(0)
    return {"mu_slide": rng.uniform(0.1, 0.3, COUNT), "white.vx": rng.uniform(-3, 3, COUNT)}


def row(scenario, values, index):
    return scenario.with_values({name: column[index] for name, column in values.items()})


def test_a_run_has_the_same_bits_alone_and_in_any_batch(shot, values):
    many = simulate_many(shot, values, solver="event")
    xr.testing.assert_identical(many, simulate_many(shot, values, solver="event", workers=2))
    backwards = simulate_many(shot, {k: v[::-1] for k, v in values.items()}, solver="event")
    np.testing.assert_array_equal(backwards.x[::-1], many.x)
    for index in range(0, COUNT, 60):
        alone = simulate(row(shot, values, index), solver="event").summary()
        assert alone["state"]["red.x"] == many.x.sel(body="red")[index]
        assert (alone["t"], len(alone["events"])) == (many.t[index], many.event_count[index])


@pytest.mark.parametrize("solver", ["event", "rk45"])
def test_bad_runs_are_marked_and_the_rest_go_on(shot, solver):
    many = simulate_many(shot, {"white.x": [-1, 0.6]}, solver=solver)
    assert many.status.values.tolist() == ["invalid", "at_rest"]
    growth = from_equations({"x": "x^2"}, initial={"x": 0}, t_end=1)
    many = simulate_many(growth, {"x": [2, 0.5]}, solver=solver)
    assert many.status.values.tolist() == ["failed", "finished"]
    np.testing.assert_allclose(many.x, [np.nan, 1], rtol=1e-7)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"mu_slide": [0.1, 0.2], "g": [9.81]}, "one length"),
        ({"mu_slid": [0.1]}, "Did you mean mu_slide"),
        ({"mu_slide": [0.1, -1]}, "mu_slide is -1"),
        ({"mu_slide": ["a"]}, "give a number"),
        ({}, "there are none"),
    ],
)
def test_bad_arrays_are_refused(shot, bad, message):
    with pytest.raises(ScenarioError, match=message):
        simulate_many(shot, bad, solver="event")


def test_no_runs_give_an_empty_result(shot):
    assert simulate_many(shot, {"mu_slide": []}, solver="event").sizes["run"] == 0


def test_samples_and_events_of_a_batch_are_those_of_its_runs(shot, values):
    times, solver = [0, 0.3, 2, 100], shot.settings.updated(solver="event")
    batch = solve_many(shot, values, solver, times=times, states=["yellow.y"], events=True)
    last = simulate(row(shot, values, COUNT - 1), solver="event")
    np.testing.assert_allclose(batch.sampled[-1, :, 0, 0], last.at(times).y.sel(body="yellow"))
    assert len(batch.event_time) == batch.event_count.sum()
    np.testing.assert_array_equal(batch.event_time[-batch.event_count[-1] :], last.events.time)


SWING = from_equations({"x": "v", "v": "-x"}, initial={"x": 1, "v": 0}, t_end=1000)


@pytest.mark.parametrize("solver", ["event", "dop853"])
def test_a_run_kept_only_at_samples(solver):
    run = simulate(SWING, solver=solver, samples=11)
    np.testing.assert_allclose(run.trajectory.x, np.cos(np.linspace(0, 1000, 11)), atol=1e-5)
    assert len(run.motion.pieces.start) < 30
    with pytest.raises(ScenarioError, match="samples"):
        run.at([1.5])


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs an interval timer")
def test_ctrl_c_reaches_compiled_code():
    endless = replace(SWING, t_end=1e11).with_settings(solver="event", max_steps=10**12)
    simulate(SWING, solver="event")
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        with pytest.raises(KeyboardInterrupt):
            simulate_many(endless, {"x": [1, 2]}, workers=2)
    finally:
        signal.signal(signal.SIGALRM, before)
    assert simulate(SWING, solver="event").summary()["status"] == "finished"
