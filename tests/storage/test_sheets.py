"""The one reader of tables, through the plainest of its users."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stickslip import ScenarioError
from stickslip.storage.numerals import Notation
from stickslip.storage.sheets import read_columns


@pytest.fixture
def read(tmp_path):
    def call(text, names=("time", "force")):
        (tmp_path / "a.csv").write_text(text, encoding="utf-8")
        return [column.tolist() for column in read_columns(tmp_path / "a.csv", names).values()]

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
        ("time,force\n0,1\n1,\n", "line 3, force is empty"),
        ("time (ms),force\n0,1\n", "'time .ms.' cannot be converted"),
        ('time,force\n0,"1,250"\n', "line 2, force is '1,250'.*ambiguous"),
        ("time;force\n0,5;1.250\n", "line 2, force is '1.250'.*ambiguous"),
    ],
)
def test_a_refusal_names_the_cause(read, text, cause):
    with pytest.raises(ScenarioError, match=rf"a\.csv: .*{cause}"):
        read(text)


def test_one_numeral_with_both_marks_settles_the_others(read):
    assert read("time;force\n0,5;1.250,5\n1,125;12.000\n") == [[0.5, 1.125], [1250.5, 12000]]


def test_a_heading_named_in_full_is_read_as_written(read):
    assert read("time (ms),force\n20,1\n", ["time (ms)"]) == [[20]]


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=4), st.sampled_from([".,", ",."])
)
def test_grouped_numerals_are_read_in_either_notation(cents, marks):
    cells = [f"{c / 100:,.2f}".translate(str.maketrans(".,", marks)) for c in cents]
    notation = Notation.of(cells, ";")
    assert [notation.value(cell) for cell in cells] == [c / 100 for c in cents]
