"""Coefficients of friction that depend on the sign of their own slip.

At rest a slip has no sign, yet each direction has its own limit. So such a coefficient reads the
engine's heading instead: the way in which the contact slips, or would slip.
"""

from dataclasses import replace

import sympy

from ...core.errors import ScenarioError
from ...core.model import Contact, Expr, Friction, Symbol
from .contacts import heading
from .spelling import relative_sign, sign_factors
from .switches import Switches, parts_of


def directed(contact: Contact, moving: frozenset[str]) -> Contact:
    frictions, row, inertia = [], 1, contact.kinds[0].inertia
    speeds = frozenset(speed.name for speed in inertia.speeds) if inertia else frozenset[str]()
    for friction in contact.frictions:
        if len(friction.slip) == 1:
            kinetic, static = (
                _with_heading(own, friction.slip[0], heading(row), moving, speeds, at_rest)
                for own, at_rest in ((friction.kinetic, False), (friction.static, True))
            )
            if contact.load is not None and len(contact.frictions) == 1:
                load = _with_heading(contact.load, friction.slip[0], heading(row), moving, speeds)
                contact = replace(contact, load=load)
            friction = replace(friction, kinetic=kinetic, static=static)
        else:
            _refuse_jumps(contact, friction, moving)
        frictions.append(friction)
        row += len(friction.slip)
    return replace(contact, frictions=tuple(frictions))


def _refuse_jumps(contact: Contact, friction: Friction, moving: frozenset[str]) -> None:
    """In a plane, the limit at rest would be that of no direction at all."""
    switches = Switches(moving)
    for own in (friction.kinetic, friction.static):
        switches.smooth(own)
    for switch in switches.found.values():
        argument = switch.value.args[-1]
        at_rest = (relative_sign(argument, slip, moving) for slip in friction.slip)
        if switch.symbol in switches.jumps and any(own is not None for own in at_rest):
            raise ScenarioError(
                f"the friction of {contact.name} jumps with the direction of its slip, which is "
                "in a plane; give each component a contact of its own."
            )


def slip_signs(contact: Contact) -> dict[Symbol, Expr]:
    """What each heading is while its contact slips."""
    slips = (slip for friction in contact.frictions for slip in friction.slip)
    return {heading(row): sympy.sign(slip, evaluate=False) for row, slip in enumerate(slips, 1)}


def _with_heading(
    coefficient: Expr,
    slip: Expr,
    way: Symbol,
    moving: frozenset[str],
    speeds: frozenset[str],
    at_rest: bool = False,
) -> Expr:
    """`at_rest`, a branch for no slip at all comes before those for its two directions."""
    switches = Switches(moving)
    smooth, values, found = switches.smooth(coefficient), {}, False
    for switch in switches.found.values():
        argument, own = switch.value.args[-1], None
        if switch.is_sign and any(x.is_Symbol and x.name in speeds for x in parts_of([argument])):
            own = _sign_by_heading(argument, slip, way, moving)
        if at_rest and own is not None and _has_own_zero(smooth, switch.symbol, switches):
            own = sympy.S.Zero
        values[switch.symbol] = switch.value if own is None else own
        found |= own is not None
    return smooth.xreplace(values) if found else coefficient


def _has_own_zero(smooth: Expr, sign: Symbol, switches: Switches) -> bool:
    even = smooth.xreplace({sign: 1}) == smooth.xreplace({sign: -1})
    return sign in switches.zeros or (even and sign in switches.jumps)


def _sign_by_heading(expr: Expr, slip: Expr, way: Symbol, moving: frozenset[str]) -> Expr | None:
    """The sign of `expr`, if it is the slip or a factor of it."""
    factors = sign_factors(slip, moving)
    for i, factor in enumerate(factors):
        if (own := relative_sign(expr, factor, moving)) is not None:
            others = (sympy.sign(f, evaluate=f.is_number) for f in factors[:i] + factors[i + 1 :])
            return sympy.Mul(own, way, *others)
    return None
