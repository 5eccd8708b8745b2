"""Groups of bodies that act on each other, by links or lasting contacts, and so share one step."""

from ..kernel.bodies import Body
from ..kernel.contacts import Pair
from ..kernel.pointers import kernel
from ..kernel.world import Schedule, World
from .series import row

REVIEW_WANTED, REVIEW_DONE = 1, 2
"""Of a body in the list of reviews. One review serves all the bodies that touch."""


@kernel
def is_fixed(body: Body) -> bool:
    return body.mode.fixed != 0


@kernel
def following(pair: Pair, body: Body) -> int:
    """The next in a body's list of pairs, or -1."""
    return pair.next_of_a if pair.a.index == body.index else pair.next_of_b


@kernel
def mover(pair: Pair) -> Body:
    """The first of a pair's bodies that can move."""
    return pair.b if is_fixed(pair.a) else pair.a


@kernel
def recouple(world: World, body: Body) -> None:
    """Note whether a body's series needs more than its own flow."""
    sliding = 0
    for i in range(body.mode.surface_count):
        surface = body.mode.surfaces[i]
        sliding |= body.series[surface.slides] != 0
        for k in range(body.degree + 1 if body.series[surface.slides] == 0 else 0):
            row(body, k)[surface.share] = 0.0  # or its guards would watch a share that is over
    touching = body.first_pair >= 0 and not is_fixed(body)
    coupled = body.linked | body.kind.implicit | sliding | touching
    if body.coupled and not coupled:
        wake(world.schedule, body)
        for k in range(max(body.degree, 1) + 1):
            for column in range(body.kind.size, body.kind.moving):
                row(body, k)[column] = 0.0
    if (coupled, sliding) != (body.coupled, body.sliding):
        world.engine.sliding += sliding - body.sliding
        body.coupled, body.sliding, world.group.current = coupled, sliding, 0


@kernel
def wake(schedule: Schedule, body: Body) -> None:
    schedule.restless += body.resting
    body.resting = 0


@kernel
def collect(world: World, body: Body) -> None:
    """Make `world.group` that of a coupled body.

    A link between two anchored bodies joins nothing. Without any, all linked bodies are one group.
    """
    group = world.group
    if group.current and body.group == group.mark:
        return
    group.mark += 1
    group.current = 1
    group.body_count = group.pair_count = group.link_count = group.solves = group.sliding = 0
    _join(world, body)
    place = 0
    while place < group.body_count:
        member = world.bodies[group.bodies[place]]
        place += 1
        group.solves |= member.kind.implicit
        group.sliding |= member.sliding | member.kind.reading_count
        if group.anchors:
            _join_linked(world, member)
        elif member.linked and not group.link_count:
            _join_all_linked(world)
        if not is_fixed(member):
            _join_partners(world, member)
    if group.anchors:
        _list_links(world)


@kernel
def _join_all_linked(world: World) -> None:
    for index in range(world.body_count):
        if world.bodies[index].linked:
            _join(world, world.bodies[index])
    world.group.link_count = world.link_count
    for index in range(world.link_count):
        world.group.links[index] = index


@kernel
def _far_end(world: World, body: Body, i: int) -> Body:
    link = world.links[body.links[i]]
    return world.bodies[link.second if link.first == body.index else link.first]


@kernel
def _join_linked(world: World, body: Body) -> None:
    for i in range(body.link_count):
        other = _far_end(world, body, i)
        if not (body.anchored and other.anchored):
            _join(world, other)


@kernel
def _list_links(world: World) -> None:
    """Those within the group once, and those that lead out of it."""
    group = world.group
    for place in range(group.body_count):
        body = world.bodies[group.bodies[place]]
        for i in range(body.link_count):
            other = _far_end(world, body, i)
            if other.group != group.mark or body.index < other.index:
                group.links[group.link_count] = body.links[i]
                group.link_count += 1


@kernel
def note_anchors(world: World) -> None:
    """Note which bodies of the group their contacts, or their modes, keep still.

    If one that the group ended at moves after all, the series are made again for a wider group.
    """
    group = world.group
    for place in range(group.body_count):
        body = world.bodies[group.bodies[place]]
        held = body.linked and (body.first_pair >= 0 or is_fixed(body)) and _is_constant(body)
        if body.anchored and not held:
            for i in range(body.link_count):
                group.outdated |= _far_end(world, body, i).group != group.mark
        set_anchored(world, body, bool(held) and not body.broken)


@kernel
def set_anchored(world: World, body: Body, anchored: bool) -> None:
    if anchored != (body.anchored != 0):
        world.group.anchors += anchored - body.anchored
        body.anchored, world.group.current = anchored, 0


@kernel
def _is_constant(body: Body) -> bool:
    for k in range(1, body.degree + 1):
        for i in range(body.kind.size):
            if row(body, k)[i] != 0:
                return False
    return True


@kernel
def _join_partners(world: World, body: Body) -> None:
    group, index = world.group, body.first_pair
    while index >= 0:
        pair = world.engine.pairs[index]
        if mover(pair).index == body.index:
            group.pairs[group.pair_count] = index
            group.pair_count += 1
            group.solves = 1
        partner = pair.b if pair.a.index == body.index else pair.a
        if not is_fixed(partner):
            _join(world, partner)
        index = following(pair, body)


@kernel
def _join(world: World, body: Body) -> None:
    group = world.group
    if body.group != group.mark:
        body.group = group.mark
        group.bodies[group.body_count] = body.index
        group.body_count += 1


@kernel
def unsettle(world: World, body: Body, reset: bool) -> None:
    """After a jump none of a body's pairs is known to hold; nor, after a reset, to touch."""
    index = body.first_pair
    body.reset = world.clock.instant if reset else body.reset
    while index >= 0:
        pair = world.engine.pairs[index]
        pair.pressed = 0
        pair.on_surface &= not reset
        index = following(pair, body)


@kernel
def ask_decision(world: World, pair: Pair) -> None:
    pair.due = 1
    ask_review(world, mover(pair))


@kernel
def ask_review(world: World, body: Body) -> None:
    """Have the contacts around a body looked at, before anything is predicted."""
    engine = world.engine
    if not body.in_review:
        engine.reviews[engine.review_count] = body.index
        engine.review_count += 1
    body.in_review = REVIEW_WANTED
