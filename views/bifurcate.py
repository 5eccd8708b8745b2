"""The bifurcation diagram, with its tables and findings."""

from itertools import groupby

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from ..experiments.dynamics.attractors import STOPPED
from ..experiments.dynamics.bifurcate import branches_of, summary
from ..experiments.steady.branch import UNBOUNDED
from .branches import draw_branch
from .equilibrium import of_branch
from .finding import Finding, Number, cite
from .orbit import frame_of
from .poincare import bounded, labels_of, varying
from .sections import Section, headed, with_unit
from .style import INK, colour, label, legend, subplots

MOST_STATES, MOST_POINTS = 4, 6

_OUT, _BACK, _ORBIT = INK, colour(5), colour(1)


def figures(study: xr.DataTree) -> dict[str, Figure]:
    """A diagram for each state that varies, and a response for each output, named after them."""
    size, branches = study.sizes["state"], branches_of(study)
    found = [study["attractors"]["states"], *(study[key]["states"] for key in branches)]
    if "steady" in study.children:
        found += [study[key][end] for key in branches for end in ("lowest", "highest")]
    shown = varying(np.vstack([bounded(study, own).reshape(-1, size) for own in found])) or [0]
    names, apart = study["state"].to_numpy().tolist(), _apart(study)
    diagrams = {names[k]: _diagram(study, k, apart) for k in shown[:MOST_STATES]}
    responses = {
        f"output {name}" if name in names else name: _response(study, name)
        for name in _outputs(study)
    }
    if responses and "phase" in study["branch"]:
        responses["first harmonic"] = _harmonic(study, shown[0])
    return responses | diagrams


def tables(study: xr.DataTree) -> dict[str, pd.DataFrame]:
    attractors = study["attractors"].to_dataset()["states"].to_series().unstack("state", sort=False)
    return {
        "points": _orbits(study["points"].to_dataset(), "point"),
        **{key: _orbits(study[key].to_dataset(), "orbit") for key in branches_of(study)},
        "attractors": attractors.dropna(),
    }


def findings(study: xr.DataTree) -> list[Finding]:
    """What happens to each branch; then hysteresis, and the values that have no attractor."""
    name = study.attrs["parameter"]
    found = of_branch(study, "steady") if "steady" in study.children else []
    for key in branches_of(study):
        found += _fate(study, key)
    if study["branch"].sizes["orbit"] and study.attrs["ending"] != UNBOUNDED:
        found += [_peak(study, output) for output in _outputs(study)]
    if (apart := _apart(study)).any():
        words = (
            "The way out and the way back settle on different motions at {name} = {ranges}: there "
            "the motion depends on its history, or settles slowly."
        )
        found.append(Finding(words, "hysteresis", name=name, ranges=_ranges(study, apart)))
    complaints = study["attractors"]["complaint"].to_numpy()
    failed = complaints != ""
    if "steady" in study.children:  # a motion that settles on the steady state has no returns
        failed &= ~np.char.startswith(complaints.astype(str), STOPPED)
    if failed.any():
        words = (
            "There is no attractor to draw at {name} = {ranges}, on one way or both. At the "
            "first, {why}."
        )
        facts = {
            "ranges": _ranges(study, failed.any(axis=0)),
            "why": complaints[failed][0].rstrip("."),
        }
        found.append(Finding(words, "gaps", name=name, **facts))
    return found + frame_of(study)


def sections(study: xr.DataTree) -> list[Section]:
    name, lines = study.attrs["parameter"], "Lines: the orbits followed."
    if "steady" in study.children:
        lines = "Lines: the steady state, and the lowest and highest value on each cycle."
    dots = (
        f"Dots: the state {study.attrs['map']}, once the motion has settled. Each value of {name} "
        f"starts where the one before it ended, out and then back. {lines}"
    )
    response = "Over one period of each orbit: solid where it is stable, and dashed where not."
    diagrams = [
        Section(f"{shown} over {name}", dots if shown in study["state"] else response, own)
        for shown, own in figures(study).items()
    ]
    headings = {
        "branch": "branch",
        "kind": "kind",
        "value": with_unit(name, study.attrs["parameter_unit"]),
        "period": with_unit("period", study.attrs["time_unit"]),
    }
    kinds = (
        "In the order met. At a Hopf point a cycle is born. At a fold, period doubling or torus, "
        "multipliers cross the unit circle at 1, at -1 or as a complex pair. At a grazing the "
        "orbit touches a guard, and at a sliding a phase of sticking is born or dies. At a branch "
        "point, other orbits split off."
    )
    points = pd.DataFrame(summary(study)["points"], columns=list(headings))
    return [*diagrams[:1], Section("Bifurcations", kinds, headed(points, headings)), *diagrams[1:]]


def _outputs(study: xr.DataTree) -> list[str]:
    return study["output"].to_numpy().tolist() if "output" in study.coords else []


def _at(study: xr.DataTree, key: str, index: int) -> Finding:
    value = cite(study, f"{key}/value", unit=study.attrs["parameter_unit"], digits=7, orbit=index)
    return Finding("{name} = {value}", name=study.attrs["parameter"], value=value)


def _fate(study: xr.DataTree, key: str) -> list[Finding]:
    branch = study[key]
    origin, ending = (
        branch.attrs.get("origin", "start"),
        branch.attrs.get("ending", study.attrs["ending"]),
    )
    if not branch.sizes["orbit"]:
        first = cite(
            study, "attractors/value", digits=6, value=study["attractors"]["value"].to_numpy()[0]
        )
        words = "No orbit is followed, since at {name} = {first} {why}"
        if "steady" in study.children:
            words = "No orbit is followed, since {why}"
        return [Finding(words, "branch", name=study.attrs["parameter"], first=first, why=ending)]
    stable, kinds = (branch[name].to_numpy() for name in ("stable", "kind"))
    verdicts, last = np.where(stable, "stable", "unstable").tolist(), len(kinds) - 1

    def met(index: int) -> Finding:
        changes = index < last and stable[index + 1] != stable[index]
        words = "a {kind} at {place}" + " (becoming {after})" * bool(changes)
        kind, after = kinds[index].replace("-", " "), verdicts[min(index + 1, last)]
        return Finding(words, kind=kind, place=_at(study, key, index), after=after)

    opening = {
        "start": "The orbit is {first} at {start}, and meets {points}.",
        "end": "From the other end, an orbit is {first} at {start}, and meets {points}.",
        "doubling": "An orbit of twice the period splits off, {first}, near {start}, and meets "
        "{points}.",
        "gentle": "The onset at {start} is gentle: a cycle grows from nothing. It meets {points}.",
        "jump": "The onset at {start} is a jump: no small stable cycle takes over, so the motion "
        "leaps to a large one. The cycle that is born there meets {points}.",
    }[origin]
    points = [met(int(index)) for index in np.flatnonzero((kinds != "") & (kinds != "hopf"))]
    if len(points) > MOST_POINTS:
        more = Number(len(points) - MOST_POINTS + 1, source=f"count of {key}/kind")
        points[MOST_POINTS - 1 :] = [Finding("{more} others", more=more)]
    facts = {
        "first": verdicts[0],
        "start": _at(study, key, 0),
        "points": points or "no bifurcation",
    }
    closing = (
        "It ends at {end}, where {why}." if ending else "It leaves the range at {end}, {last}."
    )
    return [
        Finding(
            opening,
            "onset" if origin in ("gentle", "jump") else "branch",
            see="Bifurcations",
            **facts,
        ),
        Finding(closing, "ending", end=_at(study, key, last), why=ending, last=verdicts[last]),
    ]


def _peak(study: xr.DataTree, name: str) -> Finding:
    own = study["branch"].to_dataset().sel(output=name)
    index = int(own["outputs"].fillna(-np.inf).to_numpy().argmax())
    unit = study["output_unit"].sel(output=name).item()
    value = cite(study, "branch/outputs", unit=unit, digits=5, orbit=index, output=name)
    words = "Among the orbits of the first branch, {name} is greatest at {place}, with {value}."
    return Finding(words, "peak", name=name, place=_at(study, "branch", index), value=value)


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


def _ranges(study: xr.DataTree, chosen: NDArray[np.bool_]) -> list[Finding]:
    """The widest stretches of the `chosen` values."""
    values = study["attractors"]["value"].to_numpy()
    runs = [[*run] for on, run in groupby(range(len(values)), chosen.__getitem__) if on]
    runs.sort(key=len, reverse=True)
    found = []
    for run in runs[:4]:
        low, high = (
            cite(study, "attractors/value", digits=4, value=values[run[k]]) for k in (0, -1)
        )
        found.append(Finding("{low} to {high}" if len(run) > 1 else "{low}", low=low, high=high))
    return found + [Finding("elsewhere")] * (len(runs) > 4)


def _orbits(own: xr.Dataset, dimension: str) -> pd.DataFrame:
    """A row for each return of each orbit."""
    rows = own.drop_dims(set(own.dims) - {dimension}).to_dataframe()
    if "outputs" in own:
        rows = pd.concat([rows, own["outputs"].to_pandas()], axis=1)
    rows = rows.loc[np.repeat(own[dimension], own.sizes["return"])]
    states = own["states"].to_numpy().reshape(-1, own.sizes["state"])
    return pd.concat([rows, pd.DataFrame(states, rows.index, own["state"].to_numpy())], axis=1)


def _limits(study: xr.DataTree) -> tuple[float, float]:
    values = study["attractors"]["value"].to_numpy()
    return values.min() - np.ptp(values) / 100, values.max() + np.ptp(values) / 100


def _frame(study: xr.DataTree) -> tuple[Figure, Axes]:
    canvas, (axes,) = subplots(size=(7.0, 4.6))
    axes.set_xlim(_limits(study))
    axes.set_xlabel(label(study.attrs["parameter"], study.attrs["parameter_unit"]))
    return canvas, axes


def _response(study: xr.DataTree, name: str) -> Figure:
    canvas, axes = _frame(study)
    for key in branches_of(study):
        _draw(axes, study[key], study[key].to_dataset()["outputs"].sel(output=name).to_numpy())
    axes.set_ylabel(label(name, study["output_unit"].sel(output=name).item()))
    legend(canvas)
    return canvas


def _harmonic(study: xr.DataTree, state: int) -> Figure:
    canvas, grid = subplots(2, size=(7.0, 5.6), sharex=True)
    grid[0].set_xlim(_limits(study))
    for key in branches_of(study):
        for axes, part in zip(grid, ("amplitude", "phase"), strict=True):
            _draw(axes, study[key], study[key][part].to_numpy()[:, state])
    grid[0].set_ylabel(f"amplitude of {labels_of(study)[state]}")
    grid[1].set_ylabel("phase lag (degrees)")
    grid[1].set_xlabel(label(study.attrs["parameter"], study.attrs["parameter_unit"]))
    legend(canvas)
    return canvas


def _diagram(study: xr.DataTree, state: int, apart: NDArray[np.bool_]) -> Figure:
    canvas, axes = _frame(study)
    axes.grid(visible=False)
    _attractors(axes, study, state, apart)
    steady, name = study.children.get("steady"), labels_of(study)[state]
    if steady:
        calm, heights = (
            steady["stability"].to_numpy() != "unstable",
            steady["states"].to_numpy()[:, state],
        )
        draw_branch(
            axes,
            steady["value"].to_numpy(),
            heights,
            calm,
            steady["kind"].to_numpy(),
            "state",
            colour(0),
        )
    for branch in (study[key] for key in branches_of(study)):
        heights = np.sort(branch["states"].to_numpy()[..., state], axis=1)
        if steady:
            heights = np.column_stack(
                [branch[end].to_numpy()[:, state] for end in ("lowest", "highest")]
            )
        _draw(axes, branch, heights)
    axes.set_ylabel(
        f"{name}, lowest and highest" if steady else f"{name}, {label(study.attrs['map'])}"
    )
    legend(canvas)
    return canvas


def _draw(axes: Axes, branch: xr.DataTree | xr.DataArray, heights: NDArray[np.float64]) -> None:
    values, stable, kinds = (branch[key].to_numpy() for key in ("value", "stable", "kind"))
    if branch.attrs.get("ending") == UNBOUNDED:  # its last stretch would dwarf all else
        near = np.abs(values - values[-1]) < np.ptp(axes.get_xlim()) / 100
        heights = heights if near.all() else np.where(near, np.nan, heights.T).T
    draw_branch(axes, values, heights, stable, kinds, "orbit", _ORBIT)


def _attractors(axes: Axes, study: xr.DataTree, state: int, apart: NDArray[np.bool_]) -> None:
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
    for shade, name in names.items():
        axes.plot([], [], "o", ms=4, color=shade, label=name)
