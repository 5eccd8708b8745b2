"""Random shots, a tenth of them starting in contact, checked for everything that must never happen.

    python benchmarks/soak.py [--shots 1000000] [--law cushion=mathavan] [--law hops=true]

Every shot must end at rest (or off the table, if balls can hop). At 24 times, drawn afresh for each
batch, and at its end, no ball may be in a cushion, the cloth or another ball, nor may the energy
have risen. A sample is checked at every event too, and against a tight `dop853`.

With ``--law``, no fault was found in 100,000 shots each under the simplest laws, those of
``match-2022`` and ``hops``; 30,000 each under ``mathavan`` and ``compliant``; and 5,000 under
``speed-dependent-nap``.
"""

import argparse
import sys
import time
from collections import Counter
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from random_shots import (
    BALLS,
    HIGH,
    LENGTH,
    LOW,
    RADIUS,
    WIDTH,
    Floats,
    scattered,
    shots,
    table,
    valid,
)

import stickslip
from stickslip.solvers.batch import solve_many

BATCH = 1000
OVERLAP = 1e-8
"""In metres."""
GAIN = 1e-9
"""In J/kg. Ending a slip that can turn leaves an error below this."""
AGREEMENT = 1e-6
"""In metres, between two solvers' places of rest."""


def touching(rng: np.random.Generator, count: int) -> Floats:
    """Layouts with a ball on a rail or in a corner, or frozen pairs, lines and triangles."""
    places = scattered(rng, count)
    on_rail = rng.random((count, 2)) < 0.4
    places[:, 0] = np.where(
        on_rail, np.where(rng.random((count, 2)) < 0.5, LOW, HIGH), places[:, 0]
    )
    frozen = np.maximum(rng.integers(0, 3, count), ~on_rail.any(axis=1))
    angle = np.zeros(count)
    for ball in (1, 2):
        exact = rng.choice([0, 90, 120, 180, 270], count) * np.pi / 180
        angle += np.where(rng.random(count) < 0.5, exact, rng.uniform(0, 2 * np.pi, count))
        step = 2 * RADIUS * np.stack([np.cos(angle), np.sin(angle)], axis=1)
        places[frozen >= ball, ball] = (places[:, ball - 1] + step)[frozen >= ball]
    order = rng.permuted(np.tile(np.arange(3), (count, 1)), axis=1)
    places = np.take_along_axis(places, order[..., None], axis=1)
    if not (good := valid(places)).all():
        places[~good] = touching(rng, np.count_nonzero(~good))
    return places


def batch(rng: np.random.Generator, count: int) -> dict[str, Floats]:
    """Strokes from 1 cm/s to 8 m/s. A quarter have masse spin, which presses balls together."""
    places = np.concatenate([touching(rng, count // 10), scattered(rng, count - count // 10)])
    speeds = np.where(
        rng.random(count) < 0.5, rng.uniform(0.5, 8, count), 10 ** rng.uniform(-2, 0.5, count)
    )
    values = shots(rng, places, speeds)
    masse = rng.random(count) < 0.25
    for axis in ("wx", "wy", "wz"):
        values[f"white.{axis}"] += masse * rng.uniform(-120, 120, count)
    return values


def faults(states: Floats) -> dict[str, NDArray[np.bool_]]:
    """Which runs have each fault, from states with the axes run, time and state."""
    place = states.reshape(*states.shape[:2], len(BALLS), 9)[..., :3].T.copy()
    x, y, z = place
    rooms = (np.minimum(x, LENGTH - x), np.minimum(y, WIDTH - y), z)
    distances = ((place - np.roll(place, 1, axis=1)) ** 2).sum(axis=0)
    inertia = np.tile(np.repeat([0, 1, 2 / 5 * RADIUS**2], 3), len(BALLS))
    energy = states**2 @ inertia / 2 + 9.81 * z.sum(axis=0).T
    return {
        "escape": np.min([room.min(axis=(0, 1)) for room in rooms], axis=0) < RADIUS - OVERLAP,
        "overlap": distances.min(axis=(0, 1)) < (2 * RADIUS - OVERLAP) ** 2,
        "energy gain": (np.diff(energy, axis=1) > GAIN).any(axis=1),
    }


def row(values: dict[str, Floats], run: int) -> dict[str, float]:
    return {key: float(column[run]) for key, column in values.items()}


def soak(
    scenario: stickslip.Scenario, rng: np.random.Generator, count: int
) -> Iterator[tuple[str, dict[str, float]]]:
    """Each fault with the shot that has it."""
    events = most = 0
    for done in range(0, count, BATCH):
        values = batch(rng, min(BATCH, count - done))
        times = np.sort(np.r_[0, 10 ** rng.uniform(-4, 0, 11), rng.uniform(0, 10, 12)])
        ends = solve_many(scenario, values, times=times, states=scenario.state_keys)
        ended = np.isin(ends.status, ["at_rest", "off_table"])
        found = faults(np.concatenate([ends.sampled[:, :, 0], ends.final[:, :1]], axis=1))
        for name, runs in ({k: v & ended for k, v in found.items()} | {"error": ~ended}).items():
            yield from ((name, row(values, run)) for run in np.flatnonzero(runs))
        events, most = events + ends.event_count.sum(), max(most, ends.event_count.max())
    print(f"{count:,} shots, {events:,} events, at most {most:,} in one shot")


def cross_check(
    scenario: stickslip.Scenario, rng: np.random.Generator, count: int
) -> Iterator[tuple[str, dict[str, float]]]:
    """Like `soak`, on whole trajectories and against another solver."""
    values, gaps = batch(rng, count), []
    for shot in (row(values, run) for run in range(count)):
        try:
            ours = stickslip.simulate(scenario.with_values(shot), check=False).motion
            tight = stickslip.simulate(
                scenario.with_values(shot), solver="dop853", rtol=1e-12, atol=1e-14, check=False
            ).motion
        except stickslip.SolverError as error:
            yield f"error in the sample ({error})", shot
            continue
        for motion in (ours, tight):
            found = faults(motion.vectors(motion.trajectory().coords["time"].values)[None, :, 0])
            yield from ((f"{name} in the sample", shot) for name in found if found[name].any())
        gaps.append(np.abs(ours.final[0] - tight.final[0]).reshape(-1, 9)[:, :3].max())
        if gaps[-1] > AGREEMENT:
            yield "disagreement", shot
    if gaps:
        print(f"event against dop853: median {np.median(gaps):.1e} m, at most {max(gaps):.1e} m")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shots", type=int, default=1_000_000)
    parser.add_argument("--sample", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--law", action="append", default=[], metavar="KEY=NAME")
    arguments = parser.parse_args()
    laws = dict(law.split("=") for law in arguments.law)
    flags = {key: name == "true" for key, name in laws.items() if name in ("true", "false")}
    scenario = table(**laws | flags).with_settings(solver="event")
    rng = np.random.default_rng(arguments.seed)

    start, tally = time.process_time(), Counter[str]()
    for check, count in ((soak, arguments.shots), (cross_check, arguments.sample)):
        for name, shot in check(scenario, rng, count):
            tally[name] += 1
            if tally[name] <= 3:
                print(f"{name}: {shot}", flush=True)
    print(f"{dict(tally) or 'no faults'} in {time.process_time() - start:.0f} s")
    return 1 if tally else 0


if __name__ == "__main__":
    sys.exit(main())
