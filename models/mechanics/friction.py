"""From a contact's law of friction to forces, states and events of its mechanism."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import sympy

from ...core.errors import ScenarioError, suggestion
from ...core.functions import Select
from ...core.model import Assignments, Expr, Symbol, Transition, contact_force
from ..friction import LAWS, Interface, Law, Response, find_law
from ..friction.law import COULOMB, if_positive, size_of
from ..friction.stribeck import stribeck
from .calculus import derivative_along, symbols_in
from .geometry import Placed
from .touch import KEYS, Touch

PARTS = ("normal", "slip", "friction")
"""What expressions may name of a contact, as in ``pad.slip``."""


@dataclass(frozen=True)
class Rubbing:
    """The friction of one contact, in terms of the mechanism.

    Attributes
    ----------
    response
        All that the solver does not see to, with a column for the force.
    signals
        What the contact's `PARTS` stand for. `supplied` marks a force that the solver finds.
    rates
        As in `Interface`.
    """

    touch: Touch
    response: Response
    signals: Assignments
    rates: Assignments

    @property
    def coefficients(self) -> list[Expr]:
        touch = self.touch
        own = touch.friction, touch.static_friction, touch.stribeck_speed, touch.viscous
        return [x for x in (*own, touch.rolling_arm, *touch.constants.values()) if x is not None]

    def forces(self, speeds: tuple[Symbol, ...]) -> Iterator[tuple[Symbol, Expr]]:
        """By virtual work, the generalised force on each speed on which the slip depends."""
        for slip, force in zip(self.touch.slip or (), self.response.force, strict=False):
            for speed in (u for u in speeds if force != 0 and u in symbols_in(slip)):
                yield speed, -force * derivative_along(slip, {speed: 1})


def signal(name: str, part: str) -> Symbol:
    """The name by which expressions ask for one of the `PARTS` of a contact."""
    return sympy.Symbol(f"{name}.{part}".replace("-", "_"), real=True)


def parts_of(touch: Touch) -> tuple[str, ...]:
    """Its `PARTS`; at a point, also the vector of the friction that the solver does not see to."""
    drags = touch.point is not None and (touch.law != COULOMB or touch.viscous is not None)
    return (
        *PARTS,
        *(f"drag.{axis}" for axis in "xyz"[: len(_listed(touch.point)) if drags else 0]),
    )


class supplied(sympy.Function):  # type: ignore[misc]
    """Stands around the name of a force that the solver finds, while users' names are replaced."""

    is_real = True


def law_of(touch: Touch) -> Law | None:
    """Its law, if its keys are right for that. Coulomb's law is None."""
    place = f"contacts.{touch.name}"
    law = None if touch.law == COULOMB else find_law(touch.law, f"{place}.law")
    keys = law.keys if law else {}
    curve = ("static_friction", "stribeck_speed") if law and not law.stribeck else ()
    for key in (*touch.constants, *(key for key in curve if getattr(touch, key) is not None)):
        if key not in keys:
            owners = [name for name, other in LAWS.items() if key in other.keys]
            hint = suggestion(key, [*keys, *KEYS])
            hint = f'Remove it, or set law = "{owners[0]}".' if owners else hint
            hint = "Remove it." if key in curve else hint
            raise ScenarioError(f"{place}.{key} is not a key under the law {touch.law}. {hint}")
    for key in (key for key, default in keys.items() if default is None):
        if key not in touch.constants:
            raise ScenarioError(f"{place}.{key} is missing, and the law {touch.law} needs it.")
    return law


def states_of(touch: Touch) -> tuple[Symbol, ...]:
    """The states that its law adds, which have names before any expression is read."""
    if (law := law_of(touch)) is None:
        return ()
    planar = len(_listed(touch.slip)) == 2 or len(_listed(touch.point)) == 3
    if planar and not law.planar:
        raise ScenarioError(
            f"contacts.{touch.name} slips in a plane, which the law {touch.law} does not cover; "
            "give a slip of one component."
        )
    slip = sympy.ImmutableMatrix(sympy.symbols("u v")) if planar else sympy.Symbol("v")
    contact = Interface(touch.name, slip, sympy.Dummy(), sympy.Dummy())
    return tuple(_flat(law.equations(contact, **{key: sympy.Dummy() for key in law.keys}).flow))


def coefficient(touch: Touch) -> Expr:
    """The coefficient of friction while the contact slips."""
    if touch.stribeck_speed is None:
        return touch.friction
    return stribeck(touch.friction, touch.static_friction, _slip(touch), touch.stribeck_speed)


def rubbing(placed: Placed, law: Law | None, constants: frozenset[Symbol]) -> Rubbing:
    """The friction of a contact whose expressions are read, and whose slip is derived."""
    touch = placed.touch
    names = {part: signal(touch.name, part) for part in parts_of(touch)}
    pressed = touch.load is not None
    normal = never_pulling(touch.load) if pressed else names["normal"]
    slip, response = _slip(touch), Response(0 * _slip(touch))
    load = touch.load if pressed and law and law.unloads else normal
    contact = Interface(touch.name, slip, load, coefficient(touch), constants)
    if law is not None:
        if len(touch.slip) > 2:
            raise ScenarioError(
                f"contacts.{touch.name} is on a surface that turns in space, where the law "
                f"{touch.law} has no fixed axes; give gap, and a slip of two components."
            )
        response = _by_component(law.equations(contact, **_constants(touch, law)))
        if law.needs_friction:
            response = _while_positive(_side(touch.static_friction, contact), response, contact)
        if not law.unloads:
            loaded = _side(touch.load, contact) if pressed else normal
            response = _while_positive(loaded, response, contact)
    viscous = (touch.viscous or 0) * slip
    force = response.force + (viscous if pressed else if_positive(normal, viscous))
    friction = size_of(force) if slip.is_Matrix else force
    if law is None and touch.static_friction != 0:
        friction += supplied(sympy.Symbol(f"{touch.name} friction"))
    meanings = {
        "normal": normal if pressed else supplied(sympy.Symbol(f"{touch.name} normal")),
        "slip": size_of(slip) if slip.is_Matrix else slip,
        "friction": friction,
    }
    force = force if slip.is_Matrix else sympy.Matrix([force])
    for axis, *slopes in zip("xyz", *placed.picture[2:], strict=False):
        meanings[f"drag.{axis}"] = -sympy.Add(*map(sympy.Mul, force, slopes))
    signals = {symbol: meanings[part] for part, symbol in names.items()}
    return Rubbing(touch, replace(response, force=force), signals, contact.rates)


def from_solver(expr: Expr) -> Expr:
    """`expr` with each force that is `supplied` under the solver's own name for it."""
    marks = expr.atoms(supplied)
    return expr.xreplace({mark: contact_force(*mark.args[0].name.split()) for mark in marks})


def never_pulling(load: Expr) -> Expr:
    """Friction under a negative load would drive the slip. A shaken block just lifts."""
    return sympy.Max(load, 0, evaluate=bool(load.is_number))


def ranges(touch: Touch, law: Law | None) -> Iterator[tuple[Expr, bool, str]]:
    """What must not be negative, whether it must not be 0 either, and the complaint if it is."""
    given = {key: getattr(touch, key) for key in ("viscous", "stribeck_speed")}
    positive, others = ["stribeck_speed"], ["viscous"]
    if law is not None:
        given |= {"friction": touch.friction, **_constants(touch, law)}
        positive, others = [*positive, *law.positive], [*others, "friction", *law.non_negative]
        excess = touch.static_friction - touch.friction
        yield excess, False, f"contacts.{touch.name}.static_friction is below its friction"
    for key in (key for key in (*positive, *others) if given[key] is not None):
        fault = "is not above 0" if key in positive else "is negative"
        yield given[key], key in positive, f"contacts.{touch.name}.{key} {fault}"


def _side(expr: Expr, contact: Interface) -> Expr:
    """Its sign, whose change a solver locates.

    There `expr` itself is on either side of 0 by rounding, and would choose for a whole step.
    """
    return sympy.sign(expr, evaluate=False) if contact.varies(expr) else expr


def _while_positive(test: Expr, response: Response, contact: Interface) -> Response:
    """Otherwise there is no friction, and the contact forgets its past."""
    start, transitions = response.start, response.transitions
    if start and contact.varies(test):
        used = sympy.Or(*(sympy.Ne(state, value) for state, value in start.items()))
        opens = Transition("open", Select(test, -1, 1), 1, None, start, used, True, True)
        own = (replace(t, guard=Select(test, t.guard, -t.direction)) for t in transitions)
        transitions = (opens, *own)
    flow = {state: if_positive(test, rate) for state, rate in response.flow.items()}
    force = if_positive(test, response.force)
    return replace(response, force=force, flow=flow, transitions=transitions)


def _by_component(response: Response) -> Response:
    """With a rate and a start for each component of each state."""
    flow = _flat(response.flow)
    start = dict.fromkeys([*flow, *response.memory], sympy.S.Zero) | _flat(response.start)
    return replace(response, flow=flow, start=start)


def _constants(touch: Touch, law: Law) -> dict[str, Expr]:
    return {key: sympy.S(touch.constants.get(key, value)) for key, value in law.keys.items()}


def _slip(touch: Touch) -> Expr:
    parts = list(touch.slip or [sympy.S.Zero])
    return sympy.ImmutableMatrix(parts) if len(parts) > 1 else parts[0]


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple | sympy.MatrixBase) else [given]


def _flat(given: Mapping[Any, Any]) -> dict[Symbol, Expr]:
    """One entry for each component of a state that is a column."""
    pairs = (zip(_listed(key), _listed(value), strict=True) for key, value in given.items())
    return {state: sympy.S(value) for state, value in chain(*pairs)}
