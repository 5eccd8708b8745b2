"""The figure, table and findings of a Poincare section."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure
from numpy.typing import NDArray

from .finding import Finding, Number
from .orbit import frame_of, plane_of
from .sections import Section, figure_sections
from .style import INK, label, literal, subplots

SAME = 1e-6
"""Returns are the same if they differ by less than this share of the largest state."""

LONGEST_CYCLE = 64


def figures(study: xr.DataTree) -> dict[str, Figure]:
    """Two states against each other; or, if only one varies, each return against the one before."""
    states, names = bounded(study, study["states"]), labels_of(study)
    varied = varying(states) or list(range(len(names)))
    across, up = plane_of(study["state"].to_numpy().tolist(), varied)
    x, y, heights = states[:, across], states[:, up], names[up]
    if across == up:
        x, y, heights = x[:-1], y[1:], f"next {heights}"
    canvas, (axes,) = subplots(size=(6.0, 5.2))
    size = 5.0 if cycle_of(states) else float(np.clip(120 / np.sqrt(len(states)), 0.4, 4))
    axes.plot(x, y, "o", color=INK, markersize=size, markeredgewidth=0, rasterized=len(x) > 2000)
    axes.set(xlabel=names[across], ylabel=heights)
    axes.set_title(literal(f"The state {study.attrs['map']}"), size=10)
    return {"section": canvas}


def tables(study: xr.DataTree) -> dict[str, pd.DataFrame]:
    index = pd.Index(study["time"].to_numpy(), name="time")
    return {"returns": pd.DataFrame(study["states"].to_numpy(), index, study["state"].to_numpy())}


def findings(study: xr.DataTree) -> list[Finding]:
    if cycle := cycle_of(bounded(study, study["states"])):
        words = "The motion has settled on a cycle that repeats after {count} return"
        count = Number(cycle, source="the least shift that leaves the late states unchanged")
        found = Finding(words + ("s." if cycle > 1 else "."), "cycle", count=count)
    else:
        found = Finding(
            "The {count} returns show no cycle of {longest} or fewer. A closed curve means "
            "quasi-periodic motion, and a folded cloud chaos; stickslip lyapunov tells them apart.",
            "cycle",
            count=Number(study.sizes["sample"], source="size of time"),
            longest=Number(LONGEST_CYCLE, source="the longest that is looked for"),
        )
    return [found, *frame_of(study)]


def sections(study: xr.DataTree) -> list[Section]:
    caption = f"One dot for each return: the state {study.attrs['map']}, after the transient."
    return figure_sections(figures(study), {"section": ("The Poincare section", caption)})


def labels_of(study: xr.DataTree) -> list[str]:
    """An axis label for each state."""
    return list(map(label, study["state"].to_numpy(), study["unit"].to_numpy()))


def bounded(study: xr.DataTree, states: xr.DataArray | xr.DataTree) -> NDArray[np.float64]:
    """The states, along the last axis, with zero for those that drift."""
    return np.where(study["drifting"].to_numpy(), 0.0, states.to_numpy())


def varying(states: NDArray[np.float64]) -> list[int]:
    """The columns that are not constant, as the state that a section fixes is."""
    known = states[np.isfinite(states).all(axis=1)]
    if not len(known):
        return []
    sizes = np.maximum(np.abs(known).max(axis=0), SAME * np.abs(known).max())
    return np.flatnonzero(np.ptp(known, axis=0) > SAME * sizes).tolist()


def cycle_of(states: NDArray[np.float64]) -> int:
    """After how many returns the later half of them repeats; 0 if it does not."""
    late = states[len(states) // 2 :][-4 * LONGEST_CYCLE :]
    for count in range(1, min(LONGEST_CYCLE + 1, len(late))):
        if np.abs(late[count:] - late[:-count]).max() <= SAME * np.abs(late).max():
            return count
    return 0
