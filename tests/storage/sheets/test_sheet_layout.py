"""Separators, headers, and which column is which."""

import pytest

from stickslip import ScenarioError, StickslipWarning
from stickslip.storage.tracks import read_tracks


@pytest.mark.parametrize(
    "text",
    [
        "time,force\n0,1250.5\n0.5,-3\n",
        "Force against time\n\nForce (N);Time [s];Who\n1.250,5;0;me\n;;you\n-3;0,5;\n",
        'time,force\n0,"1,250.5"\n0.5,-3\nTotal,1247.5\n',
        "time,force\ns,N\n0,1250.5\n0.5,-3\n",
        "time,force\n-,-\n0,1250.5\n0.5,-3\n",
        "time force\n0 1250.5\n.5 -3e0\n",
        "# time force speed\n0 1250.5 7\n0.5 -3 8\n",
        "# time (s) force (N)\n0 1250.5\n0.5 -3\n",
        "# time force speed\n# made by me\n0 1250.5 7\n0.5 -3 8\n",
        "% time force\n% s N\n0 1250.5\n0.5 -3\n",
        "# time,force\n0 1250.5\n0.5 -3\n",
        "# time force\n0,1250.5\n0.5,-3\n",
        '"time" "force"\n"a" 0 1250.5\n"b" 0.5 -3\n',
        '"","time","force"\n"1",0,1250.5\n"2",0.2,NA\n"3",0.5,-3\n',
        "\tmass A\t\ntime\tforce\t\n-1\t\n0\t1250.5\t\n0.5\t-3\t\n",
        '"Latest: Time (s)","Latest: Force (N)"\n0,1250.5\n0.5,-3\n',
        "Vernier Format 2\na.cmbl\nLatest\nTime\tForce\nt\tF\ns\tN\n\n0\t1250.5\n0.5\t-3\n",
        'time,force,note\n0,1250.5,"peak\n0.5,-3,\n',
        'time,force,note\n0,1250.5,"\n0.5,-3,"\n',
        'note,time,force\n,0,1250.5\n"last,0.5,-3',
        'time,note,force\n0,"two\nlines",1250.5\n0.5,,-3\n',
        "note,time,force\nworn in total,0,1250.5\ntotal slip,0.5,-3\n",
        "   time   force\n0   0.0  1250.5\n1   0.5    -3.0\n",
        "time force\n0.0D+00 1.2505D+03\n5.0d-01 -3.0D+00\n",
        "sep=;\ntime;force\n0;1\u202f250,5\n0,500;\u22123\n",
    ],
)
def test_forms_of_one_table(read, text):
    assert read(text) == [[0, 0.5], [1250.5, -3]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,froce\n0,1\n", "no column force. Did you mean froce"),
        ("Run 5\nseconds;newtons\n0;1\n", "no column time. Choose from seconds, newtons"),
        ("time (ms),force\n0,1\n", "x: the unit 'ms' cannot be converted.*x_unit"),
        ("# time,force\n# (s),(kN)\n0,1\n", "y: the unit 'kN'"),
        ("time,force (%)\n0,1\n", "y: the unit '%' cannot be converted"),
        ("time,force (raw)\n0,1\n", "the unit 'raw' is not understood"),
        ("0 1\n1 2\n", "Without a header, give the columns by number"),
        ("time of day force\n0 1\n", "line 2 has 2 cells under 4 headings"),
        ("time,force\n1,0,5\n2,1,5\n", "line 2 has more cells"),
        ('time,force\n0,"1,250"\n', "line 2, force is '1,250'.*ambiguous"),
        ("time;force\n0,5;1.250\n", "line 2, force is '1.250'.*ambiguous"),
    ],
)
def test_a_refusal_names_the_cause(read, text, cause):
    with pytest.raises(ScenarioError, match=rf"a\.csv: .*{cause}"):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        " 0.0  7  1.5\n 0.5  8  -3\n",
        "Station 4\n\n0,7,1.5\n0.5,8,-3\n",
        "0, 7, 1.5\n0.5, 8, -3\n",
        "0,0;7;1,5\n0,5;8;-3\n",
        "0,0 7 1,5\n0,5 8 -3\n",
        "0,far off,1.5\n0.5,near,-3\n",
        "t (ms),a,b (mm)\n0,7,1500\n500,8,-3000\n",
        "# t(ms) a b(mm)\n0 7 1500\n500 8 -3000\n",
        "t\ta\tb\nms\t-\tmm\n0\t7\t1500\n500\t8\t-3000\n",
    ],
)
def test_columns_by_number(read, text):
    assert read(text, 1, 3, ("s", "m")) == [[0, 0.5], [1.5, -3]]


PEER = "PEER NGA\nA station\nACCELERATION TIME SERIES IN UNITS OF G\n{}\n .1E+01-.2E+01\n .5\n"


@pytest.mark.parametrize("sizes", ["NPTS=    3, DT=   .2500 SEC,", "3   0.25   NPTS, DT"])
def test_a_peer_record(read, sizes):
    times, values = read(PEER.format(sizes), None, None, ("", "m/s^2"))
    assert (times, values) == ([0, 0.25, 0.5], pytest.approx([9.80665, -19.6133, 4.903325]))
    for text, columns, cause in (
        (PEER.format(sizes), ("time", "acceleration"), "leave out x and y"),
        (PEER.format(sizes), (None, None), "the unit 'g'"),
        (PEER.format(sizes)[:-4], (None, None), "2 samples, but NPTS is 3"),
    ):
        with pytest.raises(ScenarioError, match=cause):
            read(text, *columns)


@pytest.mark.parametrize("second", ["# force time", "# time force_kN"])
def test_joined_files_must_have_one_header(read, second):
    text = "# time force\n0 1\n{}\n2 3\n"
    assert read(text.format("# time force"), units=("s", "N")) == [[0, 2], [1, 3]]
    with pytest.raises(ScenarioError, match="line 3 gives the columns another"):
        read(text.format(second), units=("s", "N"))


@pytest.mark.parametrize("columns", [("time", "force"), (1, 2)])
def test_a_heading_may_wrap_within_its_cell(read, columns):
    text = '"time\n(ms)","force\n(kN)"\n0,1\n500,2\n'
    assert read(text, *columns, units=("s", "N")) == [[0, 0.5], [1000, 2000]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('time,force\n0,"1\n2"\n1,3\n', "line 2, force is '1 2'"),
        ("s,kN\n\ntime,force\n0,1\n1,2\n", "which columns are in kN"),
        (",kN\ntime,force\n0,1\n1,2\n", "which columns are in kN"),
        ("# force: kN\ntime,force\n0,1\n1,2\n", "which columns are in kN"),
        ("# 2: force / kN\ntime,force\n0,1\n1,2\n", "which columns are in kN"),
        ("time,force\n0,1\n1,+9.90000E+37\n", "line 3, .* marks a missing value"),
        ("# missing value: -9999\ntime,force\n0,-9999.0\n1,2\n", "line 3, .* marks a missing"),
        ("# time force\n0 1\n1 2\n# time speed\n2 30\n3 40\n", "line 4 .* other names"),
        ("time,-force\n0,1\n1,2\n", "no column force"),
        ("time,force (a.u.)\n0,1\n1,2\n", "not understood"),
    ],
)
def test_what_would_be_misread_is_refused(read, text, cause):
    with pytest.raises(ScenarioError, match=cause):
        read(text, units=("s", "N"))


def test_a_temperature_is_no_rival_of_the_time(read):
    assert read("T,t,F\n20,0,1\n21,1,2\n", "t", "F") == [[0, 1], [1, 2]]


@pytest.mark.parametrize(
    ("text", "columns", "cause"),
    [
        ("min,N\n0,1\n1,2\n", (1, 2), "min may be a unit"),
        ("Length,2,0,1\nVertical Units,kN,1,2\n", (3, 4), "which columns are in kN"),
        ("t,F,t.1,F.1\n0,1,0,5\n1,2,1,6\n", ("t", "F"), "rivals"),
    ],
)
def test_a_doubtful_column_is_refused(read, text, columns, cause):
    with pytest.raises(ScenarioError, match=cause):
        read(text, *columns, units=("s", "N"))


def test_a_comma_after_a_space_separates(read):
    assert read("0 ,1\n1 ,2\n", 1, 2) == [[0, 1], [1, 2]]


@pytest.mark.parametrize(
    ("text", "wanted", "cause"),
    [
        (" 0.0-1.0\n 1.0 2.0\n 2.0 4.0\n", "N", "line 1 has numbers that run together"),
        ("0,1,2\n0.5,1.5,2.5\n", "N", "may number the columns"),
        ("0,1\n0.5,0.3\n1.0,1e-05\n", "N", "may number the columns"),
        ("0;1\n0,5;0,3\n1,0;0,3\n", "N", "may number the columns"),
        ("# scale factor: 1000\nt,F\n0,1\n", "N", "whether the numbers are scaled"),
        ("t,Torque ft-lb\n0,1\n", "N*m", "no unit that is understood"),
        ("t,F_counts\n0,1\n", "N", "no unit that is understood"),
        ("t,Q_lpm\n0,1\n", "m^3/s", "no unit that is understood"),
        ("t,F_kN1\n0,1\n", "N", "kN1 may be a unit"),
        ("t,n_Hz\n0,1\n", "rad/s", "'Hz' cannot be converted"),
        ("t,\u529b/\u5343\u725b\n0,1\n", "N", "no unit that is understood"),
        ('t,x"\n0,1\n', "m", "no unit that is understood"),
        ("~Curve\nDEPT.FT : depth\n~A t F\n0 1\n", "m", "which columns are in FT"),
        ("t,tNs\n0,1\n", "s", "Ns may be a unit"),
        ("t,tMs\n0,1\n", "s", "Ms may be a unit"),
        ("# t F(N)\n0 1\n# t F(kN)\n1 2\n", "N", "line 3 gives the columns .* other units"),
        ("t,F*9.81 (N)\n0,1\n", "N", "has the factor"),
        ("t,F kilo N\n0,1\n", "N", "kiloN may be a unit"),
        ("0,1.5,lbF\n1,2.5,lbF\n", "N", "which columns are in lbF"),
        ("t,F,Einheit\n0,1,kN\n", "N", "which columns are in kN"),
        ("t,F x1000 (N)\n0,1\n", "N", "factor x1000"),
        ("t,F,note\n0,950,\n1,1,050,\n2,980,\n", "N", "line 3 has 4 cells where most have 3"),
        ("t,F\n0.02,4.4\n" + "".join(f"{t},1\n" for t in range(12)), "N", "scale factors"),
    ],
)
def test_what_other_programs_leave_unsaid_is_refused(read, text, wanted, cause):
    with pytest.raises(ScenarioError, match=cause):
        read(text, 1, 2, ("s", wanted))


def test_a_first_point_of_0_and_1_is_data_if_others_are_written_whole(read):
    assert read("0,1\n0.5,0.8\n1,0.6\n", 1, 2) == [[0, 0.5, 1], [1, 0.8, 0.6]]


def test_series_in_rows_are_not_read_as_columns(read):
    times, forces = (" ".join(f"{t / 10 + shift}" for t in range(9)) for shift in (0, 5))
    with pytest.raises(ScenarioError, match="transpose"):
        read(f"{times}\n{forces}\n", 1, 2)
    assert read("0 4 2 7 1 8 3 3 9\n1 5 2 7 1 8 3 3 9\n", 1, 2) == [[0, 1], [4, 5]]


@pytest.mark.parametrize("separator", [" ", "\t", ","])
def test_the_row_names_of_r_are_not_taken_for_column_1(read, separator):
    text = '"time" "force"\n"1" 0 10\n"2" 0.5 20\n"3" 1 30\n'.replace(" ", separator)
    assert read(text) == [[0, 0.5, 1], [10, 20, 30]]
    with pytest.raises(ScenarioError, match="names of the rows"):
        read(text, 1, 2)


@pytest.mark.parametrize("columns", [("time", "force"), (1, 2)])
@pytest.mark.parametrize("header", ["time force", "# time force", "time\tforce"])
@pytest.mark.parametrize("first", [0, 1])
def test_columns_are_not_guessed_in_silence_under_a_header_that_is_too_short(
    read, header, columns, first
):
    body = "".join(f"{first + n}\t{n}.5\t2{n}.25\n" for n in range(3))
    if first == 1 and columns != (1, 2) and not header.startswith("#"):  # as R writes it
        with pytest.warns(StickslipWarning, match="first column for the names of the rows"):
            assert read(f"{header}\n{body}") == [[0.5, 1.5, 2.5], [20.25, 21.25, 22.25]]
        return
    with pytest.raises(ScenarioError, match="give each column a heading"):
        read(f"{header}\n{body}", *columns)


def test_an_index_without_a_heading_is_not_column_1(read):
    text = '"","time","force"\n"1",0,10\n"2",0.5,20\n'
    assert read(text, 2, 3) == [[0, 0.5], [10, 20]]
    with pytest.raises(ScenarioError, match="names of the rows"):
        read(text, 1, 2)


def test_case_tells_two_symbols_apart(read):
    assert read("t,f,F\n0,5,1\n", "t", "F") == [[0], [1]]
    (track,) = read_tracks({"t": [0], "f (Hz)": [5], "F (kN)": [1]}, {"F": "N"})
    assert track.values["F"].tolist() == [1000]


@pytest.mark.parametrize(
    "text", ["time force\n1 2.1 7\n2 2.2 8\n3 1.6 9\n", "time,force\n1,0,5\n2,1,5\n"]
)
def test_times_that_count_from_1_are_no_names_of_rows(read, text):
    with pytest.raises(ScenarioError, match="give each column a heading"):
        read(text)


def test_pandas_names_the_index_below_a_header_of_two_rows(read):
    text = ",force,v\n,kN,m/s\ntime (ms),,\n0,1,5\n500,2,6\n"
    assert read(text, units=("s", "N")) == [[0, 0.5], [1000, 2000]]
