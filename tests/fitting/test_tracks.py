"""Tracks as people save them give the clean file's samples, or a message that names the cause."""

import numpy as np
import pandas as pd
import pint
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from stickslip import ScenarioError
from stickslip.storage.tracks import as_columns, read_tracks

XY = {"x": "m", "y": "m"}
HEADER = "shot,ball,t,x,y"
ROWS = ["2,white,0,0.5,0.25", "2,red,0,1.5,1", "2,white,0.02,0.54,0.26", "10,red,0.5,2.125,0.75"]
CLEAN = "\n".join([HEADER, *ROWS]) + "\n"
EXPECTED = {
    "shot": ["2", "2", "2", "10"],
    "t": [0, 0, 0.02, 0.5],
    "body": ["red", "white", "white", "red"],
    "x": [1.5, 0.5, 0.54, 2.125],
    "y": [1, 0.25, 0.26, 0.75],
}
SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "capitals": CLEAN.replace(HEADER, "Shot, BALL, Time, X, Y"),
    "columns reversed": "\n".join(",".join(row.split(",")[::-1]) for row in [HEADER, *ROWS]),
    "title": "Final, table 2; t in s\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n"),
    "empty cells": CLEAN + "2,red,0.02,,\n2,red,0.04,NaN,n/a\n",
    "unsorted": "\n".join([HEADER, *ROWS[::-1]]),
    "a name typed otherwise": CLEAN + "2,White.,0,0.5,0.25",
    "a total": CLEAN + "Total,,0.52,4.665,2.26\nMean,,0.13,1.2,0.6",
    "subtotals": "\n".join([HEADER, *ROWS[:3], "2 Total,,0.02,2.54,1.51", ROWS[3]]),
    "spaces": "The x and y of each ball at time t\n" + CLEAN.replace(",", "  "),
    "repeated": CLEAN + CLEAN,
    "extra columns": "\n".join([f"{HEADER},x_error,note", *(f'{row},1,"a, b"' for row in ROWS)]),
    "full-width brackets": CLEAN.replace(",x,", ",x\uff08m\uff09,"),
    "a row of units": CLEAN.replace(HEADER, f"{HEADER}\n,-,[s],[m],[m]"),
    "units": "shot,ball,t [ms],x (mm),y in cm\n"
    "2,white,0,500,25\n2,red,0,1500,100\n2,white,20,540,26\n10,red,500,2125,75",
}


@pytest.fixture
def read(tmp_path):
    def call(text, quantities=XY, encoding="utf-8"):
        (tmp_path / "a.csv").write_bytes(text.encode(encoding))
        return as_columns(read_tracks(tmp_path / "a.csv", quantities))

    return call


@pytest.mark.parametrize("form", SAVED)
def test_every_form_gives_the_same_samples(read, form):
    assert read(SAVED[form]) == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header names a column of times"),
        ("\n".join(ROWS), "no header names a column of times"),
        (HEADER, "no samples"),
        (CLEAN.replace(".", ","), "line 2 has more cells.*semicolons"),
        (CLEAN.replace("0.54", "far"), "line 4, x is 'far'"),
        (CLEAN.replace("0.54", "1e999"), "line 4, x is '1e999'"),
        (CLEAN.replace("0.54", '"0,54"'), "line 5, x is .2.125.; the comma in 0,54"),
        (CLEAN.replace(",x,", ",x (px),"), "unit 'px' is not understood; give it in m"),
        (CLEAN.replace(",y", ",X"), "rivals"),
        (CLEAN.replace("10,red", "10,"), "line 5, ball is empty"),
    ],
)
def test_a_refusal_names_the_cause(read, text, cause):
    with pytest.raises(ScenarioError, match=rf"a\.csv: .*{cause}"):
        read(text)


def test_a_recording_may_be_called_total(read):
    assert read("trial,t,x\nTotal,0,1\nTotal,1,2")["shot"] == ["Total", "Total"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_the_encodings_of_windows(read, encoding):
    assert read("t,x (µm)\n0,5e5\n", encoding=encoding)["x"] == pytest.approx([0.5])


def test_columns_may_be_quantities():
    units = pint.get_application_registry()
    (found,) = read_tracks({"t": [0, 20] * units.ms, "x": [1, 2] * units.inch}, XY)
    assert [*found.times, *found.values["x"]] == pytest.approx([0, 0.02, 0.0254, 0.0508])


def test_angles_are_converted_and_case_tells_states_apart(read):
    columns = read("time,T,theta (deg)\n0,300,180", {"T": "K", "theta": "rad"})
    assert (columns["t"], columns["T"], columns["theta"]) == ([0], [300], [np.pi])


@settings(derandomize=True, max_examples=30, deadline=None, database=None)
@given(st.lists(st.floats(-1e30, 1e30), min_size=1, max_size=5))
def test_a_data_frame_keeps_every_bit(numbers):
    frame = pd.DataFrame({"t": range(len(numbers)), "x": numbers})
    assert read_tracks(frame, XY)[0].values["x"].tolist() == numbers


@pytest.mark.parametrize(
    "columns",
    [
        pd.DataFrame({"t": [0, 1], "x": [1.234, 2.345], "note": ["1.000,5", "2,5"]}),
        xr.Dataset({"x": ("time", [1234, 2345], {"units": "mm"})}, {"time": [0, 1]}),
        np.array([(0, 1.234), (1, 2.345)], dtype=[("t", float), ("x", float)]),
    ],
    ids=["remarks", "dataset", "structured"],
)
def test_numbers_in_memory_keep_their_values(columns):
    (recording,) = read_tracks(columns, {"x": "m"})
    assert recording.values["x"] == pytest.approx([1.234, 2.345])


@pytest.mark.parametrize("x", [pd.Series([5, 7], index=[1, 0]), {1: 5, 0: 7}, {5, 7}, "57"])
def test_columns_whose_rows_may_be_in_another_order_are_refused(x):
    with pytest.raises(ScenarioError, match=r"different orders|columns of equal length"):
        read_tracks({"t": pd.Series([0, 1]), "x": x}, {"x": "m"})


@pytest.mark.parametrize("unit", ["U/min", "1/min", "kn", "kg/ms", "W/mK", "ms2", "u"])
def test_a_unit_with_a_rare_reading_needs_a_declared_one(unit):
    with pytest.raises(ScenarioError, match="two meanings"):
        read_tracks({"t": [0, 1], f"x ({unit})": [1, 2]}, {"x": ""})
