"""Which rows of a batch end apart from a second solution. It is quick, and errs to suspicion."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from sympy import sympify

from ...core.model import TIME, Kind
from ...core.motion import Batch, Floats
from ...solvers.batch import solve_many
from ...solvers.registry import EVENT
from ...storage.estimate import ROUNDING, TRUSTED
from .linearised import is_examined
from .regrowth import RESOLVED
from .rows import Rows
from .second import AMPLIFIED, bodies_solved, compiled, is_most_exact, recut, refined
from .sizes import shared, starts_of
from .starts import moved_starts

LAST_PART = 1 / 8
"""Over this share of the run, a state of rest is tested for its stability."""


def suspect_ends(rows: Rows, batch: Batch) -> NDArray[np.bool_]:
    """A state's size is taken from its start and its end, so it is never too large."""
    scenario, settings = rows.scenario, rows.scenario.settings
    finer = compiled(settings)
    if settings.solver == EVENT:
        events = batch.event_count.mean() / bodies_solved(scenario, settings)
        finer = recut(refined(settings), np.abs(batch.t - scenario.t_start).mean(), events)
    exact = is_most_exact(settings)
    moved = moved_starts(scenario, rows.values, flows=exact)
    values = {**rows.values, **{k: np.broadcast_to(x, batch.t.shape) for k, x in moved.items()}}
    own, other = batch.final[:, 0], solve_many(scenario, values, finer).final[:, 0]
    starts = np.zeros(own.shape)
    if len(scenario.bodies) == 1:
        starts += np.nan_to_num(np.abs(starts_of(scenario, rows.values)))
    sizes = shared(np.fmax(np.abs(other), starts), batch.layout)
    errors = np.abs(own - other) - ROUNDING * sizes.max(axis=1, keepdims=True) * (starts == 0)
    agree = (errors <= (AMPLIFIED if exact else TRUSTED / 2) * sizes).all(axis=1)
    alike = (own == other).all(axis=1) & (batch.t == scenario.t_end)
    if alike.any() and is_examined(scenario) and _reads_time(scenario.bodies[0].kind):
        agree[alike] &= ~_rests_unstably(rows.only(np.flatnonzero(alike).tolist()), own[alike])
    return np.asarray(~agree & ~np.isnan(own[:, 0]))


def _rests_unstably(rows: Rows, ends: Floats) -> NDArray[np.bool_]:
    """Whether each end is at rest while a deviation from it doubles. Both solutions stay there."""
    scenario, shifts = rows.scenario, RESOLVED * np.abs(ends)
    assert scenario.t_end is not None
    start = scenario.t_end - LAST_PART * (scenario.t_end - scenario.t_start)
    values = {name: np.tile(own, 2) for name, own in rows.values.items()}
    values |= zip(scenario.state_keys, np.vstack([ends, ends - shifts]).T, strict=True)
    probes = solve_many(replace(scenario, t_start=start), values, compiled(scenario.settings))
    still, moved = np.split(probes.final[:, 0], 2)
    near = np.abs(moved - ends).max(axis=1) <= 2 * shifts.max(axis=1)
    return np.asarray((np.abs(still - ends) <= ROUNDING * np.abs(ends)).all(axis=1) & ~near)


@lru_cache(maxsize=256)
def _reads_time(kind: Kind) -> bool:
    """Otherwise nothing changes while all states rest, so they cannot turn unstable."""
    rates = (rate for mode in kind.modes.values() for rate in mode.flow.values())
    return any(TIME in sympify(rate).free_symbols for rate in rates)
