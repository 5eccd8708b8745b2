"""Recorded tracks: a table of times and measured states, as people save it."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import isfinite, nan, pi
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.errors import ScenarioError
from ..core.motion import Floats
from ..core.tables import brief
from .files import PathLike
from .rows import COMMENT

MAX_FILE_BYTES = 50_000_000
HEADER_WITHIN = 100
"""The header must be among this many first lines."""

_SEPARATORS = ",;\t| "
_ROLES = {
    **dict.fromkeys(("t", "time", "timestamp"), "t"),
    **dict.fromkeys(("shot", "shotid", "run", "trial", "recording"), "shot"),
    **dict.fromkeys(("ball", "body"), "body"),
}
_MISSING = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none"}
_UNITS = {
    "m": {"m": 1, "meter": 1, "metre": 1, "cm": 1e-2, "mm": 1e-3, "km": 1e3}
    | {"in": 0.0254, "inch": 0.0254, "inches": 0.0254, "ft": 0.3048},
    "s": {"s": 1, "sec": 1, "second": 1, "ms": 1e-3, "msec": 1e-3, "min": 60, "h": 3600},
    "rad": {"rad": 1, "radian": 1, "deg": pi / 180, "degree": pi / 180, "°": pi / 180},
}
_WITH_UNIT = re.compile(r"(.+?)\s*(?:\((.*)\)|\[(.*)\]|(?:\sin\s|[_/\s])\s*([^_\s]+))")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?")
_NAME = re.compile(r"[^\x00-\x1f\x7f-\x9f]{1,200}")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class Recording:
    """The samples of one shot or trial, in order of time.

    Attributes
    ----------
    bodies
        For each sample the body's name, or ``""`` if the table has no such column.
    values
        Each measured quantity, in the model's unit; NaN where the cell is empty.
    """

    name: str
    times: Floats
    bodies: NDArray[np.str_]
    values: Mapping[str, Floats]


@dataclass(frozen=True)
class _Column:
    place: int
    heading: str
    unit: str


_Row = tuple[int, list[str]]
"""The number of a line, and its cells."""


def read_tracks(
    source: PathLike | Mapping[str, Any], quantities: Mapping[str, str]
) -> list[Recording]:
    """The recordings in a CSV file, or in columns by name such as a `pandas.DataFrame`.

    `quantities` gives the unit of each quantity to look for; other columns are left out.
    """
    place = str(source) if isinstance(source, str | Path) else "tracks"
    try:
        if isinstance(source, str | Path):
            rows, name = _file_rows(Path(source), quantities), Path(source).stem
        else:
            rows, name = _column_rows(source), place
        return _recordings(rows, quantities, name)
    except ScenarioError as error:
        raise ScenarioError(f"{place}: {error}") from None


def as_columns(recordings: Sequence[Recording]) -> dict[str, list[Any]]:
    """The columns from which `read_tracks` gives these recordings again."""
    columns = {
        "shot": [r.name for r in recordings for _ in r.times],
        "t": np.concatenate([r.times for r in recordings]).tolist(),
    }
    if recordings[0].bodies[0]:
        columns["body"] = np.concatenate([r.bodies for r in recordings]).tolist()
    for name in recordings[0].values:
        columns[name] = np.concatenate([r.values[name] for r in recordings]).tolist()
    return columns


def _column_rows(columns: Any) -> list[_Row]:
    try:
        names = list(columns.keys())
        body = zip(*(list(columns[name]) for name in names), strict=True)
        return list(enumerate(([str(cell).strip() for cell in row] for row in (names, *body)), 1))
    except (AttributeError, TypeError, ValueError):
        raise ScenarioError("give a CSV file, or columns of equal length by name.") from None


def _file_rows(path: Path, quantities: Mapping[str, str]) -> list[_Row]:
    """The rows from the header on: that line, and that separator, which name the most columns."""
    lines = _text(path).split("\n")

    def named(start: int, separator: str) -> int:
        _, cells = next(_split(lines[start : start + 1], separator, start), (0, []))
        roles = {role for cell in cells if (role := _meaning(cell, quantities)[0])}
        return len(roles) if "t" in roles else 0

    starts = [n for n, line in enumerate(lines[:HEADER_WITHIN]) if len(line) < 100_000]
    options = [(start, separator) for separator in _SEPARATORS for start in starts]
    start, separator = max(options, key=lambda option: named(*option), default=(0, ","))
    if not named(start, separator):
        raise ScenarioError(f"no header names a column of times; {_expected(quantities)}")
    return list(_split(lines[start:], separator, start))


def _text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ScenarioError(f"the file is over {MAX_FILE_BYTES:,} bytes; split it.")
        with path.open(encoding="utf-8-sig") as file:
            return file.read(MAX_FILE_BYTES)
    except OSError as error:
        raise ScenarioError(f"cannot be read ({error.strerror}); give a CSV file.") from None
    except UnicodeDecodeError:
        raise ScenarioError("this is not UTF-8 text; save it as CSV UTF-8.") from None


def _split(lines: Sequence[str], separator: str, skipped: int) -> Iterator[_Row]:
    reader = csv.reader(io.StringIO("\n".join(lines)), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            yield skipped + reader.line_num, [cell.strip() for cell in cells]
    except csv.Error:
        line = skipped + reader.line_num
        raise ScenarioError(f"line {line}: a cell never ends; close its quotation mark.") from None


def _meaning(heading: str, quantities: Mapping[str, str]) -> tuple[str, str]:
    """The role or quantity that a heading names, or ``""``, and the unit that it gives."""
    heading = heading.lstrip("# ")
    if name := _known(heading, quantities):
        return name, ""
    if (match := _WITH_UNIT.fullmatch(heading)) and (name := _known(match[1], quantities)):
        unit = (match[2] or match[3] or match[4] or "").strip()
        # Without brackets, x_error is another column; x_mm is not.
        if not match[4] or _size(unit) or unit.lower() in ("px", quantities.get(name)):
            return name, unit
    return "", ""


def _known(text: str, quantities: Mapping[str, str]) -> str:
    if text in quantities:
        return text
    plain = _plain(text)
    return _ROLES.get(plain) or next((name for name in quantities if _plain(name) == plain), "")


def _plain(name: str) -> str:
    return re.sub(r"[\s._-]", "", name.casefold())


def _size(unit: str) -> tuple[str, float] | None:
    """The SI unit of the same kind as `unit`, and how many of those it is."""
    above, slash, below = unit.lower().replace(" ", "").partition("/")
    if slash:
        top, bottom = _size(above), _size(below)
        return (f"{top[0]}/{bottom[0]}", top[1] / bottom[1]) if top and bottom else None
    spellings = (above, above.removesuffix("s"))
    found = ((base, own[s]) for s in spellings for base, own in _UNITS.items() if s in own)
    return next(found, None)


def _factor(column: _Column, wanted: str) -> float:
    if column.unit in ("", wanted):
        return 1.0
    given, target = _size(column.unit), _size(wanted)
    if given and not wanted:
        return given[1]
    if given and target and given[0] == target[0]:
        return given[1] / target[1]
    if not wanted:
        return 1.0
    raise ScenarioError(
        f"the unit of the column {brief(column.heading)} cannot be converted; give it in {wanted}."
    )


def _columns(header: Sequence[str], quantities: Mapping[str, str]) -> dict[str, _Column]:
    columns: dict[str, _Column] = {}
    for place, heading in enumerate(header):
        name, unit = _meaning(heading, quantities)
        if name in columns:
            first = brief(columns[name].heading)
            raise ScenarioError(f"the columns {first} and {brief(heading)} are rivals; keep one.")
        if name:
            columns[name] = _Column(place, heading, unit)
    if "t" not in columns or not columns.keys() & quantities.keys():
        raise ScenarioError(f"the header is {brief(', '.join(header))}; {_expected(quantities)}")
    return columns


def _expected(quantities: Mapping[str, str]) -> str:
    return f"head the columns t and the states, such as {', '.join(list(quantities)[:6])}."


def _recordings(rows: list[_Row], quantities: Mapping[str, str], name: str) -> list[Recording]:
    header = rows[0][1]
    columns = _columns(header, quantities)
    body = list(_body(rows[1:], header))
    units = {"t": "s"} | {key: unit for key, unit in quantities.items() if key in columns}
    _check_decimal_mark(body, [columns[key] for key in units])
    table = np.column_stack(
        [_numbers(body, columns[k]) * _factor(columns[k], units[k]) for k in units]
    )
    kept = np.flatnonzero(~np.isnan(table[:, 0]) & ~np.isnan(table[:, 1:]).all(axis=1))
    if not len(kept):
        raise ScenarioError("there are no samples below the header; add rows of numbers.")
    body, table = [body[row] for row in kept], table[kept]
    shots, bodies = _labels(body, columns.get("shot"), name), _labels(body, columns.get("body"), "")
    order = np.lexsort((*table.T[:0:-1], bodies, table[:, 0], shots))
    # A row that is repeated exactly is one sample.
    same = (table[order[1:]] == table[order[:-1]]).all(axis=1)
    same &= (shots[order[1:]] == shots[order[:-1]]) & (bodies[order[1:]] == bodies[order[:-1]])
    order = order[np.append(True, ~same)]
    recordings = [
        Recording(
            name=str(shots[own[0]]),
            times=table[own, 0],
            bodies=bodies[own],
            values=dict(zip(list(units)[1:], table[own, 1:].T, strict=True)),
        )
        for own in np.split(order, np.unique(shots[order], return_index=True)[1][1:])
    ]
    return sorted(recordings, key=lambda recording: _natural(recording.name))


def _body(rows: Sequence[_Row], header: list[str]) -> Iterator[_Row]:
    """The rows that hold data, each as long as the header."""
    for line, cells in rows:
        if not any(cells) or cells == header or COMMENT.match(cells[0]):
            continue
        if any(cells[len(header) :]):
            raise ScenarioError(
                f"line {line} has {len(cells)} cells and the header {len(header)}; "
                "with decimal commas, separate the cells by semicolons."
            )
        yield line, cells + [""] * (len(header) - len(cells))


def _check_decimal_mark(body: Sequence[_Row], columns: Sequence[_Column]) -> None:
    """A comma is a decimal mark, unless it may also group thousands."""
    cells = [(line, row[column.place]) for line, row in body for column in columns]
    commas = [(line, cell) for line, cell in cells if "," in cell]
    if not commas:
        return
    if any("." in cell for _, cell in cells) or all(_GROUPED.fullmatch(c) for _, c in commas):
        line, cell = commas[0]
        raise ScenarioError(
            f"line {line}: the comma in {brief(cell)} may mark decimals or thousands; "
            "use one decimal mark throughout, and no grouping."
        )


def _numbers(body: Sequence[_Row], column: _Column) -> Floats:
    def number(line: int, cell: str) -> float:
        text = cell.lower().replace("\N{MINUS SIGN}", "-")
        if text in _MISSING:
            return nan
        if _NUMBER.fullmatch(text) and isfinite(value := float(text.replace(",", "."))):
            return value
        raise ScenarioError(
            f"line {line}: {brief(column.heading)} is {brief(cell)}; give a plain number, "
            "with any unit in the header, or leave the cell empty."
        )

    return np.array([number(line, cells[column.place]) for line, cells in body])


def _labels(body: Sequence[_Row], column: _Column | None, default: str) -> NDArray[np.str_]:
    """The names in a column. Variants such as ``Red.`` and ``red`` take the commonest spelling."""
    if column is None:
        return np.full(len(body), default)
    for line, cells in body:
        if not _NAME.fullmatch(cells[column.place]):
            raise ScenarioError(
                f"line {line}: {brief(column.heading)} is {brief(cells[column.place])}; "
                "give a name of up to 200 visible letters in every row."
            )
    cells = [row[column.place] for _, row in body]
    names, index, counts = np.unique(cells, return_inverse=True, return_counts=True)
    keys = np.array([unicodedata.normalize("NFKC", name).casefold().rstrip(".") for name in names])
    spelling = {keys[n]: names[n] for n in np.argsort(counts, kind="stable")}
    return np.array([spelling[key] for key in keys])[index]


def _natural(name: str) -> list[Any]:
    """Sorts shot 2 before shot 10."""
    return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"(\d+)", name))]
