"""The results of a body's parts, as those of the whole body."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from ...core.forces import ForceLog
from ...core.motion import Batch, EventLog, Floats, Ints, Motion, Pieces
from ..runtime.outcomes import FAILED, INVALID
from ..runtime.recorder import MAX_KEPT_NUMBERS
from .split import Split


def joined_batch(split: Split, parts: Batch) -> Batch:
    """Of a batch that has not kept the states at its events."""
    return replace(
        parts,
        layout=split.layout,
        labels=split.labels,
        final=parts.final[..., split.columns],
        final_mode=np.where(parts.status == INVALID, "", split.labels[0]).astype(object),
        event_label=split.event_labels(parts.labels, parts.event_label, parts.event_bodies),
        event_bodies=np.minimum(parts.event_bodies, 0),
        event_states=np.empty((0, 2, 2, len(split.keys))),
    )


def unsettled_runs(split: Split, batch: Batch) -> Ints:
    """Those that only the whole can report on: with a failure, a doubt or no valid start."""
    faulty = np.isin(batch.status, (FAILED, INVALID)) | (batch.warning != "")
    return np.flatnonzero(faulty | _has_missed_rest(split, batch.final[:, 0], batch.status))


def _has_missed_rest(split: Split, final: Floats, status: Any) -> Any:
    """Whether the whole may have ended at rest, where its parts went on to the end."""
    return split.rests & (status == "finished") & ~final[..., split.speeds].any(axis=-1)


def with_runs(batch: Batch, runs: Ints, other: Batch, *, events: bool) -> Batch:
    """`batch`, with the runs of `other` in the place of these."""
    order = np.arange(len(batch.t))
    order[runs] = len(batch.t) + np.arange(len(runs))
    labels = {name: i for i, name in enumerate(dict.fromkeys((*batch.labels, *other.labels)))}
    relabelled = np.array([labels[name] for name in other.labels])
    other = replace(other, event_label=relabelled[other.event_label])

    def picked(name: str, rows: Ints) -> Any:
        return np.concatenate([getattr(batch, name), getattr(other, name)])[rows]

    counts = np.concatenate([batch.event_count, other.event_count]) * events
    logged = _ranges((np.cumsum(counts) - counts)[order], counts[order])
    by_event = "event_time", "event_label", "event_bodies"
    by_run = {field.name for field in fields(Batch)} - {"layout", "labels", "event_states"}
    columns = {name: picked(name, logged if name in by_event else order) for name in by_run}
    return replace(batch, labels=tuple(labels), **columns)


def joined_motion(split: Split, parts: Motion, samples: Floats | None) -> Motion | None:
    """Kept only at `samples`, if given. None if it is too large, or two parts jump at once."""
    log, size = parts.log, parts.final.size
    jumps = (log.before != log.after).any(axis=(1, 2))
    instants = np.unique(np.column_stack([log.time, log.bodies[:, 0]])[jumps], axis=0)[:, 0]
    starts = np.unique(parts.pieces.start) if samples is None else samples
    series = _Series(parts, split.columns)
    numbers = size * (len(starts) * (parts.pieces.degree.max() + 1) + 4 * len(log.time))
    if (np.diff(instants) == 0).any() or numbers > MAX_KEPT_NUMBERS:
        return None
    if _has_missed_rest(split, parts.final[0, split.columns], parts.status):
        return None
    pieces = series.pieces(starts)
    return replace(
        parts,
        layout=replace(
            split.layout, memory=tuple(map(split.memory.__getitem__, parts.layout.memory))
        ),
        final=parts.final[:, split.columns],
        final_modes=pieces.mode[-1:],
        labels=split.labels,
        pieces=pieces,
        log=_events(split, parts, series),
        steps=len(np.unique(parts.pieces.start)) - 1,
        samples=samples,
        forces=parts.forces and _forces(split, parts.forces),
    )


class _Series:
    """Expands the pieces of all parts about common times."""

    def __init__(self, parts: Motion, columns: Ints) -> None:
        self._pieces, self._blocks = parts.pieces, len(parts.final)
        self.sizes = np.array([len(states) for states in parts.layout.states])
        self._first, self._places = np.cumsum(self.sizes) - self.sizes, np.argsort(columns)
        order = np.argsort(self._pieces.body, kind="stable")
        follows = np.diff(self._pieces.body[order]) == 0
        self._end = np.full(len(order), np.inf)
        self._end[order[:-1][follows]] = self._pieces.start[order[1:][follows]]

    def places(self, bodies: Ints, size: int) -> Ints:
        """Where the states of bodies that have so many stand among those of the whole."""
        return np.asarray(self._places[self._first[bodies, None] + np.arange(size)])

    def pieces(self, starts: Floats, highest: float = np.inf) -> Pieces:
        """Of the whole, from these sorted times, and up to the `highest` power."""
        own, blocks, width = self._pieces, self._blocks, len(self._places)
        first = np.searchsorted(starts, own.start)
        counts = np.searchsorted(starts, self._end) - first
        degree = np.zeros(len(starts), dtype=np.int64)
        np.maximum.at(degree, _ranges(first, counts), np.repeat(own.degree, counts))
        degree = np.minimum(degree, highest).astype(np.int64)
        offset = blocks * width * (np.cumsum(degree + 1) - degree - 1)
        coefficients = np.zeros(blocks * width * (degree + 1).sum())
        shapes = np.column_stack([own.degree, self.sizes[own.body]])
        for powers, size in np.unique(shapes, axis=0).tolist():
            alike = np.flatnonzero((shapes == (powers, size)).all(axis=1))
            source, target = np.repeat(alike, counts[alike]), _ranges(first[alike], counts[alike])
            within = np.arange((powers + 1) * blocks * size).reshape(-1, blocks, size, 1)
            rows = own.coefficients[own.offset[source] + within]
            places = width * np.arange(blocks)
            places = offset[target] + places[:, None, None] + self.places(own.body[source], size).T
            shift = starts[target] - own.start[source]
            for power in range(int(min(powers, highest)) + 1):  # Horner's scheme, once for each
                for k in range(powers - 1, power - 1, -1):
                    rows[k] += shift * rows[k + 1]
                coefficients[places + power * blocks * width] = rows[power]
        body = np.zeros(len(starts), dtype=np.int64)
        return Pieces(body, body, starts, degree, offset, coefficients)


def _events(split: Split, parts: Motion, series: _Series) -> EventLog:
    """Events of one instant follow each other, so a part's jump is seen by those after it."""
    log, width = parts.log, len(split.columns)
    times, instant = np.unique(log.time, return_inverse=True)
    before, after = np.zeros((2, len(log.time), 2, width))
    states = series.pieces(times, highest=0).coefficients.reshape(
        len(times), len(parts.final), width
    )
    before[:, 0] = after[:, 0] = states[instant, 0]
    first = np.searchsorted(log.time, log.time).tolist()
    for event, body in reversed(list(enumerate(log.bodies[:, 0].tolist()))):
        size = series.sizes[body]
        places, earlier = series.places(body, size), slice(first[event], event + 1)
        before[earlier, 0, places] = after[earlier, 0, places] = log.before[event, 0, :size]
        after[event, 0, places] = log.after[event, 0, :size]
    label = split.event_labels(parts.labels, log.label, log.bodies)
    return EventLog(log.time, label, np.minimum(log.bodies, 0), before, after, log.delay)


def _forces(split: Split, forces: ForceLog) -> ForceLog:
    pair, contacts = np.zeros_like(forces.pair), split.assembly.contacts
    pair[:, 0] = [contacts[body, contact] for contact, body in forces.pair[:, :2].tolist()]
    return replace(forces, pair=pair)


def _ranges(firsts: Ints, counts: Ints) -> Ints:
    """So many whole numbers from each of `firsts`, end to end."""
    return np.repeat(firsts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
