"""Which of several scenarios predicts best what it was not fitted to, and whether by chance."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from ...core.errors import SolverError
from ...core.motion import Floats
from .calibration import predicted_errors
from .intervals import quantile, repetition
from .task import Result
from .trial import Samples
from .weights import balanced, typical


def ranked(results: Sequence[Result]) -> tuple[list[int], xr.Dataset]:
    """The order of the results from the best on, and the group that says why.

    They are tested on the recordings that were held out, or without any, on stretches of time.
    """
    fits = [{o.name: o.fit for o in result.outcomes if o.fit} for result in results]
    held = {name for r in results for name, role in r.roles.items() if role == "held out"}
    tested = [n for n in fits[0] if all(n in own for own in fits) and (n in held or not held)]
    if not tested:
        raise SolverError("no recording that was left out can be simulated under every scenario.")
    # A column's noise is the least error that any scenario leaves in it.
    samples = {
        name: balanced(fit.trial.samples, np.fmin.reduce([typical(own[name]) for own in fits]))
        for name, fit in fits[0].items()
        if all(name in own for own in fits)
    }
    tests, used = [samples[name] for name in tested], [n for n in samples if n not in held]
    errors = [
        [own[name].errors for name in tested]
        if held
        else predicted_errors([own[name] for name in tested], result.shared)
        for own, result in zip(fits, results, strict=True)
    ]
    rms = np.nan_to_num([_rms(own, tests) for own in errors], nan=np.inf)
    fitted = [_rms([own[n].errors for n in used], [samples[n] for n in used]) for own in fits]
    order = np.argsort(rms, kind="stable").tolist()
    # Leaving out a short transient spoils any fit, some more by luck, so the whole must agree.
    whole = [[own[name].errors for name in tested] for own in fits]
    margins = np.min(
        [[_margin(e[order[0]], e[n], tests) for n in order] for e in (errors, whole)], 0
    )
    margins = np.maximum(margins, 0)
    unit = results[0].groups["shots"]["rms"].attrs
    results = [results[n] for n in order]
    shown = tests[0].states[:, 0] == tests[0].states[0, 0]
    variables = {
        "left_out": ("scenario", rms[order], unit),
        "fitted": ("scenario", [fitted[n] for n in order], unit),
        "unknowns": ("scenario", [len(r.shared) + len(r.problem.free) for r in results]),
        "margin": ("scenario", margins),
        "worse": ("scenario", margins > 1),
        "file": ("scenario", [_first_file(result) for result in results]),
        "time": ("sample", tests[0].times[shown]),
        "measured": ("sample", tests[0].measured[shown, 0]),
        "error": (("scenario", "sample"), [errors[n][0][shown, 0] for n in order]),
    }
    names = [result.problem.scenario.name for result in results]
    column = fits[0][tested[0]].trial.states[tests[0].states[0, 0]]
    attrs = {
        "test": "recordings" if held else "stretches",
        "recording": tested[0],
        "column": column,
    }
    group = xr.Dataset(variables, {"scenario": names}, attrs)
    return order, group.merge(_values(results, names), combine_attrs="override")


def _weighted(errors: Sequence[Floats], tests: Sequence[Samples]) -> list[Floats]:
    return [own * samples.weights[:, None] for own, samples in zip(errors, tests, strict=True)]


def _margin(best: Sequence[Floats], other: Sequence[Floats], tests: Sequence[Samples]) -> float:
    """By how much `other` has the larger sum of squares, over the most that chance would give.

    Were the errors of the best just noise, the excess would scatter by 2 sigma |d| for the
    difference d between the two predictions. Errors that repeat their predecessors count as fewer.
    """
    excess = variance = freedom = 0.0
    for mine, theirs, samples in zip(
        _weighted(best, tests), _weighted(other, tests), tests, strict=True
    ):
        repeats = repetition(mine, samples)
        excess += np.square(theirs).sum() - np.square(mine).sum()
        variance += 4 * np.square(mine).mean() * repeats * np.square(theirs - mine).sum()
        freedom += mine.size / repeats
    if np.isnan(excess) or not variance:
        return 0.0 if excess == 0 else np.inf
    return float(excess / np.sqrt(variance) / quantile(max(freedom, 2)))


def _rms(errors: Sequence[Floats], samples: Sequence[Samples]) -> float:
    squares = [np.square(own).sum() for own in _weighted(errors, samples)]
    return float(np.sqrt(sum(squares) / (sum(map(len, samples)) or np.nan)))


def _first_file(result: Result) -> str:
    return str(next(filter(None, result.groups["shots"]["scenario"].to_numpy()), ""))


def _values(results: Sequence[Result], names: Sequence[str]) -> xr.Dataset:
    """The calibrated and derived values side by side, with NaN where a scenario has none."""
    rows = [
        group[["value", "low", "high"]]
        .rename({dim: "parameter"})
        .to_dataframe()
        .assign(scenario=name)
        for result, name in zip(results, names, strict=True)
        for key, dim in (("calibration", "parameter"), ("derived", "expression"))
        if (group := result.groups.get(key)) is not None
    ]
    if not rows:
        return xr.Dataset()
    table = pd.concat(rows).set_index("scenario", append=True).swaplevel()
    table = table[~table.index.duplicated()]
    values: xr.Dataset = table.to_xarray()
    return values.reindex(scenario=names, parameter=list(table.index.unique("parameter")))
