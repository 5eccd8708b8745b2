"""Linear multistep methods, as their coefficients."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.polynomial import Polynomial
from scipy.integrate import DOP853

from ....core.errors import ScenarioError
from ....core.motion import Floats
from .base import Complexes, FixedStep, spectral_radius
from .newton import Newton
from .tableau import CONDITION_TOLERANCE, RK4, Tableau, radau_iia

MOST_STEPS = 12


@dataclass(frozen=True, eq=False)
class Multistep:
    """A linear multistep method, explicit or implicit. Pass it wherever a solver's name goes.

    It is ``sum(alpha[j] y[n+j]) = h sum(beta[j] f[n+j])``, from the oldest point to the newest.
    A Runge-Kutta method of at least the same order takes the first steps, also after each event:
    an explicit one for an explicit method, and Radau IIA for an implicit one.

    Examples
    --------
    >>> Multistep(alpha=[1 / 2, -2, 3 / 2], beta=[0, 0, 1], name="bdf2").method().order
    2
    """

    alpha: Sequence[float]
    beta: Sequence[float]
    name: str = "multistep"

    def __post_init__(self) -> None:
        self.method()  # refuse faulty coefficients where they are written

    def method(self) -> Any:
        """The `OdeSolver` that steps with these coefficients."""
        return self._method

    def as_table(self) -> dict[str, Any]:
        """The arguments that make this method again, as plain data."""
        alpha, beta = self._arrays().tolist()
        return {"alpha": alpha, "beta": beta, "name": self.name}

    @cached_property
    def _method(self) -> type[FixedStep]:
        given = self._arrays()
        alpha, beta = given / given[0, -1]
        order = _order(alpha, beta)
        if order < 1:
            raise ScenarioError(
                f"{self.name}: the method is not consistent; alpha must sum to 0, and j*alpha[j] "
                "to the sum of beta, with both from the oldest point to the newest."
            )
        if beta[-1]:
            starter = radau_iia(order // 2 + 1)
        else:
            starter = RK4 if order <= 4 else Tableau(DOP853.A, DOP853.B, DOP853.C)
        members = {"name": self.name, "order": order, "alpha": alpha, "beta": beta}
        return type(self.name, (LinearMultistep, starter.method()), members)

    def _arrays(self) -> Floats:
        complaint = ScenarioError(
            f"{self.name}: give alpha and beta as equally many finite numbers, from 2 to "
            f"{MOST_STEPS + 1}, of which the last of alpha is not 0."
        )
        try:
            both = np.array([self.alpha, self.beta], dtype=float)
        except (TypeError, ValueError):
            raise complaint from None
        fits = both.ndim == 2 and 2 <= both.shape[1] <= MOST_STEPS + 1
        if not (fits and np.isfinite(both).all() and both[0, -1]):
            raise complaint
        return both


class LinearMultistep(FixedStep):
    """The formula, with ``alpha[-1] = 1``. A method takes `advance` from its starter."""

    alpha: ClassVar[Floats]
    beta: ClassVar[Floats]
    stage_order = np.nan

    def advance_on_grid(self) -> tuple[Floats, Floats | None]:
        t, y, h = self.t, self.y, self.h
        self._history.append((y, self.rate(t, y)))
        if len(self._history) < len(self.alpha) - 1:
            return self.advance(t, y, h), None
        states, rates = np.swapaxes(np.array(self._history), 0, 1)
        # As differences from y, so that rounded coefficients still keep a constant constant.
        known = y + (h * self.beta[:-1].dot(rates) - self.alpha[:-1].dot(states - y))
        if not self.beta[-1]:
            return known, None
        (rate,) = self._corrector.slopes(t, known, h)
        return known + h * self.beta[-1] * rate, rate

    @cached_property
    def _history(self) -> deque[tuple[Floats, Floats]]:
        return deque(maxlen=len(self.alpha) - 1)

    @cached_property
    def _corrector(self) -> Newton:
        return Newton(self, self.beta[-1:, None], [1.0])

    @classmethod
    def multiplicity(cls) -> int:
        """The highest of a root of alpha's polynomial on the unit circle. Above 1 it is unstable.

        Rounding splits a multiple root, but it is a simple root of one derivative.
        """
        rho = [Polynomial(cls.alpha).deriv(order) for order in range(len(cls.alpha) - 1)]
        for count in range(len(rho), 1, -1):
            for root in filter(None, rho[count - 1].roots().astype(complex)):
                misfits = (abs(p(root / abs(root))) / np.abs(p.coef).sum() for p in rho[:count])
                if max(misfits) <= CONDITION_TOLERANCE:
                    return count
        return 1

    @classmethod
    def growth(cls, z: Complexes) -> Floats:
        """The largest root of ``sum((alpha[j] - z beta[j]) r^j)``, in size."""
        *old, new = (a - z * b for a, b in zip(cls.alpha, cls.beta, strict=True))
        shifts = np.multiply.outer(np.eye(len(old))[1:], np.ones_like(z))
        radius = spectral_radius([*shifts, -np.array(old) / np.where(new == 0, 1, new)])
        return np.where(new == 0, np.inf, radius)


def _order(alpha: Floats, beta: Floats) -> int:
    """The degree up to which the formula is exact for polynomials."""
    nodes = np.linspace(-1, 1, len(alpha))
    for degree in range(2 * len(alpha)):
        slopes = degree * nodes ** max(degree - 1, 0)
        terms = np.concatenate([alpha * nodes**degree, (nodes[0] - nodes[1]) * beta * slopes])
        if abs(terms.sum()) > CONDITION_TOLERANCE * np.abs(terms).sum():
            break
    return degree - 1
