"""Scale factors that a table gives apart from its numbers: in a note, or as if a first sample."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from ...core.errors import ScenarioError
from ...core.motion import Floats
from ...core.tables import brief
from .lines import Row

_NOTE = re.compile(r"(?i)[#%\s\"]*(?:scal(?:e|ing)[\s_]?factor|multiplier)s?\W+(\d.*)")
_COMMON_FACTOR = re.compile(
    r"(?i)\bin\s+(?:(?:hundred|thousand|[mb]illion)(?:th)?s\b|'?1?[,.]?000'?s\b)"
    r"|^[#%\s]*1(?:\.0+)?e[+-]?\d+\s*\*[\s,;]*$"
)
"""As in ``Values in thousands``, and the ``1.0e+03 *`` that MATLAB prints above a matrix."""

_OF_SCALE = re.compile(
    r"(?i)\b(?:scaled|multipl(?:y|ied)|divided?|normali[sz]ed|tausend|milliers|faktor|facteur"
    r"|(?:hundred|thousand|[mb]illion)(?:th)?s|(?:units|factor)\W+(?:of\W+)?(?!1(?:\.0+)?\s*$)\d+)\b"
    r"|(?<![\d\s])\s*(?:\bx|[*\N{MULTIPLICATION SIGN}]|\btimes)\s?1(?:0+\b|e[+-]?\d)"
    r"|\bin\s+(?:10[\^⁻²³⁴-⁹]|1e[+-]?\d)"
)
_LONGEST = 300
_FEW = 10
_CURE = "apply any factors to their columns, and remove the line"


def refuse_noted_factors(notes: Sequence[str]) -> None:
    """Refuse a note of factors other than 1."""
    for note in filter(None, map(_NOTE.match, notes)):
        if re.sub(r"\b1(?:[.,]0+)?\b|\W", "", note[1]):
            raise ScenarioError(
                f"the note {brief(note[0])} does not say whether the numbers are scaled already; "
                f"{_CURE}."
            )
    for text in filter(_COMMON_FACTOR.search, (own[:_LONGEST] for own in notes)):
        raise ScenarioError(f"the note {brief(text.strip())} gives the numbers a factor; {_CURE}.")


def doubts_of_scale(notes: Iterable[str]) -> list[str]:
    """What to say of the first note that speaks of a scale in any other way."""
    found = [own.strip() for own in notes if _OF_SCALE.search(own[:_LONGEST])]
    return [f"took the numbers as written, passing over {brief(n)}; {_CURE}." for n in found[:1]]


def refuse_unnamed_factors(rows: Sequence[Row], x: Floats) -> None:
    """Refuse a first `x`, as it is written, that alone is out of order.

    A few shuffled rows may be so by chance, so among those it must also be a power of ten.
    """
    rest_rises = len(x) > 3 and (np.diff(x[1:]) >= 0).all() and x[1] < x[-1]
    if rest_rises and x[0] > x[1] and (len(x) > _FEW or re.match(r"1\.0+e", f"{x[0]:.12e}")):
        raise ScenarioError(
            f"line {rows[0].line} alone is out of order, and may hold scale factors; {_CURE}, "
            "or if it is data move it to its place."
        )
