"""Studies over whole ranges of the parameters: Sobol, Morris and plain uncertainty."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ...core.errors import ScenarioError, SolverError, StickslipError
from ...core.motion import Floats, Ints
from ...core.scenario import Scenario
from ...core.scene import draw
from ...solvers.solve import solve
from ..outputs import FAILURES, Output
from ..sweeps.designs import Sample, Table
from ..sweeps.factors import Distribution, unit
from ..sweeps.job import Job, result_of
from ..sweeps.plan import Plan, check_fits_memory
from ..sweeps.refinement import errors_of
from . import spread
from .indices import CONFIDENCE, METHODS, Method, problem

if TYPE_CHECKING:
    import xarray as xr

Gather: TypeAlias = Callable[[Plan], dict[str, "xr.Dataset"]]

_CHECKED_RUNS = 32


def sampled(
    scenario: Scenario,
    method: str,
    laws: Mapping[str, Distribution],
    outputs: tuple[Output, ...],
    after: float | None,
    samples: int,
    seed: int,
    gather: Gather,
) -> dict[str, "xr.Dataset"]:
    """The groups of a study of `samples` groups of runs, which `gather` carries out."""
    import xarray as xr

    indices = METHODS.get(method)
    width = len(laws) + indices.extra if indices else 1
    digest = None if method == "morris" else spread.sequence_columns
    job = Job(scenario, tuple(laws), outputs, digest=digest, after=after)
    bootstrap = indices.bootstrap // width if indices else 0
    check_fits_memory(
        job, samples * width, f"each sample is {width} runs, so ask for fewer samples", bootstrap
    )
    if method == "morris" and any(not law.has_ends for law in laws.values()):
        raise ScenarioError("morris steps from end to end of each range; give low:high or 10%.")
    if indices:
        points = indices.points(problem(len(laws)), samples, seed)
        columns = {name: laws[name].quantile(at) for name, at in zip(laws, points.T, strict=True)}
        groups = gather(Plan(job, Table(columns)))
    else:
        groups = gather(Plan(job, Sample(laws, "sobol", samples, seed)))
    runs = groups["runs"]
    rows = np.arange(samples * width).reshape(samples, width)
    failed = np.isin(runs["status"], FAILURES)
    kept = rows[~failed[rows].any(axis=1)]
    if len(kept) < max(2, samples // 2):
        why = job.complaint(runs, int(failed.argmax()))
        raise StickslipError(f"only {len(kept)} of {samples} samples gave a result; see {why}")
    # Of each of Sobol's groups, the first and the last run are independent draws.
    draws = [0, -1] if method == "sobol" else list(range(width))
    results = _results(job, runs)
    if not outputs:
        results = {name: values for name, values in results.items() if _varies(values[kept])}
    values = np.reshape(list(results.values()), (-1, rows.size)).T
    units = {output.name: output.unit for output in outputs}
    root = xr.Dataset(
        {
            "distribution": ("parameter", [str(law) for law in laws.values()]),
            "support": (("parameter", "end"), [(law.low, law.high) for law in laws.values()]),
            "solver_error": ("output", _solver_error(job, runs, kept[:, 0], results)),
            **spread.statistics(values[kept[:, draws].ravel()]),
            **(_indices(indices, points, values, kept, seed) if indices else {}),
        },
        coords={
            "parameter": list(laws),
            "parameter_unit": ("parameter", [unit(scenario, name) for name in laws]),
            "output": np.array(list(results), dtype=str),
            "unit": (
                "output",
                np.array([units.get(n) or unit(scenario, n) for n in results], dtype=str),
            ),
        },
        attrs={"confidence": CONFIDENCE, "samples_used": len(kept)},
    )
    if method == "morris":
        return {"/": root.drop_vars(["mean", "quantiles", "quantile"]), "runs": runs}
    chosen = rows[:, draws].ravel()
    sequences, places = spread.shares(runs["sequence"].to_numpy(), groups["sequences"], chosen)
    independent = np.isin(rows.ravel(), chosen)
    return {
        "/": root,
        "runs": runs.assign(sequence=("run", places), independent=("run", independent)),
        "sequences": sequences,
        "chances": spread.chances(runs.isel(run=chosen)),
        **_nominal_scene(scenario),
    }


def _results(job: Job, runs: "xr.Dataset") -> dict[str, Floats]:
    """Users' outputs if there are any; else the end's time and states, and the verdicts."""
    verdicts = (str(name) for name in runs if "verdict" in runs[name].attrs)
    names = [output.name for output in job.outputs] or ["t", *job.scenario.state_keys, *verdicts]
    return {name: result_of(runs, name) for name in names}


def _varies(values: Floats) -> bool:
    return bool(np.isfinite(values).all() and np.ptp(values) > 1e-12 * np.abs(values).max())


def _indices(
    method: Method, points: Floats, values: Floats, kept: Ints, seed: int
) -> dict[str, Any]:
    """NaN for an output that is constant, or not finite in some run."""
    rows, count = kept.ravel(), points.shape[1]
    table = np.full((len(method.names), values.shape[1], count), np.nan)
    for number, output in enumerate(values[rows].T):
        if _varies(output):
            found = method.indices(problem(count), points[rows], output, seed)
            table[:, number] = [found[name] for name in method.names]
    pairs = zip(method.names.values(), table, strict=True)
    return {name: (("output", "parameter"), index) for name, index in pairs}


def _solver_error(job: Job, runs: "xr.Dataset", rows: Ints, names: Iterable[str]) -> Floats:
    """The root mean square error of each output in some of the runs, where it can be had."""
    errors = _results(job, errors_of(job, runs.isel(run=rows[:_CHECKED_RUNS])))
    known = (errors[name][np.isfinite(errors[name])] for name in names)
    return np.array([np.sqrt(np.mean(own**2)) if len(own) else np.nan for own in known])


def _nominal_scene(scenario: Scenario) -> dict[str, "xr.Dataset"]:
    """The run at the scenario's own values, to draw under the cloud of end positions."""
    if scenario.scene:
        with suppress(SolverError):
            groups = draw(scenario, solve(scenario)).to_groups()
            return {f"scene/{name}": group.dataset() for name, group in groups.items()}
    return {}
