"""The panels that show the bodies: the whole scene, a side view and a close-up."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...core.scene import Drawing
from ..style import INK, colour, mixed
from .forces import contact_sprites
from .geometry import Box, Points, Viewpoint, in_space, viewpoints
from .panel import Curve, Key, Marks, Panel, Pen
from .paths import MAX_PATHS, by_run, curves, traced
from .sprites import Sprite, body_colours, solid_bodies, sprites
from .take import Take, span
from .walls import walls_in_plane, walls_in_space

MAX_NAMES = 8


def scenes(takes: Sequence[Take]) -> list[Panel]:
    """The scene from each viewpoint that it needs; none if the model has no scene."""
    if not any(take.drawing.layers for take in takes):
        return []
    main, *sides = (scene(takes, view) for view in viewpoints([take.drawing for take in takes]))
    return [*_with_close_up(takes[0], main), *sides]


def scene(takes: Sequence[Take], viewpoint: Viewpoint) -> Panel:
    """The bodies and their paths. The scenery and the forces are the first run's."""
    first = takes[0]
    own = [[*_dressed(takes, take)] for take in takes]
    boxes = [Box.around([sprite.box(viewpoint).corners for sprite in each]) for each in own]
    tame = tame_among(boxes)
    framed = [sprite for number in tame for sprite in own[number]]
    room = walls_in_space(first.drawing, framed, ground=viewpoint.turns)
    seen = [*(boxes[number] for number in tame), *(sprite.box(viewpoint) for sprite in room)]
    flat, box = walls_in_plane(first.drawing, Box.around([each.corners for each in seen]))
    contacts, keys = contact_sprites(first, [s for s in own[0] if not s.scenery], box.size)
    box = Box.around([box.corners, *(viewpoint.project(each.cloud()) for each in contacts)])
    lines: list[Curve] = []
    for take in reversed(takes):
        found, named = curves(takes, take, traced(take))
        lines, keys = [*found, *lines], [*named, *keys]
    if viewpoint.elevation == 0:  # From the side there is no cloth behind a white ball's path.
        lines = [replace(line, pen=_on_paper(line.pen)) for line in lines]
    solids = [] if by_run(takes) or not viewpoint.turns else _solid_keys(first)
    marks, margin = tuple(map(_marks, takes)), 0.03 * box.size or 1.0
    return Panel(
        viewpoint.name,
        "scene",
        viewpoint.labels if first.unit("m") else (viewpoint.labels[0][:1], viewpoint.labels[1][:1]),
        box.grown(margin, margin),
        tuple(lines),
        (*flat, *room, *(sprite for each in own for sprite in each), *contacts, *_names(first)),
        marks,
        (*solids, *keys, *event_key(first, marks[0])),
        viewpoint,
        span(takes),
        _middle(room) if viewpoint.turns else (0.0, 0.0, 0.0),
    )


def tame_among(boxes: Sequence[Box]) -> list[int]:
    """The places of all runs but those that blew up, which would shrink the others to a point."""
    least = min((box.size for box in boxes if box.size), default=0.0)
    return [number for number, box in enumerate(boxes) if box.size <= 30 * least]


def event_key(take: Take, marks: Marks) -> list[Key]:
    """What the legend says of the marks, if there are any."""
    shown, count = len(marks.times), len(take.events.times)
    label = "event" if len(take.marked[0]) == count else f"event ({shown:,} of {count:,})"
    return [Key(label, form="event")] if shown else []


def _dressed(takes: Sequence[Take], take: Take) -> Iterator[Sprite]:
    """Where colours tell runs apart, bodies wear their run's, and the scenery is pale."""
    number = takes.index(take)
    for sprite in sprites(take.drawing):
        if not by_run(takes):
            yield sprite
        elif sprite.form == "solid":
            yield replace(sprite, fill=mixed(colour(number), "white", 0.3))
        elif not sprite.scenery:
            yield replace(sprite, outline=colour(number), width=max(sprite.width, 1.6))
        elif number == 0:
            fill, outline = (mixed(shade, "white", 0.78) for shade in (sprite.fill, sprite.outline))
            yield sprite if sprite.form == "line" else replace(sprite, fill=fill, outline=outline)


def _on_paper(pen: Pen) -> Pen:
    return replace(pen, colour=mixed(pen.colour, "black", 0.35), cased=False) if pen.cased else pen


def _middle(room: Sequence[Sprite]) -> tuple[float, ...]:
    cloud = np.concatenate([sprite.cloud() for sprite in room if sprite.scenery])
    return tuple(((cloud.min(axis=0) + cloud.max(axis=0)) / 2).tolist())


def _names(take: Take) -> list[Sprite]:
    """The name above each body that leaves a path, if its look does not tell it from the others."""
    solid = solid_bodies(take.drawing)
    named = {
        body: (layer.points[:, item : item + 1, :1], layer.radius[item : item + 1])
        for layer in take.drawing.layers
        if layer.trace and not (layer.colour and layer.spin.size)
        for item, body in enumerate(layer.bodies.tolist())
        if body >= 0 and body not in solid
    }
    if not 2 <= len(take.bodies) <= MAX_NAMES:
        return []
    return [
        Sprite("name", take.drawing.times, points, INK, radius=radius, text=take.bodies[body])
        for body, (points, radius) in named.items()
    ]


def _solid_keys(take: Take) -> list[Key]:
    """A name would hide a solid, so the legend gives it by the solid's colour."""
    colours = body_colours(take.drawing) if 2 <= len(take.bodies) <= MAX_NAMES else {}
    return [Key(take.bodies[body], Pen(fill), "dot") for body, fill in colours.items()]


def _anchor(drawing: Drawing, body: int) -> Points | None:
    """The path of the point that stands for a body: a traced one if there is any."""
    for layer in sorted(drawing.layers, key=lambda layer: not layer.trace):
        for item in np.flatnonzero(layer.bodies == body):
            return np.broadcast_to(in_space(layer.points[:, item, 0]), (len(drawing.times), 3))
    return None


def _marks(take: Take) -> Marks:
    events, frames = take.marked
    bodies, points = take.events.bodies[events], np.full((len(events), 3), np.nan)
    for body in np.unique(bodies):
        if (path := _anchor(take.drawing, body)) is not None:
            points[bodies == body] = path[frames[bodies == body]]
    drawn = np.isfinite(points).all(axis=1)
    return Marks(points[drawn], take.events.times[events][drawn])


def _with_close_up(take: Take, whole: Panel) -> list[Panel]:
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
    path = _anchor(take.drawing, body)
    assert path is not None
    reach = max(
        float(np.abs(in_space(layer.points[0, item]) - path[0]).max() + layer.radius[item])
        for layer in moving
        for item in np.flatnonzero(layer.bodies == body)
    )
    if not 0 < reach < 0.025 * whole.box.size:
        return [whole]
    box = Box(0, 0, 0, 0).grown(3 * reach, 3 * reach)
    centre = Sprite.dot(take.drawing.times, path, colour(0))
    close = replace(whole, name="close-up", labels=("", ""), box=box, centre=centre, marks=())
    if reach < 0.003 * whole.box.size:  # Less than a few pixels.
        whole = replace(whole, sprites=(*whole.sprites, centre))
    return [whole, close]
