"""The figure, table and findings of a Lyapunov spectrum."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from .finding import Finding, Number, cite
from .sections import Section, figure_sections, headed, with_unit
from .style import GREY, colour, label, subplots

MOST_PANELS = 6

_CAPTIONS = {
    "convergence": (
        "How the estimates settle",
        "Each exponent as estimated from the run up to each time. The band is the final value with "
        "twice its error. A curve that still drifts at the end asks for a later t_end.",
    )
}


def figures(study: xr.DataTree) -> dict[str, Figure]:
    live = tables(study)["exponents"].dropna().head(MOST_PANELS)
    if live.empty:
        return {}
    estimate = study["convergence"].to_dataset()["estimate"]
    canvas, grid = subplots(len(live), size=(6.4, 1.4 + 1.4 * len(live)), sharex=True)
    for axes, (number, (exponent, error)) in zip(grid, live.iterrows(), strict=True):
        values = estimate.isel(direction=number - 1).to_numpy()
        axes.axhspan(exponent - 2 * error, exponent + 2 * error, color=GREY, alpha=0.25, lw=0)
        axes.plot(estimate["time"], values, color=colour(0), linewidth=1.3)
        # The first estimates are wild, and would flatten the rest.
        reach = 1.5 * max(np.abs(values[len(values) // 10 :] - exponent).max(), 2 * error, 1e-9)
        axes.set_ylim(exponent - reach, exponent + reach)
        axes.ticklabel_format(axis="y", useOffset=False)
        axes.set_ylabel(with_unit(rf"$\lambda_{number}$", label(_rate(study))))
    grid[-1].set_xlabel(label("t", study.attrs["time_unit"]))
    return {"convergence": canvas}


def tables(study: xr.DataTree) -> dict[str, pd.DataFrame]:
    table = study.to_dataset()[["exponent", "error"]].to_dataframe()
    return {"exponents": table.set_axis(table.index + 1)}


def findings(study: xr.DataTree) -> list[Finding]:
    """Chaos or not; then the largest exponent, and the directions that have none."""
    table = tables(study)["exponents"]
    live = table.dropna()
    if live.empty:
        return [Finding("Sticking or plastic impacts wipe out every small disturbance.", "chaos")]
    # Over a finite time, growth that is bounded gives no zero, and no scatter need show that.
    doubt = 3 * live["error"] + np.log(100) / study.attrs["span"]
    neutral, facts = int((live["exponent"].abs() <= doubt).sum()), {}
    largest = cite(study, "exponent", digits=4, direction=0)
    if largest.value > doubt.iloc[0]:
        facts["time"] = Number(np.log(2) / largest.value, study.attrs["time_unit"], "ln 2/exponent")
        verdict = "Nearby motions part, twice as far every {time}: bounded motion is chaotic."
    elif not neutral:
        verdict = "The motion is stable: every small disturbance dies away."
    elif neutral == 1 < len(table) and not study.attrs["forced"]:
        verdict = "There is no sign of chaos: one exponent is zero, as along a stable cycle."
    else:
        facts["count"] = Number(neutral, source="count of exponent within its doubt of zero")
        verdict = "There is no sign of chaos: {count} of the exponents cannot be told from zero."
    error = cite(study, "error", unit=_rate(study), digits=1, direction=0)
    words = "The largest exponent is {largest} ± {error}."
    found = [
        Finding(verdict, "chaos", see="Exponents", **facts),
        Finding(words, "exponent", see="Exponents", largest=largest, error=error),
    ]
    if len(live) < len(table):
        lost = Number(len(table) - len(live), source="count of exponent that is NaN")
        words = "Sticking, impacts or constraints collapse {lost} of {total} directions."
        total = Number(len(table), source="size of exponent")
        found.append(Finding(words, "collapse", lost=lost, total=total))
    return found


def sections(study: xr.DataTree) -> list[Section]:
    exponent = with_unit("exponent", _rate(study))
    headings = {"direction": "direction", "exponent": exponent, "error": "error"}
    caption = (
        "A small disturbance grows as exp(exponent * time). The error combines that of the mean of "
        "20 equal parts of the run with the bias of a finite span. A direction that collapses has "
        "no exponent."
    )
    table = Section("Exponents", caption, headed(tables(study)["exponents"], headings))
    return [table, *figure_sections(figures(study), _CAPTIONS)]


def _rate(study: xr.DataTree) -> str:
    return f"1/{unit}" if (unit := study.attrs["time_unit"]) else ""
