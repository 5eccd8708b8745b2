"""How far a set of steady states reaches, as that of a block which friction holds."""

from functools import lru_cache

import numpy as np
from scipy.optimize import minimize

from ...core.motion import Floats
from .balance import ROUNDING, State
from .newton import equilibrated, newton, null_space
from .spectrum import family

FAR = 1e6
"""A set that reaches this many times as far as its margins suggest has no end."""


def extent(state: State) -> Floats:
    """The least and the greatest value of each state in the set. NaN where it was not found."""
    bounds = np.column_stack([state.states, state.states])
    if moving := np.flatnonzero(family(state).any(axis=1)).tolist():
        start = _off_centre(state)
        bounds[moving] = [[_farthest(start, index, way) for way in (-1, 1)] for index in moving]
    return bounds


def _off_centre(state: State) -> State:
    """Another state of the set, since in the middle of a friction cone its margin has no slope."""
    null = null_space(state.jacobian[:, : len(state.unknowns)])
    shift = null @ np.random.default_rng(0).uniform(1, 2, null.shape[1])
    for size in np.logspace(-30, 30, 121):
        other = state.balance.at(state.unknowns + size * shift, state.values)
        if (np.abs(other.margins - state.margins) > np.abs(state.margins) / 100).any():
            found = newton(other)
            return found if found and not found.violated else state
    return state


def _farthest(state: State, index: int, way: int) -> float:
    """Maximise one state subject to the balance and its margins, in scaled unknowns."""
    count, equations = len(state.unknowns), state.balance.rows
    if not (state.margin_jacobian[:, :count] @ null_space(state.jacobian[:, :count])).any():
        return way * np.inf
    rows, columns = equilibrated(state.table[:, 2 : 2 + count])
    size = np.abs(rows * state.sizes)[equations:].max() or 1.0
    rows, columns = rows / size, columns * size
    # The solver needs equations that are independent.
    mixing, sizes, _ = np.linalg.svd(rows[:equations, None] * state.jacobian[:, :count] * columns)
    mixing = mixing[:, : (sizes > ROUNDING).sum()].T * rows[:equations]

    @lru_cache(maxsize=1)
    def at(*shift: float) -> State:
        return state.balance.at(state.unknowns + columns * shift, state.values)

    constraints = [
        {
            "type": "eq",
            "fun": lambda x: mixing @ at(*x).residual,
            "jac": lambda x: mixing @ at(*x).jacobian[:, :count] * columns,
        },
        {
            "type": "ineq",
            "fun": lambda x: rows[equations:] * at(*x).margins,
            "jac": lambda x: rows[equations:, None] * at(*x).margin_jacobian[:, :count] * columns,
        },
    ]
    slope = -way * np.eye(count)[index]
    found = minimize(
        lambda x: (slope @ x, slope),
        np.zeros(count),
        jac=True,
        method="SLSQP",
        bounds=[(-FAR, FAR)] * count,
        constraints=constraints[0 if len(mixing) else 1 :],
        options={"ftol": ROUNDING, "maxiter": 200},
    )
    if abs(found.x[index]) > FAR / 2:
        return way * np.inf
    edge = newton(at(*found.x)) if found.success else None
    return float(edge.unknowns[index]) if edge else np.nan
