"""A chain: a mechanism repeated for i = 1, 2, ..., with a link from each copy to the next.

The equations are derived and compiled once, however many copies there are.
"""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated

import numpy as np
import sympy
from pydantic import Field

from ...core.errors import ScenarioError, suggestion
from ...core.model import Assignments, Coupling, Expr, Model, Parameter, Symbol, other
from ...core.scenario import Body, Link, Scenario, state_key
from ...core.shapes import Shape
from ...core.signals import chain_rule
from ...core.tables import Flag, Table, brief
from ..equations.assembly import System, shared_model
from ..equations.file import Formula, Formulas
from ..equations.symbols import symbol_of
from .calculus import derivative_along, symbols_in
from .lagrange import Mechanics

MAX_COUNT = 100_000

INDICES = Parameter("i", 1.0), Parameter("chain.count", 1.0)
"""Parameters while one copy's equations are derived, and then each body's constant memory."""

_INDICES = tuple(index.symbol for index in INDICES)


class ChainTable(Table):
    count: Annotated[int, Field(strict=True, ge=2, le=MAX_COUNT)]
    name: str = "body"
    ring: Flag = False
    potential: Formula = "0"
    forces: Formulas


def check_chain(table: ChainTable, parameters: Container[str], t_end: float | None) -> None:
    if not table.name.isidentifier():
        raise ScenarioError(f"chain.name is {brief(table.name)}; give a word, such as block.")
    for name in (index.name for index in INDICES if index.name in parameters):
        raise ScenarioError(f"parameters has {name}, which a chain uses; rename it.")
    if t_end is None:
        raise ScenarioError("a chain needs t_end; give it above the first [table].")


@dataclass(frozen=True)
class Chain:
    """The table of a chain, with its link read.

    Attributes
    ----------
    potential
        Of a link. `other` marks the states of the next body.
    loads
        The link's force on each coordinate, of a body and of the next.
    """

    table: ChainTable
    potential: Expr
    loads: Assignments

    @classmethod
    def read(cls, table: ChainTable, system: System, mechanics: Mechanics) -> "Chain":
        following = {symbol_of(f"next.{name}"): other(symbol_of(name)) for name in system.start}
        linked = replace(system, signals=tuple(following))
        potential = linked.value(table.potential, "chain.potential").xreplace(following)
        _check_potential(potential, mechanics)
        loads = {
            q: -derivative_along(potential, {q: 1}) for x in mechanics.q for q in (x, other(x))
        }
        for name, text in table.forces.items():
            if (q := symbol_of(name)) not in mechanics.q:
                hint = suggestion(name, [x.name for x in mechanics.q])
                raise ScenarioError(f"chain.forces.{name} is not a coordinate. {hint}")
            force = linked.value(text, f"chain.forces.{name}").xreplace(following)
            loads[q] += force
            loads[other(q)] -= force
        return cls(table, potential, {q: load for q, load in loads.items() if load != 0})

    def loaded(self, mechanics: Mechanics) -> Mechanics:
        """The equations of one body, with an input for the force of its links on a coordinate."""
        pairs = zip(mechanics.q, mechanics.u, strict=True)
        inputs = {u: _input(q) for q, u in pairs if self.loads.keys() & {q, other(q)}}
        return replace(mechanics.forced(inputs), inputs=tuple(inputs.values()))

    def scenario(self, one: Scenario, *, with_energy: bool) -> Scenario:
        """From that of one body. `with_energy` counts the links in the quantity ``energy``."""
        model, names = self._model(one.model, with_energy), self._names
        (kind,), (body,) = model.kinds, one.bodies
        given = {**body.initial, **{index.name: index for index in _INDICES}}
        starts = zip(
            *(self._each(x, f"initial.state.{key}") for key, x in given.items()), strict=True
        )
        ends = zip(names, (*names[1:], *names[: self.table.ring]), strict=False)
        return replace(
            one,
            model=model,
            bodies=tuple(
                Body(name, kind, dict(zip(given, start, strict=True)), body.mode)
                for name, start in zip(names, starts, strict=True)
            ),
            links=tuple(Link(coupling, pair) for pair in ends for coupling in model.couplings),
            values={key: x for key, x in one.values.items() if symbol_of(key) not in _INDICES},
            requirements=tuple(self._requirements(one)),
            exact={
                state_key(name, state): sympy.S(own)
                for state, expr in one.exact.items()
                for name, own in zip(names, self._each(expr, f"exact.{state}"), strict=True)
            },
            scene=tuple(map(self._shape, one.scene)),
            # The other solvers restart all bodies at each event of any.
            settings=one.settings.updated(solver="event" if model.contacts else None),
        )

    @cached_property
    def _names(self) -> tuple[str, ...]:
        return tuple(f"{self.table.name}{i}" for i in range(1, self.table.count + 1))

    def _model(self, one: Model, with_energy: bool) -> Model:
        (kind,) = one.kinds
        kind = replace(kind, name=self.table.name, memory=(*kind.memory, *_INDICES))
        loads = {_input(q): load for q, load in self.loads.items()}
        energy = {"energy": self.potential} if with_energy else {}
        chained = replace(
            one,
            kinds=(kind,),
            parameters=tuple(p for p in one.parameters if p.symbol not in _INDICES),
            contacts=tuple(replace(contact, kinds=(kind,)) for contact in one.contacts),
            couplings=(Coupling("link", (kind, kind), loads, (), energy),) if loads else (),
        )
        return shared_model(chained)

    def _requirements(self, one: Scenario) -> Iterator[tuple[Expr, str]]:
        """One that names the index or a state must hold for each body."""
        states = frozenset(one.model.kinds[0].states)
        for rule, complaint in one.requirements:
            if symbols_in(rule := sympy.S(rule)).isdisjoint({*states, *_INDICES}):
                yield rule, complaint
            else:
                rules = self._each(rule, complaint.split()[0], states)
                yield from zip(rules, (f"{name}: {complaint}" for name in self._names), strict=True)

    def _each(self, expr: Expr, place: str, states: frozenset[Symbol] = frozenset()) -> list[Expr]:
        """`expr` for each body: with numbers for the indices, and these states under its name."""
        expr = sympy.S(expr)
        columns = {part: self._numbers(part, place) for part in _indexed_parts(expr)}
        if expr in columns:
            return columns[expr]
        for state in states & symbols_in(expr):
            columns[state] = [symbol_of(state_key(name, state.name)) for name in self._names]
        rows: Iterator[Mapping[Expr, Expr]] = (
            {part: sympy.S(column[body]) for part, column in columns.items()}
            for body in range(self.table.count)
        )
        with sympy.evaluate(False):  # SymPy would try to prove each condition
            return [expr.xreplace(row) for row in rows]

    def _numbers(self, expr: Expr, place: str) -> list[Expr]:
        count = self.table.count
        known = np.arange(1.0, count + 1), np.full(count, float(count))
        jets = {index.name: own[None] for index, own in zip(INDICES, known, strict=True)}
        numbers = np.broadcast_to(chain_rule(expr, jets.__getitem__)[0], count)
        for body in np.flatnonzero(~np.isfinite(numbers)):
            raise ScenarioError(f"{place} has no finite value for i = {body + 1}; correct it.")
        return list(numbers.tolist())

    def _shape(self, shape: Shape) -> Shape:
        """What moves or names an index is drawn for each body."""
        indexed = sympy.Tuple(shape.radius, *shape.points).has(*_INDICES)
        return replace(shape, bodies=self._names) if shape.bodies or indexed else shape


def _input(coordinate: Symbol) -> Symbol:
    return symbol_of(f"{coordinate.name}.links")


def _check_potential(potential: Expr, mechanics: Mechanics) -> None:
    for speed in mechanics.u:
        if potential.has(speed, other(speed)):
            raise ScenarioError(f"chain.potential depends on {speed}; give that in chain.forces.")


def _indexed_parts(expr: Expr) -> Iterator[Expr]:
    """The largest parts of `expr` that name nothing but the indices."""
    if isinstance(expr, sympy.Expr) and symbols_in(expr) <= {*_INDICES}:
        yield expr
    else:
        for part in expr.args:
            if not symbols_in(part).isdisjoint(_INDICES):
                yield from _indexed_parts(part)
