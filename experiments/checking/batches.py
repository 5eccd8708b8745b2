"""Checking all runs of a batch, once its sample has shown the need."""

from dataclasses import dataclass, replace

import numpy as np

from ...core.motion import Batch
from ...solvers.runtime.outcomes import FAILED, INVALID
from .rows import Rows

UNCHECKED = (
    "the run was not checked and may be wrong: a sample of the runs has a doubt, and checking all "
    "would take long. solver.check = true does so."
)


@dataclass(frozen=True)
class Checks:
    """All runs are checked as single runs, or `only` these, while the others warn of that."""

    only: tuple[int, ...] | None = None


def checked_batch(rows: Rows, batch: Batch, checks: Checks | None, start: int = 0) -> Batch:
    """The batch with what the `checks` find of each run. One that fails its audit has failed.

    Its first row has the number `start`.
    """
    if checks is None:
        return batch
    chosen = ~np.isin(batch.status, (FAILED, INVALID))
    warning, final = batch.warning.copy(), batch.final.copy()
    if checks.only is not None:
        left = chosen & ~np.isin(start + np.arange(len(chosen)), checks.only)
        warning[left] = [f"{own}\n{UNCHECKED}" if own else UNCHECKED for own in warning[left]]
        chosen &= ~left
    broken = np.zeros(len(batch.t), dtype=bool)
    for row in np.flatnonzero(chosen).tolist():
        if result := rows.checked(row):
            warning[row] = "\n".join([*warning[row].splitlines(), *result.doubts])
            broken[row] = result.failed
    final[broken] = np.nan
    status = np.where(broken, FAILED, batch.status)
    return replace(batch, warning=warning, status=status, final=final)
