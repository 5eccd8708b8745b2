"""A second solution of a scenario, which errs differently from the first.

It is that of ``event``. For ``event`` itself, and where it fails or the model has 1,000 springs or
more, it is the same solver with other steps and tighter tolerances, or ``lsoda`` for a small stiff
problem.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from ...core.errors import ScenarioError, SolverError
from ...core.motion import Checkpoint, Motion
from ...core.scenario import Scenario
from ...core.settings import Settings
from ...solvers.kernel.constants import IMPLICIT_RTOL, ORDER
from ...solvers.registry import EVENT, EVENT_TOLERANCES, SMALLEST_RTOL, resolve
from ...solvers.solve import solve
from ...solvers.splitting.split import split_of
from ...storage.estimate import TRUSTED, Inherited
from .difference import GOLDEN, Difference, Solution
from .linearised import is_small
from .sizes import SIX_DIGITS
from .starts import moved_starts, rounded_otherwise

MANY_LINKS = 1000
"""From here on, a step of `event` costs more than the overhead of Python that it saves."""

FEW_STATES = 100
"""Up to here `lsoda`, whose matrices are dense, is much the quickest of SciPy's stiff methods."""

LEAST_STEPS = 2000
"""So many steps of `event` take no time that a user would notice."""

AMPLIFIED = SIX_DIGITS / 100
"""From here on a third solution is made, since two that only round may end close by chance."""

LAST_BITS, FEW_STEPS = 2 * float(np.finfo(float).eps), 1000
"""What a step of each of two solutions rounds away. The start or an event may add so many."""

FURTHER = 2
"""So many solutions follow the second where a small lone body amplifies rounding errors."""

WHOLE_NUMBERS = 10_000_000
"""Up to so many, 80 MB, the checks hold the whole of a motion that is kept only at samples."""


@dataclass(frozen=True)
class Problem:
    """A scenario, which may go on from the end of an earlier run."""

    scenario: Scenario
    start: Checkpoint | None = None
    inherited: Inherited = field(default_factory=Inherited)

    @property
    def is_large(self) -> bool:
        return len(self.scenario.links) >= MANY_LINKS

    def solved(self, settings: Settings) -> Solution:
        try:
            return Solution(solve(self.scenario, settings, start=self.start), resolve(settings))
        except SolverError as error:
            return Solution(error.run, resolve(settings), str(error))

    def whole(self, kept: Solution) -> Solution | None:
        """For the checks, all of a motion that was kept only at samples, if it fits in memory."""
        motion, settings = kept.motion, kept.settings
        if motion.samples is None or kept.failure or settings.check is False:
            return None
        # A step of `event` is that of one body. The others advance all, with few coefficients.
        rows = (ORDER + 1) / len(self.scenario.bodies) if settings.solver == EVENT else ORDER / 2
        if motion.steps * rows * len(motion.layout.keys) > WHOLE_NUMBERS:
            return None
        whole = self.solved(replace(settings, samples=None))
        return None if whole.failure else whole

    def difference(self, first: Solution) -> Difference:
        """From `event`, which is quicker and more exact than the others; else from itself, refined.

        `event` may fail where `first` did not: on stiffness, on a paradox that `moreau` steps
        through, or on a singularity that a fixed step has jumped, which shows before it is reached.
        """
        earlier, scenario = self.inherited, self.scenario
        starts = {name: float(x) for name, x in moved_starts(scenario, {}).items()}
        if any(earlier.offsets) or earlier.delay:
            # A start that contacts or limits refuse is left out. `inheriting` keeps its error.
            with suppress(ScenarioError):
                found = self._from(first, starts | self._offset_starts(), earlier.delay)
                if not found.second.failure or found.grows_too_large:
                    return found
        elif is_most_exact(first.settings) and (moved := rounded_otherwise(scenario, first.motion)):
            # A start on a threshold, such as a guard, is meant to be exactly there.
            # One that makes the solver crawl is given up early, too.
            brief = replace(first.settings, max_steps=max(first.motion.steps, 1))
            with suppress(ScenarioError):
                found = self._from(replace(first, settings=brief), moved | starts)
                if not (found.second.failure or found.parts_at_once):
                    return found
        return self._from(first, starts)

    def _offset_starts(self) -> dict[str, float]:
        """Where the second solution of the earlier run has ended."""
        scenario = self.scenario
        offsets = zip(scenario.state_keys, self.inherited.offsets, strict=True)
        return {key: scenario.values[key] + offset for key, offset in offsets if offset}

    def _from(self, first: Solution, starts: Mapping[str, float], delay: float = 0.0) -> Difference:
        """The `difference` from a solution with these `starts`, which begins `delay` later."""
        motion, settings, beside = first.motion, first.settings, self.scenario
        if starts or delay:
            beside = replace(beside.with_values(starts), t_start=beside.t_start + delay)
        twin = Problem(beside, self.start)

        def against(second: Settings, factor: float = 1.0) -> Difference:
            solution = twin.solved(second)
            if beside is not self.scenario:
                solution = replace(solution, scenario=beside)
            return self.compared(motion, solution, factor)

        if settings.solver != EVENT and not self.is_large:
            budget = LEAST_STEPS + 10 * motion.steps * len(self.scenario.bodies)
            found = against(replace(compiled(settings), max_steps=budget))
            if not found.second.failure:
                return twin.judged_by_event(found)
            if found.grows_too_large:
                return found
        finer = refined(settings)
        if settings.solver in ("radau", "bdf") and len(self.scenario.state_keys) <= FEW_STATES:
            budget = LEAST_STEPS + 4 * motion.steps
            found = against(replace(finer, solver="lsoda", max_steps=budget))
            if not (found.second.failure or found.grows_too_large):
                return found
        if settings.solver == EVENT:
            events = len(motion.log.time) / bodies_solved(self.scenario, settings)
            finer = recut(_within_growth(finer, self.scenario, motion), motion.duration, events)
        # Half the step leaves at most half the error, so the difference is at least half of it.
        found = against(finer, 2 if settings.step else 1)
        for _ in range(_further_solutions(found) if is_most_exact(settings) else 0):
            further = against(finer := cut_again(finer))
            if not further.second.failure and _is_worse(further, found):
                found = further
        return found

    def compared(self, motion: Motion, second: Solution, factor: float = 1.0) -> Difference:
        sizes = self.inherited.sizes
        return Difference(self.scenario, self.start, motion, second, factor, least_sizes=sizes)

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
        return replace(found, amplified=own.estimate) if own.grows_too_large else found


def _further_solutions(found: Difference) -> int:
    """How many more samples of the rounding error to take, since one may be small by chance.

    The largest of n is r times too small about once in r^n runs. A small lone body gets them as
    soon as its error is more than its steps can gather without growth.
    """
    if found.second.failure or not is_small(found.scenario):
        return int(AMPLIFIED < found.worst <= TRUSTED)
    gathered = LAST_BITS * max(found.motion.steps, FEW_STEPS * (1 + len(found.motion.log.time)))
    gathered += IMPLICIT_RTOL * found.motion.counts.get("jacobians", 0)
    return FURTHER if found.worst > min(gathered, AMPLIFIED) else 0


def _is_worse(further: Difference, found: Difference) -> bool:
    """Whether trust ends sooner, or else the error is larger beside the same sizes."""
    new, old = further.estimate, found.estimate
    if new.trusted_until != old.trusted_until:
        return (old.trusted_until - new.trusted_until) * found.scenario.sense > 0
    return bool((new.errors > found.worst * np.maximum(old.sizes, new.sizes)).any())


def is_most_exact(settings: Settings) -> bool:
    """Whether these resolved settings are those of `event` at its own tolerances, or tighter."""
    rtol, atol = EVENT_TOLERANCES
    return settings.solver == EVENT and (settings.rtol or 0) <= rtol and settings.atol == atol


def promised_share(settings: Settings) -> float:
    """The share of its size beyond which the error of a result is a warning."""
    return SIX_DIGITS if is_most_exact(settings) else TRUSTED


def compiled(settings: Settings) -> Settings:
    """`event` at its own tolerances, for the same run."""
    return replace(
        settings, solver=EVENT, rtol=None, atol=None, step=None, max_step=None, first_step=None
    )


def bodies_solved(scenario: Scenario, settings: Settings) -> int:
    """How many bodies share the events of a run: a long body is solved in parts."""
    split = split_of(scenario, settings)
    return len((split.scenario(scenario, settings) if split else scenario).bodies)


def recut(settings: Settings, duration: float, events: float) -> Settings:
    """Settings under which `event` cuts the longer flights of a body that has so many `events`.

    A polynomial is exact but for rounding, which differs only if it is cut at other times. Its
    guards may cut it more often than that, so a short first step puts it out of step with them.
    """
    limits = filter(None, (settings.max_step, abs(duration) / (max(4, events) + GOLDEN)))
    longest = min(limits, default=None)
    first = GOLDEN**9 * longest if longest and events else settings.first_step
    return replace(settings, max_step=longest, first_step=first)


def _within_growth(settings: Settings, scenario: Scenario, motion: Motion) -> Settings:
    """With shorter steps than those in which a tiny state of a small lone body grows in contact.

    There the rounding of the forces limits a step, and no tolerance does. Two solutions would take
    the same steps, and share an error that grows with the state. The steps at most double.
    """
    if not (motion.forces and is_small(scenario) and motion.samples is None):
        return settings
    pieces = motion.pieces
    columns = pieces.offset[:, None] + np.arange(len(motion.layout.keys))
    values = np.abs(pieces.coefficients[columns])
    before, after, later = values[:-1], values[1:], np.maximum.accumulate(values[::-1])[-2::-1]
    grows = ((before > 0) & (before < SIX_DIGITS * later) & (after > np.e * before)).any(axis=1)
    if not grows.any():
        return settings
    steps = np.abs(np.diff(pieces.start))
    longest = float(max(GOLDEN * steps[grows].max(), steps.mean()))
    return replace(settings, max_step=min(longest, settings.max_step or longest))


def cut_again(settings: Settings) -> Settings:
    """For a further solution, whose steps differ from those of one that is `recut`."""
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
