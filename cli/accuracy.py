"""What `compare` and `converge` share: options, files, and the printing of their tables."""

from collections.abc import Callable, Sequence
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import typer

from .options import load_scenario, note, print_json

if TYPE_CHECKING:
    import xarray as xr

    from ..experiments.accuracy.problems import Problems

Rows: TypeAlias = dict[str, dict[str, Any]]

Solvers = Annotated[
    list[str] | None,
    typer.Option("--solver", metavar="A,B,C", help="The solvers, such as euler,rk4,rk45."),
]
Sources = Annotated[
    list[str],
    typer.Argument(
        metavar="SCENARIO...",
        help="TOML files, names from `stickslip list`, or hybrid: a set with exact answers.",
    ),
]
Error = Annotated[
    str, typer.Option("--error", metavar="WHERE", help="Measure errors at: steps, final or dense.")
]


def load_problems(sources: Sequence[str], assignments: Sequence[str] | None) -> "Problems":
    """The scenario of one source, or the set of several."""
    from ..experiments.accuracy.problems import SETS, files_of

    files = [
        str(file)
        for source in sources
        for file in (
            files_of(source) if source in SETS and not Path(source).is_file() else [source]
        )
    ]
    scenarios = [load_scenario(file, assignments) for file in files]
    return scenarios if len(scenarios) > 1 else scenarios[0]


def present(
    study: "xr.DataTree",
    rows: Callable[["xr.DataTree"], Rows],
    show: Callable[["xr.DataTree", Rows], None],
    path: Path,
    *,
    force: bool,
    json: bool,
) -> None:
    """Store the study, `show` each problem's `rows` or print them as JSON, and draw it."""
    from ..storage.study import problems_of, save_study
    from ..views.results import plot
    from ..views.style import save_figures

    save_study(study, path, overwrite=force)
    problems, results = problems_of(study), {}
    for name, own in (problems or {"": study}).items():
        results[name] = {"solvers": (solvers := rows(own)), "reference": own["reference"].attrs}
        if not json:
            print(f"{name}\n" if name else "", end="")
            show(own, solvers)
            print(_reference_lines(own), end="\n\n" if name else "\n")
    note(f"Wrote {path}")
    pictures = save_figures(plot(study), path.with_suffix(""), force=force)
    note(f"Wrote {', '.join(map(str, pictures))}")
    if json:
        result = {"problems": results} if problems else results[""]
        print_json({**result, "file": path, "figures": pictures})


def _reference_lines(study: "xr.DataTree") -> str:
    """What the errors are measured against, and how good that is."""
    reference = study["reference"].attrs
    late = reference["event_error"]
    events = "" if isnan(late) else f", {late:.1g} in the times of events"
    return (
        f"Reference: {reference['description']}.\n"
        f"Its own error is about {reference['error']:.1g} in the states{events}."
    )


class Shown(float):
    """A number that a table aligns as one, and prints with few digits; NaN is a dash."""

    def __format__(self, _: str) -> str:
        digits = ".0f" if 999 < self < 1e6 else ".3g"
        return "-" if isnan(self) else float.__format__(self, digits)


def state_with_unit(run: dict[str, Any]) -> str:
    """The state in which a run's error is largest, such as ``wz (rad/s)``."""
    return f"{run['state']} ({run['unit']})" if run["unit"] else run["state"] or "-"
