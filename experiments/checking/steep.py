"""A steep change that comes a little early or late, like the jump of a relaxation oscillator.

Within it two solutions differ by as much as the change itself, although they follow one path.
"""

import numpy as np

from ...core.motion import Floats, Motion
from ...storage.estimate import TRUSTED
from .sizes import SIX_DIGITS

POINTS = 65
"""A step is drawn as a polygon with so many corners, which keeps well within `TRUSTED`."""


def delay_at(time: float, motion: Motion, second: Motion, sizes: Floats) -> float:
    """How much later `second` passes through the state that `motion` has at this time.

    NaN unless that is within a millionth of the run, and the two agree so long before and after.
    """
    reach = SIX_DIGITS * abs(motion.duration)
    ends = time + np.array([-reach, reach])
    if any(ends[0] < min(m.span) or max(m.span) < ends[1] for m in (motion, second)):
        return np.nan
    scale = np.where(sizes > 0, sizes, np.inf)
    own = motion.vectors(np.append(ends, time))[:, 0]
    if (own[2] != second.vectors([time])[0, 0])[sizes == 0].any():
        return np.nan  # a state without a right digit follows no path
    own = own / scale
    edges = second.t_start + second.pieces.start
    edges = edges[np.abs(edges - time) < reach]
    edges = np.append(edges, np.nextafter(edges, second.t_start))  # a reset takes no time
    times = np.unique(np.append(edges, ends))
    path = second.vectors(times)[:, 0] / scale
    if not (np.abs(path[[0, -1]] - own[:2]) <= TRUSTED).all():
        return np.nan
    side, _, _ = _nearest(path, times - time, own[2])
    corners = times[max(side - 1, 0) : side + 3]
    times = np.unique(np.linspace(corners[:-1], corners[1:], POINTS))
    _, delay, distance = _nearest(second.vectors(times)[:, 0] / scale, times - time, own[2])
    return delay if distance <= TRUSTED else np.nan


def _nearest(corners: Floats, delays: Floats, point: Floats) -> tuple[int, float, float]:
    """The side of a polygon that is nearest to a point, the delay there, and the distance.

    A path may pass the point twice, and then the shorter of the corners' `delays` counts.
    """
    sides, offsets = np.diff(corners, axis=0), point - corners[:-1]
    squares = np.maximum((sides**2).sum(axis=1), np.finfo(float).tiny)
    along = np.clip((sides * offsets).sum(axis=1), 0, squares) / squares
    distances = np.abs(offsets - along[:, None] * sides).max(axis=1)
    delays = delays[:-1] + along * np.diff(delays)
    side = int(np.lexsort((np.abs(delays), np.maximum(distances, SIX_DIGITS)))[0])
    return side, float(delays[side]), float(distances[side])
