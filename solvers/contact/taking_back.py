"""A breakaway that a switch answers at once, as dry friction written with `sign` does.

The contact has then not slipped yet, so it is decided again, with its static coefficient.
"""

from ..events.groups import ask_decision, following
from ..kernel.bodies import Body
from ..kernel.constants import Grip, Mark
from ..kernel.contacts import Pair
from ..kernel.pointers import kernel
from ..kernel.world import World
from .pairs import read_speeds, set_grip, slip_speed
from .tolerances import STILL


@kernel
def take_back_slips(world: World, body: Body, answered: bool) -> None:
    """Let a body's frictions stick again, where they have broken away but not moved.

    Unless the switch has `answered` the slip, only those that gave way just now for want of a load.
    """
    events = -1
    while events != world.counts.events:  # only the latest event can be taken back
        events, index = world.counts.events, body.first_pair
        while index >= 0:
            pair = world.engine.pairs[index]
            unloaded = pair.decided == world.clock.instant and pair.contact.friction_count > 0
            if answered or (unloaded and pair.grips[0].open and pair.grips[0].bound == 0):
                _take_back(world, pair)
            index = following(pair, body)


@kernel
def _take_back(world: World, pair: Pair) -> None:
    read_speeds(world, pair)
    for g in range(pair.contact.friction_count if pair.pressed else 0):
        grip, record = pair.grips[g], world.record
        if grip.status == Grip.STARTING and slip_speed(pair, g) <= STILL * grip.least:
            set_grip(pair, g, Grip.STUCK)
            ask_decision(world, pair)
        latest = grip.started == world.counts.events > 0 and pair.decided == world.clock.instant
        if (
            grip.status == Grip.STUCK
            and grip.seen
            and latest
            and record.event_count >= record.keeps_events
        ):
            stops = world.settings.marks[pair.contact.frictions[g].starts] & Mark.STOPS
            world.counts.events -= 1
            world.counts.marked_events -= stops != 0
            record.event_count -= record.keeps_events
            grip.seen = grip.started = 0
