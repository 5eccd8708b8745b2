"""One run of one solver, measured against the reference."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any

import numpy as np

from ...core.errors import ScenarioError, SolverError, suggestion
from ...core.motion import Floats, Motion
from ...core.scenario import Scenario
from ...core.scene import thinned
from ...core.settings import Settings
from ...solvers.registry import resolve
from ...solvers.solve import optimise, solve
from .deviation import Match, match
from .reference import MAX_VALUES, Reference, invariants_of, states_at

ERRORS = {
    "steps": "at the solver's own steps",
    "final": "at the end",
    "dense": "at the solver's steps and between them",
}
"""Where an error may be measured."""

OWN_REFERENCE = "this run is the reference, so it is measured against"

DIVERGED = 100
"""A run has diverged once an unstable error is this many times the size of its state."""

PATIENCE = 3
"""Without `t_end`, a run may take this many times as long as the reference to come to rest."""

STEADY = 3
"""A step that the tolerance sets is within this factor of the steps before and after it."""

QUICK = 0.05
"""Runs shorter than this many seconds are timed as the best of three."""


@dataclass(frozen=True)
class Trial:
    """What is kept of a run. `dataset.RUNS` says what each number means.

    `state` is the place of the state that sets `weighted_error`.
    """

    settings: Settings
    status: str
    message: str
    seconds: float
    events: Match
    sequence: Sequence[tuple[str, tuple[str, ...]]]
    event_times: Floats
    errors: Floats
    drift: Floats
    state_errors: Floats
    state: int = 0
    weighted_error: float = np.nan
    mean_step: float = np.nan
    final_error: float = np.nan
    steps: int = 0
    evaluations: int = 0
    warnings: str = ""
    counts: Mapping[str, int] = field(default_factory=dict)

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    @property
    def error(self) -> float:
        return float(self.state_errors.max())

    @property
    def event_error(self) -> float:
        return self.events.error if self.ok else np.nan


def check_error(where: str) -> None:
    """Refuse what is not one of `ERRORS`."""
    if not (isinstance(where, str) and where in ERRORS):
        raise ScenarioError(f"error cannot be {where!r}. {suggestion(str(where), ERRORS)}")


def settings_for(scenario: Scenario, solvers: Any) -> list[Settings]:
    """The settings of each solver, given as a list or as names between commas.

    The scenario's step and event handling go to the fixed-step solvers, and its tolerances to the
    adaptive ones.
    """
    if isinstance(solvers, str):
        solvers = [name.strip() for name in solvers.split(",") if name.strip()]
    chosen: dict[str, Settings] = {}
    for solver in solvers if isinstance(solvers, Sequence) else [solvers]:
        settings = replace(scenario.settings, solver=solver, samples=None)
        settings = resolve(settings)
        if settings.step is None:
            settings = replace(settings, events="locate")
        if chosen.setdefault(settings.name, settings) != settings:
            raise ScenarioError(f"two solvers are called {settings.name}; give each its own name.")
    if not chosen:
        raise ScenarioError("no solver is named; give some, such as euler,rk45,event.")
    return list(chosen.values())


def attempt(reference: Reference, settings: Settings, where: str) -> tuple[Trial, Motion | None]:
    """Run and measure. A run that goes wrong is marked as such, and raises nothing."""
    scenario, expected = reference.scenario, reference.motion
    if scenario.t_end is None:
        scenario = replace(scenario, t_end=expected.t_start + PATIENCE * expected.duration)
    # An inaccurate run may chatter, and must not hold up the study.
    steps = int(min(reference.length / settings.step, settings.max_steps)) if settings.step else 0
    most = min(settings.max_events, 10 * len(expected.log.time) + steps + 1000)
    optimise(scenario, settings)
    seconds: list[float] = []
    while len(seconds) < 3 and sum(seconds) < 3 * QUICK:
        start = perf_counter()
        motion, status, message = _solve(scenario, replace(settings, max_events=most))
        seconds.append(perf_counter() - start)

    nothing = np.empty(0)
    shapes = reference.times, reference.invariants, reference.errors
    errors, drift, states = (np.full_like(shape, np.nan) for shape in shapes)
    events = Match(nothing, nothing, "")
    trial = Trial(
        settings, status, message, min(seconds), events, (), nothing, errors, drift, states
    )
    if motion is None:
        return trial, None
    standard = reference.independent_of(settings)
    if standard is not reference and trial.ok:
        trial = replace(trial, message=f"{OWN_REFERENCE} {standard.description}.")
    with np.errstate(all="ignore"):
        return _measured(trial, motion, standard, where), motion


def _solve(scenario: Scenario, settings: Settings) -> tuple[Motion | None, str, str]:
    try:
        return solve(scenario, settings), "ok", ""
    except SolverError as error:
        return error.run, "failed", str(error).removeprefix(f"{scenario.name}: ")
    except ScenarioError as error:
        return None, "refused", str(error)


def _measured(trial: Trial, motion: Motion, reference: Reference, where: str) -> Trial:
    events = match(motion, reference.motion)
    ends = motion.step_ends()
    trial = replace(
        trial,
        events=events,
        sequence=motion.sequence(),
        event_times=motion.t_start + motion.log.time,
        steps=motion.steps,
        evaluations=motion.evaluations,
        counts=motion.counts,
        warnings="\n".join(f"with {trial.settings.name}, {text}" for text in motion.warnings),
    )
    final = np.abs(motion.final[0] - reference.states[-1])
    if np.isfinite(events.until):
        last = np.copysign([events.until], reference.motion.duration)
        final = np.abs(states_at(motion, last) - reference.at(last))[0]
    valid, probed = events.comparable(reference.elapsed), events.comparable(reference.probes)
    own = thinned(ends, max(20, MAX_VALUES // len(final)))
    own = own[events.comparable(own)]
    times = np.append(own, reference.probes[probed])
    expected = np.vstack([reference.at(own), reference.probed[probed]])
    gaps = np.abs(states_at(motion, times) - expected)
    counted = {"dense": gaps, "steps": gaps[: len(own)], "final": gaps[:0]}[where]
    errors = np.vstack([counted, final]).max(axis=0)
    worst = np.max(errors / reference.scales)
    stable = trial.ok and np.isfinite(worst) and _is_stable(gaps[: len(own)] / reference.scales)
    if not (stable or worst <= DIVERGED):
        message = trial.message or "the states grew far beyond the reference's."
        return replace(trial, status="diverged", message=message)
    if not trial.ok:
        return trial
    drift = _drift(motion, reference, own)
    drift[:, ~valid] = np.nan
    message = trial.message
    if motion.status != reference.motion.status:
        message = f"it ends as {motion.status}, and the reference as {reference.motion.status}."
    weighted = errors * reference.weights
    return replace(
        trial,
        message=message,
        state=int(weighted.argmax()),
        weighted_error=float(weighted.max()),
        errors=_envelope(times, gaps.max(axis=1), reference.elapsed),
        drift=drift,
        state_errors=errors,
        final_error=float(final.max()),
        mean_step=_mean_step(np.abs(np.diff(ends, prepend=0.0))),
    )


def _is_stable(shares: Floats) -> bool:
    """Whether the errors at a run's steps only add up, as where the steps alias a forcing.

    They are `shares` of each state's size. One that grows exponentially from below 1 to `DIVERGED`
    gains at least the root of that over the second half of the time. A sum of errors gains 2, a
    double sum 4.
    """
    largest = np.maximum.accumulate(np.maximum(shares.max(axis=1), 1))
    later = largest[1::2]
    return len(later) > 1 and bool((later < DIVERGED**0.5 * largest[: len(later)]).all())


def _envelope(times: Floats, errors: Floats, samples: Floats) -> Floats:
    """The largest of the errors up to each of `samples` since the one before; NaN if none."""
    largest = np.full(len(samples), np.nan)
    np.fmax.at(largest, np.searchsorted(np.abs(samples[:-1]), np.abs(times)), errors)
    return largest


def _drift(motion: Motion, reference: Reference, steps: Floats) -> Floats:
    """The invariants' departure at the last of `steps` before each of the reference's times.

    A method may conserve at its steps what its interpolant does not.
    """
    ends = np.append(0.0, steps)
    last = np.searchsorted(np.abs(ends), np.abs(reference.elapsed), side="right") - 1
    found, expected = (
        invariants_of(reference.scenario, run, motion.t_start + ends[last])
        for run in (motion, reference.motion)
    )
    return found - expected


def _mean_step(sizes: Floats) -> float:
    """The mean of the steps that the tolerance sets, each weighted by its size.

    The others say nothing of the order: those that an event cuts short, and those that grow as fast
    as they may, after a start or while the motion is trivial, as when a body sticks.
    """
    near = np.abs(np.diff(np.log(sizes))) < np.log(STEADY)
    steady = sizes[1:-1][near[1:] & near[:-1]]
    chosen = steady if len(steady) else sizes
    return float(chosen @ chosen / chosen.sum())
