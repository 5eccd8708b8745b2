"""The rows of a batch that are checked first, to learn what all of them need.

A study probes `FEW_ROWS` to their ends, since its result is kept. A batch probes as far as `SHARE`
of its work pays for. Further checks follow where that share allows, or where a probe has a doubt.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from ...core.errors import ScenarioError
from ...core.motion import Batch, Ints
from ...core.scenario import Scenario
from ...solvers.batch import solve_many
from ...storage.estimate import TRUSTED, omissions
from .batches import (
    Checks,
    Columns,
    errs_on_the_way,
    exact_difference,
    final_errors,
    final_share,
    promised,
    solved_alone,
    unseen_error,
)
from .caveats import beyond_the_model
from .difference import GOLDEN, Difference
from .instability import is_examined
from .probe import FEW_ROWS, Probe, Prober
from .records import may_run_out, run_out
from .second import is_most_exact
from .single import audited
from .sizes import SIX_DIGITS
from .window import Window
from .work import NUMPY_PASS, audit_work

SHARE = 0.03
"""Of a batch's work, what its sample may take."""

LEAST = 50_000
"""The work that the sample of any study may take, since its result is kept."""

ROW, SMALL_BATCH = 550, 20
"""The work of some hundreds of steps, which a batch may spend for each of its first rows."""

IN_DOUBT = 5 * NUMPY_PASS
"""After a doubt, the sample may take this beside as much as the batch."""

MAX_SAMPLE = 64

SEARCHED = 4096
"""The edges of the ranges are looked for among so many rows."""

_NAMES = {
    Checks.AUDIT: "the audit",
    Checks.ERROR: "the error",
    Checks.CURVES: "the limits of curves and contacts",
    Checks.INSTABILITY: "unstable states",
    Checks.MEASURES: "the error on the way",
}


@dataclass(frozen=True)
class Sample:
    """How many rows were solved twice and how many audited, and the checks that all rows need.

    `unchecked` is what the audit left out of the first row that it was given. `partly` has the
    windows of each further row that was compared only in those.
    """

    compared: int = 0
    audited: int = 0
    needed: Checks = Checks.NONE
    unchecked: tuple[str, ...] = ()
    partly: tuple[tuple[Window, ...], ...] = ()

    def statement(self, count: int) -> str:
        """For the result of a batch of `count` rows."""
        if self.needed == ~Checks.NONE:
            return "all runs"
        sampled = {Checks.ERROR: self.compared, Checks.AUDIT: self.audited}
        parts = [f"all runs for {_NAMES[check]}" for check in self.needed]
        parts += [
            f"{rows:,} of {count:,} runs for {_NAMES[check]}"
            for check, rows in sampled.items()
            if rows and check not in self.needed
        ]
        if Checks.ERROR not in self.needed:
            parts += [
                f"{rows:,} of {count:,} runs for the error, only from t = "
                + " and from ".join(f"{start:.6g} to {end:.6g}" for start, end in windows)
                for windows, rows in Counter(self.partly).items()
            ]
        if parts and not self.audited and Checks.AUDIT not in self.needed:
            parts.append("no run for the audit")
        return ". ".join(["; ".join(parts) or "no run", *omissions(self.unchecked)])


def sample_of(
    scenario: Scenario,
    count: int,
    pick: Callable[[Ints], Columns],
    batch: Batch | None = None,
    measured_from: float | None = None,
) -> Sample:
    """`pick` gives the values of some of the rows. `batch` has their results, if there are any.

    `measured_from` is the time from which measures read the rows, if any do.
    """
    if scenario.settings.check is not None:
        return Sample(needed=~Checks.NONE if scenario.settings.check else Checks.NONE)
    rows, values = _candidates(count, pick, batch)
    if not len(rows):
        return Sample()
    prober, curves = Prober(scenario, batch), may_run_out(scenario, values)
    least = ROW * min(count, SMALL_BATCH) if batch else LEAST
    if batch and not curves:
        share = SHARE * prober.work.at_least(count, int(batch.event_count.sum()))
        if prober.work.start > least + share:
            return Sample()
    settled, order = _by_suspicion(prober, rows, values)
    probes = _probed(prober, rows, values, order, count, least)
    if not probes:
        return Sample()
    # Where only rounding errs, an error that dies away again is left to `unseen_error`.
    measured_from = None if is_most_exact(scenario.settings) else measured_from
    budget = _budget([*probes.values()], count, least)
    sample = _further(scenario, values, probes, order, budget, measured_from)
    if batch and count <= FEW_ROWS and any(probe.doubtful for probe in probes.values()):
        sample = replace(sample, needed=sample.needed | Checks.ERROR)
    whole = {place for place, probe in probes.items() if not probe.windows}
    unstable = (_is_unstable(exact_difference(scenario, values, k)) for k in {*settled} - whole)
    if any(probe.unstable for probe in probes.values()) or any(unstable):
        sample = replace(sample, needed=sample.needed | Checks.INSTABILITY)
    if curves and any(_runs_out(scenario, values, k) for k in probes):
        sample = replace(sample, needed=sample.needed | Checks.CURVES)
    return sample


def _probed(
    prober: Prober, rows: Ints, values: Columns, order: Iterator[int], count: int, least: float
) -> dict[int, Probe]:
    """The probes of the first places in `order`. In a batch, each may take all that is left."""
    probes, runs, left = dict[int, Probe](), SHARE * count, least
    # Where only the ends are known, many rows are cheaper to compare together.
    together = prober.kept is None and count > SMALL_BATCH
    for place in order:
        with suppress(ScenarioError):
            own = {name: float(column[place]) for name, column in values.items()}
            limits = (runs, left) if prober.batch else ()
            probes[place] = probe = prober.probe(int(rows[place]), own, *limits)
            left = _budget([*probes.values()], count, least)
            runs = left / max(probe.run, 1)
            enough = prober.batch and (together or probe.windows or left < probe.spent)
            if enough or len(probes) == FEW_ROWS:
                break
    return probes


def _budget(probes: list[Probe], count: int, least: float) -> float:
    """The work that is left for further checks of a batch of `count` rows."""
    work = count * sum(probe.run for probe in probes) / len(probes)
    left = max(SHARE * work, least) - sum(probe.spent for probe in probes)
    return max(left, work + IN_DOUBT) if any(probe.doubtful for probe in probes) else left


def _further(
    scenario: Scenario,
    values: Columns,
    probes: dict[int, Probe],
    others: Iterator[int],
    budget: float,
    measured_from: float | None,
) -> Sample:
    """Spend up to half on audits, or what one takes, and the rest on the errors of more rows."""
    doubted = [place for place, probe in probes.items() if probe.doubtful]
    run = sum(probe.run for probe in probes.values()) / len(probes)
    compiled_run = sum(probe.compiled_run for probe in probes.values()) / len(probes)
    one = run + audit_work(scenario, compiled_run)
    one += is_examined(scenario) * (NUMPY_PASS + 2 * compiled_run)
    one += (measured := measured_from is not None) * (NUMPY_PASS + compiled_run)
    least = budget >= one or (measured and bool(doubted))
    audits = min(max(int(budget / one / 2), int(least)), MAX_SAMPLE)
    more = max(int((budget - audits * one - NUMPY_PASS) / (run + compiled_run)), 0)
    unprobed = list(islice(others, min(max(audits, more), 2 * MAX_SAMPLE)))
    places = list(dict.fromkeys([*doubted, *probes, *unprobed]))
    needed, unchecked = Checks.NONE, list[tuple[str, ...]]()
    for place in places[:audits]:
        if found := solved_alone(scenario, values, place):
            audit = audited(*found)
            unchecked.append(audit.unchecked)
            if audit.solution.failure:
                needed |= Checks.AUDIT
            if beyond_the_model(found[0].scenario, found[1].motion, None):
                needed |= Checks.CURVES
            if measured_from is not None and errs_on_the_way(*found, measured_from):
                needed |= Checks.MEASURES
    known = [exact_difference(scenario, values, k) for k in places[: max(audits, len(doubted))]]
    if any(map(_is_unstable, known)):
        needed |= Checks.INSTABILITY
    errors = np.zeros(0)
    if compared := doubted + unprobed[:more]:
        chosen = {name: own[compared] for name, own in values.items()}
        errors = final_errors(scenario, chosen, solve_many(scenario, chosen), known=known)
        if (errors > promised(scenario.settings)).any():
            needed |= Checks.ERROR
    if is_most_exact(scenario.settings):
        # Only a row by itself has a second solution that starts a rounding error away.
        alone = max((final_share(difference) for difference in known if difference), default=0)
        if any(np.nanmax(errors, initial=0) <= share < alone for share in (SIX_DIGITS, TRUSTED)):
            needed |= Checks.INSTABILITY
    partly = tuple(probe.windows for probe in probes.values() if probe.windows)
    whole = len({*probes, *compared}) - len(partly)
    return Sample(whole, len(unchecked), needed, (*unchecked, ())[0], partly)


def _is_unstable(difference: Difference | None) -> bool:
    return unseen_error(difference)[0] > SIX_DIGITS


def _runs_out(scenario: Scenario, values: Columns, place: int) -> bool:
    found = solved_alone(scenario, values, place)
    return bool(found and run_out(found[0].scenario, found[1].motion))


def _candidates(
    count: int, pick: Callable[[Ints], Columns], batch: Batch | None
) -> tuple[Ints, Columns]:
    """Rows that have not failed, and their values: spread evenly, or with a column's extremes."""
    rows = np.flatnonzero(~np.isnan(batch.final[:, 0, 0])) if batch else None
    count = count if rows is None else len(rows)
    searched = np.arange(min(count, SEARCHED))
    if count > SEARCHED:
        searched = np.union1d((count * (GOLDEN * searched % 1)).astype(np.int64), [count - 1])
    rows = searched if rows is None else rows[searched]
    values = pick(rows) if count else {}
    if len(rows) <= MAX_SAMPLE:
        return rows, values
    even = (len(rows) * (GOLDEN * np.arange(MAX_SAMPLE) % 1)).astype(np.int64).tolist()
    extremes = [int(place) for own in values.values() for place in (own.argmin(), own.argmax())]
    places = list(dict.fromkeys([*even, len(rows) - 1, *extremes[:MAX_SAMPLE]]))
    return rows[places], {name: own[places] for name, own in values.items()}


def _by_suspicion(prober: Prober, rows: Ints, values: Columns) -> tuple[list[int], Iterator[int]]:
    """The outermost row that has settled, if any has; and all rows, those that still move first."""
    order = _outermost_first(values, len(rows)) if len(rows) > 2 else iter(range(len(rows)))
    if prober.kept is None or prober.batch is None:
        return [], order
    states, places = prober.kept[rows], list(order)
    settled = prober.settles(states, prober.batch.event_count[rows])
    first = [place for place in places if settled[place]][:1]
    if len(places) > 1:
        places.sort(key=prober.rests(rows).__getitem__)
    return first, iter(places)


def _outermost_first(values: Columns, count: int) -> Iterator[int]:
    """Rows in the order that covers the ranges soonest, each the furthest from those before.

    The first is the furthest from the middle, since motion changes its kind towards the edges.
    """
    table = np.nan_to_num(np.reshape([*values.values()], (-1, count)))
    table /= np.abs(table).max(axis=1, keepdims=True) + np.finfo(float).tiny
    table -= table.mean(axis=1, keepdims=True)
    table /= np.maximum(np.ptp(table, axis=1, keepdims=True), np.finfo(float).eps)
    place, nearest = int((table**2).sum(axis=0).argmax()), np.full(count, np.inf)
    for _ in range(count - 1):
        yield place
        nearest = np.minimum(nearest, ((table - table[:, [place]]) ** 2).sum(axis=0))
        nearest[place] = -1
        place = int(nearest.argmax())
    yield place
