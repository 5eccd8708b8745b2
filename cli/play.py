"""``stickslip play``."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from .options import RESULTS, Atol, Rtol, Set, Solver, Source, Step, load_scenario, note


def command(
    source: Source = "three-cushion",
    solver: Solver = None,
    step: Step = None,
    rtol: Rtol = None,
    atol: Atol = None,
    assignments: Set = None,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="Where shots are saved; numbered if it exists.")
    ] = RESULTS / "shot.toml",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the table in your browser.")] = True,
) -> None:
    """Play on a billiard table in the browser, served to this machine only. Ctrl-C ends it.

    The solver is the one that the scenario names, or else event.
    """
    import webbrowser
    from threading import Thread

    from ..experiments.shot import Shot
    from ..solvers.solve import initial_values
    from ..views.browser.server import TableServer
    from ..views.browser.session import Session

    scenario = load_scenario(source, assignments, solver=solver, step=step, rtol=rtol, atol=atol)
    if solver is None and "name" not in (scenario.source or {}).get("solver", {}):
        scenario = scenario.with_settings(solver="event")
    shot = Shot.of(scenario)
    given, played = initial_values(scenario), initial_values(shot.scenario())
    if changed := [key for key in given if abs(given[key] - played[key]) > 1e-9]:
        note(f"A shot starts from rest with one stroke, so this changes: {', '.join(changed)}.")
    with suppress(KeyboardInterrupt), TableServer(Session(shot, out), port) as server:
        print(f"The table is at {server.address} (Ctrl-C ends it).", flush=True)
        if browser:  # Some browsers hold their caller until they close.
            Thread(target=webbrowser.open, args=(server.address,), daemon=True).start()
        server.serve_forever()
