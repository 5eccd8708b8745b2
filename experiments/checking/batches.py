"""Checking all runs of a batch, as far as its sample has shown the need."""

from collections.abc import Iterator
from dataclasses import replace
from enum import Enum, auto

import numpy as np

from ...core.motion import Batch
from ...solvers.runtime.outcomes import FAILED, INVALID
from ...storage.estimate import TRUSTED
from .ends import compared_ends
from .rows import Row, Rows
from .single import cure

MAX_SAMPLE = 64
"""So many runs stand for the rest of a batch."""


class Checks(Enum):
    """Which runs of a batch are checked as single runs."""

    NONE = auto()
    SUSPECTS = auto()
    """Those that end apart from a second solution."""
    ALL = auto()


def checked_batch(rows: Rows, batch: Batch, checks: Checks, workers: int = 1) -> Batch:
    """The batch with what the `checks` find of each run. One that fails its audit has failed."""
    if checks is Checks.NONE:
        return batch
    solved = np.flatnonzero(~np.isin(batch.status, (FAILED, INVALID))).tolist()
    found: Iterator[tuple[int, Row | None]] = ((row, rows.checked(row)) for row in solved)
    if checks is Checks.SUSPECTS:
        found = _suspects(rows, batch, workers)
    warning, final = batch.warning.copy(), batch.final.copy()
    broken = np.zeros(len(batch.t), dtype=bool)
    for row, result in found:
        if result:
            warning[row] = "\n".join([*warning[row].splitlines(), *result.doubts])
            broken[row] = result.failed
    final[broken] = np.nan
    status = np.where(broken, FAILED, batch.status)
    return replace(batch, warning=warning, status=status, final=final)


def _suspects(rows: Rows, batch: Batch, workers: int) -> Iterator[tuple[int, Row | None]]:
    """The smallest errors come first, since they may be those of states that are zero.

    Once `MAX_SAMPLE` ends in succession have proved doubtful, larger errors are taken as they are.
    """
    ends, confirmed, result = compared_ends(rows, batch, workers), 0, None
    suspects = np.flatnonzero(ends.suspect)
    untrusted = (
        f"the end of the run is not to be trusted: its error is beyond {TRUSTED:.1%} of a state's "
        f"size. {cure(rows.scenario.settings)}"
    )
    for row in suspects[np.argsort(ends.untrusted[suspects], kind="stable")].tolist():
        if result and confirmed == MAX_SAMPLE:
            yield row, replace(result, doubts=(untrusted,))
            continue
        yield row, (result := rows.checked(row))
        doubted = result and result.doubts and not result.failed and ends.untrusted[row]
        confirmed = confirmed + 1 if doubted else 0
