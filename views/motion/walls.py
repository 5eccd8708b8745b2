"""Walls have no end, so how much of them is drawn depends on the motion."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from matplotlib.ticker import MaxNLocator

from ...core.motion import Floats
from ...core.scene import Drawing
from ..style import PALE
from .geometry import Box, Points, in_space
from .sprites import Sprite

NEAR = 3
"""A wall is brought into view if it is within this many times the size of the motion."""

FLOOR, GRID = "#e9e4d8", "#cbc5b6"


@dataclass(frozen=True, eq=False)
class Plane:
    """A point on a wall's face, and its unit normal."""

    point: Floats
    normal: Floats

    def height(self, points: Points) -> Floats:
        return np.asarray((points - self.point) @ self.normal)

    def foot(self, points: Points) -> Floats:
        return np.asarray(points - self.height(points)[..., None] * self.normal)


def planes(drawing: Drawing, dimension: int) -> list[Plane]:
    """The drawing's walls that have so many coordinates."""
    pairs = [layer.points[0, 0].astype(float) for layer in drawing.layers if layer.form == "wall"]
    return [
        Plane(face, (ahead - face) / np.linalg.norm(ahead - face))
        for face, ahead in pairs
        if len(face) == dimension
    ]


def walls_in_plane(drawing: Drawing, box: Box) -> tuple[list[Sprite], Box]:
    """The walls as far as anyone will zoom out from `box`, and the box grown to show near ones."""
    centre, reach = box.corners.mean(axis=0), box.size or 1.0
    painted, seen = [], [box.corners]
    for wall in planes(drawing, 2):
        along, back = np.array([-wall.normal[1], wall.normal[0]]), -wall.normal
        corners = wall.foot(centre) + 30 * reach * np.array(
            [along, along + back, back - along, -along]
        )
        painted.append(_scenery(corners[None], PALE, PALE))
        if wall.height(centre) < NEAR * reach:
            seen.append(wall.foot(centre))
    return painted, Box.around(seen)


def walls_in_space(drawing: Drawing, bodies: Sequence[Sprite], *, ground: bool) -> list[Sprite]:
    """A ruled patch of each wall that is near `bodies`, and their shadows on the lowest.

    With `ground`, a scene that has no floor gets a bare grid below it, to tell up from down.
    """
    walls = planes(drawing, 3)
    if not (walls or ground):
        return []
    corners, size = _bounds(bodies)
    walls = [wall for wall in walls if wall.height(corners).min() < NEAR * size]
    corners = np.concatenate([corners, *(wall.foot(corners) for wall in walls)])
    for wall in walls:  # Patches end where they meet.
        corners = np.where(wall.height(corners)[:, None] < 0, wall.foot(corners), corners)
    painted = [sprite for wall in walls for sprite in _patch(wall, corners, size)]
    floor = max(walls, key=lambda wall: wall.normal[2], default=None)
    if floor is None or floor.normal[2] < 0.5:
        if not ground:
            return painted
        floor = Plane(corners[corners[:, 2].argmin()], np.array([0.0, 0, 1]))
        painted.append(_patch(floor, corners, size)[1])
    shadows = [
        replace(body, form="shadow", points=floor.foot(body.points), fill="black", opacity=0.16)
        for body in bodies
        if body.form == "solid"
    ]
    return [*painted, *shadows]


def _bounds(bodies: Sequence[Sprite]) -> tuple[Floats, float]:
    """The corners of a box about the bodies, with a margin at its sides, and its size."""
    cloud = np.concatenate([in_space(body.cloud()) for body in bodies])
    cloud = cloud[np.isfinite(cloud).all(axis=1)]
    radius = max(body.radius.max() for body in bodies)
    low, high = cloud.min(axis=0) - radius, cloud.max(axis=0) + radius
    size = float(np.max(high - low)) or 1.0
    margin = 0.1 * size * np.array([1, 1, 0])
    return np.array([*product(*zip(low - margin, high + margin, strict=True))]), size


def _patch(wall: Plane, corners: Floats, size: float) -> tuple[Sprite, Sprite]:
    """The rectangle of `wall` that lies opposite `corners`, and a grid on it."""
    along = np.cross([0, 1, 0] if abs(wall.normal[2]) > 0.99 else [0, 0, 1], wall.normal)
    axes = np.array([along, np.cross(wall.normal, along)]) / np.linalg.norm(along)
    own = (corners - wall.point) @ axes.T
    (left, bottom), (right, top) = own.min(axis=0), own.max(axis=0)
    spacing = MaxNLocator(10, steps=[1, 2, 5, 10]).tick_values(0, size)[1]

    def rules(low: float, high: float) -> list[float]:
        return [low, *spacing * np.arange(np.ceil(low / spacing + 0.2), high / spacing - 0.2), high]

    outline = [[(left, bottom), (right, bottom), (right, top), (left, top)]]
    lines = [[(x, bottom), (x, top)] for x in rules(left, right)]
    lines += [[(left, y), (right, y)] for y in rules(bottom, top)]
    face = _scenery(wall.point + np.array(outline) @ axes, FLOOR, GRID)
    grid = replace(face, form="line", points=(wall.point + np.array(lines) @ axes)[None])
    return replace(face, opacity=0.75), replace(grid, width=0.8)


def _scenery(points: Floats, fill: str, outline: str) -> Sprite:
    return Sprite("polygon", np.zeros(1), points[None], fill, outline, scenery=True)
