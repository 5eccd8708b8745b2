"""What a sweep found, read a part at a time so that its size does not matter."""

import json
from collections import Counter
from typing import TYPE_CHECKING, Any

from ...core.scenario import Scenario
from ..outputs import FAILURES
from .job import Job

if TYPE_CHECKING:
    import xarray as xr

_PART = 100_000


def statuses(runs: "xr.Dataset") -> tuple[dict[str, int], int | None]:
    """How many runs ended in each way, and the first without a result, if there is one."""
    counts: Counter[str] = Counter()
    first = None
    for start in range(0, runs.sizes["run"], _PART):
        part = runs["status"][start : start + _PART].to_numpy().tolist()
        counts.update(part)
        if first is None and counts.keys() & FAILURES:
            first = start + next(row for row, status in enumerate(part) if status in FAILURES)
    return dict(counts.most_common()), first


def summary(study: "xr.DataTree", scenario: Scenario) -> dict[str, Any]:
    """The dict that ``stickslip sweep --json`` prints."""
    runs = study["runs"].to_dataset()
    counts, first = statuses(runs)
    job = Job(scenario, tuple(json.loads(study.attrs["arguments"])["vary"]))
    return {
        "runs": runs.sizes["run"],
        "status": counts,
        "first_failure": None if first is None else job.complaint(runs, first),
    }
