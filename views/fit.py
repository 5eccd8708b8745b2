"""The figures and tables of `fit`."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from .sections import Section, amount, figure_sections, headed, with_unit
from .style import GREY, INK, PALETTE, colour, counted, label, literal, styled, subplots

MAX_STATES = 7
POSE_ERRORS = ("distance", "angle_deg")
BALL_COLOURS = {"white": PALETTE[0], "yellow": PALETTE[4], "red": "#c1121f"}

_OVERLAY = "Dots are measured, and lines are simulated."
_CAPTIONS = {
    "errors": ("How the errors are spread", "The further left a curve, the better the fits."),
    "overlay": ("The fit", _OVERLAY),
    "best": ("The best fit", _OVERLAY),
    "middle": ("A typical fit", _OVERLAY),
    "worst": ("The worst fit", _OVERLAY),
}
_ROLES = {
    "fitted": "that the fit covers",
    "calibration": "used in the calibration",
    "held out": "held out of the calibration",
}


def findings(study: xr.DataTree) -> list[str]:
    """The median error of each group of recordings, and what to beware of."""
    shots, found = study["shots"], []
    unit = shots["rms"].attrs["units"]
    for role, row in errors(study).iterrows():
        text = (
            f"Over {counted(int(row['shots']), 'recording')} {_ROLES[str(role)]}, the median RMS "
            f"distance between simulation and measurement is {amount(row['median'], unit)}."
        )
        if np.isfinite(forecast := row.get("forecast", np.nan)):
            text += (
                f" Fitted to its first second alone, a shot is then {amount(forecast, unit)} off."
            )
        if np.isfinite(distance := row.get("distance", np.nan)):
            text += f" On average the centre is {amount(distance, 'm')} off."
        if np.isfinite(angle := row.get("angle_deg", np.nan)):
            text += f" The mean error of the orientation is {amount(angle, 'degrees')}."
        found.append(text)
    if failed := int((shots["role"] == "failed").sum()):
        found.append(f"{counted(failed, 'recording')} could not be fitted; the table says why.")
    if "calibration" in study.children:
        found += study["calibration"].attrs["warnings"].splitlines()
    return found


def sections(study: xr.DataTree) -> list[Section]:
    """The calibrated parameters, the figures, and the recordings one by one."""
    found, unit = tables(study), study["shots"]["rms"].attrs["units"]
    parts = []
    if "calibration" in found:
        words = {"parameter": "parameter", "start": "before", "value": "calibrated"}
        table = headed(found["calibration"], words | {"low": "from", "high": "to", "unit": "unit"})
        parts.append(Section("Calibration", "Each value has its 95% confidence interval.", table))
    words = {"shot": "recording", "role": "role", "rms": with_unit("RMS distance", unit)}
    words |= {"distance": "mean distance (m)", "angle_deg": "mean angle (deg)"}
    words |= {name: name for name in study["shots"]["unknown"].to_numpy().tolist()}
    table = headed(found["shots"], words | {"message": "why it is not fitted"})
    each = Section("Each recording", "Its error, and the values fitted to it alone.", table)
    return [*parts, *figure_sections(figures(study), _CAPTIONS), each]


def tables(study: xr.DataTree) -> dict[str, pd.DataFrame]:
    """The quartiles of the error, the shared parameters, and each shot's fitted values."""
    found = {"errors": errors(study)}
    if "calibration" in study.children:
        group = study["calibration"].to_dataset()
        found["calibration"] = group[["start", "value", "low", "high", "unit"]].to_dataframe()
        if warnings := group.attrs["warnings"].splitlines():
            found["warnings"] = pd.DataFrame({"warning": warnings})
    shots = study["shots"].to_dataset()
    facts = shots[
        [name for name in ("role", "ball", "rms", "forecast", *POSE_ERRORS) if name in shots]
    ].to_dataframe()
    table = pd.concat([facts, shots["value"].to_pandas(), shots["message"].to_dataframe()], axis=1)
    return found | {"shots": table.loc[:, (table != "").any()]}


def errors(study: xr.DataTree) -> pd.DataFrame:
    """For each role, the count of shots and the quartiles of their RMS distance.

    Where the study has them, the median forecast and the mean errors of the pose follow.
    """
    shots = study["shots"].to_dataset().drop_dims("unknown").to_dataframe()
    by_role = shots.dropna(subset="rms").groupby("role")
    table = by_role["rms"].quantile([0.25, 0.5, 0.75]).unstack()
    table.columns = ["lower_quartile", "median", "upper_quartile"]
    table.insert(0, "shots", by_role.size())
    if "forecast" in shots:
        table["forecast"] = by_role["forecast"].median()
    for name in shots.columns.intersection(POSE_ERRORS):
        table[name] = by_role[name].mean()
    return table


def figures(study: xr.DataTree) -> dict[str, Figure]:
    """How the errors are spread, and the overlays of the best, the middle and the worst shot."""
    rms = study["shots"]["rms"].to_numpy()
    ranked = np.argsort(rms)[: np.isfinite(rms).sum()].tolist()
    if len(ranked) == 1:
        return {"overlay": overlay(study, ranked[0])}
    rows = {"best": ranked[0], "middle": ranked[len(ranked) // 2], "worst": ranked[-1]}
    return {"errors": _spread(study)} | {name: overlay(study, row) for name, row in rows.items()}


def overlay(study: xr.DataTree, row: int) -> Figure:
    """The measured samples of the `row`-th shot as dots, under its simulated paths."""
    samples, path = study["samples"].to_dataset(), study["paths"].to_dataset().isel(shot=row)
    samples = samples.isel(sample=samples["shot_index"].to_numpy() == row)
    states = {
        str(path["state"].to_numpy()[index]): samples.isel(sample=samples["state_index"] == index)
        for index in np.unique(samples["state_index"])
    }
    if "table" in study.attrs:
        canvas = _on_table(states, path, *study.attrs["table"])
    else:
        canvas = _in_time(dict(list(states.items())[:MAX_STATES]), path)
    rms = study["shots"]["rms"]
    size = f"{rms.to_numpy()[row]:.3g} {rms.attrs['units']}".strip()
    heading = f"{path['shot'].item():.60}: RMS {size}. Dots are measured, lines simulated."
    canvas.axes[0].set_title(literal(heading), loc="left", fontsize=10)
    return canvas


def _on_table(
    states: dict[str, xr.Dataset], path: xr.Dataset, length: float, width: float
) -> Figure:
    # One of these is drawn for every shot, and a fixed layout takes half the time.
    canvas = Figure(figsize=(7.2, 5.8))
    table = styled(canvas.add_axes((0.1, 0.37, 0.87, 0.57), aspect="equal"))
    apart = styled(canvas.add_axes((0.1, 0.08, 0.87, 0.19)))
    table.add_patch(Rectangle((0, 0), length, width, fill=False, edgecolor=GREY))
    for number, ball in enumerate(key.removesuffix(".x") for key in states if key.endswith(".x")):
        keys = [f"{ball}.x", f"{ball}.y"]
        x, y = (states[key] for key in keys)
        ink = BALL_COLOURS.get(ball.lower(), colour(number + 1))
        simulated = path["value"].sel(state=keys).to_numpy()
        table.plot(x["measured"], y["measured"], ".", color=ink, markersize=3)
        table.plot(*simulated.T, color=ink, linewidth=0.8)
        table.plot(*simulated[0], "o", color=ink, markeredgecolor=INK)
        distance = np.hypot(*((own["simulated"] - own["measured"]).to_numpy() for own in (x, y)))
        apart.plot(x["time"], 1000 * distance, ".", color=ink, markersize=3, label=literal(ball))
    table.set(
        xlabel="x (m)", ylabel="y (m)", xlim=(-0.02, length + 0.02), ylim=(-0.02, width + 0.02)
    )
    table.grid(False)
    apart.set(xlabel="time (s)", ylabel="distance (mm)", ylim=(0, None))
    apart.legend(loc=(0, 1), ncols=3, fontsize=8, frameon=False, markerscale=2, columnspacing=1)
    return canvas


def _in_time(states: dict[str, xr.Dataset], path: xr.Dataset) -> Figure:
    canvas, grid = subplots(len(states), 1, sharex=True)
    for axes, (key, samples) in zip(grid, states.items(), strict=True):
        own = path.sel(state=key)
        axes.plot(samples["time"], samples["measured"], ".", color=GREY, markersize=3)
        axes.plot(own["time"], own["value"], color=colour(0), linewidth=1)
        axes.set_ylabel(label(key, own["unit"].item()))
    grid[-1].set_xlabel("time (s)")
    return canvas


def _spread(study: xr.DataTree) -> Figure:
    shots = study["shots"].to_dataset()
    canvas, (axes,) = subplots()
    for role, rms in shots[["role", "rms"]].to_dataframe().dropna().groupby("role")["rms"]:
        axes.ecdf(rms, label=f"{role} ({len(rms)})")
    name = label("RMS distance", shots["rms"].attrs["units"])
    axes.set(xscale="log", xlabel=name, ylabel="share of shots that fit at least so well")
    axes.legend(frameon=False)
    return canvas
