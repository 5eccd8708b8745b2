"""Events that stop coming only because their guard's swing has died away to rounding error.

Both solutions lose them, so their difference shows nothing. Nor does an event of such noise that
only the second has.
"""

from functools import lru_cache

import numpy as np

from ...audit.balls import HALF_THE_DIGITS
from ...audit.samples import Samples
from ...audit.trace import Trace
from ...core.model import Kind, Transition
from ...core.motion import Floats
from ...storage.estimate import ROUNDING, TRUSTED
from .difference import GOLDEN, Difference

SILENCE = 2
"""An event is overdue after so many of the intervals between its last two."""


def faded_events(difference: Difference) -> list[tuple[str, float]]:
    """The name and the last time of each such event.

    Its guard has kept less than half its digits between the last two events, and at the end.
    """
    scenario, motion, found = difference.scenario, difference.motion, []
    if motion.samples is not None:
        return []
    log, end = motion.log, abs(motion.duration)
    for kind in dict.fromkeys(body.kind for body in scenario.bodies):
        for transition in (t for t in _observers(kind) if t.name in motion.labels):
            fired = log.label == motion.labels.index(transition.name)
            for body in set(log.bodies[fired, 0].tolist()):
                times = np.abs(log.time[fired & (log.bodies[:, 0] == body)])
                if scenario.bodies[body].kind is not kind or len(times) < 2:
                    continue
                interval = times[-1] - times[-2]
                if end - times[-1] > SILENCE * interval > 0:
                    instants = np.array([times[-2] + GOLDEN * interval, end])
                    if _is_zero(difference, transition, body, instants, HALF_THE_DIGITS):
                        found.append((transition.name, motion.t_start + scenario.sense * times[-1]))
    return found


def is_noise(difference: Difference, name: str, time: float) -> bool:
    """Whether only the second solution has this event, where the first keeps its guard at zero."""
    motion, bodies = difference.motion, difference.scenario.bodies
    if len(bodies) > 1 or motion.samples is not None or time in motion.t_start + motion.log.time:
        return False
    end = abs(motion.duration)
    around = np.clip(abs(time - motion.t_start) + TRUSTED * end * np.arange(-1, 2), 0, end)
    named = (transition for transition in _observers(bodies[0].kind) if transition.name == name)
    return any(_is_zero(difference, transition, 0, around, ROUNDING) for transition in named)


@lru_cache(maxsize=256)
def _observers(kind: Kind) -> tuple[Transition, ...]:
    """Transitions that only count or record. Where others accumulate, `zeno` applies."""
    moving = {state for mode in kind.modes.values() for state, x in mode.flow.items() if x != 0}
    own = (t for mode in kind.modes.values() for t in mode.transitions if not (t.silent or t.to))
    return tuple(t for t in own if moving.isdisjoint(t.reset))


def _is_zero(
    difference: Difference, transition: Transition, body: int, times: Floats, share: float
) -> bool:
    """Whether a guard may be zero at all `times`, if each state is off by a `share` of its size."""
    with np.errstate(all="ignore"):
        trace = Trace(difference.scenario, difference.motion, difference.start)
        sizes = np.zeros((len(trace.widths), trace.widths.max()))
        sizes[np.arange(sizes.shape[1]) < trace.widths[:, None]] = difference.estimate.sizes
        samples = Samples(trace, times, np.full(len(times), body), share * sizes.T)
        guard = samples.evaluate([transition.guard], np.arange(len(times)))
    return bool((np.abs(guard.mid) < guard.rad).all())
