"""Runs as an animated GIF."""

from collections.abc import Iterator, Sequence
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from .motion.painter import paint
from .motion.panels import overview, panels
from .motion.take import Take, span
from .scene import paint_backdrop, sheet
from .style import INK, legend

FRAME_SECONDS = 0.04
SHORTEST, LONGEST = 2.0, 16.0
"""The film plays in true time if it then lasts between these many seconds."""


def animation(takes: Sequence[Take]) -> bytes:
    """The content of a GIF file that shows the scene and one graph, in a loop."""
    first, *rest = _frames(takes)
    buffer = BytesIO()
    first.save(
        buffer, "GIF", save_all=True, append_images=rest, duration=1e3 * FRAME_SECONDS, loop=0
    )
    return buffer.getvalue()


def _frames(takes: Sequence[Take]) -> Iterator[Image.Image]:
    start, end = span(takes)
    duration = abs(end - start)
    length = float(np.clip(duration, SHORTEST, LONGEST))
    shown = overview(panels(takes))
    canvas, grid = sheet(shown, width=6.4)
    for axes, panel in zip(grid, shown, strict=True):
        paint_backdrop(axes, panel)
    legend(canvas)
    clock = grid[0].set_title("t", loc="left", color=INK, fontsize=10)
    clock.set_animated(True)
    # Only what moves is painted again, on a copy of the rest.
    screen: Any = FigureCanvasAgg(canvas)
    screen.draw()
    backdrop = screen.copy_from_bbox(canvas.bbox)
    palette, pace = None, takes[0].pace(duration / length)
    for time in np.linspace(start, end, round(length / FRAME_SECONDS) + 1):
        screen.restore_region(backdrop)
        clock.set_text(f"t = {time:#.4g} {takes[0].time_unit}    {pace}")
        canvas.draw_artist(clock)
        for axes, panel in zip(grid, shown, strict=True):
            moving = [sprite for sprite in panel.sprites if sprite.moves]
            for artist in paint(axes, moving, panel.viewpoint, time):
                canvas.draw_artist(artist)
                artist.remove()
        image = Image.fromarray(np.asarray(screen.buffer_rgba())).convert("RGB")
        palette = palette or image.quantize(method=Image.Quantize.MAXCOVERAGE)
        yield image.quantize(palette=palette, dither=Image.Dither.NONE)
