"""Filippov's sliding: a flow that points at its switching surface from both sides runs along it.

The surface's sign is then a `share` between -1 and 1: an unknown of each order, which keeps the
surface's value from changing. The flow is affine in each share, so a unit change gives its effect.
"""

from ..events.schedule import coefficient, fail
from ..events.series import row
from ..runtime.constants import MAX_SLIDING, Array, Status
from ..runtime.layout import Slide, World
from ..runtime.pointers import kernel, offset
from .forces import accelerate
from .linear import add, clear, copy, dot, factorise, substitute

SHIFT = 1e-9
"""Of the diagonal. It lets surfaces repeat, as v, u and v - u do; refinement undoes it."""

FEEBLE = 1e-30
"""The effect of a sign that has none, as in a released brake: any force then ends the sliding."""


@kernel
def solve_order(world: World, k: int) -> None:
    """Order k of all that acts in the group, and so order k + 1 of its states."""
    if not world.group.sliding:
        accelerate(world, k)
        return
    count = _list_slides(world) if k == 0 else world.engine.slide_count
    for i in range(count):
        for block in range(world.blocks):
            _share(world.engine.slides[i], k, block)[0] = 0.0
    _respond(world, k)
    for _ in range(1 if k > 0 else 1 + 3 * (count > 1)):  # Newton's method, if shares multiply
        if k == 0:
            _probe(world, count)
        _correct(world, k, 0, 1)
    if world.blocks > 1:
        _correct(world, k, 1, world.blocks)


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
            slide.body, slide.surface = body, surface
            coefficient(world, surface.value, 0, body, body, world.own, slide.work)
            engine.slide_count += 1
    return engine.slide_count


@kernel
def _share(slide: Slide, k: int, block: int) -> Array[float]:
    return offset(row(slide.body, k), slide.surface.share + block * slide.body.kind.inputs)


@kernel
def _respond(world: World, k: int) -> None:
    accelerate(world, k)
    for i in range(world.engine.slide_count):
        slide = world.engine.slides[i]
        body = slide.body
        coefficient(world, slide.surface.value, k + 1, body, body, world.own, slide.work)
        for block in range(world.blocks):
            slide.rates[block] = (k + 1) * world.out[block]


@kernel
def _probe(world: World, count: int) -> None:
    """How each surface's rate answers each share."""
    engine = world.engine
    matrix, before = engine.slide_matrix, engine.slide_vectors
    for i in range(count):
        before[i] = engine.slides[i].rates[0]
    for j in range(count):
        share = _share(engine.slides[j], 0, 0)
        value = share[0]
        share[0] = value + 1
        _respond(world, 0)
        share[0] = value
        for i in range(count):
            matrix[i * count + j] = engine.slides[i].rates[0] - before[i]
    for i in range(count):
        engine.slides[i].rates[0] = before[i]
        matrix[i * count + i] = min(matrix[i * count + i], -FEEBLE)
    copy(engine.slide_factors, matrix, count * count)
    for i in range(count):
        engine.slide_factors[i * count + i] *= 1 + SHIFT
    factorise(engine.slide_factors, engine.slide_pivots, count)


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
