"""What the commands share: their options, where results go, and how they are printed."""

import os
import re
import sys
import tomllib
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..core.errors import ScenarioError, blame
from ..storage.claims import claim
from ..storage.files import check_writable, numbered, refuse_other_format

if TYPE_CHECKING:
    from ..core.scenario import Scenario

RESULTS = Path("results")

CLAIMS = ExitStack()
"""The names that the running command will write to. It gives them up when it ends."""

Source = Annotated[
    str, typer.Argument(metavar="SCENARIO", help="A TOML file, or a name from `stickslip list`.")
]
Solver = Annotated[
    str | None, typer.Option("--solver", metavar="NAME", help="Such as rk45, event or euler.")
]
Step = Annotated[float | None, typer.Option("--step", help="The time step of a fixed-step solver.")]
Rtol = Annotated[float | None, typer.Option("--rtol", help="Relative tolerance.")]
Atol = Annotated[float | None, typer.Option("--atol", help="Absolute tolerance.")]
Events = Annotated[
    str | None,
    typer.Option(
        "--events", metavar="HOW", help="For fixed-step solvers: locate (default) or step-end."
    ),
]
Set = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="NAME=VALUE",
        help="Change a parameter, an initial state or a key of the scenario. Repeatable.",
    ),
]
Out = Annotated[
    Path | None,
    typer.Option("--out", metavar="FILE", help="Where to write. Default: a new name in results/."),
]
Force = Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")]
Json = Annotated[bool, typer.Option("--json", help="Print only JSON.")]


def load_scenario(source: str, assignments: Sequence[str] | None, **settings: Any) -> "Scenario":
    """The scenario, with ``--set`` applied and those solver settings that are not None.

    A command that runs one solver passes `solver`, even if it is None. The name is then checked
    here, before a file is named after it, and a flag that it would ignore is refused.
    """
    from ..experiments.loading import load
    from ..solvers.registry import refuse_ignored, resolve

    given = changes(assignments)
    scenario = load(source, given).with_settings(**settings)
    if "solver" in settings:
        with blame("--solver" if settings["solver"] else f"{scenario.name}: solver.name"):
            resolve(scenario.settings)
        refuse_ignored(scenario.settings, settings, "--")
        keys = {
            key.removeprefix("solver."): given[key] for key in given if key.startswith("solver.")
        }
        refuse_ignored(scenario.settings, keys, "solver.")
    return scenario


def changes(assignments: Sequence[str] | None) -> dict[str, Any]:
    """The value of each name in ``--set NAME=VALUE``: as TOML reads it, or else as text."""
    return dict(map(_assignment, assignments or ()))


def output_path(
    out: Path | None, source: str | Path, label: str = "", *, force: bool, suffix: str = ".h5"
) -> Path:
    """Where a result may be written: `out`, or an unused ``results/<source>-<label><suffix>``.

    Call it before the work, so that a taken name or an unwritable folder costs no time.
    """
    if out is None:
        stem = re.sub(r"[^\w.+-]+", "-", f"{Path(source).stem}-{label}").strip("-.")
        out = default_name(RESULTS / f"{stem or 'result'}{suffix}", force=force)
    else:
        if suffix == ".h5":
            refuse_other_format(out)
        claimed(out)
    check_writable(out, overwrite=force)
    return out


def default_name(first: Path, *, force: bool) -> Path:
    """`first`, or the next numbered name that neither a file nor a running command has."""

    def is_free(name: Path) -> bool:
        with ExitStack() as attempt:
            free = attempt.enter_context(claim(name)) and (force or not os.path.lexists(name))
            if free:
                CLAIMS.push(attempt.pop_all())
            return free

    return next(filter(is_free, numbered(first)))


def claimed(out: Path) -> Path:
    """`out`, which no other command may choose until this one ends."""
    if not CLAIMS.enter_context(claim(out)):
        raise ScenarioError(f"another command is writing {out}; wait, or choose another --out.")
    return out


def print_json(value: Any) -> None:
    """Print strictly valid JSON: NaN and the infinities become null."""
    from ..storage.record import to_json

    print(to_json(value, indent=2))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns, numbers to the right. Text is never read as markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    body = list(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column, heading in enumerate(headings):
        numeric = any(isinstance(row[column], Real) for row in body)
        table.add_column(Text(heading), justify="right" if numeric else "left", overflow="fold")
    for row in body:
        table.add_row(*(Text(f"{c:.6g}" if isinstance(c, float) else str(c)) for c in row))
    console = Console(width=None if sys.stdout.isatty() else 200, color_system=None)
    with console.capture() as capture:
        console.print(table)
    print("\n".join(line.rstrip() for line in capture.get().splitlines()))


def note(message: str) -> None:
    """Say something on standard error, which leaves standard output to the result."""
    print(message, file=sys.stderr)


def _assignment(text: str) -> tuple[str, Any]:
    name, _, value = (part.strip() for part in text.rpartition("="))
    if not name or not value:
        raise ScenarioError(f"--set {text}: write NAME=VALUE, such as --set mu_roll=0.02.")
    try:
        return name, tomllib.loads(f"value = {value}")["value"]
    except (ValueError, RecursionError):
        pass
    try:
        return name, float(value)
    except ValueError:
        return name, value
