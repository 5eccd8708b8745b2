"""Long-time studies move in legs: short runs, each from a point at which another one ended."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.errors import ScenarioError, SolverError
from ...core.motion import Floats, Motion
from ...core.scenario import Scenario
from ...solvers.registry import TOLERANCES
from ...solvers.solve import solve
from ..resume import Point
from ..simulation import for_many_runs

ROUNDING = 1e-12
"""A state that changes by less than this is held still."""


def prepared(scenario: Scenario, settings: Mapping[str, Any]) -> Scenario:
    """The scenario with the settings of its legs. The solver is `event` unless one was chosen."""
    scenario = for_many_runs(scenario, settings)
    if scenario.sense < 0:
        raise ScenarioError(f"{scenario.name}: this study runs forwards; set t_end after t_start.")
    return replace(scenario, settings=replace(scenario.settings, samples=None, until=None))


def accuracy(scenario: Scenario) -> float:
    """The relative error to expect of a leg."""
    return max(scenario.settings.rtol or TOLERANCES[0], 1e-15)


def span_of(scenario: Scenario) -> float:
    """How long the user expects the motion to take; any time will do if that is not said."""
    return abs(scenario.t_end - scenario.t_start) or 1.0 if scenario.t_end is not None else 10.0


def leg(
    scenario: Scenario,
    point: Point | None,
    duration: float,
    wrt: Sequence[str] = (),
    *,
    switches: bool = False,
    **settings: Any,
) -> Motion:
    """The motion from `point`, or with None from the scenario's own start."""
    if point is None:
        scenario, start = replace(scenario, t_end=scenario.t_start + duration), None
    else:
        scenario, start = point.starting(scenario, point.time + duration), point.checkpoint
    return solve(
        scenario, scenario.settings.updated(**settings), wrt, start=start, switches=switches
    )


def first_warnings(scenario: Scenario, duration: float) -> str:
    """What a run warns of for so long from the start, a sentence to a line."""
    return "\n".join(leg_so_far(scenario, None, duration).warnings)


def leg_so_far(
    scenario: Scenario,
    point: Point | None,
    duration: float,
    wrt: Sequence[str] = (),
    *,
    switches: bool = False,
) -> Motion:
    """A leg that may fail, since it may be longer than is needed."""
    try:
        return leg(scenario, point, duration, wrt, switches=switches)
    except SolverError as error:
        motion: Motion = error.run
        return motion


def rate_at(motion: Motion, elapsed: float) -> Floats:
    """The rate of every state, so long after the start of a motion."""
    pieces, rates = motion.pieces, []
    begun = (pieces.start <= elapsed) & (pieces.start < motion.duration)
    for body, names in enumerate(motion.layout.states):
        piece = np.flatnonzero(begun & (pieces.body == body))[-1]
        powers = np.arange(1, pieces.degree[piece] + 1)
        rows = pieces.offset[piece] + powers * len(names) * len(motion.final)
        coefficients = pieces.coefficients[rows[:, None] + np.arange(len(names))]
        rates.append(powers * (elapsed - pieces.start[piece]) ** (powers - 1) @ coefficients)
    return np.concatenate(rates)


def states_along(motion: Motion, duration: float) -> Floats:
    """Like `Motion.vectors`, at enough times to show how far each state ranges."""
    return motion.vectors(motion.t_start + np.linspace(0, duration, 33))


def scale_of(states: Floats) -> Floats:
    """A size for each state, against which its errors are measured, from samples in rows."""
    ranges = np.ptp(states, axis=0)
    sizes = np.maximum(ranges, 1e-4 * np.abs(states).max(axis=0))
    moves = sizes.max() > ROUNDING
    scale: Floats = np.maximum(sizes, 1e-6 * sizes.max()) if moves else np.ones_like(sizes)
    return scale
