"""``stickslip plot``."""

from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import ScenarioError
from .options import Force, Out, output_path

Files = Annotated[
    list[Path], typer.Argument(metavar="FILE...", help="A stored study, or one or more runs.")
]


def command(files: Files, out: Out = None, force: Force = False) -> None:
    """Draw a stored run or study, as PNG or, if --out ends so, as SVG or PDF.

    Several runs are laid over each other. A study's further figures go beside the first.
    """
    from ..views import results, style

    path = output_path(out, files[0], "plot", force=force, suffix=".png")
    form = path.suffix.lower().removeprefix(".")
    if form not in style.FORMATS:
        raise ScenarioError(f"--out {path}: end the name in .png, .svg or .pdf.")
    figures = results.plot(*files)
    if not figures:
        raise ScenarioError(f"{files[0]} has nothing to draw; see stickslip report.")
    paths = [path, *(style.named(path.with_suffix(""), name, form) for name in [*figures][1:])]
    contents = (style.rendered(canvas, form) for canvas in figures.values())
    for written in style.write_files(dict(zip(paths, contents, strict=True)), force=force):
        print(f"Wrote {written}")
