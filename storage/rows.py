"""A table with one run of a sweep in each row."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches

from ..core.errors import ScenarioError, blame, suggestion
from ..core.motion import Floats
from ..core.tables import brief
from .sheets.cells import holds_numbers
from .sheets.fills import fill_values
from .sheets.headings import Vocabulary
from .sheets.reading import Source, place_of, read_sheet
from .sheets.sheet import Sheet
from .sheets.summaries import with_doubt_of_summary

MAX_ROWS = 1_000_000
MAX_FILE_BYTES = 500_000_000

_COUNTERS = Vocabulary(dict.fromkeys(("run", "case", "trial", "row", "id", "no", "index"), ""))
"""Headings of a column that only numbers the rows."""


def read_rows(
    source: Source, known: Sequence[str], units: Mapping[str, str] | None = None
) -> dict[str, Floats]:
    """The columns of a table that are headed by names in `known`, in their `units`."""
    vocabulary = Vocabulary({name: (units or {}).get(name, "") for name in known})
    place = place_of(source, "rows")
    with blame(place):
        sheet = read_sheet(source, vocabulary, max_bytes=MAX_FILE_BYTES, max_rows=MAX_ROWS)
        if not sheet.places:
            first = next(filter(None, sheet.header.cells), "")
            raise ScenarioError(f"no header names a parameter or state. {suggestion(first, known)}")
        _refuse_misspelt_columns(sheet, known)
        if not sheet.rows:
            raise ScenarioError("it has a header and no rows; add one row for each run.")
        numbers = sheet.numbers(sheet.places, complete=True)
        columns = sheet.in_wanted_units(numbers)
        sheet = with_doubt_of_summary(sheet, numbers)
        sheet.doubt_fill_values(place, numbers)
        sheet.account_for_units(place, {name: vocabulary.units[name] for name in columns})
    sheet.account_for_rows(place)
    return columns


def has_fill_values(values: Floats) -> bool:
    """Whether `read_rows` would take one of a column's numbers for the mark of a missing one."""
    return bool(fill_values(values, is_series=False).any())


def _refuse_misspelt_columns(sheet: Sheet, known: Sequence[str]) -> None:
    """A column of remarks may be left out, but not one that was meant to vary something."""
    absent = [name.lower() for name in known if name not in sheet.places]
    for place, heading in enumerate(sheet.header.cells):
        if place in sheet.places.values() or heading in ("", "#") or _COUNTERS.meaning(heading):
            continue
        is_numeric = holds_numbers(heading, [row.cells[place] for row in sheet.rows])
        if is_numeric or get_close_matches(heading.lower(), absent, cutoff=0.8):
            raise ScenarioError(
                f"line {sheet.header.line}: the column {brief(heading)} is not a parameter or "
                f"state; rename or remove it. {suggestion(heading, known)}"
            )
