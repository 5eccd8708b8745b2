"""Observed orders, set against the theory."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ...experiments.accuracy.trial import ERRORS
from ...solvers.methods.theory import STABLE
from ...solvers.registry import ADAPTIVE
from ..finding import Finding, Number, cite
from ..sections import Section, headed
from .tables import acts_late, runs_table, solver_names, where_measured
from .words import error_of

AGREEMENT = 0.25
"""An order this near the theory's agrees with it. A trend of order 2 or more has twice the room."""

COARSE = 0.1
"""An error above this share of its state is not yet a power of the step."""

VERDICTS = {
    "asymptotic": "runs lie on a line",
    "trend": "runs scatter about a line",
    "exact": "exact but for round-off",
    "round-off": "too few runs above round-off",
    "variable": "the solver varies its order",
    "stalled": "the error of the finest runs does not fall",
    "bounded": "its steps do not follow the tolerance, as when stability bounds them",
    "one step": "no step is shorter than the run",
    "unresolved": "the reference is too uncertain",
    "other events": "too few runs have the reference's events",
    "undetermined": "too few runs gave a result",
    "no events": "",
}


def agrees(row: pd.Series, order: float) -> bool:
    """Whether the observed order in a row of ``orders`` is this one."""
    scatters = row["verdict"] != "asymptotic" and order > 1
    return bool(abs(row["order"] - order) <= AGREEMENT * (1 + scatters))


def observed(study: xr.DataTree, row: pd.Series, prefix: str = "", **at: str) -> Finding:
    """Such as ``3.98``, or ``about 4.9`` for a trend."""
    exact = row[f"{prefix}verdict"] == "asymptotic"
    order = cite(study, f"orders/{prefix}order", digits=3 if exact else 2, **at)
    return Finding("{order}" if exact else "about {order}", order=order)


def order_of(study: xr.DataTree, solver: str, row: pd.Series) -> Finding:
    """The order of one solver's states."""
    if coarse := _too_coarse(study, solver, row):
        return coarse
    if not np.isfinite(row["order"]):
        why = VERDICTS.get(row["verdict"], row["verdict"])
        return Finding(
            "{solver} shows no order: {why}.", "order", see="Orders", solver=solver, why=why
        )
    facts: dict[str, Any] = {"solver": solver, "observed": observed(study, row, solver=solver)}
    if zero_instability(study, solver):
        words = "{solver} shows order {observed}, but only at these steps."
        return Finding(words, "order", see="Orders", **facts)
    if slopes := unsettled(study, solver, row):
        words = "{solver} shows no settled order at these steps: {slopes}."
        return Finding(words, "order", see="All runs", solver=solver, slopes=slopes)
    words = "{solver} converges with order {observed}"
    if np.isfinite(theory := row["theory"]):
        facts["theory"] = cite(study, "orders/theory", solver=solver)
        if agrees(row, theory):
            words += ", as the theory's {theory} predicts"
        elif row["order"] > theory:
            words += ", above the theory's {theory}"
        else:
            words += ", below the theory's {theory}"
            if cause := _cause(study, solver, row):
                words, facts["cause"] = words + ". {cause}", cause
    fitted = runs_table(study).loc[[solver], "fitted"].sum()
    words += ", though only two runs show it" * bool(fitted == 2 and "cause" not in facts)
    return Finding(f"{words}.", "order", see="Orders", **facts)


def unsettled(study: xr.DataTree, solver: str, row: pd.Series, prefix: str = "") -> Finding | None:
    """How the slopes of a fixed-step solver drift, if they only rise or only fall.

    Such runs lie on a curve, so the line through them is no order. None also where that line has
    the theory's slope, or a known cause. The `prefix` ``event_`` asks about the times of events.
    """
    if row[f"{prefix}verdict"] != "trend" or acts_late(study, solver):
        return None
    runs = runs_table(study).loc[[solver]]
    runs, own = runs[runs[f"{prefix}fitted"]], row.copy()
    own["order"] = row[f"{prefix}order"]
    if runs["step"].isna().any() or agrees(own, own["theory"]):
        return None
    if own["order"] < own["theory"] and _cause(study, solver, own):
        return None
    slopes = np.diff(np.log(runs[f"{prefix}error"])) / np.diff(np.log(runs["step"]))
    changes = np.diff(slopes)
    if abs(changes.sum()) <= AGREEMENT or changes.min() < 0 < changes.max():
        return None
    source = f"slope of log runs/{prefix}error against log runs/step"
    first, last = (Number(float(slope), source=source, digits=2) for slope in slopes[[0, -1]])
    return Finding("the slope goes from {first} to {last}", first=first, last=last)


def _too_coarse(study: xr.DataTree, solver: str, row: pd.Series) -> Finding | None:
    """Where even the finest run has lost the motion, its slope says nothing of the method."""
    runs = runs_table(study).reset_index()
    runs = runs[runs["solver"] == solver].dropna(subset="error")
    if row["verdict"] not in ("trend", "stalled") or "states" not in study.children or runs.empty:
        return None
    finest = runs.iloc[-1]
    size = cite(study, "states/size", unit=finest["unit"], digits=2, state=finest["state"])
    if finest["error"] < COARSE * size.value or agrees(row, row["theory"]):
        return None
    words = (
        "{solver} shows no order at these settings: its finest run still errs by {error}, which "
        "itself reaches only {size}."
    )
    error = error_of(study, runs.index[-1])
    return Finding(words, "order", see="All runs", solver=solver, error=error, size=size)


def zero_instability(study: xr.DataTree, solver: str) -> Finding | None:
    """How a method breaks Dahlquist's root condition, if it does."""
    if "stability" not in study.children or solver not in solver_names(study["stability"]):
        return None
    words = "{solver} is not zero-stable, and so cannot converge in general: "
    if "root_multiplicity" in study["orders"]:
        count = cite(study, "orders/root_multiplicity", solver=solver)
        if count.value > 1:
            words += (
                "it has a root of multiplicity {count} on the unit circle, so a disturbance grows "
                "with the number of steps."
            )
            return Finding(words, "unstable", see="Orders", solver=solver, count=count)
    middle = study["stability"].sizes["row"] // 2  # a step of zero
    growth = cite(study, "stability/growth", solver=solver, row=middle, column=middle)
    words += "however small the step, each one multiplies a disturbance by about {growth}."
    found = Finding(words, "unstable", see="Regions of stability", solver=solver, growth=growth)
    return found if growth.value > STABLE else None


def _cause(study: xr.DataTree, solver: str, row: pd.Series) -> Finding | None:
    """What is known to cost a method so much of its order, if anything."""
    has_events = bool(study["reference"].sizes["event"])
    if acts_late(study, solver):
        words = (
            "Each event is handled at the end of its step, which can cost an error of first order"
        )
        return Finding(words, "step-end")
    interpolated = has_events or where_measured(study) == ERRORS["dense"]
    if interpolated and solver in ADAPTIVE and agrees(row, order := ADAPTIVE[solver][1] + 1):
        words = "The interpolant between its steps has order {order}"
        words += ", and events are located on it" * has_events
        source = "degree of the solver's interpolant + 1"
        return Finding(words, "interpolant", order=Number(order, source=source))
    stage = row.get("stage_order", np.nan)
    if row.get("stiff", True) and (agrees(row, stage) or agrees(row, stage + 1)):
        words = "Stiffness can reduce its order as far as its stage order, which is {stage}"
        return Finding(words, "stiffness", stage=cite(study, "orders/stage_order", solver=solver))
    return None


def orders_section(orders: pd.DataFrame, measured: str) -> Section:
    """The table of orders; `measured` says where the errors were taken."""
    headings = {
        "problem": "problem",
        "solver": "solver",
        "theory": "order in theory",
        "stage_order": "stage order",
        "order": "order of the states",
        "verdict": "fit of the states",
        "event_order": "order of event times",
        "event_verdict": "fit of event times",
    }
    caption = (
        "Halving the step of a method of order p divides its error by 2 to the power p. Errors of "
        f"states are measured {measured}. An adaptive solver's order is fitted against its mean "
        f"step. An order agrees with the theory's if within {AGREEMENT} of it, or within "
        f"{2 * AGREEMENT} where the runs scatter and the order is at least 2."
    )
    if "root_multiplicity" in orders and (orders["root_multiplicity"] > 1).any():
        headings["root_multiplicity"] = "multiplicity of a root on the unit circle"
    if "stiff" in orders and orders["stiff"].any():
        headings["stiff"] = "steps are stiff"
        caption += " Steps are stiff if rk4 is unstable at them."
        orders = orders.assign(stiff=orders["stiff"].where(orders["stage_order"].notna()))
    worded = orders.replace({"verdict": VERDICTS, "event_verdict": VERDICTS})
    return Section("Orders", caption, headed(worded, headings))
