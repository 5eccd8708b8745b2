"""From a file of text to rows of cells: its header, its separator and its quotation marks."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, product
from math import inf
from typing import NamedTuple

from charset_normalizer import from_bytes

from ...core.errors import ScenarioError
from ...core.units import is_unit
from ..files import PathLike
from .headings import Vocabulary, is_suffix
from .numerals import is_numeral, plain_numbers

HEADER_WITHIN = 100
"""The header must be among this many first lines. A quoted cell may have as many."""

COMMENT = re.compile(r"[#%](\s|$)")
"""A space must follow, or a spreadsheet's ``#DIV/0!`` would silently drop its row."""

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""The first that fits is taken: a short table has too few letters to judge by."""

_SEPARATORS = ",;\t| "
_LONGEST_HEADER = 100_000

_KEY_AND_VALUE = re.compile(r"(?i)[^:]*units(?::|$)|. \w+: \w+\s*$")

_JOINED = re.compile(r"(?=.*\d-\d*\.\d)(?!.*\.\d+\.)[\s\d.eE+-]+")
"""Columns of a fixed width leave no space before a minus sign, as in 0.50-1.25."""


class Row(NamedTuple):
    """The cells of a row, and the number of its line for messages."""

    line: int
    cells: list[str]

    def cell(self, place: int) -> str:
        """The text in a column, which is empty beyond the row's end."""
        return self.cells[place] if place < len(self.cells) else ""


class Layout(NamedTuple):
    """A table's header, whose cells are empty if it has none, and what stands around it.

    `last_line` is the number of the line that follows the file's last line break.
    """

    header: Row
    separator: str
    rows: Iterator[Row]
    above: Sequence[str] = ()
    last_line: int = 0
    doubts: Sequence[str] = ()


def column(rows: Sequence[Row], place: int) -> list[str]:
    """The text in a column, which is empty beyond a row's end."""
    try:
        return [row.cells[place] for row in rows]
    except IndexError:
        return [row.cell(place) for row in rows]


def read_lines(path: PathLike, max_bytes: int) -> list[str]:
    """The lines of a file in UTF-8, or as Windows saves it."""
    try:
        with open(path, "rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise ScenarioError(f"it cannot be read ({error.strerror}); give a CSV file.") from None
    if len(data) > max_bytes:
        raise ScenarioError(f"the file is over {max_bytes:,} bytes; split it.")
    readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=inf)
    text = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    if text is None or "\0" in str(text):
        raise ScenarioError("this is not plain text in a known encoding; save it as CSV UTF-8.")
    ended = str(text).rstrip("\x1a")  # DOS marks the end of a file
    return ended.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def _unwrapped(lines: Sequence[str]) -> list[str]:
    """With headings that wrap within their cells on one line. The other lines keep their place."""
    lines = list(lines)
    for index in range(min(len(lines), HEADER_WITHIN) - 1):
        if lines[index].count('"') % 2 == 0:
            continue
        for separator in _SEPARATORS.strip():
            cells, span = _quoted(lines, index, separator)
            own = lines[index : index + span]
            parts = (part.strip('" ') for line in own for part in line.split(separator))
            if cells and len(cells) > 1 and not any(map(is_numeral, parts)):
                lines[index : index + span] = [*[""] * (span - 1), " ".join(own)]
                break
    return lines


def named_layout(lines: Sequence[str], vocabulary: Vocabulary) -> Layout:
    """The table whose header is the line that names the most of `vocabulary`."""
    lines = _unwrapped(lines)

    def merit(start: int, separator: str) -> tuple[int, int]:
        """How many names a line has, and then how many cells, if the next line has as many."""
        own = _headings(lines, start, separator)
        below = _below(lines, start, _separator_below(lines, start, separator, len(own)))
        names = len({meaning.name for cell in own if (meaning := vocabulary.meaning(cell))})
        is_prose = separator == " " and names < len(own) and not any(map(is_numeral, below))
        if is_prose and len(own) == len(below):  # unless it is a row of units
            is_prose = not all(map(is_numeral, _cells(lines, start + 2, separator) or [""]))
        if is_prose or not any(own):
            return -1, 0
        return names, len(own) * (len(own) == len(below))

    starts = range(min(len(lines), HEADER_WITHIN))
    options = [(start, separator) for separator in _SEPARATORS for start in starts]
    start, separator = max(options, key=lambda option: merit(*option))
    header = _headings(lines, start, separator)
    separator = _separator_below(lines, start, separator, len(header))
    if index_name := _index_name(lines, start, separator):
        header, lines = [index_name, *header[1:]], [*lines[: start + 2], "", *lines[start + 3 :]]
    wider, doubts = _rows_one_wider(lines, start, separator, len(header)), []
    is_series = vocabulary.series in map(vocabulary.name_of, filter(None, header[:1]))
    if _shows_row_names(lines, start, wider):
        header = ["", *header]
    elif not COMMENT.match(lines[start]) and _may_be_row_names(wider, separator, is_series):
        header = ["", *header]
        doubts.append(
            f"line {start + 1} has a heading too few, so took the first column for the names of "
            "the rows; give each column a heading."
        )
    rows = _rows(lines, start + 1, separator)
    above = _headings(lines, start - 1, separator) if start else []
    is_last = any(map(is_numeral, _below(lines, start, separator)))
    if is_last and len(above) == len(header) > 1 and _are_units(above):
        rows = chain([Row(start, above)], rows)
    separator *= len(header) > 1
    return Layout(Row(start + 1, header), separator, rows, lines[:start], len(lines), doubts)


def numbered_layout(lines: Sequence[str], places: Sequence[int]) -> Layout:
    """The table that starts at the first line with numbers in the columns `places`."""
    lines = _unwrapped(lines)

    def numerals(index: int, separator: str) -> int:
        cells = _cells(lines, index, separator)
        if len(cells) <= max(places) or COMMENT.match(lines[index]):
            return 0
        commas = "," * (separator == " ")  # in "0 ,1" the comma separates
        return sum(
            is_numeral(cells[p]) and cells[p] == cells[p].rstrip(",").lstrip(commas) for p in places
        )

    # A comma may be a decimal one, so it is tried last.
    options = product(range(min(len(lines), HEADER_WITHIN)), "\t;| ,")
    start, separator = next((own for own in options if numerals(*own) == len(places)), (0, ""))
    if not separator:
        raise ScenarioError(
            f"no line has {max(places) + 1} columns of plain numbers; check x and y, "
            "or give them by their headings if the cells hold units or times of a clock."
        )
    cells = _cells(lines, start, separator)
    while (
        start
        and numerals(start - 1, separator)
        and len(_cells(lines, start - 1, separator)) == len(cells)
    ):
        start -= 1  # a first row may have an empty cell, or a faulty one
    _refuse_false_start(lines, start, separator)
    _refuse_row_names(lines, start, separator, places)
    width = max(place for place, cell in enumerate(cells) if cell) + 1
    header, first = Row(start + 1, [""] * len(cells)), start
    for index in reversed([own for own in range(start) if re.search(r"\w", lines[own])]):
        headings = _headings_over(lines, index, separator, width)
        if headings:
            header, first = Row(index + 1, headings), index + 1
        is_remark = not headings and COMMENT.match(lines[index])
        are_units = any(re.fullmatch(r"[(\[].*[)\]]|-", c) or is_suffix(c, "") for c in headings)
        if not (is_remark or are_units):
            break
    above = lines[: header.line - 1]
    return Layout(header, separator, _rows(lines, first, separator), above, len(lines))


def _index_name(lines: Sequence[str], start: int, separator: str) -> str:
    """Below a header of two rows, pandas gives the name of the index a row of its own."""
    names, units, own = (_cells(lines, start + row, separator) for row in range(3))
    if not len(names) == len(units) == len(own) > 1 or names[0] or units[0] or any(own[1:]):
        return ""
    return "" if any(map(is_numeral, (own[0], *units))) else own[0]


def _refuse_false_start(lines: Sequence[str], start: int, separator: str) -> None:
    """Data may pass for a title, and the header that pandas gives to unnamed columns for data."""
    if start and _JOINED.fullmatch(lines[start - 1][:_LONGEST_HEADER]):
        raise ScenarioError(f"line {start} has numbers that run together; put spaces between them.")
    cells = _cells(lines, start, separator)
    numbers = cells if cells[0] else cells[1:]
    if len(numbers) < 2 or numbers != [*map(str, range(len(numbers)))]:
        return
    below = _below(lines, start, separator)
    if len(cells) == 2:  # 0,1 is a common first point, so every row must speak against it
        rows = () if start else _rows(lines, 1, separator)
        below = [cell for row in rows for cell in row.cells if is_numeral(cell)]
    if not cells[0] or (below and not any(cell.lstrip("+-").isdigit() for cell in below)):
        raise ScenarioError(
            f"line {start + 1} may be data or may number the columns; "
            "put names in its place, or if it is data write its 0 as 0.0."
        )


def _refuse_row_names(
    lines: Sequence[str], start: int, separator: str, places: Sequence[int]
) -> None:
    """A column that names the rows and has no heading may or may not count as column 1."""
    index = next((own for own in reversed(range(start)) if lines[own].strip()), None)
    if index is None:
        return
    splits = (_headings(lines, index, own) for own in (separator, *_SEPARATORS))
    headings = next((own for own in splits if len(own) > 1), [])
    if not headings or any(map(is_numeral, headings)):
        return
    is_blank = len(headings) > 2 and not headings[0] and all(headings[1:]) and 0 in places
    rows = _rows_one_wider(lines, index, separator, len(headings) - is_blank)
    if rows and all(row.cells[0].isdigit() or not is_numeral(row.cells[0]) for row in rows):
        raise ScenarioError(
            f"line {index + 1} has a heading too few, so the first column may hold the names of "
            "the rows; give x and y by their headings, or give each column a heading."
        )


def _headings_over(lines: Sequence[str], index: int, separator: str, width: int) -> list[str]:
    """The cells of a line, if they can head rows that have `width` cells."""
    splits = [_headings(lines, index, own) for own in (separator, *_SEPARATORS)]
    splits.append(re.split(r"(?<=[)\]])\s+", lines[index].strip()))  # after each unit
    if COMMENT.match(lines[index]) and _KEY_AND_VALUE.match(lines[index]):
        return []
    fitting = [own for own in splits if len(own) == width]
    if separator != " " and (len(splits[0]) > width or 2 * len(splits[0]) == width > 2):
        fitting.append(splits[0])  # rows may end early; with decimal commas they are refused
    return fitting[0] if fitting and not any(map(is_numeral, fitting[0])) else []


def _are_units(cells: Sequence[str]) -> bool:
    return all(is_unit(cell.strip("#()[] ")) for cell in cells)


def _cells(lines: Sequence[str], index: int, separator: str) -> list[str]:
    line = lines[index][:_LONGEST_HEADER] if index < len(lines) else ""
    return next(_rows([line], 0, separator)).cells


def _below(lines: Sequence[str], index: int, separator: str) -> list[str]:
    """The cells of the next line that is no comment."""
    ahead = range(index + 1, min(index + HEADER_WITHIN, len(lines)))
    return _cells(
        lines, next((i for i in ahead if not COMMENT.match(lines[i])), index + 1), separator
    )


def _headings(lines: Sequence[str], index: int, separator: str) -> list[str]:
    """Without the ``#`` that NumPy puts first, and with a unit in brackets kept by its name."""
    if separator != " ":
        return _cells(lines, index, separator)
    headings: list[str] = []
    for cell in _cells(lines, index, separator):
        if headings and (cell.startswith(("(", "[")) or re.search(r"[(\[][^)\]]*$", headings[-1])):
            headings[-1] += f" {cell}"
        else:
            headings.append(cell)
    return headings[1:] if headings[:1] in (["#"], ["%"]) else headings


def _separator_below(lines: Sequence[str], start: int, separator: str, width: int) -> str:
    """`numpy.savetxt` takes its header as text, which need not have the rows' separator."""
    if lines[start].startswith(("#", "%")):
        for own in (separator, *_SEPARATORS):
            cells = _below(lines, start, own)
            if len(cells) == width and all(is_numeral(c) or c == "nan" for c in cells):
                return own
    return separator


def _rows_one_wider(lines: Sequence[str], index: int, separator: str, width: int) -> list[Row]:
    """The first rows below a header of that `width`, if each has one cell more."""
    filled = (row for row in _rows(lines, index + 1, separator) if any(row.cells))
    rows = list(islice(filled, HEADER_WITHIN))
    is_wider = all(len(row.cells) == width + 1 for row in rows)
    return rows if is_wider and any(row.cells[-1] for row in rows) else []


def _shows_row_names(lines: Sequence[str], index: int, rows: Sequence[Row]) -> bool:
    """R quotes the names of the rows, and pandas ends each heading where its numbers end."""
    texts = [lines[row.line - 1] for row in rows]
    heading_ends, *ends = (
        [word.end() for word in re.finditer(r"\S+", text)] for text in (lines[index], *texts)
    )
    is_aligned = len(heading_ends) > 1 and all(own[1:] == heading_ends for own in ends)
    return bool(rows) and (is_aligned or all(text.startswith('"') for text in texts))


def _may_be_row_names(rows: Sequence[Row], separator: str, is_series: bool) -> bool:
    """Whether the first cells count from 1 or are distinct labels, and no comma may be decimal.

    If the first heading `is_series`, the second cells must rise: or else 1, 2, 3 are the times.
    """
    second = plain_numbers(column(rows, 1))
    if is_series and (second is None or (second[1:] < second[:-1]).any()):
        return False
    names = [row.cells[0] for row in rows]
    counts = names == [str(number) for number in range(1, len(rows) + 1)]
    are_labels = len(set(names)) == len(names) and all(name[:1].isalpha() for name in names)
    has_points = any("." in cell for row in rows for cell in row.cells[1:])
    return len(rows) > 1 and (counts or are_labels) and (separator != "," or has_points)


def _rows(lines: Sequence[str], index: int, separator: str) -> Iterator[Row]:
    while index < len(lines):
        cells, span = _quoted(lines, index, separator) if '"' in lines[index] else (None, 1)
        cells = _unquoted(lines[index], separator) if cells is None else cells
        yield Row(index + 1, [*map(str.strip, cells)])
        index += span


def _unquoted(line: str, separator: str) -> list[str]:
    return re.findall(r"[^ \t]+", line) if separator == " " else line.split(separator)


def _quoted(lines: Sequence[str], index: int, separator: str) -> tuple[list[str] | None, int]:
    """A row's cells and how many lines it has, or None if its quotation mark is a stray one.

    That is one which never closes, or closes only after a line with numbers in the same columns.
    """
    ahead = range(index, min(index + HEADER_WITHIN, len(lines)))
    texts = (lines[i].expandtabs(1).strip() if separator == " " else lines[i] for i in ahead)
    ended = (f"{text}\n" for text in texts)
    reader = csv.reader(chain(ended, [""]), delimiter=separator, skipinitialspace=True)
    try:
        cells = next(reader)
    except csv.Error:
        return None, 1
    if (span := reader.line_num) == 1:
        return cells, 1
    first, *others = (
        {place for place, cell in enumerate(_unquoted(line, separator)) if is_numeral(cell.strip())}
        for line in lines[index : index + span]
    )
    swallows_a_row = first and any(first <= other for other in others)
    if span > len(ahead) or swallows_a_row:
        return None, 1
    return [cell.replace("\n", " ") for cell in cells], span
