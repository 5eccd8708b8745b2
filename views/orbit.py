"""The figures, tables and findings of a periodic orbit."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..core.scene import Drawing
from ..storage.motion import motion_from
from ..storage.study import arguments_of, groups_of
from .motion.take import Take
from .sections import Section, amount, figure_sections, headed, with_unit
from .style import (
    GREY,
    INK,
    PALETTE,
    colour,
    counted,
    figure,
    label,
    legend,
    literal,
    styled,
    subplots,
)

MOST_STATES = 6
_MARKERS = "os^"
"""With the colours, these tell the kinds of event apart."""

_CAPTIONS = {
    "orbit": (
        "The orbit",
        "Left: the closed curve in the plane of two states. Right: one period in time. Dots mark "
        "the state just after each event, and dotted lines are jumps.",
    ),
    "multipliers": (
        "Multipliers in the unit circle",
        "Each period multiplies a small disturbance by these numbers, one for each direction. The "
        "orbit is stable if all are inside the circle. One at 0 is a direction that sticking or a "
        "plastic impact wipes out.",
    ),
}


def figures(study: xr.DataTree) -> dict[str, Figure]:
    return {"orbit": _orbit(study), "multipliers": _multipliers(study)}


def tables(study: xr.DataTree) -> dict[str, pd.DataFrame]:
    names = ("section", "multipliers", "derivatives")
    listed = {name: study[name].to_dataset().to_dataframe() for name in names}
    return {**listed, "events": study["events"].to_dataset()[["time", "name"]].to_dataframe()}


def takes(study: xr.DataTree) -> list[Take]:
    drawing = Drawing.from_groups(study["drawing"].children)
    return [Take.of("one period", drawing, motion_from(groups_of(study)))]


def findings(study: xr.DataTree) -> list[str]:
    """The period and the verdict; then what was left out, and how the orbit was reached."""
    multipliers, attrs = tables(study)["multipliers"], study.attrs
    largest = multipliers["modulus"][~multipliers["trivial"]].to_numpy().max(initial=0)
    fate = {
        "stable": f"shrinks to {amount(largest, digits=4)} of its size in each period"
        if largest > 1e-9
        else "is wiped out within one period",
        "unstable": f"grows {amount(largest, digits=4)} times in each period",
        "neutral": "neither grows nor dies away, as far as the multipliers can tell",
    }[attrs["stability"]]
    period = amount(study["period"].item(), attrs["time_unit"], 9)
    found = [
        f"There is an orbit of period {period}, and it is {attrs['stability']}: "
        f"a small disturbance {fate}."
    ]
    for name, row in tables(study)["section"].query("drifting").iterrows():
        drift = amount(row["drift"], row["unit"], 6)
        found.append(f"Nothing depends on {name}, which drifts by {drift} in each period.")
    if attrs["fewest_returns"] < arguments_of(study)["returns"]:
        found.append(f"It closes sooner, after {counted(attrs['fewest_returns'], 'return')}.")
    if attrs["settled"]:
        found.append(
            f"The start was too far for Newton's method, so the motion was first left to settle "
            f"for {counted(attrs['settled'], 'period')}."
        )
    return found


def sections(study: xr.DataTree) -> list[Section]:
    listed = tables(study)
    multipliers = listed["multipliers"]
    multipliers["trivial"] = np.where(multipliers["trivial"], "along the orbit", "")
    parts = {"real": "real part", "imaginary": "imaginary part", "modulus": "modulus"}
    derivatives = {"parameter": "parameter", "value": "value", "period_gradient": "derivative"}
    return [
        *figure_sections(figures(study), _CAPTIONS),
        Section(
            f"The state {study.attrs['map']}",
            "The orbit passes through this state.",
            headed(listed["section"], {"state": "state", "value": "value", "unit": "unit"}),
        ),
        Section(
            "Multipliers",
            "The eigenvalues of the monodromy matrix, with the saltation of every event. Without t "
            "in the model, one of them is 1 and only shifts the motion along the orbit.",
            headed(multipliers, {**parts, "trivial": "remark"}),
        ),
        Section(
            "How the period depends on the parameters",
            "The derivative of the period, as the orbit itself moves with the parameter.",
            headed(listed["derivatives"], derivatives),
        ),
        Section(
            "Events in one period",
            "",
            headed(
                listed["events"],
                {"time": with_unit("time", study.attrs["time_unit"]), "name": "event"},
            ),
        ),
    ]


def _orbit(study: xr.DataTree) -> Figure:
    motion, section = motion_from(groups_of(study)), tables(study)["section"]
    events = motion.t_start + motion.log.time
    # The instant before each event gives the near end of its jump.
    times = np.linspace(motion.t_start, motion.t, 2001)
    times = np.unique([*times, *events, *np.nextafter(events, -np.inf)]).clip(motion.t_start)
    states = motion.vectors(times)[:, 0]
    moving = np.flatnonzero(~section["drifting"] & (np.ptp(states, axis=0) > 0)).tolist()
    shown = (moving or [0])[:MOST_STATES]
    names = [label(name, unit) for name, unit in section["unit"].items()]
    across, up = plane_of(list(section.index), shown)

    canvas = figure(9.6, max(4.0, 0.8 + 1.1 * len(shown)))
    grid = canvas.add_gridspec(len(shown), 2)
    panels = [(styled(canvas.add_subplot(grid[:, 0])), states[:, across], states[:, up])]
    panels[0][0].set(xlabel=names[across], ylabel=names[up])
    for row, state in enumerate(shown):
        axes = styled(canvas.add_subplot(grid[row, 1]))
        axes.set(ylabel=names[state].replace(" (", "\n("), xlim=(times[0], times[-1]))
        axes.tick_params(labelbottom=state == shown[-1])
        panels.append((axes, times, states[:, state]))
    axes.set_xlabel(label("t", study.attrs["time_unit"]))
    after, kinds = np.searchsorted(times, events), [name for name, _ in motion.sequence()]
    for axes, x, y in panels:
        axes.plot(x, y, ":", color=GREY, linewidth=1)
        axes.plot(np.insert(x, after, np.nan), np.insert(y, after, np.nan), color=INK, lw=1.4)
        for number, kind in enumerate([*dict.fromkeys(kinds)][: len(_MARKERS) * len(PALETTE)]):
            own = after[np.equal(kinds, kind)]
            marker, shade = _MARKERS[number // len(PALETTE)], colour(number)
            axes.plot(x[own], y[own], marker, c=shade, ms=5, clip_on=False, label=literal(kind))
    legend(canvas)
    return canvas


def plane_of(names: list[str], among: list[int]) -> tuple[int, int]:
    """Two states to draw against each other: a coordinate and its speed, or else the first two."""
    listed = {names[index]: index for index in among}
    for name, index in listed.items():
        body, dot, state = name.rpartition(".")
        for speed in (f"{name}_dot", f"{body}{dot}v{state}"):
            if speed in listed:
                return index, listed[speed]
    return among[0], among[min(1, len(among) - 1)]


def _multipliers(study: xr.DataTree) -> Figure:
    table = tables(study)["multipliers"]
    canvas, (axes,) = subplots(size=(5.2, 4.6))
    circle = np.exp(1j * np.linspace(0, 2 * np.pi, 361))
    axes.fill(circle.real, circle.imag, facecolor=(colour(0), 0.06), edgecolor=GREY)
    outside = (table["modulus"] > 1) & (study.attrs["stability"] == "unstable")
    _dots(axes, table[~table["trivial"] & ~outside], "multiplier", colour(0), colour(0))
    _dots(axes, table[~table["trivial"] & outside], "unstable", colour(1), colour(1))
    _dots(axes, table[table["trivial"]], "along the orbit", INK, "white")
    axes.set(xlabel="real part", ylabel="imaginary part")
    axes.set_aspect("equal", adjustable="datalim")
    legend(canvas)
    return canvas


def _dots(axes: Axes, table: pd.DataFrame, name: str, edge: str, face: str) -> None:
    if len(table):
        axes.plot(table["real"], table["imaginary"], "o", mec=edge, mfc=face, ms=7, label=name)
