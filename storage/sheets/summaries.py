"""A last row that sums up the others without a label, which only its numbers can show."""

import re
from collections.abc import Callable, Collection, Sequence
from functools import partial
from math import hypot
from typing import Any

import numpy as np

from ...core.errors import ScenarioError
from .lines import Row
from .numerals import Notation, is_numeral, last_digit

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
