"""What every fixed-step method shares: the grid of times and the dense output."""

from collections import deque
from collections.abc import Callable
from math import inf, ulp
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.integrate import OdeSolver

from ....core.errors import ScenarioError, SolverError
from ....core.motion import Floats
from .dense import MOST_POINTS, Point, Polynomial, hermite

Complexes: TypeAlias = NDArray[np.complex128]
Jacobian: TypeAlias = Callable[[float, Floats], Any]
"""From time and state to a dense or `scipy.sparse` matrix."""


class FixedStep(OdeSolver):  # type: ignore[misc]
    """A method that takes equal steps. A subclass sets `name` and `order`, and defines `advance`.

    Step k ends at ``t0 + k*step``, and the last is cut at `t_bound`. The dense output is a
    `Polynomial` whose error is of a higher order than the method's global error, so that locating
    events on it keeps the method's order.

    Parameters
    ----------
    jac
        The flow's Jacobian, for methods that set `needs_jacobian`. None means differences.
    positions
        Which states are positions, for methods that set `needs_pairs`.
    drift
        A cheaper `fun` that is right only for the positions, if there is one.
    """

    name: ClassVar[str]
    order: ClassVar[int]
    needs_jacobian: ClassVar[bool] = False
    needs_pairs: ClassVar[bool] = False

    t: float
    y: Floats

    def __init__(
        self,
        fun: Callable[[float, Floats], ArrayLike],
        t0: float,
        y0: ArrayLike,
        t_bound: float,
        vectorized: bool = False,
        *,
        step: float,
        jac: Jacobian | None = None,
        positions: ArrayLike | None = None,
        drift: Callable[[float, Floats], Floats] | None = None,
    ) -> None:
        if not 0 < step < inf:
            raise ScenarioError(f"{self.name}: step is {step!r}; give a number above 0.")
        if self.needs_pairs and positions is None:
            raise ScenarioError(f"{self.name}: give positions, a mask of the states that are such.")
        super().__init__(fun, t0, y0, t_bound, vectorized)
        self.h = float(self.direction * step)
        self.jac = jac
        self.positions = np.asarray(positions, dtype=bool)
        self.drift = drift or self.fun
        self._t0, self._taken, self._cut = t0, 0, False
        self._y_old = self.y
        self._rate: Floats | None = None
        self._points = min(self.order // 2 + 1, MOST_POINTS)
        self._past: deque[Point] = deque(maxlen=self._points - 1)

    def advance(self, t: float, y: Floats, h: float) -> Floats:
        """The state one step of size `h` after `y`, which is left unchanged.

        It is also asked for parts of a step, so it must not rely on being called in order.
        Raising a `SolverError` fails the step with that message.
        """
        raise NotImplementedError

    def advance_on_grid(self) -> tuple[Floats, Floats | None]:
        """The state after the next whole step, and its rate if that came free.

        Methods that carry something from one step to the next override this.
        """
        return self.advance(self.t, self.y, self.h), None

    @classmethod
    def growth(cls, z: Complexes) -> Floats | None:
        """How much a step multiplies solutions of ``y' = lambda y``, with ``z = h lambda``.

        The method is stable where this is at most 1. None means that it is not known.
        """
        return None

    def rate(self, t: float, y: Floats) -> Floats:
        """The flow. At either end of the present step it is evaluated only once."""
        if y is self.y:
            if self._rate is None:
                self._rate = self.fun(t, y).copy()
            return self._rate
        if self._past and y is self._past[-1].y:
            return self._past[-1].rate
        return self.fun(t, y)  # type: ignore[no-any-return]

    def _step_impl(self) -> tuple[bool, str | None]:
        end = self._t0 + (self._taken + 1) * self.h
        if abs(end - self.t_bound) <= 4 * ulp(abs(end) + abs(self._t0)):
            end = self.t_bound  # rounding must not leave a sliver of a step
        if end == self.t:
            return False, self.TOO_SMALL_STEP
        self._cut = (end - self.t_bound) * self.h > 0
        try:
            if self._cut:
                end = self.t_bound
                y, rate = self.advance(self.t, self.y, end - self.t), None
            else:
                y, rate = self.advance_on_grid()
        except SolverError as error:
            return False, str(error)
        if self._points > 1:
            self._past.append(Point(self.y, self.rate(self.t, self.y)))
        self._taken += 1
        self._y_old, self.y, self.t, self._rate = self.y, y, end, rate
        return True, None

    def _dense_output_impl(self) -> Polynomial:
        t_old, h = self.t_old, self.t - self.t_old
        if self._points == 1:
            return Polynomial(t_old, self.t, np.array((self._y_old, (self.y - self._y_old) / h)))
        *others, start = self._past
        inside = self._cut or len(others) < self._points - 2
        if inside:  # there are too few equal steps behind, so parts of this one stand in
            parts = [h * k / (self._points - 1) for k in range(1, self._points - 1)]
            states = [self.advance(t_old, start.y, part) for part in parts]
            others = [
                Point(y, self.fun(t_old + part, y).copy())
                for part, y in zip(parts, states, strict=True)
            ]
        others.append(Point(self.y, self.rate(self.t, self.y)))
        return Polynomial(t_old, self.t, hermite(h, start, others, inside=inside))


def spectral_radius(rows: ArrayLike) -> Floats:
    """The size of the largest eigenvalue of each matrix; the first two axes are the matrix's."""
    matrices = np.moveaxis(np.asarray(rows), (0, 1), (-2, -1))
    return np.asarray(np.abs(np.linalg.eigvals(matrices)).max(axis=-1))
