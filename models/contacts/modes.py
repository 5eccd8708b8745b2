"""The modes of a mechanism with contacts, each derived when a run first needs it.

Time passes only in the modes of motion. The others take no time: *sorting* reads from the state
which contacts are closed and which slip, and an *impact* finds the impulses. Changes of mode are
silent; once a phase is found to hold, what has changed since the last one is announced as events.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import sympy

from ...core.mechanism import SLACK, Grip, Mechanism, Phase, Row
from ...core.model import Assignments, Expr, LazyModes, Mode, Symbol, Transition, Zeno
from .balance import Balance, Pivot, changed, positive, remembered
from .reactions import Dynamics, dot

START = "start"

ROUNDING = 1e-15
"""A gap or a slip that starts from zero must pass it by this much to count as reversed."""

STILL = 1e-4
"""The share of `settle_speed` below which a speed is zero but for rounding."""

SINGULAR = 1e-7
"""Forces grow without bound as the determinant falls to zero, so the run stops just before."""

_SEEN = {Grip.OPEN: 1, Grip.FIXED: 2, Grip.FORWARD: 3, Grip.BACKWARD: 4}
"""How a row's last announced state is remembered. At the start it is 0, and nothing is news."""

_USE_MOREAU = "or use the solver moreau, which goes on by an impulse"


class ContactModes:
    """Makes the `modes` of a mechanism, which begin with `START`, and the `memory` they use."""

    def __init__(self, mechanism: Mechanism) -> None:
        self._mechanism, self._rows = mechanism, mechanism.rows
        self._dynamics = Dynamics(mechanism)
        self._free: Phase = (Grip.OPEN,) * len(self._rows)
        self._makers: dict[str, Callable[[], Mode]] = {START: self._start}
        self.modes = LazyModes(lambda name: self._makers[name]())
        self.memory: tuple[Symbol, ...] = (
            *(remembered(row, what) for row in self._rows for what in ("margin", "seen")),
            *(remembered(self._rows[k], "struck") for k in mechanism.normals),
        )

    def _named(self, name: str, make: Callable[[], Mode]) -> str:
        self._makers.setdefault(name, make)
        return name

    def _to(self, make: Callable[[Phase], Mode], phase: Phase, prefix: str = "") -> str:
        return self._named(prefix + self._mechanism.mode_name(phase), partial(make, phase))

    def _to_motion(self, phase: Phase) -> str:
        return self._to(self._motion, phase)

    def _to_impact(self, phase: Phase) -> str:
        return self._to(self._impact, phase, "impact: ")

    def _to_sorting(self, phase: Phase) -> str:
        return self._to(self._sorting, phase, "sorting: ")

    def _to_failure(self, name: str, explanation: str) -> str:
        return self._named(name, partial(Mode, failure=explanation))

    def _undecided(self) -> Zeno:
        return Zeno(
            self._to_failure(
                "no solution",
                "no combination of sticking, slipping and opening satisfies the laws of rigid "
                f"contact here (Painleve's paradox, or a jam); lower the friction, {_USE_MOREAU}.",
            )
        )

    def _touching(self, normal: int) -> Expr:
        return _below(self._rows[normal].gap, SLACK)

    def _struck(self, normal: int) -> Expr:
        approach = _below(self._rows[normal].speed, -self._mechanism.settle_speed)
        return self._touching(normal) & approach

    def _closings(self, phase: Phase, normal: int, slow: Expr) -> Iterator[tuple[Expr, Phase]]:
        """Each phase in which a contact is closed, with the speeds that it takes."""
        resting = self._touching(normal) & _below(self._rows[normal].speed, slow)
        frictions = self._mechanism.frictions(normal)
        for grips in product((Grip.FORWARD, Grip.BACKWARD, Grip.FIXED), repeat=len(frictions)):
            chosen = dict(zip(frictions, grips, strict=True))
            # Tried in this order, so a fixed row needs no condition of its own.
            moving = (_below(slow, g.sign * self._rows[k].speed) for k, g in chosen.items() if g)
            yield sympy.And(resting, *moving), changed(phase, {normal: Grip.FIXED, **chosen})

    def _start(self) -> Mode:
        return Mode(transitions=(_decide(True, self._to_sorting(self._free)),))

    def _sorting(self, phase: Phase) -> Mode:
        """The contacts up to the last closed one are sorted; look for the next that is closed."""
        normals = self._mechanism.normals
        last = max((k for k in normals if phase[k] == Grip.FIXED), default=-1)
        decisions = []
        if phase == self._free:
            for k in normals:
                flag = remembered(self._rows[k], "struck")
                decisions.append(_decide(positive(flag), None, {flag: 0}, self._rows[k].hit))
            decisions.append(_decide(sympy.Or(*map(self._struck, normals)), self._to_impact(phase)))
        decisions += [
            _decide(condition, self._to_sorting(closed))
            for k in normals
            if k > last
            for condition, closed in self._closings(phase, k, self._mechanism.settle_speed)
        ]
        done = _decide(True, self._to_motion(phase))
        return Mode(transitions=(*decisions, done), zeno=self._undecided())

    def _impact(self, phase: Phase) -> Mode:
        """Newton's restitution with Coulomb friction, at all touching contacts together."""
        mechanism, rows = self._mechanism, self._rows
        free = [row.speed + row.restitution * _if(_below(row.speed, 0), row.speed) for row in rows]

        def limit(row: Row, sign: int) -> Expr:
            return _if(_below(mechanism.settle_speed, sign * row.speed), row.kinetic, row.static)

        balance = Balance(self._dynamics, phase, free, limit)
        pivots: list[Pivot] = []
        for k in mechanism.normals:
            if phase[k] == Grip.FIXED:
                pivots += [*balance.friction(k), balance.release(k)]
            else:
                stuck = changed(phase, dict.fromkeys((k, *mechanism.frictions(k)), Grip.FIXED))
                room = balance.reactions.rates[k] + balance.margin(k)
                pivots.append(Pivot(room, stuck, self._touching(k)))
        moved = self._dynamics.projection(phase)
        return Mode(
            transitions=(
                *(_when(p.room, self._to_impact(p.phase), p.condition) for p in pivots),
                *self._energy_check(balance),
                *self._jumps(balance),
            ),
            entry={q: moved[q] for q in mechanism.coordinates if q in moved} | balance.margins(0),
            zeno=self._undecided(),
        )

    def _energy_check(self, balance: Balance) -> Iterator[Transition]:
        """With friction, Newton's law can create energy (Kane and Levinson's example)."""
        rows, impulses = self._rows, balance.reactions.forces
        closed = [k for k in self._mechanism.normals if balance.phase[k] == Grip.FIXED]
        if all(rows[k].restitution == 0 for k in closed):
            return
        before = [row.speed for row in rows]
        gained = dot(impulses, [dot(row, impulses) for row in self._dynamics.delassus])
        work = dot(impulses, before) + gained / 2
        explanation = (
            f"the impact at {' and '.join(rows[k].contact for k in closed)} would create energy, "
            "as Newton's restitution can with friction; lower the restitution or the friction."
        )
        name = f"energy gain: {self._mechanism.mode_name(balance.phase)}"
        yield _decide(positive(work - 1e-9 * gained), self._to_failure(name, explanation))

    def _jumps(self, balance: Balance) -> Iterator[Transition]:
        """Apply the impulses under the first struck contact's name. Sorting names the others."""
        mechanism, rows = self._mechanism, self._rows
        changes = zip(mechanism.speeds, balance.reactions.change, strict=True)
        jump = {speed: speed + change for speed, change in changes if change != 0}
        to = self._to_sorting(self._free)
        for first in (k for k in mechanism.normals if balance.phase[k] == Grip.FIXED):
            others = {
                remembered(rows[k], "struck"): _if(self._struck(k), 1)
                for k in mechanism.normals
                if k != first
            }
            yield _decide(self._struck(first), to, jump | others, rows[first].hit)
        yield _decide(True, to, jump)

    def _motion(self, phase: Phase) -> Mode:
        mechanism, dynamics = self._mechanism, self._dynamics
        balance = Balance(dynamics, phase, dynamics.free_rates, lambda row, _: row.static)
        pairs = zip(dynamics.free_acceleration, balance.reactions.change, strict=True)
        rates = (*mechanism.kinematics, *(free + change for free, change in pairs))
        # Integration lets constraints drift, so they are restored on entering and on leaving.
        steady = dynamics.projection(phase)
        return Mode(
            flow=dict(zip((*mechanism.coordinates, *mechanism.speeds), rates, strict=True)),
            transitions=(
                *self._arrivals(balance, steady),
                *(
                    _when(p.room, self._to_motion(p.phase), p.condition, steady)
                    for p in self._pivots(balance)
                ),
                *self._paradox(balance),
                *self._breakaways(balance, steady),
                *self._announcements(phase),
                *self._rest(phase),
            ),
            entry={**steady, **balance.margins(dot(mechanism.forcing, dynamics.free_acceleration))},
            zeno=self._undecided(),
        )

    def _arrivals(self, balance: Balance, steady: Assignments) -> Iterator[Transition]:
        """A gap that closes, or a slip that ends."""
        phase, rates = balance.phase, balance.reactions.rates
        still = STILL * self._mechanism.settle_speed
        for k, (row, grip) in enumerate(zip(self._rows, phase, strict=True)):
            if row.role == "normal" and grip == Grip.OPEN:
                impact = self._to_impact(self._free)
                yield _when(row.gap + ROUNDING, impact, _below(row.speed, 0), steady)
                for touching, closed in self._closings(phase, k, still):
                    pressed = _if(touching, 1) * -(rates[k] + balance.margin(k))
                    yield _decide(positive(pressed), self._to_motion(closed))
            elif grip.moving:
                stuck = self._to_motion(changed(phase, {k: Grip.FIXED}))
                slip = grip.sign * row.speed
                yield _when(slip + ROUNDING, stuck)
                # Another contact's sticking can stop this one too, with no crossing of its own.
                idle = _if(_below(slip, still), 1) * (balance.margin(k) / 2 - grip.sign * rates[k])
                yield _decide(positive(idle), stuck)

    def _pivots(self, balance: Balance) -> Iterator[Pivot]:
        phase, reactions = balance.phase, balance.reactions
        for k in self._mechanism.normals:
            if phase[k] == Grip.OPEN:
                continue
            yield from balance.friction(k)
            if reactions.determinant != 1 and self._slips(phase, k):
                # Past the singularity, a contact that is not pressed may slide or open. Only
                # opening is stable; and one that is pressed can do neither.
                opened, release = balance.opened(k), balance.release(k)
                yield Pivot(reactions.determinant, opened, positive(reactions.forces[k]))
                yield Pivot(release.room, opened, positive(reactions.determinant))
            else:
                yield balance.release(k)

    def _slips(self, phase: Phase, normal: int) -> bool:
        return any(phase[k].moving for k in self._mechanism.frictions(normal))

    def _paradox(self, balance: Balance) -> Iterator[Transition]:
        phase, determinant = balance.phase, balance.reactions.determinant
        slipping = [self._rows[k].contact for k in self._mechanism.normals if self._slips(phase, k)]
        if slipping and determinant != 1:
            explanation = (
                f"rigid contact has no solution (Painleve's paradox): friction at "
                f"{' and '.join(slipping)} drives the contact in harder than its normal force "
                f"pushes it out. Lower the friction, {_USE_MOREAU}."
            )
            name = f"paradox: {self._mechanism.mode_name(phase)}"
            yield _when(determinant - SINGULAR, self._to_failure(name, explanation))

    def _breakaways(self, balance: Balance, steady: Assignments) -> Iterator[Transition]:
        """Friction at its static limit turns kinetic only if the contact does start to move."""
        for k, grip in enumerate(balance.phase):
            if grip.at_limit:
                room = balance.margin(k) - grip.sign * balance.reactions.rates[k]
                moving = changed(balance.phase, {k: Grip(grip.sign)})
                yield _when(room, self._to_motion(moving), True, steady)

    def _announcements(self, phase: Phase) -> Iterator[Transition]:
        now = {}
        for row, grip in zip(self._rows, phase, strict=True):
            seen = remembered(row, "seen")
            now[seen] = _SEEN[grip.seen]
            for before, code in _SEEN.items():
                possible = row.role != "normal" or not before.moving
                if possible and (name := row.event(before, grip)):
                    yield _decide(sympy.Eq(seen, code), None, {seen: now[seen]}, name)
        yield _decide(sympy.Or(*(sympy.Ne(seen, code) for seen, code in now.items())), None, now)

    def _rest(self, phase: Phase) -> Iterator[Transition]:
        """With every motion held and nothing changing in time, the run is over."""
        mechanism, fixed = self._mechanism, self._dynamics.fixed(phase)
        freedoms = len(mechanism.speeds)
        if mechanism.autonomous and len(fixed) >= freedoms and not any(g.moving for g in phase):
            still = _below(dot(mechanism.kinematics, mechanism.kinematics), SLACK**2)
            held = _if(still, 1) * (self._dynamics.factors(fixed).rank + 0.5 - freedoms)
            stop = dict.fromkeys(mechanism.speeds, 0)
            name = mechanism.mode_name([grip.seen for grip in phase], at_rest=True)
            yield _decide(positive(held), self._named(name, partial(Mode, at_rest=True)), stop)


def _when(
    room: Expr, to: str, condition: Expr = True, reset: Assignments | None = None
) -> Transition:
    """Change mode, silently, as soon as `room` is below zero."""
    return Transition(to, room, -1, to, reset or {}, condition, eager=True, silent=True)


def _decide(
    condition: Expr, to: str | None, reset: Assignments | None = None, event: str | None = None
) -> Transition:
    """Act on entering a mode, if `condition` holds."""
    name = event or to or "note"
    return Transition(name, -1, -1, to, reset or {}, condition, eager=True, silent=event is None)


def _below(low: Expr, high: Expr) -> Expr:
    return sympy.Lt(low, high, evaluate=False)


def _if(condition: Expr, value: Expr, otherwise: Expr = 0) -> Expr:
    if value == otherwise:
        return value
    return sympy.Piecewise((value, condition), (otherwise, True), evaluate=False)
