"""A sensitivity study in words: which parameter matters, and over what range."""

from collections.abc import Iterator

import pandas as pd
import xarray as xr

from ..motion.take import in_words
from ..sections import (
    Section,
    amount,
    explained,
    figure_sections,
    headed,
    listed,
    time_unit_of,
    with_unit,
)
from ..style import counted
from .charts import figures
from .ranking import RANKED_BY, STEP, ranked, shown, tables

MAX_TOLD = 3

CAPTIONS = {
    "tornado": (
        "Effect of each parameter",
        f"How far each result moves if one parameter is {STEP:.0%} lower or higher, by its "
        "derivative. Where a bar is pale, the events have changed before that, and the derivative "
        "no longer holds.",
    ),
    "sequences": (
        "Sequences of events",
        "The share of the runs that follow each sequence, with its 95% interval. Where bodies "
        "collide, only the impacts count.",
    ),
    "cloud": ("Where the bodies end", "A dot is the place of one body at the end of one run."),
    "spread": ("Spread of the results", "How many runs end with each value."),
}

INDICES = {
    "sobol": "The share of each result's variance that a parameter causes alone (first order), and "
    "together with the others (total). The intervals have 95% confidence.",
    "morris": "How far each result moves with one parameter, scaled to its range: the mean size "
    "of that effect, and its deviation, which is large if the effect depends on where it is taken.",
    "local": "The derivative is in the result's unit for each unit of the parameter. The "
    "elasticity is the percent by which the result moves for one percent of the parameter.",
}

HEADINGS = {
    "output": "result",
    "unit": "unit",
    "parameter": "parameter",
    "gradient": "derivative",
    "elasticity": "elasticity",
    "total": "total share",
    "total_interval": "\N{PLUS-MINUS SIGN} of the total",
    "first_order": "first-order share",
    "first_order_interval": "\N{PLUS-MINUS SIGN} of the first order",
    "mu_star": "mean size of the effect",
    "mu_star_interval": "\N{PLUS-MINUS SIGN} of that",
    "mu": "mean effect",
    "sigma": "deviation of the effect",
    "mean": "mean",
    "deviation": "standard deviation",
    "2.5%": "2.5% lie below",
    "50.0%": "median",
    "97.5%": "97.5% lie below",
    "solver_error": "solver's error",
}

UNCHANGED = "the search ends without finding a change"

RANGES = (
    "A derivative describes one sequence of events. Each parameter was moved down and up, with the "
    "others held, until that sequence changed: a derivative holds only between these two values."
)


def findings(study: xr.DataTree) -> list[str]:
    """Which parameter matters most, for which results, and over what range."""
    method = study.attrs["method"]
    weights = pd.DataFrame() if method == "uncertainty" else _weights(study)
    sentences = [] if method == "uncertainty" else [_overall(study, weights)]
    if not weights.empty:
        told = weights.max(axis=1).nlargest(MAX_TOLD).index
        effects = (_effect(method, name, ranked(study, name).isel(parameter=0)) for name in told)
        sentences.append(" ".join(effects))
    if method == "local":
        sentences += _validity(study, [*weights.sum().nlargest(2).index])
    else:
        sentences += [*_outcomes(study), _sampling(study)]
    return [*filter(None, sentences)]


def sections(study: xr.DataTree) -> list[Section]:
    """The figures, then the numbers behind them."""
    method, own = study.attrs["method"], tables(study)
    captions = {**CAPTIONS, "indices": ("Effect of each parameter", INDICES.get(method, ""))}
    found = figure_sections(figures(study), captions)
    if method == "local" and "range" in study:
        found.append(Section("How far the derivatives hold", RANGES, _ranges(study, "")))
    if method == "local" and "impact_range" in study:
        caption = "The same, counting only a change in the impacts, not in the phases between them."
        found.append(
            Section("How far the impacts stay the same", caption, _ranges(study, "impact_"))
        )
    for name in own.keys() & {"derivatives", "indices"}:
        table = own[name].reset_index()
        table["unit"] = study["unit"].to_series()[table["output"]].to_numpy()
        found.append(Section(name.capitalize(), INDICES[method], headed(table, HEADINGS)))
    if method == "local" and len(own["events"]):
        caption = "The derivative of each event's time with respect to each parameter."
        found.append(Section("Times of events", caption, _event_times(study, own["events"])))
    if "outputs" in own:
        caption = "The solver's error is the change when some of the runs are repeated more finely."
        found.append(Section("The results", caption, headed(own["outputs"], HEADINGS)))
    return found


def _weights(study: xr.DataTree) -> pd.DataFrame:
    """The size of each effect, by result and parameter, such that results can be compared.

    An effect is measured against the largest result of its unit, since a result's own size depends
    on where its origin lies. A share of the variance is a pure number already.
    """
    root, method = study.to_dataset(), study.attrs["method"]
    if method == "local":
        effects, sizes = abs(root["gradient"] * root["nominal"]), abs(root["value"])
    else:
        effects, sizes = root[RANKED_BY[method]].clip(0), root["deviation"]
    weights = effects.to_pandas()
    if method != "sobol":
        sizes = sizes.to_series().groupby(root["unit"].to_series()).transform("max")
        weights = weights.div(sizes.where(sizes > 0, 1.0), axis=0)
    weights = weights.loc[shown(study)].fillna(0)
    return weights.loc[weights.any(axis=1), weights.any(axis=0)]


def _overall(study: xr.DataTree, weights: pd.DataFrame) -> str:
    studied = counted(study.sizes["parameter"], "parameter")
    if weights.empty:
        return f"No result responds to a small change in the {studied} studied."
    order, leaders = weights.sum().sort_values(ascending=False).index, weights.idxmax(axis=1)
    then = f", then {explained(order[1], study.attrs)}" if len(order) > 1 else ""
    overall = f"Of the {studied} studied, {explained(order[0], study.attrs)} matters most{then}"
    if len(weights) == 1:
        return f"{overall}, for {weights.index[0]}."
    leads = [
        f"{name} has the largest effect on {listed(leaders.index[leaders == name])}"
        for name in order
        if name in leaders.to_numpy()
    ]
    return f"{overall}, taking all results together. One by one, {'; '.join(leads[:4])}."


def _effect(method: str, output: str, row: xr.Dataset) -> str:
    name, unit = row["parameter"].item(), row["unit"].item()
    if method == "sobol":
        total, margin = row["total"].item(), row["total_interval"].item()
        share = "nearly all" if total > 0.95 else f"{total:.0%}"
        index = f"total share {total:.2f} \N{PLUS-MINUS SIGN} {margin:.2f}"
        return f"{name} has a part in {share} of the variance of {output} ({index})."
    if method == "morris":
        return f"The mean effect of {name} on {output} is {amount(row['mu_star'].item(), unit)}."
    effect = row["effect"].item()
    return (
        f"Raising {name} by {STEP:.0%} {'raises' if effect > 0 else 'lowers'} {output} by "
        f"{amount(abs(effect), unit)}, from {amount(row['value'].item(), unit)}."
    )


def _validity(study: xr.DataTree, names: list[str]) -> Iterator[str]:
    root = study.to_dataset()
    for name in names if "range" in root else ():
        own = root.sel(parameter=name)
        (low, high), (below, above) = own["range"].values, own["change"].values
        yield (
            f"The derivatives by {name}, which is {amount(own['nominal'].item(), digits=4)}, hold "
            f"from {amount(low, digits=4)} to {amount(high, digits=4)}. "
            f"At the lower end, {below or UNCHANGED}. At the upper, {above or UNCHANGED}."
        )
    for name, note in root["note"].to_series().items():
        if note:
            yield f"The derivatives by {name} are one-sided or missing: {note}."
    if zero := [name for name, value in root["nominal"].to_series().items() if value == 0]:
        yield f"A share of zero is no change, so the ranking leaves out {listed(zero)}."


def _outcomes(study: xr.DataTree) -> Iterator[str]:
    if "sequences" not in study.children:
        return
    if study.attrs["method"] == "uncertainty":
        spans = []
        for name in shown(study)[: 2 * MAX_TOLD]:
            low, _, high = study.to_dataset()["quantiles"].sel(output=name).values
            unit = study["unit"].sel(output=name).item()
            spans.append(f"{name} between {amount(low)} and {amount(high, unit)}")
        yield f"95% of the runs end with {listed(spans)}." if spans else "No result varies."
    own = tables(study)
    for name, (chance, low, high) in own.get("chances", pd.DataFrame()).iterrows():
        yield f'"{in_words(name)}" holds in {chance:.0%} of the runs ({low:.0%} to {high:.0%}).'
    if len(shares := own["sequences"]["share"]) > 1:
        yield (
            f"The runs follow {len(shares):,} different sequences of events, and the commonest "
            f"has {shares.iloc[0]:.0%} of them."
        )


def _sampling(study: xr.DataTree) -> str:
    laws = []
    for name, law in study["distribution"].to_series().items():
        *kind, first, second = law.split(":")
        one, other = amount(float(first)), amount(float(second))
        words = (
            f"normally about {one} with the deviation {other}" if kind else f"from {one} to {other}"
        )
        laws.append(f"{name} {words}")
    runs = counted(study["runs"].sizes["run"], "run")
    return f"This rests on {runs}, with {listed(laws, most=12)}. It says nothing of other values."


def _ranges(study: xr.DataTree, prefix: str) -> pd.DataFrame:
    ends, changes = (study[f"{prefix}{name}"].to_pandas() for name in ("range", "change"))
    changes = changes.replace("", UNCHANGED)
    columns = {
        "value": study["nominal"].to_series(),
        "holds from": ends["below"],
        "up to": ends["above"],
        "what happens below": changes["below"],
        "what happens above": changes["above"],
    }
    return pd.DataFrame(columns).rename(lambda name: explained(name, study.attrs))


def _event_times(study: xr.DataTree, table: pd.DataFrame) -> pd.DataFrame:
    headings = {
        "name": "event",
        "bodies": "bodies",
        "t": with_unit("time", time_unit_of(study.attrs)),
    }
    headings |= {n: f"by {n.removeprefix('dt/d ')}" for n in table if n.startswith("dt/d ")}
    return headed(table.assign(name=table["name"].map(in_words)), headings)
