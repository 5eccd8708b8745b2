"""Newton's method for a balance, scaled so that no unit changes a step."""

import numpy as np

from ...core.motion import Floats
from .balance import ROUNDING, State

ITERATIONS, HALVINGS = 100, 20


def equilibrated(matrix: Floats) -> tuple[Floats, Floats]:
    """Factors for the rows and the columns that bring the entries near 1.

    They minimise the squared logarithms of the entries that are not zero (Curtis and Reid, 1972),
    so the scaled matrix is the same in all units. Each row's largest entry is then made 1.
    """
    present = matrix != 0
    logs = np.log(np.abs(matrix), out=np.zeros(matrix.shape), where=present)
    shares = present / np.maximum(present.sum(axis=1, keepdims=True), 1)
    laplacian = np.diag(present.sum(axis=0)) - present.T @ shares
    target = shares.T @ logs.sum(axis=1) - logs.sum(axis=0)
    columns = np.exp(np.linalg.lstsq(laplacian, target, rcond=1e-10)[0])
    largest = np.abs(matrix * columns).max(axis=1)
    return 1 / np.where(largest > 0, largest, 1), columns


def null_space(matrix: Floats) -> Floats:
    """Columns that span the vectors which the matrix takes to zero, but for rounding."""
    rows, columns = equilibrated(matrix)
    _, sizes, basis = np.linalg.svd(rows[:, None] * matrix * columns)
    null = basis[(sizes > ROUNDING).sum() :].T
    return np.asarray(columns[:, None] * np.where(np.abs(null) > ROUNDING, null, 0))


def newton(
    state: State, normal: Floats | None = None, iterations: int = ITERATIONS
) -> State | None:
    """The balanced state that damped steps reach, if any.

    With `normal`, the free parameters are unknown too, and each step is perpendicular to it. Steps
    are those of least squares, since stuck bodies have whole sets of steady states.
    """
    count, first = len(state.unknowns), np.append(state.unknowns, state.values)
    for _ in range(iterations):
        if not state.finite:
            return None
        if state.balanced:
            return state
        matrix = (
            state.jacobian[:, :count] if normal is None else np.vstack([state.jacobian, normal])
        )
        rows, columns = equilibrated(matrix)
        inverse = np.linalg.pinv(rows[:, None] * matrix * columns, rtol=ROUNDING) * rows
        inverse = inverse[:, : state.balance.rows]
        inverse[~matrix.any(axis=0)] = 0  # or rounding would move a state that acts on nothing
        step = -inverse @ state.residual
        # What should be zero is left as rounding of the rest, and would never count as balanced.
        sizes = [first[: len(step)] / columns, step, state.unknowns / columns[:count]]
        ahead = _moved(state, columns * step)
        noise = np.abs(ahead.unknowns / columns[:count]) < ROUNDING * np.abs(np.hstack(sizes)).max()
        if noise.any():
            clean = state.balance.at(np.where(noise, 0.0, ahead.unknowns), ahead.values)
            ahead = clean if clean.balanced else ahead
        # The natural test of monotonicity (Deuflhard, 2004): the next step would be shorter.
        for share in 0.5 ** np.arange(HALVINGS):
            if share < 1:
                ahead = _moved(state, share * columns * step)
            shorter = ahead.finite and _length(inverse @ ahead.residual) < (
                1 - share / 4
            ) * _length(step)
            if shorter or ahead.balanced:
                break
        else:
            return None
        state = ahead
    return state if state.balanced else None


def correction(state: State, residual: Floats) -> Floats:
    """The least change of the unknowns that would remove this residual of linear equations."""
    matrix = state.jacobian[:, : len(state.unknowns)]
    rows, columns = equilibrated(matrix)
    scaled = rows[:, None] * matrix * columns
    return np.asarray(-columns * np.linalg.lstsq(scaled, rows * residual, rcond=ROUNDING)[0])


def nonlinearity(state: State, shift: Floats, values: Floats | None = None) -> float:
    """By what share the Jacobian changes along a shift of the unknowns (Kantorovich's measure).

    The free parameters meanwhile go to `values`, if those are given.
    """
    other = state.balance.at(state.unknowns + shift, state.values if values is None else values)
    count = len(shift)
    change = (other.jacobian - state.jacobian)[:, :count] @ shift
    if not np.isfinite(change).all():
        return np.inf
    if not change.any():
        return 0.0
    columns = equilibrated(state.jacobian[:, :count])[1]
    return _length(correction(state, change) / columns) / _length(shift / columns)


def is_multiple(state: State) -> bool:
    """Whether the root is a multiple one, which Newton's method only approaches.

    Over half of the next step, the Jacobian then changes by a quarter or more, and else hardly.
    """
    return 1 / 8 < nonlinearity(state, correction(state, state.residual) / 2) < np.inf


def _length(vector: Floats) -> float:
    return float(np.abs(vector).max())


def _moved(state: State, change: Floats) -> State:
    count = len(state.unknowns)
    values = state.values + change[count:] if len(change) > count else state.values
    return state.balance.at(state.unknowns + change[:count], values)
