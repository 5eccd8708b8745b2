"""One period of an orbit, by a fresh run that owes nothing to Newton's method."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...core.motion import Floats, Motion
from ..outputs import Output, measure, measure_warnings
from ..resume import Point
from .legs import joined, leg, leg_warnings
from .loop import Guess, Loop
from .returns import Strobe
from .shooting import GROWTH


def once_around(loop: Loop, first: int = 0) -> tuple[Motion, float]:
    """The motion from that return to itself, and by what share of a state's size it fails to close.

    No single run can follow a very unstable orbit. It is run from each node to the next instead.
    """
    guess, kept = loop.guess, loop.problem.kept
    if not len(loop.return_times) or np.abs(loop.spectrum[0]).max(initial=0) > GROWTH:
        pairs = zip(guess.points, guess.durations, strict=True)
        runs = [leg(guess.scenario, point, duration) for point, duration in pairs]
        starts = [point.state for point in guess.points]
    else:
        start = _at_return(loop, first)
        runs, starts = [_from_return(loop, start)], [start.state]
    gaps = [run.final[0] for run in runs] - np.roll(starts, -1, axis=0)
    return joined(runs), float(np.abs(gaps[:, kept] / loop.scale).max())


def orbit_warnings(guess: Guess) -> str:
    """Those of a checked run from each node to the next."""
    pairs = zip(guess.points, guess.durations.tolist(), strict=True)
    texts = (leg_warnings(guess.scenario, point, duration) for point, duration in pairs)
    return "\n".join(filter(None, texts))


def measured(
    outputs: Sequence[Output], loop: Loop, motion: Motion | None = None
) -> tuple[Floats, str]:
    """The value of each output over one period, and the warnings of its measures."""
    if not outputs:
        return np.empty(0), ""
    run = loop.guess.scenario, motion or once_around(loop)[0]
    values = measure(outputs, *run)[:, 0]
    return values, "\n".join(measure_warnings(outputs, values, *run))


def fewest_returns(loop: Loop, tolerance: float = 1e-6) -> int:
    """After how many returns the orbit first closes."""
    states = loop.return_states[:, loop.problem.kept] / loop.scale
    same = np.abs(states[1:] - states[:1]).max(axis=1) < tolerance
    return int(np.append(same, True).argmax()) + 1


def _at_return(loop: Loop, first: int) -> Point:
    """With the clock at the scenario's start."""
    scenario, wait = loop.guess.scenario, loop.return_times[first]
    if isinstance(loop.problem.map, Strobe):
        point = Point.at_end(leg(scenario, loop.guess.points[0], wait)).loosened(scenario)
    else:
        until = _until(loop, wait)
        point = Point.at_end(leg(scenario, loop.guess.points[0], 2 * loop.period, until=until))
    return replace(point, time=scenario.t_start)


def _from_return(loop: Loop, start: Point) -> Motion:
    scenario, chosen = loop.guess.scenario, loop.problem.map
    if isinstance(chosen, Strobe):
        return leg(scenario, start, chosen.edge * loop.period)
    return leg(scenario, start, 2 * loop.period, until=_until(loop, np.inf))


def _until(loop: Loop, end: float) -> str:
    """The last event of the section up to that time."""
    assert not isinstance(loop.problem.map, Strobe)
    event = loop.problem.map.event
    times = loop.motion.log.time[[name == event for name, _ in loop.motion.sequence()]]
    return f"{event}:{(times <= end).sum()}"


def extremes(loop: Loop) -> Floats:
    """The lowest and the highest value of each state, from samples within every step."""
    found = []
    for own in loop.segments:
        edges = np.unique([*own.pieces.start, own.duration])
        steps = np.linspace(0, len(edges) - 1, 257 + len(edges))
        times = np.append(np.interp(steps, range(len(edges)), edges), edges)
        found.append(own.vectors(own.t_start + times)[:, 0])
    states = np.concatenate(found)
    return np.array([states.min(axis=0), states.max(axis=0)])


def first_harmonic(loop: Loop) -> NDArray[np.complex128]:
    """For each state, c in the part Re(c exp(-i w t)) of it that has the force's frequency w."""
    motion, chosen = loop.motion, loop.problem.map
    if not isinstance(chosen, Strobe):
        return np.full(motion.final.shape[1], np.nan, dtype=complex)
    even = np.linspace(0, motion.duration, 4 * loop.problem.returns + 1)
    edges = np.unique([*motion.pieces.start, *even])
    nodes, weights = np.polynomial.legendre.leggauss(12)
    halves = np.diff(edges)[:, None] / 2
    times = motion.t_start + (edges[:-1, None] + halves * (1 + nodes)).ravel()
    waves = np.exp(2j * np.pi * times / chosen.period(loop.guess.scenario))
    integral = ((halves * weights).ravel() * waves) @ motion.vectors(times)[:, 0]
    return np.asarray(2 * integral / loop.period)
