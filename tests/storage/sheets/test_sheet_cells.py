"""Cells that carry their unit, as programs write them."""

import numpy as np
import pandas as pd
import pytest

from stickslip import ScenarioError
from stickslip.storage.sheets.numerals import Notation, plain_numbers
from stickslip.storage.tracks import read_tracks


def table(times, forces=("5", "7", "6")):
    return "time,force\n" + "".join(f"{t},{f}\n" for t, f in zip(times, forces, strict=True))


@pytest.mark.parametrize(
    "times",
    [
        ("1 sec", "1.25 sec", "61.5 sec"),
        ("1000ms", "1.25e3ms", "61500ms"),
        ("00:00:01.000", "00:00:01.250", "00:01:01.500"),
        ("0 days 00:00:01", "0 days 00:00:01.250000", "0 days 00:01:01.500000"),
    ],
)
def test_times_and_percentages(read, times):
    x, y = read(table(times, ("1%", "1.5%", "-2%")), units=("s", "1"))
    assert (x, y) == (pytest.approx([1, 1.25, 61.5]), pytest.approx([0.01, 0.015, -0.02]))


@pytest.mark.parametrize(
    "times",
    [
        ("1 s", "2 ms", "3 s"),
        ("1 s", "2", "3"),
        ("1k", "2k", "3k"),
        ("23:59:59.5", "00:00:00.0", "00:00:00.5"),
        ("00:00:25", "00:00:50", "00:01:00"),
        ("2024-01-01 00:00:00", "2024-01-01 00:00:01", "2024-01-01 00:00:02"),
    ],
)
def test_doubtful_times_are_refused(read, times):
    with pytest.raises(ScenarioError, match="line"):
        read(table(times), units=("s", ""))


@pytest.mark.parametrize("columns", [("time", "force"), (1, "force")])
def test_cells_must_agree_with_their_heading(read, columns):
    with pytest.raises(ScenarioError, match="two units"):
        read("time (ms),force\n0 s,1\n2 s,3\n", *columns, units=("s", ""))


def test_dates_count_from_the_earliest_only_if_asked():
    dates = pd.Timestamp("2024-01-01 23:59:59") + pd.to_timedelta([0, 0.25, 1.125], unit="s")
    frame = pd.DataFrame({"time": dates, "x": [1, 2, 3]})
    assert read_tracks(frame, {"x": "m"}, dates=True)[0].times.tolist() == [0, 0.25, 1.125]
    with pytest.raises(ScenarioError, match="line 2"):
        read_tracks(frame, {"x": "m"})


def test_labels_keep_what_looks_like_a_unit():
    tracks = read_tracks({"trial": ["1m", "2m"], "t": [0, 0], "x": [1, 2]}, {"x": "m"})
    assert [track.name for track in tracks] == ["1m", "2m"]


@pytest.mark.parametrize("shape", [(3, 1), (1, 3)])
def test_matlab_vectors(shape):
    t = np.arange(3.0).reshape(shape)
    assert read_tracks({"t": t, "x": 2 * t}, {"x": "m"})[0].values["x"].tolist() == [0, 2, 4]


def test_a_column_is_read_at_once_only_where_each_cell_would_be_read_alike():
    cells = ["1.", "-.5", "+1e-3", "1.250", "007"]
    assert plain_numbers(cells).tolist() == [*map(Notation(".").value, cells)]
    for odd in ("1_000", "inf", "1e999", "", "1-2", "1,5"):
        assert plain_numbers([*cells, odd]) is None


def test_cells_with_units_ask_for_columns_by_name(read):
    with pytest.raises(ScenarioError, match="by their headings if the cells hold units"):
        read("t,x\n0,1 mm\n1,2 mm\n", 1, 2)
