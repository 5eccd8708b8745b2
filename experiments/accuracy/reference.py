"""The motion that solvers are measured against, and how far it can be trusted."""

from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import sympy

from ...core.errors import SolverError
from ...core.model import TIME
from ...core.motion import Floats, Motion
from ...core.scenario import Scenario
from ...core.scene import quantities
from ...core.settings import Settings
from ...solvers.registry import TOLERANCES
from ...solvers.solve import solve
from .deviation import match

CANDIDATES = (
    (("event", 1e-15), ("dop853", 3e-14)),
    (("radau", 1e-12), ("lsoda", 1e-12)),
)
"""A solver and its tolerance, then an unrelated one to check it. The second row is if stiff."""

SAMPLES = 400
MAX_VALUES = 2_000_000
"""Large systems are compared at fewer times, so that their samples hold about this many numbers."""

TRUSTED = 1e-5
"""The reference and its check have parted once they differ by this share of the largest state."""

EPSILON = float(np.finfo(float).eps)

_Solved: TypeAlias = tuple[Settings, Motion]


@dataclass(frozen=True)
class Reference:
    """The best known motion of a scenario.

    Attributes
    ----------
    settings, motion
        A tight run. It gives the events, and the states that have no closed form.
    elapsed
        The times, from the start, at which states are compared. The last is the end.
    states, invariants
        At those times.
    error, event_error
        Estimates of the reference's own error in the states and in the times of events.
    parts_at
        The time from which the tight run and its check disagree, as in chaos; NaN if they never do.
    check
        That second run, unless a closed form stands in for it.
    """

    scenario: Scenario
    settings: Settings
    motion: Motion
    description: str
    elapsed: Floats
    states: Floats
    invariants: Floats
    error: float = np.nan
    event_error: float = np.nan
    parts_at: float = np.nan
    check: "Reference | None" = None

    @property
    def times(self) -> Floats:
        return self.motion.t_start + self.elapsed

    @property
    def scale(self) -> float:
        """The size of the largest state."""
        return float(np.abs(self.states).max(initial=0)) or 1.0

    @property
    def time_unit(self) -> str:
        return self.motion.layout.time_unit

    def independent_of(self, settings: Settings) -> "Reference":
        """What to measure a run against: the check, if the run only repeats the tight one."""
        own = self.settings
        repeats = settings.solver == own.solver and (settings.rtol or 1) <= (own.rtol or 0)
        return self.check if repeats and self.check else self

    def floor(self, steps: int) -> float:
        """The error below which a run of so many steps shows only rounding, or the reference's."""
        # Far from t = 0, the times themselves are rounded.
        lateness = abs(self.motion.t_start) / self.motion.duration if self.motion.duration else 0
        return max(EPSILON * self.scale * (100 + steps + 100 * lateness), 10 * self.error)

    def event_floor(self, steps: int) -> float:
        """Like `floor`, for the times of events."""
        return float(np.fmax(EPSILON * self.motion.duration * (100 + steps), 10 * self.event_error))


def reference_for(scenario: Scenario) -> Reference:
    """A closed form where the scenario has one, else a tight run checked by another solver."""
    (settings, motion), (second, check) = _tight_runs(scenario)
    count = int(np.clip(MAX_VALUES // max(1, len(scenario.state_keys)), 20, SAMPLES))
    # The irrational offset keeps the samples off every grid of steps.
    elapsed = motion.duration * np.array([0, *(np.arange(count) + 0.5**0.5) / count, 1])
    times = motion.t_start + elapsed
    tight, checking = (
        Reference(
            scenario,
            chosen,
            run,
            f"{chosen.name} at rtol {chosen.rtol:g}",
            elapsed,
            run.vectors(times)[:, 0],
            invariants_of(scenario, run, times),
        )
        for chosen, run in ((settings, motion), (second, check))
    )
    events = match(check, motion)
    description = f"{tight.description}, checked by {checking.description}"
    if events.departure:
        description += f", whose events agree up to number {len(events.found)}"
    gaps = np.abs(checking.states - tight.states).max(axis=1) * events.comparable(elapsed)
    tight = replace(
        tight,
        description=description,
        error=float(gaps.max()),
        event_error=events.error,
        parts_at=float(min(times[gaps > TRUSTED * tight.scale], default=np.nan)),
        check=checking,
    )
    own_start = scenario.values.keys() <= scenario.declared.keys()
    return _with_closed_form(tight) if scenario.exact and own_start else tight


def invariants_of(scenario: Scenario, motion: Motion, times: Floats) -> Floats:
    """A row for each of the model's invariants."""
    names = scenario.model.invariants
    values = quantities(scenario, motion, times) if names else {}
    return np.reshape([values.get(name, 0 * times) for name in names], (len(names), len(times)))


def _tight_runs(scenario: Scenario) -> tuple[_Solved, _Solved]:
    given = scenario.settings
    usual_rtol, usual_atol = TOLERANCES
    # A small atol tells of small states. A loose one must not spoil the reference.
    size = min(given.atol or usual_atol, usual_atol) / usual_rtol

    def attempt(solver: str, rtol: float, max_steps: int) -> _Solved:
        settings = Settings(solver, rtol, rtol * size, None, "locate", max_steps, given.max_events)
        return settings, solve(scenario, settings)

    failures = []
    for (solver, rtol), second in CANDIDATES:
        try:
            tight = attempt(solver, rtol, given.max_steps)
        except SolverError as error:
            failures.append(error)
            continue
        for checker, looser in (second, (solver, 100 * rtol)):
            try:
                return tight, attempt(checker, looser, 20 * tight[1].steps + 10_000)
            except SolverError as error:
                failures.append(error)
    raise SolverError(f"{failures[0]} So there is no reference to measure against.")


def _with_closed_form(tight: Reference) -> Reference:
    """The reference with the states that have a closed form, unless the tight run refutes it."""
    scenario, states = tight.scenario, tight.states.copy()
    values = {**scenario.parameters, TIME.name: tight.times}
    for key, given in scenario.exact.items():
        expression = sympy.sympify(given, strict=True)
        symbols = list(expression.free_symbols)
        function = sympy.lambdify(symbols, expression, "scipy", dummify=True, docstring_limit=0)
        with np.errstate(all="ignore"):
            column = function(*(np.asarray(values.get(s.name, np.nan)) for s in symbols))
        states[:, scenario.state_keys.index(key)] = np.real(column)
    # At an event itself, a formula may give either side of a jump.
    at_event = ~match(tight.motion, tight.motion).comparable(tight.elapsed)
    states[at_event] = tight.states[at_event]
    gap = np.abs(states - tight.states).max()
    if not gap <= 100 * tight.floor(tight.motion.steps) + 1e-9 * tight.scale:
        fault = f"is off by {gap:.2g}" if np.isfinite(gap) else "has no value here"
        return replace(tight, description=f"{tight.description}; the closed form {fault}")
    if len(scenario.exact) < len(scenario.state_keys):
        description = f"closed form for {', '.join(scenario.exact)}, else {tight.description}"
        return replace(tight, states=states, description=description)
    events = f"; events from {tight.description}" if len(tight.motion.log.time) else ""
    error = min(tight.error, float(gap))
    description = f"closed form{events}"
    return replace(tight, states=states, description=description, error=error, check=None)
