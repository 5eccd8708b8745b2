"""Sprites as matplotlib paints them. browser/painter.js paints the same in a page."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, LineCollection, PolyCollection
from matplotlib.colors import to_rgb, to_rgba
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.textpath import TextPath

from ..style import INK, literal
from .forces import AT_CONTACTS
from .geometry import Points, Viewpoint
from .sprites import Sprite

POINTS_PER_PIXEL = 0.75

MARKERS: Mapping[str, tuple[str, float]] = {
    "dot": ("o", 6),
    "event": ("o", 2.8),
    "stuck": ("s", 5.5),
    "slipping": ("D", 5.5),
    "arrow": (r"$\rightarrow$", 10),
}
"""The marker and its size for each mark, and for an arrow in a legend."""

LIGHT = np.array([-0.36, 0.66, 0.66])
"""The direction of the light, from the left of the eye and above it."""

IVORY = "#fafaf5"


def paint(
    axes: Axes, sprites: Sequence[Sprite], viewpoint: Viewpoint, time: float, fade: float = 1.0
) -> list[Artist]:
    """Add the sprites to `axes` where they are at `time`; `fade` below 1 makes them pale."""
    artists: list[Artist] = []
    solids = [sprite for sprite in sprites if sprite.form == "solid"]
    for sprite in sprites:
        if sprite.form == "solid":
            own = [_solids(axes, solids, viewpoint, time, fade)] if sprite is solids[-1] else []
        else:
            own = [*_flat(axes, sprite, viewpoint.seen(sprite.at(time)), fade)]
        for artist in own:
            level = 1 if sprite.scenery or sprite.form == "shadow" else 4
            artist.set(zorder=level + (sprite.form in ("name", *AT_CONTACTS)))
            artist.set_in_layout(False)
        artists += own
    return artists


def lit(sprite: Sprite, poses: Points) -> tuple[Points, Points]:
    """The patches of a solid that face the eye, and the brightness of each."""
    assert sprite.mesh is not None
    corners = sprite.mesh.placed(poses[0])
    normals = np.cross(corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1])
    front = normals[:, 2] > 0
    facing = normals[front] @ LIGHT / np.linalg.norm(normals[front], axis=1)
    return corners[front], sprite.mesh.tint[front] * (0.72 + 0.42 * facing)


def _solids(
    axes: Axes, solids: Sequence[Sprite], viewpoint: Viewpoint, time: float, fade: float
) -> Artist:
    """The patches of all solids together, from back to front."""
    patches, colours = [], []
    for sprite in solids:
        corners, brightness = lit(sprite, viewpoint.seen(sprite.at(time)))
        patches.append(corners)
        colours.append(np.outer(brightness, to_rgb(sprite.fill)).clip(0, 1))
    corners = np.concatenate(patches)
    order = corners[..., 2].mean(axis=1).argsort()
    shades = 1 - fade + fade * np.concatenate(colours)[order]
    # An edge of the patch's own colour closes the seams between them.
    drawn = PolyCollection([*corners[order, :, :2]], facecolor=shades, edgecolor=shades, lw=0.5)
    return axes.add_collection(drawn, autolim=False)


def _flat(axes: Axes, sprite: Sprite, seen: Points, fade: float) -> Iterator[Artist]:
    fill, outline = to_rgba(sprite.fill, fade * sprite.opacity), to_rgba(sprite.outline, fade)
    width, flat = POINTS_PER_PIXEL * sprite.width, seen[..., :2]
    look: dict[str, Any] = {"facecolor": fill, "edgecolor": outline, "linewidth": width}
    match sprite.form:
        case "polygon":
            yield axes.add_collection(PolyCollection([*flat], **look), autolim=False)
        case "line":
            lines = flat if sprite.edges is None else flat[sprite.edges, 0]
            yield axes.add_collection(LineCollection([*lines], color=outline, lw=width), False)
        case "shadow":
            outlines = Path.make_compound_path_from_polys(lit(sprite, seen)[0][..., :2])
            yield axes.add_artist(PathPatch(outlines, facecolor=fill, linewidth=0))
        case "disc" | "ball":
            yield from _discs(axes, sprite, seen, look, fade)
        case "arrow":
            (x, y), (u, v) = flat[:, 0].T, (flat[:, 1] - flat[:, 0]).T
            scale: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1}
            yield axes.quiver(x, y, u, v, color=fill, width=0.004, minlength=0, **scale)
        case "name":
            top = flat[0, 0] + [0, sprite.radius[0]]
            name = axes.annotate(literal(sprite.text), top, (0, 2), textcoords="offset points")
            backing = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.5}
            name.set(ha="center", va="bottom", fontsize=8, color=INK, bbox=backing)
            yield name
        case mark:
            marker, size = MARKERS[mark]
            x, y = flat.reshape(-1, 2).T
            yield from axes.plot(
                x, y, ls="", marker=marker, ms=size, mfc=fill, mec=outline, mew=width
            )


def _discs(
    axes: Axes, sprite: Sprite, seen: Points, look: Mapping[str, Any], fade: float
) -> Iterator[Artist]:
    def circles(centres: Points, radius: Any, **style: Any) -> Artist:
        style |= {"units": "xy", "offsets": centres[:, :2], "offset_transform": axes.transData}
        drawn = EllipseCollection(2 * radius, 2 * radius, 0, **style)
        return axes.add_collection(drawn, autolim=False)

    def shape(path: Path, centre: Points, radius: float, shade: str) -> Artist:
        placed = Path(centre[:2] + radius * np.asarray(path.vertices), path.codes)
        return axes.add_artist(PathPatch(placed, facecolor=to_rgba(shade, fade), linewidth=0))

    centres = seen[:, 0] if sprite.form == "ball" else seen.reshape(-1, 3)
    order = centres[:, 2].argsort(kind="stable")
    radii = np.repeat(sprite.radius, len(centres) // len(sprite.radius))
    yield circles(centres[order], radii[order], **look)
    if sprite.form == "ball":
        arms = np.concatenate([seen[0, 1:] - centres, centres - seen[0, 1:]])
        spots = centres + 0.8 * arms[arms[:, 2] > 0.15 * radii[0]]
        yield circles(spots, 0.17 * radii[0], facecolor=to_rgba(sprite.spots, fade), linewidth=0)
    for centre, radius in zip(centres, radii, strict=True) if sprite.striped else ():
        for start in (35, 215):
            yield shape(Path.arc(start, start + 110), centre, 0.97 * radius, IVORY)
    if sprite.text:
        yield circles(centres, 0.55 * radii, facecolor=to_rgba(IVORY, fade), linewidth=0)
        digits = TextPath((0, 0), literal(sprite.text), size=0.8)
        middle = digits.get_extents().get_points().mean(axis=0)
        for centre, radius in zip(centres, radii, strict=True):
            yield shape(digits, centre[:2] - radius * middle, radius, INK)
