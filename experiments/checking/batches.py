"""Checking many runs at little cost: a sample first, and all of them for whatever it shows."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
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
from .difference import GOLDEN
from .records import run_out
from .second import Problem, Solution, compiled, recut, refined
from .single import audited, cure
from .sizes import sizes_of

MAX_SAMPLE = 64

SHARE = 0.02
"""Of a batch's work, what its sample may take."""

OVERHEAD = {True: 12_000, False: 50}
"""Beside three solutions, a check costs about so many steps: of `event`, and of the others."""

Columns = Mapping[str, Floats]


class Checks(Flag):
    """What every run of a batch is checked for."""

    NONE = 0
    ERROR = auto()
    CURVES = auto()
    AUDIT = auto()


def needed_checks(scenario: Scenario, count: int, pick: Callable[[Ints], Columns]) -> Checks:
    """Those that some run of a sample fails. `pick` gives the values of some of `count` rows."""
    if scenario.settings.check is not None:
        return ~Checks.NONE if scenario.settings.check else Checks.NONE
    spread = (count * (GOLDEN * np.arange(1, MAX_SAMPLE + 1) % 1)).astype(np.int64)
    rows = np.array(list(dict.fromkeys(spread.tolist()))[:count], dtype=np.int64)
    values, needed, spent = pick(rows), Checks.NONE, 0.0
    for row in range(len(rows)):
        if not (found := _solved(scenario, values, row)):
            continue
        problem, solution = found
        motion, difference = solution.motion, problem.difference(solution)
        if audited(problem, solution).failure:
            needed |= Checks.AUDIT
        if difference.grows_too_large:
            needed |= Checks.ERROR
        if run_out(problem.scenario, motion):
            needed |= Checks.CURVES
        work = 1 + motion.steps + len(motion.log.time)
        spent += (cost := 4 + OVERHEAD[solution.settings.solver == EVENT] / work)
        if spent + cost > SHARE * count:
            break
    return needed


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
                if checks & Checks.AUDIT and (failure := audited(problem, solution).failure):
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


def _solved(scenario: Scenario, values: Columns, row: int) -> tuple[Problem, Solution] | None:
    """One run of a batch by itself, unless it has no result."""
    with suppress(ScenarioError):
        problem = Problem(scenario.with_values({k: float(v[row]) for k, v in values.items()}))
        if not (solution := problem.solved(scenario.settings)).failure:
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
