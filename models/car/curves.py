"""Tables of pairs, such as the throttle over time or the torque over the engine's speed."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, TypeAlias

import sympy
from pydantic import AfterValidator, Field

from ...core.expressions import number
from ...core.model import Expr
from ...core.tables import Pair

MAX_ROWS = 100

Row: TypeAlias = tuple[float, ...]


def _ordered(rows: tuple[Row, ...]) -> tuple[Row, ...]:
    for before, after in pairwise(rows):
        if after[0] < before[0]:
            raise ValueError(f"{after[0]:g} comes after {before[0]:g}; sort the rows.")
    return rows


Curve: TypeAlias = Annotated[
    tuple[Pair, ...], Field(min_length=1, max_length=MAX_ROWS), AfterValidator(_ordered)
]


def joined(rows: Sequence[Row], argument: Expr) -> Expr:
    """Straight lines through the rows, level beyond both ends. A repeated argument is a jump."""
    points = [(number(at), number(value)) for at, value in rows]
    lines = [
        (low + (high - low) / (end - start) * (argument - start), argument < end)
        for (start, low), (end, high) in pairwise(points)
        if end > start
    ]
    return sympy.Piecewise((points[0][1], argument < points[0][0]), *lines, (points[-1][1], True))


def stepped(rows: Sequence[Row], argument: Expr) -> Expr:
    """Each row's value until the next row; the first also before it."""
    steps = [(number(row[1]), argument < number(later[0])) for row, later in pairwise(rows)]
    return sympy.Piecewise(*steps, (number(rows[-1][1]), True))


def clipped(value: Expr) -> Expr:
    """`value` kept between 0 and 1."""
    return sympy.Piecewise((0, value < 0), (value, value < 1), (1, True))
