"""What kind of error a difference shows: a blurred sum, a late steep change, a coarse clock."""

import numpy as np

from ...audit.balls import HALF_THE_DIGITS
from ...storage.estimate import ROUNDING, TRUSTED
from .difference import FIRST_STEPS, Difference

STEEP = 20
"""A state changes steeply at so many times its mean rate."""


def blurs(difference: Difference, share: float) -> bool:
    """Whether some sum of states is off by this share of how far it strays from uniform motion.

    A small motion may ride on a large one, as between two bodies that travel together. The
    principal components of the states show it. States below `ROUNDING` are left out.
    """
    times, states, _, sizes = difference.compared
    if not (kept := difference.peaks > ROUNDING * sizes.max()).any():
        return False
    own = np.vstack([difference.motion.vectors(times[:-1])[:, 0], difference.motion.final[0]])
    states, errors = (x[:, kept] / difference.peaks[kept] for x in (states, own - states))
    if not np.isfinite(errors).all():
        return True
    uniform = np.linalg.qr(np.vander(times - times[0], 2))[0]
    states -= uniform @ (uniform.T @ states)
    axes = np.linalg.svd(states, full_matrices=False)[2]
    axes = np.hstack([axes.T, np.eye(kept.sum())])
    rounding = np.finfo(float).eps * (FIRST_STEPS + difference.motion.steps)
    most = share * np.ptp(states @ axes, axis=0) + rounding
    return bool((np.abs(errors @ axes) > most).any())


def late_change(difference: Difference) -> tuple[int, float, float] | None:
    """Of the steep changes that count as delays: the most delayed one's state, time, delay."""
    if np.isnan(delays := np.abs(difference.steep_delays)).all():
        return None
    (times, errors, sizes), row = difference.errors, np.nanargmax(delays)
    return int((errors[row] > TRUSTED * sizes).argmax()), float(times[row]), float(delays[row])


def steep_shift(difference: Difference, share: float) -> float | None:
    """If the first error beyond this share lies in a steep change: by how long that is off."""
    if difference.motion.samples is not None:
        return None
    row, state = np.argwhere(difference.beyond(share))[0]
    times, states = (own[: row + 1] for own in difference.compared[:2])
    # Only the way so far counts, since a long rest afterwards makes no change steep.
    mean = np.abs(np.diff(states[:, state])).sum() / (np.ptp(times) or np.inf)
    rate = _rate(difference, row, state)
    return float(difference.errors[1][row, state] / rate) if rate > STEEP * mean else None


def clock_tick(difference: Difference, share: float) -> float | None:
    """The rounding of a time far from 0, if it explains the first error beyond this share."""
    motion = difference.motion
    if motion.samples is not None or abs(motion.t_start) <= abs(motion.duration):
        return None
    times, errors, _ = difference.errors
    row, state = np.argwhere(difference.beyond(share))[0]
    tick = float(np.spacing(abs(times[row])))
    # Each of the two motions may be off by one tick.
    return tick if errors[row, state] <= 2 * tick * _rate(difference, row, state) else None


def _rate(difference: Difference, row: int, state: int) -> float:
    """How fast a state changes at one of the times that are compared."""
    times, length = difference.errors[0], abs(difference.motion.duration)
    edges = np.unique(np.append(np.abs(difference.motion.pieces.start), length))
    step = np.diff(edges)[np.searchsorted(edges[1:-1], abs(times[row] - times[0]))]
    moment = max(min(HALF_THE_DIGITS * length, step / 10), np.spacing(abs(times[row])))
    around = difference.motion.vectors(times[row] + np.array([-moment, 0, moment]))[:, 0, state]
    return float(np.abs(np.diff(around)).min() / moment)  # of a jump, only one side is steep
