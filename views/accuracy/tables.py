"""The runs of a study as tables."""

import json
from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr

from ...experiments.accuracy.trial import ERRORS
from ...solvers.registry import EVENT
from ...storage.record import settings_of
from ..sections import Section, headed, with_unit

QUICKEST = "The quickest run for each accuracy"

ACCIDENT = 10
"""A run is accurate by accident if a finer one of its solver errs over so many times as much."""

LEAST_FALL = 1.1
"""Mean steps within this factor of each other are too alike for a slope."""

ERROR = {"error": "largest error", "unit": "unit", "state": "in the state"}

WEIGHTED = "weighted error"

FIT = {"floor": "noise level", "slope": "slope", "fitted": "used for the order"}

WORK = {
    "steps": "steps",
    "rejected": "rejected steps",
    "evaluations": "evaluations of the flow",
    "jacobians": "Jacobians",
    "factorisations": "factorisations",
    "seconds": "wall time (s)",
}


def solver_names(group: xr.DataTree | xr.DataArray) -> list[str]:
    """The solvers in the order of their colours, from a group with a row for each."""
    return list(dict.fromkeys(group["solver"].to_numpy().tolist()))


def where_measured(study: xr.DataTree) -> str:
    """Such as ``at the end``. Files that do not say hold errors of the dense output."""
    return ERRORS[json.loads(study.attrs["arguments"]).get("error", "dense")]


def about_evaluations(study: xr.DataTree) -> str:
    """A sentence to follow a caption, if the counts of evaluations are not all alike in kind."""
    used = EVENT in solver_names(study["runs"])
    return f" One evaluation by {EVENT} is a whole Taylor series." * used


def acts_late(study: xr.DataTree, solver: str) -> bool:
    """Whether a solver handled events or switches only at the ends of its steps."""
    runs = runs_table(study).loc[[solver]]
    late = settings_of(study.attrs).events == "step-end"
    met = (runs["event_count"] > 0) | bool(study["reference"].attrs.get("switches"))
    return late and bool((runs["step"].notna() & met).any())


def runs_table(study: xr.DataTree) -> pd.DataFrame:
    """The ``runs``, with the `state` and `unit` of each error, and each invariant's drift."""
    runs = study["runs"].to_dataset()
    table = runs.drop_dims("invariant", errors="ignore").to_dataframe()
    table = table.reset_index(drop="solver" not in runs.dims).set_index("solver")
    table["state"] = table["unit"] = ""
    table["weighted_error"] = table.get("weighted_error", table["error"])  # older files lack it
    if "states" in study.children:
        states = study["states"].to_dataset()
        worst = states["error"].fillna(0).argmax("state").to_numpy()
        for name in ("state", "unit"):
            table[name] = np.where(table["error"].notna(), states[name].to_numpy()[worst], "")
    for name in runs["invariant"].values if "drift" in runs else ():
        table[f"drift of {name}"] = runs["drift"].sel(invariant=name).values
    return table


def measure(prefix: str) -> str:
    """The column in which runs are fitted and compared. The `prefix` ``event_`` is for events."""
    return f"{prefix or 'weighted_'}error"


def is_weighted(study: xr.DataTree) -> bool:
    """Whether the weights make any run's error differ from its largest."""
    runs = study["runs"]
    return "weighted_error" in runs and bool((runs["weighted_error"] > runs["error"]).any())


def error_headings(runs: pd.DataFrame) -> dict[str, str]:
    """For the columns of the largest error, and of the weighted one if it differs."""
    differs = (runs["weighted_error"] > runs["error"]).any()
    return ERROR | ({"weighted_error": WEIGHTED} if differs else {})


def reference_error(study: xr.DataTree) -> float:
    """In the norm in which the runs are compared."""
    if not is_weighted(study):
        return float(study["reference"].attrs["error"])
    return float((study["states"]["weight"] * study["states"]["reference_error"]).max())


def sloped_runs(study: xr.DataTree) -> pd.DataFrame:
    """The runs of a convergence study as its report lists them. Findings take their slopes here.

    A slope is from the solver's last run before whose error is above round-off. No run counts as
    fitted where the fit gave no order.
    """
    runs, orders = runs_table(study).reset_index(), study["orders"].to_dataset().to_dataframe()
    sizes = runs["step"].fillna(runs.get("mean_step", np.nan))  # older files hold no mean step
    for prefix in ("", "event_"):
        errors = runs[measure(prefix)]
        real = (errors > runs[f"{prefix}floor"]) & (sizes > 0)
        rise, span = (np.log(own[real]).groupby(runs["solver"]).diff() for own in (errors, sizes))
        # A mean step that barely moves gives no slope, unless the order rests on it.
        told = runs["step"].notna() | runs[f"{prefix}fitted"] | (span.abs() > np.log(LEAST_FALL))
        runs[f"{prefix}slope"] = rise / span.where(told & (span != 0))
        runs[f"{prefix}fitted"] &= runs["solver"].map(orders[f"{prefix}order"].notna())
    runs = runs.assign(mean_step=sizes.where(runs["step"].isna()), status=outcomes(runs))
    return runs.set_index("solver")


def outcomes(runs: pd.DataFrame) -> pd.Series:
    """The status of each run, or the budget that it used up."""
    budget = runs["message"].str.extract(r"budget .* raise solver\.(max_\w+)", expand=False)
    spent = (runs["status"] == "failed") & budget.notna()
    return runs["status"].mask(spent, "used up " + budget.fillna(""))


def least_error(study: xr.DataTree) -> float:
    """The error up to which runs cannot be told apart, since the reference may err as much.

    A floor below the reference's largest error is of a state that is far smaller, or has decayed.
    """
    least = float(np.nan_to_num(reference_error(study)))
    if "floor" in study["runs"]:
        return min([least, *study["runs"]["floor"].to_numpy().tolist()])
    return least


def accidents(study: xr.DataTree) -> pd.Series:
    """Which runs are accurate by accident, as where the step divides a period."""
    runs = runs_table(study).reset_index()
    errors = runs["weighted_error"]
    real = errors.where(errors > runs.get("floor", np.inf), 0)
    return real[::-1].groupby(runs["solver"]).cummax()[::-1] > ACCIDENT * errors


def quickest_runs(study: xr.DataTree) -> pd.DataFrame:
    """The runs that are more accurate than every quicker one, by their place in ``runs``.

    Errors below `least_error` count as equal. It leaves out `accidents`, and runs in which any
    error is as large as its state.
    """
    runs = runs_table(study).reset_index()[~accidents(study)].dropna(subset="error")
    if "states" in study.children:
        states = study["states"].to_dataset()
        # Older files lack the scale. There a state that stays at zero takes that of the largest.
        moves = states["size"] > 10 * states["reference_error"]
        sizes = states.get("scale", states["size"].where(moves, states["size"].max()))
        lost = (states["error"] >= sizes).any("state") & states["size"].any()
        runs = runs[~lost.to_numpy()[runs.index]]
    runs = runs.sort_values(["seconds", "weighted_error"])
    errors = runs["weighted_error"].clip(lower=least_error(study))
    return runs[errors < errors.cummin().shift(fill_value=np.inf)]


def setting_headings(time_unit: str) -> dict[str, str]:
    """For the columns that tell a run from the others."""
    return {"solver": "solver", "step": with_unit("step", time_unit), "rtol": "relative tolerance"}


def drift_headings(study: xr.DataTree) -> dict[str, str]:
    """For the columns of drift."""
    if "drift" not in study.children:
        return {}
    drift = study["drift"].to_dataset()
    names = drift["invariant"].values
    units = dict(zip(names, drift["unit"].values, strict=True)) if "unit" in drift else {}
    return {f"drift of {n}": with_unit(f"largest drift of {n}", units.get(n)) for n in names}


def quickest_section(runs: pd.DataFrame, headings: Mapping[str, str], least: str) -> Section:
    """`runs` are from `quickest_runs`, and `headings` name the columns before the error.

    `least` gives the `least_error`, or says where it stands.
    """
    caption = (
        "From quick to accurate, each run that is more accurate than every quicker one. Errors "
        f"below {least} count as equal. Times are of single runs, so are rough. Runs "
        "whose error is as large as the state itself, in any state, are left out."
    )
    if "floor" in runs:
        caption += (
            f" A run is left out if a finer one of its solver errs over {ACCIDENT} times as much, "
            "and above its noise level."
        )
    columns = {**headings, **error_headings(runs), "seconds": WORK["seconds"]}
    return Section(QUICKEST, caption, headed(runs, columns))


def states_section(study: xr.DataTree, *, by_solver: bool) -> list[Section]:
    """Each state's size and the reference's error in it, and perhaps each solver's."""
    if "states" not in study.children:
        return []
    states = study["states"].to_dataset()
    own = {"unit": "unit", "size": "largest size", "reference_error": "error of the reference"}
    own |= {"weight": "weight"} if is_weighted(study) else {}
    table = states[list(own)].to_dataframe().rename(columns=own).reset_index()
    for errors in states["error"] if by_solver else ():
        table[f"error of {errors['solver'].item()}"] = errors.to_numpy()
    caption = "The largest values over the run, and over the bodies that have the state."
    return [Section("States", caption, table if any(table["unit"]) else table.drop(columns="unit"))]
