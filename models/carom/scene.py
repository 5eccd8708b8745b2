"""How the table and its balls are drawn."""

import re
from collections.abc import Iterator, Sequence
from itertools import product
from math import cos, pi, sin

import sympy

from ...core.model import Expr
from ...core.scene import Shape
from . import pockets
from .ball import BALL
from .parameters import LENGTH, RADIUS, STANDARD_RADIUS, WIDTH
from .vectors import Vector, Y, larger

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

NUMBERED = ("yellow", "blue", "red", "purple", "orange", "green", "brown", "black")
"""The colours of the balls 1 to 8 of pool, and again of the stripes from 9 on."""

# The cloth is pale, so that paths of any colour can be read on it.
WOOD, RUBBER, CLOTH, HOLE = "#7a5236", "#5c9e7f", "#d3eadc", "#26282b"

CUSHION_WIDTH = 3 * STANDARD_RADIUS / 2


def scene(balls: Sequence[str], has_pockets: bool) -> tuple[Shape, ...]:
    """The frame, the cushions, the cloth and the balls with their paths."""
    groups: dict[tuple[str | None, int], list[str]] = {}
    for name in balls:
        groups.setdefault(_look(name), []).append(name)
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
        for (colour, number), names in groups.items()
    )
    return (*(_table_with_pockets() if has_pockets else _closed_table()), *discs)


def _look(name: str) -> tuple[str | None, int]:
    """A ball's colour, if its name gives one, and its number in pool, or else 0."""
    if found := re.fullmatch(r"(?:ball|b)?[ _-]?([1-9]|1[0-5])", name.lower()):
        number = int(found[1])
        return COLOURS[NUMBERED[(number - 1) % len(NUMBERED)]], number
    return COLOURS.get(name.lower().rstrip("0123456789_-")), 0


def _closed_table() -> tuple[Shape, ...]:
    return _slab(4 * STANDARD_RADIUS, WOOD), _slab(CUSHION_WIDTH, RUBBER), _slab(0, CLOTH)


def _table_with_pockets() -> Iterator[Shape]:
    """Each hole's near edge is the drop, and the cushions lie over the holes' sides."""
    yield _slab(larger(4 * STANDARD_RADIUS, pockets.SIDE_SHELF + pockets.SIDE_MOUTH), WOOD)
    yield _slab(CUSHION_WIDTH, CLOTH)
    corner, side, short = pockets.AT_CORNER, pockets.AT_SIDE, pockets.ON_SHORT_RAIL
    cushions = []
    for x_sign, y_sign in product((1, -1), repeat=2):
        ends = [end.mirrored(x_sign, y_sign) for end in (corner, side, short)]
        diagonal = Vector(-x_sign, -y_sign) / sympy.sqrt(2)
        yield _hole(ends[0].tip, ends[2].tip, diagonal, pockets.CORNER_SHELF)
        cushions.append(_cushion(ends[0], ends[1]))
        if x_sign > 0:
            yield _hole(ends[1].tip, side.mirrored(-1, y_sign).tip, -Y * y_sign, pockets.SIDE_SHELF)
        if y_sign > 0:
            cushions.append(_cushion(ends[2], short.mirrored(x_sign, -1)))
    yield from cushions


def _hole(left: Vector, right: Vector, inward: Vector, shelf: Expr) -> Shape:
    """A straight drop as wide as the mouth, with a round back."""
    middle, half = (left + right) / 2 + inward * shelf, (right - left) / 2
    back = inward * half.length
    turns = (n * pi / 12 for n in range(13))
    arc = (middle + back * 0.5 + half * cos(turn) + back * sin(turn) for turn in turns)
    return _polygon([middle - half, middle + half, *arc], HOLE)


def _cushion(first: pockets.CushionEnd, second: pockets.CushionEnd) -> Shape:
    def heel(end: pockets.CushionEnd) -> Vector:
        return end.tip + end.jaw.scaled(CUSHION_WIDTH / larger(end.jaw.dot(end.behind_nose), 0.25))

    return _polygon([heel(first), first.tip, second.tip, heel(second)], RUBBER)


def _slab(margin: Expr, colour: str) -> Shape:
    near, right, far = -margin, LENGTH + margin, WIDTH + margin
    corners = (near, near), (right, near), (right, far), (near, far)
    return _polygon([Vector(*corner) for corner in corners], colour)


def _polygon(corners: Sequence[Vector], colour: str) -> Shape:
    return Shape("polygon", tuple(tuple(corner) for corner in corners), colour=colour)
