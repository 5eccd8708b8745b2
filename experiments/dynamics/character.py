"""The character of an orbit, in events and multipliers, and the bifurcations that change it."""

from collections import Counter
from typing import Any

import numpy as np

from ...core.motion import Floats, Motion
from ...core.scenario import Scenario
from .frames import PEAK
from .loop import Loop, Problem
from .returns import Section
from .shooting import GROWTH

_HOLDS = ("_hold", "_stick", "_stop")
"""The events at which a contact begins to hold something."""

_SWITCHES, _SLIDES = "switch at ", "slide at "
"""How the events begin at which a flow takes one side of a switch, or starts to slide along it."""

INSTANT = 1e-9
"""Of a period."""


def border_kind(here: Loop, after: Counter[str], beyond: Loop | None) -> str:
    """Sliding or grazing, by the events `after` a border and any orbit `beyond` it."""
    scenario = here.guess.scenario
    changed = (after - events_of(here)) + (events_of(here) - after)
    hits = any(name.endswith("_hit") for name in changed)
    slid = {_surface(name) for name in after + events_of(here) if name.startswith(_SLIDES)}
    holds = any(name.endswith(_HOLDS) or _surface(name) in slid for name in changed)
    holds |= not _stickings(scenario).isdisjoint(changed)
    collapses = beyond is not None and _ranks_differ(here, beyond)
    return "sliding" if (holds or collapses) and not hits else "grazing"


def smooth_kind(loop: Loop, turns: bool) -> str:
    """By the multiplier that is crossing the unit circle."""
    multipliers = loop.spectrum[0]
    crossing = multipliers[np.abs(np.abs(multipliers) - 1 - loop.margin).argmin()]
    if abs(crossing.imag) > 1e-3:
        return "torus"
    if crossing.real < 0:
        return "period-doubling"
    return "fold" if turns else "branch-point"


def excesses(loop: Loop) -> Floats:
    """How far each multiplier is outside the unit circle, from 1 down to -1."""
    sizes = -np.sort(-np.abs(loop.spectrum[0]))
    return np.asarray((sizes - 1) / (sizes + 1))


def clearances_of(loop: Loop) -> Floats:
    """Numbers of which one nears zero before a multiplier crosses the circle; 0 if in doubt.

    With light damping, multipliers keep their size until two of them meet.
    """
    multipliers = loop.spectrum[0]
    products = np.outer(multipliers, multipliers)[np.triu_indices(len(multipliers))]
    gaps = np.sort(np.abs(products - 1) / (np.abs(products) + 1))
    clearances = np.append(excesses(loop), gaps)
    return np.where(np.abs(clearances) > np.sqrt(loop.margin), clearances, 0)


def character(loop: Loop) -> tuple[Any, ...]:
    """What only a bifurcation changes. Two real multipliers that meet change no parity."""
    outside = loop.spectrum[0][np.abs(loop.spectrum[0]) > 1 + loop.margin]
    return events_of(loop), len(outside), int((outside.real[outside.imag == 0] > 0).sum()) % 2


def events_of(loop: Loop) -> Counter[str]:
    """How often each event happens in one period."""
    return counted_events(loop.motion, loop.problem)


def counted_events(motion: Motion, problem: Problem) -> Counter[str]:
    """How often each event happens, apart from what rounding decides.

    Impacts that accumulate count once. Of a switch's changes at one instant, only the last counts.
    """
    duration, names = motion.duration, list[str]()
    latest: dict[str, tuple[float, int]] = {}
    for time, (name, _) in zip(motion.log.time.tolist(), motion.sequence(), strict=True):
        if not INSTANT * duration < time < duration:
            continue
        if name == "zeno" or name.endswith("_hold"):
            while len(names) > 1 and names[-1] == names[-2]:
                names.pop()
        if surface := _surface(name):
            before, place = latest.get(surface, (-np.inf, 0))
            if time - before < INSTANT * duration:
                names[place] = name
                continue
            latest[surface] = time, len(names)
        names.append(name)
    counts = Counter(names)
    if (
        problem.marked is not None
        and isinstance(problem.map, Section)
        and problem.map.event.endswith(PEAK)
    ):
        del counts[problem.map.event]
    return counts


def _surface(event: str) -> str:
    """The switch at which an event happens, if it is at one."""
    return event.partition(" at ")[2] if event.startswith((_SWITCHES, _SLIDES)) else ""


def _stickings(scenario: Scenario) -> set[str]:
    """The transitions to a mode that holds a state still which the mode before it moves."""
    return {
        transition.name
        for kind in scenario.model.kinds
        for mode in kind.modes.values()
        for transition in mode.transitions
        if transition.to in dict(kind.modes)
        and any(
            rate != 0 and kind.modes[transition.to].flow.get(state, 0) == 0
            for state, rate in mode.flow.items()
        )
    }


def _ranks_differ(first: Loop, second: Loop) -> bool:
    """Of the monodromy matrices; False if one is too large to tell, as at a grazing."""
    matrices = np.array([first.monodromy, second.monodromy])
    ranks = np.linalg.matrix_rank(matrices, rtol=1e-11)
    return bool(ranks[0] != ranks[1] and np.abs(matrices).max() < GROWTH)
