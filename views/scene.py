"""Runs on matplotlib axes: the scene, the paths, the energy and the states."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator

from ..core.motion import Floats
from ..core.scene import Drawing
from .motion.forces import AT_CONTACTS
from .motion.geometry import Points, viewpoints
from .motion.painter import MARKERS, POINTS_PER_PIXEL, paint
from .motion.panel import Key, Panel, Pen
from .motion.scenes import scene
from .motion.sprites import Sprite
from .motion.take import Take
from .style import INK, figure, legend, legend_columns, literal, styled

WIDTH = 7.0
"""Of a figure, in inches: two columns of a journal."""

MAX_POSES = 7
PALE = 0.45


def draw_paths(axes: Axes, drawings: Mapping[str, Drawing]) -> None:
    """Draw the scene with the paths of one or several runs, in the palette's colours in turn.

    The keys label the paths, for `Axes.legend`; with the empty key, each body has its own colour.
    Bodies are pale at the start and solid at the end.
    """
    takes = [Take(label, drawing) for label, drawing in drawings.items()]
    paint_still(axes, scene(takes, viewpoints(list(drawings.values()))[0]))


def paint_still(axes: Axes, panel: Panel) -> None:
    """Paint a panel's whole motion in one picture."""
    start, end = panel.span
    moving = [sprite for sprite in panel.sprites if sprite.moves]
    names = [sprite for sprite in moving if sprite.form == "name"]
    bodies = [sprite for sprite in moving if sprite.form not in ("name", *AT_CONTACTS)]
    # Contacts are shown as they are at the end, and the legend has only those that are left.
    gone = {s.form for s in moving if s.form in AT_CONTACTS and np.isnan(s.at(end)).all()}
    paint_backdrop(axes, replace(panel, keys=tuple(k for k in panel.keys if k.form not in gone)))
    if panel.kind != "scene":
        return
    for time in (start, *_between(bodies)):
        paint(axes, bodies, panel.viewpoint, time, PALE)
    paint(axes, names, panel.viewpoint, start)
    paint(axes, [sprite for sprite in moving if sprite not in names], panel.viewpoint, end)


def paint_backdrop(axes: Axes, panel: Panel) -> None:
    """Paint all of a panel that does not move."""
    box = panel.box.shaped(_ratio(panel)) if panel.kind == "scene" else panel.box
    axes.set(xlim=(box.left, box.right), ylim=(box.bottom, box.top))
    paint(axes, [sprite for sprite in panel.sprites if not sprite.moves], panel.viewpoint, 0.0)
    for curve in panel.curves:
        axes.add_line(_line(panel.viewpoint.project(curve.points), curve.pen))
    for marks in panel.marks[:1]:
        axes.add_line(_sample(Key("", form="event"), panel.viewpoint.project(marks.points)))
    for key in panel.keys:
        axes.add_line(_sample(key, np.zeros((0, 2))))
    axes.set(xlabel=literal(panel.labels[0]), ylabel=literal(_wrapped(panel)))
    if panel.logarithmic:
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.yaxis.set_major_formatter(lambda power, _: f"$10^{{{power:.0f}}}$")
    if panel.kind == "scene":
        axes.set_aspect("equal")
        axes.grid(False)
        if not any(panel.labels):
            axes.set_axis_off()


def sheet(shown: Sequence[Panel], width: float = WIDTH) -> tuple[Figure, list[Axes]]:
    """A figure with empty axes for the panels, and room for a legend. Series share their time."""
    rows = [[panel] for panel in shown]
    if [panel.kind for panel in shown[:2]] == ["scene", "portrait"] and _ratio(shown[0]) > 0.5:
        rows[:2] = [[*shown[:2]]]
    heights = [_height(row[-1], width, alone=len(shown) == 1) for row in rows]
    labels = list({key.label for panel in shown for key in panel.keys})
    margins = sum(0.15 if row[0].kind == "series" else 0.55 for row in rows[:-1]) + 0.55
    legend_rows = -(-len(labels) // legend_columns(labels, width))
    canvas = figure(width, sum(heights) + margins + 0.25 * legend_rows)
    places = canvas.add_gridspec(len(rows), 2, height_ratios=heights)
    grid = [
        styled(canvas.add_subplot(places[number, column if len(row) > 1 else slice(None)]))
        for number, row in enumerate(rows)
        for column in range(len(row))
    ]
    timed = [axes for axes, panel in zip(grid, shown, strict=True) if panel.kind == "series"]
    for axes in timed[:-1]:
        axes.sharex(timed[-1])
        axes.tick_params(labelbottom=False)
        axes.xaxis.label.set_visible(False)
    canvas.align_ylabels(timed)
    return canvas, grid


def still(shown: Sequence[Panel], width: float = WIDTH) -> Figure:
    """A figure of the panels' whole motion."""
    canvas, grid = sheet(shown, width)
    for axes, panel in zip(grid, shown, strict=True):
        paint_still(axes, panel)
    legend(canvas)
    return canvas


def _between(bodies: Sequence[Sprite]) -> Floats:
    """Times on the way at which a lone solid body is clear of itself, if it travels so far."""
    parts = [sprite for sprite in bodies if sprite.form == "solid"]
    if len({part.bodies for part in parts}) != 1:
        return np.zeros(0)
    poses = np.nan_to_num(parts[0].points[:, 0])
    gone = np.linalg.norm(np.diff(poses[:, 0], axis=0, prepend=poses[:1, 0]), axis=1).cumsum()
    size = 2 * np.linalg.norm(poses[0, 1:] - poses[0, 0])
    count = int(np.clip(gone[-1] / size, 1, MAX_POSES))
    return np.asarray(parts[0].times[np.searchsorted(gone, np.arange(1, count) / count * gone[-1])])


def _height(panel: Panel, width: float, *, alone: bool) -> float:
    if panel.kind == "scene":
        return min(0.6 * width, (width - 0.8) * _ratio(panel))
    return 0.42 * width if alone or panel.kind == "portrait" else 1.2


def _ratio(panel: Panel) -> float:
    return float(np.clip(panel.box.height / panel.box.width, 0.1, 2.0))


def _wrapped(panel: Panel) -> str:
    """The label of the height, in lines as short as a series is low."""
    return fill(panel.labels[1], 18) if panel.kind == "series" else panel.labels[1]


def _line(points: Points, pen: Pen) -> Line2D:
    width = POINTS_PER_PIXEL * pen.width
    line = Line2D(*points.T, color=pen.colour, lw=width, ls=(0, pen.dashes or None), zorder=2)
    if pen.cased:
        line.set_path_effects([withStroke(linewidth=width + 1, foreground="black", alpha=0.35)])
    return line


def _sample(key: Key, points: Points) -> Line2D:
    """What the key stands for, at `points`."""
    line = _line(points, key.pen)
    if key.form != "line":
        marker, size = MARKERS[key.form]
        look: dict[str, Any] = {"mfc": "white", "mec": INK} if key.form == "event" else {}
        line.set(ls="", marker=marker, ms=size, mew=0.7, zorder=3, **look)
    line.set_label(literal(key.label))
    return line
