"""Each row is data, or is reported or refused."""

from contextlib import nullcontext

import pytest

from stickslip import ScenarioError, StickslipWarning
from stickslip.storage.rows import read_rows
from stickslip.storage.tracks import read_tracks


def test_a_line_of_sizes_is_no_point(read):
    with pytest.raises(ScenarioError, match="x turns back at line 2"):
        read("200 0.01\n0 1\n0.01 2\n", 1, 2)


def test_rows_left_out_are_counted(read):
    said = r"3 of 5 rows: 1 headed as a total \(line 6\); 2 with an empty cell \(lines 2, 4\)"
    with pytest.warns(StickslipWarning, match=said):
        assert read("time,force\n0,\n1,2\n2,NA\n3,4\nTotal,6\n") == [[1, 3], [2, 4]]


def test_a_last_row_that_is_cut_short_is_left_out(read):
    with pytest.warns(StickslipWarning, match=r"1 cut short \(line 4\)"):
        assert read("time,force,load\n0,100,5\n1,200,5\n2,3") == [[0, 1], [100, 200]]


BODY = "time,force,note\n0,1,\n1,2,slips\n2,6,\n3,8,\n"


@pytest.mark.parametrize(
    "foot",
    ["1.5,4.25,mean\n1.29,3.3,Std. dev.\n3,8,max", "6,17,,<- total", "median,4\nSD,3.3", ",17,sum"],
)
def test_statistics_at_the_foot_are_left_out_wherever_their_label_is(read, foot):
    with pytest.warns(StickslipWarning, match=r"with a statistic of those above \(lines? 6"):
        assert read(BODY + foot) == [[0, 1, 2, 3], [1, 2, 6, 8]]


@pytest.mark.parametrize("foot", ["1.5,4.25,Mittelwert", "4,9,max", "6,17,sum\n86,78,CV"])
def test_a_last_row_that_may_be_a_statistic_is_refused(read, foot):
    with pytest.raises(ScenarioError, match="may be data or may sum up"):
        read(BODY + foot)
    assert read(BODY + "4,9,breaks")[1] == [1, 2, 6, 8, 9]


def test_cases_may_be_called_as_statistics_are(read):
    assert read("time,force,case\n1,1,min\n2,2,mean\n3,3,max\n")[1] == [1, 2, 3]
    with pytest.raises(ScenarioError, match="its label 'mean'"):
        read("time,force,case\n1,1,low\n3,3,high\n2,2,mean\n")


def test_a_file_that_stops_within_a_number_loses_that_row(read):
    text = "time,force\n" + "".join(f"{t},{t / 1000:.3e}\n" for t in range(30)) + "30,4.5"
    with pytest.warns(StickslipWarning, match="1 cut short"):
        assert read(text)[0] == [*range(30)]
    assert read(f"{text}\n")[1][-1] == 4.5


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,a,force,b\n0,5,1,7\n1,2,7\n2,5,3,7\n", "line 3 has 3 cells where most have 4"),
        ("time,force,b,note\n0,1,7,\n1,7,\n2,3,7,\n", "line 3 has 3 cells where most have 4"),
        ("time,force\ns,N\n1,1000\n0,1\n2,2\n3,3\n", "line 3 .* may hold scale factors"),
        (",time,force\nScale factor,1,4.4\n1,5,1\n2,6,2\n", "line 2 is labelled 'Scale factor'"),
    ],
)
def test_a_row_that_would_pass_for_a_sample_is_refused(read, text, cause):
    with pytest.raises(ScenarioError, match=cause):
        read(text)


@pytest.mark.parametrize(
    "ends", [(",a", "", ",b", ",c", ",d"), (",7", "", "", ",7", ""), (",7", ",7", ",7", "", "")]
)
def test_rows_may_end_before_a_remark_or_a_sparser_or_shorter_column(read, ends):
    rows = "".join(f"{t},{t * t}{end}\n" for t, end in enumerate(ends))
    assert read(f"time,force,other\n{rows}")[1] == [0, 1, 4, 9, 16]


@pytest.mark.parametrize("gap", ["", "\n"])
def test_a_sum_without_a_label_is_refused_though_its_terms_are_rounded(read, gap):
    body = "time,force\n" + "".join(f"{t},{1 / (t + 3):.3f}\n" for t in range(20))
    with pytest.raises(ScenarioError, match="the rows above it"):
        read(f"{body}{gap}190,{sum(1 / (t + 3) for t in range(20)):.6f}\n")
    assert read(f"{body}{gap}190,0.005\n")[0][-1] == 190


def test_points_that_cancel_are_no_sum(read):
    body = "".join(f"{t / 10},{t / 10}\n" for t in (-3, -2, -1, 0, 2, 3, 1))
    assert len(read(f"time,force\n{body}")[0]) == 7


def labelled(column, label, at, cells="0.01,0.05"):
    rows = [f"{column.format(n)},{n / 2},{n * n}" for n in range(6)]
    rows.insert(at, f"{label},{cells}")
    return "\n".join(["other,time,force", *rows, ""])


COLUMNS = ["{}", "", "A", "2024-05-0{} 10:00"]


@pytest.mark.parametrize("label", ["Uncertainty", "\u00b1", "Nullpunkt"])
@pytest.mark.parametrize("column", COLUMNS)
def test_a_labelled_row_that_is_out_of_step_is_never_data_in_silence(read, column, label):
    for at in (0, 6):
        with pytest.raises(ScenarioError, match=f"line {at + 2} is labelled '{label}'"):
            read(labelled(column, label, at))
    with pytest.warns(StickslipWarning, match=f"took line 5 as data, though labelled '{label}'"):
        read(labelled(column, label, 3))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("at", "time"), [(0, -0.5), (3, 1.2), (6, 3)])
@pytest.mark.parametrize("column", COLUMNS)
def test_a_labelled_row_that_is_in_step_is_a_sample(read, column, at, time):
    is_status = column == "A"  # one word in every other row, as OK is beside INVALID
    with pytest.warns(StickslipWarning, match="some as 'slips'") if is_status else nullcontext():
        times, forces = read(labelled(column, "slips", at, f"{time},7"))
    assert (len(times), times[at], forces[at]) == (7, time, 7)


def test_a_last_row_alone_out_of_order_is_stated(read):
    with pytest.warns(StickslipWarning, match="line 6 as data, though it alone is out of order"):
        read("time,force\n0,1\n1,2\n2,4\n3,8\n0.01,0.05\n")


@pytest.mark.parametrize("trial", ["1", "A"])
def test_a_labelled_row_is_no_trial_in_silence(trial):
    columns = {"trial": [trial] * 3 + ["Error"], "t": [0, 1, 2, 0.1], "x": [1, 2, 3, 0.1]}
    with pytest.warns(StickslipWarning, match="line 5 as data, though labelled 'Error'"):
        read_tracks(columns, {"x": "m"})


def test_a_labelled_row_is_no_run_in_silence():
    with pytest.warns(StickslipWarning, match="line 5 as data, though labelled 'Error'"):
        read_rows({"run": [1, 2, 3, "Error"], "k": [4, 5, 7, 0.1]}, ["k"])


def test_rows_above_the_header_are_counted(read):
    with pytest.warns(StickslipWarning, match=r"1 of 3 rows: 1 above the header \(line 1\)"):
        assert read("-1,5\ntime,force\n0,1\n1,2\n") == [[0, 1], [1, 2]]


def test_a_row_of_text_below_the_units_is_counted(read):
    text = '"TOA5","station"\n"time","force"\n"s","kN"\n"","Min"\n0,1\n1,2\n'
    with pytest.warns(StickslipWarning, match=r"1 without a number \(line 4\)"):
        assert read(text, units=("s", "N")) == [[0, 1], [1000, 2000]]


def test_a_label_without_numbers_is_left_out_and_raises_no_other_doubt(read):
    with pytest.warns(StickslipWarning, match="1 with an empty cell") as said:
        assert read(labelled("{}", "End", 6, ","))[1] == [0, 1, 4, 9, 16, 25]
    assert len(said) == 1
