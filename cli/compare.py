"""``stickslip compare``: one scenario with several solvers."""

from math import isnan
from typing import TYPE_CHECKING, Any

from . import options
from .accuracy import Error, Rows, Shown, Solvers, Sources, load_problems, present, state_with_unit
from .many import progress_bar

if TYPE_CHECKING:
    import xarray as xr


def command(
    sources: Sources,
    solver: Solvers = None,
    step: options.Step = None,
    rtol: options.Rtol = None,
    atol: options.Atol = None,
    events: options.Events = None,
    error: Error = "dense",
    assignments: options.Set = None,
    out: options.Out = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Run several solvers side by side (by default euler, rk45 and event)."""
    from ..experiments.compare import SOLVERS, compare

    problems, solvers = load_problems(sources, assignments), ",".join(solver or SOLVERS)
    settings: dict[str, Any] = {"step": step, "rtol": rtol, "atol": atol, "events": events}
    path = options.output_path(out, sources[0], "compare", force=force)
    with progress_bar() as progress:
        study = compare(problems, solvers, error=error, progress=progress, **settings)
    present(study, _rows, _print, path, force=force, json=json)


def _rows(study: "xr.DataTree") -> Rows:
    from ..views.accuracy.tables import runs_table

    return {str(name): dict(row) for name, row in runs_table(study).iterrows()}


def _print(study: "xr.DataTree", rows: Rows) -> None:
    reference = study["reference"]
    drifts = [name for name in next(iter(rows.values())) if name.startswith("drift of ")]
    end = "rest" if reference.attrs["status"] == "at_rest" else "end"
    headings = ["solver", "setting", "largest error", "in", f"error at {end}", "event time error"]
    options.print_table(
        [*headings, "same events", *drifts, "flow calls", "time (ms)"],
        (
            [
                name,
                f"rtol {row['rtol']:g}" if isnan(row["step"]) else f"step {row['step']:g}",
                Shown(row["error"]) if row["status"] == "ok" else row["status"],
                state_with_unit(row),
                Shown(row["final_error"]),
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


def _agreement(row: dict[str, Any], expected: int) -> str:
    if row["status"] != "ok":
        return "-"
    if row["sequence_agrees"]:
        return f"yes, all {expected}" if expected else "none logged"
    return f"no, from event {row['events_matched'] + 1}"
