"""The figures, tables and findings of a convergence study."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from ..experiments.accuracy.trial import STEADY
from ..solvers.methods.fixed import METHODS
from ..solvers.methods.theory import BDF_ORDER, STABLE
from .accuracy.charts import COSTS, DRIFT, by_solver, draw_errors, drift_figure, error_labels
from .accuracy.orders import (
    ABOUT_SLOPES,
    observed,
    order_of,
    orders_section,
    slopes,
    with_slopes,
    zero_instability,
)
from .accuracy.tables import (
    FIT,
    WORK,
    about_evaluations,
    error_headings,
    least_error,
    measure,
    quickest_runs,
    quickest_section,
    runs_table,
    setting_headings,
    sloped_runs,
    solver_names,
    states_section,
    where_measured,
)
from .accuracy.words import about_errors, about_events, about_reference, count, quickest
from .finding import Finding
from .sections import Section, amount, figure_sections, headed, with_unit
from .style import GREY, label, legend, literal, panels, pen, subplots

_LAMBDA = "\N{GREEK SMALL LETTER LAMDA}"

CAPTIONS = {
    "convergence": (
        "Error against step and tolerance",
        "Against the step, on these logarithmic axes, a method of order p falls with the slope p. "
        "A grey band covers the runs through which the order was fitted, and the legend gives "
        "that of the states.",
    ),
    "work-precision": (
        "Error against work",
        "The same runs by their cost. At any accuracy, the solver farthest left is the cheapest.",
    ),
    "drift": DRIFT,
    "stability": (
        "Regions of stability",
        f"With the step h, a solution of y' = {_LAMBDA}y stays bounded where h{_LAMBDA} lies in "
        "the shaded region.",
    ),
}

_ON_AN_OSCILLATOR = (
    " A method that tells positions from velocities cannot solve that equation, so its region is "
    f"that for an oscillator whose eigenvalues are {_LAMBDA} and its conjugate: "
    f"x'' = 2 Re({_LAMBDA}) x' - |{_LAMBDA}|\N{SUPERSCRIPT TWO} x."
)

_MEAN_STEP = (
    " An adaptive solver's step is its mean step: the sum of the squares of its steps over their "
    "sum. It leaves out steps that differ from a neighbour by a factor of {:g} or more, as when an "
    "event cuts one short or they grow from a start, so it is not the span over the count of steps."
)


def figures(study: xr.DataTree) -> dict[str, Figure]:
    """Errors against step and tolerance, and against work; drift; regions of stability."""
    runs, unit = runs_table(study), study["reference"].attrs["time_unit"]
    controls = {"step": label("step", unit), "rtol": "relative tolerance"}
    used = {name: words for name, words in controls.items() if runs[name].notna().any()}
    drawn = {"convergence": _errors(study, used), "work-precision": _errors(study, COSTS)}
    if "drift" in study.children and (runs["status"] == "ok").any():
        drawn["drift"] = _drift(study)
    if "stability" in study.children:
        drawn["stability"] = _stability(study)
    return drawn


def tables(study: xr.DataTree) -> dict[str, pd.DataFrame]:
    """A row for each solver, and one for each run."""
    return {"orders": study["orders"].to_dataset().to_dataframe(), "runs": runs_table(study)}


def findings(study: xr.DataTree) -> list[Finding]:
    """Each order against the theory's, which solver is best at which accuracy, and what failed."""
    orders = tables(study)["orders"]
    exact = orders["verdict"] == "exact"
    found = [order_of(study, str(name), row) for name, row in orders[~exact].iterrows()]
    if exact.any():
        words = "Measured {where}, the states have no error but round-off with {solvers}."
        solvers, where = list(orders.index[exact]), where_measured(study)
        found.append(Finding(words, "exact", see="Orders", solvers=solvers, where=where))
    timed = []
    for name, row in orders.iterrows():
        if row["event_verdict"] == "unsettled":
            words = "The times of events show no settled order for {solver}: {slopes}."
            own = slopes(study, str(name), "event_")
            found.append(Finding(words, "event order", see="All runs", solver=name, slopes=own))
        elif np.isfinite(row["event_order"]):
            order = observed(study, row, "event_", solver=name)
            clause = Finding("{order} for {solver}", order=order, solver=name)
            timed.append(with_slopes(clause, study, str(name), "event_"))
    if timed:
        words = "At these steps, the times of events show order {orders}."
        found.append(Finding(words, "event order", see="All runs", orders=timed))
    basis = *about_errors(study), *about_events(study), *about_reference(study)
    found += filter(None, (zero_instability(study, name) for name in solver_names(study["orders"])))
    return [*found, *_left_out(study), quickest(study), *basis]


def sections(study: xr.DataTree) -> list[Section]:
    """The orders, the figures, the best runs, and every run."""
    own, unit = tables(study), study["reference"].attrs["time_unit"]
    settings, has_events = setting_headings(unit), own["runs"]["event_count"].any()
    events = {
        "sequence_agrees": "same events",
        "event_error": with_unit("error of event times", unit),
        "event_slope": "slope of event times",
        "event_fitted": "used for the order of event times",
    }
    runs = sloped_runs(study)
    accuracy = {
        **settings,
        "mean_step": with_unit("mean step", unit),
        "status": "result",
        **error_headings(runs),
        **FIT,
        **(events if has_events else {}),
    }
    if runs["status"].eq("ok").all():
        del accuracy["status"]
    about_runs = ABOUT_SLOPES + _MEAN_STEP.format(STEADY) * bool(runs["mean_step"].notna().any())
    notes = {
        "work-precision": about_evaluations(study),
        "stability": _ON_AN_OSCILLATOR * any(map(_needs_pairs, solver_names(study["orders"]))),
    }
    captions = {name: (title, own + notes.get(name, "")) for name, (title, own) in CAPTIONS.items()}
    return [
        orders_section(own["orders"], where_measured(study)),
        *figure_sections(figures(study), captions),
        quickest_section(quickest_runs(study), settings, amount(least_error(study), digits=2)),
        *states_section(study, by_solver=False),
        Section("All runs", about_runs, headed(runs, accuracy)),
        Section("Work", "What the same runs cost.", headed(runs, {**settings, **WORK})),
    ]


def _needs_pairs(solver: str) -> bool:
    return getattr(METHODS.get(solver), "needs_pairs", False)


def _left_out(study: xr.DataTree) -> Iterator[Finding]:
    runs = sloped_runs(study)
    ok, used = runs["status"] == "ok", runs["fitted"] | runs["event_fitted"]
    endings = runs["status"].replace({"refused": "ended in a refusal"})
    for topic, chosen, what in (
        *(("lost", endings == ending, ending) for ending in endings[~ok].unique()),
        ("other events", ok & (runs["departure"] != ""), "had other events than the reference"),
    ):
        if chosen.any():
            weight = "some enter the fits" if (used & chosen).any() else "no order rests on them"
            yield Finding(
                f"{{some}} of the {{all}} runs {what}, with {{solvers}}; {weight}.",
                topic,
                see="All runs",
                some=count(chosen, f"runs that {what}"),
                all=count(np.ones(len(runs)), "runs"),
                solvers=list(runs.index[chosen].unique()),
            )


def _errors(study: xr.DataTree, across: dict[str, str]) -> Figure:
    up, orders = error_labels(study), tables(study)["orders"]
    prefixes = list(up)[: 2 if study["reference"].sizes["event"] else 1]
    size = (max(7.0, 4.4 * len(across)), 1.2 + 0.06 * len(orders) + 3.4 * len(prefixes))
    canvas, grid = subplots(len(prefixes), len(across), size=size, sharex="col", sharey="row")
    places = [(prefix, column) for prefix in prefixes for column in across]
    shown = orders.dropna(subset="order").iterrows()
    notes = {name: f": order {observed(study, row, solver=name)}" for name, row in shown}
    for axes, (prefix, column) in zip(grid, places, strict=True):
        draw_errors(axes, study, column, prefix, {} if column in COSTS else notes)
        for _, name, runs in () if column in COSTS else by_solver(study):
            if np.isfinite(orders[f"{prefix}order"][name]):
                x, y = runs.loc[runs[f"{prefix}fitted"], [column, measure(prefix)]].to_numpy().T
                axes.plot(x, y, color=GREY, alpha=0.25, linewidth=7, zorder=1)
        axes.set(xlabel=across[column], ylabel=up[prefix])
        axes.label_outer()
    legend(canvas)
    return canvas


def _drift(study: xr.DataTree) -> Figure:
    """One run of each solver: at a common step, or at a middling tolerance."""
    done = {number: (name, r[r["status"] == "ok"]) for number, name, r in by_solver(study)}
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
    growth, names = study["stability"].to_dataset()["growth"], solver_names(study["orders"])
    canvas, grid = panels(len(growth), 4, (2.5, 2.5))
    for axes, region in zip(grid, growth, strict=True):
        name = region["solver"].item()
        field = (region["re"], region["im"], region)
        shade = pen(names.index(name))["color"]
        axes.contourf(*field, levels=[-1, STABLE], colors=[shade], alpha=0.3)
        axes.contour(*field, levels=[STABLE], colors=[shade], linewidths=1.2)
        for line in (axes.axhline, axes.axvline):
            line(0, color=GREY, linewidth=0.7)
        axes.set_aspect("equal")
        note = ", on an oscillator" if _needs_pairs(name) else ""
        axes.set_title(
            literal(name + (f", at order {BDF_ORDER}" if name == "bdf" else note)), size=9
        )
    canvas.supxlabel(r"Re $h\lambda$ (stable where shaded)", size=10)
    canvas.supylabel(r"Im $h\lambda$", size=10)
    return canvas
