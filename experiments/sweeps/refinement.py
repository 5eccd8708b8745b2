"""The solver's error in the results of many runs, from a few that are solved a second time."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from ...core.motion import Floats
from ...solvers.registry import EVENT, resolve
from ...storage.shards import joined
from ..checking.second import recut, refined
from ..outputs import FAILURES
from .job import Job

if TYPE_CHECKING:
    import xarray as xr

MAX_TOLD = 4
"""The findings tell of so many results, so the runs with their extremes are solved again."""

ROUNDING = 1e-12
"""Values that differ by less than this share of their size are the same."""


def errors_of(job: Job, runs: "xr.Dataset") -> "xr.Dataset":
    """`runs`, with each result replaced by its error; NaN where a second solution has no value."""
    scenario, settings = job.scenario, resolve(job.scenario.settings)
    finer = refined(settings)
    if settings.solver == EVENT:
        events = float(runs["event_count"].mean()) / len(scenario.bodies)
        finer = recut(finer, float(abs(runs["t"] - scenario.t_start).mean()), events)
    second = replace(scenario, settings=finer)
    block = np.column_stack([runs[job.label(name)] for name in job.names])
    plain = Job(second, job.names, job.outputs, after=job.after)
    again = joined([plain(0, block)])["runs"]
    solved = ~again["status"].isin(FAILURES)
    # Half the step leaves at most half the error, so the difference is at least half of it.
    factor = 2 if settings.step else 1
    with np.errstate(invalid="ignore"):
        changes = {n: abs(again[n] - runs[n].to_numpy()) for n in _result_names(again)}
    return runs.assign({n: (factor * own.where(solved)).variable for n, own in changes.items()})


def solver_errors(job: Job, parts: Iterable["xr.Dataset"]) -> str:
    """As JSON: each result's largest error among the runs with the extremes of the first results.

    `parts` hold all the runs between them. It is empty if checks are off.
    """
    import xarray as xr

    if job.scenario.settings.check is False:
        return "{}"
    runs = None
    for part in parts:
        both = part if runs is None else xr.concat([runs, part], "run", data_vars="minimal")
        runs = both.isel(run=_extreme_rows(both))
    if runs is None or not runs.sizes["run"]:
        return "{}"
    errors = errors_of(job, runs)
    largest = {name: np.fmax.reduce(errors[name].to_numpy()) for name in _result_names(runs)}
    return json.dumps(
        {name: [x if np.isfinite(x) else None for x in own.flat] for name, own in largest.items()}
    )


def varies(values: Floats) -> bool:
    """Whether the finite values differ by more than rounding."""
    finite = values[np.isfinite(values)]
    return bool(len(finite) and np.ptp(finite) > ROUNDING * np.abs(finite).max())


def _result_names(runs: "xr.Dataset") -> list[str]:
    """Users' outputs and verdicts first."""
    names = [str(name) for name in runs if runs[name].dtype.kind == "f"]
    return sorted(names, key=lambda name: not {"expression", "verdict"} & {*runs[name].attrs})


def _extreme_rows(runs: "xr.Dataset") -> list[int]:
    """Where the first results that vary are least and greatest, and the first solved run."""
    solved = np.flatnonzero(~np.isin(runs["status"].to_numpy(), FAILURES))

    def columns() -> Iterator[Floats]:
        for name in _result_names(runs):
            yield from runs[name].to_numpy().reshape(runs.sizes["run"], -1)[solved].T

    rows = {*solved[:1].tolist()}
    for values in islice(filter(varies, columns()), MAX_TOLD):
        finite = np.where(np.isfinite(values), values, np.nan)
        rows.update(solved[[np.nanargmin(finite), np.nanargmax(finite)]].tolist())
    return sorted(rows)
