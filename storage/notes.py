"""Units that a table gives outside its header: in a title, a comment or a column of their own."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ..core.errors import ScenarioError
from ..core.tables import brief
from ..core.units import is_unit, would_convert
from .headings import Vocabulary, bracketed, is_suffix, words
from .lines import Row

_LONGEST = 300
_LIST = re.compile(r"\bunits?\s*[:=](.+)", re.IGNORECASE)
_WORD = re.compile(r"[^\s,;:=|\"()\[\]]+")
_UNITS = re.compile(r"(?i:units?)(?![a-z])")
"""As in ``Time unit``, ``XUnit`` and ``Y_Unit_Label``."""

_SET_OFF = re.compile(r"(?:\bin\s+|[(\[])([^\s,;:=|\"()\[\]]+)(?=[)\]\s,;|]|$)(?!\W*\d)")
"""As in ``lengths in mm`` and ``x [mm]``. In ``Radius (mm): 5`` the unit is the number's."""


def units_in_notes(
    notes: Iterable[str], header: Row, places: Mapping[str, int], units: Mapping[str, str]
) -> dict[str, str]:
    """What a note such as ``Units: ms, kN``, with one for each column, adds to `units`."""
    for note in filter(None, (_LIST.search(own[:_LONGEST]) for own in notes)):
        listed = _WORD.findall(note[1])
        if len(listed) == len(header.cells) and all(map(is_unit, listed)):
            return {name: listed[place] for name, place in places.items() if not units[name]}
    return {}


def refuse_stray_units(
    notes: Iterable[str],
    header: Row,
    rows: Sequence[Row],
    places: Mapping[str, int],
    units: Mapping[str, str],
    vocabulary: Vocabulary,
) -> None:
    """Refuse a unit that belongs to no column, if it would change one that has no unit."""
    given = {*units.values(), *map(bracketed, header.cells)}
    given |= {word for heading in header.cells for word in words(heading)}
    wanted = [
        vocabulary.units.get(name, "")
        for name, place in places.items()
        if not (units[name] or bracketed(header.cells[place]))
    ]
    for where, word in (*_in_notes(notes), *_in_columns(header, rows)):
        if word not in given and any(_would_change(word, unit) for unit in wanted):
            raise ScenarioError(
                f"{where} does not say which columns are in {word}; "
                f"give the units in the headings, as in x ({word})."
            )


def _would_change(word: str, wanted: str) -> bool:
    is_mass = wanted == "kg" and word in ("g", "mg")
    return (is_mass or is_suffix(word, wanted)) and would_convert(word, wanted)


def _in_notes(notes: Iterable[str]) -> Iterator[tuple[str, str]]:
    for note in (own[:_LONGEST].strip(" \t,;") for own in notes):
        marked = _UNITS.search(note)
        for word in _WORD.findall(note, marked.end()) if marked else _SET_OFF.findall(note):
            if word != "in":
                yield f"the note {brief(note)}", word.rstrip(".")


def _in_columns(header: Row, rows: Sequence[Row]) -> Iterator[tuple[str, str]]:
    for place, heading in enumerate(header.cells):
        if _UNITS.search(heading):
            for word in dict.fromkeys(row.cell(place) for row in rows):
                yield f"the column {brief(heading)}", word
