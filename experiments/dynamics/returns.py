"""Return maps: the state just after an event, or once in each period of a force."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from math import inf
from typing import Any

import numpy as np
import sympy

from ...core.errors import ScenarioError, SolverError, suggestion
from ...core.expressions import parse
from ...core.model import TIME, Kind, Process
from ...core.motion import Floats, Motion
from ...core.scenario import Scenario
from ...solvers.runtime.system import system_of
from ..outputs import Output
from ..resume import Point
from ..sweeps.study import whole_number
from .legs import leg, leg_so_far, scale_of, span_of, states_along

MAX_RETURNS = 1000

EARLY, LATE = 1 - 1e-13, 1 + 1e-13
"""Factors that end a period just before, or just after, an event that is due at its end."""

PATIENCE = 16
"""A return is awaited for this many times as long as it was expected to take."""


@dataclass(frozen=True)
class Section:
    """The motion returns at each event of this name."""

    event: str

    def __str__(self) -> str:
        return f"just after {self.event}"

    def times(self, motion: Motion) -> Floats:
        """When the event happens, from the start. Bodies that have it at once count once."""
        named = np.array([label == self.event for label in motion.labels])
        return np.unique(motion.log.time[named[motion.log.label]])


@dataclass(frozen=True)
class Strobe:
    """The motion returns at ``t_start + k*T``, where T may depend on the parameters.

    An event that is due just then comes after the return if it is also due at `t_start`, and else
    before. The state at a return is so always one from which the scenario could start.
    """

    formula: Output
    edge: float = EARLY

    def __str__(self) -> str:
        return f"every {self.formula.text}"

    def period(self, scenario: Scenario) -> float:
        period = float(self.formula(scenario.parameters))
        if not 0 < period < inf:
            raise ScenarioError(f"the period {self.formula.text} is {period:g}; give one above 0.")
        return period

    def gradient(self, scenario: Scenario, names: tuple[str, ...]) -> Floats:
        """The period's derivative by each of the parameters `names`."""
        if not set(names) & set(self.formula.inputs):
            return np.zeros(len(names))
        jets = {
            name: np.array([scenario.parameters[name], *(name == other for other in names)])
            for name in self.formula.inputs
        }
        return self.formula.gradient(jets, np.ones(len(names)))

    def aligned(self, scenario: Scenario) -> "Strobe":
        """This map with the `edge` that the scenario's first period calls for."""
        period = self.period(scenario)
        log = leg_so_far(scenario, None, LATE * period).log
        opening, closing = log.label[log.time == 0], log.label[log.time > EARLY * period]
        return replace(self, edge=EARLY if np.isin(closing, opening).all() else LATE)

    def check(self, scenario: Scenario) -> None:
        """Refuse a period if the second one goes otherwise with the clock put back before it."""
        period = self.edge * self.period(scenario)
        try:
            point = Point.at_end(leg(scenario, None, period))
            again = replace(point.loosened(scenario), time=scenario.t_start)
            first, second = (
                states_along(leg(scenario, start, period), period)[:, 0] for start in (point, again)
            )
        except SolverError:
            return  # the study will meet this failure too, and has more to say about it
        gaps = (np.abs(first - second) - 1e-13) / scale_of(first)  # a state at rest is all rounding
        # A sample may fall on either side of a jump, so a few are allowed to differ.
        if np.quantile(gaps.max(axis=1), 0.75) > 1e-3:
            raise ScenarioError(
                f"{scenario.name}: the equations do not repeat after {period:.6g}; "
                "give --period the period of the force, such as 2*pi/omega."
            )


def return_map(
    scenario: Scenario, section: str | None, period: str | float | None
) -> Section | Strobe:
    """The map that the user chose. With neither, a model without ``t`` has its rarest event."""
    if section is not None and period is not None:
        raise ScenarioError("give --section or --period, not both.")
    if period is not None:
        formula = Output("period", str(period), parse(period, [*scenario.declared], place="period"))
        if TIME.name in formula.inputs:
            raise ScenarioError(f"the period {period} depends on t; use only parameters.")
        return Strobe(formula).aligned(scenario)
    if depends_on_time(scenario):
        raise ScenarioError(
            f"{scenario.name} depends on t, so its state at an event does not settle what follows; "
            "give --period, such as --period 2*pi/omega."
        )
    return Section(_rarest_event(scenario) if section is None else _known_event(scenario, section))


def checked_returns(returns: object) -> int:
    return whole_number("returns", returns, 1, MAX_RETURNS)


def leg_with_returns(
    scenario: Scenario,
    section: Section,
    point: Point | None,
    count: int,
    expected: float,
    wrt: tuple[str, ...] = (),
) -> Motion:
    """A leg with `count` returns, if they come in good time and the motion lasts so long."""
    for duration in (expected, 4 * expected, PATIENCE * expected):
        motion = leg_so_far(scenario, point, duration, wrt, switches=True)
        if len(section.times(motion)) >= count or motion.status != "finished":
            break
    return motion


def first_returns(scenario: Scenario, section: Section, count: int) -> Motion:
    """The first leg, when nothing is known of the time between returns."""
    for share in (PATIENCE**-3, 4 / PATIENCE**2, 1):
        motion = leg_with_returns(scenario, section, None, count, share * span_of(scenario))
        if len(section.times(motion)) >= count or motion.status != "finished":
            break
    return motion


def _known_event(scenario: Scenario, name: str) -> str:
    events = system_of(scenario).program.events
    if name not in events:
        raise ScenarioError(
            f"{name} is not an event of {scenario.name}. {suggestion(name, events)}"
        )
    return name


def _rarest_event(scenario: Scenario) -> str:
    """Of the events that repeat, one with the longest wait between two; an impact if any."""
    motion = leg_so_far(scenario, None, span_of(scenario))
    names = [name for name, _ in motion.sequence()]
    if not names:
        raise ScenarioError(
            f"{scenario.name} has no event to return to; add a transition without a reset, such as "
            "the top of a swing, and name it with --section."
        )
    times = {name: Section(name).times(motion) for name in dict.fromkeys(names)}
    waits = {name: np.diff(own[-8:]).min() for name, own in times.items() if len(own) > 1}
    rare = [name for name, wait in waits.items() if wait > 0.8 * max(waits.values())] or names
    log = motion.log
    jumps = np.abs(log.after - log.before).max(axis=(1, 2)) > 1e-6 * np.abs(log.before).max()
    return next((name for name in np.compress(jumps, names).tolist() if name in rare), rare[0])


def depends_on_time(scenario: Scenario) -> bool:
    """Whether ``t`` is in any flow, guard, reset or contact."""
    seen: set[sympy.Basic] = set()
    waiting = list(_expressions(scenario.model))
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            waiting += node.args
    return any(node.is_Symbol and node.name == TIME.name for node in seen)


def _expressions(part: Any) -> Iterator[sympy.Basic]:
    """Quantities only watch the motion, and the ``t`` of an impact's process is its own."""
    if isinstance(part, sympy.Basic):
        yield part
    elif is_dataclass(part):
        for field in fields(part):
            value = getattr(part, field.name)
            own_time = isinstance(part, Process) and isinstance(value, Kind)
            if field.name != "quantities" and not own_time:
                yield from _expressions(value)
    elif isinstance(part, Mapping | tuple):
        for value in part.values() if isinstance(part, Mapping) else part:
            yield from _expressions(value)
