"""The work of solving and of checking a run, counted from its steps and the size of its model.

The unit is about a microsecond of one core. On the catalogue the counts are right to a factor of
about three. Nothing is timed, so the same batch always has the same sample.
"""

from dataclasses import dataclass

from ...core.motion import Motion
from ...core.scenario import Scenario
from ...solvers.kernel.constants import ORDER
from ...solvers.registry import EVENT
from ...solvers.runtime.system import system_of
from ...solvers.splitting.split import split_of

STEP, STATE, OPERATION, EVENT_WORK = 0.25, 0.1, 0.04, 0.5
"""A body's series: for itself, each state and each term of its flow. And an event."""

SOLVING = 10
"""A step costs so many series if it solves equations: for contact forces, or Radau's stages."""

VALUE = 1 / 6
"""Of a series, what one value of the flow costs, with its part of Newton's method."""

START = 10
"""Setting up a body, for a run by itself."""

PYTHON_RUN, PYTHON_STEP = 1000, 100
"""A run through `solve_ivp`, and each of its steps."""

NUMPY_PASS, CONTACT = 2000, 500
"""A pass of NumPy over a motion, as in the audit. And what each contact adds to it."""


@dataclass(frozen=True)
class Work:
    """Of the runs of one scenario. `series` is that of one body."""

    scenario: Scenario
    series: float

    @classmethod
    def of(cls, scenario: Scenario) -> "Work":
        split = split_of(scenario, scenario.settings)
        solved = split.scenario(scenario, scenario.settings) if split else scenario
        states = len(solved.state_keys) / len(solved.bodies)
        terms = system_of(solved).program.mode_table.flow_work
        return cls(scenario, STEP + STATE * states + OPERATION * terms)

    def of_run(self, motion: Motion) -> float:
        """What the scenario's solver did for this motion."""
        if self.scenario.settings.solver != EVENT:
            return PYTHON_RUN + PYTHON_STEP * motion.steps
        series = float(len(motion.pieces.start))
        if motion.forces:
            series *= SOLVING
        elif self.scenario.curves:
            series *= 2  # for the knot at which each ends
        else:
            series = (series + int(motion.pieces.degree.sum())) / (ORDER + 1)
        if motion.counts.get("jacobians"):
            series += VALUE * motion.evaluations
        start = START * len(self.scenario.bodies)
        return start + self.series * series + EVENT_WORK * len(motion.log.time)

    def of_checks(self, run: float, outputs: int) -> float:
        """Of checking a row as a single run. The audit finds the forces of all contacts at once."""
        contacts = len(self.scenario.model.contacts)
        audit = float(NUMPY_PASS + CONTACT * contacts)
        if self.scenario.settings.solver == EVENT:
            audit += run * (1 + max(2, contacts))
        return run + audit + NUMPY_PASS * (1 + outputs)
