"""The rows of a batch that are checked first, to learn what all of them need.

They are checked as single runs, as many as `SHARE` of the work pays for, as a rule at least one.
The ends of further rows are compared with a second solution, and the suspects checked likewise.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, islice

import numpy as np

from ...core.motion import Batch, Ints
from ...core.scenario import Scenario
from ...solvers.batch import solve_many
from ...storage.estimate import omissions
from ..outputs import Output
from .batches import Checks
from .difference import GOLDEN
from .ends import suspect_ends
from .rows import Columns, Row, Rows
from .work import Work

SHARE = 0.03
"""Of a batch's work, what its sample may take."""

LEAST = 50_000
"""The work that any sample may take, since no user notices it."""

LEAST_OF_MANY = 10_000
"""The same for a batch of more than `FEW_ROWS`, which a search may ask for again and again."""

FEW_ROWS = 10
"""So many rows are solved twice to their ends, whatever that costs."""

MAX_SAMPLE = 64
"""So many runs stand for the rest of a batch."""

PATIENCE, DEARER = 10_000_000, 5
"""After a doubt, checking all rows may take this work, or so many times that of the batch."""

SEARCHED = 4096
"""The edges of the ranges are looked for among so many rows."""


@dataclass(frozen=True)
class Sample:
    """How many rows were checked in `full`, how many more at their `ends`, and what all need.

    `unchecked` is what the audit left out of the first row.
    """

    full: int = 0
    ends: int = 0
    needed: Checks | None = None
    unchecked: tuple[str, ...] = ()

    def statement(self, count: int) -> str:
        """For the result of a batch of `count` rows."""
        text = f"{self.full:,} of {count:,} runs in full" if self.full or self.ends else "no run"
        if self.needed == Checks() or self.full == count:
            text = "all runs"
        elif self.ends:
            text += f"; {self.ends:,} more for the error at the end"
        return ". ".join([text, *omissions(self.unchecked)])


def sample_of(
    scenario: Scenario,
    count: int,
    pick: Callable[[Ints], Columns],
    batch: Batch | None = None,
    outputs: Sequence[Output] = (),
    after: float | None = None,
) -> Sample:
    """`pick` gives the values of some of the rows. `batch` has their results, if there are any."""
    if scenario.settings.check is not None:
        return Sample(needed=Checks() if scenario.settings.check else None)
    numbers, values = _candidates(count, pick, batch)
    if not len(numbers):
        return Sample()
    rows, order = Rows(scenario, values, outputs, after), _outermost_first(values, len(numbers))
    least = LEAST_OF_MANY if batch and count > FEW_ROWS else LEAST
    found, more = _within_budget(rows, order, count, least)
    places = [] if _doubted(found) else [*islice(order, max(more, FEW_ROWS - len(found)))]
    if places:
        chosen, own = rows.only(places), numbers[places]
        solved = _ends_of(batch, own) if batch else solve_many(scenario, chosen.values)
        for place in compress(places, suspect_ends(chosen, solved)):
            if not _doubted(found) and (row := rows.checked(place)):
                found[place] = row
    unchecked = next((row.unchecked for row in found.values()), ())
    if not _doubted(found):
        return Sample(len(found), len({*places} - {*found}), None, unchecked)
    only = None if _all_are_due(rows, [*found.values()], count) else numbers[[*found]].tolist()
    return Sample(len(found), 0, Checks(only and tuple(only)), unchecked)


def _all_are_due(rows: Rows, sample: Sequence[Row], count: int) -> bool:
    """Whether all rows are checked after a doubt: if that is affordable, or an audit has failed."""
    if count <= MAX_SAMPLE or any(row.failed for row in sample):
        return True
    work = Work.of(rows.scenario)
    run = sum(work.of_run(row.motion) for row in sample) / len(sample)
    return work.of_checks(run, len(rows.outputs)) <= max(PATIENCE / count, DEARER * run)


def _within_budget(
    rows: Rows, order: Iterator[int], count: int, least: float
) -> tuple[dict[int, Row], int]:
    """The first rows in `order`, checked until a doubt; and how many ends the rest pays for."""
    found, work, spent, left, run = dict[int, Row](), Work.of(rows.scenario), 0.0, 0.0, 1.0
    if work.of_checks(0, 0) > LEAST and work.of_checks(1, 0) - work.of_checks(0, 0) > SHARE * count:
        return found, 0  # with so many contacts, one audit costs more than the share of all rows
    for place in order:
        if not (row := rows.checked(place)):
            continue
        found[place], run = row, work.of_run(row.motion)
        spent += (one := work.of_checks(run, len(rows.outputs)))
        # Ends are cheaper, so those of more rows get half of a large batch's share.
        left = SHARE * count * run - spent
        if row.doubts or spent + one > max(SHARE * count * run / 2, least):
            break
    return found, max(int(left / (2 * run)), 0)


def _doubted(found: dict[int, Row]) -> bool:
    return any(row.doubts for row in found.values())


def _ends_of(batch: Batch, rows: Ints) -> Batch:
    """With only these rows in what `suspect_ends` reads."""
    ends, events = batch.final[rows], batch.event_count[rows]
    return replace(batch, t=batch.t[rows], final=ends, event_count=events)


def _candidates(
    count: int, pick: Callable[[Ints], Columns], batch: Batch | None
) -> tuple[Ints, Columns]:
    """Rows that have not failed, and their values: spread evenly, or with a column's extremes."""
    rows = np.flatnonzero(~np.isnan(batch.final[:, 0, 0])) if batch else None
    count = count if rows is None else len(rows)
    searched = np.arange(min(count, SEARCHED))
    if count > SEARCHED:
        searched = np.union1d((count * (GOLDEN * searched % 1)).astype(np.int64), [count - 1])
    rows = searched if rows is None else rows[searched]
    values = pick(rows) if count else {}
    if len(rows) <= MAX_SAMPLE:
        return rows, values
    even = (len(rows) * (GOLDEN * np.arange(MAX_SAMPLE) % 1)).astype(np.int64).tolist()
    extremes = [int(place) for own in values.values() for place in (own.argmin(), own.argmax())]
    places = list(dict.fromkeys([*even, len(rows) - 1, *extremes[:MAX_SAMPLE]]))
    return rows[places], {name: own[places] for name, own in values.items()}


def _outermost_first(values: Columns, count: int) -> Iterator[int]:
    """Rows in the order that covers the ranges soonest, each the furthest from those before.

    The first is the furthest from the middle, since motion changes its kind towards the edges.
    """
    if count <= 2:
        yield from range(count)
        return
    table = np.nan_to_num(np.reshape([*values.values()], (-1, count)))
    table /= np.abs(table).max(axis=1, keepdims=True) + np.finfo(float).tiny
    table -= table.mean(axis=1, keepdims=True)
    table /= np.maximum(np.ptp(table, axis=1, keepdims=True), np.finfo(float).eps)
    place, nearest = int((table**2).sum(axis=0).argmax()), np.full(count, np.inf)
    for _ in range(count - 1):
        yield place
        nearest = np.minimum(nearest, ((table - table[:, [place]]) ** 2).sum(axis=0))
        nearest[place] = -1
        place = int(nearest.argmax())
    yield place
