"""The figures and tables of `fit`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from ..experiments.fitting.dataset import AS_NOISE
from ..experiments.fitting.intervals import CONFIDENCE
from . import ranking
from .finding import Finding, Number, cite
from .ranking import dotted
from .sections import Section, figure_sections, headed, time_unit_of, with_unit
from .style import GREY, INK, PALETTE, colour, label, literal, styled, subplots

MAX_STATES = 7
MAX_TOLD = 8
POSE_ERRORS = ("distance", "angle_deg")
BALL_COLOURS = {"white": PALETTE[0], "yellow": PALETTE[4], "red": "#c1121f"}

_INTERVAL = ("value", "low", "high")
_ESTIMATES = {"calibration": "parameter", "derived": "expression"}
_FURTHER = {
    "forecast": ("median", "", "Fitted to its first second alone, a shot is then {forecast} off."),
    "distance": ("mean", "m", "On average the centre is {distance} off."),
    "angle_deg": ("mean", "degrees", "The mean error of the orientation is {angle_deg}."),
}
_EACH = "Each recording"
_OVERLAY = "Dots are measured, and lines are simulated. Below them is what the fit leaves over."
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


def findings(study: xr.DataTree) -> list[Finding]:
    """The ranking, the calibrated values, the errors, and what to beware of."""
    found = [*ranking.findings(study), *_values(study), *_errors(study), *_leftover(study)]
    if failed := int((study["shots"]["role"] == "failed").sum()):
        count = Number(failed, source="count of shots/role == failed")
        template = "{count} of the recordings could not be fitted; the table says why."
        found.append(Finding(template, "failed", see=_EACH, count=count))
    if "calibration" in study.children:
        lines = study["calibration"].attrs["warnings"].splitlines()
        found += [Finding("{text}", "doubt", see="Calibration", text=line) for line in lines]
    return found


def _values(study: xr.DataTree) -> Iterator[Finding]:
    """Unless there are too many for a sentence."""
    clauses = [
        Finding(
            "{name} is {value} ({low} to {high})",
            name=name,
            value=cite(study, f"{group}/value", digits=4, **{dim: name}),
            low=cite(study, f"{group}/low", digits=4, **{dim: name}),
            high=cite(study, f"{group}/high", digits=4, **{dim: name}),
        )
        for group, dim in _ESTIMATES.items()
        if group in study.children
        for name in study[group][dim].to_numpy().tolist()
    ]
    if 0 < len(clauses) <= MAX_TOLD:
        level = Number(100 * CONFIDENCE, source="the level of the intervals")
        template = "With {level}% confidence, {values}."
        yield Finding(template, "values", see="Calibration", level=level, values=clauses)


def _errors(study: xr.DataTree) -> Iterator[Finding]:
    unit = study["shots"]["rms"].attrs["units"]
    for role, row in errors(study).iterrows():
        count, where = int(row["shots"]), f"where shots/role == {role}"
        template = "Over {count} recordings {role}, the median RMS distance"
        template = template if count > 1 else "In the recording {role}, the RMS distance"
        template += " between simulation and measurement is {median}."
        facts = {"median": Number(row["median"], unit, f"median of shots/rms {where}")}
        facts |= {"count": Number(count, source=f"count {where}")} if count > 1 else {}
        for key, (average, own_unit, sentence) in _FURTHER.items():
            if np.isfinite(row.get(key, np.nan)):
                facts[key] = Number(row[key], own_unit or unit, f"{average} of shots/{key} {where}")
                template += f" {sentence}"
        yield Finding(template, "error", see=_EACH, role=_ROLES[str(role)], **facts)


def _leftover(study: xr.DataTree) -> Iterator[Finding]:
    """Whether the residuals are noise, or show what the model leaves out."""
    shots = study["shots"].to_dataset()
    if "noise" in shots and (ratios := (shots["rms"] / shots["noise"]).to_series().dropna()).size:
        ratio = Number(ratios.median(), "", "median of shots/rms over shots/noise", digits=2)
        template = "The ratio of the residuals to the noise from sample to sample is {ratio}, so "
        quiet = ratio.value < AS_NOISE
        template += (
            "little is left to explain."
            if quiet
            else "the model leaves something out, or the noise is filtered."
        )
        yield Finding(template, "residuals", see=_CAPTIONS["overlay"][0], ratio=ratio)


def sections(study: xr.DataTree) -> list[Section]:
    """The ranking, the calibrated parameters, the figures, and the recordings one by one."""
    found, unit = tables(study), study["shots"]["rms"].attrs["units"]
    parts = ranking.sections(study)
    if "calibration" in found:
        words = {"parameter": "parameter", "start": "before", "value": "calibrated"}
        table = headed(found["calibration"], words | {"low": "from", "high": "to", "unit": "unit"})
        parts.append(Section("Calibration", "Each value has its 95% confidence interval.", table))
    words = {"shot": "recording", "recording": "recording", "role": "role"}
    words |= {"rms": with_unit("RMS distance", unit), "noise": with_unit("noise", unit)}
    words |= {"distance": "mean distance (m)", "angle_deg": "mean angle (deg)"}
    words |= {name: name for name in study["shots"]["unknown"].to_numpy().tolist()}
    table = headed(found["shots"], words | {"message": "why it is not fitted"})
    each = Section(_EACH, "Its error, and the values fitted to it alone.", table)
    return [*parts, *figure_sections(_fits(study), _CAPTIONS), each]


def noun(study: xr.DataTree) -> str:
    """What one recording is called."""
    return "shot" if "table" in study.attrs else "recording"


def tables(study: xr.DataTree) -> dict[str, pd.DataFrame]:
    """The quartiles of the error, the shared parameters, and each recording's fitted values."""
    found = {"errors": errors(study), **ranking.tables(study)}
    if "calibration" in study.children:
        group = study["calibration"].to_dataset()
        table = group[["start", *_INTERVAL, "unit"]].to_dataframe()
        if "derived" in study.children:
            derived = study["derived"].to_dataset().to_dataframe().rename_axis("parameter")
            table = pd.concat([table, derived.assign(unit="")])
        found["calibration"] = table
        if warnings := group.attrs["warnings"].splitlines():
            found["warnings"] = pd.DataFrame({"warning": warnings})
    shots = study["shots"].to_dataset()
    names = ("role", "ball", "rms", "noise", "forecast", *POSE_ERRORS)
    facts = shots[[name for name in names if name in shots]].to_dataframe()
    table = pd.concat([facts, shots["value"].to_pandas(), shots["message"].to_dataframe()], axis=1)
    return found | {"shots": table.loc[:, (table != "").any()].rename_axis(noun(study))}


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
    """The ranking, and the fits of the best scenario."""
    return ranking.figures(study) | _fits(study)


def _fits(study: xr.DataTree) -> dict[str, Figure]:
    """How the errors are spread, and the overlays of the best, the middle and the worst fit."""
    rms = study["shots"]["rms"].to_numpy()
    ranked = np.argsort(rms)[: np.isfinite(rms).sum()].tolist()
    if len(ranked) == 1:
        return {"overlay": overlay(study, ranked[0])}
    rows = {"best": ranked[0], "middle": ranked[len(ranked) // 2], "worst": ranked[-1]}
    return {"errors": _spread(study)} | {name: overlay(study, row) for name, row in rows.items()}


def overlay(study: xr.DataTree, row: int) -> Figure:
    """The measured samples of the `row`-th recording as dots, under its simulated paths."""
    samples, path = study["samples"].to_dataset(), study["paths"].to_dataset().isel(shot=row)
    samples = samples.isel(sample=samples["shot_index"].to_numpy() == row)
    states = {
        str(path["state"].to_numpy()[index]): samples.isel(sample=samples["state_index"] == index)
        for index in np.unique(samples["state_index"])
    }
    if "table" in study.attrs:
        canvas = _on_table(states, path, *study.attrs["table"])
    else:
        canvas = _in_time(dict(list(states.items())[:MAX_STATES]), path, time_unit_of(study.attrs))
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


def _in_time(states: dict[str, xr.Dataset], path: xr.Dataset, time_unit: str) -> Figure:
    """For each column the data under the fit, and below them what is left over."""
    size = (6.4, 4.6 if len(states) == 1 else 2.8 * len(states))
    heights = [2.4, 1] * len(states)
    canvas, grid = subplots(len(heights), 1, size=size, sharex=True, height_ratios=heights)
    for above, below, (key, samples) in zip(grid[::2], grid[1::2], states.items(), strict=True):
        own, dots = path.sel(state=key), dotted(len(samples["time"]))
        # The path has the corners, and the samples may be denser than it is.
        times = np.append(own["time"], samples["time"])
        order, values = np.argsort(times), np.append(own["value"], samples["simulated"])
        above.plot(samples["time"], samples["measured"], color=GREY, **dots)
        above.plot(times[order], values[order], color=colour(0), linewidth=1)
        above.set_ylabel(label(key, own["unit"].item()))
        below.axhline(0, color=colour(0), linewidth=1)
        below.plot(samples["time"], samples["measured"] - samples["simulated"], color=GREY, **dots)
        below.set_ylabel("residual")
    grid[-1].set_xlabel(label("time", time_unit))
    return canvas


def _spread(study: xr.DataTree) -> Figure:
    shots = study["shots"].to_dataset()
    canvas, (axes,) = subplots()
    for role, rms in shots[["role", "rms"]].to_dataframe().dropna().groupby("role")["rms"]:
        axes.ecdf(rms, label=f"{role} ({len(rms)})")
    name = label("RMS distance", shots["rms"].attrs["units"])
    axes.set(xscale="log", xlabel=name, ylabel=f"share of {noun(study)}s that fit at least so well")
    axes.legend(frameon=False)
    return canvas
