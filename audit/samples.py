"""A motion at chosen instants, with the value of everything that a model's expressions can name."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from ..core.model import OTHER, TIME, Expr, Kind, Mode
from ..core.motion import Floats, Ints
from .balls import ROUNDING, UNKNOWN, Ball, program
from .findings import Law, Violation
from .trace import Trace, among, memory, places

FEW = 6
"""Up to so many points, arithmetic is quicker on single numbers than on arrays."""

CACHED = 4096
"""Polynomials are evaluated for so many values at a time, whose terms stay in the cache."""


class Samples:
    """Points of a motion, each an instant and a body. Arrays have the axes state and point.

    `radius` says how far each state of each body may be from one that obeys the laws exactly.
    """

    def __init__(self, trace: Trace, times: Floats, bodies: Ints, radius: Floats) -> None:
        self.trace, self.times, self.bodies, self.radius = trace, times, bodies, radius
        self.piece = np.searchsorted(trace.keys, bodies + 1j * times, "right") - 1
        self.mode, self.phase = trace.mode[self.piece], trace.phase[self.piece]
        clock = trace.motion.t_start + trace.sense * times
        # A choice on the time may have one value at the very start, and another ever after.
        step = np.where(times > 0, trace.length[self.piece], trace.duration or np.finfo(float).tiny)
        self.time = Ball(clock, ROUNDING * (abs(trace.motion.t_start) + times + step))
        self.recalls, self.is_grid = True, False
        self._entries: dict[tuple[Kind, str], Ball] = {}
        self.forces: dict[str, Ball] = {}
        self.values, self.rates = np.zeros((2, len(radius), len(times)))
        block = max(CACHED // len(radius), 1)
        for begin in range(0, len(times), block):
            self._horner(slice(begin, begin + block))
        self.states = Ball(self.values, radius[:, bodies] + abs(self.rates) * self.time.rad)

    def _horner(self, own: slice) -> None:
        """Fill in the values and the rates of some points."""
        trace, piece = self.trace, self.piece[own]
        pieces, index = trace.motion.pieces, trace.order[piece]
        degree = pieces.degree[index]
        width = trace.widths[self.bodies[own]] * len(trace.motion.final)
        elapsed = trace.sense * (self.times[own] - trace.start[piece])
        power = np.arange(degree.max(), -1, -1)[:, None, None]
        place = pieces.offset[index] + power * width + np.arange(len(self.values))[:, None]
        values, rates = np.zeros((2, *place.shape[1:]))
        for terms in np.where(degree >= power, pieces.coefficients.take(place, mode="clip"), 0):
            rates *= elapsed
            rates += values
            values *= elapsed
            values += terms
        self.values[:, own], self.rates[:, own] = values, rates

    @classmethod
    def grid(cls, trace: Trace, times: Floats) -> "Samples":
        """Every body at every one of `times`. The point of a body is ``instant * count + body``."""
        count = len(trace.kinds)
        bodies, radius = (
            np.arange(count * len(times)) % count,
            np.zeros((trace.widths.max(), count)),
        )
        samples = cls(trace, np.repeat(times, count), bodies, radius)
        samples.is_grid = True
        return samples

    def allow(self, radius: Floats) -> None:
        """Widen the radii of the states."""
        self.radius = self.radius + radius
        self.states = Ball(self.values, self.states.rad + radius[:, self.bodies])

    def largest(self, values: Floats) -> Floats:
        """On a grid: the largest size over time, for each row and body."""
        by_body = values.reshape(len(values), -1, len(self.trace.kinds)).swapaxes(1, 2)
        return np.fmax.reduce(np.abs(by_body, order="C"), axis=2)  # type: ignore[no-any-return]

    @cached_property
    def sizes(self) -> Floats:
        return self.largest(self.values)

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
        formulas, given = program(expressions), given or {}
        kind = self.trace.kinds[self.bodies[points[0]]]
        if self.recalls and (entered := memory(kind).entered):
            # Those that are read together, such as the parts of a direction, share their terms.
            new = [n for n in formulas.names if n in entered and (kind, n) not in self._entries]
            if new:
                self._enter(kind, new)
        values = []
        for name in formulas.names:
            if name in given:
                values.append(given[name])
            elif others is not None and name.startswith(OTHER):
                other = self.trace.kinds[self.bodies[others[0]]]
                values.append(self._lookup(name.removeprefix(OTHER), other, others))
            else:
                values.append(self._lookup(name, kind, points))
        stack = Ball.zeros(formulas.count, *copies, len(points))
        if not plain:
            for row, result in enumerate(formulas.ball(*values)):
                stack.mid[row], stack.rad[row] = result.mid, result.rad
        elif copies or len(points) > FEW:
            for row, result in enumerate(formulas.plain(*(value.mid for value in values))):
                stack.mid[row] = result
        else:
            table = np.empty((len(values), len(points)))
            for row, value in enumerate(values):
                table[row] = value.mid
            stack.mid.T[:] = [formulas.plain(*column) for column in table.T]
        return stack

    def _lookup(self, name: str, kind: Kind, points: Ints) -> Ball:
        """Time, a state, a parameter, an input, a memory or a force, for points of one kind."""
        if (row := places(kind).get(name)) is not None:
            return Ball(self.values[row][points], self.states.rad[row][points])
        if name in self.trace.parameters:
            return self.trace.parameters[name]
        if name == TIME.name:
            return self.time[points]
        if name in (known := memory(kind)).constant:
            return self._initial(name, points)
        if self.recalls and name in known.entered:
            if (kind, name) not in self._entries:
                self._enter(kind, [name])
            return self._entries[kind, name][points]
        if self.recalls and name in known.reset:
            return self._since_reset(name, known.reset[name], points)
        if self.is_grid and any(name == symbol.name for symbol in kind.inputs):
            return self._inputs[name][points] if name in self._inputs else Ball(0.0)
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
            ends: list[Any] = [
                (instants + [number[k.bodies[i]] for k in links]).ravel() for i in (0, 1)
            ]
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

    def _initial(self, name: str, points: Ints) -> Ball:
        value = self.trace.initial(name)
        return value if isinstance(value.mid, float) else value[self.bodies[points]]

    def _enter(self, kind: Kind, names: list[str]) -> None:
        """Work out memory that entries set, from the states at the start of each point's phase."""
        trace, rules, (begun, inverse) = self.trace, memory(kind).entered, self._phase_starts
        own = np.flatnonzero(among(begun.bodies, trace.members[kind]))
        laws = [rules[name].get(mode, np.nan) for name in names for _, mode, _ in trace.modes]
        rows = np.arange(0, len(laws), len(trace.modes))[:, None] + begun.mode[own]
        values = Ball.zeros(len(names), len(begun.times))
        values[:, own] = begun.evaluate(laws, own)[rows, np.arange(len(own))]
        if trace.resumed is not None:
            values[:, begun.times == 0] = UNKNOWN
        self._entries |= {(kind, name): values[i, inverse] for i, name in enumerate(names)}

    @cached_property
    def _phase_starts(self) -> tuple["Samples", Ints]:
        """The start of each phase, and which of them belongs to each point."""
        phases, inverse = np.unique(self.phase, return_inverse=True)
        keys = self.trace.keys[phases]
        return self._earlier(keys.imag, keys.real.astype(int)), inverse

    def _since_reset(self, name: str, rule: Mapping[str, Expr], points: Ints) -> Ball:
        """A memory that events set, from the states before the latest of them."""
        trace, bodies = self.trace, self.bodies[points]
        _, latest = trace.events(rule, self.times[points], bodies)
        if (latest < 0).all():
            return self._initial(name, points)
        value = Ball.zeros(len(points)) + self._initial(name, points)
        before = self._earlier(np.nextafter(trace.event_times[latest], 0), bodies)
        labels = np.where(latest < 0, -1, trace.motion.log.label[latest])
        for label in np.unique(labels[labels >= 0]):
            own = np.flatnonzero(labels == label)
            value[own] = before.evaluate([rule[trace.motion.labels[label]]], own)[0]
        return value

    def _earlier(self, times: Floats, bodies: Ints) -> "Samples":
        """Memory that is set from earlier memory stays unknown."""
        samples = Samples(self.trace, times, bodies, self.radius)
        samples.recalls = False
        return samples
