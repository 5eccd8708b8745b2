"""One run of one solver, measured against the reference."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np

from ...core.errors import ScenarioError, SolverError
from ...core.motion import Floats, Motion
from ...core.scenario import Scenario
from ...core.settings import Settings
from ...solvers.registry import resolve
from ...solvers.solve import solve
from .deviation import Match, match
from .reference import Reference, invariants_of

DIVERGED = 100
"""A run has diverged once its error is this many times the reference's largest state."""

PATIENCE = 3
"""Without `t_end`, a run may take this many times as long as the reference to come to rest."""

QUICK = 0.05
"""Runs shorter than this many seconds are timed as the best of three."""


@dataclass(frozen=True)
class Trial:
    """What is kept of a run. `dataset.RUNS` says what each number means."""

    settings: Settings
    status: str
    message: str
    seconds: float
    events: Match
    sequence: Sequence[tuple[str, tuple[str, ...]]]
    event_times: Floats
    errors: Floats
    drift: Floats
    error: float = np.nan
    mean_step: float = np.nan
    final_error: float = np.nan
    steps: int = 0
    evaluations: int = 0

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    @property
    def event_error(self) -> float:
        return self.events.error if self.ok else np.nan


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


def attempt(reference: Reference, settings: Settings) -> tuple[Trial, Motion | None]:
    """Run and measure. A run that goes wrong is marked as such, and raises nothing."""
    scenario, expected = reference.scenario, reference.motion
    if scenario.t_end is None:
        scenario = replace(scenario, t_end=expected.t_start + PATIENCE * expected.duration)
    # An inaccurate run may chatter, and must not hold up the study.
    steps = int(min(expected.duration / settings.step, settings.max_steps)) if settings.step else 0
    most = min(settings.max_events, 10 * len(expected.log.time) + steps + 1000)
    seconds: list[float] = []
    while len(seconds) < 3 and sum(seconds) < 3 * QUICK:
        start = perf_counter()
        motion, status, message = _solve(scenario, replace(settings, max_events=most))
        seconds.append(perf_counter() - start)

    nothing = np.empty(0)
    unknown = np.full_like(reference.times, np.nan), np.full_like(reference.invariants, np.nan)
    events = Match(nothing, nothing, "")
    trial = Trial(settings, status, message, min(seconds), events, (), nothing, *unknown)
    if motion is None:
        return trial, None
    standard = reference.independent_of(settings)
    if standard is not reference and trial.ok:
        message = f"this run is the reference, so it is measured against {standard.description}."
        trial = replace(trial, message=message)
    with np.errstate(all="ignore"):
        return _measured(trial, motion, standard), motion


def _solve(scenario: Scenario, settings: Settings) -> tuple[Motion | None, str, str]:
    try:
        return solve(scenario, settings), "ok", ""
    except SolverError as error:
        return error.run, "failed", str(error).removeprefix(f"{scenario.name}: ")
    except ScenarioError as error:
        return None, "refused", str(error)


def _measured(trial: Trial, motion: Motion, reference: Reference) -> Trial:
    events = match(motion, reference.motion)
    trial = replace(
        trial,
        events=events,
        sequence=motion.sequence(),
        event_times=motion.t_start + motion.log.time,
        steps=motion.steps,
        evaluations=motion.evaluations,
    )
    valid = events.comparable(reference.elapsed)
    errors = np.abs(motion.vectors(reference.times)[:, 0] - reference.states).max(axis=1)
    final_error = float(np.abs(motion.final[0] - reference.states[-1]).max())
    if not np.max([*errors, final_error]) <= DIVERGED * reference.scale:
        message = trial.message or "the states grew far beyond the reference's."
        return replace(trial, status="diverged", message=message)
    if not trial.ok:
        return trial
    drift = invariants_of(reference.scenario, motion, reference.times) - reference.invariants
    drift[:, ~valid] = np.nan
    errors[~valid] = np.nan
    message = trial.message
    if motion.status != reference.motion.status:
        message = f"it ends as {motion.status}, and the reference as {reference.motion.status}."
    # Weighted by length, the short steps with which a solver starts after each event hardly count.
    lengths = np.diff(np.unique(motion.pieces.start))
    return replace(
        trial,
        message=message,
        errors=errors,
        drift=drift,
        error=float(np.nanmax(errors)),
        final_error=final_error,
        mean_step=float(lengths @ lengths / lengths.sum()),
    )
