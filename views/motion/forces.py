"""The forces at contacts, as they are drawn in a scene."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...core.motion import Floats
from ...core.scene import thinned
from ..sections import amount
from ..style import PALETTE
from .geometry import in_space
from .panel import Key, Pen
from .sprites import Mark, Sprite
from .take import Take

MAX_CONTACTS = 200
MAX_TOLD = 32
"""Among more bodies than this, what each touches is not told in words."""

LONGEST_ARROW = 0.22
"""As a share of the scene's size."""

STATUSES: dict[Mark, str] = {"stuck": "#000000", "slipping": PALETTE[4]}
ARROW = "#c1121f"
AT_CONTACTS = ("arrow", *STATUSES)
"""The forms of the sprites that this module makes."""


def contact_sprites(
    take: Take, bodies: Sequence[Sprite], size: float
) -> tuple[list[Sprite], list[Key]]:
    """A mark at each closed contact and an arrow for its force, in a scene of this size."""
    if "point" not in take.forces:
        return [], []
    forces = take.forces.transpose("time", "contact", ...)
    placed = np.isfinite(forces["point"].to_numpy()).all(axis=2)
    closed = placed & np.isin(forces["status"], list(STATUSES))
    chosen = thinned(np.flatnonzero(closed.any(axis=0)), MAX_CONTACTS)
    times, closed = forces["time"].to_numpy(), closed[:, chosen]
    point, force, status = (forces[n].to_numpy()[:, chosen] for n in ("point", "force", "status"))
    closed &= _on_bodies(times, np.where(closed[..., None], point, np.nan), bodies, 0.02 * size)
    point = np.where(closed[..., None], point, np.nan)
    sprites, keys = [], []
    for name, fill in STATUSES.items():
        if (own := closed & (status == name)).any():
            places = np.where(own[..., None], point, np.nan)[:, :, None]
            sprites.append(Sprite(name, times, places.astype(np.float32), fill, "#ffffff"))
            keys.append(Key(f"{name} contact", Pen(fill), name))
    largest = np.linalg.norm(np.nan_to_num(force), axis=2).max(initial=0, where=closed)
    if largest > take.least_force:
        ends = np.stack([point, point + LONGEST_ARROW * size / largest * force], axis=2)
        sprites.insert(0, Sprite("arrow", times, ends.astype(np.float32), ARROW, ARROW, width=2))
        keys.append(Key(f"force, up to {amount(largest, take.unit('N'))}", Pen(ARROW), "arrow"))
    return sprites, keys


def touches(take: Take) -> Iterator[tuple[float, int, str]]:
    """Each change of what a named body touches: its time, the body, and ``slipping on floor``."""
    if "bodies" not in take.forces or not all(take.bodies) or len(take.bodies) > MAX_TOLD:
        return
    forces = take.forces.isel(time=slice(None, None, -1 if take.backwards else 1))
    times, status, pairs = (forces[name].to_numpy() for name in ("time", "status", "bodies"))
    told = dict.fromkeys(take.bodies, "")
    for frame in np.flatnonzero(np.insert((status[1:] != status[:-1]).any(axis=1), 0, True)):
        closed = [
            (own, *pair) for own, pair in zip(status[frame], pairs, strict=True) if own != "open"
        ]
        for place, body in enumerate(take.bodies):
            met = ((own, b if a == body else a) for own, a, b in closed if body in (a, b))
            words = dict.fromkeys(take.wording.status(*touch) for touch in met)
            if (text := ", ".join(filter(None, words))) != told[body]:
                told[body] = text
                yield float(times[frame]), place, text


def _on_bodies(
    times: Floats, points: Floats, bodies: Sequence[Sprite], margin: float
) -> NDArray[np.bool_]:
    """Which contacts lie on what is drawn. A scene in other axes would leave them in the void."""
    fitting = np.ones(points.shape[1], dtype=bool)
    closed = np.isfinite(points[..., 0])
    for frame in thinned(np.flatnonzero(closed.any(axis=1)), 12).tolist():
        inside = ~closed[frame]
        for body in bodies:
            now = in_space(replace(body, points=body.at(times[frame])[None]).cloud())
            reach = margin + body.radius.max() + 0.1 * np.ptp(now, axis=0)
            low, high = now.min(axis=0) - reach, now.max(axis=0) + reach
            inside |= ((low <= points[frame]) & (points[frame] <= high)).all(axis=1)
        fitting &= inside
    return fitting
