"""Going on from the end of a run, in memory or from its file."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from math import isfinite
from numbers import Real
from typing import Any

import numpy as np
import sympy

from ..core.errors import ScenarioError
from ..core.model import Expr
from ..core.motion import Checkpoint, Floats, Motion
from ..core.scenario import Scenario, state_key
from ..core.settings import Settings
from ..solvers.registry import MOREAU, refuse_ignored, resolve
from ..solvers.solve import solve
from ..storage.estimate import Inherited
from .loading import stored_scenario
from .run import Prelude, Run
from .simulation import simulate_from


@dataclass(frozen=True)
class Point:
    """Where a motion goes on from. Without a checkpoint, the state decides modes and contacts."""

    time: float
    state: Floats
    checkpoint: Checkpoint | None

    @classmethod
    def at_end(cls, motion: Motion) -> "Point":
        return cls(motion.t, motion.final[0], None if motion.memory is None else motion.checkpoint)

    def loosened(self, scenario: Scenario) -> "Point":
        """The point for a motion with other states, parameters or time.

        The modes stay. What follows from the state is decided anew: contacts, signs in the flow,
        and the turn of a timed event. An entry that sets a state is not applied a second time.
        """
        if self.checkpoint is None or (scenario.model.contacts and scenario.model.settled):
            return replace(self, checkpoint=None)
        modes, bodies = self.checkpoint.modes, scenario.bodies
        entries = (
            (b.kind, b.kind.modes[mode].entry) for b, mode in zip(bodies, modes, strict=True)
        )
        if not any(entry.keys() & {*kind.states} for kind, entry in entries):
            return replace(self, checkpoint=Checkpoint(modes))
        given = {state_key(body.name, name) for body in bodies for name in body.initial}
        memory = {k: v for k, v in (self.checkpoint.memory or {}).items() if k not in given}
        return replace(self, checkpoint=Checkpoint(modes, memory))

    def starting(self, scenario: Scenario, t_end: float | None) -> Scenario:
        """The scenario that starts here."""
        states = dict(zip(scenario.state_keys, self.state.tolist(), strict=True))
        return replace(
            scenario,
            values={**scenario.values, **states},
            requirements=_of_parameters(scenario.requirements, scenario.state_keys),
            t_start=self.time,
            t_end=t_end,
        )


@lru_cache(maxsize=16)
def _of_parameters(
    requirements: tuple[tuple[Expr, str], ...], states: tuple[str, ...]
) -> tuple[tuple[Expr, str], ...]:
    """What is asked of a user's start is not asked of a state that a solver has reached."""
    return tuple(
        (rule, complaint)
        for rule, complaint in requirements
        if {symbol.name for symbol in sympy.sympify(rule).free_symbols}.isdisjoint(states)
    )


def repeated_start(scenario: Scenario) -> Scenario:
    """The stored scenario of a run that went on from another, ready to start as it did."""
    return replace(
        scenario, requirements=_of_parameters(scenario.requirements, scenario.state_keys)
    )


def resume(
    run: Run,
    t_end: float | None,
    changes: Mapping[str, Any],
    given: Scenario | None,
    settings: Mapping[str, Any],
) -> Run:
    """The work of `Run.resume`."""
    motion = run.motion
    scenario = run.scenario if run.is_live and given is None else stored_scenario(run.attrs, given)
    unnamed = scenario.settings.solver is None
    if run.is_live:
        scenario = replace(scenario, settings=run.settings)
    if motion.memory is None and run.settings.solver != MOREAU:
        # Version 0.1.0 did not store what the end of a run remembers, so it is found again.
        motion = solve(scenario)
    if unnamed:
        scenario = replace(scenario, settings=_left_open(scenario.settings))
    end = scenario.t_end if t_end is None else t_end
    if end is not None and not (_is_number(end) and scenario.sense * (end - motion.t) > 0):
        raise ScenarioError(
            f"{scenario.name}: the run has reached t = {motion.t:.9g}, and t_end is {end}; give a "
            "t_end beyond that."
        )
    point = Point.at_end(motion)
    # The event at which the run stopped has happened. To stop at the next, `until` is given again.
    scenario = replace(scenario, settings=replace(scenario.settings, until=None))
    scenario = point.starting(scenario, end).with_values(changes).with_settings(**settings)
    refuse_ignored(scenario.settings, settings)
    checkpoint = point.checkpoint
    if changes and checkpoint and not checkpoint.fired:
        checkpoint = point.loosened(scenario).checkpoint
    earlier = (
        (*run.prelude.events, *run.motion.sequence()) if run.prelude else run.motion.sequence()
    )
    events = tuple(earlier) if scenario.judge else ()
    return simulate_from(scenario, Prelude(checkpoint, events, _inherited(run, changes)))


def _left_open(used: Settings) -> Settings:
    """The settings without the solver and the tolerances, if they are the default's first choice.

    That is made anew for each part. `event` stays, since no other choice is more exact.
    """
    plain = replace(used, solver=None, rtol=None, atol=None)
    return plain if resolve(plain) == resolve(used) else used


def _inherited(run: Run, changes: Mapping[str, Any]) -> Inherited:
    """What the checks of a run leave to the next. A state that is given anew has no error."""
    motion, estimate = run.motion, run.estimate
    kept = np.array([key not in changes for key in motion.layout.keys])
    if estimate is None:
        return Inherited(motion.warnings, (f"the run before t = {motion.t:.6g}, and its error",))
    offsets = estimate.errors[-1] if estimate.offsets is None else estimate.offsets
    return Inherited(
        motion.warnings,
        estimate.unchecked,
        tuple(x if isfinite(x) else None for x in np.where(kept, offsets, 0).tolist()),
        estimate.delay,
        tuple(np.where(kept & np.isfinite(estimate.sizes), estimate.sizes, 0).tolist()),
        None if estimate.trusted_until == motion.t else estimate.trusted_until,
    )


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
