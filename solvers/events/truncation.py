"""How far a truncated series can be trusted, judging by its last terms."""

from math import inf

from ..kernel.constants import TINY, Array
from ..kernel.pointers import kernel

FEWEST_TERMS = 5
"""Of a series whose last terms tell how far it holds."""


@kernel
def larger(largest: float, size: float) -> float:
    """NaN counts as infinity."""
    return largest if size <= largest else size if size < inf else inf


@kernel
def trusted(last: float, previous: float, middle: float, top: int) -> float:
    """The step over which the two highest terms, in units of the tolerance, stay below one.

    It also keeps the terms from growing, lest a pulse that is still tiny be stepped over.
    """
    step: float = last ** (-1.0 / top)
    if top > 2 and previous * step ** (top - 1) > 1:
        step = previous ** (-1.0 / (top - 1))
    if top > 2 and 0 < middle < last * (0.5 * step) ** (top // 2):
        step = 2 * max(middle / last, TINY) ** (1.0 / (top // 2))
    return step


@kernel
def shrinkage(excess: float, degree: int) -> float:
    """The factor on a step that removes an error of `excess` tolerances, made above `degree`."""
    return max(excess ** (-1.0 / (degree + 1)), 0.1) if excess < inf else 0.1


@kernel
def valid_for(c: Array[float], degree: int, scale: float, rtol: float, step: float) -> float:
    """`step`, shortened until the last terms of a series are within `rtol` of the others."""
    if degree + 1 < FEWEST_TERMS:
        return step
    last, previous = abs(c[degree]), abs(c[degree - 1])
    for _ in range(8 if 0 < last + previous < inf else 0):
        size, power = max(scale, TINY), 1.0
        for k in range(degree // 2 + 1):
            size = max(size, abs(c[k]) * power)
            power *= step
        tolerance = min(rtol * size, 1 / TINY)
        if (previous + last * step) * step ** (degree - 1) <= 4 * tolerance:
            break
        ratios = min(last / tolerance, 1 / TINY), min(previous / tolerance, 1 / TINY)
        step = min(ratios[0] ** (-1.0 / degree), ratios[1] ** (-1.0 / (degree - 1)))
    return step
