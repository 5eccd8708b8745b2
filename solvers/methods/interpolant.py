"""The event loop on the steps of a classical solver.

A step's dense output takes the place of the bodies' series, and is searched for roots in the same
way. Wherever a guard is at zero, the flow's own series decides what fires, since a solver's
interpolant can leave a guard on the wrong side.
"""

from math import inf

from ..contact.forces import prepare
from ..contact.islands import partition
from ..contact.sliding import solve_order
from ..events.groups import collect
from ..events.pulses import resolving_step
from ..events.record import keep_piece, keep_rows
from ..events.roots import BAND
from ..events.schedule import earliest, later, set_time, since, wait_of
from ..events.series import in_turn, integrate_order, move, row, set_degree, widen_scale
from ..kernel.bodies import Body
from ..kernel.constants import Array, Status
from ..kernel.pointers import kernel, offset
from ..kernel.world import World
from .start import finish, read_states
from .taylor import mark_all_stale, may_go_on, predict_stale, resume, settle

LOOKS = 200
"""After so many looks at the flow within one step, each is taken from the budget of steps."""


@kernel
def follow(world: World) -> None:
    """Go along a step to its end, or to its first event. In that case `jumped` is set."""
    resume(world)
    step = world.step
    while may_go_on(world):
        if world.jumped or step.asking:
            if not _ask_flow(world):
                break
            if world.jumped:
                read_states(world, step.vector, 0)
                if world.schedule.arrived or world.settings.duration - world.clock.now <= 0:
                    _arrive(world)
                break
        if _is_uneventful(world):
            _pass_step(world)
            break
        _load(world)
        if step.allowed > 0:
            break
        if step.doubt and not step.settled:
            step.asking = 1
        elif step.progress < step.length:
            _go_on(world)
        else:
            if step.last:
                _arrive(world)
            break
    if world.outcome.status >= Status.FINISHED:
        finish(world)


@kernel
def _is_uneventful(world: World) -> bool:
    """Whether a new fixed step, not the last, has no event to be searched for."""
    step = world.step
    if step.looks or step.last or step.adaptive or world.model.contact_count:
        return False
    for index in range(world.body_count):  # noqa: SIM110, as numba has no generators
        if world.bodies[index].mode.transition_count:
            return False
    return True


@kernel
def _pass_step(world: World) -> None:
    """Keep a step and go to its end, in one pass over the bodies."""
    step = world.step
    end, end_low = later(world.clock, step.length)
    for index in range(world.body_count):
        body = in_turn(world, index, 1)
        own = offset(step.coefficients, body.column)
        if world.record.keeps_motion:
            keep_rows(world, body, step.length, step.degree, own, world.size)
        set_degree(body, 0)
        for i in range(body.kind.size):
            value = 0.0
            for k in range(step.degree, -1, -1):
                value = value * step.length + own[k * world.size + i]
            body.series[i] = value
        body.time, body.time_low = end, end_low
    set_time(world, end, end_low)
    step.progress, step.settled = step.length, 0


@kernel
def _arrive(world: World) -> None:
    world.outcome.status = Status.NEVER_RESTS if world.settings.open_ended else Status.FINISHED


@kernel
def _ask_flow(world: World) -> bool:
    step = world.step
    if not step.settling:
        mark_all_stale(world)
    step.settling = 1
    world.counts.bridging = 0
    if not settle(world):
        return False
    if world.counts.bridging:  # no solver can start here, so go on along the series
        body = earliest(world)
        for index in range(world.body_count if world.record.keeps_motion else 0):
            move(world.clock, world.bodies[index])
            keep_piece(world, world.bodies[index], wait_of(world.clock, body))
        world.schedule.arrived = body.next >= world.settings.duration
        set_time(
            world,
            min(body.next, world.settings.duration),
            0.0 if world.schedule.arrived else body.next_low,
        )
        mark_all_stale(world)
        if not settle(world):
            return False
    step.asking = step.settling = 0
    step.settled, step.next_look = 1, earliest(world).next
    return True


@kernel
def _load(world: World) -> None:
    """Make the step, seen from the present, every body's series; and predict along it."""
    step = world.step
    for index in range(world.body_count):
        body = in_turn(world, index, step.degree + 1)
        set_degree(body, step.degree)
        for k in range(step.degree + 1):
            _load_row(body, k, offset(step.coefficients, k * world.size))
        for k in range(1, step.degree + 1):
            for column in range(body.kind.size, body.kind.moving):
                row(body, k)[column] = 0.0
        body.time, body.time_low = later(world.clock, -step.progress)
        move(world.clock, body)
        body.horizon = step.length
    if step.looks == 0 and not _accept(world):
        return
    step.looks += 1
    world.counts.steps += step.looks > LOOKS
    step.doubt = step.blind = 0
    step.following = 1
    mark_all_stale(world)
    predict_stale(world)
    step.following = 0


@kernel
def _accept(world: World) -> bool:
    """Keep a new step, unless it is long enough to have passed over a pulse."""
    step = world.step
    allowed = step.length
    for index in range(world.body_count if step.adaptive else 0):
        allowed = resolving_step(world, world.bodies[index], allowed)
    if allowed < step.length:
        step.allowed = allowed
        return False
    for index in range(world.body_count if world.record.keeps_motion else 0):
        keep_piece(world, world.bodies[index], step.length)
    return True


@kernel
def _load_row(body: Body, k: int, vector: Array[float]) -> None:
    values = row(body, k)
    for i in range(body.kind.size):
        values[i] = vector[body.column + i]


@kernel
def _go_on(world: World) -> None:
    step = world.step
    wait = wait_of(world.clock, earliest(world)) if step.locates else inf
    if step.blind and step.locates:
        wait = min(wait, max(-since(world.clock, step.next_look, 0.0), BAND * world.clock.now))
    remaining = step.length - step.progress
    if wait < remaining:
        before = step.progress
        step.progress += max(wait, 2e-16 * step.length)
        wait = step.progress - before
    else:
        wait, step.progress = remaining, step.length
    for index in range(world.body_count):
        widen_scale(in_turn(world, index, 2), wait)
    time, low = later(world.clock, wait)
    if step.last and step.progress == step.length:
        time, low, world.schedule.arrived = world.settings.duration, 0.0, 1
    set_time(world, time, low)
    step.settled = 0


@kernel
def rates(world: World) -> None:
    """The flow at `step.time` and `step.vector`, as `step.rates`."""
    step, clock = world.step, world.clock.t
    world.clock.t, world.expansion.expanding = step.time, 0
    for index in range(world.body_count):
        body = in_turn(world, index, 4)
        set_degree(body, 1)
        _load_row(body, 0, step.vector)
        if not body.coupled:
            integrate_order(world, body, 0)
    world.visit += 2
    for index in range(world.body_count):
        if world.bodies[index].coupled and world.bodies[index].solved != world.visit:
            _solve_group(world, world.bodies[index])
    read_states(world, step.rates, 1)
    world.clock.t, world.expansion.expanding = clock, 1


@kernel
def _solve_group(world: World, body: Body) -> None:
    group = world.group
    collect(world, body)
    for i in range(group.body_count):
        world.bodies[group.bodies[i]].solved = world.visit
    if group.solves:
        if not partition(world, group.pairs, group.pair_count, True):
            return
        prepare(world, False)
    solve_order(world, 0)
