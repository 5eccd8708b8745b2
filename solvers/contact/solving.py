"""The cone problem within a run, which counts its work and warns of a rough solution."""

from math import sqrt

from ..events.doubts import note
from ..kernel.constants import ROUGH, Doubt, Tie
from ..kernel.contacts import Island, Pair
from ..kernel.pointers import kernel
from ..kernel.world import World
from .cone import SOLUTION, solve_cone, solve_cone_from_glued
from .islands import pair_in, speed_column, vector
from .pairs import slip_speed
from .statuses import PRELOAD, gives_way
from .tolerances import note_jump


@kernel
def solve_island(world: World, island: Island) -> bool:
    solved = solve_cone(island)
    _count_effort(world, island)
    if solved and island.residual > ROUGH:
        note(world, Doubt.INEXACT_FORCES, pair_in(island, 0).contact.label, 0.0)
    return solved


@kernel
def solve_holding(world: World, island: Island) -> bool:
    """Like `solve_island`, where static friction is to hold if it can.

    Coulomb's law may allow both: a light wedge holds under a heavy load, yet once pulled away it
    would outrun the load's fall. So if a friction at rest gives way, a solution is also sought
    from the forces that would hold everything, and the one in which fewer give way is taken.
    """
    if not solve_island(world, island):
        return False
    lost = _giving_way(world, island) if island.pair_count > 1 else 0
    if lost == 0:
        return True
    for i in range(island.pair_count):
        pair = pair_in(island, i)
        if pair.contact.friction_count and _rests(world, island, pair, 0):
            pair.tie = Tie.GLUED
    solved = solve_cone_from_glued(island)
    _count_effort(world, island)
    return (solved and _giving_way(world, island) < lost) or solve_island(world, island)


@kernel
def _rests(world: World, island: Island, pair: Pair, g: int) -> bool:
    """Whether static friction may hold there, under a load that depends on the other contacts."""
    grip = pair.grips[g]
    rough = grip.open != 0 and grip.coefficient > 0 and pair.tie == Tie.ONE_SIDED
    # A time step leaves every friction open, also against a slip that is under way.
    slow = PRELOAD * island.load * sqrt(pair.rows[pair.contact.frictions[g].first].mobility)
    return rough and not (world.settings.stepping and slip_speed(pair, g) > slow)


@kernel
def _giving_way(world: World, island: Island) -> int:
    """How many frictions that are at rest give way in the island's solution."""
    count = 0
    for i in range(island.pair_count):
        pair = pair_in(island, i)
        for g in range(pair.contact.friction_count):
            count += _rests(world, island, pair, g) and gives_way(island, pair, g)
    return count


@kernel
def _count_effort(world: World, island: Island) -> None:
    world.counts.effort += island.factorisations * (1 + island.size * island.size // 100)


@kernel
def apply_jump(world: World, island: Island) -> None:
    if island.pair_count:
        note_jump(world, island, vector(island, SOLUTION))
        for place in range(island.size):
            speed_column(world, island, place, 0)[0] += vector(island, SOLUTION)[place]
