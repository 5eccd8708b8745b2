"""Numbers without a unit that count no time in the model's unit: clocks and dates."""

import re

import numpy as np

from ...core.motion import Floats
from ...core.units import would_convert
from .sheet import Sheet

_COMPACT_DATE = re.compile(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?:\d\d){0,3}")
_COMPACT_CLOCK = re.compile(r"\d{1,2}(?:[0-5]\d){2}|\d\d[0-5]\d")

_EARLIEST_UNIX_TIME, _LATEST_UNIX_TIME = 1e8, 1e11
"""In seconds these are the years 1973 and 5138. In milliseconds the second is 1973."""


def refuse_compact_clock(sheet: Sheet, name: str, values: Floats) -> None:
    """Refuse dates as 20240131, and clocks as 125945 whose steps are even only when read so."""
    if sheet.units[name] or len(values := np.unique(values)) < 3:
        return
    cure = "write times as numbers of one unit, and give that unit in the heading"
    for form in (_COMPACT_DATE, _COMPACT_CLOCK):
        if not all(form.fullmatch(re.split("[.,]", cell)[0]) for cell in sheet.cells(name)):
            continue
        seconds = values // 10_000 * 3600 + values // 100 % 100 * 60 + values % 100
        if form is _COMPACT_DATE or _evenness(seconds) > max(_evenness(values), 0.75):
            raise sheet.fault(0, name, f"the column seems to hold dates or times of day; {cure}")


def refuse_ticks(sheet: Sheet, times: Floats) -> None:
    """A logger's clock has its own unit. Only Unix time, for a model in seconds, needs none."""
    if sheet.units["t"]:
        return
    start, is_stamp = times.min() - np.ptp(times), "stamp" in sheet.heading("t").lower()
    is_unix, steps = start > _EARLIEST_UNIX_TIME, np.diff(np.unique(times))
    are_ticks = is_stamp and not is_unix and not (times % 1).any() and (steps > 1).all()
    is_other = (is_stamp or is_unix) and would_convert("s", sheet.vocabulary.units["t"])
    if start > _LATEST_UNIX_TIME or are_ticks or is_other:
        raise sheet.fault(0, "t", "give this clock's unit in the heading, as in t (s) or t (ms)")


def _evenness(times: Floats) -> float:
    """The share of the steps that are within a quarter of the median one."""
    steps = np.diff(times)
    return float(np.mean(abs(steps - np.median(steps)) <= np.median(steps) / 4))
