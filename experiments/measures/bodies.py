"""One body's own quantities and contact forces among several bodies, as ``block2.ground.slip``."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import sympy
from numpy.typing import NDArray

from ...core.model import TIME, Expr
from ...core.motion import Floats, Ints
from ...core.scenario import Body, Scenario, state_key
from ...core.signals import Signals, held
from ...solvers.codegen.switches import has_jump, moving_names
from ...solvers.runtime.system import system_of
from .features import features


@dataclass(frozen=True)
class BodySignals(Signals):
    """Signals that also know a body's forces and memory under the body's name."""

    def _lookup(self, name: str, bodies: Ints) -> Floats:
        body, _, own = name.partition(".")
        is_other = name in self.given or name in self.scenario.parameters
        if bodies[0] < 0 and own and body in self.places and not is_other:
            return super()._lookup(own, np.array([self.places[body]]))
        return super()._lookup(name, bodies)

    def _record(self, name: str, body: int, order: int = 0) -> tuple[Floats, NDArray[np.bool_]]:
        owner, _, own = name.partition(".")
        if body < 0 and owner in self.places:
            name, body = own, self.places[owner]
        return super()._record(name, body, order)


def smooth_modes(scenario: Scenario, body: Body) -> Iterable[object]:
    program = system_of(scenario).program
    return program.smoothed[program.index[body.kind]].kind.modes.values()


def is_recorded(scenario: Scenario, body: Body, name: str) -> bool:
    """Whether the solver records the value of a body's name while a sign sticks."""
    meaning = sympy.sympify({**body.kind.quantities, **body.kind.definitions}.get(name, 0))
    if not has_jump(meaning, moving_names(body.kind)):
        return False
    program = system_of(scenario).program
    known = {*program.rows[program.index[body.kind]].columns, *program.parameters}
    records = (getattr(mode, "held", {}) for mode in smooth_modes(scenario, body))
    return any(
        known.issuperset(symbol.name for symbol in record[name].free_symbols)
        for record in records
        if name in record
    )


def with_record(scenario: Scenario, body: Body, name: str, meaning: Expr) -> Expr:
    """Like `of_body`, with the holding value of a name that has one."""
    own = of_body(scenario, body, meaning)
    return held(state_key(body.name, name), own) if is_recorded(scenario, body, name) else own


def own_meanings(scenario: Scenario, text: str) -> dict[str, Expr]:
    """What ``BODY.NAME`` stands for, for the first body and for those that `text` names."""
    named = {scenario.bodies[0].name, *re.findall(r"(\w+)\.", text)} - {""}
    taken = {*scenario.state_keys, *scenario.declared}
    return {
        key: with_record(scenario, body, name, meaning)
        for body in scenario.bodies
        if body.name in named
        for name, meaning in {**body.kind.quantities, **body.kind.definitions}.items()
        if (key := f"{body.name}.{name}") not in taken
    }


def spelt_out(scenario: Scenario, expression: Expr) -> Expr:
    """With each sum over bodies written out if its terms have corners, jumps or pulses."""
    linked = {name for link in scenario.links for name in link.coupling.quantities}
    sums = {}
    for symbol in expression.free_symbols:
        terms = [
            (body, sympy.sympify(body.kind.quantities[symbol.name]))
            for body in scenario.bodies
            if body.name and symbol.name in body.kind.quantities and symbol.name not in linked
        ]
        if any(features(term) for _, term in terms):
            own = (with_record(scenario, body, symbol.name, term) for body, term in terms)
            sums[symbol] = sympy.Add(*own)
    return expression.xreplace(sums)


def of_body(scenario: Scenario, body: Body, meaning: Expr) -> Expr:
    """An expression of a body's kind, in the terms of the whole system."""
    expression, shared = sympy.sympify(meaning), {TIME.name, *scenario.parameters}
    return expression.xreplace(
        {
            symbol: sympy.Symbol(state_key(body.name, symbol.name), real=True)
            for symbol in expression.free_symbols
            if symbol.name not in shared
        }
    )
