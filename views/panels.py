"""What there is to see of one or several runs, as panels that a figure or a page then paints."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from ..core.motion import Floats, Ints, Motion
from ..core.scene import Drawing
from .geometry import Box, Points, Sprite, Viewpoint, sprites, viewpoints, walls
from .style import PALETTE, colour

MAX_EVENTS = 500
MAX_SERIES = 6
MAX_PATHS = 200
MAX_NAMES = 8


@dataclass(frozen=True, eq=False)
class Take:
    """One run as it is shown. Without its motion, it has no phases, events or states."""

    label: str
    drawing: Drawing
    motion: Motion | None = None

    def unit(self, si: str) -> str:
        """`si`, unless the model states no unit at all, and so may count in any."""
        return si if self.motion is None or any(self.motion.layout.units.values()) else ""

    @property
    def time_label(self) -> str:
        return _with_unit("time", self.unit("s"))

    @cached_property
    def events(self) -> list[tuple[float, str]]:
        """The time and description of the first `MAX_EVENTS` events."""
        if self.motion is None:
            return []
        times = (self.motion.t_start + self.motion.log.time[:MAX_EVENTS]).tolist()
        return [
            (time, f"{name}: {', '.join(bodies)}" if bodies else name)
            for time, (name, bodies) in zip(times, self.motion.sequence(), strict=False)
        ]

    @cached_property
    def phases(self) -> np.ndarray:
        """The name of each body's mode, with the axes frame and body."""
        assert self.motion is not None
        return self.motion.modes_at(self.drawing.times)

    @cached_property
    def series(self) -> dict[str, Floats]:
        """The first states that change, at each frame, by their name and unit."""
        if self.motion is None:
            return {}
        layout, states = self.motion.layout, self.motion.vectors(self.drawing.times)[:, 0]
        names = [name for own in layout.states for name in own]
        changing = np.flatnonzero((states != states[0]).any(axis=0)).tolist() or range(len(names))
        return {
            _with_unit(layout.keys[column], layout.units.get(names[column], "")): states[:, column]
            for column in changing[:MAX_SERIES]
        }


@dataclass(frozen=True, eq=False)
class Curve:
    """A line that NaN breaks. Those with a `label` are explained in the legend."""

    points: Points
    colour: str
    label: str = ""
    width: float = 1.6
    dashed: bool = False


@dataclass(frozen=True, eq=False)
class Mark:
    """An event, where a panel shows it."""

    point: Points
    time: float
    text: str


@dataclass(frozen=True, eq=False)
class Panel:
    """One pair of axes.

    Attributes
    ----------
    kind
        A ``scene`` has equal scales, and a ``series`` has time across.
    centre
        A dot that the panel follows; `box` is then measured from it.
    """

    name: str
    kind: Literal["scene", "series", "portrait"]
    labels: tuple[str, str]
    box: Box
    curves: tuple[Curve, ...] = ()
    sprites: tuple[Sprite, ...] = ()
    marks: tuple[Mark, ...] = ()
    centre: Sprite | None = None

    def box_at(self, time: float) -> Box:
        """What the panel shows at `time`."""
        if self.centre is None:
            return self.box
        return Box.around([self.box.corners + np.nan_to_num(self.centre.at(time))])


def panels(takes: Sequence[Take]) -> list[Panel]:
    """The scene and the energy. Plain equations get their states and a phase portrait too."""
    drawn = [take for take in takes if take.drawing.layers]
    views = viewpoints([take.drawing for take in drawn]) if drawn else []
    result = [scene(drawn, viewpoint) for viewpoint in views]
    if drawn:
        result[:1] = _with_close_up(drawn[0], result[0], views[0])
    energy = {
        take: {_with_unit("energy", takes[0].unit("J")): take.drawing.quantities["energy"]}
        for take in takes
        if "energy" in take.drawing.quantities
    }
    motion = takes[0].motion
    if drawn and energy and (motion is None or motion.layout.bodies != ("",)):
        return [*result, *_series(takes, energy)]
    states = _series(takes, {take: take.series for take in takes})
    return [*result, *_portrait(takes), *_series(takes, energy), *states]


def overview(shown: Sequence[Panel]) -> list[Panel]:
    """For a small picture: the whole scene, or else the phase portrait; then the first series."""
    scenes = [panel for panel in shown if panel.kind == "scene" and panel.centre is None]
    series = [panel for panel in shown if panel.kind == "series"]
    return [*(scenes or [panel for panel in shown if panel.kind == "portrait"]), *series[:1]]


def legend(shown: Iterable[Panel]) -> dict[str, Curve]:
    """A sample curve for each label that is to be seen."""
    return {c.label: c for panel in shown for c in panel.curves if c.label and len(c.points)}


def scene(takes: Sequence[Take], viewpoint: Viewpoint) -> Panel:
    """The bodies and their paths: coloured by phase for one run, and by run for several."""
    curves: list[Curve] = []
    painted: list[Sprite] = []
    boxes = []
    for number, take in enumerate(takes):
        own = list(sprites(take.drawing, viewpoint))
        boxes.append(Box.around([sprite.box().corners for sprite in own]))
        for sprite in own:
            if len(takes) > 1 and sprite.is_body:
                sprite = replace(sprite, outline=colour(number), opacity=0.75 * sprite.opacity)
            if number == 0 or not sprite.scenery:
                painted.append(sprite)
        traced = [layer for layer in take.drawing.layers if layer.trace and len(layer.points) > 1]
        paths = [
            (int(body), path)
            for layer in traced
            for body, path in zip(
                layer.bodies, viewpoint.project(layer.points[:, :, 0]).swapaxes(0, 1), strict=True
            )
        ]
        curves += _curves(takes, take, paths[:MAX_PATHS])
    backdrop, box = walls(takes[0].drawing, _union(boxes))
    margin = 0.03 * box.size or 1.0
    return Panel(
        viewpoint.name,
        "scene",
        viewpoint.labels,
        box.grown(margin, margin),
        tuple(curves),
        (*backdrop, *painted, *_names(takes[0], viewpoint)),
        tuple(_scene_marks(takes[0], viewpoint)),
    )


def _names(take: Take, viewpoint: Viewpoint) -> list[Sprite]:
    """The name above each body that leaves a path, if there are several but not many."""
    tops = {
        int(body): (layer.points[:, item, 0], np.array([0, layer.radius[item]], np.float32))
        for layer in take.drawing.layers
        if layer.trace
        for item, body in enumerate(layer.bodies)
        if body >= 0
    }
    if take.motion is None or not 2 <= len(tops) <= MAX_NAMES:
        return []
    names = take.motion.layout.bodies
    return [
        Sprite.name(take.drawing.times, viewpoint.project(path) + above, names[body])
        for body, (path, above) in tops.items()
    ]


def _union(boxes: Sequence[Box]) -> Box:
    """A box about all runs but those that blew up, which would shrink the others to a point."""
    least = min((box.size for box in boxes if box.size), default=0.0)
    return Box.around([box.corners for box in boxes if box.size <= 30 * least])


def _curves(takes: Sequence[Take], take: Take, paths: Sequence[tuple[int, Points]]) -> list[Curve]:
    """The paths of some bodies of `take`, each with a point for every frame."""
    everywhere = np.ones(len(take.drawing.times), dtype=bool)
    if not take.label and take.motion is None:
        return [Curve(path, colour(body)) for body, path in paths]
    if len(takes) > 1 or take.motion is None:
        number = takes.index(take)
        # Runs that agree lie on top of each other, so each is thinner than the one before.
        width = 1.6 if len(takes) == 1 else max(1.1, 2.6 - 0.7 * number)
        points = _joined((path, everywhere) for _, path in paths)
        return [Curve(points, colour(number), take.label, width, dashed=number % 3 == 2)]
    owners = sorted({body for body, _ in paths})
    phases = _phase_colours(take, owners)
    return [
        Curve(
            _joined((path, take.phases[:, body] == phase) for body, path in paths),
            shade,
            phase if len(phases) > 1 else "",
            dashed=number >= len(PALETTE),
        )
        for number, (phase, shade) in enumerate(phases.items())
    ]


def _phase_colours(take: Take, bodies: Sequence[int]) -> dict[str, str]:
    """Colours in the model's order, so that a phase keeps its own from one panel to the next."""
    assert take.motion is not None
    modes = np.unique(take.motion.pieces.mode[np.isin(take.motion.pieces.body, bodies)])
    own = {take.motion.labels[mode] for mode in modes}
    names = dict.fromkeys(take.motion.labels[mode] for mode in np.unique(take.motion.pieces.mode))
    return {name: colour(number) for number, name in enumerate(names) if name in own}


def _joined(stretches: Iterable[tuple[Points, np.ndarray]]) -> Points:
    """One broken line from the steps of each path that start at a chosen frame and move."""
    parts: list[Points] = [np.empty((0, 2), dtype=np.float32)]
    for path, chosen in stretches:
        steps = chosen[:-1] & (path[1:] != path[:-1]).any(axis=1)
        edges: Ints = np.flatnonzero(np.diff(steps, prepend=False, append=False))
        for start, stop in edges.reshape(-1, 2):
            parts += [path[start : stop + 1], np.full((1, 2), np.nan, dtype=path.dtype)]
    return np.concatenate(parts)


def _anchor(drawing: Drawing, body: int, viewpoint: Viewpoint) -> Points | None:
    """The path of the point that stands for a body: a traced one if there is any."""
    for layer in sorted(drawing.layers, key=lambda layer: not layer.trace):
        for item in np.flatnonzero(layer.bodies == body):
            path = viewpoint.project(layer.points[:, item, 0])
            return np.broadcast_to(path, (len(drawing.times), 2))
    return None


def _scene_marks(take: Take, viewpoint: Viewpoint) -> Iterator[Mark]:
    bodies = take.motion.log.bodies[:MAX_EVENTS, 0].tolist() if take.motion else []
    anchors = {body: _anchor(take.drawing, body, viewpoint) for body in set(bodies)}
    for (time, text), body in zip(take.events, bodies, strict=True):
        if (path := anchors[body]) is not None:
            yield Mark(_point_at(take, path, time), time, text)


def _point_at(take: Take, path: Points, time: float) -> Points:
    return np.array([np.interp(time, take.drawing.times, values) for values in path.T])


def _with_close_up(take: Take, whole: Panel, viewpoint: Viewpoint) -> list[Panel]:
    """The scene, and a panel that follows the first body to move if that is too small in it."""
    moving = [layer for layer in take.drawing.layers if len(layer.points) > 1]
    if not any(layer.trace for layer in moving):
        return [whole]
    early = 1 + len(take.drawing.times) // 200
    _, body = max(
        (float(np.abs(np.nan_to_num(layer.points[:early, item, 0])).std(axis=0).sum()), body)
        for layer in moving
        for item, body in enumerate(layer.bodies[:MAX_PATHS].tolist())
    )
    path = _anchor(take.drawing, body, viewpoint)
    assert path is not None
    reach = max(
        float(np.abs(viewpoint.project(layer.points[0, item]) - path[0]).max() + layer.radius[item])
        for layer in moving
        for item in np.flatnonzero(layer.bodies == body)
    )
    if not 0 < reach < 0.025 * whole.box.size:
        return [whole]
    box = Box(0, 0, 0, 0).grown(3 * reach, 3 * reach)
    centre = Sprite.dot(take.drawing.times, path, colour(0))
    if reach < 0.003 * whole.box.size:  # Less than a few pixels.
        whole = replace(whole, sprites=(*whole.sprites, centre))
    return [whole, replace(whole, name="close-up", box=box, centre=centre, marks=())]


def _series(takes: Sequence[Take], values: Mapping[Take, Mapping[str, Floats]]) -> list[Panel]:
    """A panel against time for each of the names in `values`."""
    names = list(dict.fromkeys(name for own in values.values() for name in own))
    return [
        _graph(
            takes,
            {
                take: np.column_stack([take.drawing.times, own[name]])
                for take, own in values.items()
                if name in own
            },
            Panel(name, "series", (takes[0].time_label, name), Box(0, 0, 0, 0)),
        )
        for name in names[:MAX_SERIES]
    ]


def _portrait(takes: Sequence[Take]) -> list[Panel]:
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
    """`empty` with each run's path, a dot that runs along it, and the first run's events."""
    curves, dots = [], []
    for take, path in paths.items():
        one_body = take.motion is not None and len(take.motion.layout.bodies) == 1
        if one_body or len(takes) > 1:
            curves += _curves(takes, take, [(0, path)])
        else:
            curves.append(Curve(path, PALETTE[6], width=1.3))
        dots.append(Sprite.dot(take.drawing.times, path, colour(takes.index(take))))
    across = _union([Box.around([path * [1, 0]]) for path in paths.values()])
    up = _union([Box.around([path * [0, 1]]) for path in paths.values()])
    box = Box(across.left, across.right, up.bottom, up.top)
    first, path = next(iter(paths.items()))
    return replace(
        empty,
        box=box.grown(_margin(box.left, box.right, 0.02), _margin(box.bottom, box.top, 0.08)),
        curves=tuple(curves),
        sprites=tuple(dots),
        marks=tuple(Mark(_point_at(first, path, t), t, text) for t, text in first.events),
    )


def _margin(low: float, high: float, share: float) -> float:
    """Wide enough that a value that is constant up to the solver's error looks constant."""
    return max(share * (high - low), 1e-3 * max(abs(low), abs(high))) or 1.0


def _with_unit(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name
