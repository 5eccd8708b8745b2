"""When contacts that are not listed come to touch."""

from math import inf, sqrt

from ..events.groups import is_fixed
from ..events.guard_series import guard_series
from ..events.roots import keeps_sign, next_root, time_to_reach
from ..events.schedule import evaluate, wait_of
from ..events.series import move, row
from ..kernel.bodies import Body
from ..kernel.constants import FEATURE, Action, Tie
from ..kernel.pointers import EPSILON, inlined, kernel
from ..kernel.tables import Contact
from ..kernel.world import World
from .grid import neighbours, stay_apart
from .linear import copy
from .margins import leaving_gap
from .pairs import applies, exists, features, find, select
from .tolerances import STILL, gap_slack, read_approach, slack_of

LEVEL = 1e3
"""A feature that is behind another by less than so many slacks is level with it."""

STRIDE = 0.25
"""Bodies with many features look again after moving this share of their radius near each other."""


@kernel
def watch_contacts(world: World, body: Body, wait: float) -> float:
    """`wait`, shortened to the body's next touch, which becomes its action."""
    if (body.degree > 0 or world.model.contacts_move) and not is_fixed(body):
        for index in range(body.kind.first_obstacle, body.kind.end_obstacle):
            contact = world.model.contacts[index]
            if contact.tie <= Tie.GLUED and not contact.implied:
                wait = _watch_contact(world, body, contact, body, body, wait, wait)
    for i in range(neighbours(world, body)):
        other = world.bodies[world.grid.near[i]]
        # A stale body is about to predict, and every body will when its own action comes.
        if other.stale or not (body.degree > 0 or other.degree > 0 or world.model.contacts_move):
            continue
        limit = min(wait, wait_of(world.clock, other))
        if limit <= 0 or stay_apart(world.clock, body, other, limit, 0.0):
            continue
        move(world.clock, other)
        if body.kind.turns:
            clearance = clearance_between(body, other)
            if clearance > _travel(body, other, limit):
                continue
            stride = max(clearance, STRIDE * max(body.radius, other.radius))
            while limit > 1e-300 and _travel(body, other, limit) > 2 * stride:
                wait = limit = 0.7 * limit
                body.action = Action.LOOK
        for index in range(world.model.first_pair, world.model.contact_count):
            contact = world.model.contacts[index]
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
def _travel(a: Body, b: Body, time: float) -> float:
    """How far any point of a body in space can move in a time, as seen from another or from a wall.

    That is by their centres, of which a common motion does not count, and by their turning.
    """
    total, power, paired = 0.0, 1.0, b.index != a.index
    for k in range(1, max(a.degree, b.degree) + 1):
        power *= time
        square = 0.0
        for i in range(3):
            relative = row(a, k)[a.kind.across + i] - paired * row(b, k)[b.kind.across + i]
            square += (relative * power) ** 2
        total += sqrt(square) + _swing(a, k, power) + (_swing(b, k, power) if paired else 0.0)
    return total


@inlined
def _swing(body: Body, k: int, power: float) -> float:
    square = 0.0
    for i in range(4):
        square += (row(body, k)[body.kind.quaternion + i] * power) ** 2
    return 2 * body.radius * sqrt(square)


@inlined
def _watch_contact(
    world: World, owner: Body, contact: Contact, a: Body, b: Body, wait: float, limit: float
) -> float:
    """Most gaps are polynomials that plainly stay open."""
    if contact.first_family >= 0:
        return _watch_features(world, owner, contact, a, b, wait, limit)
    if a.first_pair >= 0 and find(world, contact, a, b, 0, 0) >= 0:
        return wait
    slack = gap_slack(world, contact, a, b)
    degree, trust = guard_series(world, contact.gap, a, b, STILL * slack)
    c = world.scratch.guard
    if trust == inf and c[0] > slack and keeps_sign(c, degree, min(wait, limit)):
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
    world.counts.effort += (end - first) * (other_end - other_first) // 10
    slack = min(a.slack, b.slack)
    reach = 2 * slack + _travel(a, b, min(wait, limit))
    for i in range(first, end):
        for j in range(other_first, other_end):
            select(world, i, j)
            near = not evaluate(world, contact.distance, a, b) > reach
            if near and find(world, contact, a, b, i, j) < 0:
                degree, trust = guard_series(world, contact.gap, a, b, STILL * slack)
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
    """`wait`, shortened to the next touch within `limit` of the gap in `scratch.guard`."""
    if wait == 0:
        return wait
    c, step, slack = world.scratch.guard, world.step, gap_slack(world, contact, a, b)
    trust = max(trust, 16 * EPSILON * world.clock.now)  # a shorter wait would move nothing
    if trust < min(wait, limit):
        wait = limit = trust
        owner.action = Action.LOOK
    limit = min(wait, limit)
    lead, action, level = 0, Action.TOUCH, False
    if c[0] <= slack:
        there = exists(world, contact, a, b)
        step.doubt |= there
        level = not there and contact.extent_count > 0 and c[0] > -LEVEL * slack
        if there or c[0] >= -slack:
            lead = _departure(world, contact, a, b, degree, min(a.horizon, b.horizon, trust))
            if lead == 0 and not level:
                return wait
            if there and c[lead] < 0:
                action = Action.PRESS
    if action == Action.PRESS and step.following:
        step.blind = 1
        return wait
    time = 0.0
    if action == Action.TOUCH:
        searched = step.locates and (lead > 0 or c[0] > slack or c[0] < -slack)
        time = next_root(c, degree, lead, 0.0, limit, world.scratch.roots) if searched else inf
        if level and step.locates:
            time = min(time, _time_to_exist(world, contact, a, b, limit))
    if time >= limit:
        return wait
    owner.action, owner.first, owner.second = action, a.index, b.index
    return time


@kernel
def _departure(world: World, contact: Contact, a: Body, b: Body, degree: int, limit: float) -> int:
    """The power by which a gap that is zero leaves zero; 0 if it stays."""
    c, trial = world.scratch.guard, world.engine.pairs[world.engine.capacity]
    trial.contact, trial.a, trial.b = contact, a, b
    copy(trial.data, world.scratch.own, 2 * FEATURE)
    read_approach(world, trial, False)
    if degree > 0 and c[1] > 0.5 * trial.parting_speed:  # a review leaves such a contact open
        return 1
    return leaving_gap(world, trial, degree, STILL * trial.slack, limit)


@kernel
def _time_to_exist(world: World, contact: Contact, a: Body, b: Body, limit: float) -> float:
    """A feature that is level with another may slide onto it, once every extent allows that."""
    latest = 0.0
    for i in range(contact.extent_count):
        guard = contact.extents[i].guard
        slack = slack_of(world, contact.extents[i].noise, a, b, world.scratch.own)
        if evaluate(world, guard.values, a, b) < -slack:
            degree, trust = guard_series(world, guard, a, b, slack)
            latest = max(
                latest, min(trust, time_to_reach(world.scratch, degree, 0.0, min(limit, trust)))
            )
    return latest if latest > 0 else inf
