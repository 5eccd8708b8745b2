"""The figure, table and findings of a Lyapunov spectrum."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from .sections import Section, amount, figure_sections, headed, with_unit
from .style import GREY, colour, label, subplots

MOST_PANELS = 6

_CAPTIONS = {
    "convergence": (
        "How the estimates settle",
        "Each exponent as estimated from the run up to each time. The band is the final value with "
        "two standard errors. A curve that still drifts at the end asks for a later t_end.",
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


def findings(study: xr.DataTree) -> list[str]:
    """Chaos or not; then the largest exponent, and the directions that have none."""
    table = tables(study)["exponents"]
    live = table.dropna()
    if live.empty:
        return ["Sticking or plastic impacts wipe out every small disturbance."]
    # Over a finite time, growth that is bounded or linear gives no zero, and no scatter shows that.
    doubt = 3 * live["error"] + np.log(100) / study.attrs["span"]
    neutral, (largest, error) = (live["exponent"].abs() <= doubt).sum(), live.iloc[0]
    if largest > doubt.iloc[0]:
        doubling = amount(np.log(2) / largest, study.attrs["time_unit"])
        verdict = f"Nearby motions part, twice as far every {doubling}: bounded motion is chaotic."
    elif not neutral:
        verdict = "The motion is stable: every small disturbance dies away."
    elif neutral == 1 and not study.attrs["forced"]:
        verdict = "There is no sign of chaos: one exponent is zero, as along a stable cycle."
    else:
        verdict = f"There is no sign of chaos: {neutral} of the exponents cannot be told from zero."
    size = f"{amount(largest, digits=4)} ± {amount(error, _rate(study), digits=1)}"
    found = [verdict, f"The largest exponent is {size}."]
    if lost := len(table) - len(live):
        found.append(
            f"Sticking, impacts or constraints collapse {lost} of {len(table)} directions."
        )
    return found


def sections(study: xr.DataTree) -> list[Section]:
    exponent = with_unit("exponent", _rate(study))
    headings = {"direction": "direction", "exponent": exponent, "error": "standard error"}
    caption = (
        "A small disturbance grows as exp(exponent * time). The error is that of the mean of 20 "
        "equal parts of the run. A direction that collapses has no exponent."
    )
    table = Section("Exponents", caption, headed(tables(study)["exponents"], headings))
    return [table, *figure_sections(figures(study), _CAPTIONS)]


def _rate(study: xr.DataTree) -> str:
    return f"1/{unit}" if (unit := study.attrs["time_unit"]) else ""
