"""One step of a Runge-Kutta method, explicit or implicit."""

from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from scipy.optimize import approx_fprime
from scipy.sparse.linalg import gmres, splu

from ....core.errors import SolverError
from ....core.motion import Floats
from .base import Complexes, FixedStep

NEWTON_ITERATIONS = 50
NEWTON_TOLERANCE = 1e-10
"""On the last correction; convergence is quadratic, so what remains is rounding error."""

LARGE, KRYLOV_ITERATIONS = 500, 40
"""Beyond so many unknowns, a step keeps its Jacobian while that converges quickly, and each
correction is first sought in so many iterations."""

DIFFERENCE = float(np.sqrt(np.finfo(float).eps))


class RungeKutta(FixedStep):
    """An explicit method: each stage uses only those before it."""

    a: ClassVar[Floats]
    b: ClassVar[Floats]
    c: ClassVar[tuple[float, ...]]

    def advance(self, t: float, y: Floats, h: float) -> Floats:
        slopes = np.zeros((len(self.c), self.n))
        slopes[0] = self.rate(t, y)
        for i in range(1, len(self.c)):
            slopes[i] = self.fun(t + self.c[i] * h, y + h * self.a[i].dot(slopes))
        return y + h * self.b.dot(slopes)  # type: ignore[no-any-return]

    @classmethod
    def growth(cls, z: Complexes) -> Floats:
        """The stability function: ``det(I - z (A - 1 b)) / det(I - z A)``, in size."""
        above, below = (np.polyval(np.poly(m)[::-1], z) for m in (cls.a - cls.b, cls.a))
        with np.errstate(divide="ignore"):
            return np.asarray(np.abs(above) / np.abs(below))


class ImplicitRungeKutta(RungeKutta):
    """The stages are solved for together, by Newton's method."""

    needs_jacobian = True
    _iterations_suffice = True

    def advance(self, t: float, y: Floats, h: float) -> Floats:
        slopes = np.zeros((len(self.c), self.n))
        previous = np.inf
        jacobians: list[Any] = []
        for _ in range(NEWTON_ITERATIONS):
            stages = list(zip([t + c * h for c in self.c], y + h * self.a @ slopes, strict=True))
            residual = np.array([self.fun(*stage) for stage in stages]) - slopes
            jacobians = jacobians or [self._jacobian(*stage) for stage in stages]
            correction = self._correction(h, jacobians, residual)
            slopes += correction
            change, scale = np.abs(h * correction), np.abs(y) + np.abs(h * slopes)
            largest = change.max()
            if not np.isfinite(largest):
                break
            # A state that is zero but for rounding never settles at its own scale.
            stalled = previous <= 2 * largest and largest <= NEWTON_TOLERANCE * scale.max()
            if stalled or (change <= NEWTON_TOLERANCE * scale).all():
                return y + h * self.b @ slopes
            if self.n <= LARGE or largest > previous / 100:
                jacobians = []
            previous = largest
        raise SolverError(
            f"Newton's iteration in {self.name} did not converge; try a smaller step."
        )

    def _jacobian(self, t: float, y: Floats) -> Any:
        self.njev += 1
        if self.jac is not None:
            return self.jac(t, y)
        steps = DIFFERENCE * np.maximum(np.abs(y), np.abs(y).mean() or 1.0)
        return approx_fprime(y, lambda state: self.fun(t, state), steps).reshape(self.n, self.n)

    def _correction(self, h: float, jacobians: list[Any], residual: Floats) -> Floats:
        """Newton's correction to the slopes; NaN if its matrix is singular."""
        self.nlu += 1
        try:
            if sparse.issparse(jacobians[0]):
                rows = [sparse.kron([a], j) for a, j in zip(self.a, jacobians, strict=True)]
                matrix = sparse.eye_array(residual.size) - h * sparse.vstack(rows)
                flat = self._solved(matrix, residual.ravel())
            else:
                blocks = self.a[:, None, :, None] * np.array(jacobians)[:, :, None, :]
                matrix = np.eye(residual.size) - h * blocks.reshape(residual.size, -1)
                flat = np.linalg.solve(matrix, residual.ravel())
        except (np.linalg.LinAlgError, RuntimeError):
            return np.full_like(residual, np.nan)
        return np.reshape(flat, residual.shape)

    def _solved(self, matrix: Any, right: Floats) -> Any:
        """Iterations cost in proportion to the size, but only factors cope with a stiff step."""
        if len(right) > LARGE and self._iterations_suffice:
            found, failed = gmres(
                matrix.tocsr(), right, rtol=1e-8, restart=KRYLOV_ITERATIONS, maxiter=1
            )
            if not failed:
                return found
            self._iterations_suffice = False
        # Pivots off the diagonal would undo the ordering, and fill the factors.
        factors = splu(matrix.tocsc(), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=1e-6)
        return factors.solve(right)
