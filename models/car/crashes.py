"""A car's body is a rectangle, whose corners meet walls and the sides of other cars.

Between cars the corners are rounded to a sixteenth of the width, and the smooth outline lies within
0.5 mm of the sides.
"""

from collections.abc import Iterator, Mapping

import sympy

from ...core.model import TYPED, Contact, Expr, Kind, other
from ..elements.formulas import vector
from ..elements.walls import Wall, contact_by_gap
from . import parameters as p
from .chassis import POSITION, TO_WORLD, YAW

MIDDLE = vector([(p.FRONT - p.REAR) / 2, 0])
HALF = vector([p.LENGTH / 2, p.WIDTH / 2])

ROUNDING = p.WIDTH / 16
"""The radius of the corners between cars. Sharp ones have no normal where they meet each other."""

BLEND = ROUNDING / 8
"""The length over which a side's straight line passes into a corner's arc."""


def _corners(inset: Expr) -> tuple[Expr, ...]:
    return tuple(
        POSITION + TO_WORLD * (MIDDLE + vector([x * (HALF[0] - inset), y * (HALF[1] - inset)]))
        for x, y in ((1, 1), (-1, 1), (-1, -1), (1, -1))
    )


CORNERS = _corners(0)

_SECOND = {symbol: other(symbol) for symbol in (*POSITION, YAW)}


def wall_contacts(kind: Kind, wall: Wall) -> Iterator[Contact]:
    for corner in CORNERS:
        complaint = f"{{0}} starts behind {wall.name}"
        gap, place = wall.distance(corner), (tuple(corner), tuple(wall.normal))
        yield contact_by_gap(
            wall.name, (kind,), gap, restitution=p.E_CRASH, overlap=complaint, place=place
        )


def car_contacts(kind: Kind) -> Iterator[Contact]:
    """One smooth gap from each corner to the whole of the other car, so it can slide round it."""
    for centre in _corners(ROUNDING):
        beyond = vector(map(_beyond, _seen(centre), (half - ROUNDING for half in HALF)))
        gap = (beyond.dot(beyond) - (2 * ROUNDING) ** 2) / (4 * ROUNDING)
        yield contact_by_gap("car", (kind, kind), gap, restitution=p.E_CRASH, ordered=True)


def apart(first: Mapping[str, Expr], second: Mapping[str, Expr]) -> Expr:
    """Whether cars that start so do not overlap: one side has all the other's corners outside."""
    sides = list(zip(*map(_gaps, CORNERS), strict=True))
    separating = []
    for near, far in ((first, second), (second, first)):
        poses = {own: near[own.name] for own in _SECOND}
        poses |= {twin: far[own.name] for own, twin in _SECOND.items()}
        for side in sides:
            outside = (sympy.Ge(g.xreplace(poses), -TYPED * p.LENGTH, evaluate=False) for g in side)
            separating.append(sympy.And(*outside, evaluate=False))
    return sympy.Or(*separating, evaluate=False)


def _seen(point: Expr) -> Expr:
    """From the middle of the second car, in its frame."""
    return TO_WORLD.xreplace(_SECOND).T * (point - POSITION.xreplace(_SECOND)) - MIDDLE


def _gaps(corner: Expr) -> list[Expr]:
    """How far a point is outside each side of the second car."""
    return [
        way * at - half for at, half in zip(_seen(corner), HALF, strict=True) for way in (1, -1)
    ]


def _beyond(at: Expr, half: Expr) -> Expr:
    """How far `at` is outside the range from `-half` to `half`, with both kinks smoothed."""
    below, above = (sympy.sqrt((at + end) ** 2 + BLEND**2) for end in (half, -half))
    return at - (below - above) / 2
