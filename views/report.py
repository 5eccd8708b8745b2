"""One page with a result's findings, its figures and tables, and where it came from."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil, inf
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
import tomli_w
import xarray as xr
from matplotlib.figure import Figure

from ..storage.files import PathLike
from ..storage.record import record_of
from ..storage.study import problems_of
from .finding import Finding
from .page import Page, page
from .results import Result, image, opened, title, view_of
from .sections import Section, amount, listed, time_unit_of, units_of
from .style import flat

MAX_ROWS = 200
MAX_COLUMNS = 9
"""A wider table is cut into several that fit a page, each with the columns that name a row."""

_SETTINGS = {
    "step": "step",
    "rtol": "relative tolerance",
    "atol": "absolute tolerance",
    "max_step": "longest step",
    "first_step": "first step",
    "events": "events:",
    "samples": "times kept:",
}

_TIMES = ("step", "max_step", "first_step", "after", "times")
"""The settings and arguments that are in the unit of time."""


@dataclass(frozen=True)
class _Column:
    heading: str
    kind: str
    cells: Sequence[str]


@dataclass(frozen=True)
class _Part:
    """A section as the template lays it out."""

    title: str
    number: str
    caption: str
    picture: str = ""
    tables: Sequence[Sequence[_Column]] = ()
    note: str = ""


def findings(result: Result | PathLike) -> list[Finding]:
    """The sentences with which the report of a run or a study opens.

    Each is a `str` that also has a `topic`, its `facts` by name, and its `numbers`, each with its
    `value`, its `unit` and its `source` in the stored data.
    """
    result = opened(result)
    sentences = [*view_of(result).findings(result)]
    for line in result.attrs.get("warnings", "").splitlines():
        if (warning := Finding("Warning: {cause}", "warning", cause=line)) not in sentences:
            sentences.append(warning)
    return [each if isinstance(each, Finding) else Finding(each) for each in sentences]


def report(result: Result | PathLike) -> Page:
    """A self-contained page for a run or a study, given as the object or the path of its file."""
    result = opened(result)
    view, record = view_of(result), record_of(result.attrs)
    parts = list(_parts(view.sections(result)))
    numbers = {part.title: part.number for part in parts}
    return page(
        "report.html",
        title(result),
        f"stickslip {result.attrs['kind']} \N{MIDDLE DOT} model: {record.model}",
        findings=[(sentence, numbers.get(sentence.see)) for sentence in findings(result)],
        parts=parts,
        provenance=_provenance(result.attrs),
        sources=_sources(result),
    )


def _sources(result: Result) -> dict[str, str]:
    problems = problems_of(result) if isinstance(result, xr.DataTree) else {}
    files: dict[str, Any] = {f"The file of {name}": own.attrs for name, own in problems.items()}
    methods = {own["name"]: own for own in json.loads(result.attrs.get("methods", "[]"))}
    return {
        **{
            heading: tomli_w.dumps(_without_long_curves(record_of(attrs).source or {}))
            for heading, attrs in (files or {"The scenario's file": result.attrs}).items()
        },
        "Equations": result.attrs.get("equations", ""),
        "Coefficients of the methods": "\n\n".join(_pairs(own, inf) for own in methods.values()),
    }


def _parts(sections: Sequence[Section]) -> Iterator[_Part]:
    counts = Counter[str]()
    for section in sections:
        content, caption = section.content, section.caption
        counts[kind := "Figure" if isinstance(content, Figure) else "Table"] += 1
        number = f"{kind} {counts[kind]}"
        if isinstance(content, Figure):
            yield _Part(section.title, number, caption, picture=image(section.title, content))
        elif content.empty:
            yield _Part(section.title, number, caption, note="None.")
        else:
            cut = f"These are {MAX_ROWS} of {len(content):,} rows; --export writes them all."
            note = cut if len(content) > MAX_ROWS else ""
            yield _Part(section.title, number, caption, tables=_tables(content), note=note)


def _tables(table: pd.DataFrame) -> list[list[_Column]]:
    columns = [_column(name, cells) for name, cells in flat(table.head(MAX_ROWS)).items()]
    rows = list(zip(*(column.cells for column in columns), strict=True))
    telling = (n for n in range(1, MAX_COLUMNS // 2 + 1) if len({r[:n] for r in rows}) == len(rows))
    width = next(telling, 1)
    keys, rest = columns[:width], columns[width:]
    count = max(1, ceil(len(rest) / (MAX_COLUMNS - width)))
    return [[*keys, *(rest[n] for n in own)] for own in np.array_split(range(len(rest)), count)]


def _column(name: object, cells: pd.Series) -> _Column:
    texts = [*map(_text, cells)]
    kind = "number" if cells.dtype.kind in "iuf" else "prose" if max(map(len, texts)) > 20 else ""
    return _Column(str(name), kind, texts)


def _text(cell: object) -> str:
    if pd.isna(cell) is True:
        return "\N{EN DASH}"
    if isinstance(cell, bool | np.bool_):
        return "yes" if cell else "no"
    if isinstance(cell, Integral):
        return f"{cell:,}"
    if isinstance(cell, Real):
        return amount(float(cell), digits=3 if abs(float(cell)) < 1e-4 else 4)
    return str(cell)


def _provenance(attrs: Mapping[Any, Any]) -> dict[str, object]:
    record, unit = record_of(attrs), time_unit_of(attrs)
    arguments, settings = json.loads(attrs["arguments"]), json.loads(attrs["settings"])
    # What a study was told to run takes the place of the scenario's own solver.
    solvers = arguments.pop("solvers", None) or [arguments.pop("solver", settings["solver"])]
    units = dict.fromkeys(_TIMES, unit)
    given = (
        f"{words} {settings[n]} {units.get(n, '')}".strip()
        for n, words in _SETTINGS.items()
        if settings.get(n) is not None
    )
    initial = json.loads(attrs.get("initial", "{}"))
    end = "rest" if record.t_end is None else amount(record.t_end, unit, 6)
    return {
        "Scenario": record.name,
        "Time": "" if "problems" in attrs else f"from {amount(record.t_start, unit, 6)} to {end}",
        "Solver" if len(solvers) == 1 else "Solvers": listed(solvers, most=100),
        "Settings": ", ".join(given),
        "Arguments": _pairs(arguments, units=units),
        "Parameters": _pairs({**record.parameters, **record.values}, units=units_of(attrs)),
        "Initial state": listed(
            (f"{n} = {value}" for n, value in initial.items() if n not in record.values), most=24
        ),
        "Closed form": _pairs(json.loads(attrs.get("exact", "{}")), inf),
        "Versions": _pairs(json.loads(attrs["versions"])),
        "File format": attrs["format_version"],
    }


def _pairs(values: Mapping[str, Any], most: float = 200, units: Mapping[str, str] = {}) -> str:
    texts = (
        f"{name} = {value} {units.get(name, '')}".strip()
        for name, value in values.items()
        if value not in (None, [], {})
    )
    return ", ".join(text if len(text) <= most else f"{text[: int(most)]}..." for text in texts)


def _without_long_curves(tables: Mapping[str, Any]) -> Mapping[str, Any]:
    """A record of thousands of points would bury the rest of the file."""
    long = {
        name: {**curve, **dict.fromkeys("xy", f"{len(curve['x']):,} numbers, in the stored file")}
        for name, curve in tables.get("curves", {}).items()
        if len(curve["x"]) > 50
    }
    return {**tables, "curves": {**tables["curves"], **long}} if long else tables
