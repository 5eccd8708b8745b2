"""The tables that particles and networks share: point masses, forces and springs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import hypot
from typing import Annotated

import sympy
from pydantic import Field

from ...core.errors import ScenarioError, suggestion
from ...core.model import Coupling, Expr, Kind
from ...core.scenario import Link
from ...core.tables import Flag, Number, Table
from .formulas import Formula, Formulas, Scope, named, vector
from .points import FORCE_SLOT, MASS, PINNED, Forces, LawName, Space
from .springs import DAMPING, STIFFNESS, Spring

MAX_FORMULAS = 32
"""Distinct written forces, and distinct formulas of springs: each adds code to compile."""


class PointTable(Table):
    position: Annotated[Formulas, Field(min_length=1, max_length=3)]
    velocity: Formulas | None = None
    mass: Formula | None = None
    pinned: Flag = False
    force: Formulas | None = None


class SpringTable(Table):
    between: Annotated[tuple[str, ...], Field(min_length=2, max_length=2)]
    stiffness: Formula | None = None
    damping: Formula | None = None
    length: Formula | None = None


class PointsTables(Table):
    constants: dict[str, Number] = Field(default_factory=dict)
    forces: tuple[LawName, ...] = ("gravity",)
    force: Formulas | None = None
    springs: tuple[SpringTable, ...] = ()

    @property
    def force_laws(self) -> tuple[LawName, ...]:
        return tuple(dict.fromkeys(self.forces))


@dataclass(frozen=True)
class Point:
    """A point mass as it starts. `force` is the written force of its own, if it has one."""

    position: tuple[Expr, ...]
    velocity: tuple[Expr, ...]
    mass: Expr
    pinned: bool = False
    force: Expr = None

    def initial(self, space: Space, slots: Mapping[Expr, int]) -> dict[str, Expr]:
        values = (*self.position, *self.velocity, self.mass, int(self.pinned), slots[self.force])
        return named((*space.states, MASS, PINNED, FORCE_SLOT), values)


def read_point(table: PointTable, place: str, space: Space, scope: Scope, mass: Expr) -> Point:
    """The point mass that `table` describes, of `mass` unless it gives its own."""
    point = Point(
        scope.constants(table.position, space.dimension, f"{place}.position"),
        scope.constants(table.velocity, space.dimension, f"{place}.velocity"),
        mass if table.mass is None else scope.positive(table.mass, f"{place}.mass"),
        table.pinned,
        None if table.force is None else _force(table.force, f"{place}.force", space, scope),
    )
    if point.pinned and any(point.velocity):
        raise ScenarioError(f"{place} is pinned but has a velocity; remove one of the two.")
    return point


def read_forces(
    tables: PointsTables, points: Mapping[str, Point], space: Space, scope: Scope
) -> tuple[Forces, dict[Expr, int]]:
    """The forces, and the slot among them of each point's own."""
    common = _force(tables.force, "force", space, scope)
    own = dict.fromkeys(point.force for point in points.values())
    _check_count(len(own), "written forces")
    written = tuple(common if force is None else common + force for force in own)
    return Forces(space, tables.force_laws, written), {
        force: slot for slot, force in enumerate(own)
    }


def read_springs(tables: PointsTables, points: Mapping[str, Point], scope: Scope) -> list[Spring]:
    """The listed springs. One without a length is relaxed at the start."""
    return [
        _spring(table, f"springs[{index}]", points, scope)
        for index, table in enumerate(tables.springs)
    ]


def link_springs(
    springs: Sequence[Spring], kind: Kind, space: Space
) -> tuple[tuple[Link, ...], tuple[Coupling, ...]]:
    """A link for each spring, and the couplings that they use."""
    links: list[Link] = []
    couplings: dict[Coupling, None] = {}
    for spring in springs:
        links.append(spring.link(kind, space))
        couplings[links[-1].coupling] = None
        _check_count(len(couplings), "formulas for springs")
    return tuple(links), tuple(couplings)


def _check_count(count: int, what: str) -> None:
    if count > MAX_FORMULAS:
        raise ScenarioError(f"there are over {MAX_FORMULAS} different {what}; let more share one.")


def _force(given: Formulas | None, place: str, space: Space, scope: Scope) -> Expr:
    names = {symbol.name: symbol for symbol in (*space.states, MASS)}
    return scope.field(given, space.dimension, names, place)


def _spring(table: SpringTable, place: str, points: Mapping[str, Point], scope: Scope) -> Spring:
    def own(key: str, default: Expr) -> Expr:
        given = getattr(table, key)
        return default if given is None else scope.non_negative(given, f"{place}.{key}")

    first, second = table.between
    for end in table.between:
        if end not in points:
            raise ScenarioError(f"{place}.between: {end} does not exist. {suggestion(end, points)}")
    if first == second:
        raise ScenarioError(f"{place}.between has {first} twice; give two different ends.")
    span = [b - a for a, b in zip(points[first].position, points[second].position, strict=True)]
    length = own("length", distance := _distance(span))
    if len(span) == 1:
        length = -length if scope.nominal(span[0]) < 0 else length
    elif length != 0 and table.length is not None:
        complaint = f"{place} has both ends at one point, so no direction; move them apart."
        scope.require(distance > 0, complaint)
    stiffness, damping = own("stiffness", STIFFNESS.symbol), own("damping", DAMPING.symbol)
    return Spring((first, second), stiffness, damping, length)


def _distance(span: Sequence[Expr]) -> Expr:
    if all(isinstance(component, float) for component in span):
        return hypot(*span)
    distance = sympy.sqrt(vector(span).dot(vector(span)))
    return float(distance) if distance.is_number else distance
