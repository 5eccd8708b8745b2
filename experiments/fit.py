"""Fit a scenario to recorded tracks, and calibrate the parameters that they share."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any, TypeAlias, Unpack

import xarray as xr

from ..core.errors import ScenarioError, suggestion
from ..core.scenario import Scenario, as_scenario
from ..core.settings import Accuracy
from ..core.tables import Pair, Table, validate
from ..core.units import magnitude
from ..solvers.registry import EVENT
from ..storage.files import PathLike
from ..storage.record import provenance, public_name
from ..storage.study import as_study
from ..storage.tracks import Recording, as_columns, read_tracks
from .fitting.problem import Problem
from .fitting.ranking import ranked
from .fitting.task import Task
from .loading import stored_scenario
from .sweeps.pool import Pool

MAX_SCENARIOS = 20

EXAMPLE = Path(__file__).with_name("catalogue") / "synthetic-shots.csv"

Names: TypeAlias = str | Iterable[Any]


class _Window(Table):
    between: Pair


def fit(
    scenario: Scenario | Sequence[Scenario] | Mapping[str, Scenario],
    tracks: PathLike | Mapping[str, Any],
    *,
    shots: Names = (),
    free: Names = (),
    calibrate: Names = (),
    derive: str | Iterable[str] = (),
    rivals: Iterable[Any] = (),
    between: Sequence[float] | None = None,
    from_first_sample: bool = False,
    hold_out: int = 3,
    population: int | None = None,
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
        tracks, and each shot's stroke is fitted. Several scenarios, in a list or by name, are each
        fitted and then ranked, and the study is that of the best.
    tracks
        A CSV file, or columns by name such as a `pandas.DataFrame`: the time, and any states,
        quantities or forces of contacts. The name ``synthetic-shots`` gives
        the example that comes with stickslip.
    shots
        Fit only the recordings of these names.
    free
        Parameters and initial states to fit to each recording separately.
    calibrate
        Parameters to fit to all recordings together. For billiards, ``table`` stands for the
        table's size and all parameters of its laws, held near their present values. Each of
        several scenarios takes those of the names that it has.
    derive
        Expressions of the parameters, such as ``a - b``, to report with their intervals.
    rivals
        Further scenarios to rank, as a stored study gives them.
    between
        The first and the last time of the samples to use.
    from_first_sample
        Start each recording at the time of its first sample, in the states measured there.
        With nothing `free`, the rest of it is then a prediction.
    hold_out
        Leave every so many-th recording out of the calibration, to test it; 0 leaves none out.
    population
        How many points the search carries along: by default 64, or fewer if runs are long.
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
        ``samples`` and ``paths`` hold the measured and simulated motion, ``calibration`` the
        shared parameters, ``derived`` the expressions, and ``ranking`` the scenarios.

    Notes
    -----
    The search starts at the scenario's values, which may be off by orders of magnitude. It descends
    from them, and then draws a population over several decades. That is fitted with exact
    derivatives to the first samples, and then to ever more. At each length the worse half gives way
    to mutants of the better half, which find what no gradient shows. From a lower minimum whose
    residuals are not yet noise, it searches again. Of several recordings, the first five are
    searched, each alone. The same ``--seed`` gives the same result.

    In a ranking, chance is ``2 s |d|``, the scatter of the excess if the best scenario's errors
    were noise of size s. Here d is the difference between the two predictions, and s is raised for
    the errors' correlation in time. The margin is the lesser of those on the stretches left out and
    on the whole fits, since leaving out a short transient spoils any fit by luck. The study's other
    groups are those of the best scenario.

    A calibration of 20 or more predictions from the first sample ends with CMA-ES, an evolution
    strategy, since the error jumps where a toss lands on another face, and no derivative shows
    that. It minimises the product of the mean errors of the states in each unit, with orientations
    as one more.

    The group ``ranking`` has:

    ``left_out``, ``fitted``
        The RMS error on what was left out, and on what was fitted; several columns count by their
        noise
    ``margin``, ``worse``
        The excess of squared error over the best, as a multiple of what chance would give at 95%;
        and whether that is above 1, so that the data tell the two apart
    ``value``, ``low``, ``high``, ``file``
        Each scenario's calibrated values, and the text of its file

    With ``--from-first-sample``, the velocities of a body whose position and orientation are
    recorded only start it. They are not compared, since a camera's estimate of them is poor around
    an impact.

    The population is 64 for short runs, and 16 for long ones or for the force of a rigid contact. A
    run of more than 500 steps is searched only over its beginning. ``--population N`` searches the
    whole recording with N points.

    Each recording counts by the logarithm of its mean square, each column by its noise, and each
    sample by Cauchy's weight, so one that nothing explains hardly pulls. The search skips dropouts
    such as -9999. Intervals are at 95%, from the residuals, their correlation in time and the noise
    of a first sample that starts a run; or, with five or more recordings, from leaving out each in
    turn if that is wider. There is a warning for a parameter whose interval exceeds a quarter of
    its size, with those that can stand in for it.
    """
    _check_counts(hold_out=(hold_out, 0), seed=(seed, 0), population=(population or 2, 2))
    scenarios = [own.with_settings(solver=solver, **settings) for own in _entered(scenario, rivals)]
    free, calibrate = _names(free), _names(calibrate)
    derive = [derive] if isinstance(derive, str) else list(derive)
    base = Problem(scenarios[0], (), seed, bool(from_first_sample), population)
    tasks = [
        Task.of(replace(base, scenario=own), scenarios, free, calibrate, derive)
        for own in scenarios
    ]
    columns = [task.problem.quantities for task in tasks]
    common = {key: unit for key, unit in columns[0].items() if all(key in own for own in columns)}
    time_unit = scenarios[0].unit("t")
    recordings = read_tracks(_found(tracks), common, time_unit, dates=base.from_first_sample)
    between = magnitude("between", between, time_unit)
    recordings = _within(_chosen(recordings, _names(shots)), between)
    for task in tasks:
        task.problem.check(recordings)

    cores, results = Pool(workers).cores, []
    for task in tasks:
        name = f"{task.problem.scenario.name}: " * (len(tasks) > 1)
        told = partial(lambda name, message: progress(name + message), name)
        results.append(task.done(recordings, hold_out, cores, told))
    order, ranking = [0], {}
    if len(tasks) > 1:
        progress("Predicting what was left out")
        order, ranking["ranking"] = ranked(results)
    best, *others = (scenarios[n] for n in order)
    result = results[order[0]]

    arguments = {"free": free, "calibrate": calibrate, "hold_out": hold_out, "seed": seed}
    optional = {
        "from_first_sample": bool(from_first_sample),
        "population": population,
        "derive": derive,
        "rivals": [_stored(own) for own in others],
    }
    arguments |= {name: value for name, value in optional.items() if value}
    arguments |= {"solver": best.settings.name, "tracks": as_columns(recordings)}
    study = xr.DataTree.from_dict(result.groups | ranking)
    if result.problem.is_billiards:
        parameters = result.problem.scenario.parameters
        study.attrs["table"] = [parameters[name] for name in ("length", "width")]
    return as_study(study, "fit", best, arguments, [own.warning for own in result.outcomes])


def _entered(given: Any, rivals: Iterable[Any]) -> list[Scenario]:
    """All the scenarios, each with a name of its own."""
    if isinstance(given, Mapping):
        given = [replace(as_scenario(own), name=str(name)) for name, own in given.items()]
    listed = [*(given if isinstance(given, list | tuple) else [given])]
    listed += [stored_scenario(own) if isinstance(own, Mapping) else own for own in rivals]
    scenarios = [as_scenario(own) for own in listed]
    if not 0 < len(scenarios) <= MAX_SCENARIOS:
        raise ScenarioError(f"there are {len(scenarios)} scenarios; give 1 to {MAX_SCENARIOS}.")
    if len(scenarios) == 1:
        return scenarios
    names = [public_name(own.name) for own in scenarios]
    numbered = (f"{n} ({i})" if names.count(n) > 1 else n for i, n in enumerate(names, start=1))
    return [replace(own, name=name) for own, name in zip(scenarios, numbered, strict=True)]


def _stored(scenario: Scenario) -> dict[str, str]:
    """What `stored_scenario` needs."""
    attrs = provenance("fit", scenario, scenario.settings, {})
    return {key: attrs[key] for key in ("scenario", "settings", "methods") if key in attrs}


def _within(recordings: list[Recording], between: Sequence[float] | None) -> list[Recording]:
    if between is None:
        return recordings
    first, last = validate(_Window, {"between": between}).between
    cut = []
    for own in recordings:
        if (rows := (first <= own.times) & (own.times <= last)).any():
            values = {name: column[rows] for name, column in own.values.items()}
            cut.append(Recording(own.name, own.times[rows], own.bodies[rows], values))
    if not cut:
        times = recordings[0].times
        raise ScenarioError(
            f"no sample lies between t = {first:.12g} and {last:.12g}; "
            f"the tracks run from {times[0]:.12g} to {times[-1]:.12g}."
        )
    return cut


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


def _chosen(recordings: list[Recording], shots: Sequence[str]) -> list[Recording]:
    names = [recording.name for recording in recordings]
    for shot in shots:
        if shot not in names:
            raise ScenarioError(f"the tracks have no shot {shot}. {suggestion(shot, names)}")
    return [recording for recording in recordings if not shots or recording.name in shots]
