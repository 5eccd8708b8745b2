"""Files of format version 1 open whole. They stand for what users have stored: never remake them.

The run is a stun shot, the sweep a bouncing ball, and `aim` the catalogue's three-cushion position.
The others study x' = -k x from x = 1 up to t = 1, with k = 2; the fitted track decays at 1.5.
`equilibrium` and `basins` study x' = x - x^3, y' = -y.
"""

from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr

import stickslip
from stickslip.experiments.studies import STUDIES

FOLDER = Path(__file__).with_name("format-1")
FILES = sorted(FOLDER.glob("*.h5"))


def study(name):
    return stickslip.open_study(FOLDER / f"{name}.h5")


def attributes(path):
    with h5py.File(path) as file:
        return dict(file.attrs)


def test_there_is_one_of_each_kind():
    kinds = {(own["kind"], own["format_version"]) for own in map(attributes, FILES)}
    assert kinds == {(kind, 1) for kind in ("run", *STUDIES)}


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_all_that_was_stored_comes_back(path, tmp_path):
    if path.stem == "run":
        stickslip.open_run(path).save(tmp_path / "again.h5")
    else:
        stickslip.save_study(stickslip.open_study(path), tmp_path / "again.h5")
    with (
        xr.open_datatree(path, engine="h5netcdf") as old,
        xr.open_datatree(tmp_path / "again.h5") as new,
    ):
        xr.testing.assert_identical(old, new)
    assert attributes(path)["equations"].splitlines()[0] in stickslip.report(path).html


@pytest.mark.parametrize(
    "name", ["run", "sweep", "sensitivity", "orbit", "poincare", "equilibrium", "basins"]
)
def test_it_can_be_repeated(name):
    assert stickslip.rerun(FOLDER / f"{name}.h5").differences == ()


def test_the_run():
    run = stickslip.open_run(FOLDER / "run.h5")
    assert list(run.events.name.values) == ["slip_ends", "cushion_hit", "slip_ends", "stops"]
    assert run.events.time[0] == pytest.approx(2 * 0.8 / (7 * 0.2 * 9.81), abs=1e-15)
    assert run.at(0.1).x.item() == pytest.approx(2 + 0.08 - 0.2 * 9.81 * 0.01 / 2, abs=1e-15)
    assert run.quantities.energy[0] == pytest.approx(0.21 * 0.8**2 / 2)


def test_the_studies():
    euler = study("compare")["runs"].to_dataset().sel(solver="euler")
    assert euler.final_error == pytest.approx(np.exp(-2) - 0.8**10)
    assert study("converge")["orders"]["order"].item() == pytest.approx(2, abs=0.15)
    assert study("sensitivity")["gradient"].sel(output="x").item() == pytest.approx(-np.exp(-2))
    assert study("sobol")["total"].sel(output="x").idxmax() == "k"
    assert study("morris")["mu_star"].sel(output="x").idxmax() == "k"
    assert study("sweep")["events"]["time"][0] == pytest.approx((2 / 9.81) ** 0.5)
    assert study("fit")["calibration"]["value"].item() == pytest.approx(1.5, abs=1e-5)
    assert study("orbit")["section"]["value"].item() == pytest.approx(0.5)
    assert study("lyapunov")["exponent"].item() == pytest.approx(-1)
    assert study("poincare")["states"][-1].item() == pytest.approx(0.5)
    assert study("bifurcate")["branch"]["states"][-1].item() == pytest.approx(0.4)
    assert study("equilibrium")["modes"]["real"].values == pytest.approx([-1, -2])
    assert study("basins")["attractors"]["share"].values.tolist() == [0.5, 0.5]
    assert 0 < study("aim")["chance"].item() <= 1
