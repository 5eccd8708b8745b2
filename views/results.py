"""What can be shown of any result: a run, a study, or the file of either."""

import json
import os
from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from html import escape
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from ..core.errors import ScenarioError
from ..experiments.studies import entry_of
from ..storage.files import PathLike
from ..storage.hdf5 import read_attributes
from ..storage.record import record_of
from ..storage.run import Run, open_run
from ..storage.study import open_study
from .page import Page
from .panels import Take, panels
from .scene import still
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
    if len(loaded) == 1 and not isinstance(loaded[0], Run):
        return Figures(_view(loaded[0]).figures(loaded[0]))
    shown = [panel for panel in panels(takes(loaded)) if panel.centre is None]
    return Figures(motion=still(shown))


def replay(*runs: Result | PathLike) -> Page:
    """A page that plays a run, or several laid over each other. It needs the ``browser`` extra.

    Each of `runs` is the object or the path of its file; a `compare` study gives its runs.
    """
    from .browser.replay import replay_page

    loaded = [opened(run) for run in runs]
    shown = takes(loaded)
    names = dict.fromkeys(title(result) for result in loaded)
    return replay_page(shown, " and ".join(names), " \N{MIDDLE DOT} ".join(map(_outcome, shown)))


def tables(result: Result) -> dict[str, pd.DataFrame]:
    """The result's tables by name."""
    if not isinstance(result, Run):
        return dict(_view(result).tables(result))
    summary, units = result.summary(), result.motion.layout.units
    events = [(e["t"], e["name"], ", ".join(e["bodies"])) for e in summary["events"]]
    layout = result.motion.layout
    first, last = result.motion.vectors([result.motion.t_start, result.motion.t])[:, 0]
    states = {
        "body": [body for body, own in zip(layout.bodies, layout.states, strict=True) for _ in own],
        "state": (names := [name for own in layout.states for name in own]),
        "unit": [units.get(name, "") for name in names],
        "start": first,
        "end": last,
    }
    both = {
        "events": pd.DataFrame(events, columns=["time (s)", "event", "body"]),
        "states": pd.DataFrame(states),
    }
    unnamed = ["body"] if layout.bodies == ("",) else []
    outcome = {key: value for key, value in summary.items() if not isinstance(value, dict | list)}
    return {
        "outcome": pd.DataFrame([outcome]),
        **{name: table.drop(columns=unnamed) for name, table in both.items()},
    }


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
    if not 1 <= len(results) <= MAX_RUNS:
        raise ScenarioError(f"there are {len(results)} runs to show; give 1 to {MAX_RUNS}.")
    runs = [result for result in results if isinstance(result, Run)]
    if len(runs) == len(results):
        pairs = zip(_labels(runs), runs, strict=True)
        return [Take(label, run.drawing, run.motion) for label, run in pairs]
    study = next(result for result in results if not isinstance(result, Run))
    drawings = _view(study).drawings(study) if hasattr(_view(study), "drawings") else {}
    if len(results) > 1 or not drawings:
        raise ScenarioError(
            f"the {study.attrs['kind']} study of {title(study)} is not a run; "
            "show it alone, with plot or report."
        )
    return [Take(label, drawing) for label, drawing in drawings.items()]


def _labels(runs: Sequence[Run]) -> list[str]:
    """The solver, then whatever else differs between the runs."""
    settings = [json.loads(run.attrs["settings"]) for run in runs]
    facts = [
        {"scenario": title(run), **own, **run.record.parameters, **run.record.values}
        for run, own in zip(runs, settings, strict=True)
    ]
    labels, seen = [], Counter[str]()
    for own, fact in zip(settings, facts, strict=True):
        # Each solver has settings of its own, which matter only beside another run of it.
        rivals = [other for other in facts if other["solver"] == fact["solver"]]
        differing = [
            f"{name} = {value:g}" if isinstance(value, float) else f"{name} = {value}"
            for name, value in fact.items()
            if value is not None
            and any(other.get(name) != value for other in (rivals if name in own else facts))
        ]
        label = ", ".join([own["solver"], *differing[:2]])
        seen[label] += 1
        labels.append(label if seen[label] == 1 else f"{label} ({seen[label]})")
    return labels


def _outcome(take: Take) -> str:
    if take.motion is None:
        return take.label
    end = f"t = {take.motion.t:.4g} {take.unit('s')}".strip()
    status = take.motion.status.replace("_", " ")
    return f"{take.label}: {status} at {end}, {counted(len(take.motion.log.time), 'event')}"


def _view(study: xr.DataTree) -> Any:
    """The module with a study's ``figures`` and ``tables``, and ``drawings`` if it has any."""
    kind = study.attrs["kind"]
    entry_of(kind)  # refuses a kind that is no study
    return import_module(f".{kind if find_spec(f'.{kind}', __package__) else 'plain'}", __package__)


def image(name: str, canvas: Figure) -> str:
    """The figure as an HTML element that holds its own data."""
    data, width = b64encode(rendered(canvas, dpi=160)).decode(), round(110 * canvas.get_figwidth())
    return f'<img alt="{escape(name)}" width="{width}" src="data:image/png;base64,{data}">'
