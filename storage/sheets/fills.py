"""Numbers that loggers and file formats write where there is no reading."""

import numpy as np
from numpy.typing import NDArray

from ...core.motion import Floats

_NINES = [sign * (10.0**digits - 1) for digits in range(3, 16) for sign in (1, -1)]
_VAST = 1000
_FLOAT_LIMITS = (1e20, 9.96921e36, 3.40282e38, 1.79769e308)
"""The fill values of NumPy and netCDF, and the largest floats of 32 and 64 bits."""


def fill_values(values: Floats, *, is_series: bool) -> NDArray[np.bool_]:
    """Which numbers may stand for none.

    A type's limit does if it lies outside the other numbers, and -999 or a byte's limit if it lies
    beyond their spread. A series may end far away on purpose, so there only the first kind counts.
    """
    is_limit = np.isin(values, [own for bits in (16, 32, 64) for own in _integer_limits(bits)])
    for limit in _FLOAT_LIMITS:
        is_limit |= abs(abs(values) / limit - 1) < 0.01
    if is_series:
        return is_limit & ((abs(values) > 1e30) | (_excess(values, is_limit) > 1))
    is_usual = np.isin(np.trunc(values), _NINES)
    is_usual |= np.isin(values, [-99, -99.9, -99.99, -99.999, -99.9999, *_integer_limits(8)])
    is_far = _excess(values, is_usual | is_limit, fewest=3) > 1
    return (_excess(values, is_limit) > 0) | is_far | _vast(values)


def _integer_limits(bits: int) -> list[float]:
    half = 2.0 ** (bits - 1)
    return [-half, 1 - half, half - 1, 2 * half - 1]


def _excess(values: Floats, suspects: NDArray[np.bool_], fewest: int = 1) -> Floats:
    """How far each number lies outside those that are no `suspects`, in units of their spread."""
    rest = np.unique(values[~suspects & ~np.isnan(values)])
    if len(rest) < fewest:
        return np.zeros(len(values))
    with np.errstate(all="ignore"):
        return np.asarray(abs(values - values.clip(rest[0], rest[-1])) / np.ptp(rest))


def _vast(values: Floats) -> NDArray[np.bool_]:
    """The largest size, if it is large and leaps far more than the next does, unlike a ladder."""
    sizes = np.log(np.unique(abs(values[abs(values) > 0]))[-3:])
    leaps = len(sizes) == 3 and min(sizes[-1], np.diff(sizes, 2)[0]) > np.log(_VAST)
    return np.asarray(leaps & (abs(values) == np.nanmax(abs(values), initial=0)))
