"""The contacts along a motion: no gap is negative, and which of them touch."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.model import OTHER, Contact, Expr, Family, Kind
from ..core.motion import Floats, Ints
from .balls import Ball, program
from .samples import Samples
from .trace import Trace, memory

NEAR = 0.01
"""Only features within this share of a body's size are tested for touching."""


@dataclass(frozen=True)
class Pairs:
    """Instances of one contact. `points` has the axes party and pair."""

    contact: Contact
    points: Ints
    features: dict[str, Ball]

    def __len__(self) -> int:
        return len(self.points[0])

    def __getitem__(self, chosen: Any) -> "Pairs":
        features = {name: value[chosen] for name, value in self.features.items()}
        return Pairs(self.contact, self.points[:, chosen], features)

    def evaluate(self, samples: Samples, *expressions: Expr, plain: bool = False) -> Ball:
        return samples.evaluate(
            expressions, self.points[0], self.points[-1], self.features, plain=plain
        )

    def name(self, samples: Samples, pair: Any) -> str:
        """Its name, to which a report adds the first body's."""
        others = (samples.trace.scenario.bodies[i] for i in samples.bodies[self.points[1:, pair]])
        return self.contact.name + "".join(f" (against {body.name})" for body in others)


def touching(samples: Samples) -> list[Pairs]:
    """Check every gap on a grid of samples, and return the pairs that may be closed."""
    found = []
    for contacts, pairs in _candidates(samples):
        laws = pairs.evaluate(
            samples,
            *(contact.gap for contact in contacts),
            *(contact.condition for contact in contacts),
            *pairs.contact.extents,
        )
        count, low, high = len(contacts), laws.low, laws.high
        exists = (low[count : 2 * count] > 0) & (low[2 * count :] >= 0).all(axis=0)
        absent = (high[count : 2 * count] <= 0) | (high[2 * count :] < 0).any(axis=0)
        joint = np.array([[contact.tie == "joint"] for contact in contacts])
        apart = low[:count] > 0
        breached = exists & ((high[:count] < 0) | (joint & apart))
        closed = ~absent & (joint | ~apart)
        for row in np.flatnonzero(np.isnan(low[:count]).all(axis=1)):
            samples.trace.findings.skip(f"the gap of {contacts[row].name}")
        for row in np.flatnonzero((breached | closed).any(axis=1)):
            own = Pairs(contacts[row], pairs.points, pairs.features)
            for i in np.flatnonzero(breached[row])[:1]:
                place, gap = own.name(samples, i), laws.mid[row, i]
                samples.report("gap", pairs.points[0, i], place, gap, "has a gap of {}")
            if own.contact.tie != "apart" and closed[row].any():
                found.append(own[closed[row]])
    return found


def _candidates(samples: Samples) -> Iterator[tuple[list[Contact], Pairs]]:
    """Contacts that can be tested together, and the pairs that are near enough to matter."""
    trace = samples.trace
    groups: dict[Any, list[Contact]] = {}
    for contact in trace.scenario.model.contacts:
        if all(kind in trace.members for kind in contact.kinds):
            special = contact if contact.features or contact.extents else contact.ordered
            groups.setdefault((contact.kinds, special), []).append(contact)
    neighbours: dict[Any, Ints] = {}
    for (kinds, _), contacts in groups.items():
        contact = contacts[0]
        if kinds not in neighbours:
            neighbours[kinds] = _neighbours(samples, kinds)
        points = neighbours[kinds]
        if contact.ordered and len(kinds) > len(set(kinds)):
            points = np.hstack([points, points[::-1]])
        pairs = Pairs(contact, points, {})
        for party, family in enumerate(contact.features):
            table = _features(trace, family)[samples.bodies[pairs.points[party]]]
            pair, feature = np.nonzero(~np.isnan(table[..., 0]))
            pairs = pairs[pair]
            for symbol, values in zip(family.constants, table[pair, feature].T, strict=True):
                pairs.features[OTHER * party + symbol.name] = Ball(values, np.zeros(len(values)))
        if len(pairs) and contact.features and contact.tie != "apart" and kinds[0].extent:
            distance, size = pairs.evaluate(
                samples, contact.distance, kinds[0].extent[2], plain=True
            ).mid
            error = samples.radius[:3].sum(axis=0)[samples.bodies[pairs.points]].sum(axis=0)
            pairs = pairs[~(distance > NEAR * size + error)]
        if len(pairs):
            yield contacts, pairs


def _neighbours(samples: Samples, kinds: tuple[Kind, ...]) -> Ints:
    """The points, or the pairs of points at one instant, that can touch."""
    trace, kind = samples.trace, kinds[0]
    instants = np.arange(0, len(samples.times), len(trace.kinds))[:, None]
    bodies: Any = np.reshape(trace.members[kind], (1, -1))
    if len(kinds) > 1 and kinds[1] is kind and kind.extent:
        return _overlapping(samples, kind.extent, (instants + bodies).ravel())
    if len(kinds) > 1:
        bodies = np.reshape(np.meshgrid(bodies, trace.members[kinds[1]]), (2, -1))
        bodies = bodies[:, (bodies[0] < bodies[1]) | (kinds[1] is not kind)]
        conditions = [c.condition for c in trace.scenario.model.contacts if c.kinds == kinds]
        constant = {*trace.parameters, *memory(kind).constant & memory(kinds[1]).constant}
        names = {name.removeprefix(OTHER) for name in program(conditions).names}
        if bodies.size and names <= constant:
            possible = samples.evaluate(conditions, bodies[0], bodies[1]).high > 0
            bodies = bodies[:, possible.any(axis=0)]
    return np.reshape(instants + bodies[:, None], (len(kinds), -1))


def _overlapping(samples: Samples, extent: tuple[Expr, ...], points: Ints) -> Ints:
    """The pairs whose discs are not apart, by sweep and prune along the first axis."""
    discs = samples.evaluate(extent, points)
    x, y, reach = discs.mid[0], discs.mid[1], (1 + NEAR) * discs.mid[2] + discs.rad.sum(axis=0)
    instant = points // len(samples.trace.kinds)
    order = np.lexsort((x - reach, instant))
    left, right = (instant[order] + 1j * edge[order] for edge in (x - reach, x + reach))
    counts = np.maximum(np.searchsorted(left, right, "right") - np.arange(len(order)) - 1, 0)
    first = np.repeat(np.arange(len(order)), counts)
    second = first + 1 + np.arange(len(first)) - np.repeat(np.cumsum(counts) - counts, counts)
    i, j = np.sort([order[first], order[second]], axis=0)
    near = np.hypot(x[i] - x[j], y[i] - y[j]) <= reach[i] + reach[j]
    return np.array([points[i[near]], points[j[near]]])


def _features(trace: Trace, family: Family) -> Floats:
    """Axes body, feature and constant; NaN where a body has fewer."""
    lists = [body.features.get(family, ()) for body in trace.scenario.bodies]
    table = np.full((len(lists), max(map(len, lists)), len(family.constants)), np.nan)
    for own, features in zip(table, lists, strict=True):
        own[: len(features)] = np.reshape(features, (-1, len(family.constants)))
    return table
