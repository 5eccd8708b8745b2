"""Which rows of a batch end apart from a second solution. It is quick, and errs to suspicion."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...core.motion import Batch, Floats
from ...solvers.batch import solve_many
from ...solvers.registry import EVENT
from ...storage.estimate import ROUNDING, TRUSTED
from .rows import Rows
from .second import AMPLIFIED, bodies_solved, compiled, is_most_exact, recut, refined
from .sizes import shared, starts_of
from .starts import moved_starts


@dataclass(frozen=True)
class Ends:
    """For each row: whether it is `suspect`, and its largest error beyond `TRUSTED`, or else 0."""

    suspect: NDArray[np.bool_]
    untrusted: Floats


def compared_ends(rows: Rows, batch: Batch, workers: int = 1) -> Ends:
    """A state's size is taken from its start and its end, so it is never too large."""
    scenario, settings = rows.scenario, rows.scenario.settings
    finer = compiled(settings)
    if settings.solver == EVENT:
        events = batch.event_count.mean() / bodies_solved(scenario, settings)
        finer = recut(refined(settings), np.abs(batch.t - scenario.t_start).mean(), events)
    exact = is_most_exact(settings)
    moved = moved_starts(scenario, rows.values, flows=exact)
    values = {**rows.values, **{k: np.broadcast_to(x, batch.t.shape) for k, x in moved.items()}}
    own, other = batch.final[:, 0], solve_many(scenario, values, finer, workers=workers).final[:, 0]
    starts = np.zeros(own.shape)
    if len(scenario.bodies) == 1:
        starts += np.nan_to_num(np.abs(starts_of(scenario, rows.values)))
    sizes = shared(np.fmax(np.abs(other), starts), batch.layout)
    errors = np.abs(own - other) - ROUNDING * sizes.max(axis=1, keepdims=True) * (starts == 0)
    agree = (errors <= (AMPLIFIED if exact else TRUSTED / 2) * sizes).all(axis=1)
    untrusted = np.where(errors > TRUSTED * sizes, errors, 0).max(axis=1)
    return Ends(~agree & ~np.isnan(own[:, 0]), untrusted)
