"""The joint series of a group of bodies, with the statuses of its contacts fixed.

Order by order, links add their loads to the bodies' inputs, and the flows give the free motion.
The contacts' forces and the accelerations that they cause then follow from one linear system,

    M a = forcing + J^T f,        (the held rows' speeds)' = 0,

whose matrix is that of order 0 at every order, and for every derivative. Its right-hand side is
what the generated functions leave of these equations while the unknowns of that order are zero.
"""

from math import inf, sqrt

from ..events.groups import is_fixed
from ..events.schedule import coefficient
from ..events.series import in_turn, integrate_order, row
from ..kernel.bodies import Body, Link
from ..kernel.constants import ROWS, SERIES, Grip, Tie
from ..kernel.contacts import Island, Pair
from ..kernel.pointers import EPSILON, inlined, kernel, offset
from ..kernel.world import World
from .basis import find_basis, mark_held
from .islands import (
    along,
    direction,
    divide_by_mass,
    freedom_of,
    input_column,
    lean_push,
    linearise,
    pair_in,
    party,
    row_in,
    spread,
    vector,
)
from .linear import add, clear, copy, factorise, substitute
from .pairs import heading, read_law, read_speeds, slip_along, slip_speed, term, unknowns
from .tolerances import FINEST

SPEEDS, FORCES, SPRINGS = range(3)
"""The slots of a pair's work array."""

CANCELLED = 16 * EPSILON
"""The share of an island's forces that rounding can leave of their sum."""


@kernel
def prepare(world: World, anew: bool) -> None:
    """Factorise each island's linear system; `anew` chooses its basis afresh."""
    engine = world.engine
    linearise(world)
    for i in range(engine.island_count):
        island = engine.islands[i]
        for j in range(island.pair_count):
            pair = pair_in(island, j)
            read_speeds(world, pair)
            mark_held(pair)
            carry_friction(world, pair)
        find_basis(world, island, anew)
        _factorise(world, island)


@kernel
def carry_friction(world: World, pair: Pair) -> None:
    """Friction that is at its bound follows the normal force, so it is no unknown of its own."""
    if pair.contact.friction_count:
        read_law(world, pair)
    for g in range(pair.contact.friction_count):
        grip, friction = pair.grips[g], pair.contact.frictions[g]
        if grip.status == Grip.SLIPPING and friction.size > 1:
            unit, speed = world.engine.unit, slip_speed(pair, g)
            speed = -speed if slip_along(pair, g) < 0 else speed
            for i in range(friction.size):
                unit[i] = pair.rows[friction.first + i].speed / speed
            lean_push(pair, g, grip.kinetic, unit)
        elif grip.status != Grip.STUCK and grip.status != Grip.FREE:
            ratio = grip.static if grip.status == Grip.LIMIT else grip.kinetic
            lean_push(pair, g, ratio, heading(pair, g))


@kernel
def _factorise(world: World, island: Island) -> None:
    """The unknowns are the basis rows' forces; or, where rows are redundant, the `modes`.

    Each held row's force is then its displacement in those modes, as for equal springs. That is
    the solution whose sum of squares is least.
    """
    rows, n, rank = world.engine.rows, island.size, island.rank
    island.springs = 0
    for i in range(island.row_count):
        own = rows[island.rows[i]]
        idle = own.number == 0 and own.pair.closed and not own.pair.pressed
        island.springs |= rank > 0 and (idle or (own.held and not own.in_basis))
    for j in range(rank):
        response = offset(island.responses, j * n)
        clear(response, n)
        for i in range(island.row_count if island.springs else 1):
            own = rows[island.rows[i] if island.springs else island.basis[j]]
            if own.held:
                force = own.lower[j] if island.springs else 1.0
                spread(own.pair, direction(own.pair, own.number), force, response)
        divide_by_mass(island, response)
        for i in range(rank):
            own = rows[island.basis[i]]
            island.matrix[i * rank + j] = along(own.pair, own.gradient, response)
    factorise(island.matrix, island.pivots, rank)
    world.counts.effort += rank * rank * n // 1000


@kernel
def stiffness_left(world: World, island: Island) -> float:
    """The determinant of the linear system, over what it would be without sliding friction."""
    ratio = 1.0
    for j in range(island.rank):
        root = world.engine.rows[island.basis[j]].lower[j]
        ratio *= abs(island.matrix[j * island.rank + j]) / root ** (3 if island.springs else 2)
    return ratio


@kernel
def accelerate(world: World, k: int) -> None:
    """Order k of the loads and the forces, and so order k + 1 of the states."""
    free_motion(world, k)
    if not world.group.solves:
        return
    evaluate_residuals(world, k)
    _correct_all(world, k, 0, 1)
    evaluate_residuals(world, k)
    if world.blocks > 1:
        _correct_all(world, k, 1, world.blocks)
        evaluate_residuals(world, k)


@kernel
def free_motion(world: World, k: int) -> None:
    """The same as if no contact pushed. Where the flow gives forces, they are set aside."""
    group, bodies, engine = world.group, world.bodies, world.engine
    for i in range(group.body_count):
        body = in_turn(world, group.bodies[i], 1)
        for block in range(world.blocks):
            first = body.kind.size + block * body.kind.inputs
            clear(offset(row(body, k), first), body.kind.inputs - body.kind.shares)
    for i in range(group.link_count):
        _add_load(world, world.links[group.links[i]], k)
    for i in range(group.body_count):
        integrate_order(world, in_turn(world, group.bodies[i], 2), k)
    for i in range(engine.body_count if group.solves else 0):
        _set_aside(world, bodies[engine.bodies[i]], k)
    for i in range(group.pair_count):
        pair = engine.pairs[group.pairs[i]]
        clear(unknowns(world, pair, k, 0), ROWS * world.blocks)
        for r in range(pair.contact.rows if k == 0 else 0):
            unknowns(world, pair, 0, 0)[r] = pair.rows[r].base if pair.rows[r].held else 0.0


@inlined
def _add_load(world: World, link: Link, k: int) -> None:
    """An anchored body outside the group has its own loads, which must stay as they are."""
    group, first, second = world.group, world.bodies[link.first], world.bodies[link.second]
    work = link.work if world.expansion.expanding else world.scratch.work
    if not group.anchors or first.group == second.group:
        coefficient(world, link.coupling.load, k, first, second, link.constants, work)
        return
    outside = second if first.group == group.mark else first
    inputs, count = offset(row(outside, k), outside.kind.size), world.blocks * outside.kind.inputs
    copy(group.inputs, inputs, count)
    coefficient(world, link.coupling.load, k, first, second, link.constants, work)
    copy(inputs, group.inputs, count)


@kernel
def _set_aside(world: World, body: Body, k: int) -> None:
    kind, rates = body.kind, row(body, k + 1)
    for index in range(body.first_freedom, body.first_freedom + kind.freedoms):
        freedom = world.engine.freedoms[index]
        for block in range(world.blocks):
            column = block * kind.states + freedom.column
            freedom.forcing[block] = (k + 1) * rates[column] if kind.implicit else 0.0
            rates[column] = 0.0 if kind.implicit else rates[column]


@kernel
def evaluate_residuals(world: World, k: int) -> None:
    """What is left of the equations at order k: each freedom's `residual`, and the rows' speeds."""
    engine = world.engine
    for i in range(engine.body_count):
        body = world.bodies[engine.bodies[i]]
        kind = body.kind
        coefficient(world, kind.momentum, k, body, body, world.scratch.own, body.mass_work)
        for j in range(kind.freedoms):
            freedom = engine.freedoms[body.first_freedom + j]
            for block in range(world.blocks):
                inertial = world.scratch.out[block * kind.freedoms + j]
                freedom.residual[block] = freedom.forcing[block] - inertial
    for i in range(world.group.pair_count):
        pair = engine.pairs[world.group.pairs[i]]
        if engine.islands[pair.island].springs:
            _compress(world, pair, k)
        add_loads(world, pair, k)
        rows = pair.contact.rows
        term(world, pair, pair.contact.speeds, k + 1, SPEEDS)
        for r in range(rows):
            own = pair.rows[r]
            own.speeds[k + 1] = world.scratch.out[r]
            for block in range(world.blocks):
                own.rates[block] = (k + 1) * world.scratch.out[block * rows + r]


@kernel
def _compress(world: World, pair: Pair, k: int) -> None:
    rows = pair.contact.rows
    term(world, pair, pair.contact.springs, k, SPRINGS)
    pair.compressions[k] = world.scratch.out[0]
    for r in range(rows):
        for block in range(world.blocks if pair.rows[r].held else 0):
            base = pair.rows[r].base if k + block == 0 else 0.0
            unknowns(world, pair, k, block)[r] = base + world.scratch.out[block * rows + r]


@kernel
def add_loads(world: World, pair: Pair, k: int) -> None:
    """Keep order k of a pair's forces and bounds, and add their generalised forces to residuals."""
    contact, out = pair.contact, world.scratch.out
    first = contact.rows + contact.friction_count
    term(world, pair, contact.forces, k, FORCES)
    for r in range(contact.rows):
        for block in range(world.blocks):
            pair.rows[r].forces[block * SERIES + k] = out[block * (first + contact.columns) + r]
    for g in range(contact.friction_count):
        pair.grips[g].bounds[k] = out[contact.rows + g]
    for column in range(contact.columns):
        if not is_fixed(party(pair, column)):
            residual = world.engine.freedoms[freedom_of(pair, column)].residual
            for block in range(world.blocks):
                residual[block] += out[block * (first + contact.columns) + first + column]


@kernel
def unbalanced(world: World, island: Island, block: int) -> None:
    """Write the acceleration that the residual forces would cause to the island's first vector."""
    x = vector(island, 0)
    for place in range(island.size):
        x[place] = world.engine.freedoms[island.freedoms[place]].residual[block]
    divide_by_mass(island, x)


@kernel
def _correct_all(world: World, k: int, first_block: int, end_block: int) -> None:
    for i in range(world.engine.island_count):
        for block in range(first_block, end_block):
            _correct(world, world.engine.islands[i], k, block)


@kernel
def _correct(world: World, island: Island, k: int, block: int) -> None:
    """The system of equal springs has the square of the rows' condition, so it is refined once."""
    unbalanced(world, island, block)
    if k + block == 0:
        measure_loads(world, island)
    clear(vector(island, 2), island.size)
    copy(vector(island, 3), vector(island, 0), island.size)
    for _ in range(2 if island.springs else 1):
        _hold_rows(world, island, k, block)
    _add_accelerations(world, island, k, block)


@inlined
def _hold_rows(world: World, island: Island, k: int, block: int) -> None:
    """Add the forces that cancel the basis rows' rates, and their accelerations."""
    engine, n = world.engine, island.size
    x, amounts, displacement = vector(island, 0), vector(island, 1), vector(island, 2)
    for j in range(island.rank):
        own = engine.rows[island.basis[j]]
        amounts[j] = -own.rates[block] - along(own.pair, own.gradient, x)
    substitute(island.matrix, island.pivots, island.rank, amounts)
    for j in range(island.rank):
        add(x, amounts[j], offset(island.responses, j * n), n)
        if island.springs:
            add(displacement, amounts[j], offset(island.modes, j * n), n)
        else:
            own = engine.rows[island.basis[j]]
            unknowns(world, own.pair, k, block)[own.number] += amounts[j]


@kernel
def _add_accelerations(world: World, island: Island, k: int, block: int) -> None:
    """Forces that cancel but for rounding do so exactly, so that what is held does not move."""
    x, displacement, free = vector(island, 0), vector(island, 2), vector(island, 3)
    loads = 0.0
    for place in range(island.size if island.rank else 0):
        loads = max(loads, abs(x[place] - free[place]) * sqrt(island.masses[place]))
    for place in range(island.size):
        index = island.freedoms[place]
        body, column = world.engine.freedoms[index].body, world.engine.freedoms[index].column
        noise = CANCELLED * loads / sqrt(island.masses[place])
        rate = offset(row(body, k + 1), block * body.kind.states + column)
        total = (k + 1) * rate[0] + x[place]
        rate[0] = 0.0 if abs(total) < noise else total / (k + 1)
        if k + block == 0 and not world.expansion.ahead:
            noise = max(8 * noise, island.noise / sqrt(island.masses[place]))
            body.rate_noise[column] = max(body.rate_noise[column], noise)
        input_column(world, index, 0, k, block)[0] += x[place]
        if island.springs:
            input_column(world, index, 1, k, block)[0] += displacement[place]


@kernel
def measure_loads(world: World, island: Island) -> None:
    """The size of the island's loads, in units of force over the root of mass, after `unbalanced`.

    Each row's `free` becomes the rate that it has so far.
    """
    x, size, noise = vector(island, 0), 0.0, 0.0
    for place in range(island.size):
        freedom = world.engine.freedoms[island.freedoms[place]]
        free = x[place] + row(freedom.body, 1)[freedom.column]
        size = max(size, abs(free) * sqrt(island.masses[place]))
    for i in range(island.row_count):
        own = row_in(island, i)
        own.free = own.rates[0] + along(own.pair, own.gradient, x)
        if own.mobility > 1e-6 * own.pair.rows[0].mobility:
            root = sqrt(own.mobility)
            needed = min(abs(own.free) / root, _most_force(own.pair) * root)
            size = max(size, needed, abs(own.forces[0]) * root)
            held = min(own.rate_noise / root, FINEST * _most_force(own.pair) * root)
            noise = max(noise, held if own.held else own.given_noise * root)
    island.load, island.noise = max(size, noise / FINEST) if size < inf else 0.0, noise


@kernel
def _most_force(pair: Pair) -> float:
    """Near a dead centre it would take a vast force to hold a slip, but a given load has limits."""
    most = 0.0 if pair.contact.tie == Tie.LOADED else inf
    for g in range(pair.contact.friction_count):
        most = max(most, pair.grips[g].static * pair.load)
    return most
