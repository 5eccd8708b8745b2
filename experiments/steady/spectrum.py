"""The eigenvalues and modes of small motions about a steady state, with its contacts kept.

The linearised equations are z' = A z + B f and 0 = C z + D f. A row without f, such as a gap, is
differentiated until f appears in it, and each time restricts z. What is left is an ordinary
eigenproblem on the motions that the contacts allow.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from ...core.motion import Floats
from .balance import ROUNDING, State
from .newton import equilibrated, null_space
from .regimes import STUCK

Complex: TypeAlias = NDArray[np.complex128]


@dataclass(frozen=True)
class Spectrum:
    """The eigenvalues, least stable first, with a row of `shapes` for each.

    Attributes
    ----------
    errors
        Bounds on their rounding errors.
    trivial
        The zeros that only shift the state within a set of steady states.
    repelled
        Whether a switch holds the state, but drives it away from either side.
    """

    values: Complex
    shapes: Complex
    errors: Floats
    trivial: NDArray[np.bool_]
    repelled: bool

    @property
    def unstable(self) -> int:
        """How many disturbances grow."""
        return int((self.values.real > self.errors).sum()) + self.repelled

    @property
    def stability(self) -> str:
        """``stable``, ``unstable``, or ``neutral`` where the eigenvalues cannot tell."""
        if self.unstable:
            return "unstable"
        return "stable" if (self.trivial | (self.values.real < -self.errors)).all() else "neutral"

    @property
    def leading(self) -> complex:
        """The least stable eigenvalue that is not trivial; NaN if there is none."""
        return complex(next(iter(self.values[~self.trivial]), complex(np.nan, np.nan)))


def spectrum(state: State) -> Spectrum:
    size = state.balance.size
    matrix, restrictions, repelled = _linearised(state)
    # In scaled states, an orthonormal basis of the allowed motions mixes no unlike sizes.
    scale = np.ones(size)
    basis = np.eye(size)
    if len(restrictions):
        scale = equilibrated(np.vstack([matrix, restrictions]))[1]
        basis = np.linalg.qr(null_space(restrictions) / scale[:, None])[0]
        basis[np.abs(basis) < ROUNDING] = 0
    scaled = matrix * scale / scale[:, None]
    reduced = basis.T @ scaled @ basis
    reduced[np.abs(reduced) < ROUNDING * (np.abs(basis.T) @ np.abs(scaled) @ np.abs(basis))] = 0
    if not len(reduced):
        none = np.empty(0)
        return Spectrum(
            none.astype(complex), np.empty((0, size), complex), none, none > 0, repelled
        )
    reduced, balancing = linalg.matrix_balance(reduced, permute=False)
    values, left, right = linalg.eig(reduced, left=True)
    # LAPACK's bound. That of a double eigenvalue is the root of the rounding error, not infinite.
    condition = np.abs((left.conj() * right).sum(axis=0)).clip(np.sqrt(ROUNDING))
    errors = ROUNDING / 100 * np.abs(reduced).sum(axis=0).max() / condition
    trivial = np.argsort(np.argsort(np.abs(values))) < family(state).shape[1]
    values = np.where(trivial, 0, np.where(np.abs(values.real) > errors, values, 1j * values.imag))
    order = np.lexsort((-values.imag, np.abs(values.imag), -values.real))
    right = np.where(np.abs(right) > ROUNDING, right, 0)
    shapes = scale[:, None] * (basis @ balancing @ right)
    terms = scale[:, None] * (np.abs(basis) @ balancing @ np.abs(right))
    shapes = np.where(np.abs(shapes) > ROUNDING * terms, shapes, 0).T.astype(complex)
    return Spectrum(values[order], shapes[order], errors[order], trivial[order], repelled)


def family(state: State) -> Floats:
    """Columns that span the shifts of the states to other steady states nearby.

    Only sticking, a constraint on speeds or a free drift makes such a set. Any other zero
    eigenvalue is that of a bifurcation, and counts against stability.
    """
    balance, size = state.balance, state.balance.size
    pairs = zip(balance.declaration.elements, balance.regime.statuses, strict=True)
    held = any(
        own.indicator == (0,) and own.contact.load is None
        if own.role == "normal"
        else status == STUCK
        for own, status in pairs
    )
    if not (held or len(balance.unknowns) > balance.rows):
        return np.empty((size, 0))
    jacobian = state.jacobian[:, : len(state.unknowns)]
    scale = equilibrated(jacobian)[1][:size, None]
    shifts = null_space(jacobian)[:size] / scale
    directions, sizes, _ = np.linalg.svd(shifts, full_matrices=False)
    return np.asarray(scale * np.where(np.abs(directions) > ROUNDING, directions, 0))[
        :, sizes > 1e-9
    ]


def at_corner(state: State) -> bool:
    """Whether the Jacobian jumps here, as that of ``abs(v)`` does at rest."""
    balance, size = state.balance, state.balance.size
    shift = np.random.default_rng(0).uniform(1, 2, size) * (
        ROUNDING * np.abs(state.states) + 1e-150
    )
    idle = _idle(state)
    sides = []
    for way in (1, -1):
        unknowns = state.unknowns.copy()
        unknowns[:size] += way * shift
        unknowns[size : balance.rows][idle] = way
        sides.append(balance.at(unknowns, state.values).jacobian[:, :size])
    rows, columns = equilibrated(state.jacobian[:, :size])
    return bool((np.abs(rows[:, None] * (sides[0] - sides[1]) * columns) > np.sqrt(ROUNDING)).any())


def _idle(state: State) -> NDArray[np.bool_]:
    """The forces that act on nothing, such as the sign in ``v^2*sign(v)`` at rest."""
    return np.asarray(~state.jacobian[:, state.balance.size : state.balance.rows].any(axis=0))


def _linearised(state: State) -> tuple[Floats, Floats, bool]:
    """The matrix of z' with the forces eliminated, and rows that are zero for an allowed z."""
    balance, size = state.balance, state.balance.size
    active = np.flatnonzero(np.append(np.ones(size), ~_idle(state)))
    jacobian = state.jacobian[np.ix_(active, active)]
    flow = np.linalg.solve(balance.mass(state.unknowns, state.values), jacobian[:size])
    rows, restrictions = jacobian[size:].copy(), []
    for row in rows:
        for _ in range(size):
            if row[size:].any():
                break
            restrictions.append(row[:size].copy())
            row[:] = row[:size] @ flow
    if not len(rows):
        return np.asarray(flow, dtype=float), np.empty((0, size)), False
    across, down = equilibrated(rows[:, size:])
    inverse = np.linalg.pinv(across[:, None] * rows[:, size:] * down, rtol=ROUNDING)
    forces = -(down[:, None] * inverse * across) @ rows[:, :size]
    matrix = flow[:, :size] + flow[:, size:] @ forces
    terms = np.abs(flow[:, :size]) + np.abs(flow[:, size:]) @ np.abs(forces)
    matrix[np.abs(matrix) < ROUNDING * terms] = 0
    switches = [own.role == "switch" for own in balance.declaration.elements for _ in own.forces]
    held = np.array(switches)[active[size:] - size] & (np.diag(jacobian)[size:] == 0)
    repelled = bool((np.diag(rows[:, size:])[held] > 0).any())
    return matrix, np.reshape(restrictions, (-1, size)), repelled
