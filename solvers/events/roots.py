"""Polynomials near zero: which way they leave it, and where they next cross it."""

from math import inf, sqrt

from ..kernel.constants import Array
from ..kernel.pointers import EPSILON, kernel, offset
from ..kernel.world import Scratch

BAND = 4 * EPSILON
"""Within this times its own scale, a quantity is zero."""

INTERVALS = 10_000
"""Only overflow keeps a search going for so many. It then ends where it has got to."""


@kernel
def value_at(c: Array[float], degree: int, time: float) -> float:
    value = 0.0
    for k in range(degree, -1, -1):
        value = value * time + c[k]
    return value


@kernel
def leading(c: Array[float], degree: int, band: float, limit: float) -> int:
    """The power whose term first grows beyond `band`; 0 if none does before `limit`.

    This is the first derivative that is not zero, with rounding errors counted as zero.
    """
    lead, time, power = 0, limit, 1.0
    for k in range(1, degree + 1):
        power *= time
        if abs(c[k]) * power > band:
            lead, time = k, band / abs(c[k])
            if k > 1:
                time **= 1.0 / k
            power = band / abs(c[k])
    return lead


@kernel
def next_root(
    c: Array[float], degree: int, lead: int, band: float, limit: float, scratch: Array[float]
) -> float:
    """When the terms from the power `lead` on first change sign; infinity if not before `limit`.

    A dip of less than `band`, or than the polynomial's own rounding error, is only a touch.
    `c` may be overwritten.
    """
    while degree > lead and c[degree] == 0:
        degree -= 1
    if keeps_sign(offset(c, lead), degree - lead, limit):
        return inf
    return _searched_root(c, degree, lead, band, limit, scratch)


@kernel
def keeps_sign(c: Array[float], degree: int, limit: float) -> bool:
    """A quick proof that there is no root before `limit`: Horner's rule on that whole interval."""
    sign, least = 1.0 if c[0] > 0 else -1.0, 0.0
    for k in range(degree, 0, -1):
        least = min(least + sign * c[k], 0.0) * limit
    return abs(c[0]) + least > 0


@kernel
def _searched_root(
    c: Array[float], degree: int, lead: int, band: float, limit: float, scratch: Array[float]
) -> float:
    degree -= lead
    sign = 1.0 if c[lead] > 0 else -1.0
    for k in range(degree + 1):
        c[k] = sign * c[k + lead]
    if degree == 1:
        return -c[0] / c[1]
    if degree == 2:
        return _quadratic_root(c[0], c[1], c[2], band)
    return _isolated_root(c, degree, band, limit, scratch)


@kernel
def time_to_reach(scratch: Scratch, degree: int, level: float, limit: float) -> float:
    """When the polynomial in `scratch.guard`, which is left as it is, first passes `level`."""
    for k in range(degree + 1):
        scratch.shifted[k] = scratch.guard[k]
    scratch.shifted[0] -= level
    if scratch.shifted[0] == 0:
        return 0.0
    return next_root(scratch.shifted, degree, 0, 0.0, limit, scratch.roots)


@kernel
def _quadratic_root(c0: float, c1: float, c2: float, band: float) -> float:
    discriminant = c1 * c1 - 4 * c0 * c2
    if c2 > 0 and discriminant <= 4 * c2 * band + 4 * BAND * c1 * c1:
        return inf
    if c1 < 0:
        return 2 * c0 / (sqrt(discriminant) - c1)
    return (c1 + sqrt(discriminant)) / (-2 * c2)


@kernel
def _isolated_root(
    c: Array[float], degree: int, band: float, limit: float, b: Array[float]
) -> float:
    """March over intervals, halving each until its Bernstein form changes sign at most once."""
    start, width = 0.0, limit
    for _ in range(INTERVALS):
        if start >= limit:
            return inf
        width = min(width, limit - start)
        changes = _bernstein(c, degree, band, start, width, b)
        narrow = width <= 4 * EPSILON * start
        if b[degree] <= 0 and (changes == 1 or narrow):
            return _newton(c, degree, start, start + width, _polygon_root(b, degree))
        if changes == 0 or narrow:
            start += width
            width *= 2
        elif width < 1e-300:
            return inf
        else:
            width *= 0.5
    return start


@kernel
def _bernstein(
    c: Array[float], degree: int, band: float, start: float, width: float, b: Array[float]
) -> int:
    """Write the Bernstein form of `c`, lifted by its rounding error; count its changes of sign."""
    for k in range(degree + 1):
        b[k] = c[k] + BAND * abs(c[k])
    b[0] += band
    if start > 0:
        for low in range(degree):
            for k in range(degree - 1, low - 1, -1):
                b[k] += start * b[k + 1]
    factor = 1.0
    for k in range(1, degree + 1):
        factor *= width * (k / (degree - k + 1))
        b[k] *= factor
    for low in range(degree):
        for k in range(degree, low, -1):
            b[k] += b[k - 1]
    changes, positive = 0, True
    for k in range(degree + 1):
        changes += (b[k] > 0) != positive
        positive = b[k] > 0
    return changes


@kernel
def _polygon_root(b: Array[float], degree: int) -> float:
    """Where the control polygon crosses zero, as a fraction of the interval."""
    for k in range(degree):
        if b[k] > 0 >= b[k + 1]:
            return (k + b[k] / (b[k] - b[k + 1])) / degree
    return 0.0


@kernel
def _newton(c: Array[float], degree: int, low: float, high: float, guess: float) -> float:
    """Newton's method, kept inside a bracket, to the precision that rounding allows."""
    x = low + guess * (high - low)
    for _ in range(200):
        value, slope, size = c[degree], 0.0, abs(c[degree])
        for k in range(degree - 1, -1, -1):
            slope = slope * x + value
            value = value * x + c[k]
            size = size * x + abs(c[k])
        if value > 0:
            low = x
        else:
            high = x
        better = x - value / slope
        inside = low <= better <= high
        if abs(value) <= EPSILON * size or high - low <= 2 * EPSILON * high:
            return better if inside else x
        x = better if inside else 0.5 * (low + high)
    return x


@kernel
def just_before(c: Array[float], degree: int, root: float) -> float:
    """A time that rounding errors cannot have put beyond this root.

    A graze is far better conditioned from close by, so the search is repeated from there.
    """
    slope, size = 0.0, 0.0
    for k in range(degree, 0, -1):
        slope = slope * root + k * c[k]
        size = size * root + abs(c[k])
    doubt = 0.5 * BAND * (size * root + abs(c[0])) / abs(slope)
    return root - doubt if doubt < 0.5 * root else 0.5 * root
