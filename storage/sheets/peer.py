"""Strong-motion records in the format of the PEER database: ``.AT2``, ``.VT2`` and ``.DT2``."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.errors import ScenarioError
from ...core.motion import Floats
from ...core.tables import brief

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_SIZES = re.compile(
    rf"\s*(?:NPTS\s*=\s*(\d+)[\s,]*DT\s*=\s*({_NUMBER})|(\d+)\s+({_NUMBER})\s+NPTS\s*,\s*DT)",
    re.IGNORECASE,
)
_UNIT = re.compile(r"IN UNITS OF ([\w/^]+)", re.IGNORECASE)
_HEAD = 4


class PeerRecord(NamedTuple):
    """Evenly spaced samples from t = 0, with their times in seconds."""

    times: Floats
    values: Floats
    unit: str


def peer_record(lines: Sequence[str]) -> PeerRecord | None:
    """The record in the lines of a file, or None if its head is not that of one."""
    if len(lines) < _HEAD or not (sizes := _SIZES.match(lines[_HEAD - 1][:200])):
        return None
    count, step = (float(size) for size in sizes.groups() if size)
    if not (unit := _UNIT.search(lines[2])):
        raise ScenarioError("line 3 of this PEER record names no unit; add IN UNITS OF G.")
    if not 0 < step < np.inf:
        raise ScenarioError(f"line {_HEAD}: DT is {step:g}; give the step in seconds.")
    values = []
    for number, line in enumerate(lines[_HEAD:], _HEAD + 1):
        # The columns have a fixed width, so a minus sign may follow a digit at once.
        for word in re.sub(r"(?<=\d)-", " -", line).split():
            if not re.fullmatch(_NUMBER, word[:100]):
                raise ScenarioError(f"line {number} has {brief(word)}; give only numbers there.")
            values.append(float(word))
    if len(values) < count or any(values[int(count) :]):  # zeros may fill the last line
        raise ScenarioError(
            f"it has {len(values):,} samples, but NPTS is {count:,.0f}; fetch the record again."
        )
    return PeerRecord(np.arange(count) * step, np.array(values[: int(count)]), unit[1].lower())
