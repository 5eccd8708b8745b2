"""The motion within one step, as a polynomial that can be searched for events."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.integrate import DenseOutput

from ....core.motion import Floats

HIGHEST_DEGREE = 11

EPSILON = float(np.finfo(float).eps)


class Polynomial(DenseOutput):  # type: ignore[misc]
    """`coefficients` has a row for each power of ``t - t_old`` and a column for each state."""

    def __init__(self, t_old: float, t: float, coefficients: Floats) -> None:
        super().__init__(t_old, t)
        self.coefficients = coefficients

    def _call_impl(self, t: Floats) -> Floats:
        return np.asarray(np.polynomial.polynomial.polyval(t - self.t_old, self.coefficients))


def hermite(
    h: float, nodes: tuple[float, ...], states: Sequence[Floats], rates: Sequence[Floats]
) -> Floats:
    """The coefficients of the polynomial that has these states and rates at the `nodes`.

    Nodes are in units of the step `h`. The first is its start, 0, and the last its end, 1.
    """
    if len(nodes) == 2:
        return _cubic(h, states, rates)
    # With the tangent taken off, rounding errors scale with the curvature and not with the state.
    column, weights, powers = _basis(nodes[1:])
    points = np.array([states[1:], rates[1:]])
    points[0] -= states[0]
    points[0] /= h
    points[0] -= column * rates[0]
    points[1] -= rates[0]
    curve = weights @ points.reshape(len(weights), -1)
    curve[-1] += points[0, -1] - curve.sum(axis=0)  # meet the end of the step to rounding
    return np.concatenate(((states[0], rates[0]), curve / h**powers))


def lagrange(h: float, nodes: tuple[float, ...], states: Sequence[Floats]) -> Floats:
    """Like `hermite`, from the states alone."""
    powers = np.arange(1.0, len(nodes))
    changes = np.array(states[1:]) - states[0]
    curve = np.linalg.solve(np.power.outer(nodes[1:], powers), changes)
    return np.concatenate(([states[0]], curve / h ** powers[:, None]))


def is_smooth(times: Sequence[float], states: Sequence[Floats]) -> bool:
    """Whether the polynomial through these points, in order of time, can be trusted between them.

    It cannot if a state's highest difference is larger than all of its first differences, as when
    it alternates from step to step. `times` are in units of the step.
    """
    at, values = np.array(times)[:, None], np.array(states)
    first = highest = np.diff(values, axis=0) / np.diff(at, axis=0)
    for k in range(2, len(at)):
        highest = k * np.diff(highest, axis=0) / (at[k:] - at[:-k])
    rounding = 2 ** len(at) * EPSILON * np.abs(values).max(axis=0)
    return bool((np.abs(highest) <= np.abs(first).max(axis=0) + rounding).all())


def _cubic(h: float, states: Sequence[Floats], rates: Sequence[Floats]) -> Floats:
    """The commonest case, in place and in closed form."""
    coefficients = np.empty((4, len(states[0])))
    coefficients[0], coefficients[1], square, cube = states[0], rates[0], *coefficients[2:]
    np.subtract(states[1], states[0], out=square)
    square /= h
    square -= rates[0]  # by how much the mean rate exceeds the first
    np.subtract(rates[1], rates[0], out=cube)
    cube -= square
    cube -= square
    square -= cube
    square /= h
    cube /= h
    cube /= h
    return coefficients


@lru_cache(maxsize=64)
def _basis(nodes: tuple[float, ...]) -> tuple[Floats, Floats, Floats]:
    """The nodes as a column, the inverse of their confluent Vandermonde matrix, and powers of h."""
    column, powers = np.array(nodes)[:, None], np.arange(2.0, 2 * len(nodes) + 2)
    matrix = np.concatenate((column**powers, powers * column ** (powers - 1)))
    return column, np.asarray(np.linalg.inv(matrix), float), powers[:, None] - 1
