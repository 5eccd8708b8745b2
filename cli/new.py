"""``stickslip new``."""

from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import ScenarioError, suggestion
from ..storage.files import atomic_write
from .options import Force

DEFAULT = "three-cushion"


def command(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="The new file's name; a built-in name copies it.")
    ],
    template: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="SCENARIO",
            help=f"A name from `stickslip list`, or `equations`. Default: {DEFAULT}.",
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--out", metavar="FILE", help="Default: NAME.toml.")
    ] = None,
    force: Force = False,
) -> None:
    """Write a commented scenario to edit."""
    from ..experiments.templates import commented, templates

    known = templates()
    stem = name.removesuffix(".toml")
    template = template or (stem if stem in known else DEFAULT)
    if template not in known:
        raise ScenarioError(f"--from {template} is not built in. {suggestion(template, known)}")
    path = out or Path(f"{stem}.toml")
    with atomic_write(path, overwrite=force) as temporary:
        temporary.write_text(commented(known[template]), encoding="utf-8")
    print(f"Wrote {path}, from {template}. Edit it, then: stickslip run {path}")
