"""Columns whose cells carry their unit: ``0.25 sec``, ``1.5%``, durations and dates."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from ...core.units import same_kind
from .header import with_row_of_units
from .headings import bracketed, is_suffix
from .lines import Row
from .numerals import WITH_UNIT, is_missing, is_numeral, unambiguous
from .sheet import Sheet

_DURATION = re.compile(r"(?:-?\d+ days? \+?)?\d+:[0-5]\d:[0-5]\d(?:\.\d+)?")
_DATE = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?P<zone>Z|[+-]\d\d:\d\d)?")


def with_units_of_cells(sheet: Sheet) -> Sheet:
    """The sheet with numerals in each column whose cells all have one unit, and with that unit."""
    for name, place in sheet.places.items():
        first = next((c for row in sheet.rows if not is_missing(c := row.cell(place))), "0")
        if is_numeral(first) or name in sheet.vocabulary.labels:
            continue
        cells = [cell for row in sheet.rows if not is_missing(cell := row.cell(place))]
        numerals, unit = _split(cells, sheet.vocabulary.units.get(name, ""))
        if seconds := _seconds(cells, name == sheet.vocabulary.series and sheet.vocabulary.dates):
            numerals, unit = seconds, "s"
        if unit:
            headed = sheet.units[name] or bracketed(sheet.header.cells[place])
            units = {**sheet.units, **with_row_of_units({name: headed}, {name: unit})}
            plain = dict(zip(cells, numerals, strict=True))
            rows = [
                Row(line, [plain.get(c, c) if p == place else c for p, c in enumerate(own)])
                for line, own in sheet.rows
            ]
            sheet = replace(sheet, rows=rows, units=units)
    return sheet


def _split(cells: Sequence[str], wanted: str) -> tuple[list[str], str]:
    """The numerals and their one unit. It must be common or wanted, as the k of 5k is none."""
    parts = [m for m in map(WITH_UNIT.fullmatch, cells) if m and is_numeral(m[1])]
    if len(parts) == len(cells) and len({part[2] for part in parts}) == 1:
        unit = parts[0][2]
        if is_suffix(unit, wanted) or (wanted and same_kind(unit, wanted)):
            return [part[1] for part in parts], unit
    return [], ""


def _seconds(cells: Sequence[str], allow_dates: bool) -> list[str]:
    """Durations in seconds, or the seconds since the earliest date. Empty for any other column.

    10:00:01.5 may be a time of day, which wraps, and 00:01:50 may end in frames or hundredths.
    """
    has_days = all("day" in cell for cell in cells)
    is_elapsed = has_days or (re.match("0+:", cells[0]) and any("." in cell for cell in cells))
    are_durations = is_elapsed and all(map(_DURATION.fullmatch, cells))
    zoned = {date and bool(date["zone"]) for date in map(_DATE.fullmatch, cells)}
    if are_durations or (allow_dates and zoned in ({True}, {False})):
        import pandas as pd

        with suppress(ValueError, OverflowError):
            if are_durations:
                times = pd.to_timedelta(list(cells))
            else:
                dates = pd.to_datetime(list(cells), format="ISO8601", utc=True)
                times = dates - dates.min()
            return [unambiguous(str(own)) for own in times / pd.Timedelta(seconds=1)]
    return []
