"""Coefficients of friction that depend on the sign of their own slip.

At rest a slip has no sign, yet each direction has its own limit. So such a coefficient reads the
engine's heading instead: the way in which the contact slips, or would slip.
"""

from dataclasses import replace

import sympy

from ...core.model import Contact, Expr, Symbol
from .contacts import heading
from .spelling import relative_sign
from .switches import Switches


def directed(contact: Contact, moving: frozenset[str]) -> Contact:
    frictions, row = [], 1
    for friction in contact.frictions:
        if len(friction.slip) == 1:
            kinetic, static = (
                _with_heading(own, friction.slip[0], heading(row), moving)
                for own in (friction.kinetic, friction.static)
            )
            friction = replace(friction, kinetic=kinetic, static=static)
        frictions.append(friction)
        row += len(friction.slip)
    return replace(contact, frictions=tuple(frictions))


def slip_signs(contact: Contact) -> dict[Symbol, Expr]:
    """What each heading is while its contact slips."""
    slips = (slip for friction in contact.frictions for slip in friction.slip)
    return {heading(row): sympy.sign(slip, evaluate=False) for row, slip in enumerate(slips, 1)}


def _with_heading(coefficient: Expr, slip: Expr, way: Symbol, moving: frozenset[str]) -> Expr:
    switches = Switches(moving)
    smooth, values, found = switches.smooth(coefficient), {}, False
    for switch in switches.found.values():
        factor = relative_sign(switch.value.args[0], slip, moving) if switch.is_sign else None
        values[switch.symbol] = switch.value if factor is None else factor * way
        found |= factor is not None
    return smooth.xreplace(values) if found else coefficient
