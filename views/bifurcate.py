"""The bifurcation diagram, with its tables and findings."""

from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from .poincare import bounded, labels_of, varying
from .sections import Section, amount, headed, listed, with_unit
from .style import INK, colour, label, subplots

MOST_STATES = 4

MARKERS = {
    "fold": "o",
    "period-doubling": "s",
    "torus": "D",
    "grazing": "v",
    "sliding": "^",
    "branch-point": "P",
}

_OUT, _BACK, _ORBIT = INK, colour(5), colour(1)


def figures(study: xr.DataTree) -> dict[str, Figure]:
    """A diagram for each state that varies, named after it."""
    size = study.sizes["state"]
    found = (
        bounded(study, study[group]["states"]).reshape(-1, size)
        for group in ("attractors", "branch")
    )
    shown = varying(np.vstack(list(found))) or [0]
    names, apart = study["state"].to_numpy().tolist(), _apart(study)
    return {names[k]: _diagram(study, k, apart) for k in shown[:MOST_STATES]}


def tables(study: xr.DataTree) -> dict[str, pd.DataFrame]:
    attractors = study["attractors"].to_dataset()["states"].to_series().unstack("state", sort=False)
    return {
        "points": _orbits(study["points"].to_dataset(), "point"),
        "branch": _orbits(study["branch"].to_dataset(), "orbit"),
        "attractors": attractors.dropna(),
    }


def findings(study: xr.DataTree) -> list[str]:
    """What happens to the orbit; then hysteresis, and the values that have no attractor."""
    name, values = study.attrs["parameter"], study["attractors"]["value"].to_numpy()
    found = _fate(study)
    if (apart := _apart(study)).any():
        found.append(
            f"The way out and the way back settle on different motions at {name} = "
            f"{_ranges(values, apart)}: there the motion depends on its history, or settles slowly."
        )
    complaints = study["attractors"]["complaint"].to_numpy()
    if (failed := complaints != "").any():
        found.append(
            f"There is no attractor to draw at {name} = {_ranges(values, failed.any(axis=0))}, "
            f"on one way or both. At the first, {complaints[failed][0].rstrip('.')}."
        )
    return found


def sections(study: xr.DataTree) -> list[Section]:
    name = study.attrs["parameter"]
    caption = (
        f"Dots: the state {study.attrs['map']}, once the motion has settled. Each value of {name} "
        "starts where the one before it ended, out and then back. Line: the orbit followed."
    )
    diagrams = [
        Section(f"{state} over {name}", caption, own) for state, own in figures(study).items()
    ]
    headings = {
        "kind": "kind",
        "value": with_unit(name, study.attrs["parameter_unit"]),
        "period": with_unit("period", study.attrs["time_unit"]),
    }
    kinds = (
        "In the order met. At a fold, period doubling or torus, multipliers cross the unit circle "
        "at 1, at -1 or as a complex pair. At a grazing the orbit touches a guard, and at a "
        "sliding a phase of sticking is born or dies. At a branch point, other orbits split off."
    )
    points = study["points"].to_dataset()[list(headings)].to_dataframe()
    return [*diagrams[:1], Section("Bifurcations", kinds, headed(points, headings)), *diagrams[1:]]


def _fate(study: xr.DataTree) -> list[str]:
    name, ending, branch = study.attrs["parameter"], study.attrs["ending"], study["branch"]
    if not branch.sizes["orbit"]:
        first = amount(study["attractors"]["value"].to_numpy()[0], digits=6)
        return [f"No orbit is followed, since at {name} = {first} {ending}"]
    values, stable, kinds = (branch[key].to_numpy() for key in ("value", "stable", "kind"))
    words = {True: "stable", False: "unstable"}

    def at(index: int) -> str:
        return f"{name} = {amount(values[index], study.attrs['parameter_unit'], 7)}"

    def met(index: int) -> str:
        changes = index + 1 < len(kinds) and stable[index + 1] != stable[index]
        fate = f" (becoming {words[stable[index + 1]]})" if changes else ""
        return f"a {kinds[index].replace('-', ' ')} at {at(index)}{fate}"

    points = listed(map(met, np.flatnonzero(kinds != "").tolist())) or "no bifurcation"
    return [
        f"The orbit is {words[stable[0]]} at {at(0)}, and meets {points}.",
        f"It ends at {at(-1)}, where {ending}."
        if ending
        else f"It leaves the range at {at(-1)}, {words[stable[-1]]}.",
    ]


def _apart(study: xr.DataTree) -> NDArray[np.bool_]:
    """The values at which the dots of one way lie clearly off those of the other."""
    states = bounded(study, study["attractors"]["states"])[:, :, -64:]
    known = states[np.isfinite(states).all(axis=-1)]
    varied = varying(known)
    if not varied:
        return np.zeros(states.shape[1], dtype=bool)
    out, back = states[..., varied] / np.ptp(known[:, varied], axis=0)
    apart = np.array(list(map(_differ, out, back)))
    # Among many values, one that stands alone is chance.
    return apart & (np.convolve(apart, [1, 0, 1], "same") > 0) if len(apart) > 200 else apart


def _differ(first: NDArray[np.float64], second: NDArray[np.float64]) -> bool:
    """Two samples of one chaotic attractor are about as near to each other as each is to itself."""
    count, both = len(first), np.vstack([first, second])
    distances = cdist(both, both) + np.diag(np.full(2 * count, 10.0))
    nearest = np.sort(distances.reshape(2, count, 2, count).min(axis=3), axis=1)[:, 3 * count // 4]
    own, other = np.diag(nearest) * (count > 1), np.diag(nearest[:, ::-1])
    return bool((other > 0.01 + 3 * own).any())


def _ranges(values: NDArray[np.float64], chosen: NDArray[np.bool_]) -> str:
    """The stretches of the `chosen` values, widest first."""
    runs = [[*run] for on, run in groupby(range(len(values)), chosen.__getitem__) if on]
    runs.sort(key=len, reverse=True)
    ends = (dict.fromkeys(amount(values[k], digits=4) for k in (run[0], run[-1])) for run in runs)
    return listed((" to ".join(pair) for pair in ends), most=4)


def _orbits(own: xr.Dataset, dimension: str) -> pd.DataFrame:
    """A row for each return of each orbit."""
    rows = own.drop_dims("state").to_dataframe().loc[np.repeat(own[dimension], own.sizes["return"])]
    states = own["states"].to_numpy().reshape(-1, own.sizes["state"])
    return pd.concat([rows, pd.DataFrame(states, rows.index, own["state"].to_numpy())], axis=1)


def _diagram(study: xr.DataTree, state: int, apart: NDArray[np.bool_]) -> Figure:
    canvas, (axes,) = subplots(size=(7.0, 4.6))
    axes.grid(visible=False)
    handles = [*_attractors(axes, study, state, apart), *_branch(axes, study, state)]
    values = study["attractors"]["value"].to_numpy()
    margin = 0.01 * np.ptp(values)
    axes.set_xlim(values.min() - margin, values.max() + margin)
    axes.set_xlabel(label(study.attrs["parameter"], study.attrs["parameter_unit"]))
    axes.set_ylabel(f"{labels_of(study)[state]}, {label(study.attrs['map'])}")
    columns = len(handles) if len(handles) <= 5 else 4
    style: dict[str, Any] = {"frameon": False, "fontsize": 9, "columnspacing": 1.0}
    canvas.legend(handles=handles, loc="outside lower center", ncols=columns, **style)
    return canvas


def _attractors(
    axes: Axes, study: xr.DataTree, state: int, apart: NDArray[np.bool_]
) -> list[Line2D]:
    """The way back has a colour of its own where it differs from the way out."""
    states = study["attractors"]["states"].isel(state=state).to_numpy()
    values = study["attractors"]["value"].to_numpy()
    apart = apart | np.isnan(states[0, :, 0]) & ~np.isnan(states[1, :, 0])
    size = np.clip(25 / np.sqrt(len(values)), 0.7, 4)
    for way, chosen, shade in ((1, apart, _BACK), (1, ~apart, _OUT), (0, slice(None), _OUT)):
        across, up = np.repeat(values[chosen], states.shape[2]), states[way, chosen].ravel()
        axes.plot(across, up, "o", color=shade, ms=size, mew=0, rasterized=True)
    back = f"{label(study.attrs['parameter'])} {'falling' if values[0] < values[-1] else 'rising'}"
    names = {_OUT: "attractor", _BACK: f"with {back}"} if apart.any() else {_OUT: "attractor"}
    return [Line2D([], [], ls="", marker="o", ms=4, color=c, label=n) for c, n in names.items()]


def _branch(axes: Axes, study: xr.DataTree, state: int) -> list[Line2D]:
    branch, handles = study["branch"], {}
    values, stable, kinds = (branch[key].to_numpy() for key in ("value", "stable", "kind"))
    heights = np.sort(branch["states"].isel(state=state).to_numpy(), axis=1)
    for steady, run in groupby(range(1, len(values)), stable.__getitem__):
        steps = [*run]
        rows, name = [steps[0] - 1, *steps], "stable orbit" if steady else "unstable orbit"
        line = "-" if steady else (0, (4, 2.5))
        handles[name], *_ = axes.plot(
            values[rows], heights[rows], ls=line, color=_ORBIT, lw=1.3, label=name
        )
    for kind, marker in MARKERS.items():
        if (own := kinds == kind).any():
            name = kind.replace("-", " ")
            handles[name], *_ = axes.plot(
                values[own],
                heights[own],
                marker,
                mec=_ORBIT,
                mfc="white",
                mew=1.3,
                label=name,
                zorder=3,
            )
    return [handles[name] for name in sorted(handles, key=lambda name: not name.endswith("orbit"))]
