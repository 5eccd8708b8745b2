"""A motion's pieces and events, indexed so that they can be looked up for many instants at once."""

from collections.abc import Container
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..core.model import TIME, Expr, Kind, Mode
from ..core.motion import Checkpoint, Floats, Ints, Motion
from ..core.scenario import Scenario, state_key
from .balls import Ball, program
from .findings import Findings


@lru_cache(maxsize=256)
def places(kind: Kind) -> dict[str, int]:
    """The row of each state."""
    return {state.name: row for row, state in enumerate(kind.states)}


@lru_cache(maxsize=256)
def speeds(kind: Kind) -> list[int]:
    """The rows of the states on which contacts push."""
    return [places(kind)[speed.name] for speed in kind.inertia.speeds] if kind.inertia else []


class Memory(NamedTuple):
    """A kind's memory, by what sets it. A motion does not record it, so the rest is not known.

    Attributes
    ----------
    entered
        Set by entries alone: its value, by the name of the mode.
    reset
        Set by recorded events alone: its value, by the name of the event.
    """

    constant: frozenset[str]
    entered: dict[str, dict[str, Expr]]
    reset: dict[str, dict[str, Expr]]


@lru_cache(maxsize=256)
def memory(kind: Kind) -> Memory:
    entered: dict[str, dict[str, Expr]] = {}
    reset: dict[str, dict[str, Expr]] = {}
    hidden = set()
    for name, mode in kind.modes.items():
        hidden |= {symbol.name for symbol in (mode.zeno.reset if mode.zeno else ())}
        for symbol, expr in mode.entry.items():
            entered.setdefault(symbol.name, {})[name] = expr
        for transition in mode.transitions:
            for symbol, expr in transition.reset.items():
                known = reset.setdefault(symbol.name, {}).setdefault(transition.name, expr)
                if transition.silent or known != expr:
                    hidden.add(symbol.name)
    names = [symbol.name for symbol in kind.memory if symbol.name not in hidden]
    return Memory(
        frozenset(names) - {*entered, *reset},
        {name: entered[name] for name in names if name in entered and name not in reset},
        {name: reset[name] for name in names if name in reset and name not in entered},
    )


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
        body = motion.pieces.body[self.order]
        self.start = self.sense * motion.pieces.start[self.order]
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
        labels, bodies = self.motion.labels, self.scenario.bodies
        codes, inverse = np.unique(body * len(labels) + label, return_inverse=True)
        found: dict[tuple[Kind, str], int] = {}
        numbers = []
        for code in codes.tolist():
            own = bodies[code // len(labels)]
            name = _mode_shown(own.kind, own.mode, labels[code % len(labels)])
            numbers.append(found.setdefault((own.kind, name), len(found)))
        known = [(kind, name, kind.modes.get(name) or _unknown(kind)) for kind, name in found]
        return known, np.array(numbers)[inverse]

    def initial(self, name: str) -> Ball:
        """A memory of each body at the start; one number if all have the same."""
        if name not in self._constants:
            given = self.resumed.memory or {} if self.resumed else {}
            known = {TIME.name: self.motion.t_start, **self.scenario.parameters}
            values = np.zeros(len(self.kinds))
            for i, body in enumerate(self.scenario.bodies):
                value = body.initial.get(name, 0)
                value = given.get(state_key(body.name, name), value) if given else value
                if not isinstance(value, int | float):
                    formula = program((value,))
                    (value,) = formula({k: known.get(k, np.nan) for k in formula.names}, plain=True)
                values[i] = value
            self._constants[name] = Ball.rounded(values if np.ptp(values) else float(values[0]))
        return self._constants[name]

    def events(self, names: Container[str], times: Floats, bodies: Ints) -> tuple[Ints, Ints]:
        """Of the events with these names, for instants of bodies: how many happen just then, and
        the index of the latest so far, or -1."""
        log = self.motion.log
        named = np.array([label in names for label in self.motion.labels])
        chosen = np.flatnonzero(named[log.label])
        chosen = chosen[np.argsort(log.bodies[chosen, 0], kind="stable")]
        keys, wanted = log.bodies[chosen, 0] + 1j * self.event_times[chosen], bodies + 1j * times
        end = np.searchsorted(keys, wanted, "right")
        own = np.append(-1, keys.real)[end] == bodies
        return end - np.searchsorted(keys, wanted), np.where(own, np.append(-1, chosen)[end], -1)


@lru_cache(maxsize=1024)
def _mode_shown(kind: Kind, own: str | None, label: str) -> str:
    """Of the modes that show one label, take the body's own. A lone mode may show any label."""
    names = [k for k, m in kind.modes.items() if label == (m.shown_as or k) or len(kind.modes) == 1]
    return own if own and own in names else next(iter(names), label)


def _unknown(kind: Kind) -> Mode:
    nothing = dict.fromkeys(kind.states, np.nan)
    return Mode(flow=nothing, entry=nothing)


def among(values: Floats | Ints, ordered: Floats | Ints) -> Any:
    """Which of `values` occur in a sorted array."""
    return np.searchsorted(ordered, values, "right") > np.searchsorted(ordered, values)
