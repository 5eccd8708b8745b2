"""Where to look: at the solver's steps and events, and wherever the expressions say that something
may have happened between them."""

from functools import lru_cache
from itertools import accumulate, pairwise

import numpy as np
import sympy

from ..core.curve import Curve
from ..core.model import Contact, Expr, Kind, Model
from ..core.motion import Floats, Ints
from ..core.scene import thinned
from .balls import ROUNDING, program
from .samples import Samples
from .trace import Trace, memory

EVEN = 64
"""Instants that are spread over the run, whatever the solver did."""

FEWEST, MOST = 1000, 100_000
"""Values of states in all the samples. Between these bounds, there is one for each of the run's."""

GOLDEN = (5**0.5 - 1) / 2
"""Its multiples fall evenly, and in step with no period."""

_PERIODS = {sympy.sin: 2 * np.pi, sympy.cos: 2 * np.pi, sympy.tan: np.pi}
_PERIODS |= {sympy.floor: 1.0, sympy.ceiling: 1.0}
_PER_PERIOD = 8


def sampled(trace: Trace, *, thorough: bool = False) -> tuple[Samples, Floats]:
    """A grid of samples, and those of its times at which a piece begins and the one before ends."""
    size = int(trace.widths.sum())
    room = max(np.clip(len(trace.start) * trace.widths.max() // 2, FEWEST, MOST) // size, 3)
    starts = np.unique(trace.start)
    instants = np.unique(trace.event_times)
    events = thinned(instants, max(room // 4, min(room, EVEN)))
    if passed := len(instants) - len(events):
        trace.findings.skip(f"{passed:,} of the {len(instants):,} instants with events")
    # Between solids, each instant also tests every corner, edge and face against every other.
    solids = any(len(contact.features) > 1 for contact in trace.scenario.model.contacts)
    most = MOST // size if thorough and not solids else 0
    joints = np.union1d(events, thinned(starts, max(most, min(room // 12, EVEN) + 2)))
    joints = joints[joints > 0]
    spread = np.arange(1, room // 2 + 1) * GOLDEN % 1
    steps = np.append(starts, trace.duration)
    count = min(len(spread), 4 * len(starts))
    within = np.interp(spread[:count] * len(starts), np.arange(len(steps)), steps)
    even = spread[: min(room // 4, EVEN)] * trace.duration
    times = np.unique(np.hstack([0, trace.duration, joints, np.nextafter(joints, 0), within, even]))
    samples = Samples.grid(trace, times)
    for _ in range(3):
        found, coarse = _between(samples, times, starts)
        if len(found):
            times = np.union1d(times, thinned(np.sort(found), 2 * room))
            samples = Samples.grid(trace, times)
        if not coarse or len(found) > 2 * room:
            break
    if coarse:
        trace.findings.skip(f"the motion between {len(times):,} instants, too few for its periods")
    return samples, joints


def _between(samples: Samples, times: Floats, starts: Floats) -> tuple[Floats, bool]:
    """Further times to sample, and whether `times` are too coarse for a periodic term.

    Such a term needs none where the steps, which begin at `starts`, are as dense as they would be.
    """
    found, coarse, trace = [times[:0]], False, samples.trace
    count = len(trace.kinds)
    for kind, bodies in trace.members.items():
        groups = switches, periods, _, slips, _ = _signals(trace.scenario.model, kind)
        if not (signals := [signal for group in groups for signal in group]):
            continue
        points = (np.arange(len(times)) * count + bodies[:, None]).ravel()
        values = samples.evaluate(signals, points, plain=True).mid
        values = values.reshape(len(signals), len(bodies), len(times))
        edges = pairwise(accumulate(map(len, groups), initial=0))
        switch, angle, limit, slip, drive = (values[a:b].reshape(-1, len(times)) for a, b in edges)
        found += [_zeros(times, switch)] if switches else []
        found.append(_dips(times, np.vstack([switch, limit])))
        found += [_peaks(times, slip, drive)] if slips else []
        if not periods:
            continue
        turns = np.fmax.reduce(abs(np.diff(angle)), initial=0)
        parts = np.minimum(_PER_PERIOD * turns, MOST).astype(int)
        parts[parts <= np.diff(starts.searchsorted(times))] = 0
        if parts.any():
            coarse |= bool(turns[parts > 0].max() > 0.5)
            marks = np.append(0, np.cumsum(parts))
            along = np.linspace(0, marks[-1], min(marks[-1], MOST), endpoint=False)
            found.append(np.interp(along + GOLDEN, marks, times))
    return np.concatenate(found), coarse


def _zeros(times: Floats, values: Floats) -> Floats:
    """Where each row changes sign, and halfway between such times, as within a narrow strip."""
    row, i = np.nonzero(values[:, 1:] * values[:, :-1] < 0)
    share = values[row, i] / (values[row, i] - values[row, i + 1])
    zeros = np.sort((times[i] + share * (times[i + 1] - times[i]))[np.isfinite(share)])
    return np.append(zeros, (zeros[1:] + zeros[:-1]) / 2)


def _dips(times: Floats, values: Floats) -> Floats:
    """Where the parabola through three values turns beyond zero, or well on the way there."""
    row, middle, vertex, bend = _turns(times, values)
    return vertex[bend * (vertex - times[middle]) ** 2 / values[row, middle] > 0.1]


def _peaks(times: Floats, slips: Floats, drives: Floats) -> Floats:
    """Where the force on something that sticks is largest, so that it may have had to slip."""
    scale = (abs(slips) + times[-1] * abs(drives)).max(axis=1, keepdims=True)
    if not (stuck := abs(slips) <= ROUNDING * scale).any():
        return times[:0]
    row, middle, vertex, bend = _turns(times, drives)
    return np.asarray(vertex[stuck[row, middle] & (bend * drives[row, middle] < 0)])


def _turns(times: Floats, values: Floats) -> tuple[Ints, Ints, Floats, Floats]:
    """The row and column of each extreme value, and the vertex and the bend of its parabola."""
    slope = np.diff(values) / np.diff(times)
    row, i = np.nonzero(slope[:, 1:] * slope[:, :-1] < 0)
    bend = (slope[row, i + 1] - slope[row, i]) / (times[i + 2] - times[i])
    return row, i + 1, (times[i] + times[i + 1] - slope[row, i] / bend) / 2, bend


@lru_cache(maxsize=256)
def _signals(model: Model, kind: Kind) -> tuple[tuple[Expr, ...], ...]:
    """Expressions of a body whose zeros mark a switch or a pulse; the phases of its periodic terms,
    in periods; its guards and gaps; and slips that may stick, with the force that drives each."""
    contacts = [c for c in model.contacts if c.kinds == (kind,) and not c.features]
    limits = [t.guard for mode in kind.modes.values() for t in mode.transitions if not t.silent]
    limits += [c.gap for c in contacts if c.tie == "one-sided" and not c.implied]
    terms = [rate for mode in kind.modes.values() for rate in mode.flow.values()]
    terms += [c.load for c in contacts if c.load is not None]
    terms += [x for c in contacts for f in c.frictions for x in (*f.slip, f.kinetic, f.static)]
    switches, periods, seen = [], [], set()
    pending = [(sympy.sympify(expr), False) for expr in (*limits, *terms)]
    while pending:
        if (item := pending.pop()) in seen:
            continue
        seen.add(item)
        expr, sharp = item  # a zero within a function or a denominator can be a pulse's peak
        if expr.func in _PERIODS:
            periods.append(expr.args[0] / _PERIODS[expr.func])
        elif isinstance(expr, sympy.Mod):
            periods.append(expr.args[0] / expr.args[1])
        elif isinstance(expr, Curve):
            periods.append(expr.args[2] / (_PER_PERIOD * np.median(np.diff(expr.args[0].x))))
        elif expr.is_Relational or isinstance(expr, sympy.Max | sympy.Min):
            switches += [expr.args[0] - rival for rival in expr.args[1:]]
            sharp = True
        elif expr.is_Pow:
            switches += [expr.base] * sharp
            sharp |= bool(expr.exp.is_Number and expr.exp < 0)
        elif expr.is_Function and isinstance(expr.args[0], sympy.Expr):
            switches.append(expr.args[0])
            sharp = True
        pending += [(arg, sharp) for arg in expr.args]
    moving = {"t", *(state.name for state in kind.states)}
    hidden = {symbol.name for symbol in (*kind.inputs, *kind.memory)} - memory(kind).constant

    def telling(expr: Expr) -> bool:
        names = program((expr,)).names
        return hidden.isdisjoint(names) and not moving.isdisjoint(names)

    held = [pair for pair in _driven(model, kind, contacts) if all(map(telling, pair))]
    found = (tuple(filter(telling, dict.fromkeys(x))) for x in (switches, periods, limits))
    return (*found, tuple(slip for slip, _ in held), tuple(drive for _, drive in held))


def _driven(model: Model, kind: Kind, contacts: list[Contact]) -> list[tuple[Expr, Expr]]:
    """The argument of each `sign` in a rate, with that rate's rest; and so for declared slips."""
    slips = [slip for c in contacts if model.declared for f in c.frictions for slip in f.slip]
    speeds = set(kind.inertia.speeds if kind.inertia else ())
    found = []
    for mode in kind.modes.values():
        rates = {state: sympy.sympify(rate) for state, rate in mode.flow.items()}
        for rate in rates.values():
            signs = sorted(rate.atoms(sympy.sign), key=sympy.default_sort_key)
            found += [(sign.args[0], rate.xreplace({sign: sympy.S.Zero})) for sign in signs]
        for slip in map(sympy.sympify, slips):
            pushed = sorted(slip.free_symbols & speeds & rates.keys(), key=str)
            found += [(slip, rates[speed]) for speed in pushed]
    return list(dict.fromkeys(found))
