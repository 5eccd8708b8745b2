"""The joint series of all bodies that links or closed contacts act on.

Order by order, links add their loads to the bodies' inputs. The normal forces of closed contacts
are unknowns that keep each contact's speed constant; at every order they enter linearly, through
the same matrix, which is found by applying unit forces.
"""

from ..events.schedule import coefficient, mark_stale
from ..events.series import in_turn, integrate_order, move_state, row, set_degree, shift
from ..runtime.constants import Array
from ..runtime.layout import World
from ..runtime.pointers import kernel, offset

REDUNDANT = 1e-9
"""A contact whose pivot is this much below the largest adds nothing to the others."""


@kernel
def expand_group(world: World) -> None:
    world.evaluations += 1
    world.effort += 10 * (world.group_count + world.link_count)
    for i in range(world.group_count):
        body = world.bodies[world.group[i]]
        move_state(world, body)
        mark_stale(world, body)
        set_degree(body, world.order)
        body.broken = 0
    if world.group_jumped:
        _restore(world)
    for k in range(world.order):
        solve_order(world, k)


@kernel
def _restore(world: World) -> None:
    """After an event: return derivatives to a fixed time, and stop all closed contacts."""
    if world.blocks > 1:
        solve_order(world, 0)
        for i in range(world.group_count):
            body = world.bodies[world.group[i]]
            if body.shifted:
                shift(body, -1.0, world.blocks)
    if world.hold_count > 0:
        _project(world)


@kernel
def solve_order(world: World, k: int) -> None:
    """Order k of the loads and the normal forces, and so order k + 1 of the states."""
    if world.hold_count == 0:
        _accelerate(world, k)
        return
    if k == 0:
        _factor_mobility(world)
    _clear_normals(world, k)
    _respond(world, k)
    _solve_normals(world, k, 0, 1)
    _respond(world, k)
    if world.blocks > 1:
        _solve_normals(world, k, 1, world.blocks)
        _respond(world, k)


@kernel
def _accelerate(world: World, k: int) -> None:
    bodies = world.bodies
    for i in range(world.group_count):
        body = in_turn(world, world.group[i], 1)
        inputs = row(body, k)
        for column in range(body.kind.size, body.kind.moving):
            inputs[column] = 0.0
    for i in range(world.link_count):
        link = world.links[i]
        work = link.work if world.expanding else world.work
        coefficient(
            world, link.load, k, bodies[link.first], bodies[link.second], link.constants, work
        )
    for i in range(world.hold_count):
        hold = world.holds[i]
        load = world.contacts[hold.contact].load
        coefficient(
            world, load, k, bodies[hold.first], bodies[hold.second], hold.normal, hold.load_work
        )
    for i in range(world.group_count):
        integrate_order(world, in_turn(world, world.group[i], 2), k)


@kernel
def _speeds(world: World, k: int) -> None:
    """Order k of each closed contact's speed, as the residual."""
    for i in range(world.hold_count):
        hold = world.holds[i]
        a, b = world.bodies[hold.first], world.bodies[hold.second]
        coefficient(
            world, world.contacts[hold.contact].speed, k, a, b, hold.normal, hold.speed_work
        )
        for block in range(world.blocks):
            world.residual[block * world.hold_count + i] = world.out[block] * max(k, 1)


@kernel
def _respond(world: World, k: int) -> None:
    _accelerate(world, k)
    _speeds(world, k + 1)


@kernel
def _clear_normals(world: World, k: int) -> None:
    for i in range(world.hold_count):
        for block in range(world.blocks):
            world.holds[i].normal[k * world.blocks + block] = 0.0


@kernel
def _solve_normals(world: World, k: int, first_block: int, end_block: int) -> None:
    count = world.hold_count
    for block in range(first_block, end_block):
        values = offset(world.residual, block * count)
        _substitute(world.matrix, values, count)
        for i in range(count):
            world.holds[i].normal[k * world.blocks + block] = -values[i]


@kernel
def _factor_mobility(world: World) -> None:
    """How each contact's acceleration answers a unit force on each, as LU factors."""
    count, matrix, free = world.hold_count, world.matrix, world.unknown
    _clear_normals(world, 0)
    _speeds(world, 0)
    _respond(world, 0)
    for i in range(count):
        free[i] = world.residual[i]
    largest = 0.0
    for j in range(count):
        hold = world.holds[j]
        hold.normal[0] = 1.0
        _respond(world, 0)
        hold.normal[0] = 0.0
        for i in range(count):
            matrix[i * count + j] = world.residual[i] - free[i]
        hold.mobility = matrix[j * count + j]
        largest = max(largest, hold.mobility)
    for k in range(count):
        pivot = matrix[k * count + k]
        inverse = 1.0 / pivot if pivot > REDUNDANT * largest else 0.0
        matrix[k * count + k] = inverse
        for i in range(k + 1, count):
            matrix[i * count + k] *= inverse
            for j in range(k + 1, count):
                matrix[i * count + j] -= matrix[i * count + k] * matrix[k * count + j]


@kernel
def _substitute(factors: Array[float], x: Array[float], count: int) -> None:
    for i in range(count):
        for j in range(i):
            x[i] -= factors[i * count + j] * x[j]
    for i in range(count - 1, -1, -1):
        for j in range(i + 1, count):
            x[i] -= factors[i * count + j] * x[j]
        x[i] *= factors[i * count + i]


@kernel
def _project(world: World) -> None:
    """Cancel what speed is left in closed contacts, by impulses that act as their forces do.

    Without this, the small speed that a change of mode leaves would open or sink a contact.
    """
    _factor_mobility(world)
    _accelerate(world, 0)
    for i in range(world.group_count):
        body = world.bodies[world.group[i]]
        for column in range(body.kind.size):
            row(body, 2)[column] = row(body, 1)[column]
    _speeds(world, 0)
    _solve_normals(world, 0, 0, world.blocks)
    _accelerate(world, 0)
    for i in range(world.group_count):
        body = world.bodies[world.group[i]]
        for column in range(body.kind.size):
            body.series[column] += row(body, 1)[column] - row(body, 2)[column]
