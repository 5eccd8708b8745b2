"""What uncertain parameters do to the outcome: the share of each sequence, and chances."""

from collections.abc import Iterator
from hashlib import blake2b
from itertools import groupby
from statistics import NormalDist
from textwrap import shorten
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.motion import Batch, Floats, Ints
from ...core.scenario import Scenario
from ...storage.shards import Column, text
from ..measures.accumulation import tails
from ..outputs import FAILURES
from ..sweeps.verdicts import sequences
from .indices import CONFIDENCE
from .sequences import Event, histories, impact_names, linked_groups

if TYPE_CHECKING:
    import xarray as xr

QUANTILES = (0.025, 0.5, 0.975)

_TEXT_WIDTH = 500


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


def sequence_columns(scenario: Scenario, batch: Batch) -> Iterator[Column]:
    """A key for each run's sequence, and the text of each key. Events themselves are too many.

    In a model with contacts only the impacts count, since changes of phase blur the picture.
    """
    distinct, which = sequences(batch, impact_names(scenario))
    groups = linked_groups(scenario)
    listed = [[Event(*event) for event in sequence] for sequence in distinct]
    kept = [_without_tails(sequence) for sequence in listed]
    listed = [_without_tails(sequence, Event("and so on", ())) for sequence in listed]
    keys = np.array([_key(sorted(histories(sequence, groups))) for sequence in kept])[which]
    for failure in FAILURES:
        keys[batch.status == failure] = _key(failure)
    known, examples = np.unique(keys, return_index=True)
    pairs = zip(batch.status[examples].tolist(), which[examples].tolist(), strict=True)
    texts = (status if status in FAILURES else _brief(listed[own]) for status, own in pairs)
    yield Column("runs", "sequence", ("run",), keys)
    yield Column("sequences", "key", ("entry",), known)
    yield Column("sequences", "events", ("entry",), text(texts))


def _without_tails(events: list[Event], *mark: Event) -> list[Event]:
    """With the `mark`, if any, in place of each tail of an accumulation."""
    parts: list[tuple[Event, ...]] = [(event,) for event in events]
    for tail in tails(events).values():
        for place in tail:
            parts[place] = mark if place == tail[0] else ()
    return [event for part in parts for event in part]


def shares(keys: Ints, texts: "xr.Dataset", chosen: Ints) -> tuple["xr.Dataset", Ints]:
    """The sequences, commonest among the `chosen` runs first, and each run's place among them."""
    import xarray as xr

    known, entries = np.unique(texts["key"], return_index=True)
    own = np.searchsorted(known, keys)
    counts = np.bincount(own[chosen], minlength=len(known))
    order = np.argsort(-counts, kind="stable")
    table = {
        **_shares("share", "sequence", counts[order], len(chosen)),
        "events": ("sequence", texts["events"].to_numpy()[entries[order]]),
    }
    return xr.Dataset(table), np.argsort(order)[own]


def _key(value: object) -> int:
    """Unlike `hash`, the same in every process."""
    return int.from_bytes(blake2b(repr(value).encode(), digest_size=7).digest())


def _brief(sequence: list[Event]) -> str:
    repeats = ((str(event), len(list(run))) for event, run in groupby(sequence))
    words = ", ".join(event if n == 1 else f"{n} x {event}" for event, n in repeats)
    return shorten(words, _TEXT_WIDTH, placeholder=" ...") or "none"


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
