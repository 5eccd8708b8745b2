"""From the tables of a ``car`` file to a scenario."""

from collections.abc import Mapping
from functools import cache
from itertools import combinations, pairwise
from typing import Annotated, Any

import sympy
from pydantic import Field

from ...core.model import TIME, Contact, Expr, Impacts, Kind, Model, Parameter
from ...core.scenario import Body, Scenario
from ...core.shapes import Shape
from ...core.tables import Number, Table, validate
from ..elements.formulas import NAMED, Formula, Formulas, Scope, exact, named, vector
from ..elements.walls import InTurn, Wall, WallTable
from . import parameters as p
from .chassis import INERTIA, MASS, POSITION, SPINS, TO_WORLD, VELOCITY, WHEELS, YAW
from .controls import Controls
from .crashes import CORNERS, apart, car_contacts, wall_contacts
from .driveline import ENGINE, GEAR, RPM, Powertrain
from .vehicle import DRIVER, MEMORY, STATES, Driver, car, steering

MAX_CARS = 8
MAX_WALLS = 16


class _CarTable(Controls):
    position: Formulas | None = None
    yaw: Formula = 0.0
    speed: Formula = 0.0
    mass: Formula | None = None


class _Tables(Table):
    constants: dict[str, Number] = Field({})
    cars: Annotated[dict[str, _CarTable], NAMED, Field(min_length=1, max_length=MAX_CARS)]
    walls: Annotated[dict[str, WallTable], NAMED, Field(max_length=MAX_WALLS)] = Field({})
    powertrain: Powertrain = Field(default_factory=Powertrain)
    laws: InTurn = InTurn()


KEYS = tuple(_Tables.model_fields)


def read(tables: Mapping[str, Any]) -> Scenario:
    """The scenario that the tables of a ``car`` file describe."""
    given = validate(_Tables, tables)
    taken = (*STATES, *MEMORY, sympy.Symbol("speed"))
    scope = Scope(p.PARAMETERS, given.constants, taken)
    _require_working_order(given.powertrain, scope)
    drivers = {
        name: table.driver(f"cars.{name}", len(given.powertrain.gears), scope)
        for name, table in given.cars.items()
    }
    distinct = tuple(dict.fromkeys(drivers.values()))
    kind, driveline = car(given.powertrain, distinct)
    bodies = []
    for name, table in given.cars.items():
        start = _start(table, f"cars.{name}", drivers[name], given.powertrain, scope)
        bodies.append(Body(name, kind, start | {DRIVER.name: distinct.index(drivers[name])}))
    for a, b in combinations(bodies, 2):
        scope.require(apart(a.initial, b.initial), f"{a.name} starts inside {b.name}; move it.")
    walls = tuple(Wall.read(name, table, 2, scope) for name, table in given.walls.items())
    return Scenario(
        _model(kind, driveline, walls, len(bodies) > 1, given.laws.impacts, scope.parameters),
        tuple(bodies),
        requirements=scope.requirements,
        scene=_scene(bodies, walls, steering(distinct)),
    )


@cache
def _model(
    kind: Kind,
    driveline: tuple[Contact, ...],
    walls: tuple[Wall, ...],
    several: bool,
    impacts: Impacts,
    parameters: tuple[Parameter, ...],
) -> Model:
    contacts = [contact for wall in walls for contact in wall_contacts(kind, wall)]
    contacts += car_contacts(kind) if several else ()
    return Model("car", (kind,), parameters, (*driveline, *contacts), impacts=impacts, settled=True)


def _require_working_order(powertrain: Powertrain, scope: Scope) -> None:
    scope.require(
        (p.IDLE_RPM < p.BITE_RPM) & (p.BITE_RPM < p.CLOSED_RPM),
        "idle_rpm, bite_rpm and closed_rpm are out of order; give them rising.",
    )
    widest = max((low / high for low, high in pairwise(powertrain.gears)), default=1.0)
    scope.require(
        widest * p.SHIFT_DOWN_RPM < p.SHIFT_UP_RPM,
        f"the gearbox would hunt; give a shift_up_rpm above {widest:.3g} times shift_down_rpm.",
    )


def _start(
    table: _CarTable, place: str, driver: Driver, powertrain: Powertrain, scope: Scope
) -> dict[str, Expr]:
    """The car rolls straight ahead, with its clutch locked if the engine then runs above idle."""
    yaw = exact(scope.constant(table.yaw, f"{place}.yaw"))
    speed = exact(scope.constant(table.speed, f"{place}.speed"))
    mass = p.MASS if table.mass is None else scope.positive(table.mass, f"{place}.mass")
    spin = speed / p.WHEEL_RADIUS
    if driver.gear is None:
        usable = [
            (number, exact(ratio) * p.FINAL_DRIVE * spin > p.SHIFT_DOWN_RPM * RPM)
            for number, ratio in enumerate(powertrain.gears, 1)
        ]
        gear = sympy.Piecewise(*reversed(usable), (1, True))
    else:
        gear = driver.gear.xreplace({TIME: -sympy.oo})
    return {
        **named(POSITION, scope.constants(table.position, 2, f"{place}.position")),
        **named(VELOCITY, TO_WORLD.xreplace({YAW: yaw})[:, 0] * speed),
        **named(SPINS, [spin] * len(SPINS)),
        **named((YAW, MASS, INERTIA, GEAR), (yaw, mass, p.YAW_INERTIA * mass / p.MASS, gear)),
        ENGINE.name: sympy.Max(powertrain.ratio(gear) * spin, p.IDLE_RPM * RPM, evaluate=False),
    }


def _scene(bodies: list[Body], walls: tuple[Wall, ...], steer: Expr) -> tuple[Shape, ...]:
    names = tuple(body.name for body in bodies)
    shapes = [wall.shape() for wall in walls]
    shapes.append(Shape("polygon", tuple(map(tuple, CORNERS)), names))
    for wheel in WHEELS:
        half = wheel.to_car(steer) * vector([p.WHEEL_RADIUS, 0])
        ends = (POSITION + TO_WORLD * (wheel.arm + way * half) for way in (1, -1))
        shapes.append(Shape("line", tuple(map(tuple, ends)), names, colour="black"))
    return (*shapes, Shape("disc", (tuple(POSITION),), names, trace=True))
