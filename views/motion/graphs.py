"""The panels that are graphs: states and energy over time, a phase portrait, and distances."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...core.motion import Floats
from ..sections import amount, with_unit
from ..style import INK, PALETTE, colour
from .geometry import Box, Points
from .panel import DASHES, Curve, Key, Marks, Panel, Pen
from .paths import Path, by_run, curves, run_pen
from .scenes import event_key, tame_among
from .sprites import Sprite
from .take import MAX_SERIES, Take, span

FORCES = {"normal": "normal force", "friction": "friction force", "reaction": "reaction"}

WARNING = "#b2182b"


def states(takes: Sequence[Take]) -> list[Panel]:
    """The first states that change, over time."""
    return _over_time(takes, {take: take.series for take in takes})


def energy(takes: Sequence[Take]) -> list[Panel]:
    """The energy over time, if the model has one."""
    name = with_unit("energy", takes[0].unit("J"))
    known = (take for take in takes if "energy" in take.drawing.quantities)
    return _over_time(takes, {take: {name: take.drawing.quantities["energy"]} for take in known})


def distances(takes: Sequence[Take]) -> list[Panel]:
    """How far the runs are apart over time, unless they never are."""
    lines, keys, label = [], [], ""
    for take in takes:
        if (apart := take.distance) is not None and (apart.values > 0).any():
            heights = np.log10(np.where(apart.values > 0, apart.values, np.nan))
            lines.append(Curve(np.column_stack([apart.times, heights]), run_pen(takes, take)))
            keys.append(Key(take.label, lines[-1].pen))
            label = with_unit(apart.label, apart.unit)
    if not lines:
        return []
    drawn, (start, end) = Box.around([line.points for line in lines]), sorted(span(takes))
    box = padded(Box(start, end, np.floor(drawn.bottom), np.floor(drawn.top) + 1))
    panel = Panel("distance", "series", (takes[0].time_label, label), box, tuple(lines))
    return [replace(panel, keys=tuple(keys), logarithmic=True)]


def forces(take: Take) -> list[Panel]:
    """The forces of a run over time: those of its most heavily loaded contacts and joints."""
    found = []
    for name, title in FORCES.items():
        if name not in take.forces or not (abs(take.forces[name]) > take.least_force).any():
            continue
        values = take.forces[name].transpose("time", ...)
        times = values["time"].to_numpy()
        # Friction takes the order of the normal forces, so that a contact keeps its colour.
        loads = abs(take.forces["normal" if name == "friction" else name]).fillna(0).max("time")
        order = np.argsort(-loads.to_numpy(), kind="stable")[: np.count_nonzero(loads)]
        chosen = np.sort(order[: len(PALETTE)])
        dashes = DASHES[name == "reaction"]
        pens = [Pen(colour(n), max(1.1, 2.4 - 0.6 * n), dashes) for n in range(len(chosen))]
        lines = [np.column_stack([times, own]) for own in values.to_numpy().T[chosen]]
        known = take.forces["constraint"].to_numpy() if name == "reaction" else _contact_names(take)
        names = [str(known[place]) for place in chosen]
        # Only a contact that has a place is sure to bear a force, and not a torque.
        placed = take.forces["point"].notnull().any(["time", "axis"]).to_numpy()
        in_newtons = name != "reaction" and placed[chosen].all()
        label = with_unit(title, take.unit("N") if in_newtons else "")
        box = padded(Box.around([*lines, np.array([times[0], 0])]))
        panel = Panel(title, "series", (take.time_label, label), box, (*map(Curve, lines, pens),))
        found.append(_with_trust([take], replace(panel, keys=(*map(Key, names, pens),))))
    return found


def _contact_names(take: Take) -> list[str]:
    """Such as ``die on floor, contact 2``. The stored names have the numbers of corners instead."""
    pairs = take.forces["bodies"].transpose("contact", ...).to_numpy().tolist()
    counts = Counter(map(frozenset, pairs))
    seen: Counter[frozenset[str]] = Counter()
    names = []
    for stored, (first, second) in zip(take.forces["contact"].to_numpy(), pairs, strict=True):
        seen[pair := frozenset((first, second))] += 1
        number = f", contact {seen[pair]}" if counts[pair] > 1 else ""
        named = take.wording.contact(first, second)
        names.append(f"{named}{number}" if first else str(stored))
    return names


def portrait(takes: Sequence[Take]) -> list[Panel]:
    """The first state against the one most like its rate, or against that rate if it is alone."""
    if not takes[0].series:
        return []
    across, *others = takes[0].series
    rate = _rate(takes[0], across)
    up = max(others, key=lambda name: _likeness(takes[0].series[name], rate), default="")
    paths = {
        take: np.column_stack([take.series[across], take.series[up] if up else _rate(take, across)])
        for take in takes
        if across in take.series and (not up or up in take.series)
    }
    labels = (across, up or f"rate of {across}")
    return [_graph(takes, paths, Panel("phase portrait", "portrait", labels, Box(0, 0, 0, 0)))]


def padded(box: Box) -> Box:
    """With margins so wide that a value that is constant up to the solver's error looks so."""

    def margin(low: float, high: float, share: float) -> float:
        return max(share * (high - low), 1e-3 * max(abs(low), abs(high))) or 1.0

    return box.grown(margin(box.left, box.right, 0.02), margin(box.bottom, box.top, 0.08))


def _over_time(takes: Sequence[Take], values: Mapping[Take, Mapping[str, Floats]]) -> list[Panel]:
    names = list(dict.fromkeys(name for own in values.values() for name in own))
    return [
        _with_trust(
            takes,
            _graph(
                takes,
                {
                    take: np.column_stack([take.drawing.times, own[name]])
                    for take, own in values.items()
                    if name in own
                },
                Panel(name, "series", (takes[0].time_label, name), Box(0, 0, 0, 0)),
            ),
        )
        for name in names[:MAX_SERIES]
    ]


def _with_trust(takes: Sequence[Take], panel: Panel) -> Panel:
    """A graph over time, with an upright line where trust in a run ends."""
    for number, take in enumerate(takes):
        if (time := take.trusted_until) is not None:
            alone = len(takes) == 1
            pen = Pen(WARNING if alone else colour(number), 1.6, DASHES[3])
            line = Curve(np.array([[time, panel.box.bottom], [time, panel.box.top]]), pen)
            label = f"not to be trusted after t = {amount(time, take.time_unit)}"
            key = Key(label, pen) if alone else Key("end of trust", replace(pen, colour=INK))
            panel = replace(panel, curves=(*panel.curves, line), keys=(*panel.keys, key))
    return panel


def _rate(take: Take, name: str) -> Floats:
    """Forward differences, with NaN across the jump at an event."""
    times = take.drawing.times
    spans = np.diff(times, append=times[-1])
    with np.errstate(all="ignore"):
        rates = np.diff(take.series[name], append=np.nan) / spans
    return np.where(spans > 1e-9 * np.ptp(times), rates, np.nan)


def _likeness(values: Floats, rate: Floats) -> float:
    """The cosine of the angle between two series."""
    first, second = np.nan_to_num([values, rate])
    with np.errstate(all="ignore"):
        return float(np.nan_to_num(first @ second / np.linalg.norm(first) / np.linalg.norm(second)))


def _graph(takes: Sequence[Take], paths: Mapping[Take, Points], empty: Panel) -> Panel:
    """`empty` with each run's path, a dot that runs along it, and its events."""
    lines, keys, dots = [], [], []
    for take, path in paths.items():
        if len(take.bodies) == 1 or by_run(takes):
            found, named = curves(takes, take, [Path(0, path)])
        else:
            found, named = [Curve(path, Pen(INK, 1.3))], []
        lines += found
        keys += named
        dots.append(Sprite.dot(take.drawing.times, path, colour(takes.index(take))))
    across, up = (_tame([path * axis for path in paths.values()]) for axis in np.eye(2))
    marks = tuple(_marks(take, paths.get(take)) for take in takes)
    return replace(
        empty,
        box=padded(Box(across.left, across.right, up.bottom, up.top)),
        curves=tuple(lines),
        sprites=tuple(dots),
        marks=marks,
        keys=(*keys, *event_key(takes[0], marks[0])),
    )


def _marks(take: Take, path: Points | None) -> Marks:
    if path is None:
        return Marks(np.zeros((0, 2)), np.zeros(0))
    events, frames = take.marked
    return Marks(path[frames], take.events.times[events])


def _tame(paths: Sequence[Points]) -> Box:
    boxes = [Box.around([path]) for path in paths]
    return Box.around([boxes[number].corners for number in tame_among(boxes)])
