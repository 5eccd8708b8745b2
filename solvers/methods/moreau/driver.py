"""Runs the compiled steps in batches, so that budgets are kept and Ctrl-C is heard."""

from math import ceil, inf, prod

import numpy as np

from ....core.errors import ScenarioError, SolverError
from ....core.mechanism import Mechanism
from ....core.motion import Floats, Layout, Motion
from ....core.scenario import Scenario
from ....core.settings import Settings
from ...solve import initial_values
from .equations import step_function
from .record import Record
from .stepper import AT_REST, NOT_FINITE, UNSOLVED, Contacts, Steps, Terms, advance, starting_grips

BATCH = 4096

_FAILURES = {
    NOT_FINITE: "the state is no longer finite; check the equations, or shorten solver.step.",
    UNSOLVED: "the contacts' impulses do not converge; lower the friction, or shorten solver.step.",
}


def solve(scenario: Scenario, settings: Settings) -> Motion:
    """The motion of a mechanism with declared contacts, in steps of `settings.step`."""
    mechanism, step = scenario.model.mechanism, settings.step
    if mechanism is None:
        raise ScenarioError(
            f"moreau needs a mechanism with declared contacts, and {scenario.model.name} has "
            "none; choose another solver, such as event or rk4."
        )
    assert step is not None
    (body,) = scenario.bodies
    names = tuple(state.name for state in body.kind.states)
    layout = Layout((body.name,), (names,), dict(body.kind.units))
    duration = inf if scenario.t_end is None else scenario.t_end - scenario.t_start
    samples = None
    if settings.samples is not None and duration < inf:
        samples = np.linspace(0, duration, settings.samples)

    start = initial_values(scenario)
    state = np.array([start[key] for key in scenario.state_keys])
    parameters = np.array([scenario.parameters[p.name] for p in scenario.model.parameters])
    function = step_function(scenario.model)
    output, terms = _terms(mechanism)
    span = np.zeros(1)
    p, a, b, out = (array.ctypes.data for array in (parameters, state, span, output))
    function.call(scenario.t_start, p, a, b, None, out, None, 0)
    contacts = _contacts(mechanism, terms)
    record = Record(mechanism, state, contacts.grip, samples)

    def failure(complaint: str) -> SolverError:
        motion = record.motion(layout, "failed", scenario.t_start)
        return SolverError(f"at t = {motion.t:.9g}, {complaint}", motion)

    # A last step that is only rounding error joins the one before.
    needed = ceil(min(duration / step * (1 - 1e-12), settings.max_steps + 1))
    while record.count < needed:
        if record.count == settings.max_steps:
            raise failure(
                f"{settings.max_steps:,} steps are spent; raise solver.max_steps or solver.step."
            )
        last = min(record.count + BATCH, needed, settings.max_steps)
        times: Floats = step * np.arange(record.count, last + 1, dtype=np.float64)
        if last == needed:
            times[-1] = duration
        steps = _steps(times, record.state, len(mechanism.rows))
        work = (parameters, output, span, terms, contacts, steps)
        count, ending = advance(function.call, *work, float(scenario.t_start), mechanism.autonomous)
        record.add(steps, count)
        if ending in _FAILURES:
            raise failure(_FAILURES[ending])
        if len(record.events) > settings.max_events:
            raise failure(f"{settings.max_events:,} events are spent; raise solver.max_events.")
        if ending == AT_REST:
            record.state[len(mechanism.coordinates) :] = 0
            return record.motion(layout, "at_rest", scenario.t_start)
    return record.motion(layout, "finished", scenario.t_start)


def _terms(mechanism: Mechanism) -> tuple[Floats, Terms]:
    """The step function's output, and its parts."""
    q, u, rows = len(mechanism.coordinates), len(mechanism.speeds), len(mechanism.rows)
    shapes = [(u, u), (u,), (q,), (q, u), (rows, u), *[(rows,)] * 5, (1,)]
    ends = np.cumsum([prod(shape) for shape in shapes])
    output = np.zeros(ends[-1])
    return output, Terms(*map(np.reshape, np.split(output, ends[:-1]), shapes))


def _contacts(mechanism: Mechanism, start: Terms) -> Contacts:
    rows = mechanism.rows
    normals = np.array([row.normal for row in rows])
    sliding = {row.normal: k for k, row in enumerate(rows) if row.role == "sliding"}
    return Contacts(
        normals,
        np.array([sliding.get(row.normal, -1) for row in rows]),
        starting_grips(start, normals),
        np.zeros_like(normals),
        *np.zeros((5, len(rows))),
        *(np.zeros((len(rows), width)) for width in (len(mechanism.speeds), len(rows))),
    )


def _steps(times: Floats, state: Floats, rows: int) -> Steps:
    states = np.empty((len(times), len(state)))
    states[0] = state
    return Steps(times, states, *np.empty((2, len(times) - 1, rows), dtype=np.int8))
