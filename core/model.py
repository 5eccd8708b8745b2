"""The model language: kinds of body, their modes, and what acts between them.

A model is physics alone; a `Scenario` says which bodies exist and how they start. Symbols are
matched by name, whatever their assumptions, and ``t`` is time.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import inf
from typing import Any, Literal, TypeAlias

import sympy

Expr: TypeAlias = Any
"""A SymPy expression or condition, or a plain number."""

Symbol: TypeAlias = Any
Assignments: TypeAlias = Mapping[Symbol, Expr]
"""Right-hand sides all use the values from before; symbols left out keep their value."""

TIME = sympy.Symbol("t", real=True)

PRESSED = sympy.Symbol("contact.pressed", real=True)
"""1 while a sustained contact bears on the body, else 0."""

SLIDES = sympy.Symbol("contact.slides", real=True)
"""In a coefficient of a contact's other frictions: 1 while its first is slipping, else 0."""

OTHER = "other."

TYPED = 1e-9
"""By this share of its size, a value that a user has typed may miss what it stands for."""


def time_unit(units: Mapping[str, str]) -> str:
    """The unit given for ``t``; else seconds, unless no unit at all is given."""
    return units.get(TIME.name, "s" if any(units.values()) else "")


def contact_force(contact: str, part: Literal["normal", "friction"]) -> Symbol:
    """A force of a declared contact, as the body's flows and transitions read it; 0 while open.

    Friction with one component has the sign of the slip that it resists. In a plane it is a size.
    """
    return sympy.Symbol(f"{contact}.{part}", real=True)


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


CONTACT_STIFFNESS = Parameter(
    "contact_stiffness", 8e8, "N/m^1.5", "of the springs under impacts = hertz", positive=True
)

Impacts: TypeAlias = Literal["together", "in-turn", "hertz"]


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
    waits
        Skip it without that warning, as SciPy's events are.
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
    waits: bool = False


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
    fixed
        No contact can move the body.
    shown_as
        The name that results give, if several modes share one.
    """

    flow: Assignments = field(default_factory=dict)
    transitions: tuple[Transition, ...] = ()
    entry: Assignments = field(default_factory=dict)
    zeno: Zeno | None = None
    at_rest: bool = False
    ending: str | None = None
    failure: str | None = None
    fixed: bool = False
    shown_as: str | None = None


@dataclass(frozen=True)
class Inertia:
    """The speeds of a body on which contacts can push, and its mass matrix.

    Attributes
    ----------
    matrix
        The entries that are not zero, by the places of their speeds.
    kinematics
        The rate of each coordinate.
    implicit
        The modes' flows give the force on each speed, and not its rate. The matrix is then solved
        as the run goes, and never inverted in symbols.
    """

    speeds: tuple[Symbol, ...]
    matrix: Mapping[tuple[int, int], Expr]
    kinematics: Assignments
    implicit: bool = False

    @classmethod
    def diagonal(cls, masses: Assignments, kinematics: Assignments) -> "Inertia":
        """From the mass or the moment of inertia of each speed."""
        return cls(tuple(masses), {(i, i): m for i, m in enumerate(masses.values())}, kinematics)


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
        Loads, summed over the body's couplings.
    choices
        Pairs of condition and mode. The first that holds gives the mode at the start, after an
        impact, when `PRESSED` changes, and after a transition with no target. The last
        is the fallback.
    quantities
        Named expressions such as ``energy``; a system's value is the sum over bodies and links.
    definitions
        Further names that outputs and fits may use, and that are not reported.
    extent
        Two coordinates of the centre, and a radius that depends on parameters and constant memory
        alone. Bodies whose discs are apart are never tested for contact with each other.
    shared
        So many transitions at the end of every mode are the same ones. A change of mode then
        neither drops one that is due, nor fires one again for the same crossing.
    inertia
        Needed for contacts, whose forces the flows leave out.
    orientation
        For a solid in space, whose `extent` is a sphere about three states in a row: the first
        state of its quaternion.
    rests
        A body that contacts keep motionless counts as at rest.
    typical_speed
        Of a body with an `extent`, such as that of a fall through its own size. Its contacts judge
        what is slow by this, until it has moved faster.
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
    inertia: Inertia | None = None
    orientation: Symbol | None = None
    rests: bool = False
    typical_speed: Expr = 0
    definitions: Mapping[str, Expr] = field(default_factory=dict)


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


@dataclass(frozen=True)
class Friction:
    """Coulomb's law for one relative motion in a contact: a force in a disc, against the `slip`.

    Attributes
    ----------
    slip
        One to three components, each linear in the bodies' speeds.
    kinetic, static
        The largest force per unit of normal force, while slipping and while stuck.
    in_impact
        The same for impulses, if it differs.
    restitution
        In an impact, friction opposes the slip after it plus this share of the slip before.
    """

    slip: tuple[Expr, ...]
    kinetic: Expr
    static: Expr
    role: Literal["sliding", "rolling", "spinning"] = "sliding"
    in_impact: Expr = None
    restitution: Expr = 0


@dataclass(frozen=True)
class Family:
    """A sort of feature of which a body has several, such as corners, told apart by `constants`."""

    name: str
    constants: tuple[Symbol, ...]


@dataclass(frozen=True, eq=False)
class Contact:
    """A contact of each body of a kind with a fixed obstacle, or of each pair of bodies.

    It only declares: whether it is open, stuck or slipping is decided as a run goes. Expressions
    name the second body's symbols with `other`. Several contacts may share a name.

    Attributes
    ----------
    name
        Starts the names of its events, such as ``floor_hit``.
    gap
        The distance from touching, a length near zero. A polynomial is fastest.
    speed
        The rate of `gap` at the moment of touching, linear in the bodies' speeds.
    restitution
        Newton's ratio of the speeds after and before an impact.
    impact
        A law in place of Newton's and Coulomb's: the states after an impact on this contact alone.
    tie
        ``glued`` holds in every way once it has touched. A ``joint`` always holds, and can pull.
        ``apart`` only refuses a start at which its gap is negative.
    load
        The normal force of a contact that is always closed, such as a brake. It has no gap.
    settle_speed
        Slower impacts do not rebound. With 0, that is `settle_share` of the contact's own scale of
        speed: the most that the speeds in it have changed so far.
    stick_speed
        A slower slip counts as none, and a contact that parts more slowly may close. With 0,
        that is `stick_share` of the same scale.
    condition, extents
        The contact exists only while the condition holds, and no extent is negative. Only events
        change a condition, whereas extents are watched. They are lengths too.
    features
        For each body, the family of which each member has this contact.
    distance
        With `features`: a lower bound on how far their points must move before they can touch.
    implied
        The body's own modes stand for this contact, unless the body is `PRESSED`.
    ordered
        Between bodies of one kind, test both (a, b) and (b, a): a corner against a side.
    overlap
        The complaint about a start inside the contact; ``{0}`` and ``{1}`` are the bodies.
    place
        For pictures: the point of contact, and the direction of the force in each of its first
        rows: the normal, and each slip.
    caveat
        Where the contact is a poor model while it slips: an expression that is then positive,
        and the sentence with which a run warns of it.
    """

    name: str
    kinds: tuple[Kind] | tuple[Kind, Kind]
    gap: Expr = 0
    speed: Expr = 0
    frictions: tuple[Friction, ...] = ()
    restitution: Expr = 0
    impact: Assignments | Process | None = None
    tie: Literal["one-sided", "glued", "joint", "apart"] = "one-sided"
    load: Expr = None
    settle_speed: Expr = 0
    stick_speed: Expr = 0
    settle_share: float = 5e-4
    stick_share: float = 1e-5
    condition: Expr = True
    extents: tuple[Expr, ...] = ()
    features: tuple[Family, ...] = ()
    distance: Expr = 0
    implied: bool = False
    ordered: bool = False
    overlap: str = "{0} starts inside {1}"
    place: tuple[tuple[Expr, ...], ...] = ()
    caveat: tuple[Expr, str] | None = None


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

    Attributes
    ----------
    impacts
        How a blow passes through touching bodies. ``hertz`` needs `CONTACT_STIFFNESS`.
    settled
        The contacts that touch at the start are closed without events.
    declared
        A user declared the contacts, each on one body. Modes are named after them, and where the
        laws of contact have no answer that is reported, and not mended.
    """

    name: str
    kinds: tuple[Kind, ...]
    parameters: tuple[Parameter, ...] = ()
    contacts: tuple[Contact, ...] = ()
    couplings: tuple[Coupling, ...] = ()
    invariants: tuple[str, ...] = ()
    impacts: Impacts = "in-turn"
    settled: bool = False
    declared: bool = False

    @property
    def irreversible(self) -> str | None:
        """What it has that means nothing against the flow of time."""
        transitions = (t for kind in self.kinds for m in kind.modes.values() for t in m.transitions)
        timed = any(isinstance(transition, Timed) for transition in transitions)
        return "contacts" if self.contacts else "timed events" if timed else None

    @property
    def time_unit(self) -> str:
        """The unit in which this model counts time; empty if it does not say."""
        return time_unit({name: unit for kind in self.kinds for name, unit in kind.units.items()})
