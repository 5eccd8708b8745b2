"""Particles in one to three dimensions, under a sum of forces, among walls and each other."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any

import sympy
from pydantic import Field

from ..core.functions import Select
from ..core.model import (
    CONTACT_STIFFNESS,
    TYPED,
    Contact,
    Coupling,
    Friction,
    Impacts,
    Kind,
    Mode,
    Model,
    Parameter,
    Transition,
    other,
)
from ..core.scenario import Body, Scenario
from ..core.shapes import Shape
from ..core.tables import Flag, validate
from .elements.formulas import NAMED, Formula, Scope, components, symbols, vector
from .elements.point_tables import (
    Point,
    PointsTables,
    PointTable,
    link_springs,
    read_forces,
    read_point,
    read_springs,
)
from .elements.points import FORCE_SLOT, MASS, PINNED, Forces, G, Space, law_parameters
from .elements.springs import DAMPING, STIFFNESS
from .elements.walls import (
    SETTLE_SPEED,
    InTurn,
    RoughWallTable,
    Surface,
    Wall,
    contact_by_gap,
    read_walls,
    tangents,
)

MAX_PARTICLES = 1000
MAX_WALLS = 32

RADIUS, RANK = symbols("radius rank")
MEMORY = (MASS, RADIUS, PINNED, RANK, FORCE_SLOT)

E_PARTICLE = Parameter("e_particle", 1.0, "", "restitution between particles", low=0, high=1)
E_WALL = Parameter("e_wall", 1.0, "", "restitution at walls that give none", low=0, high=1)


class _ParticleTable(PointTable):
    radius: Formula = 0.0


class _WallTable(RoughWallTable):
    ends_run: Flag = False


class _Tables(PointsTables):
    particles: Annotated[
        dict[str, _ParticleTable], NAMED, Field(min_length=1, max_length=MAX_PARTICLES)
    ]
    walls: Annotated[dict[str, _WallTable], NAMED, Field(max_length=MAX_WALLS)] = Field({})
    collisions: Flag = True
    glue: Flag = False
    obstacles: Flag = False
    laws: InTurn = InTurn()


@dataclass(frozen=True)
class _Meeting:
    """Whether particles glue on impact, and whether pinned ones are obstacles to the others."""

    glue: bool
    obstacles: bool


@dataclass(frozen=True)
class _Surroundings:
    """The walls that particles bounce off, each with its surface, and those that end a run."""

    bouncing: tuple[tuple[Wall, Surface], ...]
    ending: tuple[Wall, ...]

    @property
    def walls(self) -> tuple[Wall, ...]:
        return (*(wall for wall, _ in self.bouncing), *self.ending)


KEYS = tuple(_Tables.model_fields)


def read(tables: Mapping[str, Any]) -> Scenario:
    """The scenario that the tables of a ``particles`` file describe."""
    given = validate(_Tables, tables)
    space = Space(len(next(iter(given.particles.values())).position))
    scope = Scope(_parameters(given, space), given.constants, (*space.states, *space.load, *MEMORY))
    points, radii = {}, {}
    for name, table in given.particles.items():
        points[name] = read_point(table, f"particles.{name}", space, scope, mass=1.0)
        radii[name] = scope.non_negative(table.radius, f"particles.{name}.radius")
    forces, slots = read_forces(given, points, space, scope)
    around = _surroundings(given.walls, space, scope)
    for wall in around.ending:
        for name, point in points.items():
            slack = TYPED * sum(map(abs, point.position))
            clear = wall.distance(vector(point.position)) >= radii[name] - slack
            scope.require(point.pinned or clear, f"{name} starts behind {wall.name}; move it.")

    kind = _particle(forces, around.ending)
    links, couplings = link_springs(read_springs(given, points, scope), kind, space)
    free = [name for name, point in points.items() if not point.pinned]
    meeting = list(points) if given.obstacles else free
    solid = space.dimension == 1 or any(radii[name] != 0 for name in meeting)
    collide = given.collisions and solid and len(meeting) > 1 and bool(free)
    invariants = forces.invariants(isolated=not around.bouncing and len(free) == len(points))
    if given.glue:  # Glued particles share one velocity, so a clump does not turn.
        invariants = tuple(name for name in invariants if not name.startswith("angular"))
    in_line = sorted(meeting, key=lambda name: scope.nominal(points[name].position[0]))
    ranks = dict.fromkeys(points, 0) | {name: rank for rank, name in enumerate(in_line)}
    how = _Meeting(given.glue, given.obstacles) if collide else None
    bodies = tuple(
        Body(name, kind, point.initial(space, slots) | {"radius": radii[name], "rank": ranks[name]})
        for name, point in points.items()
    )
    return Scenario(
        _model(
            kind, space, around, how, given.laws.impacts, couplings, scope.parameters, invariants
        ),
        bodies,
        links,
        requirements=scope.requirements,
        scene=_scene(space, points, around, springs=bool(links)),
    )


def _parameters(given: _Tables, space: Space) -> tuple[Parameter, ...]:
    springs = (STIFFNESS, DAMPING) if given.springs else ()
    return (
        *law_parameters(space, given.force_laws),
        *springs,
        E_PARTICLE,
        E_WALL,
        SETTLE_SPEED,
        CONTACT_STIFFNESS,
    )


def _surroundings(tables: Mapping[str, _WallTable], space: Space, scope: Scope) -> _Surroundings:
    walls = read_walls(tables, space.dimension, scope, E_WALL.symbol)
    bouncing = tuple((wall, surface) for wall, surface in walls if not tables[wall.name].ends_run)
    return _Surroundings(bouncing, tuple(wall for wall, _ in walls if tables[wall.name].ends_run))


@cache
def _particle(forces: Forces, ending: tuple[Wall, ...]) -> Kind:
    space = forces.space
    arrivals = tuple(
        Transition(f"{wall.name}_hit", wall.distance(space.position) - RADIUS, -1, to="landed")
        for wall in ending
    )
    return Kind(
        "particle",
        space.states,
        modes={
            "moving": Mode(space.newton(forces.total), (*arrivals, *forces.kinks)),
            "pinned": Mode(
                entry=components(space.velocity, 0 * space.velocity), at_rest=True, fixed=True
            ),
            **({"landed": Mode(ending="landed")} if ending else {}),
        },
        memory=MEMORY,
        inputs=tuple(space.load),
        choices=((PINNED > 0, "pinned"), (True, "moving")),
        units=space.units,
        quantities=forces.quantities,
        extent=(space.position[0], space.position[1], RADIUS) if space.dimension > 1 else None,
        typical_speed=sympy.sqrt(G.symbol * RADIUS) if "gravity" in forces.names else 0,
        inertia=space.inertia,
    )


@cache
def _model(
    kind: Kind,
    space: Space,
    around: _Surroundings,
    meeting: _Meeting | None,
    impacts: Impacts,
    couplings: tuple[Coupling, ...],
    parameters: tuple[Parameter, ...],
    invariants: tuple[str, ...],
) -> Model:
    walls = (space.wall_contact(kind, wall, surface, RADIUS) for wall, surface in around.bouncing)
    contacts = (*walls, *([_collision(kind, space, meeting)] if meeting else ()))
    return Model("particles", (kind,), parameters, contacts, couplings, invariants, impacts)


def _collision(kind: Kind, space: Space, meeting: _Meeting) -> Contact:
    span = space.position - space.position.applyfunc(other)
    reach = RADIUS + other(RADIUS)
    if space.dimension == 1:
        # On a line the order never changes, so even points collide, and only with neighbours.
        normal = vector([RANK - other(RANK)])
        gap, can_meet = normal.dot(span) - reach, sympy.Eq(normal[0] ** 2, 1)
    else:
        # A polynomial, whose gradient at touching is the unit normal.
        length = Select(reach, reach, 1)  # two points never meet, but must have a value
        normal = span / length
        gap, can_meet = (span.dot(span) - reach**2) / (2 * length), reach > 0
    along = tangents(normal, turning=True) if meeting.glue else []
    slip = tuple(way.dot(space.velocity - space.velocity.applyfunc(other)) for way in along)
    return contact_by_gap(
        "particle",
        (kind, kind),
        gap,
        frictions=(Friction(slip, 0, 0),) if slip else (),
        restitution=0 if meeting.glue else E_PARTICLE.symbol,
        tie="glued" if meeting.glue else "one-sided",
        condition=can_meet & (PINNED + other(PINNED) < 1 + meeting.obstacles),
        place=tuple(tuple(v) for v in (space.position - RADIUS * normal, normal, *along)),
    )


def _scene(
    space: Space, points: Mapping[str, Point], around: _Surroundings, *, springs: bool
) -> tuple[Shape, ...]:
    free = tuple(name for name, point in points.items() if not point.pinned)
    pins = tuple(name for name, point in points.items() if point.pinned)
    shapes = [wall.shape() for wall in around.walls]
    if springs:
        shapes.append(Shape("edges", (space.drawn,), tuple(points), colour="grey"))
    if pins:
        shapes.append(Shape("disc", (space.drawn,), pins, RADIUS, colour="black"))
    if free:
        shapes.append(Shape("disc", (space.drawn,), free, RADIUS, trace=len(free) <= 12))
    return tuple(shapes)
