"""The figures and tables of a sensitivity report, each with its caption."""

from math import isfinite

import pandas as pd
import xarray as xr

from ..motion.take import in_words
from ..sections import (
    Section,
    amount,
    digits_to_tell,
    explained,
    figure_sections,
    headed,
    time_unit_of,
    with_unit,
)
from .charts import figures
from .ranking import STEP, tables

MAX_RANKED = 15

CAPTIONS = {
    "tornado": (
        "Effect of each parameter",
        f"How far each result moves if one parameter is {STEP:.0%} lower or higher, by its "
        "derivative. A bar is pale beyond the range in which the derivative was found to "
        "hold.",
    ),
    "sequences": (
        "Sequences of events",
        "The share of the independent runs that follow each sequence, with its 95% interval. Where "
        "bodies collide, only the impacts count.",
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
    "elasticity is the percent by which the result moves for one percent of the parameter. A "
    "dash stands where no derivative was found.",
}

HEADINGS = {
    "output": "result",
    "value": "its value",
    "unit": "unit",
    "parameter": "parameter",
    "nominal": "at",
    "parameter_unit": "its unit",
    "gradient": "derivative",
    "elasticity": "elasticity",
    "from": "linear from",
    "to": "linear up to",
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


LINEAR = (
    " Between the last two values, with the other parameters held, the result's change in trial "
    "runs was within {:.0%} of what the derivative predicts. The search goes at most 100% either "
    "way."
)

RANGES = (
    "Each parameter was moved down and up, with the others held, until the sequence of events "
    "changed or the search ended. A result may jump at a change. Between these values its "
    "derivative can still change much."
)

EFFECTS = {
    "local": "the size of its derivative times the parameter's value",
    "sobol": "its total share of the variance",
    "morris": "the mean size of its effect",
}

RANKING = (
    "A parameter's effect on a result is {}. Each result's column gives the effects in percent of "
    "their sum. Parameters are ranked by the mean of those shares over the {:,} that respond."
)


def sections(study: xr.DataTree) -> list[Section]:
    """The figures, then the numbers behind them."""
    method, own = study.attrs["method"], tables(study)
    captions = {**CAPTIONS, "indices": ("Effect of each parameter", INDICES.get(method, ""))}
    found = figure_sections(figures(study), captions)
    if "ranking" in own:
        table = own["ranking"]
        caption = RANKING.format(EFFECTS[method], table.shape[1] - 1)
        if table.shape[1] - 1 > MAX_RANKED:
            caption += f" The first {MAX_RANKED} are shown; --export writes them all."
        table = table.iloc[:, : 1 + MAX_RANKED].round(1)
        table.columns = [table.columns[0], *(with_unit(name, "%") for name in table.columns[1:])]
        found.append(Section("Ranking", caption, table.rename(lambda n: explained(n, study.attrs))))
    for name in own.keys() & {"derivatives", "indices"}:
        found.append(_by_result(study, name.capitalize(), own[name].reset_index()))
    if "range" in study:
        found.append(Section("How far the events stay the same", RANGES, _ranges(study, "")))
    if "impact_range" in study:
        caption = "The same, counting only a change in the impacts, not in the phases between them."
        table = _ranges(study, "impact_")
        found.append(Section("How far the impacts stay the same", caption, table))
    if method == "local" and len(own["events"]):
        caption = "The derivative of each event's time with respect to each parameter."
        found.append(Section("Times of events", caption, _event_times(study, own["events"])))
    if "outputs" in own:
        caption = "The solver's error is the change when some of the runs are repeated more finely."
        found.append(Section("The results", caption, headed(own["outputs"], HEADINGS)))
    if "chances" in own:
        caption = (
            "The share of the independent runs with a result for which each holds, with its 95% "
            "interval."
        )
        table = (100 * own["chances"]).rename(in_words)
        headings = {"verdict": "verdict", "chance": "runs (%)", "low": "from (%)", "high": "to (%)"}
        found.append(Section("Chances", caption, headed(table, headings)))
    return found


def unit_of(study: xr.DataTree, parameter: str) -> str:
    """Empty if the model declares none, or the file is too old to say."""
    units = study.to_dataset().get("parameter_unit")
    return "" if units is None else str(units.sel(parameter=parameter).item())


def per(unit: str, other: str) -> str:
    """The unit of a derivative, such as ``m per N/m``."""
    return f"{unit} per {other}".strip() if other else unit


def edge_text(edge: float, value: float) -> str:
    """An end of a range around `value`."""
    return amount(edge, digits=digits_to_tell(edge, value)) if isfinite(edge) else ""


def _by_result(study: xr.DataTree, title: str, table: pd.DataFrame) -> Section:
    rows = {name: ("row", table[name].to_numpy(dtype=str)) for name in ("output", "parameter")}
    own, caption = (
        study.to_dataset().sel(xr.Dataset(rows).variables),
        INDICES[study.attrs["method"]],
    )
    extra = ("unit", "value", "nominal", "parameter_unit")
    table = table.assign(**{name: own[name].to_numpy() for name in extra if name in own})
    if "linear_range" in own:
        caption += LINEAR.format(own["linear_range"].attrs["tolerance"])
        for name, edges in zip(("from", "to"), own["linear_range"].to_numpy().T, strict=True):
            table[name] = [*map(edge_text, edges, table["nominal"])]
    return Section(title, caption, headed(table, HEADINGS))


def _ranges(study: xr.DataTree, prefix: str) -> pd.DataFrame:
    ends, changes = (study[f"{prefix}{name}"].to_pandas() for name in ("range", "change"))
    changes, values = changes.replace("", UNCHANGED), study["nominal"].to_series()
    units = {name: unit_of(study, name) for name in values.index}
    columns = {
        "value": values,
        **({"unit": pd.Series(units)} if any(units.values()) else {}),
        "same from": [*map(edge_text, ends["below"], values)],
        "up to": [*map(edge_text, ends["above"], values)],
        "what happens below": changes["below"],
        "what happens above": changes["above"],
    }
    return pd.DataFrame(columns).rename(lambda name: explained(name, study.attrs))


def _event_times(study: xr.DataTree, table: pd.DataFrame) -> pd.DataFrame:
    unit = time_unit_of(study.attrs)
    headings = {"name": "event", "bodies": "bodies", "t": with_unit("time", unit)}
    for name in study["parameter"].to_numpy():
        headings[f"dt/d {name}"] = with_unit(f"by {name}", per(unit, unit_of(study, name)))
    return headed(table.assign(name=table["name"].map(in_words)), headings)
