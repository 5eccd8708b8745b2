"""From a file, or from columns in memory, to a `Sheet`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, islice
from os import PathLike as OsPath
from typing import Any, TypeAlias

from ...core.errors import ScenarioError
from ..files import PathLike
from .cells import with_units_of_cells
from .columns import column_layout
from .factors import doubts_of_scale, refuse_noted_factors
from .header import (
    named_columns,
    refuse_other_headers,
    row_of_units,
    units_in_comment,
    with_row_of_units,
)
from .headings import Vocabulary
from .labels import without_labelled_rows
from .lines import COMMENT, Layout, Row, named_layout, read_lines
from .notes import margin, notes_in, refuse_markers, units_in_notes
from .numerals import is_numeral
from .peer import peer_record
from .sheet import Sheet
from .summaries import refuse_bare_summary
from .widths import of_one_width

Source: TypeAlias = PathLike | Mapping[str, Any]
"""A CSV file, or columns by name such as a `pandas.DataFrame`."""

MAX_FILE_BYTES = 50_000_000

_RULER = re.compile(r"[-=_+: ]*(?:--|==|__)[-=_+: ]*")


def place_of(source: Source, otherwise: str) -> str:
    """What messages call a table."""
    return str(source) if isinstance(source, str | OsPath) else otherwise


def read_sheet(
    source: Source,
    vocabulary: Vocabulary,
    *,
    max_bytes: int = MAX_FILE_BYTES,
    max_rows: int = MAX_FILE_BYTES,
) -> Sheet:
    """A table, whose header is the line that names the most of `vocabulary`.

    If no line names anything, the sheet has no `places`, and its header is the best guess.
    """
    if not isinstance(source, str | OsPath):
        return sheet_of(column_layout(source), vocabulary, max_rows=max_rows)
    lines = read_lines(source, max_bytes)
    if peer_record(lines):
        raise ScenarioError("this is a PEER record, which has no columns; use it as a curve.")
    return sheet_of(named_layout(lines, vocabulary), vocabulary, max_rows=max_rows)


def sheet_of(
    layout: Layout,
    vocabulary: Vocabulary,
    *,
    numbered: Mapping[str, int] | None = None,
    max_rows: int = MAX_FILE_BYTES,
) -> Sheet:
    """The data of a table, in the columns that `vocabulary` names and those that are `numbered`."""
    header = layout.header
    places, units = named_columns(header, vocabulary)
    places, units = {**places, **(numbered or {})}, dict.fromkeys(numbered or (), "") | units
    left_out: dict[str, list[int]] = defaultdict(list)
    left_out["above the header"] = _rows_above(layout)
    first = list(islice(layout.rows, 1))
    units |= units_in_comment(first, layout, places, vocabulary)
    comments: list[Row] = []
    data = _data(chain(first, layout.rows), header, left_out, comments)
    rows = list(islice(data, max_rows + 1)) if places else []
    if len(rows) > max_rows:
        raise ScenarioError(f"it has more than {max_rows:,} rows; split it.")
    count, below = row_of_units(rows, places, vocabulary)
    between, rows = rows[:count][:-1], rows[count:]
    if count and rows and not re.search(r"\d", "".join(rows[0].cells)):
        left_out["without a number"].append(rows[0].line)
        between.append(rows.pop(0))
    units = with_row_of_units(units, below)
    notes = [*layout.above, *(" ".join(row.cells) for row in (*between, *comments))]
    notes = [own for own in notes if re.search(r"[^\W_]", own) and not own.startswith("sep=")]
    units |= units_in_notes(notes, header, places, units)
    refuse_other_headers(comments, header, rows, vocabulary)
    refuse_noted_factors(notes)
    sheet = Sheet(header, rows, places, units, vocabulary, layout.separator, left_out, notes)
    sheet = without_labelled_rows(with_units_of_cells(replace(sheet, doubts=layout.doubts)))
    aside = notes_in([header, *sheet.rows], margin(header, sheet.rows, places.values()))
    refuse_noted_factors(aside)
    notes = [*notes, *(own for own in aside if re.search(r"[^\W_]", own))]
    sheet = replace(sheet, notes=notes, doubts=[*sheet.doubts, *doubts_of_scale(notes)])
    refuse_bare_summary(sheet.rows, places.values(), layout.separator)
    refuse_markers(notes, header, sheet.rows, places)
    return of_one_width(sheet, layout.last_line)


def _rows_above(layout: Layout) -> list[int]:
    """The lines above the header that are no title, but a number for each column."""
    rows = (line.split(layout.separator.strip(" ") or None) for line in layout.above)
    return [
        line
        for line, cells in enumerate(rows, 1)
        if len(cells) == len(layout.header.cells) and all(is_numeral(c.strip()) for c in cells)
    ]


def _data(
    rows: Iterable[Row], header: Row, left_out: dict[str, list[int]], comments: list[Row]
) -> Iterator[Row]:
    """The rows that are neither empty, nor a comment, nor the header again."""
    again = [heading.lower() for heading in header.cells]
    for row in rows:
        if row.cells and row.cells[0][:1].isdigit() and row.cells[0].lower() not in again:
            yield row
        elif not any(row.cells) or _RULER.fullmatch("".join(row.cells)):
            continue
        elif COMMENT.match(row.cells[0]):
            if any(map(is_numeral, row.cells[1:])):
                left_out["commented out"].append(row.line)
            comments.append(row)
        elif list(map(str.lower, row.cells)) == again:
            left_out["repeating the header"].append(row.line)
        else:
            yield row
