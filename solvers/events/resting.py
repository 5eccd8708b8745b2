"""A switch takes the value at its jump when a contact or another sign holds its argument there."""

from math import inf

from ..kernel.bodies import Body, Watch
from ..kernel.constants import DRIFT
from ..kernel.pointers import kernel
from ..kernel.tables import Transition
from ..kernel.world import Clock, World
from .doubts import guard_error
from .roots import BAND
from .schedule import noise_at
from .series import row


@kernel
def resting_band(world: World, body: Body, transition: Transition) -> float:
    """How far errors move a guard that contacts hold, at the states' size in this step."""
    if body.collocated:
        return guard_error(world, body, transition)
    step = min(body.horizon, body.next_guard)
    for i in range(body.kind.states):
        size = 0.0
        for k in range(body.degree, -1, -1):
            size = size * step + abs(row(body, k)[i])
        body.scratch[i] = max(body.scale[i], size)
    noise = noise_at(world, transition.noise, body)
    return DRIFT * BAND * noise if noise < inf else 0.0


@kernel
def sliding_band(world: World, body: Body, transition: Transition) -> float:
    """How far a guard drifts, while signs hold some states still but for rounding errors."""
    for i in range(body.kind.states):
        is_held = abs(row(body, 1)[i]) <= body.rate_noise[i]
        body.scratch[i] = max(body.scale[i], is_held * body.rate_noise[i] * world.clock.now / BAND)
    noise = noise_at(world, transition.noise, body)
    return BAND * noise if noise < inf else 0.0


@kernel
def has_come_to_rest(clock: Clock, watch: Watch, side: int, heading: int) -> bool:
    """Only once for each motion: a sign that rests and is sent off at once has to take a side."""
    if watch.fired:
        watch.moved = 0
    if watch.judged != clock.instant:
        watch.moved |= watch.moving
    watch.judged, watch.moving = clock.instant, heading != 0
    watch.moved |= side != 0 or watch.fresh != 0
    return heading == 0 and watch.moved != 0
