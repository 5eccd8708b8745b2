"""The one reader of tables, through the plainest of its users."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stickslip import ScenarioError, StickslipWarning
from stickslip.experiments.curves import read_curves
from stickslip.storage.numerals import Notation
from stickslip.storage.points import Axis, read_points
from stickslip.storage.rows import read_rows
from stickslip.storage.tracks import read_tracks


@pytest.fixture
def read(tmp_path):
    def call(text, x="time", y="force", units=("", "")):
        (tmp_path / "a.csv").write_text(text, encoding="utf-8")
        return [
            column.tolist() for column in read_points(tmp_path / "a.csv", *map(Axis, (x, y), units))
        ]

    return call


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
        "# time force\n1 0 1250.5\n2 0.5 -3\n",
        '"time" "force"\n"a" 0 1250.5\n"b" 0.5 -3\n',
        "time\tforce\n1\t0\t1250.5\n2\t0.5\t-3\n",
        '"","time","force"\n"1",0,1250.5\n"2",0.2,NA\n"3",0.5,-3\n',
        "\tmass A\t\ntime\tforce\t\n-1\t\n0\t1250.5\t\n0.5\t-3\t\n",
        '"Latest: Time (s)","Latest: Force (N)"\n0,1250.5\n0.5,-3\n',
        "Vernier Format 2\na.cmbl\nLatest\nTime\tForce\nt\tF\ns\tN\n\n0\t1250.5\n0.5\t-3\n",
        'time,force,note\n0,1250.5,"peak\n0.5,-3,\n',
        'time,force,note\n0,1250.5,"\n0.5,-3,"\n',
        'note,time,force\n,0,1250.5\n"last,0.5,-3',
        'time,note,force\n0,"two\nlines",1250.5\n0.5,,-3\n',
        "note,time,force\nworn in total,0,1250.5\ntotal slip,0.5,-3\n",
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
    ("cell", "number"),
    [
        ("1,250E3", 1250),
        ("-1,250E-02", -0.0125),
        ("1.250E+03", 1250),
        ("1 250,125", 1250.125),
        ("1\N{NARROW NO-BREAK SPACE}250,125", 1250.125),
        ("1'250,125", 1250.125),
        ("1 250.125", 1250.125),
    ],
)
def test_three_decimals_are_no_group_before_an_exponent_or_after_other_groups(read, cell, number):
    assert read(f"time;force\n0;{cell}\n1;2\n")[1] == [number, 2]


def test_grouped_decimals_are_not_read_as_millions(read):
    with pytest.raises(ScenarioError, match="give a plain number"):
        read("time;force\n0;1.250 125\n1;2\n")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "header",
    ["time_s,force_N", "t/s,x/m", "Zeit in s,Weg in m", "slip speed,Coefficient of friction"],
)
def test_headings_in_si_or_of_known_words_do_not_warn(read, header):
    assert read(f"{header}\n0,5\n1,2\n", 1, 2) == [[0, 1], [5, 2]]


@pytest.mark.parametrize("header", ["time_m,force", "time Std,force", "time,ground g"])
def test_headings_that_may_hide_another_unit_warn(read, header):
    with pytest.warns(StickslipWarning, match="found no unit"):
        read(f"{header}\n0,5\n1,2\n", 1, 2)


def test_one_numeral_with_both_marks_settles_the_others(read):
    assert read("time;force\n0,5;1.250,5\n1,125;12.000\n") == [[0.5, 1.125], [1250.5, 12000]]


def test_a_heading_named_in_full_keeps_its_unit(read):
    text, names = "time (ms),Force (left),a_g\n20,1,2\n", ("time (ms)", "Force (left)")
    assert read(text, *names, ("ms", "")) == [[20], [1]]
    assert read(text, names[0], "a_g", ("s", "m/s^2")) == [[0.02], [19.6133]]
    assert read("t/ms,F_in\n20,1\n", "t/ms", "F_in", ("s", "")) == [[0.02], [1]]
    for table, columns in ((text, names), ("t_ms,F\n20,1\n", ("t_ms", "F"))):
        with pytest.raises(ScenarioError, match="the unit 'ms'"):
            read(table, *columns)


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


def test_a_line_of_sizes_is_no_point(read):
    with pytest.raises(ScenarioError, match="x turns back at line 2"):
        read("200 0.01\n0 1\n0.01 2\n", 1, 2)


def test_rows_left_out_are_counted(read):
    said = r"3 of 5 rows: 1 headed as a total \(line 6\); 2 with an empty cell \(lines 2, 4\)"
    with pytest.warns(StickslipWarning, match=said):
        assert read("time,force\n0,\n1,2\n2,NA\n3,4\nTotal,6\n") == [[1, 3], [2, 4]]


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


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=4), st.sampled_from([".,", ",."])
)
def test_grouped_numerals_are_read_in_either_notation(cents, marks):
    cells = [f"{c / 100:,.2f}".translate(str.maketrans(".,", marks)) for c in cents]
    notation = Notation.of([cells], ";")
    assert [notation.value(cell) for cell in cells] == [c / 100 for c in cents]


@pytest.mark.parametrize(
    ("unit", "wanted", "size"),
    [
        ("ms^-1", "m/s", 1),
        ("cms-2", "m/s^2", 0.01),
        ("ms⁻¹", "", 1),
        ("mg", "m/s^2", 0.00980665),
        ("mg", "kg", 1e-6),
        ("lb", "N", 4.4482216),
        ("mNm", "N*m", 0.001),
    ],
)
def test_units_that_pint_alone_would_take_for_others(read, unit, wanted, size):
    assert read(f"time,force ({unit})\n0,1\n", units=("", wanted))[1] == [pytest.approx(size)]


@pytest.mark.parametrize(("unit", "wanted"), [("Grad", "rad"), ("dB", "1"), ("ton", "kg")])
def test_units_of_several_sizes_are_refused(read, unit, wanted):
    with pytest.raises(ScenarioError, match=unit):
        read(f"time,force ({unit})\n0,1\n", units=("", wanted))


def test_units_above_the_names_count_and_two_must_agree(read):
    assert read("ms,kN\ntime,force\n1,2\n", units=("s", "N")) == [[0.001], [2000]]
    with pytest.raises(ScenarioError, match="force has two units, N and kN"):
        read("time,force (N)\ns,kN\n1,2\n", units=("s", "N"))


def test_a_last_row_that_is_cut_short_is_left_out(read):
    with pytest.warns(StickslipWarning, match=r"1 cut short \(line 4\)"):
        assert read("time,force,load\n0,100,5\n1,200,5\n2,3") == [[0, 1], [100, 200]]


@pytest.mark.parametrize(
    "header",
    [
        "t,F {kN}",
        "t,F (kN) raw",
        "t,F / kN",
        "t,F..kN.",
        "t,F_kN",
        "t,F_kilonewtons",
        "t,F-kN",
        "t,F <kN>",
        "Time (s)  Axial force (kN)",
    ],
)
def test_a_column_by_number_keeps_its_unit(read, header):
    assert read(f"{header}\n0,1\n", 1, 2, ("s", "N")) == [[0], [1000]]


@pytest.mark.parametrize(
    ("text", "force"),
    [
        ("time;force\n0.5;1.000\n1;2.500\n", [1, 2.5]),
        ("time;force;load\n0;1.000;0.25\n1;2.500;3\n", [1, 2.5]),
        ("time;force;load\n0;1.000;1.000,5\n1;2.500;3\n", [1000, 2500]),
        ("time;force\n0;1.000\n1;2.500.000\n", [1000, 2500000]),
        ("time\tforce\n0\t1.000\n1\t2.500\n", [1, 2.5]),
        ("time;force\n0;1.000\n1;2.500\n", "semicolon"),
        ("time\tforce\n0\t950\n1\t1.050\n", "950 without decimals"),
        ("time\tforce\tload\n0\t1.000\t0,5\n", "comma in 0,5"),
    ],
)
def test_a_point_before_three_digits_may_set_off_thousands(read, text, force):
    if isinstance(force, list):
        assert read(text)[1] == force
    else:
        with pytest.raises(ScenarioError, match=f"{force}.* makes it ambiguous"):
            read(text)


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


@pytest.mark.parametrize(
    ("heading", "wanted", "size"),
    [
        ("T (C)", "K", 274.15),
        ("T (F)", "degC", -155 / 9),
        ("q (C)", "mC", 1000),
        ("T_degC", "K", 274.15),
        ("F_kip", "N", 4448.2216),
        ("F (KN)", "N", 1000),
        ("E_kJ", "J", 1000),
        ("v_mm_s", "m/s", 0.001),
        ("v_km_per_h", "m/s", 1 / 3.6),
    ],
)
def test_a_unit_is_converted_or_else_refused(read, heading, wanted, size):
    assert read(f"t,{heading}\n0,1\n", 1, 2, ("", wanted))[1] == [pytest.approx(size)]
    with pytest.raises(ScenarioError, match="y_unit"):
        read(f"t,{heading}\n0,1\n", 1, 2)


@pytest.mark.parametrize(
    "heading",
    [
        "Gap (mm) [A]",
        "F [kN] (A)",
        "a (g) [1]",
        "gap_mm (N)",
        "rateDegPerS",
        "distMmRaw",
        "rpmMotor",
    ],
)
def test_a_unit_within_a_heading_is_not_passed_over(read, heading):
    with pytest.raises(ScenarioError, match="may be"):
        read(f"t,{heading}\n0,1\n", 1, 2)


@pytest.mark.parametrize("heading", ["Force at 5 mm (N)", "Force (A) [N]", "F_min (N)", "MinForce"])
def test_a_remark_in_a_heading_is_no_rival_to_its_unit(read, heading):
    assert read(f"t,{heading}\n0,1\n", 1, 2)[1] == [1]


@pytest.mark.parametrize(("heading", "wanted"), [("x_rod", "m"), ("T_F", "K"), ("t_d", "s")])
def test_a_suffix_that_may_be_a_unit_of_the_wanted_kind_is_refused(read, heading, wanted):
    with pytest.raises(ScenarioError, match="may be a unit or part of the name"):
        read(f"t,{heading}\n0,1\n", "t", heading, ("", wanted))
    assert read(f"t,{heading} ({wanted})\n0,1\n", "t", heading, ("", wanted))[1] == [1]


@pytest.mark.parametrize(
    "text",
    [
        "A report,\n,\nt (ms),F (kN)\n0,1\n1,2\n",
        "t (ms),F (kN)\n0,1,\n1,2,\n",
        "t (ms),F (kN),note\n0,1\n1,2\n",
        "t (ms)  F (kN)\n------------\n0 1\n1 2\n",
        "t (ms),F (kN)\n# made by me today\n0,1\n1,2\n",
        "Units: ms, kN\nt,F\n0,1\n1,2\n",
        "# t F\n# units: ms kN\n0 1\n1 2\n",
        "Time-ms,ForceKN\n0,1\n1,2\n",
        "millis;Force,kN\n0;1\n1;2\n",
        "ms,kN\n0,1\n1,2\n",
    ],
)
def test_units_are_found_wherever_they_stand(read, text):
    assert read(text, 1, 2, ("s", "N")) == [[0, 0.001], [1000, 2000]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("t,F_kN_filtered\n0,1\n", "kN may be a unit"),
        ("t,F x1000\n0,1\n", "factor x1000"),
        ("Units: kN\nt,F\n0,1\n", "which columns are in kN"),
        ("A test of the load (kN)\n0,1\n", "which columns are in kN"),
        ("t,F\n0,5,1,5\n", "decimal commas"),
        ("t,F\n0,1\n1,2\n2,6\n\n1,3\n", "line 6 may be data"),
    ],
)
def test_what_cannot_be_placed_is_refused(read, text, cause):
    with pytest.raises(ScenarioError, match=cause):
        read(text, 1, 2, ("s", "N"))


def test_cases_may_be_called_as_statistics_are(read):
    assert read("time,force,case\n1,1,min\n2,2,mean\n3,3,max\n")[1] == [1, 2, 3]
    with pytest.raises(ScenarioError, match="its label 'mean'"):
        read("time,force,case\n1,1,low\n3,3,high\n2,2,mean\n")


@pytest.mark.parametrize(
    "text",
    [
        "Force in kN\ntime,force\n0,1\n1,2\n",
        "force [kN] against time\ntime,force\n0,1\n1,2\n",
        "Y_Unit_Label\tkN\ntime\tforce\n0\t1\n1\t2\n",
        "time,force\n0,1\n1,2\n# all forces in kN.\n",
        "time,force,unit\n0,1,kN\n1,2,kN\n",
    ],
)
def test_a_unit_outside_the_header_is_refused_unless_the_header_has_its_own(read, text):
    with pytest.raises(ScenarioError, match="which columns are in kN"):
        read(text, units=("s", "N"))
    headed = text.replace(",force", ",force (kN)").replace("\tforce", "\tforce (kN)")
    assert read(headed, units=("s", "N")) == [[0, 1], [1000, 2000]]


@pytest.mark.parametrize("note", ["Preload (kN): 5", "Preload 5 kN", "Lengths in mm", "Force in N"])
def test_a_note_that_changes_no_column_is_passed_over(read, note):
    assert read(f"{note}\ntime,force\n0,1\n1,2\n", units=("s", "N")) == [[0, 1], [1, 2]]


@pytest.mark.parametrize("second", ["# force time", "# time force_kN"])
def test_joined_files_must_have_one_header(read, second):
    text = "# time force\n0 1\n{}\n2 3\n"
    assert read(text.format("# time force"), units=("s", "N")) == [[0, 2], [1, 3]]
    with pytest.raises(ScenarioError, match="line 3 gives the columns another"):
        read(text.format(second), units=("s", "N"))


def test_t_after_a_mass_is_not_guessed(read):
    with pytest.raises(ScenarioError, match="tonnes or the time"):
        read("time,m (t)\n0,1\n1,2\n", y="m", units=("s", "kg"))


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


@pytest.mark.parametrize(
    "note", ["Range,5,kN", "Range,kN,5", "Load cell: 5 kN", "Clock: hh:mm", "From MS Excel"]
)
def test_the_unit_of_a_number_in_a_note_is_not_a_columns(read, note):
    assert read(f"{note}\ntime,force\n0,1\n1,2\n") == [[0, 1], [1, 2]]


@pytest.mark.parametrize("heading", ["F/1000", "F 1e3 N", "F, \u043a\u041d"])
def test_a_factor_or_a_foreign_unit_in_a_heading_is_refused(read, heading):
    with pytest.raises(ScenarioError, match=r"has the factor|no unit that is understood"):
        read(f"t;{heading}\n0;1\n1;2\n", 1, 2, units=("s", "N"))


def test_a_temperature_is_no_rival_of_the_time(read):
    assert read("T,t,F\n20,0,1\n21,1,2\n", "t", "F") == [[0, 1], [1, 2]]


def test_a_file_that_stops_within_a_number_loses_that_row(read):
    text = "time,force\n" + "".join(f"{t},{t / 1000:.3e}\n" for t in range(30)) + "30,4.5"
    with pytest.warns(StickslipWarning, match="1 cut short"):
        assert read(text)[0] == [*range(30)]
    assert read(f"{text}\n")[1][-1] == 4.5


@pytest.mark.parametrize("heading", [r"F / $\mathrm{kN}$", "\u529bkN"])
def test_a_unit_in_tex_or_without_a_space_is_converted(read, heading):
    assert read(f"t,{heading}\n0,1\n1,2\n", 1, 2, units=("s", "N"))[1] == [1000, 2000]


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


def test_commas_without_a_header_may_be_decimal_ones(read):
    with pytest.raises(ScenarioError, match=r"line 2 .* commas may be decimal"):
        read("0,0,1,5\n1,0,2,05\n", 1, 2)
    with pytest.warns(StickslipWarning, match="commas may be decimal"):
        assert read("0,1,5\n1,2,5\n", 1, 2) == [[0, 1], [1, 2]]
    for text in ("0,1\n1,2\n", "0,1,0.5\n1,2,5\n", "t,a,b\n0,1,5\n1,2,5\n"):
        assert read(text, 1, 2) == [[0, 1], [1, 2]]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        *[(f"t,{word}", "N") for word in ("ForcekN", "SumN", "loadUN", "counts")],
        *[(f"t,{word}", "s") for word in ("TIMEMS", "Sequence")],
        *[(f"t,{word}", "") for word in ("strainV", "xmm", 'x"', "Zeit Std")],
        ("t,xmm", "m"),
        ("t,n", "m"),
        ("", "m"),
        ("t,x,y (mm)", "m"),
        ("t,gyroDegPerSec", "rad/s"),
        ("X,CH1,Start,Increment,\nSequence,Volt,-6.0e-03,1.0e-05", ""),
        ("Rate,Units\n60,mm\nt,x", "m"),
        ("inDegrees=yes\nendheader\nt,q", "rad"),
        ("t,F\n# Kraft in Kilopond", "N"),
    ],
)
def test_text_that_is_passed_over_is_stated_if_a_column_has_no_unit(read, text, wanted):
    with pytest.warns(StickslipWarning, match="found no unit, and took .*file_unit"):
        assert read(f"{text}\n0,1.5\n1,2\n", 1, 2, ("", wanted)) == [[0, 1], [1.5, 2]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("header", "wanted"),
    [("", ""), ("# time,force", ""), ("sep=,\nt,x(t)", ""), ("Rig\nt (s),N", "N")],
)
def test_nothing_is_stated_if_nothing_is_in_doubt(read, header, wanted):
    assert read(f"{header}\n0,1.5\n1,2\n", 1, 2, ("", wanted)) == [[0, 1], [1.5, 2]]


@pytest.mark.parametrize("remark", ["in", "lengths in mm", "Dr. Miles"])
def test_a_remark_that_may_be_a_unit_is_stated(read, remark):
    with pytest.warns(StickslipWarning, match=f"'x' in m, passing over '{remark}'"):
        assert read(f"t,x,u\n0,1,{remark}\n", "t", "x", ("s", "m")) == [[0], [1]]


def test_tracks_and_rows_state_a_note_that_is_passed_over(tmp_path):
    (path := tmp_path / "a.csv").write_text("Weg in Zoll\nt (s),x\n0,1\n1,2\n")
    with pytest.warns(StickslipWarning, match="took 'x' in m, passing over 'Weg in Zoll'"):
        read_tracks(path, {"x": "m"})
    with pytest.warns(StickslipWarning, match="took 'x' in m, passing over 'Weg in Zoll'"):
        read_rows(path, ["t", "x"], {"t": "s", "x": "m"})


@pytest.mark.filterwarnings("error")
def test_a_scenario_may_give_the_units_of_a_file(tmp_path):
    (path := tmp_path / "a.csv").write_text('Lengths in mm\nt (ms),x"\n0,1\n500,2\n')
    curve = {"file": path.name, "x": 1, "y": 2, "x_unit": "s", "y_unit": "m", "y_file_unit": "inch"}
    read = read_curves({"c": curve}, tmp_path)["c"]
    assert [*read.x, *read.y] == pytest.approx([0, 0.5, 0.0254, 0.0508])
    with pytest.raises(ScenarioError, match="x is in ms, but x_file_unit is s"):
        read_curves({"c": {**curve, "x_file_unit": "s"}}, tmp_path)


@pytest.mark.parametrize(
    ("heading", "wanted", "size"),
    [
        ("Minuten", "s", 60),
        ("x_cm (m)", "m", 1),
        ("time micro seconds", "s", 1e-6),
        ("a (m/s**2)", "m/s^2", 1),
        ("Zeit in Stunden", "s", 3600),
        ("x (millimètres)", "m", 0.001),
        *[(word, "m", 1) for word in ("lift", "drum", "STRAIN", "xrms")],
        ("ForceN", "N", 1),
    ],
)
def test_a_word_is_told_from_a_unit(read, heading, wanted, size):
    assert read(f"t,{heading}\n0,1\n", 1, 2, ("", wanted))[1] == [pytest.approx(size)]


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


def test_factors_of_one_are_passed_over(read):
    assert read("Multiplier,1.0,1\ntime,force\n0,1\n1,2\n") == [[0, 1], [1, 2]]


def test_a_clock_that_cannot_be_in_seconds_needs_its_unit():
    ticks = [1_600_000_000_000, 1_600_000_000_500]
    with pytest.raises(ScenarioError, match="clock's unit"):
        read_tracks({"timestamp": ticks, "x": [1, 2]}, {"x": "m"})
    for times in ({"t (ms)": ticks}, {"t": [tick / 1000 for tick in ticks]}):
        (track,) = read_tracks({**times, "x": [1, 2]}, {"x": "m"})
        assert track.times[1] - track.times[0] == pytest.approx(0.5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "title", ["mass A", ",mass_B,", "Trial 2", "# 2024-05-01 10:11:12", "Date,1.5.2024"]
)
def test_a_label_hides_no_unit(tmp_path, title):
    (path := tmp_path / "a.csv").write_text(f"{title}\nt,x\n0,1\n1,2\n")
    assert read_tracks(path, {"x": "m"})[0].values["x"].tolist() == [1, 2]


@pytest.mark.parametrize("title", ["Beschleunigung G", "Gain 20", "0.001", "Trial 2, Zoll"])
def test_what_looks_like_a_label_may_hide_a_unit(tmp_path, title):
    (path := tmp_path / "a.csv").write_text(f"{title}\nt,a\n0,1\n1,2\n")
    with pytest.warns(StickslipWarning, match=f"passing over '{title}'"):
        read_tracks(path, {"a": "m/s^2"})


@pytest.mark.parametrize(
    ("heading", "units"),
    [("x (cm)", ("m", "m/s")), ("x_deg", ("rad", "rad/s")), ("x_cm", ("", ""))],
)
def test_a_rate_with_no_unit_beside_a_converted_column_is_stated(heading, units):
    with pytest.warns(StickslipWarning, match="took 'v' .*, passing over 'x"):
        read_tracks(
            {"t": [0, 1], heading: [1, 2], "v": [1, 1]}, dict(zip("xv", units, strict=True))
        )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("header", ["t (ms),x,v", "t,x (m),v", "t,F (kN),v", "t,x (m),v (cm/s)"])
def test_a_unit_of_another_kind_raises_no_doubt(header):
    read_tracks({name: [0, 1] for name in header.split(",")}, {"x": "m", "v": "m/s", "F": "N"})


def test_a_letter_that_would_change_a_column_is_no_label(tmp_path):
    (path := tmp_path / "a.csv").write_text("Kraft N\nt,F\n0,1\n1,2\n")
    with pytest.warns(StickslipWarning, match="took 'F' in kN, passing over 'Kraft N'"):
        read_tracks(path, {"F": "kN"})


def test_in_before_a_unit_is_a_word(read):
    text = "t in min,x in mm\n0,1\n1,2\n"
    for columns in (("t", "x"), (1, 2)):
        assert read(text, *columns, ("s", "m")) == [[0, 60], [0.001, 0.002]]
    assert read("t in s,v_in_s\n0,1\n", "t", "v", ("s", "m/s")) == [[0], [pytest.approx(0.0254)]]


@pytest.mark.parametrize("marker", ["-999", "-9999.0", "-999.25", "9999", "-99.9"])
def test_nines_far_from_a_curve_are_stated(read, marker):
    with pytest.warns(StickslipWarning, match=f"line 3, force is '{marker}'; if that marks"):
        read(f"time,force\n0,1\n1,{marker}\n2,3\n3,2\n")


def test_nines_far_from_tracks_or_rows_are_stated():
    x = [1, -9999, 3, 2]
    with pytest.warns(StickslipWarning, match="x is '-9999.*if that marks"):
        read_tracks({"t": [0, 1, 2, 3, 4], "x": [*x, None], "y": [1] * 5}, {"x": "m", "y": "m"})
    with pytest.warns(StickslipWarning, match="x is '-9999.*if that marks"):
        read_rows({"x": x}, ["x"])


def test_a_first_point_of_0_and_1_is_data_if_others_are_written_whole(read):
    assert read("0,1\n0.5,0.8\n1,0.6\n", 1, 2) == [[0, 0.5, 1], [1, 0.8, 0.6]]


@pytest.mark.filterwarnings("error")
def test_nines_near_a_curve_are_values(read):
    assert read("time,force\n0,1\n1,500\n2,900\n3,999\n")[1] == [1, 500, 900, 999]


@pytest.mark.parametrize(
    "heading", ["1000*F", "1000 \u00d7 F", "1000F", "10^3 F", "10³F", "F·10³", "100·F", "F 10⁻³"]
)
def test_a_factor_is_refused_on_either_side_of_the_name(read, heading):
    with pytest.raises(ScenarioError, match="has the factor"):
        read(f"t (s),{heading} (N)\n0,1\n1,2\n", 1, 2, ("s", "N"))


@pytest.mark.parametrize("heading", ["F10", "Channel 10", "100 Hz force", "Run 1 · force"])
def test_a_number_in_a_name_is_no_factor(read, heading):
    assert read(f"t (s),{heading} (N)\n0,1\n1,2\n", 1, 2, ("s", "N"))[1] == [1, 2]


@pytest.mark.parametrize("gap", ["", "\n"])
def test_a_sum_without_a_label_is_refused_though_its_terms_are_rounded(read, gap):
    body = "time,force\n" + "".join(f"{t},{1 / (t + 3):.3f}\n" for t in range(20))
    with pytest.raises(ScenarioError, match="the rows above it"):
        read(f"{body}{gap}190,{sum(1 / (t + 3) for t in range(20)):.6f}\n")
    assert read(f"{body}{gap}190,0.005\n")[0][-1] == 190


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


def test_points_that_cancel_are_no_sum(read):
    body = "".join(f"{t / 10},{t / 10}\n" for t in (-3, -2, -1, 0, 2, 3, 1))
    assert len(read(f"time,force\n{body}")[0]) == 7
