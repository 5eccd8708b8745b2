"""What counts as zero in a contact: a gap, a slip, a rebound.

No tolerance is in metres or seconds. Each is the rounding error of the expression, or a share of
its own scale. The scale of a speed is how much it has changed in the run, which a velocity common
to both bodies leaves as it is.
"""

from math import inf, sqrt

from ..events.roots import BAND
from ..kernel.bodies import Body
from ..kernel.constants import PARTNERS, RANGES, SCALES, Array, Function
from ..kernel.contacts import Island, Pair
from ..kernel.pointers import EPSILON, call, inlined, kernel
from ..kernel.tables import Contact
from ..kernel.world import Clock, World

ROUNDING = 4 * BAND
"""The rounding error of a contact's expression, over the size of its terms."""

STILL = 1e-4
"""Of a contact's slack, or of its least speed: what is zero but for the errors of solving."""

TYPED = 1e-9
"""A start is given to about nine digits, and a classical solver keeps about as many."""

TOUCHING = sqrt(4 * EPSILON)
"""Of a round body's radius: a path that misses it by this angle cannot be told from a tangent."""

FINEST = 2e-12
"""The least share of a force's scale that decides anything, so its rounding error must be less."""

RESTING = 1e-11
"""The share of its scale at which a speed is what solving for impulses has left of none."""


@inlined
def moment(clock: Clock) -> float:
    """How far rounding errors may put two events apart that are meant to coincide."""
    return 16 * ROUNDING * max(abs(clock.t), clock.elapsed)


@inlined
def size_up(body: Body) -> None:
    """Renew the slack of a body that has a size: far from the origin, rounding errors add to it."""
    if body.sized:
        centre, kind = body.series, body.kind
        far = abs(centre[kind.across]) + abs(centre[kind.along])
        far += abs(centre[kind.along + 1]) if kind.turns else 0.0
        body.slack = TOUCHING * body.radius + 2 * EPSILON / STILL * far


@inlined
def slack_of(world: World, noise: Function, a: Body, b: Body, own: Array[float]) -> float:
    """How near zero a gap or an extent counts as zero. `noise` gives the size of its terms."""
    slack = min(a.slack, b.slack)
    if slack > 0 or noise == 0:
        return slack
    return _slack_of_terms(world, noise, a, b, own)


@kernel
def _slack_of_terms(world: World, noise: Function, a: Body, b: Body, own: Array[float]) -> float:
    out = world.scratch.out
    call(noise, world.clock.t, world.parameters, a.series, b.series, own, out, out, 0)
    return _share(world) * out[0]


@kernel
def _share(world: World) -> float:
    if world.clock.instant == world.clock.first_instant:
        return TYPED
    return min(max(world.settings.rtol, ROUNDING / STILL), TYPED)


@inlined
def gap_slack(world: World, contact: Contact, a: Body, b: Body) -> float:
    return slack_of(world, contact.noise, a, b, world.scratch.own)


@kernel
def read_approach(world: World, pair: Pair, lasting: bool) -> None:
    """A pair's normal speed and restitution, and its tolerances at the present state.

    It is `lasting` if the bodies have been in contact there, and do not just meet.
    """
    contact, a, b, out = pair.contact, pair.a, pair.b, world.scratch.out
    pair.slack = slack_of(world, contact.noise, a, b, pair.data)
    t, p = world.clock.t, world.parameters
    call(contact.approach, t, p, a.series, b.series, pair.data, out, out, 0)
    pair.speed, settle_speed, stick_speed, pair.restitution = out[0], out[1], out[2], out[3]
    if a.sized and b.sized:
        change = max(abs(pair.speed), a.speed_change, b.speed_change)
        typical = max(change, out[4])
        change = max(change, typical * contact.stick_share / contact.settle_share)
        size = typical + _speed(a) + _speed(b)
        for r in range(contact.rows):
            out[2 * r], out[2 * r + 1] = size, typical
    else:
        t, p = world.clock.t, world.parameters
        call(contact.scales, t, p, a.series, b.series, pair.data, out, out, 0)
        change = out[1]
    typed = TYPED if world.clock.instant == world.clock.first_instant else 0.0
    for r in range(contact.rows):
        row, size, typical = pair.rows[r], out[2 * r], out[2 * r + 1]
        least = stick_speed if stick_speed > 0 else contact.stick_share * typical
        row.least = max(least, max(ROUNDING / STILL, typed) * size)
        row.noise = max(ROUNDING * size, RESTING / 100 * typical)
    for g in range(contact.friction_count):
        friction, least = contact.frictions[g], 0.0
        for r in range(friction.first, friction.first + friction.size):
            least = max(least, pair.rows[r].least)
        pair.grips[g].least = least
    pair.floored = a.sized and b.sized and stick_speed <= 0
    if not (lasting or world.settings.stepping):
        change = min(change, max(change * _crowding(world.clock, pair), world.clock.fastest))
    pair.speed_scale = change
    settle_speed = settle_speed if settle_speed > 0 else contact.settle_share * change
    pair.settle_speed = max(settle_speed, max(ROUNDING / STILL, typed) * out[0])
    pair.parting_speed = min(pair.rows[0].least, pair.settle_speed)
    _read_noise(world, pair)


@inlined
def _read_noise(world: World, pair: Pair) -> None:
    terms, out = pair.contact.terms, world.scratch.out
    if terms != 0:
        t, p = world.clock.t, world.parameters
        call(terms, t, p, pair.a.series, pair.b.series, pair.data, out, out, 0)
    for r in range(pair.contact.rows):
        row = pair.rows[r]
        row.rate_noise = ROUNDING * out[2 * r] if terms != 0 and out[2 * r] < inf else 0.0
        row.given_noise = ROUNDING * out[2 * r + 1] if terms != 0 and out[2 * r + 1] < inf else 0.0


@kernel
def _crowding(clock: Clock, pair: Pair) -> float:
    """How nearly a pair's impacts accumulate: 1 if the last was within `settle_share` of the run.

    Only then is there a reason to leave out a slow rebound. Within one instant, the scale of its
    first impact holds instead.
    """
    quiet = clock.now - pair.a.struck[_slot(pair, pair.b)]
    soon = pair.contact.settle_share * clock.now
    if quiet == 0 and clock.now > 0:
        return 0.0
    return soon / quiet if quiet > soon else 1.0


@inlined
def _slot(pair: Pair, other: Body) -> int:
    """Pairs that share one seem to accumulate sooner, so none can go on for ever."""
    return (pair.contact.index + other.index) % PARTNERS


@kernel
def note_impact(clock: Clock, touch: Pair) -> None:
    for body, other in ((touch.a, touch.b), (touch.b, touch.a)):
        body.speed_change = max(body.speed_change, -touch.speed * body.sized)
        body.struck[_slot(touch, other)] = clock.now
    clock.fastest = max(clock.fastest, -touch.speed, touch.speed_scale * touch.rebounds)


@inlined
def _speed(body: Body) -> float:
    return max(body.start_speed, 0.0) + body.speed_change


@kernel
def note_jump(world: World, island: Island, jump: Array[float]) -> None:
    """A jump leaves its rounding error in all of an island's speeds, and widens their ranges."""
    size = 0.0
    for place in range(island.size):
        size = max(size, abs(jump[place]) * sqrt(island.masses[place]))
    for place in range(island.size):
        freedom = world.engine.freedoms[island.freedoms[place]]
        body, width = freedom.body, freedom.body.kind.width
        scale, own = SCALES * width + freedom.column, RANGES * width + freedom.column
        body.series[scale] = max(body.series[scale], size / sqrt(island.masses[place]))
        body.series[own] = max(body.series[own], abs(jump[place]))


@kernel
def is_still(clock: Clock, body: Body, column: int) -> bool:
    """Whether one of a body's speeds is only what rounding errors have left."""
    width = body.kind.width
    scale = max(body.series[SCALES * width + column], body.series[RANGES * width + column])
    scale = max(scale, body.speed_change)
    return abs(body.series[column]) <= RESTING * scale + body.rate_noise[column] * clock.now
