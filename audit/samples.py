"""A motion at chosen instants, with the value of everything that a model's expressions can name."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from ..core.model import OTHER, TIME, Expr, Kind, Mode
from ..core.motion import Checkpoint, Floats, Ints, Motion
from ..core.scenario import Scenario, state_key
from .balls import ROUNDING, UNKNOWN, Ball, program
from .findings import Findings, Law, Violation


@lru_cache(maxsize=256)
def places(kind: Kind) -> dict[str, int]:
    """The row of each state."""
    return {state.name: row for row, state in enumerate(kind.states)}


@lru_cache(maxsize=256)
def changing(kind: Kind) -> frozenset[str]:
    """The memory that an entry or a reset changes."""
    modes = kind.modes.values()
    resets = [rule.reset for m in modes for rule in (*m.transitions, m.zeno) if rule]
    assigned = {symbol.name for table in (*resets, *(m.entry for m in modes)) for symbol in table}
    return frozenset(assigned - places(kind).keys())


class Trace:
    """A motion's pieces, sorted by body. Times count from the start, in the direction of the run.

    Attributes
    ----------
    modes
        Those that occur, each with its kind and name. `mode` indexes them, for each piece.
    phase
        For each piece, the one at which its body last had an event or entered a mode.
    """

    def __init__(self, scenario: Scenario, motion: Motion, resumed: Checkpoint | None) -> None:
        self.scenario, self.motion, self.resumed = scenario, motion, resumed
        self.findings = Findings()
        self.sense, self.duration = scenario.sense, abs(motion.duration)
        self.kinds = [body.kind for body in scenario.bodies]
        self.members = {
            kind: np.flatnonzero([own is kind for own in self.kinds])
            for kind in dict.fromkeys(self.kinds)
        }
        self.widths = np.array([len(kind.states) for kind in self.kinds])
        self.parameters = {k: Ball.rounded(value) for k, value in scenario.parameters.items()}
        self.event_times = self.sense * motion.log.time
        self.order = np.argsort(motion.pieces.body, kind="stable")
        body, self.start = (
            motion.pieces.body[self.order],
            self.sense * motion.pieces.start[self.order],
        )
        same = body[1:] == body[:-1]
        # Complex numbers sort by body, and then by time. A first piece also holds before its start.
        self.keys = body + 1j * self.start * np.append(False, same)
        self.length = np.append(np.where(same, self.start[1:], self.duration), self.duration)
        self.length -= self.start
        self.modes, self.mode = self._modes(body, motion.pieces.mode[self.order])
        silent = np.array([any(t.silent and t.to for t in m.transitions) for *_, m in self.modes])
        begins = silent[self.mode] | among(self.start, self.event_times)
        begins[1:] |= ~same | (self.mode[1:] != self.mode[:-1])
        self.phase = np.maximum.accumulate(np.where(begins, np.arange(len(body)), 0))
        self._constants: dict[str, Ball] = {}

    def _modes(self, body: Ints, label: Ints) -> tuple[list[tuple[Kind, str, Mode]], Ints]:
        """A label that several modes show is the body's own mode. Others name contacts' phases."""
        labels, bodies = self.motion.labels, self.scenario.bodies
        codes, inverse = np.unique(body * len(labels) + label, return_inverse=True)
        found: dict[tuple[Kind, str], int] = {}
        numbers = []
        for code in codes.tolist():
            own, shown = bodies[code // len(labels)], labels[code % len(labels)]
            modes = own.kind.modes
            names = [k for k, m in modes.items() if (m.shown_as or k) == shown] or list(modes)
            name = own.mode if own.mode in names else names[0]
            numbers.append(found.setdefault((own.kind, name), len(found)))
        return [(kind, name, kind.modes[name]) for kind, name in found], np.array(numbers)[inverse]

    def initial(self, name: str) -> Ball:
        """A memory of each body at the start."""
        if name not in self._constants:
            given = self.resumed.memory or {} if self.resumed else {}
            known = {TIME.name: self.motion.t_start, **self.scenario.parameters}
            values = np.zeros(len(self.kinds))
            for i, body in enumerate(self.scenario.bodies):
                value = given.get(state_key(body.name, name), body.initial.get(name, 0))
                if not isinstance(value, int | float):
                    formula = program((value,))
                    (value,) = formula({k: known.get(k, np.nan) for k in formula.names}, plain=True)
                values[i] = value
            self._constants[name] = Ball.rounded(values)
        return self._constants[name]


def among(values: Floats, ordered: Floats) -> Any:
    """Which of `values` occur in a sorted array."""
    return np.searchsorted(ordered, values, "right") > np.searchsorted(ordered, values)


class Samples:
    """Points of a motion, each an instant and a body. Arrays have the axes state and point.

    `radius` says how far each state of each body may be from one that obeys the laws exactly.
    """

    def __init__(self, trace: Trace, times: Floats, bodies: Ints, radius: Floats) -> None:
        self.trace, self.times, self.bodies, self.radius = trace, times, bodies, radius
        self.piece = np.searchsorted(trace.keys, bodies + 1j * times, "right") - 1
        self.mode, self.phase = trace.mode[self.piece], trace.phase[self.piece]
        clock = trace.motion.t_start + trace.sense * times
        self.time = Ball(clock, ROUNDING * (abs(trace.motion.t_start) + times))
        self.recalls = True
        self.forces: dict[str, Ball] = {}
        pieces, index = trace.motion.pieces, trace.order[self.piece]
        degree, width = pieces.degree[index], trace.widths[bodies] * len(trace.motion.final)
        elapsed = trace.sense * (times - trace.start[self.piece])
        powers = np.arange(degree.max(), -1, -1)[:, None, None]
        place = pieces.offset[index] + powers * width + np.arange(len(radius))[:, None]
        terms = pieces.coefficients.take(place, mode="clip")
        np.copyto(terms, 0, where=powers > degree)
        self.values, self.rates = terms[0].copy(), np.zeros(terms.shape[1:])
        for term in terms[1:]:
            self.rates *= elapsed
            self.rates += self.values
            self.values *= elapsed
            self.values += term

    @classmethod
    def grid(cls, trace: Trace, times: Floats, radius: Floats) -> "Samples":
        """Every body at every one of `times`. The point of a body is ``instant * count + body``."""
        count = len(trace.kinds)
        return cls(trace, np.repeat(times, count), np.tile(np.arange(count), len(times)), radius)

    def largest(self, values: Floats) -> Floats:
        """On a grid: the largest size over time, for each row and body."""
        by_body = abs(values).reshape(len(values), -1, len(self.trace.kinds))
        return np.fmax.reduce(by_body, axis=1)  # type: ignore[no-any-return]

    @cached_property
    def sizes(self) -> Floats:
        return self.largest(self.values)

    @cached_property
    def states(self) -> Ball:
        return Ball(self.values, self.radius[:, self.bodies] + abs(self.rates) * self.time.rad)

    def by_mode(self, points: Ints | None = None) -> Iterator[tuple[Kind, Mode, Ints]]:
        """Each mode, with the places among `points`, or among all, that are in it."""
        modes = self.mode if points is None else self.mode[points]
        for number, (kind, _, mode) in enumerate(self.trace.modes):
            if len(own := np.flatnonzero(modes == number)):
                yield kind, mode, own

    def evaluate(
        self,
        expressions: Iterable[Expr],
        points: Ints,
        others: Ints | None = None,
        given: Mapping[str, Ball] | None = None,
        *,
        plain: bool = False,
        copies: tuple[int, ...] = (),
    ) -> Ball:
        """Axes expression and point. `given` overrides names, and may add the axes `copies`."""
        formulas = program(expressions)
        values = {}
        for name in formulas.names:
            if given and name in given:
                value = given[name]
            elif others is not None and name.startswith(OTHER):
                value = self.lookup(name.removeprefix(OTHER), others)
            else:
                value = self.lookup(name, points)
            values[name] = value.mid if plain else value
        results = formulas(values, plain=plain)
        stack = Ball.zeros(len(results), *copies, len(points))
        for row, result in enumerate(results):
            if plain:
                stack.mid[row] = result
            else:
                stack.mid[row], stack.rad[row] = result.mid, result.rad
        return stack

    def lookup(self, name: str, points: Ints) -> Ball:
        """Time, a state, a parameter, an input, a memory or a force, for points of one kind."""
        kind = self.trace.kinds[self.bodies[points[0]]]
        if name in places(kind):
            row = places(kind)[name]
            return Ball(self.values[row].take(points), self.states.rad[row].take(points))
        if name in self.trace.parameters:
            return self.trace.parameters[name]
        if name == TIME.name:
            return self.time[points]
        if name in changing(kind):
            return self._memory[name][points] if self.recalls and name in self._memory else UNKNOWN
        if any(name == symbol.name for symbol in kind.inputs):
            return self._inputs.get(name, Ball.zeros(len(self.times)))[points]
        if any(name == symbol.name for symbol in kind.memory):
            return self.trace.initial(name)[self.bodies[points]]
        return self.forces[name][points] if name in self.forces else UNKNOWN

    def report(self, law: Law, point: Any, place: str, amount: Any, detail: str) -> None:
        """Record a violation. `detail` has a place for the amount."""
        name = self.trace.scenario.bodies[self.bodies[point]].name
        place, time = f"{place} of {name}" if name else place, float(self.time.mid[point])
        violation = Violation(law, place, time, float(amount), detail.format(f"{amount:.3g}"))
        self.trace.findings.violations.append(violation)

    @cached_property
    def _inputs(self) -> dict[str, Ball]:
        """The sums of the couplings' loads, on a grid."""
        scenario, size = self.trace.scenario, len(self.times)
        number = {body.name: i for i, body in enumerate(scenario.bodies)}
        instants = np.arange(0, size, len(number))[:, None]
        sums: dict[str, Ball] = {}
        for coupling in scenario.model.couplings:
            if not (links := [link for link in scenario.links if link.coupling is coupling]):
                continue
            ends = [(instants + [number[k.bodies[i]] for k in links]).ravel() for i in (0, 1)]
            constants = {
                name: Ball.rounded(
                    np.tile([k.constants.get(name, 0.0) for k in links], len(instants))
                )
                for name in (symbol.name for symbol in coupling.constants)
            }
            loads = self.evaluate(coupling.load.values(), ends[0], ends[1], constants)
            for row, symbol in enumerate(coupling.load):
                name, end = symbol.name.removeprefix(OTHER), ends[symbol.name.startswith(OTHER)]
                total = Ball(
                    *(np.bincount(end, part[row], size) for part in (loads.mid, loads.rad))
                )
                sums[name] = sums.get(name, Ball(0.0)) + total
        return sums

    @cached_property
    def _memory(self) -> dict[str, Ball]:
        """A motion does not record memory, so it is worked out from the entry or reset that set it.

        It is not known where that was silent, or used earlier memory.
        """
        trace, memory = self.trace, {}
        phases, inverse = np.unique(self.phase, return_inverse=True)
        begun = self._forgetful(trace.keys[phases].imag, trace.keys[phases].real.astype(int))
        for kind in trace.members:
            own = np.flatnonzero(among(begun.bodies, trace.members[kind]))
            if not len(own):
                continue
            values = {name: Ball.zeros(len(phases)) + UNKNOWN for name in changing(kind)}
            entries = [
                (number, symbol.name, expr)
                for number, (owner, _, mode) in enumerate(trace.modes)
                for symbol, expr in mode.entry.items()
                if owner is kind and symbol.name in values
            ]
            entered = begun.evaluate((expr for *_, expr in entries), own)
            fresh = (begun.times[own] > 0) | (trace.resumed is None)
            for row, (number, name, _) in enumerate(entries):
                chosen = fresh & (begun.mode[own] == number)
                values[name][own[chosen]] = entered[row][chosen]
            for name, resets in _resets(kind).items():
                values[name][own] = begun._since_reset(name, resets, own)
            for name, value in values.items():
                memory[name] = value[inverse]
        return memory

    def _since_reset(self, name: str, resets: Mapping[str, Expr], points: Ints) -> Ball:
        """A memory that only the transitions with these names change."""
        trace, log = self.trace, self.trace.motion.log
        value = trace.initial(name)[self.bodies[points]]
        events = np.flatnonzero(np.isin(trace.motion.labels, list(resets))[log.label])
        if not len(events):
            return value
        events = events[np.argsort(log.bodies[events, 0], kind="stable")]
        keys = log.bodies[events, 0] + 1j * trace.event_times[events]
        last = np.searchsorted(keys, (self.bodies + 1j * self.times)[points], "right") - 1
        happened = (last >= 0) & (keys[last].real == self.bodies[points])
        before = self._forgetful(np.nextafter(keys[last].imag, 0), self.bodies[points])
        for label in np.unique(log.label[events]):
            if len(own := np.flatnonzero(happened & (log.label[events[last]] == label))):
                value[own] = before.evaluate([resets[trace.motion.labels[label]]], own)[0]
        return value

    def _forgetful(self, times: Floats, bodies: Ints) -> "Samples":
        samples = Samples(self.trace, times, bodies, self.radius)
        samples.recalls = False
        return samples


@lru_cache(maxsize=256)
def _resets(kind: Kind) -> dict[str, dict[str, Expr]]:
    """For each memory that only recorded events change: its new value, by the event's name."""
    found: dict[str, dict[str, Expr]] = {}
    hidden = set()
    for mode in kind.modes.values():
        hidden |= {symbol.name for symbol in (*mode.entry, *(mode.zeno.reset if mode.zeno else ()))}
        for transition in mode.transitions:
            for symbol, expr in transition.reset.items():
                known = found.setdefault(symbol.name, {}).setdefault(transition.name, expr)
                if transition.silent or known != expr:
                    hidden.add(symbol.name)
    return {name: found[name] for name in found.keys() & changing(kind) - hidden}
