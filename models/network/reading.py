"""From the tables of a ``network`` file to a scenario."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, TypeAlias

from pydantic import Field

from ...core.errors import ScenarioError
from ...core.model import (
    CONTACT_STIFFNESS,
    TYPED,
    Coupling,
    Impacts,
    Kind,
    Model,
    Parameter,
)
from ...core.scenario import Body, Scenario
from ...core.shapes import Shape
from ...core.tables import Number, validate
from ..elements.formulas import NAMED, Formula, Formulas, Scope, exact, vector
from ..elements.point_tables import (
    Point,
    PointsTables,
    PointTable,
    link_springs,
    read_forces,
    read_point,
    read_springs,
)
from ..elements.points import Space, law_parameters
from ..elements.springs import DAMPING, STIFFNESS
from ..elements.walls import (
    SETTLE_SPEED,
    RoughWallTable,
    Surface,
    SurfaceTable,
    Together,
    Wall,
    read_walls,
)
from .grid import GridTable
from .node import E_FLOOR, FLOOR, MEMORY, MU_FLOOR, STICK_SPEED, Sphere, node, node_contact

NODE_MASS = Parameter("node_mass", 0.01, "kg", "of nodes that give none", positive=True)


MAX_OBSTACLES = 32
"""Walls, and spheres."""

_Obstacles: TypeAlias = tuple[tuple[Wall | Sphere, Surface], ...]


class _SphereTable(SurfaceTable):
    centre: Formulas
    radius: Formula


class _Tables(PointsTables):
    nodes: Annotated[dict[str, PointTable], NAMED] = Field({})
    grid: GridTable | None = None
    floor: Number | None = None
    walls: Annotated[dict[str, RoughWallTable], NAMED, Field(max_length=MAX_OBSTACLES)] = Field({})
    spheres: Annotated[dict[str, _SphereTable], NAMED, Field(max_length=MAX_OBSTACLES)] = Field({})
    laws: Together = Together()


KEYS = tuple(_Tables.model_fields)


def read(tables: Mapping[str, Any]) -> Scenario:
    """The scenario that the tables of a ``network`` file describe."""
    given = validate(_Tables, tables)
    space = _space(given)
    own: tuple[Parameter, ...] = (
        *law_parameters(space, given.force_laws),
        NODE_MASS,
        STIFFNESS,
        DAMPING,
    )
    own += (E_FLOOR, MU_FLOOR) if given.floor is not None else ()
    if given.floor is not None or given.walls or given.spheres:
        own += (SETTLE_SPEED, STICK_SPEED, CONTACT_STIFFNESS)
    scope = Scope(own, given.constants, (*space.states, *space.load, *MEMORY))
    points, obstacles = _points(given, space, scope), _obstacles(given, space, scope)
    forces, slots = read_forces(given, points, space, scope)
    kind = node(forces)
    springs = [*(given.grid.springs() if given.grid else ()), *read_springs(given, points, scope)]
    links, couplings = link_springs(springs, kind, space)
    held = bool(obstacles) or any(point.pinned for point in points.values())
    invariants = forces.invariants(isolated=not held)
    return Scenario(
        _model(kind, space, obstacles, given.laws.impacts, couplings, scope.parameters, invariants),
        tuple(Body(name, kind, point.initial(space, slots)) for name, point in points.items()),
        links,
        requirements=scope.requirements,
        scene=_scene(space, points, obstacles),
    )


def _space(given: _Tables) -> Space:
    if given.grid:
        return Space(len(given.grid.steps[0]))
    if not given.nodes:
        raise ScenarioError("there are no nodes; add a [nodes] or a [grid] table.")
    return Space(len(next(iter(given.nodes.values())).position))


def _points(given: _Tables, space: Space, scope: Scope) -> dict[str, Point]:
    points = given.grid.points(NODE_MASS.symbol, scope) if given.grid else {}
    for name, table in given.nodes.items():
        if name in points:
            raise ScenarioError(f"nodes.{name} is already a node of the grid; choose another name.")
        points[name] = read_point(table, f"nodes.{name}", space, scope, NODE_MASS.symbol)
    for name, point in points.items() if given.floor is not None else ():
        slack = TYPED * sum(map(abs, point.position))
        above = point.pinned or point.position[-1] - given.floor >= -slack
        scope.require(above, f"{name} starts below the floor; raise it or lower the floor.")
    return points


def _obstacles(given: _Tables, space: Space, scope: Scope) -> _Obstacles:
    if given.floor is not None and "floor" in {*given.walls, *given.spheres}:
        raise ScenarioError("a wall or a sphere is named floor, and so is the floor; rename it.")
    found: list[tuple[Wall | Sphere, Surface]] = []
    if given.floor is not None:
        found.append((Wall("floor", exact(given.floor) * space.up, space.up), FLOOR))
    found += read_walls(given.walls, space.dimension, scope, 0)
    for name, table in given.spheres.items():
        place = f"spheres.{name}"
        centre = vector(scope.constants(table.centre, space.dimension, f"{place}.centre"))
        radius = exact(scope.positive(table.radius, f"{place}.radius"))
        found.append((Sphere(name, centre, radius), Surface.read(table, place, scope, 0)))
    return tuple(found)


@cache
def _model(
    kind: Kind,
    space: Space,
    obstacles: _Obstacles,
    impacts: Impacts,
    couplings: tuple[Coupling, ...],
    parameters: tuple[Parameter, ...],
    invariants: tuple[str, ...],
) -> Model:
    contacts = tuple(node_contact(kind, space, *obstacle) for obstacle in obstacles)
    return Model(
        "network", (kind,), parameters, contacts, couplings, invariants, impacts, bool(contacts)
    )


def _scene(space: Space, points: Mapping[str, Point], obstacles: _Obstacles) -> tuple[Shape, ...]:
    shapes = [obstacle.shape() for obstacle, _ in obstacles]
    shapes.append(Shape("edges", (space.drawn,), tuple(points)))
    if pins := tuple(name for name, point in points.items() if point.pinned):
        shapes.append(Shape("disc", (space.drawn,), pins, colour="black"))
    return tuple(shapes)
