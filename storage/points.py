"""The points of a measured curve, from two columns of a table or from a PEER record."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.errors import ScenarioError, blame, suggestion
from ..core.motion import Floats
from ..core.tables import brief
from ..core.units import converted, is_unit, would_convert
from .factors import refuse_unnamed_factors
from .files import PathLike
from .headings import Vocabulary, bracketed, is_suffix, joined_unit, words
from .lines import named_layout, numbered_layout, read_lines
from .numerals import is_numeral
from .peer import peer_record
from .sheets import MAX_FILE_BYTES, Sheet, sheet_of
from .warnings import warn

_SYMBOLS = ("in", "h", "s", "m", "g", "min", "bar", "psi")
"""Units that are as often a symbol or its subscript, as in F_in and mu_s."""

_SCALE = re.compile(
    r"(?:(?:\sx|[*/\N{MULTIPLICATION SIGN}])\s?10+\b|(?:\b|x)1[eE][+-]?\d|\s10\^)\S*"
)
_FOREIGN = re.compile(r"(?:,|\s/|/(?=[\u3040-\ud7af]))\s*([\u0400-\u04ff\u3040-\ud7af/]{1,5})$")
"""A unit in Cyrillic or East Asian letters, which follows a comma or a slash."""

_IN_THE_TRADE = re.compile(
    r"(?i)(?<![a-z])(?:counts|ticks|lsb|samples|frames|months|ips|[lg]pm|g's|microstrain|[µμ]ε|[U1]/min"
    r"|(?:ft|in)[-_.* ]?(?:lb[fs]?|oz)|(?:lb[fs]?|oz)[-_.* ]?(?:ft|in)|(?:N|kgf?|gf?)cm|kgf?m)$"
    r"|(?-i:[A-Z][a-z]*Per[A-Z][a-z]*2?$)"
)
"""Units that pint does not read as they are meant, such as ft-lb and DegPerSec."""


class Axis(NamedTuple):
    """A column by its name or its number from 1, and the unit in which it is wanted."""

    column: str | int | None = None
    unit: str = ""


def read_points(path: PathLike, x: Axis, y: Axis) -> list[Floats]:
    """The values of x and of y, less the rows in which either is empty."""
    with blame(str(path)):
        lines = read_lines(path, MAX_FILE_BYTES)
        if record := peer_record(lines):
            if (x.column, y.column) != (None, None):
                raise ScenarioError("this is a PEER record, without columns; leave out x and y.")
            return [_wanted("x", x, record.times, "s"), _wanted("y", y, record.values, record.unit)]
        if x.column is None or y.column is None:
            raise ScenarioError("say which columns to read; give x and y, as names or numbers.")
        sheet = _sheet(lines, [x, y])
        names = [str(x.column), str(y.column)]
        numbers = sheet.numbers(names)
        filled = ~np.isnan(numbers[names[0]]) & ~np.isnan(numbers[names[1]])
        if not filled.any():
            raise ScenarioError("it has a header and no rows; add rows of numbers.")
        points = [
            _wanted(key, axis, numbers[name][filled], _unit(sheet, name, axis.unit))
            for key, axis, name in zip("xy", (x, y), names, strict=True)
        ]
        sheet = sheet.keeping(filled, "with an empty cell")
        if not any(sheet.header.cells):
            _refuse_disorder(sheet, points[0])
            _doubt_commas(sheet, str(path))
        refuse_unnamed_factors(sheet.rows, numbers[names[0]][filled])
    sheet.warn_of_rows_left_out(str(path))
    return points


def _sheet(lines: Sequence[str], axes: Sequence[Axis]) -> Sheet:
    named = {axis.column: axis.unit for axis in axes if isinstance(axis.column, str)}
    numbered = {str(axis.column): axis.column - 1 for axis in axes if isinstance(axis.column, int)}
    vocabulary = Vocabulary(named)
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


def _unit(sheet: Sheet, name: str, wanted: str) -> str:
    """A column that is named in full, or by number, may have its unit in its heading too."""
    heading = sheet.heading(name)
    if sheet.units[name]:
        return sheet.units[name]
    # The brackets in Force (left) may be part of a name.
    if (unit := bracketed(heading)) and (wanted or not name.endswith((")", "]")) or is_unit(unit)):
        return unit
    if foreign := _FOREIGN.search(heading):
        return foreign[1]
    if scale := _SCALE.search(heading):
        raise ScenarioError(
            f"the heading {brief(heading)} has the factor {scale[0].strip()}, which may multiply "
            "or divide; take it out, and give the numbers in a unit."
        )
    *others, last = words(heading) or [""]
    is_plain = last.lower() not in _SYMBOLS or (wanted and others)
    if wanted and (trade := _IN_THE_TRADE.search(heading)) and trade[0] != wanted:
        raise ScenarioError(
            f"the heading {brief(heading)} ends in {trade[0]}, which cannot be converted; "
            f"end it with a unit in brackets, such as ({wanted})."
        )
    if joined := joined_unit(heading, wanted):
        raise _doubt_of_unit(heading, joined, wanted)
    if last and is_plain and is_suffix(last, wanted):
        return last
    # To pint nearly any suffix is a unit, and the c of v_c is the speed of light.
    for place, word in enumerate([*others, last]):
        is_clear = word.lower() not in _SYMBOLS and is_suffix(word, wanted)
        is_last = place == len(others) and (word != "c" if others else word in _SYMBOLS)
        may_be = is_clear or (is_last and wanted)
        if may_be and would_convert(word, wanted):
            raise _doubt_of_unit(heading, word, wanted)
    return ""


def _doubt_of_unit(heading: str, word: str, wanted: str) -> ScenarioError:
    return ScenarioError(
        f"in the heading {brief(heading)}, {word} may be a unit or part of the name; "
        f"end the heading with ({word}) or with ({wanted or '-'})."
    )


def _wanted(key: str, axis: Axis, values: Floats, unit: str) -> Floats:
    try:
        return converted(values, unit, axis.unit, "refuse")
    except ScenarioError as error:
        cure = f"set {key}_unit to the model's unit, or to {brief(unit)} to keep the numbers"
        raise ScenarioError(f"{key}: {error}; {cure}.") from None
