"""Recorded tracks: a table of times and measured states."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.errors import ScenarioError, blame
from ..core.motion import Floats
from ..core.tables import brief
from .sheets.clocks import refuse_compact_clock, refuse_ticks
from .sheets.factors import refuse_unnamed_factors
from .sheets.headings import Vocabulary
from .sheets.passes import with_doubt_of_kinds, with_doubt_of_order
from .sheets.reading import Source, place_of, read_sheet
from .sheets.sheet import Sheet
from .warnings import warn

_ROLES = {
    **dict.fromkeys(("t", "time", "timestamp"), "t"),
    **dict.fromkeys(("shot", "shotid", "run", "trial", "recording"), "shot"),
    **dict.fromkeys(("ball", "body"), "body"),
}
_NAME = re.compile(r"[^\x00-\x1f\x7f-\x9f]{1,200}")


@dataclass(frozen=True)
class Recording:
    """The samples of one shot or trial, in order of time.

    Attributes
    ----------
    bodies
        For each sample the body's name, or ``""`` if the table has no such column.
    values
        Each measured quantity, in the model's unit; NaN where the cell is empty.
    """

    name: str
    times: Floats
    bodies: NDArray[np.str_]
    values: Mapping[str, Floats]


def read_tracks(
    source: Source, quantities: Mapping[str, str], time_unit: str = "", *, dates: bool = False
) -> list[Recording]:
    """The recordings in a CSV file, or in columns by name such as a `pandas.DataFrame`.

    `quantities` gives the unit of each quantity to look for; other columns are left out.
    Times are converted to `time_unit`, or else to seconds. `dates` count from the earliest.
    """
    place = place_of(source, "tracks")
    units = {"t": time_unit or "s", "shot": "", "body": "", **quantities}
    vocabulary = Vocabulary(
        units, _ROLES, "convert", series="t", labels=("shot", "body"), dates=dates
    )
    cure = f"head the columns t and the states, such as {', '.join(list(quantities)[:6])}."
    with blame(place):
        sheet = read_sheet(source, vocabulary)
        if "t" not in sheet.places:
            raise ScenarioError(f"no header names a column of times; {cure}")
        if not (measured := [name for name in quantities if name in sheet.places]):
            raise ScenarioError(f"the header is {brief(', '.join(sheet.header.cells))}; {cure}")
        return _recordings(sheet, measured, place)


def as_columns(recordings: Sequence[Recording]) -> dict[str, list[Any]]:
    """The columns from which `read_tracks` gives these recordings again."""
    columns = {
        "shot": [r.name for r in recordings for _ in r.times],
        "t": np.concatenate([r.times for r in recordings]).tolist(),
    }
    if recordings[0].bodies[0]:
        columns["body"] = np.concatenate([r.bodies for r in recordings]).tolist()
    for name in recordings[0].values:
        columns[name] = np.concatenate([r.values[name] for r in recordings]).tolist()
    return columns


def _recordings(sheet: Sheet, measured: Sequence[str], place: str) -> list[Recording]:
    numbers = sheet.numbers(["t", *measured])
    table = np.column_stack(list(sheet.in_wanted_units(numbers).values()))
    kept = ~np.isnan(table[:, 0]) & ~np.isnan(table[:, 1:]).all(axis=1)
    if not kept.any():
        raise ScenarioError("there are no samples below the header; add rows of numbers.")
    sheet, table = sheet.keeping(kept, "without a time or a value"), table[kept]
    refuse_unnamed_factors(sheet.rows, numbers["t"][kept])
    sheet.doubt_fill_values(place, {name: own[kept] for name, own in numbers.items()})
    refuse_compact_clock(sheet, "t", table[:, 0])
    refuse_ticks(sheet, table[:, 0])
    sheet.account_for_units(place, {name: sheet.vocabulary.units[name] for name in numbers})
    shots, bodies = _labels(sheet, "shot", Path(place).stem), _labels(sheet, "body", "")
    order = np.lexsort((*table.T[:0:-1], bodies, table[:, 0], shots))
    # A row that is repeated exactly is one sample.
    same = (table[order[1:]] == table[order[:-1]]).all(axis=1)
    same &= (shots[order[1:]] == shots[order[:-1]]) & (bodies[order[1:]] == bodies[order[:-1]])
    order = order[np.append(True, ~same)]
    single = np.isin(np.arange(len(table)), order)
    groups = _groups(np.flatnonzero(single), shots, bodies)
    sheet = with_doubt_of_kinds(sheet, groups, "keep one kind, head it trial or body")
    if (row := _restart(table[:, 0], groups)) is not None:
        again = f"the time starts again at line {sheet.rows[row].line}"
        cure = "if they are several, name each in a column headed trial"
        warn(place, [f"{again}, and the rows are taken as one recording; {cure}."])
    elif (row := _clash(table[order], shots[order], bodies[order])) is not None:
        twice = f"line {sheet.rows[order[row]].line} and others repeat a time with other values"
        warn(place, [f"{twice}; if they are of several trials or bodies, head a column so."])
    else:
        sheet = with_doubt_of_order(sheet, table, groups, "name each in a column headed trial")
    sheet.keeping(single, "repeating another").account_for_rows(place)
    recordings = [
        Recording(
            name=str(shots[own[0]]),
            times=table[own, 0],
            bodies=bodies[own],
            values=dict(zip(measured, table[own, 1:].T, strict=True)),
        )
        for own in np.split(order, np.unique(shots[order], return_index=True)[1][1:])
    ]
    return sorted(recordings, key=lambda recording: _natural(recording.name))


def _groups(
    rows: NDArray[np.intp], shots: NDArray[np.str_], bodies: NDArray[np.str_]
) -> list[NDArray[np.intp]]:
    """The `rows` of each body in each shot, in the order of the table."""
    rows = rows[np.lexsort((bodies[rows], shots[rows]))]
    shots, bodies = shots[rows], bodies[rows]
    other = (shots[1:] != shots[:-1]) | (bodies[1:] != bodies[:-1])
    return np.split(rows, np.flatnonzero(other) + 1)


def _restart(t: Floats, groups: Sequence[NDArray[np.intp]]) -> int | None:
    """The row at which a body's times, rising before and after, go back into their own span."""
    for own in groups:
        parts = np.split(own, np.flatnonzero(np.diff(t[own]) < 0) + 1)
        if min(map(len, parts)) > 2:  # shuffled rows rise for no longer
            for before, after in pairwise(parts):
                if t[after[-2]] > t[before[0]] and t[after[1]] < t[before[-1]]:
                    return int(after[0])
    return None


def _clash(table: Floats, shots: NDArray[np.str_], bodies: NDArray[np.str_]) -> int | None:
    """Of sorted rows, one that measures again what the row before did, if most times have one."""
    again = (table[1:, 0] == table[:-1, 0]) & (shots[1:] == shots[:-1])
    again &= (bodies[1:] == bodies[:-1]) & np.isfinite(table[1:, 1:] + table[:-1, 1:]).any(axis=1)
    return int(again.argmax()) + 1 if 3 * again.sum() > len(table) else None


def _labels(sheet: Sheet, column: str, default: str) -> NDArray[np.str_]:
    """The names in a column. Variants such as ``Red.`` and ``red`` take the commonest spelling."""
    if column not in sheet.places:
        return np.full(len(sheet.rows), default)
    cells = sheet.cells(column)
    for row, cell in enumerate(cells):
        if not _NAME.fullmatch(cell):
            raise sheet.fault(row, column, "give a name of up to 200 visible letters in every row")
    names, index, counts = np.unique(cells, return_inverse=True, return_counts=True)
    keys = np.array([unicodedata.normalize("NFKC", name).casefold().rstrip(".") for name in names])
    spelling = {keys[n]: names[n] for n in np.argsort(counts, kind="stable")}
    return np.array([spelling[key] for key in keys])[index]


def _natural(name: str) -> list[Any]:
    """Sorts shot 2 before shot 10."""
    return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"(\d+)", name))]
