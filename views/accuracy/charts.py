"""Figures with a line for each solver."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from ..style import GREY, PALE, label, legend, literal, pen, subplots
from .tables import WEIGHTED, is_weighted, measure, reference_error, runs_table, solver_names

DRIFT = (
    "Drift of invariants",
    "How far each quantity that the exact motion conserves, or loses only to friction and impacts, "
    "strays from the reference's value, at the solver's own steps.",
)

COSTS = {"evaluations": "evaluations of the flow", "seconds": "wall time (s)"}


def line(number: int) -> dict[str, Any]:
    """The style of a solver's line over time, with a few markers, staggered."""
    return pen(number) | {"markevery": (0.02 * (number % 12), 0.25), "linewidth": 1.0}


def drift_figure(drift: xr.DataArray, labels: Mapping[int, str]) -> Figure:
    """Each invariant's departure from the reference's; `labels` names the runs by their pen."""
    count = drift.sizes["invariant"]
    canvas, grid = subplots(count, sharex=True, size=(7.0, 2.2 + 2.2 * count))
    for axes, name in zip(grid, drift["invariant"].values, strict=True):
        for (number, text), series in zip(labels.items(), drift.sel(invariant=name), strict=True):
            size = np.abs(series.values)
            if np.isfinite(size).any():
                shown = literal(text if np.nanmax(size) else f"{text}: none")
                axes.plot(*drawable(drift["time"].values, size), label=shown, **line(number))
        unit = drift["unit"].sel(invariant=name).item() if "unit" in drift.coords else ""
        axes.set(yscale="log", ylabel=label(f"|drift of {name}|", unit))
        leave_out_dips(axes)
    grid[-1].set_xlabel(time_label(drift))
    legend(canvas)
    return canvas


def leave_out_dips(axes: Axes) -> None:
    """An error is all but zero at the start and where it changes sign, which would waste room."""
    lines = [np.asarray(each.get_ydata()) for each in axes.lines]
    if lows := [np.quantile(values, 0.05) for values in lines if len(values)]:
        top = max(values.max() for values in lines if len(values))
        axes.set_ylim(min(lows) / 10, 5 * top)


def error_labels(study: xr.DataTree, *, weighted: bool = True) -> dict[str, str]:
    """For the errors of states and of events, by the prefix of their variables."""
    given = study["states"]["unit"].to_numpy().tolist() if "states" in study.children else []
    units = ", ".join(filter(None, dict.fromkeys(given)))
    largest = label("largest error of a state", units)
    return {
        "": WEIGHTED if weighted and is_weighted(study) else largest,
        "event_": label("error of event time", study["reference"].attrs["time_unit"]),
    }


def time_label(series: xr.DataArray | xr.Dataset) -> str:
    return label("time", series["time"].attrs.get("units"))


def positive(values: np.ndarray) -> np.ndarray:
    """`values` with gaps where a logarithmic axis has no place for them."""
    return np.where((values > 0) & (values < 1e100), values, np.nan)


def drawable(times: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points that a logarithmic axis has a place for."""
    kept = np.isfinite(positive(values))
    return times[kept], values[kept]


def by_solver(study: xr.DataTree) -> Iterator[tuple[int, str, pd.DataFrame]]:
    """Each solver's number, its name and its runs."""
    runs = runs_table(study).reset_index()
    for number, name in enumerate(solver_names(study["runs"])):
        yield number, name, runs[runs["solver"] == name]


def draw_errors(
    axes: Axes, study: xr.DataTree, column: str, prefix: str = "", notes: Mapping[str, str] = {}
) -> None:
    """Every run's error against a `column` of the runs. `notes` follow the solvers' names."""
    for number, name, runs in by_solver(study):
        if (runs[column] > 0).any():
            _series(axes, runs, column, prefix, pen(number), literal(name + notes.get(name, "")))
    axes.set(xscale="log", yscale="log")
    axes.margins(y=0.08)
    left, right = axes.get_xlim()
    if right < 100 * left:  # matplotlib would label every minor tick, one over the other
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    error = study["reference"].attrs["event_error"] if prefix else reference_error(study)
    draw_reference_error(axes, error)


def draw_reference_error(axes: Axes, error: float) -> None:
    """The level below which errors say nothing, if there is one and the runs come near it."""
    if error > axes.get_ylim()[0] / 10:
        axes.axhline(error, color=PALE, linewidth=3, zorder=1, label="reference's error")


def _series(
    axes: Axes, runs: pd.DataFrame, column: str, prefix: str, style: dict[str, Any], name: str
) -> None:
    x, error = positive(runs[column].to_numpy()), runs[measure(prefix)].to_numpy()
    floor = runs[f"{prefix}floor"].to_numpy() if "floor" in runs else np.zeros(len(runs))
    y = positive(np.where(error == 0, floor.min() / 1000, error))  # zero has no place on the axis
    axes.plot(x, y, label=name, **style)
    marks: dict[str, Any] = style | {"linestyle": ""}
    if (low := (error <= floor) & (y > 0)).any():
        axes.plot(x[low], y[low], mfc="white", **marks)
        hollow = "at round-off, or near the reference's error"
        axes.plot([], [], "o", color=GREY, mfc="white", markersize=5, label=hollow)
    if (strays := (runs["departure"] != "").to_numpy() & (y > 0)).any():
        ring: dict[str, Any] = {"color": GREY, "mfc": "none", "markersize": 10}
        axes.plot(x[strays], y[strays], "o", label="other events", **ring)
    if len(lost := x[(runs["status"] != "ok").to_numpy()]):
        top: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "clip_on": False}
        axes.plot(lost, np.ones_like(lost), "x", color=style["color"], in_layout=False, **top)
        axes.plot([], [], "x", color=GREY, label="diverged or failed")
