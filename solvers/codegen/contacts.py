"""The functions that the contact engine needs, generated from what a model declares.

A contact declares only its speeds. By virtual work their derivatives by the bodies' speeds, the
rows of the Jacobian J, turn its forces into generalised forces.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import sympy

from ...core.model import OTHER, SLIDES, TIME, Contact, Expr, Inertia, Kind, Symbol
from ..kernel.constants import FEATURE, FORCES, GRIPS, HEADINGS, ROWS, Grip
from .calculus import magnitude
from .graph import Node, Place
from .scope import Code, Scope, Variables

DEAD = 1e-11
"""An entry of a Jacobian is zero if it is less than this share of its terms."""


def acceleration(speed: Symbol) -> Symbol:
    """The input that holds what the engine adds to a speed's rate."""
    return sympy.Symbol(f"engine.acceleration.{speed.name}", real=True)


def displacement(speed: Symbol) -> Symbol:
    """The input that holds a small motion along a speed: to close a gap, or to press a spring."""
    return sympy.Symbol(f"engine.displacement.{speed.name}", real=True)


def heading(row: int) -> Symbol:
    """One component of the unit vector against which a friction acts."""
    return sympy.Symbol(f"engine.heading.{row}", real=True)


def grip(friction: int) -> Symbol:
    """The status of a friction, as a `Grip`."""
    return sympy.Symbol(f"engine.grip.{friction}", real=True)


def pair_variables(contact: Contact, blocks: int) -> Variables:
    """What a pair holds for its functions; `kernel.constants` gives the places."""
    names = {
        prefix + symbol.name: party * FEATURE + i
        for party, (prefix, family) in enumerate(zip(("", OTHER), contact.features, strict=False))
        for i, symbol in enumerate(family.constants)
    }
    names |= {grip(g).name: GRIPS + g for g in range(HEADINGS - GRIPS)}
    names |= {heading(r).name: HEADINGS + r for r in range(ROWS)}
    variables = {name: [Place("c", index)] for name, index in names.items()}
    for r in range(ROWS):
        value = Place("c", FORCES + r, ROWS * blocks)
        derivative = Place("c", FORCES + ROWS + r, ROWS * blocks, ROWS)
        variables[f"engine.force.{r}"] = [value, derivative][: min(blocks, 2)]
    return variables


@dataclass(frozen=True)
class MassCode:
    """The functions of a body's `Inertia`. `places` are those of the entries that `mass` writes."""

    places: list[tuple[int, int]]
    mass: str
    momentum: Code
    displace: str


def mass_code(inertia: Inertia, scope: Scope) -> MassCode:
    g, speeds = scope.graph, inertia.speeds
    entries = {place: scope.node(entry) for place, entry in inertia.matrix.items()}
    momenta = [g.zero] * len(speeds)
    for (i, j), entry in entries.items():
        momenta[i] = g.add(momenta[i], g.mul(entry, scope.node(acceleration(speeds[j]))))
    rates = [scope.node(rate) for rate in inertia.kinematics.values()]
    moves = scope.slopes(rates, {speed.name: scope.node(displacement(speed)) for speed in speeds})
    return MassCode(
        list(entries),
        scope.values(list(entries.values())),
        scope.series_of(momenta),
        scope.increments(dict(zip(inertia.kinematics, moves, strict=True))),
    )


class ContactCode:
    """The functions of one contact. Its rows are the normal, then each friction's slips."""

    def __init__(self, contact: Contact, kinds: Sequence[Kind], scope: Scope) -> None:
        self._contact, self._scope, self._graph = contact, scope, scope.graph
        slips = (slip for friction in contact.frictions for slip in friction.slip)
        self.rows = [scope.node(speed) for speed in (contact.speed, *slips)]
        used = scope.names_among(self.rows)
        self._speeds = {
            (party, i): (prefix + speed.name, prefix + displacement(speed).name)
            for party, (prefix, kind) in enumerate(zip(("", OTHER), kinds, strict=False))
            for i, speed in enumerate(kind.inertia.speeds if kind.inertia else ())
            # A law of impact may change speeds on which no row depends.
            if prefix + speed.name in used or contact.impact is not None
        }
        self.columns = list(self._speeds)
        """The body, 0 or 1, and the speed of each column of the Jacobian."""

    @property
    def names(self) -> set[str]:
        """The variables on which its rows and its forces depend."""
        contact = self._contact
        laws = [self._coefficient(c) for f in contact.frictions for c in (f.kinetic, f.static)]
        given = map(self._scope.node, (contact.gap, contact.load or 0))
        return self._scope.names_among([*self.rows, *laws, *given])

    @cached_property
    def _jacobian(self) -> list[list[Node]]:
        """A list of rows for each column."""
        one = self._graph.one
        return [self._scope.slopes(self.rows, {name: one}) for name, _ in self._speeds.values()]

    def jacobian(self) -> str:
        entries = [c[r] for r in range(len(self.rows)) for c in self._jacobian]
        loaded = self._contact.load is not None
        return self._scope.values([self._without_noise(x) if loaded else x for x in entries])

    def _without_noise(self, entry: Node) -> Node:
        """At a dead centre a slip has no mobility, and a load has no row to measure that by."""
        g = self._graph
        if not entry.moving:
            return entry
        noise = g.mul(g.const(DEAD), self._terms(entry))
        return g.select(g.node("lt", g.node("fabs", entry), noise), g.zero, entry)

    def _terms(self, node: Node) -> Node:
        """Its `magnitude` by the states as they are, which are at hand ahead of the present too."""
        return magnitude(self._graph, node, lambda leaf: self._graph.node("fabs", leaf))

    def terms(self) -> str | None:
        """For each row, the size of the terms in its surface's acceleration and in a given force.

        Either may be small by cancellation, like ``1 - cos(t)``. None if neither can change.
        """
        g, contact = self._graph, self._contact
        accelerations = self._scope.slopes(self.rows, {TIME.name: g.one})
        load = self._scope.node(contact.load or 0)
        forces = [load]
        for friction in contact.frictions:
            kinetic, static = map(self._coefficient, (friction.kinetic, friction.static))
            forces += [g.mul(g.add(kinetic, static), load)] * len(friction.slip)
        nodes = [node for pair in zip(accelerations, forces, strict=True) for node in pair]
        if not any(node.moving for node in nodes):
            return None
        return self._scope.values([self._terms(x) if x.moving else g.zero for x in nodes])

    def approach(self) -> str:
        contact = self._contact
        typical = contact.kinds[0].typical_speed
        numbers = contact.settle_speed, contact.stick_speed, contact.restitution, typical
        return self._scope.variations([self.rows[0], *map(self._scope.node, numbers)])

    def scales(self) -> str:
        """For each row: the size of its terms, and how much its speed can have changed so far."""
        g, scope = self._graph, self._scope
        changes = [scope.change(name) for name, _ in self._speeds.values()]

        def change(r: int) -> Node:
            terms = (g.mul(c[r], own) for c, own in zip(self._jacobian, changes, strict=True))
            return g.sum(g.node("fabs", x) for x in (self.rows[r], *terms) if not x.equals(0))

        pairs = ((scope.magnitude(row), change(r)) for r, row in enumerate(self.rows))
        return scope.values([node for pair in pairs for node in pair])

    def law(self) -> str:
        coefficients = (c for f in self._contact.frictions for c in (f.kinetic, f.static))
        load = self._scope.node(self._contact.load or 0)
        return self._scope.variations([load, *map(self._coefficient, coefficients)])

    def impact_law(self) -> str:
        """The speed at which each row rebounds, then each friction's coefficients in an impact."""
        g, contact = self._graph, self._contact
        ratios = [contact.restitution, *(f.restitution for f in contact.frictions for _ in f.slip)]
        targets = (
            g.neg(g.mul(self._scope.node(e), row)) for e, row in zip(ratios, self.rows, strict=True)
        )
        coefficients = (
            self._coefficient(own if f.in_impact is None else f.in_impact)
            for f in contact.frictions
            for own in (f.kinetic, f.static)
        )
        return self._scope.variations([*targets, *coefficients])

    def speeds(self) -> Code:
        return self._scope.series_of(self.rows)

    def springs(self) -> Code:
        """How far each row is displaced by the bodies' displacements."""
        seeds = {name: self._scope.named(moved) for name, moved in self._speeds.values()}
        return self._scope.series_of(self._scope.slopes(self.rows, seeds))

    def forces(self) -> Code:
        """Each row's force, each friction's static bound, and the generalised forces."""
        g, scope, load = self._graph, self._scope, self._contact.load
        forces = [scope.named("engine.force.0") if load is None else scope.node(load)]
        bounds = []
        for number, friction in enumerate(self._contact.frictions):
            kinetic, static = map(self._coefficient, (friction.kinetic, friction.static))
            ratio = g.select(self._is(number, Grip.LIMIT), static, kinetic)
            ratio = g.select(self._is(number, Grip.FREE), g.zero, ratio)
            rows = range(len(forces), len(forces) + len(friction.slip))
            for r, unit in zip(rows, self._headings(number, rows), strict=True):
                sliding = g.neg(g.mul(g.mul(ratio, forces[0]), unit))
                held = scope.named(f"engine.force.{r}")
                forces.append(g.select(self._is(number, Grip.STUCK), held, sliding))
            bounds.append(g.mul(static, forces[0]))
        loads = [g.sum(map(g.mul, column, forces)) for column in self._jacobian]
        return scope.series_of([*forces, *bounds, *loads])

    def _is(self, friction: int, status: Grip) -> Node:
        g = self._graph
        return g.node("eq", self._scope.node(grip(friction)), g.const(status))

    def _coefficient(self, expr: Expr) -> Node:
        if isinstance(expr, sympy.Basic) and expr.has(SLIDES):
            on, off = (self._scope.node(expr.xreplace({SLIDES: value})) for value in (1, 0))
            return self._graph.select(self._is(0, Grip.SLIPPING), on, off)
        return self._scope.node(expr)

    def _headings(self, friction: int, rows: range) -> list[Node]:
        """A slip in a plane gives its own direction, continued smoothly through zero."""
        g = self._graph
        kept = [self._scope.node(heading(r)) for r in rows]
        if len(rows) == 1:
            return kept
        slip = [self.rows[r] for r in rows]
        speed = g.node("sqrt", g.sum(map(g.mul, slip, slip)))
        passed = g.node("lt", g.sum(map(g.mul, slip, kept)), g.zero)
        speed = g.select(passed, g.neg(speed), speed)
        turning = self._is(friction, Grip.SLIPPING)
        return [g.select(turning, g.div(s, speed), h) for s, h in zip(slip, kept, strict=True)]
