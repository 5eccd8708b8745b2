"""The figures of steady states: eigenvalues, modes, a branch and a map of stability."""

from itertools import groupby
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, TwoSlopeNorm
from matplotlib.figure import Figure

from .branches import draw_branch, draw_points
from .style import GREY, INK, PALE, colour, label, legend, literal, subplots

MOST_STATES, MOST_MODES = 4, 6


def figures(study: xr.DataTree) -> dict[str, Figure]:
    if "map" in study.children:
        return {"map": _map(study)}
    if "branch" in study.children:
        drawn = {"stability": _stability, "eigenvalues": _paths, "branch": _states}
        return {name: draw(study) for name, draw in drawn.items()}
    if not study["modes"].sizes["mode"]:
        return {}
    return {"eigenvalues": _eigenvalues(study), "modes": _shapes(study)}


def measures(study: xr.DataTree) -> list[tuple[str, str]]:
    """The name and the unit of the rate of growth, and of the frequency."""
    unit = study.attrs["time_unit"]
    rate = f"1/{unit}" if unit else ""
    return [("rate of growth", rate), ("frequency", "Hz" if unit == "s" else rate)]


def _plane(study: xr.DataTree) -> tuple[Figure, Axes]:
    canvas, (axes,) = subplots(size=(5.6, 4.6))
    axes.axvline(0, color=GREY, linewidth=1)
    rate = measures(study)[0][1]
    axes.set(xlabel=label("real part", rate), ylabel=label("imaginary part", rate))
    return canvas, axes


def _eigenvalues(study: xr.DataTree) -> Figure:
    canvas, axes = _plane(study)
    modes = study["modes"].to_dataset()[["real", "imaginary"]].to_dataframe()
    for name, rule, shade in (
        ("dies away", "real < 0", colour(0)),
        ("grows", "real > 0", colour(1)),
        ("neither", "real == 0", GREY),
    ):
        if len(own := modes.query(rule)):
            axes.plot(own["real"], own["imaginary"], "o", color=shade, ms=7, label=name)
    legend(canvas)
    return canvas


def _shapes(study: xr.DataTree) -> Figure:
    modes, names = study["modes"].to_dataset(), study["state"].to_numpy().tolist()
    shown = [
        k for k, name in enumerate(names) if name.removesuffix("_dot") not in {*names} - {name}
    ]
    chosen = np.flatnonzero(modes["imaginary"] >= 0)[:MOST_MODES]
    columns = min(len(chosen), 3)
    canvas, grid = subplots(-(-len(chosen) // columns), columns, sharey=True)
    angle, hertz = np.linspace(0, 360, 121), measures(study)[1][1]
    for axes, mode in zip(grid, chosen, strict=False):
        own = modes.isel(mode=mode, state=shown[:8])
        real, imaginary = own["real"].item(), own["imaginary"].item()
        if imaginary:
            for name, size, phase in zip(
                *(own[k].to_numpy() for k in ("state", "amplitude", "phase")), strict=True
            ):
                axes.plot(angle, size * np.cos(np.radians(angle + phase)), label=literal(name))
            axes.set(xlabel="phase (degrees)", xticks=range(0, 361, 90))
        else:
            heights = own["amplitude"] * np.cos(np.radians(own["phase"]))
            shades = [colour(k) for k in range(len(heights))]
            axes.bar(list(map(literal, own["state"].to_numpy())), heights, color=shades)
        swing = f", {own['frequency'].item():.4g} {hertz}" if imaginary else ""
        axes.set_title(literal(f"growth {real:.3g}{swing}"), size=10)
    for axes in grid[len(chosen) :]:
        axes.remove()
    legend(canvas)
    return canvas


def _parameter(study: xr.DataTree, role: str = "parameter") -> str:
    return label(study.attrs[role], study.attrs[f"{role}_unit"])


def _upper(study: xr.DataTree) -> tuple[Any, Any]:
    """The real and imaginary parts of the paths, without the mirror image of a complex one."""
    real, imaginary = (study["branch"][part].to_numpy() for part in ("real", "imaginary"))
    own = (imaginary >= 0).any(axis=0)
    return real[:, own], np.abs(imaginary[:, own])


def _stability(study: xr.DataTree) -> Figure:
    canvas, grid = subplots(2, size=(6.4, 5.6), sharex=True)
    values, (real, imaginary), points = (
        study["branch"]["value"].to_numpy(),
        _upper(study),
        study["points"],
    )
    grid[0].axhline(0, color=GREY, linewidth=1)
    parts = (real, imaginary / (2 * np.pi)), (0 * points["value"], points["frequency"])
    for axes, measure, paths, marks in zip(grid, measures(study), *parts, strict=True):
        axes.plot(values, paths, linewidth=1.4)
        axes.set_ylabel(label(*measure))
        draw_points(
            axes, points["kind"].to_numpy(), points["value"].to_numpy(), np.asarray(marks), INK
        )
        stability = study["branch"]["stability"].to_numpy()
        for unstable, run in groupby(range(len(values)), lambda k: stability[k] == "unstable"):  # noqa: B023
            if unstable:
                own = values[list(run)]
                axes.axvspan(
                    own.min(), own.max(), color=colour(1), alpha=0.08, lw=0, label="unstable"
                )
    grid[1].set_xlabel(_parameter(study))
    legend(canvas)
    return canvas


def _paths(study: xr.DataTree) -> Figure:
    (canvas, axes), (real, imaginary), points = _plane(study), _upper(study), study["points"]
    for number, (across, up) in enumerate(zip(real.T, imaginary.T, strict=True)):
        axes.plot(across, up, "-o", color=colour(number), linewidth=1.4, markevery=[0], ms=5)
    heights = 2 * np.pi * points["frequency"].to_numpy()
    draw_points(axes, points["kind"].to_numpy(), 0 * heights, heights, INK)
    legend(canvas)
    return canvas


def _states(study: xr.DataTree) -> Figure:
    branch = study["branch"]
    values, states = branch["value"].to_numpy(), branch["states"].to_numpy()
    varied = np.flatnonzero(np.ptp(states, axis=0) > 1e-9 * np.abs(states).max(axis=0))
    shown = varied[:MOST_STATES].tolist() or [0]
    canvas, grid = subplots(len(shown), size=(6.4, 2.2 + 1.5 * len(shown)), sharex=True)
    for axes, state in zip(grid, shown, strict=True):
        calm = branch["stability"].to_numpy() != "unstable"
        draw_branch(
            axes, values, states[:, state], calm, branch["kind"].to_numpy(), "state", colour(0)
        )
        axes.set_ylabel(label(study["state"].to_numpy()[state], study["unit"].to_numpy()[state]))
    grid[-1].set_xlabel(_parameter(study))
    legend(canvas)
    return canvas


def _map(study: xr.DataTree) -> Figure:
    canvas, (axes,) = subplots(size=(6.6, 5.0))
    cells = study["map"]
    growth = np.where(cells["stability"] == "none", np.nan, cells["growth"].fillna(0))
    high, low = (np.nan_to_num(way * growth).max(initial=0) for way in (1, -1))
    norm = TwoSlopeNorm(0, -(low or high or 1), high or low or 1)
    axes.grid(visible=False)
    axes.set_facecolor(PALE)
    shades = ListedColormap(colormaps["RdBu_r"](np.linspace(0.2, 0.8, 256)))
    mesh = axes.pcolormesh(
        cells["first"], cells["second"], growth.T, cmap=shades, norm=norm, rasterized=True
    )
    bar = canvas.colorbar(mesh, label=label(*measures(study)[0]) + ": red is unstable")
    bar.ax.set_yscale("linear")
    for _, own in study["boundary"].to_dataset().drop_dims("state").to_dataframe().groupby("curve"):
        axes.plot(own["first"], own["second"], color=INK, lw=1.6, label="boundary of stability")
    axes.set(xlabel=_parameter(study, "first"), ylabel=_parameter(study, "second"))
    legend(canvas)
    return canvas
