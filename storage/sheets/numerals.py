"""Numbers as people write them: with a decimal point or a decimal comma, perhaps in groups."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from math import isfinite, nan

import numpy as np

from ...core.motion import Floats

_MISSING = {"", "-", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "<na>"}
_AMBIGUOUS = re.compile(r"[+\N{MINUS SIGN}-]?[1-9]\d{0,2}[.,]\d{3}")
"""Such as 1,234 and 1.234, whose mark may set off decimals or thousands."""

WITH_UNIT = re.compile(
    r"([+\N{MINUS SIGN}-]?[\d.,]+(?:[eE][+-]?\d+)?)\s?(?![eE][+-]?\d)((?:[%°]|[^\W\d])\S{0,30})"
)
"""A number and what may be its unit, as in 0.25 sec."""


def _numeral(mark: str, other: str) -> re.Pattern[str]:
    """A number has one kind of mark between its groups, and none if it has an exponent.

    So the comma is a decimal one in 1 250,125 and in 1,250E3. Fortran writes D for E.
    """
    sign = r"[+\N{MINUS SIGN}-]?"
    between = (f"[{other}]", r"['\N{RIGHT SINGLE QUOTATION MARK}]", r"\s")
    groups = "|".join(rf"(?:{own}\d{{3}})+" for own in between)
    grouped = rf"[1-9]\d{{0,2}}(?:{groups})(?:[{mark}]\d*)?"
    plain = rf"(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:(?:[eE]{sign}|[dD][+-])\d+)?"
    return re.compile(f"{sign}(?:{plain}|{grouped})")


_NUMERALS = {".": _numeral(".", ","), ",": _numeral(",", ".")}
_FOR_FLOAT = str.maketrans("dDE\N{MINUS SIGN}", "eee-")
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
    doubt
        What casts doubt on such a numeral, for messages.
    """

    decimal_mark: str | None
    grouped: bool = False
    doubt: str = ""

    @classmethod
    def of(
        cls, columns: Sequence[Sequence[str]], separator: str, table: Iterable[str] = ()
    ) -> "Notation":
        """The notation that `columns` show, or else the rest of their `table`, or its separator."""
        cells = list(chain(*columns))
        if not any(map(_AMBIGUOUS.fullmatch, cells)):
            return cls(".")
        if not any(map(_decimal_mark, cells)):
            cells += table
        foreign = [c for c in cells if ("," in c or c.count(".") > 1) and is_numeral(c)]
        if not foreign:
            doubt = "" if any(map(_decimal_mark, cells)) else _doubt_of_points(columns, separator)
            return cls(None if doubt else ".", doubt=doubt)
        doubt = f"the {'comma' if ',' in foreign[0] else 'grouping'} in {foreign[0]}"
        shown = set(map(_decimal_mark, cells)) - {None}
        if not shown and separator == ";" and not any("." in cell for cell in chain(*columns)):
            return cls(",", doubt=doubt)
        if len(shown) != 1:
            return cls(None, doubt=doubt)
        return cls(shown.pop(), any(c.count(".") + c.count(",") > 1 for c in foreign), doubt)

    def value(self, cell: str) -> float:
        """The number in a cell, or NaN if it is empty. A `ValueError` says what to write."""
        if is_missing(cell):
            return nan
        if _AMBIGUOUS.fullmatch(cell):
            mark = self.decimal_mark
            if mark != cell[-4] and not self.grouped:
                raise ValueError(
                    f"{self.doubt} makes it ambiguous whether its mark sets off decimals or "
                    "thousands; use one decimal mark and no grouping, and write one number "
                    "with more or fewer than three decimals"
                )
        elif not (mark := next((m for m, form in _NUMERALS.items() if form.fullmatch(cell)), "")):
            raise ValueError("give a plain number, with any unit in the header")
        if mark == ",":
            cell = cell.replace(".", "").replace(",", ".")
        if not isfinite(number := float(_NOT_FOR_FLOAT.sub("", cell.translate(_FOR_FLOAT)))):
            raise ValueError("give a number below 1e308")
        return number

    def values(self, cells: Sequence[str]) -> Floats:
        """The numbers in a column, with NaN for each cell that is empty or faulty."""
        plain = plain_numbers(cells) if self.decimal_mark == "." else None
        return np.array([*map(self.value_or_nan, cells)]) if plain is None else plain

    def value_or_nan(self, cell: str) -> float:
        """For a look at cells whose faults are reported when their column is read."""
        with suppress(ValueError):
            return self.value(cell)
        return nan


def plain_numbers(cells: Sequence[str]) -> Floats | None:
    """A whole column at once, if each cell is a finite number as Python writes it."""
    with suppress(ValueError):
        numbers = np.array(cells, dtype=float)
        if np.isfinite(numbers).all() and re.fullmatch(r"[0-9.eE+-]*", "".join(cells)):
            return numbers
    return None


def is_missing(cell: str) -> bool:
    """Whether a cell is empty, or says that it is."""
    return cell.lower() in _MISSING


def is_numeral(cell: str) -> bool:
    """Whether a cell holds a number, in any notation."""
    return bool(_NUMERALS["."].fullmatch(cell) or _NUMERALS[","].fullmatch(cell))


def unambiguous(numeral: str) -> str:
    """A numeral with a decimal point, written so that the point cannot set off thousands."""
    return f"{numeral}0" if _AMBIGUOUS.fullmatch(numeral) else numeral


def last_digit(numeral: str) -> float:
    """The place value of a numeral's last digit, such as 0.01 for 2,50."""
    digits, _, exponent = numeral.translate(_FOR_FLOAT).partition("e")
    decimals = re.search(r"[.,](\d*)$", digits)
    return float(f"1e{int(exponent[:5] or 0) - (len(decimals[1]) if decimals else 0)}")


def _doubt_of_points(columns: Sequence[Sequence[str]], separator: str) -> str:
    """Why 1.500 may be 1500, in a table whose points all have three digits after them."""
    if separator == ";":
        return "the semicolon between the cells"
    for cells in columns if separator != "," else ():
        whole = next((cell for cell in cells if re.fullmatch(r"-?[1-9]\d{0,2}", cell)), "")
        if whole and any(cell.endswith("0") and _AMBIGUOUS.fullmatch(cell) for cell in cells):
            return f"the {whole} without decimals in its column"
    return ""


def _decimal_mark(cell: str) -> str | None:
    """The only decimal mark with which a cell is a number."""
    marks = [mark for mark, form in _NUMERALS.items() if form.fullmatch(cell)]
    return marks[0] if len(marks) == 1 else None
