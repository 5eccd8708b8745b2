import math

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from stickslip import ScenarioError
from stickslip.core.expressions import MAX_LENGTH, MAX_NESTING, parse, parse_condition

x = sympy.Symbol("x", real=True)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-x^2", -9),
        ("2*x^2 + 1", 19),
        ("2^x^2", 512),
        ("12/x/2*5", 10),
        ("1 - x - 1", -3),
        ("\N{MINUS SIGN}x", -3),
        ("x  # the first term\n + 1", 4),
        ("1_000*x + .5 + 1e-1", 3000.6),
        ("hypot(x, 4) + min(x, 1, 2) + abs(-x) + 7 % x", 10),
        ("1 if 0 < x <= 2 else 5", 5),
        ("Piecewise((1, (x > 4) | (x < 0)), (2, x > 1 and not x > 5), (3, True))", 2),
        ("cos(pi*x)", -1),
    ],
)
def test_arithmetic(text, value):
    assert float(parse(text, ["x"]).subs(x, 3)) == pytest.approx(value, rel=1e-15)


def test_fractions_are_exact():
    assert parse("x**(3/2)", ["x"]).exp == sympy.Rational(3, 2)


@pytest.mark.parametrize(
    "name", ["S", "E", "I", "N", "gamma", "lambda", "pi", "sin", "in", "if", "\N{MICRO SIGN}", "_0"]
)
def test_any_identifier_is_the_users_own(name):
    assert parse(f"2*{name}", [name]) == 2 * sympy.Symbol(name, real=True)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_no_digit_of_a_number_is_lost(value):
    expr = parse(repr(value), [])
    assert float(expr) == value
    assert sympy.lambdify([], expr, "math")() == value


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("9**9**9", "above 1.8e308"),
        ("exp(10**9*log(2))", "above 1.8e308"),
        ("9" * 5000, "above 1.8e308"),
        ("((2*x)**1000)**1000", "power is above"),
        ("(" * 500 + "x" + ")" * 500, "levels"),
        ("sin(" * (MAX_NESTING + 1) + "x" + ")" * (MAX_NESTING + 1), "nested"),
        ("x+" * MAX_LENGTH + "x", "longer"),
        ("1/0", "no real value"),
        ("sqrt(-1)", "no real value"),
        ("2x", "write 2\\*x"),
        ("x(1 + x)", "write x\\*"),
        ("xx", "Did you mean x"),
        ("sinn(x)", "Did you mean sin"),
        ("atan2(x)", "takes 2"),
        ("x > 0", "a condition stands for a number"),
        ("1 if (1 if x > 0 else x) > 0 else 2", "holds a choice"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(ScenarioError, match=f"^flow.x = .*{cause}"):
        parse(text, ["x"], place="flow.x")


@pytest.mark.parametrize(
    "text", ["open('made', 'w')", "x.__class__", "[x][0]", "(lambda: x)()", "(x := 1)", "'x'"]
)
def test_nothing_is_run(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ScenarioError):
        parse(text, ["x"])
    assert not list(tmp_path.iterdir())


def test_long_sums_are_not_nesting():
    assert parse("+".join(["x"] * 500), ["x"]) == 500 * x


def test_a_condition_must_compare():
    assert parse_condition("Abs(x) <= pi", ["x"]).subs(x, -math.e)
    with pytest.raises(ScenarioError, match="write a comparison"):
        parse_condition("x", ["x"])


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from([*"x209.e+-*/^(),<%é\0", "sqrt(", " if ", " else ", "Max("])))
def test_any_text_is_read_or_refused_in_one_line(pieces):
    try:
        outcome = parse("".join(pieces), ["x"])
    except ScenarioError as error:
        outcome = str(error)
    assert isinstance(outcome, sympy.Expr) or "\n" not in outcome
