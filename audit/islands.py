"""The equations ``J' f = need`` of the bodies that touch at one instant, and their lawful forces.

Least squares gives f for many islands at once, and most such f obey the laws. Where one does not,
other forces still may, if contacts are redundant; `Islands._infeasible` decides that.
"""

from typing import Any

import numpy as np

from ..core.motion import Floats, Ints
from ..core.scene import thinned
from .balls import HALF_THE_DIGITS, ROUNDING, Ball
from .cones import Cones
from .contacts import Pairs
from .equations import BALANCE, Demand
from .findings import Law
from .samples import Samples

DOUBTS = 8
"""The most islands of one size to search for lawful forces, if least squares gives none."""


def _members(labels: Ints, chosen: Ints) -> Ints:
    """For each of the `chosen` labels, the places that have it; padded with -1."""
    order = np.argsort(labels, kind="stable")
    first, end = (np.searchsorted(labels[order], chosen, side) for side in ("left", "right"))
    places = first[:, None] + np.arange((end - first).max())
    return np.where(places < end[:, None], order.take(places, mode="clip"), -1)


def report_unbalanced(samples: Samples, column: Any, row: Any, amount: Any) -> None:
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
        self.cones = cones = Cones._make(part[slots] for part in cones)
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
        given = np.nan_to_num(cones.load[..., None, None] * abs(forces[:, :, 1:])).max(axis=(1, 2))
        scale = np.maximum(scale, HALF_THE_DIGITS * (given / root).max(axis=1))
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
        most = min(DOUBTS, 2 + len(self.samples.trace.start) // 100)  # each costs about 100 steps
        if len(doubts) > most:
            doubts = np.union1d(thinned(doubts, most - 1), misfit.argmax())
            self.samples.trace.findings.skip("the forces of redundant contacts, at some instants")
        for i in doubts:
            if self._infeasible(i, self._lawful(forces)[i]):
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

    def _infeasible(self, i: Any, guess: Floats) -> bool:
        """Whether no lawful forces meet an island's need, by column generation.

        Non-negative least squares combines edges of the cones. The edges that do most work on its
        residual are added, until it is small or none does any. A flat arch takes vast forces, so
        the search goes on to its end. Only then is it enough that no edge could remove the
        residual with weights far beyond those of the forces that are a `guess`.
        """
        from scipy.optimize import nnls

        matrix, need = self.matrix[i] / self.radius[i], self.need[i] / self.radius[i]
        limit, either = self.cones.limit[i], self.cones.two_sided[i]
        tangent = matrix[:, 1:].reshape(*self.cones.drag[i].shape, len(need))
        both_ways = matrix[either].reshape(-1, len(need))
        edges, residual = np.vstack([both_ways, -both_ways]), need
        weights, hopeless = np.zeros(0), False
        usual = np.linalg.norm(need) + (abs(guess) * np.linalg.norm(matrix, axis=2)).sum()
        for _ in range(60):
            if (size := np.linalg.norm(residual)) ** 2 <= len(need):
                return False
            work = tangent @ residual
            way = np.nan_to_num(work / np.linalg.norm(work, axis=-1, keepdims=True))
            new = matrix[:, 0] + np.einsum("cg,cgd,cgde->ce", limit, way, tangent)
            edges = np.vstack([edges, new])
            edges = np.nan_to_num(edges / np.linalg.norm(edges, axis=1, keepdims=True))
            most = max((edges @ residual).max(), 0)
            hopeless = size**2 - 100 * (usual + weights.sum()) * most > size * np.sqrt(len(need))
            if hopeless and most <= ROUNDING * np.linalg.norm(need):
                break
            try:
                weights = nnls(edges.T, need)[0]
            except RuntimeError:
                break
            residual = need - weights @ edges
            edges = np.vstack([both_ways, -both_ways, edges[weights > 0]])
        if not hopeless:
            self.samples.trace.findings.skip("the forces of redundant contacts, at some instants")
        return hopeless

    def _report(self, i: Any, forces: Floats) -> None:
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
                report_unbalanced(self.samples, self.points[i, body], row, amount)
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
