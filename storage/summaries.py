"""Rows that sum up the data and are none themselves: totals, and statistics at a table's foot."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from math import nan
from typing import Any

import numpy as np

from ..core.errors import ScenarioError
from ..core.tables import brief
from .lines import Row
from .numerals import Notation, is_missing, is_numeral, last_digit

LONGEST_FOOT = 20

_TOTAL = re.compile(r"(grand\s|sub[\s-]?)?totals?:?|sum:?", re.IGNORECASE)
_TOTAL_OF = re.compile(r"(.*)\s(?:sub-?)?totals?:?", re.IGNORECASE)
_STATISTIC = re.compile(
    r"\W*(totals?|sum|mean|average|avg|median|min(imum)?|max(imum)?|var(iance)?|count|rms|sem?"
    r"|s\.?d|std?\.?\s?(dev|err)?(\.[ps])?|standard (deviation|error))(\svalues?)?\W*",
    re.IGNORECASE,
)

_Statistic = Callable[[Any], Any]
_OF_ALL_ROWS: list[_Statistic] = [np.sum, np.mean, np.std, partial(np.std, ddof=1)]
"""A row of data is unlikely to equal these. It may well equal the largest value, or the median."""

_STATISTICS: list[_Statistic] = [
    *_OF_ALL_ROWS,
    *(np.median, np.min, np.max, np.var, partial(np.var, ddof=1), len),
    lambda values: np.sqrt(np.mean(values**2)),
    lambda values: np.std(values, ddof=1) / np.sqrt(len(values)),
]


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
        marks.append(_is_statistic(row, data, read, separator, is_below_one=marks[-1]))
        if not marks[-1]:
            data.append(row)
    return marks


def _is_statistic(
    row: Row, above: Sequence[Row], read: Collection[int], separator: str, *, is_below_one: bool
) -> bool:
    def agrees(functions: Sequence[_Statistic]) -> bool:
        return _agrees(row, above, read, separator, functions)

    for place, label in _labels(row).items():
        column = [own.cell(place) for own in above]
        if label in column:
            continue
        is_named = bool(_STATISTIC.fullmatch(label))
        if is_named and (place in read or agrees(_STATISTICS)):
            return True
        stands_out = 2 * sum(map(_is_label, column)) < len(column)
        if stands_out and (is_named or is_below_one or (len(above) > 2 and agrees(_OF_ALL_ROWS))):
            raise ScenarioError(
                f"line {row.line}, labelled {brief(label)}, may be data or may sum up the rows "
                "above it; remove the row, or if it is data its label."
            )
    return False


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
        functions = [function for function in functions if abs(function(column) - own) <= slack]
    return bool(columns and functions)


def _number(cell: str, notation: Notation) -> float:
    with suppress(ValueError):  # it is reported when the column is read
        return notation.value(cell)
    return nan


def _labels(row: Row) -> Mapping[int, str]:
    return {place: cell for place, cell in enumerate(row.cells) if _is_label(cell)}


def _is_label(cell: str) -> bool:
    return not (is_missing(cell) or is_numeral(cell))
