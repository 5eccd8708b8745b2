"""What the views of `compare` and `converge` share: their runs, their reference and their words."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from .sections import amount
from .style import colour, label, legend, literal, subplots

DRIFT = (
    "Drift of invariants",
    "How far each quantity that the exact motion conserves, or loses only to friction and impacts, "
    "strays from the reference's value at the same time.",
)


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
    grid[-1].set_xlabel(time_label(drift))
    legend(canvas)
    return canvas


def error_labels(study: xr.DataTree) -> dict[str, str]:
    """For the errors of states and of events, by the prefix of their variables."""
    unit = study["reference"].attrs["time_unit"]
    return {"": "largest error of a state", "event_": label("error of event time", unit)}


def time_label(series: xr.DataArray | xr.Dataset) -> str:
    return label("time", series["time"].attrs.get("units"))


def positive(values: np.ndarray) -> np.ndarray:
    """`values` with gaps where a logarithmic axis has no place for them."""
    return np.where((values > 0) & (values < 1e100), values, np.nan)


def about_reference(study: xr.DataTree) -> str:
    """What the errors were measured against, and how far that can be trusted."""
    facts = study["reference"].attrs
    words = f"Errors are measured against this reference: {facts['description']}."
    if np.isfinite(facts["error"]):
        words += f" Its own error is estimated at {amount(facts['error'], digits=2)} or less."
    if np.isfinite(facts["parts_at"]):
        words += (
            f" From t = {amount(facts['parts_at'], facts['time_unit'])} on it disagrees with its "
            "check, as happens in chaos, so later errors say nothing about the solvers."
        )
    return f"{words} An error is the largest of any state, each in its own unit."


def best_by_accuracy(runs: pd.DataFrame) -> list[tuple[float, pd.Series]]:
    """From coarse to fine, each error down to which another solver is the quickest, and its run.

    Runs are grouped by the power of ten within which their error lies.
    """
    done = runs[(runs["status"] == "ok") & np.isfinite(runs["error"])].reset_index()
    bounds = 10.0 ** np.ceil(np.log10(done["error"].clip(lower=1e-15)))
    found: list[tuple[float, pd.Series]] = []
    for bound in sorted(set(bounds), reverse=True):
        best = done.loc[done.loc[bounds <= bound, "seconds"].idxmin()]
        if found and found[-1][1]["solver"] == best["solver"]:
            found.pop()
        found.append((bound, best))
    return found


def quickest(runs: pd.DataFrame) -> str:
    """Which solver is best at which accuracy, in a sentence."""
    best = best_by_accuracy(runs)
    if not best:
        return "No run reached the end, so no solver can be recommended."
    (bound, run), *finer = best
    reached = f"an error of {amount(bound)} ({amount(run['seconds'], 's', 2)})"
    if not finer:
        return f"At every accuracy the quickest solver is {run['solver']}, down to {reached}."
    steps = (
        f"{run['solver']} down to {amount(bound)} ({amount(run['seconds'], 's', 2)})"
        for bound, run in finer
    )
    return (
        f"The quickest solver is {run['solver']} as long as {reached} is good enough. "
        f"Below that it is {', then '.join(steps)}."
    )
