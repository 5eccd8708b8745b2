"""Where a scene is seen from, and how much of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...core.motion import Floats
from ...core.scene import Drawing
from .solids import is_solid

Points: TypeAlias = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class Viewpoint:
    """A parallel projection, with angles in degrees. At 0 and 0, x points right and z up.

    A view that `turns` has no axes, and a page lets the reader turn it.
    """

    name: str
    azimuth: float
    elevation: float
    labels: tuple[str, str] = ("", "")
    turns: bool = False

    @cached_property
    def basis(self) -> Floats:
        """The rows point right, up, and towards the eye."""
        azimuth, elevation = np.radians([self.azimuth, self.elevation])
        right = np.array([np.cos(azimuth), np.sin(azimuth), 0])
        eye = np.cos(elevation) * np.cross(right, [0, 0, 1]) + [0, 0, np.sin(elevation)]
        return np.array([right, np.cross(eye, right), eye]).round(15)

    def seen(self, points: Points) -> Points:
        """`points` along the `basis`, or NaN; those with two coordinates lie at z = 0."""
        with np.errstate(invalid="ignore", over="ignore"):
            seen = points @ self.basis[:, : points.shape[-1]].T
        return np.where(np.isfinite(seen), seen, np.nan)

    def project(self, points: Points) -> Points:
        """Flat coordinates of `points`."""
        return self.seen(points)[..., :2]


ABOVE = Viewpoint("scene", 0, 90, ("x (m)", "y (m)"))
FRONT = Viewpoint("side view", 0, 0, ("x (m)", "z (m)"))
END = Viewpoint("side view", 90, 0, ("y (m)", "z (m)"))
OBLIQUE = Viewpoint("scene", 25, 22, turns=True)


def viewpoints(drawings: Sequence[Drawing]) -> list[Viewpoint]:
    """The view that shows the scene best, then a side view if something leaves a flat scene."""
    layers = [layer for drawing in drawings for layer in drawing.layers if layer.form != "wall"]
    spatial = [layer.points for layer in layers if layer.points.shape[-1] == 3]
    if not spatial:
        return [ABOVE]
    if any(map(is_solid, layers)):
        return [_oblique(spatial)]
    sizes = _spread(np.concatenate([points.reshape(-1, 3) for points in spatial]))
    if len(spatial) == len(layers) and sizes[2] > 0.25 * sizes[:2].max():
        if sizes[1] <= 1e-6 * sizes.max():
            return [replace(FRONT, name="scene")]
        return [_oblique(spatial)]
    return [ABOVE, *side_views(drawings)]


def _oblique(layers: Sequence[Points]) -> Viewpoint:
    """From nearer the y axis or the x axis: whichever looks across the start and the end."""
    start, end = (np.concatenate([own[n].reshape(-1, 3) for own in layers]) for n in (0, -1))
    across, along, _ = _spread(start) + np.abs(np.nan_to_num(end - start).mean(axis=0)) / 2
    return replace(OBLIQUE, azimuth=65) if along > across else OBLIQUE


def side_views(drawings: Sequence[Drawing]) -> list[Viewpoint]:
    """The side from which rises and falls are best seen; none if nothing rises or falls."""
    moving = [
        layer.points
        for drawing in drawings
        for layer in drawing.layers
        if layer.points.shape[-1] == 3 and len(layer.points) > 1
    ]
    travel = [_spread(points).reshape(-1, 3).max(axis=0) for points in moving]
    if not moving or np.max(travel, axis=0)[2] <= 1e-5 * np.max(travel):
        return []
    aloft = np.sum([_travel_aloft(points) for points in moving], axis=0)
    return [FRONT if aloft[0] >= aloft[1] else END]


def _spread(values: Points) -> Points:
    """The range of the finite values along the first axis."""
    finite = np.isfinite(values)
    high = values.max(axis=0, where=finite, initial=-np.inf).astype(float)
    return np.asarray(np.maximum(high - values.min(axis=0, where=finite, initial=np.inf), 0))


def _travel_aloft(points: Points) -> Points:
    steps = np.abs(np.diff(np.nan_to_num(points).astype(float), axis=0))
    return np.asarray(steps[steps[..., 2] > 0].sum(axis=0))


@dataclass(frozen=True)
class Box:
    """The part of the plane that a panel shows."""

    left: float
    right: float
    bottom: float
    top: float

    @classmethod
    def around(cls, clouds: Sequence[Points]) -> "Box":
        """The smallest box that holds the finite points."""
        x, y = np.concatenate([np.empty((0, 2)), *(cloud.reshape(-1, 2) for cloud in clouds)]).T
        finite = np.isfinite(x) & np.isfinite(y)
        if not finite.any():
            return cls(0, 0, 0, 0)
        x, y = x[finite], y[finite]
        return cls(*np.clip([x.min(), x.max(), y.min(), y.max()], -1e300, 1e300).tolist())

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.top - self.bottom

    @property
    def size(self) -> float:
        return max(self.width, self.height)

    @property
    def corners(self) -> Floats:
        return np.array([[self.left, self.bottom], [self.right, self.top]])

    def grown(self, across: float, up: float) -> "Box":
        """This box with margins on all four sides."""
        return Box(self.left - across, self.right + across, self.bottom - up, self.top + up)

    def shaped(self, ratio: float) -> "Box":
        """The smallest box about this one whose height is `ratio` times its width."""
        width = max(self.width, self.height / ratio)
        return self.grown((width - self.width) / 2, (width * ratio - self.height) / 2)


def in_space(points: Points) -> Points:
    """`points` with three coordinates."""
    return np.pad(points, [*[(0, 0)] * (points.ndim - 1), (0, 3 - points.shape[-1])])
