"""The equations of an implicit step, solved by Newton's method."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from scipy.optimize import approx_fprime
from scipy.sparse.linalg import LinearOperator, gmres, splu

from ....core.errors import SolverError
from ....core.motion import Floats
from .base import Stepper

Solve: TypeAlias = Callable[[Floats], Floats]

NEWTON_ITERATIONS = 50
NEWTON_TOLERANCE = 1e-10
"""On the last correction; convergence is quadratic, so what remains is rounding error."""

LARGE = 500
"""Beyond so many states, corrections are first sought without a matrix, and a step that needs one
keeps it while Newton's iteration converges quickly."""

KRYLOV_ITERATIONS, KRYLOV_TOLERANCE = 40, 1e-4

DIFFERENCE = float(np.sqrt(np.finfo(float).eps))


def differences(fun: Callable[[float, Floats], Floats], t: float, y: Floats) -> Floats:
    """The Jacobian of `fun` by forward differences."""
    steps = DIFFERENCE * np.maximum(np.abs(y), np.abs(y).mean() or 1.0)
    return np.reshape(approx_fprime(y, lambda state: fun(t, state), steps), (len(y), len(y)))


class Newton:
    """Solves ``k = f(t + c h, y + h a k)`` for the slopes k, and counts the work on `solver`."""

    def __init__(self, solver: Stepper, a: Floats, c: Sequence[float]) -> None:
        self._solver, self.a, self.c, self.n = solver, a, c, solver.n
        self._iterations_suffice = self.n > LARGE

    def slopes(self, t: float, y: Floats, h: float) -> Floats:
        """A row for each stage."""
        # Iterations cost in proportion to the size, but only factors cope with a stiff step.
        if self._iterations_suffice:
            if (slopes := self._iterate(t, y, h, factoring=False)) is not None:
                return slopes
            self._iterations_suffice = False
        if (slopes := self._iterate(t, y, h, factoring=True)) is not None:
            return slopes
        raise SolverError(
            f"Newton's iteration in {self._solver.name} did not converge; try a smaller step."
        )

    def _iterate(self, t: float, y: Floats, h: float, *, factoring: bool) -> Floats | None:
        """The slope of each stage, if the iteration converges."""
        times = [t + c * h for c in self.c]
        slopes = np.zeros((len(times), self.n))
        previous, solve = np.inf, None
        for _ in range(NEWTON_ITERATIONS):
            states = y + np.dot(h * self.a, slopes)
            rates = self._rates(times, states)
            try:
                if not factoring:
                    solve = self._iterating(h, times, states, rates)
                solve = solve or self._factored(h, list(map(self._jacobian, times, states)))
                correction = solve((rates - slopes).ravel()).reshape(slopes.shape)
            except (np.linalg.LinAlgError, RuntimeError):  # the matrix is singular
                return None
            slopes += correction
            change, scale = np.abs(h * correction), np.abs(y) + np.abs(h * slopes)
            largest = change.max()
            if not np.isfinite(largest):
                return None
            # A state that is zero but for rounding never settles at its own scale.
            stalled = previous <= 2 * largest and largest <= NEWTON_TOLERANCE * scale.max()
            if stalled or (change <= NEWTON_TOLERANCE * scale).all():
                return slopes
            if self.n <= LARGE or largest > previous / 10:
                solve = None
            previous = largest
        return None

    def _rates(self, times: Sequence[float], states: Floats) -> Floats:
        return np.array(list(map(self._solver.fun, times, states)))

    def _jacobian(self, t: float, y: Floats) -> Any:
        solver = self._solver
        solver.njev += 1
        return differences(solver.fun, t, y) if solver.jac is None else solver.jac(t, y)

    def _factored(self, h: float, jacobians: list[Any]) -> Solve:
        """Solves with Newton's matrix, ``I - h A J``."""
        self._solver.nlu += 1
        size = len(jacobians) * self.n
        if not sparse.issparse(jacobians[0]):
            blocks = self.a[:, None, :, None] * np.array(jacobians)[:, :, None, :]
            return partial(np.linalg.solve, np.eye(size) - h * blocks.reshape(size, size))
        rows = [[a * j for a in row] for row, j in zip(self.a, jacobians, strict=True)]
        matrix = sparse.eye_array(size, format="csc") - h * sparse.block_array(rows, format="csc")
        # Pivots off the diagonal would undo the ordering, and fill the factors.
        solve: Solve = splu(matrix, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=1e-6).solve
        return solve

    def _iterating(self, h: float, times: Sequence[float], states: Floats, rates: Floats) -> Solve:
        """Solves with Newton's matrix by GMRES, or gives NaN.

        A product with the Jacobian is a difference of the flow (Knoll and Keyes, 2004). Its error
        slows the convergence a little, and does not change what it converges to.
        """
        reach = DIFFERENCE * (float(np.linalg.norm(states)) or 1.0)

        def product(vector: Floats) -> Floats:
            moves = np.dot(self.a, vector.reshape(states.shape))
            if not (length := np.linalg.norm(moves)):
                return vector.copy()
            change = self._rates(times, states + reach / length * moves) - rates
            return np.asarray(vector - h * length / reach * change.ravel())

        matrix = LinearOperator((states.size, states.size), product, dtype=float)

        def solve(right: Floats) -> Floats:
            found, failed = gmres(
                matrix, right, rtol=KRYLOV_TOLERANCE, restart=KRYLOV_ITERATIONS, maxiter=2
            )
            return np.asarray(found * np.nan if failed else found)

        return solve
