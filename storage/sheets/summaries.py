"""Rows that sum up the others or stand apart, which only their numbers and shape can show."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from math import hypot
from typing import Any

import numpy as np

from ...core.errors import ScenarioError
from ...core.motion import Floats
from ...core.tables import brief
from .lines import Row, column
from .numerals import Notation, is_missing, is_numeral, last_digit, plain_numbers
from .sheet import Sheet, listed

_NEAR = 20

_FEW = 5
"""Among so few rows, one may be the sum of the others by chance, as in 0, 1, 2, 3."""

_Statistic = Callable[[Any], Any]
_UNLIKE_DATA: list[_Statistic] = [np.sum, np.mean, np.std, partial(np.std, ddof=1)]
"""A sample is unlikely to equal these by chance. It may well equal the largest, or the median."""


def refuse_bare_summary(rows: Sequence[Row], read: Collection[int], separator: str) -> None:
    """Refuse a sum of the columns that are `read`, and after a gap any common statistic of them."""
    if len(rows) <= 3:
        return
    *above, last = rows
    is_set_apart = last.line - above[-1].line > above[1].line - above[0].line
    if (is_set_apart and _agrees(last, above, read, separator, _UNLIKE_DATA)) or (
        len(rows) > _FEW and _is_bare_sum(last, above, read, separator)
    ):
        raise ScenarioError(
            f"line {last.line} may be data or may sum up the rows above it; "
            "remove the row, or if it is data move it up."
        )


def with_doubt_of_summary(sheet: Sheet, numbers: Mapping[str, Floats]) -> Sheet:
    """Judge the last rows of a table of runs, if they are statistics of those above.

    Without the number or name that all others have, they are refused. A name like no other only
    casts doubt, since a design may end in its centre.
    """
    rows = sheet.rows
    unread = [p for p in range(len(sheet.header.cells)) if p not in sheet.places.values()]
    forms = [[*map(_form, column(rows[-2 * _NEAR :], place))] for place in unread]
    for count in range(min(_FEW, len(rows) - 2), 0, -1):
        odd = [own for own in forms if not {*own[:-count]} & {*own[-count:]}]
        lacks = any("" not in own[:-count] and own[-count] == "" for own in odd)
        lacks |= any({*own[:-count]} == {"0"} for own in odd)
        if odd and _is_foot(sheet, numbers, len(rows) - count, is_odd=lacks):
            line = rows[-count].line
            doubt = f"line {line} may be data or may sum up the rows above it; remove the row, or"
            if lacks:
                raise ScenarioError(f"{doubt} if it is data label it as they are.")
            doubts = [*sheet.doubts, f"{doubt} if it is data, as was assumed, move it up."]
            return replace(sheet, doubts=doubts)
    return replace(sheet, doubts=[*sheet.doubts, *islice(_strangers(sheet, unread), 1)])


def _strangers(sheet: Sheet, unread: Sequence[int]) -> Iterator[str]:
    """Doubts of rows that a ``#``, a gap or the end of a series of labels parts from the rest."""
    rows = sheet.rows
    cure = "remove what is no run, or label it as the others are."
    marked = [row for row in rows if row.cells[0].startswith(("#", "%", "//"))]
    if 0 < len(marked) < len(rows):
        lines = listed([row.line for row in marked])
        yield f"took {lines} as data, though {brief(marked[0].cells[0])} may be a comment; {cure}"
    steps = np.diff([sheet.header.line, *(row.line for row in rows)])
    gaps = (np.flatnonzero(steps[1:] > steps.min()) + 1).tolist()
    for place in unread:
        labels = column(rows, place)
        if plain_numbers(labels) is not None:
            continue
        forms = {own: _form(own) + "a" * bool(re.fullmatch("[a-z]", own)) for own in {*labels}}
        shapes = [forms[own] for own in labels]
        series = next((i for i, own in enumerate(shapes) if own != shapes[0]), 0)
        is_series = (
            series > 1 and len({*labels[:series]}) == series and shapes[0] and shapes[series]
        )
        for start in (*gaps[:1], *gaps[-1:], *[series] * bool(is_series)):
            if not {*shapes[:start]} & {*shapes[start:]}:
                yield (
                    f"took {listed([row.line for row in rows[start:]])} as data, though labelled "
                    f"{brief(labels[start])} unlike the rows above; {cure}"
                )


def _form(label: str) -> str:
    """What the labels of one series share, as do 1 and 2, or case A and case B."""
    return "" if is_missing(label) else re.sub(r"\b[A-Za-z]\b", "A", re.sub(r"\d+", "0", label))


def _is_foot(sheet: Sheet, numbers: Mapping[str, Floats], start: int, *, is_odd: bool) -> bool:
    """Whether each number from the row `start` on is a statistic, and one is unlike data.

    Unless the row `is_odd` in its shape, the 3 of 1, 2, 3 goes on in step and is no sum.
    """
    is_telling = False
    for name, values in numbers.items():
        cells, above = sheet.cells(name), values[:start]
        for own, cell in zip(values[start:], cells[start:], strict=True):
            if any(_gives(f, above, cells[:start], own, cell) for f in _UNLIKE_DATA):
                steps = np.diff([*above, own])
                is_telling |= is_odd or not np.allclose(steps, steps[0], atol=0)
            elif own not in (above.min(), above.max(), np.median(above)):
                return False
    return is_telling


def _is_bare_sum(row: Row, above: Sequence[Row], read: Collection[int], separator: str) -> bool:
    """Whether a row sums up several columns, and in one is over twice the rows just above it.

    One column alone may be a list such as 1, 2, 3, 4, 10, and numbers of both signs sum to little.
    """
    near = (*above[-_NEAR:], row)
    columns = [[own.cell(p) for own in near] for p in read if is_numeral(row.cell(p))]
    notation = Notation.of(columns, separator)
    sizes = np.nan_to_num([[abs(notation.value_or_nan(cell)) for cell in own] for own in columns])
    leaps = len(columns) > 1 and bool((sizes[:, -1] / 2 > sizes[:, :-1].max(axis=1)).any())
    return leaps and _agrees(row, above, read, separator, [np.sum])


def _agrees(
    row: Row,
    above: Sequence[Row],
    read: Collection[int],
    separator: str,
    functions: Sequence[_Statistic],
) -> bool:
    """Whether one of the `functions` gives each of a row's numbers, to the digits that it has."""
    columns = {p: [own.cell(p) for own in (*above, row)] for p in read if is_numeral(row.cell(p))}
    notation = Notation.of(list(columns.values()), separator)
    for cells in columns.values():
        *values, own = (notation.value_or_nan(cell) for cell in cells)
        numbers = np.array(values)[~np.isnan(values)]
        if len(numbers) < 2:
            return False
        functions = [f for f in functions if _gives(f, numbers, cells[:-1], own, cells[-1])]
        if not functions:
            return False
    return bool(columns)


def _gives(
    function: _Statistic, numbers: Floats, cells: Sequence[str], own: float, cell: str
) -> bool:
    """Whether a statistic of `numbers`, written as `cells`, is `own` to the digits of `cell`."""
    slack = last_digit(cell) / 2 + len(numbers) * np.spacing(abs(numbers).max())
    return bool(abs(function(numbers) - own) <= slack + _rounding(function, cells))


def _rounding(function: _Statistic, cells: Sequence[str]) -> float:
    """A spreadsheet adds up its numbers in full, and saves them as it shows them."""
    if function is not np.sum:
        return 0.0
    return hypot(*(last_digit(c) for c in cells if re.search(r"[.,]\d", c) and is_numeral(c)))
