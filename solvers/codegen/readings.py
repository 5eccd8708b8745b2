"""Flows, transitions and coefficients that read the forces of a body's declared contacts.

Each row of a contact that is read becomes an input of the body, which the engine fills.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import sympy

from ...core.model import Contact, Expr, Kind, Mode, Symbol, Transition, Zeno, contact_force
from .switches import has_jump, moving_names, parts_of

Readings: TypeAlias = dict[Symbol, tuple[Contact, int]]
"""For each such input, the contact and its row."""


def readings_of(kind: Kind, contacts: Sequence[Contact]) -> Readings:
    own = [contact for contact in contacts if contact.kinds == (kind,) and not contact.features]
    exprs = [*_in_kind(kind), *(expr for contact in own for expr in _in_contact(contact))]
    names = {part.name for part in parts_of(exprs if own else ()) if part.is_Symbol}
    return {
        _input(contact, row): (contact, row)
        for contact in own
        for symbol, rows in _rows(contact).items()
        if symbol.name in names
        for row in rows
    }


def reading_forces(kind: Kind, readings: Readings) -> Kind:
    if not readings:
        return kind
    modes = {name: _rewritten(mode, _forces(readings)) for name, mode in kind.modes.items()}
    own = _rewritten(_signed_quantities(kind), _forces(readings))
    quantities = {**kind.quantities, **own}
    return replace(kind, modes=modes, quantities=quantities, inputs=(*kind.inputs, *readings))


def _signed_quantities(kind: Kind) -> dict[str, Expr]:
    """Those that may read a sign which sticks. The solver records them, so needs their forces."""
    moving = moving_names(kind)
    rates = (rate for mode in kind.modes.values() for rate in mode.flow.values())
    own = {name: sympy.S(x) for name, x in kind.quantities.items()}
    own = {n: x for n, x in own.items() if _names_force(x) and has_jump(x, moving)}
    return own if own and any(has_jump(rate, moving) for rate in rates) else {}


def _names_force(expr: Expr) -> bool:
    return any(x.name.endswith((".normal", ".friction")) for x in parts_of([expr]) if x.is_Symbol)


def contact_reading_forces(contact: Contact, readings: Readings) -> Contact:
    if not readings:
        return contact
    forces = _forces(readings)
    frictions = tuple(
        replace(f, kinetic=_rewritten(f.kinetic, forces), static=_rewritten(f.static, forces))
        for f in contact.frictions
    )
    return replace(contact, frictions=frictions, load=_rewritten(contact.load, forces))


def _input(contact: Contact, row: int) -> Symbol:
    return sympy.Symbol(f"engine.reads.{contact.name}.{row}", real=True)


def _rows(contact: Contact) -> dict[Symbol, range]:
    """A contact without friction has its normal row stand in, which `_forces` then leaves out."""
    sliding = sum(len(f.slip) for f in contact.frictions[:1] if f.role == "sliding")
    return {
        contact_force(contact.name, "normal"): range(1),
        contact_force(contact.name, "friction"): range(min(sliding, 1), 1 + sliding),
    }


def _forces(readings: Readings) -> dict[Symbol, Expr]:
    forces = {}
    for contact, _ in readings.values():
        normal, friction = _rows(contact)
        parts = [_input(contact, row) for row in _rows(contact)[friction] if row > 0]
        size = sympy.Pow(sum(part**2 for part in parts), sympy.S.Half, evaluate=False)
        forces[normal] = _input(contact, 0)
        forces[friction] = size if len(parts) > 1 else -sympy.Add(*parts)
    return forces


def _rewritten(part: Any, forces: dict[Symbol, Expr]) -> Any:
    """A mode, or any part of one, with the forces replaced."""
    if isinstance(part, sympy.Basic):
        return part.xreplace(forces)
    if isinstance(part, Mode | Transition | Zeno):
        return replace(part, **_rewritten(vars(part), forces))
    if isinstance(part, dict):
        return {key: _rewritten(value, forces) for key, value in part.items()}
    return tuple(_rewritten(item, forces) for item in part) if isinstance(part, tuple) else part


def _in_kind(kind: Kind) -> Iterator[Expr]:
    yield from _signed_quantities(kind).values()
    for mode in kind.modes.values():
        yield from (*mode.flow.values(), *mode.entry.values())
        for transition in mode.transitions:
            yield from (transition.guard, transition.condition, *transition.reset.values())


def _in_contact(contact: Contact) -> Iterator[Expr]:
    yield contact.load
    for friction in contact.frictions:
        yield from (friction.kinetic, friction.static)
