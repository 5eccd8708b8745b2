"""The work of solving and of checking a run, counted from its steps and the size of its model.

The unit is about a microsecond of one core. On the catalogue the counts are right to a factor of
about three. Nothing is timed, so the same batch always has the same sample.
"""

from dataclasses import dataclass

from ...core.motion import Motion
from ...core.scenario import Scenario
from ...core.settings import Settings
from ...solvers.kernel.constants import ORDER
from ...solvers.registry import EVENT
from ...solvers.runtime.system import system_of

STEP, STATE, OPERATION, EVENT_WORK = 0.25, 0.1, 0.04, 0.5
"""A body's series: for itself, each state and each term of its flow. And an event."""

SOLVING = 10
"""A step costs so many series if it solves equations: for contact forces, or Radau's stages."""

VALUE = 1 / 6
"""Of a series, what one value of the flow costs, with its part of Newton's method."""

START = 10
"""Setting up a body, for a run by itself."""

PROBE = 100
"""What Python adds to each solution of a probe."""

PYTHON_RUN, PYTHON_STEP = 1000, 100
"""A run through `solve_ivp`, and each of its steps."""

STEPS_PER_SERIES = 5
"""Of an adaptive method through `solve_ivp`, for each step of `event`."""

NUMPY_PASS, CONTACT = 2000, 500
"""A pass of NumPy over a motion, as in the audit. And what each contact adds to it."""


@dataclass(frozen=True)
class Work:
    """Of the runs of one scenario. `series` is that of one body."""

    scenario: Scenario
    series: float

    @classmethod
    def of(cls, scenario: Scenario) -> "Work":
        states = len(scenario.state_keys) / len(scenario.bodies)
        terms = system_of(scenario).program.mode_table.flow_work
        return cls(scenario, STEP + STATE * states + OPERATION * terms)

    @property
    def start(self) -> float:
        return START * len(self.scenario.bodies)

    @property
    def dearest_step(self) -> float:
        """Linked bodies step together."""
        return SOLVING * self.series * (len(self.scenario.bodies) if self.scenario.links else 1)

    def at_least(self, count: int, events: int) -> float:
        """Of so many runs with so many events in all, of which nothing else is known."""
        return count * self.start + events * (EVENT_WORK + self.series)

    def done(self, motion: Motion) -> float:
        """What `event` did for this motion."""
        series = float(len(motion.pieces.start))
        if motion.forces:
            series *= SOLVING
        elif self.scenario.curves:
            series *= 2  # for the knot at which each ends
        else:
            series = (series + int(motion.pieces.degree.sum())) / (ORDER + 1)
        if motion.counts.get("jacobians"):
            series += VALUE * motion.evaluations
        return self.series * series + EVENT_WORK * len(motion.log.time)

    def under(self, settings: Settings, motion: Motion) -> float:
        """What the solver of `settings` would do for this motion by `event`."""
        if settings.solver == EVENT:
            return self.done(motion)
        steps = float(STEPS_PER_SERIES * len(motion.pieces.start) // len(self.scenario.bodies))
        if settings.step:
            steps = abs(motion.duration) / settings.step
        return PYTHON_RUN + PYTHON_STEP * steps


def audit_work(scenario: Scenario, run: float) -> float:
    """Of a run that took `event` so much. The audit finds the forces of all contacts together."""
    contacts = len(scenario.model.contacts)
    return NUMPY_PASS + CONTACT * contacts + run * max(2, contacts)
