"""Long-time studies move in legs: short runs, each from a point at which another one ended."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from ...core.errors import ScenarioError, SolverError
from ...core.motion import Floats, Motion
from ...core.scenario import Scenario
from ...solvers.registry import TOLERANCES
from ...solvers.solve import solve
from ..checking.single import own_warnings
from ..resume import Point
from ..simulation import for_many_runs

ROUNDING = 1e-12
"""A state that changes by less than this share of its size is held still."""

SETTLES = "The motion settles; stickslip equilibrium finds its steady state."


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
    return solve(scenario, scenario.changed_settings(settings), wrt, start=start, switches=switches)


def first_warnings(scenario: Scenario, duration: float) -> str:
    """What a run warns of for so long from the start, a sentence to a line."""
    return "\n".join(leg_so_far(scenario, None, duration).warnings)


def leg_warnings(scenario: Scenario, point: Point | None, duration: float) -> str:
    """What a leg warns or fails of once it is checked: audited, and held to a second solution."""
    if point is None:
        return own_warnings(replace(scenario, t_end=scenario.t_start + duration))
    # A state that has underflowed has too few digits left to be checked.
    point = replace(point, state=point.state * (np.abs(point.state) >= np.finfo(float).tiny))
    text = own_warnings(point.starting(scenario, point.time + duration), point.checkpoint)
    midway = f"did not fire at t = {point.time:.9g},"  # of a guard that was crossed before the leg
    return "\n".join(line for line in text.splitlines() if midway not in line)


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


def joined(motions: Sequence[Motion]) -> Motion:
    """Legs end to end as one motion, whatever their own clocks say."""
    if len(motions) == 1:
        return motions[0]
    starts = np.cumsum([0, *(own.duration for own in motions)])
    labels = list(dict.fromkeys(label for own in motions for label in own.labels))
    pieces, logs, forces = [], [], []
    for own, start in zip(motions, starts, strict=False):
        codes = np.array([labels.index(label) for label in own.labels])
        pieces.append(
            replace(own.pieces, start=own.pieces.start + start, mode=codes[own.pieces.mode])
        )
        logs.append(replace(own.log, time=own.log.time + start, label=codes[own.log.label]))
        forces += [replace(own.forces, start=own.forces.start + start)] if own.forces else []
    return replace(
        motions[-1],
        t_start=motions[0].t_start,
        duration=float(starts[-1]),
        labels=tuple(labels),
        final_modes=codes[motions[-1].final_modes],
        pieces=_concatenated(pieces),
        log=_concatenated(logs),
        forces=_concatenated(forces) if forces else None,
        steps=sum(own.steps for own in motions),
        step_times=None,
    )


def _concatenated(tables: Sequence[Any]) -> Any:
    """Tables of pieces or of events as one, with each `offset` into the joined coefficients."""
    names = [field.name for field in fields(tables[0]) if field.name != "features"]
    arrays = (name for name in names if isinstance(getattr(tables[0], name), np.ndarray))
    columns = {name: np.concatenate([getattr(own, name) for own in tables]) for name in arrays}
    if "offset" in columns:
        firsts = np.cumsum([0, *(len(own.coefficients) for own in tables[:-1])])
        columns["offset"] += np.repeat(firsts, [len(own.offset) for own in tables])
    return replace(tables[0], **columns)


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


def settles(motion: Motion) -> bool:
    """Whether a motion comes to rest or to a steady drift: at its end it swings far less."""
    if motion.status != "finished":
        return motion.status == "at_rest"
    times = np.sort(np.random.default_rng(0).uniform(*motion.span, 1024))  # in step with no cycle
    states = motion.vectors(times)[:, 0]
    swings = [
        np.ptp(own - np.polyval(np.polyfit(when, own, 1), when[:, None]), axis=0)
        for when, own in zip(np.split(times - times[0], 4), np.split(states, 4), strict=True)
    ]
    noise = np.sqrt(ROUNDING) * swings[0] + ROUNDING * np.abs(states).max(axis=0)
    return bool(
        ((swings[3] <= noise) | (swings[3] < np.minimum(swings[0] / 2, swings[2] * 0.9))).all()
    )


def sizes_of(states: Floats) -> Floats:
    """How far each state ranges, from samples in rows; or a share of its level, if that is more."""
    return np.asarray(np.maximum(np.ptp(states, axis=0), 1e-4 * np.abs(states).max(axis=0)))


def scale_of(states: Floats) -> Floats:
    """A size above zero for each state, from samples that begin at the scenario's start.

    States have unlike units, so only one that starts at zero and shows nothing but rounding takes
    its size from the others.
    """
    sizes, largest = sizes_of(states), np.abs(states).max()
    if not states[0].any() and largest < ROUNDING:  # nothing shows what size a state might have
        return np.ones_like(sizes)
    return np.where((states[0] != 0) | (sizes > ROUNDING * largest), sizes, 1e-6 * largest)
