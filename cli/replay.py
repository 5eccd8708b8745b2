"""``stickslip replay``."""

from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import ScenarioError
from .options import Force, Out, output_path


def command(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Stored runs, or a stored comparison.")
    ],
    gif: Annotated[bool, typer.Option("--gif", help="Write an animated GIF instead.")] = False,
    out: Out = None,
    force: Force = False,
) -> None:
    """Write one offline HTML page that plays a stored run, or several laid over each other."""
    from ..views import results
    from ..views.gif import animation
    from ..views.style import write_files

    gif = gif or (out is not None and out.suffix.lower() == ".gif")
    if gif and out is not None and out.suffix.lower() != ".gif":
        raise ScenarioError(f"--out {out}: with --gif, end the name in .gif.")
    path = output_path(out, files[0], "replay", force=force, suffix=".gif" if gif else ".html")
    if gif:
        takes = results.takes([results.opened(file) for file in files])
        write_files({path: animation(takes)}, force=force)
    else:
        results.replay(*files).save(path, overwrite=force)
    print(f"Wrote {path}")
