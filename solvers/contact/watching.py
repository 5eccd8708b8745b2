"""What the guards of lasting contacts have in common."""

from math import inf

from ..events.roots import next_root, time_to_reach
from ..kernel.constants import Array
from ..kernel.contacts import Pair
from ..kernel.pointers import kernel
from ..kernel.world import Scratch

MARGIN = 1e-10
"""The share of an island's loads by which a force may pass its bound."""


@kernel
def mark_due(pair: Pair, cause: int, which: int, rate: float) -> None:
    if cause > pair.cause:
        pair.cause, pair.which, pair.guard_rate = cause, which, rate


@kernel
def add_square(c: Array[float], series: Array[float], degree: int, sign: float) -> None:
    for k in range(degree + 1):
        for j in range(k + 1):
            c[k] += sign * series[j] * series[k - j]


@kernel
def time_to_fall(
    scratch: Scratch, degree: int, lead: int, band: float, wait: float, patient: bool
) -> float:
    """When the series in `scratch.guard` next falls to zero, which it may be leaving or at.

    If it is falling from there, that is now; or if `patient`, once it has fallen by twice the band.
    """
    c = scratch.guard
    if c[0] > band:
        return time_to_reach(scratch, degree, 0.0, wait)
    if lead == 0:
        return inf
    if c[lead] < 0:
        return time_to_reach(scratch, degree, min(c[0], 0.0) - 3 * band, wait) if patient else 0.0
    for k in range(degree + 1):
        scratch.shifted[k] = c[k]
    return next_root(scratch.shifted, degree, lead, 0.0, wait, scratch.roots)
