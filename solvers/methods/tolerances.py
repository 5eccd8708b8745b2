"""Absolute tolerances that follow the size of each state, for the solvers of `solve_ivp`.

A fixed ``atol`` lets a solver lose a state that falls below it, however much that state matters
later. None at all would stop it wherever a state starts from zero, or is only rounding error. So a
state that the solver has once resolved is held to ``rtol`` alone, down to the rounding error of its
rate, and any other borrows the tolerance of the largest state.
"""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray

from ...core.errors import ScenarioError, suggestion
from ...core.motion import Floats
from ...core.settings import Settings
from ..registry import TOLERANCES
from ..runtime.system import System

LOOSEST = TOLERANCES[1]
TIGHTEST = 1e-300
ULPS = 16 * np.finfo(float).eps
"""The relative change of the states by which the rounding error of the rates is probed."""


class AbsoluteTolerances:
    """Keeps `for_solver`, which a solver reads at each step, up to date.

    Unless its ``atol`` is 0, an `implicit` method lets go of states that decay: to pass over fast
    decay in long steps is what it is chosen for.
    """

    def __init__(self, settings: Settings, system: System, size: int, *, implicit: bool) -> None:
        self._rtol, self._states = settings.rtol or 0.0, system.order[0]
        given = _given(settings.atol, system, size)
        self.values = np.where(given > 0, given, LOOSEST)
        self._own = np.zeros(size, dtype=bool)
        self._own[self._states] = ~(given[self._states] > 0)
        self._may_follow = self._own & ((given == 0) | (not implicit))
        self._followed: NDArray[np.bool_] | None = None
        self._noise, self._largest, self._probes = np.zeros(size), 0.0, 0
        self._all_large = False
        # A user's own class may expect one number, and need not read it again.
        foreign = isinstance(settings.solver, type) and settings.atol is None
        self._fixed = foreign or not self._own.any()
        uniform = self._fixed and not isinstance(settings.atol, Mapping)
        self.for_solver = float(self.values[0]) if uniform else self.values

    def reset(self) -> None:
        """For a solver's choice of its first step."""
        self.values[self._own], self._all_large = LOOSEST, False

    def borrow(self, y: Floats, elapsed: float) -> None:
        """For flows with forces that are solved, whose rounding errors reach every state.

        An error in a speed adds up over the run, so it must not outgrow the tolerance in that time.
        """
        if not self._fixed:
            borrowed = self._borrowed(np.abs(y))
            drift = self._rtol * self._largest / elapsed if elapsed else 0.0
            self.values[self._own] = min(borrowed, drift or borrowed)

    def _borrowed(self, size: Floats) -> float:
        self._largest = max(self._largest, size[self._states].max())
        own = self._rtol * self._largest
        return own if TIGHTEST < own < LOOSEST else LOOSEST

    def update(
        self, flow: Callable[[float, Floats], Floats], t: float, y: Floats, step: float, now: float
    ) -> None:
        """Before a step of about this length from `t`, which is `now` on the model's clock."""
        if self._fixed:
            return
        size = np.abs(y)
        # Where rtol alone allows more than `LOOSEST`, the absolute tolerance makes no difference.
        large = self._rtol * size > LOOSEST
        if self._all_large and large.all():
            return
        self._all_large = bool(large.all())
        borrowed = self._borrowed(size)
        resolved = self._rtol * size >= borrowed
        known = size > 0 if self._followed is None else self._followed | resolved
        self._followed = followed = known & (size > 0) & self._may_follow
        wanted = np.where(followed & ~large, TIGHTEST, borrowed)
        if (self._own & ~large & (wanted < LOOSEST)).any():
            wanted = np.clip(step * self._rounding(flow, t, y, now), wanted, LOOSEST)
        np.copyto(self.values, wanted, where=self._own)

    def _rounding(
        self, flow: Callable[[float, Floats], Floats], t: float, y: Floats, now: float
    ) -> Floats:
        """The rounding error of each rate. One probe may miss it, so earlier ones still count."""
        self._probes += 1
        shake = ULPS * np.sin(self._probes * np.arange(1.0, len(y) + 1) ** 2)
        change = np.abs(flow(t + ULPS * abs(now), y * (1 + shake)) - flow(t, y))
        self._noise = np.fmax(change, self._noise / 2)
        return self._noise


def _given(atol: float | Mapping[str, float] | None, system: System, size: int) -> Floats:
    """A user's tolerances in the kernel's order; NaN where there is none."""
    if not isinstance(atol, Mapping):
        return np.full(size, np.nan if atol is None else atol, dtype=float)
    keys, given = system.layout.keys, np.full(size, np.nan)
    for key, value in atol.items():
        if key not in keys:
            raise ScenarioError(f"solver.atol: {key} is not a state. {suggestion(key, keys)}")
        given[system.order[:, keys.index(key)]] = value
    return given
