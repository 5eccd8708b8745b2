"""A node of a network: pinned, free, or on a floor with Coulomb friction.

Each node meets the floor through its own modes, so any number of them can lie on it at once.
"""

from functools import cache

import sympy

from ...core.model import Expr, Kind, Mode, Parameter, Transition
from ..elements.formulas import components, exact, vector
from ..elements.impacts import SETTLE_SPEED
from ..elements.points import FORCE_SLOT, MASS, PINNED, Forces

MEMORY = (MASS, PINNED, FORCE_SLOT)

E_FLOOR = Parameter("e_floor", 0.0, "", "restitution of a node on the floor", low=0, high=1)
MU_FLOOR = Parameter("mu_floor", 0.5, "", "friction on the floor", low=0, friction=True)
STICK_SPEED = Parameter("stick_speed", 1e-3, "m/s", "slower slip can stick", positive=True)
FLOOR_PARAMETERS = (E_FLOOR, MU_FLOOR, SETTLE_SPEED, STICK_SPEED)

TOUCHING = 1e-9
"""A node within this many metres of the floor is on it."""

NOISE = 1e-6
"""An acceleration in m/s^2 too small to free a node, so that rounding errors cause no events."""


@cache
def node(forces: Forces, floor: float | None) -> Kind:
    """The kind of every node, above a floor at this height if there is one."""
    space = forces.space
    still = components(space.velocity, 0 * space.velocity)
    modes = {
        "free": Mode(space.newton(forces.total), forces.kinks),
        "pinned": Mode(entry=still, at_rest=True),
    }
    choices: tuple[tuple[Expr, str], ...] = ((True, "free"),)
    if floor is not None:
        contact = _Floor(forces, exact(floor))
        modes, choices = modes | contact.modes(), contact.choices()
    return Kind(
        "node",
        space.states,
        modes,
        MEMORY,
        inputs=tuple(space.load),
        choices=((PINNED > 0, "pinned"), *choices),
        units=space.units,
        quantities=forces.quantities,
    )


class _Floor:
    """A node's contact with the floor.

    Slip has no direction at zero speed, so below `STICK_SPEED` friction opposes the applied force
    instead: the mode ``breaking``, which leads on to ``sliding`` or back to ``stuck``.
    """

    def __init__(self, forces: Forces, level: Expr) -> None:
        self.forces, self.space = forces, forces.space
        self.landed = {self.space.position[-1]: level}
        self.height = self.space.position[-1] - level
        self.rise = self.space.velocity[-1]
        self.normal = -forces.total[-1]
        self.slip = self.space.velocity - self.rise * self.space.up
        self.shear = vector([*forces.total[:-1], 0])

    def choices(self) -> tuple[tuple[Expr, str], ...]:
        slipping = ((self._faster_than(1) > 0, "sliding"),) if self.space.dimension > 1 else ()
        return (
            (self.height < -TOUCHING, "buried"),
            ((self.height > TOUCHING) | sympy.Ne(self.rise, 0), "free"),
            *slipping,
            (True, "stuck"),
        )

    def modes(self) -> dict[str, Mode]:
        lift = Transition("floor_release", self.normal + NOISE * MASS, -1, to="free", eager=True)
        still = components(self.space.velocity, 0 * self.slip)
        slips = Transition("floor_slip", self._excess(1), +1, to="breaking", eager=True)
        modes = {
            "free": Mode(self.space.newton(self.forces.total), (self._hit(), *self.forces.kinks)),
            "buried": Mode(failure="a node starts below the floor; raise it"),
        }
        if self.space.dimension == 1:
            return modes | {"stuck": Mode({}, (lift,), self.landed)}
        sticks = Transition("floor_stick", self._excess(0.5), -1, to="stuck", eager=True)
        speeds = Transition("speed_up", self._faster_than(2), +1, to="sliding", silent=True)
        slows = Transition("slow_down", self._faster_than(1), -1, to="breaking", silent=True)
        return modes | {
            "stuck": Mode({}, (lift, slips), self.landed | still),
            "breaking": self._rubbing(self.shear, (lift, sticks, speeds)),
            "sliding": self._rubbing(self.slip, (lift, slows)),
        }

    def _rubbing(self, opposed: Expr, transitions: tuple[Transition, ...]) -> Mode:
        friction = -MU_FLOOR.symbol * self.normal * self._direction(opposed)
        return Mode(self.space.newton(self.shear + friction), transitions, self.landed)

    def _direction(self, tangent: Expr) -> Expr:
        if self.space.dimension == 2:
            return vector([sympy.sign(tangent[0]), 0])
        return tangent / sympy.sqrt(tangent.dot(tangent))

    def _hit(self) -> Transition:
        """Newton's restitution, with a frictional impulse that can at most stop the slip."""
        rebound = sympy.Piecewise(
            (-E_FLOOR.symbol * self.rise, -self.rise > SETTLE_SPEED.symbol), (0, True)
        )
        lost = MU_FLOOR.symbol * (rebound - self.rise)
        speed = sympy.sqrt(self.slip.dot(self.slip))
        kept = sympy.Max(0, 1 - lost / sympy.Max(speed, 1e-300), evaluate=False)
        after = components(self.space.velocity, kept * self.slip + rebound * self.space.up)
        return Transition("floor_hit", self.height, -1, reset=after | self.landed)

    def _faster_than(self, multiple: float) -> Expr:
        return self.slip.dot(self.slip) - (multiple * STICK_SPEED.symbol) ** 2

    def _excess(self, margin: float) -> Expr:
        """Positive when the applied force is outside the friction cone, by `margin` times noise."""
        grip = MU_FLOOR.symbol * (self.normal + NOISE * MASS) + margin * NOISE * MASS
        return self.shear.dot(self.shear) - grip**2
