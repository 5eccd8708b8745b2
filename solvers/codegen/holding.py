"""Gives a sign that sticks its holding value, wherever it is read.

One whose argument a contact holds at its jump has the value there, whatever the rounding errors.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

import sympy
from sympy.functions.elementary.piecewise import ExprCondPair
from sympy.logic.boolalg import BooleanFunction

from ...core.functions import Select
from ...core.model import TIME, Expr, Symbol, Transition
from .coincidence import orientation
from .sliding import Mixture, Surface, blender
from .spelling import is_short, shape
from .switches import Flip, Switch, Switches, has_jump, parts_of

_CHOICES = (sympy.Piecewise, ExprCondPair, BooleanFunction)


class Holding:
    """Rewrites the expressions of one mode, whose `switches` have these `surfaces`.

    `rows` are the gaps and slips that contacts can hold at zero.
    """

    def __init__(
        self,
        surfaces: Sequence[Surface],
        switches: Switches,
        moving: frozenset[str],
        rows: Sequence[Expr],
    ) -> None:
        self._shapes = {shape(row, moving) for row in rows}
        self._held = {x for row in rows for x in row.free_symbols if x.name in moving} - {TIME}
        own = [surface.mixture for surface in surfaces]
        self._blender = cache(lambda followers: blender([*own, *followers]))
        self._surfaces = {surface.sign: surface for surface in surfaces}
        self._switches, self._moving = switches, moving
        switches.let_move(surface.share for surface in surfaces)

    def blend(self, smooth: Expr, switches: Switches | None = None) -> Expr:
        """The mixture of a smooth expression's two sides, at each surface that slides."""
        if not self._surfaces:
            return smooth
        return self._blender(self._followers(smooth, switches or self._switches))(smooth)

    def smooth(self, expr: Expr, switches: Switches | None = None) -> Expr:
        """Sums and products are mixtures, and any other function of a `sign` takes its value."""
        own = switches or self._switches
        if not self._has_jump(expr):
            return own.smooth(expr)

        @cache
        def has_sign(part: Expr) -> bool:
            named = isinstance(part, sympy.sign) and self._can_stick(own.smooth(part), own)
            return named or any(map(has_sign, part.args))

        @cache
        def inner_held(part: Expr) -> Expr:
            if not any(map(has_sign, part.args)):
                return part
            args = map(inner_held, part.args)
            if part.is_Add or part.is_Mul or isinstance(part, _CHOICES):
                return part.func(*args)
            return part.func(*(self.blend(own.smooth(arg), own) for arg in args))

        return self.blend(own.smooth(inner_held(expr)), own)

    def transition(self, own: Transition) -> Transition:
        """With a smooth guard, whose switches become the mode's."""
        # Such bookkeeping happens at the instant of a flip, so its reset must take the same side.
        read = self._on_present_side if own.eager and own.silent else self.value
        return replace(
            own,
            guard=self.smooth(own.guard),
            condition=self.value(own.condition),
            reset={symbol: read(value) for symbol, value in own.reset.items()},
        )

    def quantities(self, named: Mapping[str, Expr]) -> dict[str, Expr]:
        """Those that a sign which sticks can change, as they are while it does."""
        held = ((name, e) for name, e in named.items() if self._has_jump(e) or self._may_rest(e))
        return {name: self.smooth(expr) for name, expr in held}

    def value(self, expr: Expr) -> Expr:
        """For an expression that is read at an instant, and so seldom needs switches of its own."""
        if not (self._has_jump(expr) or self._may_rest(expr)):
            return expr
        if expr.is_Relational and (side := self._side(expr.lhs - expr.rhs)) is not None:
            return expr.func(side, 0, evaluate=False)
        if isinstance(expr, BooleanFunction) or expr.is_Relational:
            return expr.func(*map(self.value, expr.args), evaluate=False)
        if self._may_rest(expr):
            return self.smooth(expr)
        trial = self._switches.copy()
        held = self.smooth(expr, trial)
        parts = {*parts_of([held])}
        sliding = [own.slides for own in self._surfaces.values() if own.slides in parts]
        if not sliding:
            return expr
        known = self._switches.found
        plain = {own.symbol: own.value for key, own in trial.found.items() if key not in known}

        @cache
        def unswitched(part: Expr) -> Expr:
            args = tuple(map(unswitched, part.args))
            if part in plain:
                return unswitched(plain[part])
            return part if args == part.args else part.func(*args)

        return Select(sympy.Add(*sliding), unswitched(held), expr)

    def unless_following(self, flip: Flip, surface: Surface) -> Flip:
        """A surface does not begin to slide while it is part of another that does."""
        leaders = self._leaders(surface.switch)
        if not leaders or flip.reset.get(surface.slides) != 1:
            return flip
        following = sympy.Add(*(sense**2 for sense in leaders.values()))
        return replace(flip, condition=flip.condition & sympy.Eq(following, 0, evaluate=False))

    def _leaders(self, switch: Switch) -> dict[Symbol, Expr]:
        """For each sign that may be on the same surface: its sense while that is so, else 0."""
        senses = {
            sign: (other.slides, orientation(switch.argument, other.switch.argument, self._moving))
            for sign, other in self._surfaces.items()
            if switch.is_sign and other.switch.is_sign and sign != switch.symbol
        }
        return {sign: Select(on, sense, 0) for sign, (on, sense) in senses.items() if sense != 0}

    def _followers(self, smooth: Expr, switches: Switches) -> tuple[Mixture, ...]:
        """The signs in an expression that take the share of any other on the same surface."""
        signs, found = {*parts_of([smooth])} & switches.jumps, []
        for switch in (own for own in switches.found.values() if own.symbol in signs):
            if not (leaders := self._leaders(switch)):
                continue
            own = self._surfaces.get(switch.symbol)
            slides, share = (own.slides, own.share) if own else (0, 0)
            for sign, sense in leaders.items():
                slides += sense**2
                share = Select(sense**2, sense * self._surfaces[sign].share, share)
            found.append(Mixture(switch.symbol, slides, share, sympy.S.One, -sympy.S.One))
        return tuple(found)

    def _can_stick(self, smooth: Expr, switches: Switches) -> bool:
        own = not self._surfaces.keys().isdisjoint(parts_of([smooth]))
        return own or bool(self._followers(smooth, switches))

    def _on_present_side(self, expr: Expr) -> Expr:
        """`expr` by the numbers of the mode's switches, if it has no others."""
        trial = self._switches.copy()
        smooth = trial.smooth(expr)
        if smooth is expr or trial.found.keys() != self._switches.found.keys():
            return self.value(expr)
        return self.blend(smooth)

    def _side(self, expr: Expr) -> Expr | None:
        """The sign of a smooth `expr` by the mode's switches, if something may hold it at zero."""
        sign = sympy.sign(expr, evaluate=False)
        if has_jump(expr, self._moving):
            return None
        trial = self._switches.copy()
        if not (self._may_rest(sign) or self._surfaces.keys() & parts_of([trial.smooth(sign)])):
            return None
        signs = (own for own in self._surfaces.values() if own.switch.is_sign)
        zeros = {own.sign: Select(own.slides, 0, own.sign) for own in signs}
        return self._switches.smooth(sign).xreplace(zeros)

    def _may_rest(self, expr: Expr) -> bool:
        """Whether contacts may hold `expr` at one of its jumps."""
        if not (self._held and has_jump(expr, self._moving)):
            return False
        switches = Switches(self._moving)
        switches.smooth(expr)
        leaping = switches.jumps | switches.steps
        return any(
            self._is_held(s.argument) for s in switches.found.values() if s.symbol in leaping
        )

    def _is_held(self, argument: Expr) -> bool:
        """A row, or a polynomial in its states. Anything else may have no value between events."""
        if not (is_short(argument) and (states := argument.free_symbols & self._held)):
            return False
        return (
            bool(argument.is_polynomial(*states)) or shape(argument, self._moving) in self._shapes
        )

    def _has_jump(self, expr: Expr) -> bool:
        return bool(self._surfaces) and has_jump(expr, self._moving)
