"""Switches that depend on time alone, such as the knots of a record.

Their times are known beforehand. A series need only reach the next one, so it can have a lower
order, and the switch can flip on arrival without being searched for.
"""

from math import inf

from ..kernel.bodies import Body
from ..kernel.constants import LOWEST_ORDER, Array
from ..kernel.pointers import inlined, kernel
from ..kernel.world import Settings, World
from .schedule import evaluate, holds

SPARE_REACH = 4
"""A series that holds for so many times the way to the next knot can lose an order."""


@kernel
def next_knot(world: World, body: Body) -> tuple[float, int]:
    """The time until a body's next knot, and its transition; infinity if none lies ahead."""
    time, which = inf, -1
    for i in range(body.mode.knot_count):
        index = body.mode.knots[i]
        transition = body.mode.transitions[index]
        value, slope = (
            evaluate(world, transition.guard.polynomial, body, body),
            world.scratch.out[1],
        )
        sooner = slope * transition.direction > 0 and 0 < -value / slope < time
        if sooner and holds(world, transition.condition, body, body):
            time, which = -value / slope, index
    return time, which


@inlined
def choose_order(world: World, members: Array[int], count: int) -> None:
    """Set the order of the next series. Bodies that move together have the full one."""
    body = world.bodies[members[0]]
    world.expansion.order = (
        body.order if count == 1 and body.mode.knot_count else world.settings.full_order
    )


@inlined
def adapt_order(settings: Settings, body: Body, knot: float) -> None:
    """An order that is too low costs only a further step, since each step is judged as ever."""
    if body.horizon < knot:
        body.order = min(body.order + 4, settings.full_order)
    elif body.horizon > SPARE_REACH * knot:
        body.order = max(body.order - 1, LOWEST_ORDER)
