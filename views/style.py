"""What all figures and exported tables share: their look, and users' text kept as text."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..core.errors import ScenarioError
from ..storage.files import atomic_write, check_writable

if TYPE_CHECKING:
    import pandas as pd

PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
"""Okabe and Ito's colours, which stay apart under the common kinds of colour blindness."""

COLOURMAP = "viridis"
INK = "#22272e"
GREY = "#8a929c"
PALE = "#d5d9de"
FORMATS = ("png", "svg", "pdf")
PRINT_DPI = 600
"""Of what a vector figure holds as pixels, such as a cloud of dots."""

_MARKERS = "os^Dv<>pP*Xh"
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def colour(number: int) -> str:
    """The colour of the `number`-th series."""
    return PALETTE[number % len(PALETTE)]


def pen(number: int) -> dict[str, Any]:
    """The `number`-th line's colour, dashes and marker, which tell dozens apart, also in grey."""
    turn, shade = divmod(number, len(PALETTE) - 1)  # a yellow line is too faint
    return {
        "color": PALETTE[shade],
        "linestyle": ("-", "--", ":")[turn % 3],
        "marker": _MARKERS[number % len(_MARKERS)],
        "markersize": 4.5,
        "linewidth": 1.2,
    }


@lru_cache(maxsize=1024)
def mixed(shade: str, other: str, share: float) -> str:
    """`shade` with a share of another colour."""
    red, green, blue = np.average([to_rgb(shade), to_rgb(other)], 0, [1 - share, share])
    return to_hex((red, green, blue))


def literal(text: object) -> str:
    """`text` such that matplotlib shows it as it is: never as mathtext, and also in a legend."""
    escaped = str(text).replace("$", r"\$")
    # A legend leaves out labels that start with an underscore.
    return f"\N{ZERO WIDTH SPACE}{escaped}" if escaped.startswith("_") else escaped


def counted(count: int, noun: str) -> str:
    """Such as ``1 event`` or ``1,200 events``."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def label(name: object, unit: object = "") -> str:
    """An axis label, such as ``x (m)``."""
    return literal(f"{name} ({unit})" if unit else name)


class _NotebookFigure(Figure):
    def _repr_png_(self) -> bytes:
        """Jupyter otherwise shows a figure only once pyplot has been used."""
        return rendered(self, dpi=100)


def figure(width: float = 6.4, height: float = 4.0) -> Figure:
    """An empty figure, sized in inches. It needs no display and leaves pyplot alone."""
    return _NotebookFigure(figsize=(width, height), layout="constrained")


def styled(axes: Axes) -> Axes:
    """Give `axes` the common look."""
    axes.set_prop_cycle(color=PALETTE)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(GREY)
    axes.tick_params(which="both", color=GREY, labelsize=9)
    axes.grid(color=GREY, alpha=0.25, linewidth=0.5)
    axes.set_axisbelow(True)
    return axes


def subplots(
    rows: int = 1, columns: int = 1, *, size: tuple[float, float] | None = None, **options: Any
) -> tuple[Figure, list[Axes]]:
    """A figure and its styled axes, row by row; `options` are those of `Figure.subplots`."""
    canvas = figure(*(size or (max(6.4, 3.6 * columns), max(4.0, 2.4 * rows))))
    grid = canvas.subplots(rows, columns, squeeze=False, **options)
    return canvas, [styled(axes) for axes in np.ravel(grid)]


def panels(count: int, across: int, size: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    """So many axes of this `size` in even rows of at most `across`, with room for a legend."""
    rows = -(-count // across)
    columns = -(-count // rows)
    whole = max(4.0, size[0] * columns), 0.7 + size[1] * rows
    canvas, grid = subplots(rows, columns, size=whole)
    for axes in grid[count:]:
        axes.remove()
    return canvas, grid[:count]


def legend(canvas: Figure) -> None:
    """One legend below the figure, with each label of its axes once."""
    entries = {
        text: handle
        for axes in canvas.axes
        for handle, text in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    # The series come first, and then what explains their marks, which is grey.
    entries = dict(sorted(entries.items(), key=lambda entry: _is_grey(entry[1])))
    if entries:
        columns = legend_columns(list(entries), canvas.get_figwidth())
        options: dict[str, Any] = {"loc": "outside lower center", "frameon": False, "fontsize": 9}
        canvas.legend(entries.values(), entries, ncols=columns, **options)


def _is_grey(handle: object) -> bool:
    return isinstance(handle, Line2D) and str(handle.get_color()) in (GREY, PALE)


def legend_columns(labels: Sequence[str], width: float) -> int:
    """How many of `labels` fit side by side in so many inches."""
    return max(1, int(11 * width) // (8 + max(map(len, labels), default=0)))


def rendered(canvas: Figure, form: str = "png", dpi: int = 150) -> bytes:
    """The figure as the content of a file. The same figure gives the same bytes."""
    if form not in FORMATS:
        raise ScenarioError(f"figures cannot be saved as {form!r}; use {', '.join(FORMATS)}.")
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(form)
    buffer = BytesIO()
    # Journals refuse the Type 3 fonts that matplotlib embeds by default.
    with mpl.rc_context({"pdf.fonttype": 42, "svg.fonttype": "none", "svg.hashsalt": "stickslip"}):
        canvas.savefig(
            buffer, format=form, dpi=dpi if form == "png" else PRINT_DPI, metadata=undated
        )
    return buffer.getvalue()


def flat(table: "pd.DataFrame") -> "pd.DataFrame":
    """The table with its index as columns, unless that only counts the rows."""
    counts = not any(table.index.names) and table.index.dtype.kind == "i"
    return table if counts else table.reset_index(allow_duplicates=True)


def csv(table: "pd.DataFrame") -> bytes:
    """The table as a CSV file in which a spreadsheet finds no formula."""
    safe = flat(table).map(_as_text).rename(columns=_as_text)
    return bytes(safe.to_csv(index=False), "utf-8-sig")


def _as_text(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell


def write_files(contents: Mapping[Path, bytes], *, force: bool = False) -> list[Path]:
    """Write each file, making its folder. Unless forced, write none if one exists."""
    for path in contents:
        check_writable(path, overwrite=force)
    for path, content in contents.items():
        with atomic_write(path, overwrite=force) as temporary:
            temporary.write_bytes(content)
    return list(contents)


def save_figures(figures: Mapping[str, Figure], stem: Path, *, force: bool = False) -> list[Path]:
    """Write each figure as ``STEM-NAME.png``, and return the paths."""
    contents = {named(stem, name, "png"): rendered(own, "png") for name, own in figures.items()}
    return write_files(contents, force=force)


def named(stem: Path, name: str, form: str) -> Path:
    """``STEM-NAME.FORM``, with only such letters of `name` as every file system takes."""
    plain = "".join(letter if letter.isalnum() or letter in "._" else "-" for letter in name)
    return Path(f"{stem}-{plain}.{form}")
