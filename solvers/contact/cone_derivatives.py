"""How the solution of a cone problem changes with its data."""

from math import sqrt

from ..kernel.constants import Array, Tie
from ..kernel.contacts import Island, Pair
from ..kernel.pointers import kernel
from .cone import (
    FAINT,
    KNOWN,
    MOMENTUM,
    RESIDUAL,
    SOLUTION,
    STEP,
    STEP_MOMENTUM,
    respond,
    softness_of,
    take_direction,
)
from .islands import direction, pair_in, row_in, spread, vector
from .linear import add, clear, copy, dot


@kernel
def open_unloaded(island: Island) -> None:
    """A contact that only others keep closed bears nothing nearby, whatever rounding says."""
    for i in range(island.pair_count):
        pair = pair_in(island, i)
        normal = pair.rows[0]
        faint = normal.force * sqrt(normal.mobility) < FAINT * island.terms
        if pair.tie == Tie.ONE_SIDED and normal.pressure < 0 and faint:
            normal.trial = 0.0
            for g in range(pair.contact.friction_count):
                pair.grips[g].share = pair.grips[g].size = 0.0


@kernel
def differentiate_cone(island: Island) -> Array[float]:
    """The change of x for small changes: of the `KNOWN` force, and of the free rates.

    Those of the rates are in each row's `variation`, and those of friction's bounds in `growth`.
    `factorise_tangent` must have been called at the solution.
    """
    n, change, residual = island.size, vector(island, SOLUTION), vector(island, RESIDUAL)
    clear(island.vectors, 2 * n)
    for i in range(island.row_count):
        row_in(island, i).anchor = 0.0
    for _ in range(50):
        copy(residual, vector(island, KNOWN), n)
        add(residual, -1.0, vector(island, MOMENTUM), n)
        for i in range(island.pair_count):
            pair = pair_in(island, i)
            _vary(island, pair)
            for r in range(pair.contact.rows):
                spread(pair, direction(pair, r), pair.rows[r].response, residual)
        take_direction(island)
        step = vector(island, STEP)
        add(change, 1.0, step, n)
        add(vector(island, MOMENTUM), 1.0, vector(island, STEP_MOMENTUM), n)
        for i in range(island.pair_count):
            pair = pair_in(island, i)
            for r in range(pair.contact.rows):
                pair.rows[r].variation += pair.rows[r].step
            _vary(island, pair)
            for r in range(pair.contact.rows):
                pair.rows[r].anchor, pair.rows[r].step = pair.rows[r].response, 0.0
        if dot(step, step, n) <= 1e-24 * dot(change, change, n):
            break
    return change


@kernel
def _vary(island: Island, pair: Pair) -> None:
    for r in range(pair.contact.rows):
        row = pair.rows[r]
        row.change = row.anchor - row.variation / softness_of(island, row)
    respond(pair, True)
    for g in range(pair.contact.friction_count):
        friction, grip = pair.contact.frictions[g], pair.grips[g]
        for r in range(friction.first, friction.first + friction.size):
            if grip.open and grip.share < 1 and grip.size > 0:
                pair.rows[r].response += grip.growth * pair.rows[r].trial / grip.size
