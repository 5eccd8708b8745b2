"""Dahl, "A solid friction model", Aerospace Corporation report TOR-0158(3107-18)-1, 1968."""

from sympy import Piecewise

from ...core.functions import Select
from ...core.model import Expr
from .law import Interface, Response, friction_law, if_positive

LAG = 1e-13
"""In units of time. A series of order 20 overflows if z relaxes a hundred times faster."""

FLOOR = 1e-10
"""A share of the spring's force that is above the rounding error of a limit that has vanished."""


@friction_law(positive=("stiffness",), planar=True, needs_friction=True)
def dahl(contact: Interface, stiffness: Expr) -> Response:
    """The asperities bend by z like a spring, which yields more as its force nears the limit."""
    z = contact.vector("z")
    return Response(force=stiffness * z, flow={z: bending(contact, stiffness, z)})


def bending(contact: Interface, stiffness: Expr, z: Expr) -> Expr:
    """z' = v - k |v| z / g = (g v - k |v| z) / g. Without friction nothing bends.

    Where g can fall to 0, `LAG` and `FLOOR` keep the divisor positive. That removes the pole, which
    no step could cross, and leaves alone steady sliding and all that is slower than `LAG`.
    """
    limit, yielding = contact.limit, stiffness * contact.speed
    if limit.has(Piecewise):  # SymPy would divide by each piece, and one may be 0
        limit = Select(limit, limit, 1)
    by_slip_alone = contact.friction.free_symbols <= contact.constants | contact.slip.free_symbols
    if by_slip_alone and not contact.varies(contact.normal):
        return if_positive(contact.friction, contact.slip - yielding * z / limit)
    # Unlike Abs, this places no event at z = 0, about which a solver's error would chatter.
    stretch = sum(Select(part, part, -part) for part in (z if z.is_Matrix else [z]))
    floored, lagging = limit + FLOOR * stiffness * stretch, LAG * yielding
    divisor = floored + lagging * (lagging / (floored + lagging)) ** 3
    return (limit * contact.slip - yielding * z) / divisor
