"""Filippov's sliding: a flow that points at its switching surface from both sides runs along it.

The surface's sign is then a `share` between -1 and 1: an unknown of each order, which keeps the
surface's value from changing. The flow is affine in each share, so a unit change gives its effect.

A contact's force that a flow reads is an unknown of the same kind: it must equal the force that the
contacts then have.
"""

from math import inf, sqrt

from ..events.saltation import enter_after_contact
from ..events.schedule import coefficient, fail
from ..events.series import row
from ..kernel.bodies import Body
from ..kernel.constants import MAX_SLIDING, SERIES, Array, Status, Tie
from ..kernel.contacts import Pair, Slide
from ..kernel.pointers import EPSILON, kernel, offset
from ..kernel.world import World
from .forces import accelerate, prepare
from .linear import add, clear, copy, dot, factorise, substitute
from .pairs import find, force_scale, heading

SHIFT = 1e-9
"""Of the diagonal. It lets surfaces repeat, as v, u and v - u do; refinement undoes it."""

PROBE, SETTLED = sqrt(EPSILON), 64 * EPSILON
"""Shares of a force that is read: by which its effect is found, and to which it is solved."""

FEEBLE = 1e-100
"""The effect of a sign that has none, as in a released brake: any force then ends the sliding."""


@kernel
def solve_order(world: World, k: int) -> None:
    """Order k of all that acts in the group, and so order k + 1 of its states."""
    if not world.group.sliding:
        accelerate(world, k)
        return
    count = _list_slides(world) if k == 0 else world.engine.slide_count
    for i in range(count):
        slide = world.engine.slides[i]
        # A flow may have no value at a force of 0, so its last one is the first guess.
        known = k == 0 and slide.row >= 0 and slide.pair >= 0 and abs(_share(slide, 0, 0)[0]) < inf
        for block in range(known, world.blocks):
            _share(slide, k, block)[0] = 0.0
    _respond(world, k)
    for _ in range(1 if k > 0 else 1 + 3 * (count > 1)):  # Newton's method, if shares multiply
        if k == 0:
            _probe(world, count, 1.0)
        _correct(world, k, 0, 1)
    _refine(world, k, 0, 1)
    if world.blocks > 1:
        _correct(world, k, 1, world.blocks)
        _refine(world, k, 1, world.blocks)
    for i in range(count):
        _keep_still(world, world.engine.slides[i], k)


@kernel
def _keep_still(world: World, slide: Slide, k: int) -> None:
    """A speed that a sign holds at zero stays exactly there, so a stuck block does not creep."""
    if slide.row < 0 and slide.surface.state >= 0:
        for block in range(world.blocks):
            row(slide.body, k + 1)[block * slide.body.kind.states + slide.surface.state] = 0.0


@kernel
def _refine(world: World, k: int, first_block: int, end_block: int) -> None:
    """A flow need not be affine in a force, so its effect is known only by a difference."""
    nudge = PROBE if _is_steered(world) else 1.0
    for _ in range(20 if k + first_block == 0 else 2):
        if _is_settled(world, k, first_block, end_block):
            break
        if k + first_block == 0:
            _probe(world, world.engine.slide_count, nudge)
        _correct(world, k, first_block, end_block)


@kernel
def _list_slides(world: World) -> int:
    engine = world.engine
    engine.slide_count = 0
    for i in range(world.group.body_count):
        body = world.bodies[world.group.bodies[i]]
        for j in range(body.mode.surface_count):
            surface = body.mode.surfaces[j]
            if body.series[surface.slides] == 0:
                continue
            if engine.slide_count == MAX_SLIDING:
                fail(world, Status.TOO_MANY_SLIDES, body.index, 0)
                break
            slide = engine.slides[engine.slide_count]
            slide.body, slide.surface, slide.column, slide.row = body, surface, surface.share, -1
            coefficient(world, surface.value, 0, body, body, world.scratch.own, slide.work)
            engine.slide_count += 1
    for i in range(world.group.body_count):
        _list_readings(world, world.bodies[world.group.bodies[i]])
    return engine.slide_count


@kernel
def _list_readings(world: World, body: Body) -> None:
    engine = world.engine
    for i in range(body.kind.reading_count):
        if engine.slide_count == MAX_SLIDING:
            fail(world, Status.TOO_MANY_SLIDES, body.index, 0)
            break
        reading, slide = body.kind.readings[i], engine.slides[engine.slide_count]
        slide.body, slide.column, slide.row = body, reading.column, reading.row
        slide.pair = find(world, reading.contact, body, body, 0, 0)
        engine.slide_count += 1


@kernel
def pass_on_forces(world: World) -> bool:
    """Give the flows that read them the forces just decided; return True if any has changed."""
    changed = False
    for i in range(world.group.body_count):
        body, signs = world.bodies[world.group.bodies[i]], False
        for j in range(body.kind.reading_count):
            reading = body.kind.readings[j]
            index, force = find(world, reading.contact, body, body, 0, 0), 0.0
            before = body.series[reading.column]
            if index >= 0 and world.engine.pairs[index].pressed:
                pair = world.engine.pairs[index]
                force = _decided_force(world, pair, reading.row)
                changed |= abs(force - before) > SETTLED * force_scale(world, pair, reading.row)
            signs |= reading.watched != 0 and force * before <= 0 and force != before
            body.series[reading.column] = force
        if signs:  # the flow may have switches on them
            enter_after_contact(world, body)
            changed = True
    return changed


@kernel
def _decided_force(world: World, pair: Pair, r: int) -> float:
    if world.settings.stepping:
        return pair.rows[r].forces[0]
    if pair.decided != world.clock.instant:
        return pair.rows[r].forces[0]
    normal = pair.load if pair.contact.tie == Tie.LOADED else pair.rows[0].force
    for g in range(pair.contact.friction_count):
        friction, grip = pair.contact.frictions[g], pair.grips[g]
        if 0 <= r - friction.first < friction.size and not grip.open:
            return -grip.kinetic * normal * heading(pair, g)[r - friction.first]
    return pair.rows[r].force if r > 0 else normal


@kernel
def _share(slide: Slide, k: int, block: int) -> Array[float]:
    return offset(row(slide.body, k), slide.column + block * slide.body.kind.inputs)


@kernel
def _is_steered(world: World) -> bool:
    """Whether the shares change the contacts' linear system, so that the flow is not affine."""
    steered = False
    for i in range(world.group.pair_count):
        steered |= world.engine.pairs[world.group.pairs[i]].contact.steered != 0
    return steered


@kernel
def _respond(world: World, k: int) -> None:
    if k == 0 and _is_steered(world):
        prepare(world, False)
    accelerate(world, k)
    for i in range(world.engine.slide_count):
        slide = world.engine.slides[i]
        body = slide.body
        if slide.row < 0:
            coefficient(
                world, slide.surface.value, k + 1, body, body, world.scratch.own, slide.work
            )
        for block in range(world.blocks):
            if slide.row < 0:
                slide.rates[block] = (k + 1) * world.scratch.out[block]
            else:
                slide.rates[block] = _force(world, slide, k, block) - _share(slide, k, block)[0]


@kernel
def _force(world: World, slide: Slide, k: int, block: int) -> float:
    if slide.pair < 0 or not world.engine.pairs[slide.pair].pressed:
        return 0.0
    return world.engine.pairs[slide.pair].rows[slide.row].forces[block * SERIES + k]


@kernel
def _is_settled(world: World, k: int, first_block: int, end_block: int) -> bool:
    """Whether the flows read the forces that the contacts have, and the signs hold."""
    count, steered = world.engine.slide_count, _is_steered(world)
    for i in range(count):
        slide, effect = world.engine.slides[i], -world.engine.slide_matrix[i * count + i]
        for block in range(first_block, end_block):
            rate, share = abs(slide.rates[block]), abs(_share(slide, k, block)[0])
            if slide.row >= 0 and rate > SETTLED * share:
                return False
            size = share if k + block else 1.0  # far beyond its range, a sign is about to let go
            if slide.row < 0 and steered and SETTLED * size < rate / effect < size:
                return False
    return True


@kernel
def _probe(world: World, count: int, nudge: float) -> None:
    """How each surface's rate answers each share, when that of a sign changes by `nudge`."""
    engine = world.engine
    matrix, before = engine.slide_matrix, engine.slide_vectors
    for i in range(count):
        before[i] = engine.slides[i].rates[0]
    for j in range(count):
        share = _share(engine.slides[j], 0, 0)
        value = share[0]
        change = nudge if engine.slides[j].row < 0 else PROBE * max(abs(value), abs(before[j]))
        share[0] = value + change
        _respond(world, 0)
        share[0] = value
        if engine.slides[j].row < 0 and not world.expansion.ahead:
            _note_noise(engine.slides[j].body)
        for i in range(count):
            effect = engine.slides[i].rates[0] - before[i]
            matrix[i * count + j] = effect / change if change > 0 else -1.0 * (i == j)
    for i in range(count):
        engine.slides[i].rates[0] = before[i]
        matrix[i * count + i] = min(matrix[i * count + i], -FEEBLE)
    copy(engine.slide_factors, matrix, count * count)
    for i in range(count):
        engine.slide_factors[i * count + i] *= 1 + SHIFT * (engine.slides[i].row < 0)
    factorise(engine.slide_factors, engine.slide_pivots, count)


@kernel
def _note_noise(body: Body) -> None:
    """The rates that a unit of a sign gives are what cancels while it holds."""
    for i in range(body.kind.states):
        body.rate_noise[i] = max(body.rate_noise[i], SETTLED * abs(row(body, 1)[i]))


@kernel
def _correct(world: World, k: int, first_block: int, end_block: int) -> None:
    engine, count = world.engine, world.engine.slide_count
    change, step = engine.slide_vectors, offset(engine.slide_vectors, count)
    for block in range(first_block, end_block):
        clear(change, count)
        for _ in range(3):
            for i in range(count):
                effect = dot(offset(engine.slide_matrix, i * count), change, count)
                step[i] = -engine.slides[i].rates[block] - effect
            substitute(engine.slide_factors, engine.slide_pivots, count, step)
            add(change, 1.0, step, count)
        for i in range(count):
            _share(engine.slides[i], k, block)[0] += change[i]
    _respond(world, k)
