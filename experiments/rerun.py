"""Repeating a stored run or study from its file alone, and comparing the two."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.errors import SolverError, blame
from ..core.scenario import Scenario
from ..storage.files import PathLike
from ..storage.hdf5 import read_attributes, reading
from ..storage.record import record_of, settings_of
from ..storage.run import Prelude, Run, open_run
from ..storage.study import Study, arguments_of, groups_of, open_study
from .loading import stored_scenario
from .resume import repeated_start
from .simulation import simulate_from
from .studies import check_arguments, function_of

TOLERANCE = 1e-6
"""Numbers match if they differ by less than this fraction of their variable's largest size."""

_NOT_RESULTS = ("/drawing", "/scene", "/motion")
"""Groups that hold pictures, or a solver's own steps."""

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
    scenario: Scenario | None = None,
    *,
    changes: Mapping[str, Any] | None = None,
    **settings: Any,
) -> Repetition:
    """Repeat a stored run or study, and compare.

    Parameters
    ----------
    scenario
        Needed only for a model written in Python. The file supplies its parameters and span.
    changes, settings
        Other parameters or initial states, and other solver settings, to see whether a result
        depends on them. A solver written in Python must be given again, as ``solver``.
    """
    attrs = read_attributes(path)
    settings = {name: value for name, value in settings.items() if value is not None}
    with reading(path):
        record_of(attrs), settings_of(attrs)  # damage shows here, where the file has a name
    with blame(str(path)):
        scenario = stored_scenario(attrs, scenario)
    scenario = scenario.with_values(changes or {}).with_settings(**settings)
    old: Run | Study
    new: Run | Study
    if attrs["kind"] == "run":
        old = open_run(path)
        new = _simulated(repeated_start(scenario) if old.prelude else scenario, old.prelude)
        times = old.trajectory["time"].to_numpy()
        pair = _run_arrays(old, times), _run_arrays(new, times)
    else:
        old = open_study(path)
        new = _studied(path, old, scenario, settings)
        pair = _study_arrays(old), _study_arrays(new)
    gaps = dict(_gaps(*pair))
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


def _studied(path: PathLike, old: Study, scenario: Scenario, settings: Mapping[str, Any]) -> Study:
    kind = old.attrs["kind"]
    with reading(path):
        arguments = arguments_of(old)
    with blame(str(path)):
        check_arguments(kind, arguments)
    if "solver" in settings:
        settings = {**settings, "solvers": settings["solver"]}
    arguments |= {name: value for name, value in settings.items() if name in arguments}
    study: Study = function_of(kind)(scenario, **arguments)
    return study


def _run_arrays(run: Run, times: NDArray[np.float64]) -> Arrays:
    ends = {"status": np.array(run.motion.status), "t": np.array(run.motion.t)}
    events = {f"events/{name}": run.events[name].to_numpy() for name in ("name", "bodies", "time")}
    states = {f"trajectory/{k}": v.to_numpy() for k, v in run.at(times).data_vars.items()}
    return ends | events | states


def _study_arrays(study: Study) -> Arrays:
    timings = str(study.attrs.get("timings", "")).split()
    return {
        f"{path}/{name}".lstrip("/"): variable.to_numpy()
        for path, group in groups_of(study).items()
        for name, variable in group.variables.items()
        if name not in timings and not path.startswith(_NOT_RESULTS)
    }


def _gaps(old: Arrays, new: Arrays) -> Iterator[tuple[str, float]]:
    """The relative difference of each stored variable that differs; infinite if not a number."""
    for name, a in old.items():
        b = new.get(name)
        if b is None or a.shape != b.shape:
            yield name, np.inf
        elif a.dtype.kind != "f" or b.dtype.kind != "f":
            if (a.astype(str) != b.astype(str)).any():
                yield name, np.inf
        elif (unequal := (a != b) & ~(np.isnan(a) & np.isnan(b))).any():
            both = np.append(a, b)
            scale = np.abs(both[np.isfinite(both)]).max(initial=np.finfo(float).tiny)
            gap = np.abs(a[unequal] - b[unequal]).max() / scale
            yield name, float(gap) if np.isfinite(gap) else np.inf


def _difference(name: str, gap: float) -> str:
    return f"{name} differs" + (f" by {gap:.2g} of its size." if gap < np.inf else ".")
