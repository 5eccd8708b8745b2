"""Figures and tables of a sweep."""

import json
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from ..core.group import as_typed, variable_name
from ..core.motion import Floats
from ..experiments.checking.sizes import SIX_DIGITS
from ..experiments.outputs import FAILURES
from ..experiments.sweeps.refinement import MAX_TOLD, ROUNDING, varies
from ..experiments.sweeps.summary import statuses
from ..storage.record import settings_of
from ..storage.study import arguments_of
from .finding import Finding, Number, percent
from .motion.take import in_words
from .sections import Section, digits_to_tell, explained, figure_sections, headed, listed
from .spans import about_spans
from .style import COLOURMAP, colour, label, subplots

MAX_POINTS = 20_000
MAX_PIXELS = 1_000_000
MAX_PANELS = 6

MARGIN = 10
"""A change counts if it is so many times the solver's error."""

CHANCE = 3
"""An input without effect has a rank correlation within this over the root of the runs' number."""

FOLLOWS = 0.5
"""From this rank correlation on, one value is said to move with another."""

LEAST_RUNS = 5
"""Chance puts n runs in order, rising or falling, 2 times in n!: from here on, in under 5%."""

DISTINCT = 0.01
"""An extreme is told if it exceeds both ends by this share of the range, as a figure would show."""

_NOISY = (
    "The spread of {names} is within ten times the solver's error or tolerance, so no trend can be "
    "told."
)

_UNTOLD = "These findings cover only the first results, and leave out {names}."

CAPTIONS = {
    "maps": ("Maps", "Each result as a colour, over the two values that were varied."),
    "scatter": ("Results", "Each result against each value that was varied. A dot is one run."),
}


def tables(study: xr.DataTree) -> dict[str, pd.DataFrame]:
    """How the runs ended, and how each result is spread over (a sample of) them."""
    runs = study["runs"].to_dataset()
    counts = pd.DataFrame({"runs": statuses(runs)[0]}).rename_axis("status")
    results = pd.DataFrame(_results(_sample(runs), _inputs(study)))
    if results.empty:
        return {"status": counts}
    spread = results.describe(percentiles=[0.5]).T.rename_axis("result")
    return {"status": counts, "results": spread}


def figures(study: xr.DataTree) -> dict[str, Figure]:
    """Maps of the results over a grid of two values, or else each result against each value."""
    runs, arguments = study["runs"].to_dataset(), arguments_of(study)
    names = _inputs(study)
    shape = [len(levels) for levels in arguments["vary"].values()]
    is_map = arguments["design"] == "grid" and len(shape) == 2 and min(shape) > 1
    is_map &= runs.sizes["run"] <= MAX_PIXELS
    runs = runs if is_map else _sample(runs)
    inputs = {_label(runs[name]): runs[name].to_numpy() for name in names[:MAX_PANELS]}
    results = dict(list(_results(runs, names).items())[:MAX_PANELS])
    if not results:
        return {}
    return (
        {"maps": _maps(inputs, results, shape)}
        if is_map
        else {"scatter": _scatter(inputs, results)}
    )


def findings(study: xr.DataTree) -> list[Finding]:
    """What was varied, how far the first results move and with what, and how the runs ended."""
    runs, names = study["runs"].to_dataset(), _inputs(study)
    sample = _sample(runs)
    inputs = pd.DataFrame({as_typed(name): sample[name].to_numpy() for name in names})
    spans = [
        Finding(
            "{name} from {low} to {high}" if own.nunique() > 1 else "{name} at {high}",
            name=explained(name, study.attrs),
            **_ends(own, runs[key].attrs.get("units", "")),
        )
        for key, (name, own) in zip(names, inputs.items(), strict=True)
    ]
    results, columns = _results(sample, names), _columns(sample, names)
    own = [_label(runs[name]) for name in runs if "expression" in runs[name].attrs]
    told = list(dict.fromkeys([*own, *results]))[:MAX_TOLD]
    untold = [name for name in own if name not in told]
    largest = max(np.abs(v).max(initial=0, where=np.isfinite(v)) for v in columns.values())
    has_result = ~np.isin(sample["status"].to_numpy(), FAILURES)
    least = _least_changes(study, {name: results[name] for name in told if name in results})
    noisy = [n for n in least if np.ptp(results[n][np.isfinite(results[n])]) < least[n]]
    is_grid = arguments_of(study)["design"] == "grid" and sample is runs
    endings = [
        Finding("{count} {status}", count=Number(n, source="runs/status"), status=in_words(status))
        for status, n in statuses(runs)[0].items()
    ]
    found = [
        Finding(
            "The sweep has {runs}, with {spans}.",
            "scope",
            runs=_counted(runs.sizes["run"], "run", "count of runs/status"),
            spans=spans,
        ),
        *(
            _how_it_moves(
                n, columns[n][has_result], inputs[has_result], largest, least.get(n), is_grid
            )
            for n in told
        ),
        *([Finding(_UNTOLD, "untold", names=listed(untold, most=12))] if untold else []),
        *([Finding(_NOISY, "tolerance", names=listed(noisy))] if noisy else []),
        Finding("The runs ended as follows: {endings}.", "endings", endings=endings),
        *about_spans(study),
    ]
    if sample is not runs:
        drawn = _counted(MAX_POINTS, "run", "the size of the sample")
        found.append(Finding("Ranges and figures rest on {runs}, drawn at random.", runs=drawn))
    return found


def sections(study: xr.DataTree) -> list[Section]:
    """The figure, and the spread of every result."""
    found = figure_sections(figures(study), CAPTIONS)
    if (spread := tables(study).get("results")) is None:
        return found
    headings = {
        "result": "result",
        "count": "runs",
        "min": "least",
        "50%": "median",
        "max": "greatest",
        "mean": "mean",
        "std": "standard deviation",
    }
    caption = (
        "States are those at the end of a run, and t is the time of that end. A yes counts as 1."
    )
    return [*found, Section("Spread of the results", caption, headed(spread, headings))]


def _how_it_moves(
    name: str,
    values: Floats,
    inputs: pd.DataFrame,
    largest: float,
    least: float | None,
    is_grid: bool,
) -> Finding:
    """Over the runs that gave a result. `largest` is the size of the largest of all results.

    No trend is told without `least`, the smallest change that is not the solver's error.
    """
    result = pd.Series(values, inputs.index, name=name).where(np.isfinite(values)).dropna()
    if result.empty:
        return Finding("{name} has no value in any run.", "missing", name=name)
    facts: dict[str, Any] = {"name": name}
    gaps = ""
    if missing := len(values) - len(result):
        gaps = " It has no value in {missing} that gave other results."
        facts["missing"] = _counted(missing, "run", f"count of runs without {name}")
    if not varies(values):
        facts["value"] = value = Number(result.median(), source=f"median of {name}", digits=6)
        if len(result) == 1:
            words = "{name} is {value} in the one run that gave it."
            return Finding(words, "single", name=name, value=value)
        return Finding("{name} does not change from {value}." + gaps, "constant", **facts)
    if set(result) == {0, 1}:
        template = "{name} is one in {share}% of the runs that have it and zero in the rest"
        facts["share"] = percent(result.mean(), f"mean of {name}")
    else:
        template = "In these runs, {name} ranges from {low} to {high}"
        facts |= _ends(result)
    if result.min() <= 0 <= result.max() and np.ptp(result) < ROUNDING * largest:
        template += ", which beside the other results may be only rounding error"
    elif least is not None and (trend := _trend(result, least, inputs, is_grid)):
        template, facts = template + trend.template, {**facts, **trend.facts}
    return Finding(f"{template}.{gaps}", "trend", see="Spread of the results", **facts)


def _levelled(result: pd.Series, least: float) -> pd.Series:
    """The result, with equal values for the runs that are less than `least` above one of them.

    Two solutions share the error of a measure, so no change beyond the sixth digit counts either.
    """
    ordered, level = result.sort_values(), -np.inf
    least = max(least, SIX_DIGITS * result.abs().max())
    levels = [level := value if value - level >= least else level for value in ordered]
    return pd.Series(levels, ordered.index, name=result.name).loc[result.index]


def _trend(result: pd.Series, least: float, inputs: pd.DataFrame, is_grid: bool) -> Finding | None:
    """The clause on the input that the result follows most closely, unless by chance or error.

    In a whole grid, an input without effect has no correlation at all.
    """
    known, levels = inputs.loc[result.index], _levelled(result, least)
    known = known.loc[:, known.nunique() > 1]
    if len(known) < LEAST_RUNS or known.empty or levels.nunique() == 1:
        return None
    ranks = known.rank().corrwith(levels.rank())
    driver = ranks.abs().idxmax()
    is_balanced = len(ranks) == 1 or (is_grid and len(known) == known.nunique().prod())
    if abs(ranks[driver]) < max(FOLLOWS, 0 if is_balanced else CHANCE / len(known) ** 0.5):
        return None
    source = f"Spearman's, of {result.name} and {driver}, with values too close to tell as ties"
    rank = Number(round(ranks[driver], 2), source=source)
    facts: dict[str, Any] = {"move": "rise" if rank.value > 0 else "fall"}
    words = ", and tends to {move} with {driver} (rank correlation {rank}"
    words += ", with values too close to tell apart as ties" * (levels.nunique() < result.nunique())
    words += ")"
    if len(ranks) == 1 and (turns := _turns(result, known[driver], least)):
        words, facts["turns"] = words + ", but is {turns}", turns
    ties = known.drop(columns=driver).rank().corrwith(known[driver].rank()).abs()
    if len(tied := ties.index[ties >= FOLLOWS]):
        words += ", though {driver} varies together with {tied} here, so their effects are mixed"
        facts["tied"] = listed(tied)
    return Finding(words, driver=driver, rank=rank, **facts)


def _least_changes(study: xr.DataTree, results: dict[str, Floats]) -> dict[str, float]:
    """The least change that the solver's error cannot explain, of each result where it is known."""
    rtol, runs = settings_of(study.attrs).rtol or 0, study["runs"].to_dataset()
    errors = {
        name: error
        for key, own in json.loads(study.attrs.get("solver_errors", "{}")).items()
        if key in runs
        for name, error in zip(_labels(runs[key]), own, strict=True)
    }
    sizes = {name: np.abs(own[np.isfinite(own)]).max() for name, own in results.items()}
    return {
        name: max(MARGIN * max(errors[name], rtol * size), ROUNDING * size)
        for name, size in sizes.items()
        if errors.get(name) is not None
    }


def _turns(result: pd.Series, driver: pd.Series, least: float) -> list[Finding]:
    """Extremes inside the range, such as a resonance, which a rank correlation hides."""
    at_ends = result[driver.isin([driver.min(), driver.max()])]
    found = []
    for extreme, sign in (("greatest", 1), ("least", -1)):
        run = (sign * result).idxmax()
        if (sign * (result[run] - at_ends)).min() > max(DISTINCT * np.ptp(result), least):
            digits = max(digits_to_tell(driver[run], end) for end in driver[at_ends.index]) - 1
            source = f"{driver.name} of the {extreme} {result.name}"
            at = Number(driver[run], source=source, digits=digits)
            words = "{extreme} at {driver} = {at}"
            found.append(Finding(words, extreme=extreme, driver=driver.name, at=at))
    return found


def _ends(values: pd.Series, unit: str = "") -> dict[str, Any]:
    low, high = float(values.min()), float(values.max())
    digits = digits_to_tell(low, high) - 1
    return {
        "low": Number(low, source=f"least {values.name}", digits=digits),
        "high": Number(high, unit, f"greatest {values.name}", digits=digits),
    }


def _counted(count: int, noun: str, source: str) -> Number:
    return Number(count, noun + "s" * (count != 1), source)


def _inputs(study: xr.DataTree) -> list[str]:
    runs, varied = study["runs"], arguments_of(study)["vary"]
    names = map(variable_name, varied)
    return [f"initial.{name}" if f"initial.{name}" in runs.variables else name for name in names]


def _sample(runs: xr.Dataset) -> xr.Dataset:
    """At most `MAX_POINTS` runs: at random, since even strides would follow a grid's lines."""
    count = runs.sizes["run"]
    if count <= MAX_POINTS:
        return runs
    return runs.isel(run=np.sort(np.random.default_rng(0).choice(count, MAX_POINTS, replace=False)))


def _columns(runs: xr.Dataset, inputs: Sequence[str]) -> dict[str, Floats]:
    """The results by label, users' outputs and verdicts first; NaN for a run without a result."""
    names = [n for n in runs if runs[n].dtype.kind == "f" and n not in inputs]
    failed, results = np.isin(runs["status"].to_numpy(), FAILURES), {}
    for name in sorted(names, key=lambda name: not {"expression", "verdict"} & {*runs[name].attrs}):
        variable = runs[name]
        columns = variable.to_numpy().reshape(runs.sizes["run"], -1).T
        for own, values in zip(_labels(variable), columns, strict=True):
            results[own] = np.where(failed, np.nan, values)
    return results


def _results(runs: xr.Dataset, inputs: Sequence[str]) -> dict[str, Floats]:
    """Those of `_columns` that vary."""
    return {name: values for name, values in _columns(runs, inputs).items() if varies(values)}


def _labels(variable: xr.DataArray) -> Iterator[str]:
    """One for each body that the variable is over, or else its own."""
    bodies = variable["body"].to_numpy() if "body" in variable.dims else [""]
    return (_label(variable, f"{body}." if body else "") for body in bodies)


def _label(variable: xr.DataArray, prefix: str = "") -> str:
    unit = variable.attrs.get("units")
    return f"{prefix}{as_typed(variable.name)}{f' ({unit})' if unit else ''}"


def _maps(inputs: dict[str, Floats], results: dict[str, Floats], shape: Sequence[int]) -> Figure:
    (across, x), (up, y) = inputs.items()
    x, y = x.reshape(shape)[:, 0], y.reshape(shape)[0]
    order = np.ix_(np.argsort(x), np.argsort(y))
    columns = min(len(results), 3)
    rows = -(-len(results) // columns)
    canvas, panels = subplots(rows, columns, size=(max(6.4, 4.2 * columns), 3.4 * rows))
    for spare in panels[len(results) :]:
        spare.remove()
    for axes, (name, values) in zip(panels, results.items(), strict=False):
        image = values.reshape(shape)[order].T
        mesh = axes.pcolormesh(np.sort(x), np.sort(y), image, cmap=COLOURMAP, rasterized=True)
        canvas.colorbar(mesh, ax=axes, label=label(name))
        axes.set(xlabel=label(across), ylabel=label(up))
    return canvas


def _scatter(inputs: dict[str, Floats], results: dict[str, Floats]) -> Figure:
    size = (max(6.4, 2.8 * len(inputs)), max(4.0, 1.7 * len(results)))
    canvas, panels = subplots(len(results), len(inputs), size=size, sharex="col", sharey="row")
    for axes, ((name, values), (across, x)) in zip(
        panels, product(results.items(), inputs.items()), strict=True
    ):
        area = float(np.clip(3000 / len(x), 1, 16))
        axes.scatter(x, values, area, color=colour(0), linewidths=0, rasterized=True)
        axes.set(xlabel=label(across), ylabel=label(name))
        axes.label_outer()
    return canvas
