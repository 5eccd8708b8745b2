"""Signorini's and Coulomb's laws as guards: when a phase stops being possible, and what follows.

Finding the phase that holds is a complementarity problem. Each guard here is one pivot of Murty's
least-index method, so a body that follows them from mode to mode at one instant solves it.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import sympy

from ...core.mechanism import Grip, Phase, Row
from ...core.model import Expr
from .reactions import Dynamics, Reactions, Vector

MARGIN = 1e-10
"""A bound gives way once it is passed by this share of the loads, so rounding decides nothing."""

CONTRADICTION = 1e-3
"""The share of the loads that may be left in the fixed rows, by drift and rounding."""

Margins: TypeAlias = Vector
"""The tolerance on each fixed row's force, and on every other row's rate."""


def changed(phase: Phase, changes: Mapping[int, Grip]) -> Phase:
    return tuple(changes.get(k, grip) for k, grip in enumerate(phase))


@dataclass(frozen=True)
class Pivot:
    """`phase` takes over when `room` falls below zero while all of `provided` are above it."""

    room: Expr
    phase: Phase
    provided: tuple[Expr, ...] = ()


@dataclass(frozen=True)
class Balance:
    """The laws of contact in one phase, for forces or for the impulses of an impact.

    Attributes
    ----------
    free
        Each row's rate if no contact pushed.
    limit
        The coefficient that a row of friction must pass to move in the direction of a sign.
    """

    dynamics: Dynamics
    phase: Phase
    free: Vector
    limit: Callable[[Row, int], Expr]

    @cached_property
    def reactions(self) -> Reactions:
        rows = self.dynamics.mechanism.rows
        ratios = {
            k: -grip.sign * (rows[k].kinetic if grip.moving else self.limit(rows[k], grip.sign))
            for k, grip in enumerate(self.phase)
            if grip.sign
        }
        return self.dynamics.reactions(self.phase, self.free, ratios)

    def margins(self, load: Expr) -> Margins:
        """From the square of the load in the metric of the mass matrix."""
        size = MARGIN * _root(load + self._square(self.free, range(len(self.free))))
        return [
            size / _root(own) if grip == Grip.FIXED else size * _root(own)
            for grip, own in zip(self.phase, self.dynamics.mobilities, strict=True)
        ]

    def agreement(self, load: Expr) -> Iterator[Expr]:
        """Negative if several contacts ask for motions that contradict each other."""
        fixed = self.dynamics.fixed(self.phase)
        if len({self.dynamics.mechanism.rows[k].normal for k in fixed}) > 1:
            allowed = CONTRADICTION**2 * (load + self._square(self.free, range(len(self.free))))
            yield allowed - self._square(self.reactions.rates, fixed)

    def _square(self, rates: Vector, rows: Iterable[int]) -> Expr:
        return sympy.Add(*(rates[k] * rates[k] / self.dynamics.mobilities[k] for k in rows))

    def release(self, normal: int, margins: Margins) -> Pivot:
        """A contact cannot pull."""
        rows = (normal, *self.dynamics.mechanism.frictions(normal))
        opened = changed(self.phase, dict.fromkeys(rows, Grip.OPEN))
        return Pivot(self.reactions.forces[normal] + margins[normal], opened)

    def friction(self, normal: int, margins: Margins) -> Iterator[Pivot]:
        """Friction stays within its cone, and at its edge it opposes the motion."""
        rows = self.dynamics.mechanism.rows
        forces, rates = self.reactions.forces, self.reactions.rates
        for k in self.dynamics.mechanism.frictions(normal):
            if self.phase[k] == Grip.FIXED:
                for edge in (Grip.FORWARD_LIMIT, Grip.BACKWARD_LIMIT):
                    bound = self.limit(rows[k], edge.sign) * forces[normal] + margins[k]
                    resistance = -edge.sign * forces[k]
                    yield Pivot(bound - resistance, changed(self.phase, {k: edge}), (resistance,))
            elif self.phase[k].at_limit:
                onward = self.phase[k].sign * rates[k] + margins[k]
                yield Pivot(onward, changed(self.phase, {k: Grip.FIXED}))


def _root(expr: Expr) -> Expr:
    return sympy.Pow(expr, sympy.S.Half, evaluate=False)
