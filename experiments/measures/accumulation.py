"""Events that accumulate, of which a run holds only those that the solver resolved."""

import numpy as np

from ...core.motion import Motion

ZENO = "zeno"

_CLOSE = 1e-3
"""The last two events before their limit are within this share of the time since the first."""


def accumulation(motion: Motion, name: str, since: float) -> str:
    """The event that cuts short an endless series of those called `name`; empty if none does.

    It is a mode's `ZENO` clause, or a contact that holds after ever quicker impacts. `since` is
    the time from the start before which a series does not count.
    """
    log, labels = motion.log, np.array(motion.labels)[motion.log.label]
    closing = [ZENO, *([name.removesuffix("hit") + "hold"] if name.endswith("_hit") else [])]
    series: dict[tuple[int, ...], list[float]] = {}
    for event in np.flatnonzero(np.isin(labels, [name, *closing])).tolist():
        time, bodies = abs(log.time[event]), tuple(log.bodies[event].tolist())
        if labels[event] == name:
            series.setdefault(bodies, []).append(time)
            continue
        times = series.pop(bodies, [])
        if labels[event] == ZENO:
            is_endless = len(times) > 1 and time - times[-2] <= _CLOSE * (time - times[0])
        else:
            flights = np.diff(np.unique([*times[-3:], time]))
            is_endless = len(flights) > 1 and flights[-1] < flights[-2]
        if is_endless and time >= since:
            return str(labels[event])
    return ""
