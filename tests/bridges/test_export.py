from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat

import stickslip
from stickslip.cli.app import main

STORED = Path(__file__).parents[1] / "storage" / "format-1"


def test_a_trajectory_keeps_every_bit(tmp_path):
    run = stickslip.open_run(STORED / "run.h5")
    body = run.trajectory.body.item()
    for name in ("a.csv", "a.mat"):
        assert main(["export", str(STORED / "run.h5"), "--out", str(tmp_path / name)]) == 0
    assert (tmp_path / "a.csv").read_text().startswith(f"time,{body}.x,")
    text, matlab = (
        np.loadtxt(tmp_path / "a.csv", delimiter=",", skiprows=1),
        loadmat(tmp_path / "a.mat"),
    )
    for column, name, right in (
        (0, "time", run.trajectory.time),
        (1, f"{body}_x", run.trajectory.x),
    ):
        assert text[:, column].tolist() == matlab[name].ravel().tolist() == [*right.values.flat]


@pytest.mark.parametrize(
    ("kind", "column", "rows"),
    [("sweep", "e", 2), ("converge", "error", 3), ("fit", "value", 1), ("poincare", "time", 3)],
)
def test_a_study_gives_its_main_table(tmp_path, kind, column, rows):
    for name in ("a.csv", "a.mat"):
        stickslip.export(STORED / f"{kind}.h5", tmp_path / name)
    numbers = pd.read_csv(tmp_path / "a.csv")[column]
    assert len(numbers) == rows
    assert loadmat(tmp_path / "a.mat")[column].ravel() == pytest.approx(numbers)


def test_another_table_by_name(tmp_path):
    stickslip.export(STORED / "run.h5", tmp_path / "a.csv", table="events")
    assert len(pd.read_csv(tmp_path / "a.csv")) == 4
    for name, table, cause in (
        ("b.csv", "event", "Did you mean events"),
        ("a.csv", None, "exists"),
        ("a.xlsx", None, r"\.csv or \.mat"),
    ):
        with pytest.raises(stickslip.ScenarioError, match=cause):
            stickslip.export(STORED / "run.h5", tmp_path / name, table=table)


def test_no_column_takes_the_name_of_another_in_matlab(tmp_path):
    start = {"θ": 1, "ж": 2, "x": 3}
    still = stickslip.from_equations(dict.fromkeys(start, 0), start, t_end=1)
    stickslip.export(stickslip.simulate(still, check=False), tmp_path / "a.mat")
    found = loadmat(tmp_path / "a.mat")
    assert [found[name][0, 0] for name in ("theta", "x_2", "x")] == [1, 2, 3]


def test_a_sweep_gives_the_final_state_of_each_body(tmp_path):
    shot = stickslip.load("three-cushion")
    study = stickslip.sweep(shot, {"white.x": [0.5, 0.6]}, workers=1)
    stickslip.export(study, tmp_path / "a.csv")
    ends = study["runs"]["x"].sel(body="white").values
    assert pd.read_csv(tmp_path / "a.csv")["white.x"].tolist() == pytest.approx(ends)


def test_a_heading_names_any_unit_but_si(tmp_path):
    tables = {
        "t_end": 1,
        "initial": {"state": {"x": 1, "v": 2}},
        "units": {"t": "ms", "x": "mm", "v": "m/s"},
        "modes": {"drift": {"flow": {"x": "v"}}},
    }
    stickslip.export(stickslip.simulate(stickslip.load(tables)), tmp_path / "a.csv")
    assert [*pd.read_csv(tmp_path / "a.csv")] == ["time (ms)", "x (mm)", "v"]


def test_a_matlab_file_has_the_units(tmp_path):
    model = {
        "t_end": 2,
        "units": {"x": "mm", "t": "ms"},
        "initial": {"state": {"x": 0}},
        "modes": {"m": {"flow": {"x": "1"}}},
    }
    stickslip.export(stickslip.simulate(stickslip.load(model), solver="rk45"), tmp_path / "a.mat")
    assert loadmat(tmp_path / "a.mat", simplify_cells=True)["units"] == {"time": "ms", "x": "mm"}
