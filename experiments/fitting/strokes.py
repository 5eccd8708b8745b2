"""From the tracks of a billiard shot to a trial whose unknowns are the stroke and the starts.

The unknowns, with their ranges, are:

Speed, direction and the moment of the strike
    Free
The tip's side and height
    Short of a miscue
The cue's elevation
    0 to 30 degrees
Two coordinates of each ball's start
    Within 2 mm of its first sample

The starts may move because a first sample carries the camera's noise, which collisions magnify. A
ball that noise puts inside a cushion or another ball is first moved to touch it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations
from math import atan2, degrees, dist, hypot
from typing import Any

import numpy as np

from ...core.errors import ScenarioError
from ...core.motion import Floats
from ...core.scenario import Scenario, state_key
from ...storage.tracks import Recording
from ..loading import from_tables
from ..shot import STROKE_NAMES, Shot
from .trial import START, Disc, Samples, Trial, Unknown

QUANTITIES = {"x": "m", "y": "m"}

STROKE = ("speed", "direction_deg", "side", "height", START, "elevation_deg")
"""The first unknowns of a shot. The coordinates of its balls follow."""

MAX_BALLS = 22
EVENTS_PER_BALL = 100
MIN_SAMPLES = 5
"""Of the struck ball in motion."""

SLOWEST, FASTEST = 0.15, 20.0
"""Tracks whose usual stroke is not between these m/s have times in another unit."""

MAX_SHIFT = 0.002
"""A ball may start this many metres from its first sample, which carries the camera's noise."""

MAX_ELEVATION = 30.0
"""Of the cue, in degrees."""

INSIDE = 1 - 1e-9
"""A limit is drawn in by this factor, so that rounding never takes a value past it."""

AT_REST = 0.25
"""A ball within this many radii of its first sample has not moved; the rest is noise."""


@dataclass(frozen=True)
class _Departure:
    """When a ball is first seen to have moved, and the even motion that explains it."""

    ball: str
    seen: float
    began: float
    interval: float
    speed: float
    direction_deg: float


def check_scale(recordings: Sequence[Recording], table: Scenario) -> None:
    """Refuse tracks that are plainly not in metres on this table."""
    if not recordings[0].bodies[0] or recordings[0].values.keys() != QUANTITIES.keys():
        raise ScenarioError(
            "billiard tracks need the columns ball, t, x and y; "
            "for another model, name it with --scenario."
        )
    size = _size(table)
    centres = [_centres(recording)[1] for recording in recordings]
    centres = [own for own in centres if len(own)]
    if not centres:
        raise ScenarioError("no row has both x and y; fill them in.")
    low, high = np.vstack(centres).min(axis=0), np.vstack(centres).max(axis=0)
    off = np.mean([_off_table(own, table).any() for own in centres]) > 0.5
    normalised = (size > 1.1).all() and ((high > 0.95) & (high <= 1)).all()
    if off or normalised:
        raise ScenarioError(
            f"x runs from {low[0]:g} to {high[0]:g} and y from {low[1]:g} to {high[1]:g}, which "
            f"cannot be metres on a table of {size[0]:g} by {size[1]:g} m; measure from a corner "
            "with x along the length, give the unit as in x (mm), or set length and width."
        )
    radius = table.parameters["radius"]
    found = (_departures(_tracks(recording), radius) for recording in recordings[:20])
    speeds = [departures[0].speed for departures in found if departures]
    if speeds and not SLOWEST < (usual := np.median(speeds)) < FASTEST:
        raise ScenarioError(
            f"strokes start at {usual:.3g} m/s; give t in seconds, or its unit as in t (ms)."
        )


def stroke_trials(recording: Recording, table: Scenario) -> list[Trial]:
    """A trial for the ball that moves first, and for any that is seen to move with it."""
    rows, centres = _centres(recording)
    times, balls = recording.times[rows], recording.bodies[rows]
    names, owners = np.unique(balls, return_inverse=True)
    if len(names) > MAX_BALLS:
        raise ScenarioError(f"it has {len(names)} balls; give at most {MAX_BALLS}.")
    if (off := np.flatnonzero(_off_table(centres, table))).size:
        raise ScenarioError(
            f"{balls[off[0]]} is off the table at t = {times[off[0]]:g}; drop that row."
        )
    tracks = _tracks(recording)
    for name, (own, _) in tracks.items():
        if (twice := own[1:][np.diff(own) == 0]).size:
            raise ScenarioError(
                f"{name} is in two places at t = {twice[0]:g}; "
                "give each shot its own name in a column shot."
            )
    first = {name: track[1][0] for name, track in tracks.items()}
    samples = Samples(times, 2 * owners[:, None] + np.arange(2), centres, np.ones(len(times)))
    if not (departures := _departures(tracks, table.parameters["radius"])):
        raise ScenarioError(f"no ball moves for {MIN_SAMPLES} samples; record the whole shot.")
    return [_trial(recording.name, table, first, d, samples) for d in departures]


def placed(centres: Mapping[str, Floats], table: Scenario) -> dict[str, Floats]:
    """The centres, with any that noise put inside a cushion or a ball moved to touch it."""
    radius, size = table.parameters["radius"], _size(table)
    moved = {name: centre.copy() for name, centre in centres.items()}
    for _ in range(1000):
        for centre in moved.values():
            np.clip(centre, radius, size - radius, out=centre)
        deepest = 0.0
        for a, b in combinations(moved, 2):
            apart = moved[a] - moved[b]
            depth = 2 * radius - hypot(*apart)
            if depth > radius:
                raise ScenarioError(f"{a} starts inside {b}; check their first samples.")
            if depth > 1e-12:
                push = apart * depth / (2 * hypot(*apart))
                moved[a], moved[b], deepest = moved[a] + push, moved[b] - push, depth
        if not deepest:
            return moved
    raise ScenarioError("the balls have no room where they start; check their first samples.")


def _size(table: Scenario) -> Floats:
    return np.array([table.parameters["length"], table.parameters["width"]])


def _centres(recording: Recording) -> tuple[np.ndarray, Floats]:
    """The rows that have both coordinates, and those."""
    centres = np.column_stack([recording.values[name] for name in QUANTITIES])
    rows = np.flatnonzero(np.isfinite(centres).all(axis=1))
    return rows, centres[rows]


def _tracks(recording: Recording) -> dict[str, tuple[Floats, Floats]]:
    """Each ball's times and centres."""
    rows, centres = _centres(recording)
    times, balls = recording.times[rows], recording.bodies[rows]
    return {str(ball): (times[balls == ball], centres[balls == ball]) for ball in np.unique(balls)}


def _off_table(centres: Floats, table: Scenario) -> np.ndarray:
    return np.asarray(((centres < 0) | (centres > _size(table))).any(axis=1))


def _departures(tracks: Mapping[str, tuple[Floats, Floats]], radius: float) -> list[_Departure]:
    """Of the ball that is first seen to move, and of those that follow within about a sample."""
    found = [_departure(name, *track, radius) for name, track in tracks.items()]
    early = sorted(filter(None, found), key=lambda departure: departure.seen)[:3]
    return [d for d in early if d.seen <= early[0].seen + 1.5 * early[0].interval]


def _departure(ball: str, times: Floats, centres: Floats, radius: float) -> _Departure | None:
    away = np.hypot(*(centres - centres[0]).T) > AT_REST * radius
    # One stray sample is no departure.
    lasting = np.flatnonzero(away[:-1] & away[1:])
    if not lasting.size or not np.diff(times).all() or len(times) - lasting[0] < MIN_SAMPLES:
        return None
    at = lasting[0]
    offset, interval = centres[at] - centres[0], times[at + 1] - times[at]
    # The first interval may begin before the strike, and the second may end after an impact.
    steps = np.hypot(*np.diff(centres[at - 1 : at + 2], axis=0).T)
    speed = (steps / np.diff(times[at - 1 : at + 2])).max()
    began = times[at] - hypot(*offset) / speed
    return _Departure(ball, times[at], began, interval, speed, degrees(atan2(*offset[::-1])))


def _trial(
    name: str,
    table: Scenario,
    first: Mapping[str, Floats],
    departure: _Departure,
    samples: Samples,
) -> Trial:
    ball, speed = departure.ball, departure.speed
    positions = placed(first, table)
    starts = {
        state_key(ball, axis): at
        for ball, centre in positions.items()
        for axis, at in zip(QUANTITIES, centre.tolist(), strict=True)
    }
    scenario = replace(
        _struck(table, tuple(positions), ball).with_values(starts),
        name=name,
        t_start=float(departure.began),
    )
    grip = scenario.parameters["mu_tip"]
    shifts, rooms = _starts(first, positions, table)
    stroke = (
        Unknown(state_key(ball, "speed"), speed, 0.12 * speed, 1e-3, 2 * FASTEST),
        Unknown(state_key(ball, "direction_deg"), departure.direction_deg, 1.5),
        Unknown(state_key(ball, "side"), 0.0, 0.3),
        Unknown(state_key(ball, "height"), 0.0, 0.3),
        Unknown(START, departure.began, min(0.25 * departure.interval, 0.02)),
        Unknown(state_key(ball, "elevation_deg"), 5.0, 10.0, 0.0, MAX_ELEVATION, prior=5.0),
    )
    offsets = state_key(ball, "side"), state_key(ball, "height")
    return Trial(
        name,
        scenario,
        states=tuple(starts),
        rates=tuple(state_key(ball, axis) for ball in positions for axis in ("vx", "vy")),
        samples=samples,
        unknowns=(*stroke, *shifts),
        discs=(Disc(offsets, INSIDE * grip / hypot(1, grip)), *rooms),
    )


@lru_cache(maxsize=8)
def _struck(table: Scenario, balls: tuple[str, ...], cue_ball: str) -> Scenario:
    """The table with these balls, yet to be placed. Shots that share it are prepared only once."""
    tables = {key: value for key, value in (table.source or {}).items() if key != "parameters"}
    tables["balls"] = {ball: {"position": [0, 0]} for ball in balls}
    tables["balls"][cue_ball]["strike"] = {"speed": 0}
    values = {name: table.values[name] for name in table_parameters(table) if name in table.values}
    # A stroke that traps a ball in endless rebounds is not worth following to its end.
    budget = min(table.settings.max_events, EVENTS_PER_BALL * len(balls))
    settings = replace(table.settings, max_events=budget)
    return replace(from_tables(tables), values=values, t_end=None, settings=settings)


def table_parameters(table: Scenario) -> list[str]:
    """The names of the parameters that are no part of a stroke."""
    return [name for name in table.declared if name.rpartition(".")[2] not in STROKE_NAMES]


def shot_tables(scenario: Scenario) -> dict[str, Any]:
    """The tables of the file of a fitted shot."""
    span = {"t_start": scenario.t_start, "t_end": scenario.t_end}
    return {"model": "carom"} | Shot.of(scenario).tables() | span


def _starts(
    first: Mapping[str, Floats], positions: Mapping[str, Floats], table: Scenario
) -> tuple[tuple[Unknown, ...], tuple[Disc, ...]]:
    """The coordinates of the balls that have room to be a little elsewhere, and that room."""
    radius, size = table.parameters["radius"], _size(table)
    unknowns, discs = [], []
    for ball, centre in positions.items():
        gaps = [dist(centre, at) - 2 * radius for other, at in positions.items() if other != ball]
        room = min([MAX_SHIFT - dist(centre, first[ball]), *(gap / 2 for gap in gaps)])
        if room > MAX_SHIFT / 1000:
            x, y = (
                Unknown(state_key(ball, axis), at, room / 2, radius, side - radius, room / 2)
                for axis, at, side in zip("xy", centre.tolist(), size.tolist(), strict=True)
            )
            unknowns += [x, y]
            discs.append(Disc((x.name, y.name), INSIDE * room))
    return tuple(unknowns), tuple(discs)
