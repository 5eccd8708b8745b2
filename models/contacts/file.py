"""The tables of a scenario file that gives a Lagrangian, and any contacts."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from ...core.errors import ScenarioError, suggestion
from ...core.scenario import Scenario
from ...core.tables import Table, brief, validate
from ..equations.assembly import System
from ..equations.file import Described, Formula, Formulas, check_length, parameter, shapes
from ..equations.mechanics import lagrangian
from ..equations.python import from_equations
from ..equations.symbols import derivative, symbol_of
from .touch import Touch

MAX_COORDINATES = 40

_Vector = Annotated[tuple[Formula, ...], Field(min_length=2, max_length=2)]


class _Touch(Table):
    gap: Formula | None = None
    slip: Formula | None = None
    spin: Formula | None = None
    point: _Vector | None = None
    radius: Formula | None = None
    angle: Formula | None = None
    origin: _Vector | None = None
    normal: _Vector | None = None
    friction: Formula | None = None
    static_friction: Formula | None = None
    restitution: Formula = "0"
    rolling_arm: Formula | None = None
    material: str | None = None


class _Initial(Table):
    state: Formulas


class _File(Described):
    coordinates: Annotated[tuple[str, ...], Field(min_length=1, max_length=MAX_COORDINATES)]
    lagrangian: Formula
    initial: _Initial = Field(default_factory=dict, validate_default=True)
    forces: Formulas
    contacts: dict[str, _Touch] = Field(default_factory=dict)


def read(
    tables: Mapping[str, Any], parameters: Mapping[str, Any], t_start: float, t_end: float | None
) -> Scenario:
    """The scenario of a file with ``coordinates`` and ``lagrangian``; states start at zero."""
    file = validate(_File, tables)
    check_length(tables)
    states = [*file.coordinates, *(derivative(symbol_of(q)).name for q in file.coordinates)]
    for name in states:
        if not name.isidentifier() or states.count(name) > 1:
            raise ScenarioError(f"coordinates has {brief(name)}; give each a name of its own.")
    for table, given, known, what in (
        ("initial.state", file.initial.state, states, "state"),
        ("forces", file.forces, file.coordinates, "coordinate"),
    ):
        for key in sorted(given.keys() - {*known}):
            raise ScenarioError(f"{table}.{key} is not a {what}. {suggestion(key, known)}")
    initial = dict.fromkeys(states, "0") | file.initial.state
    declared = tuple(parameter(name, given) for name, given in parameters.items())
    reader = System("mechanism", {}, initial, declared)
    forces = {q: reader.value(force, f"forces.{q}") for q, force in file.forces.items()}
    scenario = from_equations(
        lagrangian(reader.value(file.lagrangian, "lagrangian"), file.coordinates, forces),
        initial,
        parameters=declared,
        contacts=[Touch(name, **vars(touch)) for name, touch in file.contacts.items()],
        t_start=t_start,
        t_end=t_end,
        quantities=file.quantities,
        invariants=file.invariants,
        exact=file.exact,
        units=file.units,
        name=reader.name,
    )
    return replace(scenario, scene=shapes(reader, file))
