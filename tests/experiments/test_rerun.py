from dataclasses import replace

import h5py
import pytest

import stickslip
from stickslip import ScenarioError, SolverError
from stickslip.experiments.loading import from_tables

DECAY = {
    "t_end": 1,
    "parameters": {"k": 1},
    "initial": {"state": {"x": 1}},
    "modes": {"main": {"flow": {"x": "-k*x"}}},
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "stored.h5"


def test_a_run_repeats_with_everything_that_was_changed(path):
    scenario = replace(from_tables(DECAY).with_values({"k": 3, "x": 2}), t_start=0.5, t_end=2.0)
    run = stickslip.simulate(scenario, solver="heun", step=0.1)
    run.save(path)
    again = stickslip.rerun(path)
    assert again.identical
    assert again.result.summary() == run.summary()


def test_differences_are_measured(path):
    stickslip.simulate(from_tables(DECAY), solver="event").save(path)
    close = stickslip.rerun(path, changes={"k": 1 + 1e-9})
    assert (close.matches, close.identical) == (True, False)
    assert close.largest == pytest.approx(1e-9 / 2.71828, rel=1e-2)
    far = stickslip.rerun(path, solver="euler", step=0.1)
    assert not far.matches
    assert "trajectory/x" in far.differences[0]


def test_a_failed_run_fails_again(path):
    with pytest.raises(SolverError) as caught:
        stickslip.simulate(from_tables(DECAY), solver="euler", step=0.01, max_steps=5)
    caught.value.run.save(path)
    assert stickslip.rerun(path).identical


def test_a_python_model_is_asked_for_by_name(path):
    scenario = stickslip.from_equations(
        {"x": "-k*x"}, {"x": 1}, parameters={"k": 1}, t_end=1, name="my decay"
    )
    stickslip.simulate(scenario.with_values({"k": 2})).save(path)
    with pytest.raises(ScenarioError, match="needs the model 'my decay'"):
        stickslip.rerun(path)
    assert stickslip.rerun(path, scenario).identical


def test_a_file_names_no_function_but_a_study(path):
    stickslip.simulate(from_tables(DECAY)).save(path)
    with h5py.File(path, "a") as file:
        file.attrs["kind"] = "save_study"
    with pytest.raises(ScenarioError, match="unknown kind of study"):
        stickslip.rerun(path)


def test_an_impact_that_moves_by_rounding_is_no_difference(path):
    stickslip.simulate(stickslip.load("bouncing-ball"), solver="event", until="bounce:3").save(path)
    for factor in (1 - 1e-13, 1 + 1e-13):
        g = stickslip.open_run(path).record.parameters["g"] * factor
        assert stickslip.rerun(path, changes={"g": g}).differences == ()


def test_another_jump_at_the_last_event_is_a_difference(path):
    stickslip.simulate(stickslip.load("bouncing-ball"), solver="event", until="bounce").save(path)
    g = stickslip.open_run(path).record.parameters["g"] * (1 + 1e-13)
    assert not stickslip.rerun(path, changes={"g": g, "e": 0.1}).matches


@pytest.mark.parametrize(("change", "matches"), [(1e-14, True), (1e-10, False)])
def test_a_measured_error_is_compared_down_to_the_rounding_of_the_states(path, change, matches):
    stickslip.save_study(stickslip.compare(from_tables(DECAY), ["rk45", "event"]), path)
    with h5py.File(path, "a") as file:
        file["errors/error"][...] += change
    assert stickslip.rerun(path).matches == matches


def test_drawings_are_not_results(path):
    stickslip.save_study(stickslip.compare(stickslip.load("pendulum"), ["rk45", "event"]), path)
    with h5py.File(path, "a") as file:
        file["drawings/0/layer0/points"][...] += 1
    assert stickslip.rerun(path).identical
