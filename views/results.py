"""What can be shown of any result: a run, a study, or the file of either."""

import os
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
import xarray as xr
from markupsafe import Markup
from matplotlib.figure import Figure

from ..core.errors import ScenarioError
from ..experiments.studies import entry_of
from ..storage.files import PathLike
from ..storage.hdf5 import read_attributes
from ..storage.record import record_of
from ..storage.run import Run, open_run
from ..storage.study import open_study
from .browser.film import film
from .motion import graphs
from .motion.panels import panels
from .motion.take import Take
from .overlay import takes_of
from .page import Page, data_address, page
from .style import counted, rendered

Result: TypeAlias = Run | xr.DataTree

MAX_RUNS = 8
"""As many as there are colours."""


class Figures(dict[str, Figure]):
    """Matplotlib figures by name, which Jupyter shows one below the other."""

    def _repr_html_(self) -> str:
        return "<br>".join(image(name, canvas) for name, canvas in self.items())


def plot(*results: Result | PathLike) -> Figures:
    """The figures of a study, of a run, or of several runs laid over each other.

    Each of `results` is the object or the path of its file. Save a figure with its ``savefig``.
    """
    loaded = [opened(result) for result in results]
    _check_together(loaded)
    return Figures(view_of(loaded[0]).figures(*loaded))


def replay(*runs: Result | PathLike) -> Page:
    """A page that plays a run, or several laid over each other.

    Each of `runs` is the object or the path of its file; a `compare` study gives its runs.
    """
    loaded = [opened(run) for run in runs]
    shown = takes(loaded)
    return page(
        "replay.html",
        " and ".join(dict.fromkeys(title(result) for result in loaded)),
        "Solved by " + " \N{MIDDLE DOT} ".join(map(_outcome, shown)),
        film=film(shown, [*panels(shown), *graphs.forces(shown[0])]),
    )


def tables(result: Result) -> dict[str, pd.DataFrame]:
    """The result's tables by name."""
    return dict(view_of(result).tables(result))


def opened(result: Result | PathLike) -> Result:
    """`result` itself, or what the file of that name holds."""
    if isinstance(result, str | os.PathLike):
        return open_run(result) if read_attributes(result)["kind"] == "run" else open_study(result)
    if isinstance(result, Run | xr.DataTree) and "format_version" in result.attrs:
        return result
    raise ScenarioError(
        f"a {type(result).__name__} cannot be shown; give a run, a whole study, or the file of one."
    )


def title(result: Result) -> str:
    """The name of the scenario, without its folder."""
    return Path(record_of(result.attrs).name).name


def takes(results: Sequence[Result]) -> list[Take]:
    """The runs among `results`, each with a label that tells it from the others."""
    _check_together(results)
    if runs := [result for result in results if isinstance(result, Run)]:
        return takes_of(runs)
    study, view = results[0], view_of(results[0])
    found: list[Take] = view.takes(study) if hasattr(view, "takes") else []
    if not found:
        raise ScenarioError(f"{_named(study)} has no run to play; use plot or report.")
    return found


def view_of(result: Result) -> Any:
    """The module that shows a result. sections.py says what it has."""
    kind = result.attrs["kind"]
    if not isinstance(result, Run):
        entry_of(kind)  # refuses a kind that is no study
    if "problems" in result.attrs:
        kind = "accuracy.sets"
    return import_module(f".{kind if find_spec(f'.{kind}', __package__) else 'plain'}", __package__)


def _check_together(results: Sequence[Result]) -> None:
    if not 1 <= len(results) <= MAX_RUNS:
        raise ScenarioError(f"there are {len(results)} runs to show; give 1 to {MAX_RUNS}.")
    for result in results:
        if len(results) > 1 and not isinstance(result, Run):
            raise ScenarioError(f"{_named(result)} is not a run; show it alone.")


def _named(study: Result) -> str:
    return f"the {study.attrs['kind']} study of {title(study)}"


def _outcome(take: Take) -> str:
    if take.motion is None:
        return take.label
    end = f"t = {take.motion.t:.4g} {take.time_unit}".strip()
    status = take.motion.status.replace("_", " ")
    outcome = f"{take.label}: {status} at {end}, {counted(len(take.motion.log.time), 'event')}"
    notes = [take.failure.partition(": ")[2], *take.motion.warnings]
    return outcome + "".join(f" ({note.rstrip('.')})" for note in notes if note)


def image(name: str, canvas: Figure) -> Markup:
    """The figure as an HTML element that holds its own data."""
    data, width = (
        data_address(rendered(canvas, dpi=160), "image/png"),
        round(110 * canvas.get_figwidth()),
    )
    return Markup('<img alt="{}" width="{}" src="{}">').format(name, width, data)
