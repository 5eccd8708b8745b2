"""What `compare` and `converge` share: options, files, and the printing of their tables."""

from collections.abc import Callable, Mapping
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .options import note

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.figure import Figure

Solvers = Annotated[
    list[str] | None,
    typer.Option("--solver", metavar="A,B,C", help="The solvers, such as euler,rk4,rk45."),
]


def store(
    study: "xr.DataTree",
    figures: Callable[["xr.DataTree"], Mapping[str, "Figure"]],
    path: Path,
    force: bool,
) -> dict[str, Any]:
    """Write the study and then its figures, and return what JSON says of them."""
    from ..storage.study import save_study
    from ..views.style import save_figures

    save_study(study, path, overwrite=force)
    note(f"Wrote {path}")
    pictures = save_figures(figures(study), path.with_suffix(""), force=force)
    note(f"Wrote {', '.join(map(str, pictures))}")
    return {"reference": study["reference"].attrs, "file": path, "figures": pictures}


def reference_line(study: "xr.DataTree") -> str:
    """What the errors are measured against, and how good that is."""
    reference = study["reference"].attrs
    late = reference["event_error"]
    events = "" if isnan(late) else f", {late:.1g} in the times of events"
    lines = [
        f"Reference: {reference['description']}.",
        f"Its own error is about {reference['error']:.1g} in the states{events}.",
    ]
    if not isnan(parting := reference["parts_at"]):
        lines.append(
            f"The two part at t = {parting:.3g}, so the motion is too sensitive to measure errors "
            "beyond that; set t_end before it."
        )
    return "\n".join(lines)


class Shown(float):
    """A number that a table aligns as one, and prints with few digits; NaN is a dash."""

    def __format__(self, _: str) -> str:
        digits = ".0f" if 999 < self < 1e6 else ".3g"
        return "-" if isnan(self) else float.__format__(self, digits)
