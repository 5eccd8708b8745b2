"""Rows with more or fewer cells than the others, whose numbers may be in other columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from ...core.errors import ScenarioError
from .lines import Row
from .numerals import is_numeral
from .sheet import Sheet

_TYPED_BY_HAND = 4
"""The most characters from the decimal mark on that a person would give to every number."""

_ROWS_OF_A_FORMAT = 20
"""So many numbers of one length show a fixed format."""


def of_one_width(sheet: Sheet, last_line: int) -> Sheet:
    """The sheet with each row as long as its header, less a last one that is cut short."""
    width = len(sheet.header.cells)
    if is_uneven := any(len(row.cells) != width for row in sheet.rows):
        _refuse_shifted_cells(sheet)
        _refuse_uneven_rows(sheet.rows, width)
    if _is_cut_short(sheet) or _ends_within_a_number(sheet, last_line):
        sheet = sheet.keeping([row is not sheet.rows[-1] for row in sheet.rows], "cut short")
    if not is_uneven:
        return sheet
    full = [Row(line, (cells + [""] * width)[:width]) for line, cells in sheet.rows]
    return replace(sheet, rows=full)


def _is_cut_short(sheet: Sheet) -> bool:
    """Whether the file ends in the middle of a row, and so perhaps of a number that is needed."""
    if len(sheet.rows) < 3:
        return False
    *above, last = sheet.rows
    end = len(last.cells)
    if end - 1 != max(sheet.places.values()):
        return False
    return all(is_numeral(row.cell(end)) for row in above)


def _ends_within_a_number(sheet: Sheet, last_line: int) -> bool:
    """Whether the file stops in a number that is shorter than a program wrote all above it."""
    if len(sheet.rows) <= _ROWS_OF_A_FORMAT or sheet.rows[-1].line != last_line:
        return False
    place = len(sheet.rows[-1].cells) - 1
    *above, last = (len(re.sub(r"^[^.,]*", "", row.cell(place))) for row in sheet.rows)
    return place in sheet.places.values() and min(above) == max(above) > max(last, _TYPED_BY_HAND)


def _refuse_shifted_cells(sheet: Sheet) -> None:
    width = len(sheet.header.cells)
    for line, cells in sheet.rows:
        if any(cells[width:]):
            cure = {
                ",": "give each column a heading, or with decimal commas use semicolons",
                "": "with decimal commas, put each number in quotation marks",
            }.get(sheet.separator, "give each column a heading")
            raise ScenarioError(f"line {line} has more cells than the header; {cure}.")
        if sheet.separator == " " and len(cells) < width:
            raise ScenarioError(
                f"line {line} has {len(cells)} cells under {width} headings, and spaces do not "
                "show which belong together; separate them by commas or tabs."
            )


def _refuse_uneven_rows(rows: Sequence[Row], width: int) -> None:
    """Amid full rows, one that lacks a number and its separator does not show which it lacks.

    Rows may end early before a remark, or before a column that is shorter or sparser than others.
    A row that is too long may have pushed half a number into an empty column of remarks.
    """
    lengths = [len(row.cells) for row in rows]
    if len(counts := Counter(lengths)) < 2:
        return
    usual = max(counts, key=lambda length: (counts[length], length))
    if not any(is_numeral(row.cell(width - 1)) for row in rows if len(row.cells) == usual):
        for line, cells in rows:
            if len(cells) > max(usual, width) and is_numeral(cells[width - 1]):
                raise ScenarioError(
                    f"line {line} has {len(cells)} cells where most have {usual}; "
                    "put any number that holds the separator in quotation marks."
                )
    for start, end in pairwise(i for i, length in enumerate(lengths) if length >= usual):
        for row in rows[start + 1 : end]:
            around = zip(rows[start].cells, rows[end].cells, strict=False)
            numeric = [place for place, cells in enumerate(around) if all(map(is_numeral, cells))]
            lacks_one = numeric and not is_numeral(row.cell(numeric[-1]))
            if lacks_one and sum(map(is_numeral, row.cells)) > 1:
                raise ScenarioError(
                    f"line {row.line} has {len(row.cells)} cells where most have {usual}, and does "
                    "not show which is missing; keep the separator of an empty cell."
                )
