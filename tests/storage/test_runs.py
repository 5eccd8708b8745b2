import json
import shutil
import subprocess
import sys

import h5py
import numpy as np
import pytest
import xarray as xr

import stickslip
from stickslip import ScenarioError, Transition, from_equations
from stickslip.experiments.loading import from_tables
from stickslip.storage.study import as_study

ODD_NAMES = ["a/b", "=1+1", "<b>$x_1$</b>", "weiß 球", "50%2F", ".", " "]


@pytest.fixture(scope="module")
def shot():
    return stickslip.simulate(stickslip.load("three-cushion"), solver="event")


@pytest.fixture(scope="module")
def stored(shot, tmp_path_factory):
    path = tmp_path_factory.mktemp("runs") / "shot.h5"
    shot.save(path)
    return path


def assert_same(opened, run):
    assert opened.summary() == run.summary()
    assert opened.settings == run.settings
    assert opened.record == run.record
    times = np.linspace(-1, run.motion.t + 1, 37) if run.motion.samples is None else run.motion.t
    xr.testing.assert_identical(opened.at(times), run.at(times))
    for part in ("trajectory", "events", "quantities"):
        xr.testing.assert_identical(getattr(opened, part), getattr(run, part))
    for ours, theirs in zip(opened.drawing.layers, run.drawing.layers, strict=True):
        np.testing.assert_array_equal(ours.points, theirs.points)


def round_trip(run, path):
    run.save(path)
    assert_same(stickslip.open_run(path), run)


def test_an_opened_run_equals_the_saved_one_and_saves_again(shot, stored, tmp_path):
    opened = stickslip.open_run(stored)
    assert_same(opened, shot)
    assert "three_cushion" in opened.summary()
    round_trip(opened, tmp_path / "again.h5")


def test_h5py_and_xarray_read_the_file(shot, stored):
    with h5py.File(stored) as file:
        assert int(file.attrs["format_version"]) == 1
        assert json.loads(file.attrs["scenario"])["parameters"] == shot.scenario.parameters
        assert json.loads(file.attrs["versions"])["numpy"] == np.__version__
        assert "Mode sliding of ball" in file.attrs["equations"]
        np.testing.assert_array_equal(file["trajectory/x"], shot.trajectory["x"])
    with xr.open_datatree(stored) as tree:
        xr.testing.assert_equal(tree["trajectory"].to_dataset(), shot.trajectory)
        xr.testing.assert_equal(tree["events"].to_dataset(), shot.events)


def test_opening_needs_no_model_and_no_solver(stored):
    code = (
        "import sys, stickslip; stickslip.open_run(sys.argv[1]).trajectory;"
        "sys.exit(bool({'stickslip.models', 'stickslip.solvers'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code, stored], check=False).returncode == 0


@pytest.mark.parametrize(
    "settings",
    [{"solver": "rk45"}, {"solver": "euler", "step": 0.1}, {"solver": "event", "samples": 5}],
)
@pytest.mark.parametrize("t_end", [0, 2])
def test_runs_without_events(settings, t_end, tmp_path):
    scenario = from_equations({"x": "-x"}, {"x": 1}, t_end=t_end)
    round_trip(stickslip.simulate(scenario, **settings), tmp_path / "run.h5")


def test_any_name_of_a_state_or_event(tmp_path):
    scenario = from_equations(
        dict.fromkeys(ODD_NAMES, 1),
        dict.fromkeys(ODD_NAMES, 0),
        transitions=[Transition(name, "t - 1", 1) for name in ODD_NAMES],
        quantities=dict.fromkeys(ODD_NAMES, "t"),
        t_end=2,
    )
    run = stickslip.simulate(scenario)
    round_trip(run, tmp_path / "run.h5")
    assert "<b>$" not in run._repr_html_()


def test_any_name_of_a_body(tmp_path):
    balls = {name: {"position": [0.3 * i, 0.7]} for i, name in enumerate(ODD_NAMES[:5], 1)}
    balls["a/b"]["velocity"] = [2, 0]
    run = stickslip.simulate(from_tables({"model": "carom", "balls": balls}), solver="event")
    round_trip(run, tmp_path / "run.h5")


def test_every_kind_of_variable_comes_back(tmp_path):
    data = xr.Dataset(
        {"flag": ("run", [True, False]), "text": ("run", ["=1+1", "\N{MICRO SIGN}"]), "one": 1.5},
        coords={"cue ball.x": ("run", [0.5, np.nan]), "none": np.array([], dtype=str)},
    )
    scenario = stickslip.from_equations({"x": 1}, {"x": 0}, t_end=1)
    data = as_study(xr.DataTree(data), "sweep", scenario, {})
    stickslip.save_study(data, tmp_path / "study.h5")
    opened = stickslip.open_study(tmp_path / "study.h5")
    xr.testing.assert_identical(opened, data)
    assert opened["flag"].dtype == bool


def test_a_study_comes_back_as_it_was(shot, tmp_path):
    data = xr.Dataset({"d%2Fdt": ("run", [1.0, np.nan]), "ok": ("run", [True, False])})
    for number, result in enumerate(
        [xr.DataTree(data), xr.DataTree.from_dict({"runs": data[["ok"]]})]
    ):
        study = as_study(result, "sweep", shot.scenario, {"seed": 1})
        stickslip.save_study(study, path := tmp_path / f"{number}.h5")
        xr.testing.assert_identical(stickslip.open_study(path), study)
    with pytest.raises(ScenarioError, match="holds a sweep study"):
        stickslip.open_run(path)


def newer(path):
    with h5py.File(path, "a") as file:
        file.attrs["format_version"] = 2


def foreign(path):
    with h5py.File(path, "w") as file:
        file["x"] = [1.0]


def part_missing(path):
    with h5py.File(path, "a") as file:
        del file["motion/pieces"]


def one_bit_flipped(path):
    with h5py.File(path) as file:
        place = file["motion/pieces/coefficients"].id.get_chunk_info(0).byte_offset
    data = bytearray(path.read_bytes())
    data[place + 3] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("harm", "complaint"),
    [
        (newer, "has format version 2"),
        (foreign, "is not a stored run or study"),
        (part_missing, "is damaged"),
        (one_bit_flipped, "is damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:20_000]), "is damaged"),
        (lambda path: path.write_text("t,x"), "is not an HDF5 file"),
        (lambda path: path.unlink(), "no such file"),
    ],
)
def test_a_file_that_cannot_be_trusted_gets_one_line(stored, tmp_path, harm, complaint):
    harm(path := shutil.copyfile(stored, tmp_path / "shot.h5"))
    with pytest.raises(ScenarioError, match=f"shot.h5.*{complaint}[^\n]*$"):
        stickslip.open_run(path)
