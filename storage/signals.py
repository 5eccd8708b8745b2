"""The declared contacts' forces and slips as polynomials, which a file can hold without a model."""

import numpy as np
from numpy.polynomial import chebyshev

from ..core.forces import ForceLog
from ..core.group import Group, Variable
from ..core.motion import MAX_TRAJECTORY_VALUES, Floats, Motion, Pieces
from ..core.scenario import Scenario
from ..core.signals import contact_signals, contact_units

_VALUES_AT_ONCE = 1 << 22


def interpolated(scenario: Scenario, motion: Motion) -> Group | None:
    """A Chebyshev series of each signal on each step; None if there are none, or too many."""
    units = contact_units(scenario)
    logs: list[Pieces | ForceLog] = [
        motion.pieces,
        *filter(None, [motion.forces]),
        *motion.held.values(),
    ]
    if motion.samples is None:
        starts = np.unique(np.abs(np.concatenate([log.start for log in logs])))
        edges = motion.t_start + scenario.sense * np.append(starts, abs(motion.duration))
        # A product of two states needs twice their degree, unless that is below rounding anyway.
        degree = max(int(log.degree.max()) for log in logs)
        nodes = chebyshev.chebpts1(max(degree, min(2 * degree, 20), 12) + 1)
        start, end = edges[:-1, None], edges[1:, None]
        inside = np.sort([start, np.nextafter(end, start)], axis=0)
        times = np.clip(start + (end - start) * (1 + nodes) / 2, *inside)
    else:
        kept, nodes = motion.t_start + motion.samples, np.zeros(1)
        edges, times = np.array([kept[0], *(kept[1:] + kept[:-1]) / 2, kept[-1]]), kept[:, None]
    if not 0 < len(units) * times.size <= MAX_TRAJECTORY_VALUES:
        return None
    parts = np.array_split(times.ravel(), 1 + times.size * motion.final.size // _VALUES_AT_ONCE)
    found = [contact_signals(scenario, motion, part).variables for part in parts]
    to_series = np.linalg.inv(chebyshev.chebvander(nodes, len(nodes) - 1)).T
    variables = {}
    for name, unit in units.items():
        values = np.concatenate([part[name].values for part in found]).reshape(times.shape)
        series = (values - values[:, :1]) @ to_series  # a constant stays exact
        series[:, 0] += values[:, 0]
        variables[name] = Variable(("piece", "term"), series, {"units": unit})
    return Group(variables, {"time": Variable(("edge",), edges)})


def evaluated(signals: Group, motion: Motion, times: Floats) -> dict[str, Variable]:
    """What `contact_signals` gives, from the group of `interpolated`."""
    sense = -1 if motion.duration < 0 else 1
    edges, within = sense * signals.coords["time"].values, sense * np.clip(times, *motion.span)
    piece = np.maximum(np.searchsorted(edges[:-1], within, side="right") - 1, 0)
    start, width = edges[piece], np.diff(edges)[piece]
    places = 2 * (within - start) / np.where(width > 0, width, 1) - 1
    outside = np.where(motion.covers(times), 0, np.nan)
    return {
        name: Variable(("time",), chebyshev.chebval(places, series[piece].T, False) + outside, unit)
        for name, (_, series, unit) in signals.variables.items()
    }
