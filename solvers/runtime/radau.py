"""The coefficients and the memory of the kernel's implicit method, Radau IIA."""

from functools import cache
from typing import Any

import numpy as np
from numpy.polynomial import legendre

from ...core.motion import Floats
from ..kernel.constants import MAX_STIFF_STATES, PADDED, STAGES
from ..kernel.steps import Collocation
from .library import Arena


def new_collocation(arena: Arena, states: int, blocks: int) -> Any:
    """Room for the stages of a group of up to so many states."""
    n = min(states, MAX_STIFF_STATES)
    names = ("start", "slope", "rate_noise", "noise", "tolerance")
    vectors = {name: arena.floats(n * blocks) for name in names}
    stages = ("stages", "rates", "change", "guess")
    return arena.new(
        Collocation,
        capacity=n,
        jacobian=arena.floats(n * n),
        factors=arena.floats(STAGES * n * n),
        pivots=arena.ints(n),
        vector=arena.floats((n + 1) * PADDED),
        **vectors,
        **{name: arena.floats(STAGES * n * blocks) for name in stages},
        **_coefficients(),
    )


@cache
def _coefficients() -> dict[str, Floats]:
    """The nodes, the matrix that differentiates on them, and its diagonal form.

    In that form Newton's method needs only small systems (Hairer and Wanner, Solving ODEs II,
    IV.8). It lists the complex pairs' real parts, their imaginary parts, and the real eigenvalue.
    """
    roots = legendre.legroots([0] * (STAGES - 1) + [-1, 1])
    nodes = np.concatenate([[0.0], (1 + np.sort(roots)[:-1]) / 2, [1.0]])
    gaps = nodes[:, None] - nodes + np.eye(STAGES + 1)
    weights = 1 / gaps.prod(axis=1)
    matrix = weights / weights[:, None] / gaps
    np.fill_diagonal(matrix, 0.0)
    np.fill_diagonal(matrix, -matrix.sum(axis=1))
    differences = matrix[1:, 1:]

    values, vectors = np.linalg.eig(differences)
    real, *pairs = np.argsort(values.imag)[STAGES // 2 :]
    basis = np.column_stack([vectors[:, pairs].real, vectors[:, pairs].imag, vectors[:, real].real])
    return {
        "nodes": nodes,
        "differences": _columns(differences),
        "eigenvalues": np.array([*values[pairs].real, *-values[pairs].imag, values[real].real]),
        "from_modes": _columns(basis),
        "to_modes": _columns(np.linalg.inv(basis)),
    }


def _columns(matrix: Floats) -> Floats:
    return np.ascontiguousarray(np.pad(matrix.T, ((0, 0), (0, PADDED - STAGES))))
