"""A breakaway at the moment at which a switch flips.

The switch may answer the slip, as dry friction written with `sign` does. Or it was due regardless,
as when a load and a push drop together, and the contact was decided between the two. Either way it
has not slipped yet, so it is decided again, with its static coefficient.
"""

from ..events.groups import ask_decision, following
from ..kernel.bodies import Body
from ..kernel.constants import Grip, Mark
from ..kernel.contacts import Pair
from ..kernel.pointers import kernel
from ..kernel.world import World
from .pairs import momentary_slip, read_speeds, set_grip, slip_speed
from .tolerances import STILL, moment


@kernel
def take_back_slips(world: World, body: Body, answered: bool) -> None:
    """Let a body's frictions stick again, where they have broken away but not moved."""
    events = world.counts.events if world.settings.stepping else -1
    while events != world.counts.events:  # only the latest event can be taken back
        events, index = world.counts.events, body.first_pair
        while index >= 0:
            _take_back(world, world.engine.pairs[index], answered)
            index = following(world.engine.pairs[index], body)


@kernel
def _take_back(world: World, pair: Pair, answered: bool) -> None:
    read_speeds(world, pair)
    for g in range(pair.contact.friction_count if pair.pressed else 0):
        grip, record = pair.grips[g], world.record
        least = momentary_slip(world.clock, pair, g)
        if answered and grip.status == Grip.STARTING:
            least = max(least, STILL * grip.least)
        if grip.status in (Grip.STARTING, Grip.SLIPPING) and slip_speed(pair, g) <= least:
            set_grip(pair, g, Grip.STUCK)
            ask_decision(world, pair)
        latest = grip.started == world.counts.events > 0
        latest &= world.clock.now - pair.since <= moment(world.clock)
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
