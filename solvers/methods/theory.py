"""What theory says of each solver: its order, and its region of absolute stability."""

from collections.abc import Callable
from math import comb
from typing import Any, NamedTuple

import numpy as np
from scipy import integrate

from ...core.motion import Floats
from .fixed import METHODS, Multistep, Stepper, Tableau
from .fixed.base import Complexes
from .fixed.multistep import LinearMultistep
from .fixed.tableau import radau_iia

STABLE = 1 + 1e-9
"""The largest growth that counts as none."""

FARTHEST = 20.0
POINTS = 60
"""A region's map has this many points on each side of the origin."""

BDF_ORDER = 5
"""SciPy's BDF varies its order. The highest has the smallest region."""

VARIABLE_ORDER = ("bdf", "event", "lsoda")
"""These choose their order to suit the tolerance."""

_SCIPY = {
    name.lower(): getattr(integrate, name) for name in ("RK23", "RK45", "DOP853", "Radau", "BDF")
}


class Region(NamedTuple):
    """The growth per step, with rows along the imaginary axis of ``h lambda``.

    Both axes run evenly from ``-reach`` to `reach`.
    """

    reach: float
    growth: Floats


def theoretical_order(solver: Any) -> float:
    """A solver's order on a smooth flow; NaN if that varies or is not known."""
    if solver == "moreau":
        return 1.0
    if getattr(method := _method(solver), "order_may_be_higher", False):
        return np.nan
    return float(getattr(method, "order", None) or np.nan)


def stage_order(solver: Any) -> float:
    """Of an implicit Runge-Kutta method, whose order may fall to it on a stiff flow; else NaN."""
    return float(getattr(_method(solver), "stage_order", np.nan))


def root_multiplicity(solver: Any) -> int:
    """Of a linear multistep method's roots on the unit circle; 1 for any other method."""
    method = _method(solver)
    is_multistep = isinstance(method, type) and issubclass(method, LinearMultistep)
    return int(method.multiplicity()) if is_multistep else 1


def region(solver: Any) -> Region | None:
    """The map of a solver's stability, wide enough to hold its boundary; None if it has none."""
    growth = growth_of(solver)
    survey = _upper_half(FARTHEST, 40)
    if growth is None or (values := growth(survey)) is None:
        return None
    stable = values <= STABLE
    island = survey[stable != stable[-1, 0]]
    extent = np.abs([island.real, island.imag]).max(initial=0)
    reach = min(FARTHEST, float(np.ceil(1.1 * extent + 0.5)))
    upper = np.asarray(growth(_upper_half(reach, POINTS)))
    return Region(reach, np.vstack([upper[:0:-1], upper]))


def growth_of(solver: Any) -> Callable[[Complexes], Floats | None] | None:
    """A solver's growth per step as a function of ``h lambda``, if it keeps to one formula."""
    solver = _method(solver)
    if solver is integrate.BDF:
        solver = _backward_differences(BDF_ORDER).method()
    elif all(hasattr(solver, name) for name in "ABC"):  # SciPy's explicit pairs, and their like
        solver = Tableau(solver.A, solver.B, solver.C).method()
    return solver.growth if isinstance(solver, type) and issubclass(solver, Stepper) else None


def _method(solver: Any) -> Any:
    if isinstance(solver, str):
        solver = METHODS.get(solver) or _SCIPY.get(solver)
    if solver is integrate.Radau:
        solver = radau_iia(3)
    return solver.method() if isinstance(solver, Tableau | Multistep) else solver


def _upper_half(reach: float, points: int) -> Complexes:
    axis = np.linspace(-reach, reach, 2 * points + 1)
    return np.asarray(axis + 1j * axis[points:, None])


def _backward_differences(order: int) -> Multistep:
    """The sum of the j-th backward differences, each over j, equals the step times the rate."""
    alpha = [
        sum((-1) ** back * comb(j, back) / j for j in range(1, order + 1))
        for back in range(order, -1, -1)
    ]
    return Multistep(alpha, [0] * order + [1])
