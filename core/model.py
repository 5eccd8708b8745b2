"""The model language: kinds of body, their modes, and what acts between them.

A model is physics alone; a `Scenario` says which bodies exist and how they start. Symbols are
matched by name, whatever their assumptions, and ``t`` is time.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from math import inf
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import sympy

if TYPE_CHECKING:
    from .mechanism import Mechanism

Expr: TypeAlias = Any
"""A SymPy expression or condition, or a plain number."""

Symbol: TypeAlias = Any
Assignments: TypeAlias = Mapping[Symbol, Expr]
"""Right-hand sides all use the values from before; symbols left out keep their value."""

TIME = sympy.Symbol("t", real=True)

PRESSED = sympy.Symbol("contact.pressed", real=True)
"""1 while a sustained contact bears on the body, else 0."""

NORMAL = sympy.Symbol("contact.normal", real=True)
"""The size of the normal force in `Contact.load`, and of the impulse in `Contact.kick`."""

OTHER = "other."


def time_unit(units: Mapping[str, str]) -> str:
    """The unit given for ``t``; else seconds, unless no unit at all is given."""
    return units.get(TIME.name, "s" if any(units.values()) else "")


def other(symbol: Symbol) -> Symbol:
    """A state, input or memory of the second body in a contact or coupling."""
    return sympy.Symbol(OTHER + symbol.name, real=True)


@dataclass(frozen=True)
class Parameter:
    """A constant of the model. It stays symbolic, so a new value compiles nothing.

    The valid range includes both ends, except that `positive` excludes zero. `friction` marks the
    coefficients that a sensitivity study takes by default.
    """

    name: str
    default: float
    unit: str = ""
    meaning: str = ""
    low: float = -inf
    high: float = inf
    positive: bool = False
    friction: bool = False

    @property
    def symbol(self) -> Symbol:
        return sympy.Symbol(self.name, real=True)


@dataclass(frozen=True)
class Transition:
    """What happens when `guard` crosses zero.

    Attributes
    ----------
    direction
        +1 fires from negative to positive, -1 the reverse, 0 both.
    to
        The next mode. With None, `Kind.choices` decide from the state after the reset; a kind
        without choices stays in its mode.
    condition
        Evaluated before the reset. If false, the crossing is ignored.
    eager
        Fire also whenever the guard is found beyond zero, as after a jump in a force.
    if_past
        Fire also if the guard is already past zero at the start, on entering the mode, or after
        another transition's reset. Without it, such a transition is skipped with a warning.
    silent
        Leave no event in the record: for bookkeeping that is no physical event.
    """

    name: str
    guard: Expr
    direction: Literal[-1, 0, 1]
    to: str | None = None
    reset: Assignments = field(default_factory=dict)
    condition: Expr = True
    eager: bool = False
    silent: bool = False
    if_past: bool = False


@dataclass(frozen=True)
class Timed(Transition):
    """A transition whose guard is the time since it was due. One before the start never fires."""


@dataclass(frozen=True)
class Zeno:
    """Where a body goes when its events accumulate, or hand over for ever at one instant."""

    to: str
    reset: Assignments = field(default_factory=dict)


@dataclass(frozen=True)
class Mode:
    """One smooth phase of a body's motion.

    Attributes
    ----------
    flow
        The rate of each state; states left out are constant.
    entry
        Applied at the start, and after each transition or impact that leads to this mode.
    at_rest
        The run ends, with the status ``at_rest``, once every body is in such a mode.
    ending
        Entering the mode ends the run, with this status.
    failure
        Entering the mode raises a `SolverError` with this explanation.
    """

    flow: Assignments = field(default_factory=dict)
    transitions: tuple[Transition, ...] = ()
    entry: Assignments = field(default_factory=dict)
    zeno: Zeno | None = None
    at_rest: bool = False
    ending: str | None = None
    failure: str | None = None


class LazyModes(Mapping[str, Mode]):
    """Modes derived when a run first enters them. Iteration gives those made so far."""

    def __init__(self, make: Callable[[str], Mode]) -> None:
        self._make = make
        self._made: dict[str, Mode] = {}

    def __getitem__(self, name: str) -> Mode:
        if name not in self._made:
            self._made[name] = self._make(name)
        return self._made[name]

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._made))

    def __len__(self) -> int:
        return len(self._made)


@dataclass(frozen=True, eq=False)
class Kind:
    """A kind of body. Code is generated once for each, however many bodies there are.

    Attributes
    ----------
    states
        What is integrated and reported.
    memory
        Unreported values that only resets and entries change, such as a slip direction, or that
        never change, such as this body's mass. They start at zero unless the body gives them.
    inputs
        Loads, summed over the body's couplings and sustained contacts. Flows must be affine in
        those that a sustained contact supplies.
    choices
        Pairs of condition and mode. The first that holds gives the mode at the start, after an
        impact, when `PRESSED` changes, and after a transition with no target. The last is the
        fallback.
    quantities
        Named expressions such as ``energy``; a system's value is the sum over bodies and links.
    extent
        Two coordinates of the centre, and a radius that depends on parameters and constant memory
        alone. Bodies whose discs are apart are never tested for contact with each other.
    shared
        So many transitions at the end of every mode are the same ones. A change of mode then
        neither drops one that is due, nor fires one again for the same crossing.
    """

    name: str
    states: tuple[Symbol, ...]
    modes: Mapping[str, Mode]
    memory: tuple[Symbol, ...] = ()
    inputs: tuple[Symbol, ...] = ()
    choices: tuple[tuple[Expr, str], ...] = ()
    units: Mapping[str, str] = field(default_factory=dict)
    quantities: Mapping[str, Expr] = field(default_factory=dict)
    extent: tuple[Symbol, Symbol, Expr] | None = None
    shared: int = 0


@dataclass(frozen=True)
class Process:
    """An impact that is itself a hybrid ODE, in a fast variable that takes no time.

    `start` sets the states and memory of `kind` from the bodies. The process runs, with ``t`` as
    its own variable from zero, until it enters a mode with an `ending`. `finish` then sets the
    bodies' states, from their own symbols and those of `kind`, which must have other names.
    """

    kind: Kind
    start: Assignments
    finish: Assignments


@dataclass(frozen=True, eq=False)
class Contact:
    """A one-sided contact of each body of a kind with a fixed obstacle, or of each pair of bodies.

    Expressions name the second body's symbols with `other`. Several contacts may share a name.

    Attributes
    ----------
    name
        The name of the impact's event.
    gap
        The distance from touching, in metres near zero. A polynomial is fastest.
    speed
        The rate of `gap` at the moment of touching, from the states alone.
    impact
        The states after an impact on this contact alone.
    kick
        The *change* of the states under a frictionless normal impulse `NORMAL`. It stops impacts
        slower than `settle_speed`.
    load
        What a sustained normal force `NORMAL` adds to the bodies' inputs; linear in `NORMAL`.
        Without it, bodies that stay pressed together raise a `SolverError`.
    condition
        The contact exists only while this holds.
    slack
        Gaps within this of zero count as touching.
    ordered
        Between bodies of one kind, test both (a, b) and (b, a): a corner against a side.
    overlap
        The complaint about a start inside the contact; ``{0}`` and ``{1}`` are the bodies.
    """

    name: str
    kinds: tuple[Kind] | tuple[Kind, Kind]
    gap: Expr
    speed: Expr
    impact: Assignments | Process
    kick: Assignments
    load: Assignments = field(default_factory=dict)
    settle_speed: Expr = 0
    condition: Expr = True
    slack: float = 1e-9
    ordered: bool = False
    overlap: str = "{0} starts inside {1}"


@dataclass(frozen=True, eq=False)
class Coupling:
    """A kind of smooth force between two bodies, such as a spring. Each `Link` is one of them.

    `load` adds to the inputs of the first body and, through `other`, of the second. `constants`
    are the symbols whose values each link gives.
    """

    name: str
    kinds: tuple[Kind, Kind]
    load: Assignments
    constants: tuple[Symbol, ...] = ()
    quantities: Mapping[str, Expr] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Model:
    """The physics of a system. Compiled code is kept per `Model` object, so build each once.

    `invariants` names the quantities that the exact motion conserves when nothing dissipates.
    `mechanism` is the form that time stepping needs, if the model was declared with contacts.
    """

    name: str
    kinds: tuple[Kind, ...]
    parameters: tuple[Parameter, ...] = ()
    contacts: tuple[Contact, ...] = ()
    couplings: tuple[Coupling, ...] = ()
    invariants: tuple[str, ...] = ()
    mechanism: "Mechanism | None" = None

    @property
    def time_unit(self) -> str:
        """The unit in which this model counts time; empty if it does not say."""
        return time_unit({name: unit for kind in self.kinds for name, unit in kind.units.items()})
