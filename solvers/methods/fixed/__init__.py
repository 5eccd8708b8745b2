"""The classical fixed-step methods, each a `scipy.integrate.OdeSolver`."""

from .adams import Adams
from .base import FixedStep
from .symplectic import SymplecticEuler, Verlet
from .tableau import EULER, HEUN, IMPLICIT_EULER, RK4, Tableau

__all__ = ["METHODS", "FixedStep", "Tableau"]

METHODS: dict[str, type[FixedStep]] = {
    method.name: method
    for method in (
        EULER.method(),
        SymplecticEuler,
        IMPLICIT_EULER.method(),
        Verlet,
        HEUN.method(),
        RK4.method(),
        Adams,
    )
}
