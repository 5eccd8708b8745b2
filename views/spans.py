"""The span of time that a study's means cover, in words."""

import re

import xarray as xr

from ..experiments.outputs import FAILURES
from ..experiments.sweeps.summary import statuses
from ..storage.record import record_of
from ..storage.study import arguments_of
from .finding import Finding

_MEAN = re.compile(r"(?<![\w.])(mean|rms)\s*\(")


def about_means(study: xr.DataTree) -> list[Finding]:
    """The sentence on outputs with ``mean`` or ``rms``, if a run ends before ``t_end``."""
    names = [name for name, text in arguments_of(study)["outputs"].items() if _MEAN.search(text)]
    if not names or not _ends_early(study):
        return []
    words = (
        "Where a run ends early, at rest or by an event, the mean in {names} covers only the time "
        "until then, a span that can move with the parameters."
    )
    return [Finding(words, "span", names=names)]


def _ends_early(study: xr.DataTree) -> bool:
    if "runs" in study.children:
        return bool(statuses(study["runs"].to_dataset())[0].keys() - {"finished", *FAILURES})
    return bool(study["value"].sel(output="t").item() != record_of(study.attrs).t_end)
