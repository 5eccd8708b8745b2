"""The review of a set of touching bodies: impacts while any approach, and then a decision."""

from ..events.groups import REVIEW_DONE, ask_review, is_fixed
from ..events.saltation import begin_jump, time_event
from ..events.schedule import evaluate, fail
from ..events.series import move
from ..kernel.bodies import Body
from ..kernel.constants import NO_FUNCTION, Cause, Law, Status, Tie
from ..kernel.contacts import Pair
from ..kernel.pointers import inlined, kernel
from ..kernel.tables import Contact
from ..kernel.world import World
from .changes import leave, update_body
from .delays import time_guard
from .gaps import clearance_between
from .grid import neighbours, stay_apart
from .hertz import hertz_impact, hertz_reach
from .impacts import strike
from .pairs import (
    applies,
    enlist,
    exists,
    features,
    find,
    identify,
    read_speeds,
    select,
    slip_speed,
)
from .tolerances import gap_slack, read_approach

ROUNDS = 2_000
"""Inelastic impacts that are still going round after so many have collapsed: all stop together."""

BROKEN = 1e4
"""A reset may leave a gap no further from where it can be than so many times its slack."""


@kernel
def review(world: World, a: Body, b: Body, pressing: bool) -> None:
    """Look at all that touches two bodies. With `pressing`, a contact is about to close."""
    engine = world.engine
    gather(world, a, b, 0.0)
    fast = slow = listed = 0
    inelastic, elastic = True, True
    for i in range(engine.touch_count):
        touch = engine.pairs[engine.touches[i]]
        listed |= touch.listed >= 0
        touch.struck = _is_struck(touch)
        if touch.struck and -touch.speed >= touch.settle_speed:
            fast += 1
            inelastic &= touch.restitution == 0 and touch.contact.impact == 0
            elastic &= touch.restitution == 1
        else:
            slow += touch.struck
    if world.outcome.status >= Status.OVERLAP:
        return
    if fast and not inelastic and (elastic or world.clock.rounds < ROUNDS):
        world.clock.rounds += listed or engine.touch_count > 1
        _rebound(world, a, b)
        if listed or engine.settled or world.settings.stepping:
            ask_review(world, b if is_fixed(a) else a)
        return
    if fast or slow:
        add_implied(world)
        strike(world, False)
    if fast or slow or listed or pressing:
        _list_touches(world, fast + slow > 0)


@kernel
def _is_struck(touch: Pair) -> bool:
    """What is left in a held row is drift, which a projection removes."""
    tie = touch.contact.tie
    if touch.gone or tie == Tie.LOADED or touch.pressed:
        return False
    approach = abs(touch.speed) if tie == Tie.JOINT else -touch.speed
    return approach > touch.rows[0].noise


@kernel
def _rebound(world: World, a: Body, b: Body) -> None:
    engine = world.engine
    reach = hertz_reach(world) if engine.law == Law.HERTZ else 0.0
    if reach > 0:
        gather(world, a, b, reach)
        if engine.touch_count > 1:
            add_implied(world)
            if hertz_impact(world):
                return
            gather(world, a, b, 0.0)
        for i in range(engine.touch_count):
            touch = engine.pairs[engine.touches[i]]
            touch.struck = _is_struck(touch)
    if engine.law == Law.TOGETHER:
        add_implied(world)
    strike(world, True)


@kernel
def gather(world: World, a: Body, b: Body, reach: float) -> None:
    """List as touches all contacts within `reach` of touching that connect with two bodies."""
    engine = world.engine
    world.visit += 2
    engine.touch_count = engine.near_count = 0
    _queue(world, a)
    _queue(world, b)
    place = 0
    while place < engine.near_count:
        body = world.bodies[engine.near[place]]
        place += 1
        body.visited = world.visit + 1
        move(world.clock, body)
        for index in range(body.kind.first_obstacle, body.kind.end_obstacle):
            contact = world.model.contacts[index]
            if not contact.implied and _may_touch(world, contact, body, body, reach):
                _gather_features(world, contact, body, body, reach)
        for i in range(neighbours(world, body)):
            other, before = world.bodies[world.grid.near[i]], engine.touch_count
            if other.visited == world.visit + 1:
                continue
            if body.first_pair < 0 and stay_apart(world.clock, body, other, 0.0, reach):
                continue
            move(world.clock, other)
            if body.kind.turns and clearance_between(body, other) > reach:
                continue
            for index in range(world.model.first_pair, world.model.contact_count):
                contact = world.model.contacts[index]
                if applies(contact, body, other) and _may_touch(world, contact, body, other, reach):
                    _gather_features(world, contact, body, other, reach)
                if applies(contact, other, body) and _may_touch(world, contact, other, body, reach):
                    _gather_features(world, contact, other, body, reach)
            if engine.touch_count > before:
                _queue(world, other)


@kernel
def _queue(world: World, body: Body) -> None:
    engine = world.engine
    if body.visited < world.visit and not is_fixed(body):
        body.visited = world.visit
        engine.near[engine.near_count] = body.index
        engine.near_count += 1


@inlined
def _may_touch(world: World, contact: Contact, a: Body, b: Body, reach: float) -> bool:
    """A quick test, which most contacts fail."""
    if contact.first_family >= 0 or a.first_pair >= 0 or contact.tie >= Tie.JOINT:
        return True
    gap = evaluate(world, contact.gap.values, a, b)
    return gap <= gap_slack(world, contact, a, b) + reach


@kernel
def _gather_features(world: World, contact: Contact, a: Body, b: Body, reach: float) -> None:
    first, end = features(a, contact.first_family)
    other_first, other_end = features(b, contact.second_family)
    for i in range(first, end):
        for j in range(other_first, other_end):
            if contact.first_family >= 0:
                select(world, i, j)
            gap = evaluate(world, contact.gap.values, a, b)
            near = gap <= gap_slack(world, contact, a, b) + reach or contact.tie >= Tie.JOINT
            looked_for = a.first_pair >= 0 and (contact.first_family < 0 or abs(gap) < a.radius)
            index = find(world, contact, a, b, i, j) if looked_for else -1
            if index >= 0 or (near and exists(world, contact, a, b)):
                there = index < 0 or exists(world, contact, a, b)
                _add_touch(world, contact, a, b, i, j, index)
                touch = world.engine.pairs[world.engine.touches[world.engine.touch_count - 1]]
                touch.gap = gap
                touch.gone = not there or not (near or touch.on_surface)
                _check_reset(world, touch)


@kernel
def _add_touch(
    world: World, contact: Contact, a: Body, b: Body, i: int, j: int, index: int
) -> None:
    """Touches use the second half of the pairs, which no list holds."""
    engine = world.engine
    if engine.touch_count == engine.capacity:
        fail(world, Status.TOO_MANY_CONTACTS, a.index, 0)
        return
    touch = engine.pairs[engine.capacity + engine.touch_count]
    engine.touches[engine.touch_count] = touch.index
    engine.touch_count += 1
    identify(world, touch, contact, a, b, i, j)
    read_approach(world, touch, index >= 0)
    touch.listed, touch.gap = index, 0.0
    touch.pressed = touch.on_surface = touch.was_closed = touch.gone = touch.struck = 0
    if index >= 0:
        pair = engine.pairs[index]
        touch.pressed, touch.on_surface = pair.pressed, pair.on_surface
        touch.was_closed = pair.was_closed


@kernel
def _check_reset(world: World, touch: Pair) -> None:
    tie = touch.contact.tie
    wrong = abs(touch.gap) if tie == Tie.JOINT else 0.0 if tie == Tie.LOADED else -touch.gap
    if wrong > BROKEN * touch.slack and touch.a.reset == world.clock.instant and world.step.locates:
        fail(world, Status.BROKEN_CONTACT, touch.a.index, touch.contact.index)


@kernel
def add_implied(world: World) -> None:
    """Add the contacts that the touching bodies' own modes stand for, such as a ball's cloth."""
    engine = world.engine
    for i in range(engine.near_count):
        body = world.bodies[engine.near[i]]
        for index in range(body.kind.first_obstacle, body.kind.end_obstacle):
            contact = world.model.contacts[index]
            if contact.implied:
                listed = find(world, contact, body, body, 0, 0)
                _add_touch(world, contact, body, body, 0, 0, listed)
                touch = engine.pairs[engine.touches[engine.touch_count - 1]]
                on_it = evaluate(world, contact.gap.values, body, body) <= touch.slack
                on_it &= abs(touch.speed) <= touch.rows[0].least
                touch.gone = not (on_it and exists(world, contact, body, body))
                engine.touch_count -= touch.gone and listed < 0


@kernel
def _list_touches(world: World, struck: bool) -> None:
    """List the touches that may last, drop those that are over, and have them decided."""
    engine = world.engine
    if not struck:
        add_implied(world)
        _time_review(world)
    for i in range(engine.near_count):
        begin_jump(world, world.bodies[engine.near[i]])
    engine.logged_count = 0
    for i in range(engine.touch_count):
        touch = engine.pairs[engine.touches[i]]
        read_approach(world, touch, struck or touch.listed >= 0)
        parts = touch.contact.tie == Tie.ONE_SIDED and touch.speed > touch.parting_speed
        if touch.gone or (parts and (struck or not touch.pressed) and not world.settings.stepping):
            if touch.listed >= 0:
                leave(world, engine.pairs[touch.listed])
            continue
        index = touch.listed if touch.listed >= 0 else enlist(world, touch)
        if index >= 0:
            pair = engine.pairs[index]
            pair.due, pair.cause = 1, Cause.NONE
            if touch.listed < 0 and touch.contact.tie == Tie.LOADED:
                _assume_closed(world, pair)
    for i in range(engine.near_count):
        body = world.bodies[engine.near[i]]
        body.in_review = REVIEW_DONE if body.in_review else 0
        update_body(world, body)
    engine.undecided = not world.settings.stepping


@kernel
def _assume_closed(world: World, pair: Pair) -> None:
    """A brake that comes into play has been stuck or slipping all along."""
    read_approach(world, pair, True)
    read_speeds(world, pair)
    pair.was_closed = 1
    for g in range(pair.contact.friction_count):
        slip = pair.rows[pair.contact.frictions[g].first].speed
        backwards = slip < 0 and pair.contact.frictions[g].size == 1
        moving = slip_speed(pair, g) > pair.grips[g].least
        pair.grips[g].seen = (-1 if backwards else 1) * moving


@kernel
def _time_review(world: World) -> None:
    engine = world.engine
    body = world.bodies[engine.near[0]]
    time_event(world, NO_FUNCTION, body, body, 0.0)
    cause = 0
    for i in range(engine.touch_count if world.blocks > 1 else 0):
        index = engine.pairs[engine.touches[i]].listed
        if index >= 0 and engine.pairs[index].cause > cause:
            cause = engine.pairs[index].cause
            time_guard(world, engine.pairs[index])
