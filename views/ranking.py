"""How `fit` ranks several scenarios. Each function gives nothing for a fit of one."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from .finding import Finding, cite
from .sections import Section, figure_sections, headed, time_unit_of, with_unit
from .style import GREY, PALETTE, colour, label, literal, subplots

TITLE = "Ranking"

_TESTS = {"recordings": "the recordings held out", "stretches": "stretches left out of the fit"}
_CAPTIONS = {
    "ranking": (
        "What each scenario predicts",
        "At the top are the data, and each scenario's prediction of samples to which it was not "
        "fitted. Below are the residuals of each, from the best on, to one scale.",
    )
}


def findings(study: xr.DataTree) -> list[Finding]:
    """Which scenario predicts best, and which others the data rule out."""
    if "ranking" not in study.children:
        return []
    group = study["ranking"].to_dataset()
    table = group[["worse", "unknowns"]].to_dataframe()
    best, *others = table.index

    def scored(name: str) -> Finding:
        error = cite(study, "ranking/left_out", scenario=name)
        return Finding("{name} ({error})", name=name, error=error)

    template = "On {test}, the least RMS error is that of {best}."
    test = _TESTS[group.attrs["test"]]
    found = [Finding(template, "best", see=TITLE, test=test, best=scored(best))]
    if worse := [scored(name) for name in others if table["worse"][name]]:
        template = "The data speak against {worse}, by more than chance would."
        found.append(Finding(template, "worse", see=TITLE, worse=worse))
    if alike := [scored(name) for name in others if not table["worse"][name]]:
        template = "The data cannot tell {best} from {alike}."
        facts: dict[str, Any] = {"best": best, "alike": alike}
        if (counts := table["unknowns"][~table["worse"]]).nunique() > 1:
            template += " Of these, {simplest} has the fewest values to fit."
            facts["simplest"] = counts.idxmin()
        found.append(Finding(template, "alike", see=TITLE, **facts))
    return found


def tables(study: xr.DataTree) -> dict[str, pd.DataFrame]:
    """The scores from the best on, and the calibrated values of each scenario."""
    if "ranking" not in study.children:
        return {}
    group = study["ranking"].to_dataset()
    found = {"ranking": group[["left_out", "fitted", "unknowns", "margin", "worse"]].to_dataframe()}
    if "value" in group:
        values = group[["value", "low", "high"]].to_dataframe(["scenario", "parameter"])
        found["rivals"] = values.dropna(subset="value")
    return found


def sections(study: xr.DataTree) -> list[Section]:
    """The scores, the predictions, and the values."""
    if not (found := tables(study)):
        return []
    unit = study["ranking"]["left_out"].attrs["units"]
    words = {"scenario": "scenario", "left_out": with_unit("RMS left out", unit)}
    words |= {"fitted": with_unit("RMS fitted", unit), "unknowns": "values fitted"}
    caption = (
        "The margin is a scenario's excess of squared error over the best, as a multiple of what "
        "chance would give at 95% confidence. Above 1, the data tell the two apart. The rest of "
        "this report is on the best."
    )
    parts = [Section(TITLE, caption, headed(found["ranking"], words | {"margin": "margin"}))]
    parts += figure_sections(figures(study), _CAPTIONS)
    if "rivals" in found:
        words = {name: name for name in ("scenario", "parameter", "value")}
        table = headed(found["rivals"], words | {"low": "from", "high": "to"})
        parts.append(Section("Each scenario's values", "With 95% confidence intervals.", table))
    return parts


def figures(study: xr.DataTree) -> dict[str, Figure]:
    """The first column of the first recording that was tested."""
    if "ranking" not in study.children:
        return {}
    group = study["ranking"].to_dataset().isel(scenario=slice(len(PALETTE)))
    names, times = group["scenario"].to_numpy(), group["time"].to_numpy()
    errors, dots = group["error"].to_numpy(), dotted(len(times))
    size, heights = (6.4, 3.2 + len(names)), [3, *[1] * len(names)]
    canvas, (top, *rows) = subplots(len(heights), 1, size=size, sharex=True, height_ratios=heights)
    top.plot(times, group["measured"], color=GREY, **dots)
    top.set_ylabel(label(group.attrs["column"], group["left_out"].attrs["units"]))
    reach = 1.1 * np.abs(errors[np.isfinite(errors)]).max(initial=0) or 1
    for n, (axes, name) in enumerate(zip(rows, names, strict=True)):
        top.plot(times, group["measured"] + errors[n], color=colour(n), linewidth=1, zorder=20 - n)
        axes.plot(times, -errors[n], color=colour(n), **dots)
        axes.set(ylim=(-reach, reach), ylabel="residual")
        score = f"{name:.60}: RMS {group['left_out'].to_numpy()[n]:.3g}"
        axes.set_title(literal(score), loc="left", fontsize=9, pad=2)
    rows[-1].set_xlabel(label("time", time_unit_of(study.attrs)))
    return {"ranking": canvas}


def dotted(count: int) -> dict[str, Any]:
    """How to draw so many samples: the more of them, the smaller."""
    size = float(np.clip(60 / np.sqrt(count), 0.8, 3))
    return {"linestyle": "", "marker": ".", "markersize": size, "rasterized": count > 5000}
