"""A sensitivity study in words: which parameter matters, and over what range."""

from collections.abc import Iterator
from math import isnan
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ...experiments.outputs import FAILURES
from ...experiments.sweeps.job import result_of
from ...storage.record import record_of
from ...storage.study import arguments_of
from ..finding import Finding, Number, cite, percent
from ..motion.take import in_words
from ..sections import digits_to_tell, explained, listed
from ..spans import about_spans
from .parts import UNCHANGED, per, unit_of
from .ranking import RANKED_BY, STEP, resolved, shares, shown

MAX_TOLD = 3

_LAWS = {
    "": "{name} from {one} to {other}",
    "normal": "{name} normally about {one} with the deviation {other}",
    "loguniform": "{name} log-uniformly from {one} to {other}",
    "lognormal": "{name} lognormally about {one} with the deviation {other} of its logarithm",
}


def findings(study: xr.DataTree) -> list[Finding]:
    """Which parameter matters most, for which results, and over what range."""
    method = study.attrs["method"]
    if method == "uncertainty":
        return [*_spreads(study), *_outcomes(study), *_sampling(study), *_scope(study)]
    table = shares(study)
    leaders = dict(table.idxmax(axis=1).head(MAX_TOLD).items())
    if method != "local":
        effects = (_index(study, output, name) for output, name in leaders.items())
        rest = (
            *_idle(study, table),
            *_undefined(study, table),
            *_outcomes(study),
            *_sampling(study),
            *_scope(study),
        )
        return [*_ranking(study, table), *effects, *rest]
    if table.empty:
        slopes = abs(resolved(study).to_pandas().loc[shown(study)]).fillna(0)
        leaders = dict(slopes.loc[slopes.any(axis=1)].idxmax(axis=1).head(MAX_TOLD).items())
    return [
        *_ranking(study, table),
        *(_derivative(study, output, name) for output, name in leaders.items()),
        *_idle(study, table),
        *_sequences(study, list(dict.fromkeys(leaders.values()))),
        *_caveats(study, ranked=not table.empty),
        *_scope(study),
    ]


def _ranking(study: xr.DataTree, table: pd.DataFrame) -> Iterator[Finding]:
    names = listed(study["parameter"].to_numpy(), most=12)
    if table.empty:
        if study.attrs["method"] != "local":
            if _unattributed(study, table):
                return
            partly = study["deviation"].sel(output=shown(study)).isnull().any()
            words = "No result that has a value in all runs" if partly else "No result"
            words += " varies with {names} in these runs"
            words += ", beyond the solver's error." if study["solver_error"].any() else "."
            yield Finding(words, "ranking", names=names)
            if arguments_of(study)["outputs"]:
                words = "The study covers only {results}."
                yield Finding(words, "covered", results=listed(shown(study)))
        elif (resolved(study).sel(output=shown(study)) == 0).all():
            # The final states are results too, and may respond where the user's outputs do not.
            words = "Every derivative by {names} is zero"
            words += " for {results}" * bool(arguments_of(study)["outputs"])
            within = _unranked(study, shown(study))
            yield Finding(
                words + "{within}.",
                "ranking",
                see="Derivatives" if within else "",
                names=names,
                results=listed(shown(study)),
                within=within,
            )
        return
    if table.shape[1] == 1:
        return
    mean = table.mean()
    order = [
        Finding(
            "{name} with {share}%",
            name=explained(name, study.attrs),
            share=Number(mean[name], source="mean over the results of its share of the effects"),
        )
        for name in mean.index[mean > 0][:MAX_TOLD]
    ]
    lacking = "gradient" in study and study["gradient"].sel(output=[*table.index]).isnull().any()
    yield Finding(
        "By their {mean}share of the effects on {results}, the ranking is led by {order}"
        + (", but it leaves out the effects that have no derivative." if lacking else "."),
        "ranking",
        see="Ranking",
        mean="mean " * (len(table) > 1),
        results=listed(table.index, most=4),
        order=order,
    )
    leaders = table.apply(_leaders, axis=1)
    if leaders.nunique() > 1:
        leads = [
            Finding("{names} on {results}", names=names, results=listed(own.index, most=4))
            for names, own in leaders.groupby(leaders, sort=False)
        ]
        template = "Result by result, the largest effect is that of {leads}."
        yield Finding(template, "leaders", see="Ranking", leads="; of ".join(leads))


def _idle(study: xr.DataTree, table: pd.DataFrame) -> Iterator[Finding]:
    """The user's results that the ranking leaves out, since they do not respond."""
    if table.empty or not arguments_of(study)["outputs"]:
        return
    if study.attrs["method"] == "local":
        idle = (resolved(study).to_pandas() == 0).all(axis=1)
        words, see = "Every derivative of {results} is zero", "Derivatives"
    else:
        idle = study["deviation"].to_series().notna()
        idle[_unattributed(study, table)] = False
        words, see = "These runs show no change in {results}", "The results"
    if names := [name for name in shown(study) if idle[name] and name not in table.index]:
        sampled = "gradient" not in study
        within = ", to within the solver's error" if sampled else _unranked(study, names)
        yield Finding(words + "{within}.", "idle", see=see, results=listed(names), within=within)


def _unattributed(study: xr.DataTree, table: pd.DataFrame) -> list[str]:
    """The results that vary, but are not ranked, as when only a few of the runs change them."""
    root = study.to_dataset()
    varies = root[RANKED_BY[study.attrs["method"]]].notnull().any("parameter")
    varies = (varies & ~(root["solver_error"] > root["deviation"] / 2)).to_series()
    return [name for name in shown(study) if varies[name] and name not in table.index]


def _unranked(study: xr.DataTree, outputs: list[str]) -> str:
    """How large the derivatives that count as zero are, unless they are exactly zero."""
    effects = abs(study["gradient"] * study["nominal"]).max("parameter").to_series()[outputs]
    units = study["unit"].to_series()
    bounds = [
        Finding(
            "{effect} in {output}",
            output=output,
            effect=Number(effect, units[output], "largest |p dy/dp|", digits=2),
        )
        for output, effect in effects[effects > 0].items()
    ]
    words = ", or too small to rank: the largest effect, |p dy/dp|, is {bounds}"
    return Finding(words, bounds=bounds) if bounds else ""


def _leaders(row: pd.Series) -> str:
    """The parameter with the largest share, or all whose shares print alike."""
    names = row.index[row.round(1) == row.round(1).max()]
    return listed(names, most=4) + " equally" * (len(names) > 1)


def _derivative(study: xr.DataTree, output: str, name: str) -> Finding:
    at: dict[str, Any] = {"output": output, "parameter": name}
    own = study.to_dataset().sel(at)
    unit, slope, value = own["unit"].item(), own["gradient"].item(), own["nominal"].item()
    other = unit_of(study, name)
    facts: dict[str, Any] = {
        "output": output,
        "name": name,
        "value": cite(study, "value", unit=unit, output=output),
        "nominal": cite(study, "nominal", unit=other, digits=4, parameter=name),
        "slope": cite(
            study, "gradient", unit=per(unit, other or (unit and f"unit of {name}")), **at
        ),
    }
    template = "At {name} = {nominal}, {output} is {value} and its derivative by {name} is {slope}."
    if "linear_range" not in own:
        return Finding(template, "derivative", see="Derivatives", **facts)
    low, high = own["linear_range"].to_numpy()
    facts["tolerance"] = Number(100 * own["linear_range"].attrs["tolerance"], source="linear_range")
    facts |= _edges(study, "linear_range", value, **at)
    if low == high:
        template += " No trial run confirmed that to within {tolerance}%."
    else:
        template += (
            " That predicts its change to within {tolerance}% in trial runs with {name} from "
            "{below} to {above}."
        )
    if value > 0 and high - value >= (step := STEP * value):
        template += " Raising {name} by {step}% {moves} {output} by about {effect}."
        facts["step"] = Number(100 * STEP, source="a chosen step")
        facts["moves"] = "raises" if slope > 0 else "lowers"
        facts["effect"] = Number(abs(slope) * step, unit, "gradient times the step", digits=2)
    return Finding(template, "derivative", see="Derivatives", **facts)


def _sequences(study: xr.DataTree, names: list[str]) -> Iterator[Finding]:
    for name in names if "range" in study else ():
        own = study.to_dataset().sel(parameter=name)
        lower, upper = own["change"].to_numpy()
        template = "Trial runs keep the sequence of events for {name} from {below} to {above}"
        if lower or upper:
            template += ". At the lower end, {lower}. At the upper, {upper}."
        elif study["events"]["time"].size:
            template += ", which is as far as the search goes."
        else:
            continue
        yield Finding(
            template,
            "sequence",
            see="How far the events stay the same",
            name=name,
            lower=lower or UNCHANGED,
            upper=upper or UNCHANGED,
            **_edges(study, "range", own["nominal"].item(), parameter=name),
        )


def _edges(study: xr.DataTree, source: str, value: float, **at: Any) -> dict[str, Number]:
    unit, edges = unit_of(study, at["parameter"]), study[source].sel(at).to_series()
    return {
        side: cite(study, source, unit=unit, digits=digits_to_tell(edge, value), side=side, **at)
        for side, edge in edges.items()
    }


def _caveats(study: xr.DataTree, *, ranked: bool) -> Iterator[Finding]:
    slopes = study["gradient"].to_pandas().loc[shown(study)]
    if len(void := slopes.index[study["value"].to_series()[slopes.index].isna()]):
        template = "This run gives no value, and so no derivative, for {results}."
        yield Finding(template, "missing", results=listed(void))
    slopes = slopes.drop(void)
    for name, note in study["note"].to_series().items():
        facts = {"name": name, "note": f": {note}" if note else "", "see": "Derivatives"}
        if len(missing := slopes.index[slopes[name].isna()]):
            template = "No derivative by {name} was found for {results}{note}."
            yield Finding(template, "missing", results=listed(missing), **facts)
        elif note:
            template = "Some derivatives by {name} are the limits of those nearby{note}."
            yield Finding(template, "limit", **facts)
    values = study["nominal"].to_series()
    if ranked and len(zero := values.index[values == 0]):
        template = "The ranking is by relative changes, so it leaves out what is zero: {names}."
        yield Finding(template, "unranked", see="Derivatives", names=listed(zero))


def _scope(study: xr.DataTree) -> Iterator[Finding]:
    arguments = arguments_of(study)
    if own := [f"{name} = {text}" for name, text in arguments["outputs"].items() if name != text]:
        yield Finding("The results are defined as {outputs}.", "outputs", outputs="; ".join(own))
    yield from about_spans(study)
    studied, names = study["parameter"].to_numpy(), record_of(study.attrs).parameters
    if held := [name for name in names if name not in studied]:
        yield Finding(
            "The study moves {studied}. It holds {held}, and every other number of the model.",
            "scope",
            studied=listed(studied, most=12),
            held=listed(held, most=8),
        )


def _index(study: xr.DataTree, output: str, name: str) -> Finding:
    at: dict[str, Any] = {"output": output, "parameter": name}
    if study.attrs["method"] == "sobol":
        index, unit = "total", ""
        template = "In these runs, {name} has the largest total share in the variance of {output}: "
    else:
        index, unit = "mu_star", study["unit"].sel(output=output).item()
        template = "In these runs, {name} has the largest mean size of effect on {output}: "
    template += "{index} \N{PLUS-MINUS SIGN} {margin}."
    values, margins = (
        study[n].sel(output=output).to_series() for n in (index, f"{index}_interval")
    )
    rivals = values.index[values + margins >= values[name] - margins[name]].drop(name)
    if len(rivals):
        template += " Its interval overlaps that of {rivals}, so these runs do not tell them apart."
    return Finding(
        template,
        "index",
        see="Indices",
        name=name,
        output=output,
        index=cite(study, index, unit="", **at),
        margin=cite(study, f"{index}_interval", unit=unit, digits=2, **at),
        rivals=listed(rivals),
    )


def _undefined(study: xr.DataTree, table: pd.DataFrame) -> Iterator[Finding]:
    if names := _unattributed(study, table):
        template = "These runs resolve no single parameter's effect on {results}."
        yield Finding(template, "unresolved", see="The results", results=listed(names))
    spread = study["deviation"].to_series().loc[shown(study)]
    if len(missing := spread.index[spread.isna()]):
        template = "The ranking leaves out what has no value in some of the runs: {results}."
        yield Finding(template, "missing", results=listed(missing))


def _spreads(study: xr.DataTree) -> Iterator[Finding]:
    if not (outputs := shown(study)):
        yield Finding("No result varies in these runs.", "spread")
    root = study.to_dataset()
    low, _, high = root["quantile"].to_numpy().tolist()
    share = Number(100 * (high - low), source="the difference of two of quantile")
    for name in outputs[: 2 * MAX_TOLD]:
        unit, ends = study["unit"].sel(output=name).item(), root["quantiles"].sel(output=name)
        if isnan(ends[0]):
            runs = study["runs"].to_dataset()
            values = result_of(runs, name)[~np.isin(runs["status"], FAILURES)]
            yield Finding(
                "{output} has no value in {some} of the {all} runs that gave a result.",
                "spread",
                output=name,
                some=Number(
                    int((~np.isfinite(values)).sum()), source=f"count of runs without {name}"
                ),
                all=Number(len(values), source="count of runs/status, less failures"),
            )
            if len(rest := values[np.isfinite(values)]) > 1:
                edges = np.quantile(rest, [low, high]).tolist()
                source, digits = f"quantile of runs with {name}", digits_to_tell(*edges) - 1
                yield Finding(
                    "The others put its central {share}% interval from {low} to {high}.",
                    "spread",
                    share=share,
                    low=Number(edges[0], "", source, digits=digits),
                    high=Number(edges[1], unit, source, digits=digits),
                )
            continue
        digits = digits_to_tell(ends[0].item(), ends[-1].item()) - 1
        yield Finding(
            "These runs put the central {share}% interval of {output} from {low} to {high}.",
            "spread",
            see="The results",
            share=share,
            output=name,
            low=cite(study, "quantiles", unit="", digits=digits, output=name, quantile=low),
            high=cite(study, "quantiles", unit=unit, digits=digits, output=name, quantile=high),
        )


def _outcomes(study: xr.DataTree) -> Iterator[Finding]:
    own = study.to_dataset().sel(output=shown(study))
    if len(noisy := own["output"][own["solver_error"] > own["deviation"] / 10].to_numpy()):
        template = (
            "The solver's error is over a tenth of the spread of {results}. Unless that is "
            "constant, solve more finely."
        )
        yield Finding(template, "noise", see="The results", results=listed(noisy))
    if "sequences" not in study.children:
        return
    runs = "independent runs" if study.attrs["method"] == "sobol" else "runs"
    for verdict in study["chances"]["verdict"].to_numpy():
        yield Finding(
            '"{verdict}" holds in {chance}% of the {runs} with a result ({low}% to {high}%).',
            "chance",
            see="Chances",
            runs=runs,
            verdict=in_words(verdict),
            **{
                n: _percent(study, f"chances/{n}", verdict=verdict)
                for n in ("chance", "low", "high")
            },
        )
    sequences = study["sequences"]
    followed = np.flatnonzero((sequences["share"] > 0) & ~sequences["events"].isin(FAILURES))
    if len(followed) > 1:
        yield Finding(
            "The runs follow at least {count} different sequences of events.",
            "sequences",
            see="Sequences of events",
            count=Number(
                len(followed), source="count of sequences/share above zero, less failures"
            ),
        )


def _percent(study: xr.DataTree, source: str, **at: object) -> Number:
    return percent(cite(study, source, unit="", digits=3, **at).value, f"{source} in %")


def _cuts(study: xr.DataTree, name: str, kind: str) -> list[Finding]:
    """Where a parameter's valid range ends a distribution that has no ends of its own."""
    if kind not in ("normal", "lognormal") or "support" not in study:  # older files lack it
        return []
    low, high = study["support"].sel(parameter=name).to_numpy().tolist()
    low = 0.0 if low == np.finfo(float).tiny else low  # the least positive value
    ends = {"below": -np.inf if kind == "lognormal" and low <= 0 else low, "above": high}
    return [
        Finding(side + " {end}", end=Number(end, unit_of(study, name), "end of support", digits=6))
        for side, end in ends.items()
        if np.isfinite(end)
    ]


def _sampling(study: xr.DataTree) -> Iterator[Finding]:
    laws = []
    for name, law in study["distribution"].to_series().items():
        *kind, one, other = law.split(":")
        unit = unit_of(study, str(name))
        first = Number(float(one), unit, "distribution", digits=6)
        second = Number(float(other), unit * (kind != ["lognormal"]), "distribution", digits=6)
        words, cuts = _LAWS["".join(kind)], _cuts(study, str(name), "".join(kind))
        words += " (cut off {cuts})" * bool(cuts)
        facts: dict[str, Any] = {"cuts": cuts} if cuts else {}
        laws.append(Finding(words, name=name, one=first, other=second, **facts))
    yield Finding(
        "This rests on {runs} runs, with {laws}.",
        "sampling",
        runs=Number(study["runs"].sizes["run"], source="count of runs/status"),
        laws=laws,
    )
    if (asked := arguments_of(study)["samples"]) > study.attrs["samples_used"]:
        yield Finding(
            "Only {used} of the {asked} samples count, as the others had a run without a result.",
            "dropped",
            used=cite(study, "samples_used"),
            asked=Number(asked, source="samples in arguments"),
        )
