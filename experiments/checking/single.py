"""One run, checked: the choice of its solver, its error, its audit and its warnings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from ...audit import examine
from ...core.motion import Checkpoint, Motion
from ...core.scenario import Scenario
from ...core.settings import Settings
from ...solvers.registry import EVENT, TOLERANCES
from ...storage.estimate import TRUSTED, Estimate, Inherited
from ..outputs import Output
from .causes import blurs, clock_tick, late_change, steep_shift
from .caveats import beyond_the_model
from .difference import SAMPLES, Difference, Solution
from .faded import faded_events, is_noise
from .instability import UNDERFLOW
from .measured import doubtful_outputs
from .records import outputs_beyond
from .second import Problem, is_most_exact
from .sizes import SIX_DIGITS
from .starts import iterated

MANY_STEPS = 2000
"""`rk45` takes a few tenths of a second for so many, and is the default only up to here."""

STIFF_RTOL = 1e-10
"""For `lsoda`, where `event` gives up. Unlike `radau`, it keeps its tolerance between steps too."""

UNSTABLE = (
    "The motion depends on a deviation that is too small for doubles, as from a state that turns "
    "unstable. Solve for its logarithm, or add the disturbance that starts it."
)

BETWEEN_SAMPLES = (
    "lost deviations, events that die away, and errors and curves between the samples, since the "
    "whole motion is too large to hold"
)

INHERITED = "The error comes from the run that this one goes on from."

ROUNDED = "Rounding errors decide it, so no tolerance helps."

RECENTRE = "Measure the states from where they come to rest, or end the run sooner."

TOO_SMALL = "It is too small for doubles. Give it a smaller unit, or solve for its logarithm."


@dataclass(frozen=True)
class Checked:
    """A solution whose motion has all its warnings. A failed audit is its `failure`."""

    solution: Solution
    estimate: Estimate | None = None

    def kept_as(self, kept: Solution) -> "Checked":
        """These findings on a whole motion, for the same one `kept` only at samples."""
        whole = self.solution.motion
        motion = replace(kept.motion, status=whole.status, warnings=whole.warnings)
        return replace(self, solution=replace(kept, motion=motion, failure=self.solution.failure))


def checked_run(problem: Problem, settings: Settings) -> Checked:
    """Solve with the solver that is named, or else with the one that proves right."""
    if settings.solver is None and settings.events == "locate":
        return _by_default(problem, settings)
    first = problem.solved(settings)
    # A resumed run keeps `event` if the default has chosen it, and so must keep the promise.
    promised = bool(problem.inherited.sizes) and is_most_exact(first.settings)
    return checked(problem, first, promised=promised)


def checked(
    problem: Problem,
    first: Solution,
    known: Difference | None = None,
    *,
    promised: bool = False,
    outputs: Sequence[Output] = (),
    after: float | None = None,
) -> Checked:
    """`first`, held to the model's laws and to a second solution, unless its settings say not to.

    Parameters
    ----------
    known
        The difference from a second solution, if there is one already.
    promised
        Warn also of an error that leaves fewer than six digits.
    outputs, after
        Warn also of these, if they are less exact than the states. Measures begin at `after`.
    """
    if not known and (whole := problem.whole(first)):
        found = checked(problem, whole, promised=promised, outputs=outputs, after=after)
        return found.kept_as(first)
    warnings = beyond_the_model(problem.scenario, first.motion, problem.start)
    warnings += outputs_beyond(outputs, after, problem.scenario, first.motion)
    estimate, earlier = None, problem.inherited
    if first.failure and first.settings.check is not False:
        first = replace(first, failure=_with_cause(problem.scenario.name, first))
    if first.settings.check is not False and not first.failure:
        difference = known or problem.difference(first)
        first, unchecked = audited(problem, first, difference)
        if first.motion.samples is not None:
            unchecked += (BETWEEN_SAMPLES,)
        if not first.failure:
            estimate = inheriting(replace(difference.estimate, unchecked=unchecked), earlier)
            if earlier.trusted_until is None:
                warnings += doubts(difference, first.settings, promised=promised)
                warnings += doubtful_outputs(outputs, after, difference, first.settings)
    if warnings or earlier.warnings:
        every = dict.fromkeys([*earlier.warnings, *first.motion.warnings, *warnings])
        first = replace(first, motion=replace(first.motion, warnings=tuple(every)))
    return Checked(first, estimate)


def _with_cause(name: str, failed: Solution) -> str:
    """The failure, led by an underflow from which a state has grown beyond all earlier values."""
    motion = failed.motion
    if motion.samples is not None or not len(motion.pieces.start):
        return failed.failure
    times = np.linspace(motion.t_start, motion.t, SAMPLES)
    with np.errstate(all="ignore"):
        sizes = np.abs(motion.vectors(times)[:, 0])
    peaks = np.fmax.accumulate(sizes)
    regrown = (sizes > 0) & (sizes < UNDERFLOW) & (peaks > UNDERFLOW) & (sizes[-1] > peaks)
    if not regrown.any():
        return failed.failure
    row, state = np.argwhere(regrown)[0]
    return (
        f"{name}: {motion.layout.keys[state]} underflows near {_clock(times[row], motion)}, and "
        f"grows again without a right digit. {UNSTABLE} The run then fails: "
        f"{failed.failure.removeprefix(f'{name}: ')}"
    )


def inheriting(estimate: Estimate, earlier: Inherited) -> Estimate:
    """The estimate of a run, with the errors and the lost trust of those that it goes on from."""
    if earlier.unchecked:
        unchecked = dict.fromkeys([*earlier.unchecked, *estimate.unchecked])
        estimate = replace(estimate, unchecked=tuple(unchecked))
    offsets, errors = np.array(earlier.offsets, dtype=float), estimate.errors
    if earlier.trusted_until is not None:
        estimate = replace(estimate, trusted_until=earlier.trusted_until)
    if np.isnan(offsets).any():
        return replace(estimate, errors=np.full(errors.shape, np.nan), offsets=offsets)
    if earlier.trusted_until is not None and offsets.any():
        # Without a right digit to start from, it is chance if the two solutions come closer.
        errors = np.maximum(errors, np.abs(offsets))
        return replace(estimate, errors=errors, offsets=np.copysign(errors[-1], offsets))
    if offsets.any() and errors[0].max() < np.abs(offsets).max() / 2:
        # The second solution could not start so far off.
        errors = errors + np.abs(offsets)
        return replace(estimate, errors=errors, offsets=np.copysign(errors[-1], offsets))
    return estimate


def own_warnings(
    scenario: Scenario,
    start: Checkpoint | None = None,
    outputs: Sequence[Output] = (),
    after: float | None = None,
) -> str:
    """For a study that rests on one motion: what its checked run warns or fails of, a line each.

    The run goes on from `start`, if given, and is by `event` unless a solver is named.
    """
    problem, settings = Problem(scenario, start), scenario.settings
    settings = replace(settings, solver=settings.solver or EVENT)
    first = problem.solved(replace(settings, samples=None) if outputs else settings)
    exact = is_most_exact(first.settings)
    solution = checked(problem, first, promised=exact, outputs=outputs, after=after).solution
    failure = solution.failure.removeprefix(f"{scenario.name}: ")
    return "\n".join(filter(None, [*solution.motion.warnings, failure]))


class Audited(NamedTuple):
    """A solution, which is a failure if it breaks a law, and what the audit could not check."""

    solution: Solution
    unchecked: tuple[str, ...]


def audited(problem: Problem, solution: Solution, known: Difference | None = None) -> Audited:
    """Hold a solution to the laws of its model. `known` is its difference from a second one."""
    scenario = problem.scenario
    settings = solution.settings
    if settings.solver != EVENT and settings.rtol and not settings.atol:
        settings = replace(settings, atol=TOLERANCES[1])  # the loosest that followed a state
    if settings.solver == "radau" and settings.rtol:
        # Under stiffness only the ends of its steps keep the tolerance. The estimate sees the rest.
        settings = replace(settings, rtol=settings.rtol**0.5)
    # Lost digits are put down to the motion only once no step is found to be at fault.
    lost = bool(known and is_most_exact(settings) and len(known.first_beyond(SIX_DIGITS)))
    found = examine(scenario, solution.motion, settings, start=problem.start, thorough=lost)
    if found.violations and not _is_near_a_lawful_motion(problem, solution, known):
        failure = (
            f"{scenario.name}: the run fails its audit: {found.violations[0]} Try another solver "
            "or tighter tolerances; solver.check = false keeps the run as it is."
        )
        solution = Solution(replace(solution.motion, status="failed"), solution.settings, failure)
    return Audited(solution, tuple(found.unchecked))


def _is_near_a_lawful_motion(
    problem: Problem, solution: Solution, known: Difference | None
) -> bool:
    """A classical solver only estimates its error, and now and then a step far exceeds it."""
    if solution.settings.solver == EVENT or problem.is_large:
        return False
    difference = known or problem.difference(solution)
    exact = difference.second
    twin = Problem(exact.scenario or problem.scenario, problem.start)
    if exact.settings.solver != EVENT or audited(twin, exact).solution.failure:
        return False
    return difference.events.agree(TRUSTED) and not doubts(difference, solution.settings)


def doubts(difference: Difference, settings: Settings, *, promised: bool = False) -> list[str]:
    """Sentences on an event that may not happen, and on an error that is too large."""
    motion, estimate, exact = difference.motion, difference.estimate, is_most_exact(settings)
    in_doubt = (event for event in difference.doubtful_events() if not is_noise(difference, *event))
    found = [
        f"whether {name} happens near {_clock(time, motion)} is within the error of the run: a "
        f"second solution does not agree on it. {ROUNDED if exact else cure(settings)}"
        for name, time in islice(in_doubt, 1)
        if not any(f"whether {name} happens" in warning for warning in motion.warnings)
    ]
    found = found or [
        f"whether {name} happens {'' if time == motion.t_start else 'again '}after "
        f"{_clock(time, motion)} is within the error of the run, "
        f"since its guard's swing has died away. {RECENTRE if exact else cure(settings)}"
        for name, time in faded_events(difference)[:1]
        if not any(f"whether {name} happens" in warning for warning in motion.warnings)
    ]
    until = _clock(estimate.trusted_until, motion)
    if name := difference.event_at_end():
        found.append(
            f"whether {name} happens just before or just after the end, {_clock(motion.t, motion)}"
            ", is within the error of the run, so the final state may be from either side. "
            "Move t_end."
        )
    elif difference.is_unseen(TRUSTED):
        found.append(f"the run is not to be trusted after {until}. {UNSTABLE}")
    elif difference.grows_too_large:
        key = motion.layout.keys[state := difference.first_beyond(TRUSTED)[0]]
        tiny = estimate.errors[:, state].max() < UNDERFLOW
        remedy = TOO_SMALL if tiny else _cure_of(difference, settings, TRUSTED)
        found.append(
            f"the run is not to be trusted after {until}, where the error of {key} grows beyond "
            f"{TRUSTED:.1%} of its size. {remedy}"
        )
    elif estimate.trusted_until != motion.t:
        found.append(
            f"the run could not be checked after {until}, since a second, more exact solution "
            f"fails there. {why_unchecked(settings, difference.second.failure)}"
        )
    elif promised and (change := late_change(difference)):
        state, time, delay = change
        found.append(
            f"the steep change of {motion.layout.keys[state]} near {_clock(time, motion)} comes "
            f"about {delay:.0e} early or late, so few digits are right within such changes. "
            f"At the end, about {_final_digits(estimate)} are."
        )
    elif promised and len(wrong := difference.first_beyond(SIX_DIGITS)):
        worst = estimate.errors[:, wrong[0]].argmax()
        digits = int(-np.log10(estimate.errors[worst, wrong[0]] / estimate.sizes[wrong[0]]))
        key, when = motion.layout.keys[wrong[0]], _clock(estimate.times[worst], motion)
        unseen = difference.is_unseen(SIX_DIGITS)
        remedy = UNSTABLE if unseen else _cure_of(difference, settings, SIX_DIGITS)
        found.append(f"only about {digits} digits of {key} are right near {when}. {remedy}")
    return found


def _final_digits(estimate: Estimate) -> int:
    """How many digits of every state are right at the end."""
    known = estimate.sizes > 0
    shares = estimate.errors[-1, known] / estimate.sizes[known]
    return int(-np.log10(shares.max(initial=np.finfo(float).eps)))


def _cure_of(difference: Difference, settings: Settings, share: float) -> str:
    """For the first error beyond this share of a state's size."""
    if tick := clock_tick(difference, share):
        return f"So far from t = 0, times are rounded to {tick:.0e}. Count time from the start."
    if not is_most_exact(settings):
        return cure(settings)
    if difference.least_sizes and difference.parts_at_once:
        return INHERITED
    second = difference.second
    run = second.scenario or difference.scenario, second.motion, second.settings, difference.start
    if not second.failure and examine(*run, thorough=True).violations:
        return "The fault may be that of the second solution, which fails its audit."
    if shift := steep_shift(difference, share):
        return (
            f"There it changes steeply, and does so about {shift:.0e} early or late. "
            "No tolerance helps."
        )
    return cure(settings)


def _clock(time: float, motion: Motion) -> str:
    """A time, with more digits if the run is short beside it."""
    return f"t = {time:.{6 + int(np.log10(max(abs(time / (motion.duration or 1)), 1)))}g}"


def why_unchecked(settings: Settings, failure: str = "") -> str:
    """For a run whose second solution has failed, with the reason if that is at hand."""
    if reason := failure.partition(": at t = ")[2].partition(", ")[2]:
        return f"It says: {reason.splitlines()[0]}"
    if settings.solver == EVENT:
        return "A single run may say why."
    return "The solver event may say why."


def cure(settings: Settings) -> str:
    """What would make a run with these resolved settings more exact."""
    if settings.step:
        return "Shorten solver.step, or use the solver event."
    if settings.solver != EVENT:
        return "Lower rtol, set atol to 0, or use the solver event."
    if not is_most_exact(settings):
        return "Leave out rtol and atol."
    return "The motion amplifies rounding errors, as chaos does, so no tolerance helps."


def _by_default(problem: Problem, asked: Settings) -> Checked:
    """The run of `rk45` if it is short and right, and else that of `event`."""
    plain = asked.rtol is None and asked.atol is None
    fallback = replace(asked, solver=EVENT)
    exact = None
    if plain and not problem.is_large:
        exact = problem.solved(fallback)
    if exact is None or exact.failure or _steps(problem, exact) <= MANY_STEPS:
        budget = asked.max_steps if problem.is_large else min(asked.max_steps, MANY_STEPS)
        trial = problem.solved(replace(asked, max_steps=budget))
        trial = replace(trial, settings=replace(trial.settings, max_steps=asked.max_steps))
        if accepted := _if_right(problem, trial, exact):
            return accepted
    exact = exact or problem.solved(fallback)
    if "the problem is stiff," in exact.failure:
        exact = problem.solved(replace(asked, solver="lsoda", rtol=asked.rtol or STIFF_RTOL))
    return checked(problem, exact, promised=plain)


def _steps(problem: Problem, exact: Solution) -> float:
    """The fewest steps that `rk45` would take, judged by a run of `event`."""
    return exact.motion.steps / len(problem.scenario.bodies) + len(exact.motion.log.time) / 2


def _if_right(problem: Problem, trial: Solution, exact: Solution | None) -> Checked | None:
    """The checked `trial`, if it has six digits, or as many as a looser tolerance asks for."""
    if trial.failure or trial.motion.warnings != (exact or trial).motion.warnings:
        return None
    if trial.settings.check is False:
        return checked(problem, trial)
    usable = exact and not exact.failure
    whole_exact = problem.whole(exact) if exact else None
    if (whole_exact or not usable) and (whole := problem.whole(trial)):
        found = _if_right(problem, whole, whole_exact or exact)
        return found and found.kept_as(trial)
    if exact and usable and not (iterated(problem.scenario.model) or problem.inherited.offsets):
        difference = problem.judged_by_event(problem.compared(trial.motion, exact))
    else:
        difference = problem.difference(trial)
    share = SIX_DIGITS * max(1, (trial.settings.rtol or TOLERANCES[0]) / TOLERANCES[0])
    if len(difference.first_beyond(share)) or not difference.events.agree(share):
        return None
    if usable and blurs(difference, share):
        return None
    result = checked(problem, trial, difference)
    return None if result.solution.failure else result
