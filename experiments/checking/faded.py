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
from .difference import SAMPLES, Difference
from .linearised import Linearised, is_examined
from .sizes import SIX_DIGITS

SILENCE = 2
"""An event is overdue after so many of the intervals between its last two."""


def faded_events(difference: Difference) -> list[tuple[str, float]]:
    """The name and the last time of each such event, or the start if it has never come.

    Its guard fades to zero, after it has been crossed or while the flow there oscillates.
    """
    scenario, motion, found = difference.scenario, difference.motion, []
    if motion.samples is not None:
        return []
    log, end = motion.log, abs(motion.duration)
    for kind in dict.fromkeys(body.kind for body in scenario.bodies):
        for transition in _observers(kind):
            known = transition.name in motion.labels
            fired = log.label == (motion.labels.index(transition.name) if known else -1)
            for body in {0} if is_examined(scenario) else set(log.bodies[fired, 0].tolist()):
                times = np.abs(log.time[fired & (log.bodies[:, 0] == body)])
                last = times.max(initial=0.0)
                due = last + (SILENCE * (last - times[-2]) if len(times) > 1 else 0)
                if (
                    scenario.bodies[body].kind is kind
                    and due < end
                    and _fades(difference, transition, body, last)
                    and (last > 0 or _swings(difference))
                ):
                    found.append((transition.name, motion.t_start + scenario.sense * last))
    return found


def _fades(difference: Difference, transition: Transition, body: int, last: float) -> bool:
    """Whether a guard ends without three right digits, and has come to zero gradually.

    One that friction holds gets there at once, and has lost nothing. `last` is its last event.
    """
    estimate, end = difference.estimate, abs(difference.motion.duration)
    error = (estimate.errors[-1] / np.where(estimate.sizes > 0, estimate.sizes, np.inf)).max()
    (final,) = _distances(difference, transition, body, np.array([end]))
    if not final <= min(error / TRUSTED, HALF_THE_DIGITS):
        return False
    shares = np.geomspace(SIX_DIGITS, 1, 2 * SAMPLES, endpoint=False)
    times = [np.abs(estimate.times - estimate.times[0]), end * shares, last + (end - last) * shares]
    way = _distances(difference, transition, body, np.unique(np.concatenate(times)))
    # Just after its event any guard is small, so only what follows its last large value counts.
    tail = way[np.logical_and.accumulate(way[::-1] < SIX_DIGITS)[::-1]]
    return bool((tail > 10 * max(final, np.finfo(float).eps)).sum() > 1)


def _swings(difference: Difference) -> bool:
    times, states, _, sizes = difference.compared
    run = difference.scenario, difference.start, difference.motion
    return Linearised(*run, times, states, sizes).swings_at_the_end()


def is_noise(difference: Difference, name: str, time: float) -> bool:
    """Whether only the second solution has this event, where the first keeps its guard at zero."""
    motion, bodies = difference.motion, difference.scenario.bodies
    if len(bodies) > 1 or motion.samples is not None or time in motion.t_start + motion.log.time:
        return False
    end = abs(motion.duration)
    around = np.clip(abs(time - motion.t_start) + TRUSTED * end * np.arange(-1, 2), 0, end)
    named = (transition for transition in _observers(bodies[0].kind) if transition.name == name)
    return any((_distances(difference, own, 0, around) < ROUNDING).all() for own in named)


@lru_cache(maxsize=256)
def _observers(kind: Kind) -> tuple[Transition, ...]:
    """Transitions that only count or record. Where others accumulate, `zeno` applies."""
    moving = {state for mode in kind.modes.values() for state, x in mode.flow.items() if x != 0}
    own = (t for mode in kind.modes.values() for t in mode.transitions if not (t.silent or t.to))
    return tuple(t for t in own if moving.isdisjoint(t.reset))


def _distances(difference: Difference, transition: Transition, body: int, times: Floats) -> Floats:
    """At each time, by what share of their sizes the states must move to make a guard zero."""
    with np.errstate(all="ignore"):
        trace = Trace(difference.scenario, difference.motion, difference.start)
        sizes = np.zeros((len(trace.widths), trace.widths.max()))
        sizes[np.arange(sizes.shape[1]) < trace.widths[:, None]] = difference.estimate.sizes
        samples = Samples(trace, times, np.full(len(times), body), ROUNDING * sizes.T)
        guard = samples.evaluate([transition.guard], np.arange(len(times)))
        return np.ravel(ROUNDING * np.abs(guard.mid) / guard.rad)
