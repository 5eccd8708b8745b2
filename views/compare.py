"""The figures and tables of a comparison of solvers."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from ..core.scene import Drawing
from .accuracy import (
    DRIFT,
    about_reference,
    drift_figure,
    error_labels,
    positive,
    quickest,
    runs_table,
    solver_names,
    time_label,
)
from .motion.scenes import scenes
from .motion.take import Distance, Events, Take, changing
from .overlay import solver_label
from .scene import still
from .sections import Section, amount, figure_sections, headed, listed, with_unit
from .style import colour, counted, label, legend, literal, subplots

MAX_STATES = 6

CAPTIONS = {
    "paths": (
        "The motion by each solver",
        "Each solver has a colour. Where they agree, the thinner lines lie on the thicker.",
    ),
    "errors": (
        "Errors",
        "The largest error of any state at each time and, if there are events, the error of each "
        "event's time. An error of exactly zero has no place on the logarithmic axis.",
    ),
    "drift": DRIFT,
}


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


def findings(study: xr.DataTree) -> list[str]:
    """Which solver is best at which accuracy, and which lost the motion."""
    runs, unit = runs_table(study), study["reference"].attrs["time_unit"]
    done = runs[(runs["status"] == "ok") & np.isfinite(runs["error"])].sort_values("error")
    errors = [
        f"{amount(run['error'], digits=2)} for {name}"
        + (f" at a step of {amount(run['step'], unit)}" if np.isfinite(run["step"]) else "")
        for name, run in done.iterrows()
    ]
    ranking = f"The largest error over the run is {listed(errors, most=20)}. " if errors else ""
    sentences = [ranking + quickest(runs)]
    same = done.index[done["sequence_agrees"].astype(bool)]
    if (count := study["reference"].sizes["event"]) and len(same):
        events = counted(count, "event")
        sentences.append(f"The reference has {events}, found in order by {listed(same, most=20)}.")
    for name, run in runs.iterrows():
        if run["status"] != "ok":
            sentences.append(f"{name} gave no result ({run['status']}): {run['message']}")
        elif not run["sequence_agrees"]:
            sentences.append(f"With {name} the events differ: {run['departure']}.")
    return [*sentences, about_reference(study)]


def sections(study: xr.DataTree) -> list[Section]:
    """The accuracy and the work of each solver, then the figures."""
    runs, unit = runs_table(study), study["reference"].attrs["time_unit"]
    accuracy = {
        "solver": "solver",
        "status": "result",
        "error": "largest error",
        "final_error": "error at the end",
        "event_error": with_unit("largest error of an event's time", unit),
        "sequence_agrees": "same events",
        **{name: f"largest {name}" for name in runs if name.startswith("drift of")},
    }
    work = {
        "solver": "solver",
        "step": with_unit("step", unit),
        "rtol": "relative tolerance",
        "atol": "absolute tolerance",
        "steps": "steps",
        "evaluations": "evaluations of the flow",
        "seconds": "wall time (s)",
    }
    timing = "Each solver ran once, so its time is rough. An evaluation of event is a whole series."
    return [
        Section("Accuracy", "Each run against the reference.", headed(runs, accuracy)),
        Section("Work", timing, headed(runs, work)),
        *figure_sections(figures(study), CAPTIONS),
    ]


def takes(study: xr.DataTree) -> list[Take]:
    """The runs that reached their end or failed on the way, as a replay shows them."""
    runs, events = runs_table(study), study["events"].to_dataset()
    trajectory, unit = study["trajectory"].to_dataset(), study["reference"].attrs["time_unit"]
    reference = study["reference_trajectory"].to_dataset()
    bodies = tuple(trajectory["body"].values.tolist()) if "body" in trajectory.dims else ("",)
    found = []
    for number, (name, run) in enumerate(runs.iterrows()):
        if run["status"] not in ("ok", "failed"):
            continue
        states, own = trajectory.isel(solver=number, drop=True), events["run"].values == number
        states = states.sortby("time")
        times = states["time"].values
        node = study["drawings"].get(str(number)) if "drawings" in study.children else None
        drawing = Drawing(times, (), {}) if node is None else Drawing.from_groups(node.children)
        first = states.isel(body=0, missing_dims="ignore").data_vars
        names = [with_unit(str(key), first[key].attrs.get("units")) for key in first]
        columns = [np.interp(drawing.times, times, values) for values in first.values()]
        sequence = zip(events["name"].values[own], events["bodies"].values[own], strict=True)
        found.append(
            Take(
                solver_label(name, run["step"], run["rtol"], unit),
                drawing,
                bodies,
                unit,
                Events.of(events["time"].values[own], sequence, bodies),
                changing(names, np.column_stack(columns)),
                distance=Distance.between(states, reference, "the reference"),
                backwards=bool(reference["time"][0] > reference["time"][-1]),
            )
        )
    return found


def _paths(study: xr.DataTree) -> Figure:
    return still(scenes(takes(study))[:1], 8.0)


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
    grid[-1].set_xlabel(time_label(trajectory))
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
    grid[-1].set_xlabel(time_label(errors))
    legend(canvas)
    return canvas
