"""The figures and tables of a comparison of solvers."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from ..core.scene import Drawing
from .scene import draw_paths
from .style import colour, label, literal, subplots

MAX_STATES = 6


def figures(study: xr.DataTree) -> dict[str, Figure]:
    """The paths, or for lack of a scene the states; then the errors, and any drift."""
    names = solver_names(study["runs"])
    drawn = {"paths": _paths(study) if "drawings" in study.children else _states(study)}
    drawn["errors"] = _errors(study, names)
    if "drift" in study.children:
        drawn["drift"] = drift_figure(study["drift"].to_dataset()["drift"], dict(enumerate(names)))
    return drawn


def tables(study: xr.DataTree) -> dict[str, pd.DataFrame]:
    """A row for each solver."""
    return {"runs": runs_table(study)}


def drawings(study: xr.DataTree) -> dict[str, Drawing]:
    """The scene as each solver moved it, for the picture of the paths and for a replay."""
    names = solver_names(study["runs"])
    nodes = study["drawings"].children if "drawings" in study.children else {}
    return {names[int(i)]: Drawing.from_groups(nodes[i].children) for i in sorted(nodes, key=int)}


def solver_names(group: xr.DataTree | xr.DataArray) -> list[str]:
    """The solvers in the order of their colours, from a group with a row for each."""
    return list(group.to_dataset()["solver"].to_numpy().tolist())


def runs_table(study: xr.DataTree) -> pd.DataFrame:
    """The ``runs`` of `compare` or `converge`, with a column for each invariant's drift."""
    runs = study["runs"].to_dataset()
    table = runs.drop_dims("invariant", errors="ignore").to_dataframe()
    table = table.reset_index(drop="solver" not in runs.dims).set_index("solver")
    for name in runs["invariant"].values if "drift" in runs else ():
        table[f"drift of {name}"] = runs["drift"].sel(invariant=name).values
    return table


def drift_figure(drift: xr.DataArray, labels: dict[int, str]) -> Figure:
    """Each invariant's departure from the reference's; `labels` names the runs by colour."""
    canvas, grid = subplots(drift.sizes["invariant"], sharex=True)
    for axes, name in zip(grid, drift["invariant"].values, strict=True):
        for (number, text), series in zip(labels.items(), drift.sel(invariant=name), strict=True):
            size = np.abs(series.values)
            if np.isfinite(size).any():
                shown = literal(text if np.nanmax(size) else f"{text}: none")
                axes.plot(drift["time"], positive(size), color=colour(number), label=shown)
        axes.set(yscale="log", ylabel=literal(f"|drift of {name}|"))
    grid[-1].set_xlabel(_time_label(drift))
    legend(canvas)
    return canvas


def legend(canvas: Figure) -> None:
    """One legend below the figure, with each label of its axes once."""
    entries = {
        text: handle
        for axes in canvas.axes
        for handle, text in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if entries:
        columns = max(1, int(11 * canvas.get_figwidth()) // (8 + max(map(len, entries))))
        options: dict[str, Any] = {"loc": "outside lower center", "frameon": False, "fontsize": 9}
        canvas.legend(entries.values(), entries, ncols=columns, **options)


def _paths(study: xr.DataTree) -> Figure:
    canvas, (axes,) = subplots(size=(8.0, 5.0))
    draw_paths(axes, drawings(study))
    legend(canvas)
    return canvas


def _states(study: xr.DataTree) -> Figure:
    """The first states; a system of several bodies shows those of the first."""
    trajectory = study["trajectory"].to_dataset().isel(body=0, missing_dims="ignore")
    shown = list(trajectory.data_vars)[:MAX_STATES]
    canvas, grid = subplots(len(shown), sharex=True, size=(6.4, 1.6 + 1.3 * len(shown)))
    statuses = study["runs"].to_dataset()["status"].values
    for axes, name in zip(grid, shown, strict=True):
        for number, series in enumerate(trajectory[name]):
            if statuses[number] in ("ok", "failed"):
                style: dict[str, Any] = {
                    "color": colour(number),
                    "linewidth": max(1.0, 2.6 - 0.7 * number),
                }
                axes.plot(series["time"], series, label=literal(series["solver"].item()), **style)
        axes.set_ylabel(label(name, trajectory[name].attrs.get("units")))
    grid[-1].set_xlabel(_time_label(trajectory))
    legend(canvas)
    return canvas


def _errors(study: xr.DataTree, names: list[str]) -> Figure:
    errors, events = study["errors"].to_dataset()["error"], study["events"].to_dataset()
    canvas, grid = subplots(2 if events.sizes["event"] else 1, sharex=True)
    for number, name in enumerate(names):
        style: dict[str, Any] = {"color": colour(number), "label": literal(name)}
        grid[0].plot(errors["time"], positive(errors.values[number]), **style)
        own = events["run"].values == number
        for axes in grid[1:]:
            late = positive(np.abs(events["error"].values[own]))
            axes.plot(events["time"].values[own], late, "o", ms=max(2.5, 6 - 1.5 * number), **style)
    for axes, title in zip(grid, error_labels(study).values(), strict=False):
        axes.set(yscale="log", ylabel=title)
    grid[-1].set_xlabel(_time_label(errors))
    legend(canvas)
    return canvas


def error_labels(study: xr.DataTree) -> dict[str, str]:
    """For the errors of states and of events, by the prefix of their variables."""
    unit = study["reference"].attrs["time_unit"]
    return {"": "largest error of a state", "event_": label("error of event time", unit)}


def _time_label(series: xr.DataArray | xr.Dataset) -> str:
    return label("time", series["time"].attrs.get("units"))


def positive(values: np.ndarray) -> np.ndarray:
    """`values` with gaps where a logarithmic axis has no place for them."""
    return np.where((values > 0) & (values < 1e100), values, np.nan)
