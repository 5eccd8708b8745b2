"""Where the motion settles: its states at many returns, for one value of a parameter or many."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.errors import StickslipError
from ...core.motion import Floats
from ...core.scenario import Scenario
from ...solvers.registry import EVENT
from ...solvers.solve import solve
from ..resume import Point
from ..sweeps.factors import unit
from ..sweeps.pool import Pool
from .legs import leg, leg_so_far, states_along
from .returns import PATIENCE, Section, Strobe, first_returns
from .search import drifting_states
from .shooting import NoReturn

if TYPE_CHECKING:
    import xarray as xr

LEG_RETURNS = 500
"""A leg has at most so many returns, so that memory does not grow with the transient."""

STOPPED = "the motion has stopped returning"

SCOUTS = 64
"""So many values are visited one after the other. Those between them are then filled in at once."""


@dataclass(frozen=True)
class Attractor:
    """The kept returns and the point to go on from; or else NaN, and the reason."""

    times: Floats
    states: Floats
    end: Point | None = None
    warning: str = ""
    complaint: str = ""


def sampled(
    scenario: Scenario,
    chosen: Section | Strobe,
    point: Point | None,
    settle: int,
    keep: int,
    pace: float,
) -> Attractor:
    """The `keep` returns that follow the first `settle`. `pace` is about the time of one."""
    times, states = np.empty(keep), np.empty((keep, len(scenario.state_keys)))
    done, patience, warning = -settle, PATIENCE * pace, ""
    while done < keep:
        wanted = min(keep - done, LEG_RETURNS)
        if isinstance(chosen, Strobe):
            duration = chosen.edge * wanted * chosen.period(scenario)
            motion = leg(scenario, point, duration, samples=wanted + 1)
            elapsed = np.linspace(0, duration, wanted + 1)[1:]
        else:
            motion = leg(scenario, point, max((wanted + 0.5) * pace, patience))
            elapsed = chosen.times(motion)
            pace = motion.duration / max(len(elapsed), 1)
        if motion.status != "finished" or not len(elapsed):
            raise NoReturn(f"{STOPPED} by t = {motion.t:.6g}")
        kept = motion.t_start + elapsed[max(-done, 0) : keep - done]
        if len(kept):
            rows = slice(max(done, 0), max(done, 0) + len(kept))
            times[rows], states[rows] = kept, motion.vectors(kept)[:, 0]
        point, done = Point.at_end(motion), done + len(elapsed)
        warning = warning or "\n".join(motion.warnings)
    return Attractor(times, states, point, warning)


def pace_of(scenario: Scenario, chosen: Section | Strobe) -> float:
    """About the time between the first returns."""
    if isinstance(chosen, Strobe):
        return chosen.period(scenario)
    motion = first_returns(scenario, chosen, 3)
    return float(np.diff(chosen.times(motion), prepend=0).max(initial=0)) or motion.duration or 1.0


def described_states(scenario: Scenario, pace: float) -> "xr.Dataset":
    """The name and the unit of each state, and whether it drifts, so that figures leave it out."""
    import xarray as xr

    keys = list(scenario.state_keys)
    units = np.array([unit(scenario, key) for key in keys], dtype=str)
    drifting = drifting_states(scenario, PATIENCE * pace)
    columns = {"unit": ("state", units), "drifting": ("state", drifting)}
    return xr.Dataset(columns, {"state": keys})


@dataclass(frozen=True)
class Sweep:
    """Settles at each value of the parameter `name` from where the value before it left off.

    With `restarts`, a motion that has died away is not gone on from, since it would take long to
    leave a steady state that has become unstable.
    """

    scenario: Scenario
    map: Section | Strobe
    name: str
    settle: int
    keep: int
    pace: float
    restarts: bool = False

    def along(self, values: Floats, pool: Pool) -> list[Attractor]:
        """The attractor at each value. The result does not depend on the number of workers."""
        stride = -(-len(values) // (2 * SCOUTS))
        scouts = self._chain(values[::stride], None, values[0])

        def fill(first: int, between: Floats) -> Any:
            return self._chain(between, scouts[first // stride].end, values[first])

        gaps = (
            (first, values[first + 1 : first + stride]) for first in range(0, len(values), stride)
        )
        compiled = self.scenario.settings.solver == EVENT
        filled: dict[int, Any] = dict(pool.run(fill, gaps, len(scouts), compiled=compiled))
        return [own for k, scout in enumerate(scouts) for own in (scout, *filled[k * stride])]

    def _chain(self, values: Floats, point: Point | None, before: float) -> list[Attractor]:
        """Goes on from the `point` that was reached at the value `before` these."""
        found, earlier = [], self.scenario.with_values({self.name: float(before)})
        for value in values.tolist():
            scenario = self.scenario.with_values({self.name: value})
            # A whole number of periods has passed, so the clock can be put back.
            point = point and replace(point.loosened(scenario), time=scenario.t_start)
            attractor = self._settled(scenario, point)
            doubtful = attractor.warning or scenario.requirements
            if point and (
                attractor.complaint or (doubtful and _overtaken(point, earlier, scenario))
            ):
                attractor = self._settled(scenario, None)
            found.append(attractor)
            point, earlier = attractor.end, scenario
            if self.restarts and point and self._has_died(scenario, point):
                point = None
        return found

    def _has_died(self, scenario: Scenario, point: Point) -> bool:
        """Whether the motion swings far less than that from the scenario's own start."""
        runs = (leg_so_far(scenario, start, 2 * self.pace) for start in (point, None))
        now, first = (np.ptp(states_along(run, run.duration)[:, 0], axis=0) for run in runs)
        return bool((now <= first / 100).all())

    def _settled(self, scenario: Scenario, point: Point | None) -> Attractor:
        try:
            return sampled(scenario, self.map, point, self.settle, self.keep, self.pace)
        except StickslipError as error:
            nothing = np.full((self.keep, len(self.scenario.state_keys)), np.nan)
            complaint = str(error).removeprefix(f"{self.scenario.name}: ")
            return Attractor(nothing[:, 0], nothing, complaint=complaint)


def _overtaken(point: Point, earlier: Scenario, scenario: Scenario) -> bool:
    """Whether the change from the `earlier` values has moved a wall or a guard past the point."""
    start = replace(point.starting(scenario, point.time), requirements=scenario.requirements)
    try:
        skipped = solve(start, start=point.checkpoint).warnings
    except StickslipError:
        return True
    return bool(skipped) and skipped != leg(earlier, point, 0.0).warnings
