"""The fixed-step methods, and those given by coefficients, each a `scipy.integrate.OdeSolver`."""

from .adams import Adams
from .base import FixedStep, Stepper
from .multistep import Multistep
from .symplectic import SymplecticEuler, Verlet
from .tableau import EULER, HEUN, IMPLICIT_EULER, RK4, Tableau

__all__ = ["METHODS", "FixedStep", "Multistep", "Stepper", "Tableau"]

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
