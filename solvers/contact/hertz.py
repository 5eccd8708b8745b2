"""A blow through several bodies, by Hertz's springs in a time of their own.

Each contact pushes with ``stiffness * depth**1.5``. It unloads along the same curve, steepened so
that it gives back the square of its restitution of the work: alone, that is Newton's law. The
bodies do not move meanwhile, but a gap that the compression would close takes part.
"""

from math import inf, sqrt

from ..events.saltation import note_kink
from ..events.schedule import evaluate
from ..kernel.constants import Array, Tie
from ..kernel.contacts import Island, Pair
from ..kernel.pointers import kernel, offset
from ..kernel.world import Counts, World
from .basis import find_basis
from .cone import MOMENTUM, RESIDUAL, SOLUTION, STEP
from .impacts import begin_impact, end_impact, open_hit, set_up
from .islands import (
    along,
    divide_by_mass,
    linearise,
    pair_in,
    partition,
    row_in,
    spread,
    times_mass,
    vector,
)
from .linear import add, clear, copy, dot
from .solving import apply_jump

STEPS = 80
"""In the duration of the quickest lone impact."""

LONGEST = 200
"""A blow that lasts so many such durations is a push, and is left to the other laws."""

LEAST_RESTITUTION = 0.05
"""Below this the springs would be too steep to follow."""


@kernel
def _list_striking(world: World) -> int:
    engine, count = world.engine, 0
    for i in range(engine.touch_count):
        touch = engine.pairs[engine.touches[i]]
        if not touch.gone and touch.contact.tie != Tie.LOADED:
            engine.striking[count] = touch.index
            count += 1
    if not partition(world, engine.striking, count, False):
        return 0
    linearise(world)
    return count


@kernel
def _duration(world: World, touch: Pair, speed: float) -> float:
    """Of a lone, elastic impact at this speed (Hertz, 1882)."""
    stiffness = evaluate(world, world.engine.stiffness, touch.a, touch.a)
    return 3.218 * (stiffness * touch.rows[0].mobility) ** -0.4 * speed**-0.2  # type: ignore[no-any-return]


@kernel
def hertz_reach(world: World) -> float:
    """The widest gap that the blow on the touches could close."""
    engine, reach = world.engine, 0.0
    for i in range(_list_striking(world)):
        touch = engine.pairs[engine.striking[i]]
        if touch.struck and touch.speed < 0:
            reach = max(reach, -4 * touch.speed * _duration(world, touch, -touch.speed))
    return reach


@kernel
def hertz_impact(world: World) -> bool:
    """Resolve the touches' impact, unless only one contact would act; whether it was resolved."""
    engine, count, loaded = world.engine, _list_striking(world), 0
    for i in range(engine.island_count):
        if not _follow(world, engine.islands[i]):
            return False
    for i in range(count):
        touch = engine.pairs[engine.striking[i]]
        touch.struck = touch.gap <= touch.slack and touch.rows[0].force > 0
        loaded += touch.rows[0].force > 0
    if loaded < 2:
        return False
    first_event = begin_impact(world, count)
    for i in range(count):
        touch = engine.pairs[engine.striking[i]]
        if touch.rows[0].force > 0 and not touch.hit and touch.contact.hit >= 0:
            open_hit(world, touch)
    for i in range(engine.island_count):
        apply_jump(world, engine.islands[i])
    for block in range(1, world.blocks):
        note_kink(world, block)
    end_impact(world, count, first_event)
    return True


@kernel
def _follow(world: World, island: Island) -> bool:
    """The leapfrog method, until no spring is pressed; whether that came about."""
    jump, n, fastest = vector(island, SOLUTION), island.size, 0.0
    for i in range(island.pair_count):
        touch = pair_in(island, i)
        touch.rebounds = 0
        set_up(world, touch)
        touch.depth, touch.deepest = -max(touch.gap, 0.0), 0.0
        for r in range(touch.contact.rows):
            touch.rows[r].force = 0.0
            touch.rows[r].held = touch.tie != Tie.ONE_SIDED and r == 0
        if touch.tie == Tie.ONE_SIDED and touch.gap <= touch.slack:
            fastest = max(fastest, -touch.speed)
    find_basis(world, island, True)
    clear(jump, n)
    if fastest == 0:
        return True
    step, gentlest = inf, 1.0
    for i in range(island.pair_count):
        touch = pair_in(island, i)
        if touch.tie == Tie.ONE_SIDED:
            step = min(step, _duration(world, touch, fastest) / STEPS)
            gentlest = min(gentlest, max(2 * touch.restitution, 2 * LEAST_RESTITUTION))
    stiffness = evaluate(world, world.engine.stiffness, touch.a, touch.a)
    for _ in range(int(LONGEST * STEPS / gentlest)):
        if not _leap(world.counts, island, stiffness, step * gentlest):
            _keep_energy(world, island)
            return True
    return False


@kernel
def _leap(counts: Counts, island: Island, stiffness: float, step: float) -> bool:
    """One step; whether any spring was pressed in it."""
    jump, impulse, change = vector(island, SOLUTION), vector(island, RESIDUAL), vector(island, STEP)
    n, pressed = island.size, False
    clear(impulse, n)
    for i in range(island.pair_count):
        touch = pair_in(island, i)
        normal = touch.rows[0]
        if touch.tie == Tie.ONE_SIDED:
            touch.depth -= step * (normal.speed + along(touch, normal.gradient, jump))
            push = step * stiffness * _spring(touch)
            if push > 0:
                pressed = True
                normal.force += push
                spread(touch, normal.gradient, push, impulse)
                _rub(touch, push, jump, impulse)
    copy(change, impulse, n)
    divide_by_mass(island, change)
    add(jump, 1.0, change, n)
    for j in range(island.rank):  # joints, and the cloth under a ball, do not give
        mode = offset(island.modes, j * n)
        add(jump, -dot(mode, impulse, n), mode, n)
    counts.effort += 1
    return pressed


@kernel
def _spring(touch: Pair) -> float:
    touch.deepest = max(touch.deepest, touch.depth)
    recovery = max(touch.restitution, LEAST_RESTITUTION) ** 2
    depth = touch.deepest - (touch.deepest - touch.depth) / recovery
    return depth * sqrt(depth) if depth > 0 else 0.0


@kernel
def _rub(touch: Pair, push: float, jump: Array[float], impulse: Array[float]) -> None:
    """Friction opposes the slip, and takes at most a part of it in one step."""
    for g in range(touch.contact.friction_count):
        friction, grip, square, mobility = touch.contact.frictions[g], touch.grips[g], 0.0, 0.0
        for r in range(friction.first, friction.first + friction.size):
            row = touch.rows[r]
            row.rate = row.speed + along(touch, row.gradient, jump)
            square, mobility = square + row.rate**2, max(mobility, row.mobility)
        share = min(grip.coefficient * push / sqrt(square), 0.3 / mobility) if square > 0 else 0.0
        for r in range(friction.first, friction.first + friction.size):
            row = touch.rows[r]
            row.force -= share * row.rate
            spread(touch, row.gradient, -share * row.rate, impulse)


@kernel
def _keep_energy(world: World, island: Island) -> None:
    """Scale the impulses back by what the steps' own error would add to the energy."""
    jump, work = vector(island, SOLUTION), 0.0
    times_mass(island, jump, vector(island, MOMENTUM))
    for i in range(island.row_count):
        row = row_in(island, i)
        work += row.force * row.speed
    own = 0.5 * dot(jump, vector(island, MOMENTUM), island.size)
    for place in range(island.size if work + own > 0 else 0):
        jump[place] *= -work / own
