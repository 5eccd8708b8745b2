"""When contacts that are not listed come to touch."""

from math import inf, sqrt

from ..events.groups import is_fixed
from ..events.guards import guard_series
from ..events.roots import keeps_sign, leading, next_root, time_to_reach
from ..events.schedule import evaluate, wait_of
from ..events.series import move, row
from ..runtime.constants import Action, Tie
from ..runtime.layout import Body, World
from ..runtime.pointers import inlined, kernel
from ..runtime.tables import Contact
from .grid import neighbours, stay_apart
from .margins import GRAIN
from .pairs import applies, exists, features, find, select

LEVEL = 1e3
"""A feature that is behind another by less than so many slacks is level with it."""

STRIDE = 0.25
"""Bodies with many features look again after moving this share of their radius near each other."""


@kernel
def watch_contacts(world: World, body: Body, wait: float) -> float:
    """`wait`, shortened to the body's next touch, which becomes its action."""
    if (body.degree > 0 or world.contacts_move) and not is_fixed(body):
        for index in range(body.kind.first_obstacle, body.kind.end_obstacle):
            contact = world.contacts[index]
            if contact.tie <= Tie.GLUED and not contact.implied:
                wait = _watch_contact(world, body, contact, body, body, wait, wait)
    for i in range(neighbours(world, body)):
        other = world.bodies[world.grid.near[i]]
        # A stale body is about to predict, and every body will when its own action comes.
        if other.stale or not (body.degree > 0 or other.degree > 0 or world.contacts_move):
            continue
        limit = min(wait, wait_of(world, other))
        if limit <= 0 or stay_apart(world, body, other, limit, 0.0):
            continue
        move(world, other)
        if body.kind.turns:
            clearance = clearance_between(body, other)
            if clearance > _travel(body, limit) + _travel(other, limit):
                continue
            stride = max(clearance, STRIDE * max(body.radius, other.radius))
            while limit > 1e-300 and _travel(body, limit) + _travel(other, limit) > 2 * stride:
                wait = limit = 0.7 * limit
                body.action = Action.LOOK
        for index in range(world.first_pair, world.contact_count):
            contact = world.contacts[index]
            if applies(contact, body, other):
                wait = _watch_contact(world, body, contact, body, other, wait, limit)
            if applies(contact, other, body):
                wait = _watch_contact(world, body, contact, other, body, wait, limit)
    return wait


@kernel
def clearance_between(a: Body, b: Body) -> float:
    """Of the spheres that hold two bodies in space."""
    square = 0.0
    for i in range(3):
        square += (a.series[a.kind.across + i] - b.series[b.kind.across + i]) ** 2
    return sqrt(square) - a.radius - b.radius


@kernel
def _travel(body: Body, time: float) -> float:
    """How far any point of a body in space can move in a time: by its centre, and its turning."""
    total, power = 0.0, 1.0
    for k in range(1, body.degree + 1):
        terms, moving, turning = row(body, k), 0.0, 0.0
        power *= time
        for i in range(3):
            moving += (terms[body.kind.across + i] * power) ** 2
        for i in range(4):
            turning += (terms[body.kind.quaternion + i] * power) ** 2
        total += sqrt(moving) + 2 * body.radius * sqrt(turning)
    return total


@inlined
def _watch_contact(
    world: World, owner: Body, contact: Contact, a: Body, b: Body, wait: float, limit: float
) -> float:
    """Most gaps are polynomials that plainly stay open."""
    if contact.first_family >= 0:
        return _watch_features(world, owner, contact, a, b, wait, limit)
    if a.first_pair >= 0 and find(world, contact, a, b, 0, 0) >= 0:
        return wait
    degree, trust = guard_series(world, contact.gap, a, b, GRAIN * contact.slack)
    c = world.guard
    if trust == inf and c[0] > contact.slack and keeps_sign(c, degree, min(wait, limit)):
        return wait
    return _watch(world, owner, contact, a, b, wait, limit, degree, trust)


@kernel
def _watch_features(
    world: World, owner: Body, contact: Contact, a: Body, b: Body, wait: float, limit: float
) -> float:
    first, end = features(a, contact.first_family)
    other_first, other_end = features(b, contact.second_family)
    if first == end or other_first == other_end:
        return wait
    world.effort += (end - first) * (other_end - other_first) // 10
    reach = 2 * contact.slack + _travel(a, min(wait, limit))
    reach += _travel(b, min(wait, limit)) if b.index != a.index else 0.0
    for i in range(first, end):
        for j in range(other_first, other_end):
            select(world, i, j)
            near = not evaluate(world, contact.distance, a, b) > reach
            if near and find(world, contact, a, b, i, j) < 0:
                degree, trust = guard_series(world, contact.gap, a, b, GRAIN * contact.slack)
                wait = _watch(world, owner, contact, a, b, wait, limit, degree, trust)
    return wait


@kernel
def _watch(
    world: World,
    owner: Body,
    contact: Contact,
    a: Body,
    b: Body,
    wait: float,
    limit: float,
    degree: int,
    trust: float,
) -> float:
    """`wait`, shortened to the next touch within `limit` of the gap that is in `world.guard`."""
    if wait == 0:
        return wait
    c, step = world.guard, world.step
    if trust < min(wait, limit):
        wait = limit = trust
        owner.action = Action.LOOK
    limit = min(wait, limit)
    lead, action, level = 0, Action.TOUCH, False
    if c[0] <= contact.slack:
        there = exists(world, contact, a, b)
        step.doubt |= there
        level = not there and contact.extent_count > 0 and c[0] > -LEVEL * contact.slack
        if there or c[0] >= -contact.slack:
            lead = _departure(world, contact, a, b, degree, min(a.horizon, b.horizon, trust, 1.0))
            if lead == 0 and not level:
                return wait
            if there and c[lead] < 0:
                action = Action.PRESS
    if action == Action.PRESS and step.following:
        step.blind = 1
        return wait
    time = 0.0
    if action == Action.TOUCH:
        searched = step.locates and (lead > 0 or c[0] > contact.slack or c[0] < -contact.slack)
        time = next_root(c, degree, lead, 0.0, limit, world.roots) if searched else inf
        if level and step.locates:
            time = min(time, _time_to_exist(world, contact, a, b, limit))
    if time >= limit:
        return wait
    owner.action, owner.first, owner.second = action, a.index, b.index
    return time


@kernel
def _departure(world: World, contact: Contact, a: Body, b: Body, degree: int, limit: float) -> int:
    """The power by which a gap that is zero leaves zero; 0 if it stays."""
    c = world.guard
    lead = leading(c, degree, GRAIN * contact.slack, limit)
    if lead > 1 and c[1] > 0:  # a review leaves a contact open if it parts at `stick_speed`
        evaluate(world, contact.approach, a, b)
        return 1 if c[1] > 0.5 * world.out[2] else lead
    return lead


@kernel
def _time_to_exist(world: World, contact: Contact, a: Body, b: Body, limit: float) -> float:
    """A feature that is level with another may slide onto it, once every extent allows that."""
    latest = 0.0
    for i in range(contact.extent_count):
        guard = contact.extents[i].guard
        if evaluate(world, guard.values, a, b) < -contact.slack:
            degree, trust = guard_series(world, guard, a, b, contact.slack)
            latest = max(latest, min(trust, time_to_reach(world, degree, 0.0, min(limit, trust))))
    return latest if latest > 0 else inf
