"""Runs on matplotlib axes: the scene, the paths, the energy and the states."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Annotation

from ..core.scene import Drawing
from .geometry import GAP, Sprite, viewpoints
from .panels import Curve, Panel, Take, legend, scene
from .style import INK, figure, literal, styled

POINTS_PER_PIXEL = 0.75
WIDTH = 7.0
"""Of a figure, in inches: two columns of a journal."""

Mover = Callable[[float], Artist]
"""Puts an artist where it is at a time, and returns it."""


def draw_paths(axes: Axes, drawings: Mapping[str, Drawing]) -> None:
    """Draw the scene with the paths of one or several runs, in the palette's colours in turn.

    The keys label the paths, for `Axes.legend`; with the empty key, each body has its own colour.
    Bodies are pale at the start and solid at the end.
    """
    takes = [Take(label, drawing) for label, drawing in drawings.items()]
    paint_still(axes, scene(takes, viewpoints(list(drawings.values()))[0]))


def paint_still(axes: Axes, panel: Panel) -> None:
    """Paint a panel's whole motion in one picture."""
    paint_backdrop(axes, panel)
    if panel.kind != "scene":
        return
    for sprite in panel.sprites:
        if sprite.moves:
            if panel.centre is None and sprite.is_body:
                paint_sprite(axes, sprite, fade=0.45)(sprite.times[0])
            paint_sprite(axes, sprite)(sprite.times[0 if sprite.form == "name" else -1])


def paint_backdrop(axes: Axes, panel: Panel) -> None:
    """Paint all of a panel that does not move."""
    for sprite in panel.sprites:
        if not sprite.moves:
            paint_sprite(axes, sprite)(0.0)
    for curve in panel.curves:
        axes.add_line(_line(curve))
    if panel.marks:
        x, y = np.transpose([mark.point for mark in panel.marks])
        axes.plot(x, y, "o", color=INK, markersize=2.8, markerfacecolor="white", mew=0.7, zorder=3)
    axes.set(xlabel=literal(panel.labels[0]), ylabel=literal(panel.labels[1]))
    if panel.kind == "scene":
        axes.set_aspect("equal")
        axes.grid(False)
        if not any(panel.labels):
            axes.set_axis_off()
    aim_camera(axes, panel, np.inf)


def aim_camera(axes: Axes, panel: Panel, time: float) -> None:
    """Show what the panel shows at `time`."""
    box = panel.box_at(time)
    if panel.kind == "scene":
        box = box.shaped(_ratio(panel))
    axes.set(xlim=(box.left, box.right), ylim=(box.bottom, box.top))


def paint_sprite(axes: Axes, sprite: Sprite, fade: float = 1.0) -> Mover:
    """Add the sprite to `axes`; it appears once it is moved to a time."""
    fill, outline = to_rgba(sprite.fill, fade * sprite.opacity), to_rgba(sprite.outline, fade)
    width, zorder = POINTS_PER_PIXEL * sprite.line_width, 1 if sprite.scenery else 4
    artist: Line2D | EllipseCollection | PolyCollection | Annotation
    if sprite.form == "line":
        artist = axes.add_line(Line2D([], [], color=outline, linewidth=width))
    elif sprite.form == "name":
        artist = axes.annotate(literal(sprite.text), (0, 0), (0, 2), textcoords="offset points")
        artist.set(ha="center", va="bottom", fontsize=8, color=fill, in_layout=False)
    elif sprite.form == "dot":
        artist = axes.add_line(Line2D([], [], ls="", marker="o", mfc=fill, mec=outline, mew=width))
    else:
        size = 2 * sprite.radius
        artist = (
            EllipseCollection(size, size, 0, units="xy", offset_transform=axes.transData)
            if sprite.form == "disc"
            else PolyCollection([])
        )
        artist.set(facecolor=fill, edgecolor=outline, linewidth=width)
        axes.add_collection(artist, autolim=False)
    artist.set_zorder(zorder)

    def move(time: float) -> Artist:
        points = sprite.at(time)
        if isinstance(artist, Line2D):
            artist.set_data(points.T)
        elif isinstance(artist, Annotation):
            artist.xy = tuple(points[0])
        elif isinstance(artist, PolyCollection):
            artist.set_verts([*points.reshape((sprite.order == GAP).sum(), -1, 2)[:, :-1]])
        else:
            artist.set_offsets(points)
        return artist

    return move


def sheet(shown: Sequence[Panel], width: float = WIDTH) -> tuple[Figure, list[Axes]]:
    """A figure with empty axes for the panels, and their legend. Series share their time axis."""
    rows = [[panel] for panel in shown]
    if [panel.kind for panel in shown[:2]] == ["scene", "portrait"] and _ratio(shown[0]) > 0.5:
        rows[:2] = [[*shown[:2]]]
    heights = [_height(row[-1], width, alone=len(shown) == 1) for row in rows]
    curves = legend(shown)
    columns = max(1, min(5, int(11 * width) // (8 + max(map(len, curves), default=0))))
    margins = sum(0.15 if row[0].kind == "series" else 0.55 for row in rows[:-1]) + 0.55
    canvas = figure(width, sum(heights) + margins + 0.25 * -(-len(curves) // columns))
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
    if curves:
        canvas.legend(
            handles=[_line(curve) for curve in curves.values()],
            loc="outside lower center",
            ncols=columns,
            frameon=False,
            fontsize=9,
        )
    return canvas, grid


def still(shown: Sequence[Panel], width: float = WIDTH) -> Figure:
    """A figure of the panels' whole motion."""
    canvas, grid = sheet(shown, width)
    for axes, panel in zip(grid, shown, strict=True):
        paint_still(axes, panel)
    return canvas


def _height(panel: Panel, width: float, *, alone: bool) -> float:
    if panel.kind == "scene":
        return min(0.6 * width, (width - 0.8) * _ratio(panel))
    return 0.42 * width if alone or panel.kind == "portrait" else 1.05


def _ratio(panel: Panel) -> float:
    return float(np.clip(panel.box.height / panel.box.width, 0.1, 2.0))


def _line(curve: Curve) -> Line2D:
    return Line2D(
        *curve.points.T,
        color=curve.colour,
        linewidth=POINTS_PER_PIXEL * curve.width,
        linestyle="--" if curve.dashed else "-",
        label=literal(curve.label),
        zorder=2,
    )
