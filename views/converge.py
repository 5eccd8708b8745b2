"""The figures and tables of a convergence study."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..solvers.methods.theory import STABLE
from .accuracy import (
    DRIFT,
    about_reference,
    drift_figure,
    error_labels,
    positive,
    quickest,
    runs_table,
    solver_names,
)
from .sections import Section, figure_sections, headed, listed, with_unit
from .style import GREY, colour, label, legend, literal, subplots

AGREEMENT = 0.25
"""An order this near the theory's agrees with it. An adaptive solver is allowed twice as much."""

VERDICTS = {
    "asymptotic": "runs lie on a line",
    "trend": "runs scatter about a line",
    "exact": "exact but for round-off",
    "round-off": "too few runs above round-off",
    "variable": "the solver varies its order",
    "stalled": "the error does not fall",
    "unresolved": "the reference is too uncertain",
    "undetermined": "too few runs gave an error",
    "no events": "",
}

CAPTIONS = {
    "convergence": (
        "Error against step and tolerance",
        "On these logarithmic axes a method of order p falls with the slope p. A grey band covers "
        "the runs through which the order beside it was fitted. Hollow points are at round-off.",
    ),
    "work-precision": (
        "Error against work",
        "The same runs by their cost. At any accuracy, the solver farthest left is the cheapest.",
    ),
    "drift": DRIFT,
    "stability": (
        "Regions of stability",
        "With the step h, a solution of y' = \N{GREEK SMALL LETTER LAMDA}y stays bounded where "
        "h\N{GREEK SMALL LETTER LAMDA} lies in the shaded region.",
    ),
}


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


def findings(study: xr.DataTree) -> list[str]:
    """Each order against the theory's, and which solver is best at which accuracy."""
    orders, runs = tables(study)["orders"], runs_table(study)
    exact = orders["verdict"] == "exact"
    told = [_order_in_words(name, row) for name, row in orders[~exact].iterrows()]
    if exact.any():
        told.append(f"This motion is solved exactly by {listed(orders.index[exact], most=20)}.")
    sentences = [" ".join(told)]
    if timed := [
        f"{row['event_order']:.2f} for {name}"
        + (f" (in theory {row['theory']:g})" if np.isfinite(row["theory"]) else "")
        for name, row in orders.dropna(subset="event_order").iterrows()
    ]:
        sentences.append(f"The times of events converge with order {listed(timed, most=20)}.")
    sentences.append(quickest(runs))
    if len(lost := runs[runs["status"] != "ok"]):
        sentences.append(
            f"{len(lost)} of the {len(runs)} runs diverged or failed, with "
            f"{listed(lost.index.unique())}; no order rests on them."
        )
    return [*sentences, about_reference(study)]


def sections(study: xr.DataTree) -> list[Section]:
    """The orders, the figures, and every run."""
    orders, unit = tables(study)["orders"], study["reference"].attrs["time_unit"]
    worded = orders.round(2).replace({"verdict": VERDICTS, "event_verdict": VERDICTS})
    order_headings = {
        "solver": "solver",
        "theory": "order in theory",
        "order": "order of the states",
        "verdict": "fit of the states",
        "event_order": "order of event times",
        "event_verdict": "fit of event times",
    }
    run_headings = {
        "solver": "solver",
        "step": with_unit("step", unit),
        "rtol": "relative tolerance",
        "status": "result",
        "error": "largest error",
        "event_error": with_unit("error of event times", unit),
        "evaluations": "evaluations of the flow",
        "seconds": "wall time (s)",
        "fitted": "used for the order",
    }
    meaning = (
        "Halving the step of a method of order p divides its error by 2 to the power p. "
        "For an adaptive solver the order is fitted against its mean step."
    )
    every = headed(runs_table(study), run_headings)
    return [
        Section("Orders", meaning, headed(worded, order_headings)),
        *figure_sections(figures(study), CAPTIONS),
        Section("All runs", "Each solver's runs, from coarse to fine.", every),
    ]


def _order_in_words(name: str, row: pd.Series) -> str:
    order, theory, verdict = row["order"], row["theory"], row["verdict"]
    if not np.isfinite(order):
        return f"{name} shows no order: {VERDICTS.get(verdict, verdict)}."
    seen = f"order {order:.2f}" if verdict == "asymptotic" else f"order about {order:.1f}"
    if not np.isfinite(theory):
        return f"{name} converges with {seen}."
    if abs(order - theory) <= AGREEMENT * (1 if verdict == "asymptotic" else 2):
        return f"{name} converges with {seen}, as the theory's {theory:g} predicts."
    side = "below" if order < theory else "above"
    return f"{name} converges with {seen}, {side} the theory's {theory:g}."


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
        axes.margins(y=0.1)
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
