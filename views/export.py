"""A result's numbers for other programs, as CSV or as a MATLAB file."""

import re
import unicodedata
from io import BytesIO
from itertools import count
from pathlib import Path

import pandas as pd
import xarray as xr

from ..core.errors import ScenarioError, suggestion
from ..core.scenario import state_key
from ..core.units import is_si
from ..experiments.run import Run
from ..storage.files import PathLike
from ..storage.warnings import warn
from . import style
from .results import Result, opened, tables
from .sections import time_unit_of, units_of, with_unit

_MAIN = {
    "run": ("trajectory",),
    "sweep": ("runs",),
    "converge": ("runs",),
    "fit": ("calibration", "shots"),
    "bifurcate": ("attractors",),
}
"""The main table of a kind of result, where that is not the first of its report."""

_LONGEST_MATLAB_NAME = 63


def export(
    result: Result | PathLike, path: PathLike, *, table: str | None = None, overwrite: bool = False
) -> None:
    """Write a run's trajectory, with time first, or a study's main table.

    The file has no place for the result's warnings, so they are raised again.

    Parameters
    ----------
    result
        A run or a study, or the path of its file.
    path
        Ends in ``.csv``, or in ``.mat`` for a MATLAB file with a variable for each column.
        In a run's or a sweep's CSV, a heading has its unit unless that is SI's.
        A MATLAB file has those units in the structure ``units``.
    table
        The name of another of its tables, such as ``events``.
    """
    suffix = Path(path).suffix.lower()
    if suffix not in (".csv", ".mat"):
        raise ScenarioError(f"{path} cannot be exported to; give a name that ends in .csv or .mat.")
    result = opened(result)
    found = tables(result)
    if isinstance(result, Run):
        found |= {"trajectory": _trajectory(result), "quantities": result.quantities.to_dataframe()}
    elif "runs" not in found and "runs" in result.children:  # a report only sums up so many
        found |= {"runs": _runs(result["runs"].to_dataset())}
    preferred = _MAIN.get(result.attrs["kind"], ())
    name = table or next(name for name in (*preferred, *found) if name in found)
    if name not in found:
        raise ScenarioError(f"the result has no table {name}. {suggestion(name, found)}")
    flat = style.flat(found[name])
    has_units = isinstance(result, Run) or result.attrs["kind"] == "sweep"
    units = _units(flat, result) if has_units else {}
    headings = {name: with_unit(name, unit) for name, unit in units.items()}
    content = _csv(flat.rename(columns=headings)) if suffix == ".csv" else _mat(flat, units)
    style.write_files({Path(path): content}, force=overwrite)
    doubts = (
        result.motion.warnings
        if isinstance(result, Run)
        else result.attrs.get("warnings", "").splitlines()
    )
    warn(str(path), doubts)


def _trajectory(run: Run) -> pd.DataFrame:
    layout, data = run.motion.layout, run.trajectory
    columns = {
        state_key(body, state): data[state].sel({"body": body} if body else {}).to_numpy()
        for body, states in zip(layout.bodies, layout.states, strict=True)
        for state in states
    }
    return pd.DataFrame(columns, pd.Index(data["time"].to_numpy(), name="time"))


def _runs(runs: xr.Dataset) -> pd.DataFrame:
    """A row for each run, with what was varied first."""
    states = {
        state_key(str(body), str(name)): own.sel(body=body).variable
        for name, own in runs.data_vars.items()
        if set(own.dims) == {"run", "body"}
        for body in runs["body"].to_numpy()
    }
    runs = runs.drop_dims(set(runs.dims) - {"run"})
    varied = {name: f"initial.{name}" for name in states if name in runs.coords}
    runs = runs.rename(varied).assign(states)
    return runs.to_dataframe()[[name for name in (*runs.coords, *runs.data_vars) if name != "run"]]


def _units(table: pd.DataFrame, result: Result) -> dict[str, str]:
    """A bare heading is read as SI, so a column in any other unit names it."""
    groups = (result.trajectory, result.quantities) if isinstance(result, Run) else [result["runs"]]
    units = {
        name: own.attrs.get("units") for group in groups for name, own in group.variables.items()
    }
    units |= units_of(result.attrs) | dict.fromkeys(("time", "t"), time_unit_of(result.attrs))
    found = {n: units.get(n, units.get(n.rpartition(".")[2])) for n in map(str, table.columns)}
    return {name: unit for name, unit in found.items() if unit and not is_si(unit)}


def _csv(table: pd.DataFrame) -> bytes:
    """A byte-order mark, which NumPy reads as part of a name, stays only where Excel needs it."""
    content = style.csv(table)
    text = content.decode("utf-8-sig")
    return text.encode() if text.isascii() else content


def _spelt(greek: re.Match[str]) -> str:
    """A Greek letter's name, since MATLAB's variables are ASCII."""
    word = unicodedata.name(greek[0], "x").split()[-1].replace("LAMDA", "LAMBDA")
    return word.title() if greek[0].isupper() else word.lower()


def _mat(table: pd.DataFrame, units: dict[str, str]) -> bytes:
    from scipy.io import savemat

    variables: dict[str, object] = {}
    named_units = {}
    for heading, column in table.items():
        stem = re.sub(
            r"\W+", "_", re.sub("[\u0391-\u03c9]", _spelt, str(heading)), flags=re.ASCII
        ).strip("_")
        stem = (stem if stem[:1].isalpha() else f"x{stem}")[: _LONGEST_MATLAB_NAME - 6]
        names = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
        is_numeric = column.dtype.kind in "biuf"
        values = column.to_numpy() if is_numeric else column.fillna("").map(str).to_numpy(object)
        taken = {*variables, *table.columns.drop(heading)}
        variables[name := next(name for name in names if name not in taken)] = values
        if heading in units:
            named_units[name] = units[str(heading)]
    if named_units:
        names = ("units" + "_" * number for number in count())
        variables[next(name for name in names if name not in variables)] = named_units
    savemat(file := BytesIO(), variables, oned_as="column", long_field_names=True)
    return file.getvalue()
