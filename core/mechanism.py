"""A mechanism with one-sided, frictional contacts, before any mode is derived from it.

    q' = kinematics(q, u, t)        M(q, t) u' = forcing(q, u, t) + sum of gradient * force

Each `Row` is one direction in which a contact pushes. The event-driven modes and the time-stepping
solver both start from this form, and take the names of their modes and events from here.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Literal, TypeAlias

import sympy

from .model import TIME, Expr, Symbol

SLACK = 1e-9
"""Gaps within this of zero count as touching."""


class Grip(IntEnum):
    """The state of a row. Where friction is at its bound, the sign is that of the motion."""

    FIXED = 0
    FORWARD = 1
    BACKWARD = -1
    FORWARD_LIMIT = 2
    BACKWARD_LIMIT = -2
    OPEN = 3

    @property
    def sign(self) -> int:
        return 0 if self in (Grip.FIXED, Grip.OPEN) else 1 if self > 0 else -1

    @property
    def moving(self) -> bool:
        return abs(self) == 1

    @property
    def at_limit(self) -> bool:
        """At the static bound without moving, because other contacts carry the rest."""
        return abs(self) == 2

    @property
    def seen(self) -> "Grip":
        """What an observer of the motion can tell."""
        return Grip.FIXED if self.at_limit else self


Phase: TypeAlias = tuple[Grip, ...]
"""The state of every row."""

Role: TypeAlias = Literal["normal", "sliding", "rolling"]

_WORDS: Mapping[Role, tuple[str, str, str, str]] = {
    # The modes when fixed and when moving, then the events that end and that reverse the motion.
    "sliding": ("stick", "slip", "stick", "reverse"),
    "rolling": ("still", "roll", "stop", "roll_back"),
}


@dataclass(frozen=True)
class Row:
    """One direction of a contact: its normal, its sliding friction or its rolling resistance.

    Attributes
    ----------
    normal
        The index of this contact's normal row, which comes before its others.
    speed
        The relative velocity that the force acts on; affine in the mechanism's speeds.
    static, kinetic
        Bounds on the force, per unit of normal force.
    """

    contact: str
    role: Role
    normal: int
    speed: Expr
    gap: Expr = 0
    restitution: Expr = 0
    static: Expr = 0
    kinetic: Expr = 0

    @property
    def hit(self) -> str:
        """The name of an impact's event."""
        return f"{self.contact}_hit"

    def event(self, before: Grip, after: Grip) -> str | None:
        """The name of a change of state, if it is an event."""
        before, after = before.seen, after.seen
        if before == after:
            return None
        if self.role == "normal":
            return f"{self.contact}_{'release' if after == Grip.OPEN else 'hold'}"
        if Grip.OPEN in (before, after):
            return None
        _, starts, ends, reverses = _WORDS[self.role]
        word = starts if before == Grip.FIXED else ends if after == Grip.FIXED else reverses
        return f"{self.contact}_{word}"


@dataclass(frozen=True)
class Mechanism:
    """Equations of motion and contacts. The states are the coordinates, then the speeds.

    A rebound or a slip slower than `settle_speed` counts as none.
    """

    coordinates: tuple[Symbol, ...]
    speeds: tuple[Symbol, ...]
    kinematics: tuple[Expr, ...]
    mass_matrix: sympy.ImmutableMatrix
    forcing: tuple[Expr, ...]
    rows: tuple[Row, ...]
    settle_speed: Expr

    @cached_property
    def normals(self) -> tuple[int, ...]:
        """The index of each contact's normal row."""
        return tuple(k for k, row in enumerate(self.rows) if row.role == "normal")

    @cached_property
    def gradients(self) -> sympy.ImmutableMatrix:
        """For each row, the generalised force of a unit force in it."""
        return sympy.ImmutableMatrix([row.speed for row in self.rows]).jacobian(self.speeds)

    @cached_property
    def kinematic_matrix(self) -> sympy.ImmutableMatrix:
        """How the coordinates' rates depend on the speeds."""
        return sympy.ImmutableMatrix(self.kinematics).jacobian(self.speeds)

    @cached_property
    def autonomous(self) -> bool:
        """Whether nothing depends on time, so that what is held still stays still."""
        parts = [*self.kinematics, *self.mass_matrix, *self.forcing]
        parts += [part for row in self.rows for part in (row.gap, row.speed, row.static)]
        return not sympy.Tuple(*parts).has(TIME)

    def frictions(self, normal: int) -> list[int]:
        """The other rows of a contact."""
        return [k for k, row in enumerate(self.rows) if row.normal == normal != k]

    def mode_name(self, phase: Sequence[Grip], *, at_rest: bool = False) -> str:
        """Such as ``free`` or ``left stick, right slip+``: the closed contacts and what they do."""
        closed = []
        for normal in self.normals:
            if phase[normal] != Grip.OPEN:
                words = [_word(self.rows[k].role, phase[k]) for k in self.frictions(normal)]
                closed.append(" ".join([self.rows[normal].contact, *(words or ["closed"])]))
        return ("at rest: " if at_rest else "") + (", ".join(closed) or "free")


def _word(role: Role, grip: Grip) -> str:
    fixed, moving, *_ = _WORDS[role]
    if grip == Grip.FIXED:
        return fixed
    return (moving if grip.moving else "limit") + ("+" if grip > 0 else "-")
