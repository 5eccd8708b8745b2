"""The findings that `compare` and `converge` share."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr

from ...experiments.accuracy.reference import AMPLIFIED
from ...experiments.accuracy.trial import ERRORS, OWN_REFERENCE
from ..finding import Finding, Number, cite
from .tables import (
    ACCIDENT,
    QUICKEST,
    accidents,
    acts_late,
    is_weighted,
    least_error,
    quickest_runs,
    reference_error,
    runs_table,
    solver_names,
    where_measured,
)

MOST_CHANGES = 3
"""If the quickest solver changes more often with the accuracy, only the table says how."""


def of_run(study: xr.DataTree, name: str, place: int, problem: str = "", **style: Any) -> Number:
    """The variable `name` of the run at `place` in the ``runs`` of a study, or of its `problem`."""
    group = f"problems/{problem}/runs" if problem else "runs"
    runs = study[group].to_dataset()
    at = {"run": place} if "run" in runs.dims else {"solver": runs["solver"][place].item()}
    return cite(study, f"{group}/{name}", **style, **at)


def error_of(study: xr.DataTree, place: int, problem: str = "", digits: int = 2) -> Finding:
    """Such as ``0.43 rad/s in wz``."""
    run = runs_table(study["problems"].children[problem] if problem else study).iloc[place]
    error = of_run(study, "error", place, problem, unit=run["unit"], digits=digits)
    return Finding("{error} in {state}", error=error, state=run["state"] or "a state")


def count(chosen: Any, what: str) -> Number:
    """How many of some truth values hold; `what` says how they follow from the stored data."""
    return Number(int(np.sum(chosen)), source=f"count of {what}")


def quickest(study: xr.DataTree) -> Finding:
    """Which solver is the quickest at which accuracy."""
    if np.isfinite(study["reference"].attrs["parts_at"]):
        words = "No solver can be recommended, as the reference does not hold to the end."
        return Finding(words, "quickest")
    best = quickest_runs(study)
    best = best[best["solver"] != best["solver"].shift(-1)]
    errors, weighted = best["weighted_error"], is_weighted(study)
    digits = next((n for n in range(2, 17) if errors.map(f"{{:.{n}g}}".format).is_unique), 2)
    kind = "a weighted error" if weighted else "an error"
    stages = [
        Finding(
            "{solver} down to the reference's own error (taking {seconds})"
            if errors[place] <= least_error(study) == reference_error(study)
            else f"{{solver}} down to {kind} of {{error}} (taking {{seconds}})",
            solver=solver,
            error=of_run(study, "weighted_error", place, digits=digits)
            if weighted
            else error_of(study, place, digits=digits),
            seconds=of_run(study, "seconds", place, unit="s", digits=2),
        )
        for place, solver in zip(best.index, best["solver"], strict=True)
    ]
    facts = left_out([study])
    if facts and not stages:
        return Finding("No solver can be recommended. {left_out}", "quickest", **facts)
    if not stages:
        words = "No run gave a result"
        if study["runs"]["error"].notnull().any():
            words += " with an error smaller than the state itself"
        return Finding(f"{words}, so no solver can be recommended.", "quickest")
    first, *finer = stages
    if not finer:
        words = "is {first}."
    elif len(finer) <= MOST_CHANGES:
        words = "is {first}. Below that it is " + "in turn " * (len(finer) > 1)
        words += "{finer}."
    else:
        words = "is {first}. Below that it changes often, and last is {finer}."
        finer = finer[-1:]
    words = f"As timed here, the quickest solver {words}"
    words += " {left_out}" * bool(facts)
    return Finding(words, "quickest", see=QUICKEST, first=first, finer=finer, **facts)


def left_out(studies: Iterable[xr.DataTree]) -> dict[str, Any]:
    """The sentence on runs that are accurate by accident, by its name; empty if there are none."""
    some = count(np.concatenate([*map(accidents, studies)]), "runs that are accurate by accident")
    words = (
        "This leaves out {some} of the runs, which did better than a finer run of the same solver "
        "by a factor of over {factor}."
    )
    factor = Number(ACCIDENT, source="the rule for a run that is accurate by accident")
    return {"left_out": Finding(words, some=some, factor=factor)} if some.value else {}


def largest_error(study: xr.DataTree) -> str:
    """The words with which a sentence on the largest error begins."""
    return "The largest" + " final" * (where_measured(study) == ERRORS["final"]) + " error"


def about_errors(*studies: xr.DataTree) -> list[Finding]:
    """Where the errors of states were measured, and which times they leave out."""
    where, words = where_measured(studies[0]), "Errors of states are measured {where}."
    if where != ERRORS["final"] and any(own["reference"].sizes["event"] for own in studies):
        words += (
            " They leave out the time between an event of a run and the same event of the"
            " reference, when a state that jumps is wrong by its whole jump."
        )
    facts: dict[str, Any] = {"where": where}
    if any(map(is_weighted, studies)):
        words += (
            " Runs are fitted and compared by their weighted error: the largest of each state's"
            " error times its weight. The weights lift each tiny state to one part in {ratio} of"
            " the largest, whose round-off would hide its error, and leave the others as they are."
        )
        facts["ratio"] = Number(AMPLIFIED, source="the rule for weights", digits=4)
    return [Finding(words, "measured", **facts)]


def about_events(*studies: xr.DataTree) -> list[Finding]:
    """Which solvers did not locate their events."""
    solvers = solver_names(studies[0]["runs"])
    late = [solver for solver in solvers if any(acts_late(own, solver) for own in studies)]
    words = "With {solvers}, events were not located, but handled at the end of their step."
    return [Finding(words, "step-end", solvers=late)] if late else []


def about_reference(study: xr.DataTree) -> list[Finding]:
    """What the errors were measured against, and how far that can be trusted."""
    facts, runs = study["reference"].attrs, runs_table(study)
    words = "Errors are measured against this reference: {description}."
    named: dict[str, Any] = {}
    if np.isfinite(facts["error"]):
        if facts["description"].partition(";")[0] == "closed form":
            words += " A tight numerical run differs from it by {error} in {state}."
        else:
            words += " Its own error is estimated at {error} in {state}."
        state, unit = "a state", ""
        if "states" in study.children:
            states = study["states"].to_dataset()
            worst = states.isel(states["reference_error"].argmax(...))
            state, unit = worst["state"].item(), worst["unit"].item()
        named |= {"error": cite(study, "reference/error", unit=unit, digits=2), "state": state}
    if len(own := runs.index[runs["message"].str.startswith(OWN_REFERENCE)].unique()):
        words += (
            " The exception is {itself} at that tolerance: it is the reference, so its error is"
            " its distance from the check."
        )
        named["itself"] = list(own)
    found = [Finding(words, "reference", see="States", description=facts["description"], **named)]
    if np.isfinite(facts["parts_at"]):
        words = (
            "From t = {time} on the reference disagrees with its check, as happens in chaos, so "
            "later errors may be its own."
        )
        time = cite(study, "reference/parts_at", unit=facts["time_unit"])
        found.append(Finding(words, "unresolved", time=time))
    return found
