"""The sequences of events in a batch, and what the model's judge makes of them."""

from collections.abc import Collection, Iterable, Iterator
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...core.motion import Batch, Ints
from ...core.scenario import Judge
from ...storage.shards import Column

Events: TypeAlias = list[tuple[str, tuple[str, ...]]]
"""The name and the bodies of each event of a run."""

_REMEMBERED = 100_000
"""The most sequences whose verdicts are kept from one batch to the next."""


def sequences(batch: Batch, only: Collection[str] = ()) -> tuple[list[Events], Ints]:
    """The distinct sequences of all events, or of `only` some, and which one each run has."""
    distinct, which = _encoded(batch, only)
    return _decoded(batch, distinct), which


class Verdicts:
    """The verdicts that are numbers, with yes as 1. Each distinct sequence is judged once."""

    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._kinds = {
            name: "yes or no" if isinstance(example, bool) else "number"
            for name, example in judge([]).items()
            if isinstance(example, int | float)
        }
        self._judged: dict[tuple[str, ...], dict[bytes, list[float]]] = {}
        """By the labels that the codes refer to, which differ from one process to another."""

    def columns(self, batch: Batch, failed: NDArray[np.bool_]) -> Iterator[Column]:
        """A column for each verdict, which is NaN for the runs that `failed`."""
        distinct, which = _encoded(batch)
        judged = self._judged.setdefault(tuple(batch.labels), {})
        if len(judged) > _REMEMBERED:
            judged = self._judged[tuple(batch.labels)] = {}
        new = [sequence for sequence in distinct if sequence not in judged]
        for sequence, verdicts in zip(new, map(self._judge, _decoded(batch, new)), strict=True):
            judged[sequence] = [verdicts.get(name, np.nan) for name in self._kinds]
        table = np.array([judged[sequence] for sequence in distinct], dtype=float)[which]
        table[failed] = np.nan
        for (name, kind), values in zip(self._kinds.items(), table.T, strict=True):
            yield Column("runs", name, ("run",), values, {"verdict": kind})


def _shape(batch: Batch) -> tuple[int, int, int]:
    """An event's code is its place in a table by label, body, and second body or none."""
    return len(batch.labels), len(batch.layout.bodies) + 1, len(batch.layout.bodies) + 1


def _encoded(batch: Batch, only: Collection[str] = ()) -> tuple[list[bytes], Ints]:
    """Each distinct sequence as the bytes of its events' codes, and which one each run has."""
    _, bodies, _ = _shape(batch)
    first, second = np.where(batch.event_bodies < 0, bodies - 1, batch.event_bodies).T
    codes = ((batch.event_label * bodies + first) * bodies + second).astype(np.int64)
    ends = np.append(0, np.cumsum(batch.event_count))
    if only:
        kept = np.flatnonzero(np.isin(batch.labels, list(only))[batch.event_label])
        codes, ends = codes[kept], np.searchsorted(kept, ends)
    content, numbers = codes.tobytes(), dict[bytes, int]()
    spans = pairwise((ends * codes.itemsize).tolist())
    which = [numbers.setdefault(content[start:end], len(numbers)) for start, end in spans]
    return list(numbers), np.array(which, dtype=np.int64)


def _decoded(batch: Batch, encoded: Collection[bytes]) -> list[Events]:
    codes, which = np.unique(np.frombuffer(b"".join(encoded), np.int64), return_inverse=True)
    names = (*batch.layout.bodies, "")
    distinct: Iterable[tuple[str, tuple[str, ...]]] = (
        (batch.labels[label], tuple(names[body] for body in pair if names[body]))
        for label, *pair in zip(*np.unravel_index(codes, _shape(batch)), strict=True)
    )
    events = np.fromiter(distinct, object)[which].tolist()
    ends = np.cumsum([0, *map(len, encoded)]) // codes.itemsize
    return [events[start:end] for start, end in pairwise(ends.tolist())]
