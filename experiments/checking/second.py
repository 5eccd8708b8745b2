"""A second solution of a scenario, which errs differently from the first.

It is that of ``event``. For ``event`` itself, and where it fails or the model has 1,000 springs or
more, it is the same solver with other steps and tighter tolerances, or ``lsoda`` for a small stiff
problem.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ...core.errors import SolverError
from ...core.motion import Checkpoint
from ...core.scenario import Scenario
from ...core.settings import Settings
from ...solvers.registry import EVENT, EVENT_TOLERANCES, SMALLEST_RTOL, resolve
from ...solvers.solve import solve
from ...storage.estimate import TRUSTED
from .difference import GOLDEN, Difference, Solution
from .maps import nudged
from .sizes import SIX_DIGITS

MANY_LINKS = 1000
"""From here on, a step of `event` costs more than the overhead of Python that it saves."""

FEW_STATES = 100
"""Up to here `lsoda`, whose matrices are dense, is much the quickest of SciPy's stiff methods."""

LEAST_STEPS = 2000
"""So many steps of `event` take no time that a user would notice."""

AMPLIFIED = SIX_DIGITS / 100
"""From here on a third solution is made, since two that only round may end close by chance."""


@dataclass(frozen=True)
class Problem:
    """A scenario, which may go on from the end of an earlier run."""

    scenario: Scenario
    start: Checkpoint | None = None

    @property
    def is_large(self) -> bool:
        return len(self.scenario.links) >= MANY_LINKS

    def solved(self, settings: Settings) -> Solution:
        try:
            return Solution(solve(self.scenario, settings, start=self.start), resolve(settings))
        except SolverError as error:
            return Solution(error.run, resolve(settings), str(error))

    def difference(self, first: Solution) -> Difference:
        """From `event`, which is quicker and more exact than the others; else from itself, refined.

        `event` may fail where `first` did not: on stiffness, on a paradox that `moreau` steps
        through, or on a singularity that a fixed step has jumped, which shows before it is reached.
        """
        motion, settings, twin = first.motion, first.settings, self
        if moved := {name: float(x) for name, x in nudged(self.scenario, {}).items()}:
            twin = replace(self, scenario=self.scenario.with_values(moved))
        if settings.solver != EVENT and not self.is_large:
            budget = LEAST_STEPS + 10 * motion.steps * len(self.scenario.bodies)
            exact = twin.solved(replace(compiled(settings), max_steps=budget))
            found = Difference(self.scenario, self.start, motion, exact)
            if not exact.failure:
                return twin.judged_by_event(found)
            if found.grows_too_large:
                return found
        finer = refined(settings)
        if settings.solver in ("radau", "bdf") and len(self.scenario.state_keys) <= FEW_STATES:
            budget = LEAST_STEPS + 4 * motion.steps
            quick = twin.solved(replace(finer, solver="lsoda", max_steps=budget))
            found = Difference(self.scenario, self.start, motion, quick)
            if not (quick.failure or found.grows_too_large):
                return found
        if settings.solver == EVENT:
            finer = recut(finer, motion.duration, len(motion.log.time) / len(self.scenario.bodies))
        # Half the step leaves at most half the error, so the difference is at least half of it.
        factor = 2 if settings.step else 1
        found = Difference(self.scenario, self.start, motion, twin.solved(finer), factor)
        if is_most_exact(settings) and AMPLIFIED < found.worst <= TRUSTED:
            third = replace(found, second=twin.solved(cut_again(finer)))
            return third if not third.second.failure and third.worst > found.worst else found
        return found

    def judged_by_event(self, found: Difference) -> Difference:
        """`found`, a difference from `event`, with the sizes that `event` has digits of.

        A coarse solver can lose a small state, which then looks like rounding. And a rounding
        error that has grown in both solutions looks like a large state.
        """
        if not ((excused := found.excused()).any() or found.grows_too_large):
            return found
        own = self.difference(found.second)
        if excused.any() and (resolved := excused & own.resolves()).any():
            found = replace(found, resolved=resolved)
        return replace(found, amplified=True) if own.grows_too_large else found


def is_most_exact(settings: Settings) -> bool:
    """Whether these resolved settings are those of `event` at its own tolerances, or tighter."""
    rtol, atol = EVENT_TOLERANCES
    return settings.solver == EVENT and (settings.rtol or 0) <= rtol and settings.atol == atol


def compiled(settings: Settings) -> Settings:
    """`event` at its own tolerances, for the same run."""
    return replace(
        settings, solver=EVENT, rtol=None, atol=None, step=None, max_step=None, first_step=None
    )


def recut(settings: Settings, duration: float, events: float) -> Settings:
    """Settings under which `event` cuts the longer flights of a body that has so many `events`.

    A polynomial is exact but for rounding, which differs only if it is cut at other times. Its
    guards may cut it more often than that, so a short first step puts it out of step with them.
    """
    limits = filter(None, (settings.max_step, abs(duration) / (max(4, events) + GOLDEN)))
    longest = min(limits, default=None)
    first = GOLDEN**9 * longest if longest and events else settings.first_step
    return replace(settings, max_step=longest, first_step=first)


def cut_again(settings: Settings) -> Settings:
    """For a third solution, whose steps differ from those of one that is `recut`."""
    longest = settings.max_step and GOLDEN * settings.max_step
    return replace(settings, max_step=longest, first_step=longest and GOLDEN**12 * longest)


def refined(settings: Settings) -> Settings:
    """Resolved settings with half the step or tighter tolerances, and budgets to match."""
    roomy = replace(
        settings,
        max_steps=min(10 * settings.max_steps + LEAST_STEPS, 10**12),
        max_events=min(2 * settings.max_events, 10**9),
    )
    if settings.step:
        return replace(roomy, step=settings.step / 2)
    assert settings.rtol
    if settings.solver == EVENT:
        rtol = max(settings.rtol / 1000, min(settings.rtol, EVENT_TOLERANCES[0]) / 8)
    elif settings.rtol > 10 * SMALLEST_RTOL:
        rtol = max(settings.rtol / 100, SMALLEST_RTOL)
    else:  # there is no tighter one, and a looser one errs on the safe side
        rtol = 4 * settings.rtol
    share, atol = rtol / settings.rtol, settings.atol
    if isinstance(atol, Mapping):
        return replace(roomy, rtol=rtol, atol={key: share * own for key, own in atol.items()})
    return replace(roomy, rtol=rtol, atol=atol and share * atol)
