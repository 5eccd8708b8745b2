"""What all of these methods share: the dense output, and for most a grid of equal steps."""

from collections import deque
from collections.abc import Callable
from itertools import accumulate
from math import cos, inf, pi, ulp
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.integrate import OdeSolver

from ....core.errors import ScenarioError, SolverError
from ....core.motion import Floats
from .dense import HIGHEST_DEGREE, Polynomial, hermite, is_smooth, lagrange

Complexes: TypeAlias = NDArray[np.complex128]
Function: TypeAlias = Callable[[float, Floats], ArrayLike]
Jacobian: TypeAlias = Callable[[float, Floats], Any]
"""From time and state to a dense or `scipy.sparse` matrix."""

UNEVEN = 3
"""Interpolation is ill-conditioned through steps whose sizes differ by more than this factor."""


class _Step(NamedTuple):
    """A step that was taken: the state at its start, the rate there if explicit, and its size."""

    y: Floats
    rate: Any
    h: float


class Stepper(OdeSolver):  # type: ignore[misc]
    """A method with a dense output. A subclass sets `name` and `order`, and defines `advance`.

    The dense output is a `Polynomial` whose error is of a higher order than the method's global
    error, so that locating events on it keeps the method's order. It goes through the last few
    steps or, where those will not do, through parts of the present one.

    An explicit method's polynomial also matches the rates. That of an implicit method, which sets
    `needs_jacobian`, must not: a stiff flow magnifies the error of a state in its rate.

    Parameters
    ----------
    jac
        The flow's Jacobian, for implicit methods. None means differences.
    """

    name: ClassVar[str]
    order: ClassVar[int]
    needs_jacobian: ClassVar[bool] = False

    t: float
    y: Floats

    def __init__(
        self,
        fun: Function,
        t0: float,
        y0: ArrayLike,
        t_bound: float,
        vectorized: bool = False,
        jac: Jacobian | None = None,
    ) -> None:
        super().__init__(fun, t0, y0, t_bound, vectorized)
        self.jac = jac
        self._taken = 0
        self._rate: Floats | None = None
        self._uses_rates = self.order > 1 and not self.needs_jacobian
        # Implicit methods have small error constants, so their polynomial has a degree to spare.
        degree = min(self.order + self.needs_jacobian, HIGHEST_DEGREE)
        self._points = degree // 2 + 1 if self._uses_rates else degree + 1
        self._past: deque[_Step] = deque(maxlen=self._points - 1)

    def advance(self, t: float, y: Floats, h: float) -> Floats:
        """The state one step of size `h` after `y`, which is left unchanged.

        It is also asked for parts of a step, so it must not rely on being called in order.
        Raising a `SolverError` fails the step with that message.
        """
        raise NotImplementedError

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
        if self._uses_rates and self._past and y is self._past[-1].y:
            return self._past[-1].rate  # type: ignore[no-any-return]
        return self.fun(t, y)  # type: ignore[no-any-return]

    def _accept(self, h: float, end: float, y: Floats, rate: Floats | None) -> None:
        """End a step of size `h`. `rate` is the flow at its end, if that came free."""
        self._past.append(_Step(self.y, self._uses_rates and self.rate(self.t, self.y), h))
        self._taken += 1
        self.t, self.y, self._rate = end, y, rate

    def _dense_output_impl(self) -> Polynomial:
        t_old, h, start = self.t_old, self.t - self.t_old, self._past[-1]
        if self.order == 1:
            return Polynomial(t_old, self.t, np.array((start.y, (self.y - start.y) / h)))
        nodes, others = self._earlier_steps() or self._parts_of_step()
        states = [start.y, *(other.y for other in others), self.y]
        if not self._uses_rates:
            return Polynomial(t_old, self.t, lagrange(h, (0.0, *nodes, 1.0), states))
        rates = [start.rate, *(other.rate for other in others), self.rate(self.t, self.y)]
        return Polynomial(t_old, self.t, hermite(h, (0.0, *nodes, 1.0), states, rates))

    def _earlier_steps(self) -> tuple[list[float], list[_Step]] | None:
        """The steps before this one, the latest first, and their times in units of this one."""
        last, *others = reversed(self._past)
        ratios = [other.h / last.h for other in others]
        if len(others) < self._points - 2 or not all(1 / UNEVEN < r < UNEVEN for r in ratios):
            return None
        nodes = [-total for total in accumulate(ratios)]
        if self._uses_rates:
            return nodes, others
        # The very first state may lie in a transient that the first step has passed over.
        states = [*(step.y for step in self._past), self.y]
        usable = self._taken >= self._points and is_smooth([*nodes[::-1], 0, 1], states)
        return (nodes, others) if usable else None

    def _parts_of_step(self) -> tuple[list[float], list[_Step]]:
        """Shorter steps from the same start, to Chebyshev's nodes, which keep overshoot small."""
        t, (y, _, h), last = self.t_old, self._past[-1], self._points - 1
        nodes = [(1 - cos(pi * k / last)) / 2 for k in range(1, last)]
        states = [self.advance(t, y, node * h) for node in nodes]
        return nodes, [
            _Step(state, self._uses_rates and self.fun(t + node * h, state).copy(), node * h)
            for node, state in zip(nodes, states, strict=True)
        ]


class FixedStep(Stepper):
    """A method that takes equal steps: step k ends at ``t0 + k*step``, and the last at `t_bound`.

    Parameters
    ----------
    positions
        Which states are positions, for methods that set `needs_pairs`.
    drift
        A cheaper `fun` that is right only for the positions, if there is one.
    """

    needs_pairs: ClassVar[bool] = False

    def __init__(
        self,
        fun: Function,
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
        super().__init__(fun, t0, y0, t_bound, vectorized, jac)
        self.h = float(self.direction * step)
        self.positions = np.asarray(positions, dtype=bool)
        self.drift = drift or self.fun
        self._t0 = t0

    def advance_on_grid(self) -> tuple[Floats, Floats | None]:
        """The state after the next whole step, and its rate if that came free.

        Methods that carry something from one step to the next override this.
        """
        return self.advance(self.t, self.y, self.h), None

    def _step_impl(self) -> tuple[bool, str | None]:
        end = self._t0 + (self._taken + 1) * self.h
        if abs(end - self.t_bound) <= 4 * ulp(abs(end) + abs(self._t0)):
            end = self.t_bound  # rounding must not leave a sliver of a step
        if end == self.t:
            return False, self.TOO_SMALL_STEP
        try:
            if (end - self.t_bound) * self.h > 0:
                h = self.t_bound - self.t
                self._accept(h, self.t_bound, self.advance(self.t, self.y, h), None)
            else:
                self._accept(self.h, end, *self.advance_on_grid())
        except SolverError as error:
            return False, str(error)
        return True, None


def spectral_radius(rows: ArrayLike) -> Floats:
    """The size of the largest eigenvalue of each matrix; the first two axes are the matrix's."""
    matrices = np.moveaxis(np.asarray(rows), (0, 1), (-2, -1))
    return np.asarray(np.abs(np.linalg.eigvals(matrices)).max(axis=-1))
