"""Numbers are converted only where the table states their unit unmistakably."""

import pandas as pd
import pytest

from stickslip import ScenarioError
from stickslip.storage.points import Axis, read_points
from stickslip.storage.rows import read_rows
from stickslip.storage.tracks import read_tracks


def times_read(heading, cells, unit="", **options):
    columns = {heading: list(cells), "x": range(len(cells))}
    return read_tracks(columns, {"x": "m"}, unit, **options)[0].times.tolist()


@pytest.mark.parametrize(
    ("name", "suffix", "wanted"),
    [
        ("x", "in", "m"),
        ("delay", "min", "s"),
        ("a", "g", "m/s^2"),
        ("tau", "h", "s"),
        ("x", "cm", "m"),
        ("x", "m", "mm"),
        ("p", "bar", "Pa"),
        ("F", "lb", "N"),
    ],
)
def test_a_suffix_that_is_also_a_subscript_is_refused(read, name, suffix, wanted):
    heading = f"{name}_{suffix}"
    for column in (name, heading, 2):
        with pytest.raises(ScenarioError, match="may be a unit or part of the name"):
            read(f"t,{heading}\n0,1\n", 1, column, ("s", wanted))
    with pytest.raises(ScenarioError, match="may be a unit or part of the name"):
        read_rows({heading: [1]}, [name], {name: wanted})
    assert read(f"t,{heading}\n0,1\n", 1, 2, ("s", suffix))[1] == [1]


@pytest.mark.parametrize(
    ("heading", "wanted", "size"),
    [
        ("time_min", "s", 60),
        ("t_h", "s", 3600),
        ("distance_cm", "m", 0.01),
        ("x in cm", "m", 0.01),
        ("x/in", "m", 0.0254),
        ("T_amb (°C)", "K", 274.15),
        ("Oil temperature (°C)", "K", 274.15),
        ("dT (delta_degF)", "K", 5 / 9),
        ("dT (°F)", "delta_degC", 5 / 9),
        ("dT (delta_degF)", "degC", 5 / 9),
    ],
)
def test_an_unmistakable_unit_is_converted(read, heading, wanted, size):
    assert read(f"t,{heading}\n0,1\n", 1, 2, ("s", wanted))[1] == [pytest.approx(size)]


@pytest.mark.parametrize("name", ["ΔT", "dT", "T_rise", "T1-T2", "Temperature change"])
def test_an_offset_is_added_only_to_a_plain_temperature(tmp_path, name):
    (path := tmp_path / "a.csv").write_text(f"t,{name} (°C)\n0,2\n", encoding="utf-8")
    with pytest.raises(ScenarioError, match="temperatures or their differences"):
        read_points(path, Axis(1), Axis(2, "K"))
    for unit, value in (("delta_degC", 2), ("degC", 275.15)):
        assert read_points(path, Axis(1), Axis(2, "K", unit))[1] == pytest.approx([value])


@pytest.mark.parametrize(("unit", "wanted"), [("hp", "W"), ("gal", "L"), ("Nm", "m")])
def test_an_abbreviation_is_not_guessed(read, unit, wanted):
    with pytest.raises(ScenarioError, match=unit):
        read(f"t,x ({unit})\n0,1\n", 1, 2, ("s", wanted))


@pytest.mark.parametrize(
    "cells",
    [
        (125930, 125945, 130000, 130015),
        (1250, 1255, 1300, 1305),
        (20240130, 20240131, 20240201),
    ],
)
def test_compact_clocks_and_dates_are_no_numbers(read, cells):
    with pytest.raises(ScenarioError, match="dates or times of day"):
        times_read("t", cells)
    with pytest.raises(ScenarioError, match="dates or times of day"):
        read("time,force\n" + "".join(f"{cell},1\n" for cell in cells))
    assert times_read("t (s)", cells) == [*cells]


@pytest.mark.parametrize("cells", [(0, 20, 40, 100), (1000, 1050, 1100), (10000, 20000, 50000)])
def test_round_numbers_are_no_clock(cells):
    assert times_read("t", cells) == [*cells]


def test_a_loggers_clock_is_not_taken_to_be_in_the_models_unit():
    unix = (1_700_000_000, 1_700_003_600)
    for case in (("timestamp", (0, 0.5), "h"), ("t", unix, "h"), ("timestamp", (500, 520), "s")):
        with pytest.raises(ScenarioError, match="clock's unit"):
            times_read(*case)
    assert times_read("timestamp", unix) == [*unix]


def test_a_heading_tells_how_to_read_a_clock(read):
    assert read("t (mm:ss),F\n00:30,1\n01:30,2\n", "t", "F")[0] == [30, 90]
    assert times_read("t (hh:mm:ss)", ["00:00:59", "00:01:00"]) == [59, 60]
    assert times_read("t (hh:mm:ss)", ["12:59:59", "13:00:00"], dates=True) == [46799, 46800]
    for cells in (["23:59:59", "00:00:00"], ["12:59:59", "01:00:00"]):
        with pytest.raises(ScenarioError, match="time of day"):
            times_read("t (hh:mm:ss)", cells, dates=True)


def test_a_change_to_summer_time_is_refused():
    dates = pd.date_range("2024-03-31 01:58", periods=5, freq="min", tz="Europe/Berlin")
    assert times_read("t", dates, dates=True) == [0, 60, 120, 180, 240]
    with pytest.raises(ScenarioError, match="summer time"):
        times_read("t", dates.tz_localize(None), dates=True)


def test_a_timestamp_yields_to_times_with_a_unit():
    columns = {"timestamp": pd.date_range("2024", periods=2), "t (ms)": [0, 500], "x": [1, 2]}
    assert read_tracks(columns, {"x": "m"})[0].times.tolist() == [0, 0.5]


@pytest.mark.parametrize(
    "heading", ["log10 x (mm)", "ln(x) [mm]", "sqrt x (mm)", "x^2 (mm)", "x² (mm)", "x dB (mm)"]
)
def test_a_function_of_a_quantity_is_not_converted(read, heading):
    with pytest.raises(ScenarioError, match="function of a quantity"):
        read(f"t,{heading}\n0,1\n", 1, 2, ("s", "m"))
    assert read(f"t,{heading}\n0,1\n", 1, 2, ("s", "mm"))[1] == [1]


@pytest.mark.parametrize(
    ("heading", "wanted", "size"),
    [
        ("x^2 (mm^2)", "m^2", 1e-6),
        ("Analog logger (mm)", "m", 0.001),
        ("x_exp (mm)", "m", 0.001),
        ("T (deg C)", "K", 274.15),
        ("k (mm3/Nm)", "m^2/N", 1e-9),
    ],
)
def test_a_unit_of_the_whole_heading_is_converted(read, heading, wanted, size):
    (value,) = read(f"t,{heading}\n0,1\n", 1, 2, ("s", wanted))[1]
    assert value == pytest.approx(size, rel=1e-9, abs=0)
