"""Fit a scenario to recorded tracks, and calibrate the parameters that they share."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, Unpack

import xarray as xr

from ..core.errors import ScenarioError, SolverError, StickslipError, suggestion
from ..core.scenario import Scenario, as_scenario
from ..core.settings import Accuracy
from ..solvers.registry import EVENT
from ..storage.files import PathLike
from ..storage.study import as_study
from ..storage.tracks import Recording, as_columns, read_tracks
from .fitting import calibration
from .fitting.dataset import Outcome, calibration_group, groups
from .fitting.problem import Problem
from .fitting.trial import Fit
from .sweeps.pool import Pool

MAX_NAMES = 40
"""Of free values and calibrated parameters together."""

EXAMPLE = Path(__file__).with_name("catalogue") / "synthetic-shots.csv"

Names: TypeAlias = str | Iterable[Any]
T = TypeVar("T")


def fit(
    scenario: Scenario,
    tracks: PathLike | Mapping[str, Any],
    *,
    shots: Names = (),
    free: Names = (),
    calibrate: Names = (),
    from_first_sample: bool = False,
    hold_out: int = 3,
    seed: int = 0,
    workers: int | None = None,
    progress: Callable[[str], None] = lambda message: None,
    solver: Any = EVENT,
    **settings: Unpack[Accuracy],
) -> xr.DataTree:
    """Make a scenario's motion match recorded tracks. It needs no first guess.

    Parameters
    ----------
    scenario
        With the model carom and nothing `free`, only its table counts: the balls come from the
        tracks, and each shot's stroke is fitted.
    tracks
        A CSV file, or columns by name such as a `pandas.DataFrame`. The name
        ``synthetic-shots`` gives the example that comes with stickslip.
    shots
        Fit only the recordings of these names.
    free
        Parameters and initial states to fit to each recording separately.
    calibrate
        Parameters to fit to all recordings together. For billiards, ``table`` stands for the
        table's size and all parameters of its laws, held near their present values.
    from_first_sample
        Start each recording at the time of its first sample, in the states measured there.
        With nothing `free`, the rest of it is then a prediction.
    hold_out
        Leave every so many-th recording out of the calibration, to test it; 0 leaves none out.
    workers
        How many cores to use; by default all. The results do not depend on it.
    progress
        Is called with a line of text as the work goes on.
    settings
        As for `simulate`.

    Returns
    -------
    xarray.DataTree
        ``shots`` has each recording's ``rms``, fitted ``value`` and the text of its ``scenario``
        file, or the ``message`` that says why it has none. A billiard shot also has ``forecast``,
        the error over the rest of it when fitted to its first second. Where a quaternion is
        measured, ``distance`` and ``angle_deg`` are the mean errors of position and orientation.
        ``samples`` and ``paths`` hold the measured and simulated motion, and ``calibration`` the
        shared parameters.
    """
    _check_counts(hold_out=(hold_out, 0), seed=(seed, 0))
    cores = Pool(workers).cores
    scenario = as_scenario(scenario).with_settings(solver=solver, **settings)
    problem = Problem(scenario, _names(free), seed, bool(from_first_sample))
    names = _names(calibrate)
    _check_names(problem, names)
    recordings = _chosen(read_tracks(_found(tracks), problem.quantities), _names(shots))
    problem.check(recordings)

    def mapped(function: Callable[..., T], *lists: Sequence[Any]) -> list[T]:
        return list(_mapped(cores, function, *lists))

    roles = dict.fromkeys((recording.name for recording in recordings), "fitted")
    known: Mapping[str, Fit] = {}
    found = {}
    if names and (usable := [r for r in recordings if _is_usable(problem, r)]):
        held = usable[hold_out - 1 :: hold_out] if hold_out else []
        roles |= {r.name: "calibration" for r in usable} | {r.name: "held out" for r in held}
        used = [recording for recording in usable if roles[recording.name] == "calibration"]
        calibrated = calibration.calibrate(problem, used, names, mapped, progress)
        problem, known = problem.with_values(calibrated.values), calibrated.fits
        found["calibration"] = calibration_group(problem, calibrated, problem.warnings(used))

    outcomes = []
    for outcome in _mapped(cores, lambda r: _outcome(problem, r, known.get(r.name)), recordings):
        outcomes.append(outcome)
        progress(f"Fitting, {len(outcomes)} of {len(recordings)} done")
    roles |= {outcome.name: "failed" for outcome in outcomes if outcome.fit is None}
    if not any(outcome.fit for outcome in outcomes):
        raise _nothing_fitted(problem, recordings, outcomes[0])
    arguments = {"free": problem.free, "calibrate": names, "hold_out": hold_out, "seed": seed}
    arguments |= {"from_first_sample": True} if from_first_sample else {}
    arguments |= {"solver": scenario.settings.name, "tracks": as_columns(recordings)}
    study = xr.DataTree.from_dict(groups(problem, outcomes, roles) | found)
    if problem.is_billiards:
        study.attrs["table"] = [problem.scenario.parameters[name] for name in ("length", "width")]
    return as_study(study, "fit", scenario, arguments)


def _found(tracks: PathLike | Mapping[str, Any]) -> PathLike | Mapping[str, Any]:
    """A user's own file comes before the example."""
    named = isinstance(tracks, str | os.PathLike) and os.fspath(tracks) == EXAMPLE.stem
    return EXAMPLE if named and not os.path.isfile(EXAMPLE.stem) else tracks


def _names(given: Names) -> tuple[str, ...]:
    names = given.split(",") if isinstance(given, str) else map(str, given)
    return tuple(dict.fromkeys(filter(None, map(str.strip, names))))


def _check_counts(**counts: tuple[Any, int]) -> None:
    for name, (count, least) in counts.items():
        if not isinstance(count, Integral) or int(count) < least:
            raise ScenarioError(f"{name} is {count!r}; give a whole number of at least {least}.")
    if counts["hold_out"][0] == 1:
        raise ScenarioError("hold_out is 1, which leaves nothing to calibrate on; give 0, or 2 up.")


def _check_names(problem: Problem, calibrated: Sequence[str]) -> None:
    count = len(problem.free) + len(calibrated)
    if count > MAX_NAMES:
        raise ScenarioError(f"{count} values are to be fitted; give at most {MAX_NAMES}.")
    if not (count or problem.is_billiards or problem.from_first_sample):
        raise ScenarioError(
            f"{problem.scenario.name}: nothing is to be fitted; name parameters with --calibrate, "
            "or values that differ between recordings with --free."
        )
    problem.shared(calibrated)


def _chosen(recordings: list[Recording], shots: Sequence[str]) -> list[Recording]:
    names = [recording.name for recording in recordings]
    for shot in shots:
        if shot not in names:
            raise ScenarioError(f"the tracks have no shot {shot}. {suggestion(shot, names)}")
    return [recording for recording in recordings if not shots or recording.name in shots]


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
        outcome = Outcome.of(recording.name, problem.fit(recording, known))
        return (
            replace(outcome, forecast=problem.forecast(recording))
            if problem.is_billiards
            else outcome
        )
    except StickslipError as error:
        return Outcome(recording.name, str(error).removeprefix(f"{recording.name}: "))


def _nothing_fitted(
    problem: Problem, recordings: Sequence[Recording], first: Outcome
) -> StickslipError:
    kind = SolverError if _is_usable(problem, recordings[0]) else ScenarioError
    others = f"none of {len(recordings)} shots can be fitted; " if len(recordings) > 1 else ""
    return kind(f"{others}{first.name}: {first.message}")
