"""A row of scale factors under the header, which would pass for the first sample."""

import re
from collections.abc import Sequence

import numpy as np

from ..core.errors import ScenarioError
from ..core.motion import Floats
from ..core.tables import brief
from .lines import Row
from .numerals import is_missing, is_numeral

_LABEL = re.compile(
    r"\W*(?:(?:scale|scaling|gain|cal|calibration|conversion)[\s._]*(?:factor)?"
    r"|factor|multiplier|sensitivity|offset)s?\W*",
    re.IGNORECASE,
)
_CURE = "apply any factors to their columns, and remove the row"


def refuse_named_factors(rows: Sequence[Row]) -> None:
    """Refuse a first row that is labelled Scale or the like, in a column without other labels."""
    for line, cells in rows[:1]:
        for place, label in enumerate(cells):
            below = (row.cell(place) for row in rows[1:])
            if _LABEL.fullmatch(label) and all(is_missing(c) or is_numeral(c) for c in below):
                raise ScenarioError(
                    f"line {line} is labelled {brief(label)}, and may be no data; {_CURE}."
                )


def refuse_unnamed_factors(rows: Sequence[Row], x: Floats) -> None:
    """Refuse a first `x`, as it is written, that is a power of ten and alone out of order."""
    rest_rises = len(x) > 3 and (np.diff(x[1:]) >= 0).all() and x[1] < x[-1]
    if rest_rises and x[0] > x[1] and re.match(r"1\.0+e", f"{x[0]:.12e}"):
        raise ScenarioError(
            f"line {rows[0].line} alone is out of order, and may hold scale factors; {_CURE}, "
            "or if it is data move it to its place."
        )
