"""The figures, tables and findings of a comparison of solvers."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from ..core.scene import Drawing
from ..experiments.accuracy.trial import OWN_REFERENCE
from . import steps
from .accuracy.charts import (
    DRIFT,
    draw_reference_error,
    drawable,
    drift_figure,
    error_labels,
    leave_out_dips,
    line,
    time_label,
)
from .accuracy.tables import (
    WORK,
    about_evaluations,
    drift_headings,
    error_headings,
    is_weighted,
    least_error,
    quickest_runs,
    quickest_section,
    runs_table,
    setting_headings,
    solver_names,
    states_section,
)
from .accuracy.words import (
    about_errors,
    about_events,
    about_reference,
    count,
    error_of,
    largest_error,
    of_run,
    quickest,
)
from .finding import Finding
from .motion.scenes import scenes
from .motion.take import Distance, Events, Take, changing
from .overlay import solver_label
from .scene import paint_still, still
from .sections import Section, amount, figure_sections, headed, with_unit
from .style import PALE, label, legend, literal, panels, pen, subplots

MAX_STATES = 6
MAX_LISTED = 4
MAX_OVERLAID = 3
"""More runs than this get a panel each."""

CAPTIONS = {
    "paths": (
        "The motion by each solver",
        "Where a solver agrees with the reference, their lines lie on each other.",
    ),
    "states": (
        "The states over time",
        "Where a solver agrees with the reference, its line lies on the broad one.",
    ),
    "errors": (
        "Errors",
        "The largest error of any state since the point before, also between steps, and the error "
        "of each event's time if there are any. An error of exactly zero has no place on the axis.",
    ),
    "steps": steps.CAPTION,
    "drift": DRIFT,
}


def figures(study: xr.DataTree) -> dict[str, Figure]:
    """The paths, or for lack of a scene the states; then the errors, the steps, and any drift.

    A single body with few states has both, since a path hides a motion to and fro.
    """
    names = solver_names(study["runs"])
    shown = takes(study) if "drawings" in study.children else []
    drawn = {"paths": _paths(study, shown) if shown else _states(study)}
    if shown and len(shown[0].bodies) == 1 and len(study["trajectory"].data_vars) <= MAX_STATES:
        drawn["states"] = _states(study)
    drawn["errors"] = _errors(study, names)
    if "steps" in study.children:
        taken = study["steps"].to_dataset()
        own = {name: taken.isel(step=taken["run"] == n) for n, name in enumerate(names)}
        drawn["steps"] = steps.steps_figure(own, study["reference"]["time"].values)
    if "drift" in study.children:
        drawn["drift"] = drift_figure(study["drift"].to_dataset()["drift"], dict(enumerate(names)))
    return drawn


def tables(study: xr.DataTree) -> dict[str, pd.DataFrame]:
    """A row for each solver."""
    return {"runs": runs_table(study)}


def findings(study: xr.DataTree) -> list[Finding]:
    """Each solver's error, which is the quickest at which accuracy, and which lost the motion."""
    basis = *about_events(study), *about_reference(study)
    found = [*_ranking(study), *about_errors(study), quickest(study), *_outcomes(study), *basis]
    return sorted(found, key=lambda finding: finding.topic != "unresolved")


def sections(study: xr.DataTree) -> list[Section]:
    """The accuracy and the work of each solver, then the figures."""
    runs, unit = runs_table(study), study["reference"].attrs["time_unit"]
    accuracy = {
        "solver": "solver",
        "status": "result",
        **error_headings(runs_table(study)),
        "event_error": with_unit("largest error of an event's time", unit),
        "event_count": "events",
        "sequence_agrees": "same events",
        **drift_headings(study),
    }
    if not (study["reference"]["name"].size or runs["event_count"].any()):
        del accuracy["sequence_agrees"]
    measured = f"{about_errors(study)[0]} Each is in its state's own unit."
    work = {**setting_headings(unit), "atol": "absolute tolerance", **WORK}
    least = amount(least_error(study), digits=2)
    timing = "The setting of each solver, and what its run cost." + about_evaluations(study)
    return [
        Section("Accuracy", measured, headed(runs, accuracy)),
        *states_section(study, by_solver=True),
        Section("Work", timing, headed(runs, work)),
        quickest_section(quickest_runs(study), {"solver": "solver"}, least),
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


def _ranking(study: xr.DataTree) -> Iterator[Finding]:
    runs, unit = runs_table(study).reset_index(), study["reference"].attrs["time_unit"]
    clauses = []
    for place in runs["error"].dropna().sort_values().index:
        if np.isfinite(runs["step"][place]):
            name, setting = "step", of_run(study, "step", place, unit=unit)
        else:
            name, setting = "tolerance", of_run(study, "rtol", place)
        words = f"{{error}} for {{solver}} at a {name} of {{setting}}"
        error, solver = error_of(study, place), runs["solver"][place]
        clauses.append(Finding(words, error=error, solver=solver, setting=setting))
    largest = largest_error(study) + " of any state"
    if len(clauses) > MAX_LISTED:
        words = largest + " ranges from {least} to {most}."
        yield Finding(words, "error", see="Accuracy", least=clauses[0], most=clauses[-1])
    elif clauses:
        words = largest + " is {errors}."
        yield Finding(words, "error", see="Accuracy", errors=clauses)
    if is_weighted(study):
        order = runs["weighted_error"].dropna().sort_values().index
        words = "From the least weighted error to the largest, the solvers are {solvers}."
        yield Finding(words, "weighted", see="Accuracy", solvers=list(runs["solver"][order]))


def _outcomes(study: xr.DataTree) -> Iterator[Finding]:
    runs, names = runs_table(study), study["reference"]["name"]
    if names.size and (same := list(runs.index[runs["sequence_agrees"].astype(bool)])):
        noun = "event" if names.size == 1 else "events"
        words = f"The reference has {{count}} {noun}, found in order by {{solvers}}."
        if (runs.loc[same, "event_count"] != names.size).any():
            words += " The counts differ only at the very end of the run or of an accumulation."
        events = count(np.ones(names.size), "reference/name")
        yield Finding(words, "events", see="Accuracy", count=events, solvers=same)
    for solver, run in runs.iterrows():
        facts = {"solver": solver, **run[["status", "message", "departure"]]}
        if run["status"] != "ok":
            yield Finding("{solver} gave no result ({status}): {message}", "lost", **facts)
        elif not run["sequence_agrees"]:
            yield Finding("With {solver} the events differ: {departure}.", "other events", **facts)
        elif run["message"] and not run["message"].startswith(OWN_REFERENCE):
            yield Finding("With {solver} {message}", "ending", **facts)


def _paths(study: xr.DataTree, shown: list[Take]) -> Figure:
    reference = []
    if node := study["drawings"].children.get("reference"):
        drawing = Drawing.from_groups(node.children)
        reference = [replace(shown[0], label="the reference", drawing=drawing)]
    if len(shown) <= MAX_OVERLAID:
        return still(scenes([*shown, *reference])[:1], 8.0)
    canvas, grid = panels(len(shown), 3, (3.1, 2.4))
    for axes, take in zip(grid, shown, strict=True):
        paint_still(axes, scenes([replace(take, label="the solver"), *reference])[0])
        axes.set_title(literal(take.label), size=9)
    legend(canvas)
    return canvas


def _states(study: xr.DataTree) -> Figure:
    """The first states; a system of several bodies shows those of the first."""
    trajectory, reference = (
        study[name].to_dataset().isel(body=0, missing_dims="ignore")
        for name in ("trajectory", "reference_trajectory")
    )
    shown, times = list(trajectory.data_vars)[:MAX_STATES], trajectory["time"].values
    canvas, grid = subplots(len(shown), sharex=True, size=(7.0, 2.2 + 1.5 * len(shown)))
    statuses = study["runs"]["status"].to_numpy()
    for axes, name in zip(grid, shown, strict=True):
        axes.plot(times, reference[name], color=PALE, linewidth=6, label="the reference")
        for number, series in enumerate(trajectory[name]):
            if statuses[number] in ("ok", "failed"):
                axes.plot(times, series, label=literal(series["solver"].item()), **line(number))
        axes.set_ylabel(label(name, trajectory[name].attrs.get("units")))
    grid[-1].set_xlabel(time_label(trajectory))
    legend(canvas)
    return canvas


def _errors(study: xr.DataTree, names: list[str]) -> Figure:
    errors, events = study["errors"].to_dataset()["error"], study["events"].to_dataset()
    rows = 2 if events.sizes["event"] else 1
    canvas, grid = subplots(rows, sharex=True, size=(7.0, 2.0 + 2.4 * rows))
    for number, name in enumerate(names):
        points = drawable(errors["time"].values, errors.values[number])
        grid[0].plot(*points, label=literal(name), **line(number))
        own = events["run"].values == number
        for axes in grid[1:]:
            points = drawable(events["time"].values[own], np.abs(events["error"].values[own]))
            axes.plot(*points, **pen(number))[0].set_linestyle("")
    for axes, (prefix, title) in zip(
        grid, error_labels(study, weighted=False).items(), strict=False
    ):
        axes.set(yscale="log", ylabel=title)
        if not prefix:
            leave_out_dips(axes)
        draw_reference_error(axes, study["reference"].attrs[f"{prefix}error"])
    grid[-1].set_xlabel(time_label(errors))
    legend(canvas)
    return canvas
