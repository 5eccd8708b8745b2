"""From a scenario whose flow gives forces, to a mechanism with its contacts and constraints."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, get_args

import sympy

from ...core.errors import ScenarioError, suggestion
from ...core.model import CONTACT_STIFFNESS, TIME, Contact, Expr, Impacts, Inertia, Parameter
from ...core.scenario import Scenario
from ...core.tables import brief
from ..equations.assembly import System, shared_model
from .calculus import symbols_in
from .lagrange import Mechanics
from .touch import SETTLE_SPEED, Touch, contact_of, joint_of, with_material

MAX_CONTACTS = 1000

CONSTRAINT_SLACK = 1e-8
"""How far from zero a constraint may be at the start."""


def mechanism(
    free: Scenario,
    system: System,
    mechanics: Mechanics,
    touches: Sequence[Touch],
    constraints: Mapping[str, Any],
    impacts: Impacts,
) -> Scenario:
    """`free` is the scenario of `system`, whose one flow is the implicit one of `mechanics`."""
    _check_names(touches, constraints, impacts)
    declared = bool(touches or constraints)
    for name in sorted({*free.state_keys} - {s.name for s in (*mechanics.q, *mechanics.u)}):
        if declared:
            raise ScenarioError(f"initial.state.{name} is no coordinate or speed; remove it.")
    materials = [with_material(touch) for touch in touches]
    added = [*chain(*(own for _, own in materials)), *[SETTLE_SPEED] * declared]
    added += [CONTACT_STIFFNESS] * (impacts == "hertz")
    for name in sorted({parameter.name for parameter in added} & {*free.state_keys}):
        raise ScenarioError(f"a state is named {name}, which the contacts use; rename it.")
    parameters = tuple({**free.declared, **{p.name: p for p in added}}.values())
    read = replace(system, parameters=parameters).value

    entries = sorted(mechanics.mass.todok().items())
    matrix = {place: read(entry, "the mass matrix") for place, entry in entries}
    (mode,) = free.model.kinds[0].modes.values()
    inertia = Inertia(mechanics.u, matrix, {q: mode.flow[q] for q in mechanics.q}, implicit=True)
    kind = replace(free.model.kinds[0], inertia=inertia, rests=declared)
    if declared:
        kind = replace(kind, states=(*mechanics.q, *mechanics.u))
    contacts = (
        *(contact_of(touch, kind, mechanics, read) for touch, _ in materials),
        *(joint_of(name, given, kind, mechanics, read) for name, given in constraints.items()),
    )
    model = shared_model(
        replace(
            free.model,
            kinds=(kind,),
            parameters=tuple(_marked(parameters, contacts)),
            contacts=tuple(map(_never_pulling, contacts)),
            impacts=impacts,
            settled=declared,
            declared=declared,
        )
    )
    return replace(
        free,
        model=model,
        bodies=(replace(free.bodies[0], kind=model.kinds[0]),),
        requirements=(*_inertia(inertia), *chain(*map(_requirements, contacts))),
    )


def _never_pulling(contact: Contact) -> Contact:
    """Friction under a negative load would drive the slip. A shaken block just lifts."""
    if contact.load is None:
        return contact
    return replace(contact, load=sympy.Max(contact.load, 0, evaluate=False))


def _marked(parameters: Sequence[Parameter], contacts: Sequence[Contact]) -> Iterator[Parameter]:
    """A parameter in a coefficient of friction is one that sensitivity studies take by default."""
    bounds = (bound for c in contacts for f in c.frictions for bound in (f.static, f.kinetic))
    rubbing = frozenset().union(*map(symbols_in, bounds))
    return (replace(p, friction=True) if p.symbol in rubbing else p for p in parameters)


def _check_names(touches: Sequence[Touch], constraints: Mapping[str, Any], impacts: str) -> None:
    if impacts not in get_args(Impacts):
        hint = suggestion(str(impacts), get_args(Impacts))
        raise ScenarioError(f"laws.impacts cannot be {brief(impacts)}. {hint}")
    if (count := len(touches) + len(constraints)) > MAX_CONTACTS:
        raise ScenarioError(
            f"there are {count:,} contacts and constraints; give at most {MAX_CONTACTS:,}."
        )
    for touch in touches:
        if not isinstance(touch, Touch):
            raise ScenarioError(f"{brief(touch)} is not a contact; give Touch(name, ...).")
    names = set()
    for name in (*(touch.name for touch in touches), *constraints):
        if not str(name).replace("-", "_").isidentifier() or name in names:
            what = "constraint" if name in constraints else "contact"
            raise ScenarioError(f"a {what} is named {brief(name)}; give each a word of its own.")
        names.add(name)


def _inertia(inertia: Inertia) -> Iterator[tuple[Expr, str]]:
    """Each speed has a mass, and more of it than it shares with any one other."""
    matrix = inertia.matrix
    for i, speed in enumerate(inertia.speeds):
        complaint = (
            f"{speed} has no inertia at the start; give it a mass above 0, as by a term "
            f"m*{speed}^2/2 in the kinetic energy."
        )
        yield _at_least(matrix.get((i, i), 0), 1e-300), complaint
        if (i, i - 1) in matrix:
            own = matrix.get((i, i), 0) * matrix.get((i - 1, i - 1), 0)
            yield _at_least(own * (1 - 1e-12), matrix[i, i - 1] * matrix[i - 1, i]), complaint


def _at_least(value: Expr, bound: Expr) -> Expr:
    """SymPy would try to prove it."""
    return sympy.Ge(value, bound, evaluate=False)


def _requirements(contact: Contact) -> Iterator[tuple[Expr, str]]:
    place = f"contacts.{contact.name}"
    if contact.tie == "joint":
        for part, what in ((contact.gap, "initial values"), (contact.speed, "initial speeds")):
            small = _at_least(CONSTRAINT_SLACK, sympy.Abs(part, evaluate=False))
            yield small, f"the start breaks the constraint {contact.name}; correct the {what}."
        return
    if contact.load is None:
        complaint = f"{place} has a negative gap at the start; move the body out."
        yield _at_least(contact.gap, -contact.slack), complaint
        valid = (contact.restitution >= 0) & (contact.restitution <= 1)
        yield valid, f"{place}.restitution is out of range; give a number from 0 to 1."
    elif symbols_in(contact.load).isdisjoint({TIME, *contact.kinds[0].states}):
        yield _at_least(contact.load, 0), f"{place}.load is negative; give at least 0."
    for friction in contact.frictions:
        key = "rolling_arm" if friction.role == "rolling" else "friction"
        yield _at_least(friction.kinetic, 0), f"{place}.{key} is negative; give at least 0."
        complaint = f"{place}.static_friction is below its friction; raise it."
        yield _at_least(friction.static, friction.kinetic), complaint
