"""A position on the carom table together with one stroke: what `aim` and `play` work on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from math import atan2, cos, degrees, dist, hypot, radians, sin
from typing import Any

import tomli_w

from ..core.errors import ScenarioError
from ..core.motion import Motion
from ..core.scenario import Scenario, state_key
from ..models.carom.stroke import CUE_MASS, CUE_SPEED, E_TIP, STROKE
from ..solvers.solve import initial_values
from .loading import from_tables

STROKE_NAMES = tuple(parameter.name for parameter in STROKE)
SIZE_NAMES = ("mass", "radius")


@dataclass(frozen=True)
class Shot:
    """Balls at rest, of which `cue_ball` is struck. The rest are tables of a scenario file.

    `sizes` has the ``mass`` and the ``radius`` of the balls that have their own.
    """

    positions: Mapping[str, tuple[float, float]]
    cue_ball: str
    stroke: Mapping[str, float]
    laws: Mapping[str, Any]
    parameters: Mapping[str, float]
    solver: Mapping[str, Any]
    t_end: float | None = None
    sizes: Mapping[str, Mapping[str, float]] = field(default_factory=dict)

    @classmethod
    def of(cls, scenario: Scenario) -> "Shot":
        """The scenario's start. A cue ball that is given a velocity is struck at its centre.

        A stroke that gives the cue's speed becomes the same one with the ball's.
        """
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
            return state_key(name, "side") in values, hypot(*planar(name, "vx", "vy"))

        cue_ball = max(names, key=precedence)
        own = (*STROKE_NAMES, CUE_SPEED.name, *SIZE_NAMES)
        elsewhere = {CUE_MASS.name, E_TIP.name, *(state_key(b, n) for b in names for n in own)}
        racked = {"impacts": scenario.model.impacts} if "rack" in scenario.source else {}
        settings = scenario.settings
        solver = {name: getattr(settings, name) for name in ("step", "rtol", "atol")}
        return cls(
            positions={name: planar(name, "x", "y") for name in names},
            cue_ball=cue_ball,
            stroke=_stroke(cue_ball, start, values),
            laws={**scenario.source.get("laws", {}), **racked},
            parameters={n: values[n] for n in values if n in scenario.values.keys() - elsewhere},
            solver={
                **scenario.source.get("solver", {}),
                "name": settings.name,
                **{name: value for name, value in solver.items() if value is not None},
            },
            t_end=None if scenario.t_end is None else scenario.t_end - scenario.t_start,
            sizes={ball: size for ball in names if (size := _given(ball, SIZE_NAMES, values))},
        )

    def after(self, motion: Motion, scenario: Scenario) -> "Shot":
        """The same stroke from where `motion`, a run of this shot's `scenario`, leaves the balls.

        Pocketed balls are gone. A pocketed cue ball is put on the head spot, or the first free
        place from there towards the foot.
        """
        end = motion.summary()
        positions = {
            ball: (end["state"][state_key(ball, "x")], end["state"][state_key(ball, "y")])
            for ball in self.positions
            if end["modes"][ball] != "pocketed"
        }
        if self.cue_ball not in positions:
            table = scenario.parameters
            room = 2 * max(
                table.get(state_key(b, "radius"), table["radius"]) for b in self.positions
            )
            spots = ((table["length"] / 4 + n * room, table["width"] / 2) for n in count())
            free = (s for s in spots if all(dist(s, at) >= room for at in positions.values()))
            positions = {self.cue_ball: next(free), **positions}
        return replace(self, positions=positions)

    def tables(self) -> dict[str, Any]:
        """The tables of this shot's scenario file."""
        balls: dict[str, Any] = {
            name: {"position": [*at], **self.sizes.get(name, {})}
            for name, at in self.positions.items()
        }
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
        return [*self.positions], self.cue_ball, self.laws, self.solver, self.t_end, self.sizes

    def scenario(self, name: str = "shot") -> Scenario:
        """The scenario that `toml` describes."""
        return from_tables(self.tables(), name)

    def toml(self) -> str:
        """The text of this shot's scenario file."""
        return tomli_w.dumps(self.tables())


def _given(ball: str, names: Iterable[str], values: Mapping[str, float]) -> dict[str, float]:
    return {name: values[key] for name in names if (key := state_key(ball, name)) in values}


def _stroke(ball: str, start: Mapping[str, float], values: Mapping[str, float]) -> dict[str, float]:
    """What the parameters do not say of a ball's stroke follows from its velocity."""
    vx, vy, vz = (start[state_key(ball, name)] for name in ("vx", "vy", "vz"))
    stroke = dict.fromkeys(STROKE_NAMES, 0.0) | {"direction_deg": degrees(atan2(vy, vx))}
    given = _given(ball, STROKE_NAMES, values)
    turn, tilt = (radians((stroke | given)[name]) for name in ("direction_deg", "elevation_deg"))
    stroke["speed"] = (vx * cos(turn) + vy * sin(turn)) * cos(tilt) - vz * sin(tilt)
    return stroke | given
