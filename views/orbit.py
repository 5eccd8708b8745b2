"""The figures, tables and findings of a periodic orbit."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..core.motion import Floats
from ..core.scene import Drawing
from ..storage.motion import motion_from
from ..storage.study import arguments_of, groups_of
from .finding import Finding, Number, cite
from .motion.take import Take
from .sections import Section, figure_sections, headed, with_unit
from .style import (
    GREY,
    INK,
    PALETTE,
    colour,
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
    names = ("section", "multipliers", "derivatives", "outputs")
    listed = {name: study[name].to_dataset().to_dataframe() for name in names if name in study}
    return {**listed, "events": study["events"].to_dataset()[["time", "name"]].to_dataframe()}


def takes(study: xr.DataTree) -> list[Take]:
    drawing = Drawing.from_groups(study["drawing"].children)
    return [Take.of("one period", drawing, motion_from(groups_of(study)))]


def findings(study: xr.DataTree) -> list[Finding]:
    """The period and the verdict; the outputs; what was left out; and how it all was checked."""
    multipliers, attrs = tables(study)["multipliers"].query("not trivial"), study.attrs
    largest = Number(0.0, source="there is no multiplier")
    if len(multipliers):
        largest = cite(study, "multipliers/modulus", digits=4, multiplier=int(multipliers.index[0]))
    fate = {
        "stable": "shrinks to {largest} of its size in each period."
        if largest.value > 1e-9
        else "is wiped out within one period.",
        "unstable": "grows {largest} times in each period.",
        "neutral": "neither grows nor dies away, as far as the multipliers can tell.",
    }[attrs["stability"]]
    period = cite(study, "period", unit=attrs["time_unit"], digits=9)
    words = (
        "There is an orbit of period {period}, and it is {stability}: a small disturbance " + fate
    )
    facts = {"period": period, "stability": attrs["stability"], "largest": largest}
    found = [Finding(words, "orbit", see="Multipliers", **facts)]
    if "outputs" in study.children:
        outputs = [
            Finding(
                "{name} = {value}",
                name=name,
                value=cite(study, "outputs/value", unit=unit, digits=7, output=name),
            )
            for name, unit in tables(study)["outputs"]["output_unit"].items()
        ]
        found.append(Finding("Over one period, {outputs}.", "outputs", outputs=outputs))
    for name, row in tables(study)["section"].query("drifting").iterrows():
        drift = cite(study, "section/drift", unit=row["unit"], digits=6, state=name)
        words = "Nothing depends on {name}, which drifts by {drift} in each period."
        found.append(Finding(words, "drift", name=name, drift=drift))
    if attrs["fewest_returns"] < arguments_of(study)["returns"]:
        words = "It closes sooner, after {count} return" + "s" * int(attrs["fewest_returns"] > 1)
        found.append(Finding(words + ".", "returns", count=cite(study, "fewest_returns")))
    if attrs["settled"]:
        words = (
            "The start was too far for Newton's method, so the motion was first left to settle for "
            "{count} period" + "s" * int(attrs["settled"] > 1)
        )
        found.append(Finding(words + ".", "settled", count=cite(study, "settled")))
    if "closure" in attrs:
        words = "A fresh run closes to {closure} of the states' sizes"
        if np.isfinite(attrs["trivial_error"]):
            words += ", and the multiplier along the orbit is off unity by {trivial_error}"
        errors: dict[str, Any] = {
            name: cite(study, name, digits=1) for name in ("closure", "trivial_error")
        }
        found.append(Finding(words + ".", "check", **errors))
    return found + frame_of(study)


def frame_of(study: xr.DataTree) -> list[Finding]:
    """A note if the study has taken the time out of the equations."""
    words = "Coordinates that grow at a steady rate are given less that drift."
    return [Finding(words, "frame")] if study.attrs.get("moving_frame") else []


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
    steps = motion.t_start + motion.pieces.start  # which crowd where the motion is fast
    times = np.append(np.linspace(motion.t_start, motion.t, 2001), steps)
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
        axes.set(xscale="linear" if x is times else _scale(x), yscale=_scale(y))
        axes.plot(x, y, ":", color=GREY, linewidth=1)
        axes.plot(np.insert(x, after, np.nan), np.insert(y, after, np.nan), color=INK, lw=1.4)
        for number, kind in enumerate([*dict.fromkeys(kinds)][: len(_MARKERS) * len(PALETTE)]):
            own = after[np.equal(kinds, kind)]
            marker, shade = _MARKERS[number // len(PALETTE)], colour(number)
            axes.plot(x[own], y[own], marker, c=shade, ms=5, clip_on=False, label=literal(kind))
    legend(canvas)
    return canvas


def _scale(values: Floats) -> str:
    """Logarithmic for a state that is mostly orders below its peak, like the speed of a fault."""
    return "log" if values.min() > 0 and np.median(values) < values.max() / 1000 else "linear"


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
