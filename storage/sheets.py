"""Tables as people and spreadsheets save them. Every CSV file that a user gives is read here."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from io import StringIO
from itertools import chain, islice
from os import PathLike as OsPath
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..core.errors import ScenarioError, blame, suggestion
from ..core.motion import Floats
from ..core.tables import brief
from .files import PathLike
from .headings import Vocabulary
from .numerals import Notation, is_numeral

Source: TypeAlias = PathLike | Mapping[str, Any]
"""A CSV file, or columns by name such as a `pandas.DataFrame`."""

MAX_FILE_BYTES = 50_000_000
HEADER_WITHIN = 100
"""The header must be among this many first lines."""

_SEPARATORS = ",;\t| "
_LONGEST_HEADER = 100_000
_COMMENT = re.compile(r"#(\s|$)")
"""A space must follow, or a spreadsheet's ``#DIV/0!`` would silently drop its row."""

_TOTAL = re.compile(r"(.*\s|sub-?)?totals?:?|sum:?", re.IGNORECASE)
_MEAN = re.compile(r"(mean|average):?", re.IGNORECASE)


class Row(NamedTuple):
    """The cells of a row, and the number of its line for messages."""

    line: int
    cells: list[str]


@dataclass(frozen=True)
class Sheet:
    """The header of a table and its rows of data, each as long as the header.

    Attributes
    ----------
    places
        The column of each name of the `vocabulary` that the header has, from left to right.
    """

    header: Row
    rows: Sequence[Row]
    places: Mapping[str, int]
    vocabulary: Vocabulary
    separator: str

    def cells(self, name: str) -> list[str]:
        """The text in a column."""
        place = self.places[name]
        return [row.cells[place] for row in self.rows]

    def numbers(self, names: Iterable[str], *, complete: bool = False) -> dict[str, Floats]:
        """Columns in their wanted units. An empty cell is NaN, or if `complete` is refused."""
        columns = {name: self.cells(name) for name in names}
        notation = Notation.of(chain(*columns.values()), self.separator)
        numbers = {}
        for name, cells in columns.items():
            values = np.empty(len(cells))
            try:
                for row, cell in enumerate(cells):
                    values[row] = notation.value(cell)
            except ValueError as cure:
                raise self.fault(row, name, str(cure)) from None
            if complete and (empty := np.isnan(values)).any():
                raise self.fault(int(empty.argmax()), name, "give a number, or remove the row")
            numbers[name] = values * self.vocabulary.factor(self.header.cells[self.places[name]])
        return numbers

    def fault(self, row: int, name: str, cure: str) -> ScenarioError:
        """The error about one cell."""
        line, cells = self.rows[row]
        heading, cell = self.header.cells[self.places[name]], cells[self.places[name]]
        return ScenarioError(
            f"line {line}, {heading} is {brief(cell) if cell else 'empty'}; {cure}."
        )


def read_sheet(
    source: Source,
    vocabulary: Vocabulary,
    *,
    max_bytes: int = MAX_FILE_BYTES,
    max_rows: int = MAX_FILE_BYTES,
) -> Sheet:
    """A table, whose header is the line that names the most of `vocabulary`.

    A title above the header, empty rows, comments, repeated headers and totals are left out.
    Units may stand in a row of their own. If no line names anything,
    the sheet has no `places`, and its header is the best guess.
    """
    if isinstance(source, str | OsPath):
        separator, rows = _file_rows(_text(source, max_bytes), vocabulary)
    else:
        separator, rows = "", _column_rows(source)
    header = next(rows, Row(1, []))
    places = _places(header, vocabulary)
    data = list(islice(_data(rows, header), max_rows + 1)) if places else []
    if len(data) > max_rows:
        raise ScenarioError(f"it has more than {max_rows:,} rows; split it.")
    if data and (with_units := _with_units(header, data[0], places, vocabulary)):
        header, data = with_units, data[1:]
    return Sheet(header, _without_summaries(data, places), places, vocabulary, separator)


def read_columns(path: PathLike, names: Sequence[str]) -> dict[str, Floats]:
    """The numbers in the named columns of a file, less the rows in which all those are empty."""
    with blame(str(path)):
        sheet = read_sheet(path, Vocabulary(dict.fromkeys(names, "")))
        for name in names:
            if name not in sheet.places:
                headings = filter(None, sheet.header.cells)
                raise ScenarioError(f"there is no column {name}. {suggestion(name, headings)}")
        filled = [row for row in sheet.rows if any(row.cells[p] for p in sheet.places.values())]
        if not filled:
            raise ScenarioError("it has a header and no rows; add rows of numbers.")
        return replace(sheet, rows=filled).numbers(names, complete=True)


def _text(path: PathLike, max_bytes: int) -> str:
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read(max_bytes + 1)
    except OSError as error:
        raise ScenarioError(f"it cannot be read ({error.strerror}); give a CSV file.") from None
    except UnicodeDecodeError:
        raise ScenarioError("this is not UTF-8 text; save it as CSV UTF-8.") from None
    if len(text) > max_bytes:
        raise ScenarioError(f"the file is over {max_bytes:,} bytes; split it.")
    return text


def _file_rows(text: str, vocabulary: Vocabulary) -> tuple[str, Iterator[Row]]:
    """The separator, or ``""`` for a single column, and the rows from the header on."""
    lines = text.split("\n", HEADER_WITHIN)

    def cells(line: int, separator: str) -> list[str]:
        text = lines[line][:_LONGEST_HEADER] if line < len(lines) else ""
        return next(_split(text, separator, line), Row(line, [])).cells

    def merit(line: int, separator: str) -> tuple[int, int]:
        """How many names a line has, and then how many cells, if the next line has as many."""
        own, below = cells(line, separator), cells(line + 1, separator)
        names = len({meaning.name for cell in own if (meaning := vocabulary.meaning(cell))})
        is_prose = separator == " " and names < len(own) and not any(map(is_numeral, below))
        if is_prose or not any(own):
            return -1, 0
        return names, len(own) * (len(own) == len(below))

    starts = range(min(len(lines), HEADER_WITHIN))
    options = [(start, separator) for separator in _SEPARATORS for start in starts]
    start, separator = max(options, key=lambda option: merit(*option))
    rows = _split("\n".join(lines[start:]), separator, start)
    return (separator if len(cells(start, separator)) > 1 else ""), rows


def _split(text: str, separator: str, skipped: int) -> Iterator[Row]:
    reader = csv.reader(StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            yield Row(skipped + reader.line_num, [cell.strip() for cell in cells])
    except csv.Error:
        line = skipped + reader.line_num
        raise ScenarioError(f"line {line}: a cell never ends; close its quotation mark.") from None


def _column_rows(columns: Any) -> Iterator[Row]:
    try:
        names = list(columns.keys())
        rows = [names, *zip(*(list(columns[name]) for name in names), strict=True)]
    except (AttributeError, TypeError, ValueError):
        raise ScenarioError("give a CSV file, or columns of equal length by name.") from None
    return (Row(line, [str(cell).strip() for cell in row]) for line, row in enumerate(rows, 1))


def _places(header: Row, vocabulary: Vocabulary) -> dict[str, int]:
    places: dict[str, int] = {}
    for place, heading in enumerate(header.cells):
        if meaning := vocabulary.meaning(heading):
            if meaning.name in places:
                first = header.cells[places[meaning.name]]
                raise ScenarioError(
                    f"line {header.line}: the two columns {brief(first)} and {brief(heading)} "
                    "are rivals; keep one."
                )
            places[meaning.name] = place
    return places


def _data(rows: Iterable[Row], header: Row) -> Iterator[Row]:
    """The rows that are neither empty, nor a comment, nor the header again."""
    width, again = len(header.cells), [heading.lower() for heading in header.cells]
    for line, cells in rows:
        if not any(cells) or _COMMENT.match(cells[0]) or list(map(str.lower, cells)) == again:
            continue
        if any(cells[width:]):
            raise ScenarioError(
                f"line {line} has more cells than the header; "
                "with decimal commas, separate the cells by semicolons."
            )
        yield Row(line, (cells + [""] * width)[:width])


def _with_units(
    header: Row, below: Row, places: Mapping[str, int], vocabulary: Vocabulary
) -> Row | None:
    """The header with the units of the row `below` it, if that is a row of units."""
    units = {place: below.cells[place].strip("()[]-") for place in places.values()}
    cells = [below.cells[place] for place in units]
    marked = set(cells) == {"-"} or any(cell.startswith(("(", "[")) for cell in cells)
    if any(map(is_numeral, units.values())):
        return None
    if not marked and not any(map(vocabulary.is_unit, units.values())):
        return None
    headings = list(header.cells)
    for name, place in places.items():
        if units[place]:
            headings[place] = f"{name} ({units[place]})"
    return Row(header.line, headings)


def _without_summaries(rows: Sequence[Row], places: Mapping[str, int]) -> list[Row]:
    """`rows` less totals, and less the means at the foot.

    Consecutive rows with one label are data that happens to be called so. So is a mean whose label
    is in a column of remarks, as among the cases low, mean and high.
    """
    labels = ["", *(next(filter(None, row.cells)) for row in rows), ""]
    kept = [
        row
        for row, before, label, after in zip(rows, labels, labels[1:], labels[2:], strict=False)
        if label in (before, after) or not _TOTAL.fullmatch(label)
    ]
    counts = Counter(filter(_MEAN.fullmatch, labels))
    while kept and any(counts[kept[-1].cells[place]] == 1 for place in places.values()):
        kept.pop()
    return kept
