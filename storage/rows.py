"""A CSV file with one run in each row, as people and spreadsheets save it."""

import csv
import re
from array import array
from collections.abc import Iterator, Sequence
from typing import TextIO

import numpy as np

from ..core.errors import ScenarioError, suggestion
from ..core.motion import Floats
from ..core.tables import brief
from .files import PathLike

MAX_ROWS = 1_000_000

_TITLE_LINES = 100
COMMENT = re.compile(r"#(\s|$)")
"""A space must follow, or a spreadsheet's ``#DIV/0!`` would silently drop its row."""

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.ASCII | re.IGNORECASE)


def read_rows(path: PathLike, known: Sequence[str]) -> dict[str, Floats]:
    """The columns of the file, whose header must name only some of `known`, in any letter case."""
    try:
        with open(path, encoding="utf-8-sig", newline="") as file:
            return _columns(file, known)
    except OSError as error:
        complaint = f"it cannot be read ({error.strerror}); check the name."
    except (UnicodeDecodeError, csv.Error):
        complaint = "it is not a table in UTF-8 text; save it as CSV UTF-8."
    except ScenarioError as error:
        complaint = str(error)
    raise ScenarioError(f"{path}: {complaint}")


def _columns(file: TextIO, known: Sequence[str]) -> dict[str, Floats]:
    header_line, separator, names = _header(file, known)
    columns = {name: array("d") for name in names if name}
    for count, (line, cells) in enumerate(_rows(file, separator, names, header_line)):
        if count == MAX_ROWS:
            raise ScenarioError(f"it has more than {MAX_ROWS:,} rows; split it, or use --vary.")
        if any(cells[len(names) :]):
            raise ScenarioError(
                f"line {line} has more cells than the header; with decimal commas, "
                "separate the cells by semicolons."
            )
        for name, cell in zip(names, [*cells, *[""] * len(names)], strict=False):
            if name:
                columns[name].append(_number(cell, separator, f"line {line}, {name}"))
    if not any(columns.values()):
        raise ScenarioError("it has a header and no rows; add one row for each run.")
    return {name: np.array(column) for name, column in columns.items()}


def _header(file: TextIO, known: Sequence[str]) -> tuple[int, str, list[str]]:
    """The first line that names a known column. A column without a name is left out."""
    spelt = {name.lower(): name for name in known} | {name: name for name in known}
    first = ""
    for number, line in zip(range(1, _TITLE_LINES), file, strict=False):
        for separator in ";\t,":
            cells = _stripped(next(csv.reader([line], delimiter=separator), []))
            names = [spelt.get(cell) or spelt.get(cell.lower(), cell) for cell in cells]
            if any(name in spelt for name in names):
                _check_names([name for name in names if name], known, number)
                return number, separator, names
        first = first or re.split("[;\t,]", line)[0].strip()
    raise ScenarioError(f"no header names a parameter or state. {suggestion(first, known)}")


def _check_names(names: Sequence[str], known: Sequence[str], line: int) -> None:
    for name in names:
        if name not in known:
            raise ScenarioError(
                f"line {line}: the column {brief(name)} is not a parameter or state; "
                f"rename or remove it. {suggestion(name, known)}"
            )
        if names.count(name) > 1:
            raise ScenarioError(f"line {line}: there are two columns {name}; remove one.")


def _rows(
    file: TextIO, separator: str, names: Sequence[str], header_line: int
) -> Iterator[tuple[int, list[str]]]:
    """The rows with their line numbers, less empty ones, comments and repeated headers."""
    header = [name.lower() for name in names]
    reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
    for cells in map(_stripped, reader):
        if any(cells) and not COMMENT.match(cells[0]) and list(map(str.lower, cells)) != header:
            yield header_line + reader.line_num, cells


def _stripped(cells: Sequence[str]) -> list[str]:
    return [cell.strip().strip('"') for cell in cells]


def _number(cell: str, separator: str, place: str) -> float:
    text = cell.replace("\N{MINUS SIGN}", "-")
    if separator != ";" and re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", text):
        raise ScenarioError(f"{place}: the comma in {cell} is ambiguous; use a point, or none.")
    if not _NUMBER.fullmatch(text := text.replace(",", ".")):
        raise ScenarioError(f"{place} is {brief(cell) if cell else 'empty'}; give a plain number.")
    return float(text)
