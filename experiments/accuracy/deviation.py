"""How far one motion's events lie from another's."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...core.motion import Floats, Motion
from ..measures.accumulation import tails

TIE = 1e-12
"""Events this close, as a fraction of the run's duration, may come in either order."""

MARGIN = 1e-9
"""States are not compared this close to an event, as a fraction of the run's duration."""


@dataclass(frozen=True)
class Match:
    """A motion's events beside the reference's, as far as their sequences agree.

    Attributes
    ----------
    expected, found
        The time of each matched event, from the start, in the reference and in the motion.
    departure
        What happened in place of the first unmatched event; empty if there is none.
    margin
        States are not compared this close to an event.
    until
        Nor later than this. It is finite if an event falls on the very end, where a run may stop
        on either side of it.
    places
        Of the matched events, among all of the motion's.
    """

    expected: Floats
    found: Floats
    departure: str
    margin: float = 0.0
    until: float = np.inf
    places: tuple[int, ...] = ()

    @property
    def error(self) -> float:
        """The largest error of an event's time; NaN if no event is matched."""
        return float(np.abs(self.found - self.expected).max()) if len(self.found) else np.nan

    def comparable(self, elapsed: Floats) -> NDArray[np.bool_]:
        """The times at which both motions are on the same side of every matched event.

        In between, a state that jumps differs by its whole jump, however accurate the solver is.
        """
        early, late = np.sort(np.abs([self.expected, self.found]), axis=0)
        opened = np.searchsorted(early - self.margin, np.abs(elapsed), "right")
        closed = np.searchsorted(late + self.margin, np.abs(elapsed))
        return np.asarray((opened == closed) & (np.abs(elapsed) <= self.until))


def match(motion: Motion, reference: Motion) -> Match:
    """Pair the events of `motion` with those of `reference`, in order, until they differ."""
    mine, standard = _cut_off_alike(motion, reference), _cut_off_alike(reference, motion)
    expected, found = reference.log.time[[*standard]], motion.log.time[[*mine]]
    length = abs(reference.duration)
    instant = np.cumsum(np.diff(np.abs(expected), prepend=-np.inf) > TIE * length).tolist()
    ours, theirs = (
        sorted(zip(instant, own.values(), own, strict=False)) for own in (mine, standard)
    )
    differing = (i for i, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a[:2] != b[:2])
    count = next(differing, len(ours))
    certain = [len(expected), len(found)]
    if motion.status == "finished" or reference.status == "finished":
        end = max(abs(run.duration) for run in (motion, reference) if run.status == "finished")
        certain = [int((np.abs(own) < (1 - MARGIN) * end).sum()) for own in (expected, found)]
    departure, until = "", np.inf
    if certain != [len(expected), len(found)]:
        until = np.abs(found[certain[0] : count]).min(initial=length) - 2 * MARGIN * length
    if count < max(certain):
        got, wanted = (
            _describe(each, listed[count][2] if count < len(listed) else _place(own, count))
            for each, listed, own in ((motion, ours, mine), (reference, theirs, standard))
        )
        departure = f"event {_place(mine, count) + 1} is {got}; the reference has {wanted}"
    places = tuple(mine)[:count]
    return Match(expected[:count], found[:count], departure, MARGIN * length, until, places)


def _cut_off_alike(motion: Motion, other: Motion) -> dict[int, tuple[str, tuple[str, ...]]]:
    """The events by place, but for those of an accumulation that `other` cuts off sooner."""
    events, theirs = dict(enumerate(motion.sequence())), tails(other.sequence())
    for series, tail in tails(motion.sequence()).items():
        for place in tail[len(theirs.get(series, tail)) :]:
            del events[place]
    return events


def _place(places: Iterable[int], count: int) -> int:
    """That of the event after `count` others, or else the one after the last."""
    own = list(places)
    return own[count] if count < len(own) else max(own, default=-1) + 1


def _describe(motion: Motion, index: int) -> str:
    if index >= len(motion.log.time):
        return "none"
    name, bodies = motion.sequence()[index]
    parties = f" ({', '.join(bodies)})" if bodies else ""
    time = motion.t_start + motion.log.time[index]
    return f"{name}{parties} at t = {time:.6g} {motion.layout.time_unit}".strip()
