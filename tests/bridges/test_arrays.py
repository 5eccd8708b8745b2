"""What NumPy and pandas hold besides plain numbers is converted or refused."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sympy.physics.units import degree

import stickslip
from stickslip import ScenarioError, StickslipWarning, from_equations, load
from stickslip.storage.tracks import read_tracks

SECONDS = np.array([0, 10**9], "timedelta64[ns]")


def test_nanoseconds_never_pass_for_seconds():
    with pytest.raises(ScenarioError, match="t_end"):
        load("pendulum", {"t_end": SECONDS[1]})
    with pytest.raises(ScenarioError, match=r"curves\.c\.x"):
        load({**load("pendulum").source, "curves": {"c": {"x": SECONDS, "y": [1, 2]}}})


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        (np.datetime64("2020") + SECONDS, [1, 2], "holds dates"),
        ([0, 1], np.ma.masked_equal([1, -9999], -9999), "missing"),
    ],
)
def test_dates_and_masked_values_are_no_points_of_a_curve(x, y, cause):
    with pytest.raises(ScenarioError, match=cause):
        from_equations({"x": "c(t)"}, {"x": 0}, curves={"c": (x, y)}, t_end=1)


def test_columns_as_dicts_give_their_values():
    (track,) = read_tracks(pd.DataFrame({"t": [5, 6], "x": [7, 8]}).to_dict(), {"x": "m"})
    assert (track.times.tolist(), track.values["x"].tolist()) == ([5, 6], [7, 8])


def test_joined_recordings_are_pointed_out():
    joined = {"t": [0, 1, 2, 0.1, 1.1, 2.1], "x": range(6)}
    with pytest.warns(StickslipWarning, match="starts again at line 5"):
        read_tracks(joined, {"x": "m"})
    assert len(read_tracks({**joined, "trial": [1, 1, 1, 2, 2, 2]}, {"x": "m"})) == 2


@pytest.mark.slow
def test_tracks_are_read_in_the_models_unit_of_time():
    decay = from_equations(
        {"x": "-k*x"}, {"x": 1}, parameters={"k": 1}, units={"t": "day"}, t_end=3
    )
    days = np.linspace(0, 3, 13)
    study = stickslip.fit(
        decay, {"t (h)": 24 * days, "x": np.exp(-days / 2)}, free=["k"], workers=1
    )
    assert study["shots"]["value"].item() == pytest.approx(0.5, rel=1e-5)


def test_series_in_different_orders_are_refused():
    values = {"theta": pd.Series([1.0, 2]), "omega": pd.Series([20.0, 10], index=[1, 0])}
    with pytest.raises(ScenarioError, match="different orders"):
        stickslip.simulate_many(load("pendulum"), values)
    with pytest.raises(ScenarioError, match="different orders"):
        stickslip.sweep(load("pendulum"), values, design="rows")


class Measured(np.ndarray):
    unit = "deg"


@pytest.mark.parametrize(
    "angles", [xr.DataArray([180.0], attrs={"units": "deg"}), np.array([180.0]).view(Measured)]
)
def test_the_units_of_other_libraries_are_converted(angles):
    assert load("pendulum").numbers("theta", angles) == pytest.approx([np.pi])


def test_a_data_frames_units_are_converted():
    frame = pd.DataFrame({"t": [0, 1], "x": [1000, 2000]})
    frame.attrs["units"] = {"x": "mm"}
    assert read_tracks(frame, {"x": "m"})[0].values["x"].tolist() == [1, 2]


def test_the_times_of_a_sensitivity_may_be_durations():
    times = np.array([500], dtype="timedelta64[ms]")
    study = stickslip.sensitivity(load("pendulum"), "g", times=times, ranges=False)
    assert "theta@0.5" in study["output"]


def test_sympys_units_are_refused():
    with pytest.raises(ScenarioError, match="degree is one of SymPy's units"):
        from_equations({"x": 0}, {"x": 30 * degree}, t_end=1)


def test_interleaved_recordings_are_pointed_out():
    with pytest.warns(StickslipWarning, match="repeat a time with other values"):
        read_tracks({"t": [0, 0, 1, 1], "id": [*"abab"], "x": [1, 5, 2, 6]}, {"x": "m"})
