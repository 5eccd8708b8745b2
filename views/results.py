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
from ..experiments.run import Run, open_run
from ..experiments.studies import entry_of
from ..storage.files import PathLike
from ..storage.hdf5 import read_attributes
from ..storage.record import record_of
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

    Notes
    -----
    A run of 3 to 60 s opens in true time, and any other at a Playback speed at which it takes about
    10 s. Events are listed 1,000 at a time, and all in print.

    Scene
        If the model has one: from above if it is flat, and otherwise from an angle.
    Side view
        If something leaves a flat scene, as a ball that jumps does.
    Close-up
        If the body that moves first is small in the scene. It follows that body.
    Energy
        If the model has a quantity named ``energy``.
    Time series, phase portrait
        For your own equations, and if the scene or the energy is missing: the first six states that
        change. The phase portrait plots the first of them against the state that is most like its
        time derivative, such as ``x`` against ``v``.
    Steps
        The size of each of the solver's steps over time. It is a figure of its own, and not in the
        replay.
    Forces
        If a contact lasted or a constraint holds: the normal force and friction of each contact,
        and each reaction. If there are more than eight, only the most heavily loaded are drawn.
        ``plot`` gives them as a second figure, ``forces``.
    Distance
        If several runs are laid over each other.

    Paths have a colour for each phase, unless there are more than eight. Balls have colours of
    their own, so their paths take those, and dashes show the phase. Spots show how a ball spins; a
    numbered ball keeps its number upright.

    Rigid bodies are chequered, so that they can be seen to turn. A scene without a floor gets a
    grid, which nothing touches.

    A run stores about 1,200 evenly spaced frames, more where the solver's steps are short, and one
    on each side of every event. Pages join the frames with straight lines; for exact values use
    ``run.at``. There are at most 40,000 frames, and fewer for large systems, so a run of more than
    about 5,000 events is drawn coarsely. Every event is listed, but at most 500 are marked, spread
    over the whole run, and at most 200 paths are drawn.

    A GIF plays in true time if that takes 2 to 16 s. Otherwise it is slowed or hastened to fit, and
    says by how much.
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
