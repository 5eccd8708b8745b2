"""Tables as people, spreadsheets and instruments save them. Every user's table is read here."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice, pairwise
from os import PathLike as OsPath
from typing import Any, TypeAlias

import numpy as np

from ..core.errors import ScenarioError
from ..core.motion import Floats
from ..core.tables import brief
from ..core.units import converted, is_unit, would_convert
from .columns import column_layout
from .factors import refuse_named_factors
from .files import PathLike
from .headings import SYMBOLS, Vocabulary, bracketed, words
from .lines import COMMENT, Layout, Row, named_layout, read_lines
from .notes import is_label, notes_beside, refuse_markers, stray_units, units_in_notes
from .numerals import Notation, is_missing, is_numeral
from .peer import peer_record
from .summaries import statistics, totals
from .warnings import warn

Source: TypeAlias = PathLike | Mapping[str, Any]
"""A CSV file, or columns by name such as a `pandas.DataFrame`."""

MAX_FILE_BYTES = 50_000_000

_TYPED_BY_HAND = 4
"""The most characters from the decimal mark on that a person would give to every number."""

_ROWS_OF_A_FORMAT = 20
"""So many numbers of one length show a fixed format."""

_NINES = re.compile(r"-?9{3,}(?:[.,]\d*)?|-99(?:[.,]9*0*)?")

_RULER = re.compile(r"[-=_+: ]*(?:--|==|__)[-=_+: ]*")


@dataclass(frozen=True)
class Sheet:
    """The header of a table and its rows of data, each as long as the header.

    Attributes
    ----------
    places
        The column of each name of the `vocabulary` that the header has, from left to right.
    units
        The unit that the table gives to each of those names, or ``""``.
    left_out
        The lines of the rows that are not among `rows`, by the reason.
    notes
        The text around the table, which may say anything of a column that has no unit.
    """

    header: Row
    rows: Sequence[Row]
    places: Mapping[str, int]
    units: Mapping[str, str]
    vocabulary: Vocabulary
    separator: str
    left_out: Mapping[str, Sequence[int]] = field(default_factory=dict)
    notes: Sequence[str] = ()

    def cells(self, name: str) -> list[str]:
        """The text in a column."""
        place = self.places[name]
        return [row.cells[place] for row in self.rows]

    def heading(self, name: str) -> str:
        """A column as messages name it."""
        return self.header.cells[self.places[name]] or f"column {self.places[name] + 1}"

    def numbers(self, names: Iterable[str], *, complete: bool = False) -> dict[str, Floats]:
        """Columns as they are written. An empty cell is NaN, or if `complete` is refused."""
        columns = {name: self.cells(name) for name in names}
        every_cell = (cell for row in self.rows for cell in row.cells)
        notation = Notation.of([*columns.values()], self.separator, every_cell)
        numbers = {}
        for name, cells in columns.items():
            numbers[name] = values = np.empty(len(cells))
            try:
                for row, cell in enumerate(cells):
                    values[row] = notation.value(cell)
            except ValueError as cure:
                raise self.fault(row, name, str(cure)) from None
            if complete and (empty := np.isnan(values)).any():
                raise self.fault(int(empty.argmax()), name, "give a number, or remove the row")
        return numbers

    def in_wanted_units(self, numbers: Mapping[str, Floats]) -> dict[str, Floats]:
        """`numbers` in the units of the vocabulary."""
        columns = {}
        for name, values in numbers.items():
            wanted = self.vocabulary.units[name]
            try:
                columns[name] = converted(
                    values, self.units[name], wanted, self.vocabulary.undeclared
                )
            except ScenarioError as error:
                cure = f"give it in {wanted}" if wanted else f"if it is the model's, head it {name}"
                raise ScenarioError(
                    f"column {brief(self.heading(name))}: {error}; {cure}."
                ) from None
        return columns

    def account_for_units(
        self, place: str, wanted: Mapping[str, str], cure: str = "", doubted: Container[str] = ()
    ) -> None:
        """Refuse or state that columns without a unit are taken to be in the `wanted` ones.

        That goes without saying only if the notes are mere labels, the column is not among the
        `doubted`, and no other column has a unit that would change it.
        """
        bare = {name: unit for name, unit in wanted.items() if not self.units[name]}
        if not bare:
            return
        name = next(iter(bare))
        cure = cure or f"give the units in the headings, as in {name} ({bare[name] or '-'})"
        placed = {*self.units.values(), *(w for own in self.header.cells for w in words(own))}
        beside = notes_beside(self.rows, set(self.places.values()))
        lone = [cell for cell in beside if cell.isalpha() and cell.lower() not in SYMBOLS]
        beside += [heading for heading in self.header.cells if heading.lower() not in SYMBOLS]
        taken, unread = [], ""
        for name, unit in bare.items():
            for note, word in stray_units([*self.notes, *lone], unit):
                if word not in placed:
                    doubt = f"the note {brief(note)} does not say which columns are in {word}"
                    raise ScenarioError(f"{doubt}; {cure}.")
            unlike = {  # so that the kN of a force is not taken for knots
                self.heading(other)
                for other, own in wanted.items()
                if self.units[other] and own not in ("", unit) and not would_convert(own, unit)
            }
            found = stray_units((note for note in beside if unit and note not in unlike), unit)
            notes = [note for note in self.notes if not is_label(note, unit)]
            notes += [*self._converted_kin(name, wanted), *(note for note, _ in found)]
            if notes or name in doubted or ": " in self.heading(name):
                taken.append(f"{brief(self.heading(name))} {f'in {unit}' if unit else 'as it is'}")
                unread = f", passing over {brief(notes[-1].strip())}" if notes else unread
        if taken:
            warn(place, [f"found no unit, and took {', '.join(taken)}{unread}; {cure}."])

    def _converted_kin(self, name: str, wanted: Mapping[str, str]) -> Iterator[str]:
        """The headings whose unit a column may share in part, as v does that of ``x (cm)``."""

        def parts(column: str) -> set[str]:
            if column == "t" or not (wanted[column] or self.vocabulary.undeclared == "convert"):
                return set()
            return set(re.findall(r"[^\W\d]+", wanted[column]) or [wanted[column]]) - {"s"}

        for other, unit in wanted.items():
            if parts(name) & parts(other) and would_convert(self.units[other], unit):
                yield self.heading(other)

    def doubt_nines(self, place: str, numbers: Mapping[str, Floats]) -> None:
        """Loggers write -999 or 9999 for no reading. It lies beyond the spread of the rest."""
        for name, values in numbers.items():
            nines = np.array([bool(_NINES.fullmatch(cell)) for cell in self.cells(name)])
            rest = np.unique(values[~nines & ~np.isnan(values)])
            if len(rest) > 2:
                far = abs(values - values.clip(rest[0], rest[-1])) > np.ptp(rest)
                if far.any():
                    cure = "if that marks a missing value, leave such cells empty"
                    warn(place, [str(self.fault(int(far.argmax()), name, cure))])

    def keeping(self, kept: Iterable[bool], reason: str) -> "Sheet":
        """This sheet without the other rows, which are left out for the `reason`."""
        marked = list(zip(self.rows, kept, strict=True))
        lines = [row.line for row, keep in marked if not keep]
        rows = [row for row, keep in marked if keep]
        return replace(self, rows=rows, left_out={**self.left_out, reason: lines})

    def warn_of_rows_left_out(self, place: str) -> None:
        """Say how many rows were left out, and why."""
        reasons = [
            f"{len(lines):,} {reason} (line{'s' * (len(lines) > 1)} "
            f"{', '.join(map(str, lines[:3]))}{', ...' * (len(lines) > 3)})"
            for reason, lines in self.left_out.items()
            if lines
        ]
        if count := sum(map(len, self.left_out.values())):
            message = f"left out {count:,} of {count + len(self.rows):,} rows"
            warn(place, [f"{message}: {'; '.join(reasons)}."])

    def fault(self, row: int, name: str, cure: str) -> ScenarioError:
        """The error about one cell."""
        line, cells = self.rows[row]
        cell = cells[self.places[name]]
        return ScenarioError(
            f"line {line}, {self.heading(name)} is {brief(cell) if cell else 'empty'}; {cure}."
        )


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
    """The data of a table, in the columns that `vocabulary` names and those that are `numbered`.

    Empty rows, comments, repeated headers and totals are left out. Units may have their own row.
    """
    places, units = _columns(layout.header, vocabulary)
    places, units = {**places, **(numbered or {})}, dict.fromkeys(numbered or (), "") | units
    left_out: dict[str, list[int]] = defaultdict(list)
    first = list(islice(layout.rows, 1))
    units |= _units_in_comment(first, layout, places, vocabulary)
    comments: list[Row] = []
    data = _data(chain(first, layout.rows), layout.header, left_out, comments)
    rows = list(islice(data, max_rows + 1)) if places else []
    if len(rows) > max_rows:
        raise ScenarioError(f"it has more than {max_rows:,} rows; split it.")
    count, below = _row_of_units(rows, places, vocabulary)
    between, rows = rows[:count][:-1], rows[count:]
    for name, unit in below.items():
        if is_unit(units[name]) and not math.isclose(converted(1, units[name], unit), 1):
            raise ScenarioError(f"{name} has two units, {units[name]} and {unit}; keep one.")
    units |= below
    notes = [*layout.above, *(" ".join(row.cells) for row in (*between, *comments))]
    notes = [own for own in notes if re.search(r"[^\W_]", own) and not own.startswith("sep=")]
    units |= units_in_notes(notes, layout.header, places, units)
    _refuse_other_headers(comments, layout.header, rows, vocabulary)
    sheet = Sheet(layout.header, rows, places, units, vocabulary, layout.separator, left_out, notes)
    sheet = sheet.keeping([not total for total in totals(sheet.rows)], "headed as a total")
    foot = statistics(sheet.rows, places.values(), layout.separator)
    sheet = sheet.keeping([not own for own in foot], "with a statistic of those above")
    _refuse_shifted_cells(sheet)
    _refuse_uneven_rows(sheet.rows, len(sheet.header.cells))
    refuse_named_factors(notes, sheet.rows)
    refuse_markers(notes, sheet.header, sheet.rows, places)
    if _is_cut_short(sheet) or _ends_within_a_number(sheet, layout.last_line):
        sheet = sheet.keeping([row is not sheet.rows[-1] for row in sheet.rows], "cut short")
    width = len(sheet.header.cells)
    full = [Row(line, (cells + [""] * width)[:width]) for line, cells in sheet.rows]
    return replace(sheet, rows=full)


def _columns(header: Row, vocabulary: Vocabulary) -> tuple[dict[str, int], dict[str, str]]:
    """The place and the unit of each name that the header has."""
    places: dict[str, int] = {}
    units = {}
    for place, heading in enumerate(header.cells):
        twin = re.sub(r"\.\d+$", "", heading)  # pandas renames a second x to x.1
        meaning = vocabulary.meaning(heading) or (
            vocabulary.meaning(twin) if twin in header.cells else None
        )
        if meaning and not (meaning.name == "t" and _is_temperature(heading, header, vocabulary)):
            if meaning.name in places:
                first = header.cells[places[meaning.name]]
                raise ScenarioError(
                    f"line {header.line}: the two columns {brief(first)} and {brief(heading)} "
                    "are rivals; keep one."
                )
            if heading.endswith("(t)") and vocabulary.units[meaning.name] == "kg":
                raise ScenarioError(
                    f"line {header.line}: the t in {brief(heading)} may be tonnes or the time; "
                    "write (tonne) or (kg)."
                )
            places[meaning.name], units[meaning.name] = place, meaning.unit
    return places, units


def _is_temperature(heading: str, header: Row, vocabulary: Vocabulary) -> bool:
    """Whether it is T, which stands for the time t only if no other column does."""
    times = (own for own in header.cells if vocabulary.name_of(own) == "t")
    return words(heading)[0] == "T" and any(words(own)[0] != "T" for own in times)


def _refuse_other_headers(
    comments: Iterable[Row], header: Row, rows: Sequence[Row], vocabulary: Vocabulary
) -> None:
    """Files from `numpy.savetxt` that were joined have a header, as a comment, above each part."""
    own = [vocabulary.meaning(heading) or bracketed(heading) for heading in header.cells]
    for line, cells in comments:
        if rows and rows[0].line < line < rows[-1].line:
            other = [vocabulary.meaning(c) or bracketed(c) for c in cells if c not in ("#", "%")]
            is_header = len(other) == len(own) and (
                sum(map(bool, other)) > 1
                or (own[0] and other[0] == own[0])
                or any(map(all, zip(own, other, strict=True)))
            )
            if is_header and other != own:
                raise ScenarioError(
                    f"line {line} gives the columns another order, other names or other units "
                    f"than line {header.line}; keep to one header."
                )


def _data(
    rows: Iterable[Row], header: Row, left_out: dict[str, list[int]], comments: list[Row]
) -> Iterator[Row]:
    """The rows that are neither empty, nor a comment, nor the header again."""
    again = [heading.lower() for heading in header.cells]
    for row in rows:
        if not any(row.cells) or _RULER.fullmatch("".join(row.cells)):
            continue
        if COMMENT.match(row.cells[0]):
            if any(map(is_numeral, row.cells[1:])):
                left_out["commented out"].append(row.line)
            comments.append(row)
        elif list(map(str.lower, row.cells)) == again:
            left_out["repeating the header"].append(row.line)
        else:
            yield row


def _row_of_units(
    rows: Sequence[Row], places: Mapping[str, int], vocabulary: Vocabulary
) -> tuple[int, dict[str, str]]:
    """How many rows still belong to the header, and the units in the last of them.

    Logger Pro writes a row of short names between the headings and the units.
    """
    found: tuple[int, dict[str, str]] = 0, {}
    for count, row in enumerate(rows[:2], 1):
        cells = {name: row.cell(place) for name, place in places.items()}
        units = {name: cell.strip("()[]") for name, cell in cells.items() if not is_missing(cell)}
        if any(map(is_numeral, units.values())):
            break
        marked = set(cells.values()) == {"-"} or any(c[:1] in ("(", "[") for c in cells.values())
        if marked or any(u in vocabulary.units.values() or is_unit(u) for u in units.values()):
            found = count, {name: unit for name, unit in units.items() if unit.strip("-")}
    return found


def _units_in_comment(
    first: Sequence[Row], layout: Layout, places: Mapping[str, int], vocabulary: Vocabulary
) -> dict[str, str]:
    """Below a header that is a comment, the row of units is one too."""
    if not (first and first[0].cells and COMMENT.match(first[0].cells[0])):
        return {}
    text = " ".join(first[0].cells)[1:]
    words = re.findall(r"[(\[][^)\]]*[)\]]|[^\s,;|]+", text)
    if len(words) != len(layout.header.cells):
        return {}
    if not all(word[0] in "([-" or is_unit(word) for word in words):
        return {}
    return _row_of_units([Row(first[0].line, words)], places, vocabulary)[1]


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
                ",": "with decimal commas, separate the cells by semicolons",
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
