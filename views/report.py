"""One page with a result's figures, its tables and where it came from."""

import json
from collections.abc import Iterator, Mapping
from html import escape
from numbers import Real
from typing import Any

import pandas as pd
import tomli_w

from ..storage.files import PathLike
from ..storage.record import record_of
from .page import Page, page
from .results import Result, image, opened, plot, tables, title
from .style import flat

MAX_ROWS = 200


def report(result: Result | PathLike) -> Page:
    """A self-contained page for a run or a study, given as the object or the path of its file."""
    result = opened(result)
    figures = {name: image(name, canvas) for name, canvas in plot(result).items()}
    listed = {name: _table(table) for name, table in tables(result).items()}
    sections = (
        f"<h2>{escape(name.replace('_', ' '))}</h2>{figures.get(name, '')}{listed.get(name, '')}"
        for name in {**figures, **listed}
    )
    kind, model = result.attrs["kind"], record_of(result.attrs).model
    return page(
        title(result),
        f"stickslip {kind} \N{MIDDLE DOT} model: {model}",
        "\n".join([*sections, *_provenance(result.attrs)]),
    )


def _provenance(attrs: Mapping[Any, Any]) -> Iterator[str]:
    record = record_of(attrs)
    yield "<h2>Provenance</h2>"
    yield '<p class="note"><code>stickslip rerun FILE</code> repeats this from its file.</p>'
    facts = {
        "scenario": record.name,
        "time": f"from {record.t_start:g} s to "
        + ("rest" if record.t_end is None else f"{record.t_end:g} s"),
        "solver settings": _pairs(json.loads(attrs["settings"])),
        "arguments": _pairs(json.loads(attrs["arguments"])),
        "parameters": _pairs({**record.parameters, **record.values}),
        "versions": _pairs(json.loads(attrs["versions"])),
        "format version": attrs["format_version"],
    }
    yield _table(pd.DataFrame([f for f in facts.items() if f[1]], columns=["", "as stored"]))
    texts = {
        "The scenario's file": tomli_w.dumps(record.source or {}),
        "Equations": attrs.get("equations"),
    }
    for heading, text in texts.items():
        if text:
            yield f"<details><summary>{heading}</summary><pre>{escape(text)}</pre></details>"


def _pairs(values: Mapping[str, Any]) -> str:
    texts = (f"{name} = {value}" for name, value in values.items() if value is not None)
    return ", ".join(text if len(text) <= 200 else f"{text[:200]}..." for text in texts)


def _table(table: pd.DataFrame) -> str:
    if table.empty:
        return '<p class="note">None.</p>'
    shown = flat(table.head(MAX_ROWS))
    styles = [' class="number"' if dtype.kind in "iuf" else "" for dtype in shown.dtypes]

    def line(tag: str, cells: Any) -> str:
        pairs = zip(styles, cells, strict=True)
        return "".join(f"<{tag}{style}>{escape(_text(cell))}</{tag}>" for style, cell in pairs)

    rows = [line("th", shown.columns), *(line("td", row) for row in shown.itertuples(index=False))]
    html = f'<div class="scroll"><table>{"".join(f"<tr>{row}</tr>" for row in rows)}</table></div>'
    if len(table) > MAX_ROWS:
        html += f'<p class="note">{MAX_ROWS} of {len(table):,} rows; --export writes them all.</p>'
    return html


def _text(cell: object) -> str:
    if pd.isna(cell) is True:
        return "\N{EN DASH}"
    return f"{cell:.6g}" if isinstance(cell, Real) and not isinstance(cell, int) else str(cell)
