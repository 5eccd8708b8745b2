"""A position on the carom table together with one stroke: what `aim` and `play` work on."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import atan2, degrees, hypot
from typing import Any

import tomli_w

from ..core.errors import ScenarioError
from ..core.scenario import Scenario, state_key
from ..models.carom.stroke import STROKE
from ..solvers.solve import initial_values
from .loading import from_tables

STROKE_NAMES = tuple(parameter.name for parameter in STROKE)


@dataclass(frozen=True)
class Shot:
    """Balls at rest, of which `cue_ball` is struck. The rest are tables of a scenario file."""

    positions: Mapping[str, tuple[float, float]]
    cue_ball: str
    stroke: Mapping[str, float]
    laws: Mapping[str, Any]
    parameters: Mapping[str, float]
    solver: Mapping[str, Any]
    t_end: float | None = None

    @classmethod
    def of(cls, scenario: Scenario) -> "Shot":
        """The scenario's start. A cue ball that is given a velocity is struck at its centre."""
        if scenario.model.name != "carom" or scenario.source is None:
            raise ScenarioError(
                f"{scenario.name}: its model is {scenario.model.name}; "
                'give a scenario with model = "carom", such as three-cushion.'
            )
        start, values = initial_values(scenario), scenario.parameters
        names = [body.name for body in scenario.bodies]

        def planar(name: str, *states: str) -> tuple[float, float]:
            first, second = (float(start[state_key(name, state)]) for state in states)
            return first, second

        def precedence(name: str) -> tuple[bool, float]:
            return state_key(name, "speed") in values, hypot(*planar(name, "vx", "vy"))

        cue_ball = max(names, key=precedence)
        vx, vy = planar(cue_ball, "vx", "vy")
        plain = {"speed": hypot(vx, vy), "direction_deg": degrees(atan2(vy, vx))}
        strokes = {state_key(ball, name) for ball in names for name in STROKE_NAMES}
        settings = scenario.settings
        solver = {name: getattr(settings, name) for name in ("step", "rtol", "atol")}
        return cls(
            positions={name: planar(name, "x", "y") for name in names},
            cue_ball=cue_ball,
            stroke={n: values.get(state_key(cue_ball, n), plain.get(n, 0.0)) for n in STROKE_NAMES},
            laws=scenario.source.get("laws", {}),
            parameters={n: values[n] for n in values if n in scenario.values and n not in strokes},
            solver={
                **scenario.source.get("solver", {}),
                "name": settings.name,
                **{name: value for name, value in solver.items() if value is not None},
            },
            t_end=None if scenario.t_end is None else scenario.t_end - scenario.t_start,
        )

    def tables(self) -> dict[str, Any]:
        """The tables of this shot's scenario file."""
        balls: dict[str, Any] = {name: {"position": [*at]} for name, at in self.positions.items()}
        balls[self.cue_ball]["strike"] = dict(self.stroke)
        tables = {
            "model": "carom",
            "t_end": self.t_end,
            **{name: dict(getattr(self, name)) for name in ("solver", "laws", "parameters")},
            "balls": balls,
        }
        return {key: value for key, value in tables.items() if value not in (None, {})}

    def values(self) -> dict[str, float]:
        """The numbers that turn the scenario of any shot with the same `setting` into this one."""
        places = {
            state_key(ball, axis): value
            for ball, position in self.positions.items()
            for axis, value in zip("xy", position, strict=True)
        }
        stroke = {state_key(self.cue_ball, name): value for name, value in self.stroke.items()}
        return {**self.parameters, **places, **stroke}

    def setting(self) -> tuple[object, ...]:
        """All but the `values`."""
        return [*self.positions], self.cue_ball, self.laws, self.solver, self.t_end

    def scenario(self, name: str = "shot") -> Scenario:
        """The scenario that `toml` describes."""
        return from_tables(self.tables(), name)

    def toml(self) -> str:
        """The text of this shot's scenario file."""
        return tomli_w.dumps(self.tables())
