"""Columns in memory, such as a `pandas.DataFrame`'s, as the rows that a file would have."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np

from ...core.errors import ScenarioError
from ...core.units import magnitude, numbers_and_unit, unit_in_attrs, unit_of
from ..alignment import refuse_misaligned
from .headings import bracketed
from .lines import Layout, Row
from .numerals import unambiguous


def column_layout(source: Any) -> Layout:
    """The table of a DataFrame, a Dataset, a structured array, or a mapping of columns."""
    try:
        names, columns = zip(*_named(source), strict=True)
        refuse_misaligned(columns)
        entries, units = zip(*map(_entries_and_unit, columns), strict=True)
        rows = list(zip(*entries, strict=True))
    except ScenarioError:
        raise
    except (AttributeError, TypeError, ValueError):
        raise ScenarioError("give a CSV file, or columns of equal length by name.") from None
    header = [_heading(n, u or unit_in_attrs(source, n)) for n, u in zip(names, units, strict=True)]
    cells = (Row(line, [*map(_text, row)]) for line, row in enumerate(rows, 2))
    return Layout(Row(1, header), "", cells)


def _heading(name: Any, unit: str) -> str:
    heading = str(name).strip()
    return f"{heading} ({unit})" if heading and unit not in ("", bracketed(heading)) else heading


def _named(source: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(source, np.ndarray):
        return [(name, source[name]) for name in source.dtype.names or ()]
    if hasattr(source, "data_vars"):
        return [(name, source[name]) for name in source.variables if source[name].ndim]
    if any(getattr(getattr(source, "index", None), "names", ())):  # as after set_index("t")
        source = source.reset_index([n for n in source.index.names if n not in source])
    elif hasattr(source, "columns") and hasattr(source, "index") and source.index.dtype.kind == "O":
        return [("", [*source.index]), *source.items()]  # the labels may show a row of totals
    return [*source.items()]


def _entries_and_unit(column: Any) -> tuple[Any, str]:
    if isinstance(column, str | bytes | Set):
        raise TypeError
    entries, unit = numbers_and_unit([*column.values()] if isinstance(column, Mapping) else column)
    if isinstance(entries, np.ndarray) and entries.ndim == 2 and 1 in entries.shape:
        entries = entries.flat  # MATLAB has no flat arrays
    elif not unit and len(entries := [*entries]) and all(map(unit_of, entries)):
        unit = unit_of(entries[0])
        entries = magnitude("a column", entries, unit)
    return entries, unit


def _text(entry: Any) -> str:
    """A number in memory has a decimal point, whatever the text in other columns suggests."""
    if isinstance(entry, str):
        return entry.strip()
    return "" if type(entry).__name__ == "MaskedConstant" else unambiguous(str(entry).strip())
