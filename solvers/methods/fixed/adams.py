"""The fourth-order Adams predictor-corrector."""

import numpy as np

from ....core.motion import Floats
from .base import Complexes, spectral_radius
from .tableau import RK4

# Weights of the rates, the latest first.
BASHFORTH = np.array([55, -59, 37, -9]) / 24
MOULTON = np.array([9, 19, -5, 1]) / 24


class Adams(RK4.method()):  # type: ignore[misc]
    """Adams-Bashforth predicts and Adams-Moulton corrects once (PECE): two evaluations a step.

    It needs three equal steps behind it, so `rk4` takes those, and any part of a step.
    """

    name = "adams"
    order = 4
    _rates: tuple[Floats, ...] = ()

    def advance_on_grid(self) -> tuple[Floats, None]:
        t, y, h = self.t, self.y, self.h
        self._rates = (self.rate(t, y), *self._rates[:3])
        if len(self._rates) < len(BASHFORTH):
            return self.advance(t, y, h), None
        predicted = self.fun(t + h, y + h * BASHFORTH.dot(self._rates))
        return y + h * MOULTON.dot((predicted, *self._rates[:3])), None

    @classmethod
    def growth(cls, z: Complexes) -> Floats:
        past = np.multiply.outer(np.eye(len(BASHFORTH)), np.ones_like(z))
        predicted = past[0] + z * np.tensordot(BASHFORTH, past, 1)
        corrected = past[0] + z * np.tensordot(MOULTON, [predicted, *past[:3]], 1)
        return spectral_radius([corrected, *past[:3]])
