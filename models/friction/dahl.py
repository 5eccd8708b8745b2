"""Dahl, "A solid friction model", Aerospace Corporation report TOR-0158(3107-18)-1, 1968."""

from sympy import Piecewise

from ...core.functions import Select
from ...core.model import Expr
from .law import Interface, Response, friction_law, if_positive


@friction_law(positive=("stiffness",), planar=True)
def dahl(contact: Interface, stiffness: Expr) -> Response:
    """The asperities bend by z like a spring, which yields more as its force nears the limit."""
    z = contact.vector("z")
    return Response(force=stiffness * z, flow={z: bending(contact, stiffness, z)})


def bending(contact: Interface, stiffness: Expr, z: Expr) -> Expr:
    """z' = v - k |v| z / g. Without friction nothing bends."""
    limit = contact.limit
    if limit.has(Piecewise):  # SymPy would divide by each piece, and one may be 0
        limit = Select(limit, limit, 1)
    rate = contact.slip - stiffness * contact.speed * z / limit
    return if_positive(contact.friction, rate)
