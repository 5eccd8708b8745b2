"""The laws of a body by itself: its flow, its guards, and the jumps at its events.

What they leave unexplained in the speeds is a `Demand`, which the contacts must meet.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from ..core.model import OTHER, Assignments, Kind, Mode, Model, Transition
from ..core.motion import Floats, Ints
from .balls import HALF_THE_DIGITS, ROUNDING, Ball, program
from .findings import Law
from .samples import Samples
from .trace import among, places, speeds

STEEPEST = 30
"""A step's polynomial errs in its slope by up to this times its error over the step's length."""

SHARED = 1e-10
"""The share of the loads by which contacts that share them may pass their bounds."""

BALANCE = 1e-5
"""The share of the forces on touching bodies that each contact may leave unbalanced."""


@dataclass(frozen=True)
class Demand:
    """What each speed needs from contacts, and its mass.

    The columns are the force at each point, and then the impulse that has just acted at each.
    `resets` are the points at which a transition has just fired.
    """

    need: Ball
    mass: Floats
    resets: Ints


def flows(samples: Samples) -> Ball:
    """What each state's mode gives as its rate, or with an implicit inertia as its force."""
    given = Ball.zeros(*samples.values.shape)
    for kind, mode, points in samples.by_mode():
        if rows := [[places(kind)[state.name]] for state in mode.flow]:
            given[np.array(rows), points] = samples.evaluate(mode.flow.values(), points)
    return given


def noise(samples: Samples, given: Ball) -> Floats:
    """How far rounding in contacts may move speeds and coordinates whose own size is nothing.

    Contacts pass errors from one speed to another in the metric of the masses.
    """
    trace, extra = samples.trace, np.zeros(samples.radius.shape)
    model = trace.scenario.model
    share = SHARED if model.declared and len(model.contacts) > 1 else ROUNDING
    for kind, bodies in trace.members.items():
        if kind.inertia is None:
            continue
        inertia, rows = kind.inertia, (np.array(speeds(kind))[:, None], bodies)
        diagonal = [inertia.matrix.get((i, i), 0) for i in range(len(inertia.speeds))]
        reach = kind.extent[2] if kind.extent else 0
        values = samples.evaluate((*diagonal, reach), bodies, plain=True).mid
        mass, root = values[:-1], np.sqrt(values[:-1])
        push = samples.largest(given.mid)
        pace = samples.sizes[rows] + push[rows] / (mass if inertia.implicit else 1) * trace.duration
        tied = root * _tied(trace.scenario.model, kind)[:, None]
        extra[rows] = share * np.fmax.reduce(tied * pace, axis=None) / root
        lengths = np.zeros(mass.shape)
        lengths[0] = 10 * values[-1]
        for q, rate in inertia.kinematics.items():
            if rate in inertia.speeds:
                lengths[inertia.speeds.index(rate)] += samples.sizes[places(kind)[q.name], bodies]
        shifts = extra[rows] * trace.duration + HALF_THE_DIGITS * (tied * lengths).max() / root
        moved = {u.name: Ball(0 * d, d) for u, d in zip(inertia.speeds, shifts, strict=True)}
        rows = np.array([places(kind)[q.name] for q in inertia.kinematics])[:, None], bodies
        extra[rows] = samples.evaluate(inertia.kinematics.values(), bodies, given=moved).rad
    return np.nan_to_num(extra, posinf=0)


@lru_cache(maxsize=256)
def _tied(model: Model, kind: Kind) -> Floats:
    """1 for each speed on which some contact pushes, else 0."""
    contacts = [c for c in model.contacts if kind in c.kinds]
    rows = (x for c in contacts for x in (c.speed, *(s for f in c.frictions for s in f.slip)))
    names = {name.removeprefix(OTHER) for name in program(rows).names}
    return np.array([float(kind.states[row].name in names) for row in speeds(kind)])


def check_states(samples: Samples, given: Ball, after: Ints) -> Demand:
    """Compare the rates with the flows, and the states at the points `after` with those before.

    Contacts may yet explain what is left of the speeds.
    """
    trace, size = samples.trace, len(samples.times)
    contacts = bool(trace.scenario.model.contacts)
    slack = STEEPEST * samples.states.rad / trace.length[samples.piece]
    # A switch that sticks has a limit, which like a state is trusted to half the digits.
    given = Ball(given.mid, (1 + HALF_THE_DIGITS) * given.rad)
    if contacts:
        given = Ball(given.mid, given.rad + BALANCE * samples.largest(given.mid)[:, samples.bodies])
    rates = Ball(samples.rates, slack + ROUNDING * abs(samples.rates))
    if trace.motion.status == "at_rest":  # which claims that the contacts can hold them for ever
        held = size - len(trace.kinds) + np.flatnonzero([kind.rests for kind in trace.kinds])
        rates.mid = rates.mid.copy()
        rates[:, held] = Ball(0.0)
    jumps, resets = _jumps(samples, after)
    excess, columns = rates - given, np.append(np.arange(size), after + size)
    excess = Ball(np.hstack([excess.mid, jumps.mid]), np.hstack([excess.rad, jumps.rad]))
    wrong, points = excess.nonzero, columns % size
    shape = max(len(speeds(kind)) for kind in trace.members), 2 * size
    demand = Demand(Ball.zeros(*shape), np.ones(shape), resets)
    for kind, bodies in trace.members.items():
        own = np.flatnonzero(among(samples.bodies[points], bodies))
        smooth = own[own < size]
        for row in np.flatnonzero(
            np.isnan(given.mid[: len(kind.states), smooth]).mean(axis=1) > 0.5
        ):
            trace.findings.skip(f"the equation of {kind.states[row]}, where it has no known value")
        if kind.inertia and (contacts or kind.inertia.implicit):
            rows, entries = np.array(speeds(kind))[:, None], kind.inertia.matrix
            if kind.inertia.implicit:
                excess[rows, smooth] = rates[rows, smooth]
            i, j = np.array(list(entries)).T
            matrix = samples.evaluate(entries.values(), points[own])
            terms, order = matrix * excess[rows[j], own], np.argsort(i)
            firsts = np.searchsorted(i[order], np.arange(len(rows)))
            need = Ball(*(np.add.reduceat(x[order], firsts) for x in (terms.mid, terms.rad)))
            if kind.inertia.implicit:
                need[:, : len(smooth)] -= given[rows, smooth]
            fixed = np.array([mode.fixed for *_, mode in trace.modes])[samples.mode[points[own]]]
            need.rad[:, fixed] = np.inf
            demand.need[: len(rows), columns[own]] = need
            demand.mass[i[i == j, None], columns[own]] = matrix.mid[i == j]
            wrong[rows, own[~fixed]] = False
        for row in np.flatnonzero(wrong[: len(kind.states), own].any(axis=1)):
            first, name = own[wrong[row, own].argmax()], kind.states[row].name
            law: Law = "motion" if first < size else "jump"
            what = "has a rate that is off by {}" if first < size else "is off by {} after it"
            samples.report(law, points[first], name, excess.mid[row, first], what)
    return demand


def check_end(samples: Samples) -> None:
    """The final state, which is stored apart, is where the pieces lead."""
    trace = samples.trace
    last = samples.states[:, -len(trace.kinds) :]
    bodies, rows = np.nonzero(np.arange(len(last.mid)) < trace.widths[:, None])
    excess = Ball(trace.motion.final[0]) - last[rows, bodies]
    for i in np.flatnonzero(excess.nonzero)[:1]:
        name, point = trace.kinds[bodies[i]].states[rows[i]].name, bodies[i] - len(trace.kinds)
        samples.report("jump", point, name, excess.mid[i], "is off by {} at the end")


def check_guards(samples: Samples) -> None:
    """No guard is surely on one side of zero, and later in the same phase surely on the other."""
    by_body = np.argsort(samples.bodies, kind="stable")
    for _, mode, own in samples.by_mode(by_body):
        if not (transitions := [t for t in mode.transitions if not t.silent]):
            continue
        points = by_body[own]
        guards = samples.evaluate((t.guard for t in transitions), points)
        for row in np.flatnonzero(np.isnan(guards.mid).all(axis=1)):
            samples.trace.findings.skip(f"the guard of {transitions[row].name}")
        guards.rad += _root_error(guards.mid)
        side = np.where(guards.nonzero, np.sign(guards.mid), 0)
        last = np.maximum.accumulate(np.where(side, np.arange(len(points)), 0), axis=1)[:, :-1]
        crossed = side[:, 1:] * np.take_along_axis(side, last, 1) < 0
        crossed &= samples.phase[points[1:]] == samples.phase[points[last]]
        for row in np.flatnonzero(crossed.any(axis=1)):
            ends = np.flatnonzero(crossed[row] & (side[row, 1:] != -transitions[row].direction))
            if len(ends):
                _crossing(samples, transitions[row], points[last[row, ends]], points[ends + 1])


def _root_error(guards: Floats) -> Any:
    """A root is found in a polynomial over a step, which rounds at the guard's largest size."""
    return ROUNDING * np.fmax.reduce(abs(guards), axis=-1, keepdims=True)


def _crossing(samples: Samples, transition: Transition, before: Ints, after: Ints) -> None:
    """Report a change of sign, unless it is a pole or a jump, or the condition fails there."""
    laws, every = (transition.guard, transition.condition), np.arange(len(before))
    first, last = samples.evaluate(laws, before), samples.evaluate(laws, after)
    if not (due := (first.low[1] > 0) & (last.low[1] > 0)).any():
        return
    low, high = samples.times[before], samples.times[after]
    for _ in range(20):
        middle = Samples(samples.trace, (low + high) / 2, samples.bodies[before], samples.radius)
        there = middle.evaluate(laws, every)
        early = there.mid[0] * first.mid[0] > 0
        low, high = np.where(early, middle.times, low), np.where(early, high, middle.times)
    due &= (there.low[1] > 0) & (abs(there.mid[0]) < 1e-3 * abs(last.mid[0] - first.mid[0]))
    for i in np.flatnonzero(due)[:1]:
        middle.report("guard", i, transition.name, last.mid[0, i], "goes on to {}")


def _jumps(samples: Samples, after: Ints) -> tuple[Ball, Ints]:
    """The jumps of the states, less those of resets and entries; and the points that had a reset.

    Each point of `after` begins a piece, and its body's point before it ends one.
    """
    trace, before = samples.trace, after - len(samples.trace.kinds)
    expected = samples.states[:, before]
    names = {t.name for kind in trace.members for m in kind.modes.values() for t in m.transitions}
    count, latest = trace.events(names, samples.times[after], samples.bodies[after])
    ended = trace.events({"zeno"}, samples.times[after], samples.bodies[after])[0] > 0
    entered = samples.phase[after] != samples.phase[before]
    for kind, mode, own in samples.by_mode(before):
        lone = own[count[own] == 1]
        labels = trace.motion.log.label[latest[lone]]
        for label in sorted(set(labels.tolist())):
            fired, name = lone[labels == label], trace.motion.labels[label]
            _reset(samples, kind, mode, name, before[fired], expected, fired)
        _forget(expected, kind, [t.reset for t in mode.transitions if t.silent], own)
        if mode.zeno:
            _forget(expected, kind, [mode.zeno.reset], own[ended[own]])
    if (count > 1).any():
        expected.rad[:, count > 1] = np.inf
        trace.findings.skip("the resets of transitions that fire together")
    for kind, mode, own in samples.by_mode(after):
        _forget(expected, kind, [mode.entry], own[entered[own]])
    return samples.states[:, after] - expected, after[count > 0]


def _forget(states: Ball, kind: Kind, changes: list[Assignments], columns: Ints) -> None:
    rows = [places(kind)[s.name] for change in changes for s in change if s.name in places(kind)]
    if rows:
        states.rad[np.array(rows)[:, None], columns] = np.inf


def _reset(
    samples: Samples, kind: Kind, mode: Mode, name: str, points: Ints, states: Ball, columns: Ints
) -> None:
    """Apply to `states` the reset of the transition that fired, and check that it was due."""
    rivals = [t for t in mode.transitions if t.name == name and not t.silent]
    if not rivals:  # it belongs to a mode that was entered at this instant
        states.rad[:, columns] = np.inf
        return
    pending = np.ones(len(points), dtype=bool)
    for transition in rivals:
        reset = {s.name: x for s, x in transition.reset.items() if s.name in places(kind)}
        laws = samples.evaluate((transition.guard, transition.condition, *reset.values()), points)
        if laws[0].nonzero.any():
            own = np.flatnonzero(among(samples.mode, np.unique(samples.mode[points])))
            laws.rad[0] += _root_error(samples.evaluate([transition.guard], own, plain=True).mid[0])
        due = ~(laws.high[1] <= 0) & (~laws[0].nonzero | transition.eager | transition.if_past)
        rows = np.array([places(kind)[state] for state in reset], dtype=int)[:, None]
        states[rows, columns[due & pending]] = laws[2:, due & pending]
        states.rad[rows, columns[due & ~pending]] = np.inf
        pending &= ~due
    for i in np.flatnonzero(pending)[:1]:
        what = "fires with its guard at {}" if laws[0].nonzero[i] else "fires against its condition"
        samples.report("event", points[i], name, laws.mid[0, i], what)
    states.rad[:, columns[pending]] = np.inf
