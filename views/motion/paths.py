"""How paths are told apart: by run, by body or by phase."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..style import INK, PALETTE, colour
from .geometry import Points
from .panel import DASHES, Curve, Key, Pen
from .sprites import own_colour
from .take import Take, in_words

MAX_PATHS = 200


@dataclass(frozen=True, eq=False)
class Path:
    """A point of a body at every frame, and that body's own colour if it has one."""

    body: int
    points: Points
    colour: str = ""


def traced(take: Take) -> list[Path]:
    """The paths that the scene asks for."""
    return [
        Path(body, layer.points[:, item, 0], own_colour(layer, body))
        for layer in take.drawing.layers
        if layer.trace and len(layer.points) > 1
        for item, body in enumerate(layer.bodies.tolist())
    ][:MAX_PATHS]


def by_run(takes: Sequence[Take]) -> bool:
    """Whether the colour of a path says which run it belongs to."""
    return len(takes) > 1 or (takes[0].motion is None and bool(takes[0].label))


def curves(
    takes: Sequence[Take], take: Take, paths: Sequence[Path]
) -> tuple[list[Curve], list[Key]]:
    """Some paths of one of `takes`, and what their legend says."""
    always = np.ones(len(take.drawing.times), dtype=bool)
    if by_run(takes):
        pen = run_pen(takes, take)
        return [Curve(_joined((path.points, always) for path in paths), pen)], [
            Key(take.label, pen)
        ]
    by_phase = {} if take.motion is None else _phase_pens(take)
    if not 1 <= len(by_phase) <= len(PALETTE):  # More phases than colours cannot be told apart.
        pens = (Pen(path.colour or colour(path.body), cased=bool(path.colour)) for path in paths)
        return [*map(Curve, (path.points for path in paths), pens)], []
    found, keys = [], []
    shades = dict.fromkeys(path.colour for path in paths)
    for phase, pen in by_phase.items():
        for shade in shades:
            own = (path for path in paths if path.colour == shade)
            points = _joined((path.points, take.phases[:, path.body] == phase) for path in own)
            if len(points):
                has_own = bool(shade) and pen.colour == INK
                found.append(
                    Curve(points, replace(pen, colour=shade, cased=True) if has_own else pen)
                )
                keys.append(Key(in_words(phase), pen))
    keys = list(dict.fromkeys(keys))
    return found, keys if len(keys) > 1 else []


def run_pen(takes: Sequence[Take], take: Take) -> Pen:
    """Runs that agree lie on top of each other, so each is thinner than the one before."""
    number = takes.index(take)
    width = 1.6 if len(takes) == 1 else max(1.1, 2.8 - 0.8 * number)
    return Pen(colour(number), width, DASHES[1] if number % 3 == 2 else ())


def _phase_pens(take: Take) -> dict[str, Pen]:
    """A colour for each phase. If the bodies have colours of their own, dashes instead."""
    assert take.motion is not None
    modes = np.unique(take.motion.pieces.mode)
    phases = list(dict.fromkeys(take.motion.labels[mode] for mode in modes))
    paths = traced(take)
    if not paths or not all(path.colour for path in paths):
        return {phase: Pen(colour(number)) for number, phase in enumerate(phases)}
    steps = np.transpose([np.abs(np.diff(path.points, axis=0)).sum(axis=1) for path in paths])
    during = take.phases[:-1, [path.body for path in paths]]
    phases.sort(key=lambda phase: -np.nansum(steps[during == phase]))  # The longest is unbroken.
    return {phase: Pen(dashes=DASHES[min(n, len(DASHES) - 1)]) for n, phase in enumerate(phases)}


def _joined(stretches: Iterable[tuple[Points, NDArray[np.bool_]]]) -> Points:
    """One broken line from the steps of each path that start at a chosen frame and move."""
    parts: list[Points] = []
    for path, chosen in stretches:
        steps = chosen[:-1] & (path[1:] != path[:-1]).any(axis=1)
        ends = np.flatnonzero(np.diff(steps, prepend=False, append=False))
        for start, stop in ends.reshape(-1, 2):
            parts += [path[start : stop + 1], np.full_like(path[:1], np.nan)]
    if not parts:
        return np.zeros((0, 2))
    return np.concatenate(parts)
