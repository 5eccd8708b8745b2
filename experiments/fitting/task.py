"""One scenario's whole fit: the calibration, then every recording."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from math import isfinite
from typing import Any, TypeVar

import xarray as xr

from ...core.errors import ScenarioError, SolverError, StickslipError
from ...core.model import Expr
from ...core.scenario import Scenario
from ...storage.tracks import Recording
from .calibration import calibrate
from .clocks import clock_warning
from .dataset import Outcome, calibration_group, groups, is_explained
from .derived import derived_group, read_derived
from .jumps import on_nearer_sides
from .problem import Problem
from .trial import Fit, Unknown
from .weights import most_likely

MAX_NAMES = 40
"""Of free values and calibrated parameters together."""

T = TypeVar("T")


@dataclass(frozen=True)
class Result:
    """The problem at the calibrated values of `shared`, its recordings, and its study's groups."""

    problem: Problem
    shared: Sequence[Unknown]
    outcomes: Sequence[Outcome]
    roles: Mapping[str, str]
    groups: dict[str, xr.Dataset]


@dataclass(frozen=True)
class Task:
    """A problem, the parameters to calibrate in it, and the expressions to derive from them."""

    problem: Problem
    calibrated: Sequence[str]
    derived: Mapping[str, Expr]

    @classmethod
    def of(
        cls,
        problem: Problem,
        scenarios: Sequence[Scenario],
        free: Sequence[str],
        calibrated: Sequence[str],
        derived: Sequence[str],
    ) -> "Task":
        """The task of one of the `scenarios`, less what makes sense only in the others."""
        scenario = problem.scenario

        def own(names: Sequence[str], fits: Callable[[Scenario, str], bool]) -> tuple[str, ...]:
            return tuple(
                n for n in names if fits(scenario, n) or not any(fits(s, n) for s in scenarios)
            )

        problem, calibrated = replace(problem, free=own(free, _has)), own(calibrated, _has)
        count = len(problem.free) + len(calibrated)
        if count > MAX_NAMES:
            raise ScenarioError(f"{count} values are to be fitted; give at most {MAX_NAMES}.")
        if not (count or problem.is_billiards or problem.from_first_sample or len(scenarios) > 1):
            raise ScenarioError(
                f"{scenario.name}: nothing is to be fitted; name parameters with --calibrate, "
                "or values that differ between recordings with --free."
            )
        problem.shared(calibrated)
        expressions = {
            text: read_derived(scenario, text, problem.free) for text in own(derived, _can_derive)
        }
        if expressions and not calibrated and len(scenarios) == 1:
            raise ScenarioError("derive needs calibrated parameters; name them with --calibrate.")
        return cls(problem, calibrated, expressions)

    def done(
        self,
        recordings: Sequence[Recording],
        hold_out: int,
        cores: int,
        progress: Callable[[str], None],
    ) -> Result:
        """Calibrate on all but every `hold_out`-th recording, and then fit each."""

        def mapped(function: Callable[..., T], *lists: Sequence[Any]) -> list[T]:
            return list(_mapped(cores, function, *lists))

        problem, found, shared = self.problem, {}, []
        roles = dict.fromkeys((recording.name for recording in recordings), "fitted")
        known: Mapping[str, Fit] = {}
        if self.calibrated and (usable := [r for r in recordings if _is_usable(problem, r)]):
            held = usable[hold_out - 1 :: hold_out] if hold_out else []
            roles |= {r.name: "calibration" for r in usable} | {r.name: "held out" for r in held}
            used = [recording for recording in usable if roles[recording.name] == "calibration"]
            calibration = calibrate(problem, used, self.calibrated, mapped, progress)
            problem, known = problem.with_values(calibration.values), calibration.fits
            shared = problem.shared(self.calibrated)
            found["calibration"] = calibration_group(problem, calibration, problem.warnings(used))
            if self.derived:
                found["derived"] = derived_group(problem.scenario, calibration, self.derived)

        outcomes = []
        for own in _mapped(cores, lambda r: _outcome(problem, r, known.get(r.name)), recordings):
            outcomes.append(own)
            progress(f"Fitting, {len(outcomes)} of {len(recordings)} done")
        roles |= {outcome.name: "failed" for outcome in outcomes if outcome.fit is None}
        if not any(outcome.fit for outcome in outcomes):
            raise _nothing_fitted(problem, recordings, outcomes[0])
        return Result(problem, shared, outcomes, roles, groups(problem, outcomes, roles) | found)


def _has(scenario: Scenario, name: str) -> bool:
    return name in scenario.declared or name in scenario.state_keys


def _can_derive(scenario: Scenario, text: str) -> bool:
    try:
        read_derived(scenario, text)
    except ScenarioError:
        return False
    return True


def _mapped(workers: int, function: Callable[..., T], *lists: Sequence[Any]) -> Iterator[T]:
    if workers == 1:
        yield from map(function, *lists)
        return
    pool = ThreadPoolExecutor(workers)
    try:
        yield from pool.map(function, *lists)
    finally:
        pool.shutdown(cancel_futures=True)


def _is_usable(problem: Problem, recording: Recording) -> bool:
    try:
        problem.trials(recording)
    except ScenarioError:
        return False
    return True


def _outcome(problem: Problem, recording: Recording, known: Fit | None) -> Outcome:
    try:
        fit = problem.fit(recording, known)
        if problem.is_billiards:
            return replace(Outcome.of(recording.name, fit), forecast=problem.forecast(recording))
        if fit.trial.unknowns and isfinite(fit.rms):
            fit = Fit(fit.trial, most_likely(fit).point)
        outcome = Outcome.of(recording.name, fit := on_nearer_sides(fit))
        if problem.from_first_sample:
            return outcome
        doubt = clock_warning(recording, problem.scenario, is_explained=is_explained(fit))
        return replace(outcome, warning="\n".join(filter(None, [doubt, outcome.warning])))
    except StickslipError as error:
        return Outcome(recording.name, str(error).removeprefix(f"{recording.name}: "))


def _nothing_fitted(
    problem: Problem, recordings: Sequence[Recording], first: Outcome
) -> StickslipError:
    kind = SolverError if _is_usable(problem, recordings[0]) else ScenarioError
    others = f"none of {len(recordings)} recordings can be fitted; " if len(recordings) > 1 else ""
    return kind(f"{others}{first.name}: {first.message}")
