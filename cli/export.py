"""``stickslip export``."""

from pathlib import Path
from typing import Annotated

import typer

from .options import Force, Out, output_path


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A stored run or study.")],
    table: Annotated[
        str | None, typer.Option(metavar="NAME", help="Another of its tables, such as events.")
    ] = None,
    out: Out = None,
    force: Force = False,
) -> None:
    """Write a run's trajectory or a study's main table as .csv, or as .mat for MATLAB."""
    from ..views.export import export

    path = output_path(out, file, table or "", force=force, suffix=".csv")
    export(file, path, table=table, overwrite=force)
    print(f"Wrote {path}")
