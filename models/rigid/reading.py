"""From the tables of a ``rigid`` file to a scenario."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, Literal, Self

import sympy
from pydantic import Field, model_validator

from ...core.model import Expr, Kind, Model, Parameter
from ...core.scenario import Body, Scenario
from ...core.scene import Shape
from ...core.tables import Number, Table, validate
from ..elements.formulas import NAMED, Formula, Formulas, Scope, exact, named, vector
from . import motion
from .inertia import SHAPES, Distribution, Solid, box, joined
from .motion import MEMORY, POSITION, STATES, TO_WORLD, Load, entries, rotation, solved

MAX_BODIES = 16
MAX_ITEMS = 64
"""Parts, loads or events of one body."""

_NAMES = {symbol.name: symbol for symbol in (*STATES, MEMORY[0])}


class _Turned(Table):
    """An orientation: a quaternion, or an angle in radians about an axis."""

    quaternion: Formulas | None = None
    axis: Formulas | None = None
    angle: Formula | None = None

    @model_validator(mode="after")
    def _one_orientation(self) -> Self:
        if (self.axis is None) != (self.angle is None) or (self.axis and self.quaternion):
            raise ValueError("give either a quaternion, or both an axis and an angle.")
        return self

    def orientation(self, place: str, scope: Scope) -> Expr:
        """As a quaternion of unit length."""
        if self.angle is not None:
            half = exact(scope.constant(self.angle, f"{place}.angle")) / 2
            axis = _unit(self.axis, 3, f"{place}.axis", scope)
            return vector([sympy.cos(half), *(sympy.sin(half) * axis)])
        given = (1.0, 0.0, 0.0, 0.0) if self.quaternion is None else self.quaternion
        return _unit(given, 4, f"{place}.quaternion", scope)


class _PartTable(_Turned):
    shape: Literal["point", "box", "sphere", "cylinder", "cone"]
    mass: Formula | None = None
    density: Formula | None = None
    at: Formulas | None = None
    size: Formulas | None = None
    radius: Formula | None = None
    length: Formula | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        needed = SHAPES[self.shape][1]
        if self.model_fields_set & {"size", "radius", "length"} != set(needed):
            raise ValueError(f"give a {self.shape} {' and '.join(needed) or 'no'} dimensions only.")
        if (self.mass is None) == (self.density is None) or (not needed and self.mass is None):
            raise ValueError("give either a mass or a density; a point has only a mass.")
        return self


class _LoadTable(Table):
    force: Formulas | None = None
    torque: Formulas | None = None
    at: Formulas | None = None
    frame: Literal["world", "body"] = "world"


class _BodyTable(_Turned):
    parts: Annotated[tuple[_PartTable, ...], Field(max_length=MAX_ITEMS)] = ()
    mass: Formula | None = None
    inertia: Formulas | None = None
    pivot: Formulas | None = None
    position: Formulas | None = None
    velocity: Formulas | None = None
    spin: Formulas | None = None
    angular_momentum: Formulas | None = None
    loads: Annotated[tuple[_LoadTable, ...], Field(max_length=MAX_ITEMS)] = ()
    events: Annotated[dict[str, str], NAMED, Field(max_length=MAX_ITEMS)] = Field({})

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if {self.mass is None, self.inertia is None} != {bool(self.parts)}:
            raise ValueError("give either parts, or both a mass and an inertia.")
        if self.spin is not None and self.angular_momentum is not None:
            raise ValueError("give either a spin or an angular_momentum.")
        if self.pivot is not None and self.velocity is not None:
            raise ValueError(
                "the pivot is fixed, so the velocity follows from the spin; remove it."
            )
        return self


class _Tables(Table):
    constants: dict[str, Number] = Field({})
    bodies: Annotated[dict[str, _BodyTable], NAMED, Field(min_length=1, max_length=MAX_BODIES)]


KEYS = tuple(_Tables.model_fields)


def read(tables: Mapping[str, Any]) -> Scenario:
    """The scenario that the tables of a ``rigid`` file describe."""
    given = validate(_Tables, tables)
    scope = Scope(motion.PARAMETERS, given.constants, (*STATES, *MEMORY))
    built = [_body(name, table, scope) for name, table in given.bodies.items()]
    kinds = tuple(dict.fromkeys(body.kind for body, _ in built))
    loaded = any(table.loads for table in given.bodies.values())
    return Scenario(
        _model(kinds, scope.parameters, () if loaded else ("energy",)),
        tuple(body for body, _ in built),
        requirements=scope.requirements,
        scene=tuple(shape for _, shapes in built for shape in shapes),
    )


@cache
def _model(
    kinds: tuple[Kind, ...], parameters: tuple[Parameter, ...], invariants: tuple[str, ...]
) -> Model:
    return Model("rigid", kinds, parameters, invariants=invariants)


def _body(name: str, table: _BodyTable, scope: Scope) -> tuple[Body, list[Shape]]:
    def given(key: str) -> Expr:
        return vector(scope.constants(getattr(table, key), 3, f"{place}.{key}"))

    place = f"bodies.{name}"
    parts = [_part(p, f"{place}.parts[{k}]", scope) for k, p in enumerate(table.parts)]
    parts = parts or [_from_moments(table, place, scope)]
    whole = joined([distribution for distribution, _ in parts])
    fixed = whole.centre if table.pivot is None else given("pivot")
    inertia, arm = whole.about(fixed), whole.centre - fixed
    scope.require(
        inertia[:, 0].dot(inertia[:, 1].cross(inertia[:, 2])) > 1e-12 * inertia.trace() ** 3,
        f"{place} has no inertia about some axis; give it a part with width.",
    )
    orientation = table.orientation(place, scope)
    to_world = rotation(orientation)
    spin = given("spin")
    if table.angular_momentum is not None:
        spin = solved(inertia, to_world.T * given("angular_momentum"))
    position = given("position") + to_world * arm
    velocity = given("velocity") + to_world * spin.cross(arm)
    initial = named(STATES, [*position, *velocity, *orientation, *spin])
    initial |= named(MEMORY, [whole.mass, *entries(inertia), *arm, *given("position")])

    loads = (_load(t, f"{place}.loads[{k}]", whole, scope) for k, t in enumerate(table.loads))
    marks = ((e, scope.varying(g, _NAMES, f"{place}.events.{e}")) for e, g in table.events.items())
    kind = motion.rigid_body(tuple(loads), tuple(marks), table.pivot is not None)
    return Body(name, kind, initial), _shapes(name, [path for _, path in parts], whole.centre)


def _unit(given: Formulas | None, size: int, place: str, scope: Scope) -> Expr:
    direction = vector(scope.constants(given, size, place))
    scope.require(direction.dot(direction) > 0, f"{place} is zero; give a direction.")
    return direction / sympy.sqrt(direction.dot(direction))


def _part(table: _PartTable, place: str, scope: Scope) -> tuple[Distribution, list[Expr]]:
    """The part's mass and its outline, in the body's axes."""

    def measure(key: str) -> Expr:
        given = getattr(table, key)
        if isinstance(given, tuple):
            scope.constants(given, 3, f"{place}.{key}")
            return vector(scope.non_negative(side, f"{place}.{key}") for side in given)
        return exact(scope.non_negative(given, f"{place}.{key}"))

    make, dimensions = SHAPES[table.shape]
    solid: Solid = make(*map(measure, dimensions))
    mass = measure("density") * solid.volume if table.mass is None else measure("mass")
    scope.require(mass > 0, f"{place} has no mass; give it some, or remove it.")
    at = vector(scope.constants(table.at, 3, f"{place}.at"))
    turned = rotation(table.orientation(place, scope))
    outline = [at + turned * vector(corner) for corner in solid.outline]
    return Distribution.of(solid, mass, at, turned), outline


def _from_moments(table: _BodyTable, place: str, scope: Scope) -> tuple[Distribution, list[Expr]]:
    """A body given by its principal moments is drawn as the box that has the same."""
    assert table.mass is not None
    mass = exact(scope.positive(table.mass, f"{place}.mass"))
    moments = vector(scope.constants(table.inertia, 3, f"{place}.inertia"))
    spread = [sum(moments) / 2 - moment for moment in moments]
    for excess in spread:
        scope.require(
            excess >= -1e-12 * sum(moments),
            f"{place}.inertia fits no body; no moment may exceed the sum of the other two.",
        )
    drawn = box(vector(sympy.sqrt(12 * abs(excess) / mass) for excess in spread))
    distribution = Distribution(mass, vector([0, 0, 0]), sympy.diag(*moments))
    return distribution, [vector(corner) for corner in drawn.outline]


def _load(table: _LoadTable, place: str, whole: Distribution, scope: Scope) -> Load:
    at = whole.centre if table.at is None else vector(scope.constants(table.at, 3, f"{place}.at"))
    return Load(
        scope.field(table.force, 3, _NAMES, f"{place}.force"),
        scope.field(table.torque, 3, _NAMES, f"{place}.torque"),
        vector(at - whole.centre),
        turns=table.frame == "body",
    )


def _shapes(name: str, outlines: list[list[Expr]], centre: Expr) -> list[Shape]:
    shapes = [Shape("disc", (tuple(POSITION),), (name,), trace=True)]
    for outline in outlines:
        points = [tuple(POSITION + TO_WORLD * (corner - centre)) for corner in outline]
        if len(points) == 1:
            shapes.append(Shape("disc", (points[0],), (name,)))
            points.append(tuple(POSITION))
        shapes.append(Shape("solid", tuple(points), (name,)))
    # The body's own axes, which show how it has turned even if it is symmetric.
    for axis, colour in enumerate(("#D55E00", "#009E73", "#CC79A7")):
        reach = sympy.Max(*{abs((c - centre)[axis]) for path in outlines for c in path})
        ends = (tuple(POSITION), tuple(POSITION + 1.5 * reach * TO_WORLD[:, axis]))
        shapes.append(Shape("line", ends, (name,), colour=colour))
    return shapes
