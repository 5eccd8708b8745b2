"""The start: a motion's first states are the scenario's, but for what its first instant changes.

The given states are treated as those just before an event, so resets and impacts keep their laws.
"""

import numpy as np
from numpy.typing import NDArray

from ..core.model import TIME, Assignments
from ..core.motion import Floats
from ..core.scenario import state_key
from .balls import HALF_THE_DIGITS, ROUNDING, Ball, program
from .contacts import Pairs, touching
from .equations import check_states, flows
from .findings import Findings
from .forces import check_forces
from .samples import Samples
from .trace import Trace, places, speeds

_OF_OTHER_CHECKS = ("motion", "event", "gap")


def check_start(samples: Samples) -> None:
    """`samples` is a grid that begins at the start."""
    trace, count = samples.trace, len(samples.trace.kinds)
    if trace.resumed and trace.scenario.model.contacts:
        return  # its contacts are put right, by however much the earlier solver left them off
    given = _given(trace, samples.values[:, :count])
    if not (samples.states[:, :count] - Ball.rounded(given)).nonzero.any():
        return
    start = Samples.grid(trace, np.zeros(2))
    start.values[:, :count], start.sizes = given, np.fmax(samples.sizes, abs(given))
    start.allow(samples.radius + HALF_THE_DIGITS * abs(given))
    kept, trace.findings = trace.findings, Findings()
    closed = touching(start)
    for pairs in closed:
        _close_gaps(start, pairs)
    start.states.rad[np.tile(_assigned(start), 2)] = np.inf
    rates = flows(start)
    rates.rad[:] = np.inf
    demand = check_states(start, rates, count + np.arange(count))
    check_forces(start, touching(start), demand)
    kept.violations += [v for v in trace.findings.violations if v.law not in _OF_OTHER_CHECKS]
    trace.findings = kept


def _given(trace: Trace, first: Floats) -> Floats:
    """The initial values, with the axes state and body. Rows that a body lacks are `first`."""
    scenario, given = trace.scenario, first.copy()
    known = {TIME.name: scenario.t_start, **scenario.parameters, **scenario.values}
    for i, body in enumerate(scenario.bodies):
        for name, row in places(body.kind).items():
            value = scenario.values.get(state_key(body.name, name), body.initial.get(name, 0))
            if not isinstance(value, int | float):
                formula = program((value,))
                (value,) = formula({k: known.get(k, np.nan) for k in formula.names}, plain=True)
            given[row, i] = value
    return given


def _close_gaps(start: Samples, pairs: Pairs) -> None:
    """A gap that is zero only to the digits that were typed may be closed by moving its bodies."""
    trace, count = start.trace, len(start.trace.kinds)
    if not len(after := pairs[pairs.points[0] >= count]):
        return
    before = Pairs(after.contact, after.points - count, after.features)
    radii, start.states = start.states.rad, Ball.rounded(start.values)
    gap = before.evaluate(start, after.contact.gap)[0]
    change = gap - after.evaluate(start, after.contact.gap)[0]
    start.states = Ball(start.values, radii)
    typed = change.nonzero & (abs(gap.mid) <= gap.rad * HALF_THE_DIGITS / ROUNDING)
    for body in np.unique(before.points[:, typed]):
        rows = np.delete(np.arange(len(start.values)), speeds(trace.kinds[body]))
        start.values[rows, body] = start.values[rows, body + count]


def _assigned(start: Samples) -> NDArray[np.bool_]:
    """The states that entries may have set, or the resets of a mode that was left at once."""
    trace = start.trace
    assigned = np.zeros((len(start.values), len(trace.kinds)), dtype=bool)
    fired = set(trace.motion.log.bodies[trace.event_times == 0].ravel().tolist())
    for body, kind in enumerate(trace.kinds):
        changes: list[Assignments] = [trace.modes[start.mode[body]][2].entry]
        modes = kind.modes.values()
        passed = [t for mode in modes for t in mode.transitions if t.silent or body in fired]
        if any(t.to for t in passed):
            changes += [*(mode.entry for mode in modes), *(t.reset for t in passed)]
        names = {symbol.name for change in changes for symbol in change}
        assigned[[row for name, row in places(kind).items() if name in names], body] = True
    return assigned
