"""What a solver returns: piecewise polynomials in time, and the events between them.

These are plain arrays and strings with no tie to a model, so that a file can hold them whole.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from math import copysign, ulp
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import ScenarioError
from .forces import ForceLog
from .group import Group, Variable
from .model import time_unit
from .scenario import state_key

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]

EVEN_SAMPLES = 501
"""Evenly spaced times that a trajectory holds beside its steps and events."""

_CACHED_VALUES = 16_384
"""Polynomials are evaluated for so many values at a time, which stay in the processor's cache."""

MAX_TRAJECTORY_VALUES = 20_000_000
"""A trajectory larger than this is thinned; `Motion.at` keeps the full accuracy."""


@dataclass(frozen=True)
class Layout:
    """The names of a system's bodies, and of the states of each."""

    bodies: tuple[str, ...]
    states: tuple[tuple[str, ...], ...]
    units: dict[str, str]
    memory: tuple[str, ...] = ()
    """The keys of the unreported values that events change."""

    @property
    def time_unit(self) -> str:
        """The unit in which the model counts time; empty if it does not say."""
        return time_unit(self.units)

    @cached_property
    def variables(self) -> tuple[str, ...]:
        """Every name of a state, once."""
        return tuple(dict.fromkeys(name for names in self.states for name in names))

    @cached_property
    def keys(self) -> tuple[str, ...]:
        """The name of each entry of a flat state vector."""
        pairs = zip(self.bodies, self.states, strict=True)
        return tuple(state_key(body, name) for body, names in pairs for name in names)

    @cached_property
    def columns(self) -> Ints:
        """For each body and variable, its place in a flat state vector, or -1."""
        columns = np.full((len(self.bodies), len(self.variables)), -1)
        place = {name: i for i, name in enumerate(self.variables)}
        start = 0
        for body, names in enumerate(self.states):
            columns[body, [place[name] for name in names]] = start + np.arange(len(names))
            start += len(names)
        return columns

    @cached_property
    def by_size(self) -> dict[int, tuple[Ints, Ints | slice]]:
        """For each number of states: the bodies with so many, and their places in a flat vector."""
        sizes = np.array([len(names) for names in self.states])
        first, found = np.cumsum(sizes) - sizes, dict[int, tuple[Ints, Ints | slice]]()
        for size in set(sizes.tolist()):
            bodies = np.flatnonzero(sizes == size)
            columns = (first[bodies, None] + np.arange(size)).ravel()
            found[size] = bodies, slice(None) if len(bodies) == len(sizes) else columns
        return found

    def by_variable(self, bodies: Ints, states: Floats) -> Floats:
        """Each party's own states at events, spread over `variables`; NaN where it lacks one."""
        first = np.where(self.columns < 0, len(self.keys), self.columns).min(axis=1)
        own = np.where(self.columns < 0, -1, self.columns - first[:, None])[bodies]
        present = (own >= 0) & (bodies >= 0)[..., None]
        return np.where(present, np.take_along_axis(states, own, 2), np.nan)

    def group(self, flat: Floats, *dims: str) -> Group:
        """One variable per state from vectors along the last axis; NaN where a body lacks it."""
        named = self.bodies != ("",)
        if len(set(self.states)) == 1:  # views, since copies would cost a twentieth of a shot
            table = flat.reshape(*flat.shape[:-1], *self.columns.shape)
        else:
            table = np.where(self.columns < 0, np.nan, flat[..., self.columns])
        dims, table = ((*dims, "body"), table) if named else (dims, table[..., 0, :])
        variables = {
            name: Variable(dims, table[..., index], {"units": self.units.get(name, "")})
            for index, name in enumerate(self.variables)
        }
        bodies = {"body": Variable(("body",), np.array(self.bodies))}
        return Group(variables, bodies if named else {})


@dataclass(frozen=True)
class Pieces:
    """Polynomials in ``t - start``, each valid for one body until its next piece.

    Times count from the start of the run. A piece's coefficients begin at `offset`: one row for
    each power up to `degree`, holding the body's states and then their derivatives, if any.
    """

    body: Ints
    mode: Ints
    start: Floats
    degree: Ints
    offset: Ints
    coefficients: Floats


@dataclass(frozen=True)
class EventLog:
    """The events in order. Times count from the start of the run.

    `label` indexes `Motion.labels`, and `bodies` has -1 for a missing second body. `before` and
    `after` have the axes event, party and the body's own states. `delay` is the derivative of the
    time with respect to each of `Motion.wrt`.
    """

    time: Floats
    label: Ints
    bodies: Ints
    before: Floats
    after: Floats
    delay: Floats


@dataclass(frozen=True)
class Checkpoint:
    """What a run needs, beside its states, to go on where another ended.

    Attributes
    ----------
    modes
        Of each body.
    memory
        By `state_key`; what it leaves out starts as the scenario gives it. With None, each body
        enters its mode anew.
    fired
        The index of the body and the name of each event at the very end. They do not fire again.
    """

    modes: tuple[str, ...]
    memory: Mapping[str, float] | None = None
    fired: tuple[tuple[int, str], ...] = ()


@dataclass(frozen=True, eq=False)
class Motion:
    """The computed motion of a system.

    Attributes
    ----------
    duration
        From `t_start` to the end of the run. Like every time in `pieces` and `log`, it is negative
        if the run went backwards.
    final
        The flat state at the end, then a row with its derivative for each of `wrt`. If an event
        ends the run, the derivative follows that event as it moves.
    labels
        The names of events and modes, which the arrays give by index.
    samples
        The only times, from the start, at which the motion was kept; None if all were.
    wrt
        The parameters and initial states whose derivatives were carried along.
    kinks
        For each of `wrt`, the first event at which the derivative does not exist, or -1.
    warnings
        Sentences on where the answer may not be what the user meant.
    memory
        The values of `Layout.memory` at the end, which a run needs to go on.
    forces
        Of the contacts that lasted, if any did. A file holds them as `Run.forces` instead.
    held
        The series of each quantity that reads a sign, over the times at which that sticks.
    counts
        The method's work beside `steps` and `evaluations`, such as ``rejected`` steps.
    step_times
        The end of each step of a classical solver. Those of `event` are its `pieces`.
    """

    layout: Layout
    status: str
    t_start: float
    duration: float
    final: Floats
    final_modes: Ints
    labels: tuple[str, ...]
    pieces: Pieces
    log: EventLog
    steps: int
    evaluations: int
    samples: Floats | None = None
    wrt: tuple[str, ...] = ()
    kinks: tuple[int, ...] = field(default=())
    warnings: tuple[str, ...] = ()
    memory: Floats | None = None
    forces: ForceLog | None = None
    held: Mapping[str, ForceLog] = field(default_factory=dict)
    counts: Mapping[str, int] = field(default_factory=dict)
    step_times: Floats | None = None

    @property
    def t(self) -> float:
        """The time at which the run ended."""
        return self.t_start + self.duration

    @property
    def span(self) -> tuple[float, float]:
        """The earliest and the latest time of the run."""
        return min(self.t_start, self.t), max(self.t_start, self.t)

    @property
    def checkpoint(self) -> "Checkpoint":
        """How the run ended, apart from its states."""
        last = np.flatnonzero(self.log.time == self.duration)
        fired = tuple(
            (int(body), self.labels[self.log.label[i]]) for i in last for body in self.log.bodies[i]
        )
        memory = None
        if self.memory is not None:
            memory = dict(zip(self.layout.memory, self.memory.tolist(), strict=True))
        return Checkpoint(tuple(self.labels[mode] for mode in self.final_modes), memory, fired)

    def sequence(self) -> list[tuple[str, tuple[str, ...]]]:
        """The name and the bodies of each event."""
        names = self.layout.bodies
        return [
            (self.labels[label], tuple(names[body] for body in bodies if body >= 0 and names[body]))
            for label, bodies in zip(self.log.label.tolist(), self.log.bodies.tolist(), strict=True)
        ]

    def summary(self) -> dict[str, Any]:
        """How the run ended and what happened on the way, as JSON can hold it."""
        times = (self.t_start + self.log.time).tolist()
        modes = (self.labels[mode] for mode in self.final_modes)
        return {
            "status": self.status,
            "t": self.t,
            "state": dict(zip(self.layout.keys, self.final[0].tolist(), strict=True)),
            "modes": dict(zip(self.layout.bodies, modes, strict=True)),
            "events": [
                {"t": t, "name": name, "bodies": list(bodies)}
                for t, (name, bodies) in zip(times, self.sequence(), strict=True)
            ],
            "steps": self.steps,
            "evaluations": self.evaluations,
            **self.counts,
            "warnings": list(self.warnings),
        }

    def trajectory(self) -> Group:
        """The states at every step and event, and at evenly spaced times between."""
        elapsed = self.samples
        if elapsed is None:
            even = np.linspace(0, self.duration, EVEN_SAMPLES)
            elapsed = np.concatenate([self.pieces.start, self.log.time, even])
        times = np.unique(np.clip(self.t_start + elapsed, *self.span))
        most = max(2, MAX_TRAJECTORY_VALUES // len(self.layout.keys))
        if len(times) > most:
            times = times[np.linspace(0, len(times) - 1, most).round().astype(int)]
        return self.at(times)

    def step_ends(self) -> Floats:
        """The time from the start at which each step ends, in order."""
        if self.step_times is not None:
            return self.step_times
        if self.samples is not None:
            raise ScenarioError("this run has not kept its steps; simulate it without samples.")
        ends = np.unique(np.abs(self.pieces.start))[1:]
        return ends if self.duration > 0 else -ends

    def step_sizes(self) -> Group:
        """The `time` at which each step ends, and its `size`."""
        ends, unit = self.step_ends(), {"units": self.layout.time_unit}
        columns = {"time": self.t_start + ends, "size": np.abs(np.diff(ends, prepend=0.0))}
        return Group({name: Variable(("step",), own, unit) for name, own in columns.items()})

    def events(self) -> Group:
        """Time, name and bodies of each event, with those bodies' states before and after."""
        layout, log = self.layout, self.log
        dims = ("event", "party", "state")
        states = {
            name: Variable(dims, layout.by_variable(log.bodies, values))
            for name, values in (("before", log.before), ("after", log.after))
        }
        return Group(
            {
                "time": Variable(dims[:1], self.t_start + log.time, {"units": layout.time_unit}),
                "name": Variable(dims[:1], np.array(self.labels, dtype=str)[log.label]),
                "bodies": Variable(dims[:2], np.array([*layout.bodies, ""])[log.bodies]),
                **states,
            },
            coords={"state": Variable(dims[2:], np.array(layout.variables))},
        )

    def at(self, times: ArrayLike) -> Group:
        """The states at any times, to the solver's accuracy; NaN outside the run but at rest."""
        instants = _instants(times)
        vectors = self.vectors(instants)[:, 0]
        vectors[~self.covers(instants)] = np.nan
        states = self.layout.group(vectors, "time")
        clock = {"time": Variable(("time",), instants, {"units": self.layout.time_unit})}
        return Group(states.variables, {**states.coords, **clock})

    def covers(self, times: Floats) -> NDArray[np.bool_]:
        """Which times are within the run, to rounding, or after it has come to rest."""
        blur = 4 * ulp(max(map(abs, self.span)))
        elapsed = copysign(1, self.duration) * (times - self.t_start)
        end = np.inf if self.status == "at_rest" else abs(self.duration)
        return np.asarray((elapsed >= -blur) & (elapsed <= end + blur))

    def vectors(self, times: ArrayLike) -> Floats:
        """Like `final`, for each of `times`; held beyond both ends."""
        instants = self._within(times)
        vectors = np.empty((len(instants), *self.final.shape))
        index = self._current(instants)
        for size, (bodies, columns) in self.layout.by_size.items():
            block = 1 + _CACHED_VALUES // (len(bodies) * size * len(self.final))
            for begin in range(0, len(instants), block):
                own = slice(begin, begin + block)
                values = self._evaluate(index[own, bodies], instants[own, None], size)
                vectors[own, :, columns] = values.swapaxes(1, 2).reshape(
                    *vectors[own].shape[:2], -1
                )
        return vectors

    def modes_at(self, times: ArrayLike) -> NDArray[np.str_]:
        """The name of each body's mode, with the axes time and body."""
        index = self._current(self._within(times))
        return np.array(self.labels)[self.pieces.mode[index]]

    def _within(self, times: ArrayLike) -> Floats:
        earliest, latest = self.span
        return np.minimum(np.maximum(_instants(times), earliest), latest)

    @cached_property
    def pieces_by_body(self) -> list[Ints]:
        """The places of each body's pieces, in order."""
        if len(self.layout.bodies) == 1:
            return [np.arange(len(self.pieces.body))]
        order = np.argsort(self.pieces.body, kind="stable")
        ends = np.cumsum(np.bincount(self.pieces.body, minlength=len(self.layout.bodies))).tolist()
        return [order[i:j] for i, j in pairwise([0, *ends])]

    @cached_property
    def _starts_by_body(self) -> list[Floats]:
        """The times at which all but each body's first piece begin, made to increase."""
        starts = (-1 if self.duration < 0 else 1) * (self.t_start + self.pieces.start)
        return [starts[own[1:]] for own in self.pieces_by_body]

    def _current(self, instants: Floats) -> Ints:
        """The piece that holds, with the axes instant and body: the later one at an event."""
        if self.samples is not None:
            kept = np.sort(self.t_start + self.samples)
            nearest = kept[np.searchsorted((kept[1:] + kept[:-1]) / 2, instants)]
            if (np.abs(instants - nearest) > 1e-12 * np.abs(self.span).sum()).any():
                raise ScenarioError(
                    "this run was kept only at the times of its trajectory; "
                    "simulate it without solver.samples to read it at others."
                )
        instants = -instants if self.duration < 0 else instants
        pairs = zip(self.pieces_by_body, self._starts_by_body, strict=True)
        return np.array([own[starts.searchsorted(instants, "right")] for own, starts in pairs]).T

    def _evaluate(self, index: Ints, instants: Floats, size: int) -> Floats:
        """Pieces of bodies with `size` states. Two last axes are added: derivative and state."""
        pieces, width = self.pieces, size * len(self.final)
        elapsed = (instants - self.t_start - pieces.start[index])[..., None].repeat(width, -1)
        degree, offset = pieces.degree[index], pieces.offset[index]
        rows, values = _windows(pieces.coefficients, width), np.zeros(elapsed.shape)
        powers = np.arange(degree.max(), -1, -1)[:, None, None]
        places, absent = offset + np.minimum(powers, degree) * width, degree < powers
        together = 1 + _CACHED_VALUES // values.size
        for first in range(0, len(powers), together):
            terms = rows[places[first : first + together]]
            if (lacking := absent[first : first + together]).any():
                terms[lacking] = 0
            for term in terms:
                values *= elapsed
                values += term
        return values.reshape(*index.shape, -1, size)


def _windows(flat: Floats, width: int) -> Floats:
    """NumPy's ``sliding_window_view``, without the checks that take longer than a short run."""
    flat = np.ascontiguousarray(flat)
    return np.ndarray((len(flat) - width + 1, width), flat.dtype, flat, strides=flat.strides * 2)


def _instants(times: ArrayLike) -> Floats:
    with suppress(TypeError, ValueError):
        instants = np.atleast_1d(np.asarray(times, dtype=float))
        if instants.ndim == 1 and not np.isnan(instants).any():
            return instants
    raise ScenarioError("times must be a number or a flat list of numbers.")


@dataclass(frozen=True)
class Batch:
    """The ends of many runs of one scenario. Every array's first axis is the run.

    Attributes
    ----------
    status
        As in `Motion`, or ``invalid`` for a start that is refused, or ``failed``. Both leave NaN.
    warning
        Each run's warnings and, if it failed, the reason: a sentence to a line.
    final, kinks
        As in `Motion`.
    final_mode
        The mode in which a lone body ends, if `event` has solved it; else empty.
    end_delay
        The derivatives of `t`.
    sampled
        Axes run, time, derivative (the state itself first) and the chosen states.
    event_time, event_label, event_bodies
        All runs' events end to end, `event_count` for each; empty unless asked for.
    event_states
        For each of those, `EventLog.before` and `EventLog.after`; empty unless asked for.
    """

    layout: Layout
    labels: tuple[str, ...]
    status: NDArray[np.str_]
    warning: NDArray[np.object_]
    t: Floats
    event_count: Ints
    final: Floats
    kinks: Ints
    final_mode: NDArray[np.object_]
    end_delay: Floats
    sampled: Floats
    event_time: Floats
    event_label: Ints
    event_bodies: Ints
    event_states: Floats
