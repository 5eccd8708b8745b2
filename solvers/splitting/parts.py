"""Finds the parts of a body: the smallest sets of its states that only smooth forces join."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import sympy

from ...core.model import Contact, Expr, Kind, Mode, Symbol, Transition, contact_force
from ..codegen.pulses import arguments
from ..codegen.switches import Switches, moving_names, parts_of
from ..runtime.contacts import series_in


@dataclass(eq=False)
class Part:
    """A share of a body, under the body's own names.

    Attributes
    ----------
    terms
        For this part and each that acts on it, the terms that it adds to each state's flow.
    """

    states: list[Symbol] = field(default_factory=list)
    memory: list[Symbol] = field(default_factory=list)
    contacts: list[Contact] = field(default_factory=list)
    transitions: list[Transition] = field(default_factory=list)
    masses: dict[tuple[Symbol, Symbol], Expr] = field(default_factory=dict)
    terms: dict["Part", dict[Symbol, list[Expr]]] = field(default_factory=dict)

    def flow_from(self, source: "Part") -> tuple[Expr, ...]:
        """What `source` adds to the flow of each state; None for nothing."""
        terms = self.terms.get(source, {})
        return tuple(sympy.Add(*terms[s]) if s in terms else None for s in self.states)


def parts_of_body(kind: Kind, mode: Mode, contacts: Iterable[Contact]) -> list[Part]:
    """In the order of their first states. The kind has an inertia, and moves in this one mode."""
    assert kind.inertia
    ties, speeds = _Ties(kind, contacts), kind.inertia.speeds
    masses = {(speeds[i], speeds[j]): entry for (i, j), entry in kind.inertia.matrix.items()}
    for pair, entry in masses.items():
        ties.tie(*pair, entry)
    for coordinate, rate in kind.inertia.kinematics.items():
        ties.tie(coordinate, rate)
    touching = {
        contact: ties.tie(*_forces(contact), *_in_contact(contact)) for contact in ties.contacts
    }
    watching = [ties.tie(*_in_transition(transition)) for transition in mode.transitions]
    terms = [(s, term) for s, rate in mode.flow.items() for term in ties.terms(s, sympy.S(rate))]

    parts: dict[str, Part] = defaultdict(Part)
    for state in kind.states:
        parts[ties.root(state.name)].states.append(state)
    for symbol in kind.memory:
        parts[ties.root(symbol.name)].memory.append(symbol)
    for contact, name in touching.items():
        parts[ties.root(name)].contacts.append(contact)
    for transition, name in zip(mode.transitions, watching, strict=True):
        parts[ties.root(name)].transitions.append(transition)
    for pair, entry in masses.items():
        parts[ties.root(pair[0].name)].masses[pair] = entry
    for state, term in terms:
        own = ties.root(state.name)
        (source,) = ties.others(state, term) or {own}
        parts[own].terms.setdefault(parts[source], {}).setdefault(state, []).append(term)
    return list(parts.values())


class _Ties:
    """Sets of names of states, of memory and of contacts' forces, which grow together."""

    def __init__(self, kind: Kind, contacts: Iterable[Contact]) -> None:
        from scipy.cluster.hierarchy import DisjointSet  # slow to import, and few models get here

        self.contacts = list(contacts)
        self._forces = {force.name for contact in self.contacts for force in _forces(contact)}
        self._first, self._moving = kind.states[0].name, moving_names(kind)
        self._sets = DisjointSet([*(s.name for s in (*kind.states, *kind.memory)), *self._forces])

    def root(self, name: str) -> str:
        return str(self._sets[name])

    def tie(self, *exprs: Expr) -> str:
        """Join all that these name; one of those names, or else that of the first state."""
        first, *rest = sorted(self._names(*exprs)) or [self._first]
        for name in rest:
            self._sets.merge(first, name)
        return first

    def others(self, state: Symbol, term: Expr) -> set[str]:
        return {*map(self.root, self._names(term))} - {self.root(state.name)}

    def terms(self, state: Symbol, rate: Expr) -> Iterator[Expr]:
        """The terms of a state's flow. One that no link can carry ties all that it names."""
        for term in sympy.Add.make_args(rate):
            others = self.others(state, term)
            if not others or (len(others) == 1 and self._is_smooth(term)):
                yield term
                continue
            factors = sympy.Mul.make_args(term)
            sum_, *more = (factor for factor in factors if self.others(state, factor))
            if sum_.is_Add and not more:
                rest = sympy.Mul(*(factor for factor in factors if factor is not sum_))
                for inner in sum_.args:
                    yield from self.terms(state, rest * inner)
            else:
                self.tie(state, term)
                yield term

    def _is_smooth(self, term: Expr) -> bool:
        """Only a body's own terms are watched for switches, pulses and roots of zero."""
        switches = Switches(self._moving)
        switches.smooth(term)
        roots = any(part.is_Pow and not part.exp.is_integer for part in parts_of([term]))
        pulses = any(not argument.sampled_only for argument in arguments([term]))
        return not (switches.found or roots or pulses or self._names(term) & self._forces)

    def _names(self, *exprs: Expr) -> set[str]:
        return {part.name for part in parts_of(exprs) if part.is_Symbol and part.name in self._sets}


def _forces(contact: Contact) -> tuple[Symbol, Symbol]:
    return contact_force(contact.name, "normal"), contact_force(contact.name, "friction")


def _in_contact(contact: Contact) -> Iterator[Expr]:
    yield from (*series_in(contact), contact.restitution, contact.condition, *contact.extents)
    yield from (contact.settle_speed, contact.stick_speed)
    for friction in contact.frictions:
        yield from (friction.in_impact, friction.restitution)


def _in_transition(transition: Transition) -> Iterator[Expr]:
    yield from (transition.guard, transition.condition, *transition.reset)
    yield from transition.reset.values()
