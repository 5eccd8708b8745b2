"""The ``stickslip`` command: finds the subcommand, and turns errors into one line."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Iterable, Sequence
from importlib import import_module
from importlib.util import find_spec

import typer

from .. import __version__
from ..core.errors import ScenarioError, StickslipError
from ..experiments.studies import STUDIES
from .options import CLAIMS
from .study import command_of
from .terminal import plain_output

COMMANDS: tuple[str, ...] = (
    "list",
    "new",
    "equations",
    "run",
    *STUDIES,
    "plot",
    "replay",
    "report",
    "export",
    "play",
    "rerun",
)
"""Each is the function `command` in the module of that name, imported only when needed. A study
without such a module has its command derived."""

INTERRUPTED = 130

YOUNG_OBJECTS = 100_000
"""Imports and derivations make little garbage, and looking for it less often saves a fifth."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status: 2 for bad input, 1 if the solver failed."""
    gc.set_threshold(YOUNG_OBJECTS)
    atexit.register(gc.freeze)  # or Python would look once more, as it leaves
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a pipe on Windows lacks most letters
    with plain_output():
        return _run(list(sys.argv[1:] if arguments is None else arguments) or ["--help"])


def _run(words: list[str]) -> int:
    try:
        app = _app(words[:1] if words[0] in COMMANDS else COMMANDS)
        with CLAIMS:
            status = app(words, prog_name="stickslip", standalone_mode=False)
        if status == INTERRUPTED:  # which is what typer makes of Ctrl-C
            raise KeyboardInterrupt
        sys.stdout.flush()
    except StickslipError as error:
        return _fail(str(error), 2 if isinstance(error, ScenarioError) else 1)
    except (KeyboardInterrupt, typer.Abort):
        return _fail("Interrupted: stopped by Ctrl-C before it was finished.", INTERRUPTED)
    except typer.TyperException as error:
        topic = f"{words[0]} " if words[0] in COMMANDS else ""
        complaint = error.format_message().rstrip(".")
        stop = "" if complaint.endswith("?") else "."
        return _fail(f"{complaint}{stop} See stickslip {topic}--help.", 2)
    except MemoryError:
        return _fail("Out of memory; ask for fewer runs, or set solver.samples.", 1)
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would complain again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return status if isinstance(status, int) else 0


def _app(names: Iterable[str]) -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_root)
    for name in names:
        own = find_spec(f".{name}", __package__)
        command = import_module(own.name).command if own else command_of(name)
        app.command(name, short_help=(command.__doc__ or "").partition("\n")[0])(command)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        print(f"stickslip {__version__}")
        raise typer.Exit


def _root(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version."
    ),
) -> None:
    """Motion with friction and impacts. Start with: stickslip list"""


def _fail(message: str, status: int) -> int:
    print(" ".join(message.splitlines()), file=sys.stderr)
    return status
