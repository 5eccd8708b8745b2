"""The resistance of the air."""

import sympy

from ...core.model import Expr


def quadratic_drag(coefficient: Expr, velocity: Expr, calm: Expr) -> Expr:
    """The force ``-c |v| v``, with ``|v|`` rounded off below the speed `calm` to keep it smooth."""
    return -coefficient * sympy.sqrt(velocity.dot(velocity) + calm**2) * velocity
