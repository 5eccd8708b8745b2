"""How fast errors grow at the end of a row, from a short run that starts beside it.

The start of a second solution does not show a late instability, or the chaos that follows a quiet
beginning.
"""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...core.errors import ScenarioError
from ...core.motion import Floats, Motion, Pieces
from ...core.scenario import Scenario
from ...core.settings import Settings
from .difference import GOLDEN
from .instability import is_examined
from .second import AMPLIFIED, Problem

CLOSING = 1 - GOLDEN ** (np.arange(8, 56) / 2)
"""The shares of a span at which a last window may start: one lies close after any earlier time."""

EPSILON = float(np.finfo(float).eps)

PERTURBATION = EPSILON**0.75
"""Of each state's size. It is well above rounding, and needs few steps to be resolved."""


class Window(NamedTuple):
    start: float
    end: float


def can_restart(scenario: Scenario) -> bool:
    """Whether the states at any time are all that a run needs to go on to a known end."""
    if scenario.t_end is None or not is_examined(scenario):
        return False
    kind = scenario.bodies[0].kind
    return len(kind.modes) == 1 and not kind.memory


def last_window(
    row: Scenario, kept: Floats, sizes: Floats, like: Motion, further: float
) -> tuple[Window, bool]:
    """A window `further` times as long as the motion `like`, and whether its growth is a doubt.

    It is if each step adds more than the perturbation itself, or if at the same rate over the whole
    span rounding errors would become `AMPLIFIED`.
    `kept` has the row's states at `CLOSING` of its span, and at its end.
    """
    assert row.t_end is not None
    span = row.t_end - row.t_start
    first = min(int(CLOSING.searchsorted(1 - further * like.duration / span)), len(CLOSING) - 1)
    times, kept = row.t_start + span * np.append(CLOSING[first:], 1), kept[first:]
    # Unequal shares, so that no symmetry between states hides a direction that grows.
    moved = kept[0] + PERTURBATION * sizes * (1 - GOLDEN * np.arange(len(sizes)) % 1 / 2)
    try:
        beside = row.with_values(dict(zip(row.state_keys, moved.tolist(), strict=True)))
        beside = replace(beside, t_start=float(times[0]))
        motion = Problem(beside).solved(limited(row.settings, int(2 * further) * like.steps)).motion
    except ScenarioError:
        return Window(row.t_end, row.t_end), True
    elapsed = (times - times[0])[times - times[0] <= motion.duration]
    window = Window(float(times[0]), float(times[len(elapsed) - 1]))
    if len(elapsed) < 2:
        return window, False
    apart = np.abs(_of_one_body(motion.pieces, len(sizes), elapsed) - kept[: len(elapsed)])
    apart = (apart / np.where(sizes > 0, sizes, np.inf)).max(axis=1)
    early = apart[elapsed <= elapsed[-1] / 2].max(initial=PERTURBATION)
    with np.errstate(all="ignore"):
        # In a regular motion a perturbation grows in proportion to time, and so may double.
        rate = np.log(apart.max() / early / 2) / (elapsed[-1] / 2)
    regular = apart.max() < min((1 + motion.steps) * PERTURBATION, AMPLIFIED)
    return window, not (regular and rate * span < np.log(AMPLIFIED / EPSILON))


@lru_cache(maxsize=64)
def limited(settings: Settings, steps: int) -> Settings:
    """Cached, since checking new settings takes as long as a hundred steps."""
    return replace(settings, max_steps=steps, samples=None)


def states_and_sizes(motion: Motion, elapsed: Floats) -> tuple[Floats, Floats]:
    """The states at a few times, and the largest value of each at the start of any step.

    `Motion.vectors` is made for many times, and has a loop over the powers that a probe cannot pay.
    """
    if len(motion.layout.bodies) == 1:
        width = len(motion.layout.keys)
        starts = motion.pieces.coefficients[motion.pieces.offset + np.arange(width)[:, None]]
        return _of_one_body(motion.pieces, width, elapsed), np.abs(starts).max(axis=1)
    pieces, widths = motion.pieces, np.array([len(names) for names in motion.layout.states])
    keys = pieces.body + 1j * np.abs(pieces.start)  # they sort by body, and then by time
    order = np.argsort(pieces.body, kind="stable")
    keys, bodies, places = keys[order], np.arange(len(widths)), np.arange(widths.max())
    index = order[keys.searchsorted(bodies + 1j * np.abs(elapsed)[:, None], "right") - 1]
    degree = pieces.degree[index][..., None]
    powers = np.arange(degree.max() + 1)
    rows = pieces.offset[index][..., None] + np.minimum(powers, degree) * widths[:, None]
    terms = pieces.coefficients.take(rows[..., None] + places, mode="clip")
    starts = pieces.coefficients.take(pieces.offset[order] + places[:, None], mode="clip")
    with np.errstate(all="ignore"):
        times = (elapsed[:, None] - pieces.start[index])[..., None]
        states = (np.where(powers <= degree, times**powers, 0)[..., None, :] @ terms)[..., 0, :]
    sizes = np.maximum.reduceat(np.abs(starts), keys.searchsorted(bodies), axis=1).T
    exists = places < widths[:, None]
    return states[:, exists], sizes[exists]


def _of_one_body(pieces: Pieces, width: int, elapsed: Floats) -> Floats:
    index = np.abs(pieces.start).searchsorted(np.abs(elapsed), "right") - 1
    degree = pieces.degree[index, None]
    powers = np.minimum(every := np.arange(degree.max() + 1), degree)
    rows = pieces.offset[index, None] + powers * width
    with np.errstate(all="ignore"):
        weights = (elapsed - pieces.start[index])[:, None] ** powers * (every <= degree)
        terms = pieces.coefficients[rows[..., None] + np.arange(width)]
        return np.asarray((weights[:, None] @ terms)[:, 0])
