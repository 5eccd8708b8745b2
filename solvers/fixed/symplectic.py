"""Methods that update velocities and positions in turn.

They are symplectic when forces depend on positions alone. With friction or other forces that
depend on velocity they stay explicit and keep their order.
"""

import numpy as np

from ...core.motion import Floats
from .base import FixedStep


class SymplecticEuler(FixedStep):
    """Velocities first, then positions with the new velocities."""

    name = "symplectic-euler"
    order = 1
    needs_pairs = True

    def advance(self, t: float, y: Floats, h: float) -> Floats:
        kicked = np.where(self.positions, y, y + h * self.fun(t, y))
        return np.where(self.positions, y + h * self.fun(t + h, kicked), kicked)


class Verlet(FixedStep):
    """Velocity Verlet: half a kick, a drift, and half a kick.

    The second kick takes its force at the velocity that Euler's method predicts.
    """

    name = "verlet"
    order = 2
    needs_pairs = True

    def advance(self, t: float, y: Floats, h: float) -> Floats:
        return self._kick_drift_kick(t, y, h)[0]

    def advance_on_grid(self) -> tuple[Floats, Floats]:
        return self._kick_drift_kick(self.t, self.y, self.h)

    def _kick_drift_kick(self, t: float, y: Floats, h: float) -> tuple[Floats, Floats]:
        rate = self.rate(t, y)
        middle = y + h / 2 * rate
        drifted = y + h * np.where(self.positions, self.fun(t + h / 2, middle), rate)
        last = self.fun(t + h, drifted).copy()
        return np.where(self.positions, drifted, middle + h / 2 * last), last
