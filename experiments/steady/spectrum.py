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
from .newton import equilibrated, is_multiple, null_space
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
        The zeros that only shift the state within a set of steady states of one drift.
    repelled
        Whether a switch holds the state, but drives it away from either side; or friction turns a
        contact's normal force into one that draws the bodies together (Painleve's paradox).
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
    def clearances(self) -> Floats:
        """Numbers of which one nears zero before stability changes; 0 if in doubt.

        They are the real parts, and the gaps between the frequencies: two lightly damped modes keep
        their real parts until they merge.
        """
        rates = np.sort(self.values.imag)
        gaps = np.diff(rates)
        return np.append(self.values.real, gaps * (gaps > np.sqrt(ROUNDING) * np.abs(rates[1:])))

    @property
    def leading(self) -> complex:
        """The least stable eigenvalue that is not trivial; NaN if there is none."""
        return complex(next(iter(self.values[~self.trivial]), complex(np.nan, np.nan)))


def spectrum(state: State, *, by_arclength: bool = False) -> Spectrum:
    """A state that was found `by_arclength` is accurate even where it is a multiple root."""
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
    values, right, errors = _modes(reduced, np.abs(reduced))
    shifts = family(state).shape[1]
    if shifts <= (~reduced.any(axis=0)).sum():
        values, right, errors = _with_slow_modes(reduced, values, right, errors)
    ranks = np.argsort(np.argsort(np.abs(values)))
    zero = ranks < shifts + (not by_arclength and is_multiple(state))
    trivial = ranks < (shifts and family(state, same_drift=True).shape[1])
    values = np.where(zero, 0, np.where(np.abs(values.real) > errors, values, 1j * values.imag))
    order = np.lexsort((-values.imag, np.abs(values.imag), -values.real))
    shapes = scale[:, None] * (basis @ balancing @ right)
    terms = scale[:, None] * (np.abs(basis) @ balancing @ np.abs(right))
    shapes = np.where(np.abs(shapes) > ROUNDING * terms, shapes, 0).T.astype(complex)
    return Spectrum(values[order], shapes[order], errors[order], trivial[order], repelled)


def _modes(matrix: Floats, terms: Floats) -> tuple[Complex, Complex, Floats]:
    """Eigenvalues, their vectors, and their errors if the entries have the rounding of `terms`."""
    values, left, right = linalg.eig(matrix, left=True)
    # LAPACK's bound. That of a double eigenvalue is the root of the rounding error, not infinite.
    condition = np.abs((left.conj() * right).sum(axis=0)).clip(np.sqrt(ROUNDING))
    errors = ROUNDING / 100 * terms.sum(axis=0).max() / condition
    return values, np.where(np.abs(right) > ROUNDING, right, 0).astype(complex), errors


def _with_slow_modes(
    matrix: Floats, values: Complex, right: Complex, errors: Floats
) -> tuple[Complex, Complex, Floats]:
    """Take those eigenvalues from the inverse that the rounding of the largest would drown.

    A fault that creeps at the speed of a plate has rates that are 18 decades apart.
    """
    slow, acting = np.sqrt(ROUNDING) * np.abs(values).max(), matrix.any(axis=0)
    idle = np.eye(len(matrix))[:, ~acting]  # such as a depth of wear, each with an eigenvalue of 0
    if (np.abs(values) < slow).sum() <= idle.shape[1]:
        return values, right, errors
    core = matrix[np.ix_(acting, acting)]
    rows, columns = equilibrated(core)
    scaled = rows[:, None] * core * columns
    if np.linalg.cond(scaled) > 1 / ROUNDING:
        return values, right, errors
    inverse = columns[:, None] * np.linalg.inv(scaled) * rows
    terms = np.abs(inverse) @ np.abs(core) @ np.abs(inverse)
    scale = linalg.matrix_balance(terms, permute=False, separate=True)[1][0]
    similar = scale / scale[:, None]
    times, vectors, bounds = _modes(inverse * similar, terms * similar)
    better = (np.abs(times) * slow > 1) & (bounds < errors.min() * np.abs(times) ** 2)
    better &= bounds < np.abs(times)
    times, vectors = times[better], scale[:, None] * vectors[:, better]
    shapes = matrix[:, acting] @ vectors * times
    shapes[acting] = vectors
    zeros = np.zeros(idle.shape[1])
    fast = np.argsort(np.abs(values))[len(times) + len(zeros) :]
    return (
        np.hstack([values[fast], 1 / times, zeros]),
        np.hstack([right[:, fast], shapes, idle]),
        np.hstack([errors[fast], bounds[better] / np.abs(times) ** 2, zeros]),
    )


def family(state: State, *, same_drift: bool = False) -> Floats:
    """Columns that span the shifts of the states to other steady states nearby.

    Only sticking, a constraint on speeds or a free drift makes such a set. Any other zero
    eigenvalue is that of a bifurcation, and counts against stability. So does a shift to another
    drift, as when a free mass is pushed, since the two motions draw apart for ever.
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
    jacobian = state.jacobian[:, : balance.rows if same_drift else len(state.unknowns)]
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

    def jacobian(way: float) -> Floats:
        unknowns = state.unknowns.copy()
        unknowns[:size] += way * shift
        unknowns[size : balance.rows][idle] = np.sign(way)
        return balance.at(unknowns, state.values).jacobian[:, :size]

    # A smooth change grows with the shift, and a jump does not.
    narrow, wide = (np.abs(jacobian(way) - jacobian(-way)) for way in (1, 100))
    rows, columns = equilibrated(state.jacobian[:, :size])
    jumps = rows[:, None] * narrow * columns > np.sqrt(ROUNDING)
    return bool((jumps & (wide < 10 * narrow)).any())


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
    scaled = across[:, None] * rows[:, size:] * down
    inverse = np.linalg.pinv(scaled, rtol=ROUNDING)
    forces = -(down[:, None] * inverse * across) @ rows[:, :size]
    matrix = flow[:, :size] + flow[:, size:] @ forces
    terms = np.abs(flow[:, :size]) + np.abs(flow[:, size:]) @ np.abs(forces)
    matrix[np.abs(matrix) < ROUNDING * terms] = 0
    roles = np.array([own.role for own in balance.declaration.elements for _ in own.forces])
    held = np.where(np.diag(jacobian)[size:] == 0, roles[active[size:] - size], "")
    repelling = (held == "switch") & (np.diag(scaled) > 0)
    # The inverse holds the mass that each contact feels, unless others may share its load.
    alone = np.isclose(np.diag(inverse @ scaled) * np.diag(scaled @ inverse), 1)
    jamming = (held == "normal") & alone & (np.diag(inverse) < -ROUNDING * np.abs(inverse).max())
    return matrix, np.reshape(restrictions, (-1, size)), bool((repelling | jamming).any())
