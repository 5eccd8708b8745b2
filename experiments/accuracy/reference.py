"""The motion that solvers are measured against, and how far it can be trusted.

The reference depends on what the scenario has:

A closed form under ``[exact]``
    That closed form, unless a tight run disagrees with it or an initial state was changed
No closed form
    ``event`` at rtol 1e-15, checked by ``dop853`` at 3e-14
A stiff flow
    ``event`` with its implicit steps, or ``radau`` at rtol 1e-12 if ``event`` gives up, checked by
    ``lsoda`` at 1e-13
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import sympy

from ...core.errors import SolverError
from ...core.model import TIME, Expr
from ...core.motion import Floats, Motion
from ...core.scenario import Scenario
from ...core.scene import quantities, thinned
from ...core.settings import Settings
from ...solvers.registry import TOLERANCES, resolve
from ...solvers.solve import solve
from ..checking.difference import Difference, Solution
from ..checking.second import Problem
from ..checking.single import checked
from .deviation import MARGIN, match

RTOLS = {"event": 1e-15, "dop853": 3e-14, "radau": 1e-12, "lsoda": 1e-13}
"""The tightest tolerance at which each solver is of use."""

STIFF_STEPS = 1000
"""On a stiff flow `radau` must take so many steps, or they are too long for its interpolant."""

SAMPLES = 400
MAX_VALUES = 2_000_000
"""Large systems are compared at fewer times, so that their samples hold about this many numbers."""

TRUSTED = 1e-5
"""The reference and its check have parted once they differ by this share of a state's size."""

AMPLIFIED = 1000
"""An error of more than so many times a state's own rounding is not called round-off."""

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
        Evenly spaced times from the start, at which `states` and `invariants` are given. The last
        is the end.
    probes
        Those, and times within the tight run's steps, which crowd wherever the motion is fast.
    errors, event_error
        Estimates of the reference's own error in each state and in the times of events.
    scales
        The size beside which each state's error is judged, as in a single run. A state that is zero
        but for rounding takes that of the largest.
    rounded_at
        The size at which each state is rounded. It is more than its own if a larger one feeds it.
    doubts
        What the tight run warns or fails of when it is checked like a single run.
    parts_at
        The time from which the tight run and its check disagree, as in chaos; NaN if they never do.
    check
        That second run, unless a closed form stands in for it.
    formulas
        The closed forms that hold, as functions of time, by the place of their state.
    """

    scenario: Scenario
    settings: Settings
    motion: Motion
    description: str
    elapsed: Floats
    probes: Floats
    errors: Floats
    scales: Floats
    rounded_at: Floats
    doubts: tuple[str, ...]
    event_error: float = np.nan
    parts_at: float = np.nan
    check: "Reference | None" = None
    formulas: Mapping[int, Callable[[Floats], Any]] = field(default_factory=dict)

    @property
    def times(self) -> Floats:
        return self.motion.t_start + self.elapsed

    @property
    def length(self) -> float:
        """Of the span, also where time runs backwards."""
        return abs(self.motion.duration)

    @cached_property
    def states(self) -> Floats:
        return self.at(self.elapsed)

    @cached_property
    def probed(self) -> Floats:
        return self.at(self.probes)

    @cached_property
    def sizes(self) -> Floats:
        """The largest size of each state."""
        return np.asarray(np.abs(self.probed).max(axis=0))

    @cached_property
    def weights(self) -> Floats:
        """Of each state in the one norm in which all runs are fitted and compared.

        A state keeps its own unit, with the weight 1, unless the round-off of the largest would
        hide over half its digits. It is then lifted to `1 / AMPLIFIED` of the largest.
        """
        shares = self.rounded_at / self.scale
        is_hidden = shares**2 < self.rounding(0) / self.scale
        return np.where(is_hidden, np.maximum(1 / (AMPLIFIED * shares), 1), 1.0)

    @cached_property
    def remainder(self) -> float:
        """The share of `scale` that is left of a motion that still decays at its end; else 1."""
        *_, before, last = (np.abs(own).max(initial=0) for own in np.array_split(self.states, 10))
        return float(last / self.scale) if self.states[-1].any() and 2 * last < before else 1.0

    @cached_property
    def invariants(self) -> Floats:
        return invariants_of(self.scenario, self.motion, self.times)

    @property
    def error(self) -> float:
        return float(self.errors.max())

    @property
    def scale(self) -> float:
        """The size of the largest state."""
        return float(self.sizes.max(initial=0)) or 1.0

    @property
    def time_unit(self) -> str:
        return self.motion.layout.time_unit

    def at(self, elapsed: Floats) -> Floats:
        """The flat state at each time from the start."""
        states = states_at(self.motion, elapsed)
        if self.formulas:
            # At an event itself, a formula may give either side of a jump.
            away = match(self.motion, self.motion).comparable(elapsed)
            times = np.clip(self.motion.t_start + elapsed[away], *self.motion.span)
            for column, formula in self.formulas.items():
                states[away, column] = formula(times)
        return states

    def warnings(self) -> list[str]:
        """Each reason to doubt it, and with it the errors that are measured against it."""
        parted = bool(np.isfinite(self.parts_at))
        found = [
            text.replace("the run", "the reference", 1)
            if text.startswith("the run ")
            else f"in the reference, {text}"
            for text in self.doubts
            if not (parted and text.startswith("the run is not to be trusted"))
        ]
        if parted:
            found.append(
                f"the reference disagrees with its check from t = {self.parts_at:.6g} on, so later "
                "errors may be its own. Set t_end before that."
            )
        return found

    def independent_of(self, settings: Settings) -> "Reference":
        """What to measure a run against: the check, if the run only repeats the tight one."""
        own = self.settings
        repeats = settings.solver == own.solver and (settings.rtol or 1) <= (own.rtol or 0)
        return self.check if repeats and self.check else self

    def rounding(self, steps: int) -> float:
        """The error that rounding alone gives a run of so many steps, if the motion keeps it."""
        # Far from t = 0, the times themselves are rounded.
        lateness = abs(self.motion.t_start) / self.length if self.length else 0
        return EPSILON * self.scale * (100 + steps + 100 * lateness)

    def roundings(self, steps: int) -> Floats:
        """Like `rounding`, for each state."""
        return self.rounding(steps) * np.minimum(self.rounded_at / self.scale, 1)

    def floors(self, steps: int) -> Floats:
        """The error of each state below which a run shows only rounding, or the reference's.

        A state may inherit that of the largest, up to `AMPLIFIED` times its own rounding.
        """
        common = max(self.rounding(steps), 10 * self.error)
        return np.minimum(common, self.own_floors(steps, AMPLIFIED))

    def own_floors(self, steps: int, gain: float = 1.0) -> Floats:
        """Like `floors`, if each state has only `gain` times its own rounding."""
        return np.maximum(gain * self.roundings(steps), 10 * self.errors)

    def event_floor(self, steps: int) -> float:
        """Like `floors`, for the times of events."""
        return float(np.fmax(EPSILON * self.length * (100 + steps), 10 * self.event_error))


def reference_for(scenario: Scenario) -> Reference:
    """A closed form where the scenario has one, else a tight run checked by another solver."""
    (settings, motion), (second, check), difference = _tight_runs(scenario)
    doubts = _doubts(difference, settings)
    count = _count(scenario)
    # The irrational offset keeps the samples off every grid of steps.
    elapsed = motion.duration * np.array([0, *(np.arange(count) + 0.5**0.5) / count, 1])
    probes = np.append(elapsed, thinned(_within_steps(motion), 2 * count))
    motion = _with_last_events(scenario, settings, motion)
    events = match(check, motion)
    gaps = np.abs(states_at(check, probes) - states_at(motion, probes))
    gaps[~events.comparable(probes)] = 0
    shared = elapsed, probes, gaps.max(axis=0), *_scales(difference), doubts
    tight, checking = (
        Reference(scenario, own, run, f"{own.name} at rtol {own.rtol:g}", *shared)
        for own, run in ((settings, motion), (second, check))
    )
    description = f"{tight.description}, checked by {checking.description}"
    if events.departure:
        description += f", whose events agree up to number {len(events.found)}"
    # An error that has grown beyond the state must not become the measure of itself.
    sizes = np.abs(tight.probed)
    scale = sizes[10 * gaps <= sizes].max(initial=0) or tight.scale
    # A gap that closes again, as after a fast jump, is no parting.
    apart = gaps[: len(elapsed)] > TRUSTED * np.minimum(scale, tight.scales)
    parted = tight.times[apart.any(axis=1)]
    tight = replace(
        tight,
        description=description,
        event_error=events.error,
        parts_at=float(next(iter(parted), np.nan)),
        check=checking,
    )
    own_start = scenario.values.keys() <= scenario.declared.keys()
    return _with_closed_form(tight) if scenario.exact and own_start else tight


def _doubts(difference: Difference, settings: Settings) -> tuple[str, ...]:
    scenario = difference.scenario
    first = Solution(difference.motion, resolve(settings))
    solution = checked(Problem(scenario), first, difference).solution
    # A study cannot follow the advice that ends a failed audit.
    failure = solution.failure.removeprefix(f"{scenario.name}: ").partition(" Try another")[0]
    return tuple(filter(None, [*solution.motion.warnings, failure]))


def _scales(difference: Difference) -> tuple[Floats, Floats]:
    """`Reference.scales` and `Reference.rounded_at`."""
    motion, sizes = difference.motion, difference.compared[3]
    within = states_at(motion, thinned(_within_steps(motion), 2 * _count(difference.scenario)))
    sizes = np.fmax(sizes, np.abs(within).max(axis=0, initial=0))
    scales = np.where(difference.with_digits(), sizes, sizes.max(initial=0) or 1.0)
    errors = np.fmax.reduce(difference.compared[2], axis=0)
    return scales, np.fmax(scales, errors / (EPSILON * (100 + motion.steps)))


def _count(scenario: Scenario) -> int:
    """At how many even times runs are compared."""
    return int(np.clip(MAX_VALUES // max(1, len(scenario.state_keys)), 20, SAMPLES))


def _with_last_events(scenario: Scenario, settings: Settings, motion: Motion) -> Motion:
    """The run, made a little longer if that brings in an event at its very end."""
    if motion.status != "finished" or settings.solver != "event" or not motion.labels:
        return motion
    try:
        longer = solve(replace(scenario, t_end=motion.t + MARGIN / 2 * motion.duration), settings)
    except SolverError:
        return motion
    gains = longer.status == motion.status and len(longer.log.time) > len(motion.log.time)
    return longer if gains else motion


def _within_steps(motion: Motion) -> Floats:
    """Two times in each step, at its Gauss points."""
    ends = motion.step_ends()
    before = np.outer(np.diff(ends, prepend=0.0), 0.5 + np.array([1, -1]) / 12**0.5)
    return np.asarray(ends[:, None] - before).ravel()


def states_at(motion: Motion, elapsed: Floats) -> Floats:
    """The flat state at each time from the start, held after the end."""
    return motion.vectors(np.clip(motion.t_start + elapsed, *motion.span))[:, 0]


def invariants_of(scenario: Scenario, motion: Motion, times: Floats) -> Floats:
    """A row for each of the model's invariants."""
    names = scenario.model.invariants
    values = quantities(scenario, motion, times) if names else {}
    return np.reshape([values.get(name, 0 * times) for name in names], (len(names), len(times)))


def _tight_runs(scenario: Scenario) -> tuple[_Solved, _Solved, Difference]:
    """A tight run, one by an unrelated method, and the difference that checks a single run.

    If the flow is stiff, the unrelated method is implicit.
    """
    given, failures = scenario.settings, []
    usual_rtol, usual_atol = TOLERANCES
    # A small atol tells of small states, as does the tight run. A loose one must not count.
    atols = given.atol.values() if isinstance(given.atol, Mapping) else [given.atol]
    size = min([usual_atol, *filter(None, atols)]) / usual_rtol
    limits = Settings(max_events=given.max_events, max_seconds=given.max_seconds, until=given.until)
    small: dict[str, float] = {}

    def attempt(solver: str, max_steps: int, rtol: float | None = None) -> _Solved | None:
        rtol = rtol or RTOLS[solver]
        atol: float | dict[str, float] = 0.0 if solver == "event" else rtol * size
        if atol and small:
            atol = {key: rtol * small.get(key, size) for key in scenario.state_keys}
        settings = replace(limits, solver=solver, rtol=rtol, atol=atol, max_steps=max_steps)
        if solver == "radau" and scenario.t_end not in (None, scenario.t_start):
            longest = abs((scenario.t_end or 0) - scenario.t_start) / STIFF_STEPS
            settings = replace(settings, max_step=longest)
        try:
            return settings, solve(scenario, settings)
        except SolverError as error:
            failures.append(error)
            return None

    if tight := attempt("event", given.max_steps) or attempt("radau", given.max_steps):
        solver, steps = tight[0].solver, tight[1].steps
        # `event` takes a Jacobian only where stability, and not accuracy, bounds its series.
        stiff = solver != "event" or tight[1].counts["jacobians"] > 0
        largest = np.abs(states_at(tight[1], np.linspace(0, tight[1].duration, 20))).max(initial=0)
        size = min(size, float(largest or 1) * usual_atol / usual_rtol)
        problem, difference = Problem(scenario), None
        if solver == "event":
            difference = problem.difference(Solution(tight[1], resolve(tight[0])))
            scales = zip(scenario.state_keys, _scales(difference)[1].tolist(), strict=True)
            small |= {key: own for key, own in scales if own < size}
        failures.clear()
        # Implicit steps keep no tighter tolerance than `radau`, so one below it would repeat them.
        checkers = [("lsoda", None), (solver, 100 * RTOLS["radau" if stiff else solver])]
        for checker, rtol in checkers if stiff else [("dop853", None), *checkers]:
            if check := attempt(checker, 20 * steps + 10_000, rtol):
                second = Solution(check[1], resolve(check[0]))
                return tight, check, difference or problem.compared(tight[1], second)
    raise SolverError(f"{failures[0]} So there is no reference to measure against.")


def _with_closed_form(tight: Reference) -> Reference:
    """The reference with the states that have a closed form, unless the tight run refutes it."""
    scenario = tight.scenario
    formulas = {
        scenario.state_keys.index(key): _function_of_time(formula, scenario.parameters)
        for key, formula in scenario.exact.items()
    }
    exact = replace(tight, formulas=formulas)
    gaps = np.abs(exact.probed - tight.probed).max(axis=0)
    if (off := ~(gaps <= 100 * tight.floors(tight.motion.steps) + 1e-9 * tight.scales)).any():
        gap = gaps[off].max()
        fault = f"is off by {gap:.2g}" if np.isfinite(gap) else "has no value here"
        return replace(tight, description=f"{tight.description}; the closed form {fault}")
    if len(scenario.exact) < len(scenario.state_keys):
        description = f"closed form for {', '.join(scenario.exact)}, else {tight.description}"
        return replace(exact, description=description)
    events = f"; events from {tight.description}" if len(tight.motion.log.time) else ""
    # What the tight runs have in common, such as the handling of contacts, shows only here.
    exact = replace(exact, description=f"closed form{events}", errors=gaps, check=None)
    return replace(exact, parts_at=np.nan) if (gaps <= TRUSTED * tight.scales).all() else exact


def _function_of_time(formula: Expr, parameters: Mapping[str, float]) -> Callable[[Floats], Any]:
    expression = sympy.sympify(formula, strict=True)
    symbols = list(expression.free_symbols)
    function = sympy.lambdify(symbols, expression, "scipy", dummify=True, docstring_limit=0)

    def evaluate(times: Floats) -> Any:
        values = {**parameters, TIME.name: times}
        with np.errstate(all="ignore"):
            return np.real(function(*(np.asarray(values.get(s.name, np.nan)) for s in symbols)))

    return evaluate
