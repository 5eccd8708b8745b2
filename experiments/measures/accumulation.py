"""Events that accumulate, of which a run holds only those that the solver resolved."""

from collections.abc import Sequence
from typing import Any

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


def tails(events: Sequence[tuple[Any, ...]]) -> dict[tuple[Any, ...], list[int]]:
    """The places of the events that only repeat a cycle until its series is cut off.

    Each event begins with its name and bodies. The keys are the bodies and the count of their
    earlier series. Runs that differ only in these places have the same endless sequence.
    """
    series: dict[Any, list[int]] = {}
    counts: dict[Any, int] = {}
    found = {}
    for place, (name, bodies, *_) in enumerate(events):
        if name != ZENO and not name.endswith("_hold"):
            series.setdefault(bodies, []).append(place)
            continue
        own = series.pop(bodies, [])
        tail = own[len(own) - _repeats([events[i] for i in reversed(own)]) :]
        if name != ZENO and all(events[i][0] != name.removesuffix("hold") + "hit" for i in tail):
            tail = []
        counts[bodies] = counts.get(bodies, 0) + 1
        found[bodies, counts[bodies]] = tail
    return found


def _repeats(events: Sequence[object]) -> int:
    """The most events at the start that each equal the one a cycle later, over a whole cycle."""
    most = 0
    for cycle in range(1, len(events) // 2 + 1):
        if cycle + most >= len(events):
            break
        if most >= cycle and events[most] != events[most + cycle]:
            continue
        count = 0
        while count + cycle < len(events) and events[count] == events[count + cycle]:
            count += 1
        most = max(most, count if count >= cycle else 0)
    return most
