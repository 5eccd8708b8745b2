"""The contacts along a motion: no gap is negative, and which of them touch."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.model import OTHER, Contact, Expr, Family
from ..core.motion import Floats, Ints
from .balls import Ball
from .samples import Samples
from .trace import Trace

NEAR = 0.01
"""Only features within this share of a body's size are tested for touching."""


@dataclass(frozen=True)
class Pairs:
    """Instances of one contact. `points` has the axes party and pair."""

    contact: Contact
    points: Ints
    features: dict[str, Ball]

    def __len__(self) -> int:
        return self.points.shape[1]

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
    instants = np.arange(0, len(samples.times), len(trace.kinds))[:, None]
    neighbours: dict[Any, Ints] = {}
    for (kinds, _), contacts in groups.items():
        contact = contacts[0]
        if kinds not in neighbours:
            grids = [instants + trace.members[kind] for kind in kinds]
            near = _neighbours(samples, contact, *grids) if grids[1:] else grids[0].reshape(1, -1)
            neighbours[kinds] = near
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


def _neighbours(samples: Samples, contact: Contact, first: Ints, second: Ints) -> Ints:
    """The pairs of points at one instant whose extents are not apart."""
    same = contact.kinds[0] is contact.kinds[-1]
    counts = first.shape[1], second.shape[1]
    i, j = np.triu_indices(counts[0], 1) if same else np.indices(counts).reshape(2, -1)
    near = np.ones((len(first), len(i)), dtype=bool)
    if same and contact.kinds[0].extent:
        discs = samples.evaluate(contact.kinds[0].extent, first.ravel())
        x, y, radius = discs.mid.reshape(3, *first.shape)
        reach = (1 + NEAR) * radius + discs.rad.sum(axis=0).reshape(first.shape)
        near = (x[:, i] - x[:, j]) ** 2 + (y[:, i] - y[:, j]) ** 2 <= (
            reach[:, i] + reach[:, j]
        ) ** 2
    instant, pair = np.nonzero(near)
    return np.array([first[instant, i[pair]], second[instant, j[pair]]])


def _features(trace: Trace, family: Family) -> Floats:
    """Axes body, feature and constant; NaN where a body has fewer."""
    lists = [body.features.get(family, ()) for body in trace.scenario.bodies]
    table = np.full((len(lists), max(map(len, lists)), len(family.constants)), np.nan)
    for own, features in zip(table, lists, strict=True):
        own[: len(features)] = np.reshape(features, (-1, len(family.constants)))
    return table
