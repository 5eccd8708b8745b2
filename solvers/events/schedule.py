"""The clock, the queue of scheduled actions, and calls into a model's functions."""

from ..kernel.bodies import Body
from ..kernel.constants import Array, Function, Status
from ..kernel.pointers import call, kernel
from ..kernel.tables import Formula
from ..kernel.world import Clock, Schedule, Settings, World

FEW_BODIES = 4
"""So many need no tree."""

FIRST_MOMENT = 1e-6
"""What the clock can resolve follows from the time so far, or at first this share of the run."""


@kernel
def evaluate(world: World, function: Function, a: Body, b: Body) -> float:
    """Call a function of two bodies; its first result, if it has any."""
    p, out = world.parameters, world.scratch.out
    t = world.clock.t
    call(function, t, p, a.series, b.series, world.scratch.own, out, world.scratch.work, 0)
    return out[0]


@kernel
def noise_at(world: World, noise: Function, body: Body) -> float:
    """Evaluate the size of some terms as if the states had the sizes in `body.scratch`."""
    for i in range(body.kind.states):
        body.scale[i], body.scratch[i] = body.scratch[i], body.scale[i]
    size = evaluate(world, noise, body, body)
    for i in range(body.kind.states):
        body.scale[i] = body.scratch[i]
    return size


@kernel
def holds(world: World, condition: Function, a: Body, b: Body) -> bool:
    return condition == 0 or evaluate(world, condition, a, b) != 0


@kernel
def coefficient(
    world: World, formula: Formula, k: int, a: Body, b: Body, c: Array[float], work: Array[float]
) -> float:
    """Order `k` of a formula, whose lower orders are in `work`."""
    function = formula.term if k > 0 else formula.values
    call(
        function, world.clock.t, world.parameters, a.series, b.series, c, world.scratch.out, work, k
    )
    return world.scratch.out[0]


@kernel
def fail(world: World, status: int, culprit: int, detail: int) -> None:
    if world.outcome.status < Status.OVERLAP:
        world.outcome.status, world.outcome.culprit, world.outcome.detail = status, culprit, detail


@kernel
def later(clock: Clock, wait: float) -> tuple[float, float]:
    """The time `wait` from now, as a rounded sum and its error (Knuth's two-sum)."""
    total = clock.now + wait
    part = total - clock.now
    low = (clock.now - (total - part)) + (wait - part) + clock.now_low
    high = total + low
    return high, low - (high - total)


@kernel
def since(clock: Clock, time: float, low: float) -> float:
    return (clock.now - time) + (clock.now_low - low)


@kernel
def set_time(world: World, time: float, low: float) -> None:
    world.clock.now, world.clock.now_low, world.clock.t = time, low, world.settings.t_start + time
    world.clock.elapsed = max(time, FIRST_MOMENT * world.settings.span)
    world.clock.instant += 1
    world.clock.actions = world.clock.rounds = 0
    world.clock.fastest = 0.0


@kernel
def whole_run(settings: Settings) -> float:
    """A step that reaches beyond the end. No round multiple of it is a period of the model."""
    return 1.618 * max(settings.duration, settings.span)


@kernel
def mark_stale(schedule: Schedule, body: Body) -> None:
    """Ask for a new series and a new prediction before the next action."""
    if not body.stale:
        body.stale = 1
        schedule.stale[schedule.stale_count] = body.index
        schedule.stale_count += 1


@kernel
def schedule_stale(world: World) -> None:
    """Enter the stale bodies' actions in the queue: a tournament tree, with the earliest on top."""
    if world.body_count <= FEW_BODIES:
        first = world.bodies[0]
        for index in range(1, world.body_count):
            first = _sooner(first, world.bodies[index])
        world.schedule.queue[1] = first.index
        return
    if 2 * world.schedule.stale_count >= world.schedule.leaves:
        for node in range(world.schedule.leaves - 1, 0, -1):
            _play(world, node)
        return
    for i in range(world.schedule.stale_count):
        node = (world.schedule.leaves + world.schedule.stale[i]) >> 1
        while node > 0:
            _play(world, node)
            node >>= 1


@kernel
def _play(world: World, node: int) -> None:
    queue = world.schedule.queue
    queue[node] = _sooner(world.bodies[queue[2 * node]], world.bodies[queue[2 * node + 1]]).index


@kernel
def _sooner(left: Body, right: Body) -> Body:
    return right if (right.next - left.next) + (right.next_low - left.next_low) < 0 else left


@kernel
def earliest(world: World) -> Body:
    return world.bodies[world.schedule.queue[1]]


@kernel
def wait_of(clock: Clock, body: Body) -> float:
    """How long until a body's scheduled action."""
    return -since(clock, body.next, body.next_low)
