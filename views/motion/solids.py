"""The surfaces of solids, and how they turn.

A solid's pose is four points: its origin, and the ends of its three axes. Its surface is cut into
patches so small that painting them from back to front hides what should be hidden.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from ...core.motion import Floats
from ...core.scene import Layer
from ...core.shapes import SolidForm

SECTORS = 32
"""Patches around a round solid."""

CHEQUER = 0.86
"""Every other octant is this much darker, so that a symmetric solid can be seen to turn."""


@dataclass(frozen=True, eq=False)
class Mesh:
    """Patches of four `corners`, anticlockwise from outside, each with the `tint` of its colour.

    The corners are in the solid's own axes, as multiples of their lengths.
    """

    corners: Floats
    tint: Floats

    def placed(self, poses: NDArray[Any]) -> Floats:
        """The corners for each of `poses`, with the further axes patch, corner and coordinate."""
        origin = poses[..., None, :1, :]
        return np.asarray(origin + self.corners @ (poses[..., None, 1:, :] - origin))


def is_solid(layer: Layer) -> bool:
    """Whether the layer has a surface. The hull of flat points has none."""
    if layer.form != "solid":
        return layer.form in get_args(SolidForm)
    corners = layer.points[0, 0]
    return bool(np.linalg.matrix_rank(corners - corners[0], rtol=1e-5) == 3)


def surface(layer: Layer, item: int) -> tuple[Mesh, NDArray[Any]]:
    """The mesh of one item of a layer that `is_solid`, and its pose at each frame."""
    points = layer.points[:, item]
    if layer.form == "solid":
        return _hull(points.astype(float))
    if layer.form == "box":
        corners = _box()
    else:
        radius, _, reach = np.linalg.norm(points[0, 1:] - points[0, 0], axis=1)
        corners = _revolved(_profile(layer.form, radius / (reach or 1.0)))
    x, y, z = corners.mean(axis=1).T
    return Mesh(corners, np.where(x * y * z > 0, 1.0, CHEQUER)), points


def _box() -> Floats:
    u, v = np.meshgrid(*[np.linspace(-1, 1, 7)] * 2, indexing="ij")
    top = np.stack([u, v, np.ones_like(u)], axis=-1)
    sides = product((top, -top.swapaxes(0, 1)), range(3))
    return np.concatenate([_patches(np.roll(side, axis, axis=-1)) for side, axis in sides])


def _profile(form: str, cap: float) -> Floats:
    """Radius and height along the outline, upwards; `cap` is the radius over the half length."""
    if form in ("sphere", "capsule"):
        angles = np.linspace(0, np.pi / 2, 9)
        top = np.column_stack([np.cos(angles), 1 - cap + cap * np.sin(angles)])
        return np.concatenate([top[::-1] * [1, -1], np.linspace([1, cap - 1], top[0], 7), top])
    bends = {"cylinder": [(0, -1), (1, -1), (1, 1), (0, 1)], "cone": [(0, 0), (1, 1), (0, 1)]}[form]
    return np.concatenate(np.linspace(bends[:-1], bends[1:], 7, axis=1))


def _revolved(profile: Floats) -> Floats:
    distinct = np.abs(np.diff(profile, axis=0, prepend=np.inf)).max(axis=1) > 1e-5
    radius, height = profile[distinct].T
    around = np.exp(2j * np.pi * np.linspace(0, 1, SECTORS + 1))[:, None] * radius
    return _patches(np.stack([around.real, around.imag, 0 * around.real + height], axis=-1))


def _patches(grid: Floats) -> Floats:
    corners = grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]
    return np.stack(corners, axis=2).reshape(-1, 4, 3)


def _hull(points: Floats) -> tuple[Mesh, Floats]:
    """The solid's own axes are those of space at the first frame."""
    own = points[0] - points[0].mean(axis=0)
    own /= np.abs(own).max()
    hull = ConvexHull(own)
    corners = own[hull.simplices[:, [0, 1, 2, 2]]]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    inward = (normals * hull.equations[:, :3]).sum(axis=1) < 0
    corners[inward] = corners[inward, ::-1]
    poses = np.linalg.pinv(np.column_stack([np.ones(len(own)), own])) @ points
    poses[:, 1:] += poses[:, :1]
    return Mesh(corners, np.ones(len(corners))), poses


def orientations(times: Floats, spin: NDArray[Any]) -> Floats:
    """Rotation matrices since the first time, from angular velocities with axes time and item."""
    rates = np.broadcast_to(np.nan_to_num(spin), (len(times), *spin.shape[1:])).astype(float)
    before = np.maximum(np.arange(len(times)) - 1, 0)
    x, y, z = ((rates + rates[before]) / 4 * (times - times[before])[:, None, None]).T
    half = np.sqrt(x**2 + y**2 + z**2)
    # Each turn as the quaternion a + b j, whose products are quick in complex numbers.
    a, b = np.cos(half) + 1j * x * np.sinc(half / np.pi), (y + 1j * z) * np.sinc(half / np.pi)
    for doubling in range((len(times) - 1).bit_length()):  # A running product, in few array calls.
        late, early = np.s_[:, 1 << doubling :], np.s_[:, : -(1 << doubling)]
        a[late], b[late] = (
            a[late] * a[early] - b[late] * b[early].conj(),
            a[late] * b[early] + b[late] * a[early].conj(),
        )
    quaternions = np.array([a.imag, b.real, b.imag, a.real]).T
    turned = Rotation.from_quat(quaternions.reshape(-1, 4)).as_matrix()
    return np.asarray(turned.reshape(*rates.shape, 3))
