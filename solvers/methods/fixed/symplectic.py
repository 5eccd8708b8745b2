"""Methods that update velocities and positions in turn.

They are symplectic only when the accelerations depend on positions alone. With friction, or a mass
matrix that varies, they stay explicit and keep their order. Their stability is that on the damped
oscillator whose eigenvalues are z and its conjugate.
"""

import numpy as np

from ....core.motion import Floats
from .base import Complexes, FixedStep, spectral_radius


class SymplecticEuler(FixedStep):
    """Velocities first, then positions with the new velocities."""

    name = "symplectic-euler"
    order = 1
    needs_pairs = True

    def advance(self, t: float, y: Floats, h: float) -> Floats:
        kicked = np.where(self.positions, y, y + h * self.fun(t, y))
        return np.where(self.positions, y + h * self.drift(t + h, kicked), kicked)

    @classmethod
    def growth(cls, z: Complexes) -> Floats:
        x, v = np.multiply.outer(np.eye(2), np.ones(z.shape))
        kicked = v + _oscillator(z, x, v)
        return spectral_radius([x + kicked, kicked])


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

    @classmethod
    def growth(cls, z: Complexes) -> Floats:
        x, v, first = np.multiply.outer(np.eye(3), np.ones(z.shape))
        drifted = x + v + first / 2
        last = _oscillator(z, drifted, v + first)
        return spectral_radius([drifted, v + (first + last) / 2, last])

    def _kick_drift_kick(self, t: float, y: Floats, h: float) -> tuple[Floats, Floats]:
        # A large system's step is bound by memory, so each array is made once and then updated.
        rate = self.rate(t, y)
        middle = h / 2 * rate
        middle += y
        drifted = np.where(self.positions, self.drift(t + h / 2, middle), rate)
        drifted *= h
        drifted += y
        last = self.fun(t + h, drifted).copy()
        middle += h / 2 * last
        np.putmask(middle, self.positions, drifted)
        return middle, last


def _oscillator(z: Complexes, x: Floats, v: Floats) -> Floats:
    """The acceleration of the test problem, with the step as the unit of time."""
    return np.asarray(2 * z.real * v - np.abs(z) ** 2 * x)
