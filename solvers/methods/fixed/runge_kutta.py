"""One step of a Runge-Kutta method, explicit or implicit."""

from functools import cached_property
from typing import ClassVar

import numpy as np

from ....core.motion import Floats
from .base import Complexes, Stepper
from .newton import Newton


class RungeKutta(Stepper):
    """The formula of a step. A method combines it with `FixedStep` or with `EmbeddedPair`."""

    a: ClassVar[Floats]
    b: ClassVar[Floats]
    c: ClassVar[tuple[float, ...]]

    def advance(self, t: float, y: Floats, h: float) -> Floats:
        return y + h * self.b.dot(self.slopes(t, y, h))  # type: ignore[no-any-return]

    def slopes(self, t: float, y: Floats, h: float) -> Floats:
        """A row for each stage."""
        if self.needs_jacobian:
            return self._newton.slopes(t, y, h)
        slopes = np.zeros((len(self.c), self.n))
        slopes[0] = self.rate(t, y)
        for i in range(1, len(self.c)):
            slopes[i] = self.fun(t + self.c[i] * h, y + h * self.a[i].dot(slopes))
        return slopes

    @cached_property
    def _newton(self) -> Newton:
        return Newton(self, self.a, self.c)

    @classmethod
    def growth(cls, z: Complexes) -> Floats:
        """The stability function: ``det(I - z (A - 1 b)) / det(I - z A)``, in size."""
        above, below = (np.polyval(np.poly(m)[::-1], z) for m in (cls.a - cls.b, cls.a))
        with np.errstate(divide="ignore"):
            return np.asarray(np.abs(above) / np.abs(below))
