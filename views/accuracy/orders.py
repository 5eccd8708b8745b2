"""Observed orders, set against the theory."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ...experiments.accuracy import order as fitting
from ...experiments.accuracy.order import AGREEMENT, COARSE
from ...experiments.accuracy.trial import ERRORS
from ...solvers.methods.theory import STABLE
from ...solvers.registry import ADAPTIVE
from ..finding import Finding, Number, cite
from ..sections import Section, headed
from .tables import acts_late, measure, runs_table, sloped_runs, solver_names, where_measured
from .words import error_of

VERDICTS = {
    "asymptotic": "runs lie on a line",
    "trend": "runs scatter about a line, or are only two",
    "unsettled": "the slope has not settled",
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

ABOUT_SLOPES = (
    "Each solver's runs, from coarse to fine. The slope is that of log(error) against log(step), "
    "from the last run before whose error is above the noise level, which round-off and the "
    "reference's error set. The order is that of the "
    "least-squares line through the runs used."
)

_LATE = Finding(
    "Each event is handled at the end of its step, which can cost an error of first order",
    "step-end",
)


def agrees(row: pd.Series, order: float) -> bool:
    """Whether the observed order in a row of ``orders`` is near enough to be explained by this."""
    return fitting.agrees(row["order"], row["verdict"], order)


def is_as_predicted(row: pd.Series) -> bool:
    """Whether the observed order in a row of ``orders`` may be called the theory's."""
    return bool(abs(row["order"] - row["theory"]) <= AGREEMENT)


def observed(study: xr.DataTree, row: pd.Series, prefix: str = "", **at: str) -> Finding:
    """Such as ``3.98``, or ``about 4.9`` for a trend."""
    exact = row[f"{prefix}verdict"] == "asymptotic"
    digits = 3 if exact or round(row[f"{prefix}order"]) >= 10 else 2
    order = cite(study, f"orders/{prefix}order", digits=digits, **at)
    return Finding("{order}" if exact else "about {order}", order=order)


def order_of(study: xr.DataTree, solver: str, row: pd.Series) -> Finding:
    """The order of one solver's states."""
    if coarse := _too_coarse(study, solver, row):
        return coarse
    varied = "steps" if runs_table(study).loc[[solver], "step"].notna().any() else "tolerances"
    if row["verdict"] == "unsettled":
        words = f"{{solver}} shows no settled order at these {varied}: {{slopes}}."
        told = {"solver": solver, "slopes": slopes(study, solver)}
        if acts_late(study, solver):
            words, told["cause"] = words + " {cause}.", _LATE
        return Finding(words, "order", see="All runs", **told)
    if not np.isfinite(row["order"]):
        why = VERDICTS.get(row["verdict"], row["verdict"])
        return Finding(
            "{solver} shows no order: {why}.", "order", see="Orders", solver=solver, why=why
        )
    facts: dict[str, Any] = {"solver": solver, "observed": observed(study, row, solver=solver)}
    if zero_instability(study, solver):
        words = "{solver} shows order {observed}, but only at these steps."
        return Finding(words, "order", see="Orders", **facts)
    words = f"At these {varied}, {{solver}} shows order {{observed}}"
    if np.isfinite(theory := row["theory"]):
        facts["theory"] = cite(study, "orders/theory", solver=solver)
        if is_as_predicted(row):
            words = "{solver} converges with order {observed}, as the theory's {theory} predicts"
            words += " to within {tolerance}"
            facts["tolerance"] = Number(AGREEMENT, source="the rule for slopes that agree")
        elif row["order"] > theory:
            words += ", above the theory's {theory}"
        else:
            words += ", below the theory's {theory}"
            if not agrees(row, theory) and (cause := _cause(study, solver, row)):
                words, facts["cause"] = words + ". {cause}", cause
    fitted = runs_table(study).loc[[solver], "fitted"].sum()
    if fitted == 2:
        words += ". Only two runs show it" if "cause" in facts else ", though only two runs show it"
    elif row["verdict"] == "trend" and "mean_step" in study["runs"]:  # older files lack it
        words, facts["slopes"] = words + ". From run to run, {slopes}", slopes(study, solver)
        ends = [facts["slopes"].facts[end].value for end in ("first", "last")]
        if min(ends) < theory < max(ends) and agrees(row, theory) and not is_as_predicted(row):
            words = words.replace("{theory}", "{theory} by less than its slopes scatter")
    return Finding(f"{words}.", "order", see="All runs" if "slopes" in facts else "Orders", **facts)


def slopes(study: xr.DataTree, solver: str, prefix: str = "") -> Finding:
    """The table's slopes from the first fitted run to the last, which are named if it has more.

    The `prefix` ``event_`` is for events.
    """
    runs = sloped_runs(study).reset_index()
    runs = runs[runs["solver"] == solver]
    fitted = runs.index[study["runs"][f"{prefix}fitted"].to_numpy()[runs.index]]
    listed = runs[f"{prefix}slope"].dropna()
    found = listed.loc[fitted[0] + 1 : fitted[-1]].to_numpy()
    source, changes = f"slope of log runs/{measure(prefix)} against log step", np.diff(found)
    words, ends = "the slope goes from {first} to {last}", found[[0, -1]]
    if not len(changes):
        words = "two runs alone give the slope {first}"
    elif changes.min() < 0 < changes.max():
        words, ends = "the slope varies between {first} and {last}", np.sort(found)[[0, -1]]
    if len(changes) and f"{ends[0]:.2g}" == f"{ends[1]:.2g}":
        words = "the slope stays near {first}"
    first, last = (Number(float(slope), source=source, digits=2) for slope in ends)
    if len(found) == len(listed):
        return Finding(words, first=first, last=last)
    name, noun = ("step", "step") if runs["step"].notna().any() else ("rtol", "tolerance")
    unit = study["reference"].attrs["time_unit"] * (name == "step")
    coarse, fine = (
        Number(float(runs[name][place]), unit, f"runs/{name} of a fitted run")
        for place in fitted[[0, -1]]
    )
    words += f" as the {noun} falls from {{coarse}} to {{fine}}"
    return Finding(words, first=first, last=last, coarse=coarse, fine=fine)


def with_slopes(clause: Finding, study: xr.DataTree, solver: str, prefix: str = "") -> Finding:
    """A clause on an order, followed by the slopes if its runs scatter."""
    verdict = study["orders"][f"{prefix}verdict"].sel(solver=solver).item()
    if verdict != "trend" or "mean_step" not in study["runs"]:  # older files lack it
        return clause
    return Finding(
        clause.template + " ({slopes})", **clause.facts, slopes=slopes(study, solver, prefix)
    )


def _too_coarse(study: xr.DataTree, solver: str, row: pd.Series) -> Finding | None:
    """Where even the finest run has lost the motion, its slope says nothing of the method."""
    runs = runs_table(study).reset_index()
    runs = runs[runs["solver"] == solver]
    finest, has_no_order = runs.iloc[-1], row["verdict"] in ("stalled", "unsettled")
    if not (has_no_order and finest["state"]):
        return None
    size = cite(study, "states/size", unit=finest["unit"], digits=2, state=finest["state"])
    if finest["error"] <= COARSE * size.value or finest["weighted_error"] <= finest["floor"]:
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
        return _LATE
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
        f"step. An order agrees with the theory's if within {AGREEMENT} of it."
    )
    if "root_multiplicity" in orders and (orders["root_multiplicity"] > 1).any():
        headings["root_multiplicity"] = "multiplicity of a root on the unit circle"
    if "stiff" in orders and orders["stiff"].any():
        headings["stiff"] = "steps are stiff"
        caption += " An implicit method's steps are stiff if rk4 is unstable at them."
        known = orders["stiff"] | orders["stage_order"].notna()
        orders = orders.assign(stiff=orders["stiff"].where(known))
    worded = orders.replace({"verdict": VERDICTS, "event_verdict": VERDICTS})
    return Section("Orders", caption, headed(worded, headings))
