"""Canudas de Wit, Olsson, Åström and Lischinsky, IEEE Trans. Automatic Control 40 (1995), 419."""

from ...core.model import Expr
from .dahl import bending
from .law import Interface, Response, friction_law


@friction_law(positive=("stiffness",), non_negative=("damping",), planar=True, needs_friction=True)
def lugre(contact: Interface, stiffness: Expr, damping: Expr) -> Response:
    """Dahl's spring, pictured as bristles, with a damper beside it."""
    z = contact.vector("z")
    rate = bending(contact, stiffness, z)
    return Response(force=stiffness * z + damping * rate, flow={z: rate})
