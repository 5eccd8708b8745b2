"""The span of time that a study's measures cover, in words."""

import re

import xarray as xr

from ..experiments.measures.window import SUMS
from ..experiments.outputs import FAILURES
from ..experiments.sweeps.summary import statuses
from ..storage.record import record_of
from ..storage.study import arguments_of
from .finding import Finding, Number
from .sections import time_unit_of

_SPANNED = re.compile(rf"(?<![\w.])({'|'.join(SUMS)})\s*\(")


def about_spans(study: xr.DataTree) -> list[Finding]:
    """When the measures begin, and which outputs it changes if a run ends before ``t_end``."""
    arguments, found = arguments_of(study), []
    if (after := arguments.get("after")) is not None:
        start = Number(after, time_unit_of(study.attrs), "after in arguments", digits=6)
        words = "Measures leave out the motion until t = {after}."
        found.append(Finding(words, "after", after=start))
    names = [name for name, text in arguments["outputs"].items() if _SPANNED.search(text)]
    if not names or not _ends_early(study):
        return found
    words = (
        "Where a run ends early, at rest or by an event, the measure in {names} covers only the "
        "time until then, a span that can move with the parameters."
    )
    if after is not None:
        words += (
            " If it ends before the measure begins, an integral is zero, and a mean or RMS has its"
            " value at rest, or none after an event."
        )
    return [*found, Finding(words, "span", names=names)]


def _ends_early(study: xr.DataTree) -> bool:
    if "runs" in study.children:
        return bool(statuses(study["runs"].to_dataset())[0].keys() - {"finished", *FAILURES})
    return bool(study["value"].sel(output="t").item() != record_of(study.attrs).t_end)
