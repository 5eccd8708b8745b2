"""From a drawing in two or three dimensions to flat sprites, which any library can paint."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np
from matplotlib.colors import is_color_like, to_hex, to_rgb
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from ..core.motion import Floats, Ints
from ..core.scene import Drawing, Layer
from .style import GREY, INK, PALE, colour

Points: TypeAlias = NDArray[np.floating[Any]]

GAP = -1
"""In `Sprite.order`, lifts the pen."""

_NONE = np.zeros(0)

MAX_MARKED_SPHERES = 24
"""Among more spheres than this, each is too small for its marks to be seen."""


@dataclass(frozen=True, eq=False)
class Viewpoint:
    """A parallel projection. The rows of `basis` point right, up, and towards the eye."""

    name: str
    basis: Floats
    labels: tuple[str, str]

    def project(self, points: Points) -> Points:
        """Flat coordinates of `points`; those with two coordinates lie at z = 0."""
        with np.errstate(invalid="ignore", over="ignore"):
            flat = np.tensordot(points, self.basis[:2, : points.shape[-1]].T.astype(np.float32), 1)
        return np.where(np.isfinite(flat), flat, np.nan)


def _oblique(azimuth: float, elevation: float) -> Floats:
    right = np.array([np.cos(azimuth), np.sin(azimuth), 0])
    eye = np.cos(elevation) * np.cross(right, [0, 0, 1]) + [0, 0, np.sin(elevation)]
    return np.array([right, np.cross(eye, right), eye])


ABOVE = Viewpoint("scene", np.eye(3), ("x (m)", "y (m)"))
FRONT = Viewpoint("side view", np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]]), ("x (m)", "z (m)"))
END = Viewpoint("side view", np.array([[0.0, 1, 0], [0, 0, 1], [1, 0, 0]]), ("y (m)", "z (m)"))
OBLIQUE = Viewpoint("scene", _oblique(np.radians(62), np.radians(20)), ("", ""))


def viewpoints(drawings: Sequence[Drawing]) -> list[Viewpoint]:
    """The view that shows the scene best, then a side view if something leaves a flat scene."""
    layers = [layer for drawing in drawings for layer in drawing.layers]
    solid = [layer.points for layer in layers if layer.points.shape[-1] == 3]
    if not solid:
        return [ABOVE]
    sizes = _spread(np.concatenate([points.reshape(-1, 3) for points in solid]))
    if len(solid) == len(layers) and sizes[2] > 0.25 * sizes[:2].max():
        return [replace(FRONT, name="scene") if sizes[1] <= 1e-6 * sizes.max() else OBLIQUE]
    return [ABOVE, *side_views(drawings)]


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


@dataclass(frozen=True, eq=False)
class Sprite:
    """Flat shapes of one form and colour, through time.

    Attributes
    ----------
    form
        A ``dot`` has a fixed size on the screen, and a ``name`` is `text` above its one point.
    points
        Axes frame, point and coordinate: a frame for each of `times`, or a single one.
    order
        The points to paint, in turn, with `GAP` between separate lines or polygons.
    radius
        For each point of a disc.
    """

    form: Literal["disc", "dot", "line", "polygon", "name"]
    times: Floats
    points: Points
    order: Ints
    radius: Floats
    fill: str
    outline: str
    opacity: float = 1.0
    scenery: bool = False
    text: str = ""

    @classmethod
    def dot(cls, times: Floats, path: Points, fill: str) -> "Sprite":
        """A dot that runs along `path`."""
        return cls("dot", times, path[:, None], np.array([0]), np.zeros(1), fill, "#ffffff")

    @classmethod
    def name(cls, times: Floats, path: Points, text: str) -> "Sprite":
        """A name that runs along `path`."""
        return replace(cls.dot(times, path, INK), form="name", outline=INK, text=text)

    @property
    def moves(self) -> bool:
        return len(self.points) > 1

    @property
    def is_body(self) -> bool:
        """Whether this is neither scenery nor, having no outline of its own, a body's shading."""
        return not self.scenery and (self.form == "line" or self.outline != self.fill)

    @property
    def line_width(self) -> float:
        """In pixels: bold for a rod, fine for a net."""
        if self.form != "line":
            return 1.0
        return 2.0 if len(self.order) < 150 else 0.8

    def at(self, time: float) -> Points:
        """The points in `order` at any time, with NaN for each gap."""
        place = np.interp(time, self.times, np.arange(len(self.times))) if self.moves else 0.0
        frame, share = int(place), float(place % 1)
        points = self.points[frame]
        if share:
            points = (1 - share) * points + share * self.points[frame + 1]
        return np.where(self.order[:, None] == GAP, np.nan, points[self.order])

    def box(self, frames: slice = slice(None)) -> Box:
        """All that the sprite ever covers."""
        reach = float(self.radius.max(initial=0))
        return Box.around([self.points[frames]]).grown(reach, reach)


def sprites(drawing: Drawing, viewpoint: Viewpoint) -> Iterator[Sprite]:
    """The drawing as seen from `viewpoint`, from back to front, without its `walls`."""
    spheres = sum(len(layer.bodies) for layer in drawing.layers if layer.spin.size)
    for layer in drawing.layers:
        if layer.form == "wall":
            continue
        sprite = _sprite(layer, drawing.times, viewpoint)
        if layer.form == "solid":
            yield _silhouettes(sprite, len(layer.bodies))
        yield sprite
        if layer.spin.shape[-1] == 3 and spheres <= MAX_MARKED_SPHERES:
            yield _spin_marks(layer, sprite, viewpoint)


def walls(drawing: Drawing, box: Box) -> tuple[list[Sprite], Box]:
    """The walls as far as anyone will zoom out from `box`, and the box grown to show near ones."""
    centre, reach = box.corners.mean(axis=0), box.size or 1.0
    painted, seen = [], [box.corners]
    for layer in drawing.layers:
        if layer.form == "wall":
            face, ahead = layer.points[0, 0].astype(float)
            normal = (ahead - face) / np.linalg.norm(ahead - face)
            distance = normal @ (centre - face)
            foot, along = centre - distance * normal, np.array([-normal[1], normal[0]])
            corners = foot + 30 * reach * np.array([along, along - normal, -along - normal, -along])
            order = np.array([0, 1, 2, 3, GAP])
            painted.append(
                Sprite("polygon", drawing.times, corners[None], order, _NONE, PALE, PALE, 1.0, True)
            )
            if distance < 3 * reach:
                seen.append(foot)
    return painted, Box.around(seen)


def _silhouettes(frame: Sprite, items: int) -> Sprite:
    """The convex hull of each item of a wire frame: its farthest point in each direction."""
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False, dtype=np.float32)
    points = frame.points.reshape(len(frame.points), items, -1, 2)
    farthest = np.stack([(points @ [np.cos(a), np.sin(a)]).argmax(axis=2) for a in angles], axis=2)
    hulls = np.take_along_axis(points, farthest[..., None], axis=2).reshape(len(points), -1, 2)
    order = _separated(np.arange(hulls.shape[1]).reshape(items, -1))
    return Sprite("polygon", frame.times, hulls, order, _NONE, colour(0), colour(0), 0.25)


def _separated(rows: Ints) -> Ints:
    return np.pad(rows, ((0, 0), (0, 1)), constant_values=GAP).ravel()


def _sprite(layer: Layer, times: Floats, viewpoint: Viewpoint) -> Sprite:
    frames, items, corners, _ = layer.points.shape
    points = viewpoint.project(layer.points).reshape(frames, items * corners, 2)
    order = np.arange(items * corners).reshape(items, corners)
    if layer.form == "edges":
        order = order[layer.edges, 0]
    if layer.form != "disc":
        order = _separated(order)
    scenery = bool(layer.bodies[0] < 0)
    radius = np.repeat(np.abs(layer.radius), corners)
    forms = {"polygon": "polygon", "disc": "disc" if radius.any() else "dot"}
    form: Any = forms.get(layer.form, "line")
    still, moving = {"line": (GREY, INK), "polygon": (PALE, colour(0))}.get(form, (GREY, colour(0)))
    plain = still if scenery else moving
    fill = to_hex(layer.colour) if is_color_like(layer.colour) else plain
    outline = fill if form == "line" else to_hex(0.75 * np.array(to_rgb(fill))) if scenery else INK
    opacity = 0.7 if form == "polygon" and not scenery else 1.0
    return Sprite(form, times, points, order.ravel(), radius, fill, outline, opacity, scenery)


def _spin_marks(layer: Layer, sphere: Sprite, viewpoint: Viewpoint) -> Sprite:
    """Six spots on each sphere, as on a training ball; those on the far side are NaN."""
    axes = orientations(sphere.times, layer.spin).swapaxes(-1, -2)
    spots = np.tensordot(np.concatenate([axes, -axes], axis=2), viewpoint.basis.T, 1)
    spots[spots[..., 2] < 0.15] = np.nan
    points = sphere.points[:, :, None] + 0.8 * layer.radius[:, None, None] * spots[..., :2]
    red, green, _ = to_rgb(sphere.fill)
    fill = "#b3261e" if red + 2 * green > 1.65 else "#ffffff"
    radius = np.repeat(0.17 * layer.radius, 6)
    flat = points.reshape(len(points), -1, 2).astype(np.float32)
    return Sprite("disc", sphere.times, flat, np.arange(len(radius)), radius, fill, fill)


def orientations(times: Floats, spin: Points) -> Floats:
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
