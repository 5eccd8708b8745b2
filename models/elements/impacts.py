"""Frictionless contacts, derived from their gap alone, and the flat walls that bodies meet."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sympy

from ...core.model import NORMAL, Contact, Expr, Kind, Parameter, Symbol, other
from ...core.scene import Shape
from ...core.tables import Table
from .formulas import Formulas, Scope, vector

SETTLE_SPEED = Parameter(
    "settle_speed", 1e-3, "m/s", "impacts slower than this do not rebound", positive=True
)


@dataclass(frozen=True)
class Freedom:
    """A coordinate with its rate, the input that accelerates it, and the inertia that resists."""

    coordinate: Symbol
    rate: Symbol
    load: Symbol
    inertia: Symbol

    @property
    def of_other(self) -> "Freedom":
        """The same freedom of the second body in a contact."""
        return Freedom(*map(other, (self.coordinate, self.rate, self.load, self.inertia)))


def frictionless_contact(
    name: str,
    kinds: tuple[Kind] | tuple[Kind, Kind],
    gap: Expr,
    freedoms: Sequence[Freedom],
    restitution: Expr,
    **options: Any,
) -> Contact:
    """The contact that keeps `gap` from going negative, with Newton's law of restitution.

    By virtual work, a normal force acts on each coordinate in proportion to the gap's derivative
    by it. That also gives the torque of a blow off centre. `options` go to `Contact`.
    """
    if len(kinds) == 2:
        freedoms = [*freedoms, *(freedom.of_other for freedom in freedoms)]
    lever = {freedom: gap.diff(freedom.coordinate) for freedom in freedoms}
    speed = sum(arm * freedom.rate for freedom, arm in lever.items())
    mobility = sum(arm**2 / freedom.inertia for freedom, arm in lever.items())
    impulse = -(1 + restitution) * speed / mobility
    return Contact(
        name,
        kinds,
        gap,
        speed,
        impact={f.rate: f.rate + arm * impulse / f.inertia for f, arm in lever.items()},
        kick={f.rate: arm * NORMAL / f.inertia for f, arm in lever.items()},
        load={f.load: arm * NORMAL for f, arm in lever.items()},
        settle_speed=SETTLE_SPEED.symbol,
        **options,
    )


class WallTable(Table):
    """An endless flat wall through `point`, or the origin, with bodies on the side of `normal`."""

    normal: Formulas
    point: Formulas | None = None


@dataclass(frozen=True)
class Wall:
    """A named wall, by a point on it and its unit normal."""

    name: str
    point: Expr
    normal: Expr

    @classmethod
    def read(cls, name: str, table: WallTable, dimension: int, scope: Scope) -> "Wall":
        place = f"walls.{name}"
        normal = vector(scope.constants(table.normal, dimension, f"{place}.normal"))
        scope.require(normal.dot(normal) > 0, f"{place}.normal is zero; give a direction.")
        point = vector(scope.constants(table.point, dimension, f"{place}.point"))
        return cls(name, point, normal / sympy.sqrt(normal.dot(normal)))

    def distance(self, position: Expr) -> Expr:
        """How far `position` is in front of the wall."""
        return self.normal.dot(position - self.point)

    def shape(self) -> Shape:
        """The picture of a wall on a line or in a plane."""
        return Shape("wall", tuple((*p, 0)[:2] for p in (self.point, self.point + self.normal)))

    def shape_near(self, centre: Expr, reach: Expr) -> Shape:
        """Like `shape`; in space, the square within `reach` of the point opposite `centre`."""
        if len(centre) < 3:
            return self.shape()
        foot = centre - self.distance(centre) * self.normal
        level = self.normal[0] == 0 and self.normal[1] == 0
        along = self.normal.cross(vector([0, 1, 0] if level else [0, 0, 1]))
        along *= reach / sympy.sqrt(along.dot(along))
        across = self.normal.cross(along)
        turns = (along + across, along - across, -along - across, -along + across)
        return Shape("line", tuple(tuple(foot + corner) for corner in (*turns, turns[0])))


def region(places: Sequence[tuple[Expr, ...]], scope: Scope) -> tuple[Expr, float]:
    """The centre and half the size of a box round `places`: where endless walls are drawn."""
    columns = [[scope.nominal(value) for value in column] for column in zip(*places, strict=True)]
    centre = vector((min(column) + max(column)) / 2 for column in columns)
    return centre, max(max(column) - min(column) for column in columns) / 2 or 1.0
