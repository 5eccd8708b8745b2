"""The cone problem within a run, which counts its work and warns of a rough solution."""

from ..events.doubts import note
from ..kernel.constants import ROUGH, Doubt
from ..kernel.contacts import Island
from ..kernel.pointers import kernel
from ..kernel.world import World
from .cone import SOLUTION, solve_cone
from .islands import pair_in, speed_column, vector
from .tolerances import note_jump


@kernel
def solve_island(world: World, island: Island) -> bool:
    solved = solve_cone(island)
    world.counts.effort += island.factorisations * (1 + island.size * island.size // 100)
    if solved and island.residual > ROUGH:
        note(world, Doubt.INEXACT_FORCES, pair_in(island, 0).contact.label, 0.0)
    return solved


@kernel
def apply_jump(world: World, island: Island) -> None:
    if island.pair_count:
        note_jump(world, island, vector(island, SOLUTION))
        for place in range(island.size):
            speed_column(world, island, place, 0)[0] += vector(island, SOLUTION)[place]
