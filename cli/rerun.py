"""``stickslip rerun``."""

from pathlib import Path
from typing import Annotated

import typer

from . import options
from .options import Atol, Force, Json, Rtol, Set, Solver, Step

MOST_DIFFERENCES = 10


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A stored run or study.")],
    solver: Solver = None,
    step: Step = None,
    rtol: Rtol = None,
    atol: Atol = None,
    assignments: Set = None,
    out: Annotated[
        Path | None, typer.Option("--out", metavar="FILE", help="Store the repetition too.")
    ] = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Repeat a stored run or study, and say whether it matches. If not, the exit status is 1."""
    from ..experiments.rerun import rerun
    from ..experiments.run import Run
    from ..storage.files import check_writable
    from ..storage.study import save_study

    if out:
        check_writable(out, overwrite=force)
    changes = options.changes(assignments)
    again = rerun(file, changes=changes, solver=solver, step=step, rtol=rtol, atol=atol)
    if out:
        if isinstance(again.result, Run):
            again.result.save(out, overwrite=force)
        else:
            save_study(again.result, out, overwrite=force)
        options.note(f"Wrote {out}")
    if json:
        keys = ("matches", "identical", "largest", "differences", "versions")
        options.print_json({key: getattr(again, key) for key in keys})
    else:
        if again.identical:
            print(f"{file} matches, bit for bit.")
        elif again.matches:
            print(f"{file} matches, to {again.largest:.1g} of each variable's size.")
        else:
            print(f"{file} does not match:", *again.differences[:MOST_DIFFERENCES], sep="\n  ")
        for package, (was, now) in again.versions.items():
            print(f"It was made with {package} {was}; this is {now}.")
    if not again.matches:
        raise typer.Exit(1)
