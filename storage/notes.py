"""What a table says of its numbers outside its header: in a title, a comment or another column."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

from ..core.errors import ScenarioError
from ..core.tables import brief
from ..core.units import is_unit, would_convert
from .headings import SYMBOLS, is_suffix
from .lines import HEADER_WITHIN, Row

_LONGEST = 300
_LIST = re.compile(r"\bunits?\s*[:=](.+)", re.IGNORECASE)
_WORD = re.compile(r"[^\s,;:=|\"()\[\]]+")
_UNITS = re.compile(r"(?i:units?)(?![a-z])")
"""As in ``Time unit``, ``XUnit`` and ``Y_Unit_Label``."""

_TOKEN = re.compile(r"[(\[]|\d[\d.,]*|[°%]|[^\W\d_]+(?:[':/][^\W\d_]+)*")

_MARKER = re.compile(
    r"\b_?(?:missing|no.?data|null|fill|invalid)[a-z_. ]{0,12}[\s:=,;]\s*((?:-|99)\d+(?:\.\d+)?)",
    re.IGNORECASE,
)
"""As in ``missing value: -9999`` and ``NODATA_value -9999``."""

_OVERLOAD = re.compile(r"[+-]?9[.,]91?0*[eE]\+?0?37")
"""What an instrument that follows SCPI writes when it is overloaded, or has no reading."""


def units_in_notes(
    notes: Iterable[str], header: Row, places: Mapping[str, int], units: Mapping[str, str]
) -> dict[str, str]:
    """What a note such as ``Units: ms, kN``, with one for each column, adds to `units`."""
    for note in filter(None, (_LIST.search(own[:_LONGEST]) for own in notes)):
        listed = _WORD.findall(note[1])
        if len(listed) == len(header.cells) and all(map(is_unit, listed)):
            return {name: listed[place] for name, place in places.items() if not units[name]}
    return {}


def notes_beside(header: Row, rows: Sequence[Row]) -> Iterator[str]:
    """Units that are listed in a column, or beside the first samples as oscilloscopes have them."""
    for _, cells in rows[:HEADER_WITHIN]:
        yield from (f"{name} {value}" for name, value in pairwise(cells) if _UNITS.search(name))
    for place, heading in enumerate(header.cells):
        if _UNITS.search(heading):
            yield from (f"{heading} {own}" for own in dict.fromkeys(r.cell(place) for r in rows))


def refuse_stray_units(notes: Iterable[str], wanted: str, placed: Container[str]) -> None:
    """Refuse a unit that would change a column without one, and is no number's and not `placed`."""
    for note in notes:
        tokens = ["", *_TOKEN.findall(note[:_LONGEST].lstrip("#% ")), ""]
        for before, word, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
            is_marked = before in ("in", "(", "[") or _UNITS.search(before)
            is_word = word.lower() in SYMBOLS and not is_marked
            if is_word or before[:1].isdigit() or after[:1].isdigit() or word in placed:
                continue
            is_mass = wanted == "kg" and word in ("g", "mg")
            if (is_mass or is_suffix(word, wanted)) and would_convert(word, wanted):
                raise ScenarioError(
                    f"the note {brief(note.strip())} does not say which columns are in {word}"
                )


def refuse_markers(
    notes: Iterable[str], header: Row, rows: Sequence[Row], places: Mapping[str, int]
) -> None:
    """Refuse a number that stands for no value."""
    found = (match[1] for note in notes for match in _MARKER.finditer(note[:_LONGEST]))
    numbers = [f"{float(own):.15g}" for own in found]
    forms = [re.escape(own) + ("0*" if "." in own else r"(?:[.,]0*)?") for own in numbers]
    marker = re.compile("|".join([_OVERLOAD.pattern, *forms]))
    for place in places.values():
        for row in rows:
            if marker.fullmatch(row.cell(place)):
                raise ScenarioError(
                    f"line {row.line}, {header.cells[place] or f'column {place + 1}'} is "
                    f"{row.cell(place)}, which marks a missing value; leave such cells empty."
                )
