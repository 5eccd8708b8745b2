"""What a law of friction is given, what it returns, and how it gets its name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from inspect import signature
from typing import Any

import sympy

from ...core.errors import ScenarioError, suggestion
from ...core.functions import Select
from ...core.model import Assignments, Expr, Symbol, Transition
from ...core.tables import brief

COULOMB = "coulomb"


@dataclass(frozen=True)
class Interface:
    """What a law of friction knows of its contact.

    Attributes
    ----------
    slip
        A signed number, or in a plane a column of two.
    normal
        The normal force N.
    friction
        The coefficient, with Stribeck's curve if the contact gives a `stribeck_speed`.
    constants
        The symbols that keep their value through a run.
    rates
        The symbols that `rate` has given out, each with the expression whose rate it is.
    """

    name: str
    slip: Expr
    normal: Expr
    friction: Expr
    constants: frozenset[Symbol] = frozenset()
    rates: dict[Symbol, Expr] = field(default_factory=dict)

    @property
    def speed(self) -> Expr:
        """The size of the slip."""
        return size_of(self.slip)

    @property
    def limit(self) -> Expr:
        """The force of steady sliding, g."""
        return self.normal * self.friction

    def state(self, word: str) -> Symbol:
        """The state ``NAME_word``."""
        return sympy.Symbol(f"{self.name}_{word}".replace("-", "_"), real=True)

    def vector(self, word: str) -> Expr:
        """A state with the slip's shape: in a plane ``NAME_word1`` and ``NAME_word2``."""
        if not self.slip.is_Matrix:
            return self.state(word)
        return sympy.ImmutableMatrix([self.state(f"{word}{i}") for i in (1, 2)])

    def varies(self, expr: Expr) -> bool:
        """Whether `expr` can change in a run."""
        return not expr.free_symbols <= self.constants

    def rate(self, expr: Expr) -> Expr:
        """The derivative of `expr` along the motion; for flows and guards, not for the force."""
        if not self.varies(expr):
            return sympy.S.Zero
        symbol = sympy.Symbol(f"{self.name}.rate{len(self.rates)}", real=True)
        self.rates[symbol] = expr
        return symbol


@dataclass(frozen=True)
class Response:
    """What a law of friction returns.

    Attributes
    ----------
    force
        With the shape of the slip, and the sign of the slip that it resists.
    flow
        The rate of each of the law's states.
    start
        Where they start, if not at 0.
    memory, transitions
        Unreported values that start at 0, and the events that change them or the states.
    """

    force: Expr
    flow: Assignments = field(default_factory=dict)
    start: Assignments = field(default_factory=dict)
    memory: tuple[Symbol, ...] = ()
    transitions: tuple[Transition, ...] = ()


Equations = Callable[..., Response]


@dataclass(frozen=True)
class Law:
    """A law by the name of its function. See `friction_law`."""

    equations: Equations
    positive: tuple[str, ...]
    non_negative: tuple[str, ...]
    planar: bool
    stribeck: bool
    unloads: bool
    needs_friction: bool

    @property
    def keys(self) -> Mapping[str, Any]:
        """Its keys, each with its default, or with None if it must be given."""
        _, *keys = signature(self.equations).parameters.values()
        return {key.name: None if key.default is key.empty else key.default for key in keys}


LAWS: dict[str, Law] = {}


def friction_law(
    *,
    positive: tuple[str, ...] = (),
    non_negative: tuple[str, ...] = (),
    planar: bool = False,
    stribeck: bool = True,
    unloads: bool = False,
    needs_friction: bool = False,
) -> Callable[[Equations], Equations]:
    """Make a function a law of friction, which any declared contact can then name as its ``law``.

    The function takes an `Interface` and returns a `Response`. Its further arguments are the
    law's keys.

    Parameters
    ----------
    positive, non_negative
        The keys that must be above 0, and those that must not be below.
    planar
        Whether the law takes a slip of two components.
    stribeck
        Whether it takes `static_friction` and `stribeck_speed`.
    unloads
        Whether it sees to a normal force of 0, and to a negative load, itself. Otherwise its force
        is then 0, and its states wait at their start.
    needs_friction
        Whether the same holds while the coefficient of friction is 0.

    Notes
    -----
    The ``Interface`` has:

    ``slip``, ``speed``
        The slip, and its size
    ``normal``, ``friction``, ``limit``
        N, the coefficient with Stribeck's curve, and their product g
    ``state(word)``, ``vector(word)``
        The state ``NAME_word``; and the same with the shape of the slip
    ``rate(expr)``
        The derivative of an expression along the motion, for flows and guards
    """

    def register(equations: Equations) -> Equations:
        traits = planar, stribeck, unloads, needs_friction
        LAWS[equations.__name__] = Law(equations, positive, non_negative, *traits)
        return equations

    return register


def find_law(name: Any, place: str) -> Law:
    """A law that is defined, or that an installed package offers."""
    if str(name) not in LAWS:
        for offer in entry_points(group="stickslip.friction_laws", name=str(name)):
            offer.load()
    if str(name) not in LAWS:
        hint = suggestion(str(name), [COULOMB, *LAWS])
        raise ScenarioError(f"{place} cannot be {brief(name)}. {hint}")
    return LAWS[str(name)]


def size_of(vector: Expr) -> Expr:
    """The length of a column, or the absolute value of a number."""
    if vector.is_Matrix:
        return sympy.sqrt(vector.dot(vector))
    return abs(vector) if vector.is_number else sympy.Abs(vector, evaluate=False)


def if_positive(test: Expr, value: Expr) -> Expr:
    """`value` where `test` is above 0, and 0 elsewhere, even if `value` is not finite there."""
    if value.is_Matrix:
        return value.applyfunc(lambda part: if_positive(test, part))
    if test.is_number:
        return value if test > 0 else sympy.S.Zero
    return value if value == 0 else Select(test, value, 0)
