"""The contacts along a motion: no gap is negative, and which of them touch."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.model import OTHER, Contact, Expr, Family
from ..core.motion import Floats, Ints
from .balls import Ball
from .samples import Samples, Trace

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
        return samples.evaluate(expressions, *self.points[[0, -1]], self.features, plain=plain)

    def name(self, samples: Samples, pair: Any) -> str:
        """Its name, to which a report adds the first body's."""
        others = (samples.trace.scenario.bodies[i] for i in samples.bodies[self.points[1:, pair]])
        return self.contact.name + "".join(f" (against {body.name})" for body in others)


def touching(samples: Samples) -> list[Pairs]:
    """Check every gap on a grid of samples, and return the pairs that may be closed."""
    found = []
    for pairs in _candidates(samples):
        contact = pairs.contact
        if contact.features and contact.tie != "apart":
            reach = samples.evaluate([_extent(contact)], pairs.points[0], plain=True).mid[0]
            reach = NEAR * reach + samples.radius[:3].sum(axis=0)[samples.bodies[pairs.points[0]]]
            pairs = pairs[~(pairs.evaluate(samples, contact.distance, plain=True).mid[0] > reach)]
        if not len(pairs):
            continue
        laws = pairs.evaluate(samples, contact.gap, contact.condition, *contact.extents)
        gap, exists = laws[0], (laws.low[1] > 0) & (laws.low[2:] >= 0).all(axis=0)
        if np.isnan(gap.mid).all():
            samples.trace.findings.skip(f"the gap of {contact.name}")
        breached = gap.nonzero if contact.tie == "joint" else gap.high < 0
        for i in np.flatnonzero(breached & exists)[:1]:
            place = pairs.name(samples, i)
            samples.report("gap", pairs.points[0, i], place, gap.mid[i], "has a gap of {}")
        absent = (laws.high[1] <= 0) | (laws.high[2:] < 0).any(axis=0)
        closed = ~absent & ((contact.tie == "joint") | ~(gap.low > 0))
        if contact.tie != "apart" and closed.any():
            found.append(pairs[closed])
    return found


def _extent(contact: Contact) -> Expr:
    return contact.kinds[0].extent[2] if contact.kinds[0].extent else np.inf


def _candidates(samples: Samples) -> Iterator[Pairs]:
    trace = samples.trace
    instants = np.arange(0, len(samples.times), len(trace.kinds))[:, None]
    neighbours: dict[Any, Ints] = {}
    for contact in trace.scenario.model.contacts:
        if not all(kind in trace.members for kind in contact.kinds):
            continue
        if contact.kinds not in neighbours:
            grids = [instants + trace.members[kind] for kind in contact.kinds]
            near = _neighbours(samples, contact, *grids) if grids[1:] else grids[0].reshape(1, -1)
            neighbours[contact.kinds] = near
        points, features = neighbours[contact.kinds], dict[str, Ball]()
        if len(points) > 1 and contact.kinds[0] is contact.kinds[-1] and contact.ordered:
            points = np.hstack([points, points[::-1]])
        pairs = Pairs(contact, points, features)
        for party, family in enumerate(contact.features):
            table = _features(trace, family)[samples.bodies[pairs.points[party]]]
            pair, feature = np.nonzero(~np.isnan(table[..., 0]))
            pairs = pairs[pair]
            for symbol, values in zip(family.constants, table[pair, feature].T, strict=True):
                pairs.features[OTHER * party + symbol.name] = Ball(values, np.zeros(len(values)))
        if len(pairs):
            yield pairs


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
