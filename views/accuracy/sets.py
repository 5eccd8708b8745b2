"""The view of a `compare` or `converge` study over a set of problems."""

from collections.abc import Iterator
from string import ascii_lowercase

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from ...experiments.accuracy.trial import OWN_REFERENCE
from ...storage.study import problems_of
from ..finding import Finding, cite
from ..sections import Section, figure_sections, headed, with_unit
from ..style import label, legend, literal, panels
from .charts import COSTS, draw_errors, error_labels
from .orders import ABOUT_SLOPES, VERDICTS, is_as_predicted, observed, orders_section, with_slopes
from .tables import (
    FIT,
    QUICKEST,
    WORK,
    error_headings,
    least_error,
    outcomes,
    quickest_runs,
    quickest_section,
    runs_table,
    setting_headings,
    sloped_runs,
    solver_names,
    where_measured,
)
from .words import about_errors, about_events, count, error_of, largest_error, left_out

CAPTIONS = {
    "work-precision": (
        "Error against evaluations",
        "At any accuracy, the solver farthest left needs the fewest evaluations of the flow. One "
        "evaluation by event is a whole Taylor series.",
    ),
    "work-precision-time": (
        "Error against time",
        "The same runs by their wall time. Only event is compiled; the others step in Python.",
    ),
}


def figures(study: xr.DataTree) -> dict[str, Figure]:
    """The work-precision diagrams of the problems side by side, by evaluations and by time."""
    return {name: _diagrams(study, cost) for name, cost in zip(CAPTIONS, COSTS, strict=True)}


def tables(study: xr.DataTree) -> dict[str, pd.DataFrame]:
    """A row for each run of each problem, and any orders."""
    runs = {name: runs_table(own) for name, own in problems_of(study).items()}
    found = {"runs": pd.concat(runs, names=["problem"])}
    if "orders" not in study.children:
        return found
    return {"orders": study["orders"].to_dataset().to_dataframe(["problem", "solver"]), **found}


def findings(study: xr.DataTree) -> list[Finding]:
    """How each solver does over the set, and which is the quickest."""
    own = tables(study)
    solvers = solver_names(study["orders" if "orders" in own else "runs"])
    if "orders" in own:
        found = [_orders(study, name, own["orders"].xs(name, level="solver")) for name in solvers]
    else:
        found = [each for name in solvers for each in _largest_error(study, name)]
    problems = problems_of(study).values()
    basis = *about_errors(*problems), *about_events(*problems), *_references(study, own["runs"])
    return [*found, *_quickest(study), *_mishaps(own["runs"]), *basis]


def sections(study: xr.DataTree) -> list[Section]:
    """Any orders, the diagrams, the best runs, the references, and all runs."""
    own, problems, measured = tables(study), problems_of(study), where_measured(study)
    units = {each["reference"].attrs["time_unit"] for each in problems.values()}
    settings = {"problem": "problem", **setting_headings(units.pop() if len(units) == 1 else "")}
    best = pd.concat({name: quickest_runs(each) for name, each in problems.items()})
    runs, about_runs = own["runs"], f"Errors are measured {measured}."
    if "orders" in own:
        runs = pd.concat({n: sloped_runs(each) for n, each in problems.items()}, names=["problem"])
        about_runs += f" {ABOUT_SLOPES}"
    else:
        runs = runs.assign(status=outcomes(runs))
    every = {**settings, "status": "result", "sequence_agrees": "same events"}
    every |= error_headings(runs)
    every |= {"mean_step": "mean step", **FIT, **WORK} if "orders" in own else WORK
    if not all(each["reference"].sizes["event"] for each in problems.values()):
        every["sequence_agrees"] = "no logged event differs"
    references = pd.DataFrame(
        {
            "problem": name,
            "reference": each["reference"].attrs["description"],
            "events": each["reference"].sizes["event"],
            "its own error": each["reference"].attrs["error"],
            "errors count as equal below": least_error(each),
            "states": ", ".join(
                map(with_unit, *(each["states"][k].to_numpy() for k in ("state", "unit")))
            ),
        }
        for name, each in problems.items()
    )
    return [
        *([orders_section(own["orders"], measured)] if "orders" in own else []),
        *figure_sections(figures(study), CAPTIONS),
        quickest_section(
            best.rename_axis(["problem", "run"]), settings, "the level in the table of references"
        ),
        Section("References", "What each problem's errors are measured against.", references),
        Section("All runs", about_runs, headed(runs, every)),
    ]


def _diagrams(study: xr.DataTree, cost: str) -> Figure:
    problems = problems_of(study)
    canvas, grid = panels(len(problems), 3, (3.1, 2.9))
    for axes, (name, own) in zip(grid, problems.items(), strict=True):
        draw_errors(axes, own, cost)
        axes.set_title(literal(name), size=10)
        axes.set_xlabel(label(COSTS[cost]), size=9)
        axes.set_ylabel(error_labels(own)[""], size=9)
    legend(canvas)
    return canvas


def _orders(study: xr.DataTree, solver: str, rows: pd.DataFrame) -> Finding:
    shown = rows.dropna(subset="order")
    fitted = {
        n: runs_table(own).loc[[solver], "fitted"].sum() for n, own in problems_of(study).items()
    }
    same = [
        name for name, row in shown.iterrows() if is_as_predicted(row) and fitted[str(name)] > 2
    ]
    others = [
        with_slopes(
            Finding(
                "{observed} on {problem}",
                observed=observed(study, row, solver=solver, problem=str(name)),
                problem=name,
            ),
            problems_of(study)[str(name)],
            solver,
        )
        for name, row in shown.drop(index=same).iterrows()
    ]
    clauses = []
    if same:
        theory = cite(study, "orders/theory", solver=solver, problem=same[0])
        clauses.append(Finding("the theory's order {theory} on {same}", theory=theory, same=same))
    if others:
        clauses.append(Finding("order {others}", others=others))
    for verdict, own in rows.drop(index=shown.index).groupby("verdict"):
        words = {
            "exact": "no error but round-off on {on}",
            "unsettled": "no settled order on {on}",
        }.get(str(verdict), "no order on {on} ({why})")
        clauses.append(Finding(words, on=list(own.index), why=VERDICTS[str(verdict)]))
    named = dict(zip(ascii_lowercase, clauses, strict=False))
    words = "; ".join(f"{{{name}}}" for name in named)
    see = "All runs" if any("slopes" in each.facts for each in others) else "Orders"
    return Finding(f"{{solver}} shows {words}.", "order", see=see, solver=solver, **named)


def _largest_error(study: xr.DataTree, solver: str) -> Iterator[Finding]:
    errors = study["runs"].to_dataset()["error"].sel(solver=solver)
    if errors.notnull().any():
        problem = errors.idxmax().item()
        error = error_of(study, solver_names(study["runs"]).index(solver), problem)
        solved = ", where it gave a result," * bool(errors.isnull().any())
        words = f"{largest_error(study)} of {{solver}}{solved} is {{error}}, on {{problem}}."
        yield Finding(words, "error", see="All runs", solver=solver, error=error, problem=problem)


def _quickest(study: xr.DataTree) -> Iterator[Finding]:
    wins: dict[str, list[str]] = {}
    for name, own in problems_of(study).items():
        if np.isfinite(own["reference"].attrs["parts_at"]):
            continue
        for solver in quickest_runs(own)["solver"].tail(1):
            wins.setdefault(solver, []).append(name)
    clauses = [Finding("by {solver} on {problems}", solver=s, problems=p) for s, p in wins.items()]
    if clauses:
        words = "As timed here, the least error is reached soonest {clauses}."
        facts = left_out(problems_of(study).values())
        words += " {left_out}" * bool(facts)
        yield Finding(words, "quickest", see=QUICKEST, clauses=clauses, **facts)


def _mishaps(runs: pd.DataFrame) -> Iterator[Finding]:
    ok = runs["status"] == "ok"
    for topic, chosen, words in (
        ("lost", ~ok, "gave no result"),
        ("other events", ok & ~runs["sequence_agrees"], "had other events than the reference"),
    ):
        if chosen.any():
            pairs = [
                Finding("{solver} on {problem}", solver=solver, problem=problem)
                for problem, solver in runs.index[chosen].unique()
            ]
            yield Finding(
                f"{{some}} of the {{all}} runs {words}, with {{pairs}}.",
                topic,
                see="All runs",
                some=count(chosen, f"problems/*/runs that {words}"),
                all=count(np.ones(len(runs)), "problems/*/runs"),
                pairs=pairs,
            )


def _references(study: xr.DataTree, runs: pd.DataFrame) -> Iterator[Finding]:
    facts = {name: own["reference"].attrs for name, own in problems_of(study).items()}
    exact = [n for n, own in facts.items() if own["description"].split(";")[0] == "closed form"]
    for words, problems in (
        ("The reference is a closed form on {problems}.", exact),
        ("The reference rests on a tight run on {problems}.", [n for n in facts if n not in exact]),
        (
            "It disagrees with its check on {problems}, where errors may be its own.",
            [name for name, own in facts.items() if np.isfinite(own["parts_at"])],
        ),
    ):
        if problems:
            yield Finding(words, "reference", see="References", problems=problems)
    if len(own := runs.index[runs["message"].str.startswith(OWN_REFERENCE)]):
        yield Finding(
            "Where a run of {itself} is that tight run, its error is its distance from the check.",
            "reference",
            see="References",
            itself=list(own.unique("solver")),
        )
