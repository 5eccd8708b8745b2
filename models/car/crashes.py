"""A car's body is a rectangle, whose corners meet walls and the sides of other cars."""

from collections.abc import Iterator, Mapping

import sympy

from ...core.model import Contact, Expr, Kind, other
from ..elements.formulas import vector
from ..elements.impacts import Wall, frictionless_contact
from . import parameters as p
from .chassis import FREEDOMS, POSITION, TO_WORLD, YAW

MIDDLE = vector([(p.FRONT - p.REAR) / 2, 0])
HALF = vector([p.LENGTH / 2, p.WIDTH / 2])
CORNERS = tuple(
    POSITION + TO_WORLD * (MIDDLE + vector([along * HALF[0], across * HALF[1]]))
    for along, across in ((1, 1), (-1, 1), (-1, -1), (1, -1))
)

EDGE = 1e-6
"""Sides reach this many metres past their ends, so that corner can meet corner."""

_SECOND = {symbol: other(symbol) for symbol in (*POSITION, YAW)}


def wall_contacts(kind: Kind, wall: Wall) -> Iterator[Contact]:
    for corner in CORNERS:
        yield frictionless_contact(
            f"{wall.name}_hit",
            (kind,),
            wall.distance(corner),
            FREEDOMS,
            p.E_CRASH,
            overlap=f"{{0}} starts behind {wall.name}",
        )


def car_contacts(kind: Kind) -> Iterator[Contact]:
    """A corner can touch only the side that it is furthest outside of."""
    for corner in CORNERS:
        gaps = _gaps(corner)
        for gap in gaps:
            rivals = (rival for rival in gaps if rival is not gap)
            nearest = sympy.And(*(sympy.Ge(gap + EDGE, r, evaluate=False) for r in rivals))
            yield frictionless_contact(
                "car_hit", (kind, kind), gap, FREEDOMS, p.E_CRASH, condition=nearest, ordered=True
            )


def apart(first: Mapping[str, Expr], second: Mapping[str, Expr]) -> Expr:
    """Whether cars that start so do not overlap: one side has all the other's corners outside."""
    sides = list(zip(*map(_gaps, CORNERS), strict=True))
    separating = []
    for near, far in ((first, second), (second, first)):
        poses = {own: near[own.name] for own in _SECOND}
        poses |= {twin: far[own.name] for own, twin in _SECOND.items()}
        for side in sides:
            outside = (sympy.Ge(g.xreplace(poses), -Contact.slack, evaluate=False) for g in side)
            separating.append(sympy.And(*outside, evaluate=False))
    return sympy.Or(*separating, evaluate=False)


def _gaps(corner: Expr) -> list[Expr]:
    """How far a point is outside each side of the second car."""
    seen = TO_WORLD.xreplace(_SECOND).T * (corner - POSITION.xreplace(_SECOND)) - MIDDLE
    return [way * seen[axis] - HALF[axis] for axis in (0, 1) for way in (1, -1)]
