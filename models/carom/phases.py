"""The phases of a ball on the cloth: sliding, rolling, spinning in place and rest.

Left alone on a cloth without nap, a ball's slip keeps its direction (Coriolis, 1835), so its path
is a polynomial in time. Nap, or the load of a sustained contact, turns the slip, and a load can
also break a ball loose from rolling or from rest.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import sympy

from ...core.model import Assignments, Expr, Mode, Symbol, Transition
from .ball import BALL, BOTTOM, SLIP_MOBILITY, WEIGHT, Twist, gripped, nonzero, response
from .cloth import Cloth
from .friction import Slip, breakaway
from .parameters import MASS, MU_SLIDE, MU_SPIN, RADIUS, ROUNDING
from .vectors import ZERO, Vector, X, Z, above, assign, either, named

HEADING = named("heading_x", "heading_y")
"""The direction of the slip while sliding, and of travel while rolling."""

SENSE = sympy.Symbol("spin_sense", real=True)
"""The sign of the side spin, or 0 while the cloth holds it."""

MEMORY = (*HEADING.symbols, SENSE)

SMALL_SPEED = 1e-5
"""A slip or a roll that can turn ends at this speed, in m/s."""

TWIST = BALL.twist
SIDE_SPIN = TWIST.spin.z
SLIP = Slip(TWIST.slip, HEADING, SMALL_SPEED)
TRAVEL = Slip(TWIST.velocity.level, HEADING, SMALL_SPEED)
SPINS = above((RADIUS * SIDE_SPIN) ** 2, ROUNDING**2)

GRIP = TWIST.changed_to(gripped(TWIST))
STOP = TWIST.changed_to(Twist(Vector(z=TWIST.velocity.z), Z * SIDE_SPIN))
REST = TWIST.set_to(Twist())

ROLLING_MASS = 1 / gripped(response(X)).velocity.x
"""The inertia of a rolling ball against a push at its centre."""

# The last terms keep the guard away from zero while there is no spin to end.
SPIN_ENDS = Transition("spin_ends", SENSE * SIDE_SPIN + 1 - SENSE**2, -1, reset={SIDE_SPIN: 0})


@dataclass(frozen=True)
class Forces:
    """What acts on a ball on the cloth, given the `force` and `torque` of its contacts."""

    cloth: Cloth
    force: Vector = ZERO
    torque: Vector = ZERO

    @cached_property
    def support(self) -> Expr:
        """The cloth's normal reaction."""
        return WEIGHT - self.force.z

    @cached_property
    def drive(self) -> Twist:
        """The accelerations from the load, less the side spin's."""
        return response(self.force.level, torque=self.torque.level)

    @cached_property
    def spin_limit(self) -> Expr:
        return MU_SPIN * self.support * RADIUS

    @cached_property
    def spinning(self) -> Twist:
        return response(torque=Z * (SENSE**2 * self.torque.z - SENSE * self.spin_limit))

    def sliding(self, direction: Vector) -> Twist:
        friction = (self.cloth.nap - direction) * (MU_SLIDE * self.support)
        return self.drive + response(friction, at=BOTTOM) + self.spinning

    def rolling(self, direction: Vector, speed: Expr) -> Twist:
        """Rolling resistance is the torque that slows a free ball by the cloth's law."""
        size = self.cloth.rolling(speed) * self.support * ROLLING_MASS / MASS
        resistance = (Z * RADIUS).cross((self.cloth.nap - direction) * size)
        return gripped(self.drive + response(torque=resistance)) + self.spinning

    def flow(self, rates: Twist) -> dict[Symbol, Expr]:
        return nonzero(BALL.moving(rates) | {BALL.position.z: 0})

    def spin_entry(self) -> dict[Symbol, Expr]:
        from_rest = 0
        if self.torque.z != 0:
            loose = above(self.torque.z**2, self.spin_limit**2)
            from_rest = either(loose, sympy.sign(self.torque.z), 0)
        return {
            SENSE: either(SPINS, sympy.sign(SIDE_SPIN), from_rest),
            SIDE_SPIN: either(SPINS, SIDE_SPIN, 0),
        }


def free_modes(cloth: Cloth) -> tuple[dict[str, Mode], list[tuple[Expr, str]]]:
    """The modes of a ball that touches only the cloth, and the choice among them."""
    forces = Forces(cloth)
    if cloth.nap == ZERO:
        sliding = _straight(forces, forces.sliding(HEADING), SLIP, "slip_ends", GRIP)
        rolling = _straight(forces, forces.rolling(HEADING, TRAVEL.along), TRAVEL, "stops", STOP)
        slides, rolls = (above(slip.velocity.squared, ROUNDING**2) for slip in (SLIP, TRAVEL))
    else:
        sliding, rolling = _turning_slide(forces, "sliding"), _turning_roll(forces, "rolling")
        slides, rolls = SLIP.under_way, TRAVEL.under_way
    modes = {
        "sliding": sliding,
        "rolling": rolling,
        "spinning": _in_place(forces),
        "rest": Mode(entry=REST, at_rest=True),
    }
    return modes, [(slides, "sliding"), (rolls, "rolling"), (SPINS, "spinning"), (True, "rest")]


def pressed_modes(cloth: Cloth) -> tuple[dict[str, Mode], list[tuple[Expr, str]]]:
    """The modes of a ball on the cloth in sustained contact, and the choice among them."""
    forces = Forces(cloth, BALL.force, BALL.torque)
    # Each urge is the acceleration that friction would have to cancel, apart from the nap's share.
    slip_urge, roll_urge = forces.sliding(ZERO).slip, forces.rolling(ZERO, 0).velocity
    slip_limit = MU_SLIDE * forces.support * SLIP_MOBILITY
    roll_limit = cloth.rolling(0) * forces.support / MASS
    spin_urge = response(torque=Z * forces.torque.z).spin * ((1 - SENSE**2) * RADIUS)
    spin_limit = response(torque=Z * forces.spin_limit).spin.z * RADIUS

    slips = breakaway("slip_starts", slip_urge, slip_limit, "starting_to_slide")
    rolls = breakaway("roll_starts", roll_urge, roll_limit, "starting_to_roll")
    spins = breakaway("spin_starts", spin_urge, spin_limit, "pressed_spinning")

    slide = forces.sliding(HEADING)
    roll = forces.rolling(HEADING, TRAVEL.along)
    moving = {
        "pressed_sliding": (_turning_slide(forces, "pressed_sliding"), ()),
        "starting_to_slide": (_starting(forces, slide, SLIP, slip_urge, "slip_ends", GRIP), ()),
        "pressed_rolling": (_turning_roll(forces, "pressed_rolling"), (slips,)),
        "starting_to_roll": (_starting(forces, roll, TRAVEL, roll_urge, "stops", STOP), (slips,)),
        "pressed_spinning": (_in_place(forces), (rolls, slips)),
    }
    modes = {
        name: replace(mode, transitions=(*mode.transitions, *loose, replace(spins, to=name)))
        for name, (mode, loose) in moving.items()
    }
    modes["held"] = Mode(transitions=(rolls, slips, spins), entry=REST | {SENSE: 0}, at_rest=True)
    return modes, [
        (SLIP.under_way, "pressed_sliding"),
        (TRAVEL.under_way, "pressed_rolling"),
        (SPINS, "pressed_spinning"),
        (True, "held"),
    ]


def _straight(forces: Forces, rates: Twist, slip: Slip, end: str, reset: Assignments) -> Mode:
    return Mode(
        flow=forces.flow(rates),
        transitions=(Transition(end, slip.along, -1, reset=reset), SPIN_ENDS),
        entry=slip.remembered(X) | forces.spin_entry(),
    )


def _turning_slide(forces: Forces, name: str) -> Mode:
    return Mode(
        flow=forces.flow(forces.sliding(SLIP.velocity / SLIP.velocity.length)),
        transitions=(*SLIP.transitions("slip_ends", name, None, GRIP), SPIN_ENDS),
        entry=SLIP.remembered(X) | forces.spin_entry(),
    )


def _turning_roll(forces: Forces, name: str) -> Mode:
    speed = TRAVEL.velocity.length
    return Mode(
        flow=forces.flow(forces.rolling(TRAVEL.velocity / speed, speed)),
        transitions=(*TRAVEL.transitions("stops", name, None, STOP), SPIN_ENDS),
        entry=GRIP | TRAVEL.remembered(X) | forces.spin_entry(),
    )


def _in_place(forces: Forces) -> Mode:
    return Mode(
        flow=nonzero(TWIST.set_to(forces.spinning)),
        transitions=(SPIN_ENDS,),
        entry=STOP | forces.spin_entry(),
    )


def _starting(
    forces: Forces, rates: Twist, slip: Slip, urge: Vector, end: str, reset: Assignments
) -> Mode:
    """A slip too slow to have a direction of its own: friction opposes the load that began it."""
    under_way = slip.velocity.squared - (4 * slip.small) ** 2
    return Mode(
        flow=forces.flow(rates),
        transitions=(
            Transition("under_way", under_way, +1, silent=True),
            Transition(end, slip.along + slip.small / 100, -1, reset=reset),
            SPIN_ENDS,
        ),
        entry=assign(HEADING, urge.direction(X)) | forces.spin_entry(),
    )
