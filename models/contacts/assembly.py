"""From a scenario of free motion, and the contacts declared on it, to one with those contacts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain

import sympy

from ...core.errors import ScenarioError
from ...core.mechanism import SLACK, Mechanism, Row
from ...core.model import Expr, Mode, Model, Parameter
from ...core.scenario import Scenario
from ...core.tables import brief
from ..equations.assembly import System
from ..equations.mechanics import Mechanics
from .decisions import positive
from .modes import START, ContactModes
from .reactions import factorise
from .touch import Touch, rows, with_material

MAX_CONTACTS = 32

SETTLE_SPEED = Parameter(
    "settle_speed", 1e-5, "m/s", "a slower rebound or slip counts as none", 1e-12, positive=True
)


def with_contacts(
    free: Scenario, system: System, mechanics: Mechanics | None, contacts: Sequence[Touch]
) -> Scenario:
    """`free` is the scenario of `system`, whose one flow must be that of `mechanics`."""
    if mechanics is None or len(system.modes) > 1:
        raise ScenarioError("contacts need one Lagrangian or Kane model; give that as equations.")
    _check_system(free, mechanics)
    _check_contacts(contacts)
    touches, typical = zip(*map(with_material, contacts), strict=True)
    added = {parameter.name: parameter for parameter in chain(*typical, [SETTLE_SPEED])}
    for name in sorted(added.keys() & {*free.state_keys}):
        raise ScenarioError(f"a state is named {name}, which the contacts use; rename it.")
    parameters = tuple({**free.declared, **added}.values())
    read = replace(system, parameters=parameters).value
    declared: list[Row] = []
    for touch in touches:
        declared += rows(touch, len(declared), mechanics, read)
    mechanism = Mechanism(
        mechanics.q,
        mechanics.u,
        mechanics.kinematics,
        sympy.ImmutableMatrix(mechanics.mass),
        tuple(mechanics.forcing),
        tuple(declared),
        SETTLE_SPEED.symbol,
    )
    model = _model(free.model, mechanism, parameters)
    return replace(
        free,
        model=model,
        bodies=(replace(free.bodies[0], kind=model.kinds[0], mode=START),),
        requirements=tuple(chain(_inertia(mechanism), *map(_requirements, declared))),
    )


@lru_cache(maxsize=128)
def _model(free: Model, mechanism: Mechanism, parameters: tuple[Parameter, ...]) -> Model:
    made = ContactModes(mechanism)
    states = (*mechanism.coordinates, *mechanism.speeds)
    kind = replace(free.kinds[0], states=states, modes=made.modes, memory=made.memory)
    marked = tuple(_marked(parameter, mechanism) for parameter in parameters)
    return replace(free, kinds=(kind,), parameters=marked, mechanism=mechanism)


def _marked(parameter: Parameter, mechanism: Mechanism) -> Parameter:
    """A parameter in a coefficient of friction is one that sensitivity studies take by default."""
    bounds = sympy.Tuple(*(bound for row in mechanism.rows for bound in (row.static, row.kinetic)))
    return replace(parameter, friction=True) if bounds.has(parameter.symbol) else parameter


def _check_system(free: Scenario, mechanics: Mechanics) -> None:
    (mode,) = free.model.kinds[0].modes.values()
    if mode != Mode(mode.flow):
        raise ScenarioError("contacts derive their own transitions; give one or the other.")
    if mechanics.constraints:
        raise ScenarioError(
            "contacts need equations without constraints; use independent coordinates and speeds."
        )
    for name in sorted({*free.state_keys} - {s.name for s in (*mechanics.q, *mechanics.u)}):
        raise ScenarioError(f"initial.state.{name} is no coordinate or speed; remove it.")


def _check_contacts(contacts: Sequence[Touch]) -> None:
    if len(contacts) > MAX_CONTACTS:
        raise ScenarioError(f"there are {len(contacts):,} contacts; give at most {MAX_CONTACTS}.")
    names = set()
    for touch in contacts:
        if not isinstance(touch, Touch):
            raise ScenarioError(f"{brief(touch)} is not a contact; give Touch(name, ...).")
        if not str(touch.name).replace("-", "_").isidentifier() or touch.name in names:
            raise ScenarioError(
                f"a contact is named {brief(touch.name)}; give each a word of its own."
            )
        names.add(touch.name)


def _inertia(mechanism: Mechanism) -> Iterator[tuple[Expr, str]]:
    pivots = factorise(mechanism.mass_matrix.tolist()).pivots
    for speed, pivot in zip(mechanism.speeds, pivots, strict=True):
        yield positive(pivot), f"{speed} has no inertia at the start; give it a mass above 0."


def _requirements(row: Row) -> Iterator[tuple[Expr, str]]:
    place = f"contacts.{row.contact}"
    if row.role == "normal":
        yield row.gap >= -SLACK, f"{place} has a negative gap at the start; move the body out."
        valid = (row.restitution >= 0) & (row.restitution <= 1)
        yield valid, f"{place}.restitution is out of range; give a number from 0 to 1."
    elif row.role == "rolling":
        yield row.static >= 0, f"{place}.rolling_arm is negative; give at least 0."
    else:
        yield row.kinetic >= 0, f"{place}.friction is negative; give at least 0."
        yield row.static >= row.kinetic, f"{place}.static_friction is below its friction; raise it."
