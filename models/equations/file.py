"""The tables of a scenario file that gives its own equations."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import inf
from sys import float_info
from typing import Annotated, Any, Literal

import sympy
from pydantic import Field, PlainValidator

from ...core.errors import ScenarioError
from ...core.model import TIME, Expr, Mode, Parameter, Timed, Transition, Zeno
from ...core.scenario import Scenario
from ...core.shapes import Shape
from ...core.tables import Flag, Number, Table, brief, unknown_key, validate
from .assembly import MAX_TRANSITIONS, System
from .symbols import symbol_of

MAX_TEXT = 1_000_000
"""Characters in all the expressions of a file."""


def _is_finite(value: Any) -> bool:
    return (
        isinstance(value, int | float) and type(value) is not bool and abs(value) <= float_info.max
    )


def _formula(value: object) -> object:
    if not isinstance(value, str) and not _is_finite(value):
        raise ValueError(f"{brief(value)} is not a finite number or an expression in quotes.")
    return value if isinstance(value, str) else repr(value)


Formula = Annotated[str, PlainValidator(_formula)]
Formulas = Annotated[dict[str, Formula], Field(default_factory=dict)]
Name = Annotated[str, Field(min_length=1)]


class _Parameter(Table):
    value: Number
    unit: str = ""
    meaning: str = ""
    low: Number = -inf
    high: Number = inf
    friction: Flag = False


class TransitionTable(Table):
    guard: Formula
    direction: Any = None
    name: Name | None = None
    to: str | None = None
    condition: str | Flag = True
    if_past: Flag = False
    reset: Formulas


class _Zeno(Table):
    to: str
    reset: Formulas


class _Mode(Table):
    flow: Formulas
    transitions: tuple[TransitionTable, ...] = ()
    zeno: _Zeno | None = None
    entry: Formulas
    ending: Name | None = None


class TimedTable(Table):
    at: Formula
    every: Formula | None = None
    name: Name = "timed"
    to: str | None = None
    condition: str | Flag = True
    reset: Formulas


class _Shape(Table):
    form: Literal["disc", "line", "polygon", "edges"]
    points: Annotated[tuple[tuple[Formula, Formula], ...], Field(min_length=1, max_length=100)]
    radius: Formula = "0"
    colour: Annotated[str, Field(pattern="^#[0-9a-fA-F]{6}$")] | None = None
    trace: Flag = False


class _Initial(Table):
    state: dict[str, Formula]
    mode: str | None = None


class Described(Table):
    """The tables that describe a user's system, however its equations are given."""

    definitions: Formulas
    units: dict[str, str] = Field(default_factory=dict)
    quantities: Formulas
    invariants: Formulas
    exact: Formulas
    scene: tuple[_Shape, ...] = ()


class _File(Described):
    initial: _Initial
    modes: dict[str, _Mode]
    timed: tuple[TimedTable, ...] = ()


def read(
    tables: Mapping[str, Any], parameters: Mapping[str, Any], t_start: float, t_end: float | None
) -> Scenario:
    """The scenario of a file with ``[initial]`` and ``[modes]``, which declares its parameters."""
    file = validate(_File, tables)
    check_text(tables, parameters, t_end)
    if len(file.timed) * len(file.modes) > MAX_TRANSITIONS:
        raise ScenarioError(f"timed events make over {MAX_TRANSITIONS:,} transitions; give fewer.")
    system = System(
        name="equations",
        modes={name: _mode(mode) for name, mode in file.modes.items()},
        initial=file.initial.state,
        parameters=tuple(parameter(name, given) for name, given in parameters.items()),
        mode=file.initial.mode,
        definitions=file.definitions,
        units=file.units,
        quantities=file.quantities,
        invariants=file.invariants,
        exact=file.exact,
    )
    system, requirements = with_timed(system, file.timed)
    return replace(
        system.scenario(until_rest=t_end is None),
        requirements=requirements,
        scene=shapes(system, file),
    )


def check_text(
    tables: Mapping[str, Any], parameters: Mapping[str, Any], t_end: float | None
) -> None:
    """Refuse a file that is too long, or whose span of time has slipped under a table's heading.

    There it would pass for one of the user's own names, unless nothing uses it.
    """
    entries = list(_entries({**tables, "parameters": parameters}, ()))
    texts = [value if isinstance(value, str) else "0" for _, value in entries]
    if sum(map(len, texts)) > MAX_TEXT:
        raise ScenarioError(f"its expressions have over {MAX_TEXT:,} characters; use Python.")
    for *place, key in (path for path, _ in entries if path[-1] in ("t_start", "t_end")):
        used = any(re.search(rf"\b{key}\b", text) for text in texts)
        if not used or (key == "t_end" and t_end is None):
            raise ScenarioError(unknown_key(".".join(place), key, (), "the span of the run"))


def shapes(system: System, file: Described) -> tuple[Shape, ...]:
    return tuple(_shape(system, shape, f"scene[{i}]") for i, shape in enumerate(file.scene))


def parameter(name: str, given: Any) -> Parameter:
    if not isinstance(given, Mapping):
        if not _is_finite(given):
            raise ScenarioError(f"parameters.{name} is {brief(given)}; give a finite number.")
        given = {"value": given}
    table = validate(_Parameter, given, f"parameters.{name}")
    return Parameter(name, table.value, **table.model_dump(exclude={"value"}))


def transition(table: TransitionTable) -> Transition:
    return Transition(**{**vars(table), "name": table.name or table.to or "event"})


def with_timed(
    system: System, events: Sequence[TimedTable]
) -> tuple[System, tuple[tuple[Expr, str], ...]]:
    """The system with these timed events, and what they require of its parameters."""
    requirements: list[tuple[Expr, str]] = []
    for index, timed in enumerate(events):
        system = _with_timed(system, timed, f"timed[{index}]", requirements)
    return system, tuple(requirements)


def _mode(table: _Mode) -> Mode:
    return Mode(
        flow=table.flow,
        transitions=tuple(map(transition, table.transitions)),
        entry=table.entry,
        zeno=Zeno(table.zeno.to, table.zeno.reset) if table.zeno else None,
        ending=table.ending,
    )


def _with_timed(
    system: System, timed: TimedTable, place: str, requirements: list[tuple[Expr, str]]
) -> System:
    """Add to every mode a transition on the clock. A periodic one counts its own turns."""
    due, memory = system.constant(timed.at, f"{place}.at"), dict(system.memory)
    event = Timed(timed.name, TIME - due, 1, timed.to, timed.reset, timed.condition)
    added = [system.transition(event, place)]
    if timed.every is not None:
        period = system.constant(timed.every, f"{place}.every")
        complaint = f"{place}.every is not above 0; give a period."
        if period.is_positive is False:
            raise ScenarioError(complaint)
        requirements.append((period > 0, complaint))
        turn = symbol_of(f"{place}.turn")
        memory[turn] = sympy.Max(0, sympy.ceiling((TIME - due) / period - 1e-9))
        # Counted from the clock, so that it holds whichever of these transitions fire.
        count = {turn: sympy.floor((TIME - due) / period + sympy.Rational(3, 2))}
        guard, condition = TIME - due - turn * period, added[0].condition
        added = [replace(added[0], guard=guard, reset={**added[0].reset, **count})]
        if condition is not True:
            added += [Transition(timed.name, guard, 1, None, count, ~condition, silent=True)]
    return replace(system, shared=(*system.shared, *added), memory=memory)


def _shape(system: System, table: _Shape, place: str) -> Shape:
    points = tuple(tuple(system.value(x, f"{place}.points") for x in p) for p in table.points)
    if table.form == "edges" and (len(points) > 1 or not system.inputs):
        raise ScenarioError(f"{place}: edges join one point of each body of a chain; use a line.")
    radius = system.constant(table.radius, f"{place}.radius")
    moves = any(x.free_symbols - {p.symbol for p in system.parameters} for p in points for x in p)
    return Shape(table.form, points, ("",) if moves else (), radius, table.colour, table.trace)


def _entries(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each number or text, with the keys that lead to it."""
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _entries(inner, (*path, key))
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _entries(inner, path)
    else:
        yield path, value
