"""What uncertain parameters do to the outcome: the share of each sequence, and chances."""

from collections import Counter
from itertools import groupby
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.motion import Floats, Ints
from ...core.scenario import Scenario
from ..sweeps.job import FAILURES, sequences
from .indices import CONFIDENCE
from .sequences import Event, histories, impact_names, linked_groups

if TYPE_CHECKING:
    import xarray as xr

QUANTILES = (0.025, 0.5, 0.975)


def statistics(values: Floats) -> dict[str, Any]:
    """The variables that describe each column's distribution."""
    return {
        "mean": ("output", values.mean(axis=0)),
        "deviation": ("output", values.std(axis=0, ddof=1)),
        "quantiles": (("output", "quantile"), np.quantile(values, QUANTILES, axis=0).T),
        "quantile": list(QUANTILES),
    }


def chances(runs: "xr.Dataset") -> "xr.Dataset":
    """How often each yes-or-no verdict, such as scoring, is yes among the runs that have one."""
    import xarray as xr

    names = [name for name in runs if runs[name].attrs.get("verdict") == "yes or no"]
    counts = np.array([int(runs[name].sum()) for name in names], dtype=int)
    total = int((~runs["status"].isin(FAILURES)).sum())
    return xr.Dataset(
        _shares("chance", "verdict", counts, total), {"verdict": np.array(names, dtype=str)}
    )


def shares(
    scenario: Scenario, runs: "xr.Dataset", events: "xr.Dataset", chosen: Ints
) -> "xr.Dataset":
    """The sequences of the `chosen` runs, the commonest first, each with one run that has it.

    In a model with contacts only the impacts count, since changes of phase blur the picture.
    """
    import xarray as xr

    if impacts := sorted(impact_names(scenario)):
        events = events.isel(event=np.isin(events["name"], impacts))
    rows = np.column_stack([events["name"], events["bodies"]])
    counts = np.bincount(events["run"], minlength=runs.sizes["run"])
    spans, which = sequences(counts, rows)
    groups, status = linked_groups(scenario), runs["status"].to_numpy().tolist()
    listed = {
        number: [
            Event(name, tuple(filter(None, two))) for name, *two in rows[spans[number]].tolist()
        ]
        for number in np.unique(which[chosen]).tolist()
    }
    kinds = {number: histories(sequence, groups) for number, sequence in listed.items()}
    first: dict[object, int] = {}
    tally = Counter(
        first.setdefault(status[run] if status[run] in FAILURES else kinds[which[run]], run)
        for run in chosen.tolist()
    )
    examples, tallies = np.array(tally.most_common()).T
    texts = [
        status[run] if status[run] in FAILURES else _brief(listed[which[run]]) for run in examples
    ]
    return xr.Dataset(
        {
            **_shares("share", "sequence", tallies, len(chosen)),
            "events": ("sequence", texts),
            "example": ("sequence", examples),
        }
    )


def _brief(sequence: list[Event]) -> str:
    repeats = ((str(event), len(list(run))) for event, run in groupby(sequence))
    return ", ".join(text if n == 1 else f"{n} x {text}" for text, n in repeats) or "none"


def _shares(name: str, dim: str, counts: Ints, total: int) -> dict[str, Any]:
    """Shares with Wilson's score interval, which stays sound near 0 and 1."""
    z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
    middle = (counts + z**2 / 2) / (total + z**2)
    half = z * np.sqrt(counts * (total - counts) / total + z**2 / 4) / (total + z**2)
    return {
        name: (dim, counts / total),
        "low": (dim, np.maximum(middle - half, 0)),
        "high": (dim, np.minimum(middle + half, 1)),
    }
