"""The stroke: from a cue's direction and the tip's offsets to the ball's velocity and spin.

After a steep stroke, the velocity at which the ball finally rolls is the same for any ``e_cloth``,
since no impulse at the cloth changes the angular momentum about that point (Coriolis, 1835).
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import sympy

from ...core.model import Expr, Parameter
from ...core.scenario import state_key
from .ball import Sphere, Twist
from .vectors import Vector, Z, root

STROKE = (
    Parameter("speed", 0.0, "m/s", "of the ball along the cue as it leaves the tip", low=0),
    Parameter("direction_deg", 0.0, "deg", "anticlockwise from +x"),
    Parameter("side", 0.0, "", "tip offset to the right, in radii", low=-1, high=1),
    Parameter("height", 0.0, "", "tip offset upward, in radii", low=-1, high=1),
    Parameter("elevation_deg", 0.0, "deg", "of the cue above level", low=0, high=90),
)
CUE_SPEED = Parameter("cue_speed", 0.0, "m/s", "of the cue as it meets the ball", low=0)
"""A stroke may give this in place of ``speed``."""

MU_TIP = Parameter("mu_tip", 0.7, "", "friction of the tip, which limits its offset", low=0)
END_MASS = Parameter("end_mass", 0.007, "kg", "of the cue, felt sideways at the tip", low=0)
CUE_MASS = Parameter("cue_mass", 0.54, "kg", "of the cue", positive=True)
E_TIP = Parameter("e_tip", 0.75, "", "restitution between the tip and the ball", low=0, high=1)


@dataclass(frozen=True)
class Stroke:
    """The stroke on one ball. Its `values` become parameters, such as ``white.speed``."""

    ball: str
    sphere: Sphere
    values: Mapping[str, float]
    squirt: bool

    @property
    def cue(self) -> tuple[Parameter, ...]:
        """The parameters of the cue that this stroke uses."""
        swung = (CUE_MASS, E_TIP) if CUE_SPEED.name in self.values else ()
        return (MU_TIP, *([END_MASS] if self.squirt else []), *swung)

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return tuple(
            replace(p, name=state_key(self.ball, p.name), default=self.values[p.name])
            for p in (CUE_SPEED, *STROKE)
            if p.name in self.values
        )

    def _symbol(self, name: str) -> Expr:
        return sympy.Symbol(state_key(self.ball, name), real=True)

    @property
    def _offset_squared(self) -> Expr:
        return self._symbol("side") ** 2 + self._symbol("height") ** 2

    @property
    def _turning(self) -> Expr:
        """The speed that a unit impulse at the rim gives to that point by turning the ball."""
        return self.sphere.slip_mobility - 1 / self.sphere.mass

    @property
    def requirement(self) -> tuple[Expr, str]:
        """The tip grips only while the cue points inside its friction cone."""
        return (
            self._offset_squared * (1 + MU_TIP.symbol**2) <= MU_TIP.symbol**2,
            f"the stroke on {self.ball} would miscue; bring side and height within "
            "mu_tip/sqrt(1 + mu_tip^2) of the centre (0.57 radii by default)",
        )

    @property
    def twist(self) -> Twist:
        """The ball's motion as it leaves the tip."""
        direction, elevation = (
            self._symbol(name) * sympy.pi / 180 for name in ("direction_deg", "elevation_deg")
        )
        ahead = Vector(sympy.cos(direction), sympy.sin(direction))
        right = ahead.cross(Z)
        cue = ahead * sympy.cos(elevation) - Z * sympy.sin(elevation)
        up = ahead * sympy.sin(elevation) + Z * sympy.cos(elevation)
        side, height = self._symbol("side"), self._symbol("height")
        depth = root(1 - self._offset_squared)
        tip = (right * side + up * height - cue * depth) * self.sphere.radius

        impulse = self._impulse()
        sideways = impulse * self._deflection(side, depth) if self.squirt else 0
        return self.sphere.response(cue * impulse + right * sideways, at=tip)

    def _impulse(self) -> Expr:
        """Along the cue. A cue that is swung rebounds from the point it strikes by `e_tip`."""
        if CUE_SPEED.name not in self.values:
            return self.sphere.mass * self._symbol("speed")
        mobility = 1 / CUE_MASS.symbol + 1 / self.sphere.mass + self._turning * self._offset_squared
        return (1 + E_TIP.symbol) * self._symbol(CUE_SPEED.name) / mobility

    def _deflection(self, side: Expr, depth: Expr) -> Expr:
        """The impulse to the right for each unit along the cue.

        The tip grips, so the turning ball throws the cue's end mass aside, and recoils from it.
        """
        dragged = self._turning * side * depth
        mobility = 1 / self.sphere.mass + self._turning * (1 - side**2)
        return -dragged * END_MASS.symbol / (1 + mobility * END_MASS.symbol)
