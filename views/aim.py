"""The figures and tables of `aim`."""

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from ..core.scene import Drawing
from ..experiments.aim import FINAL_TRIALS, FRICTION_ERROR, STROKE_ERRORS
from ..storage.study import arguments_of
from .scene import draw_paths
from .sections import Section, figure_sections, headed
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


def findings(study: xr.DataTree) -> list[str]:
    """The most forgiving stroke, and the errors that it was tried under."""
    strokes, arguments = tables(study)["strokes"], arguments_of(study)
    pots = f"pots {arguments.get('pot', 'a ball')} without a scratch"
    goal = pots if arguments["game"] == "pot" else f"scores in {arguments['game']}"
    tried = f"{arguments['samples']:,} random strokes"
    if strokes.empty:
        return [f"None of {tried} {goal}. More samples may find a narrow one."]
    best = strokes.iloc[0]
    speed, direction, tip, _ = arguments["error"] * STROKE_ERRORS
    return [
        f"The most forgiving stroke {goal} in {best.chance:.0%} of its trials, give or take "
        f"{best.chance_error:.0%}. It strikes {study.attrs['cue_ball']} at {best.speed:g} m/s "
        f"towards {best.direction_deg:g}\N{DEGREE SIGN}, with the tip {abs(best.side):g} radii "
        f"{'left' if best.side < 0 else 'right'} of the centre and {abs(best.height):g} "
        f"{'below' if best.height < 0 else 'above'} it.",
        f"Of {tried}, {study.attrs['found']:,} succeeded, and the best were then improved. Each "
        f"was tried {FINAL_TRIALS} times with random errors, whose standard deviations are "
        f"{100 * speed:g}% in speed, {direction:g}\N{DEGREE SIGN} in direction, {tip:g} radii at "
        f"the tip and {100 * arguments['error'] * FRICTION_ERROR:g}% in each friction coefficient.",
    ]


def sections(study: xr.DataTree) -> list[Section]:
    """The strokes and their paths."""
    strokes = tables(study)["strokes"]
    strokes[["chance", "chance_error"]] = (100 * strokes[["chance", "chance_error"]]).round(1)
    headings = {
        "rank": "rank",
        "chance": "chance (%)",
        "chance_error": "its standard error (%)",
        "speed": "speed (m/s)",
        "direction_deg": "direction (degrees)",
        "side": "tip to the right (radii)",
        "height": "tip above the centre (radii)",
    }
    order = "The most forgiving is first. Directions count anticlockwise from the x axis."
    paths = ("Paths", "Each stroke played without error. Balls are pale where they start.")
    return [
        Section("Strokes", order, headed(strokes, headings)),
        *figure_sections(figures(study), {"strokes": paths}),
    ]


def describe(rank: int, stroke: pd.Series) -> str:
    """A row of the table of strokes, in words."""
    return (
        f"{rank}. Scores {stroke.chance:.0%}: {stroke.speed:g} m/s at {stroke.direction_deg:g}"
        f"\N{DEGREE SIGN}, side {stroke.side:g}, height {stroke.height:g}"
    )
