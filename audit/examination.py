"""The audit from end to end: choose instants, allow for the solver's tolerance, test each law.

It evaluates the model's expressions along a finished motion in ball arithmetic: each state has a
radius of 100 tolerances plus 1.5e-8 of its size, and a law is broken only if no values within the
radii obey it. It samples at events, within steps, eight times in each period of a periodic term,
at the zeros of switches, and at the peaks of the force on whatever sticks. The contacts' forces are
solved from the equations of motion by least squares; where they are redundant, it searches for any
that obey the laws. ``examine`` returns the violations, and a list of what it could not check.
"""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from ..core.model import Model, contact_force
from ..core.motion import Checkpoint, Floats, Motion
from ..core.scenario import Scenario, state_key
from ..core.settings import Settings
from .balls import HALF_THE_DIGITS, ROUNDING, program
from .contacts import touching
from .equations import check_end, check_guards, check_states, flows, noise
from .findings import Findings, Violation
from .forces import check_forces, worked_out
from .samples import Samples
from .start import check_start
from .times import sampled
from .trace import Trace, among

SAFETY = 100
"""A solver only estimates its error, and in the mean over all states."""

UNDERFLOW = float(np.finfo(float).tiny) / ROUNDING**2
"""The terms of a step's polynomial underflow in a state below this, so it is as good as zero."""


def audit(
    scenario: Scenario, motion: Motion, settings: Settings, start: Checkpoint | None = None
) -> list[Violation]:
    """The laws that a motion breaks, earliest first. See `examine`."""
    return examine(scenario, motion, settings, start).violations


def examine(
    scenario: Scenario,
    motion: Motion,
    settings: Settings,
    start: Checkpoint | None = None,
    *,
    thorough: bool = False,
) -> Findings:
    """The laws that a motion breaks, and what could not be checked.

    Parameters
    ----------
    settings
        As the solver used them: with `rtol` and `atol`, or else with `step`.
    start
        Where the run went on from, if it was resumed.
    thorough
        Look for a jump at the end of every step, as far as memory allows, and not of a few.
        That is too dear where solids touch each other.
    """
    if motion.samples is not None:
        return Findings(unchecked=["everything, since the motion was kept only at samples"])
    if settings.events != "locate" or settings.name == "moreau":
        return Findings(unchecked=["everything, since this solver locates no events"])
    if settings.rtol is None and settings.step is None:
        return Findings(unchecked=["everything, since the solver's tolerance is not known"])
    if not len(motion.pieces.start):
        return Findings()
    with np.errstate(all="ignore"):
        trace = Trace(scenario, motion, start)
        _check(trace, settings, *sampled(trace, thorough=thorough))
    first: dict[tuple[str, str], Violation] = {}
    for violation in sorted(trace.findings.violations, key=lambda v: scenario.sense * v.time):
        first.setdefault((violation.law, violation.place), violation)
    return Findings(list(first.values()), trace.findings.unchecked)


def _check(trace: Trace, settings: Settings, samples: Samples, joints: Floats) -> None:
    samples.allow(_radius(samples, settings) + UNDERFLOW)
    if settings.step is not None:
        trace.findings.skip("the equations, forces and impacts, since the step is fixed")
        samples.time.rad += settings.step
        check_guards(samples)
        touching(samples)
        return
    given = flows(samples)
    drift = ROUNDING * trace.duration * samples.largest(given.mid)
    # While a switch holds a state at zero, it is only the rounding of its rate, summed over time.
    drift = np.where(np.isfinite(drift), drift, 0)
    held = abs(samples.values) < drift[:, samples.bodies]
    if (held & samples.states.nonzero).any() or (samples.sizes < drift).any():
        samples.allow(np.where(samples.sizes < drift, drift, 0))
        samples.states.rad += held * drift[:, samples.bodies]
        given = flows(samples)
    if trace.scenario.model.contacts:
        samples.allow(noise(samples, given))
    closed, after = touching(samples), np.flatnonzero(among(samples.times, joints))
    if _reads_forces(trace.scenario.model):  # a first pass, on the equations that need no force
        kept, trace.findings = trace.findings, Findings()
        samples.forces = worked_out(samples, closed, check_states(samples, given, after))
        trace.findings, given = kept, flows(samples)
    check_start(samples)
    check_end(samples)
    check_guards(samples)
    check_forces(samples, closed, check_states(samples, given, after))


@lru_cache(maxsize=256)
def _reads_forces(model: Model) -> bool:
    if not model.declared:
        return False
    modes = model.kinds[0].modes.values()
    rules = [t for mode in modes for t in mode.transitions]
    terms = [x for mode in modes for x in mode.flow.values()]
    terms += [x for t in rules for x in (t.guard, t.condition, *t.reset.values())]
    forces = {contact_force(c.name, "normal").name for c in model.contacts}
    forces |= {contact_force(c.name, "friction").name for c in model.contacts}
    return not forces.isdisjoint(program(terms).names)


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
    if samples.trace.motion.counts.get("jacobians"):
        # Implicit steps mix the states, so one that symmetry keeps at zero is only rounding error.
        atol += size * (size <= ROUNDING * np.fmax.reduce(size, axis=None)) / SAFETY
    return (HALF_THE_DIGITS + SAFETY * (settings.rtol or 0)) * size + SAFETY * atol
