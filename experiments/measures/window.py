"""The measures of a motion over a span of time, each as a jet.

A parameter moves both the motion and the times of its events. So the derivative of an integral has
Leibniz's term for each jump, and that of a peak at an event follows the event.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
import sympy

from ...core.forces import ForceLog
from ...core.model import Expr
from ...core.motion import Floats, Ints, Motion
from ...core.scenario import Scenario
from ...core.signals import Signals
from ...solvers.batch import end_delay
from .features import Switch, features
from .panels import ACCURACY, Panels, confined

OVER_TIME = ("max", "min", "mean", "rms", "integral")
OF_EVENTS = ("count", "first", "last")

_TIE = 1e3 * ACCURACY
"""Peaks, or places on a panel, that differ by less than this share are the same."""

_AGREEMENT = 1e-3
"""Equal peaks whose derivatives differ by more than this share make a corner."""

_VALUES_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Measure:
    """Such as ``max``, of an expression; or such as ``count``, of the name of an event."""

    kind: str
    of: Expr | str

    @cached_property
    def symbol(self) -> Expr:
        """What stands for it in an expression."""
        return sympy.Symbol(f"{self.kind}({self.of})", real=True)


class End(Signals):
    """The end of a run, held at all `times`. It follows the event that ends the run."""

    @cached_property
    def states(self) -> Floats:
        return np.repeat(self.motion.final[:, None], len(self.times), axis=1)

    def _logged(self, log: ForceLog, pieces: Ints, rows: int, elapsed: Floats) -> Floats:
        """The log's last series says how the forces would have gone on."""
        jets = super()._logged(log, pieces, rows, elapsed)
        if self.motion.status != "at_rest":
            rates = log.blocks_at(pieces, rows, elapsed, order=1)[0][:, 0]
            jets[1:] += np.multiply.outer(end_delay(self.motion), rates)
        return jets


@dataclass(frozen=True, eq=False)
class Window:
    """A motion from the time `after` to its end.

    It keeps the measures that it has taken, so that they may stand inside later ones. `scales` are
    the sizes of the parameters, or 0 if unknown.
    """

    scenario: Scenario
    motion: Motion
    after: float | None
    scales: Floats | float
    _taken: dict[str, Floats] = field(default_factory=dict)
    _kept: dict[Expr, tuple[Panels, Floats]] = field(default_factory=dict)

    def take(self, measure: Measure) -> None:
        """Make the measure's symbol known to `end`."""
        work = self._of_events if measure.kind in OF_EVENTS else self._over_time
        self._taken[measure.symbol.name] = work(measure.kind, measure.of)

    @property
    def end(self) -> Signals:
        clock = np.array([self.motion.t, *end_delay(self.motion)])
        return End(self.scenario, self.motion, clock[:1], {**self._taken, "t": clock})

    def _over_time(self, measure: str, expression: Expr) -> Floats:
        """One of `OVER_TIME`. All but the integral tend to the last value as the span shrinks."""
        if measure == "rms":
            square = self._over_time("mean", expression**2)
            root = np.sqrt(np.maximum(square[0], 0))
            return np.append(root, square[1:] / (2 * root or 1))
        last = self.end.total(expression)[:, 0]
        if self._length[0] <= 0:
            held = self._length[0] == 0 or self.motion.status == "at_rest"
            return np.zeros_like(last) if measure == "integral" else last if held else last * np.nan
        if expression not in self._kept:
            self._kept[expression] = self._resolved(expression)
        panels, delays = self._kept[expression]
        if measure == "max":
            return _peak(panels, delays, last, self.scales)
        if measure == "min":
            return 0.0 - _peak(Panels(panels.edges, -panels.series), delays, -last, self.scales)
        integral, length = _integral(panels, delays), self._length
        if measure == "integral":
            return self.scenario.sense * integral
        mean = integral[0] / length[0]
        return np.append(mean, (integral[1:] - mean * length[1:]) / length[0])

    def _of_events(self, measure: str, name: str) -> Floats:
        """One of `OF_EVENTS`. The time of an event that never happens is NaN."""
        motion, log = self.motion, self.motion.log
        times = motion.t_start + log.time
        named = np.array([label == name for label in motion.labels])[log.label]
        chosen = np.flatnonzero(named & (self.scenario.sense * (times - self._start) >= 0))
        if measure == "count":
            return np.append(len(chosen), np.zeros(len(motion.wrt)))
        if not len(chosen):
            return np.full(len(motion.final), np.nan)
        event = chosen[0 if measure == "first" else -1]
        return np.append(times[event], log.delay[event])

    @cached_property
    def _start(self) -> float:
        later = max if self.scenario.sense > 0 else min
        return self.motion.t_start if self.after is None else later(self.after, self.motion.t_start)

    @cached_property
    def _length(self) -> Floats:
        length = np.append(self.motion.t - self._start, end_delay(self.motion))
        return np.asarray(self.scenario.sense * length)

    def _resolved(self, expression: Expr) -> tuple[Panels, Floats]:
        """The expression on panels, and the derivatives of the time of each edge."""
        motion = self.motion
        low, high = sorted((self._start, motion.t))
        forces = motion.forces.start if motion.forces else ()
        steps = motion.t_start + np.concatenate([motion.pieces.start, forces])
        moving, delays = motion.t_start + motion.log.time, motion.log.delay

        edges = np.unique(np.clip(np.concatenate([[low, high], steps, moving]), low, high))
        for part in features(expression):
            inner = partial(self._sampled, part.expr)
            if isinstance(part, Switch):
                roots, shifts = _crossings(Panels.of(inner, edges), part.levels)
                moving, delays = np.append(roots, moving), np.concatenate([shifts, delays])
                edges = np.union1d(edges, roots)
            else:
                bounds = (partial(self._sampled, each) for each in (part.low, part.high))
                edges = confined(inner, edges, *bounds, divides=part.divides)
        found = Panels.of(partial(self._sampled, expression), edges)
        inside = (low < moving) & (moving < high)
        by_edge = np.zeros((len(found.edges), len(motion.wrt)))
        by_edge[np.searchsorted(found.edges, moving[inside])] = delays[inside]
        by_edge[found.edges == motion.t] = end_delay(motion)
        return found, by_edge

    def _sampled(self, expression: Expr, times: Floats) -> Floats:
        parts = np.array_split(times, 1 + len(times) * self.motion.final.size // _VALUES_AT_ONCE)
        signals = (Signals(self.scenario, self.motion, part, self._taken) for part in parts)
        return np.hstack([each.total(expression) for each in signals])


def _crossings(switch: Panels, levels: Sequence[float]) -> tuple[Floats, Floats]:
    """The times at `levels` and their derivatives. One beside an edge is put on it."""
    panels, places = switch.crossings(np.asarray(levels))
    jets, rates = switch.at(panels, places)
    low, high = switch.edges[panels], switch.edges[panels + 1]
    times = low + (high - low) * (1 + places) / 2
    times = np.where(places > 1 - _TIE, high, np.where(places < _TIE - 1, low, times))
    return times, -(jets[1:] / np.where(rates == 0, np.inf, rates)).T


def _integral(panels: Panels, delays: Floats) -> Floats:
    integral = panels.integrals()
    starts, ends = panels.ends()
    integral[1:] += (np.append(0, ends) - np.append(starts, 0)) @ delays
    return integral


def _peak(panels: Panels, delays: Floats, last: Floats, scales: Floats | float) -> Floats:
    """The highest of the turning points, of both sides of each edge, and of the `last` value."""
    if not np.isfinite(panels.sizes[0]):
        return last * np.nan
    tie, every = _TIE * panels.sizes[0], np.arange(len(panels.widths))
    starts, ends = panels.ends()
    floor = max(starts.max(), ends.max(), last[0]) - tie
    left, right, (turns, places) = every[starts >= floor], every[ends >= floor], panels.turns(floor)
    owners = np.concatenate([left, right, turns])
    places = np.concatenate([-np.ones(len(left)), np.ones(len(right)), places])
    jets, rates = panels.at(owners, places)
    edges = np.append(left, right + 1)
    jets[1:, : len(edges)] += rates[: len(edges)] * delays[edges].T
    jets = np.column_stack([jets, last])
    peak = jets[0].max()
    tied = jets[0] >= peak - tie
    sound = tied & np.append(panels.has_rate[owners], np.isfinite(last).all())
    jets = jets[:, sound if sound.any() else tied]
    slopes = jets[1:, jets[0].argmax()]
    spread = np.ptp(jets[1:], axis=1)
    corner = spread > _AGREEMENT * np.maximum(panels.sizes[1:], np.abs(slopes))
    corner &= (spread * scales > tie) | (scales == 0)
    return np.append(peak, np.where(corner, np.nan, slopes))
