"""A shot on the table together with what comes of it, and the shots that edits make of it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import hypot
from typing import Any

import numpy as np

from ...core.errors import ScenarioError, SolverError, StickslipError
from ...core.motion import Motion
from ...core.scenario import Scenario, state_key
from ...core.scene import draw
from ...experiments.aim import LONGEST_SHOT, tip_limit
from ...experiments.shot import Shot
from ...experiments.simulation import simulate
from ...solvers.registry import solver_names
from ..motion.take import Take
from ..verdicts import shot_verdict

MAX_EVENTS = 2000
MAX_STEPS = 200_000
"""Budgets that keep the table responsive."""

ENDINGS = {"at_rest": "At rest", "off_table": "Off the table", "finished": "Still moving"}


@dataclass(frozen=True, eq=False)
class Outcome:
    """A shot and its motion.

    Attributes
    ----------
    failure
        Why the motion stops short, if it does.
    shelved
        The parameters of laws that were in use before, kept for their return.
    """

    shot: Shot
    scenario: Scenario
    motion: Motion
    failure: str = ""
    shelved: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, shot: Shot, last: "Outcome | None" = None) -> "Outcome":
        """Raises `ScenarioError` for a shot that cannot be played.

        If only numbers differ from the `last` outcome, its equations are used again.
        """
        if last is not None and last.shot.setting() == shot.setting():
            scenario = replace(last.scenario, values=shot.values())
        else:
            scenario = replace(shot, t_end=shot.t_end or LONGEST_SHOT).scenario()
        if hypot(shot.stroke["side"], shot.stroke["height"]) > (limit := tip_limit(scenario)):
            raise ScenarioError(
                f"the tip would slip off the ball; keep it within {limit:.2f} radii of the centre."
            )
        try:
            run, failure = simulate(scenario, max_events=MAX_EVENTS, max_steps=MAX_STEPS), ""
        except SolverError as error:
            if error.run is None:
                raise
            run, failure = error.run, str(error)
        before = {**last.shelved, **last.shot.parameters} if last else {}
        shelved = {name: before[name] for name in before if name not in scenario.declared}
        return cls(shot, scenario, run.motion, failure, shelved)

    @cached_property
    def take(self) -> Take:
        return Take.of("", draw(self.scenario, self.motion), self.motion)

    def verdict(self) -> str:
        """The outcome in a sentence or two."""
        if self.failure:
            # The solver's own cure is a key of a scenario file, which the table does not have.
            cause = self.failure.removeprefix("shot: ").partition(";")[0].rstrip(".")
            return f"The motion stops short: {cause}. Change the shot, the solver or its step."
        judge = self.scenario.judge
        score = shot_verdict(judge(self.motion.sequence())) if judge else ""
        ending = ENDINGS.get(self.motion.status, "Stopped")
        return f"{score} {ending} after {self.motion.t:.1f} s.".strip()

    def solvers(self) -> list[str]:
        """The solvers that can play on this table: those that manage the first instant."""
        instant, able = replace(self.scenario, t_end=1e-6), []
        for name in solver_names():
            with suppress(StickslipError):
                simulate(instant, solver=name)
                able.append(name)
        return able

    @property
    def size(self) -> tuple[float, float]:
        """The length and the width of the table."""
        return self.scenario.parameters["length"], self.scenario.parameters["width"]

    def radius(self, ball: str) -> float:
        parameters = self.scenario.parameters
        return parameters.get(state_key(ball, "radius"), parameters["radius"])

    def placed(self, ball: str, x: float, y: float) -> Shot:
        """The shot with a ball at (x, y)."""
        return replace(self.shot, positions={**self.shot.positions, ball: (x, y)})

    def dragged(self, ball: str, x: float, y: float) -> Shot:
        """The shot with a ball at the point between the cushions that is nearest to (x, y)."""
        radius = self.radius(ball)
        x, y = np.clip(np.round([x, y], 3), radius, np.subtract(self.size, radius)).tolist()
        return self.placed(ball, x, y)

    def struck(self, **stroke: float) -> Shot:
        """The shot with another stroke."""
        return replace(self.shot, stroke={**self.shot.stroke, **stroke})

    def with_parameter(self, name: str, value: float) -> Shot:
        """The shot with another parameter. On a resized table the balls keep their places."""
        positions = np.array([*self.shot.positions.values()])
        if name in ("length", "width"):
            axis, radius = int(name == "width"), np.array([*map(self.radius, self.shot.positions)])
            stretch = (value - 2 * radius) / np.maximum(self.size[axis] - 2 * radius, 1e-9)
            positions[:, axis] = radius + stretch * (positions[:, axis] - radius)
        return replace(
            self.shot,
            parameters={**self.shot.parameters, name: value},
            positions=dict(zip(self.shot.positions, map(tuple, positions.tolist()), strict=True)),
        )

    def with_law(self, key: str, law: Any) -> Shot:
        """The shot under another law, with the values that its parameters last had."""
        shot = replace(self.shot, laws={**self.shot.laws, key: law})
        known = replace(shot, parameters={}).scenario().declared
        values = {**self.shelved, **shot.parameters}
        return replace(shot, parameters={name: values[name] for name in values if name in known})

    def played_on(self) -> Shot:
        """The same stroke from where the balls have stopped."""
        if self.motion.status != "at_rest":
            raise ScenarioError("the balls do not all come to rest on the table; change the shot.")
        return self.shot.after(self.motion, self.scenario)
