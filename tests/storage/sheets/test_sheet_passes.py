"""Rows that are not one series in one scale are never merged in silence."""

import pytest

from stickslip import ScenarioError, StickslipWarning
from stickslip.storage.tracks import read_tracks

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=["curve", "tracks"])
def series(request, read, tmp_path):
    def call(rows, header="time (s),force (N)"):
        text = "\n".join([header, *rows.split(), ""])
        if request.param == "curve":
            return read(text)
        (tmp_path / "a.csv").write_text(text, encoding="utf-8")
        return read_tracks(tmp_path / "a.csv", {"force": "N"})

    return call


@pytest.mark.parametrize(
    "rows",
    [
        "0,1 1,2 2,4 3,3 0.1,9 1.1,9",
        "0,1 1,2 2,4 3,3 2.9,9 1.9,9 0.9,9",
        "0,0 1,1 2,2 3,3 4,4 3.5,3.8 2.5,2.8 1.5,1.8 0.5,0.8",
    ],
)
def test_several_passes_are_told(series, rows):
    with pytest.warns(StickslipWarning, match="turns back at line"):
        series(rows)


@pytest.mark.parametrize("rows", ["2,4 0,0 4,16 1,1 3,9", "0,0 2,4 4,8 6,12 1,2 5,10 7,14 8,16"])
def test_harmless_sorting_is_silent(read, rows):
    x, _ = read("\n".join(["time,force", *rows.split(), ""]))
    assert len(x) == len(rows.split())


@pytest.mark.parametrize("kinds", ["A B A B", "OK OK INVALID OK"])
def test_a_column_of_kinds_is_told(series, kinds):
    rows = " ".join(f"{t},{t * t},{kind}" for t, kind in enumerate(kinds.split()))
    with pytest.warns(StickslipWarning, match="'status' marks some as"):
        series(rows, "time (s),force (N),status")


@pytest.mark.parametrize("note", ["Values in thousands", "1.0e+03 *"])
def test_a_common_factor_is_refused(series, note):
    with pytest.raises(ScenarioError, match="gives the numbers a factor"):
        series("0,1 1,2", f"{note}\ntime (s),force (N)")


@pytest.mark.parametrize("note", ["# multiplied by 100", "# readings x1000", "in units of 10^3"])
def test_a_note_of_scale_is_told(series, note):
    with pytest.warns(StickslipWarning, match="as written, passing over"):
        series("0,1 1,2", f"{note}\ntime (s),force (N)")


def test_a_row_without_a_value_is_only_left_out(series):
    with pytest.warns(StickslipWarning, match="left out 1 of 5"):
        series("0,1 1,2 2,4 3,3 0.5,#N/A")
