"""The controls that move plots through time. They run in the browser alone."""

from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from math import ceil, log10
from typing import Any

from bokeh.layouts import row
from bokeh.models import Button, CustomJS, Div, Row, Select, Slider, Span, Toggle

from ..panels import Panel, Take, legend
from ..style import GREY
from .stage import Cast

SPEEDS = (0.001, 0.01, 0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 100, 1000)

FLUID: dict[str, Any] = {"sizing_mode": "stretch_width"}

_NEIGHBOUR = """
const times = events.options.slice(1).map(([value]) => Number(value));
time.value = {choice};
events.value = events.options[times.indexOf(time.value) + 1][0];
play.active = false;
"""
_EARLIER = _NEIGHBOUR.format(choice="times.findLast((t) => t < time.value) ?? time.start")
_LATER = _NEIGHBOUR.format(choice="times.find((t) => t > time.value) ?? time.end")
_CHOSEN = """
if (events.value) {
  time.value = Number(events.value);
  play.active = false;
}
"""
_LEFT = 'if (Number(events.value) != time.value) events.value = ""'
_TAPPED = """
for (const index of cb_obj.indices.slice(0, 1)) {
  time.value = marks.data.time[index];
  play.active = false;
}
"""


class Player:
    """Play, pause, scrub, speed and jumps to events, for any number of plots."""

    def __init__(self) -> None:
        local: dict[str, Any] = {"syncable": False, "align": "end"}
        self.play = Toggle(label="Play", button_type="primary", width=76, name="play", **local)
        self.time = Slider(start=0, end=1, value=0, name="time", **local)
        self.time.update(bar_color="#9ccbe6", margin=(5, 14), **FLUID)
        self.speed = Select(
            title="Speed",
            options=[(str(speed), f"{speed}\N{MULTIPLICATION SIGN}") for speed in SPEEDS],
            value="1",
            name="speed",
            **local,
        )
        self.events = Select(title="Jump to event", width=230, name="events", **local)
        self.earlier = Button(label="Previous", name="previous", **local)
        self.later = Button(label="Next", name="next", **local)
        self._controls = {name: getattr(self, name) for name in ("play", "time", "speed", "events")}
        self.play.js_on_change("active", self._script(_read("play.js")))
        self.events.js_on_change("value", self._script(_CHOSEN))
        self.time.js_on_change("value", self._script(_LEFT))
        self.earlier.js_on_click(self._script(_EARLIER))
        self.later.js_on_click(self._script(_LATER))

    def bar(self) -> Any:
        """The controls in a row."""
        parts = (self.play, self.speed, self.time, self.events, self.earlier, self.later)
        return row(*parts, **FLUID)

    def load(self, takes: Sequence[Take]) -> None:
        """Span the runs' times, and list the first one's events."""
        start = min(take.drawing.times[0] for take in takes)
        end = max(start + 1e-9 * max(1, abs(start)), *(take.drawing.times[-1] for take in takes))
        self.time.update(start=start, end=end, value=start, step=(end - start) / 2000)
        self.time.format = "0." + "0" * max(1, 4 - ceil(log10(end - start)))
        self.time.title = takes[0].time_label.capitalize()
        texts: dict[float, list[str]] = {}
        for time, text in takes[0].events:
            texts.setdefault(time, []).append(text)
        options = [  # Numbered, since Bokeh tells options apart by their labels.
            (repr(time), f"{number}. {'; '.join(own)}, at {time:.4g}")
            for number, (time, own) in enumerate(texts.items(), 1)
        ]
        self.events.options = [("", "choose" if options else "none"), *options]

    def drive(
        self, casts: Iterable[Cast], timed: Iterable[Any] = (), cameras: Iterable[Any] = ()
    ) -> None:
        """Move the casts' sprites, a cursor on each `timed` plot, and the cameras of show.js."""
        cursors = []
        for plot in timed:
            cursors.append(Span(location=self.time.start, dimension="height", line_color=GREY))
            plot.add_layout(cursors[-1])
        troupes = []
        for cast in casts:
            cast.marks.selected.js_on_change("indices", self._script(_TAPPED, marks=cast.marks))
            troupes += [
                {"frames": troupe.frames, "shown": troupe.shown, "flat": troupe.flat}
                for troupe in cast.troupes
                if not troupe.scenery
            ]
        show = self._script(
            _read("show.js"), troupes=troupes, cursors=cursors, cameras=list(cameras)
        )
        self.time.js_on_change("value", show)

    def rewind_with(self, cast: Cast) -> None:
        """Stop and go back to the start whenever `cast` is loaded anew."""
        rewind = self._script("play.active = false; time.value = time.start")
        cast.curves.js_on_change("data", rewind)

    def _script(self, code: str, **arguments: Any) -> CustomJS:
        return CustomJS(code=code, args={**self._controls, **arguments}, module=False)


def wrapped(*parts: Any) -> Any:
    """A row that breaks where the window is too narrow for it."""
    return Row(children=list(parts), styles={"flex-wrap": "wrap"}, **FLUID)


def text_block(html: str = "", **options: Any) -> Any:
    """HTML in which dollar signs are only dollar signs."""
    return Div(text=html, disable_math=True, **options)


def legend_html(shown: Sequence[Panel]) -> str:
    """A key to the colours of the paths, and to the events' marker."""
    line = '<span style="display: inline-block; width: 22px; vertical-align: middle; border-top: '
    entries = [
        f'{line}3px {"dashed" if curve.dashed else "solid"} {curve.colour}"></span> {escape(label)}'
        for label, curve in legend(shown).items()
    ]
    if any(panel.marks for panel in shown):
        entries.append("\N{WHITE CIRCLE} event")
    return "".join(f'<span style="margin-right: 18px">{entry}</span> ' for entry in entries)


def _read(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")
