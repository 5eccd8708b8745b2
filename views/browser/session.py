"""What the table remembers. It lives in the server, so a page can be reloaded or closed.

A law keeps its values when the player comes back to it. Numbers may have a decimal comma. A value
that cannot be played stays red, with its reason, until it is corrected, Esc is pressed, or another
change makes room for it. Finding a shot or playing on drops it.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...core.errors import ScenarioError, StickslipError
from ...experiments.aim import GAMES, VARIED, aim, tip_limit
from ...experiments.shot import Shot
from ...storage.files import unused
from .. import aim as aim_view
from ..motion.geometry import ABOVE, Box, side_views
from ..motion.panel import Panel
from ..motion.scenes import scene
from ..motion.take import Take
from ..style import write_files
from .fields import Field, fields, in_form_words
from .film import film
from .outcome import Outcome

MAX_UNDO = 500


@dataclass(frozen=True)
class Refusal:
    """Why a change was not made, and the text of the field that asked for it, if one did."""

    reason: str
    typed: str | None = None


class Session:
    """The present outcome, and the way back. Its `ACTIONS` are what a page may ask for.

    Changes that share a `gesture`, as those of one drag do, are undone in one step. Shots are saved
    to `out`, or a numbered name beside it. A refused value waits for an edit that makes room for
    it, and is dropped when another shot is found or begun.
    """

    ACTIONS = ("look", "set", "strike", "move", "undo", "play_on", "save", "find", "choose")

    def __init__(self, shot: Shot, out: Path) -> None:
        self.now, self.out = Outcome.of(shot), out
        self.past: deque[Shot] = deque(maxlen=MAX_UNDO)
        self.refusals: dict[str, Refusal] = {}
        self.notice = ""
        self._ball, self._gesture = shot.cue_ball, ""
        self._found: dict[str, Shot] = {}
        self._solvers = self.now.solvers()

    def fork(self) -> "Session":
        """One that starts from here, and then goes its own way."""
        twin = copy(self)
        twin.past, twin.refusals, twin.notice = copy(self.past), {}, ""
        return twin

    def look(self) -> None:
        """Change nothing."""

    def set(self, name: str, value: str | bool, gesture: str = "") -> None:
        """Give a field of the form another value. A number that is refused stays in its field."""
        if (field := self._fields().get(name)) is None:
            return  # It has left the form since the page asked.
        with self._attempt(name, field.title, str(value) if field.step else None):
            self._go_to(field.shot_with(value), gesture)
            if name == "ball":
                self._select(str(value))

    def strike(self, stroke: dict[str, float], gesture: str = "") -> None:
        """Change several values of the stroke at once."""
        own = {name: stroke[name] for name in self.now.shot.stroke if name in stroke}
        self._forget(*own)
        with self._attempt("stroke", "The stroke"):
            self._go_to(self.now.struck(**own), gesture)

    def move(self, ball: str, x: float, y: float, gesture: str = "") -> None:
        """Drag a ball."""
        if ball in self.now.shot.positions:
            self._select(ball)
            with self._attempt("move", f"Moving {ball}"):
                self._go_to(self.now.dragged(ball, x, y), gesture)

    def undo(self) -> None:
        """Take back what was refused; or else go back one step, if there is one."""
        typed = any(refusal.typed is not None for refusal in self.refusals.values())
        if self.past and not typed:
            self.now = Outcome.of(self.past.pop(), self.now)
        self.refusals, self.notice, self._gesture = {}, "", ""

    def play_on(self) -> None:
        """Start the next shot where the balls have stopped."""
        self.refusals = {}
        with self._attempt("play_on", "Playing on"):
            self._go_to(self.now.played_on())

    def save(self) -> None:
        """Write the shot as a scenario file."""
        with self._attempt("save", "Saving"):
            (path,) = write_files({unused(self.out): self.now.shot.toml().encode()})
            self.notice = f"Saved. Repeat it with: stickslip run {path}"

    def find(self, goal: str) -> None:
        """Search for strokes that meet one of the goals on offer, and take the best."""
        if goal not in self._goals():
            return
        self.refusals = {}
        with self._attempt("find", "The search"):
            study = aim(self.now.shot.scenario(), **self._goals()[goal])
            self._found = {
                aim_view.describe(rank, row): self.now.struck(
                    **{name: float(row[name]) for name in VARIED}, elevation_deg=0.0
                )
                for rank, row in aim_view.tables(study)["strokes"].iterrows()
            }
            if not self._found:
                raise ScenarioError("no stroke was found that scores; move a ball.")
            self._go_to(next(iter(self._found.values())))

    def choose(self, label: str) -> None:
        """Take one of the strokes that were found."""
        if label in self._on_offer():
            self.refusals = {}
            self.strike(dict(self._found[label].stroke))

    def state(self) -> dict[str, Any]:
        """All that the page shows, as JSON can hold it."""
        now = self.now
        typed = {name: r.typed for name, r in self.refusals.items() if r.typed is not None}
        return {
            "film": film([now.take], _panels(now.take)),
            "balls": [
                {"name": ball, "x": x, "y": y, "radius": now.radius(ball)}
                for ball, (x, y) in now.shot.positions.items()
            ],
            "cueBall": now.shot.cue_ball,
            "stroke": dict(now.shot.stroke),
            "length": now.size[0],
            "tipLimit": tip_limit(now.scenario),
            "fields": [
                {**vars(field), "write": None, "refused": typed.get(name)}
                for name, field in self._fields().items()
            ],
            "refusals": [refusal.reason for refusal in self.refusals.values()],
            "verdict": now.verdict(),
            "notice": self.notice,
            "canUndo": bool(self.past or self.refusals),
            "goals": list(self._goals()),
            "found": [(label, shot == now.shot) for label, shot in self._on_offer().items()],
        }

    @contextmanager
    def _attempt(self, name: str, title: str, typed: str | None = None) -> Iterator[None]:
        """Keep the reason if the action is refused. If it is not, try refused fields again."""
        self.notice = ""
        self._forget(name)
        try:
            yield
        except StickslipError as error:
            reason = in_form_words(str(error), self.now).replace(f"{title.lower()} is ", "it is ")
            self.refusals[name] = Refusal(f"{title}: {reason}", typed)
            return
        waiting, self.refusals = self.refusals, {}
        for name, refusal in waiting.items():
            if refusal.typed is not None and (field := self._fields().get(name)):
                try:
                    self._go_to(field.shot_with(refusal.typed), self._gesture)
                except StickslipError:
                    self.refusals[name] = refusal

    def _go_to(self, shot: Shot, gesture: str = "") -> None:
        if shot != self.now.shot:
            before, self.now = self.now, Outcome.of(shot, self.now)
            if not gesture or gesture != self._gesture:
                self.past.append(before.shot)
            self._gesture = gesture

    def _select(self, ball: str) -> None:
        self._ball = ball
        self._forget("x", "y")

    def _forget(self, *names: str) -> None:
        for name in names:
            self.refusals.pop(name, None)

    def _fields(self) -> dict[str, Field]:
        shot = self.now.shot
        ball = self._ball if self._ball in shot.positions else shot.cue_ball
        return fields(self.now, ball, self._solvers)

    def _goals(self) -> dict[str, dict[str, Any]]:
        """What can be searched for on this table, with the arguments of `aim` for each."""
        shot = self.now.shot
        if not shot.laws.get("pockets"):
            return {game: {"game": game} for game in GAMES}
        pots = {f"pot {ball}": {"pot": ball} for ball in shot.positions if ball != shot.cue_ball}
        return {"pot any ball": {}, **pots}

    def _on_offer(self) -> dict[str, Shot]:
        """The strokes that were found hold while nothing but the stroke changes."""
        shot = self.now.shot
        return {
            k: own for k, own in self._found.items() if replace(own, stroke=shot.stroke) == shot
        }


def _panels(take: Take) -> list[Panel]:
    """The bare table, which keeps its place whatever the balls do; then any side view."""
    whole = scene([take], ABOVE)
    box = Box.around([sprite.cloud()[:, :2] for sprite in whole.sprites if sprite.scenery])
    table = replace(
        whole,
        box=box.grown(0.02 * box.width, 0.02 * box.width),
        labels=("", ""),
        marks=(),
        keys=tuple(key for key in whole.keys if key.form == "line"),
    )
    return [table, *(replace(scene([take], side), keys=()) for side in side_views([take.drawing]))]
