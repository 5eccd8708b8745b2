"""Runs as one HTML page that plays them."""

from collections.abc import Sequence
from math import log
from typing import Any

from bokeh.embed import components
from bokeh.layouts import column
from bokeh.resources import Resources

from ..page import Page, page
from ..panels import Panel, Take, panels
from .player import FLUID, SPEEDS, Player, legend_html, text_block, wrapped
from .stage import Cast, frames_of, source

WIDE, NARROW = 780, 230
"""The widths of the plots in the two columns, in pixels."""


def replay_page(takes: Sequence[Take], title: str, subtitle: str) -> Page:
    """The page, with Bokeh's own scripts inside it."""
    script, placeholder = components(_layout(takes))
    libraries = Resources(mode="inline", components=["bokeh", "bokeh-widgets"], log_level="warn")
    return page(title, subtitle, f"{placeholder}\n{script}", head=libraries.render_js())


def _layout(takes: Sequence[Take]) -> Any:
    shown = panels(takes)
    casts = {panel: Cast(panel) for panel in shown if panel.centre is None}
    left: list[Any] = []
    right: list[Any] = []
    timed, cameras = [], []
    for panel in shown:
        plot = casts.get(panel, casts[shown[0]]).plot(panel, *_size(panel))
        (right if plot.frame_width == NARROW else left).append(plot)
        if panel.kind == "series":
            timed.append(plot)
            plot.x_range = timed[0].x_range
        if panel.centre is not None:
            ranges = {"x": plot.x_range, "y": plot.y_range}
            cameras.append({"frames": source(data=frames_of([panel.centre])), "ranges": ranges})
    for plot in timed[:-1]:
        plot.xaxis.update(axis_label=None, major_label_text_font_size="0px")
    player = Player()
    player.load(takes)
    player.speed.value = str(_comfortable_speed(player.time.end - player.time.start))
    player.drive(casts.values(), timed, cameras)
    key = text_block(legend_html(shown), name="legend", **FLUID)
    return column(player.bar(), key, wrapped(column(*left), column(*right)), **FLUID)


def _size(panel: Panel) -> tuple[int, int]:
    if panel.kind == "portrait" or panel.centre is not None:
        return NARROW, NARROW
    if panel.kind == "series":
        return WIDE, 105
    return WIDE, round(min(442, max(70, WIDE * panel.box.height / panel.box.width)))


def _comfortable_speed(duration: float) -> float:
    """True time, unless the run would be over in a blink or take minutes."""
    if 0.5 <= duration <= 120:
        return 1
    return min(SPEEDS, key=lambda speed: abs(log(duration / speed / 8)))
