"""A panel: one pair of axes, with all that is painted on it."""

from dataclasses import dataclass, field
from typing import Literal

from ...core.motion import Floats
from ..style import INK
from .geometry import ABOVE, Box, Points, Viewpoint
from .sprites import Mark, Sprite

DASHES: tuple[tuple[float, ...], ...] = ((), (3, 2), (0.8, 1.6), (5, 1.5, 1, 1.5))
"""The lengths of dashes and gaps, in widths of the line."""


@dataclass(frozen=True)
class Pen:
    """How a line is drawn; `width` is in pixels. A `cased` line has a dark edge."""

    colour: str = INK
    width: float = 1.6
    dashes: tuple[float, ...] = ()
    cased: bool = False


@dataclass(frozen=True, eq=False)
class Curve:
    """A line that NaN breaks."""

    points: Points
    pen: Pen


@dataclass(frozen=True)
class Key:
    """One entry of a legend."""

    label: str
    pen: Pen = field(default_factory=Pen)
    form: Literal["line", "arrow"] | Mark = "line"


@dataclass(frozen=True, eq=False)
class Marks:
    """Where a panel marks events, and their times."""

    points: Points
    times: Floats


@dataclass(frozen=True, eq=False)
class Panel:
    """One pair of axes.

    Attributes
    ----------
    kind
        A ``scene`` has equal scales, and a ``series`` has time across.
    box
        What is shown, as it is seen from `viewpoint`.
    marks
        The events of each run, if any are marked. A figure shows those of the first.
    span
        The times at which the motion starts and ends.
    pivot
        The point about which a view turns.
    centre
        A dot that the panel follows; `box` is then measured from it.
    logarithmic
        The heights are logarithms, to be labelled as powers of ten.
    """

    name: str
    kind: Literal["scene", "series", "portrait"]
    labels: tuple[str, str]
    box: Box
    curves: tuple[Curve, ...] = ()
    sprites: tuple[Sprite, ...] = ()
    marks: tuple[Marks, ...] = ()
    keys: tuple[Key, ...] = ()
    viewpoint: Viewpoint = ABOVE
    span: tuple[float, float] = (0.0, 0.0)
    pivot: tuple[float, ...] = (0.0, 0.0, 0.0)
    centre: Sprite | None = None
    logarithmic: bool = False
