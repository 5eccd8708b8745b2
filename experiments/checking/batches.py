"""Checking all runs of a batch for whatever its sample has shown."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from enum import Flag, auto

import numpy as np

from ...core.errors import ScenarioError
from ...core.motion import Batch, Floats
from ...core.scenario import Scenario
from ...core.settings import Settings
from ...solvers.batch import solve_many
from ...solvers.registry import EVENT, resolve
from ...solvers.runtime.outcomes import FAILED, INVALID
from ...storage.estimate import ROUNDING, TRUSTED
from .caveats import beyond_the_model
from .difference import GOLDEN, Difference, Solution
from .held import held_noise
from .instability import is_examined
from .maps import nudged
from .second import AMPLIFIED, Problem, compiled, cut_again, is_most_exact, recut, refined
from .single import UNSTABLE, audited, cure, why_unchecked
from .sizes import SIX_DIGITS, shared, starts_of
from .starts import last_bits_moved

Columns = Mapping[str, Floats]


class Checks(Flag):
    """What every run of a batch is checked for."""

    NONE = 0
    ERROR = auto()
    CURVES = auto()
    AUDIT = auto()
    INSTABILITY = auto()
    MEASURES = auto()


def promised(settings: Settings) -> float:
    """The share of each state's size beyond which the error of a row is a warning."""
    return SIX_DIGITS if is_most_exact(settings) else TRUSTED


def checked_batch(
    scenario: Scenario,
    values: Columns,
    batch: Batch,
    checks: Checks,
    workers: int = 1,
    measured_from: float | None = None,
) -> Batch:
    """The batch with what the `checks` find of each run. One that fails its audit has failed.

    `measured_from` is the time from which measures read the runs, if any do.
    """
    if not checks:
        return batch
    found: dict[int, list[str]] = {}
    broken = np.zeros(len(batch.t), dtype=bool)
    solved = ~np.isin(batch.status, (FAILED, INVALID))
    if checks & (Checks.AUDIT | Checks.CURVES):
        for row in np.flatnonzero(solved).tolist():
            if again := solved_alone(scenario, values, row):
                problem, solution = again
                found[row] = beyond_the_model(problem.scenario, solution.motion, None)
                if checks & Checks.AUDIT and (failure := audited(*again).solution.failure):
                    found[row].append(failure.removeprefix(f"{scenario.name}: "))
                    broken[row] = True
    errors, remedies = np.zeros(len(batch.t)), dict[int, str]()
    if checks & Checks.ERROR:
        errors = final_errors(scenario, values, batch, workers)
    if checks & Checks.INSTABILITY:
        for row in np.flatnonzero(solved).tolist():
            unseen, remedy = unseen_error(difference := exact_difference(scenario, values, row))
            if difference and unseen <= SIX_DIGITS < (share := final_share(difference)):
                unseen, remedy = min(share, 1), cure(difference.second.settings)
            if not unseen <= errors[row]:
                errors[row], remedies[row] = unseen, remedy
    for row in np.flatnonzero(solved & (errors > promised(scenario.settings))).tolist():
        remedy = remedies.get(row) or cure(scenario.settings)
        found.setdefault(row, []).append(_doubt(errors[row], remedy, scenario.settings))
    if checks & Checks.MEASURES and measured_from is not None:
        for row in np.flatnonzero(solved & ~broken & ~(errors > TRUSTED)).tolist():
            again = solved_alone(scenario, values, row)
            if again and errs_on_the_way(*again, measured_from):
                found.setdefault(row, []).append(
                    "the measures of the run are not to be trusted: on the way, its error is "
                    f"beyond {TRUSTED:.1%} of a state's size. {cure(scenario.settings)}"
                )
    warning, final = batch.warning.copy(), batch.final.copy()
    for row, sentences in found.items():
        warning[row] = "\n".join([*warning[row].splitlines(), *sentences])
    final[broken] = np.nan
    status = np.where(broken, FAILED, batch.status)
    return replace(batch, warning=warning, status=status, final=final)


def _doubt(error: float, remedy: str, settings: Settings) -> str:
    """The sentence for a row with one of the `final_errors`."""
    if np.isinf(error):
        return (
            "the end of the run could not be checked, since a second, more exact solution fails. "
            f"{why_unchecked(settings)}"
        )
    if error > TRUSTED:
        return (
            f"the end of the run is not to be trusted: its error is beyond {TRUSTED:.1%} of a "
            f"state's size. {remedy}"
        )
    return f"only about {int(-np.log10(error))} digits of the end of the run are right. {remedy}"


def solved_alone(scenario: Scenario, values: Columns, row: int) -> tuple[Problem, Solution] | None:
    """One run of a batch by itself, unless it fails."""
    with suppress(ScenarioError):
        problem = Problem(scenario.with_values({k: float(v[row]) for k, v in values.items()}))
        if not (solution := problem.solved(scenario.settings)).failure:
            return problem, solution
    return None


def errs_on_the_way(problem: Problem, solution: Solution, since: float) -> bool:
    """Whether a row is wrong anywhere from this time on, which an end at rest would not show."""
    return problem.difference(solution).errs_after(since)


def final_errors(
    scenario: Scenario,
    values: Columns,
    batch: Batch,
    workers: int = 1,
    known: Sequence[Difference | None] | None = None,
) -> Floats:
    """How far each run ends from a second one, as a share of the sizes; infinity if that fails.

    Only a whole motion tells a small state from a rounding error. A sample gives those that it
    has as `known`, and pays for another only if the state has digits in some of its rows.
    """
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
    floor = ROUNDING * sizes.max(axis=1, keepdims=True) * (starts == 0)
    amplified = (errors > AMPLIFIED * sizes + floor).any(axis=1)
    amplified &= (errors <= TRUSTED * sizes + floor).all(axis=1)
    if is_most_exact(settings) and amplified.any():
        chosen = {name: column[amplified] for name, column in {**values, **moved}.items()}
        third = solve_many(scenario, chosen, cut_again(finer), workers=workers).final[:, 0]
        errors[amplified] = np.fmax(errors[amplified], np.abs(own[amplified] - third))
    hidden = np.where((errors > TRUSTED * sizes) & (errors <= floor), errors, 0)
    if hidden.any():
        elsewhere = (hidden.any(axis=0) & (errors < TRUSTED * sizes)).any()
        if known is None or (elsewhere and not known):
            known = [exact_difference(scenario, values, int(hidden.max(axis=1).argmax()))]
        for difference in filter(None, known):
            floor *= ~difference.with_digits()
    errors -= floor
    if (doubtful := errors > SIX_DIGITS * sizes).any():
        errors -= held_noise(scenario, values, batch.t[None], other[None], np.abs(other), doubtful)
    most = promised(settings)
    if len(rows := np.flatnonzero((errors > SIX_DIGITS * sizes).any(axis=1))):
        # A state may start and end near zero, so that only the way between shows its size.
        end = scenario.t_start + GOLDEN * float(np.median(batch.t[rows] - scenario.t_start))
        if abs(end - scenario.t_start) > 0:
            chosen = {name: own[rows] for name, own in values.items()}
            between, again = (
                solve_many(replace(scenario, t_end=end), chosen, each, workers=workers).final[:, 0]
                for each in (settings, finer)
            )
            # An error that has grown beyond the state must not become the measure of itself.
            between[~(np.abs(between - again) <= TRUSTED * np.abs(again))] = 0
            sizes[rows] = np.fmax(sizes[rows], shared(np.abs(between), layout))
    with np.errstate(all="ignore"):
        shares = np.asarray(np.fmax.reduce(errors / sizes, axis=1)).clip(max=1)
    # The smallest errors may still be those of states that are zero. A whole motion tells.
    rows, excess = np.flatnonzero(shares > most), np.where(errors > most * sizes, errors, 0)
    for row in rows[np.argsort(excess[rows].max(axis=1))].tolist():
        if not (share := _final_error(scenario, values, row)) <= most:
            break
        shares[row] = share
    for row in np.flatnonzero(np.isnan(other[:, 0]) & ~np.isnan(own[:, 0])).tolist():
        shares[row] = np.nan_to_num(_final_error(scenario, values, row), nan=np.inf)
    eventful = (shares <= most) & (batch.event_count > 0) & is_most_exact(settings)
    if eventful.any() and (beside := last_bits_moved(scenario, values)):
        rows, both = np.flatnonzero(eventful), {**values, **beside}
        chosen = {name: np.broadcast_to(x, batch.t.shape)[rows] for name, x in both.items()}
        third = solve_many(scenario, chosen, workers=workers).final[:, 0]
        parted = np.abs(own[rows] - third) > most * sizes[rows] + floor[rows]
        for row in rows[parted.any(axis=1)].tolist():
            shares[row] = np.fmax(shares[row], _final_error(scenario, values, row))
    return shares


def _final_error(scenario: Scenario, values: Columns, row: int) -> float:
    """The error at the end of a row, as a share of the sizes, judged like that of a single run."""
    found = solved_alone(scenario, values, row)
    return final_share(found[0].difference(found[1])) if found else np.nan


def final_share(difference: Difference) -> float:
    """The largest error at the end, as a share of its state's size."""
    estimate = difference.estimate
    errors = estimate.errors[-1]
    with np.errstate(all="ignore"):
        return float(np.where(errors == 0, 0, errors / estimate.sizes).max())


def exact_difference(scenario: Scenario, values: Columns, row: int) -> Difference | None:
    """Between two solutions of a row by `event`, if its model `is_examined` and the row runs."""
    if not is_examined(scenario):
        return None
    settings = replace(resolve(compiled(scenario.settings)), samples=None)
    found = solved_alone(replace(scenario, settings=settings), values, row)
    return found[0].difference(found[1]) if found else None


def unseen_error(difference: Difference | None) -> tuple[float, str]:
    """The error at the end of a row that the end of no second solution would show, and its cure.

    By its `exact_difference`, both have lost a deviation, see `Instability`, or have parted and by
    chance met again.
    """
    if difference is None:
        return 0.0, ""
    if difference.meets_again and not difference.is_unseen(TRUSTED):
        return 1.0, cure(difference.scenario.settings)
    return float(difference.unseen[-1]), UNSTABLE
