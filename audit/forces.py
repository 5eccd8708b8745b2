"""Whether the closed contacts can supply the forces and the impulses that a motion needs."""

from typing import Any

import numpy as np

from ..core.model import contact_force
from ..core.motion import Ints
from ..core.scene import thinned
from .balls import UNKNOWN, Ball
from .cones import Cones, Rows, check_own_law
from .contacts import Pairs
from .equations import Demand
from .islands import Islands, report_unbalanced
from .samples import Samples

WORK = 20_000_000
"""The most multiplications to spend on islands of one size."""


def check_forces(samples: Samples, closed: list[Pairs], demand: Demand) -> list[Islands]:
    """Check every island that needs a force or an impulse, or has a load."""
    size, needy = len(samples.times), demand.need.nonzero.any(axis=0)
    island = _connected(size, closed)
    island = np.append(island, island + size)
    loads = (p.points[0] for p in closed if p.contact.load is not None)
    active = _count(island, np.flatnonzero(needy), *loads) > 0
    stops = (p for p in closed if p.contact.load is None and p.contact.tie != "joint")
    alone = (
        _count(island, demand.resets, *(p.points[0] for p in stops if not p.contact.implied)) == 1
    )
    active[size:] &= ~_by_other_laws(samples, closed, demand, island[:size], active[size:], alone)
    rows = []
    for pairs in closed:
        struck, pair = np.nonzero(active.reshape(2, size)[:, pairs.points[0]])
        if len(pair):
            rows.append(Rows(samples, pairs[pair], struck > 0, len(demand.mass)))
    touches = _count(island, *(own.pairs.points[0] + size * own.struck for own in rows))
    for column in np.flatnonzero(active & needy & (touches == 0))[:1]:
        row = demand.need[:, column].nonzero.argmax()
        report_unbalanced(samples, column, row, demand.need.mid[row, column])
    if not rows:
        return []
    frictions = [own.pairs.contact.frictions for own in rows]
    shape = max(map(len, frictions)), max((len(f.slip) for fs in frictions for f in fs), default=0)
    groups = []
    for group, own in enumerate(rows):
        if (lone := alone[own.pairs.points[0]] & own.struck).any():
            own.check_restitution(lone)
        groups.append(own.cones(group, shape, demand.mass, lone))
    cones = Cones._make(map(np.concatenate, zip(*groups, strict=True)))
    sizes, solved = np.bincount(island, minlength=2 * size) * (touches > 0), []
    for bodies in np.unique(sizes[sizes > 0]):
        chosen = np.flatnonzero(sizes == bodies)
        unknowns = touches[chosen].max() * (1 + shape[0] * shape[1])
        if (most := WORK // (unknowns**2 * (unknowns + bodies * len(demand.mass)))) < len(chosen):
            when = "some instants" if most else "any instant"
            samples.trace.findings.skip(f"the forces of many contacts, at {when}")
        if most:
            solved.append(Islands(samples, cones, demand, island, thinned(chosen, most)))
            solved[-1].check([own.pairs for own in rows])
    return solved


def _by_other_laws(
    samples: Samples, closed: list[Pairs], demand: Demand, island: Ints, struck: Any, alone: Any
) -> Any:
    """The points whose impacts have another law than Newton's. Lone ones are held to it."""
    skip = samples.trace.findings.skip
    if samples.trace.scenario.model.impacts == "hertz" and struck.any():
        skip("the impacts, which under Hertz's law reach bodies that do not yet touch")
        return struck
    special = [pairs for pairs in closed if pairs.contact.impact is not None]
    for pairs in special:
        hit, lone = struck[pairs.points[0]], alone[pairs.points[0]]
        if (hit & lone).any():
            check_own_law(samples, pairs[hit & lone], demand)
        if (hit & ~lone).any():
            skip(f"the impacts at {pairs.contact.name} that coincide with others")
    return _count(island, *(pairs.points[0] for pairs in special)) > 0


def worked_out(samples: Samples, closed: list[Pairs], demand: Demand) -> dict[str, Ball]:
    """The forces of declared contacts, by the names under which flows and transitions read them."""
    contacts = samples.trace.scenario.model.contacts
    components = np.array([len(c.frictions[0].slip) if c.frictions else 0 for c in contacts])
    normal, friction = (Ball.zeros(len(contacts), 2 * len(samples.times)) for _ in range(2))
    for pairs in closed:
        where: Any = contacts.index(pairs.contact), pairs.points[0]
        normal[where] = friction[where] = UNKNOWN
    for islands in check_forces(samples, closed, demand):
        cones = Cones._make(part[islands.present] for part in islands.cones)
        number = np.array([contacts.index(pairs.contact) for pairs in islands.groups])[cones.group]
        forces, where = islands.solution()[islands.present], (number, cones.points[:, 0])
        normal[where], friction[where] = forces[:, 0], Ball(0.0)
        if cones.drag.size:
            vector = forces[:, 1 : 1 + cones.drag.shape[2]] + Ball(cones.drag[:, 0]) * forces[:, :1]
            size, signed = np.linalg.norm(vector.mid, axis=1), -vector.mid[:, 0]
            value = np.where(components[number] > 1, size, signed)
            friction[where] = Ball(value, vector.rad.sum(axis=1))
    found = {contact_force(c.name, "normal").name: normal[i] for i, c in enumerate(contacts)}
    return found | {
        contact_force(c.name, "friction").name: friction[i] for i, c in enumerate(contacts)
    }


def _count(island: Ints, *points: Ints) -> Any:
    """For each point, how many of `points` are in its island."""
    listed = np.concatenate([island[:0], *points])
    return np.bincount(island[listed], minlength=len(island))[island]


def _connected(size: int, closed: list[Pairs]) -> Ints:
    """For each point, the first of those that contacts tie to it."""
    island = np.arange(size)
    if ties := [pairs.points for pairs in closed if len(pairs.points) > 1]:
        ends = np.hstack(ties)
        while (island[ends[0]] != island[ends[1]]).any():
            np.minimum.at(island, ends.ravel(), np.tile(island[ends].min(axis=0), 2))
            island = island[island]
    return island
