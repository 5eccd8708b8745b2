"""The dense output of any `OdeSolver`, as a polynomial in the time since the step began."""

from functools import cache
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial, chebyshev

from ...core.motion import Floats
from .fixed import dense as fixed

SMALLEST_POWER = 1e-200
"""Of a step's length. Very short first steps get a lower degree, lest coefficients overflow."""


def polynomial(dense: Any, start: Floats, degree: int) -> Floats:
    """The coefficients, lowest power first, of a dense output that has at most this degree."""
    if isinstance(dense, fixed.Polynomial):
        return dense.coefficients
    length = dense.t - dense.t_old
    while length**degree < SMALLEST_POWER and degree > 1:
        degree -= 1
    nodes, to_chebyshev, to_powers, powers = _interpolation(degree)
    if type(dense).__name__ == "RkDenseOutput" and dense.Q.shape[1] == degree:
        # RK23 and RK45 hold it already, as start + length * Q @ (s, s^2, ...) at the share s.
        return np.concatenate([start[None], dense.Q.T * length ** -powers[:-1]])
    changes = dense(dense.t_old + length * nodes).T - start
    # One matrix for both changes of basis would lose up to eight digits.
    coefficients = to_powers @ (to_chebyshev @ changes) * length**-powers
    coefficients[0] = start
    return np.asarray(coefficients)


@cache
def _interpolation(degree: int) -> tuple[Floats, Floats, Floats, Floats]:
    points = chebyshev.chebpts2(degree + 1)
    to_chebyshev = np.linalg.inv(chebyshev.chebvander(points, degree))[:, 1:].astype(float)
    to_powers = np.zeros((degree + 1, degree + 1))
    for k in range(degree + 1):
        to_powers[: k + 1, k] = Chebyshev.basis(k, domain=[0, 1]).convert(kind=Polynomial).coef
    return (points[1:] + 1) / 2, to_chebyshev, to_powers, np.arange(degree + 1.0)[:, None]
