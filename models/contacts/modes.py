"""The modes of a mechanism with contacts, each derived when a run first needs it.

Time passes only in the modes of motion. The others take no time: *sorting* reads from the state
which contacts are closed and which slip, an *impact* finds the impulses, and a *trial* finds
whether a phase's forces obey the laws. Changes of mode are silent; once a phase is found to hold,
what has changed since the last one is announced as events.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

import sympy

from ...core.mechanism import SLACK, Grip, Mechanism, Phase, Row
from ...core.model import TIME, Expr, LazyModes, Mode, Symbol, Transition, Zeno
from .balance import Balance, Margins, changed
from .decisions import CHOICE, Tests, decide, indicator, positive, when
from .reactions import Dynamics, dot

START = "start"

ROUNDING = 1e-15
"""A gap or a slip that starts from zero must pass it by this much to count as reversed."""

STILL = 1e-4
"""The share of `settle_speed` below which a speed is zero but for rounding."""

SINGULAR = 1e-7
"""Forces grow without bound as the determinant falls to zero, so the run stops just before."""

BREAKAWAY = 0.03
"""The share of its margin at which a rate counts as motion: less than a force's margin causes."""

_SEEN = {Grip.OPEN: 1, Grip.FIXED: 2, Grip.FORWARD: 3, Grip.BACKWARD: 4}
"""How a row's last announced state is remembered. At the start it is 0, and nothing is news."""

_WEDGED = sympy.Symbol("contacts.wedged", real=True)
"""1 during an impact in which friction wedges the contacts together, so that none can rebound."""

_USE_MOREAU = "or use the solver moreau, which goes on by an impulse"


class _Exit(NamedTuple):
    """The mode `to` takes over when `room` is below zero, and all of `provided` above it."""

    room: Expr
    to: str
    provided: tuple[Expr, ...] = ()


class ContactModes:
    """Makes the `modes` of a mechanism, which begin with `START`, and the `memory` they use."""

    def __init__(self, mechanism: Mechanism) -> None:
        self._mechanism, self._rows = mechanism, mechanism.rows
        self._dynamics = Dynamics(mechanism)
        self._free: Phase = (Grip.OPEN,) * len(self._rows)
        self._makers: dict[str, Callable[[], Mode]] = {START: self._start}
        self.modes = LazyModes(lambda name: self._makers[name]())
        self._margins = [_memory(f"margin.{k}") for k in range(len(self._rows))]
        self._seen = [_memory(f"seen.{k}") for k in range(len(self._rows))]
        self._unnamed = {k: _memory(f"struck.{k}") for k in mechanism.normals}
        self._jump = {speed: _memory(f"jump.{speed}") for speed in mechanism.speeds}
        self.memory = (
            CHOICE,
            _WEDGED,
            *self._margins,
            *self._seen,
            *self._unnamed.values(),
            *self._jump.values(),
        )

    def _named(self, name: str, make: Callable[[], Mode]) -> str:
        self._makers.setdefault(name, make)
        return name

    def _to(self, make: Callable[[Phase], Mode], phase: Phase, prefix: str = "") -> str:
        return self._named(prefix + self._mechanism.mode_name(phase), partial(make, phase))

    def _to_trial(self, phase: Phase) -> str:
        return self._to(self._trial, phase, "trial: ")

    def _to_holding(self, phase: Phase) -> str:
        return self._to(self._holding, phase, "holding: ")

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
        """Positive if so, like the two that follow."""
        return SLACK - self._rows[normal].gap

    def _struck(self, normal: int) -> Expr:
        approach = -self._rows[normal].speed - self._mechanism.settle_speed
        return indicator(self._touching(normal), approach)

    def _closings(
        self, phase: Phase, normal: int, slow: Expr
    ) -> Iterator[tuple[list[Expr], Phase]]:
        """Each phase in which a contact is closed, with the speeds that it takes."""
        resting = [self._touching(normal), slow - self._rows[normal].speed]
        frictions = self._mechanism.frictions(normal)
        for grips in product((Grip.FORWARD, Grip.BACKWARD, Grip.FIXED), repeat=len(frictions)):
            chosen = dict(zip(frictions, grips, strict=True))
            # Tried in this order, so a fixed row needs no condition of its own.
            moving = [g.sign * self._rows[k].speed - slow for k, g in chosen.items() if g]
            yield resting + moving, changed(phase, {normal: Grip.FIXED, **chosen})

    def _start(self) -> Mode:
        return Mode(transitions=(decide(True, self._to_sorting(self._free)),))

    def _sorting(self, phase: Phase) -> Mode:
        """The contacts up to the last closed one are sorted; look for the next that is closed."""
        normals, tests = self._mechanism.normals, Tests()
        last = max((k for k in normals if phase[k] == Grip.FIXED), default=-1)
        decisions = []
        if phase == self._free:
            for k, flag in self._unnamed.items():
                decisions.append(decide(positive(flag), None, {flag: 0}, self._rows[k].hit))
            decisions.append(self._any_impact(phase, tests))
        decisions += [
            decide(tests.first(*speeds), self._to_sorting(closed))
            for k in normals
            if k > last
            for speeds, closed in self._closings(phase, k, self._mechanism.settle_speed)
        ]
        decisions.append(decide(True, self._to_holding(phase)))
        return Mode(transitions=tuple(decisions), entry=tests.entry, zeno=self._undecided())

    def _any_impact(self, phase: Phase, tests: Tests) -> Transition:
        struck = (self._struck(k) for k in self._mechanism.normals if phase[k] == Grip.OPEN)
        return decide(tests.first(sympy.Add(*struck)), self._to_impact(self._free))

    def _holding(self, phase: Phase) -> Mode:
        """Remove what is left of the gaps and slips that now count as zero."""
        onward = decide(True, self._to_trial(phase))
        return Mode({}, (onward,), self._dynamics.projection(phase), self._undecided())

    def _impact(self, phase: Phase) -> Mode:
        """Newton's restitution with Coulomb friction, at all touching contacts together."""
        mechanism, tests = self._mechanism, Tests()

        def limit(row: Row, sign: int) -> Expr:
            slips = indicator(sign * row.speed - mechanism.settle_speed)
            return row.static + (row.kinetic - row.static) * slips

        free = [
            row.speed * (1 + (1 - _WEDGED) * row.restitution * indicator(-row.speed))
            for row in self._rows
        ]
        balance = Balance(self._dynamics, phase, free, limit)
        transitions = _tested(self._impact_exits(balance, balance.margins(0)), tests)
        for room in balance.agreement(0):
            again = self._to_impact(self._free)
            transitions.append(decide(tests.first(-room, 1 - _WEDGED), again, {_WEDGED: 1}))
        transitions += _tested((*self._jam(balance, 0), *self._energy_check(balance)), tests)
        transitions += self._jumps(phase, tests)
        moved = self._dynamics.projection(phase)
        entry = {q: moved[q] for q in mechanism.coordinates if q in moved}
        entry |= zip(self._jump.values(), balance.reactions.change, strict=True)
        return Mode({}, tuple(transitions), {**entry, **tests.entry}, self._undecided())

    def _impact_exits(self, balance: Balance, margins: Margins) -> Iterator[_Exit]:
        phase = balance.phase
        for k in self._mechanism.normals:
            if phase[k] == Grip.FIXED:
                for pivot in (*balance.friction(k, margins), balance.release(k, margins)):
                    yield _Exit(pivot.room, self._to_impact(pivot.phase), pivot.provided)
            else:
                rows = (k, *self._mechanism.frictions(k))
                stuck = self._to_impact(changed(phase, dict.fromkeys(rows, Grip.FIXED)))
                yield _Exit(balance.reactions.rates[k] + margins[k], stuck, (self._touching(k),))

    def _energy_check(self, balance: Balance) -> Iterator[_Exit]:
        """With friction, Newton's law can create energy (Kane and Levinson's example)."""
        rows, impulses = self._rows, balance.reactions.forces
        closed = [k for k in self._mechanism.normals if balance.phase[k] == Grip.FIXED]
        if all(rows[k].restitution == 0 for k in closed):
            return
        gained = dot(impulses, [dot(row, impulses) for row in self._dynamics.delassus])
        work = dot(impulses, [row.speed for row in rows]) + gained / 2
        explanation = (
            f"the impact at {' and '.join(rows[k].contact for k in closed)} would create energy, "
            "as Newton's restitution can with friction; lower the restitution or the friction."
        )
        name = f"energy gain: {self._mechanism.mode_name(balance.phase)}"
        yield _Exit(1e-9 * gained - work, self._to_failure(name, explanation))

    def _jumps(self, phase: Phase, tests: Tests) -> Iterator[Transition]:
        """Apply the impulses under the first struck contact's name. Sorting names the others."""
        jump = {speed: speed + change for speed, change in self._jump.items()} | {_WEDGED: 0}
        struck = {k: self._struck(k) for k in self._mechanism.normals}
        to = self._to_sorting(self._free)
        for first in (k for k in struck if phase[k] == Grip.FIXED):
            others = {flag: struck[k] for k, flag in self._unnamed.items() if k != first}
            yield decide(tests.first(struck[first]), to, jump | others, self._rows[first].hit)
        yield decide(True, to, jump)

    def _forces(self, phase: Phase) -> Balance:
        return Balance(self._dynamics, phase, self._dynamics.free_rates, lambda row, _: row.static)

    def _trial(self, phase: Phase) -> Mode:
        """Most phases fail at once, and this costs a fraction of their motion to compile."""
        balance, tests = self._forces(phase), Tests()
        margins = balance.margins(self._dynamics.load)
        transitions = [self._any_impact(phase, tests)]
        transitions += _tested(self._standstills(balance, margins), tests)
        transitions += _tested(self._exits(balance, margins), tests)
        transitions += _tested(self._jam(balance, self._dynamics.load), tests)
        transitions += self._rest(phase, tests)
        transitions.append(decide(True, self._to(self._motion, phase)))
        entry = dict(zip(self._margins, margins, strict=True))
        return Mode({}, tuple(transitions), {**entry, **tests.entry}, self._undecided())

    def _motion(self, phase: Phase) -> Mode:
        mechanism, dynamics, balance = self._mechanism, self._dynamics, self._forces(phase)
        pairs = zip(dynamics.free_acceleration, balance.reactions.change, strict=True)
        rates = (*mechanism.kinematics, *(free + change for free, change in pairs))
        exits = [*self._arrivals(phase), *self._exits(balance, self._margins)]
        if any(self._rows[k].speed.has(TIME) for k in dynamics.fixed(phase)):
            exits += self._jam(balance, dynamics.load)
        # Integration lets constraints drift, so they are restored on entering and on leaving.
        steady = dynamics.projection(phase)
        return Mode(
            flow=dict(zip((*mechanism.coordinates, *mechanism.speeds), rates, strict=True)),
            transitions=(
                *(when(e.room, e.to, *e.provided, reset=steady) for e in exits),
                *self._announcements(phase),
            ),
            entry=steady,
            zeno=self._undecided(),
        )

    def _arrivals(self, phase: Phase) -> Iterator[_Exit]:
        """A gap that closes, or a slip that ends."""
        for k, (row, grip) in enumerate(zip(self._rows, phase, strict=True)):
            if row.role == "normal" and grip == Grip.OPEN:
                yield _Exit(row.gap + ROUNDING, self._to_impact(self._free), (-row.speed,))
            elif grip.moving:
                stuck = self._to_holding(changed(phase, {k: Grip.FIXED}))
                yield _Exit(grip.sign * row.speed + ROUNDING, stuck)

    def _standstills(self, balance: Balance, margins: Margins) -> Iterator[_Exit]:
        """The same with no crossing: another contact's change presses this one, or stops it."""
        phase, rates = balance.phase, balance.reactions.rates
        still = STILL * self._mechanism.settle_speed
        for k, (row, grip) in enumerate(zip(self._rows, phase, strict=True)):
            if row.role == "normal" and grip == Grip.OPEN:
                for speeds, closed in self._closings(phase, k, still):
                    yield _Exit(rates[k] + margins[k], self._to_trial(closed), tuple(speeds))
            elif grip.moving:
                stuck = self._to_trial(changed(phase, {k: Grip.FIXED}))
                onward = grip.sign * rates[k] - BREAKAWAY / 2 * margins[k]
                yield _Exit(onward, stuck, (still - grip.sign * row.speed,))

    def _exits(self, balance: Balance, margins: Margins) -> Iterator[_Exit]:
        """Each way in which the forces of a phase can break the laws."""
        phase, reactions, mechanism = balance.phase, balance.reactions, self._mechanism
        determinant = reactions.determinant
        slipping = [
            k
            for k in mechanism.normals
            if determinant != 1 and any(phase[row].moving for row in mechanism.frictions(k))
        ]
        for k in (k for k in mechanism.normals if phase[k] == Grip.FIXED):
            for pivot in balance.friction(k, margins):
                yield _Exit(pivot.room, self._to_trial(pivot.phase), pivot.provided)
            release = balance.release(k, margins)
            opened = self._to_trial(release.phase)
            if k in slipping:
                # Past the singularity, a contact that is not pressed may slide or open. Only
                # opening is stable; and one that is pressed can do neither.
                yield _Exit(determinant, opened, (reactions.forces[k],))
            yield _Exit(release.room, opened, (determinant,) if k in slipping else ())
        if slipping:
            yield _Exit(determinant - SINGULAR, self._to_paradox(phase, slipping))
        # Friction at its static limit turns kinetic only if the contact does start to move.
        for k, grip in enumerate(phase):
            if grip.at_limit:
                room = BREAKAWAY * margins[k] - grip.sign * reactions.rates[k]
                yield _Exit(room, self._to_trial(changed(phase, {k: Grip(grip.sign)})))

    def _jam(self, balance: Balance, load: Expr) -> Iterator[_Exit]:
        closed = [k for k in self._mechanism.normals if balance.phase[k] == Grip.FIXED]
        explanation = (
            f"the contacts {' and '.join(self._rows[k].contact for k in closed)} jam: no finite "
            "force keeps them all; leave the bodies room, and masses within 1e6 of each other."
        )
        for room in balance.agreement(load):
            name = f"jam: {self._mechanism.mode_name(balance.phase)}"
            yield _Exit(room, self._to_failure(name, explanation))

    def _to_paradox(self, phase: Phase, slipping: list[int]) -> str:
        return self._to_failure(
            f"paradox: {self._mechanism.mode_name(phase)}",
            "rigid contact has no solution (Painleve's paradox): friction at "
            f"{' and '.join(self._rows[k].contact for k in slipping)} drives the contact in harder "
            f"than its normal force pushes it out. Lower the friction, {_USE_MOREAU}.",
        )

    def _announcements(self, phase: Phase) -> Iterator[Transition]:
        now = {seen: _SEEN[grip.seen] for seen, grip in zip(self._seen, phase, strict=True)}
        for row, grip, seen in zip(self._rows, phase, self._seen, strict=True):
            for before, code in _SEEN.items():
                possible = row.role != "normal" or not before.moving
                if possible and (name := row.event(before, grip)):
                    yield decide(sympy.Eq(seen, code), None, {seen: now[seen]}, name)
        yield decide(sympy.Or(*(sympy.Ne(seen, code) for seen, code in now.items())), None, now)

    def _rest(self, phase: Phase, tests: Tests) -> Iterator[Transition]:
        """With every motion held and nothing changing in time, the run is over."""
        phase = tuple(grip.seen for grip in phase)
        mechanism, fixed = self._mechanism, self._dynamics.fixed(phase)
        freedoms = len(mechanism.speeds)
        if mechanism.autonomous and len(fixed) >= freedoms and not any(g.moving for g in phase):
            held = self._dynamics.factors(fixed).rank + 0.5 - freedoms
            still = mechanism.settle_speed**2 - dot(mechanism.kinematics, mechanism.kinematics)
            stop = {**self._dynamics.projection(phase), **dict.fromkeys(mechanism.speeds, 0)}
            to = self._to(self._stopping, phase, "stopping: ")
            yield decide(tests.first(held, still), to, stop)

    def _stopping(self, phase: Phase) -> Mode:
        name = self._mechanism.mode_name(phase, at_rest=True)
        rest = decide(True, self._named(name, partial(Mode, at_rest=True)))
        return Mode(transitions=(*self._announcements(phase), rest))


def _tested(exits: Iterable[_Exit], tests: Tests) -> list[Transition]:
    return [decide(tests.first(-room, *provided), to) for room, to, provided in exits]


def _memory(name: str) -> Symbol:
    return sympy.Symbol(f"contacts.{name}", real=True)
