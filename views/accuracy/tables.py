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

FIT = {"floor": "round-off level", "slope": "slope", "fitted": "used for the order"}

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
    if "states" in study.children:
        states = study["states"].to_dataset()
        worst = abs(states["error"] - runs["error"]).fillna(0).argmin("state").to_numpy()
        for name in ("state", "unit"):
            table[name] = np.where(table["error"].notna(), states[name].to_numpy()[worst], "")
    for name in runs["invariant"].values if "drift" in runs else ():
        table[f"drift of {name}"] = runs["drift"].sel(invariant=name).values
    return table


def sloped_runs(study: xr.DataTree) -> pd.DataFrame:
    """The runs of a convergence study as its report lists them. Findings take their slopes here.

    A slope is from the solver's last run before whose error is above round-off. No run counts as
    fitted where the fit gave no order.
    """
    runs, orders = runs_table(study).reset_index(), study["orders"].to_dataset().to_dataframe()
    sizes = runs["step"].fillna(runs.get("mean_step", np.nan))  # older files hold no mean step
    for prefix in ("", "event_"):
        errors = runs[f"{prefix}error"]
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
    least = float(np.nan_to_num(study["reference"].attrs["error"]))
    if "floor" in study["runs"]:
        return min([least, *study["runs"]["floor"].to_numpy().tolist()])
    if "states" in study.children and "floor" in (states := study["states"]):
        real = states["floor"].where(states["error"] > states["floor"], np.inf)
        return min(least, real.min().item())
    return least


def hides(study: xr.DataTree) -> bool:
    """Whether any run's error is that of a small state, below the round-off of a large one."""
    return "states" in study.children and "hides" in study["states"].attrs


def at_round_off(study: xr.DataTree) -> pd.Series:
    """Which runs have every state within its own floor. All, if an older file does not say."""
    if "states" not in study.children or "floor" not in (states := study["states"]):
        return pd.Series(True, range(study["runs"]["error"].size))
    return pd.Series((states["error"] <= states["floor"]).all("state").to_numpy())


def ranked_errors(study: xr.DataTree) -> pd.Series:
    """The error of each run; zero for round-off, if another run's real error may be below it."""
    errors = runs_table(study).reset_index()["error"]
    return errors.mask(at_round_off(study), 0) if hides(study) else errors


def accidents(study: xr.DataTree) -> pd.Series:
    """Which runs are accurate by accident, as where the step divides a period."""
    runs = runs_table(study).reset_index()
    real = runs["error"].where(runs["error"] > runs.get("floor", np.inf), 0)
    return real[::-1].groupby(runs["solver"]).cummax()[::-1] > ACCIDENT * runs["error"]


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
    runs = runs.sort_values(["seconds", "error"])
    errors = ranked_errors(study)[runs.index].clip(lower=least_error(study))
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
            "and above its round-off level."
        )
    return Section(
        QUICKEST, caption, headed(runs, {**headings, **ERROR, "seconds": WORK["seconds"]})
    )


def states_section(study: xr.DataTree, *, by_solver: bool) -> list[Section]:
    """Each state's size and the reference's error in it, and perhaps each solver's."""
    if "states" not in study.children:
        return []
    states = study["states"].to_dataset()
    own = {"unit": "unit", "size": "largest size", "reference_error": "error of the reference"}
    table = states[list(own)].to_dataframe().rename(columns=own).reset_index()
    for errors in states["error"] if by_solver else ():
        table[f"error of {errors['solver'].item()}"] = errors.to_numpy()
    caption = "The largest values over the run, and over the bodies that have the state."
    return [Section("States", caption, table if any(table["unit"]) else table.drop(columns="unit"))]
