"""Whether stability, and not accuracy, holds back an explicit method."""

from collections.abc import Callable

import numpy as np

from ...core.motion import Floats

FIRST_CHECK, EVERY = 500, 100
"""Steps. A run that is over sooner has lost too little time for a warning."""

PERSISTENCE = 5
"""So many checks in a row must find the step at the edge of stability."""


class StiffnessTest:
    """Compares the step with the largest eigenvalue of the flow's Jacobian, now and then.

    `edge` is where the method's region of stability ends on the negative real axis.
    """

    def __init__(self, edge: float) -> None:
        self._edge, self._found, self._lengths = edge, 0, 0.0
        self._steps, self._sizes = 0, np.zeros(1)
        self.bound_step = 0.0
        """The mean of the last steps, once the problem has proved stiff."""

    @property
    def stiff(self) -> bool:
        return self._found >= PERSISTENCE

    def see(
        self, flow: Callable[[float, Floats], Floats], t: float, y: Floats, step: float
    ) -> None:
        self._steps += 1
        self._lengths += step
        if self._steps % EVERY == 0:
            mean, self._lengths = self._lengths / EVERY, 0.0
            self._sizes = np.maximum(self._sizes, np.abs(y))
            if self.stiff:
                self.bound_step = mean
            elif self._steps >= FIRST_CHECK:
                # A common scale moves a small state too far; its own moves a noisy one too little.
                norm = float(np.linalg.norm(y)) or 1.0
                scales = np.full(len(y), norm), np.where(self._sizes > 0, self._sizes, norm)
                radii = (_spectral_radius(flow, t, y, own) for own in scales)
                bound = all(min(mean, step) * radius > self._edge / 2 for radius in radii)
                self._found = self._found + 1 if bound else 0


def _spectral_radius(
    flow: Callable[[float, Floats], Floats], t: float, y: Floats, scales: Floats
) -> float:
    """By power iteration on differences. Two rounds at once measure a complex pair too."""
    here, size = flow(t, y), 1e-8 * scales
    direction, growths = np.cos(np.arange(len(y))), []
    for _ in range(8):
        direction = (flow(t, y + size * direction / np.linalg.norm(direction)) - here) / size
        growths.append(float(np.linalg.norm(direction)))
    return float(np.prod(growths[4:])) ** 0.25  # type: ignore[no-any-return]
