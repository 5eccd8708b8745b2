"""Rows with a label where the others have none.

Such a row is left out, refused or reported, unless its time or its x shows it to be a sample.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...core.errors import ScenarioError
from ...core.motion import Floats
from ...core.tables import brief
from .lines import Row, column
from .numerals import Notation, is_missing, is_numeral, plain_numbers
from .sheet import Sheet, listed

_TOTAL = re.compile(r"(grand\s|sub[\s-]?)?totals?:?|sum:?", re.IGNORECASE)
_TOTAL_OF = re.compile(r"(.*)\s(?:sub-?)?totals?:?", re.IGNORECASE)
_STATISTIC = re.compile(
    r"\W*(?:(?P<case>mean|average|avg|median|min(imum)?|max(imum)?)|totals?|sum|count|rms"
    r"|var(iance)?|s\.?d|std?\.?\s?(dev|err)?(\.[ps])?|sem|standard (deviation|error))"
    r"(\svalues?)?\W*",
    re.IGNORECASE,
)
"""Some of these may also name a case, as in low, high and mean."""

_SAMPLE = 1000
"""The most rows that are looked at to tell what a column holds."""

_NEAR = 20
"""The rows at either end that show the step of a series, or may be its statistics."""


def without_labelled_rows(sheet: Sheet) -> Sheet:
    """The sheet less its totals and the statistics at its foot, and with its doubts of the rest."""
    has_labels = plain_numbers(column(sheet.rows, 0)) is None
    kept = [not total for total in _totals(sheet.rows)] if has_labels else [True] * len(sheet.rows)
    sheet = sheet.keeping(kept, "headed as a total")
    rows, start, series = sheet.rows, _start_of_statistics(sheet), _series(sheet)
    if start < len(rows) and (start == 1 or _is_in_step(series[: start + 1], start)):
        raise _doubt(rows[start], _statistic(rows[start]))
    sheet = sheet.keeping(np.arange(len(rows)) < start, "with a statistic of those above")
    return replace(sheet, doubts=[*sheet.doubts, *_doubts(sheet, series[:start])])


def _doubts(sheet: Sheet, series: Floats) -> Iterator[str]:
    """Remarks on a whole series stand in its first or last row, so those are refused."""
    rows = sheet.rows
    odd = {
        index: place
        for index, place in _odd_labels(sheet).items()
        # A row without numbers is left out or refused when the columns are read.
        if any(is_numeral(rows[index].cell(read)) for read in sheet.places.values())
        and not _is_in_step(series, index)
    }
    for index in sorted(odd.keys() & {0, len(rows) - 1}) if len(series) > 2 else ():
        label = rows[index].cells[odd[index]]
        if odd[index] not in sheet.places.values() and _count(rows, label) == 1:
            raise _doubt(rows[index], label)
    steps = np.diff(series)
    if odd:
        label = rows[min(odd)].cells[odd[min(odd)]]
        yield (
            f"took {listed([rows[index].line for index in sorted(odd)])} as data, though labelled "
            f"{brief(label)} unlike the others; remove the row, or if it is data its label."
        )
    elif len(steps) > 2 and (steps[:-1] * steps[-1] < 0).all() and _has_value(sheet, rows[-1]):
        yield (
            f"took line {rows[-1].line} as data, though it alone is out of order; "
            "remove the row, or if it is data move it to its place."
        )


def _has_value(sheet: Sheet, row: Row) -> bool:
    """Whether a row has a number beside its time or its x."""
    others = sheet.places.keys() - {sheet.vocabulary.series, *sheet.vocabulary.labels}
    return any(is_numeral(row.cell(sheet.places[name])) for name in others)


def _count(rows: Sequence[Row], label: str) -> int:
    return sum(label in row.cells for row in rows)


def _totals(rows: Sequence[Row]) -> Iterator[bool]:
    """Whether each row is headed Total, or as ``2 Total`` with the label of the row above.

    Consecutive rows with one label are data that happens to be called so.
    """
    labels = ["", *(next(filter(None, row.cells)) for row in rows), ""]
    for before, label, after in zip(labels, labels[1:], labels[2:], strict=False):
        group = _TOTAL_OF.fullmatch(label)
        is_total = _TOTAL.fullmatch(label) or (group and group[1].strip() == before)
        yield bool(is_total) and label not in (before, after)


def _start_of_statistics(sheet: Sheet) -> int:
    """The index from which each row has the name of a statistic, and no other row has the same."""
    rows, start = sheet.rows, len(sheet.rows)
    while start > max(1, len(rows) - _NEAR) and (label := _statistic(rows[start - 1])):
        if _count(rows, label) > 1:
            break
        start -= 1
    for row in rows[start : start + 1]:
        label = _statistic(row)
        may_be_case = (match := _STATISTIC.fullmatch(label)) and match["case"]
        if may_be_case and _holds_text(rows[:start], row.cells.index(label)):
            ends = {label[:3].lower(), _statistic(rows[0])[:3].lower()}
            if start > 1 and not (ends == {"min", "max"} and start == len(rows) - 1):
                raise _doubt(row, label)
            return len(rows)  # one row has no statistics, and min, nominal, max are cases
    return start


def _statistic(row: Row) -> str:
    return next(filter(_STATISTIC.fullmatch, row.cells), "")


def _odd_labels(sheet: Sheet) -> dict[int, int]:
    """The place of each label that is unlike its column, by the index of its row.

    Among dates or names, that is one whose pattern is unique while most of the others recur.
    """
    rows = sheet.rows
    found: dict[int, int] = {}
    for place in range(len(sheet.header.cells)):
        cells = column(rows, place)
        if plain_numbers(cells) is not None:
            continue
        labels = {index: cell for index, cell in enumerate(cells) if _is_label(cell)}
        if (is_text := _holds_text(rows, place)) or place in sheet.places.values():
            patterns = {i: re.sub(r"[\d.]+", "0", label) for i, label in labels.items()}
            counts = Counter(patterns.values())
            labels = {i: labels[i] for i, own in patterns.items() if counts[own] == 1}
            if is_text and 2 * len(labels) >= len(patterns):
                continue
        found |= dict.fromkeys(labels, place)
    return found


def _holds_text(rows: Sequence[Row], place: int) -> bool:
    """Judged by the upper half of the rows, which a long foot does not reach."""
    upper = rows[: min(_SAMPLE, (len(rows) + 1) // 2)]
    return 2 * sum(_is_label(row.cell(place)) for row in upper) > len(upper)


def _is_label(cell: str) -> bool:
    return not (is_numeral(cell) or is_missing(cell))


def _series(sheet: Sheet) -> Floats:
    """The times or the x of the rows. It is empty if the table has no such column."""
    if (place := sheet.places.get(sheet.vocabulary.series)) is None:
        return np.empty(0)
    cells = column(sheet.rows, place)
    return Notation.of([cells], sheet.separator).values(cells)


def _is_in_step(series: Floats, index: int) -> bool:
    """Whether a number lies between its neighbours, or at an end goes on as those before it."""
    if 0 < index < len(series) - 1:
        low, high = sorted(series[[index - 1, index + 1]])
        return bool(low <= series[index] <= high)
    steps = np.diff(series[-_NEAR:][::-1] if index else series[:_NEAR])
    if len(steps) < 2:
        return False
    own, others = steps[0], steps[1:]
    others = others[np.sign(others) == np.sign(own)]  # another trial starts with a step back
    slack = 1e-9 * abs(own) + 4 * np.spacing(abs(series[index]))
    is_usual = 2 * len(others) >= len(steps) - 2 and len(others)
    return bool(is_usual and others.min() - slack <= own <= others.max() + slack)


def _doubt(row: Row, label: str) -> ScenarioError:
    return ScenarioError(
        f"line {row.line} is labelled {brief(label)}, and may be data or may sum up or describe "
        f"the other rows; remove the row, or if it is data its label {brief(label)}."
    )
