"""What may be no data, or data of another column, unit or layout, is never taken in silence."""

import pandas as pd
import pint
import pytest
import xarray as xr

import stickslip
from stickslip import ScenarioError, StickslipWarning
from stickslip.storage.rows import read_rows

pytestmark = pytest.mark.filterwarnings("error")


def swept(source):
    model = {
        "t_end": 1,
        "initial": {"state": {"q": 0}},
        "parameters": {"speed": {"value": 1, "unit": "m/s"}},
        "modes": {"m": {"flow": {"q": "speed"}}},
    }
    return stickslip.sweep(stickslip.load(model), source, workers=1)["runs"].q.values.ravel()


@pytest.fixture
def speeds(tmp_path):
    def call(source):
        if isinstance(source, str):
            (tmp_path / "a.csv").write_text(source, encoding="utf-8")
            source = tmp_path / "a.csv"
        return read_rows(source, ["speed", "mu"], {"speed": "m/s"})["speed"].tolist()

    return call


@pytest.mark.parametrize(
    "cells",
    [
        *("30%|40%", "30 %|0.4", "3 m/s|9 km/h", "3mm|4cm", "5°|NA", "3 N m|4 N m", "2K|3K"),
        *("1e3 N/m|2e3 N/m", "00:00:01.5|00:00:02.5", "9.8m/s^2|1 g"),
    ],
)
def test_an_unknown_column_of_numbers_in_any_form_is_refused(speeds, cells):
    with pytest.raises(ScenarioError, match="is not a parameter"):
        speeds({"speed": [1, 2], "other": cells.split("|")})


@pytest.mark.parametrize("cells", ["1a|2b", "1st|2nd", "2 pads|3 pads", "2024-01-02|2024-01-03"])
def test_a_column_of_labels_is_passed_over(speeds, cells):
    assert speeds({"speed": [1, 2], "other": cells.split("|")}) == [1, 2]


@pytest.mark.parametrize("foot", [",12", ",4", "Summe,12", "-,4.0", ",12\n,4", ",4\n,3.6\n,8"])
def test_a_statistic_without_the_number_of_a_run_is_refused(speeds, foot):
    with pytest.raises(ScenarioError, match="line 5 may be data or may sum up"):
        speeds(f"run,speed\n1,1\n2,3\n3,8\n{foot}\n")


@pytest.mark.parametrize("names", ["ABC", ("dry", "wet", "oily")])
@pytest.mark.parametrize("foot", ["Summe,12,.6", "平均,4,.2", "Alle,12,.2", "Σ,12,.6\nØ,4,.2"])
def test_a_statistic_among_named_cases_warns(speeds, names, foot):
    with pytest.warns(StickslipWarning, match="line 5 may be data or may sum up"):
        speeds("case,speed,mu\n{},1,.1\n{},3,.3\n{},8,.2\n".format(*names) + foot)


def test_the_index_of_a_frame_labels_its_rows():
    frame = pd.DataFrame({"speed": [1, 3, 8]})
    frame.loc["Summe"] = frame.sum()
    with pytest.raises(ScenarioError, match="may sum up"):
        swept(frame)


def test_a_fill_value_in_a_plain_frame_warns():
    with pytest.warns(StickslipWarning, match="missing value"):
        swept(pd.DataFrame({"speed": [1, 3, -32768]}))


@pytest.mark.parametrize(
    "rows", ["1,1 2,3 3,8 4,12", "A,1 B,3 C,8 D,4", "1,1 2,3 3,8 ,9", "low,1 mid,2 high,3"]
)
def test_runs_like_the_others_are_data(speeds, rows):
    assert len(speeds("\n".join(["case,speed", *rows.split()]))) == len(rows.split())


def labelled(table, **attrs):
    table.attrs.update(attrs)
    return table


@pytest.mark.parametrize(
    "source",
    [
        labelled(pd.DataFrame({"speed": [36]}), units={"speed": "km/h"}),
        labelled(pd.DataFrame({"speed": [36]}), Unit="km/h"),
        labelled(pd.DataFrame({"speed": [36]}), speed={"units": "km/h"}),
        labelled(pd.DataFrame({"speed (km/h)": [36]}), units={"speed (km/h)": "km/h"}),
        {"speed": labelled(pd.Series([36]), units="km/h")},
        {"speed": labelled(pd.DataFrame({"v": [36]}), units={"v": "km/h"})["v"]},
        {"speed": xr.DataArray([36], attrs={"unit": "km/h"})},
        {"speed": xr.DataArray([36], attrs={"Units": b"km/h"})},
        xr.Dataset({"speed": ("row", [36])}, attrs={"units": {"speed": "km/h"}}),
        pd.DataFrame({"speed": pd.Series([pint.Quantity(36, "km/h")], dtype=object)}),
    ],
)
def test_a_unit_that_a_column_carries_is_converted(speeds, source):
    assert speeds(source) == pytest.approx([10])
    assert swept(source) == pytest.approx([10])


@pytest.mark.parametrize("attrs", [{"units": ["km/h"]}, {"unit": "km/h", "units": "mph"}])
def test_attrs_that_leave_the_unit_open_are_refused(speeds, attrs):
    with pytest.raises(ScenarioError, match="attrs"):
        speeds(labelled(pd.DataFrame({"speed": [36]}), **attrs))


@pytest.mark.parametrize(
    "fill",
    ["9.96921e+36", "-3.4e38", "1.7976931348623157e308", "1e20", "-32768", "65535", "255", "-1e6"],
)
def test_a_fill_value_warns(read, fill):
    with pytest.warns(StickslipWarning, match="line 3, force is .* missing value"):
        read(f"time,force\n0,1.5\n1,{fill}\n2,4.5\n3,{fill}\n4,3.5\n5,0\n")


def test_a_fill_value_among_the_times_warns(read):
    with pytest.warns(StickslipWarning, match="missing value"):
        read("time,force\n0,1\n1,2\n9.96921e36,4\n")


@pytest.mark.parametrize(
    "values", [[1, 1e4, 1e8, 1e12], [0, 0, 5e6], [3e4, 32767, 4e4], [1, 2, 90], [1e-16, 2e-16, 1]]
)
def test_a_wide_range_is_data(speeds, values):
    assert speeds({"speed": values}) == values


@pytest.mark.parametrize(
    "text",
    [
        "0., 1.5, 0.5, 2.5, 1., 4.5, 1.5, 3.5\n2., 0.5, 2.5, 0., 3., 0., 3.5, 0.\n",
        "*Amplitude, name=A\n0., 1.5, 0.5, 2.5, 1., 4.5, 1.5, 3.5\n2., 0.5\n",
        "0 5 1 3\n2 7 3 1\n4 2 5 0\n6 1 7 1\n8 0 9 0\n",
        "0 5 5 1 3 3\n2 7 7 3 1 1\n",
    ],
)
def test_several_points_in_a_line_are_refused(read, text):
    with pytest.raises(ScenarioError, match=r"seems to hold \d points"):
        read(text, 1, 2)


def test_short_series_in_rows_warn(read):
    with pytest.warns(StickslipWarning, match="x seems to run along line 1"):
        read("0 0.5 1 1.5 2\n1.5 2.5 4.5 3.5 0.5\n", 1, 2)
    with pytest.warns(StickslipWarning, match="x seems to run along line 2"):
        read("1.5 2.5 4.5 3.5\n0 0.5 1 1.5\n", 2, 1)


def test_channels_side_by_side_are_read(read):
    assert read("0 5 0 3\n1 7 1 1\n2 2 2 0\n\x1a", 1, 2) == [[0, 1, 2], [5, 7, 2]]


@pytest.mark.parametrize(
    ("rows", "label"),
    [
        ("A,1\n#B,2\nC,3", "#B"),
        ("slow,1\nusual,2\nfast,4\n\nTolerance,0.1", "Tolerance"),
        ("A,1\nB,2\nC,5\nn,3", "n"),
    ],
)
def test_a_run_that_stands_apart_is_told(speeds, rows, label):
    with pytest.warns(StickslipWarning, match=f"as data, though .*'{label}'"):
        speeds(f"case,speed\n{rows}\n")


@pytest.mark.parametrize("rows", ["min,1 nominal,2 max,4", "#1,1 #2,2 #3,4", "A,1 B,2  C,4"])
def test_cases_of_one_kind_are_runs(speeds, rows):
    assert speeds("case,speed\n" + rows.replace(" ", "\n")) == [1, 2, 4]
