"""How a system is drawn: shapes whose coordinates are expressions of states and parameters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from .model import Expr

SolidForm: TypeAlias = Literal["box", "sphere", "cylinder", "cone", "capsule"]

Form: TypeAlias = Literal["disc", "line", "polygon", "edges", "wall", "solid"] | SolidForm


@dataclass(frozen=True)
class Shape:
    """One drawn thing.

    Attributes
    ----------
    form
        A ``disc`` about the one point, an open ``line`` or a filled ``polygon``. ``edges`` join
        the one point of a body to that of each body it is linked with. A ``wall`` is a fixed line
        or plane without end, given by a point on its face and one straight in front of that. A
        ``solid`` is the convex hull of points that move as one. For the forms of `SolidForm`, see
        `solid`.
    points
        Two coordinates each, or three with z up.
    bodies
        The shape is drawn once for each of these, with that body's states and constant memory.
        The unnamed body is ``""``. Scenery has none, and uses parameters alone.
    trace
        Draw the path of the first point too.
    spin
        The angular velocity of a disc that stands for a sphere, which then shows turning marks.
    label, striped
        A short text on a disc, such as a pool ball's number; and whether the disc is white, with
        only a band of its colour.
    """

    form: Form
    points: tuple[tuple[Expr, ...], ...]
    bodies: tuple[str, ...] = ()
    radius: Expr = 0
    colour: str | None = None
    trace: bool = False
    spin: tuple[Expr, ...] = ()
    label: str = ""
    striped: bool = False


def solid(form: SolidForm, body: str, origin: Expr, axes: Expr, reach: Sequence[Expr]) -> Shape:
    """A shaded solid that moves with `body`.

    The columns of the matrix `axes` are its own axes, and `reach` is how far it extends from
    `origin` along each. Round solids turn about their third axis. A cone has its tip at the
    origin; the others are centred on it.
    """
    ends = (origin + length * axes[:, axis] for axis, length in enumerate(reach))
    return Shape(form, tuple(tuple(point) for point in (origin, *ends)), (body,))
