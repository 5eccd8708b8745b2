"""The contacts along a motion: which touch, in which directions they push, and their impacts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.model import OTHER, Contact, Expr, Family
from ..core.motion import Floats, Ints
from .balls import Ball, program
from .equations import speeds
from .samples import Samples, Trace

HUGE = 2.0**200
"""A speed beside which that of any surface is lost, so that a row gives its coefficient."""

SLOW = 1e-5
"""A relative speed counts as none below this share of the speeds that it is made of."""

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


@dataclass(frozen=True)
class Rows:
    """The relative speeds of pairs: the normal one, and then the components of each slip.

    Attributes
    ----------
    speed
        Axes row and pair.
    jacobian
        Axes row, party, speed and pair.
    kinetic, static
        Axes friction and pair.
    negligible
        For each pair, the speed that counts as none.
    """

    pairs: Pairs
    speed: Ball
    jacobian: Ball
    kinetic: Ball
    static: Ball
    negligible: Floats

    def slips(self) -> Iterator[slice]:
        """The rows of each friction."""
        start = 1
        for friction in self.pairs.contact.frictions:
            yield slice(start, start := start + len(friction.slip))


def rows_of(samples: Samples, pairs: Pairs, width: int) -> Rows:
    """Rows are linear in the speeds, so their values at unit speeds are their Jacobian."""
    contact, frictions = pairs.contact, pairs.contact.frictions
    rows = (contact.speed, *(slip for friction in frictions for slip in friction.slip))
    used = [
        (party, place, speed.name)
        for party, kind in enumerate(contact.kinds)
        for place, speed in enumerate(kind.inertia.speeds if kind.inertia else ())
        if OTHER * party + speed.name in program(rows).names
    ]
    given = dict(pairs.features)
    for copy, (party, _, name) in enumerate(used, 1):
        given[OTHER * party + name] = speed = Ball.full((1 + len(used), len(pairs)), 0.0)
        speed[0] = samples.lookup(name, pairs.points[party])
        speed.mid[copy] = HUGE
    values = samples.evaluate(rows, *pairs.points[[0, -1]], given, copies=(1 + len(used),))
    jacobian = Ball.full((len(rows), 2, width, len(pairs)), 0.0)
    parties, places = ([speed[i] for speed in used] for i in (0, 1))
    jacobian[:, parties, places] = values[:, 1:] * Ball(1 / HUGE)
    given_speeds = contact.settle_speed, getattr(contact, "stick_speed", 0)
    coefficients = (x for f in frictions for x in (f.kinetic, f.static))
    laws = pairs.evaluate(samples, *given_speeds, *coefficients)
    sizes = np.zeros(jacobian.mid.shape[1:])
    for party, kind in enumerate(contact.kinds):
        own = samples.sizes[speeds(kind)][:, samples.bodies[pairs.points[party]]]
        sizes[party, : len(own)] = own
    scale = (abs(values.mid[:, 0]) + 2 * (abs(jacobian.mid) * sizes).sum(axis=(1, 2))).max(axis=0)
    share = max(SLOW, 10 * getattr(contact, "settle_share", 0))
    negligible = np.maximum(share * scale, 2 * laws.mid[:2].max(axis=0))
    return Rows(pairs, values[:, 0], jacobian, laws[2::2], laws[3::2], negligible)


def impact_rows(samples: Samples, pairs: Pairs, width: int, alone: Any) -> Rows:
    """The rows for impulses at pairs just after an instant. Check Newton's law for those `alone`.

    Where several contacts share an impact, it is only known that friction is within its limit.
    """
    contact, frictions = pairs.contact, pairs.contact.frictions
    earlier = replace(pairs, points=pairs.points - len(samples.trace.kinds))
    before, after = rows_of(samples, earlier, width), rows_of(samples, pairs, width)
    kinetic = before.kinetic.hull(before.static).hull(after.kinetic.hull(after.static))
    for i, (friction, rows) in enumerate(zip(frictions, after.slips(), strict=True)):
        if friction.in_impact is not None:
            kinetic[i] = kinetic[i].hull(earlier.evaluate(samples, friction.in_impact)[0])
        share = earlier.evaluate(samples, friction.restitution)
        after.speed[rows] += share * before.speed[rows]
    after.speed.rad[1:, ~alone] = np.inf
    if contact.tie == "one-sided" and contact.load is None:
        _check_restitution(samples, before, after.speed[0], alone)
    return replace(after, kinetic=kinetic, static=kinetic)


def _check_restitution(samples: Samples, rows: Rows, after: Ball, alone: Any) -> None:
    pairs, contact, before = rows.pairs, rows.pairs.contact, rows.speed[0]
    laws = pairs.evaluate(samples, contact.restitution)
    excess = after + laws[0] * before
    settled = ~after.nonzero & ~(-(laws[0] * before).high > rows.negligible)
    lowered = (
        (excess.mid < 0) & bool(contact.frictions) & (not samples.trace.scenario.model.declared)
    )
    for i in np.flatnonzero(alone & (before.high < 0) & excess.nonzero & ~settled & ~lowered)[:1]:
        what = f"has a restitution of {{}}, not {laws.mid[0, i]:.3g}"
        ratio = -after.mid[i] / before.mid[i]
        samples.report("restitution", pairs.points[0, i], pairs.name(samples, i), ratio, what)
