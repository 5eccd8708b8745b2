"""The interactive table: one Bokeh document, which recomputes the path after every change."""

from collections.abc import Callable
from dataclasses import replace
from html import escape
from math import cos, dist, radians, sin
from pathlib import Path
from typing import Any

from bokeh import events
from bokeh.document import Document
from bokeh.layouts import column, row
from bokeh.models import BoxZoomTool, Button, PanTool, RadioGroup, Select, TapTool

from ...core.errors import StickslipError
from ...experiments.aim import GAMES, aim
from ...experiments.shot import Shot
from ...storage.files import unused
from .. import aim as aim_view
from ..geometry import ABOVE, FRONT, Viewpoint, side_views
from ..panels import Panel, scene
from ..style import INK, colour, write_files
from .controls import TOP_SPEED, Controls, Edit, heading
from .player import FLUID, Player, legend_html, text_block, wrapped
from .session import Outcome, Session
from .stage import Cast, frame, refill, source

WIDTH, HEIGHT, SIDE_HEIGHT = 780, 442, 70
VERDICT_HEIGHT = 40
"""Fixed, so that a long message does not move the table under the mouse."""

GRIP = 14
"""How near, in pixels, a drag must start to pick a thing up."""

PAUSE = 2
"""Milliseconds in which further moves of the mouse may replace one that is still to be drawn."""

ARROW = (0.04, 0.03)
"""The arrow's length as a share of the table's: at no speed, and more for each m/s."""


class Table:
    """Fills `document` with the table. Saved shots go to `out`, or a numbered name beside it."""

    def __init__(self, document: Document, shot: Shot, out: Path) -> None:
        self.document, self.out = document, out
        self.session = Session(shot)
        self.controls = Controls(self.session, self.request)
        self.player = Player()
        self.casts = [Cast(self._panel(view)) for view in (ABOVE, FRONT)]
        self.handles, self.arrow = source(), source()
        self.plot, self.side_plot = self._plots()
        self.verdict = text_block(name="verdict", width=WIDTH + 60, height=VERDICT_HEIGHT)
        self.verdict.styles = {"font-size": "14px", "overflow": "auto"}
        self.key = text_block(width=WIDTH)
        self.game = Select(options=list(GAMES), value=GAMES[0], width=140, name="game")
        self.found = RadioGroup(name="found", width=320)
        self.undo = self._button("Undo", self.session.undo)
        self._found_shots: list[Shot] = []
        self._waiting: list[tuple[Edit, bool]] = []
        self._drag: Callable[[Outcome, float, float], Shot] = _aimed
        self._framed = self.session.now.size
        self.found.on_change("active", lambda attr, old, new: self._choose(new))
        document.add_root(self._layout())
        self.show()

    def request(self, edit: Edit, dragging: bool) -> None:
        """Make an edit soon. Of a drag's edits that pile up meanwhile, only the last is made."""
        if not self._waiting:
            self.document.add_timeout_callback(self._catch_up, PAUSE)
        elif dragging and self._waiting[-1][1]:
            self._waiting.pop()
        self._waiting.append((edit, dragging))

    def show(self, message: str = "", shade: str = INK) -> None:
        """Bring the whole page up to date, with `message` in place of the verdict."""
        now = self.session.now
        above, *sides = map(self._panel, [ABOVE, *side_views([now.take.drawing])])
        self.casts[0].load(above)
        self._show_handles(now)
        self.player.load([now.take])
        self.side_plot.visible = bool(sides)
        for side in sides:
            self.casts[1].load(side)
            self.side_plot.frame_height = round(
                min(HEIGHT, max(SIDE_HEIGHT, WIDTH * side.box.height / side.box.width))
            )
            frame(self.side_plot, side)
        if now.size != self._framed:
            frame(self.plot, above)
            self._framed = now.size
        self.controls.show()
        self.undo.disabled = not self.session.past
        self.key.text = legend_html([above])
        self._show_found(now)
        self._say(message or now.verdict(), shade)

    def _catch_up(self) -> None:
        waiting, self._waiting = self._waiting, []

        def make_edits() -> None:
            for edit, dragging in waiting:
                if not dragging:
                    self.session.release()
                self.session.change(edit(self.session.now), dragging=dragging)

        self._attempt(make_edits)

    def _attempt(self, action: Callable[[], str | None]) -> None:
        try:
            message, shade = action() or "", INK
        except StickslipError as error:
            message, shade = f"Not done: {str(error).removeprefix('shot: ')}", colour(1)
        self.show(message, shade)

    def _say(self, text: str, shade: str = INK) -> None:
        self.verdict.text = f'<b style="color: {shade}">{escape(text)}</b>'

    def _panel(self, viewpoint: Viewpoint) -> Panel:
        return scene([self.session.now.take], viewpoint)

    def _plots(self) -> tuple[Any, Any]:
        above, side = self._panel(ABOVE), self._panel(FRONT)
        plot = self.casts[0].plot(above, WIDTH, HEIGHT)
        taken = PanTool | BoxZoomTool | TapTool  # Here, drags and clicks edit the shot.
        plot.tools = [tool for tool in plot.tools if not isinstance(tool, taken)]
        plot.toolbar.active_drag = None
        plot.circle("x", "y", "radius", fill_color=None, line_color=INK, source=self.handles)
        plot.line("x", "y", color=INK, line_width=2, source=self.arrow)
        plot.scatter("x", "y", "size", "angle", marker="triangle", color=INK, source=self.arrow)
        plot.on_event(events.PanStart, self._grip)
        plot.on_event(events.Pan, self._pull)
        plot.on_event(events.PanEnd, lambda: self.request(lambda now: now.shot, False))
        plot.on_event(events.Tap, lambda e: self.request(lambda now: _aimed(now, e.x, e.y), False))
        self.player.drive(self.casts)
        self.player.rewind_with(self.casts[0])
        return plot, self.casts[1].plot(side, WIDTH, SIDE_HEIGHT)

    def _layout(self) -> Any:
        actions = row(
            self._button(
                "Play on from rest", lambda: self.session.change(self.session.now.played_on())
            ),
            self.undo,
            self._button("Save scenario", self._save),
        )
        find = Button(label="Find a shot", button_type="primary", name="Find a shot")
        find.on_click(self._announce_search)
        left = column(self.verdict, self.plot, self.side_plot, self.key, self.controls.balls())
        right = column(
            self.controls.stroke(), actions, heading("Search"), row(find, self.game), self.found
        )
        return column(self.player.bar(), wrapped(left, right), self.controls.physics(), **FLUID)

    def _button(self, label: str, action: Callable[[], str | None]) -> Any:
        button = Button(label=label, name=label)
        button.on_click(lambda: self._attempt(action))
        return button

    def _show_handles(self, now: Outcome) -> None:
        x, y = zip(*now.shot.positions.values(), strict=True)
        radii = [now.scenario.parameters["radius"]] * len(x)
        refill(self.handles, {"x": x, "y": y, "radius": radii})
        x, y = zip(now.shot.positions[now.shot.cue_ball], _arrow_tip(now), strict=True)
        angle = radians(now.shot.stroke["direction_deg"] - 90)
        self.arrow.data = {"x": x, "y": y, "size": [0, 15], "angle": [angle, angle]}

    def _grip(self, event: Any) -> None:
        """Pick up the nearest ball or the arrow's tip; away from them, a drag only aims."""
        now, point = self.session.now, (event.x, event.y)
        pixel = (self.plot.x_range.end - self.plot.x_range.start) / WIDTH
        reach = max(GRIP * pixel, now.scenario.parameters["radius"])
        distance, ball = min((dist(at, point), name) for name, at in now.shot.positions.items())
        if dist(_arrow_tip(now), point) < min(distance, reach):
            self._drag = _aimed_with_speed
        else:
            self._drag = (lambda now, x, y: now.moved(ball, x, y)) if distance < reach else _aimed

    def _pull(self, event: Any) -> None:
        drag = self._drag
        self.request(lambda now: drag(now, event.x, event.y), True)

    def _save(self) -> str:
        path = unused(self.out)
        write_files({path: self.session.now.shot.toml().encode()})
        return f"Saved. Repeat it with: stickslip run {path}"

    def _announce_search(self) -> None:
        self._say("Searching\N{HORIZONTAL ELLIPSIS}")
        # The search holds the server, so the message must be on its way first.
        self.document.add_timeout_callback(lambda: self._attempt(self._search), 50)

    def _search(self) -> str | None:
        now = self.session.now
        strokes = aim_view.tables(aim(now.shot.scenario(), game=self.game.value))["strokes"]
        if strokes.empty:
            return "No stroke that scores was found."
        stroke_names = [name for name in now.shot.stroke if name in strokes]
        self._found_shots = [
            now.struck(**stroke, elevation_deg=0.0)
            for stroke in strokes[stroke_names].to_dict("records")
        ]
        self.found.labels = [aim_view.describe(*stroke) for stroke in strokes.iterrows()]
        self.session.change(self._found_shots[0])
        return None

    def _choose(self, place: int | None) -> None:
        if place is not None and self._found_shots[place] != self.session.now.shot:
            self.request(lambda now: self._found_shots[place], False)

    def _show_found(self, now: Outcome) -> None:
        """The strokes that were found stay on offer while nothing but the stroke changes."""
        if any(replace(shot, stroke=now.shot.stroke) != now.shot for shot in self._found_shots):
            self._found_shots, self.found.labels = [], []
        offered = now.shot in self._found_shots
        self.found.active = self._found_shots.index(now.shot) if offered else None


def _arrow_tip(now: Outcome) -> tuple[float, float]:
    (x, y), stroke = now.shot.positions[now.shot.cue_ball], now.shot.stroke
    length = now.size[0] * (ARROW[0] + ARROW[1] * stroke["speed"])
    direction = radians(stroke["direction_deg"])
    return x + length * cos(direction), y + length * sin(direction)


def _aimed(now: Outcome, x: float, y: float) -> Shot:
    return now.struck(direction_deg=now.towards(x, y)[1])


def _aimed_with_speed(now: Outcome, x: float, y: float) -> Shot:
    length, direction = now.towards(x, y)
    speed = min(TOP_SPEED, max(0.0, (length / now.size[0] - ARROW[0]) / ARROW[1]))
    return now.struck(direction_deg=direction, speed=round(speed, 2))
