"""The sweep: one scenario at many values of its parameters and initial states."""

import json
import os
from collections.abc import Iterable, Mapping
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from ...core.errors import ScenarioError, suggestion
from ...core.scenario import Scenario
from ...core.settings import StudySettings
from ...core.units import magnitude, unit_in_attrs
from ...storage.alignment import refuse_misaligned
from ...storage.files import PathLike, check_writable, refuse_other_format
from ...storage.hdf5 import open_tree, read_attributes
from ...storage.record import provenance
from ...storage.rows import MAX_ROWS, has_fill_values, read_rows
from ...storage.shards import Shards, joined
from ...storage.warnings import tally, warn
from ..outputs import Outputs, checked_after, read_outputs
from ..simulation import for_many_runs
from .designs import Design, Grid, Sample, Table
from .factors import Spec, distribution, levels, unit
from .job import Job
from .plan import MAX_RUNS, Plan, Progress, check_fits_memory
from .pool import Pool
from .refinement import solver_errors

if TYPE_CHECKING:
    import xarray as xr

DESIGNS = ("grid", "sobol", "lhs", "rows")


def sweep(
    scenario: Scenario,
    vary: Mapping[str, Spec] | PathLike,
    *,
    design: str | None = None,
    samples: int | None = None,
    seed: int = 0,
    outputs: Outputs = (),
    after: float | None = None,
    keep_events: bool = False,
    keep_states: bool = False,
    out: PathLike | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **settings: Unpack[StudySettings],
) -> "xr.DataTree":
    """Run a scenario at many values of its parameters and initial states.

    Parameters
    ----------
    vary
        By name: a grid's levels, a range or distribution to sample, or a column of rows. Or a
        table of rows: a `pandas.DataFrame`, or the path of a CSV file.
    design
        ``grid``, ``sobol``, ``lhs`` (a Latin hypercube) or ``rows``. The default is ``rows`` for
        a table, ``sobol`` if `samples` is given, and else ``grid``.
    samples, seed
        How many runs ``sobol`` or ``lhs`` makes, and from which random numbers.
    outputs
        What to keep of each run: expressions of the final states, quantities, contacts' forces,
        parameters and ``t``, and of measures of the whole run such as ``max(x)``.
    after
        Measures leave out the time before this.
    keep_events
        Keep every event too, in the group ``events``.
    keep_states
        Keep the events with the states ``before`` and ``after`` each.
    out
        An HDF5 file to write, a shard at a time. The same call then resumes after a crash.
    workers, scheduler
        How many of this machine's cores to use (all by default), or a Dask scheduler's address.
    progress
        Is called with the number of finished runs and the total.
    **settings
        Solver settings, as for `simulate_many`.

    Returns
    -------
    xarray.DataTree
        Its group ``runs`` has the final states, ``t``, ``status``, ``warning`` and
        ``event_count`` along ``run``, labelled by the varied values. With `out`, it is read from
        the file as needed. ``attrs["solver_errors"]`` has, as JSON, each result's error, from a
        second solution of the runs in which the first four that vary are least and greatest.

    Notes
    -----
    Runs with measures, contact forces or quantities summed over bodies are made one at a time from
    Python, which adds milliseconds to each.

    The result of a sweep with ``out`` is read as it is needed, whereas ``open_study``, ``plot`` and
    ``report`` read a file whole.

    On a cluster, only the machine that gives the command writes files. If a worker dies, another
    takes over its shards. A sweep stops, and can be resumed, if the cluster has no worker for 30 s,
    or if a worker has different code of stickslip, or a different feature release (such as 3.12 for
    3.11) of Python, NumPy, SciPy or SymPy.
    """
    import xarray as xr

    scenario = for_many_runs(scenario, settings)
    pool = Pool(workers, scheduler)
    design = design or _default_design(vary, samples)
    points = _design(scenario, vary, design, samples, seed)
    read, events = read_outputs(scenario, outputs), keep_events or keep_states
    after = checked_after(scenario, read, after)
    job = Job(scenario, tuple(points.columns), read, events, states=keep_states, after=after)
    plan = Plan(job, points)
    arguments = {
        "vary": {n: str(c) if isinstance(points, Sample) else c for n, c in points.columns.items()},
        "design": design,
        "samples": samples,
        "seed": seed,
        "outputs": {output.name: output.text for output in job.outputs},
        "keep_events": keep_events,
        **({} if after is None else {"after": after}),
        **({"keep_states": True} if keep_states else {}),
    }
    attrs = provenance("sweep", scenario, scenario.settings, arguments)
    identity = plan.identity(attrs)
    attrs["identity"] = json.dumps(identity)
    if out is None:
        check_fits_memory(job, points.count, "give out= a file to write them to")
        groups = plan.gather(pool, progress)
        attrs["warnings"] = tally(groups["runs"]["warning"].values.tolist())
        attrs |= _accuracy(plan, [groups["runs"]])
        warn(scenario.name, attrs["warnings"].splitlines())
        return xr.DataTree.from_dict({"/": xr.Dataset(attrs=attrs), **groups})
    refuse_other_format(out)
    shards = Shards(Path(out))
    if not overwrite and _holds(shards.path, attrs["identity"]):
        if shards.identity() == identity:
            shards.discard()
    else:
        check_writable(shards.path, overwrite=overwrite)
        shards.begin(identity, overwrite=overwrite)
        plan.store(shards, pool, progress)
        attrs["warnings"] = tally(shards.counted(plan.starts, "warning"))
        attrs |= _accuracy(plan, (joined([shards.read(start)])["runs"] for start in plan.starts))
        shards.merge(plan.starts, attrs, overwrite=overwrite)
    study = open_tree(out)
    warn(scenario.name, study.attrs["warnings"].splitlines())
    return study


def _accuracy(plan: Plan, runs: Iterable["xr.Dataset"]) -> dict[str, str]:
    checked = plan.sample.statement(plan.design.count)
    return {"checked": checked, "solver_errors": solver_errors(plan.job, runs)}


def whole_number(name: str, value: object, low: int, high: int) -> int:
    """`value`, if it is a whole number in the range."""
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ScenarioError(f"{name} is {value}; give a whole number from {low} to {high:,}.")
    return int(value)


def _default_design(vary: object, samples: int | None) -> str:
    if isinstance(vary, str | os.PathLike) or (hasattr(vary, "columns") and samples is None):
        return "rows"
    return "grid" if samples is None else "sobol"


def _design(
    scenario: Scenario,
    vary: Mapping[str, Spec] | PathLike,
    design: str,
    samples: int | None,
    seed: int,
) -> Design:
    if design not in DESIGNS:
        raise ScenarioError(f"{design} is not a design. {suggestion(design, DESIGNS)}")
    if (samples is None) == (design in ("sobol", "lhs")):
        cure = "needs --samples" if samples is None else "takes no --samples; sobol and lhs do"
        raise ScenarioError(f"the design {design} {cure}.")
    known = [*scenario.declared, *scenario.state_keys]
    if isinstance(vary, str | os.PathLike) or (design == "rows" and _needs_reading(vary, known)):
        if design != "rows":
            raise ScenarioError(f"a file gives its own rows; leave out the design {design}.")
        return Table(read_rows(vary, known, {name: unit(scenario, name) for name in known}))
    specs = {name: _labelled(spec, unit_in_attrs(vary, name)) for name, spec in vary.items()}
    if not specs:
        raise ScenarioError("nothing varies; give --vary NAME=VALUES, or --rows FILE.")
    if design == "rows":
        return _table(scenario, specs)
    if design == "grid":
        return Grid({name: levels(scenario, name, spec) for name, spec in specs.items()})
    return Sample(
        {name: distribution(scenario, name, spec) for name, spec in specs.items()},
        "sobol" if design == "sobol" else "lhs",
        whole_number("samples", samples, 1, MAX_RUNS),
        whole_number("seed", seed, 0, 2**32 - 1),
    )


def _labelled(spec: Any, of_table: str) -> Any:
    """Unlike a DataFrame, a Dataset does not hand its `attrs` down to its columns."""
    lacks = of_table and hasattr(spec, "assign_attrs") and not unit_in_attrs(spec, spec.name)
    return spec.assign_attrs(units=of_table) if lacks else spec


def _needs_reading(table: Any, known: list[str]) -> bool:
    """Whether a DataFrame has more than plain columns of known names, such as units or an index."""
    if not hasattr(table, "dtypes") or hasattr(table, "data_vars"):
        return False
    is_plain = all(dtype.kind in "biuf" for dtype in table.dtypes) and not any(table.index.names)
    if not is_plain or len({*table.columns} & {*known}) < len(table.columns):
        return True
    columns = table.to_numpy(dtype=float, na_value=np.nan).T
    return table.index.dtype.kind == "O" or any(map(has_fill_values, columns))


def _table(scenario: Scenario, specs: Mapping[str, Spec]) -> Table:
    """Values outside their valid range stay: their rows are marked as invalid."""
    refuse_misaligned(spec for _, spec in specs.items())
    columns = {}
    for name, spec in specs.items():
        scenario.checked(name, [])
        try:
            given = levels(scenario, name, spec) if isinstance(spec, str) else spec
            given = magnitude(name, given, unit(scenario, name))
            columns[name] = np.array(given, dtype=float, ndmin=1)
        except (TypeError, ValueError):
            raise ScenarioError(f"{name}: give a list of numbers, one for each row.") from None
    shape, *others = {column.shape for column in columns.values()}
    if others or len(shape) != 1 or not 1 <= shape[0] <= MAX_ROWS:
        raise ScenarioError(f"give each name a flat list of one length, from 1 to {MAX_ROWS:,}.")
    return Table(columns)


def _holds(path: Path, identity: str) -> bool:
    """Whether this very sweep is finished already, as after a kill at the last moment."""
    try:
        return read_attributes(path).get("identity") == identity
    except ScenarioError:
        return False
