"""Notices sliding friction that drives a force towards infinity: Painleve's paradox."""

from math import sqrt

from ..events.groups import ask_review, mover
from ..kernel.constants import Grip
from ..kernel.contacts import Island
from ..kernel.pointers import kernel
from ..kernel.world import World
from .decisions import wedge
from .forces import stiffness_left
from .islands import pair_in

SINGULAR, DOUBLING = 1e-7, 1e-11
"""Forces grow without bound as friction cancels their effect, so the motion ends just before: when
this share of the effect is left, or when they double within this share of the run."""


@kernel
def check_paradox(world: World) -> None:
    """After the series of `world.group` are made."""
    for i in range(world.engine.island_count if world.group.pair_count else 0):
        _check_island(world, world.engine.islands[i])


@kernel
def _check_island(world: World, island: Island) -> None:
    slips, racing, largest = False, False, 0.0
    for i in range(island.pair_count):
        pair = pair_in(island, i)
        normal = pair.rows[0]
        normal.force = normal.forces[0]
        size = normal.held * abs(normal.force) * sqrt(normal.mobility)
        largest = max(largest, size)
        doubles = normal.forces[1] * DOUBLING * world.clock.elapsed > normal.force
        racing |= size > 100 * island.load and doubles
        for g in range(pair.contact.friction_count if normal.held else 0):
            slips |= pair.grips[g].status in (Grip.STARTING, Grip.SLIPPING)
    if not slips:
        return
    singular = island.pair_count <= 4 and stiffness_left(world, island) < SINGULAR
    if (singular or racing or SINGULAR * largest > island.load > 0) and wedge(world, island):
        for i in range(island.pair_count):
            ask_review(world, mover(pair_in(island, i)))
