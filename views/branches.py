"""Drawing a branch of steady states or of orbits, with its bifurcations."""

from itertools import groupby

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from ..core.motion import Floats

MARKERS = {
    "hopf": "*",
    "fold": "o",
    "period-doubling": "s",
    "torus": "D",
    "grazing": "v",
    "sliding": "^",
    "branch-point": "P",
}


def draw_branch(
    axes: Axes,
    values: Floats,
    heights: Floats,
    stable: NDArray[np.bool_],
    kinds: NDArray[np.str_],
    noun: str,
    shade: str,
) -> None:
    """Solid where stable and dashed where not. `heights` may have a column for each line."""
    # A stretch that ends at a bifurcation has the stability of its other end.
    stretches = np.where(kinds[1:] == "", stable[1:], stable[:-1])
    for calm, run in groupby(range(len(stretches)), stretches.__getitem__):
        steps = [*run]
        rows, name = [*steps, steps[-1] + 1], f"{'stable' if calm else 'unstable'} {noun}"
        line = "-" if calm else (0, (4, 2.5))
        first, *_ = axes.plot(values[rows], heights[rows], ls=line, color=shade, lw=1.3)
        first.set_label(name)
    draw_points(axes, kinds, values, heights, shade)


def draw_points(
    axes: Axes, kinds: NDArray[np.str_], values: Floats, heights: Floats, shade: str
) -> None:
    for kind, marker in MARKERS.items():
        if (own := kinds == kind).any():
            size = 10 if kind == "hopf" else 6
            first, *_ = axes.plot(
                values[own],
                heights[own],
                marker,
                mec=shade,
                mfc="white",
                ms=size,
                mew=1.2,
                zorder=3,
            )
            first.set_label("Hopf point" if kind == "hopf" else kind.replace("-", " "))
