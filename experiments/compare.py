"""One scenario with several solvers, side by side."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
import xarray as xr

from ..core.motion import Motion
from ..core.scenario import Scenario
from ..core.scene import draw, thinned
from ..core.settings import Accuracy
from ..storage.record import method_attributes
from ..storage.study import as_study
from .accuracy.dataset import groups, time_axis
from .accuracy.problems import Problems, Progress, of_each
from .accuracy.reference import Reference, reference_for, states_at
from .accuracy.trial import attempt, check_error, settings_for

SOLVERS = ("euler", "rk45", "event")

FEWEST_STEPS = 2000
"""Unless a step is given, it is the largest power of ten that makes so many."""

KEPT_STEPS = 2000
"""Of a run with more steps, so many are stored, evenly spread."""


def compare(
    scenario: Problems,
    solvers: str | Sequence[Any] = SOLVERS,
    *,
    error: str = "dense",
    progress: Progress | None = None,
    **settings: Unpack[Accuracy],
) -> xr.DataTree:
    """Run a scenario once with each solver, and measure each run against a reference.

    Parameters
    ----------
    scenario
        One, or a set of them as a list or by name, such as ``problem_set("hybrid")``.
    solvers
        Names, `Tableau` or `Multistep` objects, or `OdeSolver` classes.
    error
        Where the states' error is measured: ``dense``, at each solver's steps and between them;
        at its ``steps`` alone; or in the ``final`` state.
    progress
        Called with the number of runs that are finished, and of all.
    settings
        As for `simulate`. ``step`` and ``events`` apply to the fixed-step solvers, and ``rtol``
        and ``atol`` to the adaptive ones.

    Returns
    -------
    xarray.DataTree
        ``runs`` is the table, over ``solver``: errors of the states and of the times of events,
        where the sequence of events departs from the reference's, and the work done. A run that
        fails is a marked row. The other groups are ``states``, ``steps``, ``events``, ``errors``,
        ``trajectory``, ``reference``, ``reference_trajectory``, ``drift`` if the model has
        invariants, and ``drawings`` if it has a scene. Of a set, ``runs`` is also over ``problem``,
        and each one's study is whole under ``problems/NAME``.

    Notes
    -----
    The default step is the largest power of ten that gives at least 2,000 steps.
    ``max_seconds`` limits the reference's runs too. Between the steps, ``dense`` takes 400 evenly
    spaced times and up to 800 within the reference's steps, so a short transient counts. It leaves
    out the instants between an event in the run and the same event in the reference, where the
    whole jump would count as an error. The drift of invariants is taken at the solver's steps.
    """
    check_error(error)

    def study(problem: Scenario, report: Progress) -> xr.DataTree:
        return _compare(problem.with_settings(**settings), solvers, error, report)

    return of_each(scenario, study, progress)


def _compare(scenario: Scenario, solvers: Any, error: str, progress: Progress) -> xr.DataTree:
    chosen = settings_for(scenario, solvers)
    progress(0, len(chosen))
    reference = reference_for(scenario)
    if scenario.settings.step is None and reference.length:
        step = 10.0 ** np.floor(np.log10(reference.length / FEWEST_STEPS))
        chosen = settings_for(scenario.with_settings(step=float(step)), solvers)
    attempts = []
    for each in chosen:
        attempts.append(attempt(reference, each, error))
        progress(len(attempts), len(chosen))
    trials, motions = zip(*attempts, strict=True)
    found = groups(reference, trials, "solver")
    names = {"solver": [each.name for each in chosen]}
    errors = {"error": (("solver", "time"), np.array([trial.errors for trial in trials]))}
    found["errors"] = xr.Dataset(errors, coords={**names, "time": time_axis(reference)})
    found["steps"] = _steps(motions, reference.time_unit)
    found["trajectory"] = _trajectories(reference, motions).assign_coords(names)
    found["reference_trajectory"] = _states(reference, reference.states, "time")
    drawn = {str(i): own for i, (trial, own) in enumerate(attempts) if trial.status != "diverged"}
    for key, motion in {**drawn, "reference": reference.motion}.items():
        if scenario.scene and motion is not None:
            drawing = draw(scenario, motion).to_groups()
            found |= {f"drawings/{key}/{name}": own.dataset() for name, own in drawing.items()}
    found["/"].attrs |= method_attributes(each.solver for each in chosen)
    arguments = {"solvers": names["solver"], "error": error}
    warnings = [trial.warnings for trial in trials]
    return as_study(xr.DataTree.from_dict(found), "compare", scenario, arguments, warnings=warnings)


def _steps(motions: Sequence[Motion | None], time_unit: str) -> xr.Dataset:
    """Every run's steps end to end, each with the number of its `run`."""
    columns: dict[str, list[Any]] = {"run": [], "time": [], "size": []}
    for number, motion in enumerate(motions):
        if motion is not None:
            steps = motion.step_sizes().dataset()
            kept = thinned(np.arange(steps.sizes["step"]), KEPT_STEPS)
            columns["run"] += [number] * len(kept)
            for name in ("time", "size"):
                columns[name] += steps[name].values[kept].tolist()
    units = {"run": {}, "time": {"units": time_unit}, "size": {"units": time_unit}}
    return xr.Dataset({name: ("step", own, units[name]) for name, own in columns.items()})


def _trajectories(reference: Reference, motions: Sequence[Motion | None]) -> xr.Dataset:
    """Each run at the reference's times; NaN after a failure."""
    states = np.full((len(motions), *reference.states.shape), np.nan)
    for row, motion in zip(states, motions, strict=True):
        if motion is not None:
            reached = (np.abs(reference.elapsed) <= abs(motion.duration)) | (
                motion.status != "failed"
            )
            with np.errstate(all="ignore"):
                row[reached] = states_at(motion, reference.elapsed[reached])
    return _states(reference, states, "solver", "time")


def _states(reference: Reference, flat: Any, *dims: str) -> xr.Dataset:
    dataset = reference.motion.layout.group(flat, *dims).dataset()
    return dataset.assign_coords(time=time_axis(reference))
