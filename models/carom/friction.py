"""Coulomb friction at a point: in an impact, and as a slip dies out."""

from dataclasses import dataclass

import sympy

from ...core.model import Assignments, Expr, Symbol, Transition
from .parameters import TINY
from .vectors import Vector, above, assign, either, larger, root, smaller


def friction_impulse(slip: Vector, mobility: Expr, limit: Expr) -> Vector:
    """The impulse that stops `slip`, or else one of size `limit` against it.

    `mobility` is the slip that a unit impulse gives.
    """
    return -slip.scaled(smaller(1 / mobility, limit / larger(slip.length, TINY)))


def uneven_friction_impulse(
    slips: tuple[Expr, Expr], mobilities: tuple[Expr, Expr], limit: Expr, wedge: Expr = 0
) -> tuple[Expr, Expr]:
    """Like `friction_impulse` along two axes, of which the first is the more mobile.

    The impulse opposes the slip until it stops along the first axis; the rest of the limit then
    goes to the second. Neither slip reverses, so energy is always lost. The limit grows by `wedge`
    times the second impulse, where that adds to the normal impulse.
    """
    first, second = slips
    size = root(first**2 + second**2)
    # Sliding throughout, the impulse is -slip * limit / resistance.
    resistance = size + wedge * second
    slides = above(resistance, limit * mobilities[0])

    stop_first, stop_second = -first / mobilities[0], -second / mobilities[1]
    sticks = above(limit + wedge * stop_second, root(stop_first**2 + stop_second**2))
    # Otherwise the second impulse p lies on the cone: stop_first**2 + p**2 = (limit + wedge*p)**2.
    opening = 1 - wedge**2
    reach = root(larger(limit**2 - opening * stop_first**2, 0))
    on_cone = (wedge * limit + either(above(second, 0), -reach, reach)) / opening
    share = limit / resistance
    return (
        either(slides, -first * share, stop_first),
        either(slides, -second * share, either(sticks, stop_second, on_cone)),
    )


def breakaway(
    name: str, needed: Vector, limit: Expr, scale: Expr, to: str, reset: Assignments
) -> Transition:
    """Sticking ends when it needs more than `limit`, by the rounding error at that `scale`."""
    excess = needed.squared - (1 + 1e-6) * limit**2 - 1e-16 * scale**2
    return Transition(name, excess, +1, to, reset, eager=True)


@dataclass(frozen=True)
class Slip:
    """A slip whose direction may turn.

    Its speed never changes sign, and its direction turns ever faster as it dies. So the guard is
    the slip along a remembered `heading`, and the slip ends at a `small` speed.
    """

    velocity: Vector
    heading: Vector
    small: Expr

    @property
    def along(self) -> Expr:
        return self.velocity.dot(self.heading)

    @property
    def under_way(self) -> Expr:
        return above(self.velocity.squared, (2 * self.small) ** 2)

    def remembered(self, fallback: Vector) -> dict[Symbol, Expr]:
        return assign(self.heading, self.velocity.direction(fallback))

    def transitions(
        self, name: str, mode: str, to: str | None, reset: Assignments
    ) -> tuple[Transition, Transition]:
        """The end of the slip, and a return to `mode` for a new heading if it has only turned."""
        guard = self.along - self.small
        aside = self.velocity.cross(self.heading).squared
        limit = (2 * self.small) ** 2
        ended = sympy.LessThan(aside, limit, evaluate=False)
        return (
            Transition(name, guard, -1, to, reset, condition=ended, eager=True),
            Transition(
                "turns", guard, -1, mode, condition=above(aside, limit), eager=True, silent=True
            ),
        )
