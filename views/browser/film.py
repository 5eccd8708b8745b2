"""Runs as the data that a page's scripts play. scripts/film.js reads them back."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import fields, is_dataclass, replace
from math import log
from typing import Any

import numpy as np

from ...core.motion import Motion
from ...core.scene import thinned
from ..motion.forces import touches
from ..motion.panel import Panel
from ..motion.sprites import Sprite, body_colours
from ..motion.take import Take, in_words, span

MAX_SPRITE_VALUES = 500_000
MIN_FRAMES = 60
"""A sprite of many points gets fewer frames, but no fewer than this."""

WATCHABLE = (3.0, 60.0)
IDEAL_SECONDS = 10.0
"""A run that takes between so many seconds opens in true time; any other takes about this long."""


def film(takes: Sequence[Take], shown: Sequence[Panel]) -> dict[str, Any]:
    """The panels, the span of time, and each run's events and phases, as JSON can hold them."""
    start, end = span(takes)
    opening = opening_speed(abs(end - start))
    lean = {sprite: _lean(sprite) for panel in shown for sprite in panel.sprites}
    content = {
        "start": start,
        "end": end,
        "unit": takes[0].time_unit,
        "speed": opening,
        "speeds": [(speed, takes[0].pace(speed)) for speed in _speeds(opening)],
        "panels": [replace(p, sprites=tuple(lean[s] for s in p.sprites)) for p in shown],
        "runs": [_story(take) for take in takes],
    }
    arrays: dict[int, tuple[int, np.ndarray]] = {}
    plain = _plain(content, arrays)
    return {"content": plain, "arrays": [_encoded(array) for _, array in arrays.values()]}


def opening_speed(duration: float) -> float:
    """How much of a run's time to show each second, so that it can be watched."""
    if not duration or WATCHABLE[0] <= duration <= WATCHABLE[1]:
        return 1.0
    ideal = duration / IDEAL_SECONDS
    return min(_round_numbers(ideal / 3, ideal * 3), key=lambda speed: abs(log(speed / ideal)))


def _speeds(opening: float) -> list[float]:
    return sorted({1.0, *_round_numbers(opening / 101, opening * 11)})


def _round_numbers(low: float, high: float) -> list[float]:
    powers = range(int(np.floor(np.log10(low))), int(np.ceil(np.log10(high))) + 1)
    numbers = (float(f"{digit}e{power}") for power in powers for digit in (1, 2, 5))
    return [number for number in numbers if low <= number <= high]


def _story(take: Take) -> dict[str, Any]:
    """What a page says of a run in words: its events, and each change of a body's phase."""
    texts, which = np.unique(np.array(take.events.texts, dtype=str), return_inverse=True)
    colours = body_colours(take.drawing)
    story = {
        "label": take.label,
        "bodies": [{"name": name, "colour": colours.get(n)} for n, name in enumerate(take.bodies)],
        "events": {"times": take.events.times, "which": which, "texts": texts.tolist()},
        "distance": take.distance,
    }
    if take.motion is None:
        return story
    return {**story, "modes": _modes(take.motion), "touches": _touches(take)}


def _modes(motion: Motion) -> dict[str, Any]:
    """Each change of a body's mode, in order."""
    pieces = motion.pieces
    by_body = np.argsort(pieces.body, kind="stable")
    differs = np.diff([pieces.body[by_body], pieces.mode[by_body]], prepend=-1).any(axis=0)
    changes = by_body[differs][np.argsort(abs(pieces.start[by_body[differs]]), kind="stable")]
    return {
        "times": motion.t_start + pieces.start[changes],
        "bodies": pieces.body[changes],
        "which": pieces.mode[changes],
        "texts": [*map(in_words, motion.labels)],
    }


def _touches(take: Take) -> dict[str, Any]:
    """Like `_modes`, for what each body is stuck to or slipping on."""
    changes = list(touches(take))
    times, bodies, texts = zip(*changes, strict=True) if changes else ((), (), ())
    return {"times": times, "bodies": bodies, "which": [*range(len(texts))], "texts": texts}


def _lean(sprite: Sprite) -> Sprite:
    """Without the frames in which nothing moves, and with fewer if it is still too large."""
    if not sprite.moves:
        return replace(sprite, times=sprite.times[:1])
    rows = np.nan_to_num(sprite.points.reshape(len(sprite.points), -1), nan=np.inf)
    moved = np.pad((rows[1:] != rows[:-1]).any(axis=1), 1, constant_values=True)
    most = max(MIN_FRAMES, MAX_SPRITE_VALUES // rows.shape[1])
    kept = thinned(np.flatnonzero(moved[:-1] | moved[1:]), most)
    if len(kept) == len(rows):
        return sprite
    return replace(sprite, times=sprite.times[kept], points=sprite.points[kept])


def _plain(value: Any, arrays: dict[int, tuple[int, np.ndarray]]) -> Any:
    """`value` with each array replaced by its number in `arrays`, where it stands once."""
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, np.ndarray):
        return {"$array": arrays.setdefault(id(value), (len(arrays), value))[0]}
    if isinstance(value, list | tuple):
        return [_plain(item, arrays) for item in value]
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    return {key: _plain(item, arrays) for key, item in value.items()}


def _encoded(array: np.ndarray) -> dict[str, Any]:
    code = "<i4" if array.dtype.kind == "i" else f"<f{array.itemsize}"
    data = b64encode(array.astype(code).tobytes()).decode()
    return {"type": code[1:], "shape": array.shape, "data": data}
