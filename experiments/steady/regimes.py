"""A model's equations in one regime: a mode, and a status for each contact and switch.

With the states z, and the forces of the contacts and the holding values of the switches in f,

    M(z) z' = F(z, f, t),    0 = G(z, f, t),

where G has one row for each entry of f. A regime holds only while its margins are not negative.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import sympy

from ...core.errors import ScenarioError
from ...core.functions import Select
from ...core.model import TIME, Assignments, Contact, Expr, Friction, Kind, Mode, Symbol, Timed
from ...core.reactions import declared_contacts
from ...core.scenario import Scenario

OPEN = STUCK = 0
CLOSED = FORWARDS = 1
BACKWARDS = -1

_NUDGE = 1e-150
"""A speed that gives a slip a direction, and changes no coefficient otherwise."""


class Regime(NamedTuple):
    mode: str
    statuses: tuple[int, ...]

    def changed(self, changes: Mapping[int, int]) -> "Regime":
        statuses = (changes.get(index, status) for index, status in enumerate(self.statuses))
        return Regime(self.mode, tuple(statuses))


@dataclass(frozen=True)
class Element:
    """What has a status: a contact's normal or friction, a switch in the flow, or a law's memory.

    The signs of `indicator` suggest its status at a state. `forces` are its entries of f.
    """

    name: str
    role: Literal["normal", "friction", "switch", "memory"]
    indicator: tuple[Expr, ...]
    forces: tuple[Symbol, ...]
    statuses: tuple[int, ...]
    contact: Any = None
    law: Any = None


@dataclass(frozen=True)
class Margin:
    """Must not be negative, nor zero if `strict`; else `element` tries the statuses `instead`."""

    value: Expr
    complaint: str
    element: int = -1
    instead: tuple[int, ...] = ()
    strict: bool = False


@dataclass
class Equations:
    """F, G and the margins of a regime. `words` say what its contacts and switches do."""

    flow: list[Expr]
    constraints: list[Expr] = field(default_factory=list)
    margins: list[Margin] = field(default_factory=list)
    words: list[str] = field(default_factory=list)


class Declaration:
    """What a model of one body declares, for one of its modes."""

    def __init__(self, scenario: Scenario, mode: str) -> None:
        (body,), self.scenario = scenario.bodies, scenario
        self.kind: Kind = body.kind
        self.mode = body.kind.modes[mode]
        self.states = [_real(state.name) for state in body.kind.states]
        self.speeds = [_real(s.name) for s in body.kind.inertia.speeds] if body.kind.inertia else []
        self._settings = _settings(self.mode, body.kind.memory)
        constant = {
            own.name for own in (*body.kind.memory, *body.kind.inputs)
        } - self._settings.keys()
        self._named = {name: body.initial.get(name, 0) for name in constant}
        if mode != (body.mode or next(iter(body.kind.modes))):
            self._settings |= _held_states(body.kind, mode)
        self._contacts = list(self._contact_elements())
        for element in reversed(self._contacts):
            (force, *others), name = element.forces, f"{element.name}.{element.role}"
            self._named[name] = _size(element.forces) if others else force
        rates = {state.name: rate for state, rate in self.mode.flow.items()}
        self.flow = [self.read(rates.get(state.name, 0)) for state in self.states]
        self.elements = [*self._contacts, *self._switch_elements(), *self._memory_elements()]
        self.forces = [force for element in self.elements for force in element.forces]

    def read(self, given: Expr) -> Expr:
        """An expression in one symbol for each name, in terms that SymPy can differentiate."""
        expr = sympy.sympify(given)
        expr = expr.replace(Select, lambda test, a, b: sympy.Piecewise((a, test > 0), (b, True)))
        expr = expr.replace(sympy.Heaviside, lambda a, *_: (1 + sympy.sign(a)) / 2)
        names = {s: sympy.S(self._named.get(s.name, _real(s.name))) for s in expr.free_symbols}
        return expr.xreplace(names)

    @cached_property
    def mass(self) -> dict[tuple[int, int], Expr]:
        """The entries of M."""
        inertia, place = self.kind.inertia, [self.states.index(speed) for speed in self.speeds]
        if inertia is None or not inertia.implicit:
            return {(i, i): sympy.S.One for i in range(len(self.states))}
        entries = {(place[i], place[j]): self.read(m) for (i, j), m in inertia.matrix.items()}
        return {(i, i): sympy.S.One for i in range(len(self.states)) if i not in place} | entries

    @cached_property
    def reported(self) -> dict[str, Expr]:
        """The forces by name, with each declared contact's whole friction under any law."""
        forces = {force.name: force for force in self.forces if not force.is_Dummy}
        for contact in declared_contacts(self.scenario):
            for part in ("normal", "friction"):
                force = self.kind.definitions.get(f"{contact.replace('-', '_')}.{part}", 0)
                if force != 0:
                    forces[f"{contact}.{part}"] = self.read(force)
        return forces

    def equations(self, statuses: tuple[int, ...]) -> Equations:
        own, closed = Equations(list(self.flow)), True
        for index, (element, status) in enumerate(zip(self.elements, statuses, strict=True)):
            if element.role == "normal":
                closed = status == CLOSED
                self._normal(own, index, closed)
            elif element.role == "switch":
                self._switch(own, index, status)
            elif element.role == "memory":
                self._memory(own, index, status)
            elif closed:
                self._friction(own, index, status)
            else:
                own.constraints += element.forces
        own.margins += self._guards(statuses)
        return own

    def _contact_elements(self) -> Iterator[Element]:
        contact: Contact
        for contact in self.scenario.model.contacts:
            opens = contact.load is None and contact.tie != "joint"
            gap, statuses = (self.read(contact.gap),), (OPEN, CLOSED) if opens else (CLOSED,)
            force = (_real(f"{contact.name}.normal"),)
            yield Element(contact.name, "normal", gap, force, statuses, contact)
            for law in contact.frictions:
                slip = tuple(map(self.read, law.slip))
                name = f"{contact.name}.{'friction' if law.role == 'sliding' else law.role}"
                names = [name] if len(slip) == 1 else [f"{name}_{k + 1}" for k in range(len(slip))]
                ways = (STUCK, FORWARDS, BACKWARDS) if len(slip) == 1 else (STUCK, FORWARDS)
                forces = tuple(map(_real, names))
                yield Element(contact.name, "friction", slip, forces, ways, contact, law)

    def _switch_elements(self) -> Iterator[Element]:
        """One for each surface across which the flow may jump. A law's own are not reported."""
        written = {
            own
            for rate in self.mode.flow.values()
            for part in sympy.S(rate).atoms(sympy.sign, sympy.Rel, sympy.Heaviside)
            for own in self.read(part).atoms(sympy.sign, sympy.Rel)
        }
        parts = {part for rate in self.flow for part in rate.atoms(sympy.sign, sympy.Rel)}
        surfaces: dict[Expr, dict[Expr, int]] = {}
        for part in sympy.ordered(parts):
            if isinstance(part, sympy.Eq | sympy.Ne) or part.free_symbols.isdisjoint(self.states):
                continue
            surface = part.gts - part.lts if part.is_Relational else part.args[0]
            side = -1 if surface.could_extract_minus_sign() else 1
            surfaces.setdefault(side * surface, {})[part] = side
        for surface, sides in surfaces.items():
            name, statuses = f"sign({surface})", (STUCK, FORWARDS, BACKWARDS)
            value = sympy.Dummy(real=True) if written.isdisjoint(sides) else _real(name)
            yield Element(name, "switch", (surface,), (value,), statuses, law=sides)

    def _memory_elements(self) -> Iterator[Element]:
        for name, resets in self._settings.items():
            statuses = tuple(dict.fromkeys((0, *resets)))
            yield Element(name, "memory", (sympy.S.Zero,), (sympy.Dummy(real=True),), statuses)

    def _push(self, own: Equations, velocity: Expr, force: Expr) -> None:
        """Add the generalised force whose power is `force` times `velocity`."""
        for speed in self.speeds:
            own.flow[self.states.index(speed)] += velocity.diff(speed) * force

    def _normal(self, own: Equations, index: int, closed: bool) -> None:
        element = self.elements[index]
        contact, (gap,), (force,) = element.contact, element.indicator, element.forces
        if contact.load is not None:
            own.constraints.append(force - self.read(contact.load))
        elif not closed:
            own.constraints.append(force)
            own.margins.append(Margin(gap, f"{element.name} closes", index, (CLOSED,)))
            own.words.append(f"{element.name} open")
        else:
            self._push(own, speed := self.read(contact.speed), force)
            own.constraints.append(speed if gap == 0 else gap)
            if contact.tie != "joint":
                own.margins.append(Margin(force, f"{element.name} opens", index, (OPEN,)))
                own.words += [f"{element.name} closed"] * (not contact.frictions)

    def _friction(self, own: Equations, index: int, status: int) -> None:
        element = self.elements[index]
        law: Friction = element.law
        slips, forces = element.indicator, element.forces
        name = element.name if law.role == "sliding" else f"{element.name} ({law.role})"
        normal, static = _real(f"{element.name}.normal"), self.read(law.static)
        for slip, force in zip(slips, forces, strict=True):
            self._push(own, slip, -force)
        own.words.append(f"{name} {'stuck' if status == STUCK else 'slipping'}")
        if status != STUCK:
            speed = status * slips[0] if len(slips) == 1 else _size(slips)
            directions = [status] if len(slips) == 1 else [slip / speed for slip in slips]
            limit = self.read(law.kinetic) * normal
            own.constraints += [f - limit * d for f, d in zip(forces, directions, strict=True)]
            instead = (STUCK, -status) if len(slips) == 1 else (STUCK,)
            own.margins.append(Margin(speed, f"{name} stops slipping", index, instead, True))
            return
        own.constraints += slips
        if len(slips) > 1:
            room = (static * normal) ** 2 - sympy.Add(*(force**2 for force in forces))
            own.margins.append(Margin(room, f"{name} slips", index, (FORWARDS,)))
            return
        for way in (FORWARDS, BACKWARDS):
            nudged = {u: u + way * _NUDGE * slips[0].diff(u) for u in self.speeds}
            room = static.xreplace(nudged) * normal - way * forces[0]
            own.margins.append(Margin(room, f"{name} slips", index, (way,)))

    def _switch(self, own: Equations, index: int, status: int) -> None:
        """On its surface, a sign has a holding value, and a choice is Filippov's mixture."""
        element = self.elements[index]
        (surface,), (value,), sides = element.indicator, element.forces, element.law

        def on(rate: Expr, way: int) -> Expr:
            return rate.xreplace(
                {p: sympy.S(s == way) for p, s in sides.items() if p.is_Relational}
            )

        signs = {part: side * value for part, side in sides.items() if not part.is_Relational}
        for row, rate in enumerate(own.flow):
            above, below = (on(rate, status or way).xreplace(signs) for way in (1, -1))
            mixed = ((1 + value) * above + (1 - value) * below) / 2
            own.flow[row] = above if above == below else mixed
        if status == STUCK:
            own.constraints.append(surface)
            own.words += [f"{surface} held at zero"] * (not value.is_Dummy)
            complaint = f"{surface} leaves zero"
            own.margins += [Margin(1 - way * value, complaint, index, (way,)) for way in (1, -1)]
        else:
            own.constraints.append(value - status)
            side = "above" if status > 0 else "below"
            own.words += [f"{surface} {side} zero"] * (not value.is_Dummy)
            complaint = f"{surface} reaches zero"
            own.margins.append(Margin(status * surface, complaint, index, (STUCK, -status), True))

    def _memory(self, own: Equations, index: int, status: int) -> None:
        """A state that is reset with the memory stays so, as a Jenkins spring does at its limit."""
        element = self.elements[index]
        (force,), reset = element.forces, self._settings[element.name].get(status, {})
        own.flow = [rate.xreplace({_real(element.name): sympy.S(status)}) for rate in own.flow]
        own.words += [f"{element.name} = {status}"] * (len(element.statuses) > 1)
        own.constraints.append(force)
        for state, value in reset.items():
            if (state := _real(state.name)) in self.states:
                own.flow[self.states.index(state)] += force
                own.constraints[-1] = state - self.read(value)

    def _guards(self, statuses: tuple[int, ...]) -> Iterator[Margin]:
        """A state is not steady beyond the guard of a transition that would change it."""
        places = {own.name: i for i, own in enumerate(self.elements) if own.role == "memory"}
        memory = {_real(name): sympy.S(statuses[i]) for name, i in places.items()}
        for transition in self.mode.transitions:
            leaves = transition.to and self.kind.modes[transition.to] is not self.mode
            if (leaves or transition.reset) and not isinstance(transition, Timed):
                guard, condition = self.read(transition.guard), self.read(transition.condition)
                room = -transition.direction * guard if transition.direction else sympy.Abs(guard)
                room = sympy.Piecewise((room, condition), (1, True)).xreplace(memory)
                margin = Margin(room, f"the event {transition.name} happens")
                for symbol, value in transition.reset.items():
                    if symbol.name in places:
                        margin = replace(margin, element=places[symbol.name], instead=(int(value),))
                yield margin


def _settings(mode: Mode, memory: tuple[Symbol, ...]) -> dict[str, dict[int, Assignments]]:
    """For each memory that transitions set to whole numbers, the reset that sets each."""
    resets = [own.reset for own in mode.transitions if not isinstance(own, Timed)]
    values = {own: [(reset[own], reset) for reset in resets if own in reset] for own in memory}
    return {
        symbol.name: {int(value): reset for value, reset in pairs}
        for symbol, pairs in values.items()
        if pairs and all(sympy.S(value).is_Integer for value, _ in pairs)
    }


def _held_states(kind: Kind, name: str) -> dict[str, dict[int, Assignments]]:
    """Like `_settings`, for each state that a mode keeps at what every way into it has set."""
    mode, others = kind.modes[name], [own for key, own in kind.modes.items() if key != name]
    ways = [way for own in others for way in (*own.transitions, own.zeno) if way and way.to == name]
    held: dict[str, dict[int, Assignments]] = {}
    for state in kind.states:
        values = {sympy.S({**way.reset, **mode.entry}.get(state, state)) for way in ways}
        if (
            mode.flow.get(state, 0) == 0
            and len(values) == 1
            and not (value := values.pop()).has(TIME, *kind.states)
        ):
            held[f"held {state.name}"] = {0: {state: value}}
    return held


def check_supported(scenario: Scenario) -> None:
    model = scenario.model
    if model.contacts and not model.declared:
        raise ScenarioError(
            f"{scenario.name}: steady states are found for equations and Lagrangians, and not for "
            f"the built-in model {model.name}; run it until it settles, or write its equations."
        )
    if len(scenario.bodies) > 1 or scenario.links:
        raise ScenarioError(
            f"{scenario.name}: steady states are not found for several bodies, as in a [chain]; "
            "write all their coordinates in one Lagrangian, or run it until it settles."
        )


def _real(name: str) -> Symbol:
    return sympy.Symbol(name, real=True)


def _size(vector: tuple[Expr, ...]) -> Expr:
    return sympy.sqrt(sympy.Add(*(part**2 for part in vector)))
