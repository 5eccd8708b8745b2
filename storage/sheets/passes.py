"""Signs that the rows of a table are not one series: several passes, channels or states."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...core.motion import Floats
from ...core.tables import brief
from .numerals import is_missing, plain_numbers
from .sheet import Sheet

_Indices = NDArray[np.intp]

_SHORTEST_PASS = 3
"""Shuffled rows turn back about twice as often as once in so many."""

_ROUNDING = 1e-9


def with_doubt_of_order(
    sheet: Sheet, table: Floats, groups: Sequence[_Indices], cure: str
) -> Sheet:
    """Tell where sorting a group of rows by the first column makes another column rougher."""
    for rows in groups:
        for column in table[rows, 1:].T:
            own, y = rows[~np.isnan(column)], column[~np.isnan(column)]
            if (turn := _harmful_turn(table[own, 0], y)) is not None:
                doubt = (
                    f"{brief(sheet.heading(sheet.vocabulary.series))} turns back at line "
                    f"{sheet.rows[own[turn]].line}, and sorting the rows makes a zigzag; "
                    f"if they are several passes {cure}, or else sort them."
                )
                return replace(sheet, doubts=[*sheet.doubts, doubt])
    return sheet


def with_doubt_of_kinds(sheet: Sheet, groups: Sequence[_Indices], cure: str) -> Sheet:
    """Tell of a column that is not read, and parts a group of rows into a few kinds."""
    for heading, cells in _unread_text(sheet):
        for rows in groups:
            if kinds := _kinds([cells[row] for row in rows.tolist()]):
                doubt = (
                    f"took all rows alike, though {heading} marks some as {brief(kinds[0])} and "
                    f"some as {brief(kinds[1])}; {cure}, or remove the column."
                )
                return replace(sheet, doubts=[*sheet.doubts, doubt])
    return sheet


def _harmful_turn(x: Floats, y: Floats) -> int | None:
    """The first row that turns back. Passes that lie close together show only in the slope."""
    moving = np.flatnonzero(np.diff(x))
    turns = moving[1:][np.diff(np.sign(np.diff(x)[moving])) != 0] + 1
    if not len(turns):
        return None
    order = np.argsort(x, kind="stable")
    is_rougher = _is_rougher(y[order], y)
    if _SHORTEST_PASS * len(turns) < len(x):
        is_rougher |= _is_rougher(_slopes(x[order], y[order]), _slopes(x, y))
    return int(turns[0]) if is_rougher else None


def _slopes(x: Floats, y: Floats) -> Floats:
    steps = np.diff(x)
    return np.asarray(np.diff(y)[steps != 0] / steps[steps != 0])


def _is_rougher(values: Floats, others: Floats) -> bool:
    """By their total variation."""
    excess = abs(np.diff(values)).sum() - abs(np.diff(others)).sum()
    return bool(excess > _ROUNDING * abs(values).sum())


def _unread_text(sheet: Sheet) -> Iterator[tuple[str, list[str]]]:
    for place, heading in enumerate(sheet.header.cells):
        if place not in sheet.places.values():
            cells = [row.cells[place] for row in sheet.rows]
            if plain_numbers(cells) is None:
                yield brief(heading) if heading else f"column {place + 1}", cells


def _kinds(cells: Sequence[str]) -> list[str]:
    """The commonest words, if they recur. Dates, numbers and single remarks are no kinds."""
    counts = Counter(cells)
    words = {
        c: n for c, n in counts.most_common() if re.match(r"\W*[^\W\d]", c) and not is_missing(c)
    }
    kinds = [*words, *[""] * ("" in counts)]
    return kinds if len(kinds) > 1 and 2 * len(words) <= sum(words.values()) else []
