"""Checking many runs at little cost: a sample first, and all of them for whatever it shows."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Flag, auto

import numpy as np

from ...core.errors import ScenarioError
from ...core.motion import Batch, Floats, Ints
from ...core.scenario import Scenario
from ...core.settings import Settings
from ...solvers.batch import solve_many
from ...solvers.registry import EVENT, resolve
from ...solvers.runtime.outcomes import FAILED, INVALID
from ...storage.estimate import ROUNDING, TRUSTED, omissions
from .difference import GOLDEN, Solution
from .held import held_noise
from .instability import is_examined
from .maps import nudged
from .records import may_run_out, run_out
from .second import Problem, compiled, recut, refined
from .single import UNSTABLE, audited, cure, is_most_exact
from .sizes import SIX_DIGITS, shared, starts_of

MAX_SAMPLE = 64

SEARCHED = 4096
"""The edges of the ranges are looked for among so many rows."""

FEW_ROWS = 8
"""Even a small batch compares up to so many rows, if that costs less than one audit."""

SHARE = 0.03
"""Of a batch's work, what its sample may take."""

RUNS = 4
"""The work of checking a row, in runs: it is solved again, and audited or solved more finely."""

OVERHEAD = {True: 12_000, False: 50}
"""Beside that, an audit costs about so many steps: of `event`, and of the others."""

LEAST = 4000
"""Steps times states of one row that even a small batch checks: enough for chaos to show."""

Columns = Mapping[str, Floats]


class Checks(Flag):
    """What every run of a batch is checked for."""

    NONE = 0
    ERROR = auto()
    CURVES = auto()
    AUDIT = auto()
    INSTABILITY = auto()


_NAMES = {
    Checks.AUDIT: "the audit",
    Checks.ERROR: "the error",
    Checks.CURVES: "curves that run out",
    Checks.INSTABILITY: "unstable states",
}


@dataclass(frozen=True)
class Sample:
    """How many rows were solved twice and how many audited, and the checks that all rows need.

    `until` is the time at which the checks ended, if that was before the end of the rows.
    `unchecked` is what the audit left out of the first row that it was given.
    """

    compared: int = 0
    audited: int = 0
    needed: Checks = Checks.NONE
    until: float | None = None
    unchecked: tuple[str, ...] = ()

    def statement(self, count: int) -> str:
        """For the result of a batch of `count` rows."""
        if self.needed == ~Checks.NONE:
            return "all runs"
        extent = "" if self.until is None else f", up to t = {self.until:.3g}"
        sampled = {Checks.ERROR: self.compared, Checks.AUDIT: self.audited}
        parts = [f"all runs for {_NAMES[check]}" for check in self.needed]
        parts += [
            f"{rows:,} of {count:,} runs for {_NAMES[check]}{extent}"
            for check, rows in sampled.items()
            if rows and check not in self.needed
        ]
        return ". ".join(["; ".join(parts) or "no run", *omissions(self.unchecked)])


def sample_of(scenario: Scenario, count: int, pick: Callable[[Ints], Columns]) -> Sample:
    """Check as much as `SHARE` of the work pays for. `pick` gives the values of some of the rows.

    Work is counted and not timed, so that the same batch always has the same sample.
    """
    if scenario.settings.check is not None:
        return Sample(needed=~Checks.NONE if scenario.settings.check else Checks.NONE)
    if not count:
        return Sample()
    (candidates, values), budget = _candidates(count, pick), SHARE * count
    curves = may_run_out(scenario, values)
    needed, done, end, overhead = Checks.NONE, 0, scenario.t_end, 0.0
    unchecked: tuple[str, ...] = ()
    for row in range(candidates):
        # A curve runs out late in a run, so the start of one would not show it.
        if not (found := _solved(scenario, values, row, 1 if curves else budget / RUNS)):
            continue
        problem, solution = found
        audit = audited(problem, solution)
        unchecked = unchecked if done else audit.unchecked
        if audit.solution.failure:
            needed |= Checks.AUDIT
        if run_out(problem.scenario, solution.motion):
            needed |= Checks.CURVES
        work = 1 + solution.motion.steps + len(solution.motion.log.time)
        overhead = OVERHEAD[solution.settings.solver == EVENT] / work
        done, end = done + 1, problem.scenario.t_end
        if (done + 1) * (RUNS + overhead) > budget:
            break
    # Rows that are solved together have no overhead each, so more of them can be compared.
    number = max(2, min(int(overhead / 2), FEW_ROWS), int(budget / RUNS / 2))
    chosen = _outermost_first(values, candidates)[:number]
    if _loses_digits(scenario, {name: own[chosen] for name, own in values.items()}, end):
        needed |= Checks.ERROR
    shortened = replace(scenario, t_end=end)
    if any(_unseen(shortened, values, row)[0] > SIX_DIGITS for row in chosen[: done + 1].tolist()):
        needed |= Checks.INSTABILITY
    return Sample(len(chosen), done, needed, None if end == scenario.t_end else end, unchecked)


def _candidates(count: int, pick: Callable[[Ints], Columns]) -> tuple[int, Columns]:
    """The number and the values of rows that are spread evenly, or have a column's extremes."""
    spread = (count * (GOLDEN * np.arange(1, SEARCHED + 1) % 1)).astype(np.int64)
    searched = np.arange(count) if count <= SEARCHED else np.union1d(spread, [0, count - 1])
    values = pick(searched)
    even = np.searchsorted(searched, [*spread[:MAX_SAMPLE], 0, count - 1])
    extremes = [int(row) for own in values.values() for row in (own.argmin(), own.argmax())]
    rows = list(dict.fromkeys(even.tolist() + extremes[:MAX_SAMPLE]))
    return len(rows), {name: own[rows] for name, own in values.items()}


def _outermost_first(values: Columns, count: int) -> Ints:
    """Rows in the order that covers the ranges soonest, each the furthest from those before.

    The first is the furthest from the middle, since motion changes its kind towards the edges.
    """
    table = np.reshape([*values.values()], (-1, count)).T
    table = (table - table.mean(axis=0)) / np.maximum(np.ptp(table, axis=0), np.finfo(float).tiny)
    apart = np.linalg.norm(table[:, None] - table, axis=2) - np.eye(count)
    order = [int(np.linalg.norm(table, axis=1).argmax())]
    nearest = apart[order[0]]
    while len(order) < count:
        order.append(int(nearest.argmax()))
        nearest = np.minimum(nearest, apart[order[-1]])
    return np.array(order)


def _loses_digits(scenario: Scenario, values: Columns, end: float | None) -> bool:
    """Whether any of these rows ends too far off, or will if its error grows on after `end`."""
    share, rtol = _promised(scenario.settings), scenario.settings.rtol
    if end != scenario.t_end:
        # It has lost a third of its digits.
        share = min(share, rtol ** (2 / 3) if rtol else SIX_DIGITS)
        scenario = replace(scenario, t_end=end)
    return bool((_errors(scenario, values, solve_many(scenario, values)) > share).any())


def _promised(settings: Settings) -> float:
    """The share of each state's size beyond which the error of a row is a warning."""
    return SIX_DIGITS if is_most_exact(settings) else TRUSTED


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
    errors, remedies = np.zeros(len(batch.t)), dict[int, str]()
    if checks & Checks.ERROR:
        errors = _errors(scenario, values, batch, workers)
    if checks & Checks.INSTABILITY:
        for row in np.flatnonzero(solved).tolist():
            unseen, remedy = _unseen(scenario, values, row)
            if not unseen <= errors[row]:
                errors[row], remedies[row] = unseen, remedy
    for row in np.flatnonzero(solved & (errors > _promised(scenario.settings))).tolist():
        remedy = remedies.get(row) or cure(scenario.settings)
        found.setdefault(row, []).append(
            f"the end of the run is not to be trusted: its error is beyond {TRUSTED:.1%} of a "
            f"state's size. {remedy}"
            if errors[row] > TRUSTED
            else f"only about {int(-np.log10(errors[row]))} digits of the end of the run are "
            f"right. {remedy}"
        )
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


def _errors(scenario: Scenario, values: Columns, batch: Batch, workers: int = 1) -> Floats:
    """How far each run ends from a second one, as a share of the states' sizes."""
    settings = scenario.settings
    finer = compiled(settings)
    if settings.solver == EVENT:
        events = batch.event_count.mean() / len(scenario.bodies)
        finer = recut(refined(settings), np.abs(batch.t - scenario.t_start).mean(), events)
    moved = {k: np.broadcast_to(x, batch.t.shape) for k, x in nudged(scenario, values).items()}
    own = batch.final[:, 0]
    other = solve_many(scenario, {**values, **moved}, finer, workers=workers).final[:, 0]
    errors = np.abs(own - other)
    sizes, layout = np.nan_to_num(np.abs(other)), batch.layout
    starts = np.zeros(sizes.shape)
    if len(scenario.bodies) == 1:
        starts += np.nan_to_num(np.abs(starts_of(scenario, values)))
    sizes = shared(np.maximum(sizes, starts), layout)
    errors -= ROUNDING * sizes.max(axis=1, keepdims=True) * (starts == 0)
    if (doubtful := errors > SIX_DIGITS * sizes).any():
        errors -= held_noise(scenario, values, batch.t[None], other[None], np.abs(other), doubtful)
    most = _promised(settings)
    if len(rows := np.flatnonzero((errors > SIX_DIGITS * sizes).any(axis=1))):
        # A state may start and end near zero, so that only the way between shows its size.
        end = scenario.t_start + GOLDEN * float(np.median(batch.t[rows] - scenario.t_start))
        if abs(end - scenario.t_start) > 0:
            chosen = {name: own[rows] for name, own in values.items()}
            between = solve_many(replace(scenario, t_end=end), chosen, workers=workers).final[:, 0]
            sizes[rows] = np.fmax(sizes[rows], shared(np.abs(between), layout))
    with np.errstate(all="ignore"):
        shares = np.asarray(np.fmax.reduce(errors / sizes, axis=1))
    # The smallest errors may still be those of states that are zero. A whole motion tells.
    rows, excess = np.flatnonzero(shares > most), np.where(errors > most * sizes, errors, 0)
    for row in rows[np.argsort(excess[rows].max(axis=1))].tolist():
        if not (share := _final_error(scenario, values, row)) <= most:
            break
        shares[row] = share
    return shares


def _final_error(scenario: Scenario, values: Columns, row: int) -> float:
    """The error at the end of a row, as a share of the sizes, judged like that of a single run."""
    if not (found := _solved(scenario, values, row)):
        return np.nan
    estimate = found[0].difference(found[1]).estimate
    errors = estimate.errors[-1]
    with np.errstate(all="ignore"):
        return float(np.where(errors == 0, 0, errors / estimate.sizes).max())


def _unseen(scenario: Scenario, values: Columns, row: int) -> tuple[float, str]:
    """The error at the end of a row that the end of no second solution would show, and its cure.

    Both have lost a deviation, see `Instability`, or have parted and by chance met again.
    """
    if not is_examined(scenario):
        return 0.0, ""
    settings = replace(resolve(compiled(scenario.settings)), samples=None)
    if not (found := _solved(replace(scenario, settings=settings), values, row)):
        return 0.0, ""
    difference = found[0].difference(found[1])
    if difference.meets_again and not difference.is_unseen(TRUSTED):
        return 1.0, cure(settings)
    return float(difference.unseen[-1]), UNSTABLE
