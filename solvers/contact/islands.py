"""What happens at a touch: impacts in rounds, and the closing and opening of contacts.

Each round resolves the approaching contacts of a whole island of touching bodies together. What
it sets approaching is the next round's (Smith, Kaufman, Vouga, Tamstorf and Grinspun, 2012). So
the order in which bodies are listed has no say.
"""

from ..events.record import close_event, open_event
from ..events.saltation import (
    begin_group_jump,
    begin_jump,
    enter_after_contact,
    own_delay,
    time_event,
)
from ..events.schedule import evaluate, fail, holds
from ..events.series import move, row
from ..runtime.constants import MAX_COUPLED, NO_FUNCTION, Action, Status
from ..runtime.layout import Body, Hold, Touch, World
from ..runtime.pointers import kernel
from .gaps import GRAIN, applies, is_closed, watch_contact
from .grid import neighbours
from .impacts import rebound, strike_together

CREEP = 0.1
"""Beside closed contacts, one slower than this share of its settling speed just joins them."""


@kernel
def touch(world: World, body: Body) -> None:
    index, a, b = body.which, world.bodies[body.first], world.bodies[body.second]
    count = gather(world, a, b)
    fast = slow = pressed = 0
    for i in range(count):
        found = world.touches[i]
        contact = world.contacts[found.contact]
        first, second = world.bodies[found.first], world.bodies[found.second]
        found.speed = evaluate(world, contact.speed.values, first, second)
        found.settles = evaluate(world, contact.settle_speed, first, second)
        found.closed = is_closed(world, found.contact, first, second)
        pressed |= found.closed
    for i in range(count):
        found = world.touches[i]
        still = GRAIN * world.contacts[found.contact].slack
        if not found.closed and -found.speed > max(still, pressed * CREEP * found.settles):
            if -found.speed >= found.settles:
                _swap_touches(world.touches[fast], found)
                fast += 1
            else:
                slow += 1
    if fast or slow:
        _impact(world, count, fast)
    elif body.action == Action.PRESS and watch_contact(world, body, index, a, b, 1.0, 1.0) == 0:
        _close(world, index, a, b)


@kernel
def gather(world: World, a: Body, b: Body) -> int:
    """List in `touches` every touching contact that connects with two bodies; their number."""
    world.visit += 2
    queued, done = world.visit, world.visit + 1
    world.island[0], world.island[1] = a.index, b.index
    a.visited = b.visited = queued
    place, size, count = 0, 1 if a.index == b.index else 2, 0
    while place < size:
        body = world.bodies[world.island[place]]
        place += 1
        body.visited = done
        move(world, body)
        for contact in range(body.kind.first_obstacle, body.kind.end_obstacle):
            count = _add_if_touching(world, contact, body, body, count)
        for i in range(neighbours(world, body)):
            other, before = world.bodies[world.grid.near[i]], count
            if other.visited == done:
                continue
            move(world, other)
            for contact in range(world.first_pair, world.contact_count):
                if applies(world.contacts[contact], body, other):
                    count = _add_if_touching(world, contact, body, other, count)
                if applies(world.contacts[contact], other, body):
                    count = _add_if_touching(world, contact, other, body, count)
            if count > before and other.visited != queued:
                other.visited, world.island[size] = queued, other.index
                size += 1
    return count


@kernel
def _add_if_touching(world: World, index: int, a: Body, b: Body, count: int) -> int:
    contact = world.contacts[index]
    near = evaluate(world, contact.gap.values, a, b) <= contact.slack
    if not ((near and holds(world, contact.condition, a, b)) or is_closed(world, index, a, b)):
        return count
    if count == world.touch_limit:
        fail(world, Status.TOO_MANY_CONTACTS, a.index, 0)
        return count
    found = world.touches[count]
    found.contact, found.first, found.second = index, a.index, b.index
    return count + 1


@kernel
def _swap_touches(x: Touch, y: Touch) -> None:
    x.contact, y.contact = y.contact, x.contact
    x.first, y.first = y.first, x.first
    x.second, y.second = y.second, x.second
    x.speed, y.speed = y.speed, x.speed
    x.settles, y.settles = y.settles, x.settles
    x.closed, y.closed = y.closed, x.closed


@kernel
def _impact(world: World, count: int, fast: int) -> None:
    """The first `fast` touches rebound; if there are none, all stop together."""
    struck = fast if fast else count
    _time_impact(world, struck)
    for i in range(count):
        found = world.touches[i]
        if found.closed:
            open_contact(world, _hold_index(world, found))
    world.visit += 2
    shared, event = False, world.record.event_count
    for i in range(struck):
        found = world.touches[i]
        a, b = world.bodies[found.first], world.bodies[found.second]
        shared |= world.visit in (a.visited, b.visited)
        a.visited = b.visited = world.visit
        begin_jump(world, a)
        begin_jump(world, b)
        if _hits(world, found):
            open_event(world, world.contacts[found.contact].label, a, b)
    if fast and not shared:
        for i in range(fast):
            rebound(world, world.touches[i])
    else:
        strike_together(world, struck, fast > 0)
    for i in range(struck):
        for index in (world.touches[i].first, world.touches[i].second):
            body = world.bodies[index]
            if body.visited == world.visit:
                body.visited = 0
                enter_after_contact(world, body)
    for i in range(event, world.record.event_count):
        close_event(world, i)


@kernel
def _hits(world: World, found: Touch) -> bool:
    return not found.closed and -found.speed > GRAIN * world.contacts[found.contact].slack


@kernel
def _time_impact(world: World, count: int) -> None:
    tied = False
    for i in range(count if world.blocks > 1 else 0):
        found = world.touches[i]
        if _hits(world, found):
            variation = world.contacts[found.contact].variation
            a, b = world.bodies[found.first], world.bodies[found.second]
            if tied:
                own_delay(world, variation, a, b, found.speed, True)
            else:
                time_event(world, variation, a, b, found.speed)
            tied = True


@kernel
def _hold_index(world: World, found: Touch) -> int:
    for i in range(world.hold_count):
        hold = world.holds[i]
        if (hold.contact, hold.first, hold.second) == (found.contact, found.first, found.second):
            return i
    return -1


@kernel
def _close(world: World, index: int, a: Body, b: Body) -> None:
    """The newest contact goes first, so that of redundant ones an older one lets go."""
    contact = world.contacts[index]
    if not contact.can_hold:
        fail(world, Status.CANNOT_HOLD, a.index, contact.label)
        return
    if world.hold_count == MAX_COUPLED:
        fail(world, Status.TOO_MANY_CONTACTS, a.index, 0)
        return
    time_event(world, NO_FUNCTION, a, b, 0.0)
    event = _begin_change(world, contact.hold_label, a, b)
    for i in range(world.hold_count, 0, -1):
        _swap_holds(world.holds[i], world.holds[i - 1])
    hold = world.holds[0]
    hold.contact, hold.first, hold.second = index, a.index, b.index
    world.hold_count += 1
    world.closed_at = world.instant
    _end_change(world, event, a, b)


@kernel
def release(world: World, index: int) -> None:
    hold = world.holds[index]
    time_event(world, NO_FUNCTION, world.bodies[hold.first], world.bodies[hold.second], 0.0)
    open_contact(world, index)


@kernel
def open_contact(world: World, index: int) -> None:
    hold = world.holds[index]
    a, b = world.bodies[hold.first], world.bodies[hold.second]
    event = _begin_change(world, world.contacts[hold.contact].release_label, a, b)
    world.hold_count -= 1
    world.closed_at = -1
    for i in range(index, world.hold_count):
        _swap_holds(world.holds[i], world.holds[i + 1])
    _end_change(world, event, a, b)


@kernel
def _begin_change(world: World, label: int, a: Body, b: Body) -> int:
    begin_jump(world, a)
    begin_jump(world, b)
    begin_group_jump(world)
    return open_event(world, label, a, b)


@kernel
def _end_change(world: World, event: int, a: Body, b: Body) -> None:
    _update_pressed(world, a)
    _update_pressed(world, b)
    regroup(world)
    close_event(world, event)


@kernel
def _update_pressed(world: World, body: Body) -> None:
    pressed = 0
    for i in range(world.hold_count):
        pressed |= body.index in (world.holds[i].first, world.holds[i].second)
    if pressed == body.series[body.kind.pressed]:
        return
    body.series[body.kind.pressed] = pressed
    body.coupled = pressed | body.linked
    if not body.coupled:
        for k in range(body.degree + 1):
            for column in range(body.kind.size, body.kind.moving):
                row(body, k)[column] = 0.0
    enter_after_contact(world, body)


@kernel
def regroup(world: World) -> None:
    world.group_count = 0
    for i in range(world.body_count):
        if world.bodies[i].coupled:
            world.group[world.group_count] = i
            world.group_count += 1


@kernel
def _swap_holds(x: Hold, y: Hold) -> None:
    """Only what a hold is: its series are made anew after every change."""
    x.contact, y.contact = y.contact, x.contact
    x.first, y.first = y.first, x.first
    x.second, y.second = y.second, x.second
