"""When two runs have the same sequence of events, and how they differ if not.

Events of bodies that have nothing to do with each other may come in either order: a ball that
stops just before or just after another meets a cushion changes no derivative. So a sequence is
the order of events *as each body meets them*. Bodies joined by links count as one.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from math import inf
from typing import NamedTuple, TypeAlias

import numpy as np

from ...core.motion import Batch, Floats, Ints, Layout, Motion
from ...core.scenario import Scenario
from ..measures.accumulation import tails


class Event(NamedTuple):
    """`variant` tells apart events of one name, such as the impacts on different cushions."""

    name: str
    bodies: tuple[str, ...]
    variant: int = 0

    def __str__(self) -> str:
        return f"{self.name}({', '.join(self.bodies)})" if self.bodies else self.name


Groups: TypeAlias = Mapping[str, int]
Histories: TypeAlias = frozenset[tuple[int, tuple[Event, ...]]]


@dataclass(frozen=True, eq=False)
class Course:
    """The events of one run, their times, and how it ended."""

    events: Sequence[Event]
    times: Floats
    status: str

    def only(self, names: Collection[str]) -> "Course":
        """This course with just the events of these names."""
        kept = [index for index, event in enumerate(self.events) if event.name in names]
        return Course([self.events[index] for index in kept], self.times[kept], self.status)

    def without_tails(self) -> "Course":
        """This course with one cycle of each series that accumulates, wherever that was cut off."""
        repeats = {place for tail in tails(self.events).values() for place in tail}
        kept = [index for index in range(len(self.events)) if index not in repeats]
        return Course([self.events[index] for index in kept], self.times[kept], self.status)

    def closing(self) -> Sequence[Event]:
        """The events that end the run; none if it ends by the clock."""
        if self.status == "finished" or not len(self.times):
            return ()
        margin = 1e-11 * (self.times[-1] - self.times[0])
        return self.events[int(np.searchsorted(self.times, self.times[-1] - margin)) :]


def impact_names(scenario: Scenario) -> set[str]:
    """The events that are impacts in a built-in model. With declared contacts, all events count."""
    contacts = () if scenario.model.declared else scenario.model.contacts
    return {f"{contact.name}_hit" for contact in contacts}


def linked_groups(scenario: Scenario) -> Groups:
    """For each body, a number that it shares with those that links join it to."""
    number = {body.name: place for place, body in enumerate(scenario.bodies)}
    if not scenario.links:
        return number
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ends = np.array([[number[name] for name in link.bodies] for link in scenario.links])
    graph = coo_array((np.ones(len(ends)), tuple(ends.T)), shape=(len(number), len(number)))
    return dict(zip(number, connected_components(graph, directed=False)[1].tolist(), strict=True))


def course(motion: Motion) -> Course:
    """The course of one run."""
    events = _events(motion.layout, motion.labels, motion.log.label, motion.log.bodies)
    return Course(events, motion.t_start + motion.log.time, motion.status)


def courses(batch: Batch) -> list[Course]:
    """The course of each run of a batch that kept its events."""
    events = _events(batch.layout, batch.labels, batch.event_label, batch.event_bodies)
    ends = np.cumsum(batch.event_count).tolist()
    return [
        Course(events[start:end], batch.event_time[start:end], status)
        for start, end, status in zip([0, *ends], ends, batch.status.tolist(), strict=False)
    ]


def histories(events: Sequence[Event], groups: Groups) -> Histories:
    """What is equal for two runs with the same sequence: each group's events, in order."""
    places = _places(events, groups)
    return frozenset((group, tuple(events[i] for i in own)) for group, own in places.items())


def change(old: Course, new: Course, groups: Groups, time_unit: str) -> str:
    """How `new` first departs from `old`, a run so close that their clocks can be compared."""
    if new.status == "invalid":
        return "the start is no longer valid"
    if new.status == "failed":
        return "the run fails, or does not end"
    gone, come = _departed(old, new, groups), _departed(new, old, groups)
    if not gone and not come:
        if (old.status, old.closing()) == (new.status, new.closing()):
            return "the solver's error changes the events"
        last = " and ".join(map(str, new.closing()))
        return f"the run ends with {last}" if last else f"the run ends as {new.status}"
    lost = f"{old.events[gone[0]]} at {moment(old.times[gone[0]], time_unit)}" if gone else ""
    if not come:
        return f"{lost} no longer happens"
    arrival = f"a new {new.events[come[0]]} happens at {moment(new.times[come[0]], time_unit)}"
    if not gone:
        return arrival
    first, rival = gone[0], come[0]
    if old.events[first] == new.events[rival]:
        return f"{lost} no longer happens" if old.times[first] < new.times[rival] else arrival
    close = 2e-3 * (old.times[-1] - old.times[0])
    stays, was_there = _lag(old, first, new, come) <= close, _lag(new, rival, old, gone) <= close
    if stays and was_there:
        return f"{lost} and {new.events[rival]} change order"
    if was_there or (not stays and old.times[first] < new.times[rival]):
        return f"{lost} no longer happens"
    return arrival


def _lag(run: Course, index: int, other: Course, among: Sequence[int]) -> float:
    """The time between an event of `run` and the nearest like it `among` those of `other`."""
    alike = (i for i in among if other.events[i] == run.events[index])
    return min((abs(other.times[i] - run.times[index]) for i in alike), default=inf)


def moment(time: float, unit: str) -> str:
    """Such as ``t = 1.25 s``."""
    return f"t = {time:.4g} {unit}".strip()


def _departed(run: Course, other: Course, groups: Groups) -> list[int]:
    """The events of `run` from where their group's history leaves that of `other`."""
    theirs = _places(other.events, groups)
    departed: set[int] = set()
    for group, own in _places(run.events, groups).items():
        departed.update(own[_shared(run, own, other, theirs.get(group, [])) :])
    return sorted(departed)


def _shared(run: Course, own: Sequence[int], other: Course, theirs: Sequence[int]) -> int:
    """How many of their first events two histories have in common.

    Among like events, only the times tell which one was added. They are counted from the last
    common event, so that a drift between the runs does not matter where events accumulate.
    """
    drift = 0.0
    for count, (i, j) in enumerate(zip(own, theirs, strict=False)):
        if run.events[i] != other.events[j]:
            return count
        mine = _next_like(run, i, islice(own, count + 1, None)) + drift - other.times[j]
        yours = _next_like(other, j, islice(theirs, count + 1, None)) - drift - run.times[i]
        lag = other.times[j] - run.times[i]
        if 2 * min(abs(mine), abs(yours)) < abs(lag - drift):
            return count
        drift = lag
    return min(len(own), len(theirs))


def _next_like(run: Course, index: int, later: Iterable[int]) -> float:
    """The time of the first of the `later` events that is like the one at `index`."""
    return next((float(run.times[i]) for i in later if run.events[i] == run.events[index]), inf)


def _places(events: Sequence[Event], groups: Groups) -> dict[int, list[int]]:
    places: dict[int, list[int]] = {}
    for index, event in enumerate(events):
        for group in {groups[body] for body in event.bodies} or {0}:
            places.setdefault(group, []).append(index)
    return places


def _events(layout: Layout, labels: Sequence[str], label: Ints, bodies: Ints) -> list[Event]:
    names = (*layout.bodies, "")
    rows = list(map(tuple, np.column_stack([label, bodies]).tolist()))
    distinct = {
        (own, *pair): Event(
            labels[own], tuple(names[b] for b in pair if names[b]), labels[:own].count(labels[own])
        )
        for own, *pair in set(rows)
    }
    return [distinct[row] for row in rows]
