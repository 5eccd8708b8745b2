"""What a report is made of, and the wording that all reports share.

The view of a run or a study is the module named after its kind. It has four functions of the study:
``figures`` and ``tables`` give what is plotted and exported, by name; ``findings`` gives the answer
in a few sentences, each a `Finding`; and ``sections`` gives the rest of the report. A study whose
runs can be replayed has ``takes`` too.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import ceil, isfinite, log10
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from .style import flat


@dataclass(frozen=True, eq=False)
class Section:
    """A figure or a table under a `title`. The `caption` says what it shows and how to read it."""

    title: str
    caption: str
    content: Figure | pd.DataFrame


def figure_sections(
    figures: Mapping[str, Figure], captions: Mapping[str, tuple[str, str]]
) -> list[Section]:
    """A section for each figure; `captions` has the title and the caption of each name."""
    return [Section(*captions[name], canvas) for name, canvas in figures.items()]


def headed(table: pd.DataFrame, headings: Mapping[str, str]) -> pd.DataFrame:
    """The columns that `headings` names, under those words, but for any that are absent or empty.

    The table's index counts among its columns.
    """
    table = flat(table)
    present = [name for name in headings if name in table]
    filled = [name for name in present if (table[name].notna() & (table[name] != "")).any()]
    return table[filled].rename(columns=headings).reset_index(drop=True)


def with_unit(name: str, unit: object) -> str:
    """A heading such as ``step (s)``."""
    return f"{name} ({unit})" if unit else name


def time_unit_of(attrs: Mapping[Any, Any]) -> str:
    """The unit of time of a stored result. Older files do not say, and are in seconds."""
    return str(attrs.get("time_unit", "s"))


def units_of(attrs: Mapping[Any, Any]) -> dict[str, str]:
    """The units of a stored result's parameters, where it knows them."""
    return dict(json.loads(attrs.get("units", "{}")))


def explained(parameter: str, attrs: Mapping[Any, Any]) -> str:
    """A parameter's name with its meaning, if the stored result knows one."""
    return with_unit(parameter, json.loads(attrs.get("meanings", "{}")).get(parameter))


def amount(value: float, unit: object = "", digits: int = 3) -> str:
    """A number with its unit, such as ``0.0123 m``, ``12,300`` or ``1.2e-9 s``."""
    if not isfinite(value):
        return str(value)
    rounded = float(f"{value:.{digits}g}") + 0.0
    if 1000 <= abs(rounded) < 1e6:
        return f"{value:,.0f} {unit}".strip() if digits <= 4 else f"{rounded:,.12g} {unit}".strip()
    mantissa, _, exponent = f"{rounded:.{max(digits, 3)}g}".partition("e")
    return f"{mantissa}{f'e{int(exponent)}' if exponent else ''} {unit}".strip()


def digits_to_tell(edge: float, value: float) -> int:
    """How many digits show the first two of the distance from `value` to `edge`."""
    if edge == value or not (edge and isfinite(edge)):
        return 4
    return min(max(4, 2 + ceil(log10(abs(edge) / abs(edge - value)))), 17)


def listed(items: Iterable[object], most: int = 6) -> str:
    """Such as ``a, b and c``. Beyond `most` items, the rest are only counted."""
    words = [str(item) for item in items]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} others"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
