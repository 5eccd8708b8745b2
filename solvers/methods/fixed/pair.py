"""The control of the step by an embedded Runge-Kutta pair (Hairer, Norsett and Wanner, II.4)."""

from math import inf, isfinite, sqrt, ulp
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ....core.errors import SolverError
from ....core.motion import Floats
from .base import Function, Jacobian
from .runge_kutta import RungeKutta

SAFETY, LEAST_FACTOR, MOST_FACTOR = 0.9, 0.2, 10.0
"""As in SciPy's pairs, so that a comparison with those is one of coefficients."""


class EmbeddedPair(RungeKutta):
    """Steps with the weights `b`, and holds their difference from `b_hat` to the tolerances."""

    b_hat: ClassVar[Floats]
    lower_order: ClassVar[int]

    def __init__(
        self,
        fun: Function,
        t0: float,
        y0: ArrayLike,
        t_bound: float,
        vectorized: bool = False,
        *,
        rtol: float = 1e-3,
        atol: float | Floats = 1e-6,
        jac: Jacobian | None = None,
        max_step: float = inf,
        first_step: float | None = None,
    ) -> None:
        super().__init__(fun, t0, y0, t_bound, vectorized, jac)
        self.rtol, self.atol, self.max_step = rtol, atol, max_step
        self.rejected = 0
        self._exponent = 1 / (self.lower_order + 1)
        self._last_stage_ends = bool((self.a[-1] == self.b).all() and np.isclose(self.c[-1], 1))
        self._size = first_step or self._first_size()

    def _first_size(self) -> float:
        """A share of the time in which the states change by their own size, or of the span."""
        pace = self.rtol * self._norm(self.rate(self.t, self.y), np.abs(self.y))
        span = abs(self.t_bound - self.t)
        return float(self.rtol**self._exponent * (1 / pace if 1 < pace * span < inf else span))

    def _norm(self, change: Floats, size: Floats) -> float:
        """The root mean square of `change`, in units of the tolerance."""
        tolerance = self.atol + self.rtol * size
        ratios = np.divide(change, tolerance, out=np.zeros(self.n), where=tolerance != 0)
        return sqrt(ratios.dot(ratios) / self.n)

    def _step_impl(self) -> tuple[bool, str | None]:
        t, y, most = self.t, self.y, MOST_FACTOR
        while (size := min(self._size, self.max_step)) >= 10 * ulp(t):
            end = self.t_bound if size >= abs(self.t_bound - t) else t + self.direction * size
            h = float(end - t)
            try:
                slopes = self.slopes(t, y, h)
            except SolverError:  # Newton's iteration failed
                slopes = np.full((len(self.b), self.n), np.nan)
            new = y + h * self.b.dot(slopes)
            change = h * (self.b - self.b_hat).dot(slopes)
            error = self._norm(change, np.maximum(np.abs(y), np.abs(new)))
            factor = SAFETY * error**-self._exponent if error else inf
            self._size = abs(h) * (min(max(factor, LEAST_FACTOR), most) if isfinite(error) else 0.5)
            if error <= 1:
                self._accept(h, end, new, slopes[-1] if self._last_stage_ends else None)
                return True, None
            self.rejected, most = self.rejected + 1, 1.0
        return False, self.TOO_SMALL_STEP
