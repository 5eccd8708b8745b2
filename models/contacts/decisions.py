"""Transitions that are silent, or take no time: the steps of a search for the phase that holds."""

import sympy

from ...core.model import Assignments, Expr, Transition

CHOICE = sympy.Symbol("contacts.choice", real=True)


def positive(expr: Expr) -> Expr:
    """The condition ``expr > 0``, with no attempt by SymPy to prove it."""
    return sympy.Gt(expr, 0, evaluate=False)


def indicator(*exprs: Expr) -> Expr:
    """1 if all are positive, else 0. `Piecewise` would walk every copy of a shared part."""
    return sympy.Mul(*(sympy.Heaviside(e, 0, evaluate=False) for e in exprs), evaluate=False)


def when(room: Expr, to: str, *provided: Expr, reset: Assignments | None = None) -> Transition:
    """Change mode, silently, as soon as `room` is below zero and all of `provided` above it."""
    condition = positive(indicator(*provided)) if provided else True
    return Transition(to, room, -1, to, reset or {}, condition, eager=True, silent=True)


def decide(
    condition: Expr, to: str | None, reset: Assignments | None = None, event: str | None = None
) -> Transition:
    """Act on entering a mode, if `condition` holds."""
    name = event or to or "note"
    return Transition(name, -1, -1, to, reset or {}, condition, eager=True, silent=event is None)


class Tests:
    """Conditions that a mode's `entry` evaluates together, so their shared parts compile once."""

    def __init__(self) -> None:
        self._passed: list[Expr] = []

    def first(self, *exprs: Expr) -> Expr:
        """The condition that all of `exprs` are positive, and that no earlier test has passed."""
        self._passed.append(indicator(*exprs))
        return sympy.Eq(CHOICE, len(self._passed), evaluate=False)

    @property
    def entry(self) -> Assignments:
        choice = sympy.S.Zero
        for number, passed in reversed(list(enumerate(self._passed, start=1))):
            failed = sympy.Add(1, sympy.Mul(-1, passed, evaluate=False), evaluate=False)
            terms = (sympy.Mul(*p, evaluate=False) for p in ((number, passed), (failed, choice)))
            choice = sympy.Add(*terms, evaluate=False)
        return {CHOICE: choice}
