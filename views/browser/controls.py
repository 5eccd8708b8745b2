"""The widgets of the interactive table, each tied to one value of the shot."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

from bokeh import events
from bokeh.layouts import column, row
from bokeh.models import Checkbox, Range1d, Select, Slider, Spinner
from bokeh.plotting import figure

from ...experiments.aim import tip_limit
from ...experiments.shot import Shot
from ...models.carom.reading import LAWS, default_laws
from ...solvers.registry import resolve, solver_names
from ..style import GREY, INK, colour
from .player import FLUID, text_block, wrapped
from .session import Outcome, Session
from .stage import refill, source

Edit: TypeAlias = Callable[[Outcome], Shot]
Request: TypeAlias = Callable[[Edit, bool], None]
"""Asks for an edit, saying whether it is part of a drag."""

TOP_SPEED = 8.0

_PARAMETERS = {
    "mu_slide": ("Sliding friction", 0.01),
    "mu_roll": ("Rolling friction", 0.001),
    "mu_spin": ("Spin friction", 0.001),
    "mu_ball": ("Ball friction", 0.01),
    "mu_cushion": ("Cushion friction", 0.01),
    "e_ball": ("Ball restitution", 0.01),
    "e_cushion": ("Cushion restitution", 0.01),
    "length": ("Length (m)", 0.01),
    "width": ("Width (m)", 0.01),
}
"""The title and the step of each parameter that has a field."""


class Controls:
    """Makes the widgets, and keeps them showing the session's shot."""

    def __init__(self, session: Session, request: Request) -> None:
        self._session, self._request = session, request
        self._readers: list[Callable[[Outcome], None]] = []
        self._showing = False

    def show(self) -> None:
        """Put the shot's values into the widgets, without that counting as a change."""
        self._showing = True
        for read in self._readers:
            read(self._session.now)
        self._showing = False

    def stroke(self) -> Any:
        """Aim, speed, elevation and the tip's place: by mouse or by number."""
        sliders = (
            row(self._slider(name, title, top, step), self._stroke_field(name, "", step))
            for name, title, top, step in (
                ("direction_deg", "Aim (degrees)", 360, 0.1),
                ("speed", "Speed (m/s)", TOP_SPEED, 0.05),
                ("elevation_deg", "Cue elevation (degrees)", 90, 1),
            )
        )
        offsets = (
            self._stroke_field("side", "Side (radii, right is +)", 0.05, width=150),
            self._stroke_field("height", "Height (radii)", 0.05, width=150),
        )
        return column(heading("Stroke"), *sliders, row(self._tip(), column(*offsets)))

    def balls(self) -> Any:
        """Which ball is struck, and the position of any, by number."""
        names = list(self._session.now.shot.positions)
        cue_ball = self._tied(
            Select(title="Cue ball", options=names, width=120, name="cue_ball"),
            lambda now: now.shot.cue_ball,
            lambda now, name: replace(now.shot, cue_ball=name),
        )
        chosen = Select(title="Place ball", options=names, value=names[0], width=120, name="ball")
        chosen.on_change("value", lambda attr, old, new: self.show())

        def coordinate(axis: int) -> Any:
            def write(now: Outcome, value: float) -> Shot:
                x, y = now.shot.positions[chosen.value]
                return now.moved(chosen.value, *((x, value) if axis else (value, y)))

            field = _field("xy"[axis], f"{'xy'[axis]} (m)", 0.01, width=116)
            return self._tied(field, lambda now: now.shot.positions[chosen.value][axis], write)

        return row(cue_ball, chosen, coordinate(0), coordinate(1))

    def physics(self) -> Any:
        """Friction, restitution, the table's size, the laws and the solver."""
        solver = self._tied(
            Select(title="Solver", options=list(solver_names()), width=130, name="solver"),
            lambda now: now.scenario.settings.name,
            lambda now, name: replace(now.shot, solver={"name": name}),
        )
        step = self._tied(
            _field("step", "Step (s)", 0.001),
            lambda now: resolve(now.scenario.settings).step,
            lambda now, value: replace(now.shot, solver={**now.shot.solver, "step": value}),
        )
        self._readers.append(lambda now: step.update(visible=step.value is not None))
        return column(
            heading("Table and physics"),
            wrapped(*(self._parameter(name, *look) for name, look in _PARAMETERS.items())),
            wrapped(solver, step, *(self._law(key) for key in default_laws())),
            **FLUID,
        )

    def _parameter(self, name: str, title: str, step: float) -> Any:
        return self._tied(
            _field(name, title, step, width=116),
            lambda now: now.scenario.parameters[name],
            lambda now, value: now.with_parameter(name, value),
        )

    def _law(self, key: str) -> Any:
        widget = (
            Select(title=f"{key.capitalize()} law", options=list(LAWS[key]), width=130)
            if key in LAWS
            else Checkbox(label=key.capitalize(), align="end", margin=(12, 8))
        )
        widget.name = f"laws.{key}"
        return self._tied(
            widget,
            lambda now: {**default_laws(), **now.shot.laws}[key],
            lambda now, law: now.with_law(key, law),
        )

    def _stroke_field(self, name: str, title: str, step: float, width: int = 84) -> Any:
        return self._stroke_value(_field(name, title, step, width), name)

    def _slider(self, name: str, title: str, top: float, step: float) -> Any:
        slider = Slider(title=title, start=0, end=top, value=0, step=step, show_value=False)
        slider.update(width=210, name=f"{name} slider")
        slider.on_change("value_throttled", lambda attr, old, new: self._request(_same, False))
        return self._stroke_value(slider, name)

    def _stroke_value(self, widget: Any, name: str) -> Any:
        def read(now: Outcome) -> float:
            value = now.shot.stroke[name]
            return value % 360 if name == "direction_deg" and not 0 <= value <= 360 else value

        return self._tied(widget, read, lambda now, v: now.struck(**{name: round(v, 12)}))

    def _tip(self) -> Any:
        """The cue ball from behind; the ring is where the tip still grips."""
        span = {axis: Range1d(-1.05, 1.05) for axis in ("x_range", "y_range")}
        face: Any = figure(frame_width=130, frame_height=130, tools=[], name="tip", **span)
        face.update(toolbar_location=None, outline_line_color=None, min_border=4)
        face.axis.visible = face.grid.visible = False
        tip = source()
        face.circle(0, 0, radius=1, fill_color="#fafaf5", line_color=INK)
        face.circle(0, 0, "limit", fill_color=None, line_color=GREY, line_dash="dotted", source=tip)
        face.scatter(0, 0, marker="cross", size=10, color=GREY)
        face.circle("side", "height", radius=0.13, color=colour(0), source=tip)

        def read(now: Outcome) -> None:
            offsets = {name: [now.shot.stroke[name]] for name in ("side", "height")}
            refill(tip, {**offsets, "limit": [tip_limit(now.scenario)]})

        def place(event: Any) -> None:
            self._request(lambda now: now.tipped(event.x, event.y), isinstance(event, events.Pan))

        self._readers.append(read)
        face.on_event(events.Tap, place)
        face.on_event(events.Pan, place)
        face.on_event(events.PanEnd, lambda: self._request(_same, False))
        return face

    def _tied(
        self, widget: Any, read: Callable[[Outcome], Any], write: Callable[[Outcome, Any], Shot]
    ) -> Any:
        key = "active" if isinstance(widget, Checkbox) else "value"

        def changed(attr: str, old: Any, new: Any) -> None:
            if not self._showing:
                edit = _same if new is None else lambda now: write(now, new)
                self._request(edit, isinstance(widget, Slider))

        self._readers.append(lambda now: setattr(widget, key, read(now)))
        widget.on_change(key, changed)
        return widget


def heading(text: str) -> Any:
    """The title of a group of widgets."""
    return text_block(text, styles={"font-weight": "600", "font-size": "15px"}, margin=5)


def _same(now: Outcome) -> Shot:
    return now.shot


def _field(name: str, title: str, step: float, width: int = 84) -> Any:
    return Spinner(name=name, title=title, step=step, format="0.[000000]", width=width, align="end")
