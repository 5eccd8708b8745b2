"""Rows that sum up the data and are none themselves: totals, and statistics at a table's foot."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from math import hypot, nan
from typing import Any

import numpy as np

from ..core.errors import ScenarioError
from ..core.tables import brief
from .lines import Row
from .numerals import Notation, is_missing, is_numeral, last_digit

LONGEST_FOOT = 20

_FEW = 5
"""Among so few rows, one may be the sum of the others by chance, as in 0, 1, 2, 3."""

_TOTAL = re.compile(r"(grand\s|sub[\s-]?)?totals?:?|sum:?", re.IGNORECASE)
_TOTAL_OF = re.compile(r"(.*)\s(?:sub-?)?totals?:?", re.IGNORECASE)

_Statistic = Callable[[Any], Any]
_DEVIATIONS: list[_Statistic] = [np.std, partial(np.std, ddof=1)]
_STATISTICS: dict[str, list[_Statistic]] = {
    r"totals?|sum": [np.sum],
    r"mean|average|avg": [np.mean],
    r"median": [np.median],
    r"min(imum)?": [np.min],
    r"max(imum)?": [np.max],
    r"count": [len],
    r"rms": [lambda values: np.sqrt(np.mean(values**2))],
    r"var(iance)?": [np.var, partial(np.var, ddof=1)],
    r"s\.?d|std?\.?\s?(dev)?(\.[ps])?|standard deviation": _DEVIATIONS,
    r"sem|std\.?\s?err|standard error": [lambda own: np.std(own, ddof=1) / np.sqrt(len(own))],
}
_UNLIKE_DATA: list[_Statistic] = [np.sum, np.mean, *_DEVIATIONS]
"""A sample is unlikely to equal these by chance. It may well equal the largest, or the median."""

_CASES = [np.mean, np.median, np.min, np.max]
"""A table of cases may have these among them, as in low, high and mean."""


def totals(rows: Sequence[Row]) -> Iterator[bool]:
    """Whether each row is headed Total, or as ``2 Total`` with the label of the row above.

    Consecutive rows with one label are data that happens to be called so.
    """
    labels = ["", *(next(filter(None, row.cells)) for row in rows), ""]
    for before, label, after in zip(labels, labels[1:], labels[2:], strict=False):
        group = _TOTAL_OF.fullmatch(label)
        is_total = _TOTAL.fullmatch(label) or (group and group[1].strip() == before)
        yield bool(is_total) and label not in (before, after)


def statistics(rows: Sequence[Row], read: Collection[int], separator: str) -> list[bool]:
    """Whether each row is a statistic at the foot, of the columns that are `read`.

    A remark such as "mean" may also name a case, or a sample. So the numbers must agree with it,
    and a row of which only the label or only the numbers suggest a statistic is refused.
    """
    start = len(rows)
    while start > max(1, len(rows) - LONGEST_FOOT) and _labels(rows[start - 1]):
        start -= 1
    data, marks = list(rows[:start]), [False] * start
    for row in rows[start:]:
        agrees = partial(_agrees, row, data, read, separator)
        marks.append(_is_statistic(row, rows, read, agrees, is_below_one=marks[-1]))
        if not marks[-1]:
            data.append(row)
    is_set_apart = len(data) > 3 and data[-1].line - data[-2].line > data[1].line - data[0].line
    if is_set_apart and _agrees(data[-1], data[:-1], read, separator, _UNLIKE_DATA):
        raise _doubt(data[-1], "the gap above it")
    if len(data) > _FEW and _is_bare_sum(data[-1], data[:-1], read, separator):
        raise ScenarioError(
            f"line {data[-1].line} is the sum of the rows above it; "
            "remove the row, or if it is data move it up."
        )
    return marks


def _is_bare_sum(row: Row, above: Sequence[Row], read: Collection[int], separator: str) -> bool:
    """Whether a row sums up several columns, and in one is over twice the rows just above it.

    One column alone may be a list such as 1, 2, 3, 4, 10, and numbers of both signs sum to little.
    """
    near = (*above[-LONGEST_FOOT:], row)
    columns = [[own.cell(p) for own in near] for p in read if is_numeral(row.cell(p))]
    notation = Notation.of(columns, separator)
    sizes = np.nan_to_num([[abs(_number(cell, notation)) for cell in own] for own in columns])
    leaps = len(columns) > 1 and bool((sizes[:, -1] / 2 > sizes[:, :-1].max(axis=1)).any())
    return leaps and _agrees(row, above, read, separator, [np.sum])


def _is_statistic(
    row: Row,
    rows: Sequence[Row],
    read: Collection[int],
    agrees: Callable[[Sequence[_Statistic]], bool],
    *,
    is_below_one: bool,
) -> bool:
    for place, label in _labels(row).items():
        if sum(own.cell(place) == label for own in rows) > 1:
            continue
        above = [own.cell(place) for own in rows if own.line < row.line]
        named = _named(label)
        if named and place in read:
            return True
        stands_out = 2 * sum(map(_is_label, above)) < len(above)
        is_right = bool(named) and agrees(named)
        if is_right and (stands_out or is_below_one or named[0] not in _CASES):
            return True
        is_suspect = stands_out and (  # first, as `agrees` reads every row
            named or is_below_one or (len(above) > 2 and agrees(_UNLIKE_DATA))
        )
        if is_right or is_suspect:
            raise _doubt(row, f"its label {brief(label)}")
    return False


def _named(label: str) -> list[_Statistic]:
    """The statistics that a label may stand for."""
    for name, functions in _STATISTICS.items():
        if re.fullmatch(rf"\W*({name})(\svalues?)?\W*", label, re.IGNORECASE):
            return functions
    return []


def _doubt(row: Row, cause: str) -> ScenarioError:
    return ScenarioError(
        f"line {row.line} may be data or may sum up the rows above it; "
        f"remove the row, or if it is data {cause}."
    )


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
        *values, own = (_number(cell, notation) for cell in cells)
        column = np.array(values)[~np.isnan(values)]
        if len(column) < 2:
            return False
        slack = last_digit(cells[-1]) / 2 + len(column) * np.spacing(abs(column).max())
        functions = [
            function
            for function in functions
            if abs(function(column) - own) <= slack + _rounding(function, cells[:-1])
        ]
        if not functions:
            return False
    return bool(columns)


def _rounding(function: _Statistic, cells: Sequence[str]) -> float:
    """A spreadsheet adds up its numbers in full, and saves them as it shows them."""
    if function is not np.sum:
        return 0.0
    return hypot(*(last_digit(c) for c in cells if re.search(r"[.,]\d", c) and is_numeral(c)))


def _number(cell: str, notation: Notation) -> float:
    with suppress(ValueError):  # it is reported when the column is read
        return notation.value(cell)
    return nan


def _labels(row: Row) -> Mapping[int, str]:
    return {place: cell for place, cell in enumerate(row.cells) if _is_label(cell)}


def _is_label(cell: str) -> bool:
    return not (is_missing(cell) or is_numeral(cell))
