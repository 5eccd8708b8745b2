"""What a table says of its numbers outside its header: in a title, a comment or another column."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

from ..core.errors import ScenarioError
from ..core.tables import brief
from ..core.units import is_unit, would_convert
from .headings import Vocabulary, bracketed, is_suffix, words
from .lines import HEADER_WITHIN, Row

_LONGEST = 300
_LIST = re.compile(r"\bunits?\s*[:=](.+)", re.IGNORECASE)
_WORD = re.compile(r"[^\s,;:=|\"()\[\]]+")
_UNITS = re.compile(r"(?i:units?)(?![a-z])")
"""As in ``Time unit``, ``XUnit`` and ``Y_Unit_Label``."""

_SET_OFF = re.compile(r"(?:\bin\s+|[(\[])([^\s,;:=|\"()\[\]]+)(?=[)\]\s,;|]|$)(?!\W*\d)")
"""As in ``lengths in mm`` and ``x [mm]``. In ``Radius (mm): 5`` the unit is the number's."""

_ALONE = re.compile(r"(?:^|[,;\t|=]|(?<!hh):|\s/\s)\s*\"?([^\s,;:=|\"]{2,})\"?\s*(?=[,;\t|]|$)")
"""As in ``F: kN``, ``force / kN``, and a row of units that is apart from the header."""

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


def notes_beside(rows: Sequence[Row]) -> Iterator[str]:
    """Oscilloscopes list their settings in columns beside the first samples."""
    for _, cells in rows[:HEADER_WITHIN]:
        for name, value in pairwise(cells):
            if _UNITS.search(name):
                yield f"{name} {value}"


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


def _would_change(word: str, wanted: str) -> bool:
    is_mass = wanted == "kg" and word in ("g", "mg")
    return (is_mass or is_suffix(word, wanted)) and would_convert(word, wanted)


def _in_notes(notes: Iterable[str]) -> Iterator[tuple[str, str]]:
    notes = [own[:_LONGEST] for own in notes]
    for names, values in pairwise(re.split(r"[,;\t]", own) for own in notes):
        for name, value in zip(names, values, strict=False):
            if _UNITS.search(name):  # as in the TRC files of motion capture
                yield f"the note {brief(name)}", value.strip('" ')
    for note in (own.strip(" \t,;") for own in notes):
        if note == "inDegrees=yes":  # OpenSim
            yield f"the note {brief(note)}", "deg"
        marked = _UNITS.search(note)
        found = _WORD.findall(note, marked.end()) if marked else _SET_OFF.findall(note)
        for word in (*found, *_alone(note)):
            if word != "in":
                yield f"the note {brief(note)}", word.rstrip(".")


def _alone(note: str) -> Iterator[str]:
    """Words that fill a cell of a note, and stand beside no number whose unit they could be."""
    for match in _ALONE.finditer(note):
        before, after = note[: match.start(1)], note[match.end(1) :]
        is_of_number = re.search(r"(?<![^\W\d])\d\W*$", before) or re.match(r"\W*\d", after)
        if not is_of_number and match[1].lower() != "min":
            yield match[1]


def _in_columns(header: Row, rows: Sequence[Row]) -> Iterator[tuple[str, str]]:
    for place, heading in enumerate(header.cells):
        if _UNITS.search(heading):
            for word in dict.fromkeys(row.cell(place) for row in rows):
                yield f"the column {brief(heading)}", word
