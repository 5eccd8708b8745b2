"""How the table and its balls are drawn."""

import re
from collections.abc import Iterator, Sequence
from itertools import product
from math import cos, pi, sin

import sympy

from ...core.model import Expr
from ...core.shapes import Shape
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

WOOD, RUBBER, CLOTH, HOLE, IVORY = "#6b4429", "#1f6247", "#2a7a58", "#17181a", "#efe8d2"

CUSHION_WIDTH, RAIL_WIDTH, DIAMOND_RADIUS = (STANDARD_RADIUS * n for n in (1.6, 5, 0.27))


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
            label=str(number or ""),
            striped=number > len(NUMBERED),
        )
        for (colour, number), names in groups.items()
    )
    return (
        *(_table_with_pockets() if has_pockets else _closed_table()),
        *_diamonds(has_pockets),
        *discs,
    )


def _look(name: str) -> tuple[str | None, int]:
    """A ball's colour, if its name gives one, and its number in pool, or else 0."""
    if found := re.fullmatch(r"(?:ball|b)?[ _-]?([1-9]|1[0-5])", name.lower()):
        number = int(found[1])
        return COLOURS[NUMBERED[(number - 1) % len(NUMBERED)]], number
    return COLOURS.get(name.lower().rstrip("0123456789_-")), 0


def _closed_table() -> tuple[Shape, ...]:
    return _slab(RAIL_WIDTH, WOOD), _slab(CUSHION_WIDTH, RUBBER), _slab(0, CLOTH)


def _table_with_pockets() -> Iterator[Shape]:
    """Each hole's near edge is the drop, and the cushions lie over the holes' sides."""
    yield _slab(RAIL_WIDTH, WOOD)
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


def _diamonds(has_pockets: bool) -> Iterator[Shape]:
    """At eighths of the length and quarters of the width, but not at a side pocket."""
    out = (CUSHION_WIDTH + RAIL_WIDTH) / 2
    eighths = [n for n in range(1, 8) if not (has_pockets and n == 4)]
    long = product((n * LENGTH / 8 for n in eighths), (-out, WIDTH + out))
    short = product((-out, LENGTH + out), (n * WIDTH / 4 for n in range(1, 4)))
    for x, y in (*long, *short):
        yield Shape("disc", ((x, y, 0),), radius=DIAMOND_RADIUS, colour=IVORY)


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
