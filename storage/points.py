"""The points of a measured curve, from two columns of a table or from a PEER record."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..core.errors import ScenarioError, blame, suggestion
from ..core.motion import Floats
from ..core.tables import brief
from ..core.units import converted, is_unit
from .files import PathLike
from .sheets.clocks import refuse_compact_clock
from .sheets.factors import refuse_unnamed_factors
from .sheets.headings import Vocabulary, bracketed
from .sheets.lines import HEADER_WITHIN, named_layout, numbered_layout, read_lines
from .sheets.numerals import Notation, is_numeral
from .sheets.passes import with_doubt_of_kinds, with_doubt_of_order
from .sheets.peer import peer_record
from .sheets.reading import MAX_FILE_BYTES, sheet_of
from .sheets.sheet import Sheet
from .sheets.wording import hides_no_unit, refuse_factor, refuse_guess, refuse_rival, suffix
from .warnings import warn

_LONG_ROW = 8
"""So many channels do not rise from left to right by chance."""


class Axis(NamedTuple):
    """A column by its name or its number from 1, its wanted unit, and the one that it is in."""

    column: str | int | None = None
    unit: str = ""
    file_unit: str = ""


def read_points(path: PathLike, x: Axis, y: Axis) -> list[Floats]:
    """The values of x and of y, less the rows in which either is empty."""
    with blame(str(path)):
        lines = read_lines(path, MAX_FILE_BYTES)
        if record := peer_record(lines):
            if (x.column, y.column) != (None, None):
                raise ScenarioError("this is a PEER record, without columns; leave out x and y.")
            units = _agreed("x", x, "s"), _agreed("y", y, record.unit)
            return [*map(_wanted, "xy", (x, y), (record.times, record.values), units)]
        if x.column is None or y.column is None:
            raise ScenarioError("say which columns to read; give x and y, as names or numbers.")
        sheet = _sheet(lines, [x, y])
        names = [str(x.column), str(y.column)]
        _judge_layout(sheet, str(path))
        numbers = sheet.numbers(names)
        filled = ~np.isnan(numbers[names[0]]) & ~np.isnan(numbers[names[1]])
        if not filled.any():
            raise ScenarioError("it has a header and no rows; add rows of numbers.")
        axes = dict(zip(names, (x, y), strict=True))
        units = (_unit("x", x, sheet), _unit("y", y, sheet))
        points = [*map(_wanted, "xy", (x, y), (numbers[name][filled] for name in names), units)]
        sheet = replace(sheet, units=dict(zip(names, units, strict=True)))
        sheet = sheet.keeping(filled, "with an empty cell")
        if not any(sheet.header.cells):
            _refuse_disorder(sheet, points[0])
            _doubt_commas(sheet, str(path))
        refuse_unnamed_factors(sheet.rows, numbers[names[0]][filled])
        refuse_compact_clock(sheet, names[0], numbers[names[0]][filled])
        sheet.doubt_fill_values(str(path), {name: numbers[name][filled] for name in names})
        wanted = {name: axis.unit for name, axis in axes.items()}
        doubted = [n for n in names if wanted[n] or not hides_no_unit(_heading(sheet, n))]
        cure = "give the file's units as x_file_unit and y_file_unit, or in its headings"
        cure += "" if x.unit and y.unit else ", and the model's as x_unit and y_unit"
        sheet.account_for_units(str(path), wanted, cure, doubted)
    rows = [np.arange(len(sheet.rows))]
    sheet = with_doubt_of_order(sheet, np.column_stack(points), rows, "keep one")
    sheet = with_doubt_of_kinds(sheet, rows, "keep the rows that belong to the curve")
    sheet.account_for_rows(str(path))
    return points


def _sheet(lines: Sequence[str], axes: Sequence[Axis]) -> Sheet:
    named = {axis.column: axis.unit for axis in axes if isinstance(axis.column, str)}
    numbered = {str(axis.column): axis.column - 1 for axis in axes if isinstance(axis.column, int)}
    vocabulary = Vocabulary(named, series=str(axes[0].column), is_chosen=True)
    layout = (
        named_layout(lines, vocabulary) if named else numbered_layout(lines, [*numbered.values()])
    )
    for number, place in numbered.items():
        if place >= len(layout.header.cells):
            raise ScenarioError(f"there is no column {number}, only {len(layout.header.cells)}.")
    sheet = sheet_of(layout, vocabulary, numbered=numbered)
    for name in named:
        if name not in sheet.places:
            hint = suggestion(name, filter(None, sheet.header.cells))
            if any(is_numeral(cell) for cell in sheet.header.cells):
                hint = "Without a header, give the columns by number, as x = 1 and y = 2."
            raise ScenarioError(f"there is no column {name}. {hint}")
    return sheet


def _judge_layout(sheet: Sheet, place: str) -> None:
    """Without a header, only the order of x shows that it runs along the lines.

    ``numpy.savetxt(path, (x, y))`` writes a series in each, and Abaqus several points.
    """
    if any(sheet.header.cells) or not sheet.rows or len(sheet.header.cells) < 3:
        return
    rows = [row.cells for row in sheet.rows[:HEADER_WITHIN]]
    notation = Notation.of(rows, sheet.separator)
    table = np.array([*map(notation.values, rows)])
    table = table[:, : np.flatnonzero(~np.isnan(table).all(axis=0)).max(initial=0) + 1]
    width, line = table.shape[1], sheet.rows[0].line
    along = min(sheet.places[sheet.vocabulary.series], len(rows) - 1)
    steps = np.diff(table[along])
    if width > max(2, len(sheet.rows)) and ((steps > 0).all() or (steps < 0).all()):
        doubt = (
            f"x seems to run along line {sheet.rows[along].line}; transpose the table, or if its "
            "columns are the series give them a header."
        )
        if width >= _LONG_ROW:
            raise ScenarioError(doubt)
        warn(place, [doubt])
        return
    for size in (own for own in (2, 3, 4) if width > own and width % own == 0):
        x = table[:, ::size].ravel()
        steps = np.diff(x[: np.flatnonzero(~np.isnan(x)).max(initial=0) + 1])
        if len(rows) > 1 and (steps >= 0).all() and 3 * (steps > 0).sum() > 2 * len(steps):
            raise ScenarioError(
                f"line {line} seems to hold {width // size} points; put each on a line of its "
                "own, or if the columns are the series give them a header."
            )


def _refuse_disorder(sheet: Sheet, x: Floats) -> None:
    """Without a header, only the order shows a line of sizes, or samples that are no x at all."""
    ways = np.sign(np.diff(x))
    for turn in np.flatnonzero(ways[1:] * ways[:-1] < 0).tolist():
        raise ScenarioError(
            f"x turns back at line {sheet.rows[turn + 1].line}; remove any line that is no point, "
            "and sort the rest or give them a header."
        )


def _doubt_commas(sheet: Sheet, place: str) -> None:
    """Without a header, 0,5,1,25 is four whole numbers or two decimals.

    Only -0, or a zero in front as in 1,05, speaks for decimals.
    """
    if sheet.separator != "," or len(sheet.header.cells) <= max(sheet.places.values()) + 1:
        return
    rows = [",".join(row.cells).rstrip(",") for row in sheet.rows]
    if not all(re.fullmatch(r"[\d,eE+-]+", row) for row in rows):
        return
    doubt = "the commas may be decimal ones; separate the cells by semicolons, or add a header."
    for row, text in zip(sheet.rows, rows, strict=True):
        if re.search(r"-0,\d|\d,0\d", text):
            raise ScenarioError(f"line {row.line} is {brief(text)}, and {doubt}")
    parts = [row.cells[1 : max(sheet.places.values()) + 2] for row in sheet.rows]
    if any(all(cell[:1].isdigit() for cell in column) for column in zip(*parts, strict=True)):
        warn(place, [f"it is read as whole numbers, but {doubt}"])


def _heading(sheet: Sheet, name: str) -> str:
    """Without the mark of a comment, and the t of x(t)."""
    return re.sub(r"^[#%]\s*(?=.)|\(t\)", "", sheet.header.cell(sheet.places[name]))


def _unit(key: str, axis: Axis, sheet: Sheet) -> str:
    """The unit of a column. One that is named in full, or by number, may have it in its heading."""
    name = str(axis.column)
    heading = _heading(sheet, name)
    unit = sheet.units[name] or bracketed(heading)
    if axis.file_unit:
        return _agreed(key, axis, unit)
    refuse_factor(key, heading, unit)
    # The brackets in Force (left) may be part of a name.
    if unit and (axis.unit or sheet.units[name] or not name.endswith((")", "]")) or is_unit(unit)):
        if not axis.unit:
            refuse_rival(key, heading, unit)
    else:
        unit = suffix(key, heading, axis.unit)
    refuse_guess(heading, unit, axis.unit, f"give its unit as {key}_file_unit")
    return unit


def _agreed(key: str, axis: Axis, unit: str) -> str:
    """The unit that the scenario gives to a column, unless the file's own is another."""
    if axis.file_unit and is_unit(unit) and not np.isclose(converted(1, unit, axis.file_unit), 1):
        raise ScenarioError(f"{key} is in {unit}, but {key}_file_unit is {axis.file_unit}.")
    return axis.file_unit or unit


def _wanted(key: str, axis: Axis, values: Floats, unit: str) -> Floats:
    try:
        return converted(values, unit, axis.unit, "refuse")
    except ScenarioError as error:
        cure = f"set {key}_unit to the model's unit, or to {brief(unit)} to keep the numbers"
        raise ScenarioError(f"{key}: {error}; {cure}.") from None
