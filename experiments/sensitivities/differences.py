"""Holding a carried derivative against nearby runs.

The results of a run lie along the last axis. An axis before it, if there is one, is over runs.
"""

import numpy as np
from numpy.typing import NDArray

from ...core.motion import Floats
from ...core.scenario import Scenario
from ...solvers.registry import resolve
from .ranges import NEAREST

_PROBE = 1e-6
_AGREEMENT = 1e-3

SHARES = (NEAREST, _PROBE, 100 * _PROBE)
"""Steps, as shares of a parameter's scale. A corner shows at every one, whereas the solver's noise
fades at a longer one."""

STENCIL = np.array([0.0, -1.0, 1.0, -2.0, 2.0])
"""In steps. The middle is run again, since a run that carries derivatives takes other steps."""

LONG = 1e4 * _PROBE
"""The share for results that scatter more than the solver's tolerance explains."""

SIDES = _PROBE * np.outer([-1, 1], np.arange(1.0, 9))
"""Shares at which the results are followed to each side, to tell a corner from scatter."""

SIGNIFICANT = 10
"""So many times its scatter is beyond what a result does by chance."""

PROBES = _PROBE * np.array([[-1.0, -2.0], [1.0, 2.0]])
"""Below and above a value, near it and twice as far, as shares of its scale."""


def gain_of(changes: Floats, sizes: Floats) -> Floats:
    """How many times shorter the steps must be, where the motion magnifies a parameter's change.

    It keeps a probe from moving any result by more than a small share of its size. `changes` are
    the derivatives times the parameter's scale. A motion that stays at zero has the size 1, as
    that scale does.
    """
    sizes = np.where(sizes.any(axis=-1, keepdims=True), sizes, 1.0)
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = np.abs(changes) / sizes
    largest = shares.max(axis=-1, initial=0, where=np.isfinite(shares))
    return np.asarray(np.maximum(1, largest * _PROBE / _AGREEMENT))


def contradicted(
    scenario: Scenario,
    slope: Floats,
    ends: Floats,
    step: float | Floats,
    gain: float | Floats,
    sizes: float | Floats = 0.0,
    scatter: float | Floats = 0.0,
) -> NDArray[np.bool_]:
    """Which slopes the results at the `STENCIL` do not bear out, to one side or the other.

    A result that ends near zero has the noise of the `sizes` that it had on the way. Its
    measured `scatter` excuses no more than would leave the slope unconfirmed at the `LONG` step.
    """
    middle, near, far = ends[0], ends[1:3], ends[3:]
    below, above = (4 * (near - middle) - (far - middle)) / (2 * step)
    known = np.where(np.isfinite(slope), np.abs(slope), 0)
    size = known + _AGREEMENT * known.max(axis=-1, keepdims=True)
    slack = _AGREEMENT * size + gain * _noise(scenario, np.fmax(np.abs(middle), sizes)) / step
    slack += np.fmin(SIGNIFICANT * scatter, _AGREEMENT * LONG * sizes) / step
    wrong = (np.abs(below + slope) > slack) | (np.abs(above - slope) > slack)
    return np.asarray(wrong | ~np.isfinite(slope))


def corners(middle: Floats, sides: Floats, noise: Floats) -> tuple[NDArray[np.bool_], Floats]:
    """Which results have a corner or a jump, and how far each scatters.

    A parabola is fitted to the results at each of the `SIDES`. What it leaves is scatter, and only
    a difference far beyond that is the result's own.
    """
    powers = np.vander(SIDES[1] / _PROBE, 3, increasing=True)
    jumps, slopes, _ = np.moveaxis(fits := np.linalg.pinv(powers) @ (sides - middle), 1, 0)
    scatter = np.abs(sides - middle - powers @ fits).max(axis=(0, 1))
    chance = SIGNIFICANT * scatter + noise
    bent = np.abs(slopes.sum(axis=0)) > _AGREEMENT * np.abs(slopes).max(axis=0) + chance
    return bent | (np.abs(jumps) > chance).any(axis=0), np.nan_to_num(scatter)


def common_limit(
    scenario: Scenario,
    middle: Floats,
    probes: Floats,
    valid: NDArray[np.bool_],
    size: float | Floats,
    gain: float | Floats,
) -> Floats:
    """The derivatives that both sides of a change of sequence agree on.

    A ball without side spin gains an event if it is given the least of it, and yet its path is
    differentiable. So the exact derivatives just above and just below are carried to the value
    itself. Where they differ, or the result jumps, there is no derivative: NaN.

    Parameters
    ----------
    probes
        The results at the `PROBES`, with one more axis for a value and its derivative.
    valid
        Which of those runs could start. At the end of a parameter's range one side decides.
    """
    noise, sides = gain * _noise(scenario, middle), []
    for (near, far), step in zip(probes, (-_PROBE * size, _PROBE * size), strict=True):
        limit = 2 * near[..., 1] - far[..., 1]
        secant = (near[..., 0] - middle) / step
        slack = _AGREEMENT * np.abs(limit) + noise / np.abs(step)
        joined = np.abs(secant - (limit + near[..., 1]) / 2) <= slack
        sides.append(np.where(joined, limit, np.nan))
    below, above = np.where(np.expand_dims(valid.all(axis=1), -1), sides, sides[::-1])
    mean = (below + above) / 2
    agreed = np.abs(above - below) <= _AGREEMENT * np.abs(mean) + noise / size
    # Where the motion magnifies a change as chaos does, the noise hides derivatives of any size.
    blind = gain > (_AGREEMENT / noise_share(scenario)) ** 0.5
    hidden = np.where(blind & (mean != 0), np.nan, 0.0)
    return np.where(agreed, np.where(np.abs(mean) > noise / size, mean, hidden), np.nan)


def noise_share(scenario: Scenario) -> float:
    """By what share results may differ between nearby runs for no reason but the solver's."""
    return min(10 * max(resolve(scenario.settings).rtol or 1e-10, 1e-13), _AGREEMENT * _PROBE)


def _noise(scenario: Scenario, values: Floats) -> Floats:
    sizes = np.abs(np.nan_to_num(values))
    return np.asarray(noise_share(scenario) * np.maximum(sizes, sizes.mean(axis=-1, keepdims=True)))
