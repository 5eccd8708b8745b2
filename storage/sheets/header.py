"""Which column holds each name, and which unit the rows of the header give to it."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from ...core.errors import ScenarioError
from ...core.tables import brief
from ...core.units import converted, is_unit, same_kind
from .headings import Meaning, Vocabulary, bracketed, words
from .lines import COMMENT, Layout, Row
from .numerals import WITH_UNIT, is_missing, is_numeral


def named_columns(header: Row, vocabulary: Vocabulary) -> tuple[dict[str, int], dict[str, str]]:
    """The place and the unit of each name that the header has."""
    claims: dict[str, dict[int, Meaning]] = defaultdict(dict)
    for place, heading in enumerate(header.cells):
        twin = re.sub(r"\.\d+$", "", heading)  # pandas renames a second x to x.1
        if meaning := vocabulary.meaning(heading) or (
            vocabulary.meaning(twin) if twin in header.cells else None
        ):
            claims[meaning.name][place] = meaning
    places, units = {}, {}
    for name, own in claims.items():
        firm = [p for p in own if not _is_other_symbol(header.cells[p], own[p], vocabulary)]
        if any(own[p].unit and same_kind(own[p].unit, "s") for p in firm if len(firm) > 1):
            firm = [p for p in firm if header.cells[p].lower() != "timestamp"]
        place, *rivals = firm or own
        heading = header.cells[place]
        if rivals:
            raise ScenarioError(
                f"line {header.line}: the two columns {brief(heading)} and "
                f"{brief(header.cells[rivals[0]])} are rivals; keep one."
            )
        if heading.endswith("(t)") and vocabulary.units[name] == "kg":
            raise ScenarioError(
                f"line {header.line}: the t in {brief(heading)} may be tonnes or the time; "
                "write (tonne) or (kg)."
            )
        places[name], units[name] = place, own[place].unit
    return dict(sorted(places.items(), key=lambda item: item[1])), units


def _is_other_symbol(heading: str, meaning: Meaning, vocabulary: Vocabulary) -> bool:
    """Whether a name in the other case yields to a rival, as T does to t and ``f (Hz)`` to F."""
    wanted = vocabulary.units[meaning.name]
    is_unlike = bool(meaning.unit and wanted) and not same_kind(meaning.unit, wanted)
    return words(heading)[:1] == [meaning.name.swapcase()] and (
        vocabulary.is_chosen or is_unlike or meaning.name == "t"
    )


def refuse_other_headers(
    comments: Iterable[Row], header: Row, rows: Sequence[Row], vocabulary: Vocabulary
) -> None:
    """Files from `numpy.savetxt` that were joined have a header, as a comment, above each part."""
    own = [vocabulary.meaning(heading) or bracketed(heading) for heading in header.cells]
    for line, cells in comments:
        if rows and rows[0].line < line < rows[-1].line:
            other = [vocabulary.meaning(c) or bracketed(c) for c in cells if c not in ("#", "%")]
            is_header = len(other) == len(own) and (
                sum(map(bool, other)) > 1
                or (own[0] and other[0] == own[0])
                or any(map(all, zip(own, other, strict=True)))
            )
            if is_header and other != own:
                raise ScenarioError(
                    f"line {line} gives the columns another order, other names or other units "
                    f"than line {header.line}; keep to one header."
                )


def with_row_of_units(units: Mapping[str, str], below: Mapping[str, str]) -> dict[str, str]:
    """The units of the headings, and those of the row `below` them, which must agree."""
    for name, unit in below.items():
        if is_unit(units[name]) and not math.isclose(converted(1, units[name], unit), 1):
            raise ScenarioError(f"{name} has two units, {units[name]} and {unit}; keep one.")
    return {**units, **below}


def row_of_units(
    rows: Sequence[Row], places: Mapping[str, int], vocabulary: Vocabulary
) -> tuple[int, dict[str, str]]:
    """How many rows still belong to the header, and the units in the last of them.

    That is the row with the most units: Logger Pro writes short names above it.
    """
    found: tuple[int, dict[str, str]] = 0, {}
    most = 1
    for count, row in enumerate(rows[:2], 1):
        cells = {name: row.cell(place) for name, place in places.items()}
        units = {name: cell.strip("()[]") for name, cell in cells.items() if not is_missing(cell)}
        if any(map(is_numeral, units.values())) or any(map(WITH_UNIT.fullmatch, cells.values())):
            break
        marked = set(cells.values()) == {"-"} or any(c[:1] in ("(", "[") for c in cells.values())
        known = sum(u in vocabulary.units.values() or is_unit(u) for u in units.values())
        if marked or known >= most:
            most = max(most, known)
            found = count, {name: unit for name, unit in units.items() if unit.strip("-")}
    return found


def units_in_comment(
    first: Sequence[Row], layout: Layout, places: Mapping[str, int], vocabulary: Vocabulary
) -> dict[str, str]:
    """Below a header that is a comment, the row of units is one too."""
    if not (first and first[0].cells and COMMENT.match(first[0].cells[0])):
        return {}
    text = " ".join(first[0].cells)[1:]
    cells = re.findall(r"[(\[][^)\]]*[)\]]|[^\s,;|]+", text)
    if len(cells) != len(layout.header.cells):
        return {}
    if not all(cell[0] in "([-" or is_unit(cell) for cell in cells):
        return {}
    return row_of_units([Row(first[0].line, cells)], places, vocabulary)[1]
