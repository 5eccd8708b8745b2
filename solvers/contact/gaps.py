"""When open contacts touch, and when closed ones open."""

from math import inf, pow

from ..events.guards import guard_series
from ..events.roots import leading, next_root
from ..events.schedule import holds, wait_of
from ..events.series import move
from ..runtime.constants import Action
from ..runtime.layout import Body, World
from ..runtime.pointers import kernel
from ..runtime.tables import Contact
from .grid import neighbours

GRAIN = 1e-4
"""A touching contact that moves less than this share of its slack in a second is still."""

DISPUTE = 300
"""After so many actions at one instant, contacts may be opening and closing in a circle."""


@kernel
def applies(contact: Contact, a: Body, b: Body) -> bool:
    """Whether a contact between bodies takes these two in this order."""
    if contact.first_kind != a.kind.index or contact.second_kind != b.kind.index:
        return False
    return a.index < b.index or contact.ordered != 0 or contact.first_kind != contact.second_kind


@kernel
def is_closed(world: World, contact: int, a: Body, b: Body) -> bool:
    if a.coupled and b.coupled:
        for i in range(world.hold_count):
            hold = world.holds[i]
            if hold.contact == contact and hold.first == a.index and hold.second == b.index:
                return True
    return False


@kernel
def watch_contacts(world: World, body: Body, wait: float) -> float:
    """`wait`, shortened to the body's next touch, which becomes its action."""
    if body.degree > 0 or world.contacts_move:
        for contact in range(body.kind.first_obstacle, body.kind.end_obstacle):
            wait = watch_contact(world, body, contact, body, body, wait, wait)
    for i in range(neighbours(world, body)):
        other = world.bodies[world.grid.near[i]]
        # A stale body is about to predict, and every body will when its own action comes.
        if other.stale or not (body.degree > 0 or other.degree > 0 or world.contacts_move):
            continue
        limit = min(wait, wait_of(world, other))
        if limit <= 0:
            continue
        move(world, other)
        for contact in range(world.first_pair, world.contact_count):
            if applies(world.contacts[contact], body, other):
                wait = watch_contact(world, body, contact, body, other, wait, limit)
            if applies(world.contacts[contact], other, body):
                wait = watch_contact(world, body, contact, other, body, wait, limit)
    return wait


@kernel
def watch_contact(
    world: World, owner: Body, index: int, a: Body, b: Body, wait: float, limit: float
) -> float:
    """`wait`, shortened to the next touch of one contact within `limit`."""
    if wait == 0 or is_closed(world, index, a, b):
        return wait
    contact, c, step = world.contacts[index], world.guard, world.step
    grain = GRAIN * contact.slack
    degree, trust = guard_series(world, contact.gap, a, b, grain)
    if trust < min(wait, limit):
        wait = limit = trust
        owner.action = Action.LOOK
    lead, action = 0, Action.TOUCH
    if c[0] <= contact.slack:
        exists = holds(world, contact.condition, a, b)
        step.doubt |= exists
        if exists or c[0] >= -contact.slack:
            lead = leading(c, degree, grain, min(a.horizon, b.horizon, trust, 1.0))
            if lead == 0:
                return wait
            if exists and c[lead] < 0:
                action = Action.PRESS
    if action == Action.PRESS and step.following:
        step.blind = 1
        return wait
    time = 0.0
    if action == Action.TOUCH:
        time = (
            next_root(c, degree, lead, 0.0, min(wait, limit), world.roots) if step.locates else inf
        )
    if time >= min(wait, limit):
        return wait
    owner.action, owner.which, owner.first, owner.second = action, index, a.index, b.index
    return time


@kernel
def watch_holds(world: World, body: Body, wait: float) -> float:
    """`wait`, shortened to the end of a normal force on this body."""
    for i in range(world.hold_count):
        hold = world.holds[i]
        if hold.first == body.index and wait > 0:
            if world.step.following:
                world.step.doubt = world.step.blind = 1
            else:
                wait = min(wait, _time_to_release(world, i, body, wait))
                if wait == 0:
                    body.action, body.which = Action.RELEASE, i
    return wait


@kernel
def _time_to_release(world: World, index: int, body: Body, wait: float) -> float:
    """A contact opens when the gap that it prevents would grow.

    Closing asks the same of the real gap. Where the two still disagree, the contact stays closed
    for as long as that makes no difference beyond the grain.
    """
    c, degree, hold = world.guard, body.degree + 1, world.holds[index]
    disputed = (index == 0 and world.closed_at == world.instant) or world.actions_now > DISPUTE
    grain, limit = GRAIN * world.contacts[hold.contact].slack, min(body.horizon, 1.0)
    c[1], size, power = 0.0, 0.0, 1.0
    for k in range(body.degree):
        acceleration = -hold.mobility * hold.normal[k * world.blocks]
        c[k + 2] = acceleration / ((k + 1) * (k + 2))
        size += abs(acceleration) * power
        power *= limit
    lead = leading(c, degree, grain, limit)
    if lead == 0:
        return 0.0 if size < 0.1 * grain and not disputed else inf
    if c[lead] > 0:
        return pow(grain / c[lead], 1.0 / lead) if disputed else 0.0
    for k in range(body.degree):
        c[k] = hold.normal[k * world.blocks]
    return next_root(c, body.degree - 1, lead - 2, 0.0, wait, world.roots)
