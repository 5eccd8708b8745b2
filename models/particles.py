"""Particles in one to three dimensions, under a sum of forces, among walls and each other."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any

import sympy
from pydantic import Field

from ..core.model import Contact, Coupling, Expr, Kind, Mode, Model, Parameter, Transition, other
from ..core.scenario import Body, Scenario
from ..core.scene import Shape
from ..core.tables import Flag, validate
from .elements.formulas import NAMED, Formula, Scope, components, exact, symbols, vector
from .elements.impacts import SETTLE_SPEED, Wall, WallTable, frictionless_contact, region
from .elements.point_tables import (
    Point,
    PointsTables,
    PointTable,
    link_springs,
    read_forces,
    read_point,
    read_springs,
)
from .elements.points import FORCE_SLOT, MASS, PINNED, Forces, Space, law_parameters
from .elements.springs import DAMPING, STIFFNESS

MAX_PARTICLES = 1000
MAX_WALLS = 32

RADIUS, RANK = symbols("radius rank")
MEMORY = (MASS, RADIUS, PINNED, RANK, FORCE_SLOT)

E_PARTICLE = Parameter("e_particle", 1.0, "", "restitution between particles", low=0, high=1)
E_WALL = Parameter("e_wall", 1.0, "", "restitution at walls that give none", low=0, high=1)


class _ParticleTable(PointTable):
    radius: Formula = 0.0


class _WallTable(WallTable):
    restitution: Formula | None = None
    ends_run: Flag = False


class _Tables(PointsTables):
    particles: Annotated[
        dict[str, _ParticleTable], NAMED, Field(min_length=1, max_length=MAX_PARTICLES)
    ]
    walls: Annotated[dict[str, _WallTable], NAMED, Field(max_length=MAX_WALLS)] = Field({})
    collisions: Flag = True


@dataclass(frozen=True)
class _Surroundings:
    """The walls that particles bounce off, each with its restitution, and those that end a run."""

    bouncing: tuple[tuple[Wall, Expr], ...]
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
            clear = wall.distance(vector(point.position)) >= radii[name] - Contact.slack
            scope.require(point.pinned or clear, f"{name} starts behind {wall.name}; move it.")

    kind = _particle(forces, around.ending)
    links, couplings = link_springs(read_springs(given, points, scope), kind, space)
    free = [name for name, point in points.items() if not point.pinned]
    solid = space.dimension == 1 or any(radii[name] != 0 for name in free)
    collide = given.collisions and solid and len(free) > 1
    invariants = forces.invariants(isolated=not around.bouncing and len(free) == len(points))
    in_line = sorted(free, key=lambda name: scope.nominal(points[name].position[0]))
    ranks = dict.fromkeys(points, 0) | {name: rank for rank, name in enumerate(in_line)}
    bodies = tuple(
        Body(name, kind, point.initial(space, slots) | {"radius": radii[name], "rank": ranks[name]})
        for name, point in points.items()
    )
    return Scenario(
        _model(kind, space, around, collide, couplings, scope.parameters, invariants),
        bodies,
        links,
        requirements=scope.requirements,
        scene=_scene(space, points, around, scope, springs=bool(links)),
    )


def _parameters(given: _Tables, space: Space) -> tuple[Parameter, ...]:
    springs = (STIFFNESS, DAMPING) if given.springs else ()
    return (*law_parameters(space, given.laws), *springs, E_PARTICLE, E_WALL, SETTLE_SPEED)


def _surroundings(tables: Mapping[str, _WallTable], space: Space, scope: Scope) -> _Surroundings:
    bouncing, ending = [], []
    for name, table in tables.items():
        wall = Wall.read(name, table, space.dimension, scope)
        if table.ends_run:
            ending.append(wall)
        elif table.restitution is None:
            bouncing.append((wall, E_WALL.symbol))
        else:
            place = f"walls.{name}.restitution"
            restitution = scope.non_negative(table.restitution, place)
            scope.require(restitution <= 1, f"{place} is above 1; give a value from 0 to 1.")
            bouncing.append((wall, exact(restitution)))
    return _Surroundings(tuple(bouncing), tuple(ending))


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
            "pinned": Mode(entry=components(space.velocity, 0 * space.velocity), at_rest=True),
            **({"landed": Mode(ending="landed")} if ending else {}),
        },
        memory=MEMORY,
        inputs=tuple(space.load),
        choices=((PINNED > 0, "pinned"), (True, "moving")),
        units=space.units,
        quantities=forces.quantities,
        extent=(space.position[0], space.position[1], RADIUS) if space.dimension > 1 else None,
    )


@cache
def _model(
    kind: Kind,
    space: Space,
    around: _Surroundings,
    collide: bool,
    couplings: tuple[Coupling, ...],
    parameters: tuple[Parameter, ...],
    invariants: tuple[str, ...],
) -> Model:
    walls = tuple(
        frictionless_contact(
            f"{wall.name}_hit",
            (kind,),
            wall.distance(space.position) - RADIUS,
            space.freedoms,
            restitution,
            condition=PINNED < 1,
            overlap=f"{{0}} starts behind {wall.name}",
        )
        for wall, restitution in around.bouncing
    )
    contacts = (*walls, _collision(kind, space)) if collide else walls
    return Model("particles", (kind,), parameters, contacts, couplings, invariants)


def _collision(kind: Kind, space: Space) -> Contact:
    span = space.position.applyfunc(other) - space.position
    reach = RADIUS + other(RADIUS)
    if space.dimension == 1:
        # On a line the order never changes, so even points collide, and only with neighbours.
        side = other(RANK) - RANK
        gap, can_meet = side * span[0] - reach, sympy.Eq(side**2, 1)
    else:
        # A polynomial, whose gradient at touching is the unit normal.
        gap = (span.dot(span) - reach**2) / (2 * sympy.Max(reach, Contact.slack))
        can_meet = reach > 0
    return frictionless_contact(
        "particle_hit",
        (kind, kind),
        gap,
        space.freedoms,
        E_PARTICLE.symbol,
        condition=can_meet & (PINNED + other(PINNED) < 1),
    )


def _scene(
    space: Space, points: Mapping[str, Point], around: _Surroundings, scope: Scope, *, springs: bool
) -> tuple[Shape, ...]:
    places = [point.position for point in points.values()]
    centre, reach = region([*places, *(tuple(wall.point) for wall in around.walls)], scope)
    free = tuple(name for name, point in points.items() if not point.pinned)
    pins = tuple(name for name, point in points.items() if point.pinned)
    shapes = [wall.shape_near(centre, reach) for wall in around.walls]
    if springs:
        shapes.append(Shape("edges", (space.drawn,), tuple(points), colour="grey"))
    if pins:
        shapes.append(Shape("disc", (space.drawn,), pins, RADIUS, colour="black"))
    if free:
        shapes.append(Shape("disc", (space.drawn,), free, RADIUS, trace=len(free) <= 12))
    return tuple(shapes)
