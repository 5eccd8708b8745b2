"""How the table and its balls are drawn."""

from collections.abc import Sequence

from ...core.model import Expr
from ...core.scene import Shape
from .ball import BALL
from .parameters import LENGTH, RADIUS, WIDTH

COLOURS = {
    "white": "#fafaf5",
    "yellow": "#f5c518",
    "red": "#d62828",
    "blue": "#1d3fbb",
    "black": "#15151a",
    "orange": "#f77f00",
    "pink": "#f4a0c0",
    "brown": "#7b4a24",
    "green": "#43b047",
    "purple": "#6a2c91",
}
"""A ball named after a colour is drawn in it."""


def scene(balls: Sequence[str]) -> tuple[Shape, ...]:
    """The frame, the cushions, the cloth and the balls with their paths."""
    groups: dict[str | None, list[str]] = {}
    for name in balls:
        groups.setdefault(COLOURS.get(name.lower().rstrip("0123456789_-")), []).append(name)
    discs = (
        Shape(
            "disc",
            (tuple(BALL.position),),
            bodies=tuple(names),
            radius=RADIUS,
            colour=colour,
            trace=True,
            spin=tuple(BALL.twist.spin),
        )
        for colour, names in groups.items()
    )
    # The cloth is pale, so that paths of any colour can be read on it.
    table = _slab(4 * RADIUS, "#7a5236"), _slab(3 * RADIUS / 2, "#5c9e7f"), _slab(0, "#d3eadc")
    return (*table, *discs)


def _slab(margin: Expr, colour: str) -> Shape:
    near, right, far = -margin, LENGTH + margin, WIDTH + margin
    corners = (near, near, 0), (right, near, 0), (right, far, 0), (near, far, 0)
    return Shape("polygon", corners, colour=colour)
