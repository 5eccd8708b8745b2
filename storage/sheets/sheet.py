"""A table that has been read: its cells as numbers, and its account of what was in doubt."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike

from ...core.errors import ScenarioError
from ...core.motion import Floats
from ...core.tables import brief
from ...core.units import converted, would_convert
from ..warnings import warn
from .fills import fill_values
from .headings import SYMBOLS, Vocabulary, words
from .lines import Row
from .notes import is_label, margin, notes_beside, stray_units
from .numerals import Notation
from .wording import are_components, refuse_guess


@dataclass(frozen=True)
class Sheet:
    """The header of a table and its rows of data, each as long as the header.

    Attributes
    ----------
    places
        The column of each name of the `vocabulary` that the header has, from left to right.
    units
        The unit that the table gives to each of those names, or ``""``.
    left_out
        The lines of the rows that are not among `rows`, by the reason.
    notes
        The text around the table, which may say anything of a column that has no unit.
    doubts
        What was taken for data without proof, a sentence each.
    """

    header: Row
    rows: Sequence[Row]
    places: Mapping[str, int]
    units: Mapping[str, str]
    vocabulary: Vocabulary
    separator: str
    left_out: Mapping[str, Sequence[int]] = field(default_factory=dict)
    notes: Sequence[str] = ()
    doubts: Sequence[str] = ()

    def cells(self, name: str) -> list[str]:
        """The text in a column."""
        place = self.places[name]
        return [row.cells[place] for row in self.rows]

    def heading(self, name: str) -> str:
        """A column as messages name it."""
        return self.header.cells[self.places[name]] or f"column {self.places[name] + 1}"

    def numbers(self, names: Iterable[str], *, complete: bool = False) -> dict[str, Floats]:
        """Columns as they are written. An empty cell is NaN, or if `complete` is refused."""
        columns = {name: self.cells(name) for name in names}
        every_cell = (cell for row in self.rows for cell in row.cells)
        notation = Notation.of([*columns.values()], self.separator, every_cell)
        numbers = {}
        for name, cells in columns.items():
            numbers[name] = values = notation.values(cells)
            try:
                for row in np.flatnonzero(np.isnan(values)).tolist():
                    notation.value(cells[row])
            except ValueError as cure:
                raise self.fault(row, name, str(cure)) from None
            if complete and (empty := np.isnan(values)).any():
                raise self.fault(int(empty.argmax()), name, "give a number, or remove the row")
        return numbers

    def in_wanted_units(self, numbers: Mapping[str, Floats]) -> dict[str, Floats]:
        """`numbers` in the units of the vocabulary."""
        columns = {}
        for name, values in numbers.items():
            wanted = self.vocabulary.units[name]
            cure = f"give the numbers in {wanted or 'SI'}, under {name} ({wanted or 'their unit'})"
            refuse_guess(self.heading(name), self.units[name], wanted, cure)
            try:
                columns[name] = converted(
                    values, self.units[name], wanted, self.vocabulary.undeclared
                )
            except ScenarioError as error:
                cure = f"give it in {wanted}" if wanted else f"if it is the model's, head it {name}"
                raise ScenarioError(
                    f"column {brief(self.heading(name))}: {error}; {cure}."
                ) from None
        return columns

    def account_for_units(
        self, place: str, wanted: Mapping[str, str], cure: str = "", doubted: Container[str] = ()
    ) -> None:
        """Refuse or state that columns without a unit are taken to be in the `wanted` ones.

        That goes without saying only if the notes are mere labels, the column is not among the
        `doubted`, and no other column has a unit that would change it.
        """
        bare = {name: unit for name, unit in wanted.items() if not self.units[name]}
        if not bare:
            return
        name = next(iter(bare))
        cure = cure or f"give the units in the headings, as in {name} ({bare[name] or '-'})"
        read = set(self.places.values())
        aside = margin(self.header, self.rows, read)
        headings = {p: own for p, own in enumerate(self.header.cells) if p not in aside}
        placed = {*self.units.values(), *(w for own in headings.values() for w in words(own))}
        headings = {p: own for p, own in headings.items() if own.lower() not in SYMBOLS}
        remarks = notes_beside(self.rows, read)
        lone = [cell for cell in remarks if cell.isalpha() and cell.lower() not in SYMBOLS]
        remarks += [own for p, own in headings.items() if not any(r.cell(p) for r in self.rows)]
        taken, unread = [], ""
        for name, unit in bare.items():
            for note, word in stray_units([*self.notes, *lone], unit):
                if word not in placed:
                    doubt = f"the note {brief(note)} does not say which columns are in {word}"
                    raise ScenarioError(f"{doubt}; {cure}.")
            unlike = {  # so that the kN of a force is not taken for knots
                self.heading(other)
                for other, own in wanted.items()
                if self.units[other] and own not in ("", unit) and not would_convert(own, unit)
            }
            akin = (h for h in headings.values() if unit or are_components(h, self.heading(name)))
            found = stray_units((note for note in (*remarks, *akin) if note not in unlike), unit)
            notes = [note for note in self.notes if not is_label(note, unit)]
            notes += [*self._converted_kin(name, wanted), *(note for note, _ in found)]
            if notes or name in doubted or ": " in self.heading(name):
                taken.append(f"{brief(self.heading(name))} {f'in {unit}' if unit else 'as it is'}")
                notes.sort(key=lambda note: "unit" in note.lower())
                unread = f", passing over {brief(notes[-1].strip())}" if notes else unread
        if taken:
            warn(place, [f"found no unit, and took {', '.join(taken)}{unread}; {cure}."])

    def _converted_kin(self, name: str, wanted: Mapping[str, str]) -> Iterator[str]:
        """The headings whose unit a column may share in part, as v does that of ``x (cm)``."""

        def parts(column: str) -> set[str]:
            if column == "t" or not (wanted[column] or self.vocabulary.undeclared == "convert"):
                return set()
            return set(re.findall(r"[^\W\d]+", wanted[column]) or [wanted[column]]) - {"s"}

        for other, unit in wanted.items():
            if parts(name) & parts(other) and would_convert(self.units[other], unit):
                yield self.heading(other)

    def doubt_fill_values(self, place: str, numbers: Mapping[str, Floats]) -> None:
        """Warn of the first number in each column that may stand for no reading."""
        for name, values in numbers.items():
            fills = fill_values(values, is_series=name == self.vocabulary.series)
            if fills.any():
                cure = "if that marks a missing value, leave such cells empty"
                warn(place, [str(self.fault(int(fills.argmax()), name, cure))])

    def keeping(self, kept: ArrayLike, reason: str) -> "Sheet":
        """This sheet without the other rows, which are left out for the `reason`."""
        mask = np.asarray(kept, dtype=bool)
        lines = [self.rows[index].line for index in np.flatnonzero(~mask).tolist()]
        rows = list(compress(self.rows, mask)) if lines else self.rows
        return replace(self, rows=rows, left_out={**self.left_out, reason: lines})

    def account_for_rows(self, place: str) -> None:
        """Say how many rows were left out and why, and what was kept in doubt."""
        warn(place, self.doubts)
        reasons = [
            f"{len(lines):,} {reason} ({listed(lines)})"
            for reason, lines in self.left_out.items()
            if lines
        ]
        if count := sum(map(len, self.left_out.values())):
            message = f"left out {count:,} of {count + len(self.rows):,} rows"
            warn(place, [f"{message}: {'; '.join(reasons)}."])

    def fault(self, row: int, name: str, cure: str) -> ScenarioError:
        """The error about one cell."""
        line, cells = self.rows[row]
        cell = cells[self.places[name]]
        return ScenarioError(
            f"line {line}, {self.heading(name)} is {brief(cell) if cell else 'empty'}; {cure}."
        )


def listed(lines: Sequence[int]) -> str:
    """The first numbers of some lines, for messages."""
    first = ", ".join(map(str, lines[:3]))
    return f"line{'s' * (len(lines) > 1)} {first}{', ...' * (len(lines) > 3)}"
