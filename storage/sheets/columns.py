"""Columns in memory, such as a `pandas.DataFrame`'s, as the rows that a file would have."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np

from ...core.errors import ScenarioError
from ...core.units import numbers_and_unit
from ..alignment import refuse_misaligned
from .lines import Layout, Row
from .numerals import unambiguous


def column_layout(source: Any) -> Layout:
    """The table of a DataFrame, a Dataset, a structured array, or a mapping of columns."""
    try:
        names, columns = zip(*_named(source), strict=True)
        refuse_misaligned(columns)
        entries, units = zip(*map(_entries_and_unit, columns), strict=True)
        rows = list(zip(*entries, strict=True))
    except (AttributeError, TypeError, ValueError):
        raise ScenarioError("give a CSV file, or columns of equal length by name.") from None
    header = [f"{n} ({u})" if u else str(n).strip() for n, u in zip(names, units, strict=True)]
    cells = (Row(line, [*map(_text, row)]) for line, row in enumerate(rows, 2))
    return Layout(Row(1, header), "", cells)


def _named(source: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(source, np.ndarray):
        return [(name, source[name]) for name in source.dtype.names or ()]
    if hasattr(source, "data_vars"):
        return [(name, source[name]) for name in source.variables if source[name].ndim]
    if any(getattr(getattr(source, "index", None), "names", ())):  # as after set_index("t")
        source = source.reset_index([n for n in source.index.names if n not in source])
    units = getattr(source, "attrs", {}).get("units")
    units = units if isinstance(units, Mapping) else {}
    return [(f"{n} ({units[n]})" if units.get(n) else n, own) for n, own in source.items()]


def _entries_and_unit(column: Any) -> tuple[Any, str]:
    if isinstance(column, str | bytes | Set):
        raise TypeError
    entries, unit = numbers_and_unit([*column.values()] if isinstance(column, Mapping) else column)
    if isinstance(entries, np.ndarray) and entries.ndim == 2 and 1 in entries.shape:
        entries = entries.flat  # MATLAB has no flat arrays
    return entries, unit


def _text(entry: Any) -> str:
    """A number in memory has a decimal point, whatever the text in other columns suggests."""
    if isinstance(entry, str):
        return entry.strip()
    return "" if type(entry).__name__ == "MaskedConstant" else unambiguous(str(entry).strip())
