"""Whether contacts can supply the forces or the impulses that a motion needs.

Bodies that touch at one instant form an island, with the equations ``J' f = need``. Least squares
gives f for all islands at once, and most such f obey the laws. Where one does not, other forces
still may, if contacts are redundant; `_infeasible` decides that.
"""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from ..core.motion import Floats, Ints
from ..core.scene import thinned
from .balls import Ball
from .contacts import Pairs, Rows, impact_rows, rows_of
from .equations import BALANCE, Demand
from .findings import Law
from .samples import Samples

WORK = 20_000_000
"""The most multiplications to spend on islands of one size."""

DOUBTS = 4
"""How many islands of one size are searched for lawful forces, if least squares gives none."""


@dataclass(frozen=True)
class Cones:
    """The forces that closed contacts can give. The first axes are the contact's.

    Attributes
    ----------
    normal, blur
        The force on each party and speed for a unit of normal force, with the friction of what
        slips; and its radius.
    tangent
        The same for each friction and each of its components.
    limit
        For each friction, its largest size per unit of normal force; 0 if it slips.
    drag
        For each friction that slips, its components per unit of normal force.
    load, load_radius
        The normal force if it is prescribed, else NaN.
    """

    group: Ints
    pair: Ints
    points: Ints
    normal: Floats
    blur: Floats
    tangent: Floats
    limit: Floats
    drag: Floats
    load: Floats
    load_radius: Floats
    two_sided: Any


def _cones(samples: Samples, rows: Rows, group: int, shape: tuple[int, int]) -> Cones:
    pairs, contact, count = rows.pairs, rows.pairs.contact, len(rows.pairs)
    normal = rows.jacobian[0]
    tangent = np.zeros((*shape, *normal.mid.shape))
    limit, drag = np.zeros((shape[0], count)), np.zeros((*shape, count))
    for i, own in enumerate(rows.slips()):
        slip, jacobian = rows.speed[own], rows.jacobian[own]
        size, doubt = np.sqrt((slip.mid**2).sum(axis=0)), slip.rad.sum(axis=0)
        doubt += rows.negligible * (len(slip.mid) > 1)  # it turns ever faster as it dies
        slips = (size > 2 * doubt) & (contact.tie != "glued")
        turn = 2 * doubt / size * (len(slip.mid) > 1)
        force = Ball(-slip.mid / size, turn + 0 * slip.mid) * rows.kinetic[i]
        force[:, ~slips] = Ball(0.0)
        for k in range(len(slip.mid)):
            normal += jacobian[k] * force[k]
        tangent[i, : len(slip.mid)], drag[i, : len(slip.mid)] = jacobian.mid, force.mid
        most = np.maximum(rows.static.high[i], rows.kinetic.high[i]).clip(0)
        limit[i] = np.where(slips, 0, 1 if contact.tie == "glued" else most)
    load = pairs.evaluate(samples, np.nan if contact.load is None else contact.load)[0]
    parts = (
        pairs.points[[0, -1]],
        normal.mid,
        normal.rad,
        tangent,
        limit,
        drag,
        load.mid,
        load.rad,
    )
    return Cones(
        np.full(count, group),
        np.arange(count),
        *(np.moveaxis(part, -1, 0) for part in parts),
        np.full(count, contact.tie != "one-sided"),
    )


def check_forces(
    samples: Samples, closed: list[Pairs], demand: Demand, resets: Ints | None = None
) -> None:
    """With the points that had `resets`, the demand is for impulses, and else for forces."""
    impulses, size = resets is not None, len(samples.times)
    island = _islands(size, closed)

    def count(points: list[Ints]) -> Any:
        return np.bincount(island[np.concatenate([np.zeros(0, int), *points])], minlength=size)

    def loaded(pairs: Pairs) -> bool:
        return pairs.contact.load is not None

    needy = np.flatnonzero(demand.need.nonzero.any(axis=0))
    active = count([needy, *(p.points[0] for p in closed if loaded(p) and not impulses)]) > 0
    if impulses and (own := [p.points[0] for p in closed if p.contact.impact is not None]):
        active &= count(own) == 0
        samples.trace.findings.skip("impacts that have a law of their own")
    closed = [p for pairs in closed if len(p := pairs[active[island[pairs.points[0]]]])]
    width = len(demand.mass)
    if resets is None:
        rows = [rows_of(samples, pairs, width) for pairs in closed]
    else:
        struck = (p.points[0] for p in closed if p.contact.tie != "joint" and not loaded(p))
        alone = count([resets, *struck])[island] == 1
        rows = [impact_rows(samples, p, width, alone[p.points[0]]) for p in closed]
        demand.need.rad += _snaps(rows, demand.mass, island)
        needy = np.flatnonzero(demand.need.nonzero.any(axis=0))
        active &= count([needy]) > 0
        rows = [own for own in rows if not loaded(own.pairs)]  # a given force gives no impulse
        closed = [own.pairs for own in rows]
    touches = count([pairs.points[0] for pairs in closed])
    for point in needy[(active & (touches == 0))[island[needy]]][:1]:
        row = demand.need[:, point].nonzero.argmax()
        _report_unbalanced(samples, point, row, demand.need.mid[row, point], impulses)
    if not closed:
        return
    frictions = [pairs.contact.frictions for pairs in closed]
    shape = max(map(len, frictions)), max((len(f.slip) for fs in frictions for f in fs), default=0)
    groups = [_cones(samples, own, group, shape) for group, own in enumerate(rows)]
    cones = Cones(*(np.concatenate([getattr(g, f.name) for g in groups]) for f in fields(Cones)))
    sizes = np.bincount(island, minlength=size) * (active & (touches > 0))
    for bodies in np.unique(sizes[sizes > 0]):
        chosen = np.flatnonzero(sizes == bodies)
        unknowns = touches[chosen].max() * (1 + shape[0] * shape[1])
        if (most := WORK // (unknowns**2 * (unknowns + bodies * width))) < len(chosen):
            samples.trace.findings.skip("the forces of many contacts, at some of the instants")
        if len(chosen := thinned(chosen, most)):
            Islands(samples, cones, demand, island, chosen).check(closed, impulses)


def _snaps(rows: list[Rows], mass: Floats, island: Ints) -> Floats:
    """The impulses with which a solver may end the relative speeds that count as none."""
    energy = np.zeros(len(island))
    for own in rows:
        points = own.pairs.points[[0, -1]]
        mobility = (own.jacobian.mid**2 / mass[:, points].swapaxes(0, 1)).sum(axis=(1, 2))
        stiffest = np.where(mobility > BALANCE * mobility.max(axis=0), mobility, np.inf).min(axis=0)
        np.add.at(energy, island[points[0]], own.negligible**2 / stiffest)
    return np.sqrt(energy[island] * mass)  # type: ignore[no-any-return]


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


def _report_unbalanced(samples: Samples, point: Any, row: Any, amount: Any, impulses: bool) -> None:
    inertia = samples.trace.kinds[samples.bodies[point]].inertia
    assert inertia
    what = f"needs {'an impulse' if impulses else 'a force'} of {{}} that nothing gives"
    samples.report("jump" if impulses else "motion", point, inertia.speeds[row].name, amount, what)


class Islands:
    """The equations of islands with equally many bodies: one for each speed, then for each load.

    `matrix` has the axes island, contact, force (normal, then each friction's) and equation.
    """

    def __init__(
        self, samples: Samples, cones: Cones, demand: Demand, island: Ints, chosen: Ints
    ) -> None:
        self.samples, self.points = samples, _members(island, chosen)
        slots = _members(island[cones.points[:, 0]], chosen)
        self.cones = cones = Cones(*(getattr(cones, f.name)[slots] for f in fields(Cones)))
        count, contacts = slots.shape
        party = cones.points[..., None] == self.points[:, None, None]
        party = np.swapaxes(party & (slots >= 0)[..., None, None], 2, 3).astype(float)
        tangent = cones.tangent.reshape(count, contacts, -1, *cones.normal.shape[2:])
        forces = np.concatenate([cones.blur[:, :, None], cones.normal[:, :, None], tangent], axis=2)
        forces = (party[:, :, None] @ forces).reshape(*forces.shape[:3], -1)
        need, radius, mass = (
            np.moveaxis(x[:, self.points], 0, -1).reshape(count, -1)
            for x in (demand.need.mid, demand.need.rad, demand.mass)
        )
        known = np.isfinite(need + radius)
        scale = np.where(known, (abs(need) + radius) / np.sqrt(mass), 0).max(axis=1, keepdims=True)
        radius = np.where(known, radius + BALANCE * scale * np.sqrt(mass), np.inf)
        need = np.where(known, need, 0)
        if (loaded := np.isfinite(cones.load) & (slots >= 0)).any():
            forces = np.concatenate([forces, np.zeros((*forces.shape[:3], contacts))], axis=3)
            forces[:, :, 1, -contacts:] = np.eye(contacts)
            load = np.where(loaded, cones.load, 0)
            need = np.hstack([need, load])
            spread = np.where(loaded, cones.load_radius + BALANCE * load, np.inf)
            radius = np.hstack([radius, spread])
        unknown = ~np.isfinite(forces).all(axis=(1, 2, 3)) | np.isnan(cones.limit).any(axis=(1, 2))
        if unknown.any():
            samples.trace.findings.skip("the forces of contacts, where they have no known law")
            forces[unknown], need[unknown], cones.limit[unknown] = 0, 0, 0
        self.blur, self.matrix, self.need = forces[:, :, 0], forces[:, :, 1:], need
        self.radius = np.maximum(radius, np.sqrt(np.finfo(float).tiny) ** 0.5)

    def check(self, closed: list[Pairs], impulses: bool) -> None:
        free = self._with_frictions(self.cones.limit > 0)
        forces = _least_squares(free, self.need, self.radius)
        terms = BALANCE * np.einsum("icf,icfe->ie", abs(forces), abs(free))
        self.radius += terms + np.einsum("ic,ice->ie", abs(forces[..., 0]), self.blur)
        forces = _least_squares(free, self.need, self.radius)
        misfit = self._misfit(self._lawful(forces))
        doubts = np.flatnonzero(misfit > 1)
        if len(doubts) > DOUBTS:
            doubts = np.union1d(thinned(doubts, DOUBTS - 1), misfit.argmax())
            self.samples.trace.findings.skip("the forces of redundant contacts, at some instants")
        for i in doubts:
            if self._infeasible(i):
                self._report(i, forces, closed, impulses)
                return

    def _with_frictions(self, kept: Any) -> Floats:
        matrix = self.matrix.copy()
        matrix[:, :, 1:] *= np.repeat(kept, self.cones.drag.shape[-1], axis=2)[..., None]
        return matrix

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

    def _report(self, i: int, forces: Floats, closed: list[Pairs], impulses: bool) -> None:
        """Name the law that would have to go for the equations to hold."""
        cones, word = self.cones, "an impulse" if impulses else "a force"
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
                    i, : self.points.shape[1] * cones.normal.shape[-1]
                ]
                body, row = divmod(worst := abs(residual).argmax(), cones.normal.shape[-1])
                amount = residual[worst] * self.radius[i, worst]
                _report_unbalanced(self.samples, self.points[i, body], row, amount, impulses)
                return
            extra = (
                any_friction[i, :, 1:].reshape(cones.drag[i].shape)
                * (cones.limit[i] == 0)[..., None]
            )
            slot = np.linalg.norm(extra, axis=(1, 2)).argmax()
            lawful = np.linalg.norm(cones.drag[i, slot]) * any_friction[i, slot, 0]
            law, amount = "friction", np.linalg.norm(extra[slot])
            what = f"needs {word} of friction that is {{}} away from the law's {abs(lawful):.3g}"
        place = closed[cones.group[i, slot]].name(self.samples, cones.pair[i, slot])
        self.samples.report(law, cones.points[i, slot, 0], place, amount, what)


def _least_squares(matrix: Floats, need: Floats, radius: Floats) -> Floats:
    """The least forces that best meet each need, with the axes island, contact and force."""
    columns = matrix.reshape(len(need), -1, need.shape[1]) / radius[:, None]
    norms = np.sqrt((columns**2).sum(axis=2, keepdims=True))
    norms[norms == 0] = 1
    columns /= norms
    normal = columns @ columns.transpose(0, 2, 1) + 1e-13 * np.eye(columns.shape[1])
    solution = np.linalg.solve(normal, columns @ (need / radius)[..., None]) / norms
    return solution.reshape(matrix.shape[:3])  # type: ignore[no-any-return]
