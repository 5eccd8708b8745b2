"""The tables of a scenario file that gives a Lagrangian, and any contacts."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field

from ...core.errors import ScenarioError, suggestion
from ...core.model import Impacts, Mode
from ...core.scenario import Scenario
from ...core.tables import Table, brief, validate
from ..equations.assembly import System
from ..equations.file import (
    Described,
    Formula,
    Formulas,
    TimedTable,
    TransitionTable,
    check_text,
    parameter,
    shapes,
    transition,
    with_timed,
)
from ..equations.symbols import derivative, symbol_of
from ..friction.law import COULOMB
from .assembly import Parts, mechanism, with_energy
from .chain import INDICES, Chain, ChainTable, check_chain
from .lagrange import lagrangian
from .touch import Touch

MAX_COORDINATES = 500

_Vector = Annotated[tuple[Formula, ...], Field(min_length=2, max_length=3)]
_Velocity = Annotated[
    tuple[Formula, ...],
    Field(min_length=1, max_length=2),
    BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given]),
]


class _Laws(Table):
    impacts: Impacts = "together"


class _Touch(Table):
    """Any further key belongs to the law of friction."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Formula]

    gap: Formula | None = None
    load: Formula | None = None
    slip: _Velocity | None = None
    spin: _Velocity | None = None
    point: _Vector | None = None
    radius: Formula | None = None
    angle: Formula | None = None
    origin: _Vector | None = None
    normal: _Vector | None = None
    surface: Formula | None = None
    friction: Formula | None = None
    static_friction: Formula | None = None
    stribeck_speed: Formula | None = None
    viscous: Formula | None = None
    law: str = COULOMB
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
    flow: Formulas
    contacts: dict[str, _Touch] = Field(default_factory=dict)
    constraints: Formulas
    transitions: tuple[TransitionTable, ...] = ()
    timed: tuple[TimedTable, ...] = ()
    laws: _Laws = Field(default_factory=_Laws)
    chain: ChainTable | None = None


def read(
    tables: Mapping[str, Any], parameters: Mapping[str, Any], t_start: float, t_end: float | None
) -> Scenario:
    """The scenario of a file with ``coordinates`` and ``lagrangian``; states start at zero."""
    file = validate(_File, tables)
    check_text(tables, parameters, t_end)
    states = [*file.coordinates, *(derivative(symbol_of(q)).name for q in file.coordinates)]
    for name in states:
        if not name.isidentifier() or states.count(name) > 1:
            raise ScenarioError(f"coordinates has {brief(name)}; give each a name of its own.")
    touches = (Touch(name, **dict(touch)) for name, touch in file.contacts.items())
    parts = Parts(tuple(touches), file.constraints, file.laws.impacts, file.flow)
    for table, given, known, what in (
        ("initial.state", file.initial.state, [*states, *parts.states], "state"),
        ("forces", file.forces, file.coordinates, "coordinate"),
    ):
        for key in sorted(given.keys() - {*known}):
            raise ScenarioError(f"{table}.{key} is not a {what}. {suggestion(key, known)}")
    targets = {"transitions": [t.to for t in file.transitions], "timed": [t.to for t in file.timed]}
    for table, modes in targets.items():
        for index in (i for i, mode in enumerate(modes) if mode is not None):
            raise ScenarioError(f"{table}[{index}].to names a mode, but there are none; remove it.")
    if file.chain:
        check_chain(file.chain, parameters, t_end)
    declared = tuple(parameter(name, given) for name, given in parameters.items())
    bare = System(
        "mechanism",
        {"main": Mode()},
        dict.fromkeys(states, "0") | file.initial.state,
        declared + INDICES if file.chain else declared,
        definitions=file.definitions,
        quantities=file.quantities,
        invariants=file.invariants,
        exact=file.exact,
        units=file.units,
    )
    system = parts.named_in(bare)
    forces = {q: system.value(force, f"forces.{q}") for q, force in file.forces.items()}
    mechanics = lagrangian(system.value(file.lagrangian, "lagrangian"), file.coordinates, forces)
    system = with_energy(system, mechanics)
    chain = Chain.read(file.chain, system, mechanics) if file.chain else None
    if chain:
        mechanics = chain.loaded(mechanics)
        system = replace(system, inputs=mechanics.inputs)
    shared = (
        system.transition(transition(t), f"transitions[{i}]")
        for i, t in enumerate(file.transitions)
    )
    system, timing = with_timed(replace(system, shared=tuple(shared)), file.timed)
    scenario = mechanism(system, mechanics, parts, bare.initial, until_rest=t_end is None)
    requirements = (*scenario.requirements, *timing)
    meanings = scenario.model.kinds[0].definitions
    drawn = replace(system, aliases={signal: meanings[signal.name] for signal in system.signals})
    scenario = replace(scenario, scene=shapes(drawn, file), requirements=requirements)
    derived = "energy" in system.quantities.keys() - file.quantities.keys()
    return chain.scenario(scenario, with_energy=derived) if chain else scenario
