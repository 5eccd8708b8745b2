"""Springs with dampers between point masses."""

from dataclasses import dataclass
from functools import cache

import sympy

from ...core.model import Coupling, Expr, Kind, Parameter, other
from ...core.scenario import Link
from .formulas import components, symbols
from .points import Space

STIFFNESS = Parameter("stiffness", 100.0, "N/m", "of springs that give none", low=0)
DAMPING = Parameter("damping", 0.0, "N s/m", "of springs that give none", low=0, friction=True)

FACTORS = symbols("spring.stiffness spring.damping spring.length")
"""Each link's own multiples of its coupling's stiffness, damping and rest length."""


@dataclass(frozen=True)
class Spring:
    """A spring between two named bodies. Its constants are floats or expressions of parameters.

    On a line, `length` is negative if the second body is behind the first.
    """

    ends: tuple[str, str]
    stiffness: Expr
    damping: Expr
    length: Expr

    def link(self, kind: Kind, space: Space) -> Link:
        """Springs whose constants differ only by numerical factors share one coupling."""
        constants = (self.stiffness, self.damping, self.length)
        factors, scales = zip(*map(_split, constants), strict=True)
        linear = space.dimension == 1 or self.length == 0
        coupling = _coupling(kind, space, scales, linear)
        return Link(coupling, self.ends, dict(zip(_FACTOR_NAMES, factors, strict=True)))


_FACTOR_NAMES = tuple(factor.name for factor in FACTORS)


def _split(value: Expr) -> tuple[float, Expr]:
    if isinstance(value, float):
        return value, 1
    factor, scale = value.as_coeff_Mul()
    return float(factor), scale


@cache
def _coupling(kind: Kind, space: Space, scales: tuple[Expr, ...], linear: bool) -> Coupling:
    """Hooke's law and a dashpot, both along the line between the ends.

    On a line, or with no rest length, the force is linear and has no trouble where the ends meet.
    """
    stiffness, damping, length = (a * b for a, b in zip(FACTORS, scales, strict=True))
    span = space.position.applyfunc(other) - space.position
    parting = space.velocity.applyfunc(other) - space.velocity
    if linear:
        stretch = span - length * space.up
        pull = stiffness * stretch + damping * parting
        energy = stiffness * stretch.dot(stretch) / 2
    else:
        distance = sympy.sqrt(span.dot(span))
        tension = stiffness * (distance - length) + damping * parting.dot(span) / distance
        pull = tension / distance * span
        energy = stiffness * (distance - length) ** 2 / 2
    load = components([*space.load, *space.load.applyfunc(other)], [*pull, *-pull])
    return Coupling("spring", (kind, kind), load, FACTORS, {"energy": energy})
