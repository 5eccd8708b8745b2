"""Loads and coefficients of friction that depend on the sign of their own slip.

At rest a slip has no sign, yet each direction has its own limit. So such a coefficient reads the
engine's heading instead: the way in which the contact slips, or would slip.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import sympy
from numpy.polynomial.polynomial import polyval

from ...core.curve import CONSTANT, ORIGIN, Curve
from ...core.errors import ScenarioError
from ...core.functions import Select
from ...core.model import Contact, Expr, Friction, Symbol
from ..kernel.constants import Grip
from .contacts import grip, heading
from .spelling import relative_sign, sign_factors
from .switches import Switches, parts_of
from .ties import tie


def directed(contact: Contact, moving: frozenset[str], declared: Sequence[Contact]) -> Contact:
    """`declared` are the contacts of its body that a user gave, which may tie speeds together."""
    frictions, row, inertia = [], 1, contact.kinds[0].inertia
    for number, friction in enumerate(contact.frictions):
        if len(friction.slip) == 1:
            speeds = tuple(inertia.speeds) if inertia else ()
            rows = _other_rows(contact, declared)
            slip = _Slip(friction.slip[0], heading(row), grip(number), moving, speeds, *rows)
            kinetic, static = slip.read(friction.kinetic), slip.read(friction.static, at_rest=True)
            if contact.load is not None and len(contact.frictions) == 1:
                contact = replace(contact, load=slip.read_load(contact.load))
            friction = replace(friction, kinetic=kinetic, static=static)
        else:
            _refuse_jumps(contact, friction, moving)
        frictions.append(friction)
        row += len(friction.slip)
    return replace(contact, frictions=tuple(frictions))


def _other_rows(contact: Contact, declared: Sequence[Contact]) -> tuple[tuple[Expr, ...], ...]:
    """The speeds that are zero whenever a contact is closed, and those that may be."""
    others = [other for other in declared if other.name != contact.name]
    always = [c.speed for c in declared if c.name == contact.name or c.tie == "joint"]
    slips = (slip for other in others for f in other.frictions for slip in f.slip)
    maybe = [*(other.speed for other in others if other.tie != "joint"), *slips]
    return tuple(map(sympy.S, always)), tuple(map(sympy.S, maybe))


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


@dataclass(frozen=True)
class _Slip:
    """A slip of one component, with the engine's names for its heading and its status."""

    value: Expr
    way: Symbol
    status: Symbol
    moving: frozenset[str]
    speeds: tuple[Symbol, ...]
    always_zero: tuple[Expr, ...]
    maybe_zero: tuple[Expr, ...]

    def read_load(self, load: Expr) -> Expr:
        """One expression serves as the static load and as the kinetic one."""
        slipping, resting = self.read(load), self.read(load, at_rest=True)
        if resting == slipping:
            return slipping
        return Select(self.status - int(Grip.LIMIT), slipping, resting)

    def read(self, law: Expr, *, at_rest: bool = False) -> Expr:
        """`at_rest`, a branch for no slip at all comes before those for its two directions."""
        steps = [x for x in parts_of([law]) if isinstance(x, Curve | sympy.floor | sympy.ceiling)]
        sided = {step: own for step in steps if (own := self._by_side(step)) is not None}
        switches = Switches(self.moving)
        # The steps wait behind names of their own, since their switches cannot be put back.
        names = {step: sympy.Dummy(real=True) for step in steps if self._reads_speed(step)}
        back = {name: sided.get(step, step) for step, name in names.items()}
        switches.let_move(names.values())
        smooth, values, found = switches.smooth(sympy.S(law).xreplace(names)), {}, bool(sided)
        for switch in switches.found.values():
            own = None
            if switch.is_sign:
                resting = at_rest and _has_own_zero(smooth, switch.symbol, switches)
                way = sympy.S.Zero if resting else self.way
                own = self._sign(switch.value.args[-1], way, jumps=switch.symbol in switches.jumps)
            values[switch.symbol] = switch.value if own is None else own
            found |= own is not None
        return smooth.xreplace(values).xreplace(back) if found else law

    def _reads_speed(self, expr: Expr) -> bool:
        return any(part in self.speeds for part in parts_of([expr]) if part.is_Symbol)

    def _sign(self, expr: Expr, way: Expr, *, jumps: bool) -> Expr | None:
        """The sign of `expr` if the slip has the sign `way`; None if that does not tell."""
        if not self._reads_speed(expr):
            return None
        factors = sign_factors(self.value, self.moving)
        for i, factor in enumerate(factors):
            if (own := relative_sign(expr, factor, self.moving)) is not None:
                rest = factors[:i] + factors[i + 1 :]
                return sympy.Mul(own, way, *(sympy.sign(f, evaluate=f.is_number) for f in rest))
        rows = *self.always_zero, *self.maybe_zero
        if not (jumps and rows and (tied := tie(expr, self.value, rows, self.speeds))):
            return None
        if max(tied.rows, default=-1) < len(self.always_zero):
            return tied.sense * way
        # Other contacts tie the two only while they hold. Then `expr` is at rest with the slip.
        sign = sympy.sign(expr, evaluate=False)
        return Select(
            sign**2 + Select(self.status - int(Grip.STARTING), 1, 0), sign, tied.sense * way
        )

    def _by_side(self, step: Expr) -> Expr | None:
        """`floor` or a curve that jumps where the slip is zero, with one side for each heading."""
        x = step.args[-1]
        for at in (sympy.S.Zero, x.as_coeff_Add()[0]):
            sides = _sides(step, float(at), x)
            if sides and (way := self._sign(x - at, self.way, jumps=True)) is not None:
                return Select(way, *sides)
        return None


def _sides(step: Expr, at: float, x: Expr) -> tuple[Expr, Expr] | None:
    """If a step jumps at `at`: what it is above and below, each continued across that place."""
    if not isinstance(step, Curve):
        if at % 1:
            return None
        width, near = 1.0, [step.func(at + way / 2) for way in (1, -1)]
    else:
        samples, order, _ = step.args
        row, table = int(samples.interval(at)), samples.table
        if order or row == 0 or samples.x[row - 1] != at:
            return None
        near, limits = (
            [polyval(place - own[ORIGIN], own[CONSTANT:]) for own in table[[row, row - 1]]]
            for place in (x, at)
        )
        if np.isclose(limits[0], limits[1], atol=0):
            return None
        width = float(np.diff(samples.x).min())
    return (
        sympy.Piecewise((step, x > at + width / 2), (near[0], True)),
        sympy.Piecewise((step, x < at - width / 2), (near[1], True)),
    )


def _has_own_zero(smooth: Expr, sign: Symbol, switches: Switches) -> bool:
    even = smooth.xreplace({sign: 1}) == smooth.xreplace({sign: -1})
    return sign in switches.zeros or (even and sign in switches.jumps)
