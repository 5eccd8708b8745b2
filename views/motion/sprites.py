"""From the layers of a drawing to sprites: shapes that have a look, and a place at any time."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

import numpy as np
from matplotlib.colors import is_color_like, to_hex

from ...core.motion import Floats, Ints
from ...core.scene import Drawing, Layer, thinned
from ..style import GREY, INK, PALE, colour, mixed
from .geometry import Box, Points, Viewpoint
from .solids import Mesh, is_solid, orientations, surface

MAX_BALLS = 32
"""Among more spinning spheres than this, each is too small for its spots to be seen."""

Mark: TypeAlias = Literal["dot", "event", "stuck", "slipping"]
"""Symbols of a fixed size on the screen."""


@dataclass(frozen=True, eq=False)
class Sprite:
    """Shapes of one form and colour, through time.

    Attributes
    ----------
    form
        A ``ball`` is a disc with a pose, which its spots show. A ``shadow`` is a flattened
        ``solid``. An ``arrow`` goes from its first point to its second.
    points
        Axes frame, item, point and coordinate: a frame for each of `times`, or a single one. An
        item is hidden while it is NaN.
    radius, bodies
        Of each item. A body is given by its place in the run.
    edges
        If there are any, a ``line`` joins these pairs of items instead.
    text
        What a ``name`` says, or the number on a disc.
    """

    form: Literal["polygon", "line", "disc", "ball", "solid", "shadow", "arrow", "name"] | Mark
    times: Floats
    points: Points
    fill: str
    outline: str = INK
    opacity: float = 1.0
    width: float = 1.0
    scenery: bool = False
    radius: Floats = field(default_factory=lambda: np.zeros(1))
    bodies: tuple[int, ...] = ()
    edges: Ints | None = None
    mesh: Mesh | None = None
    text: str = ""
    striped: bool = False
    spots: str = ""

    @classmethod
    def dot(cls, times: Floats, path: Points, fill: str) -> "Sprite":
        """A dot that runs along `path`."""
        return cls("dot", times, path[:, None, None], fill, "#ffffff")

    @property
    def moves(self) -> bool:
        return len(self.points) > 1

    def at(self, time: float) -> Points:
        """The points at any time; held beyond both ends."""
        place = np.interp(time, self.times, np.arange(len(self.times))) if self.moves else 0.0
        frame, share = int(place), float(place % 1)
        now = self.points[frame]
        return np.asarray(now + share * (self.points[frame + 1] - now) if share else now)

    def cloud(self) -> Points:
        """Points that outline all the space that the sprite ever takes, but for its radius."""
        if self.mesh is None:
            points = self.points[:, :, :1] if self.form == "ball" else self.points
            return points.reshape(-1, points.shape[-1])
        sparse = replace(self.mesh, corners=thinned(self.mesh.corners, 80))
        return sparse.placed(thinned(self.points, 200)).reshape(-1, 3)

    def box(self, viewpoint: Viewpoint) -> Box:
        """All that the sprite ever covers."""
        reach = float(self.radius.max(initial=0))
        return Box.around([viewpoint.project(self.cloud())]).grown(reach, reach)


def sprites(drawing: Drawing) -> Iterator[Sprite]:
    """All of the drawing but its walls, in the order of painting."""
    few_balls = sum(len(layer.bodies) for layer in drawing.layers if layer.spin.size) <= MAX_BALLS
    solid = solid_bodies(drawing)
    for layer in drawing.layers:
        if layer.form == "disc" and layer.trace and solid.issuperset(layer.bodies):
            continue  # It only marks the centre of a solid, to give it a path.
        if is_solid(layer):
            for item, body in enumerate(layer.bodies.tolist()):
                mesh, poses = surface(layer, item)
                own = Sprite("solid", drawing.times, poses[:, None], own_colour(layer, body))
                yield replace(own, mesh=mesh, bodies=(body,))
        elif layer.spin.shape[-1] == 3 and few_balls:
            yield from _balls(layer, drawing.times)
        elif layer.form != "wall":
            yield _flat(layer, drawing.times)


def solid_bodies(drawing: Drawing) -> set[int]:
    """The places of the bodies that are drawn as solids."""
    return {body for layer in drawing.layers if is_solid(layer) for body in layer.bodies.tolist()}


def own_colour(layer: Layer, body: int) -> str:
    """The colour that tells this body from others, if it has one. Balls and solids have."""
    if is_color_like(layer.colour):
        return to_hex(layer.colour)
    return mixed(colour(body), "white", 0.35) if layer.spin.size or is_solid(layer) else ""


def body_colours(drawing: Drawing) -> dict[int, str]:
    """The colour of each ball and solid, by the place of its body."""
    return {
        body: own_colour(layer, body)
        for layer in drawing.layers
        if layer.spin.size or is_solid(layer)
        for body in layer.bodies.tolist()
    }


def _flat(layer: Layer, times: Floats) -> Sprite:
    scenery, given = bool(layer.bodies[0] < 0), own_colour(layer, 0)
    plain = Sprite("line", times, layer.points, "", scenery=scenery, radius=np.abs(layer.radius))
    if layer.form not in ("disc", "polygon"):
        ink = given or (GREY if scenery else INK)
        edges = layer.edges if layer.form == "edges" else None
        # Bold for a rod, and fine for a net.
        width = 2.0 if layer.points[0, ..., 0].size + 3 * len(layer.edges) < 150 else 0.8
        return replace(plain, fill=ink, outline=ink, width=width, edges=edges)
    fill = given or (colour(0) if not scenery else PALE if layer.form == "polygon" else GREY)
    filled = replace(plain, fill=fill, outline=mixed(fill, "black", 0.25) if scenery else INK)
    if layer.form == "polygon":
        return replace(filled, form="polygon", opacity=1.0 if scenery else 0.7)
    if not layer.radius.any():
        return replace(filled, form="dot")
    bodies = tuple(layer.bodies.tolist())
    return replace(filled, form="disc", bodies=bodies, text=layer.label, striped=layer.striped)


def _balls(layer: Layer, times: Floats) -> Iterator[Sprite]:
    """A numbered ball keeps its number upright; any other gets six spots that turn with it."""
    discs = _flat(layer, times)
    axes = None if layer.label else orientations(times, layer.spin).swapaxes(-1, -2)
    for item, body in enumerate(layer.bodies.tolist()):
        fill, radius = own_colour(layer, body), discs.radius[item : item + 1]
        points = layer.points[:, item : item + 1]
        ball = replace(discs, points=points, fill=fill, radius=radius, bodies=(body,))
        if axes is not None:
            reach = np.pad(radius * axes[:, item : item + 1], ((0, 0), (0, 0), (1, 0), (0, 0)))
            poses = (ball.points + reach).astype(np.float32)
            is_light = int(fill[1:3], 16) + 2 * int(fill[3:5], 16) > 420
            ball = replace(
                ball, form="ball", points=poses, spots="#b3261e" if is_light else "white"
            )
        yield ball
