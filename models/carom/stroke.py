"""The stroke: from a cue's direction and the tip's offsets to the ball's velocity and spin."""

from dataclasses import dataclass, replace

import sympy

from ...core.model import Expr, Parameter
from ...core.scenario import state_key
from .ball import SLIP_MOBILITY, Twist, response
from .parameters import MASS, RADIUS
from .vectors import Vector, Z, root

STROKE = (
    Parameter("speed", 0.0, "m/s", "of the ball along the cue as it leaves the tip", low=0),
    Parameter("direction_deg", 0.0, "deg", "anticlockwise from +x"),
    Parameter("side", 0.0, "", "tip offset to the right, in radii", low=-1, high=1),
    Parameter("height", 0.0, "", "tip offset upward, in radii", low=-1, high=1),
    Parameter("elevation_deg", 0.0, "deg", "of the cue above level", low=0, high=90),
)
MU_TIP = Parameter("mu_tip", 0.7, "", "friction of the tip, which limits its offset", low=0)
END_MASS = Parameter("end_mass", 0.007, "kg", "of the cue, felt sideways at the tip", low=0)


@dataclass(frozen=True)
class Stroke:
    """The stroke on one ball, in parameters such as ``white.speed``."""

    ball: str

    def parameters(self, values: dict[str, float]) -> tuple[Parameter, ...]:
        return tuple(
            replace(p, name=state_key(self.ball, p.name), default=values[p.name]) for p in STROKE
        )

    def _symbol(self, name: str) -> Expr:
        return sympy.Symbol(state_key(self.ball, name), real=True)

    @property
    def requirement(self) -> tuple[Expr, str]:
        """The tip grips only while the cue points inside its friction cone."""
        offset_squared = self._symbol("side") ** 2 + self._symbol("height") ** 2
        return (
            offset_squared * (1 + MU_TIP.symbol**2) <= MU_TIP.symbol**2,
            f"the stroke on {self.ball} would miscue; bring side and height within "
            "mu_tip/sqrt(1 + mu_tip^2) of the centre (0.57 radii by default)",
        )

    def twist(self, squirt: bool) -> Twist:
        """The ball's motion as it leaves the tip."""
        direction, elevation = (
            self._symbol(name) * sympy.pi / 180 for name in ("direction_deg", "elevation_deg")
        )
        ahead = Vector(sympy.cos(direction), sympy.sin(direction))
        right = ahead.cross(Z)
        cue = ahead * sympy.cos(elevation) - Z * sympy.sin(elevation)
        up = ahead * sympy.sin(elevation) + Z * sympy.cos(elevation)
        side, height = self._symbol("side"), self._symbol("height")
        depth = root(1 - side**2 - height**2)
        tip = (right * side + up * height - cue * depth) * RADIUS

        impulse = MASS * self._symbol("speed")
        sideways = impulse * _squirt(side, depth) if squirt else 0
        return response(cue * impulse + right * sideways, at=tip)


def _squirt(side: Expr, depth: Expr) -> Expr:
    """The impulse to the right for each unit along the cue.

    The tip grips, so the turning ball throws the cue's end mass aside, and recoils the other way.
    """
    turning = SLIP_MOBILITY - 1 / MASS
    dragged = turning * side * depth
    mobility = 1 / MASS + turning * (1 - side**2)
    return -dragged * END_MASS.symbol / (1 + mobility * END_MASS.symbol)
