"""The measures of a motion over a span of time, each as a jet.

A parameter moves both the motion and the times of its events. So the derivative of an integral has
Leibniz's term for each jump, and that of a peak at an event follows the event.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import sympy
from numpy.typing import NDArray

from ...core.forces import ForceLog
from ...core.model import Expr
from ...core.motion import Floats, Ints, Motion
from ...core.scenario import Scenario
from ...core.signals import Signals
from ...solvers.batch import end_delay
from .accumulation import ZENO, accumulation
from .bodies import BodySignals
from .features import Phase, Switch, features, gated, level_roots
from .panels import ACCURACY, SINGULAR, Panels, confined, in_few_turns
from .singularities import Singularities
from .sticking import Jump, rate_leaps, slips

SUMS = ("mean", "rms", "integral")
OVER_TIME = ("max", "min", *SUMS)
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


@dataclass(frozen=True)
class Gated(BodySignals):
    """Signals with `gates`: names that are 0 or 1 between some ascending times."""

    gates: Mapping[str, tuple[Floats, Floats]] = field(default_factory=dict)

    def _lookup(self, name: str, bodies: Ints) -> Floats:
        if name not in self.gates:
            return super()._lookup(name, bodies)
        edges, values = self.gates[name]
        return self._constant(values[np.searchsorted(edges[1:-1], self.times, "right"), None])


class End(Gated):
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

    def _record(self, name: str, body: int, order: int = 0) -> tuple[Floats, NDArray[np.bool_]]:
        jet, holds = super()._record(name, body, order)
        if self.motion.status != "at_rest":
            rates = super()._record(name, body, order + 1)[0][0]
            jet[1:] += np.multiply.outer(end_delay(self.motion), rates)
        return jet, holds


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
    _gates: dict[str, tuple[Floats, Floats]] = field(default_factory=dict)
    _kept: dict[Expr, tuple[Panels, Floats, Floats]] = field(default_factory=dict)

    def take(self, measure: Measure) -> None:
        """Make the measure's symbol known to `end`."""
        with np.errstate(invalid="ignore"):
            self._taken[measure.symbol.name] = (
                self._of_events(measure.kind, measure.of)
                if isinstance(measure.of, str)
                else self._over_time(measure.kind, self.without_residues(level_roots(measure.of)))
            )

    def without_residues(self, expression: Expr) -> Expr:
        """The expression, in which what sticks is exactly zero."""
        own = {slip: self._without_residue(slip) for slip in slips(self.scenario, expression)}
        return gated(expression.xreplace(own), self._without_residue)

    @property
    def end(self) -> Signals:
        clock = np.array([self.motion.t, *end_delay(self.motion)])
        return End(self.scenario, self.motion, clock[:1], {**self._taken, "t": clock}, self._gates)

    def lacks_value(self, measure: Measure) -> bool:
        """Whether a measure over time that has been taken is NaN for a reason of its own."""
        if isinstance(measure.of, str) or self._length[0] <= 0:
            return False
        missing = {name for name, jet in self._taken.items() if np.isnan(jet[0])}
        inner = {symbol.name for symbol in measure.of.free_symbols}
        return measure.symbol.name in missing and not inner & missing

    def cut_short_by(self, name: str) -> str:
        """The event at which those of this name accumulate; empty if they do not."""
        return accumulation(self.motion, name, abs(self._start - self.motion.t_start))

    def lacks_impulses(self, measure: Measure) -> list[str]:
        """The contacts whose force a measure sums over time, and which have impacts in the span."""
        if isinstance(measure.of, str) or measure.kind not in SUMS:
            return []
        found = set()
        for symbol in measure.of.free_symbols:
            contact, _, part = symbol.name.rpartition(".")
            if part not in ("normal", "friction"):
                continue
            body, _, name = contact.rpartition(".")
            struck = self.motion.log.bodies[self._events(f"{name}_hit")]
            places = [i for i, own in enumerate(self.scenario.bodies) if body in ("", own.name)]
            if np.isin(struck, places).any():
                found.add(contact)
        return sorted(found)

    def sticks_at(self, jump: Jump) -> bool:
        """Whether the motion stays on a jump of an expression, whose measures have been taken."""
        with np.errstate(all="ignore"):
            return len(self._edges) > 1 and jump.sticks(self._sampled, self._edges)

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
        panels, delays, breaks = self._kept[expression]
        singularities = Singularities(partial(self._sampled, expression), panels, breaks)
        if measure in ("max", "min"):
            sign = 1 if measure == "max" else -1
            signed = replace(panels, series=sign * panels.series)
            peak = _peak(signed, delays, sign * last, self.scales)
            if panels.unresolved.any() and (top := singularities.highest(sign, peak[0])) != peak[0]:
                peak = np.append(top, last[1:] * np.nan)
            return 0.0 + sign * peak if np.isfinite(peak[0]) else last * np.nan
        integral, length = _integral(panels, delays), self._length
        if panels.unresolved.any():
            rows = 1 if delays.any() else len(integral)
            integral[:rows] = [singularities.integral(row) for row in range(rows)]
        if not np.isfinite(integral[0]):
            return last * np.nan
        if measure == "integral":
            return self.scenario.sense * integral
        mean = integral[0] / length[0]
        return np.append(mean, (integral[1:] - mean * length[1:]) / length[0])

    def _of_events(self, measure: str, name: str) -> Floats:
        """One of `OF_EVENTS`. NaN stands for the time of no event, and for an endless count."""
        motion, log = self.motion, self.motion.log
        times = motion.t_start + log.time
        chosen = self._events(name)
        if measure == "count" and self.cut_short_by(name) != ZENO:
            return np.append(len(chosen), np.zeros(len(motion.wrt)))
        if measure == "count" or not len(chosen):
            return np.full(len(motion.final), np.nan)
        event = chosen[0 if measure == "first" else -1]
        return np.append(times[event], log.delay[event])

    def _events(self, name: str) -> Ints:
        """The places in the log of the span's events of this name."""
        motion, log = self.motion, self.motion.log
        named = np.array([label == name for label in motion.labels], dtype=bool)[log.label]
        since = self.scenario.sense * (motion.t_start + log.time - self._start)
        return np.flatnonzero(named & (since >= 0))

    @cached_property
    def _start(self) -> float:
        later = max if self.scenario.sense > 0 else min
        return self.motion.t_start if self.after is None else later(self.after, self.motion.t_start)

    @cached_property
    def _length(self) -> Floats:
        length = np.append(self.motion.t - self._start, end_delay(self.motion))
        return np.asarray(self.scenario.sense * length)

    @cached_property
    def _edges(self) -> Floats:
        """The ascending times of the whole run's steps and events."""
        motion = self.motion
        forces = [log.start for log in (motion.forces, *motion.held.values()) if log]
        inner = motion.t_start + np.concatenate([motion.pieces.start, *forces, motion.log.time])
        return np.unique(np.clip(np.append(inner, motion.span), *motion.span))

    def _without_residue(self, quantity: Expr) -> Expr:
        """The quantity, but zero while it is only a rounding error, whose sign is chance."""
        if len(self._edges) < 2:
            return quantity
        panels = Panels.of(partial(self._sampled, quantity), self._edges)
        if not panels.sizes[0, residues := panels.residues() | self._held(quantity, panels)].any():
            return quantity
        gate = sympy.Symbol(f"gate({quantity})", real=True)
        self._gates[gate.name] = panels.edges, np.where(residues, 0.0, 1.0)
        return gate * quantity

    def _held(self, quantity: Expr, panels: Panels) -> NDArray[np.bool_]:
        """The panels on which a sign holds it, to the rounding of its terms and of its rate."""
        if not (leaps := rate_leaps(self.scenario, quantity)):
            return np.zeros(len(panels.widths), dtype=bool)
        middles = panels.edges[:-1] + panels.widths / 2
        leap, terms = (
            np.abs([self._sampled(part, middles)[0] for part in parts]).sum(axis=0)
            for parts in (leaps, sympy.Add.make_args(quantity))
        )
        drift = np.finfo(float).eps * leap * panels.widths.sum()
        return np.asarray((leap > 0) & (panels.sizes[0] <= ACCURACY * terms + drift))

    def _resolved(self, expression: Expr) -> tuple[Panels, Floats, Floats]:
        """The expression on panels, the derivatives of each edge, and where it may be unsmooth."""
        motion = self.motion
        low, high = sorted((self._start, motion.t))
        moving, delays = motion.t_start + motion.log.time, motion.log.delay

        edges = np.unique(np.clip(self._edges, low, high))
        for part in features(expression):
            inner = partial(self._sampled, part.expr)
            if isinstance(part, Switch):
                roots, shifts = _crossings(Panels.of(inner, edges), part.levels)
                moving, delays = np.append(roots, moving), np.concatenate([shifts, delays])
                edges = np.union1d(edges, roots)
            elif isinstance(part, Phase):
                edges = in_few_turns(inner, edges)
            else:
                below, above = (partial(self._sampled, each) for each in (part.low, part.high))
                edges = confined(inner, edges, below, above, part.divides)
        found = Panels.of(partial(self._sampled, expression), edges)
        inside = (low < moving) & (moving < high)
        by_edge = np.zeros((len(found.edges), len(motion.wrt)))
        by_edge[np.searchsorted(found.edges, moving[inside])] = delays[inside]
        by_edge[found.edges == motion.t] = end_delay(motion)
        return found, by_edge, np.unique(np.clip(np.append(self._edges, moving), low, high))

    def _sampled(self, expression: Expr, times: Floats) -> Floats:
        parts = np.array_split(times, 1 + len(times) * self.motion.final.size // _VALUES_AT_ONCE)
        signals = (
            Gated(self.scenario, self.motion, part, self._taken, self._gates) for part in parts
        )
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
    value = panels.integrals()[0]
    panels, delays = _without_singularities(panels, delays)
    starts, ends = panels.ends()
    jumps = np.append(0, ends) - np.append(starts, 0)
    slopes = panels.integrals()[1:] + np.where(delays == 0, 0, jumps[:, None] * delays).sum(axis=0)
    return np.append(value, np.where(np.isnan(value), np.nan, slopes))


def _moving_slivers(panels: Panels, delays: Floats) -> Iterator[tuple[int, int, Floats]]:
    """The first and last edge of each row of narrow panels at one moving edge, and its delay."""
    narrow = (panels.unresolved | ~panels.has_rate) & bool(delays.any())
    for first, last in np.flatnonzero(np.diff(narrow, prepend=False, append=False)).reshape(-1, 2):
        own = delays[first : last + 1]
        if len(moving := own[own.any(axis=1)]) and np.allclose(moving, moving[0], atol=0):
            yield first, last, moving[0]


def _without_singularities(panels: Panels, delays: Floats) -> tuple[Panels, Floats]:
    """Zero on the narrow panels about each moving singularity, whose edges then move with it.

    The derivative of the integrand cannot be integrated there. But the integral over a span that
    moves along is small, and so is its derivative, which leaves Leibniz's terms at the span's ends.
    """
    if not panels.unresolved.any():
        return panels, delays
    series, shifts = panels.series.copy(), delays.copy()
    for first, last, delay in _moving_slivers(panels, delays):
        if panels.unresolved[first:last].any():
            series[:, first:last], shifts[first : last + 1] = 0, delay
    return replace(panels, series=series), shifts


def _peak(panels: Panels, delays: Floats, last: Floats, scales: Floats | float) -> Floats:
    """The highest of the turning points, of both sides of each edge, and of the `last` value.

    Each is known to a share of its own panel's size, however large the values are elsewhere.
    """
    sizes, regular = panels.sizes[0], ~panels.unresolved
    starts, ends = panels.ends()
    usable = np.isfinite(sizes)
    # At a pole, rounding decides even the sign of the last value.
    at_pole = not regular[-1] and abs(last[0]) > sizes[regular].max(initial=0)
    if not (usable[regular].all() and usable.any()) or (last[0] == np.inf and not at_pole):
        return last * np.nan
    if at_pole or not np.isfinite(last[0]):
        last = np.append(ends[usable][-1], last[1:] * np.nan)
    floor = np.fmax.reduce(np.fmax(starts, ends) - panels.noise, initial=last[0]) - _TIE * sizes
    left, right = (np.flatnonzero(usable & (side >= floor)) for side in (starts, ends))
    turns, places = panels.turns(floor)
    owners = np.concatenate([left, right, turns])
    places = np.concatenate([-np.ones(len(left)), np.ones(len(right)), places])
    jets, rates = panels.at(owners, places)
    rates = np.where(np.abs(rates) * panels.widths[owners] <= panels.noise[owners], 0, rates)
    # A step may end just short of an event. Its rate then stands for that of the sliver between.
    edges, shifts = np.append(left, right + 1), delays.copy()
    for first, final, delay in _moving_slivers(panels, delays):
        shifts[first : final + 1] = delay
    jets[1:, : len(edges)] += rates[: len(edges)] * shifts[edges].T
    jets, own = np.column_stack([jets, last]), np.append(sizes[owners], abs(last[0]))
    best = np.argmax(jets[0] - ACCURACY * own)
    peak, ties = jets[0, best], _TIE * np.maximum(own, own[best])
    tied = jets[0] >= peak - ties
    sound = tied & np.append(panels.has_rate[owners], np.isfinite(last).all())
    if not sound.any() and panels.is_singular(owners[tied[:-1]]):
        # A cusp has a value but no slope. A steep one is told from a pole by its limit.
        beside = np.fmax(starts, ends)[panels.has_rate].max(initial=last[0])
        cusp = peak - beside <= SINGULAR**0.5 * sizes[panels.has_rate].max(initial=0)
        return np.append(peak if cusp else np.inf, last[1:] * np.nan)
    chosen = np.flatnonzero(sound if sound.any() else tied)
    # A point on the flank of a low peak may be nearly as high, but is no peak of its own.
    flanks = np.append(_flanks(panels)[edges], np.zeros(len(turns) + 1, dtype=bool))
    chosen = chosen[~flanks[chosen] | (chosen == chosen[np.argmax(jets[0, chosen])])]
    slopes = jets[1:, chosen[np.argmax((jets[0] - ACCURACY * own)[chosen])]]
    terms = panels.sizes[1:, owners[chosen[chosen < len(owners)]]].max(axis=1, initial=0)
    # Where terms cancel, as for a gap at an impact, only their rounding is left.
    slopes = np.where(np.abs(slopes) <= _TIE * terms, 0.0, slopes)
    spread = np.ptp(jets[1:, chosen], axis=1)
    corner = spread > _AGREEMENT * np.maximum(panels.sizes[1:, usable].max(axis=1), np.abs(slopes))
    corner &= (spread * scales > ties[chosen].max()) | (scales == 0)
    return np.append(peak, np.where(corner, np.nan, slopes))


def _flanks(panels: Panels) -> NDArray[np.bool_]:
    """The edges at which the value has no jump, and from which it rises to one side."""
    every, noise = np.arange(len(panels.widths)), panels.noise
    (starts, leaving), (ends, arriving) = (
        panels.at(every, np.full(len(every), place)) for place in (-1.0, 1.0)
    )
    forward, back = (
        panels.has_rate & (rate * panels.widths > noise) for rate in (leaving, -arriving)
    )
    joined = np.abs(starts[0, 1:] - ends[0, :-1]) <= noise[1:] + noise[:-1]
    return np.concatenate([forward[:1], joined & (forward[1:] | back[:-1]), back[-1:]])
