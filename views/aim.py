"""The figures and tables of `aim`."""

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from ..core.scene import Drawing
from .scene import draw_paths
from .style import subplots

MAX_DRAWN = 6


def tables(study: xr.DataTree) -> dict[str, pd.DataFrame]:
    """The strokes, the most forgiving first."""
    return {"strokes": study.to_dataset().to_dataframe()}


def figures(study: xr.DataTree) -> dict[str, Figure]:
    """The paths that the best strokes give."""
    strokes = tables(study)["strokes"].head(MAX_DRAWN)
    if strokes.empty:
        return {}
    columns = min(2, len(strokes))
    rows = -(-len(strokes) // columns)
    canvas, grid = subplots(rows, columns, size=(8, 4.8 / columns * rows))
    for axes, (rank, stroke) in zip(grid, strokes.iterrows(), strict=False):
        draw_paths(axes, {"": Drawing.from_groups(study[f"drawings/{rank}"].children)})
        axes.set_title(describe(rank, stroke), fontsize=9, loc="left")
    for axes in grid:
        axes.set_axis_off()
    return {"strokes": canvas}


def describe(rank: int, stroke: pd.Series) -> str:
    """A row of the table of strokes, in words."""
    return (
        f"{rank}. Scores {stroke.chance:.0%}: {stroke.speed:g} m/s at {stroke.direction_deg:g}"
        f"\N{DEGREE SIGN}, side {stroke.side:g}, height {stroke.height:g}"
    )
