"""Samples that were taken at the instant of a jump, when a state has two values."""

from dataclasses import replace

import numpy as np

from ...core.errors import SolverError
from ...core.signals import Signals
from ...solvers.solve import solve
from .trial import Fit
from .weights import EXACT


def on_nearer_sides(fit: Fit) -> Fit:
    """The fit, with each sample at an event compared with the nearer of the values around it.

    A simulated recording has a sample at every event, and rounding alone decides whether the
    fitted event comes before or after that sample.
    """
    scenario, samples = fit.scenario, fit.trial.samples
    slack = EXACT * (samples.times[-1] - scenario.t_start)
    scenario = replace(scenario, t_end=samples.times[-1] + slack)
    try:
        motion = solve(scenario)
    except SolverError:
        return fit
    events = motion.t_start + motion.log.time
    first = np.searchsorted(events, samples.times - slack)
    last = np.searchsorted(events, samples.times + slack, side="right") - 1
    if not (rows := np.flatnonzero(first <= last)).size:
        return fit
    errors, rounding = fit.errors.copy(), 4 * np.spacing(np.abs(motion.span).max())
    for times in (events[first[rows]] - rounding, events[last[rows]] + rounding):
        signals = Signals(scenario, motion, np.clip(times, *motion.span))
        read = np.column_stack([signals.read(key)[0] for key in fit.trial.states])
        other = np.take_along_axis(read, samples.states[rows], axis=1) - samples.measured[rows]
        errors[rows] = np.where(np.abs(other) < np.abs(errors[rows]), other, errors[rows])
    return replace(fit, jumps=errors - fit.errors)
