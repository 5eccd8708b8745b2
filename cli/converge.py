"""``stickslip converge``: the order of each solver."""

from math import inf, isnan
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..core.errors import ScenarioError
from . import options
from .accuracy import Error, Rows, Shown, Solvers, Sources, load_problems, present, state_with_unit
from .many import progress_bar

if TYPE_CHECKING:
    import xarray as xr

Steps = Annotated[
    str | None,
    typer.Option("--step", metavar="H[,H...]", help="The coarsest step, or every step to try."),
]
Rtols = Annotated[
    str | None,
    typer.Option("--rtol", metavar="R[,R...]", help="The loosest tolerance, or every one to try."),
]


def command(
    sources: Sources,
    solver: Solvers = None,
    step: Steps = None,
    rtol: Rtols = None,
    atol: options.Atol = None,
    events: options.Events = None,
    error: Error = "steps",
    assignments: options.Set = None,
    out: options.Out = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Measure each solver's order, in the states and in the times of events."""
    from ..experiments.converge import SOLVERS, converge

    ladders = {"step": _numbers("--step", step), "rtol": _numbers("--rtol", rtol)}
    settings: dict[str, Any] = {**ladders, "atol": atol, "events": events}
    problems, solvers = load_problems(sources, assignments), ",".join(solver or SOLVERS)
    path = options.output_path(out, sources[0], "converge", force=force)
    with progress_bar() as progress:
        study = converge(problems, solvers, error=error, progress=progress, **settings)
    present(study, _rows, _print, path, force=force, json=json)


def _rows(study: "xr.DataTree") -> Rows:
    from ..views.converge import tables

    table = tables(study)
    return {
        str(name): {**row, "runs": table["runs"].loc[[name]].to_dict("records")}
        for name, row in table["orders"].iterrows()
    }


def _numbers(option: str, text: str | None) -> list[float]:
    try:
        return [float(word) for word in (text or "").replace(",", " ").split()]
    except ValueError:
        raise ScenarioError(f"{option} {text}: give numbers, such as 0.01,0.001.") from None


def _print(study: "xr.DataTree", solvers: Rows) -> None:
    options.print_table(
        ["solver", "theory", "order", "order of event times", "runs", "least error", "in"],
        (
            [
                name,
                Shown(row["theory"]),
                _order(row["order"], row["verdict"]),
                _order(row["event_order"], row["event_verdict"]),
                len(row["runs"]),
                Shown((best := min(row["runs"], key=_error))["error"]),
                state_with_unit(best),
            ]
            for name, row in solvers.items()
        ),
    )
    print()
    for name, row in solvers.items():
        runs = row["runs"]
        if lost := [run for run in runs if run["status"] != "ok"]:
            last = lost[-1]
            share = f"{len(lost)} of {len(runs)} runs gave no result"
            print(f"{name}: {share}; at {_setting(last)} ({last['status']}): {last['message']}")
        if strays := [run for run in runs if run["status"] == "ok" and run["departure"]]:
            share = (
                f"the events differ in {len(strays)} of {len(runs)} runs, which no order rests on"
            )
            print(f"{name}: {share}; at {_setting(strays[-1])}, {strays[-1]['departure']}.")


def _error(run: dict[str, Any]) -> float:
    return float(run["error"]) if run["status"] == "ok" else inf


def _order(order: float, verdict: str) -> str:
    if isnan(order):
        return verdict
    return f"{order:.2f}" if verdict == "asymptotic" else f"{order:.2f} ({verdict})"


def _setting(run: dict[str, Any]) -> str:
    return f"rtol {run['rtol']:.3g}" if isnan(run["step"]) else f"step {run['step']:.3g}"
