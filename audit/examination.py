"""The audit from end to end: choose instants, allow for the solver's tolerance, test each law."""

from collections.abc import Mapping

import numpy as np

from ..core.motion import Checkpoint, Floats, Motion
from ..core.scenario import Scenario, state_key
from ..core.settings import Settings
from .balls import HALF_THE_DIGITS
from .contacts import touching
from .equations import check_flows, check_guards, check_jumps, flows, noise
from .findings import Findings, Violation
from .forces import check_forces
from .samples import Samples, Trace, among
from .times import instants

SAFETY = 100
"""A solver only estimates its error, and in the mean over all states."""


def audit(
    scenario: Scenario, motion: Motion, settings: Settings, start: Checkpoint | None = None
) -> list[Violation]:
    """The laws that a motion breaks, earliest first. See `examine`."""
    return examine(scenario, motion, settings, start).violations


def examine(
    scenario: Scenario, motion: Motion, settings: Settings, start: Checkpoint | None = None
) -> Findings:
    """The laws that a motion breaks, and what could not be checked.

    Parameters
    ----------
    settings
        As the solver used them: with `rtol` and `atol`, or else with `step`.
    start
        Where the run went on from, if it was resumed.
    """
    if motion.samples is not None:
        return Findings(unchecked=["everything, since the motion was kept only at samples"])
    if settings.events != "locate" or settings.name == "moreau":
        return Findings(unchecked=["everything, since this solver locates no events"])
    if settings.rtol is None and settings.step is None:
        return Findings(unchecked=["everything, since the solver's tolerance is not known"])
    if motion.duration == 0 or not len(motion.pieces.start):
        return Findings()
    with np.errstate(all="ignore"):
        trace = Trace(scenario, motion, start)
        _check(trace, settings)
    first = {}
    for violation in sorted(trace.findings.violations, key=lambda v: scenario.sense * v.time):
        first.setdefault((violation.law, violation.place), violation)
    return Findings(list(first.values()), trace.findings.unchecked)


def _check(trace: Trace, settings: Settings) -> None:
    times, joints = instants(trace)
    samples = Samples.grid(trace, times, np.zeros((trace.widths.max(), len(trace.kinds))))
    samples.radius = _radius(samples, settings)
    if settings.step is not None:
        trace.findings.skip("the equations, forces and impacts, since the step is fixed")
        samples.time.rad += settings.step
        check_guards(samples)
        touching(samples)
        return
    given = flows(samples)
    samples.radius = samples.radius + noise(samples, given)
    vars(samples).pop("states", None)
    check_guards(samples)
    closed = touching(samples)
    check_forces(samples, closed, check_flows(samples, given))
    jumps = among(samples.times, joints)
    if jumps.any():
        struck = [p[jumps[p.points[0]]] for p in closed]
        demand, resets = check_jumps(samples, np.flatnonzero(jumps))
        check_forces(samples, [pairs for pairs in struck if len(pairs)], demand, resets)


def _radius(samples: Samples, settings: Settings) -> Floats:
    """How far each state of each body may be off within one step."""
    size = samples.sizes
    if settings.step is not None:
        return HALF_THE_DIGITS * size + settings.step * samples.largest(samples.rates)
    atol = np.zeros(size.shape)
    if isinstance(settings.atol, Mapping):
        for i, body in enumerate(samples.trace.scenario.bodies):
            for row, state in enumerate(body.kind.states):
                keys = state_key(body.name, state.name), state.name
                atol[row, i] = next((settings.atol[k] for k in keys if k in settings.atol), 0)
    else:
        atol += settings.atol or 0
    return (HALF_THE_DIGITS + SAFETY * (settings.rtol or 0)) * size + SAFETY * atol  # type: ignore[no-any-return]
