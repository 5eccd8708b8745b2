"""Makes a model of many bodies from the parts of one. Parts that are alike share their code."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import sympy

from ...core.model import (
    TIME,
    Contact,
    Coupling,
    Expr,
    Inertia,
    Kind,
    Mode,
    Model,
    Symbol,
    contact_force,
    other,
)
from ...core.scenario import Body, Link
from ..codegen.switches import parts_of
from ..runtime.contacts import contact_events, friction_events, series_in
from .parts import Part, parts_of_body
from .patterns import Matcher, Pattern, Template, templates

LEAST_PARTS = 12
"""A body with fewer parts is solved as fast whole."""

MOVING, FAILED = "moving", "failed"
"""The modes of a part. A run that fails is solved again whole, and so gets its own words."""


@dataclass(frozen=True)
class Assembly:
    """A model's only kind as linked bodies, one for each part, whose names are their numbers.

    Attributes
    ----------
    bodies
        Their `initial` holds only the constants in which they differ.
    names
        For each body, its own symbol for each of the whole's states and memory.
    events
        For each body, the whole's name for each of its events.
    contacts
        For each body and the place of one of its contacts in the model, that in the whole model.
    """

    model: Model
    bodies: tuple[Body, ...]
    links: tuple[Link, ...]
    names: tuple[dict[str, Symbol], ...]
    events: tuple[dict[str, str], ...]
    contacts: dict[tuple[int, int], int]


@lru_cache(maxsize=16)
def assembly_of(model: Model) -> Assembly | None:
    """None for a model that has few parts, or is not one mechanism with declared contacts."""
    kind = model.kinds[0]
    if not (model.declared and kind.inertia and len(kind.inertia.speeds) >= LEAST_PARTS):
        return None
    mode, *more = (mode for mode in kind.modes.values() if not mode.failure)
    if more or kind.inputs or mode != Mode(mode.flow, mode.transitions):
        return None
    parts = parts_of_body(kind, mode, model.contacts)
    if len(parts) < LEAST_PARTS or not all(part.masses for part in parts):
        return None
    if _may_be_redundant(model.contacts, kind.inertia):
        return None  # how such contacts share a load depends on when the solver decides on them

    exprs = [*mode.flow.values(), *kind.inertia.matrix.values()]
    timed = TIME in parts_of([*exprs, *(x for c in model.contacts for x in series_in(c))])
    bodies: dict[Part, Body] = {}
    contacts: list[Contact] = []
    own_contacts: dict[Part, range] = {}
    for template in templates({part: _pattern(part, model) for part in parts}, "constant"):
        shared, touches = _kind(template, rests=kind.rests and not timed)
        contacts += touches
        for part, constants in template.members.items():
            bodies[part] = Body("", shared, constants, MOVING)
            own_contacts[part] = range(len(contacts) - len(touches), len(contacts))
    bodies = {part: replace(bodies[part], name=str(i)) for i, part in enumerate(parts)}
    links = _links(bodies)
    places = {contact: i for i, contact in enumerate(model.contacts)}
    return Assembly(
        replace(
            model,
            kinds=tuple(dict.fromkeys(body.kind for body in bodies.values())),
            contacts=tuple(contacts),
            couplings=tuple(dict.fromkeys(link.coupling for link in links)),
            invariants=(),
        ),
        tuple(bodies.values()),
        links,
        tuple(map(_names, parts)),
        tuple(map(_events, parts)),
        {
            (body, own): places[contact]
            for body, part in enumerate(parts)
            for own, contact in zip(own_contacts[part], part.contacts, strict=True)
        },
    )


def _may_be_redundant(contacts: Iterable[Contact], inertia: Inertia) -> bool:
    """Whether two contacts act on one speed."""
    uses: Counter[Symbol] = Counter()
    for contact in contacts:
        rows = contact.speed, *(slip for friction in contact.frictions for slip in friction.slip)
        uses.update(sympy.Tuple(*rows).free_symbols)
    return any(uses[speed] > 1 for speed in inertia.speeds)


def _numbered(word: str, count: int) -> tuple[Symbol, ...]:
    return tuple(sympy.Symbol(f"{word}.{i}", real=True) for i in range(count))


def _names(part: Part) -> dict[str, Symbol]:
    own = (*_numbered("state", len(part.states)), *_numbered("memory", len(part.memory)))
    return {s.name: symbol for s, symbol in zip((*part.states, *part.memory), own, strict=True)}


def _contact_name(index: int) -> str:
    return f"contact.{index}"


def _event_name(index: int) -> str:
    return f"event.{index}"


def _events(part: Part) -> dict[str, str]:
    def events_of(contact: Contact) -> list[str]:
        tables = contact_events(contact), *(friction_events(contact, f) for f in contact.frictions)
        return [name for table in tables for name in table.values() if name]

    names = {_event_name(i): transition.name for i, transition in enumerate(part.transitions)}
    for i, contact in enumerate(part.contacts):
        own = events_of(replace(contact, name=_contact_name(i)))
        names |= dict(zip(own, events_of(contact), strict=True))
    return names


def _pattern(part: Part, model: Model) -> Pattern:
    """Of all that `_kind` needs. Whatever depends on parameters alone is a constant."""
    whole, names = model.kinds[0], _names(part)
    assert whole.inertia
    for i, contact in enumerate(part.contacts):
        names[contact_force(contact.name, "normal").name] = contact_force(
            _contact_name(i), "normal"
        )
        friction = contact_force(_contact_name(i), "friction")
        names[contact_force(contact.name, "friction").name] = friction
    contacts: Any = (
        replace(contact, name=_contact_name(i), kinds=(), overlap="", place=())  # type: ignore[arg-type]
        for i, contact in enumerate(part.contacts)
    )
    transitions: Any = (
        replace(
            transition,
            name=_event_name(i),
            to=transition.to and (FAILED if whole.modes[transition.to].failure else MOVING),
            reset=tuple(transition.reset.items()),  # type: ignore[arg-type]
        )
        for i, transition in enumerate(part.transitions)
    )
    loaded = {s for source, terms in part.terms.items() if source is not part for s in terms}
    kinematics = whole.inertia.kinematics
    return Matcher(names, lambda x: not any(s.name in names or s == TIME for s in x.free_symbols))(
        (
            len(part.memory),
            tuple(sympy.S.Zero if rate is None else rate for rate in part.flow_from(part)),
            tuple(state in loaded for state in part.states),
            tuple(part.masses.items()),
            tuple((state, kinematics[state]) for state in part.states if state in kinematics),
            tuple(transitions),
            tuple(contacts),
        )
    )


def _kind(template: Template, *, rests: bool) -> tuple[Kind, list[Contact]]:
    memory, rates, loaded, masses, kinematics, transitions, contacts = template.value
    states = _numbered("state", len(rates))
    loads = zip(states, _numbered("load", len(rates)), loaded, strict=True)
    inputs = {state: load for state, load, is_loaded in loads if is_loaded}
    flow = {state: rate + inputs.get(state, 0) for state, rate in zip(states, rates, strict=True)}
    speeds = tuple(state for state in states if any(state in pair for pair, _ in masses))
    matrix = {(speeds.index(u), speeds.index(w)): entry for (u, w), entry in masses}
    moving = Mode(flow, tuple(replace(own, reset=dict(own.reset)) for own in transitions))
    fails = any(transition.to == FAILED for transition in transitions)
    kind = Kind(
        "part",
        states,
        {MOVING: moving} | ({FAILED: Mode(failure=FAILED)} if fails else {}),
        memory=(*_numbered("memory", memory), *template.symbols),
        inputs=tuple(inputs.values()),
        inertia=Inertia(speeds, matrix, dict(kinematics), implicit=True),
        rests=rests,
    )
    return kind, [replace(contact, kinds=(kind,)) for contact in contacts]


def _links(bodies: Mapping[Part, Body]) -> tuple[Link, ...]:
    """One for each pair of parts of which either acts on the other. Its constants are numbers."""
    order = {part: i for i, part in enumerate(bodies)}
    patterns = {}
    for part in bodies:
        for source in part.terms:
            a, b = sorted((part, source), key=order.__getitem__)
            if a is not b and (a, b) not in patterns:
                names = _names(a) | {name: other(own) for name, own in _names(b).items()}
                alike = id(bodies[a].kind), id(bodies[b].kind)
                patterns[a, b] = Matcher(names, _is_number)((a.flow_from(b), b.flow_from(a), alike))
    links = []
    for template in templates(patterns, "link"):
        first, second, _ = template.value
        a, b = next(iter(template.members))
        loads = (*_numbered("load", len(first)), *map(other, _numbered("load", len(second))))
        load = {key: x for key, x in zip(loads, first + second, strict=True) if x is not None}
        coupling = Coupling("link", (bodies[a].kind, bodies[b].kind), load, template.symbols)
        links += [
            Link(coupling, (bodies[a].name, bodies[b].name), {k: float(x) for k, x in own.items()})
            for (a, b), own in template.members.items()
        ]
    return tuple(links)


def _is_number(expr: Expr) -> bool:
    return bool(expr.is_number)
