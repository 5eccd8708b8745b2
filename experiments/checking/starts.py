"""A start for the second solution that is one rounding error away from that of the first.

Two solutions by ``event`` round their constants alike, and their flights too if these are
polynomials. Their difference then hides how much the motion amplifies such errors.
"""

from collections.abc import Mapping

import numpy as np

from ...core.motion import Floats, Motion
from ...core.scenario import Scenario
from ...solvers.solve import initial_values
from .instability import MOST_STATES
from .maps import NUDGE
from .sizes import SIX_DIGITS, starts_of

FOLDINGS = float(np.log(SIX_DIGITS / np.finfo(float).eps))
"""A rounding error matters only in a run that is so many times as long as it takes to grow by e."""


def rounded_otherwise(scenario: Scenario, motion: Motion) -> dict[str, float]:
    """Starts of a small lone body, each off by its last bit; a zero by the bit that it soon has.

    A state that never changes stays exact. So does a whole number until it moves, such as a zero.
    States that are equal or opposite stay so, since a symmetry may be exact.
    """
    keys, pieces = motion.layout.keys, motion.pieces
    if len(scenario.bodies) > 1 or len(keys) > MOST_STATES or not len(pieces.start):
        return {}
    given = initial_values(scenario)
    starts = np.array([given[key] for key in keys])
    steps = pieces.coefficients[pieces.offset[:, None] + np.arange(len(keys))]
    way = np.vstack([steps, motion.final[0]])
    moves = (way[1] != starts) | (way != starts).any(axis=0) & (starts % 1 != 0)
    moves &= way[0] == starts  # else the start itself has set it
    moved = starts - np.spacing(starts)
    if (moves & (starts == 0)).any() and motion.samples is None:
        soon = np.abs(np.append(pieces.start[1:2], motion.duration / FOLDINGS)).min()
        reached = motion.vectors([motion.t_start + scenario.sense * soon])[0, 0]
        moved = np.where(starts == 0, np.spacing(reached) * (reached != 0), moved)
    return {key: x for key, x, own in zip(keys, moved.tolist(), moves, strict=True) if own}


def last_bits_moved(scenario: Scenario, values: Mapping[str, Floats]) -> dict[str, Floats]:
    """The like for the rows of a batch, whose motions are not known: the starts of what can flow.

    Where guards cut every flight, two solutions from one start may round alike for a long way.
    The change is of several bits, since the first flight could round a single one away.
    """
    kind = scenario.bodies[0].kind
    if len(scenario.bodies) > 1 or len(kind.states) > MOST_STATES:
        return {}
    flowing = {x for mode in kind.modes.values() for x, rate in mode.flow.items() if rate != 0}
    starts = zip(kind.states, scenario.state_keys, starts_of(scenario, values).T, strict=True)
    return {key: x * (1 - 4 * NUDGE) for s, key, x in starts if s in flowing and x.any()}
