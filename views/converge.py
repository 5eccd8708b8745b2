"""The figures and tables of a convergence study."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..solvers.methods.theory import STABLE
from .compare import drift_figure, error_labels, legend, positive, runs_table, solver_names
from .style import GREY, colour, label, literal, subplots


def figures(study: xr.DataTree) -> dict[str, Figure]:
    """Errors against step and tolerance, and against work; drift; regions of stability."""
    runs = runs_table(study)
    controls = [name for name in ("step", "rtol") if runs[name].notna().any()]
    drawn = {"convergence": _errors(study, controls)}
    drawn["work-precision"] = _errors(study, ["evaluations", "seconds"])
    if "drift" in study.children and (runs["status"] == "ok").any():
        drawn["drift"] = _drift(study)
    if "stability" in study.children:
        drawn["stability"] = _stability(study)
    return drawn


def tables(study: xr.DataTree) -> dict[str, pd.DataFrame]:
    """A row for each solver, and one for each run."""
    return {"orders": study["orders"].to_dataset().to_dataframe(), "runs": runs_table(study)}


def _by_solver(study: xr.DataTree) -> Iterator[tuple[int, str, pd.DataFrame]]:
    runs = runs_table(study).reset_index()
    for number, name in enumerate(solver_names(study["orders"])):
        yield number, name, runs[runs["solver"] == name]


def _errors(study: xr.DataTree, across: list[str]) -> Figure:
    up, unit = error_labels(study), study["reference"].attrs["time_unit"]
    below = {"step": label("step", unit), "seconds": "wall time (s)"}
    prefixes = list(up)[: 2 if study["reference"].sizes["event"] else 1]
    size = (max(6.4, 4.4 * len(across)), 1.2 + 3.0 * len(prefixes))
    canvas, grid = subplots(len(prefixes), len(across), size=size, sharex="col", sharey="row")
    places = [(prefix, column) for prefix in prefixes for column in across]
    solvers, orders = list(_by_solver(study)), study["orders"].to_dataset()
    for axes, (prefix, column) in zip(grid, places, strict=True):
        for number, name, runs in solvers:
            if (runs[column] > 0).any():
                _series(axes, runs, column, prefix, colour(number), literal(name))
                if column == "step":
                    _slope(axes, runs, prefix, orders[f"{prefix}order"][number].item())
        axes.set(xscale="log", yscale="log", xlabel=below.get(column, column), ylabel=up[prefix])
        axes.label_outer()
    grid[0].plot([], [], "o", color=GREY, mfc="white", label="at round-off")
    if (study["runs"].to_dataset()["status"] != "ok").any():
        grid[0].plot([], [], "x", color=GREY, label="diverged or failed")
    legend(canvas)
    return canvas


def _series(
    axes: Axes, runs: pd.DataFrame, column: str, prefix: str, shade: str, name: str
) -> None:
    x, error = positive(runs[column].to_numpy()), runs[f"{prefix}error"].to_numpy()
    floor = runs[f"{prefix}floor"].to_numpy()
    y = np.where(error == 0, floor.min() / 1000, error)  # zero has no place on the axis
    axes.plot(x, y, "o-", color=shade, markersize=4, linewidth=1.2, label=name)
    axes.plot(x[error <= floor], y[error <= floor], "o", color=shade, mfc="white", markersize=4)
    lost = x[(runs["status"] != "ok").to_numpy()]
    at_top: dict[str, Any] = {
        "transform": axes.get_xaxis_transform(),
        "clip_on": False,
        "in_layout": False,
    }
    axes.plot(lost, np.ones_like(lost), "x", color=shade, **at_top)


def _slope(axes: Axes, runs: pd.DataFrame, prefix: str, order: float) -> None:
    """A band along the runs that were fitted, with the order beside it."""
    if np.isfinite(order):
        x, y = runs.loc[runs[f"{prefix}fitted"], ["step", f"{prefix}error"]].to_numpy().T
        axes.plot(x, y, color=GREY, alpha=0.3, linewidth=7, zorder=1)
        axes.annotate(f"{order:.2f}", (x[-1], y[-1]), (6, -10), textcoords="offset points", size=9)


def _drift(study: xr.DataTree) -> Figure:
    """One run of each solver: at a common step, or at a middling tolerance."""
    done = {number: (name, r[r["status"] == "ok"]) for number, name, r in _by_solver(study)}
    done = {number: entry for number, entry in done.items() if len(entry[1])}
    steps = [runs["step"].dropna() for _, runs in done.values()]
    common = max((own.iloc[len(own) // 2] for own in steps if len(own)), default=np.nan)
    rows, labels = [], {}
    for number, (name, runs) in done.items():
        control, wanted = ("step", common) if runs["step"].notna().any() else ("rtol", 1e-6)
        rows.append(np.log(runs[control] / wanted).abs().idxmin())
        labels[number] = f"{name}, {control} {runs.at[rows[-1], control]:.3g}"
    return drift_figure(study["drift"].to_dataset()["drift"].isel(run=rows), labels)


def _stability(study: xr.DataTree) -> Figure:
    growth = study["stability"].to_dataset()["growth"]
    names = solver_names(study["orders"])
    rows = -(-len(growth) // 4)
    columns = -(-len(growth) // rows)
    canvas, grid = subplots(rows, columns, size=(max(4.0, 2.5 * columns), 0.7 + 2.5 * rows))
    for axes, region in zip(grid, growth, strict=False):
        name = region["solver"].item()
        field = (region["re"], region["im"], region)
        shade = colour(names.index(name))
        axes.contourf(*field, levels=[-1, STABLE], colors=[shade], alpha=0.3)
        axes.contour(*field, levels=[STABLE], colors=[shade], linewidths=1.2)
        for line in (axes.axhline, axes.axvline):
            line(0, color=GREY, linewidth=0.7)
        axes.set_aspect("equal")
        axes.set_title(literal(name), size=10)
    for axes in grid[len(growth) :]:
        axes.remove()
    canvas.supxlabel(r"Re $h\lambda$ (stable where shaded)", size=10)
    canvas.supylabel(r"Im $h\lambda$", size=10)
    return canvas
