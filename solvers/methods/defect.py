"""The check at the end of a step: its series against the equations themselves.

The states' slopes must be what the flow gives there, and the series of the contacts' forces and of
the holding signs what the equations then ask for.
"""

from math import inf, sqrt

from ..contact.forces import prepare
from ..contact.islands import freedom_of
from ..contact.pairs import force_scale, slip_speed
from ..contact.sliding import solve_order
from ..events.groups import is_fixed
from ..events.roots import BAND, value_at
from ..events.schedule import evaluate
from ..events.series import integrate_order, look_ahead, row
from ..events.truncation import larger, shrinkage
from ..kernel.bodies import Body
from ..kernel.constants import SLOPES, SPARE, TINY, Array, Grip
from ..kernel.contacts import Pair, Row
from ..kernel.pointers import EPSILON, kernel, offset
from ..kernel.world import World

NOISE = 4096 * EPSILON
"""A relative defect below this may be the rounding error of evaluating a series."""

SHARED = sqrt(EPSILON)
"""The same for forces that redundant rows share: those are solved through their squares."""

KINK = 1e-4
"""A relative defect in a slip's rate that no truncation or rounding explains."""

DECADES = 300
"""A step may shrink tenfold so many times, which spans the doubles."""

JITTER = 512 * EPSILON
"""What a relative change of this size in the states does to the flow counts as rounding error."""


@kernel
def checked_step(
    world: World,
    members: Array[int],
    count: int,
    pairs: int,
    degree: int,
    step: float,
    largest: float,
) -> float:
    """`step`, shortened until the defect at its end is within the tolerance."""
    allowed = max(10.0, NOISE / world.settings.rtol)
    for i in range(pairs):
        pair = world.engine.pairs[world.group.pairs[i]]
        _allow_for_surfaces(world, pair)
        noise = SHARED if world.engine.islands[pair.island].springs else NOISE
        for r in range(pair.contact.rows):
            pair.rows[r].force_noise = noise * force_scale(world, pair, r)
    for _ in range(DECADES):
        evaluate_ahead(world, members, count, pairs, step, 0.0)
        excess = _excess(world, members, count, pairs, degree, step, largest)
        if allowed < excess < inf:
            _measure_noise(world, members, count, pairs)
            evaluate_ahead(world, members, count, pairs, step, 0.0)
            excess = _excess(world, members, count, pairs, degree, step, largest)
        # The clock resolves no shorter step, as from or to a point without a series.
        short = step < 16 * EPSILON * world.clock.elapsed
        if excess <= allowed or (short and not _overshoots(world, members, count, step)):
            break
        step *= shrinkage(excess, degree)
    return step


@kernel
def line_share(world: World) -> float:
    """About 1: a factor on the length of a step that no series follows.

    It follows the tolerance a little, so that a second solution shows where such steps matter.
    """
    share: float = (world.settings.rtol / EPSILON) ** (1 / 8)
    return share


@kernel
def _overshoots(world: World, members: Array[int], count: int, step: float) -> bool:
    """Whether a step moves a state at a rate that has faded by its end.

    So it is for 1/x from a tiny x. Early in a run, the clock resolves a shorter step.
    """
    found = False
    for i in range(count if step > max(16 * EPSILON * world.clock.now, TINY) else 0):
        body = world.bodies[members[i]]
        for j in range(body.kind.states):
            slope = abs(row(body, SLOPES)[j])
            fades = slope > (1 + line_share(world) / 4) * abs(row(body, SPARE + 1)[j])
            found |= fades and slope * step > EPSILON * abs(body.series[j])
    return found


@kernel
def evaluate_ahead(
    world: World, members: Array[int], count: int, pairs: int, step: float, jitter: float
) -> None:
    """Evaluate the equations after `step`, in the spare rows of the bodies and their pairs."""
    clock = world.clock.t
    world.clock.t = (clock + step) * (1 + jitter)
    for i in range(count):
        body = world.bodies[members[i]]
        look_ahead(body, step)
        for j in range(body.kind.states if jitter != 0 else 0):
            row(body, SPARE)[j] *= 1 + jitter * scatter(world.counts.evaluations + body.column + j)
    evaluate_spare_rows(world, members, count, pairs)
    world.clock.t = clock


@kernel
def evaluate_spare_rows(world: World, members: Array[int], count: int, pairs: int) -> None:
    """Write the flow at the states in row `SPARE` to the row after it."""
    _turn_to_spare_rows(world, members, count, pairs, SPARE)
    world.expansion.ahead = 1
    if world.bodies[members[0]].coupled:
        if world.group.solves:
            prepare(world, False)
        solve_order(world, 0)
    else:
        integrate_order(world, world.bodies[members[0]], 0)
    world.expansion.ahead = 0
    _turn_to_spare_rows(world, members, count, pairs, -SPARE)


@kernel
def scatter(index: int) -> float:
    """A number between -1 and 1, which has nothing in common with that of the next index."""
    return (index * index * 7919 + index * 104729) % 1009 / 504.5 - 1


@kernel
def _turn_to_spare_rows(world: World, members: Array[int], count: int, pairs: int, by: int) -> None:
    for i in range(count):
        body = world.bodies[members[i]]
        body.series = row(body, by)
    for i in range(pairs):
        pair = world.engine.pairs[world.group.pairs[i]]
        pair.compressions = offset(pair.compressions, by)
        for r in range(pair.contact.rows):
            own = pair.rows[r]
            own.forces, own.speeds = offset(own.forces, by), offset(own.speeds, by)
        for g in range(pair.contact.friction_count):
            pair.grips[g].bounds = offset(pair.grips[g].bounds, by)


@kernel
def _measure_noise(world: World, members: Array[int], count: int, pairs: int) -> None:
    """Find the flow's rounding error at the start of the step, whose end may be far astray.

    It is evaluated again with the last digits changed. That cannot show what a function such as
    ``1 - tanh(t)`` loses while it is flat, so the size of the flow's terms is taken too.
    """
    world.counts.evaluations += 1
    evaluate_ahead(world, members, count, pairs, 0.0, JITTER)
    for i in range(count):
        body = world.bodies[members[i]]
        for j in range(body.kind.states):
            _widen_noise(body, j, abs(row(body, SPARE + 1)[j] - row(body, 1)[j]))
        if body.mode.noise != 0:
            _bound_noise(world, body)
    for i in range(pairs):
        pair = world.engine.pairs[world.group.pairs[i]]
        for r in range(pair.contact.rows):
            own = pair.rows[r]
            jitter = abs(own.forces[SPARE] - own.forces[0])
            own.force_noise = max(own.force_noise, jitter, _holding_noise(world, pair, own))
        for g in range(pair.contact.friction_count if pair.pressed else 0):
            if pair.grips[g].status == Grip.SLIPPING and pair.contact.frictions[g].size > 1:
                _allow_for_heading(world, pair, g)


@kernel
def _holding_noise(world: World, pair: Pair, own: Row) -> float:
    """The force that holds a row takes up the rounding errors in the rates of its speeds."""
    noise = 0.0
    for column in range(pair.contact.columns if own.mobility > 0 else 0):
        if own.gradient[column] != 0:
            freedom = world.engine.freedoms[freedom_of(pair, column)]
            noise += abs(own.gradient[column]) * freedom.body.rate_noise[freedom.column]
    return noise / own.mobility if noise > 0 and own.held else 0.0


@kernel
def _allow_for_heading(world: World, pair: Pair, g: int) -> None:
    """The rounding error of a slow slip in a plane turns it, and its friction with it."""
    friction, island = pair.contact.frictions[g], world.engine.islands[pair.island]
    for r in range(friction.first, friction.first + friction.size):
        own = pair.rows[r]
        noise = abs(pair.grips[g].bounds[0]) * own.noise / slip_speed(pair, g)
        own.force_noise = max(own.force_noise, noise)
        for column in range(0 if is_fixed(pair.a) or is_fixed(pair.b) else pair.contact.columns):
            freedom = world.engine.freedoms[freedom_of(pair, column)]
            mobility = abs(own.gradient[column]) / island.masses[pair.places[column]]
            _widen_noise(freedom.body, freedom.column, noise * mobility)


@kernel
def _bound_noise(world: World, body: Body) -> None:
    evaluate(world, body.mode.noise, body, body)
    for index in range(body.first_freedom, body.first_freedom + body.kind.freedoms):
        if body.kind.implicit:  # its flow gives forces
            freedom = world.engine.freedoms[index]
            island = world.engine.islands[freedom.island]
            world.scratch.out[freedom.column] /= island.masses[freedom.place]
    for j in range(body.kind.states):
        _widen_noise(body, j, BAND * world.scratch.out[j])


@kernel
def _widen_noise(body: Body, j: int, noise: float) -> None:
    if noise < inf:
        body.rate_noise[j] = max(body.rate_noise[j], noise)


@kernel
def _allow_for_surfaces(world: World, pair: Pair) -> None:
    """A speed that follows a moving surface has the rounding error of that surface's speed."""
    island = world.engine.islands[pair.island]
    for r in range(pair.contact.rows):
        own = pair.rows[r]
        for column in range(pair.contact.columns if own.held and own.mobility > 0 else 0):
            freedom = world.engine.freedoms[freedom_of(pair, column)]
            share = abs(own.gradient[column]) / (island.masses[pair.places[column]] * own.mobility)
            freedom.body.tolerance[freedom.column] += share * own.noise / 16


@kernel
def _excess(
    world: World,
    members: Array[int],
    count: int,
    pairs: int,
    degree: int,
    step: float,
    largest: float,
) -> float:
    """The largest error at the end of a step, in tolerances."""
    worst, rtol = 0.0, world.settings.rtol
    for i in range(count):
        worst = larger(worst, _body_excess(world, world.bodies[members[i]], step, largest))
    for i in range(pairs):
        pair = world.engine.pairs[world.group.pairs[i]]
        for r in range(pair.contact.rows if pair.pressed else 0):
            own, scale = pair.rows[r], force_scale(world, pair, r)
            miss = abs(value_at(own.forces, degree - 1, step) - own.forces[SPARE])
            if not miss <= own.force_noise:
                worst = larger(worst, miss / (10 * rtol * (scale + abs(own.forces[SPARE]))))
            if not own.held:
                worst = larger(worst, _slip_excess(own, degree, step, scale))
    return worst


@kernel
def _slip_excess(own: Row, degree: int, step: float, force: float) -> float:
    """Friction is the same at any slip, so only the slip's own rate shows a kink in a surface's."""
    rate = size = 0.0
    for k in range(degree, 0, -1):
        rate = rate * step + k * own.speeds[k]
        size = size * step + k * abs(own.speeds[k])
    size += force * own.mobility + own.noise / (SHARED * step)
    miss = abs(rate - own.speeds[SPARE + 1])
    return miss / (SHARED * size) if miss > KINK * size else 0.0


@kernel
def _body_excess(world: World, body: Body, step: float, largest: float) -> float:
    """A rate that is zero by an identity may still have rounding errors in its series.

    Nothing in the state itself tells those from a defect, so the largest state sets their size.
    """
    state, flow, slope = row(body, SPARE), row(body, SPARE + 1), row(body, SLOPES)
    share, worst = step / (body.degree + 1), 0.0
    for j in range(body.kind.states):
        size = max(abs(state[j]), abs(body.series[j]), abs(flow[j]) * share)
        tolerance = body.tolerance[j] + world.settings.rtol * size + EPSILON / 16 * largest
        miss = abs(slope[j] - flow[j])
        if not miss <= body.rate_noise[j]:
            worst = larger(worst, miss * share / tolerance)
    for i in range(body.mode.surface_count if body.sliding else 0):
        column, held = body.mode.surfaces[i].share, 0.0
        for k in range(body.degree - 1, -1, -1):
            held = held * step + row(body, k)[column]
        blur = BAND * abs(world.clock.t * row(body, 1)[column])  # by the clock's last digit
        miss = (abs(held - state[column]) - blur) / max(1.0, abs(held))
        if not miss <= (NOISE if world.engine.slide_count == 1 else 100 * SHARED):
            worst = larger(worst, miss / world.settings.rtol)
    return worst
