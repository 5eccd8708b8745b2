"""``stickslip sweep``."""

from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import ScenarioError
from . import many, options

Vary = Annotated[
    list[str] | None,
    typer.Option(
        "--vary",
        metavar="NAME=VALUES",
        help="For a grid 0.1,0.2,0.3 or LOW:HIGH:COUNT; with --samples LOW:HIGH, 10%, "
        "normal:MEAN:DEVIATION, lognormal:MEDIAN:SIGMA or loguniform:LOW:HIGH. Repeatable.",
    ),
]
Rows = Annotated[
    Path | None, typer.Option("--rows", metavar="FILE", help="A CSV file with a run in each row.")
]
Design = Annotated[
    str | None,
    typer.Option(
        "--design", metavar="NAME", help="grid, sobol or lhs. Default: sobol with --samples."
    ),
]
Samples = Annotated[int | None, typer.Option("--samples", help="How many runs to sample.")]
KeepEvents = Annotated[bool, typer.Option("--keep-events", help="Store every event too.")]
KeepStates = Annotated[
    bool, typer.Option("--keep-states", help="Store every event, with the states at it.")
]


def command(
    source: options.Source,
    vary: Vary = None,
    rows: Rows = None,
    design: Design = None,
    samples: Samples = None,
    seed: many.Seed = 0,
    output: many.Output = None,
    after: many.After = None,
    keep_events: KeepEvents = False,
    keep_states: KeepStates = False,
    workers: many.Workers = None,
    scheduler: many.Scheduler = None,
    solver: options.Solver = None,
    step: options.Step = None,
    rtol: options.Rtol = None,
    atol: options.Atol = None,
    assignments: options.Set = None,
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Run a scenario at many values. After a crash, the same command resumes."""
    from ..experiments.sweeps.study import sweep
    from ..experiments.sweeps.summary import summary

    if vary and rows:
        raise ScenarioError("give --vary or --rows, not both.")
    scenario = options.load_scenario(
        source, assignments, solver=solver, step=step, rtol=rtol, atol=atol
    )
    # An `out` that exists may hold this very sweep, which is then finished.
    path = options.claimed(out) if out else options.output_path(None, source, "sweep", force=force)
    with many.progress_bar(scenario.settings.name) as progress:
        study = sweep(
            scenario,
            rows or many.varied(vary),
            design=design,
            samples=samples,
            seed=seed,
            outputs=output or (),
            after=after,
            keep_events=keep_events,
            keep_states=keep_states,
            out=path,
            overwrite=force,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
        )
    with study:
        result = summary(study, scenario)
    if as_json:
        options.print_json({**result, "file": str(path)})
        return
    counts = ", ".join(f"{count:,} {status}" for status, count in result["status"].items())
    print(f"{result['runs']:,} runs: {counts}.")
    if result["first_failure"]:
        print(f"The first without a result is {result['first_failure']}")
    print(f"Wrote {path}")
