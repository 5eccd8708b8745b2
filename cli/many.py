"""What the commands that make many runs share: their options, and a progress bar."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

import typer

from ..core.errors import ScenarioError
from .options import note

_PATIENCE = 10
"""Seconds after which a study counts as long."""

Output = Annotated[
    list[str] | None,
    typer.Option(
        "--output",
        metavar="[NAME=]EXPRESSION",
        help="A result of your own, such as gap=red.x-white.x or peak=max(x). Repeatable.",
    ),
]
After = Annotated[
    float | None,
    typer.Option("--after", metavar="T", help="Measures such as max(x) leave out the time before."),
]
Seed = Annotated[int, typer.Option("--seed", help="The same seed gives the same result.")]
Workers = Annotated[
    int | None, typer.Option("--workers", help="How many cores to use. Default: all.")
]
Scheduler = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Run on a Dask cluster.")
]


def varied(assignments: Sequence[str] | None) -> dict[str, str]:
    """The ``--vary NAME=VALUES`` options, by name."""
    specs: dict[str, str] = {}
    for text in assignments or ():
        name, _, spec = (part.strip() for part in text.rpartition("="))
        if not name or not spec:
            raise ScenarioError(f"--vary {text}: write NAME=VALUES, such as mu_roll=0.005:0.02.")
        if name in specs:
            raise ScenarioError(f"--vary names {name} twice; give it once.")
        specs[name] = spec
    return specs


@contextmanager
def progress_bar(
    solver: str = "event", counted: str = "runs"
) -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal. Elsewhere, as in a log, a line for each tenth of a long study."""
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.BarColumn(),
        progress.TextColumn("{task.completed:,} of {task.total:,} " + counted),
        progress.TimeRemainingColumn(),
        console=Console(file=sys.__stderr__),  # sys.stderr would spell out its escape codes
        transient=True,
        disable=not sys.stderr.isatty(),
    )

    hint = "" if solver == "event" else f"{solver} is slow for many runs; try --solver event."

    def report(done: int, total: int) -> None:
        nonlocal hint
        if not bar.tasks:
            if done:
                note(f"Resuming: {done:,} of {total:,} runs are finished.")
            bar.add_task("", total=total, completed=done)
        (task,) = bar.tasks
        tenth = 10 * done // total > 10 * task.completed // total
        if (task.elapsed or 0) > _PATIENCE:
            if hint and 2 * done < total:
                note(hint)
            hint = ""
            if bar.disable and tenth:
                note(f"{done:,} of {total:,} {counted}")
        bar.update(task.id, completed=done, total=total)

    with bar:
        yield report
