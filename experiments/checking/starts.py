"""A start for the second solution that is a rounding error away from that of the first.

Two solutions by ``event`` round their constants alike, and their flights too if these are
polynomials. Every solver rounds the iterates of a map alike. Their difference then hides how much
the motion amplifies such errors.
"""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np
import sympy
from numpy.typing import NDArray

from ...core.model import Kind, Model
from ...core.motion import Floats, Motion
from ...core.scenario import Scenario, state_key
from ...solvers.solve import initial_values
from .linearised import is_small
from .sizes import SIX_DIGITS, starts_of

NUDGE = 4 * float(np.finfo(float).eps)
"""A relative change that the next rounding does not undo."""

FOLDINGS = float(np.log(SIX_DIGITS / np.finfo(float).eps))
"""A rounding error matters only in a run that is so many times as long as it takes to grow by e."""


def moved_starts(
    scenario: Scenario, values: Mapping[str, Floats], *, flows: bool = False
) -> dict[str, Floats]:
    """What replaces some of `values`, or of the scenario's own, to move starts by `NUDGE`.

    Those are the starts of the `iterated` states, but for whole numbers, which serve as flags. With
    `flows` they are also those of a small lone body's `flowing` states.
    """
    given, starts = {**scenario.parameters, **scenario.values, **values}, {}
    for kind, state in iterated(scenario.model):
        for body in (body for body in scenario.bodies if body.kind is kind):
            key = state_key(body.name, state)
            own = sympy.Symbol(key) if key in given else sympy.sympify(body.initial.get(state, 0))
            if own.is_number:
                starts[key] = np.asarray(float(own))
            starts |= {
                s.name: np.asarray(given[s.name]) for s in own.free_symbols if s.name in given
            }
    moved = {name: x * (1 - NUDGE * (x % 1 != 0)) for name, x in starts.items()}
    if flows and is_small(scenario):
        columns = starts_of(scenario, values).T
        for key, x, free in zip(scenario.state_keys, columns, flowing(scenario), strict=True):
            if free and x.any() and not np.isnan(x).any():
                starts[key], moved[key] = x, x * (1 - NUDGE)
    return {name: np.where(scenario.valid(name, x), x, starts[name]) for name, x in moved.items()}


def flowing(scenario: Scenario) -> NDArray[np.bool_]:
    """The states that have a rate in some mode."""
    return np.concatenate([_flowing(body.kind) for body in scenario.bodies])


@lru_cache(maxsize=256)
def _flowing(kind: Kind) -> tuple[bool, ...]:
    return tuple(any(m.flow.get(x, 0) != 0 for m in kind.modes.values()) for x in kind.states)


@lru_cache(maxsize=256)
def iterated(model: Model) -> tuple[tuple[Kind, str], ...]:
    """The states that only resets change, each from the last, but for counters and sums."""
    found = []
    for kind in model.kinds:
        modes = kind.modes.values()
        held = {s for s, flows in zip(kind.states, _flowing(kind), strict=True) if not flows}
        resets = (reset for mode in modes for t in mode.transitions for reset in t.reset.items())
        for state, value in resets:
            read = sympy.sympify(value).free_symbols & held if state in held else set()
            if read and (value - state).free_symbols & held:
                found += [(kind, own.name) for own in kind.states if own in read]
    return tuple(dict.fromkeys(found))


def rounded_otherwise(scenario: Scenario, motion: Motion) -> dict[str, float]:
    """Starts of a small lone body, each off in its last bits; a zero in those that it soon has.

    A state that never changes stays exact. So does a whole number until it moves, such as a zero.
    States that are equal or opposite stay so, since a symmetry may be exact.
    """
    keys, pieces = motion.layout.keys, motion.pieces
    if not is_small(scenario) or not len(pieces.start):
        return {}
    given = initial_values(scenario)
    starts = np.array([given[key] for key in keys])
    steps = pieces.coefficients[pieces.offset[:, None] + np.arange(len(keys))]
    way = np.vstack([steps, motion.final[0]])
    moves = (way[1] != starts) | (way != starts).any(axis=0) & (starts % 1 != 0)
    moves &= way[0] == starts  # else the start itself has set it
    # Where guards cut every flight, the first could round a single bit away.
    bits = NUDGE / np.finfo(float).eps if len(motion.log.time) else 1
    moved = starts - bits * np.spacing(starts)
    if (moves & (starts == 0)).any() and motion.samples is None:
        soon = np.abs(np.append(pieces.start[1:2], motion.duration / FOLDINGS)).min()
        reached = motion.vectors([motion.t_start + scenario.sense * soon])[0, 0]
        moved = np.where(starts == 0, bits * np.spacing(reached) * (reached != 0), moved)
    return {key: x for key, x, own in zip(keys, moved.tolist(), moves, strict=True) if own}
