"""Flat walls, their surfaces, and contacts that are given by their gap."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sympy

from ...core.functions import Select
from ...core.model import Assignments, Contact, Expr, Friction, Impacts, Kind, Parameter, other
from ...core.shapes import Shape
from ...core.tables import Table
from .formulas import Formula, Formulas, Scope, exact, vector

SETTLE_SPEED = Parameter(
    "settle_speed", 0.0, "m/s", "slower impacts do not rebound; 0 follows the motion", low=0
)


class InTurn(Table):
    """The ``[laws]`` of a model in which a blow passes from body to body, unless they say not."""

    impacts: Impacts = "in-turn"


class Together(Table):
    """The same, for a model in which all that touch take a blow at once."""

    impacts: Impacts = "together"


def contact_by_gap(
    name: str, kinds: tuple[Kind] | tuple[Kind, Kind], gap: Expr, **options: Any
) -> Contact:
    """The contact that keeps `gap` from going negative. `options` go to `Contact`."""
    assert kinds[0].inertia
    rates: Assignments = kinds[0].inertia.kinematics
    if len(kinds) == 2:
        rates = {**rates, **{other(q): other(rate) for q, rate in rates.items()}}
    speed = sum(gap.diff(q) * rate for q, rate in rates.items())
    return Contact(name, kinds, gap, speed, **{"settle_speed": SETTLE_SPEED.symbol, **options})


def tangents(normal: Expr, *, turning: bool = False) -> list[Expr]:
    """Directions that span the plane square to a unit `normal`.

    No two can follow a normal in space that may turn any way, so that has three: the axes, less
    their parts along it.
    """
    if len(normal) < 3:
        return [vector([normal[1], -normal[0]])] if len(normal) == 2 else []
    if turning:
        return [vector(sympy.eye(3)[:, i] - normal[i] * normal) for i in range(3)]
    # The first runs downhill, if there is a hill.
    level = 1e-12 - normal[0] ** 2 - normal[1] ** 2
    flat = int(bool(level > 0)) if level.is_number else Select(level, 1, 0)
    pull = vector([flat, 0, flat - 1])
    first = pull - pull.dot(normal) * normal
    first /= sympy.sqrt(first.dot(first))
    return [vector(first), vector(normal.cross(first))]


class WallTable(Table):
    """An endless flat wall through `point`, or the origin, with bodies on the side of `normal`."""

    normal: Formulas
    point: Formulas | None = None


class SurfaceTable(Table):
    """What an obstacle is made of."""

    friction: Formula = 0.0
    static_friction: Formula | None = None
    restitution: Formula | None = None


class RoughWallTable(WallTable, SurfaceTable):
    pass


@dataclass(frozen=True)
class Surface:
    """Coefficients, as expressions of the parameters."""

    kinetic: Expr
    static: Expr
    restitution: Expr

    @classmethod
    def read(cls, table: SurfaceTable, place: str, scope: Scope, restitution: Expr) -> "Surface":
        """`restitution` serves if the table gives none."""
        kinetic = static = exact(scope.non_negative(table.friction, f"{place}.friction"))
        if table.static_friction is not None:
            static = exact(scope.constant(table.static_friction, f"{place}.static_friction"))
            complaint = f"{place}.static_friction is below its friction; raise it."
            scope.require(static >= kinetic, complaint)
        if table.restitution is not None:
            restitution = fraction(table.restitution, f"{place}.restitution", scope)
        return cls(kinetic, static, restitution)

    def frictions(self, slip: Sequence[Expr], **options: Any) -> tuple[Friction, ...]:
        rough = len(slip) > 0 and self.static != 0
        return (Friction(tuple(slip), self.kinetic, self.static, **options),) if rough else ()


def fraction(given: float | str, place: str, scope: Scope) -> Expr:
    """A formula whose value must be from 0 to 1."""
    value = scope.non_negative(given, place)
    scope.require(value <= 1, f"{place} is above 1; give a value from 0 to 1.")
    return exact(value)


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
        ends = (self.point, self.point + self.normal)
        return Shape("wall", tuple((*p, 0) if len(p) == 1 else tuple(p) for p in ends))


def read_walls(
    tables: Mapping[str, RoughWallTable], dimension: int, scope: Scope, restitution: Expr
) -> tuple[tuple[Wall, Surface], ...]:
    """Each wall with its surface. `restitution` serves for those that give none."""
    return tuple(
        (
            Wall.read(name, table, dimension, scope),
            Surface.read(table, f"walls.{name}", scope, restitution),
        )
        for name, table in tables.items()
    )
