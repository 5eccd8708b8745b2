"""Firing a transition, and noticing when firings accumulate."""

from ..kernel.bodies import Body, Firings
from ..kernel.constants import HISTORY, Action, Status
from ..kernel.pointers import EPSILON, kernel
from ..kernel.tables import Transition
from ..kernel.world import Clock, World
from .doubts import is_approximate, note_ties
from .groups import ask_review, recouple, unsettle, wake
from .record import close_event, open_event
from .saltation import apply_entry, begin_jump, enter, time_event
from .schedule import evaluate, fail, holds, since
from .series import keep_rates

VANISHING = 1e-9
"""Shrinking intervals are at their limit once all to come add only this share to their sum."""

HANDOVERS, HANDOVERS_WITHOUT_CLAUSE = 50, 5_000
"""So many firings of one transition at one instant are taken to go on for ever."""


@kernel
def fire(world: World, body: Body) -> None:
    mode = body.mode
    transition, watch = mode.transitions[body.which], body.watches[body.which]
    endless = body.action == Action.ACCUMULATE
    if not endless and not holds(world, transition.condition, body, body):
        watch.due = 0
        return
    if world.settings.approximate and not transition.silent and is_approximate(world, body):
        note_ties(world, body, transition)
    watch.due, watch.fired, body.residual = 0, 1, watch.residual
    time_event(world, transition.variation, body, body, watch.rate)
    reset = transition.reset
    if endless or _accumulates(world, body, transition):
        if mode.has_zeno:
            transition, reset = mode.zeno, mode.zeno.reset
        elif transition.limit != 0:
            reset = transition.limit
        else:
            fail(world, Status.ACCUMULATION, body.index, transition.label)
            return
        for i in range(HISTORY):
            body.firings[i].run = -1
    begin_jump(world, body)
    wake(world.schedule, body)
    if transition.flips:
        watch.leaving = 0
        keep_rates(world.clock, body)
    logged = world.settings.logs_switches and (transition.surface or not transition.flips)
    silent = transition.silent and not logged
    event = -1 if silent else open_event(world, transition.label, body, body)
    if reset != 0:
        evaluate(world, reset, body, body)
    if transition.stays:
        apply_entry(world, body, transition.entry)
    elif not transition.flips:
        enter(world, body, transition.target)
    elif mode.surface_count:
        recouple(world, body)
    if event >= 0:
        close_event(world, event)
    _disturb_contacts(world, body, transition)


@kernel
def _disturb_contacts(world: World, body: Body, transition: Transition) -> None:
    """Whatever may have changed a body's speeds or contacts has those decided anew."""
    acts = body.kind.switched if transition.flips else transition.acts
    if acts and (body.first_pair >= 0 or world.engine.settled):
        if transition.reset != 0:
            unsettle(world, body, not transition.flips)
        ask_review(world, body)


@kernel
def _accumulates(world: World, body: Body, transition: Transition) -> bool:
    firings = body.firings[transition.label % HISTORY]
    if firings.run != world.run or firings.label != transition.label:
        firings.run, firings.label = world.run, transition.label
        firings.interval, firings.vanishing, firings.repeats = 0.0, 0, 0
        firings.shrinking_since = world.clock.now
    else:
        _note_interval(world.clock, firings)
    firings.last, firings.last_low = world.clock.now, world.clock.now_low
    if body.mode.has_zeno or transition.limit != 0:
        return firings.vanishing >= 3 or firings.repeats >= HANDOVERS
    # Another mode of the same cycle may have a clause, so give it time to come round.
    return firings.vanishing >= 6 or firings.repeats >= HANDOVERS_WITHOUT_CLAUSE


@kernel
def _note_interval(clock: Clock, firings: Firings) -> None:
    interval = since(clock, firings.last, firings.last_low)
    if interval <= 64 * EPSILON * clock.now:
        firings.repeats += 1
        return
    firings.repeats = 0
    if interval >= firings.interval:
        firings.shrinking_since, firings.vanishing = firings.last, 0
    else:
        to_come = interval * firings.interval / (firings.interval - interval)  # a geometric series
        firings.vanishing += to_come < VANISHING * (clock.now - firings.shrinking_since)
    firings.interval = interval
