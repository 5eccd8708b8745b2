"""The derivatives of the jump of the speeds in an impact."""

from ..events.schedule import coefficient
from ..kernel.constants import ROWS
from ..kernel.contacts import Island, Pair
from ..kernel.pointers import kernel, offset
from ..kernel.world import World
from .cone import KNOWN, SOLUTION, factorise_tangent
from .cone_derivatives import differentiate_cone, open_unloaded
from .forces import SPEEDS, add_loads
from .islands import (
    freedom_of,
    input_column,
    pair_in,
    speed_column,
    vector,
)
from .laws import has_own_law
from .linear import clear
from .pairs import measure, term, unknowns
from .solving import apply_jump


@kernel
def apply_with_derivatives(world: World, count: int) -> None:
    """Apply the jumps with their derivatives.

    The generated functions give the derivative of every equation at fixed impulses. The linearised
    cone problem then gives what the impulses' own change adds.
    """
    engine = world.engine
    for i in range(count):
        _vary_law(world, engine.pairs[engine.striking[i]])
    for i in range(engine.island_count):
        _hold_jump(world, engine.islands[i])
    for i in range(engine.body_count):
        body = world.bodies[engine.bodies[i]]
        coefficient(world, body.kind.momentum, 0, body, body, world.scratch.own, body.mass_work)
        for j in range(body.kind.freedoms):
            for block in range(world.blocks):
                inertial = world.scratch.out[block * body.kind.freedoms + j]
                engine.freedoms[body.first_freedom + j].residual[block] = -inertial
                input_column(world, body.first_freedom + j, 0, 0, block)[0] = 0.0
    for i in range(count):
        if not has_own_law(engine.pairs[engine.striking[i]]):
            add_loads(world, engine.pairs[engine.striking[i]], 0)
    for i in range(engine.island_count):
        if engine.islands[i].pair_count:
            _vary_jump(world, engine.islands[i])


@kernel
def _vary_law(world: World, touch: Pair) -> None:
    """Before the jump: the derivatives of the speed of rebound, and of friction's coefficients."""
    contact, out = touch.contact, world.scratch.out
    measure(world, touch, contact.impact_law)
    for block in range(1, world.blocks):
        changes = offset(out, block * (contact.rows + 2 * contact.friction_count))
        for r in range(1 if has_own_law(touch) else 0, contact.rows):
            touch.rows[r].rates[block] = changes[r] if touch.rebounds else 0.0
        for g in range(contact.friction_count):
            grip = touch.grips[g]
            grip.bounds[block] = changes[contact.rows + 2 * g + 1 - grip.slowing]
    clear(unknowns(world, touch, 0, 0), ROWS * world.blocks)
    for r in range(contact.rows):
        unknowns(world, touch, 0, 0)[r] = touch.rows[r].force


@kernel
def _hold_jump(world: World, island: Island) -> None:
    """Apply the jump, and give it to the mass matrix as an acceleration, less laws' own parts."""
    apply_jump(world, island)
    for place in range(island.size):
        for block in range(world.blocks):
            jump = vector(island, SOLUTION)[place] if island.pair_count and block == 0 else 0.0
            input_column(world, island.freedoms[place], 0, 0, block)[0] = jump
    for i in range(island.pair_count):
        touch = pair_in(island, i)
        weight, columns = touch.rows[0].force, touch.contact.columns
        for column in range(columns if has_own_law(touch) else 0):
            input_column(world, freedom_of(touch, column), 0, 0, 0)[0] -= (
                weight * touch.alone[column]
            )
            for block in range(1, world.blocks):
                speed = speed_column(world, island, touch.places[column], block)
                speed[0] += weight * touch.alone[block * columns + column]


@kernel
def _vary_jump(world: World, island: Island) -> None:
    open_unloaded(island)
    factorise_tangent(island, True)
    for block in range(1, world.blocks):
        for place in range(island.size):
            residual = world.engine.freedoms[island.freedoms[place]].residual
            vector(island, KNOWN)[place] = residual[block]
        for i in range(island.pair_count):
            touch = pair_in(island, i)
            contact = touch.contact
            term(world, touch, contact.speeds, 0, SPEEDS)
            for r in range(contact.rows):
                aim = island.rebound * touch.rows[r].rates[block]
                touch.rows[r].variation = world.scratch.out[block * contact.rows + r] - aim
            for g in range(contact.friction_count):
                touch.grips[g].growth = touch.grips[g].bounds[block] * max(touch.rows[0].force, 0.0)
        change_of_jump = differentiate_cone(island)
        for place in range(island.size):
            speed_column(world, island, place, block)[0] += change_of_jump[place]
