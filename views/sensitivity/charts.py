"""The figures of a sensitivity study."""

from collections.abc import Callable, Iterator
from textwrap import fill
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ...core.scene import Drawing, thinned
from ...experiments.sweeps.job import result_of
from ..motion.sprites import body_colours
from ..scene import draw_paths
from ..style import GREY, INK, colour, label, literal, mixed, subplots
from .ranking import STEP, folded, ranked, shown

MAX_PANELS = 12
MAX_BARS = 12


def figures(study: xr.DataTree) -> dict[str, Figure]:
    """The study's figures by name."""
    method = study.attrs["method"]
    result = {}
    if method != "uncertainty" and shown(study):
        name, paint, key = _CHARTS[method]
        result[name] = canvas = _panels(study, paint)
        handles = [Patch(label=text, **style) for text, style in key.items()]
        canvas.legend(handles=handles, loc="outside upper center", ncols=3, frameon=False)
    if "sequences" in study.children and study["sequences"].sizes["sequence"] > 1:
        result["sequences"] = _sequences(study["sequences"].to_dataset())
        runs = study["runs"].to_dataset()
        runs = runs.isel(run=thinned(np.flatnonzero(runs["independent"]), 5000))
        if "x" in runs and "y" in runs:
            result["cloud"] = _cloud(study, runs)
        if shown(study):
            result["spread"] = _histograms(study, runs)
    return result


def _grid(study: xr.DataTree, height: float) -> tuple[Figure, Iterator[tuple[Axes, str]]]:
    outputs = shown(study)[:MAX_PANELS]
    columns = len(outputs) if len(outputs) <= 3 else 2 if len(outputs) == 4 else 3
    rows = -(-len(outputs) // columns)
    canvas, axes = subplots(rows, columns, size=(max(6.4, 3.8 * columns), 0.5 + height * rows))
    for spare in axes[len(outputs) :]:
        spare.remove()
    return canvas, zip(axes, outputs, strict=False)


def _panels(study: xr.DataTree, paint: Callable[[Axes, xr.Dataset], None]) -> Figure:
    canvas, panels = _grid(study, 1.0 + 0.28 * min(MAX_BARS, study.sizes["parameter"]))
    for axes, output in panels:
        own = ranked(study, output).head(parameter=MAX_BARS)
        count = own.sizes["parameter"]
        axes.set_yticks(range(count), [literal(name) for name in own["parameter"].to_numpy()])
        axes.set_ylim(count - 0.5, -0.5)
        axes.grid(visible=False, axis="y")
        axes.set_title(literal(output), fontsize=10, loc="left")
        axes.locator_params(axis="x", nbins=5)
        paint(axes, own)
    return canvas


def _tornado(axes: Axes, own: xr.Dataset) -> None:
    effect, nominal = own["effect"].to_numpy(), own["nominal"].to_numpy()
    rows = np.arange(len(effect))
    for number, sign in enumerate((-1, 1)):
        holds = np.ones(len(effect))
        if (edges := own.get("linear_range", own.get("range"))) is not None:
            room = np.abs(edges.to_numpy()[:, number] - nominal)
            holds = np.minimum(1, room / np.maximum(STEP * np.abs(nominal), 1e-300))
        axes.barh(rows, sign * effect, 0.65, color=colour(1 - number), alpha=0.25)
        axes.barh(rows, sign * effect * holds, 0.65, color=colour(1 - number))
    for row in rows[np.isnan(effect)]:
        axes.text(0, row, " no derivative", va="center", fontsize=9, color=INK)
    reach = 1.08 * np.nan_to_num(np.abs(effect)).max() or 1
    axes.set_xlim(-reach, reach)
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.ticklabel_format(axis="x", scilimits=(-3, 4))
    axes.set_xlabel(label("change", own["unit"].item()), fontsize=9)


def _paired(axes: Axes, own: xr.Dataset, names: tuple[str, str]) -> None:
    for number, name in enumerate(names):
        rows = np.arange(own.sizes["parameter"]) + 0.38 * (number - 0.5)
        bars = {"ecolor": INK, "elinewidth": 0.9}
        interval = own.get(f"{name}_interval")
        axes.barh(rows, own[name], 0.38, xerr=interval, color=colour(number), error_kw=bars)


def _sobol(axes: Axes, own: xr.Dataset) -> None:
    _paired(axes, own, ("total", "first_order"))
    axes.set_xlim(-0.05, 1.1)
    axes.set_xlabel("share of the variance", fontsize=9)


def _morris(axes: Axes, own: xr.Dataset) -> None:
    _paired(axes, own, ("mu_star", "sigma"))
    axes.set_xlabel(label("effect over the range", own["unit"].item()), fontsize=9)


_CHARTS: dict[str, tuple[str, Any, dict[str, dict[str, Any]]]] = {
    "local": (
        "tornado",
        _tornado,
        {
            f"parameter {STEP:.0%} lower": {"color": colour(1)},
            f"{STEP:.0%} higher": {"color": colour(0)},
            "pale: the derivative may not hold": {"color": GREY, "alpha": 0.3},
        },
    ),
    "sobol": (
        "indices",
        _sobol,
        {"total": {"color": colour(0)}, "first order": {"color": colour(1)}},
    ),
    "morris": (
        "indices",
        _morris,
        {"mean size, mu*": {"color": colour(0)}, "deviation, sigma": {"color": colour(1)}},
    ),
}


def _sequences(sequences: xr.Dataset) -> Figure:
    top = sequences.head(sequence=8)
    share = 100 * top["share"].to_numpy()
    canvas, (axes,) = subplots(size=(8.0, 1.0 + 0.62 * len(share)))
    rows = np.arange(len(share))
    errors = np.abs(100 * np.array([top["low"], top["high"]]) - share)
    axes.barh(rows, share, 0.3, xerr=errors, color=colour(0), ecolor=INK)
    for row, text in zip(rows, top["events"].to_numpy(), strict=True):
        lines = fill(folded(text), 140, max_lines=2, placeholder=" ...")
        axes.text(0, row - 0.2, literal(lines), fontsize=7.5, va="bottom", in_layout=False)
    axes.set(xlim=(0, 100), ylim=(len(share) - 0.7, -0.8), yticks=[], xlabel="share of runs (%)")
    axes.spines["left"].set_visible(False)
    axes.set_title(f"The commonest of {sequences.sizes['sequence']:,} sequences", fontsize=10)
    return canvas


def _cloud(study: xr.DataTree, runs: xr.Dataset) -> Figure:
    canvas, (axes,) = subplots(size=(8.0, 4.8))
    own: dict[int, str] = {}
    if "scene" in study.children:
        drawing = Drawing.from_groups(study["scene"].children)
        draw_paths(axes, {"nominal run": drawing})
        own = {body: mixed(fill, "black", 0.35) for body, fill in body_colours(drawing).items()}
    else:
        axes.set(**{f"{n}label": label(n, runs[n].attrs.get("units")) for n in "xy"})
    x, y = (runs[name].to_numpy().reshape(runs.sizes["run"], -1).T for name in "xy")
    bodies = runs["body"].to_numpy() if "body" in runs.coords else ["ends"]
    for number, body in enumerate(bodies):
        name = literal(body) if len(bodies) <= 6 else None
        dots = axes.scatter(
            x[number], y[number], 4, color=own.get(number, colour(number + 1)), label=name
        )
        dots.set(alpha=0.5, linewidths=0, zorder=1.9, rasterized=True)
    canvas.legend(loc="outside upper center", ncols=7, frameon=False, markerscale=3)
    return canvas


def _histograms(study: xr.DataTree, runs: xr.Dataset) -> Figure:
    canvas, panels = _grid(study, 2.0)
    for axes, output in panels:
        values = result_of(runs, output)
        axes.hist(values[np.isfinite(values)], 40, color=colour(0))
        axes.set(xlabel=label(output, study["unit"].sel(output=output).item()), ylabel="runs")
    return canvas
