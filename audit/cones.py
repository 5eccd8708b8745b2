"""The forces and impulses that a closed contact can give, and the laws of a lone impact."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..core.model import OTHER
from ..core.motion import Floats, Ints
from .balls import UNKNOWN, Ball, program
from .contacts import Pairs
from .equations import BALANCE, Demand
from .samples import Samples
from .trace import speeds

HUGE = 2.0**200
"""A speed beside which that of any surface is lost, so that a row gives its coefficient."""


class Cones(NamedTuple):
    """Closed contacts, along the first axes of each array.

    Attributes
    ----------
    group, pair
        Which of a list of `Pairs`, and which of those.
    points
        Of both parties, as columns of a `Demand`.
    forces
        Axes force, party and speed. The forces are the radius of the next; a unit of normal force,
        with the friction of what slips; and a unit of each component of each friction.
    limit
        For each friction, its largest size per unit of normal force; 0 if it slips.
    drag
        For each friction that slips, its components per unit of normal force.
    load, load_radius
        The normal force if it is prescribed, else NaN.
    snap
        Twice the energy of a relative speed that counts as none, which a solver may take away.
    """

    group: Ints
    pair: Ints
    points: Ints
    forces: Floats
    limit: Floats
    drag: Floats
    load: Floats
    load_radius: Floats
    two_sided: Any
    snap: Floats


class Rows:
    """The relative speeds of some pairs: the normal one, and then the components of each slip.

    Attributes
    ----------
    struck
        Which pairs stand for an impact that has just happened.
    after, before
        The rows, now and before that impact.
    jacobian
        Axes row, party, speed and pair.
    negligible
        For each pair, the speed that counts as none.
    """

    def __init__(self, samples: Samples, pairs: Pairs, struck: Any, width: int) -> None:
        self.samples, self.pairs, self.struck = samples, pairs, struck
        contact, frictions = pairs.contact, pairs.contact.frictions
        rows = [contact.speed, *(slip for friction in frictions for slip in friction.slip)]
        laws = [np.nan if contact.load is None else contact.load, contact.restitution]
        laws += [
            contact.settle_speed,
            contact.stick_speed,
            contact.kinds[0].typical_speed,
        ]
        for f in frictions:
            laws += [f.kinetic, f.static, f.kinetic if f.in_impact is None else f.in_impact]
            laws.append(f.restitution)
        names = program((*rows, *laws)).names
        used = [
            (party, place, OTHER * party + kind.states[row].name, row)
            for party, kind in enumerate(contact.kinds)
            for place, row in enumerate(speeds(kind))
            if OTHER * party + kind.states[row].name in names
        ]
        party, place, state = (np.array([speed[i] for speed in used], dtype=int) for i in (0, 1, 3))
        # The rows are linear in the speeds, so their values at each huge speed are their Jacobian.
        trials, points = Ball.zeros(len(used), 2 + len(used), len(pairs)), pairs.points[party]
        earlier = points - struck * len(samples.trace.kinds)
        trials[:, 0], trials[:, 1] = (samples.states[state[:, None], p] for p in (points, earlier))
        trials.mid[:, 2:] = HUGE * np.eye(len(used))[..., None]
        given = pairs.features | {speed[2]: trials[i] for i, speed in enumerate(used)}
        ends = pairs.points[0], pairs.points[-1]
        values = samples.evaluate((*rows, *laws), *ends, given, copies=(2 + len(used),))
        self.after, self.before = values[: len(rows), 0], values[: len(rows), 1]
        coefficients = values[: len(rows), 2:] * Ball(1 / HUGE)
        self.jacobian = Ball.zeros(len(rows), 2, width, len(pairs))
        self.jacobian[:, party, place] = coefficients
        self.load, self.restitution = values[len(rows), 0], values[len(rows) + 1, 1]
        self.coefficients = values[len(rows) + 5 :, :2]
        sizes = samples.sizes[state[:, None], samples.bodies[points]]
        scale = (abs(self.after.mid) + 2 * (abs(coefficients.mid) * sizes).sum(axis=1)).max(axis=0)
        stated = values.mid[len(rows) + 2 : len(rows) + 4, 0].max(axis=0)
        share = 10 * max(contact.settle_share, contact.stick_share)
        self.negligible = np.maximum(share * (scale + values.mid[len(rows) + 4, 0]), 2 * stated)

    def cones(self, group: int, shape: tuple[int, int], mass: Floats, alone: Any) -> Cones:
        """`shape` is the most frictions, and components of one, that any contact has.

        In an impact that is not `alone`, it is only known that friction is within its limit.
        """
        contact, struck, count = self.pairs.contact, self.struck, len(self.pairs)
        forces = np.zeros((2 + shape[0] * shape[1], *self.jacobian.mid.shape[1:]))
        limit, drag = np.zeros((shape[0], count)), np.zeros((*shape, count))
        normal, row = self.jacobian[0], 1
        for i, friction in enumerate(contact.frictions):
            own = slice(row, row := row + (parts := len(friction.slip)))
            mu, jacobian = self.coefficients[4 * i : 4 * i + 3], self.jacobian[own]
            share = self.coefficients.mid[4 * i + 3, 1] * struck
            slip = self.after[own] + Ball(share) * self.before[own]
            size = np.sqrt((slip.mid**2).sum(axis=0))
            turn = 2 * (slip.rad.sum(axis=0) + self.negligible) / size
            slips = (turn < 1) & (alone | ~struck) & (contact.tie != "glued")
            slips &= ~(mu.high[0, 0] > 2 * mu.low[0, 0])  # a vague coefficient gives only a limit
            most = mu.high.max(axis=(0, 1))
            limit[i] = np.where(slips, 0, 1 if contact.tie == "glued" else most.clip(0))
            vague = jacobian.rad.sum(axis=(0, 1, 2)) / abs(jacobian.mid).sum(axis=(0, 1, 2))
            limit[i] *= 1 + np.fmin(vague, 1)  # as at the instant of a change of gear
            if slips.any():
                low = np.where(struck, mu.low.min(axis=(0, 1)), mu.low[0, 0])
                kinetic = Ball.between(low, np.where(struck, most, mu.high[0, 0]))
                force = Ball(-slip.mid / size, turn * (parts > 1) + 0 * slip.mid) * kinetic
                force[:, ~slips] = Ball(0.0)
                terms = jacobian * force[:, None, None]
                normal += Ball(terms.mid.sum(axis=0), terms.rad.sum(axis=0))
                drag[i, :parts] = force.mid
            forces[2 + i * shape[1] :][:parts] = jacobian.mid
        forces[0], forces[1] = normal.rad, normal.mid
        if contact.load is not None:  # a finite force gives no impulse
            forces[..., struck], self.load[struck] = 0, UNKNOWN
        points = self.pairs.points[[0, -1]] + struck * len(self.samples.times)
        mobility = (self.jacobian.mid**2 / mass[:, points].swapaxes(0, 1)).sum(axis=(1, 2))
        least = np.where(mobility > BALANCE * mobility.max(axis=0), mobility, np.inf).min(axis=0)
        return Cones(
            np.full(count, group),
            np.arange(count),
            points.T,
            forces.transpose(3, 0, 1, 2),
            limit.T,
            drag.transpose(2, 0, 1),
            self.load.mid,
            self.load.rad,
            np.full(count, contact.tie != "one-sided"),
            struck * self.negligible**2 / least,
        )

    def check_restitution(self, alone: Any) -> None:
        """Newton's law. Built-in models lower the restitution where friction would gain energy."""
        contact, before, after = self.pairs.contact, self.before[0], self.after[0]
        if contact.tie != "one-sided" or contact.load is not None:
            return
        rebound = self.restitution * before
        excess = after + rebound
        wrong = alone & self.struck & (before.high < 0) & excess.nonzero
        wrong &= np.maximum(abs(after.mid) - after.rad, -rebound.high) > self.negligible
        if contact.frictions and not self.samples.trace.scenario.model.declared:
            wrong &= (excess.mid > 0) | self._loses_energy()
        for i in np.flatnonzero(wrong)[:1]:
            what = f"has a restitution of {{}}, not {self.restitution.mid[i]:.3g}"
            place, ratio = self.pairs.name(self.samples, i), -after.mid[i] / before.mid[i]
            self.samples.report("restitution", self.pairs.points[0, i], place, ratio, what)

    def _loses_energy(self) -> Any:
        samples, energy = self.samples, np.zeros(2 * len(self.pairs))
        for kind, points in zip(self.pairs.contact.kinds, self.pairs.points, strict=True):
            assert kind.inertia
            points = np.append(points, points - self.struck * len(samples.trace.kinds))
            i, j = np.array(speeds(kind))[np.transpose(list(kind.inertia.matrix)), None]
            matrix = samples.evaluate(kind.inertia.matrix.values(), points, plain=True).mid
            energy += (samples.values[i, points] * matrix * samples.values[j, points]).sum(axis=0)
        after, before = energy.reshape(2, -1)
        return after < (1 - BALANCE**0.5) * before


def check_own_law(samples: Samples, pairs: Pairs, demand: Demand) -> None:
    """Hold lone impacts to the law that their contact gives in place of Newton's."""
    contact, count = pairs.contact, len(samples.trace.kinds)
    if not isinstance(contact.impact, Mapping):
        samples.trace.findings.skip(f"the impacts at {contact.name}, whose law is an ODE")
        return
    changes = [
        (party, place, row, contact.impact[symbol])
        for party, kind in enumerate(contact.kinds)
        for place, row in enumerate(speeds(kind))
        for symbol in contact.impact
        if symbol.name == OTHER * party + kind.states[row].name
    ]
    party, place, row = np.array([change[:3] for change in changes]).T
    points = pairs.points[party]
    after = samples.states[row[:, None], points]
    after.rad += BALANCE * samples.sizes[row[:, None], samples.bodies[points]]
    kept = np.isfinite(demand.need.rad[place[:, None], points + len(samples.times)])
    laws = [change[3] for change in changes]
    earlier = Pairs(contact, pairs.points - count, pairs.features)
    for plain in (True, False):  # radii cost more, and are needed only where numbers disagree
        excess = after - earlier.evaluate(samples, *laws, plain=plain)
        if not (wrong := excess.nonzero & kept).any():
            return
    rows = Rows(samples, pairs, np.ones(len(pairs), dtype=bool), len(demand.mass))
    wrong &= -rows.before.high[0] > rows.negligible  # a slower impact settles, under any law
    if not wrong.any():
        return
    i, k = np.argwhere(wrong.T)[0]
    what = f"leaves {contact.kinds[party[k]].states[row[k]].name} off by {{}}"
    samples.report(
        "restitution", pairs.points[0, i], pairs.name(samples, i), excess.mid[k, i], what
    )
