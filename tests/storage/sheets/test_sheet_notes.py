"""What a table says of its units outside its headings."""

import pytest

from stickslip import ScenarioError, StickslipWarning
from stickslip.storage.rows import read_rows
from stickslip.storage.tracks import read_tracks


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


@pytest.mark.parametrize(
    "note", ["Range,5,kN", "Range,kN,5", "Load cell: 5 kN", "Clock: hh:mm", "From MS Excel"]
)
def test_the_unit_of_a_number_in_a_note_is_not_a_columns(read, note):
    assert read(f"{note}\ntime,force\n0,1\n1,2\n") == [[0, 1], [1, 2]]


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
        ("inDegrees=no\nendheader\nt,q", "rad"),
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


def test_factors_of_one_are_passed_over(read):
    assert read("Multiplier,1.0,1\ntime,force\n0,1\n1,2\n") == [[0, 1], [1, 2]]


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
    [("x (cm)", ("m", "m/s")), ("x_deg", ("rad", "rad/s")), ("x_mm", ("", ""))],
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


@pytest.mark.parametrize(
    ("note", "unit"), [("Y_Unit_Label\tg\t", "m/s^2"), ("inDegrees=yes", "rad")]
)
def test_a_key_that_names_a_unit_is_refused_with_its_line(read, note, unit):
    with pytest.raises(ScenarioError, match=note[:9]):
        read(f"{note}\nendheader\ntime (s)\tforce\n0\t1\n1\t2\n", units=("s", unit))


def test_the_preamble_of_octave_and_plain_words_raise_no_doubt(read, recwarn):
    preamble = "# Created by Octave 8.4.0\n# name: d\n# type: matrix\n# rows: 2\n# columns: 2\n"
    for head in (preamble, "time ground_motion\n"):
        assert read(f"{head} 0 1.5\n 1 2.5\n", 1, 2) == [[0, 1], [1.5, 2.5]]
    assert not recwarn


def test_a_prefix_is_not_trusted_where_case_is_lost(read):
    with pytest.raises(ScenarioError, match="milli or mega"):
        read("TIME_MS,FORCE_MN\n0,1\n5,2\n", 1, 2, ("s", "N"))
    assert read("t (s),F (MN)\n0,1\n5,2\n", 1, 2, ("s", "N"))[1] == [1e6, 2e6]


@pytest.mark.parametrize(
    "text",
    [
        "t,x,,all lengths in mm\n0,1,,\n1,2,,\n",
        "t,x,,Units:,mm\n0,1,,,\n1,2,,,\n",
        "t,x,,\n0,1,,\n1,2,,x is in mm\n",
        "x is in mm,,t,x\n,,0,1\n,,1,2\n",
    ],
)
def test_a_unit_in_the_margin_is_refused(read, tmp_path, text):
    for call in (
        lambda: read(text, "t", "x"),
        lambda: read(text, "t", "x", ("s", "m")),
        lambda: read_tracks(tmp_path / "a.csv", {"x": "m"}),
        lambda: read_rows(tmp_path / "a.csv", ["t", "x"], {"x": "m"}),
    ):
        with pytest.raises(ScenarioError, match="which columns are in mm"):
            call()


@pytest.mark.parametrize(
    ("text", "y"),
    [
        ("t,x,y,z (mm)\n0,1,0,0", "x"),
        ("t,Fx,Fz [kN]\n0,1,0", "Fx"),
        ("t,x,all lengths in mm\n0,1,", "x"),
        ("t,x,note\n0,1,x is in mm", "x"),
    ],
)
def test_a_unit_that_a_curve_may_share_is_stated(read, text, y):
    with pytest.warns(StickslipWarning, match=f"'{y}' as it is, passing over"):
        assert read(f"{text}\n", "t", y) == [[0], [1]]


@pytest.mark.filterwarnings("error")
def test_the_unit_of_another_quantity_is_not_a_curves(read):
    assert read("t,x_1,F (kN)\n0,1,2\n", "t", "x_1") == [[0], [1]]
