"""The span of time that a study's measures cover, in words."""

import re

import xarray as xr

from ..experiments.measures.window import SUMS
from ..experiments.outputs import FAILURES
from ..experiments.sweeps.summary import statuses
from ..storage.record import record_of
from ..storage.study import arguments_of
from .finding import Finding

_SPANNED = re.compile(rf"(?<![\w.])({'|'.join(SUMS)})\s*\(")


def about_spans(study: xr.DataTree) -> list[Finding]:
    """The sentence on outputs that the span changes, if a run ends before ``t_end``."""
    outputs = arguments_of(study)["outputs"]
    names = [name for name, text in outputs.items() if _SPANNED.search(text)]
    if not names or not _ends_early(study):
        return []
    words = (
        "Where a run ends early, at rest or by an event, the measure in {names} covers only the "
        "time until then, a span that can move with the parameters."
    )
    return [Finding(words, "span", names=names)]


def _ends_early(study: xr.DataTree) -> bool:
    if "runs" in study.children:
        return bool(statuses(study["runs"].to_dataset())[0].keys() - {"finished", *FAILURES})
    return bool(study["value"].sel(output="t").item() != record_of(study.attrs).t_end)
