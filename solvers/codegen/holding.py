"""Gives a sign that sticks its holding value in transitions and quantities too."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import sympy
from sympy.logic.boolalg import BooleanFunction

from ...core.functions import Select
from ...core.model import Expr, Transition
from .sliding import Surface, blender
from .switches import Switches, parts_of


class Holding:
    """Rewrites the expressions of one mode, whose `switches` have these `surfaces`."""

    def __init__(
        self, surfaces: Sequence[Surface], switches: Switches, moving: frozenset[str]
    ) -> None:
        self.blend = blender(surfaces)
        self._surfaces = {surface.sign: surface for surface in surfaces}
        self._switches, self._moving = switches, moving

    def transition(self, own: Transition) -> Transition:
        """With a smooth guard, whose switches become the mode's."""
        guard = self._switches.smooth(own.guard)
        # Such bookkeeping happens at the instant of a flip, so its reset must take the same side.
        read = self._on_present_side if own.eager and own.silent else self.value
        return replace(
            own,
            guard=self.blend(guard) if self._has_jump(own.guard) else guard,
            condition=self.value(own.condition),
            reset={symbol: read(value) for symbol, value in own.reset.items()},
        )

    def quantities(self, named: Mapping[str, Expr]) -> dict[str, Expr]:
        """Those that a sign which sticks can change, as they are while it does."""
        jumping = {name: expr for name, expr in named.items() if self._has_jump(expr)}
        return {name: self.blend(self._switches.smooth(expr)) for name, expr in jumping.items()}

    def value(self, expr: Expr) -> Expr:
        """For an expression that is read at an instant, and so needs no switches of its own."""
        if not self._has_jump(expr):
            return expr
        if isinstance(expr, BooleanFunction) or expr.is_Relational:
            return expr.func(*map(self.value, expr.args), evaluate=False)
        trial = self._switches.copy()
        smooth = trial.smooth(expr)
        known = self._switches.found
        plain = {s.symbol: s.value for key, s in trial.found.items() if key not in known}
        sliding = [self._surfaces[x].slides for x in parts_of([smooth]) if x in self._surfaces]
        if not sliding:
            return expr
        return Select(sympy.Add(*sliding), self.blend(smooth).xreplace(plain), expr)

    def _on_present_side(self, expr: Expr) -> Expr:
        """`expr` by the numbers of the mode's switches, if it has no others."""
        trial = self._switches.copy()
        smooth = trial.smooth(expr)
        if smooth is expr or trial.found.keys() != self._switches.found.keys():
            return self.value(expr)
        return self.blend(smooth)

    def _has_jump(self, expr: Expr) -> bool:
        if not (self._surfaces and isinstance(expr, sympy.Basic)):
            return False
        own = Switches(self._moving)
        own.smooth(expr)
        return bool(own.jumps or own.steps)
