"""Random three-ball shots on the default table, as the arrays that `simulate_many` takes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import stickslip
from stickslip.experiments.loading import from_tables

BALLS = ("white", "yellow", "red")
LENGTH, WIDTH, RADIUS = 2.84, 1.42, 0.03075
LOW, HIGH = np.array([RADIUS, RADIUS]), np.array([LENGTH - RADIUS, WIDTH - RADIUS])

Floats = NDArray[np.float64]


def table(**laws: Any) -> stickslip.Scenario:
    """Three balls at rest under `laws`."""
    balls = {name: {"position": [0.5 + number, 0.7]} for number, name in enumerate(BALLS)}
    return from_tables({"model": "carom", "laws": laws, "balls": balls})


def valid(places: Floats) -> NDArray[np.bool_]:
    """Which layouts (axes shot, ball, coordinate) are on the table and free of overlap."""
    distances = np.linalg.norm(places - np.roll(places, 1, axis=1), axis=2)
    inside = (places >= LOW) & (places <= HIGH)
    return inside.all(axis=(1, 2)) & (distances >= 2 * RADIUS - 1e-12).all(axis=1)


def scattered(rng: np.random.Generator, count: int) -> Floats:
    """Layouts with the balls anywhere."""
    places = rng.uniform(LOW, HIGH, (count, len(BALLS), 2))
    if not (good := valid(places)).all():
        places[~good] = scattered(rng, np.count_nonzero(~good))
    return places


def shots(
    rng: np.random.Generator, places: Floats, speeds: Floats | None = None
) -> dict[str, Floats]:
    """White is struck at 1.5 to 4 m/s unless told, and up to half a radius off centre.

    Half of the shots go in any direction, and half are aimed to hit yellow.
    """
    count = len(places)
    speed = rng.uniform(1.5, 4, count) if speeds is None else speeds
    direction, clock = rng.uniform(0, 2 * np.pi, (2, count))
    dx, dy = (places[:, 1] - places[:, 0]).T
    cut = np.arcsin(np.clip(rng.uniform(-2, 2, count) * RADIUS / np.hypot(dx, dy), -1, 1))
    direction = np.where(rng.random(count) < 0.5, direction, np.arctan2(dy, dx) + cut)
    spin = 2.5 * speed / RADIUS * 0.5 * np.sqrt(rng.random(count))
    values = {
        f"{ball}.{axis}": places[:, b, a].copy()
        for b, ball in enumerate(BALLS)
        for a, axis in enumerate("xy")
    }
    return values | {
        "white.vx": speed * np.cos(direction),
        "white.vy": speed * np.sin(direction),
        "white.wx": -spin * np.sin(clock) * np.sin(direction),
        "white.wy": spin * np.sin(clock) * np.cos(direction),
        "white.wz": spin * np.cos(clock),
    }
