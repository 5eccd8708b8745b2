"""The order of convergence that a series of errors shows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

AGREEMENT = 0.1
"""Slopes between successive runs that differ by less than this lie on one line."""

LEAST_ORDER = 0.25
"""Errors that fall more slowly than this are not converging."""

TREND_RUNS = 6

NEAR = 0.25
"""An order this near the theory's agrees with it. A trend of order 2 or more has twice the room."""

COARSE = 0.1
"""An error above this share of its state is not yet a power of the step."""

NEAR_FLOOR = 1 / (2**AGREEMENT - 1)
"""Noise of the floor's size can move a slope by `AGREEMENT` only within so many floors."""


class Fit(NamedTuple):
    """An observed order, how it was found, and which runs it rests on.

    ================ ====================================================================
    ``asymptotic``   at least three successive runs lie on one line
    ``trend``        they do not; this is the slope through the finest runs
    ``stalled``      the error of the finest runs does not fall
    ``unsettled``    it falls, but that of the runs before did not
    ``round-off``    too few runs are above the floor to give a slope
    ``exact``        even the coarsest run is at the floor (set by the study)
    ``undetermined`` too few runs gave a result
    ================ ====================================================================

    The study also sets ``variable`` for a solver that changes its order, ``bounded`` for one whose
    steps do not follow its tolerance, ``no events``, ``other events`` where too few runs had the
    reference's, ``unresolved`` where the reference itself is too uncertain, and ``unsettled`` for
    a trend that proves no order.
    """

    order: float
    verdict: str
    used: NDArray[np.bool_]


def fit_order(
    sizes: ArrayLike, errors: ArrayLike, floors: ArrayLike, *, smooth: bool, late: bool = False
) -> Fit:
    """Fit ``error = C size**order`` to runs listed from coarse to fine, ignoring NaN.

    `smooth` says that the error should follow the power law run by run, as with a fixed step. An
    adaptive solver's scatters about it, so there the finest runs give a trend, unless they are
    level. `late` says that events are handled at the end of their step. The delay is then any share
    of a step, and often the same in successive runs, so only the trend of all runs shows the order.
    """
    size, error, floor = np.broadcast_arrays(
        *(np.asarray(a, float) for a in (sizes, errors, floors))
    )
    usable = np.flatnonzero((error > floor) & (size > 0))
    used = np.zeros(len(error), dtype=bool)
    if len(np.unique(size[usable])) < 2:
        return Fit(np.nan, "round-off" if (error <= floor).any() else "undetermined", used)
    while smooth and not late and _levels_off(size[usable], error[usable], floor[usable[-1]]):
        usable = usable[:-1]
    x, y = np.log(size[usable]), np.log(error[usable])
    noisy = error[usable[-1]] < NEAR_FLOOR * floor[usable[-1]]
    if not smooth and _is_level(x[-3:], y[-3:]):
        used[usable[-3:]] = True
        return Fit(np.nan, "stalled", used)
    line = _finest_line(np.diff(y) / np.diff(x), noisy) if smooth and not late else None
    chosen = line or slice(0 if late else -TREND_RUNS, None)
    used[usable[chosen]] = True
    order = float(np.polyfit(x[chosen], y[chosen], 1)[0])
    if order < LEAST_ORDER and error[-1] <= floor[-1]:
        return Fit(np.nan, "round-off", np.zeros_like(used))
    if order < LEAST_ORDER:
        falls = y[-2] - y[-1] > LEAST_ORDER * abs(x[-2] - x[-1])
        return Fit(np.nan, "unsettled" if falls else "stalled", used)
    return Fit(order, "asymptotic" if line else "trend", used)


def agrees(observed: float, verdict: str, order: float) -> bool:
    """Whether an observed order is this one."""
    scatters = verdict != "asymptotic" and order > 1
    return bool(abs(observed - order) <= NEAR * (1 + scatters))


def is_straight(sizes: ArrayLike, errors: ArrayLike) -> bool:
    """Whether scattered runs fix their slope to within twice `NEAR`, and do not lie on a curve."""
    x, y = np.log(sizes), np.log(errors)
    if len(x) < 4:
        return False
    with np.errstate(divide="ignore", invalid="ignore"):
        changes = np.diff(np.diff(y) / np.diff(x))
    if abs(changes.sum()) > NEAR and not changes.min() < 0 < changes.max():
        return False
    deviation = np.polyfit(x, y, 1, cov=True)[1][0, 0] ** 0.5
    return bool(deviation <= NEAR)


def drifts(sizes: ArrayLike, errors: ArrayLike, order: float) -> bool:
    """Whether the slope moves one way from run to run, and by more than `AGREEMENT` in all.

    Slopes that all agree with the method's `order` have arrived.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        slopes = np.diff(np.log(errors)) / np.diff(np.log(sizes))
        changes = np.diff(slopes)
    if all(agrees(slope, "trend", order) for slope in slopes):
        return False
    return bool(abs(changes.sum()) > AGREEMENT and not changes.min() < 0 < changes.max())


def arrives(sizes: ArrayLike, errors: ArrayLike, order: float) -> bool:
    """Whether three slopes or more come ever nearer to `order`.

    They start within the share `AGREEMENT` of it, and end within `AGREEMENT` itself.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        gaps = np.abs(np.diff(np.log(errors)) / np.diff(np.log(sizes)) - order)
    nearing = len(gaps) > 2 and (np.diff(gaps) < 0).all()
    return bool(nearing and gaps[0] <= AGREEMENT * order and gaps[-1] <= AGREEMENT)


def holds(sizes: ArrayLike, errors: ArrayLike, order: float) -> bool:
    """Whether the runs of a whole trend have slopes that are all `NEAR` its fitted `order`."""
    with np.errstate(divide="ignore", invalid="ignore"):
        slopes = np.diff(np.log(errors)) / np.diff(np.log(sizes))
    return bool(len(slopes) + 1 >= TREND_RUNS and (np.abs(slopes - order) <= NEAR).all())


def is_bent(sizes: ArrayLike, errors: ArrayLike, order: float) -> bool:
    """Whether the slopes from run to run pass the fitted `order` once, and not all agree with it.

    Those of scattered runs pass it again and again.
    """
    slopes = np.diff(np.log(errors)) / np.diff(np.log(sizes))
    passes = np.count_nonzero(np.diff(slopes > order))
    return bool(passes < 2) and not all(agrees(slope, "trend", order) for slope in slopes)


def _is_level(x: NDArray[np.float64], y: NDArray[np.float64]) -> bool:
    """Whether the error stays the same from run to run. Two runs may agree by scatter alone."""
    return len(x) > 2 and bool((np.abs(np.diff(y)) < LEAST_ORDER * np.abs(np.diff(x))).all())


def _levels_off(sizes: NDArray[np.float64], errors: NDArray[np.float64], floor: float) -> bool:
    """Whether the last run is so near the floor that it has left the slope of those before."""
    if len(errors) < 3 or errors[-1] >= NEAR_FLOOR * floor:
        return False
    slopes = np.diff(np.log(errors)) / np.diff(np.log(sizes))
    is_level = slopes[-1] < LEAST_ORDER < slopes.max()
    return bool(is_level or slopes[-1] < slopes[-2] - AGREEMENT)


def _finest_line(slopes: NDArray[np.float64], noisy: bool) -> slice | None:
    """The runs at the fine end that lie on a line, but perhaps for a last one that is `noisy`."""
    for last in (len(slopes) - 1, len(slopes) - 2)[: 1 + bool(noisy)]:
        first = last
        while first > 0 and abs(slopes[first - 1] - slopes[last]) < AGREEMENT:
            first -= 1
        if last - first > 1 or (last > first and _convincing(slopes, first)):
            return slice(first, last + 2)
    return None


def _convincing(slopes: NDArray[np.float64], first: int) -> bool:
    """Two slopes may agree by chance, unless there are few, or they agree closely or settle."""
    changes = np.diff(slopes[: first + 2])
    settling = (changes > 0).all() or (changes < 0).all()
    return bool(len(slopes) <= 4 or abs(changes[-1]) < AGREEMENT / 2 or settling)
