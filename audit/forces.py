"""Whether contacts can supply the forces and the impulses that a motion needs.

Bodies that touch at one instant form an island, with the equations ``J' f = need``. Least squares
gives f for all islands at once, and most such f obey the laws. Where one does not, other forces
still may, if contacts are redundant; `Islands._infeasible` decides that.
"""

from typing import Any

import numpy as np

from ..core.model import contact_force
from ..core.motion import Floats, Ints
from ..core.scene import thinned
from .balls import UNKNOWN, Ball
from .cones import Cones, Rows, check_own_law
from .contacts import Pairs
from .equations import BALANCE, Demand
from .findings import Law
from .samples import Samples

WORK = 20_000_000
"""The most multiplications to spend on islands of one size."""

DOUBTS = 4
"""How many islands of one size are searched for lawful forces, if least squares gives none."""


def check_forces(samples: Samples, closed: list[Pairs], demand: Demand) -> list["Islands"]:
    """Check every island that needs a force or an impulse, or has a load."""
    model, size, skip = (
        samples.trace.scenario.model,
        len(samples.times),
        samples.trace.findings.skip,
    )
    island = _islands(size, closed)
    island = np.append(island, island + size)

    def count(*points: Ints) -> Any:
        """For each column of the demand, how many of these are in its island."""
        return np.bincount(island[np.concatenate([island[:0], *points])], minlength=2 * size)[
            island
        ]

    loads = [p.points[0] for p in closed if p.contact.load is not None]
    active = count(np.flatnonzero(demand.need.nonzero.any(axis=0)), *loads) > 0
    if model.impacts == "hertz" and active[size:].any():
        active[size:] = False
        skip("the impacts, which under Hertz's law reach bodies that do not yet touch")
    stops = [p for p in closed if p.contact.load is None and p.contact.tie != "joint"]
    alone = count(demand.resets, *(p.points[0] for p in stops if not p.contact.implied)) == 1
    for pairs in closed:
        if pairs.contact.impact is not None and (hit := active[pairs.points[0] + size]).any():
            if (lone := hit & alone[pairs.points[0]]).any():
                check_own_law(samples, pairs[lone], demand)
            if (hit & ~lone).any():
                skip(f"the impacts at {pairs.contact.name} that coincide with others")
    active &= count(*(p.points[0] + size for p in closed if p.contact.impact is not None)) == 0
    rows = []
    for pairs in closed:
        struck, pair = np.nonzero(active.reshape(2, size)[:, pairs.points[0]])
        if len(pair):
            rows.append(Rows(samples, pairs[pair], struck > 0, len(demand.mass)))
    touches = count(*(own.pairs.points[0] + size * own.struck for own in rows))
    for column in np.flatnonzero(active & (touches == 0) & demand.need.nonzero.any(axis=0))[:1]:
        row = demand.need[:, column].nonzero.argmax()
        _report_unbalanced(samples, column, row, demand.need.mid[row, column])
    if not rows:
        return []
    frictions = [own.pairs.contact.frictions for own in rows]
    shape = max(map(len, frictions)), max((len(f.slip) for fs in frictions for f in fs), default=0)
    groups = []
    for group, own in enumerate(rows):
        if (lone := alone[own.pairs.points[0]] & own.struck).any():
            own.check_restitution(lone)
        groups.append(own.cones(group, shape, demand.mass, lone))
    cones = Cones(*map(np.concatenate, zip(*groups, strict=True)))
    sizes, solved = np.bincount(island, minlength=2 * size) * (touches > 0), []
    for bodies in np.unique(sizes[sizes > 0]):
        chosen = np.flatnonzero(sizes == bodies)
        unknowns = touches[chosen].max() * (1 + shape[0] * shape[1])
        if (most := WORK // (unknowns**2 * (unknowns + bodies * len(demand.mass)))) < len(chosen):
            skip("the forces of many contacts, at " + ("some instants" if most else "any instant"))
        if most:
            solved.append(Islands(samples, cones, demand, island, thinned(chosen, most)))
            solved[-1].check([own.pairs for own in rows])
    return solved


def worked_out(samples: Samples, closed: list[Pairs], demand: Demand) -> dict[str, Ball]:
    """The forces of declared contacts, by the names under which flows and transitions read them."""
    contacts, size = samples.trace.scenario.model.contacts, len(samples.times)
    values = Ball.zeros(2, len(contacts), 2 * size)
    for pairs in closed:
        values[:, contacts.index(pairs.contact), pairs.points[0]] = UNKNOWN
    for islands in check_forces(samples, closed, demand):
        groups = np.array([contacts.index(pairs.contact) for pairs in islands.groups])
        cones, present = islands.cones, islands.present
        parts = np.array([len(c.frictions[0].slip) if c.frictions else 0 for c in contacts])
        number, forces = groups[cones.group[present]], islands.solution()[present]
        normal, friction = forces[:, 0], Ball.zeros(len(number))
        if parts.any():
            drag = cones.drag[present][:, 0]
            vector = forces[:, 1 : 1 + drag.shape[1]] + Ball(drag) * normal[:, None]
            signed = np.where(
                parts[number] > 1, np.linalg.norm(vector.mid, axis=1), -vector.mid[:, 0]
            )
            friction = Ball(signed, vector.rad.sum(axis=1))
        for part, value in enumerate((normal, friction)):
            values[part, number, cones.points[present][:, 0]] = value
    return {
        contact_force(contact.name, name).name: values[part, i]
        for i, contact in enumerate(contacts)
        for part, name in enumerate(("normal", "friction"))
    }


def _islands(size: int, closed: list[Pairs]) -> Ints:
    """For each point, the first of those that contacts tie to it."""
    island = np.arange(size)
    if ties := [pairs.points for pairs in closed if len(pairs.points) > 1]:
        ends = np.hstack(ties)
        while (island[ends[0]] != island[ends[1]]).any():
            np.minimum.at(island, ends.ravel(), np.tile(island[ends].min(axis=0), 2))
            island = island[island]
    return island


def _members(labels: Ints, chosen: Ints) -> Ints:
    """For each of the `chosen` labels, the places that have it; padded with -1."""
    order = np.argsort(labels, kind="stable")
    first, end = (np.searchsorted(labels[order], chosen, side) for side in ("left", "right"))  # type: ignore[call-overload]
    places = first[:, None] + np.arange((end - first).max())
    return np.where(places < end[:, None], order.take(places, mode="clip"), -1)


def _report_unbalanced(samples: Samples, column: Any, row: Any, amount: Any) -> None:
    impulse, point = divmod(column, len(samples.times))
    inertia = samples.trace.kinds[samples.bodies[point]].inertia
    assert inertia
    what = f"needs {'an impulse' if impulse else 'a force'} of {{}} that nothing gives"
    samples.report("jump" if impulse else "motion", point, inertia.speeds[row].name, amount, what)


class Islands:
    """The equations of islands with equally many bodies: one for each speed, then for each load.

    `matrix` has the axes island, contact, force (normal, then each friction's) and equation.
    """

    def __init__(
        self, samples: Samples, cones: Cones, demand: Demand, island: Ints, chosen: Ints
    ) -> None:
        self.samples, self.points = samples, _members(island, chosen)
        slots = _members(island[cones.points[:, 0]], chosen)
        self.cones = cones = Cones(*(part[slots] for part in cones))
        self.present, (count, contacts) = slots >= 0, slots.shape
        if self.points.shape[1] == 1:
            forces = cones.forces[..., 0, :] * self.present[..., None, None]
        else:
            party = cones.points[:, :, None] == self.points[:, None, :, None]
            party = (party & self.present[..., None, None]).astype(float)
            forces = (party[:, :, None] @ cones.forces).reshape(*cones.forces.shape[:3], -1)
        need, radius, mass = (
            x.T[self.points].reshape(count, -1)
            for x in (demand.need.mid, demand.need.rad, demand.mass)
        )
        known, root = np.isfinite(need + radius), np.sqrt(mass)
        scale = np.where(known, (abs(need) + radius) / root, 0).max(axis=1)
        slack = BALANCE * self.present.sum(axis=1) * scale + np.sqrt(
            (cones.snap * self.present).sum(axis=1)
        )
        radius = np.where(known, radius + slack[:, None] * root, np.inf)
        need = np.where(known, need, 0)
        if (loaded := np.isfinite(cones.load) & self.present).any():
            forces = np.concatenate([forces, np.zeros((*forces.shape[:3], contacts))], axis=3)
            forces[:, :, 1, -contacts:] = np.eye(contacts)
            load = np.where(loaded, cones.load, 0)
            spread = np.where(loaded, cones.load_radius + BALANCE * load, np.inf)
            need, radius = np.hstack([need, load]), np.hstack([radius, spread])
        unknown = ~np.isfinite(forces.sum(axis=(1, 2, 3)) + cones.limit.sum(axis=(1, 2)))
        if unknown.any():
            samples.trace.findings.skip(
                "the forces of contacts, where their law has no known value"
            )
            forces[unknown], need[unknown], cones.limit[unknown] = 0, 0, 0
        self.blur, self.matrix, self.need = forces[:, :, 0], forces[:, :, 1:], need
        self.radius = np.maximum(radius, np.finfo(float).tiny ** 0.25)
        self.held = self.matrix.copy()  # without the friction that a slip prescribes
        self.held[:, :, 1:] *= np.repeat(cones.limit > 0, cones.drag.shape[-1], axis=2)[..., None]

    def check(self, groups: list[Pairs]) -> None:
        self.groups, forces = groups, _least_squares(self.held, self.need, self.radius)
        if not (self._misfit(self._lawful(forces)) > 1).any():
            return
        self.radius += BALANCE * np.einsum("icf,icfe->ie", abs(forces), abs(self.held))
        self.radius += np.einsum("ic,ice->ie", abs(forces[..., 0]), self.blur)
        forces = _least_squares(self.held, self.need, self.radius)
        misfit = self._misfit(self._lawful(forces))
        doubts = np.flatnonzero(misfit > 1)
        if len(doubts) > DOUBTS:
            doubts = np.union1d(thinned(doubts, DOUBTS - 1), misfit.argmax())
            self.samples.trace.findings.skip("the forces of redundant contacts, at some instants")
        for i in doubts:
            if self._infeasible(i):
                self._report(i, forces)
                return

    def solution(self) -> Ball:
        """The forces that the equations give, with radii. Those that they leave open are NaN."""
        forces = _least_squares(self.held, self.need, self.radius)
        columns = self.held.reshape(len(forces), -1, self.need.shape[1]) / self.radius[:, None]
        inverse = np.linalg.pinv(columns)
        unique = np.isclose(np.einsum("ife,ief->if", columns, inverse), 1).reshape(forces.shape)
        unique[..., 1:] |= ~self.held[:, :, 1:].any(axis=3)
        radius = abs(inverse).sum(axis=1).reshape(forces.shape) + BALANCE * abs(forces)
        return Ball(np.where(unique, forces, np.nan), radius)

    def _residual(self, forces: Floats) -> Floats:
        return (self.need - np.einsum("icf,icfe->ie", forces, self.matrix)) / self.radius  # type: ignore[no-any-return]

    def _misfit(self, forces: Floats) -> Floats:
        """It is at most 1 if every equation holds within its radius."""
        return np.sqrt((self._residual(forces) ** 2).mean(axis=1))  # type: ignore[no-any-return]

    def _lawful(self, forces: Floats) -> Floats:
        """The forces, cut back to push and to lie in their cones."""
        normal, friction = forces[..., :1].clip(0), forces[..., 1:].reshape(self.cones.drag.shape)
        share = np.fmin(self.cones.limit * normal / np.linalg.norm(friction, axis=-1), 1)
        friction = (friction * share[..., None]).reshape(forces[..., 1:].shape)
        return np.where(self.cones.two_sided[..., None], forces, np.dstack([normal, friction]))

    def _infeasible(self, i: int) -> bool:
        """Whether no lawful forces meet an island's need, by column generation.

        Non-negative least squares combines edges of the cones. The edges that do most work on its
        residual are added, until it is small or none could remove it.
        """
        from scipy.optimize import nnls

        matrix, need = self.matrix[i] / self.radius[i], self.need[i] / self.radius[i]
        limit, either = self.cones.limit[i], self.cones.two_sided[i]
        tangent = matrix[:, 1:].reshape(*self.cones.drag[i].shape, len(need))
        both_ways = matrix[either].reshape(-1, len(need))
        edges, residual = np.vstack([both_ways, -both_ways]), need
        weights = np.zeros(0)
        for _ in range(60):
            if (size := np.linalg.norm(residual)) ** 2 <= len(need):
                return False
            work = tangent @ residual
            way = np.nan_to_num(work / np.linalg.norm(work, axis=-1, keepdims=True))
            new = matrix[:, 0] + np.einsum("cg,cgd,cgde->ce", limit, way, tangent)
            edges = np.vstack([edges, new])
            edges = np.nan_to_num(edges / np.linalg.norm(edges, axis=1, keepdims=True))
            reach = 100 * (np.linalg.norm(need) + weights.sum()) * (edges @ residual).max()
            if size**2 - max(reach, 0) > size * np.sqrt(len(need)):
                return True
            try:
                weights = nnls(edges.T, need)[0]
            except RuntimeError:
                break
            residual = need - weights @ edges
            edges = np.vstack([both_ways, -both_ways, edges[weights > 0]])
        self.samples.trace.findings.skip("the forces of redundant contacts, at some instants")
        return False

    def _report(self, i: int, forces: Floats) -> None:
        """Name the law that would have to go for the equations to hold."""
        cones, size = self.cones, len(self.samples.times)
        word = "an impulse" if self.points[i, 0] >= size else "a force"
        law: Law
        if self._misfit(forces)[i] <= 1:
            change = (forces - self._lawful(forces))[i]
            slot = (
                abs(np.einsum("cf,cfe->ce", change, self.matrix[i] / self.radius[i]))
                .sum(1)
                .argmax()
            )
            normal, friction = forces[i, slot, 0], np.linalg.norm(forces[i, slot, 1:])
            if normal < -BALANCE * friction and np.isnan(cones.load[i, slot]):
                law, amount, what = "pull", normal, f"needs {word} of {{}} along its normal"
            else:
                law, amount = "cone", np.linalg.norm(change[slot, 1:])
                what = f"needs {word} of friction of {friction:.3g}, which is {{}} too much"
        else:
            any_friction = _least_squares(self.matrix, self.need, self.radius)
            if self._misfit(any_friction)[i] > 1:
                residual = self._residual(any_friction)[
                    i, : self.points.shape[1] * cones.forces.shape[-1]
                ]
                body, row = divmod(worst := abs(residual).argmax(), cones.forces.shape[-1])
                amount = residual[worst] * self.radius[i, worst]
                _report_unbalanced(self.samples, self.points[i, body], row, amount)
                return
            extra = (
                any_friction[i, :, 1:].reshape(cones.drag[i].shape)
                * (cones.limit[i] == 0)[..., None]
            )
            slot = np.linalg.norm(extra, axis=(1, 2)).argmax()
            lawful = np.linalg.norm(cones.drag[i, slot]) * any_friction[i, slot, 0]
            law, amount = "friction", np.linalg.norm(extra[slot])
            what = f"needs {word} of friction that is {{}} away from the law's {abs(lawful):.3g}"
        place = self.groups[cones.group[i, slot]].name(self.samples, cones.pair[i, slot])
        self.samples.report(law, cones.points[i, slot, 0] % size, place, amount, what)


def _least_squares(matrix: Floats, need: Floats, radius: Floats) -> Floats:
    """The least forces that best meet each need, with the axes island, contact and force."""
    columns = matrix.reshape(len(need), -1, need.shape[1]) / radius[:, None]
    norms = np.sqrt((columns**2).sum(axis=2, keepdims=True))
    norms[norms == 0] = 1
    columns /= norms
    normal = columns @ columns.transpose(0, 2, 1) + 1e-13 * np.eye(columns.shape[1])
    solution = np.linalg.solve(normal, columns @ (need / radius)[..., None]) / norms
    return solution.reshape(matrix.shape[:3])  # type: ignore[no-any-return]
