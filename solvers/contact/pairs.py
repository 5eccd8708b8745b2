"""Contacts between particular bodies, and the list of those that last."""

from math import inf, sqrt

from ..events.groups import following, is_fixed, recouple
from ..events.schedule import evaluate, fail, holds
from ..kernel.bodies import Body
from ..kernel.constants import (
    FEATURE,
    FORCES,
    GRIPS,
    HEADINGS,
    ROWS,
    TINY,
    Array,
    Function,
    Grip,
    Status,
    Tie,
)
from ..kernel.contacts import Pair
from ..kernel.pointers import call, kernel, offset
from ..kernel.tables import Contact, Formula
from ..kernel.world import Clock, World
from .tolerances import FINEST, ROUNDING, moment, read_approach, slack_of

LEAST_FORCE = TINY ** (1 / 4)
"""Friction below this counts as none, since the squares of its errors would underflow."""


@kernel
def applies(contact: Contact, a: Body, b: Body) -> bool:
    """Whether a contact between bodies takes these two in this order."""
    if contact.first_kind != a.kind.index or contact.second_kind != b.kind.index:
        return False
    return a.index < b.index or contact.ordered != 0 or contact.first_kind != contact.second_kind


@kernel
def features(body: Body, family: int) -> tuple[int, int]:
    """The range of a body's features of one family. Without a family there is one, number 0."""
    if family < 0:
        return 0, 1
    return body.features[family], body.features[family + 1]


@kernel
def select(world: World, first: int, second: int) -> None:
    """Let the functions that are called next see two features."""
    engine = world.engine
    world.scratch.own = engine.selected
    for i in range(FEATURE):
        world.scratch.own[i] = engine.features[first * FEATURE + i]
        world.scratch.own[FEATURE + i] = engine.features[second * FEATURE + i]


@kernel
def exists(world: World, contact: Contact, a: Body, b: Body) -> bool:
    """A contact does where none of its extents is negative, and its condition holds."""
    for i in range(contact.extent_count):
        extent = contact.extents[i]
        distance = evaluate(world, extent.guard.values, a, b)
        if distance < 0 and distance < -slack_of(world, extent.noise, a, b, world.scratch.own):
            return False
    return holds(world, contact.condition, a, b)


@kernel
def identify(world: World, pair: Pair, contact: Contact, a: Body, b: Body, i: int, j: int) -> None:
    """Make `pair` the contact between feature i of one body and feature j of another."""
    pair.contact, pair.a, pair.b, pair.first_feature, pair.second_feature = contact, a, b, i, j
    for k in range(FEATURE if contact.first_family >= 0 else 0):
        pair.data[k] = world.engine.features[i * FEATURE + k]
        pair.data[FEATURE + k] = world.engine.features[j * FEATURE + k]


@kernel
def measure(world: World, pair: Pair, function: Function) -> float:
    """Call one of a pair's functions; its first result."""
    p, out = world.parameters, world.scratch.out
    t = world.clock.t
    call(function, t, p, pair.a.series, pair.b.series, pair.data, out, world.scratch.work, 0)
    return out[0]


@kernel
def term(world: World, pair: Pair, formula: Formula, k: int, slot: int) -> None:
    """Write order k of one of a pair's series to `scratch.out`; `slot` holds its lower orders."""
    function = formula.term if k > 0 else formula.values
    work = offset(pair.work, slot * world.engine.pair_work)
    a, b = pair.a.series, pair.b.series
    call(function, world.clock.t, world.parameters, a, b, pair.data, world.scratch.out, work, k)


@kernel
def read_speeds(world: World, pair: Pair) -> None:
    term(world, pair, pair.contact.speeds, 0, 0)
    for r in range(pair.contact.rows):
        pair.rows[r].speed = world.scratch.out[r]


@kernel
def read_law(world: World, pair: Pair) -> None:
    """The given load, and the coefficients of friction."""
    pair.load = measure(world, pair, pair.contact.law)
    for g in range(pair.contact.friction_count):
        pair.grips[g].kinetic, pair.grips[g].static = (
            world.scratch.out[1 + 2 * g],
            world.scratch.out[2 + 2 * g],
        )


@kernel
def unknowns(world: World, pair: Pair, k: int, block: int) -> Array[float]:
    """Order k of the forces in those rows that are held still."""
    return offset(pair.data, FORCES + (k * world.blocks + block) * ROWS)


@kernel
def force_scale(world: World, pair: Pair, r: int) -> float:
    """The size of the loads in one of a pair's rows: those of its island, and its normal force.

    A given load is not solved for, so it counts only by the friction that it can give.
    """
    mobility = max(pair.rows[r].mobility, 1e-6 * pair.rows[0].mobility, 1e-300)
    load, share = world.engine.islands[pair.island].load, 1.0
    if r > 0 and pair.contact.tie == Tie.LOADED:
        share = 0.0
        for g in range(pair.contact.friction_count):
            share = max(share, min(pair.grips[g].static, 1.0))
    noise = max(pair.rows[r].given_noise, ROUNDING * pair.peak)
    own = max(share * abs(pair.rows[0].forces[0]), noise / FINEST)
    return max(load / sqrt(mobility), own, LEAST_FORCE)


@kernel
def set_grip(pair: Pair, g: int, status: int) -> None:
    pair.grips[g].status = status
    pair.data[GRIPS + g] = status


@kernel
def heading(pair: Pair, g: int) -> Array[float]:
    """The unit vector against which a friction acts, unless it is stuck."""
    return offset(pair.data, HEADINGS + pair.contact.frictions[g].first)


@kernel
def turns_round(pair: Pair, g: int) -> bool:
    """Reverse a heading that the cone problem's solution contradicts; return True if so.

    That matters to a friction whose coefficients differ by direction.
    """
    friction, grip = pair.contact.frictions[g], pair.grips[g]
    along = pair.rows[friction.first].trial * heading(pair, g)[0]
    if not (friction.directed and grip.open and along > 0 and grip.turns < 3):
        return False
    heading(pair, g)[0] *= -1
    grip.turns += 1
    return True


@kernel
def slip_speed(pair: Pair, g: int) -> float:
    friction, square = pair.contact.frictions[g], 0.0
    for r in range(friction.first, friction.first + friction.size):
        square += pair.rows[r].speed ** 2
    return sqrt(square)


@kernel
def momentary_slip(clock: Clock, pair: Pair, g: int) -> float:
    """The speed that a slip gains in a `moment`, by its last series."""
    friction, rate = pair.contact.frictions[g], 0.0
    for r in range(friction.first, friction.first + friction.size):
        rate += abs(pair.rows[r].speeds[1])
    return rate * moment(clock) if rate < inf else 0.0


@kernel
def slip_along(pair: Pair, g: int) -> float:
    """The slip in the direction of its heading."""
    friction, along = pair.contact.frictions[g], 0.0
    for i in range(friction.size):
        along += pair.rows[friction.first + i].speed * heading(pair, g)[i]
    return along


@kernel
def head_along_slip(pair: Pair, g: int) -> None:
    friction, speed = pair.contact.frictions[g], slip_speed(pair, g)
    for i in range(friction.size):
        heading(pair, g)[i] = pair.rows[friction.first + i].speed / speed


@kernel
def find(world: World, contact: Contact, a: Body, b: Body, i: int, j: int) -> int:
    """The index of a listed pair, or -1."""
    index = a.first_pair
    while index >= 0:
        pair = world.engine.pairs[index]
        same = pair.contact.index == contact.index and pair.a.index == a.index
        if same and (pair.b.index, pair.first_feature, pair.second_feature) == (b.index, i, j):
            return index
        index = following(pair, a)
    return -1


@kernel
def enlist(world: World, touch: Pair) -> int:
    """List a touch as a lasting pair, which bears nothing yet; its index, or -1 without room."""
    engine = world.engine
    if engine.free_count == 0:
        fail(world, Status.TOO_MANY_CONTACTS, touch.a.index, 0)
        return -1
    engine.free_count -= 1
    engine.listed += 1
    pair = engine.pairs[engine.free[engine.free_count]]
    identify(
        world, pair, touch.contact, touch.a, touch.b, touch.first_feature, touch.second_feature
    )
    pair.pressed = pair.closed = pair.was_closed = pair.on_surface = pair.gone = 0
    pair.widening, pair.tried, pair.tried_events, pair.peak = 1.0, world.clock.now, -1, 0.0
    pair.sinking = pair.pulled = pair.decided = pair.previous = -1
    for g in range(pair.contact.friction_count):
        set_grip(pair, g, Grip.STUCK)
        pair.grips[g].seen = pair.grips[g].ended = pair.grips[g].slowing = 0
        pair.grips[g].motion = pair.grips[g].warm = 0
        heading(pair, g)[0] = 1.0
    for r in range(pair.contact.rows):
        pair.rows[r].speeds[1] = 0.0
    read_approach(world, pair, True)
    _link(world, pair, pair.a)
    if pair.b.index != pair.a.index:
        _link(world, pair, pair.b)
    return pair.index


@kernel
def drop(world: World, pair: Pair) -> None:
    engine = world.engine
    _unlink(world, pair, pair.a)
    if pair.b.index != pair.a.index:
        _unlink(world, pair, pair.b)
    engine.free[engine.free_count] = pair.index
    engine.free_count += 1
    engine.listed -= 1


@kernel
def _link(world: World, pair: Pair, body: Body) -> None:
    """A body's pairs are kept in the order of their contacts, which is that of their events."""
    before, index = -1, body.first_pair
    while index >= 0 and world.engine.pairs[index].contact.index <= pair.contact.index:
        before, index = index, following(world.engine.pairs[index], body)
    _point(world, pair.index, body, index)
    _point(world, before, body, pair.index)


@kernel
def _unlink(world: World, pair: Pair, body: Body) -> None:
    before, index = -1, body.first_pair
    while index != pair.index:
        before, index = index, following(world.engine.pairs[index], body)
    _point(world, before, body, following(pair, body))


@kernel
def _point(world: World, before: int, body: Body, index: int) -> None:
    if before < 0:
        body.first_pair = index
    elif world.engine.pairs[before].a.index == body.index:
        world.engine.pairs[before].next_of_a = index
    else:
        world.engine.pairs[before].next_of_b = index
    world.group.current = 0
    if not is_fixed(body):
        recouple(world, body)
