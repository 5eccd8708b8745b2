"""Panels as Bokeh plots. All that a plot shows is in data sources, so it can be replaced whole."""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from bokeh.models import (
    BoxZoomTool,
    ColumnDataSource,
    CustomJSTickFormatter,
    HoverTool,
    PanTool,
    PlainText,
    Range1d,
    ResetTool,
    TapTool,
    WheelZoomTool,
)
from bokeh.plotting import figure

from ...core.scene import thinned
from ..geometry import Box, Sprite
from ..panels import Panel
from ..style import GREY, INK

MAX_SPRITE_VALUES = 150_000
MIN_FRAMES = 60
"""A sprite of many points gets fewer frames, but no fewer than this."""

_FORMS = ("polygon", "line", "disc", "dot", "name")

_TICK = """
const value = Number(tick.toPrecision(12)), plain = Math.abs(Math.log10(Math.abs(value) || 1)) < 5;
return (plain ? String(value) : value.toExponential()).replace("-", "\N{MINUS SIGN}");
"""


def source(**options: Any) -> Any:
    """A data source whose changes in the browser stay there."""
    return ColumnDataSource(syncable=False, **options)


def refill(data_source: Any, columns: dict[str, Any]) -> None:
    """Replace a source's data unless they are the same, since each message takes time."""
    if pickle.dumps(dict(data_source.data)) != pickle.dumps(columns):  # As bytes, NaN equals NaN.
        data_source.data = columns


def frames_of(sprites: Sequence[Sprite]) -> dict[str, list[Any]]:
    """The columns that show.js reads, with a row for each sprite."""
    columns: dict[str, list[Any]] = {"times": [], "points": [], "order": []}
    for sprite in sprites:
        most = max(MIN_FRAMES, MAX_SPRITE_VALUES // sprite.points[0].size)
        kept = thinned(np.arange(len(sprite.points)), most)
        columns["times"].append(sprite.times[kept])
        columns["points"].append(_compact(sprite.points[kept]).ravel())
        columns["order"].append(sprite.order.astype(np.int32))
    return columns


def _compact(values: Any) -> Any:
    """Single precision, unless that would show as steps, or overflow."""
    box = Box.around([values])
    spans = np.array([box.width, box.height])
    reach = np.abs(box.corners).max(axis=0)
    fits = (((reach < 1e3 * spans) | (spans == 0)) & (reach < 1e38)).all()
    return values.astype(np.float32) if fits else values


@dataclass(frozen=True)
class Troupe:
    """The sprites of one form: all their `frames`, and the one frame that is `shown`."""

    form: str
    scenery: bool
    frames: Any = field(default_factory=source)
    shown: Any = field(default_factory=source)

    @property
    def flat(self) -> bool:
        """Whether `shown` has a row for each point, and not for each sprite."""
        return self.form in ("disc", "dot", "name")

    def load(self, panel: Panel) -> None:
        own = [s for s in panel.sprites if (s.form, s.scenery) == (self.form, self.scenery)]
        starts = [sprite.at(sprite.times[0]) for sprite in own]
        rows: dict[str, Any] = {
            "x": [np.ascontiguousarray(points[:, 0]) for points in starts],
            "y": [np.ascontiguousarray(points[:, 1]) for points in starts],
        }
        for name in ("fill", "outline", "opacity", "line_width", "text"):
            rows[name] = [getattr(sprite, name) for sprite in own]
        if self.flat and own:
            counts = [len(points) for points in starts]
            rows["radius"] = [sprite.radius for sprite in own]
            rows = {
                name: np.concatenate(column) if np.ndim(column[0]) else np.repeat(column, counts)
                for name, column in rows.items()
            }
        refill(self.shown, rows)
        if not self.scenery:
            refill(self.frames, frames_of(own))

    def paint(self, plot: Any) -> None:
        line = {"line_color": "outline", "line_width": "line_width", "source": self.shown}
        fill = {"fill_color": "fill", "fill_alpha": "opacity"}
        if self.form == "line":
            plot.multi_line("x", "y", line_cap="round", **line)
        elif self.form == "polygon":
            plot.patches("x", "y", **line, **fill)
        elif self.form == "disc":
            plot.circle("x", "y", radius="radius", **line, **fill)
        elif self.form == "name":
            look = {"text_align": "center", "text_font_size": "11px", "text_color": "fill"}
            plot.text("x", "y", "text", y_offset=-2, source=self.shown, **look)
        else:
            plot.scatter("x", "y", size=9, **line, **fill)


class Cast:
    """The data of a panel, which several plots may show."""

    def __init__(self, panel: Panel) -> None:
        present = {(sprite.scenery, sprite.form) for sprite in panel.sprites}
        self.troupes = [
            Troupe(form, scenery, shown=source(name=None if scenery else f"{panel.name} {form}"))
            for scenery in (True, False)
            for form in _FORMS
            if (scenery, form) in present
        ]
        self.curves = source(name=f"{panel.name} paths")
        self.marks = source()
        self.load(panel)

    def load(self, panel: Panel) -> None:
        """Show another panel with the same forms of sprite."""
        paths = [_compact(curve.points) for curve in panel.curves]
        self.curves.data = {
            "x": [np.ascontiguousarray(path[:, 0]) for path in paths],
            "y": [np.ascontiguousarray(path[:, 1]) for path in paths],
            "colour": [curve.colour for curve in panel.curves],
            "width": [curve.width for curve in panel.curves],
            "dash": ["dashed" if curve.dashed else "solid" for curve in panel.curves],
        }
        x, y = np.reshape([mark.point for mark in panel.marks], (-1, 2)).T.copy()
        times = np.array([mark.time for mark in panel.marks])
        self.marks.data = {"x": x, "y": y, "time": times, "text": [m.text for m in panel.marks]}
        for troupe in self.troupes:
            troupe.load(panel)

    def plot(self, panel: Panel, width: int, height: int) -> Any:
        """A plot of this cast, whose frame has that size in pixels."""
        plot = _axes(panel, width, height)
        for troupe in self.troupes:
            if troupe.scenery:
                troupe.paint(plot)
        plot.multi_line(
            "x", "y", line_color="colour", line_width="width", line_dash="dash", source=self.curves
        )
        marks = plot.scatter("x", "y", size=6, fill_color="white", color=INK, source=self.marks)
        marks.nonselection_glyph = None
        for troupe in self.troupes:
            if not troupe.scenery:
                troupe.paint(plot)
        tooltips = [("event", "@text"), ("time", "@time{0.0000}")]
        plot.add_tools(
            HoverTool(renderers=[marks], tooltips=tooltips, visible=False),
            TapTool(renderers=[marks], visible=False),
        )
        return plot


def frame(plot: Any, panel: Panel) -> None:
    """Set the plot's ranges to the panel's box, with equal scales for a scene."""
    box = panel.box_at(-np.inf)
    if panel.kind == "scene":
        box = box.shaped(plot.frame_height / plot.frame_width)
    for axis, (start, end) in zip(
        (plot.x_range, plot.y_range), box.corners.T.tolist(), strict=True
    ):
        axis.update(start=start, end=end, reset_start=start, reset_end=end)
    for axis, text in zip((plot.xaxis, plot.yaxis), panel.labels, strict=True):
        axis.axis_label = PlainText(text)


def _axes(panel: Panel, width: int, height: int) -> Any:
    scene, main = panel.kind == "scene", panel.name == "scene"
    zoom = WheelZoomTool(zoom_on_axis=not scene)
    plot: Any = figure(
        name=panel.name,
        frame_width=width,
        frame_height=height,
        x_range=Range1d(),
        y_range=Range1d(),
        tools=[PanTool(), BoxZoomTool(match_aspect=scene), zoom, ResetTool()],
        toolbar_location="right" if height > 100 else None,
        min_border_left=64,
        outline_line_color=None,
    )
    plot.toolbar.update(logo=None, autohide=not main, active_scroll=zoom if main else None)
    if not main and panel.kind != "series":
        plot.title.update(text=panel.name.capitalize(), text_color=INK, text_font_size="13px")
    for axis in plot.axis:
        axis.update(axis_line_color=GREY, major_tick_line_color=GREY, minor_tick_line_color=None)
        axis.update(axis_label_text_font_style="normal", visible=any(panel.labels))
        axis.formatter = CustomJSTickFormatter(code=_TICK)
    plot.xaxis.ticker.desired_num_ticks = max(3, width // 110)
    plot.yaxis.ticker.desired_num_ticks = max(2, min(6, height // 40))
    plot.grid.visible = not scene or panel.centre is not None
    frame(plot, panel)
    return plot
