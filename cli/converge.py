"""``stickslip converge``: the order of each solver."""

from math import isnan
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..core.errors import ScenarioError
from . import options
from .accuracy import Shown, Solvers, reference_line, store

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
    source: options.Source,
    solver: Solvers = None,
    step: Steps = None,
    rtol: Rtols = None,
    atol: options.Atol = None,
    events: options.Events = None,
    assignments: options.Set = None,
    out: options.Out = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Measure each solver's order, in the states and in the times of events."""
    from ..experiments.converge import SOLVERS, converge
    from ..views.converge import figures, tables

    steps, rtols = _numbers("--step", step), _numbers("--rtol", rtol)
    scenario = options.load_scenario(source, assignments, events=events)
    path = options.output_path(out, source, "converge", force=force)
    study = converge(scenario, ",".join(solver or SOLVERS), step=steps, rtol=rtols, atol=atol)
    table = tables(study)
    solvers = {
        name: {**row, "runs": table["runs"].loc[[name]].to_dict("records")}
        for name, row in table["orders"].to_dict("index").items()
    }
    if not json:
        _print(study, solvers)
    stored = store(study, figures, path, force)
    if json:
        options.print_json({"solvers": solvers, **stored})


def _numbers(option: str, text: str | None) -> list[float]:
    try:
        return [float(word) for word in (text or "").replace(",", " ").split()]
    except ValueError:
        raise ScenarioError(f"{option} {text}: give numbers, such as 0.01,0.001.") from None


def _print(study: "xr.DataTree", solvers: dict[str, dict[str, Any]]) -> None:
    options.print_table(
        ["solver", "theory", "order", "order of event times", "runs", "least error"],
        (
            [
                name,
                Shown(row["theory"]),
                _order(row["order"], row["verdict"]),
                _order(row["event_order"], row["event_verdict"]),
                len(row["runs"]),
                Shown(min((r["error"] for r in row["runs"] if r["status"] == "ok"), default="nan")),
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
            share = f"the events differ in {len(strays)} of {len(runs)} runs"
            print(f"{name}: {share}; at {_setting(strays[-1])}, {strays[-1]['departure']}.")
    print(reference_line(study))


def _order(order: float, verdict: str) -> str:
    if isnan(order):
        return verdict
    return f"{order:.2f}" if verdict == "asymptotic" else f"{order:.2f} ({verdict})"


def _setting(run: dict[str, Any]) -> str:
    return f"rtol {run['rtol']:.3g}" if isnan(run["step"]) else f"step {run['step']:.3g}"
