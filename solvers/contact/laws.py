"""Impact laws that a model gives in full, in place of Newton's and Coulomb's."""

from ..events.schedule import fail
from ..events.series import set_degree
from ..kernel.constants import Entry, Status
from ..kernel.contacts import Island, Pair
from ..kernel.pointers import call, call_kernel, kernel
from ..kernel.world import World
from .cone import STEP, STEP_MOMENTUM
from .islands import speed_column, times_mass, vector
from .linear import clear
from .pairs import measure


@kernel
def rebound(world: World, touch: Pair) -> None:
    """Apply the law to a contact alone."""
    if touch.contact.process_kind < 0:
        measure(world, touch, touch.contact.impact)
    else:
        _run_process(world, touch)


@kernel
def _run_process(world: World, touch: Pair) -> None:
    contact, inner, a, b = touch.contact, world.inner, touch.a, touch.b
    fast = inner.bodies[0]
    set_degree(fast, -1)
    fast.kind, fast.degree = world.model.kinds[contact.process_kind], 0
    for i in range(world.blocks * world.parameter_count):
        inner.parameters[i] = world.parameters[i] if i % world.parameter_count else 0.0
    p, out = world.parameters, world.scratch.out
    call(contact.process_start, world.clock.t, p, a.series, b.series, fast.series, out, out, 0)
    call_kernel(world.runner, inner, Entry.BEGIN)
    while inner.outcome.status <= Status.PAUSED:
        call_kernel(world.runner, inner, Entry.ADVANCE)
    world.counts.effort += 10 * inner.counts.steps
    world.counts.evaluations += inner.counts.evaluations
    if inner.outcome.status != Status.ENDED:
        fail(world, Status.IMPACT_FAILED, a.index, contact.hit)
    for block in range(1, world.blocks):
        if inner.outcome.kinks[block] >= 0 and world.outcome.kinks[block] < 0:
            world.outcome.kinks[block] = world.counts.events - 1
    call(contact.impact, world.clock.t, p, a.series, b.series, fast.series, out, out, 0)


@kernel
def try_alone(world: World, island: Island, touch: Pair) -> None:
    """Make a law a row of the cone problem.

    Its impulse is then a multiple of what it would do alone, friction included, and it aims at the
    speed that it would have reached alone.
    """
    columns, jump = touch.contact.columns, vector(island, STEP)
    for i in range(world.blocks * columns):
        touch.alone[i] = speed_column(world, island, touch.places[i % columns], i // columns)[0]
    rebound(world, touch)
    touch.rows[0].target = measure(world, touch, touch.contact.approach)
    for block in range(1, world.blocks):
        touch.rows[0].rates[block] = world.scratch.out[5 * block]
    for i in range(world.blocks * columns):
        speed = speed_column(world, island, touch.places[i % columns], i // columns)
        speed[0], touch.alone[i] = touch.alone[i], speed[0] - touch.alone[i]
    # Scaled to a unit of normal impulse, so that its mobility is that of the row.
    scale = touch.rows[0].mobility / (touch.rows[0].target - touch.speed)
    clear(jump, island.size)
    for i in range(world.blocks * columns):
        touch.alone[i] *= scale
    for column in range(columns):
        jump[touch.places[column]] = touch.alone[column]
    times_mass(island, jump, vector(island, STEP_MOMENTUM))
    for column in range(columns):
        touch.push[column] = vector(island, STEP_MOMENTUM)[touch.places[column]]


@kernel
def has_own_law(touch: Pair) -> bool:
    return touch.rebounds != 0 and touch.contact.impact != 0
