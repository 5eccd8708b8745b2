"""The phases of a ball on the cloth: sliding, rolling, spinning in place and rest.

Left alone on a cloth without nap, a ball's slip keeps its direction (Coriolis, 1835), so its path
is a polynomial in time. Nap, or the load of a sustained contact, turns the slip, and a load can
also make a rolling ball slip.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import sympy

from ...core.model import PRESSED, TIME, Assignments, Expr, Mode, Symbol, Transition
from .ball import BALL, BOTTOM, SLIP_MOBILITY, WEIGHT, Twist, gripped, nonzero, response
from .cloth import Cloth
from .friction import Slip, breakaway
from .parameters import MASS, MU_SLIDE, MU_SPIN, RADIUS, ROUNDING
from .vectors import ZERO, Vector, X, Z, above, assign, either, named, root

HEADING = named("heading_x", "heading_y")
"""The direction of the slip while sliding, and of travel while rolling."""

SENSE = sympy.Symbol("spin_sense", real=True)
"""The sign of the side spin, or 0 without any."""

LINGERS, UNTIL = sympy.symbols("lingers lingers_until", real=True)
"""Whether a ball keeps the laws of sustained contact, and until when."""

MEMORY = (*HEADING.symbols, SENSE, LINGERS, UNTIL)

SMALL_SPEED = 1e-5
"""A slip or a roll that can turn ends at this speed, in m/s."""

CREEP = 1e-4
"""Under a load, resistance to rolling and to side spin builds up over this speed, in m/s."""

LINGER = 0.01
"""A ball keeps the laws of sustained contact for so many seconds after it is released."""

TWIST = BALL.twist
SIDE_SPIN = TWIST.spin.z
SLIP = Slip(TWIST.slip, HEADING, SMALL_SPEED)
TRAVEL = Slip(TWIST.velocity.level, HEADING, SMALL_SPEED)
SPINS = above((RADIUS * SIDE_SPIN) ** 2, ROUNDING**2)

GRIP = TWIST.changed_to(gripped(TWIST))
STOP = TWIST.changed_to(Twist(Vector(z=TWIST.velocity.z), Z * SIDE_SPIN))

ROLLING_MASS = 1 / gripped(response(X)).velocity.x
"""The inertia of a rolling ball against a push at its centre."""

# The last terms keep the guard away from zero while there is no spin to end.
SPIN_ENDS = Transition("spin_ends", SENSE * SIDE_SPIN + 1 - SENSE**2, -1, reset={SIDE_SPIN: 0})


@dataclass(frozen=True)
class Forces:
    """What acts on a ball on the cloth, given the `force` and `torque` of its contacts.

    Friction opposes the `sense` of the side spin, which is between -1 and 1.
    """

    cloth: Cloth
    sense: Expr = SENSE
    force: Vector = ZERO
    torque: Vector = ZERO

    @cached_property
    def support(self) -> Expr:
        """The cloth's normal reaction."""
        return WEIGHT - self.force.z

    def driven(self, spin_share: Expr = 1) -> Twist:
        """The accelerations from the load, and from a share of the friction against side spin."""
        friction = -Z * (spin_share * self.sense * MU_SPIN * self.support * RADIUS)
        return response(self.force.level, torque=self.torque + friction)

    def sliding(self, direction: Vector) -> Twist:
        friction = (self.cloth.nap - direction) * (MU_SLIDE * self.support)
        return self.driven(self.cloth.sliding_spin) + response(friction, at=BOTTOM)

    def rolling(self, direction: Vector, speed: Expr, nap_share: Expr = 1) -> Twist:
        """Rolling resistance is the torque that slows a free ball by the cloth's law."""
        size = self.cloth.rolling(speed) * self.support * ROLLING_MASS / MASS
        resistance = (self.cloth.nap * nap_share - direction) * size
        return self.driven() + response(torque=(Z * RADIUS).cross(resistance))


def free_modes(cloth: Cloth) -> tuple[dict[str, Mode], list[tuple[Expr, str]]]:
    """The modes of a ball that touches only the cloth, and the choice among them."""
    forces = Forces(cloth)
    if cloth.nap == ZERO:
        sliding = _straight(forces.sliding(HEADING), SLIP, "slip_ends", GRIP)
        rolling = _straight(gripped(forces.rolling(HEADING, TRAVEL.along)), TRAVEL, "stops", STOP)
        slides, rolls = (above(slip.velocity.squared, ROUNDING**2) for slip in (SLIP, TRAVEL))
    else:
        sliding, rolling = _turning_slide(forces, "sliding"), _turning_roll(forces)
        slides, rolls = SLIP.under_way, TRAVEL.under_way
    spinning = Mode(nonzero(TWIST.set_to(forces.driven())), entry=STOP)
    moving = {"sliding": sliding, "rolling": rolling, "spinning": spinning}
    spin = {SENSE: either(SPINS, sympy.sign(SIDE_SPIN), 0), SIDE_SPIN: either(SPINS, SIDE_SPIN, 0)}
    modes = _each_with(moving, SPIN_ENDS, spin)
    modes["rest"] = Mode(entry=TWIST.set_to(Twist()), at_rest=True)
    return modes, [(slides, "sliding"), (rolls, "rolling"), (SPINS, "spinning"), (True, "rest")]


def pressed_modes(cloth: Cloth) -> tuple[dict[str, Mode], list[tuple[Expr, str]]]:
    """The modes of a ball on the cloth in sustained contact, and the choice among them.

    Slip sticks exactly. The far weaker resistances to rolling and to side spin build up over
    `CREEP`: were they to stick too, the forces among wedged balls would have no unique value.
    These laws `LINGER`, or a contact that opens under them could close at once under the free ones.
    """
    rim = RADIUS * SIDE_SPIN
    forces = Forces(cloth, rim / root(rim**2 + CREEP**2), BALL.force, BALL.torque)
    speed = root(TRAVEL.velocity.squared + CREEP**2)
    direction = TRAVEL.velocity / speed
    rolling = forces.rolling(direction, speed, nap_share=direction.squared)
    # The acceleration of the slip that friction must cancel, apart from the nap's share.
    urge = forces.sliding(ZERO).slip
    limit = MU_SLIDE * forces.support * SLIP_MOBILITY
    slips = breakaway("slip_starts", urge, limit, "starting_to_slide")
    modes = {
        "pressed_sliding": _turning_slide(forces, "pressed_sliding"),
        "starting_to_slide": _starting(forces, urge),
        "pressed_rolling": Mode(_flow(gripped(rolling)), (slips,), entry=GRIP),
    }
    review = Transition("review", TIME - UNTIL, +1, reset={LINGERS: 0}, silent=True)
    pressed = PRESSED + LINGERS > 0
    return _each_with(modes, review, {LINGERS: 1, UNTIL: TIME + LINGER}), [
        (sympy.And(pressed, SLIP.under_way), "pressed_sliding"),
        (pressed, "pressed_rolling"),
    ]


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


def _turning_slide(forces: Forces, name: str) -> Mode:
    return Mode(
        flow=_flow(forces.sliding(SLIP.velocity / SLIP.velocity.length)),
        transitions=SLIP.transitions("slip_ends", name, None, GRIP),
        entry=SLIP.remembered(X),
    )


def _turning_roll(forces: Forces) -> Mode:
    speed = TRAVEL.velocity.length
    return Mode(
        flow=_flow(gripped(forces.rolling(TRAVEL.velocity / speed, speed))),
        transitions=TRAVEL.transitions("stops", "rolling", None, STOP),
        entry=GRIP | TRAVEL.remembered(X),
    )


def _starting(forces: Forces, urge: Vector) -> Mode:
    """A slip too slow to have a direction of its own: friction opposes the load that began it."""
    under_way = SLIP.velocity.squared - (4 * SMALL_SPEED) ** 2
    return Mode(
        flow=_flow(forces.sliding(HEADING)),
        transitions=(
            Transition("under_way", under_way, +1, silent=True),
            Transition("slip_ends", SLIP.along + SMALL_SPEED / 100, -1, reset=GRIP),
        ),
        entry=assign(HEADING, urge.direction(X)),
    )
