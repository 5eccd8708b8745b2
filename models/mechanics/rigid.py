"""What the solver is told of declared contacts and constraints, and what they require."""

from collections.abc import Iterator

import sympy

from ...core.errors import ScenarioError
from ...core.model import Contact, Expr, Friction, Inertia, Kind, Parameter
from ..friction.law import COULOMB
from .friction import coefficient, never_pulling, supplied
from .geometry import Placed
from .touch import Touch

SETTLE_SPEED = Parameter(
    "settle_speed", 0.0, "m/s", "a slower rebound or slip counts as none; 0 follows the motion", 0
)

SETTLE_SHARE = 1e-7
"""Of a contact's scale of speed. Bounces then end within six digits of the time of their limit."""

CONSTRAINT_SLACK = 1e-8
"""How far from zero a constraint may be at the start."""


def is_rigid(touch: Touch) -> bool:
    """Whether it can open or stick. A load under any other law is just a force."""
    return touch.load is None or bool(_frictions(touch))


def contact_of(found: Placed, kind: Kind, meanings: dict[Expr, Expr]) -> Contact:
    """The rigid part of a contact. `meanings` replace the names of forces and slips."""
    touch, frictions = found.touch, _frictions(found.touch)

    def given(expr: Expr) -> Expr:
        if (expr := sympy.S(expr).xreplace(meanings)).has(supplied):
            raise ScenarioError(
                f"contacts.{touch.name} has a load or a coefficient that needs the force of a "
                "rigid contact, which is found together with its own; let a state under [flow] "
                "follow that force, and use the state."
            )
        return expr

    return Contact(
        touch.name,
        (kind,),
        sympy.S.Zero if touch.gap is None else touch.gap,
        found.speed,
        tuple(Friction(f.slip, given(f.kinetic), given(f.static), f.role) for f in frictions),
        given(touch.restitution),
        load=None if touch.load is None else never_pulling(given(touch.load)),
        settle_speed=SETTLE_SPEED.symbol,
        stick_speed=SETTLE_SPEED.symbol,
        settle_share=SETTLE_SHARE,
        stick_share=SETTLE_SHARE,
        overlap=f"contacts.{touch.name} has a negative gap at the start; move the body out.",
        place=found.picture[: 2 if frictions and frictions[0].role != "sliding" else None],
    )


def joint_of(name: str, kind: Kind, gap: Expr, speed: Expr) -> Contact:
    """A constraint, as a contact that can also pull."""
    complaint = f"the start breaks the constraint {name}; correct the initial values or speeds."
    return Contact(name, (kind,), gap, speed, tie="joint", overlap=complaint)


def _frictions(touch: Touch) -> list[Friction]:
    frictions = []
    if touch.law == COULOMB and (touch.static_friction or touch.friction):
        frictions.append(Friction(tuple(touch.slip), coefficient(touch), touch.static_friction))
    if arm := touch.rolling_arm:
        frictions.append(Friction(tuple(touch.spin), arm, arm, "rolling"))
    return frictions


def inertia_requirements(inertia: Inertia) -> Iterator[tuple[Expr, str]]:
    """Each speed has a mass, and more of it than it shares with any one other."""
    matrix = inertia.matrix
    for i, speed in enumerate(inertia.speeds):
        complaint = (
            f"{speed} has no inertia at the start; give it a mass above 0, as by a term "
            f"m*{speed}^2/2 in the kinetic energy."
        )
        yield at_least(matrix.get((i, i), 0), 1e-300), complaint
        if (i, i - 1) in matrix:
            own = matrix.get((i, i), 0) * matrix.get((i - 1, i - 1), 0)
            yield at_least(own * (1 - 1e-12), matrix[i, i - 1] * matrix[i - 1, i]), complaint


def at_least(value: Expr, bound: Expr) -> Expr:
    """SymPy would try to prove it."""
    return sympy.Ge(value, bound, evaluate=False)


def _not_below(value: Expr, bound: Expr) -> Expr:
    """A coefficient such as ``v/abs(v)`` has no value at rest, and yet one for each direction."""
    return sympy.Not(sympy.Lt(value, bound, evaluate=False), evaluate=False)


def contact_requirements(contact: Contact) -> Iterator[tuple[Expr, str]]:
    place = f"contacts.{contact.name}"
    if contact.load is None and contact.tie != "joint":
        valid = (contact.restitution >= 0) & (contact.restitution <= 1)
        yield valid, f"{place}.restitution is out of range; give a number from 0 to 1."
    for friction in contact.frictions:
        key = "rolling_arm" if friction.role == "rolling" else "friction"
        yield _not_below(friction.kinetic, 0), f"{place}.{key} is negative; give at least 0."
        complaint = f"{place}.static_friction is below its friction; raise it."
        yield _not_below(friction.static, friction.kinetic), complaint
