"""Repeating a stored run or study from its file alone, and comparing the two."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from ..core.errors import SolverError, blame
from ..core.motion import EVEN_SAMPLES
from ..core.scenario import Scenario, as_scenario
from ..core.settings import SolverSettings
from ..solvers.registry import refuse_ignored
from ..storage.files import PathLike
from ..storage.hdf5 import read_attributes, reading
from ..storage.record import methods_of, record_of, settings_of
from ..storage.study import Study, arguments_of, groups_of, open_study, problems_of
from .loading import stored_scenario
from .resume import repeated_start
from .run import Prelude, Run, open_run
from .simulation import simulate_from
from .studies import check_arguments, entry_of, function_of

TOLERANCE = 1e-6
"""Numbers match if they differ by less than this fraction of their variable's largest size."""

ROUNDING = 1e-12
"""A measured error is a small difference of states, and is known to this fraction of their size."""

ORDER = 0.005
"""An order is fitted to errors down to their rounding, so it is known only to this, as printed."""

_NOT_RESULTS = re.compile(r"(/problems/[^/]+)?/(drawing|scene|motion|steps)")
"""Groups that hold pictures, or a solver's own steps."""

_WORK = ("atol", "evaluations", "mean_step")
"""Variables that say how a solver went about a run. What that changes shows in the others."""

_SENTENCES = ("change", "impact_change", "note", "departure")
"""Variables that name times in words. Older files leave out the unit."""

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Repetition:
    """The outcome of `rerun`.

    Attributes
    ----------
    result
        The new run or study.
    identical
        Whether every number came out bit for bit. Measured times are left out.
    largest
        The largest difference, as a fraction of its variable's largest size.
    differences
        A sentence for each variable that does not match.
    versions
        The stored and the present version of each package that has changed.
    """

    result: "Run | Study"
    identical: bool
    largest: float
    differences: tuple[str, ...]
    versions: Mapping[str, tuple[str, str]]

    @property
    def matches(self) -> bool:
        """Whether names and counts are equal, and numbers agree to one part in a million."""
        return not self.differences


def rerun(
    path: PathLike,
    scenario: Scenario | Mapping[str, Scenario] | None = None,
    *,
    changes: Mapping[str, Any] | None = None,
    **settings: Unpack[SolverSettings],
) -> Repetition:
    """Repeat a stored run or study, and compare.

    Parameters
    ----------
    scenario
        Needed only for a model written in Python. The file supplies its parameters and span.
        For a set of problems, give such scenarios by the name of their problem.
    changes, settings
        Other parameters or initial states, and other solver settings, to see whether a result
        depends on them. An `OdeSolver` class must be given again, as ``solver``.

    Notes
    -----
    A result matches if all names and counts are equal, and each number differs by less than 1e-6 of
    the largest value of its variable. The exceptions are:

    - Wall times, drawings, and the steps and evaluations by which a solver got its result are not
      compared.
    - A run's states are not compared in the instant between an event and its repetition, when one
      has jumped and the other has not. The events' times and the states after them are compared
      instead.
    - The solver errors that ``compare``, ``converge`` and ``sensitivity`` measure may differ by
      1e-12 of the largest state, which is rounding.
    """
    attrs = read_attributes(path)
    asked = {name: value for name, value in settings.items() if value is not None}
    with reading(path):
        record_of(attrs), settings_of(attrs)  # damage shows here, where the file has a name

    def restored(own: Mapping[Any, Any], given: Any) -> Scenario:
        with blame(str(path)):
            stored = stored_scenario(own, None if given is None else as_scenario(given))
        return stored.with_values(changes or {}).with_settings(**settings)

    old: Run | Study
    new: Run | Study
    if attrs["kind"] == "run":
        old, scenario = open_run(path), restored(attrs, scenario)
        refuse_ignored(scenario.settings, asked)
        new = _simulated(repeated_start(scenario) if old.prelude else scenario, old.prelude)
        times = _comparable_times(old, new)
        gaps = dict(_gaps(_run_arrays(old, times), _run_arrays(new, times), {}))
    else:
        old = open_study(path)
        if "problems" in attrs:
            given = scenario if isinstance(scenario, Mapping) else {}
            problems = problems_of(old).items()
            scenario = {name: restored(own.attrs, given.get(name)) for name, own in problems}
        else:
            scenario = restored(attrs, scenario)
        new = _studied(path, old, scenario, asked)
        stored = _study_arrays(old)
        scenarios = scenario.values() if isinstance(scenario, Mapping) else [scenario]
        keys = [key for each in scenarios for key in each.state_keys]
        least_sizes = _least_sizes(stored, attrs["kind"], keys)
        gaps = dict(_gaps(stored, _study_arrays(new), least_sizes))
    with reading(path):
        before, now = (json.loads(result.attrs["versions"]) for result in (old, new))
    return Repetition(
        result=new,
        identical=not gaps,
        largest=max(gaps.values(), default=0.0),
        differences=tuple(_difference(name, gap) for name, gap in gaps.items() if gap > TOLERANCE),
        versions={
            name: (was, now[name]) for name, was in before.items() if now.get(name, was) != was
        },
    )


def _simulated(scenario: Scenario, prelude: Prelude | None) -> Run:
    """A run that failed is stored too, and should fail again."""
    try:
        return simulate_from(scenario, prelude)
    except SolverError as error:
        if isinstance(error.run, Run):
            return error.run
        raise


def _studied(path: PathLike, old: Study, scenario: Any, settings: Mapping[str, Any]) -> Study:
    kind = old.attrs["kind"]
    with reading(path):
        arguments, methods = {**entry_of(kind).implied, **arguments_of(old)}, methods_of(old.attrs)
    with blame(str(path)):
        check_arguments(kind, arguments)
    if "solvers" in arguments:
        arguments["solvers"] = [methods.get(name, name) for name in arguments["solvers"]]
    if "solver" in settings:
        settings = {**settings, "solvers": settings["solver"]}
    arguments |= {name: value for name, value in settings.items() if name in arguments}
    study: Study = function_of(kind)(scenario, **arguments)
    return study


def _comparable_times(old: Run, new: Run) -> NDArray[np.float64]:
    """The stored times, except those between an event and its repetition.

    There one run has jumped and the other has not, however close the two events are.
    """
    times = old.trajectory["time"].to_numpy()
    count = min(run.events.sizes["event"] for run in (old, new))
    early, late = np.sort([run.events["time"][:count] for run in (old, new)], axis=0)
    moved = early < late
    begun = np.searchsorted(np.sort(early[moved]), times, "right")
    ended = np.searchsorted(np.sort(late[moved]), times, "left")
    return np.asarray(times[begun == ended])


def _run_arrays(run: Run, times: NDArray[np.float64]) -> Arrays:
    ends = {"status": np.array(run.motion.status), "t": np.array(run.motion.t)}
    compared = ("name", "bodies", "time", "after")
    events = {f"events/{name}": run.events[name].to_numpy() for name in compared}
    # A repetition that ends a moment sooner is held at its end.
    own = run.motion.at(np.clip(times, *run.motion.span))
    states = {f"trajectory/{k}": v.values for k, v in own.variables.items()}
    return ends | events | states


def _study_arrays(study: Study) -> Arrays:
    timings = str(study.attrs.get("timings", "")).split()
    groups, unit = groups_of(study), study.attrs.get("time_unit", "s")
    if "/motion" in groups:  # the groups of a run, whose other times are a solver's steps
        first, last = groups["/trajectory"]["time"].to_numpy()[[0, -1]]
        even = np.linspace(first, last, EVEN_SAMPLES)
        for path, group in groups.items():
            if "time" in group.indexes and not _NOT_RESULTS.match(path):
                groups[path] = group.sel(time=even, method="nearest")
    return {
        f"{path}/{name}".lstrip("/"): (
            _plain(variable.to_numpy(), unit) if name in _SENTENCES else variable.to_numpy()
        )
        for path, group in groups.items()
        for name, variable in group.variables.items()
        if name not in (*timings, *_WORK, "warning", "unit") and not _NOT_RESULTS.match(path)
    }


def _plain(sentences: Any, unit: str) -> NDArray[Any]:
    """Without the `unit` after each time."""
    after_time = re.compile(rf"(t = [-+.\de]+) {re.escape(unit)}(?![^\s;])")
    plain = [after_time.sub(r"\1", text) for text in np.ravel(sentences)]
    return np.reshape(plain, np.shape(sentences))


def _least_sizes(stored: Arrays, kind: str, keys: list[str]) -> dict[str, float]:
    """For each measured error, the size at which the states' rounding is just within tolerance."""
    states = {key.rpartition(".")[2] for key in keys}
    names = {path: path.rpartition("/")[2] for path in stored}
    sizes = [
        _size(stored[path])
        for path, name in names.items()
        if name in states or path.endswith("states/size")
    ]
    least = max(sizes, default=0.0) * ROUNDING / TOLERANCE
    known = dict.fromkeys(entry_of(kind).errors, least)
    if kind == "converge":
        known |= dict.fromkeys(("order", "event_order"), ORDER / TOLERANCE)
    if kind in ("compare", "converge"):
        known |= dict.fromkeys(("floor", "event_floor"), 10 * least)  # ten times an error
    return {path: known[name] for path, name in names.items() if name in known}


def _size(values: NDArray[Any]) -> float:
    finite = values[np.isfinite(values)] if values.dtype.kind == "f" else []
    return float(np.abs(finite).max(initial=np.finfo(float).tiny))


def _gaps(
    old: Arrays, new: Arrays, least_sizes: Mapping[str, float]
) -> Iterator[tuple[str, float]]:
    """The relative difference of each stored variable that differs; infinite if not a number."""
    for name, a in old.items():
        b = new.get(name)
        if b is None or a.shape != b.shape:
            yield name, np.inf
        elif a.dtype.kind != "f" or b.dtype.kind != "f":
            if (a.astype(str) != b.astype(str)).any():
                yield name, np.inf
        elif (unequal := (a != b) & ~(np.isnan(a) & np.isnan(b))).any():
            scale = max(_size(a), _size(b), least_sizes.get(name, 0.0))
            gap = np.abs(a[unequal] - b[unequal]).max() / scale
            yield name, float(gap) if np.isfinite(gap) else np.inf


def _difference(name: str, gap: float) -> str:
    return f"{name} differs" + (f" by {gap:.2g} of its size." if gap < np.inf else ".")
