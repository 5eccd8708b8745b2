"""Dieterich, J. Geophys. Res. 84 (1979), 2161; Ruina, J. Geophys. Res. 88 (1983), 10359.

The logarithm of the speed is continued through zero as an asinh, after Rice and Ben-Zion,
Proc. Natl. Acad. Sci. 93 (1996), 3811.
"""

from collections.abc import Callable

from sympy import asinh, log

from ...core.functions import Select, exp
from ...core.model import Expr
from .law import Interface, Response, friction_law, if_positive

_rate_and_state = friction_law(
    positive=("a", "critical_distance", "reference_speed"), stribeck=False
)


@_rate_and_state
def dieterich(
    contact: Interface, a: Expr, b: Expr, critical_distance: Expr, reference_speed: Expr
) -> Response:
    """The aging law: the asperities grow older at rest, and slip renews them."""
    return _response(contact, a, b, critical_distance, reference_speed, lambda w: 1 - w)


@_rate_and_state
def ruina(
    contact: Interface, a: Expr, b: Expr, critical_distance: Expr, reference_speed: Expr
) -> Response:
    """The slip law: their age changes only with slip."""
    return _response(
        contact, a, b, critical_distance, reference_speed, lambda w: if_positive(w, -w * log(w))
    )


def _response(
    contact: Interface, a: Expr, b: Expr, distance: Expr, speed: Expr, aging: Callable[[Expr], Expr]
) -> Response:
    """`aging` gives the rate of the age from w, the age over that of steady sliding."""
    age = contact.state("age")
    strength = contact.friction + b * log(speed * age / distance)
    return Response(
        force=contact.normal * a * _asinh(contact.slip / (2 * speed), strength / a),
        flow={age: aging(contact.speed * age / distance)},
        start={age: distance / speed},
    )


def _asinh(x: Expr, power: Expr) -> Expr:
    """asinh(x exp(power)). Beyond exp(20) that is a logarithm to rounding, and cannot overflow."""
    logarithm = log(4 * x**2) / 2 + power
    factor = exp(Select(700 - power, power, 700))
    return Select(logarithm - 20, Select(x, logarithm, -logarithm), asinh(x * factor))
