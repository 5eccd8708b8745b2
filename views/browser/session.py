"""What the interactive table remembers: the shot, its motion, and the shots before it."""

from collections import deque
from dataclasses import dataclass, replace
from math import atan2, degrees, hypot
from typing import Any

import numpy as np

from ...core.errors import ScenarioError, SolverError
from ...core.motion import Motion
from ...core.scenario import Scenario, state_key
from ...core.scene import draw
from ...experiments.aim import LONGEST_SHOT, tip_limit
from ...experiments.shot import Shot
from ...experiments.simulation import simulate
from ..panels import Take
from ..style import counted

MAX_UNDO = 500
MAX_EVENTS = 2000
MAX_STEPS = 200_000
"""Budgets that keep the table responsive."""


@dataclass(frozen=True, eq=False)
class Outcome:
    """A shot and what comes of it. `failure` says why the motion stops short, if it does."""

    shot: Shot
    scenario: Scenario
    motion: Motion
    take: Take
    failure: str = ""

    @classmethod
    def of(cls, shot: Shot, last: "Outcome | None" = None) -> "Outcome":
        """Raises `ScenarioError` for a shot that cannot be played.

        If only numbers differ from the `last` outcome, its equations are used again.
        """
        if last is not None and last.shot.setting() == shot.setting():
            scenario = replace(last.scenario, values=shot.values())
        else:
            scenario = replace(shot, t_end=shot.t_end or LONGEST_SHOT).scenario()
        try:
            run, failure = simulate(scenario, max_events=MAX_EVENTS, max_steps=MAX_STEPS), ""
        except SolverError as error:
            if error.run is None:
                raise
            run, failure = error.run, str(error)
        take = Take(run.settings.name, draw(scenario, run.motion), run.motion)
        return cls(shot, scenario, run.motion, take, failure)

    def verdict(self) -> str:
        """The outcome in a sentence or two."""
        endings = {"at_rest": "At rest", "off_table": "Off the table", "finished": "Still moving"}
        ending = f"{endings.get(self.motion.status, 'Stopped')} after {self.motion.t:.1f} s."
        if self.failure or self.scenario.judge is None:
            return self.failure or ending
        score = self.scenario.judge(self.motion.sequence())
        cushions = counted(score["cushions"], "cushion")
        if score["three_cushion"]:
            return f"Scores in three-cushion: both balls, with {cushions}. {ending}"
        if score["carom"]:
            return f"Scores as a plain carom: both balls, but {cushions}. {ending}"
        return f"No score. {ending}"

    @property
    def size(self) -> tuple[float, float]:
        """The length and the width of the table."""
        return self.scenario.parameters["length"], self.scenario.parameters["width"]

    def moved(self, ball: str, x: float, y: float) -> Shot:
        """The shot with a ball at the point on the cloth that is nearest to (x, y)."""
        radius = self.scenario.parameters["radius"]
        x, y = np.clip(np.round([x, y], 3), radius, np.subtract(self.size, radius)).tolist()
        return replace(self.shot, positions={**self.shot.positions, ball: (x, y)})

    def struck(self, **stroke: float) -> Shot:
        """The shot with another stroke."""
        return replace(self.shot, stroke={**self.shot.stroke, **stroke})

    def towards(self, x: float, y: float) -> tuple[float, float]:
        """The distance of a point from the cue ball, and its direction in degrees."""
        across, up = np.subtract((x, y), self.shot.positions[self.shot.cue_ball])
        return hypot(across, up), round(degrees(atan2(up, across)) % 360, 2)

    def tipped(self, side: float, height: float) -> Shot:
        """The shot with the tip at the nearest place that does not miscue."""
        limit = tip_limit(self.scenario)
        scale = limit / max(limit, hypot(side, height)) if limit else 0.0
        side, height = (int(100 * scale * offset) / 100 for offset in (side, height))
        return self.struck(side=side, height=height)

    def with_parameter(self, name: str, value: float) -> Shot:
        """The shot with another parameter. On a resized table the balls keep their places."""
        positions = np.array([*self.shot.positions.values()])
        if name in ("length", "width"):
            axis, radius = int(name == "width"), self.scenario.parameters["radius"]
            stretch = (value - 2 * radius) / ((self.size[axis] - 2 * radius) or 1.0)
            positions[:, axis] = radius + stretch * (positions[:, axis] - radius)
        return replace(
            self.shot,
            parameters={**self.shot.parameters, name: value},
            positions=dict(zip(self.shot.positions, map(tuple, positions.tolist()), strict=True)),
        )

    def with_law(self, key: str, law: Any) -> Shot:
        """The shot under another law, without the parameters that only the old one had."""
        shot = replace(self.shot, laws={**self.shot.laws, key: law})
        known = replace(shot, parameters={}).scenario().declared
        return replace(shot, parameters={n: v for n, v in shot.parameters.items() if n in known})

    def played_on(self) -> Shot:
        """The same stroke from where the balls have stopped."""
        if self.motion.status != "at_rest":
            raise ScenarioError("the balls do not all come to rest on the table; change the shot.")
        end = dict(zip(self.motion.layout.keys, self.motion.final[0].tolist(), strict=True))
        positions = {
            b: (end[state_key(b, "x")], end[state_key(b, "y")]) for b in self.shot.positions
        }
        return replace(self.shot, positions=positions)


class Session:
    """The present outcome, and the way back."""

    def __init__(self, shot: Shot) -> None:
        self.now = Outcome.of(shot)
        self.past: deque[Shot] = deque(maxlen=MAX_UNDO)
        self._dragging = False

    def change(self, shot: Shot, *, dragging: bool = False) -> None:
        """Go to `shot`, unless it is refused. A whole drag is undone in one step."""
        if shot == self.now.shot:
            return
        before, self.now = self.now, Outcome.of(shot, self.now)
        if not (dragging and self._dragging):
            self.past.append(before.shot)
        self._dragging = dragging

    def release(self) -> None:
        """End a drag."""
        self._dragging = False

    def undo(self) -> None:
        """Go back one step, if there is one."""
        if self.past:
            self.now = Outcome.of(self.past.pop(), self.now)
        self.release()
