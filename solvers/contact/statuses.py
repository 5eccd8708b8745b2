"""Reads off a solution of the cone problem which contacts press, stick and slip."""

from math import inf, sqrt

from ..kernel.constants import Grip, Tie
from ..kernel.contacts import Island, Pair
from ..kernel.pointers import kernel
from ..kernel.world import World
from .basis import mark_held
from .islands import pair_in
from .pairs import (
    force_scale,
    head_along_slip,
    heading,
    set_grip,
    slip_speed,
)

MOVING = 2e-12
"""The share of the loads at which an acceleration counts: well below `watching.MARGIN`."""

STRAIGHT = 1e-6
"""A slip in a plane keeps a fixed heading while it is within this angle of that. Following the slip
itself is stiff while that is slow."""

SLOW = 3000
"""In its `least` speeds: how slow a slip must be to be given a fixed heading."""

PRELOAD = 1e-4
"""The share of the loads that the solver's softness can leave between redundant rows."""


@kernel
def rate_tolerance(island: Island, pair: Pair, r: int) -> float:
    mobility = max(pair.rows[r].mobility, 1e-6 * pair.rows[0].mobility)
    unsolved = 2 * island.error * pair.rows[r].scale
    return max(MOVING * fineness(island) * island.load * sqrt(mobility), unsolved)


@kernel
def fineness(island: Island) -> float:
    """A factor on the tolerances of forces. A lone contact has no others to magnify its errors."""
    return 0.02 if island.pair_count == 1 else 1.0


@kernel
def would_pull(world: World, island: Island, pair: Pair) -> bool:
    """Whether a one-sided contact would pull as one of the equal springs, or has just begun to."""
    normal = pair.rows[0]
    pressure = normal.pressure * sqrt(normal.mobility)
    pulls = pair.tie == Tie.ONE_SIDED and pressure < -PRELOAD * island.load
    return pulls or pair.pulled == world.clock.instant


@kernel
def is_loaded(island: Island, pair: Pair, pulls: bool) -> bool:
    """One that `pulls` as a spring must bear more than the solver's softness can leave in it."""
    normal = pair.rows[0]
    if pulls:
        return normal.force * sqrt(normal.mobility) > PRELOAD * island.load
    return normal.force * normal.mobility > rate_tolerance(island, pair, 0)


@kernel
def _rate(pair: Pair, g: int) -> float:
    friction, square = pair.contact.frictions[g], 0.0
    for r in range(friction.first, friction.first + friction.size):
        square += pair.rows[r].rate ** 2
    return sqrt(square)


@kernel
def gives_way(island: Island, pair: Pair, g: int) -> bool:
    """Whether an open friction gives way. What is left in a row within its bound is drift."""
    tolerance = rate_tolerance(island, pair, pair.contact.frictions[g].first)
    return pair.grips[g].share < 1 and _rate(pair, g) > tolerance


@kernel
def take_statuses(world: World, island: Island) -> None:
    """Read the statuses off the solution of the cone problem."""
    pace = _pace(island)
    for i in range(island.pair_count):
        pair = pair_in(island, i)
        normal, tolerance = pair.rows[0], rate_tolerance(island, pair, 0)
        # A contact with neither force nor acceleration may do either, so it stays as it is.
        sinks = pair.sinking == world.clock.instant
        willing = pair.pressed or sinks or world.engine.declared
        level = normal.rate <= tolerance
        level &= sinks or normal.pressure * normal.mobility >= -1e5 * tolerance
        pulls = not sinks and would_pull(world, island, pair)
        bears = is_loaded(island, pair, pulls) or (willing and level and not pulls)
        pair.pressed = pair.tie != Tie.ONE_SIDED or bears
        for g in range(pair.contact.friction_count):
            _take_grip(world, island, pair, g, pace)
        mark_held(pair)


@kernel
def _pace(island: Island) -> float:
    """The largest rate at which an open friction gives way; infinity if none does."""
    pace = 0.0
    for i in range(island.pair_count):
        pair = pair_in(island, i)
        for g in range(pair.contact.friction_count):
            if pair.grips[g].open and gives_way(island, pair, g):
                pace = max(pace, _rate(pair, g))
    return pace if pace > 0 else inf


@kernel
def _take_grip(world: World, island: Island, pair: Pair, g: int, pace: float) -> None:
    """A light part has a wide tolerance. Yet if it keeps `pace`, sticking would stop the rest."""
    grip, friction = pair.grips[g], pair.contact.frictions[g]
    keeps_pace = grip.share < 1 and _rate(pair, g) > 0.1 * pace
    if grip.open and (keeps_pace or gives_way(island, pair, g)):
        set_grip(pair, g, Grip.STARTING)
        rate = _rate(pair, g)
        for i in range(friction.size):
            heading(pair, g)[i] = pair.rows[friction.first + i].rate / rate
    elif grip.open and _is_at_limit(world, island, pair, g):
        set_grip(pair, g, Grip.LIMIT)
        size, loaded = _force(pair, g), _has_bound(island, pair, g)
        for i in range(friction.size):
            row = pair.rows[friction.first + i]
            way = row.force / size if loaded else row.pressure / _pressure(pair, g)
            heading(pair, g)[i] = -way
    elif world.blocks == 1 and grip.status == Grip.SLIPPING and _goes_straight(pair, g):
        set_grip(pair, g, Grip.STARTING)
        head_along_slip(pair, g)
    backwards = friction.size == 1 and heading(pair, g)[0] < 0
    grip.motion = 0 if grip.status <= Grip.LIMIT else -1 if backwards else 1
    unloaded = pair.tie == Tie.LOADED and pair.load == 0
    smooth = (unloaded or (grip.static == 0 and pair.tie != Tie.GLUED)) and not friction.directed
    # Without friction there is no slip to follow, except for the derivative by its coefficient.
    if smooth and not (world.blocks > 1 and grip.motion):
        set_grip(pair, g, Grip.FREE)
    grip.ended = grip.slowing = grip.warm = 0
    grip.margin = 0.0


@kernel
def _has_bound(island: Island, pair: Pair, g: int) -> bool:
    """Whether a friction's bound is more than the solver's softness leaves, which lies any way."""
    mobility = pair.rows[pair.contact.frictions[g].first].mobility
    return pair.grips[g].bound * sqrt(mobility) > PRELOAD * island.load


@kernel
def _is_at_limit(world: World, island: Island, pair: Pair, g: int) -> bool:
    """Whether a friction that holds would pass its bound as one of the equal springs."""
    grip, first = pair.grips[g], pair.contact.frictions[g].first
    if not _has_bound(island, pair, g):
        least = max(grip.bound, MOVING * force_scale(world, pair, first))
        return pair.pressed != 0 and _pressure(pair, g) > least
    return _pressure(pair, g) > grip.bound and _force(pair, g) > 0.99 * grip.bound


@kernel
def _goes_straight(pair: Pair, g: int) -> bool:
    """Whether a slow slip in a plane accelerates along itself."""
    friction, speed, along = pair.contact.frictions[g], slip_speed(pair, g), 0.0
    for r in range(friction.first, friction.first + friction.size):
        along += pair.rows[r].rate * pair.rows[r].speed / speed
    straight = abs(along) >= (1 - 0.01 * STRAIGHT**2) * _rate(pair, g)
    return friction.size > 1 and speed < SLOW * pair.grips[g].least and straight


@kernel
def _force(pair: Pair, g: int) -> float:
    friction, square = pair.contact.frictions[g], 0.0
    for r in range(friction.first, friction.first + friction.size):
        square += pair.rows[r].force ** 2
    return sqrt(square)


@kernel
def _pressure(pair: Pair, g: int) -> float:
    """The force that a friction would have as one of the equal springs, without its bound."""
    friction, square = pair.contact.frictions[g], 0.0
    for r in range(friction.first, friction.first + friction.size):
        square += pair.rows[r].pressure ** 2
    return sqrt(square)
