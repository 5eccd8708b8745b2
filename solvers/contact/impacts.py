"""The change of velocity in an impact: the cone problem for impulses, with Newton's restitution.

Under the law `in-turn`, each round takes the contacts that approach, and what it sets approaching
is the next round's (Smith, Kaufman, Vouga, Tamstorf and Grinspun, 2012). Under `together`, all that
touch take part at once. Either way the order in which they are listed has no say.
"""

from math import sqrt

from ..events.doubts import note
from ..events.groups import is_fixed, mover, unsettle
from ..events.record import close_event, open_event
from ..events.saltation import begin_jump, enter_after_contact, note_kink, own_delay, time_event
from ..events.schedule import fail
from ..kernel.constants import NO_FUNCTION, Doubt, Grip, Law, Status, Tie
from ..kernel.contacts import Island, Pair
from ..kernel.pointers import kernel
from ..kernel.world import World
from .changes import is_new
from .cone import MOMENTUM, SOLUTION
from .impact_derivatives import apply_with_derivatives
from .islands import (
    linearise,
    pair_in,
    partition,
    row_in,
    speed_column,
    vector,
)
from .laws import has_own_law, rebound, try_alone
from .linear import dot
from .pairs import heading, measure, read_speeds, set_grip, slip_speed, turns_round
from .solving import apply_jump, solve_island
from .tolerances import note_impact

GAIN = 1e-9
"""An impact creates energy if that is more than this share of the energy of its own jump."""

PULL = 100
"""To keep a contact closed may take so many times the impulse that it would take alone."""

LOGGED_ROUNDS = 200
"""Later rounds at one instant are a collapse of impacts, and leave no events."""


@kernel
def strike(world: World, rebounds: bool) -> None:
    """Resolve one round of the touches' impacts. Unless they rebound, all that touch stop."""
    engine = world.engine
    count = 0
    for i in range(engine.touch_count):
        touch = engine.pairs[engine.touches[i]]
        touch.rebounds = rebounds and touch.struck and -touch.speed >= touch.settle_speed
        bystander = not rebounds or engine.law == Law.TOGETHER or touch.contact.tie != Tie.ONE_SIDED
        if not touch.gone and touch.contact.tie != Tie.LOADED and (touch.rebounds or bystander):
            engine.striking[count] = touch.index
            count += 1
    first_event = begin_impact(world, count)
    if _each_has_its_law(world, count):
        for i in range(count):
            rebound(world, engine.pairs[engine.striking[i]])
    elif partition(world, engine.striking, count, False):
        linearise(world)
        for i in range(engine.island_count):
            if engine.islands[i].pair_count:
                _strike_island(world, engine.islands[i])
        if world.blocks > 1:
            apply_with_derivatives(world, count)
        for i in range(engine.island_count if world.blocks == 1 else 0):
            apply_jump(world, engine.islands[i])
    end_impact(world, count, first_event)


@kernel
def _hits(touch: Pair) -> bool:
    return touch.struck != 0 and -touch.speed > touch.parting_speed and touch.contact.hit >= 0


@kernel
def begin_impact(world: World, count: int) -> int:
    """Time the impact of `engine.striking`, and open its events; the place of the first."""
    engine, tied = world.engine, False
    first = engine.pairs[engine.striking[0]]
    time_event(world, NO_FUNCTION, first.a, first.b, 0.0)
    for i in range(count if world.blocks > 1 else 0):
        touch = engine.pairs[engine.striking[i]]
        kicked = touch.was_closed and world.clock.instant in (touch.a.reset, touch.a.flipped)
        # The last of many bounces may be too slow to be logged, but it has its time like them.
        lands = not tied and touch.struck != 0 and touch.listed < 0
        lands &= world.clock.instant not in (touch.a.instant, touch.b.instant)
        if (_hits(touch) or lands) and touch.gap <= touch.slack and not kicked:
            world.scratch.own = touch.data
            if tied:
                own_delay(world, touch.contact.variation, touch.a, touch.b, touch.speed, True)
            else:
                time_event(world, touch.contact.variation, touch.a, touch.b, touch.speed)
            tied = True
    first_event, engine.logged_count = world.record.event_count, 0
    for i in range(count):
        touch = engine.pairs[engine.striking[i]]
        begin_jump(world, touch.a)
        begin_jump(world, touch.b)
        touch.hit = _hits(touch)
        note_impact(world.clock, touch)
    for i in range(count):
        if engine.pairs[engine.striking[i]].hit:
            open_hit(world, engine.pairs[engine.striking[i]])
    return first_event


@kernel
def open_hit(world: World, touch: Pair) -> None:
    if world.clock.rounds <= LOGGED_ROUNDS and is_new(world, touch.contact.hit, touch):
        open_event(world, touch.contact.hit, touch.a, touch.b)


@kernel
def end_impact(world: World, count: int, first_event: int) -> None:
    engine = world.engine
    engine.mark += 1
    for i in range(2 * count):
        touch = engine.pairs[engine.striking[i // 2]]
        body = touch.b if i % 2 else touch.a
        if body.admitted != engine.mark and not is_fixed(body):
            body.admitted = engine.mark
            unsettle(world, body, False)
            enter_after_contact(world, body)
    for i in range(first_event, world.record.event_count):
        close_event(world, i)


@kernel
def _each_has_its_law(world: World, count: int) -> bool:
    """Whether all rebound by laws of their own, and no two share a body."""
    engine = world.engine
    engine.mark += 1
    for i in range(count):
        touch = engine.pairs[engine.striking[i]]
        shared = engine.mark in (touch.a.admitted, touch.b.admitted)
        if shared or not touch.rebounds or touch.contact.impact == 0:
            return False
        touch.a.admitted = touch.b.admitted = engine.mark
    return True


@kernel
def set_up(world: World, touch: Pair) -> None:
    """A touch's rows for an impact. Friction is kinetic against a slip that is under way."""
    contact = touch.contact
    touch.tie = _ordinary_tie(touch)
    read_speeds(world, touch)
    for g in range(contact.friction_count):
        heading(touch, g)[0] = -1.0 if touch.rows[contact.frictions[g].first].speed < 0 else 1.0
        touch.grips[g].turns = 0
    measure(world, touch, contact.impact_law)
    for r in range(contact.rows):
        touch.rows[r].target = world.scratch.out[r] if touch.rebounds else 0.0
    for g in range(contact.friction_count):
        grip = touch.grips[g]
        set_grip(touch, g, Grip.STUCK)
        # A body that has never moved has no scale of speed but that of the impact.
        least = max(grip.least, contact.stick_share * world.clock.fastest)
        grip.slowing = slip_speed(touch, g) > least
        grip.coefficient = world.scratch.out[contact.rows + 2 * g + 1 - grip.slowing]
        rough = grip.coefficient > 0 or world.blocks > 1 or contact.tie == Tie.GLUED
        grip.open = rough and not contact.implied


@kernel
def _strike_island(world: World, island: Island) -> None:
    for i in range(island.pair_count):
        touch = pair_in(island, i)
        set_up(world, touch)
        if touch.contact.impact != 0:  # its law has the friction, or it is too slow for any
            for g in range(touch.contact.friction_count):
                touch.grips[g].open = 0
            if touch.rebounds:
                try_alone(world, island, touch)
    # Contacts that friction wedges together cannot part, whatever their restitution.
    solved = _solve(world, island, 1.0) or _solve(world, island, 0.0)
    if not (solved or _leave_drift(world, island)):
        for i in range(island.pair_count):
            pair_in(island, i).blamed = pair_in(island, i).rows[0].force != 0
        first = pair_in(island, 0)
        fail(world, Status.JAM, mover(first).index, first.index)
        return
    blocked = island.rebound == 0 and world.engine.declared and not world.settings.stepping
    for i in range(island.pair_count if blocked else 0):
        touch = pair_in(island, i)
        if touch.gap > 0.1 * touch.slack and world.clock.instant != world.clock.first_instant:
            note(world, Doubt.NO_PLAY, touch.contact.label, 0.0)
    _keep_closed(world, island)
    if _creates_energy(world, island) and not world.settings.stepping:
        _limit_rebound(world, island)


@kernel
def _leave_drift(world: World, island: Island) -> bool:
    """If every approach is too slow to count, take no impulses and return True.

    In a shallow wedge no finite impulse may stop it. It is drift, which a projection removes.
    """
    for i in range(island.pair_count):
        touch = pair_in(island, i)
        approach = -touch.speed if touch.tie == Tie.ONE_SIDED else abs(touch.speed)
        if approach > touch.parting_speed:
            return False
    for i in range(island.row_count):
        row_in(island, i).free = 0.0
    return solve_island(world, island)


@kernel
def _keep_closed(world: World, island: Island) -> None:
    """Contacts that would only just part stay closed, or each would knock the next open in turn."""
    solved, before = True, _jump_energy(island)
    while solved and _tie_slow(world, island):
        solved = solve_island(world, island) and not _creates_energy(world, island)
        for i in range(island.pair_count):
            touch = pair_in(island, i)
            pull = -touch.rows[0].force * touch.rows[0].mobility
            # A shallow wedge takes a great pull for a slight change of the speeds.
            change = sqrt(2 * abs(_jump_energy(island) - before) * touch.rows[0].mobility)
            slight = min(pull, change) < PULL * _too_slow(touch)
            solved &= _ordinary_tie(touch) == touch.tie or slight
    if not solved:
        for i in range(island.pair_count):
            pair_in(island, i).tie = _ordinary_tie(pair_in(island, i))
        solve_island(world, island)


@kernel
def _jump_energy(island: Island) -> float:
    return 0.5 * dot(vector(island, SOLUTION), vector(island, MOMENTUM), island.size)


@kernel
def _tie_slow(world: World, island: Island) -> bool:
    tied = False
    for i in range(island.pair_count):
        touch = pair_in(island, i)
        slow = 2 * island.error * touch.rows[0].scale + touch.rows[0].noise < touch.rows[0].rate
        slow &= touch.rows[0].rate <= _too_slow(touch)
        if slow and touch.tie == Tie.ONE_SIDED and not touch.rebounds:
            touch.tie, tied = Tie.JOINT, True
    return tied


@kernel
def _too_slow(touch: Pair) -> float:
    return max(touch.parting_speed, touch.settle_speed if touch.was_closed else 0.0)


@kernel
def _ordinary_tie(touch: Pair) -> int:
    return Tie.JOINT if touch.contact.implied else touch.contact.tie


@kernel
def _solve(world: World, island: Island, share: float) -> bool:
    """With each contact's speed of rebound at a `share` of what its law gives."""
    island.rebound = share
    for i in range(island.pair_count):
        touch = pair_in(island, i)
        for r in range(touch.contact.rows):
            row = touch.rows[r]
            # Rounding errors must not choose which of two mirrored contacts is loaded first.
            speed = row.speed if abs(row.speed) > row.noise else 0.0
            row.free = speed - share * row.target
    while solve_island(world, island):
        if not _turn_round(world, island):
            return True
    return False


@kernel
def _turn_round(world: World, island: Island) -> bool:
    """Return True if a friction that differs by direction has to take its other coefficient."""
    turned = False
    for i in range(island.pair_count):
        touch = pair_in(island, i)
        for g in range(touch.contact.friction_count):
            if turns_round(touch, g):
                grip, turned = touch.grips[g], True
                measure(world, touch, touch.contact.impact_law)
                grip.coefficient = world.scratch.out[touch.contact.rows + 2 * g + 1 - grip.slowing]
    return turned


@kernel
def _creates_energy(world: World, island: Island) -> bool:
    """With friction, Newton's law can do that (Kane and Levinson's example)."""
    work = 0.0
    for i in range(island.pair_count):
        touch = pair_in(island, i)
        if has_own_law(touch):
            for column in range(touch.contact.columns):
                speed = speed_column(world, island, touch.places[column], 0)[0]
                work += touch.rows[0].force * touch.push[column] * speed
        else:
            for r in range(touch.contact.rows):
                work += touch.rows[r].force * touch.rows[r].speed
    own = _jump_energy(island)
    return island.rebound > 0 and work + own > GAIN * own and _any_rebound(world, island)


@kernel
def _any_rebound(world: World, island: Island) -> bool:
    for i in range(island.pair_count):  # noqa: SIM110
        if pair_in(island, i).rows[0].target > 0:
            return True
    return False


@kernel
def _limit_rebound(world: World, island: Island) -> None:
    """Lower the restitution until the impact only keeps its energy; or report a user's own."""
    if world.engine.declared:
        for i in range(island.pair_count):
            pair_in(island, i).blamed = pair_in(island, i).rows[0].force > 0
        first = pair_in(island, 0)
        fail(world, Status.ENERGY_GAIN, first.a.index, first.index)
        return
    note(world, Doubt.LOWERED_RESTITUTION, pair_in(island, 0).contact.label, 0.0)
    low, high = 0.0, 1.0
    for _ in range(24):
        middle = 0.5 * (low + high)
        if _solve(world, island, middle) and not _creates_energy(world, island):
            low = middle
        else:
            high = middle
    if not _solve(world, island, low):
        _solve(world, island, 1.0)
    for block in range(1, world.blocks):
        note_kink(world, block)
