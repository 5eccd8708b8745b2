"""How far a truncated series can be trusted, judging by its last terms."""

from math import inf

from ..runtime.pointers import kernel

LOOKS_PER_SPAN = 50
"""A series that seems to end is renewed this often, since higher powers may follow."""


@kernel
def trusted(last: float, previous: float, middle: float, top: int) -> float:
    """The step over which the two highest terms, in units of the tolerance, stay below one.

    It also keeps the terms from growing, lest a pulse that is still tiny be stepped over.
    """
    step: float = last ** (-1.0 / top)
    if top > 2 and previous * step ** (top - 1) > 1:
        step = previous ** (-1.0 / (top - 1))
    if top > 2 and 0 < middle < last * (0.5 * step) ** (top // 2):
        step = 2 * (middle / last) ** (1.0 / (top // 2))
    return step


@kernel
def shrinkage(excess: float, degree: int) -> float:
    """The factor on a step that removes an error of `excess` tolerances, made above `degree`."""
    return max(excess ** (-1.0 / (degree + 1)), 0.1) if excess < inf else 0.1
