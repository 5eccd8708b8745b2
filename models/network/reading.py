"""From the tables of a ``network`` file to a scenario."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any

from pydantic import Field

from ...core.errors import ScenarioError
from ...core.model import Coupling, Kind, Model, Parameter
from ...core.scenario import Body, Scenario
from ...core.scene import Shape
from ...core.tables import Number, validate
from ..elements.formulas import NAMED, Scope
from ..elements.impacts import Wall, region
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
from .grid import GridTable
from .node import FLOOR_PARAMETERS, MEMORY, TOUCHING, node

NODE_MASS = Parameter("node_mass", 0.01, "kg", "of nodes that give none", positive=True)


class _Tables(PointsTables):
    nodes: Annotated[dict[str, PointTable], NAMED] = Field({})
    grid: GridTable | None = None
    floor: Number | None = None


KEYS = tuple(_Tables.model_fields)


def read(tables: Mapping[str, Any]) -> Scenario:
    """The scenario that the tables of a ``network`` file describe."""
    given = validate(_Tables, tables)
    space = _space(given)
    floor = FLOOR_PARAMETERS if given.floor is not None else ()
    own = (*law_parameters(space, given.laws), NODE_MASS, STIFFNESS, DAMPING, *floor)
    scope = Scope(own, given.constants, (*space.states, *space.load, *MEMORY))
    points = _points(given, space, scope)
    forces, slots = read_forces(given, points, space, scope)
    kind = node(forces, given.floor)
    springs = [*(given.grid.springs() if given.grid else ()), *read_springs(given, points, scope)]
    links, couplings = link_springs(springs, kind, space)
    held = given.floor is not None or any(point.pinned for point in points.values())
    return Scenario(
        _model(kind, couplings, scope.parameters, forces.invariants(isolated=not held)),
        tuple(Body(name, kind, point.initial(space, slots)) for name, point in points.items()),
        links,
        requirements=scope.requirements,
        scene=_scene(space, points, given.floor, scope),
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
        above = point.pinned or point.position[-1] - given.floor >= -TOUCHING
        scope.require(above, f"{name} starts below the floor; raise it or lower the floor.")
    return points


@cache
def _model(
    kind: Kind,
    couplings: tuple[Coupling, ...],
    parameters: tuple[Parameter, ...],
    invariants: tuple[str, ...],
) -> Model:
    return Model("network", (kind,), parameters, couplings=couplings, invariants=invariants)


def _scene(
    space: Space, points: Mapping[str, Point], floor: float | None, scope: Scope
) -> tuple[Shape, ...]:
    shapes = [Shape("edges", (space.drawn,), tuple(points))]
    if pins := tuple(name for name, point in points.items() if point.pinned):
        shapes.append(Shape("disc", (space.drawn,), pins, colour="black"))
    if floor is not None:
        centre, reach = region([point.position for point in points.values()], scope)
        shapes.insert(0, Wall("floor", floor * space.up, space.up).shape_near(centre, 3 * reach))
    return tuple(shapes)
