"""The clock, the queue of scheduled actions, and calls into a model's functions."""

from ..runtime.constants import Array, Function, Status
from ..runtime.layout import Body, World
from ..runtime.pointers import call, kernel
from ..runtime.tables import Formula

FEW_BODIES = 4
"""So many need no tree."""

FIRST_MOMENT = 1e-6
"""What the clock can resolve follows from the time so far, or at first this share of the run."""


@kernel
def evaluate(world: World, function: Function, a: Body, b: Body) -> float:
    """Call a function of two bodies; its first result, if it has any."""
    p, out = world.parameters, world.out
    call(function, world.clock, p, a.series, b.series, world.own, out, world.work, 0)
    return out[0]


@kernel
def holds(world: World, condition: Function, a: Body, b: Body) -> bool:
    return condition == 0 or evaluate(world, condition, a, b) != 0


@kernel
def coefficient(
    world: World, formula: Formula, k: int, a: Body, b: Body, c: Array[float], work: Array[float]
) -> float:
    """Order `k` of a formula, whose lower orders are in `work`."""
    function = formula.term if k > 0 else formula.values
    call(function, world.clock, world.parameters, a.series, b.series, c, world.out, work, k)
    return world.out[0]


@kernel
def fail(world: World, status: int, culprit: int, detail: int) -> None:
    if world.status < Status.OVERLAP:
        world.status, world.culprit, world.detail = status, culprit, detail


@kernel
def later(world: World, wait: float) -> tuple[float, float]:
    """The time `wait` from now, as a rounded sum and its error (Knuth's two-sum)."""
    total = world.now + wait
    part = total - world.now
    low = (world.now - (total - part)) + (wait - part) + world.now_low
    high = total + low
    return high, low - (high - total)


@kernel
def since(world: World, time: float, low: float) -> float:
    return (world.now - time) + (world.now_low - low)


@kernel
def set_time(world: World, time: float, low: float) -> None:
    world.now, world.now_low, world.clock = time, low, world.t_start + time
    world.elapsed = max(time, FIRST_MOMENT * world.span)
    world.instant += 1
    world.actions_now = world.rounds = 0


@kernel
def whole_run(world: World) -> float:
    """A step that reaches beyond the end. No round multiple of it is a period of the model."""
    return 1.618 * max(world.duration, world.span)


@kernel
def mark_stale(world: World, body: Body) -> None:
    """Ask for a new series and a new prediction before the next action."""
    if not body.stale:
        body.stale = 1
        world.stale[world.stale_count] = body.index
        world.stale_count += 1


@kernel
def schedule_stale(world: World) -> None:
    """Enter the stale bodies' actions in the queue: a tournament tree, with the earliest on top."""
    if world.body_count <= FEW_BODIES:
        first = world.bodies[0]
        for index in range(1, world.body_count):
            first = _sooner(first, world.bodies[index])
        world.queue[1] = first.index
        return
    if 2 * world.stale_count >= world.leaves:
        for node in range(world.leaves - 1, 0, -1):
            _play(world, node)
        return
    for i in range(world.stale_count):
        node = (world.leaves + world.stale[i]) >> 1
        while node > 0:
            _play(world, node)
            node >>= 1


@kernel
def _play(world: World, node: int) -> None:
    queue = world.queue
    queue[node] = _sooner(world.bodies[queue[2 * node]], world.bodies[queue[2 * node + 1]]).index


@kernel
def _sooner(left: Body, right: Body) -> Body:
    return right if (right.next - left.next) + (right.next_low - left.next_low) < 0 else left


@kernel
def earliest(world: World) -> Body:
    return world.bodies[world.queue[1]]


@kernel
def wait_of(world: World, body: Body) -> float:
    """How long until a body's scheduled action."""
    return -since(world, body.next, body.next_low)
