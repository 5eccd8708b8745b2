"""How far each parameter can move before the sequence of events changes."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...core.errors import SolverError
from ...core.motion import Floats, Motion
from ...core.scenario import Scenario
from ...solvers.batch import solve_many
from ...solvers.registry import EVENT
from ...solvers.solve import initial_values, solve
from ..sweeps.factors import bounds, nominal, unit
from .sequences import Course, Groups, change, course, courses, histories, linked_groups

NEAREST = 1e-8
"""A change of sequence within this share of a parameter's scale is one at its very value."""

_NEAR = 1e-3
"""Within this share, the search always takes long strides."""

_ROUNDING = 1e-12
"""Within this share, a run's rounding errors may hide the difference."""

_CHEAP = 20_000
"""Compiled runs of fewer steps times states than this are searched with fine strides."""


@dataclass(frozen=True)
class Edge:
    """The last `value` known to keep the sequence, and what `happens` beyond it.

    If the sequence changes at zero and not before, the value is zero.
    """

    value: float
    happens: str
    changes: bool = True


@dataclass(frozen=True)
class _Strides:
    """Go outward by `ratio` a run, then cut the bracket into `runs` + 1 parts, `rounds` times."""

    ratio: float
    runs: int
    rounds: int


def scale(scenario: Scenario, name: str) -> float:
    """The size that changes of `name` are measured against: its value, or 1 if that is zero.

    For a state, it is the largest of the body's states with that unit.
    """
    if name in scenario.declared:
        return abs(nominal(scenario, name)) or 1.0
    start = initial_values(scenario)
    return max(abs(start[key]) for key in alike(scenario, name)) or 1.0


def alike(scenario: Scenario, name: str) -> list[str]:
    """A state, and the others of its body that have its unit."""
    body, own = name.rpartition(".")[0], unit(scenario, name)
    others = (key for key in scenario.state_keys if key.rpartition(".")[0] == body)
    return [name, *(key for key in others if own and unit(scenario, key) == own)]


@dataclass(frozen=True, eq=False)
class Search:
    """Runs near `motion`, the scenario's own, compared with it in all events or `only` some."""

    scenario: Scenario
    motion: Motion
    only: Collection[str] = ()

    @classmethod
    def around(cls, scenario: Scenario, motion: Motion) -> "Search":
        """Search with the solver ``event``, the fastest, if it finds the events of `motion`."""
        budgeted = scenario.with_settings(
            max_steps=20 * motion.steps + 10_000, max_events=4 * len(motion.log.time) + 1000
        )
        own = cls(budgeted, motion)
        if scenario.settings.name == EVENT:
            return own
        defaults = replace(budgeted.settings, step=None, rtol=None, atol=None, events="locate")
        fast = replace(budgeted, settings=replace(defaults, solver=EVENT))
        try:
            other = cls(fast, solve(fast, wrt=motion.wrt))
        except SolverError:
            return own
        return other if other._centre == own._centre else own

    @cached_property
    def is_cheap(self) -> bool:
        small = self.motion.steps * len(self.scenario.state_keys) < _CHEAP
        return small and self.scenario.settings.name == EVENT

    @cached_property
    def strides(self) -> _Strides:
        return _Strides(1.03, 63, 3) if self.is_cheap else _Strides(4.0, 1, 12)

    @cached_property
    def groups(self) -> Groups:
        return linked_groups(self.scenario)

    @cached_property
    def _centre(self) -> Hashable:
        return self._key(course(self.motion))

    def edge(self, name: str, side: int, gain: float, *, nearest_only: bool = False) -> Edge:
        """Where the sequence first changes below (-1) or above (+1) the value of `name`.

        The search ends one `scale` away, or at the end of the valid range. It starts `gain` times
        nearer than `NEAREST`.
        """
        value, size = nominal(self.scenario, name), scale(self.scenario, name)
        room = abs(bounds(self.scenario, name)[side > 0] - value)
        nearest = max(NEAREST / gain, 4 * float(np.finfo(float).eps))
        reach = min(room, size * (nearest if nearest_only else 1))
        ratio, runs = self.strides.ratio, self.strides.runs
        steps = [
            np.exp(np.arange(np.log(low), np.log(high), np.log(by)))
            for low, high, by in ((nearest, _NEAR, 4), (_NEAR, 1, ratio))
        ]
        ladder = size * np.concatenate(steps)
        ladder = np.append(ladder[ladder < 0.999 * reach], reach) if reach else ladder[:0]
        inside = value
        for first in range(0, len(ladder), runs):
            trials = self._within_bounds(name, value + side * ladder[first : first + runs])
            inside, outside = self._first_change(name, inside, trials)
            if outside is not None:
                return self._refined(name, inside, *outside)
        return Edge(inside, "its valid range ends" if room <= size else "", changes=False)

    def _refined(self, name: str, inside: float, outside: float, beyond: Course) -> Edge:
        at_centre = inside == nominal(self.scenario, name)
        for _ in range(0 if at_centre else self.strides.rounds):
            trials = np.linspace(inside, outside, self.strides.runs + 2)[1:-1]
            inside, nearer = self._first_change(name, inside, trials)
            outside, beyond = nearer or (outside, beyond)
        edge = inside
        if outside == 0 and not at_centre and beyond.status != "invalid":
            # Even cuts cannot tell zero from a small value, so go on by factors, down to rounding.
            least = _ROUNDING * scale(self.scenario, name)
            trials = inside / 4.0 ** np.arange(1, np.log(abs(inside) / least) / np.log(4))
            inside, nearer = self._first_change(name, inside, trials)
            edge, beyond = (inside, nearer[1]) if nearer else (0.0, beyond)
        (last,) = self._courses(name, np.array([inside]))
        clock = self.scenario.model.time_unit
        happens = change(self._seen(last), self._seen(beyond), self.groups, clock)
        return Edge(edge, happens, beyond.status != "invalid")

    def _first_change(
        self, name: str, inside: float, trials: Floats
    ) -> tuple[float, tuple[float, Course] | None]:
        """The last of `trials` before the sequence changes, and the first after."""
        for trial, run in zip(trials.tolist(), self._courses(name, trials), strict=True):
            if self._key(run) != self._centre:
                return inside, (trial, run)
            inside = trial
        return inside, None

    def _courses(self, name: str, values: Floats) -> list[Course]:
        return courses(solve_many(self.scenario, {name: values}, events=True))

    def _seen(self, run: Course) -> Course:
        return run.only(self.only) if self.only else run

    def _within_bounds(self, name: str, values: Floats) -> Floats:
        return np.clip(values, *bounds(self.scenario, name))

    def _key(self, run: Course) -> Hashable:
        """The time of the end has a corner where another body comes to be the last."""
        run = self._seen(run.without_tails())
        closing = () if self.only else run.closing()
        last = frozenset(self.groups[body] for event in closing for body in event.bodies)
        return run.status, histories(run.events, self.groups), last
