"""``stickslip run``."""

import os
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..core.errors import SolverError, StickslipWarning
from . import options
from .options import Atol, Events, Force, Json, Out, Rtol, Set, Solver, Step, print_table

if TYPE_CHECKING:
    from ..experiments.run import Run

MOST_ROWS = 30
MOST_COLUMNS = 10


Start = Annotated[
    str,
    typer.Argument(
        metavar="SCENARIO",
        help="A TOML file, a name from `stickslip list`, or a stored run (.h5) to go on from.",
    ),
]
Until = Annotated[
    str | None,
    typer.Option("--until", metavar="EVENT[:N]", help="Stop just after an event, or its N-th."),
]
NoCheck = Annotated[
    bool, typer.Option("--no-check", help="Skip the estimate of the error, and the audit.")
]


def command(
    source: Start,
    solver: Solver = None,
    step: Step = None,
    rtol: Rtol = None,
    atol: Atol = None,
    events: Events = None,
    until: Until = None,
    no_check: NoCheck = False,
    assignments: Set = None,
    out: Out = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Simulate a scenario, print what happened, and store the run."""
    from ..experiments.simulation import simulate

    settings: dict[str, Any] = {"solver": solver, "step": step, "rtol": rtol, "atol": atol}
    settings |= {"events": events, "until": until, "check": False if no_check else None}
    if _is_stored(source):
        work, label = _resumption(source, options.changes(assignments), settings), "resumed"
    else:
        scenario = options.load_scenario(source, assignments, **settings)
        work, label = partial(simulate, scenario), scenario.settings.name
    path = options.output_path(out, source, label, force=force)
    try:
        with warnings.catch_warnings(action="ignore", category=StickslipWarning):  # printed below
            run = work()
    except SolverError as error:
        if error.run is None:
            raise
        run = error.run
    if out is None and label not in ("resumed", run.settings.name):
        path = options.output_path(out, source, run.settings.name, force=force)
    run.save(path, overwrite=force)
    if run.failure:
        if json:
            options.print_json({**run.summary(), "error": run.failure})
        raise SolverError(f"{run.failure} The run so far is in {path}.", run)
    if json:
        options.print_json(run.summary())
        options.note(f"Wrote {path}")
    else:
        _print_run(run)
        print(f"Wrote {path}. See it with: stickslip plot {path}")


def _is_stored(source: str) -> bool:
    import h5py

    return source.lower().endswith(".h5") or (os.path.isfile(source) and h5py.is_hdf5(source))


def _resumption(
    file: str, changes: dict[str, Any], settings: Mapping[str, Any]
) -> Callable[[], "Run"]:
    """``--set`` then takes ``t_end``, parameters, states and the keys of ``[solver]``."""
    from ..experiments.run import open_run

    t_end = changes.pop("t_end", None)
    keys = [key for key in changes if key.startswith("solver.")]
    own = {key.removeprefix("solver.").replace("name", "solver"): changes.pop(key) for key in keys}
    own |= {name: value for name, value in settings.items() if value is not None}
    return partial(open_run(file).resume, t_end, changes=changes, **own)


def _print_run(run: "Run") -> None:
    from .digits import accuracy, end_time, event_times

    summary = run.summary()
    events = summary["events"]
    if events:
        named = any(event["bodies"] for event in events)
        rows = [
            (time, e["name"], ", ".join(e["bodies"]))
            for time, e in zip(event_times(run), events, strict=True)
        ]
        _print_rows(["t", "Event", "Bodies"][: 2 + named], [row[: 2 + named] for row in rows])
    _print_final(run, summary)
    status = summary["status"].replace("_", " ")
    print(
        f"{run.record.name}, with {summary['solver']}: {status} at t = {end_time(run)} "
        f"after {len(events):,} event{'s' * (len(events) != 1)}."
    )
    if sentence := accuracy(run):
        print(sentence)
    for name, verdict in run.verdicts.items():
        print(f"{name.replace('_', ' ').capitalize()}: {_in_words(verdict)}")
    for warning in summary["warnings"]:
        print(f"Warning: {warning}")


def _print_final(run: "Run", summary: Mapping[str, Any]) -> None:
    from ..core.scenario import state_key
    from .digits import Digits, final_states

    layout, state = run.motion.layout, final_states(run)
    if len(layout.bodies) == 1:
        units = (layout.units.get(name, "") for name in layout.variables)
        columns: dict[str, Any] = {"State": state, "At the end": state.values()}
        columns |= (
            {"Error": map(Digits.of_error, summary["error"].values())} if run.estimate else {}
        )
        columns |= {"Unit": units} if any(layout.units.values()) else {}
        _print_rows([*columns], [*zip(*columns.values(), strict=True)])
        print(f"Mode at the end: {summary['modes'][layout.bodies[0]]}")
        return
    shown = layout.variables[:MOST_COLUMNS]
    _print_rows(
        ["Body", "Mode", *shown],
        [
            (body, mode, *(state.get(state_key(body, name), "") for name in shown))
            for body, mode in summary["modes"].items()
        ],
    )


def _print_rows(headings: list[str], rows: list[Any]) -> None:
    if len(rows) > MOST_ROWS:
        half = MOST_ROWS // 2
        gap = ("...", f"{len(rows) - MOST_ROWS:,} more", *[""] * (len(headings) - 2))
        rows = [*rows[:half], gap, *rows[-half:]]
    print_table(headings, rows)
    print()


def _in_words(verdict: Any) -> str:
    if isinstance(verdict, Mapping):
        return ", ".join(f"{k.replace('_', ' ')} {_in_words(v)}" for k, v in verdict.items())
    if isinstance(verdict, list):
        return ", ".join(map(_in_words, verdict)) or "none"
    if isinstance(verdict, bool):
        return "yes" if verdict else "no"
    return "none" if verdict is None else str(verdict)
