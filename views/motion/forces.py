"""The forces at contacts, as they are drawn in a scene."""

import numpy as np

from ...core.scene import thinned
from ..sections import amount
from ..style import PALETTE
from .panel import Key, Pen
from .sprites import Mark, Sprite
from .take import Take

MAX_CONTACTS = 200
LONGEST_ARROW = 0.22
"""As a share of the scene's size."""

STATUSES: dict[Mark, str] = {"stuck": "#000000", "slipping": PALETTE[4]}
ARROW = "#c1121f"
AT_CONTACTS = ("arrow", *STATUSES)
"""The forms of the sprites that this module makes."""


def contact_sprites(take: Take, size: float) -> tuple[list[Sprite], list[Key]]:
    """A mark at each closed contact and an arrow for its force, in a scene of this size."""
    if "point" not in take.forces:
        return [], []
    forces = take.forces.transpose("time", "contact", ...)
    placed = np.isfinite(forces["point"].to_numpy()).all(axis=2)
    closed = placed & np.isin(forces["status"], list(STATUSES))
    chosen = thinned(np.flatnonzero(closed.any(axis=0)), MAX_CONTACTS)
    times, closed = forces["time"].to_numpy(), closed[:, chosen]
    point, force, status = (forces[n].to_numpy()[:, chosen] for n in ("point", "force", "status"))
    point = np.where(closed[..., None], point, np.nan)
    sprites, keys = [], []
    for name, fill in STATUSES.items():
        if (own := closed & (status == name)).any():
            places = np.where(own[..., None], point, np.nan)[:, :, None]
            sprites.append(Sprite(name, times, places.astype(np.float32), fill, "#ffffff"))
            keys.append(Key(f"{name} contact", Pen(fill), name))
    if largest := np.linalg.norm(np.nan_to_num(force), axis=2).max(initial=0, where=closed):
        ends = np.stack([point, point + LONGEST_ARROW * size / largest * force], axis=2)
        sprites.insert(0, Sprite("arrow", times, ends.astype(np.float32), ARROW, ARROW, width=2))
        keys.append(Key(f"force, up to {amount(largest, take.unit('N'))}", Pen(ARROW), "arrow"))
    return sprites, keys
