"""How a system is drawn: shapes whose coordinates are expressions of states and parameters."""

from dataclasses import dataclass
from typing import Literal

from .model import Expr


@dataclass(frozen=True)
class Shape:
    """One drawn thing.

    Attributes
    ----------
    form
        A ``disc`` about the one point, an open ``line``, a filled ``polygon``, or ``edges``: a
        segment from the one point of a body to that of each body it is linked with.
    points
        Two coordinates each, or three with z up.
    bodies
        The shape is drawn once for each of these, with that body's states and constant memory.
        The unnamed body is ``""``. Scenery has none, and uses parameters alone.
    trace
        Draw the path of the first point too.
    """

    form: Literal["disc", "line", "polygon", "edges"]
    points: tuple[tuple[Expr, ...], ...]
    bodies: tuple[str, ...] = ()
    radius: Expr = 0
    colour: str | None = None
    trace: bool = False
