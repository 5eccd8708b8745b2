"""Expressions along a motion: of the states, the named quantities and the contacts' forces.

A *jet* is a value followed, along the first axis, by its derivative by each of `Motion.wrt`.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from numbers import Real
from typing import Any

import numpy as np
import sympy
from numpy.typing import NDArray
from sympy.printing.numpy import SciPyPrinter

from .curve import DEGREES, Curve
from .errors import ScenarioError
from .forces import ForceLog
from .functions import Select, exp
from .group import Group, Variable
from .model import OTHER, TIME, Contact, Expr, contact_force
from .motion import Floats, Ints, Motion
from .scenario import Scenario

NOBODY = np.array([-1])
"""In place of bodies, for an expression that belongs to none."""

_HOLDS, _HELD = "holds ", "held "


def held(name: str, meaning: Expr) -> Expr:
    """A name's `meaning`, or the solver's record of it while a sign sticks."""
    return Select(*(sympy.Symbol(word + name, real=True) for word in (_HOLDS, _HELD)), meaning)


def is_held(part: Expr) -> bool:
    """Whether `held` made it."""
    return isinstance(part, Select) and getattr(part.args[0], "name", "").startswith(_HOLDS)


def meanings(scenario: Scenario) -> dict[str, Expr]:
    """What each name stands for that is no state or parameter.

    A quantity that is a sum over bodies and links stands for itself.
    """
    if _is_lone(scenario):
        kind = scenario.bodies[0].kind
        named = {**kind.quantities, **kind.definitions}
    else:
        kinds = dict.fromkeys(body.kind for body in scenario.bodies)
        couplings = dict.fromkeys(link.coupling for link in scenario.links)
        names = [name for kind in kinds for name in kind.quantities]
        names += (name for coupling in couplings for name in coupling.quantities)
        named = {name: sympy.Symbol(name, real=True) for name in names}
    taken = {TIME.name, *scenario.state_keys, *scenario.declared}
    return {name: sympy.sympify(meaning) for name, meaning in named.items() if name not in taken}


def signal_units(scenario: Scenario) -> dict[str, str]:
    """The unit of each of `meanings`; empty where the model does not say."""
    units = {name: unit for kind in scenario.model.kinds for name, unit in kind.units.items()}
    return {name: units.get(name, "") for name in meanings(scenario)}


def contact_units(scenario: Scenario) -> dict[str, str]:
    """The unit of each declared contact's ``NAME.normal``, ``NAME.slip`` and ``NAME.friction``."""
    units = signal_units(scenario) if _is_lone(scenario) else {}
    return {n: unit for n, unit in units.items() if n.endswith((".normal", ".slip", ".friction"))}


def contact_signals(scenario: Scenario, motion: Motion, times: Floats) -> Group:
    """Each of `contact_units` over time."""
    signals = Signals(scenario, motion, times)
    return Group(
        {
            name: Variable(
                ("time",),
                np.where(motion.covers(times), signals.read(name)[0], np.nan),
                {"units": unit},
            )
            for name, unit in contact_units(scenario).items()
        }
    )


def _is_lone(scenario: Scenario) -> bool:
    return [body.name for body in scenario.bodies] == [""]


def _sliding(contact: Contact) -> tuple[Expr, ...]:
    return next((f.slip for f in contact.frictions[:1] if f.role == "sliding"), ())


@dataclass(frozen=True)
class Signals:
    """Evaluates an expression at all `times`, and for many bodies, in one call.

    Attributes
    ----------
    given
        Jets that hold at all the times, by name. They go before any other meaning of the name.
    """

    scenario: Scenario
    motion: Motion
    times: Floats
    given: Mapping[str, Floats] = field(default_factory=dict)

    @cached_property
    def states(self) -> Floats:
        """The jets of the states, over time and the flat state vector."""
        return self.motion.vectors(self.times).swapaxes(0, 1)

    @cached_property
    def places(self) -> dict[str, int]:
        return {body.name: place for place, body in enumerate(self.scenario.bodies)}

    @cached_property
    def _meanings(self) -> dict[str, Expr]:
        return meanings(self.scenario)

    def read(self, name: str) -> Floats:
        """The jet over time of a state such as ``white.x``, or of one of `meanings`."""
        meaning = self._meanings.get(name, sympy.Symbol(name, real=True))
        return self.total(self._with_record(name, meaning) if _is_lone(self.scenario) else meaning)

    def total(self, expression: Expr) -> Floats:
        """The jet over time of an expression of the whole system, in the terms of `meanings`."""
        jet = self.jet(expression, np.array([0]) if _is_lone(self.scenario) else NOBODY)
        return np.broadcast_to(jet[..., 0], (len(jet), len(self.times)))

    def quantities(self) -> dict[str, Floats]:
        """Each named quantity over time."""
        names = dict.fromkeys(name for name, *_ in self._terms())
        return {name: self._quantity(name)[0, :, 0] for name in names}

    def definition(self, name: str, bodies: Ints) -> Floats:
        """Like `evaluate`, for one of the first kind's definitions; 0 if it has none so called."""
        meaning = self.scenario.bodies[0].kind.definitions.get(name, 0)
        return self.evaluate(self._with_record(name, meaning), bodies)

    def _with_record(self, name: str, meaning: Expr) -> Expr:
        """While a sign sticks it has its holding value, which only the solver knows."""
        return held(name, meaning) if name in self.motion.held else meaning

    def _record(self, name: str, body: int, order: int = 0) -> tuple[Floats, NDArray[np.bool_]]:
        """The jet over time of a body's name in `Motion.held`, and the times at which it has one.

        It is differentiated `order` times by time.
        """
        jet = np.zeros((len(self.motion.final), len(self.times)))
        holds = np.zeros(len(self.times), dtype=bool)
        log = self.motion.held.get(name)
        if log is not None and len(pieces := np.flatnonzero(log.pair[:, 1] == max(body, 0))):
            elapsed = np.minimum(self.times - self.motion.t_start, self.motion.duration)
            for times in (np.nextafter(elapsed, -np.inf), elapsed):  # it holds until it has left
                values, status = log.blocks_at(pieces, 1, times, order)
                jet, holds = np.where(status > 0, values[..., 0].T, jet), holds | (status > 0)
        return jet, holds

    def evaluate(
        self,
        expression: Expr,
        bodies: Ints,
        others: Ints | None = None,
        constants: Mapping[str, Floats] | None = None,
    ) -> Floats:
        """The value over time and body; an axis along which it is constant has the length 1."""
        values: Floats = self.jet(expression, bodies, others, constants)[0]
        return values

    def jet(
        self,
        expression: Expr,
        bodies: Ints,
        others: Ints | None = None,
        constants: Mapping[str, Floats] | None = None,
    ) -> Floats:
        """Like `evaluate`, with the derivatives."""

        def lookup(name: str) -> Floats:
            if constants and name in constants:
                return self._constant(constants[name])
            if others is not None and name.startswith(OTHER):
                return self._lookup(name.removeprefix(OTHER), others)
            return self._lookup(name, bodies)

        if isinstance(expression, Real) or expression.is_number:
            return self._constant(float(expression))
        if expression.is_Symbol:
            return lookup(expression.name)
        return chain_rule(expression, lookup)

    def _constant(self, values: Floats | float) -> Floats:
        jet = np.zeros((len(self.motion.final), *np.atleast_2d(values).shape))
        jet[0] = values
        return jet

    def _lookup(self, name: str, bodies: Ints) -> Floats:
        layout, parameters = self.motion.layout, self.scenario.parameters
        if name in self.given:
            return self.given[name][:, None, None]
        if name == TIME.name:
            return self._constant(self.times[:, None])
        if name.startswith(_HELD):
            return np.stack([self._record(name.removeprefix(_HELD), b)[0] for b in bodies], axis=-1)
        if name.startswith(_HOLDS):
            holds = [self._record(name.removeprefix(_HOLDS), body)[1] for body in bodies]
            return self._constant(2.0 * np.transpose(holds) - 1)
        if bodies[0] >= 0 and name in layout.variables:
            columns = layout.columns[bodies, layout.variables.index(name)]
            if (columns >= 0).all():
                return self.states[..., columns]
        if name in parameters:
            jet = [parameters[name], *(name == other for other in self.motion.wrt)]
            return np.array(jet)[:, None, None]
        if bodies[0] < 0 and name in layout.keys:
            return self.states[..., [layout.keys.index(name)]]
        if bodies[0] < 0 and any(name == own for own, *_ in self._terms()):
            return self._quantity(name)
        for number, contact in enumerate(self.scenario.model.contacts):
            for part in ("normal", "friction"):
                if name == contact_force(contact.name, part).name:
                    return np.stack([self.force(number, part, body) for body in bodies], axis=-1)
        return self._memory(name, bodies)

    def _memory(self, name: str, bodies: Ints) -> Floats:
        owners = [self.scenario.bodies[place] for place in bodies if place >= 0]
        kinds = {owner.kind for owner in owners}
        if not kinds or any(name not in {m.name for m in kind.memory} for kind in kinds):
            raise ScenarioError(
                f"the scene or a quantity uses {name}; "
                "use only parameters, and the states and constant memory of its own bodies."
            )
        return np.concatenate([self.jet(o.initial.get(name, 0), NOBODY) for o in owners], axis=2)

    def force(self, number: int, part: str, body: int) -> Floats:
        """The engine logs the force on the body. Along one slip, ``friction`` is its negative."""
        motion, contact = self.motion, self.scenario.model.contacts[number]
        rows = np.zeros((len(motion.final), len(self.times), 1))
        pieces = motion.forces.pairs.get((number, body, body, 0, 0)) if motion.forces else None
        if motion.forces and pieces is not None:
            count = 1 + sum(len(friction.slip) for friction in contact.frictions)
            elapsed = np.where(self.times >= motion.t, motion.duration, self.times - motion.t_start)
            rows = self._logged(motion.forces, pieces, count, elapsed)
        if part == "normal":
            return rows[..., 0]
        sliding = rows[..., 1 : 1 + len(_sliding(contact))]
        if sliding.shape[-1] == 1:
            return 0.0 - sliding[..., 0]
        size = np.linalg.norm(sliding[0], axis=-1, keepdims=True)
        return np.asarray((sliding * sliding[0] / np.where(size > 0, size, 1)).sum(axis=-1))

    def _logged(self, log: ForceLog, pieces: Ints, rows: int, elapsed: Floats) -> Floats:
        """The jets of one pair's forces, over time and row."""
        return log.blocks_at(pieces, rows, elapsed)[0].swapaxes(0, 1)

    def _quantity(self, name: str) -> Floats:
        total = np.zeros((len(self.motion.final), len(self.times), 1))
        for own, expression, bodies, *rest in self._terms():
            if own == name:
                jet = self.jet(expression, bodies, *rest)
                total += np.broadcast_to(jet, (*jet.shape[:2], len(bodies))).sum(2, keepdims=True)
        return total

    def _terms(self) -> Iterator[tuple[str, Expr, Ints, Any, Any]]:
        """The name of a quantity, and the arguments of `jet` for a kind's or coupling's share."""
        scenario = self.scenario
        for kind in scenario.model.kinds:
            bodies = np.flatnonzero([body.kind is kind for body in scenario.bodies])
            for name, expression in kind.quantities.items() if len(bodies) else ():
                yield name, self._with_record(name, expression), bodies, None, None
        for coupling in scenario.model.couplings:
            links = [link for link in scenario.links if link.coupling is coupling]
            ends = np.array([[self.places[end] for end in link.bodies] for link in links])
            constants = {
                symbol.name: np.array([link.constants.get(symbol.name, 0.0) for link in links])
                for symbol in coupling.constants
            }
            for name, expression in coupling.quantities.items() if links else ():
                yield name, expression, ends[:, 0], ends[:, 1], constants


def chain_rule(expression: Expr, lookup: Callable[[str], Floats]) -> Floats:
    """The jet of an expression from those of its symbols, between its corners and jumps."""
    names, function = _compiled(expression)
    jets = [lookup(name) for name in names]
    values = [jet[0] for jet in jets]
    with np.errstate(all="ignore"):
        value = np.asarray(function(*values), dtype=float)
        if not jets or len(jets[0]) == 1:
            return value[None]
        result = np.zeros((len(jets[0]), *value.shape))
        result[0] = value
        for partial, jet in zip(_partials(expression)(*values), jets, strict=True):
            result[1:] += np.where(jet[1:] == 0, 0.0, partial * jet[1:])
    return result


def _symbols(expression: Expr) -> list[Any]:
    return sorted(expression.free_symbols, key=str)


def _lambdified(symbols: list[Any], expression: Expr) -> Callable[..., Any]:
    # With a printer of its own, lambdify imports what the expression uses, and not all of SciPy.
    printer = SciPyPrinter({"fully_qualified_modules": False, "inline": True})
    function: Callable[..., Any] = sympy.lambdify(
        symbols, expression, [{}], printer, dummify=True, cse=True, docstring_limit=0
    )
    return function


@lru_cache(maxsize=512)
def _compiled(expression: Expr) -> tuple[list[str], Callable[..., Any]]:
    symbols = _symbols(expression)
    return [symbol.name for symbol in symbols], _lambdified(symbols, expression)


@lru_cache(maxsize=512)
def _partials(expression: Expr) -> Callable[..., Any]:
    """Between corners and jumps, every step function is level."""
    plain = expression.replace(sympy.Mod, lambda a, b: a - b * sympy.floor(a / b))
    plain = plain.replace(sympy.Abs, lambda a: a * sympy.sign(a))
    plain = plain.replace(is_length, lambda root: _Length(root.base))
    plain = plain.replace(_may_overflow, lambda power: _Reciprocal(power.base) ** -power.exp)
    steps = plain.atoms(sympy.floor, sympy.ceiling, sympy.sign, sympy.Heaviside)
    steps |= {c for c in plain.atoms(Curve) if c.args[1] == DEGREES[c.args[0].between]}
    held = {step: sympy.Dummy(real=True) for step in steps}
    level, back = plain.xreplace(held), {dummy: step for step, dummy in held.items()}
    symbols = _symbols(expression)
    partials = (level.diff(symbol).xreplace(back) for symbol in symbols)
    partials = (each.replace(_Reciprocal, lambda base: 1 / base) for each in partials)
    return _lambdified(symbols, [each.replace(_Length, sympy.sqrt) for each in partials])


def _may_overflow(part: Expr) -> bool:
    return bool(part.is_Pow and part.exp.is_negative and part.base.has(sympy.exp, sympy.cosh, exp))


class _Reciprocal(sympy.Function):  # type: ignore[misc]
    """It is level where its argument is about to overflow, as far out on a logistic curve."""

    def _eval_derivative(self, symbol: Any) -> Expr:
        (base,) = self.args
        room = 1e-20 * np.finfo(float).max - sympy.Abs(base, evaluate=False)
        return Select(room, -base.diff(symbol) / base, 0) * self


class _Length(sympy.Function):  # type: ignore[misc]
    """The root of a sum of squares. Like `Abs` it is level at zero, where a stuck slip stays."""

    def fdiff(self, argindex: int = 1) -> Expr:
        return Select(self.args[0], 1 / (2 * self), 0)


def is_length(part: Expr) -> bool:
    """Whether it is the root of a sum of squares."""
    is_root = part.is_Pow and part.exp == sympy.S.Half and part.base.is_Add
    return bool(is_root and all(term.is_Pow and term.exp == 2 for term in part.base.args))
