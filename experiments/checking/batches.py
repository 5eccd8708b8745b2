"""Checking many runs at little cost: a sample first, and all of them for whatever it shows."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Flag, auto

import numpy as np
from numpy.typing import NDArray

from ...core.errors import ScenarioError
from ...core.motion import Batch, Floats, Ints
from ...core.scenario import Scenario
from ...solvers.batch import solve_many
from ...solvers.registry import EVENT
from ...solvers.runtime.outcomes import FAILED, INVALID
from ...storage.estimate import TRUSTED, allowed
from .difference import GOLDEN, Solution
from .records import may_run_out, run_out
from .second import Problem, compiled, recut, refined
from .single import audited, cure
from .sizes import SIX_DIGITS, sizes_of

MAX_SAMPLE = 64

SHARE = 0.03
"""Of a batch's work, what its sample may take."""

RUNS = 4
"""The work of checking a row, in runs: it is solved again, solved more finely, and audited."""

OVERHEAD = {True: 12_000, False: 50}
"""Beside that, a check costs about so many steps: of `event`, and of the others."""

LEAST = 4000
"""Steps times states of one row that even a small batch checks: enough for chaos to show."""

Columns = Mapping[str, Floats]


class Checks(Flag):
    """What every run of a batch is checked for."""

    NONE = 0
    ERROR = auto()
    CURVES = auto()
    AUDIT = auto()


_NAMES = {
    Checks.AUDIT: "the audit",
    Checks.ERROR: "the error",
    Checks.CURVES: "curves that run out",
}


@dataclass(frozen=True)
class Sample:
    """How many rows were checked, and the checks that all rows need since one of those failed.

    `until` is the time at which the check ended, if that was before the end of the row.
    """

    rows: int = 0
    needed: Checks = Checks.NONE
    until: float | None = None

    def statement(self, count: int) -> str:
        """For the result of a batch of `count` rows."""
        if self.needed == ~Checks.NONE or (self.rows == count and self.until is None):
            return "all runs"
        if self.rows:
            extent = "" if self.until is None else f", up to t = {self.until:.3g}"
            parts = [f"{self.rows} of {count:,} runs{extent}"]
        else:
            parts = [] if self.needed else ["no run"]
        return "; ".join([*parts, *(f"all runs for {_NAMES[check]}" for check in self.needed)])


def sample_of(scenario: Scenario, count: int, pick: Callable[[Ints], Columns]) -> Sample:
    """Check as much as `SHARE` of the work pays for. `pick` gives the values of some of the rows.

    Work is counted and not timed, so that the same batch always has the same sample.
    """
    if scenario.settings.check is not None:
        return Sample(needed=~Checks.NONE if scenario.settings.check else Checks.NONE)
    spread = (count * (GOLDEN * np.arange(1, MAX_SAMPLE + 1) % 1)).astype(np.int64)
    rows = np.array(list(dict.fromkeys(spread.tolist()))[:count], dtype=np.int64)
    values, sample, budget = pick(rows), Sample(), SHARE * count
    curves = may_run_out(scenario, values)
    if count == 1:  # any sample would cost more than the batch; `simulate` checks a single run
        return Sample(needed=Checks.CURVES if curves else Checks.NONE)
    for row in range(len(rows)):
        # A curve runs out late in a run, so the start of one would not show it.
        if not (found := _solved(scenario, values, row, 1 if curves else budget / RUNS)):
            continue
        problem, solution = found
        motion, is_cut = solution.motion, problem.scenario.t_end != scenario.t_end
        needed = sample.needed | _failed(problem, solution, is_cut)
        sample = Sample(sample.rows + 1, needed, motion.t if is_cut else None)
        work = 1 + motion.steps + len(motion.log.time)
        budget -= (cost := RUNS + OVERHEAD[solution.settings.solver == EVENT] / work)
        if budget < cost:
            break
    return sample


def _failed(problem: Problem, solution: Solution, is_cut: bool) -> Checks:
    """The checks that a row fails, or will fail if its error goes on growing after the cut."""
    difference, share = problem.difference(solution), TRUSTED
    if is_cut and solution.settings.rtol:
        share = min(share, solution.settings.rtol**0.5)  # it has lost half of its digits
    elif is_cut:
        share = SIX_DIGITS
    failed = Checks.ERROR if len(difference.first_beyond(share)) else Checks.NONE
    if audited(problem, solution, difference).solution.failure:
        failed |= Checks.AUDIT
    return failed | (Checks.CURVES if run_out(problem.scenario, solution.motion) else Checks.NONE)


def checked_batch(
    scenario: Scenario, values: Columns, batch: Batch, checks: Checks, workers: int = 1
) -> Batch:
    """The batch with what the `checks` find of each run. One that fails its audit has failed."""
    if not checks:
        return batch
    found: dict[int, list[str]] = {}
    broken = np.zeros(len(batch.t), dtype=bool)
    solved = ~np.isin(batch.status, (FAILED, INVALID))
    if checks & (Checks.AUDIT | Checks.CURVES):
        for row in np.flatnonzero(solved).tolist():
            if again := _solved(scenario, values, row):
                problem, solution = again
                found[row] = run_out(problem.scenario, solution.motion)
                if checks & Checks.AUDIT and (failure := audited(*again).solution.failure):
                    found[row].append(failure.removeprefix(f"{scenario.name}: "))
                    broken[row] = True
    if checks & Checks.ERROR:
        sentence = (
            f"the end of the run is not to be trusted: its error is beyond {TRUSTED:.1%} of a "
            f"state's size. {cure(scenario.settings)}"
        )
        for row in np.flatnonzero(solved & _untrusted(scenario, values, batch, workers)).tolist():
            found.setdefault(row, []).append(sentence)
    warning, final = batch.warning.copy(), batch.final.copy()
    for row, sentences in found.items():
        warning[row] = "\n".join([*warning[row].splitlines(), *sentences])
    final[broken] = np.nan
    status = np.where(broken, FAILED, batch.status)
    return replace(batch, warning=warning, status=status, final=final)


def _solved(
    scenario: Scenario, values: Columns, row: int, share: float = 1
) -> tuple[Problem, Solution] | None:
    """One run of a batch by itself, or a `share` of it but no less than `LEAST`, if it has one."""
    with suppress(ScenarioError):
        scenario = scenario.with_values({k: float(v[row]) for k, v in values.items()})
        problem, settings = Problem(scenario), scenario.settings
        steps = settings.max_steps
        if share < 1:
            steps = min(steps, 2 + LEAST // len(scenario.bodies[0].kind.states))
        solution = problem.solved(replace(settings, max_steps=steps))
        if solution.failure and steps < settings.max_steps:
            span = 0 if scenario.t_end is None else scenario.t_end - scenario.t_start
            # Where the steps ran out there may be an event, so end a little before.
            length = max(share * span, (1 - TRUSTED * GOLDEN) * solution.motion.duration, key=abs)
            problem = Problem(replace(scenario, t_end=scenario.t_start + length))
            solution = problem.solved(settings)
        if not solution.failure:
            return problem, solution
    return None


def _untrusted(
    scenario: Scenario, values: Columns, batch: Batch, workers: int
) -> NDArray[np.bool_]:
    """Which runs end far from where a second batch does, beside the size of the states' ends."""
    settings = scenario.settings
    finer = compiled(settings)
    if settings.solver == EVENT:
        events = batch.event_count.mean() / len(scenario.bodies)
        finer = recut(refined(settings), np.abs(batch.t - scenario.t_start).mean(), events)
    own, other = batch.final[:, 0], solve_many(scenario, values, finer, workers=workers).final[:, 0]
    errors = np.abs(own - other)
    sizes = sizes_of(scenario, batch.layout, other, errors)
    return np.asarray((errors > allowed(sizes, TRUSTED)).any(axis=1))
