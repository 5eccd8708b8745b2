"""What a table says of its numbers outside its header: in a title, a comment or another column."""

import re
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from itertools import compress

from ...core.errors import ScenarioError
from ...core.units import is_unit, would_convert
from .headings import SYMBOLS, is_suffix
from .lines import Row, column
from .numerals import is_numeral, plain_numbers
from .wording import hides_no_unit

_LONGEST = 300
_LIST = re.compile(r"\bunits?\s*[:=](.+)", re.IGNORECASE)
_WORD = re.compile(r"[^\s,;:=|\"()\[\]]+")
_TO_ZEROS = str.maketrans("123456789", "0" * 9)
_TOKEN = re.compile(r"[(\[]|\d[\d.,]*|[°%]|[^\W\d_]+(?:[':/][^\W\d_]+)*")
_KEY = re.compile(r"(?i:(?<=unit)[_ ]?(?:label|name))|(?<=\bin)(?=[A-Z]\w+\W+(?i:yes|true)\b)")
"""What hides the word before a unit in ``Y_Unit_Label g`` and ``inDegrees=yes``."""

_STAMP = r"(?:\d{1,4}([-/.])\d\d?\1\d{2,4}|\d\d?:\d\d)(?:[T ,:.+Z\d-]|[AP]M|UTC)*"
_LABEL = re.compile(
    rf"(?:(?:date|time)\W+)?{_STAMP}|(?:run|trial|shot|recording)[ _#]*\d+"
    r"|(?:rows|columns): \d+|type: matrix|name: (?P<variable>\w+)"
    r"|created by (?:\w+ [\d.]+|octave)(?:, .* <\S+>)?"
    r"|(?P<name>[^\W\d_]+)[ _](?P<letter>(?-i:[A-Z]))",
    re.IGNORECASE,
)
"""A date, a recording's number, Octave's preamble, or a thing with its letter, as ``mass A``."""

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


def margin(header: Row, rows: Sequence[Row], places: Collection[int]) -> list[int]:
    """The columns that hold notes: mostly empty, and without a heading or beyond such a column."""

    def holds_notes(place: int) -> bool:
        nearest = min(places, key=lambda own: abs(own - place))
        way = range(place, nearest, 1 if place < nearest else -1)
        if all(map(header.cell, way)):
            return False
        filled = [*filter(None, column(rows, place))]
        is_series = header.cell(place) and sum(map(is_numeral, filled)) > 1
        return 2 * len(filled) <= len(rows) and not is_series

    width = max(len(row.cells) for row in (header, *rows))
    return [*filter(holds_notes, range(width))] if places else []


def notes_in(rows: Iterable[Row], places: Sequence[int]) -> list[str]:
    """The text that each row has in the columns `places`, unless it is all numbers."""
    texts = ([*filter(None, map(row.cell, places))] for row in (rows if places else ()))
    return [*dict.fromkeys(" ".join(own) for own in texts if not all(map(is_numeral, own)))]


def notes_beside(rows: Sequence[Row], places: Container[int]) -> list[str]:
    """The text in the columns that are not read, each once. Dates and the like count as one."""
    others = (p for p in range(len(rows[0].cells) if rows else 0) if p not in places)
    texts = [p for p in others if plain_numbers(column(rows, p)) is None]
    cells = (row.cells[place] for row in rows for place in texts)
    return [*{cell.translate(_TO_ZEROS): cell for cell in cells}.values()]


def is_label(note: str, wanted: str) -> bool:
    """Whether a note has no room for a unit or a factor. Prose may give one in any language."""
    label = _LABEL.fullmatch(note[:_LONGEST].strip('#%,;|" \t'))
    if not (label and label["letter"]):
        return bool(label and hides_no_unit(label["variable"] or ""))
    small = label["letter"].lower()
    # G may be written for g, but A is not for the year's a.
    is_letter = would_convert(small, wanted) and not is_suffix(small, wanted)
    is_letter = is_letter or not would_convert(label["letter"], wanted)
    return is_letter and not is_suffix(label["name"], wanted)


def stray_units(notes: Iterable[str], wanted: str) -> Iterator[tuple[str, str]]:
    """Each note with a unit in it that is no number's, and would change a column without one."""
    for note in notes:
        tokens = ["", *_TOKEN.findall(_KEY.sub(" ", note[:_LONGEST].lstrip("#% "))), ""]
        for before, word, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
            is_marked = before in ("in", "(", "[") or before.lower().endswith(("unit", "units"))
            # Amid prose, or as a symbol, it is another word: MS Excel, Rig H, min.
            is_symbol = word.lower() in SYMBOLS and not (wanted and word == note != "min")
            is_word = not is_marked and (
                is_symbol or (after.isalpha() and f"{word} {after}" in note)
            )
            if is_word or before[:1].isdigit() or after[:1].isdigit():
                continue
            is_mass = wanted == "kg" and word in ("g", "mg")
            if (is_mass or is_suffix(word, wanted)) and would_convert(word, wanted):
                yield note.strip(), word


def refuse_markers(
    notes: Iterable[str], header: Row, rows: Sequence[Row], places: Mapping[str, int]
) -> None:
    """Refuse a number that stands for no value."""
    found = (match[1] for note in notes for match in _MARKER.finditer(note[:_LONGEST]))
    numbers = [f"{float(own):.15g}" for own in found]
    forms = [re.escape(own) + ("0*" if "." in own else r"(?:[.,]0*)?") for own in numbers]
    marker = re.compile("|".join([_OVERLOAD.pattern, *forms]))
    for place in places.values():
        for row in compress(rows, map(marker.fullmatch, column(rows, place))):
            raise ScenarioError(
                f"line {row.line}, {header.cells[place] or f'column {place + 1}'} is "
                f"{row.cell(place)}, which marks a missing value; leave such cells empty."
            )
