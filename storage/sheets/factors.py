"""Scale factors that a table gives apart from its numbers: in a note, or as if a first sample."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from ...core.errors import ScenarioError
from ...core.motion import Floats
from ...core.tables import brief
from .lines import Row

_NOTE = re.compile(r"(?i)[#%\s\"]*(?:scal(?:e|ing)[\s_]?factor|multiplier)s?\W+(\d.*)")
_FEW = 10
_CURE = "apply any factors to their columns, and remove the line"


def refuse_noted_factors(notes: Iterable[str]) -> None:
    """Refuse a note of factors other than 1."""
    for note in filter(None, map(_NOTE.match, notes)):
        if re.sub(r"\b1(?:[.,]0+)?\b|\W", "", note[1]):
            raise ScenarioError(
                f"the note {brief(note[0])} does not say whether the numbers are scaled already; "
                f"{_CURE}."
            )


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
