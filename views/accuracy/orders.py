"""Observed orders, set against the theory."""

import numpy as np
import pandas as pd
import xarray as xr

from ..finding import Finding, cite
from ..sections import Section, headed

AGREEMENT = 0.25
"""An order this near the theory's agrees with it. A trend is allowed twice as much."""

VERDICTS = {
    "asymptotic": "runs lie on a line",
    "trend": "runs scatter about a line",
    "exact": "exact but for round-off",
    "round-off": "too few runs above round-off",
    "variable": "the solver varies its order",
    "stalled": "the error does not fall",
    "unresolved": "the reference is too uncertain",
    "other events": "too few runs have the reference's events",
    "undetermined": "too few runs gave an error",
    "no events": "",
}


def agrees(row: pd.Series, order: float) -> bool:
    """Whether the observed order in a row of ``orders`` is this one."""
    return bool(abs(row["order"] - order) <= AGREEMENT * (1 + (row["verdict"] != "asymptotic")))


def observed(study: xr.DataTree, row: pd.Series, prefix: str = "", **at: str) -> Finding:
    """Such as ``3.98``, or ``about 4.9`` for a trend."""
    exact = row[f"{prefix}verdict"] == "asymptotic"
    order = cite(study, f"orders/{prefix}order", digits=3 if exact else 2, **at)
    return Finding("{order}" if exact else "about {order}", order=order)


def order_of(study: xr.DataTree, solver: str, row: pd.Series) -> Finding:
    """The order of one solver's states."""
    if not np.isfinite(row["order"]):
        why = VERDICTS.get(row["verdict"], row["verdict"])
        return Finding(
            "{solver} shows no order: {why}.", "order", see="Orders", solver=solver, why=why
        )
    words = "{solver} converges with order {observed}"
    facts = {"solver": solver, "observed": observed(study, row, solver=solver)}
    if np.isfinite(theory := row["theory"]):
        side = "below" if row["order"] < theory else "above"
        near = agrees(row, theory)
        words += ", as the theory's {theory} predicts" if near else ", {side} the theory's {theory}"
        named = {"theory": cite(study, "orders/theory", solver=solver), "side": side}
        stage = row.get("stage_order", np.nan)
        if not near and stage < theory and stage - AGREEMENT <= row["order"] < theory:
            words += ". Its stage order is {stage}, as far as which stiffness can reduce the order"
            named["stage"] = cite(study, "orders/stage_order", solver=solver)
        return Finding(f"{words}.", "order", see="Orders", **facts, **named)
    return Finding(f"{words}.", "order", see="Orders", **facts)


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
        f"{2 * AGREEMENT} where the runs scatter."
    )
    worded = orders.replace({"verdict": VERDICTS, "event_verdict": VERDICTS})
    return Section("Orders", caption, headed(worded, headings))
