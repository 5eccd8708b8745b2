"""A ball must hold the value of its expression at every point of the balls that went in."""

from functools import cache

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from stickslip.audit.balls import Ball, program

x, y = sympy.symbols("x y", real=True)
EXPRESSIONS = (
    x * y - 3 * x**2 + y**3,
    sympy.sqrt(x**2 + y**2) / (1 + x**4),
    sympy.sin(x * y) * sympy.exp(-y) + sympy.tanh(5 * x) - sympy.erf(y),
    sympy.sign(x) * sympy.Abs(y) + sympy.floor(x + y) + sympy.Heaviside(x - y),
    sympy.Max(x, y, 0.5) - sympy.Min(x, -y),
    sympy.Piecewise((x, (x > y) & ~(y >= 1)), (-1, (x <= -1) | sympy.Eq(y, 0)), (y**2, True)),
)


@cache
def exact(expr):
    return sympy.lambdify((x, y), expr, "math")


def within(bound):
    return st.integers(-1000, 1000).map(lambda i: bound * i / 1000)


@pytest.mark.parametrize("expr", EXPRESSIONS, ids=range(len(EXPRESSIONS)))
@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.tuples(within(2), within(2)), st.tuples(within(0.3), within(0.3)))
def test_enclosure(expr, centre, offset):
    balls = [Ball(np.array([c]), np.array([abs(d)])) for c, d in zip(centre, offset, strict=True)]
    (ball,) = program([expr])(dict(zip("xy", balls, strict=True)))
    value = exact(expr)(*np.add(centre, offset).tolist())
    assert abs(value - ball.mid) <= ball.rad + 1e-12
    (plain,) = program([expr])(dict(zip("xy", centre, strict=True)), plain=True)
    assert plain == pytest.approx(exact(expr)(*centre))


def test_a_function_that_is_not_known_breaks_no_law():
    (ball,) = program([sympy.Function("mystery")(x)])({"x": Ball(np.ones(1), np.zeros(1))})
    assert np.isnan(ball.mid)
    assert not ball.nonzero
