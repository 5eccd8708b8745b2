"""The phases of a ball on the cloth: sliding, rolling, spinning in place and rest.

Left alone on a cloth without nap, a ball's slip keeps its direction (Coriolis, 1835), so its path
is a polynomial in time. Nap turns the slip. A ball that something presses on is left to the
contact engine, for which the cloth is a contact like any other.
"""

from dataclasses import dataclass, replace

import sympy

from ...core.model import (
    SLIDES,
    Assignments,
    Contact,
    Expr,
    Friction,
    Kind,
    Mode,
    Symbol,
    Transition,
)
from .ball import BALL, BOTTOM, WEIGHT, Twist, gripped, nonzero, response
from .cloth import Cloth
from .friction import Slip
from .parameters import CREEP, MASS, MU_SLIDE, MU_SPIN, RADIUS, ROUNDING, TYPICAL_SPEED
from .vectors import ZERO, Vector, X, Y, Z, above, either, named, root

HEADING = named("heading_x", "heading_y")
"""The direction of the slip while sliding, and of travel while rolling."""

SENSE = sympy.Symbol("spin_sense", real=True)
"""The sign of the side spin, or 0 without any."""

MEMORY = (*HEADING.symbols, SENSE)

SMALL_SPEED = 2e-5 * TYPICAL_SPEED
"""A slip or a roll that can turn ends at this speed."""

TWIST = BALL.twist
SIDE_SPIN = TWIST.spin.z
SLIP = Slip(TWIST.slip, HEADING, SMALL_SPEED)
TRAVEL = Slip(TWIST.velocity.level, HEADING, SMALL_SPEED)
SPINS = above((RADIUS * SIDE_SPIN) ** 2, ROUNDING**2)

ROLL = TWIST.changed_to(gripped(TWIST))
STOP = TWIST.changed_to(Twist(Vector(z=TWIST.velocity.z), Z * SIDE_SPIN))

ROLLING_MASS = 1 / gripped(response(X)).velocity.x
"""The inertia of a rolling ball against a push at its centre."""

# The last terms keep the guard away from zero while there is no spin to end.
SPIN_ENDS = Transition("spin_ends", SENSE * SIDE_SPIN + 1 - SENSE**2, -1, reset={SIDE_SPIN: 0})


@dataclass(frozen=True)
class Forces:
    """What the cloth does to a ball that touches nothing else."""

    cloth: Cloth

    def spinning(self, share: Expr = 1) -> Twist:
        """The accelerations from a share of the friction against side spin."""
        return response(torque=-Z * (share * SENSE * MU_SPIN * WEIGHT * RADIUS))

    def sliding(self, direction: Vector) -> Twist:
        friction = (self.cloth.nap - direction) * (MU_SLIDE * WEIGHT)
        return self.spinning(self.cloth.sliding_spin) + response(friction, at=BOTTOM)

    def rolling(self, direction: Vector, speed: Expr) -> Twist:
        """Rolling resistance is the torque that slows a free ball by the cloth's law."""
        size = self.cloth.rolling(speed) * WEIGHT * ROLLING_MASS / MASS
        resistance = (self.cloth.nap - direction) * size
        return self.spinning() + response(torque=(Z * RADIUS).cross(resistance))


def free_modes(cloth: Cloth) -> tuple[dict[str, Mode], list[tuple[Expr, str]]]:
    """The modes of a ball that touches only the cloth, and the choice among them."""
    forces = Forces(cloth)
    if cloth.nap == ZERO:
        sliding = _straight(forces.sliding(HEADING), SLIP, "slip_ends", ROLL)
        rolling = _straight(gripped(forces.rolling(HEADING, TRAVEL.along)), TRAVEL, "stops", STOP)
        slides, rolls = (above(slip.velocity.squared, ROUNDING**2) for slip in (SLIP, TRAVEL))
    else:
        sliding, rolling = _turning_slide(forces), _turning_roll(forces)
        slides, rolls = SLIP.under_way, TRAVEL.under_way
    spinning = Mode(nonzero(TWIST.set_to(forces.spinning())), entry=STOP)
    moving = {"sliding": sliding, "rolling": rolling, "spinning": spinning}
    spin = {SENSE: either(SPINS, sympy.sign(SIDE_SPIN), 0), SIDE_SPIN: either(SPINS, SIDE_SPIN, 0)}
    modes = _each_with(moving, SPIN_ENDS, spin)
    modes["rest"] = Mode(entry=TWIST.set_to(Twist()), at_rest=True)
    return modes, [(slides, "sliding"), (rolls, "rolling"), (SPINS, "spinning"), (True, "rest")]


def cloth_contact(kind: Kind, cloth: Cloth, condition: Expr) -> Contact:
    """The laws of `free_modes` as a contact, for a ball that another or a cushion presses on.

    A ball that slides meets no resistance to rolling. The nap has no effect on a pressed ball.
    """
    rim = TWIST.spin * RADIUS
    rolling = cloth.rolling(root(TRAVEL.velocity.squared + CREEP**2)) * ROLLING_MASS / MASS
    rolling *= 1 - SLIDES
    spinning = MU_SPIN * (1 - SLIDES * (1 - cloth.sliding_spin))
    return Contact(
        name="cloth",
        kinds=(kind,),
        gap=BALL.clearance,
        speed=TWIST.velocity.z,
        frictions=(
            Friction((SLIP.velocity.x, SLIP.velocity.y), MU_SLIDE, MU_SLIDE),
            Friction((rim.y, -rim.x), rolling, rolling, "rolling"),
            Friction((rim.z,), spinning, spinning, "spinning"),
        ),
        condition=condition,
        implied=True,
        place=tuple(tuple(v) for v in (BALL.position + BOTTOM, Z, X, Y)),
    )


def _each_with(
    modes: dict[str, Mode], transition: Transition, entry: Assignments
) -> dict[str, Mode]:
    return {
        name: replace(m, transitions=(*m.transitions, transition), entry={**m.entry, **entry})
        for name, m in modes.items()
    }


def _flow(rates: Twist) -> dict[Symbol, Expr]:
    return nonzero(BALL.moving(rates) | {BALL.position.z: 0})


def _straight(rates: Twist, slip: Slip, end: str, reset: Assignments) -> Mode:
    return Mode(_flow(rates), (Transition(end, slip.along, -1, reset=reset),), slip.remembered(X))


def _turning_slide(forces: Forces) -> Mode:
    return Mode(
        flow=_flow(forces.sliding(SLIP.velocity / SLIP.velocity.length)),
        transitions=SLIP.transitions("slip_ends", "sliding", None, ROLL),
        entry=SLIP.remembered(X),
    )


def _turning_roll(forces: Forces) -> Mode:
    speed = TRAVEL.velocity.length
    return Mode(
        flow=_flow(gripped(forces.rolling(TRAVEL.velocity / speed, speed))),
        transitions=TRAVEL.transitions("stops", "rolling", None, STOP),
        entry=ROLL | TRAVEL.remembered(X),
    )
