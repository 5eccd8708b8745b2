"""Numbers as people write them: with a decimal point or a decimal comma, perhaps in groups."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from math import isfinite, nan

_MISSING = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none", "<na>"}
_AMBIGUOUS = re.compile(r"[+\N{MINUS SIGN}-]?[1-9]\d{0,2}[.,]\d{3}")
"""Such as 1,234 and 1.234, whose mark may set off decimals or thousands."""


def _numeral(mark: str, other: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{other}'\N{{RIGHT SINGLE QUOTATION MARK}}\s]\d{{3}})+"
    digits = rf"(?:\d+|{grouped})(?:[{mark}]\d*)?|[{mark}]\d+"
    return re.compile(rf"[+\N{{MINUS SIGN}}-]?(?:{digits})(?:[eE][+\N{{MINUS SIGN}}-]?\d+)?")


_NUMERALS = {".": _numeral(".", ","), ",": _numeral(",", ".")}
_NOT_FOR_FLOAT = re.compile(r"[^\d.eE+-]")


@dataclass(frozen=True)
class Notation:
    """How one table writes its numbers.

    Attributes
    ----------
    decimal_mark
        The mark that is sure to set off decimals in a numeral such as 1,234 or 1.234, if one is.
    grouped
        Whether a numeral such as 1,234.5 shows that the other mark sets off thousands.
    comma
        One of the table's numerals that has a comma, for messages.
    """

    decimal_mark: str | None
    grouped: bool = False
    comma: str = ""

    @classmethod
    def of(cls, cells: Iterable[str], separator: str) -> "Notation":
        """The notation that the numerals of a table show, or else its separator."""
        cells = list(cells)
        commas = [cell for cell in cells if "," in cell and is_numeral(cell)]
        if not commas:
            return cls(".")
        shown = {_decimal_mark(cell) for cell in cells if not _AMBIGUOUS.fullmatch(cell)} - {None}
        if not shown and separator == ";" and not any("." in cell for cell in cells):
            return cls(",", comma=commas[0])
        if len(shown) != 1:
            return cls(None, comma=commas[0])
        return cls(shown.pop(), any("." in cell for cell in commas), commas[0])

    def value(self, cell: str) -> float:
        """The number in a cell, or NaN if it is empty. A `ValueError` says what to write."""
        if is_missing(cell):
            return nan
        if _AMBIGUOUS.fullmatch(cell):
            mark = self.decimal_mark
            if mark != cell[-4] and not self.grouped:
                raise ValueError(
                    f"the comma in {self.comma} makes it ambiguous which mark sets off decimals "
                    "and which thousands; use one decimal mark throughout, and no grouping"
                )
        elif not (mark := next((m for m, form in _NUMERALS.items() if form.fullmatch(cell)), "")):
            raise ValueError("give a plain number, with any unit in the header")
        if mark == ",":
            cell = cell.replace(".", "").replace(",", ".")
        if not isfinite(number := float(_NOT_FOR_FLOAT.sub("", cell.replace("\u2212", "-")))):
            raise ValueError("give a number below 1e308")
        return number


def is_missing(cell: str) -> bool:
    """Whether a cell is empty, or says that it is."""
    return cell.lower() in _MISSING


def is_numeral(cell: str) -> bool:
    """Whether a cell holds a number, in any notation."""
    return any(form.fullmatch(cell) for form in _NUMERALS.values())


def _decimal_mark(cell: str) -> str | None:
    """The only decimal mark with which a cell is a number."""
    marks = [mark for mark, form in _NUMERALS.items() if form.fullmatch(cell)]
    return marks[0] if len(marks) == 1 else None
