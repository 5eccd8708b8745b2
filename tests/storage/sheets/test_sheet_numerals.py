"""Numbers in each notation, and those that stand for no value."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stickslip import ScenarioError, StickslipWarning
from stickslip.storage.rows import read_rows
from stickslip.storage.sheets.numerals import Notation
from stickslip.storage.tracks import read_tracks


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


def test_one_numeral_with_both_marks_settles_the_others(read):
    assert read("time;force\n0,5;1.250,5\n1,125;12.000\n") == [[0.5, 1.125], [1250.5, 12000]]


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=4), st.sampled_from([".,", ",."])
)
def test_grouped_numerals_are_read_in_either_notation(cents, marks):
    cells = [f"{c / 100:,.2f}".translate(str.maketrans(".,", marks)) for c in cents]
    notation = Notation.of([cells], ";")
    assert [notation.value(cell) for cell in cells] == [c / 100 for c in cents]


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


def test_commas_without_a_header_may_be_decimal_ones(read):
    with pytest.raises(ScenarioError, match=r"line 2 .* commas may be decimal"):
        read("0,0,1,5\n1,0,2,05\n", 1, 2)
    with pytest.warns(StickslipWarning, match="commas may be decimal"):
        assert read("0,1,5\n1,2,5\n", 1, 2) == [[0, 1], [1, 2]]
    for text in ("0,1\n1,2\n", "0,1,0.5\n1,2,5\n", "t,a,b\n0,1,5\n1,2,5\n"):
        assert read(text, 1, 2) == [[0, 1], [1, 2]]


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


@pytest.mark.filterwarnings("error")
def test_nines_near_a_curve_are_values(read):
    assert read("time,force\n0,1\n1,500\n2,900\n3,999\n")[1] == [1, 500, 900, 999]
