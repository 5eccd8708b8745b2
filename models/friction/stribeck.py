"""Stribeck's curve in its Gaussian form (Armstrong-Hélouvry, Dupont and Canudas de Wit, 1994)."""

from ...core.functions import exp
from ...core.model import Expr


def stribeck(kinetic: Expr, static: Expr, slip: Expr, speed: Expr) -> Expr:
    """The coefficient falls from `static` to `kinetic` as the `slip` grows beyond `speed`.

    It is written so that rounding never lifts it above `static`.
    """
    square = slip.dot(slip) if slip.is_Matrix else slip**2
    return static - (static - kinetic) * (1 - exp(-square / speed**2))
