"""What follows a decision: events for the statuses that changed, and the bodies' own modes."""

from ..events.groups import ask_review, following, is_fixed
from ..events.record import close_event, keep_forces, open_event
from ..events.saltation import enter_after_contact
from ..kernel.bodies import Body
from ..kernel.constants import Grip, Tie
from ..kernel.contacts import Pair
from ..kernel.pointers import kernel
from ..kernel.world import World
from .pairs import drop
from .tolerances import is_still

UNSEEN = 2
"""The motion of a friction that does not act, and so has no events."""


@kernel
def log_changes(world: World) -> None:
    """Record the events of `world.group`, and drop the pairs that no longer matter."""
    engine, group = world.engine, world.group
    engine.logged_count = 0
    for i in range(group.pair_count):
        log_change(world, engine.pairs[group.pairs[i]])
    if _is_idle(world):
        for i in range(group.pair_count):
            leave(world, engine.pairs[group.pairs[i]])
    for i in range(group.body_count):
        update_body(world, world.bodies[group.bodies[i]])


@kernel
def log_change(world: World, pair: Pair) -> None:
    """Record how a pair differs from what was last told of it."""
    contact = pair.contact
    if pair.closed != pair.was_closed and contact.tie != Tie.LOADED:
        _record(world, contact.hold if pair.closed else contact.release, pair)
    for g in range(contact.friction_count):
        grip, friction = pair.grips[g], contact.frictions[g]
        changed = grip.motion != grip.seen and grip.seen != UNSEEN
        if (
            changed
            and pair.closed
            and pair.was_closed
            and (grip.status != Grip.FREE or not grip.seen)
        ):
            starts, ends = grip.seen == 0, grip.motion == 0
            label = friction.starts if starts else friction.ends if ends else friction.reverses
            before = world.counts.events
            _record(world, label, pair)
            grip.started = world.counts.events if starts and world.counts.events > before else 0
        grip.seen = UNSEEN if grip.status == Grip.FREE else grip.motion
    pair.was_closed = pair.closed


@kernel
def is_new(world: World, label: int, pair: Pair) -> bool:
    """Several corners of two bodies that do the same at once make one event."""
    engine = world.engine
    if pair.contact.first_family < 0:
        return True
    first, second = min(pair.a.index, pair.b.index), max(pair.a.index, pair.b.index)
    key = (label * world.body_count + first) * world.body_count + second
    for i in range(engine.logged_count):
        if engine.logged[i] == key:
            return False
    engine.logged[engine.logged_count] = key
    engine.logged_count += 1
    return True


@kernel
def _record(world: World, label: int, pair: Pair) -> None:
    starting = world.engine.settled and (
        world.counts.steps <= 1
        if world.settings.stepping
        else world.clock.instant == world.clock.first_instant
    )
    if label >= 0 and not starting and is_new(world, label, pair):
        close_event(world, open_event(world, label, pair.a, pair.b))


@kernel
def leave(world: World, pair: Pair) -> None:
    """Open a pair, and take it off the list."""
    pair.closed = pair.pressed = 0
    if not pair.contact.implied:
        log_change(world, pair)
    if world.record.keeps_motion:
        keep_forces(world, pair, -1, 0.0)
    drop(world, pair)


@kernel
def _is_idle(world: World) -> bool:
    """Whether bodies whose own modes can hold them only lie side by side."""
    engine, group, implied = world.engine, world.group, False
    for i in range(group.pair_count):
        pair = engine.pairs[group.pairs[i]]
        implied |= pair.contact.implied != 0
        if not pair.contact.implied and pair.rows[0].force > 0:
            return False
    for i in range(group.body_count if implied else 0):
        body = world.bodies[group.bodies[i]]
        for index in range(body.first_freedom, body.first_freedom + body.kind.freedoms):
            if not is_still(world.clock, body, engine.freedoms[index].column):
                return False
    return implied


@kernel
def update_body(world: World, body: Body) -> None:
    """Tell a body's modes whether a lasting contact presses on it."""
    engine, kind = world.engine, body.kind
    pressed, ground, index = 0, -1, body.first_pair
    while index >= 0 and not is_fixed(body):
        pair = engine.pairs[index]
        if pair.contact.implied:
            ground = index
        elif pair.contact.tie <= Tie.GLUED:
            pressed = 1
        index = following(pair, body)
    if ground >= 0 and not pressed:
        leave(world, engine.pairs[ground])
    if pressed != body.series[kind.pressed]:
        body.series[kind.pressed] = pressed
        if kind.choose != 0:
            enter_after_contact(world, body)
            if pressed and engine.settled:  # its new mode may bring contacts of its own
                ask_review(world, body)
