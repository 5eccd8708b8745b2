"""Every study tells of a curve that has run out, and a run of a contact's caveat."""

import numpy as np
import pytest

import stickslip
from stickslip.experiments.studies import STUDIES, function_of

pytestmark = pytest.mark.filterwarnings("ignore::stickslip.StickslipWarning")

TIMES = np.linspace(0, 10, 30)
RETURNS = {"period": "2*pi", "settle": 20, "keep": 8}
ARGUMENTS = {
    "compare": {"solvers": ["rk45"]},
    "converge": {"solvers": ["rk4"], "step": [0.2, 0.1, 0.05]},
    "sweep": {"vary": {"push": [5, 6]}},
    "sensitivity": {"wrt": "push"},
    "orbit": {"period": "2*pi"},
    "poincare": RETURNS,
    "bifurcate": {"vary": "push=5:6:3", "workers": 1, **RETURNS},
    "basins": {"vary": ["x=0:1:2", "v=0:1:2"], "workers": 1, **RETURNS},
    "fit": {
        "tracks": {"t": TIMES, "x": 3 - 3 * np.exp(-TIMES)},
        "calibrate": "push",
        "population": 2,
        "workers": 1,
    },
}


def spring(forcing="", push=5):
    flow = {"x": "v", "v": f"push - f(x) - x - v{forcing}"}
    tables = {"t_end": 10, "modes": {"main": {"flow": flow}}, "parameters": {"push": push}}
    tables["curves"] = {"f": {"x": [-1, 0, 1], "y": [-2, 0, 2]}}
    return stickslip.load(tables | {"initial": {"state": {"x": 0, "v": 0}}})


@pytest.mark.slow
@pytest.mark.parametrize("kind", sorted(STUDIES.keys() - {"aim"}))  # a table has no curves
def test_every_study_tells_of_a_curve_that_has_run_out(kind):
    scenario = spring("" if kind == "equilibrium" else " + sin(t)")
    study = function_of(kind)(scenario, **ARGUMENTS.get(kind, {}))
    assert "the curve f has points" in study.attrs["warnings"]
    assert any("the curve f has points" in str(line) for line in stickslip.findings(study))


def test_only_steady_states_beyond_a_curve_warn():
    assert "curve f" in stickslip.equilibrium(spring()).attrs["warnings"]
    assert "curve f" in stickslip.equilibrium(spring(push=1), "push=1:5:3").attrs["warnings"]
    assert not stickslip.equilibrium(spring(push=1)).attrs["warnings"]


def puck(friction=0.2, **start):
    part = {"shape": "cylinder", "radius": 0.04, "length": 0.025, "mass": 1}
    body = {"parts": [part], "position": [0, 0, 0.0125], **start}
    floor = {"normal": [0, 0, 1], "friction": friction}
    tables = {"model": "rigid", "t_end": 1, "walls": {"floor": floor}, "bodies": {"puck": body}}
    return stickslip.load(tables).with_settings(solver="event")


@pytest.mark.slow
def test_a_round_face_that_slides_and_spins_warns():
    scenario = puck(velocity=[1, 0, 0], spin=[0, 0, 30])
    (warning,) = stickslip.simulate(scenario).summary()["warnings"]
    assert warning.startswith("from t = 0, a flat round face slides and spins on floor")
    rows = stickslip.sweep(scenario, {"puck.vx": [0, 1]})["runs"]["warning"].values
    assert ["slides and spins" in text for text in rows] == [False, True]


@pytest.mark.slow
@pytest.mark.parametrize(
    "start",
    [
        {},
        {"velocity": [0.8, 0.3, 0]},
        {"spin": [0, 0, 30]},
        {"spin": [3, 4, 0], "velocity": [0.05, -0.0375, 0.2]},
        {"velocity": [1, 0, 0], "spin": [0, 0, 30], "friction": 0},
    ],
)
def test_one_that_does_less_does_not(start):
    assert not stickslip.simulate(puck(**start)).summary()["warnings"]


MEASURED = {"t_end": 2, "curves": {"e": {"x": [0, 1, 2], "y": [0.9, 0.8, 0.7]}}}
BOUNCE = {"name": "bounce", "guard": "y", "direction": -1, "reset": {"v": "-e(-v)*v"}}
FALL = {"flow": {"y": "v", "v": "-a"}}
READERS = {
    "the event bounce": {"modes": {"main": FALL | {"transitions": [BOUNCE]}}},
    "the start of v": {"modes": {"main": FALL}, "initial": {"state": {"y": 1, "v": "e(a)"}}},
    "the run": {"modes": {"main": FALL}, "quantities": {"q": "e(-v)"}},
    "the event floor_hit": {
        "coordinates": ["y"],
        "lagrangian": "y_dot^2/2 - a*y",
        "contacts": {"floor": {"gap": "y", "restitution": "e(a)"}},
        "initial": {"state": {"y": 1}},
    },
}


def reading(tables):
    start = {"parameters": {"a": 0.9}, "initial": {"state": {"y": 1, "v": 0}}}
    return stickslip.load(MEASURED | start | tables).with_settings(solver="event")


@pytest.mark.parametrize("reader", READERS)
def test_a_curve_that_runs_out_warns_whatever_reads_it(reader):
    scenario = reading(READERS[reader])
    assert not stickslip.simulate(scenario).summary()["warnings"]
    (warning,) = stickslip.simulate(scenario.with_values({"a": 3})).summary()["warnings"]
    assert f"{reader} reads it beyond" in warning


@pytest.mark.parametrize("output", ["e(-v)", "mean(e(-v))", "e(max(-v))"])
def test_an_output_that_reads_beyond_a_curve_warns(output):
    study = stickslip.sweep(reading({"modes": {"main": FALL}}), {"a": [0.9, 3]}, outputs=output)
    assert ["reads it beyond" in text for text in study["runs"].warning.values] == [False, True]
