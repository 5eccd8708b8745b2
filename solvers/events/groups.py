"""Groups of bodies that act on each other, by links or lasting contacts, and so share one step."""

from ..runtime.layout import Body, Pair, World
from ..runtime.pointers import kernel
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
        wake(world, body)
        for k in range(max(body.degree, 1) + 1):
            for column in range(body.kind.size, body.kind.moving):
                row(body, k)[column] = 0.0
    if (coupled, sliding) != (body.coupled, body.sliding):
        world.engine.sliding += sliding - body.sliding
        body.coupled, body.sliding, world.group.current = coupled, sliding, 0


@kernel
def wake(world: World, body: Body) -> None:
    world.restless += body.resting
    body.resting = 0


@kernel
def collect(world: World, body: Body) -> None:
    """Make `world.group` that of a coupled body. All linked bodies are in one group."""
    group = world.group
    if group.current and body.group == group.mark:
        return
    group.mark += 1
    group.current = 1
    group.body_count = group.pair_count = group.linked = group.solves = group.sliding = 0
    _join(world, body)
    place = 0
    while place < group.body_count:
        member = world.bodies[group.bodies[place]]
        place += 1
        group.solves |= member.kind.implicit
        group.sliding |= member.sliding | member.kind.reading_count
        if member.linked and not group.linked:
            group.linked = 1
            for index in range(world.body_count):
                if world.bodies[index].linked:
                    _join(world, world.bodies[index])
        if not is_fixed(member):
            _join_partners(world, member)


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
    body.reset = world.instant if reset else body.reset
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
