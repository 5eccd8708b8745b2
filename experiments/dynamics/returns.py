"""Return maps: the state just after an event, or once in each period of a force."""

from dataclasses import dataclass, replace
from math import inf

import numpy as np

from ...core.errors import ScenarioError, SolverError, suggestion
from ...core.expressions import parse
from ...core.model import TIME
from ...core.motion import Floats, Motion
from ...core.scenario import Scenario
from ...core.signals import chain_rule
from ...solvers.runtime.system import system_of
from ..outputs import Output
from ..resume import Point
from ..sweeps.study import whole_number
from .frames import PEAK, in_moving_frame, names_in_model, peaking_states, with_peak
from .legs import SETTLES, leg, leg_so_far, scale_of, settles, span_of, states_along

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
        jet = chain_rule(
            self.formula.expression,
            lambda name: np.array([scenario.parameters[name], *(name == own for own in names)]),
        )
        return jet[1:] if self.formula.inputs else np.zeros(len(names))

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
            point = Point.at_end(opening := leg(scenario, None, period))
            again = replace(point.loosened(scenario), time=scenario.t_start)
            first, second = (
                states_along(leg(scenario, start, period), period)[:, 0] for start in (point, again)
            )
        except SolverError:
            return  # the study will meet this failure too, and has more to say about it
        gaps = np.abs(first - second) / scale_of(
            np.vstack([states_along(opening, period)[:, 0], first])
        )
        # A sample may fall on either side of a jump, so a few are allowed to differ.
        if np.quantile(gaps.max(axis=1), 0.75) > 1e-3:
            raise ScenarioError(
                f"{scenario.name}: the equations do not repeat after {period:.6g}; "
                "give --period the period of the force, such as 2*pi/omega."
            )


def return_map(
    scenario: Scenario, section: str | None, period: str | float | None
) -> tuple[Scenario, Section | Strobe]:
    """The map that the user chose, after the scenario that has it.

    With no choice, a model without ``t`` has its rarest event, or else the peaks of a state.
    """
    if section is not None and period is not None:
        raise ScenarioError("give --section or --period, not both.")
    if period is not None:
        formula = Output("period", str(period), parse(period, [*scenario.declared], place="period"))
        if TIME.name in formula.inputs:
            raise ScenarioError(f"the period {period} depends on t; use only parameters.")
        return scenario, Strobe(formula).aligned(scenario)
    scenario = autonomous(scenario)
    name = _rarest_event(scenario) if section is None else section
    if name not in (events := system_of(scenario).program.events):
        peaks = {state + PEAK: state for state in peaking_states(scenario)}
        if name not in peaks:
            hint = suggestion(name, [*events, *peaks])
            raise ScenarioError(f"{name} is not an event of {scenario.name}. {hint}")
        scenario = with_peak(scenario, peaks[name])
    return scenario, Section(name)


def autonomous(scenario: Scenario) -> Scenario:
    """The scenario without ``t``: itself, or as seen from the frame of its steady drift."""
    if not depends_on_time(scenario):
        return scenario
    moving = in_moving_frame(scenario)
    if moving is None and len(scenario.bodies) > 1:
        raise ScenarioError(
            f"{scenario.name} depends on t; for a periodic force, give --period. A steady drift is "
            "not taken out of several bodies, as in a [chain]: if a spring's end is at V*t, hold "
            "it still, and add V to each slip."
        )
    if moving is None:
        raise ScenarioError(
            f"{scenario.name} depends on t, so its state at an event does not settle what follows; "
            "give --period, such as --period 2*pi/omega."
        )
    return moving


def checked_returns(returns: object) -> int:
    return whole_number("returns", returns, 1, MAX_RETURNS)


def leg_with_returns(
    scenario: Scenario,
    section: Section,
    point: Point | None,
    count: int,
    expected: float,
) -> Motion:
    """A leg with `count` returns, if they come in good time and the motion lasts so long."""
    for duration in (expected, 4 * expected, PATIENCE * expected):
        motion = leg_so_far(scenario, point, duration, switches=True)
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


def _rarest_event(scenario: Scenario) -> str:
    """Of the events that repeat, one with the longest wait between two; an impact if any."""
    motion = leg_so_far(scenario, None, span_of(scenario))
    names = [name for name, _ in motion.sequence()]
    if len(set(names)) == len(names):  # none repeats
        if settles(motion):
            raise SolverError(f"{scenario.name}: there is no periodic orbit to find. {SETTLES}")
        if not names and (states := peaking_states(scenario)):
            columns = [scenario.state_keys.index(state) for state in states]
            rises = np.diff(motion.vectors(np.linspace(*motion.span, 1001))[:, 0, columns], axis=0)
            return states[((rises[:-1] > 0) & (rises[1:] < 0)).any(axis=0).argmax()] + PEAK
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
    return TIME.name in names_in_model(scenario)
