"""The rebound of Mathavan, Jackson and Parkin (2010): an ODE in the cushion's normal impulse.

Coulomb friction acts at the nose and at the cloth, whose reaction holds the ball at its height.
Either contact may stick. The impact ends when the cushion has given back `restitution` squared of
the work of compression. Velocities are in units of the speed of approach, and so is the impulse
over the mass.

Both contacts stick only where the ball is at its deepest, and there the rebound frees one of them.

Slips end at 1e-6 of the speed of approach. Where friction at the nose would lift the ball, the
cloth keeps its height but has no grip.
"""

from functools import cache

import sympy

from ...core.model import Expr, Kind, Mode, Symbol, Transition
from .ball import Sphere, Twist
from .friction import Slip, breakaway
from .parameters import MU_CUSHION, MU_SLIDE, RADIUS
from .rails import Nose
from .rebound import REBOUNDING_BALL, Rebound
from .vectors import ZERO, Vector, X, Y, above, assign, larger, named, select

SMALL = 1e-6
"""A slip ends at this speed, and starts at four times as much."""

SPHERE = Sphere(1, REBOUNDING_BALL.radius)
"""Of unit mass, since impulses are over the mass."""

NOSE = Nose(SPHERE.radius, SPHERE)
TWIST = Twist(named("v_along", "v_into"), named("w_along", "w_into", "w_up"))
WORK, RESTITUTION, REBOUNDING = sympy.symbols("work restitution rebounding", real=True)

# The slips are states of their own, so that starting one leaves the ball's momentum alone.
AT_NOSE = Slip(named("nose_u", "nose_v"), named("nose_heading_u", "nose_heading_v"), SMALL)
AT_CLOTH = Slip(named("cloth_u", "cloth_v"), named("cloth_heading_u", "cloth_heading_v"), SMALL)

# The way in which each contact slips as the ball leaves, if the other sticks.
NOSE_LEAVING, CLOTH_LEAVING = Y * (4 * SMALL), -Y * (4 * SMALL)


def rebound(arrival: Twist, restitution: Expr) -> Rebound:
    approach = arrival.velocity.y
    scaled = arrival * (1 / approach)
    start = TWIST.set_to(scaled) | {SPHERE.radius: RADIUS, RESTITUTION: restitution}
    for slip, value, seed in (
        (AT_NOSE, Nose(RADIUS).slip(scaled), NOSE_LEAVING),
        (AT_CLOTH, scaled.slip, CLOTH_LEAVING),
    ):
        start |= assign(slip.velocity, select(above(value.squared, seed.squared), value, seed))
    return Rebound(_kind(), start, TWIST * approach)


@cache
def _kind() -> Kind:
    slips = (AT_NOSE, AT_CLOTH)
    headings = (symbol for slip in slips for symbol in slip.heading.symbols)
    modes = {
        "sliding": _sliding(),
        "nose_sticks": _nose_sticks(),
        "cloth_sticks": _cloth_sticks(),
        "left": Mode(ending="left"),
    }
    moving = (TWIST.velocity, TWIST.spin, *(slip.velocity for slip in slips))
    return Kind(
        name="mathavan",
        states=(*(symbol for vector in moving for symbol in vector.symbols), WORK),
        memory=(SPHERE.radius, RESTITUTION, REBOUNDING, *headings),
        modes=modes,
    )


def _rates(at_nose: Vector, at_cloth: Vector) -> Twist:
    """The change for each unit of normal impulse, with these frictions beside it."""
    return (NOSE.response(1, at_nose) + SPHERE.response(at_cloth, at=SPHERE.bottom)).held


def _support(at_nose: Vector) -> Expr:
    """The cloth's reaction; where this is negative the cloth has no grip."""
    return -NOSE.force(1, at_nose).z


def _opposing(slip: Slip, size: Expr) -> Vector:
    return -slip.velocity.scaled(size / slip.velocity.length)


def _sliding() -> Mode:
    at_nose = _opposing(AT_NOSE, MU_CUSHION)
    rates = _rates(at_nose, _opposing(AT_CLOTH, MU_SLIDE * larger(_support(at_nose), 0)))
    return Mode(
        flow=_flow(rates)
        | assign(AT_NOSE.velocity, NOSE.slip(rates))
        | assign(AT_CLOTH.velocity, SPHERE.slip(rates)),
        transitions=(
            *_progress("sliding"),
            *AT_NOSE.transitions("nose_grips", "sliding", "nose_sticks", {}),
            *AT_CLOTH.transitions("cloth_grips", "sliding", "cloth_sticks", {}),
        ),
        entry=AT_NOSE.remembered(X) | AT_CLOTH.remembered(X),
    )


def _nose_sticks() -> Mode:
    def needed(support: Expr) -> Vector:
        urge = NOSE.slip(_rates(ZERO, _opposing(AT_CLOTH, MU_SLIDE * support)))
        along, upward = (NOSE.slip(NOSE.response(0, axis).held).dot(axis) for axis in (X, Y))
        return Vector(-urge.x / along, -urge.y / upward)

    # The support and the friction at the nose depend linearly on each other. With mu_slide near 1
    # the balance loses its solution (Painleve), and the floor under the divisor bounds the grip.
    alone, with_unit_support = _support(needed(0)), _support(needed(1))
    support = larger(alone, 0) / larger(1 + alone - with_unit_support, 0.05)
    at_nose = needed(support)
    rates = _rates(at_nose, _opposing(AT_CLOTH, MU_SLIDE * support))
    swap = assign(AT_NOSE.velocity, NOSE_LEAVING)
    return Mode(
        flow=_flow(rates) | assign(AT_CLOTH.velocity, SPHERE.slip(rates)),
        transitions=(
            *_progress("nose_sticks"),
            *AT_CLOTH.transitions("cloth_grips", "nose_sticks", "cloth_sticks", swap),
            _slips("nose_slips", AT_NOSE, at_nose, MU_CUSHION),
        ),
        entry=AT_CLOTH.remembered(X),
    )


def _cloth_sticks() -> Mode:
    at_nose = _opposing(AT_NOSE, MU_CUSHION)
    at_cloth = -SPHERE.slip(_rates(at_nose, ZERO)) / SPHERE.slip_mobility
    rates = _rates(at_nose, at_cloth)
    swap = assign(AT_CLOTH.velocity, CLOTH_LEAVING)
    return Mode(
        flow=_flow(rates) | assign(AT_NOSE.velocity, NOSE.slip(rates)),
        transitions=(
            *_progress("cloth_sticks"),
            *AT_NOSE.transitions("nose_grips", "cloth_sticks", "nose_sticks", swap),
            _slips("cloth_slips", AT_CLOTH, at_cloth, MU_SLIDE * larger(_support(at_nose), 0)),
        ),
        entry=AT_NOSE.remembered(X),
    )


def _flow(rates: Twist) -> dict[Symbol, Expr]:
    return TWIST.set_to(rates) | {WORK: TWIST.velocity.dot(NOSE.normal)}


def _progress(mode: str) -> tuple[Transition, ...]:
    """`WORK` rises in compression, keeps the share that will be given back, and falls to zero."""
    into = TWIST.velocity.y
    turning = {WORK: RESTITUTION**2 * WORK, REBOUNDING: 1}
    return (
        Transition("deepest", into, -1, mode, turning, condition=REBOUNDING < 1),
        Transition("leaves", WORK, -1, "left", eager=True),
        Transition("jams", into - SMALL, +1, "left", {into: 0}, condition=REBOUNDING > 0),
    )


def _slips(name: str, slip: Slip, friction: Vector, limit: Expr) -> Transition:
    seed = assign(slip.velocity, friction * (-4 * SMALL / friction.length))
    return breakaway(name, friction, limit, 1, "sliding", seed)
