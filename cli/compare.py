"""``stickslip compare``: one scenario with several solvers."""

from math import isnan
from typing import TYPE_CHECKING, Any

from . import options
from .accuracy import Shown, Solvers, reference_line, store

if TYPE_CHECKING:
    import xarray as xr


def command(
    source: options.Source,
    solver: Solvers = None,
    step: options.Step = None,
    rtol: options.Rtol = None,
    atol: options.Atol = None,
    events: options.Events = None,
    assignments: options.Set = None,
    out: options.Out = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Run several solvers side by side (by default euler, rk45 and event)."""
    from ..experiments.compare import SOLVERS, compare
    from ..views.accuracy import runs_table
    from ..views.compare import figures

    settings = {"step": step, "rtol": rtol, "atol": atol, "events": events}
    scenario = options.load_scenario(source, assignments, **settings)
    path = options.output_path(out, source, "compare", force=force)
    study = compare(scenario, ",".join(solver or SOLVERS))
    rows = runs_table(study).to_dict("index")
    if not json:
        _print(study, rows)
    stored = store(study, figures, path, force)
    if json:
        options.print_json({"solvers": rows, **stored})


def _print(study: "xr.DataTree", rows: dict[str, dict[str, Any]]) -> None:
    reference = study["reference"]
    drifts = [name for name in next(iter(rows.values())) if name.startswith("drift of ")]
    end = "rest" if reference.attrs["status"] == "at_rest" else "end"
    headings = ["solver", "setting", f"error at {end}", "event time error", "same events"]
    options.print_table(
        [*headings, *drifts, "evaluations", "time (ms)"],
        (
            [
                name,
                f"rtol {row['rtol']:g}" if isnan(row["step"]) else f"step {row['step']:g}",
                Shown(row["final_error"]) if row["status"] == "ok" else row["status"],
                Shown(row["event_error"]),
                _agreement(row, reference.sizes["event"]),
                *(Shown(row[drift]) for drift in drifts),
                row["evaluations"],
                Shown(1000 * row["seconds"]),
            ]
            for name, row in rows.items()
        ),
    )
    print()
    for name, row in rows.items():
        if row["departure"] and row["status"] == "ok":
            print(f"{name}: {row['departure']}.")
        if row["message"]:
            print(f"{name}: {row['message']}")
    print(reference_line(study))


def _agreement(row: dict[str, Any], expected: int) -> str:
    if row["status"] != "ok":
        return "-"
    if row["sequence_agrees"]:
        return f"yes, all {expected}" if expected else "yes, none"
    return f"no, from event {row['events_matched'] + 1}"
