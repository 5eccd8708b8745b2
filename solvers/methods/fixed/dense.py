"""The motion within one step, as a polynomial that can be searched for events."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import numpy as np
import sympy
from scipy.integrate import DenseOutput

from ....core.motion import Floats

MOST_POINTS = 6
"""Hermite interpolation through these gives degree 11."""


class Point(NamedTuple):
    """A state and its rate."""

    y: Floats
    rate: Floats


class Polynomial(DenseOutput):  # type: ignore[misc]
    """`coefficients` has a row for each power of ``t - t_old`` and a column for each state."""

    def __init__(self, t_old: float, t: float, coefficients: Floats) -> None:
        super().__init__(t_old, t)
        self.coefficients = coefficients

    def _call_impl(self, t: Floats) -> Floats:
        return np.asarray(np.polynomial.polynomial.polyval(t - self.t_old, self.coefficients))


def hermite(h: float, start: Point, others: Sequence[Point], *, inside: bool) -> Floats:
    """The coefficients of the polynomial that matches every point's state and rate.

    The last of `others` ends the step. The rest come in order of time: evenly spaced `inside` the
    step, or else at the starts of the equal steps before it.
    """
    if len(others) == 1:
        return _cubic(h, start, others[0])
    # With the tangent taken off, rounding errors scale with the curvature and not with the state.
    nodes, weights, powers = _basis(len(others), inside)
    points = np.array(others)
    points[:, 0] -= start.y
    points[:, 0] /= h
    points[:, 0] -= nodes * start.rate
    points[:, 1] -= start.rate
    curve = weights @ points.reshape(len(weights), -1)
    curve[-1] += points[-1, 0] - curve.sum(axis=0)  # meet the end of the step to rounding
    return np.concatenate((start, curve / h**powers))


def _cubic(h: float, start: Point, end: Point) -> Floats:
    """The commonest case, in place and in closed form."""
    coefficients = np.empty((4, len(start.y)))
    coefficients[0], coefficients[1], square, cube = *start, *coefficients[2:]
    np.subtract(end.y, start.y, out=square)
    square /= h
    square -= start.rate  # by how much the mean rate exceeds the first
    np.subtract(end.rate, start.rate, out=cube)
    cube -= square
    cube -= square
    square -= cube
    square /= h
    cube /= h
    cube /= h
    return coefficients


@cache
def _basis(count: int, inside: bool) -> tuple[Floats, Floats, Floats]:
    """Nodes in units of the step, the inverse of their confluent Vandermonde matrix, and powers."""
    if inside:
        nodes = [Fraction(k + 1, count) for k in range(count)]
    else:
        nodes = [*map(Fraction, range(1 - count, 0)), Fraction(1)]
    powers = range(2, 2 * count + 2)
    rows = [
        row
        for node in nodes
        for row in ([node**p for p in powers], [p * node ** (p - 1) for p in powers])
    ]
    inverse = np.array(sympy.Matrix(rows).inv(), dtype=float)  # exact, as it is ill-conditioned
    return np.array(nodes, dtype=float)[:, None], inverse, np.array(powers)[:, None] - 1.0
