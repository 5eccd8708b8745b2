"""Figures and tables of a sweep."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from ..core.group import as_typed, variable_name
from ..core.motion import Floats
from ..experiments.sweeps.summary import statuses
from ..storage.study import arguments_of
from .style import COLOURMAP, colour, label, subplots

MAX_POINTS = 20_000
MAX_PIXELS = 1_000_000
MAX_PANELS = 6


def tables(study: xr.DataTree) -> dict[str, pd.DataFrame]:
    """How the runs ended, and how each result is spread over (a sample of) them."""
    runs = study["runs"].to_dataset()
    counts = pd.DataFrame({"runs": statuses(runs)[0]}).rename_axis("status")
    results = pd.DataFrame(_results(_sample(runs), _inputs(study)))
    if results.empty:
        return {"status": counts}
    spread = results.describe(percentiles=[0.5]).T.rename_axis("result")
    return {"status": counts, "results": spread}


def figures(study: xr.DataTree) -> dict[str, Figure]:
    """Maps of the results over a grid of two values, or else each result against each value."""
    runs, arguments = study["runs"].to_dataset(), arguments_of(study)
    names = _inputs(study)
    shape = [len(levels) for levels in arguments["vary"].values()]
    is_map = arguments["design"] == "grid" and len(shape) == 2 and min(shape) > 1
    is_map &= runs.sizes["run"] <= MAX_PIXELS
    runs = runs if is_map else _sample(runs)
    inputs = {_label(runs[name]): runs[name].to_numpy() for name in names[:MAX_PANELS]}
    results = dict(list(_results(runs, names).items())[:MAX_PANELS])
    if not results:
        return {}
    return (
        {"maps": _maps(inputs, results, shape)}
        if is_map
        else {"scatter": _scatter(inputs, results)}
    )


def _inputs(study: xr.DataTree) -> list[str]:
    runs, varied = study["runs"], arguments_of(study)["vary"]
    names = map(variable_name, varied)
    return [f"initial.{name}" if f"initial.{name}" in runs.variables else name for name in names]


def _sample(runs: xr.Dataset) -> xr.Dataset:
    """At most `MAX_POINTS` runs: at random, since even strides would follow a grid's lines."""
    count = runs.sizes["run"]
    if count <= MAX_POINTS:
        return runs
    return runs.isel(run=np.sort(np.random.default_rng(0).choice(count, MAX_POINTS, replace=False)))


def _results(runs: xr.Dataset, inputs: Sequence[str]) -> dict[str, Floats]:
    """The results that vary, by label: users' outputs and verdicts first."""
    names = [n for n in runs if runs[n].dtype.kind == "f" and n not in inputs]
    results = {}
    for name in sorted(names, key=lambda name: "units" in runs[name].attrs):
        variable = runs[name]
        bodies = variable["body"].to_numpy() if "body" in variable.dims else [""]
        columns = variable.to_numpy().reshape(runs.sizes["run"], -1).T
        for body, values in zip(bodies, columns, strict=True):
            finite = values[np.isfinite(values)]
            if len(finite) and np.ptp(finite) > 1e-12 * np.abs(finite).max():
                results[_label(variable, f"{body}." if body else "")] = values
    return results


def _label(variable: xr.DataArray, prefix: str = "") -> str:
    unit = variable.attrs.get("units")
    return f"{prefix}{as_typed(variable.name)}{f' ({unit})' if unit else ''}"


def _maps(inputs: dict[str, Floats], results: dict[str, Floats], shape: Sequence[int]) -> Figure:
    (across, x), (up, y) = inputs.items()
    x, y = x.reshape(shape)[:, 0], y.reshape(shape)[0]
    order = np.ix_(np.argsort(x), np.argsort(y))
    columns = min(len(results), 3)
    rows = -(-len(results) // columns)
    canvas, panels = subplots(rows, columns, size=(max(6.4, 4.2 * columns), 3.4 * rows))
    for spare in panels[len(results) :]:
        spare.remove()
    for axes, (name, values) in zip(panels, results.items(), strict=False):
        image = values.reshape(shape)[order].T
        mesh = axes.pcolormesh(np.sort(x), np.sort(y), image, cmap=COLOURMAP, rasterized=True)
        canvas.colorbar(mesh, ax=axes, label=label(name))
        axes.set(xlabel=label(across), ylabel=label(up))
    return canvas


def _scatter(inputs: dict[str, Floats], results: dict[str, Floats]) -> Figure:
    size = (max(6.4, 2.8 * len(inputs)), max(4.0, 1.7 * len(results)))
    canvas, panels = subplots(len(results), len(inputs), size=size, sharex="col", sharey="row")
    for axes, ((name, values), (across, x)) in zip(
        panels, product(results.items(), inputs.items()), strict=True
    ):
        area = float(np.clip(3000 / len(x), 1, 16))
        axes.scatter(x, values, area, color=colour(0), linewidths=0, rasterized=True)
        axes.set(xlabel=label(across), ylabel=label(name))
        axes.label_outer()
    return canvas
