"""Which bodies are near each other.

A body is filed in the cell where it was at its last prediction, and predicts again before it has
moved further than the leash. Cells are wide enough that only bodies in adjacent ones can touch.
"""

from math import floor, inf, sqrt

from ..events.schedule import since
from ..events.series import row
from ..kernel.bodies import Body
from ..kernel.pointers import inlined, kernel
from ..kernel.world import Clock, World


@kernel
def lay_out(world: World) -> None:
    """Choose cells that hold about one body each, and file every body."""
    grid = world.grid
    radius, left, right, bottom, top = 0.0, inf, -inf, inf, -inf
    for i in range(world.body_count):
        body = world.bodies[i]
        x, y = body.series[body.kind.across], body.series[body.kind.along]
        radius = max(radius, body.radius)
        left, right, bottom, top = min(left, x), max(right, x), min(bottom, y), max(top, y)
    spacing = sqrt((right - left) * (top - bottom) / world.body_count)
    grid.cell = max(spacing, 4 * radius, (right - left + top - bottom) / world.body_count)
    grid.cell = grid.cell if grid.cell > 0 else 1.0  # any will do for points that coincide
    grid.leash = 0.49 * (grid.cell - 2 * radius)
    for bucket in range(grid.mask + 1):
        grid.buckets[bucket] = -1
    for i in range(world.body_count):
        _file(world, world.bodies[i])


@kernel
def anchor(world: World, body: Body, wait: float) -> float:
    """File a body where it is now; `wait`, shortened so that it stays on its leash."""
    if body.before >= 0:
        world.bodies[body.before].after = body.after
    else:
        world.grid.buckets[body.bucket] = body.after
    if body.after >= 0:
        world.bodies[body.after].before = body.before
    _file(world, body)
    share = world.grid.leash
    for k in range(1, body.degree + 1):
        share *= 0.75 if k == 1 else 0.25  # these shares add up to the whole leash
        size = max(abs(row(body, k)[body.kind.across]), abs(row(body, k)[body.kind.along]))
        if size * wait**k > share:
            wait = (share / size) ** (1.0 / k)
    return wait


@kernel
def _bucket(world: World, x: int, y: int) -> int:
    return (x * 73856093 + y * 19349663) & world.grid.mask


@kernel
def _cell(world: World, coordinate: float) -> int:
    return floor(min(max(coordinate / world.grid.cell, -1e15), 1e15))


@kernel
def _file(world: World, body: Body) -> None:
    body.cell_x = _cell(world, body.series[body.kind.across])
    body.cell_y = _cell(world, body.series[body.kind.along])
    body.bucket = _bucket(world, body.cell_x, body.cell_y)
    body.before, body.after = -1, world.grid.buckets[body.bucket]
    if body.after >= 0:
        world.bodies[body.after].before = body.index
    world.grid.buckets[body.bucket] = body.index


@kernel
def neighbours(world: World, body: Body) -> int:
    """List in `grid.near` the bodies that this one might touch, and itself; their number."""
    grid = world.grid
    if not grid.used:
        return world.body_count if world.model.first_pair < world.model.contact_count else 0
    count = 0
    for x in range(body.cell_x - 1, body.cell_x + 2):
        for y in range(body.cell_y - 1, body.cell_y + 2):
            index = grid.buckets[_bucket(world, x, y)]
            while index >= 0:
                other = world.bodies[index]
                if other.cell_x == x and other.cell_y == y:
                    grid.near[count] = index
                    count += 1
                index = other.after
    return count


@inlined
def stay_apart(clock: Clock, a: Body, b: Body, limit: float, reach: float) -> bool:
    """A quick proof that two bodies on parabolas keep their discs more than `reach` apart.

    Until `limit`, one's path as seen from the other stays in the triangle of its Bezier points. A
    line that separates this from the disc is sought at both its ends, and along its chord.
    """
    if max(a.degree, b.degree) > 2:
        return False
    x0, x1, x2 = _bezier(clock, a, a.kind.across, b, b.kind.across, limit)
    y0, y1, y2 = _bezier(clock, a, a.kind.along, b, b.kind.along, limit)
    square = (a.radius + b.radius + reach + 4 * (a.slack + b.slack)) ** 2
    turn = 1.0 if x0 * y2 > y0 * x2 else -1.0
    apart = False
    for x, y in ((x0, y0), (x2, y2), (turn * (y2 - y0), turn * (x0 - x2))):
        least = min(x * x0 + y * y0, x * x1 + y * y1, x * x2 + y * y2)
        apart |= least * abs(least) > square * (x * x + y * y)
    return apart


@inlined
def _bezier(
    clock: Clock, a: Body, i: int, b: Body, j: int, limit: float
) -> tuple[float, float, float]:
    """Of column i of one body less column j of another, from now until `limit`."""
    (a0, a1, a2), (b0, b1, b2) = _parabola(clock, a, i), _parabola(clock, b, j)
    start, way = a0 - b0, (a1 - b1) * limit
    return start, start + 0.5 * way, start + way + (a2 - b2) * limit * limit


@inlined
def _parabola(clock: Clock, body: Body, i: int) -> tuple[float, float, float]:
    dt, slope, bend = since(clock, body.time, body.time_low), row(body, 1)[i], row(body, 2)[i]
    return body.series[i] + (slope + bend * dt) * dt, slope + 2 * bend * dt, bend
