"""Columns whose cells carry their unit: ``0.25 sec``, ``1.5%``, durations and dates."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.units import is_unit, same_kind
from .header import with_row_of_units
from .headings import bracketed, is_suffix
from .lines import Row
from .numerals import WITH_UNIT, is_missing, is_numeral, unambiguous
from .sheet import Sheet

_DURATION = re.compile(r"(?:-?\d+ days? \+?)?\d+:[0-5]\d:[0-5]\d(?:\.\d+)?")
_DATE = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?P<zone>Z|[+-]\d\d:\d\d)?")
_FORM = re.compile(r"(?i)(?:hh?:mm|mm):ss(?:\.[sf0]+)?")
_HOUR = 3600


def with_units_of_cells(sheet: Sheet) -> Sheet:
    """The sheet with numerals in each column whose cells all have one unit, and with that unit."""
    for name, place in sheet.places.items():
        first = next((c for row in sheet.rows if not is_missing(c := row.cell(place))), "0")
        if is_numeral(first) or name in sheet.vocabulary.labels:
            continue
        cells = [cell for row in sheet.rows if not is_missing(cell := row.cell(place))]
        numerals, unit = _split(cells, sheet.vocabulary.units.get(name, ""))
        headed = sheet.units[name] or bracketed(sheet.header.cells[place])
        form = headed if _FORM.fullmatch(headed) else ""
        if seconds := _durations(sheet, name, cells, form) or _dates(sheet, name, cells):
            numerals, unit = [unambiguous(str(own)) for own in seconds], "s"
            headings = [*sheet.header.cells]
            headings[place] = _FORM.sub("s", headings[place])
            sheet = replace(sheet, header=Row(sheet.header.line, headings))
        if unit:
            units = {**sheet.units, **with_row_of_units({name: headed}, {name: unit})}
            plain = dict(zip(cells, numerals, strict=True))
            rows = [
                Row(line, [plain.get(c, c) if p == place else c for p, c in enumerate(own)])
                for line, own in sheet.rows
            ]
            sheet = replace(sheet, rows=rows, units=units)
    return sheet


def holds_numbers(heading: str, cells: Sequence[str]) -> bool:
    """Whether half of a column's entries are numbers, with units or without, or durations.

    Labels such as 1a and 2b differ in their letters, which follow without a space.
    """
    cells = [cell for cell in cells if not is_missing(cell)]
    parts = [m for m in map(WITH_UNIT.match, cells) if m and is_numeral(m[1])]
    units = [part.string[part.end(1) :] for part in parts]
    is_one = len(set(units)) == 1
    count = sum(
        is_suffix(unit, "") or ((is_one or not unit.isalpha()) and is_unit(unit)) for unit in units
    )
    count += sum(
        is_numeral(cell) or bool(_DURATION.fullmatch(cell) and re.search(r"^0+:|day|\.", cell))
        for cell in cells
    )
    return 2 * count >= max(1, len(cells)) or bool(_FORM.fullmatch(bracketed(heading)))


def _split(cells: Sequence[str], wanted: str) -> tuple[list[str], str]:
    """The numerals and their one unit. It must be common or wanted, as the k of 5k is none."""
    parts = [m for m in map(WITH_UNIT.fullmatch, cells) if m and is_numeral(m[1])]
    if len(parts) == len(cells) and len({part[2] for part in parts}) == 1:
        unit = parts[0][2]
        if is_suffix(unit, wanted) or (wanted and same_kind(unit, wanted)):
            return [part[1] for part in parts], unit
    return [], ""


def _durations(sheet: Sheet, name: str, cells: Sequence[str], form: str) -> list[float]:
    """Seconds, from cells in the `form` that the heading gives, if any. Empty for other columns.

    10:00:01.5 may be a time of day, which wraps, and 00:01:50 may end in frames or hundredths.
    """
    texts = [f"0:{cell}" for cell in cells] if form.lower().startswith("m") else cells
    if not all(map(_DURATION.fullmatch, texts)):
        return []
    import pandas as pd

    try:
        seconds = (pd.to_timedelta(list(texts)) / pd.Timedelta(seconds=1)).to_numpy()
    except (ValueError, OverflowError):
        return []
    has_days, is_elapsed = all("day" in cell for cell in cells), re.match("0+:", texts[0])
    if not (has_days or form or any("." in cell for cell in cells)):
        raise sheet.fault(0, name, "if this ends in seconds, put (hh:mm:ss) in the heading")
    wraps = (form or not is_elapsed) and (np.diff(seconds) < -_HOUR / 2).any()
    if not has_days and (wraps or not (is_elapsed or _may_hold_dates(sheet, name))):
        raise sheet.fault(0, name, "this may be a time of day; give the time since the start")
    return list(seconds)


def _dates(sheet: Sheet, name: str, cells: Sequence[str]) -> list[float]:
    """The seconds since the earliest date. Empty for any other column."""
    zoned = {date and bool(date["zone"]) for date in map(_DATE.fullmatch, cells)}
    if not _may_hold_dates(sheet, name) or zoned not in ({True}, {False}):
        return []
    import pandas as pd

    try:
        dates = pd.to_datetime(list(cells), format="ISO8601", utc=True)
    except (ValueError, OverflowError):
        return []
    seconds = ((dates - dates.min()) / pd.Timedelta(seconds=1)).to_numpy()
    if zoned == {False} and len(steps := np.diff(seconds)) > 1:
        step = np.median(steps)
        shifted = abs(abs(steps - step) - _HOUR) < min(step, _HOUR) / 2
        if shifted.sum() == 1:
            cure = "the clock jumps by an hour after it, as for summer time; give each date's zone"
            row = sheet.cells(name).index(cells[shifted.argmax()])
            raise sheet.fault(row, name, cure)
    return list(seconds)


def _may_hold_dates(sheet: Sheet, name: str) -> bool:
    return name == sheet.vocabulary.series and sheet.vocabulary.dates
