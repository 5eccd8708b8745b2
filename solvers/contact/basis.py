"""The rows that an island holds still: an independent set of them, and the projection onto them.

Four corners on a floor hold only three freedoms. Gram-Schmidt in the metric of the mass matrix,
with pivoting, finds such a basis. Its `modes` are orthonormal motions, and each row's `lower` holds
its speed in each mode, so that the basis rows form the Cholesky factor of their Delassus matrix.
"""

from math import sqrt

from ..events.schedule import evaluate
from ..kernel.constants import Array, Grip, Tie
from ..kernel.contacts import Island, Pair, Row
from ..kernel.pointers import kernel, offset
from ..kernel.world import World
from .islands import (
    along,
    divide_by_mass,
    input_column,
    pair_in,
    row_in,
    speed_column,
    spread,
    vector,
)
from .linear import add, clear, dot, sum_or_zero
from .pairs import measure, term
from .tolerances import STILL

REDUNDANT = 1e-10
"""A row only repeats others if they leave less than this share of its mobility."""

WEAK = 1e-5
"""With less than this share, it holds only by a shallow wedge, which magnifies errors."""


@kernel
def mark_held(pair: Pair) -> None:
    """Which of a pair's rows have no speed, and an unknown force."""
    pair.rows[0].held = pair.pressed and pair.contact.tie != Tie.LOADED
    for g in range(pair.contact.friction_count):
        friction = pair.contact.frictions[g]
        for r in range(friction.first, friction.first + friction.size):
            pair.rows[r].held = pair.pressed and pair.grips[g].status == Grip.STUCK


@kernel
def find_basis(world: World, island: Island, anew: bool) -> None:
    """Firm normal rows come first. Unless `anew`, the basis has the rows that it had before."""
    rows = world.engine.rows
    for i in range(island.row_count):
        row = rows[island.rows[i]]
        row.remainder = row.exact_mobility = _mobility(island, row)
        row.candidate = row.held if anew else row.in_basis
        row.in_basis = 0
    island.rank = 0
    for normals_only in (1, 0):
        while island.rank < island.most:
            best, largest = -1, WEAK if normals_only else REDUNDANT if anew else 1e-5 * REDUNDANT
            for i in range(island.row_count):
                row = rows[island.rows[i]]
                eligible = row.candidate and not (normals_only and row.number > 0)
                if eligible and row.remainder > largest * _yardstick(row):
                    best, largest = row.index, row.remainder / _yardstick(row)
            if best < 0:
                break
            _extend(world, island, rows[best])


@kernel
def _yardstick(row: Row) -> float:
    """A slip can have no mobility at all, as where a pendulum meets a wall head on."""
    return max(row.exact_mobility, 1e-6 * row.pair.rows[0].exact_mobility, 1e-300)


@kernel
def is_implied(row: Row) -> bool:
    """Whether the basis keeps a row still, held or not."""
    return row.remainder <= 10 * REDUNDANT * _yardstick(row)


@kernel
def _mobility(island: Island, row: Row) -> float:
    if island.diagonal:
        return row.mobility
    return along(row.pair, row.gradient, _response(island, row, vector(island, 0)))


@kernel
def _response(island: Island, row: Row, x: Array[float]) -> Array[float]:
    clear(x, island.size)
    spread(row.pair, row.gradient, 1.0, x)
    divide_by_mass(island, x)
    return x


@kernel
def _extend(world: World, island: Island, pivot: Row) -> None:
    n, rank = island.size, island.rank
    mode = _response(island, pivot, offset(island.modes, rank * n))
    for j in range(rank):
        if pivot.lower[j] != 0:
            add(mode, -pivot.lower[j], offset(island.modes, j * n), n)
    factor = 1 / sqrt(pivot.remainder)
    for i in range(n):
        mode[i] *= factor
    for i in range(island.row_count):
        row = row_in(island, i)
        row.lower[rank] = along(row.pair, row.gradient, mode)
        row.remainder -= row.lower[rank] ** 2
    pivot.candidate, pivot.in_basis, pivot.remainder = 0, 1, 0.0
    island.basis[rank] = pivot.index
    island.rank += 1


@kernel
def cancelling(world: World, island: Island, weak: float) -> Array[float]:
    """The least change of the speeds, by the mass matrix, that cancels each basis row's `error`.

    A row that has less than the share `weak` of its mobility keeps an error within its slack, and a
    larger one is only lessened. To cancel it would take a long move, and change the forces by much.
    """
    amounts, change = vector(island, 1), vector(island, 2)
    clear(change, island.size)
    for j in range(island.rank):
        row = world.engine.rows[island.basis[j]]
        mobility = max(row.lower[j] ** 2, weak * _yardstick(row))
        error = row.error + dot(row.lower, amounts, j)
        kept = mobility > row.lower[j] ** 2 and abs(error) < 0.5 * row.pair.slack
        amounts[j] = 0.0 if kept else -error * row.lower[j] / mobility
        add(change, amounts[j], offset(island.modes, j * island.size), island.size)
    return change


@kernel
def _largest_error(world: World, island: Island, of_gaps: bool) -> float:
    """Of the basis rows, in units of each one's rounding error."""
    largest = 0.0
    for j in range(island.rank):
        row = world.engine.rows[island.basis[j]]
        noise = STILL * row.pair.slack if of_gaps else row.noise
        largest = max(largest, abs(row.error) / max(noise, 1e-200))
    return largest


@kernel
def project_speeds(world: World, island: Island, block: int, least: float) -> float:
    """Stop the held rows, unless all are within `least` times their rounding error.

    Return the fastest that was stopped, in the same units.
    """
    for i in range(island.pair_count):
        pair = pair_in(island, i)
        term(world, pair, pair.contact.speeds, 0, 0)
        for r in range(pair.contact.rows):
            pair.rows[r].error = world.scratch.out[block * pair.contact.rows + r]
    largest = _largest_error(world, island, False)
    if largest <= least:
        return 0.0
    change = cancelling(world, island, 0.0)
    for place in range(island.size):
        speed = speed_column(world, island, place, block)
        speed[0] = sum_or_zero(speed[0], change[place])
    return largest


@kernel
def project_positions(world: World, first_block: int, end_block: int, least: float) -> float:
    """Like `project_speeds`, for the gaps of all held normals or for their derivatives."""
    engine, widest = world.engine, 0.0
    for i in range(engine.island_count):
        island = engine.islands[i]
        for block in range(world.blocks):
            error = _gap_errors(world, island, block) if first_block <= block < end_block else 0.0
            change = vector(island, 2)
            if error > least:
                change = cancelling(world, island, 0.0 if block else WEAK)
                widest = max(widest, error)
            for place in range(island.size):
                displacement = input_column(world, island.freedoms[place], 1, 0, block)
                displacement[0] = change[place] if error > least else 0.0
    for i in range(engine.body_count if widest > 0 else 0):
        body = world.bodies[engine.bodies[i]]
        evaluate(world, body.kind.displace, body, body)
    return widest


@kernel
def _gap_errors(world: World, island: Island, block: int) -> float:
    for j in range(island.rank):
        row = world.engine.rows[island.basis[j]]
        contact, row.error = row.pair.contact, 0.0
        if row.number == 0:
            measure(world, row.pair, contact.variation if block else contact.gap.values)
            row.error = world.scratch.out[block]
    return _largest_error(world, island, True)
