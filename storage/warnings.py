"""How warnings travel: counted by cause, as one text that a file can hold, and told to Python."""

import inspect
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from ..core.errors import StickslipWarning

Texts: TypeAlias = Iterable[str] | Mapping[str, int]
"""For each run its warnings, a sentence to a line; or how many runs have each such text."""

_DETAIL = re.compile(
    r"(?<![\w.])-?\d[\d,]*(\.\d+)?(e[-+]?\d+)?|(?<=error of )\S+(?= grows)|(?<=digits of )\S+"
)
"""A number that is no part of a name, or the state whose error is the first to grow."""

_PACKAGE = __name__.partition(".")[0]


def tally(texts: Texts) -> str:
    """Each cause once, on a line of its own, with the number of runs that it concerns.

    Sentences that differ only in such details have one cause, for which the first one stands,
    with a remark that says so.
    """
    runs = Counter(texts)
    first: dict[str, str] = {}
    counts, varied = Counter[str](), set[str]()
    for text, count in runs.items():
        for cause, sentence in {_DETAIL.sub("#", s): s for s in text.splitlines()}.items():
            if first.setdefault(cause, sentence) != sentence:
                varied.add(cause)
            counts[cause] += count
    total = runs.total()
    return "\n".join(
        f"in {counts[cause]:,} of {total:,} run{'s' * (total > 1)}, {sentence}"
        + " These numbers are of the first such run." * (cause in varied)
        for cause, sentence in first.items()
    )


def warn(name: str, sentences: Iterable[str]) -> None:
    """Warn through Python about the scenario `name`, from the line that called stickslip."""
    for sentence in sentences:
        frame, level = inspect.currentframe(), 1
        while frame and frame.f_globals.get("__name__", "").partition(".")[0] == _PACKAGE:
            frame, level = frame.f_back, level + 1
        warnings.warn(f"{name}: {sentence}", StickslipWarning, stacklevel=level)
