"""The sizes of a solver's steps over time."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from ..core.scene import thinned
from .style import GREY, label, legend, literal, pen, subplots

MOST_STEPS, MOST_EVENTS = 5000, 200

CAPTION = (
    "Steps",
    "The size of each step, at the time at which it ends. An event cuts a step short, and an "
    "adaptive solver then starts anew. Of very many steps, an even selection is drawn.",
)


def steps_figure(steps: Mapping[str, xr.Dataset], events: Any) -> Figure:
    """`steps` has a `Run.steps` under each label, and `events` are times to mark."""
    canvas, (axes,) = subplots(size=(7.0, 3.6 + 0.06 * len(steps)))
    for number, (name, own) in enumerate(steps.items()):
        kept = own["size"].to_numpy() > 0
        times, sizes = (thinned(own[key].to_numpy()[kept], MOST_STEPS) for key in ("time", "size"))
        if len(times):
            style = pen(number)
            style.update(markevery=1 + len(times) // 60, markersize=3.5, linewidth=0.8)
            axes.plot(times, sizes, label=literal(name), **style)
        unit = own["time"].attrs.get("units")
        axes.set(yscale="log", xlabel=label("time", unit), ylabel=label("step", unit))
    # A stiff run may take its steps over many decades, and they would all lie on the left edge.
    ends = np.concatenate([[], *(np.asarray(line.get_xdata()) for line in axes.lines)])
    if len(ends) and ends.min() > 0 and np.median(ends) < ends.max() / 100:
        axes.set_xscale("log")
    if 0 < len(events) <= MOST_EVENTS:
        across = axes.get_xaxis_transform()
        axes.vlines(
            events,
            0,
            1,
            GREY,
            ":",
            label="time of an event",
            transform=across,
            linewidth=0.8,
            zorder=1,
        )
    legend(canvas)
    return canvas
