"""Random breaks on tables with pockets: checked for faults, and timed beside pooltool.

    python benchmarks/breaks.py soak [--breaks 10000] [--law hops=true]
    python benchmarks/breaks.py speed

The soak shares the breaks among nine-ball, eight-ball and snooker. Every break must end at rest (or
off the table, if balls can hop). At 40 times and at its end, no ball may be in a cushion, a jaw or
another ball, or beyond a drop, nor may the energy have risen. pooltool takes part in the timing if
POOLTOOL_PYTHON is set; see peer.py.
"""

import argparse
import sys
import time
from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import peer
from numpy.typing import NDArray
from random_shots import Floats
from shots import best_time

import stickslip
from stickslip.experiments.loading import from_tables
from stickslip.solvers.batch import solve_many
from stickslip.solvers.solve import initial_values

TABLES = {"nine-ball": "pool", "eight-ball": "pool", "snooker": "snooker"}
BATCH, PEER_BREAKS = 250, 40
OVERLAP = 1e-8
"""In metres."""
GAIN = 1e-7
"""As a share of the stroke's energy."""


def racked(game: str, **laws: Any) -> stickslip.Scenario:
    """A tight rack."""
    tables = {"model": "carom", "preset": TABLES[game], "laws": laws, "rack": {"game": game}}
    return from_tables(tables).with_settings(solver="event")


def breaks(rack: stickslip.Scenario, rng: np.random.Generator, count: int) -> dict[str, Floats]:
    """A fifth of the racks are tight, and the others have uneven gaps of 0.1 to 300 um.

    The cue ball starts anywhere across the head of the table, is aimed at the pack at 3 to 12 m/s,
    and is struck up to half a radius off centre.
    """
    start, radius = initial_values(rack), rack.parameters["radius"]
    places = {b.name: complex(start[f"{b.name}.x"], start[f"{b.name}.y"]) for b in rack.bodies}
    pack = [name for name in places if name.startswith(("ball", "red"))]
    apex = min((places[name] for name in pack), key=lambda place: place.real)

    def in_unit_disc() -> NDArray[np.complex128]:
        return np.sqrt(rng.random(count)) * np.exp(2j * np.pi * rng.random(count))

    gap = 10 ** rng.uniform(-7, -3.5, count) * (rng.random(count) > 0.2)
    moved = {
        name: apex + (places[name] - apex) * (1 + gap / (2 * radius)) + gap / 2 * in_unit_disc()
        for name in pack
    }
    across = rng.uniform(radius, rack.parameters["width"] - radius, count)
    moved["white"] = rack.parameters["length"] / 6 + 1j * across
    line = apex + radius * in_unit_disc() - moved["white"]
    velocity, tip = rng.uniform(3, 12, count) * line / abs(line), in_unit_disc() / 2
    roll = 2.5j * velocity * tip.imag / radius
    return {
        **{f"{name}.x": place.real for name, place in moved.items()},
        **{f"{name}.y": place.imag for name, place in moved.items()},
        "white.vx": velocity.real,
        "white.vy": velocity.imag,
        "white.wx": roll.real,
        "white.wy": roll.imag,
        "white.wz": 2.5 * abs(velocity) * tip.real / radius,
    }


def clearances(places: NDArray[np.complex128], table: Mapping[str, float]) -> tuple[Floats, Floats]:
    """How far points are from the rubber, and from dropping. It shares no code with the model."""
    length, width = table["length"], table["width"]
    x, y = (
        np.minimum(places.real, length - places.real),
        np.minimum(places.imag, width - places.imag),
    )
    corner, side = table["corner_mouth"] / 2**0.5, (length - table["side_mouth"]) / 2
    corner_jaw, side_jaw = np.exp(1j * np.radians([table["corner_jaw_deg"], table["side_jaw_deg"]]))
    segments = (
        (corner, side - corner),
        (1j * corner, 1j * width),
        (corner, 0.2 / corner_jaw),
        (1j * corner, 0.2j * corner_jaw),
        (side, -0.2 * side_jaw),
    )
    seen = [((x + 1j * y - start) / step, abs(step)) for start, step in segments]
    rubber = np.min([abs(point - point.real.clip(0, 1)) * size for point, size in seen], axis=0)
    to_corner_drop = table["corner_shelf"] + (x + y - corner) / 2**0.5
    at_side = np.where(x > side, table["side_shelf"], 0) + y
    return rubber, np.where(x > 2 * corner, at_side, to_corner_drop)


def faults(states: Floats, table: Mapping[str, float]) -> dict[str, NDArray[np.bool_]]:
    """Which runs have each fault, from states with the axes run, time and state."""
    balls, radius = states.reshape(*states.shape[:2], -1, 9), table["radius"]
    rubber, drop = clearances(balls[..., 0] + 1j * balls[..., 1], table)
    in_play = drop > OVERLAP
    first, second = np.triu_indices(balls.shape[2], 1)
    apart = np.linalg.norm(balls[:, :, first, :3] - balls[:, :, second, :3], axis=-1)
    overlap = (apart < 2 * radius - OVERLAP) & in_play[..., first] & in_play[..., second]
    inertia = np.repeat([0, 1, 2 / 5 * radius**2], 3)
    energy = (balls**2 @ inertia / 2 + table["g"] * (balls[..., 2] - radius)).sum(axis=2)
    return {
        "escape": ((rubber < radius - OVERLAP) | (drop < -OVERLAP)).any(axis=(1, 2)),
        "overlap": overlap.any(axis=(1, 2)),
        "energy gain": (np.diff(energy, axis=1) > GAIN * energy[:, :1]).any(axis=1),
    }


def soak(count: int, seed: int, laws: Mapping[str, Any]) -> int:
    """Print what the breaks did, and the first of each fault; the number of faults."""
    rng, tally = np.random.default_rng(seed), Counter[str]()
    for number, game in enumerate(TABLES):
        rack, share = racked(game, **laws), len(range(number, count, len(TABLES)))
        start, statuses, events, dropped = time.process_time(), Counter[str](), 0, 0
        for done in range(0, share, BATCH):
            values = breaks(rack, rng, min(BATCH, share - done))
            times = np.sort(np.r_[0, rng.uniform(0.1, 1, 24), rng.uniform(1, 10, 15)])
            ends = solve_many(rack, values, times=times, states=rack.state_keys, events=True)
            ended = np.isin(ends.status, ["at_rest", "off_table"][: 1 + laws.get("hops", 0)])
            states = np.concatenate([ends.sampled[:, :, 0], ends.final[:, :1]], axis=1)
            found = {name: runs & ended for name, runs in faults(states, rack.parameters).items()}
            for name, runs in (found | {"error": ~ended}).items():
                if runs.any() and not tally[name]:
                    print(name, game, {k: float(v[runs.argmax()]) for k, v in values.items()})
                tally[name] += int(runs.sum())
            statuses.update(ends.status.tolist())
            events += ends.event_count.sum()
            dropped += np.count_nonzero(np.array(ends.labels)[ends.event_label] == "pocketed")
        print(
            f"{game}: {dict(statuses)}, each with {events / share:.0f} events and "
            f"{dropped / share:.2f} balls pocketed, in {time.process_time() - start:.0f} s",
            flush=True,
        )
    print(dict(+tally) or "no faults")
    return tally.total()


def speed(seed: int, laws: Mapping[str, Any]) -> None:
    """The same nine-ball breaks through both programs, each under its own laws for pool."""
    rack, repeats = racked("nine-ball", **laws).with_settings(solver="event", check=False), 25
    sample = breaks(rack, np.random.default_rng(seed), PEER_BREAKS)
    values = {key: np.tile(column, repeats) for key, column in sample.items()}
    job = partial(stickslip.simulate_many, rack, values)
    events, each = float(job().event_count.mean()), best_time(job) / (PEER_BREAKS * repeats)
    rows = [{key: float(column[n]) for key, column in sample.items()} for n in range(PEER_BREAKS)]
    alone = best_time(lambda: [stickslip.simulate(rack.with_values(row)) for row in rows]) / len(
        rows
    )
    print(f"stickslip  {each * 1e3:8.2f} ms a break in a batch, {events:.0f} events")
    print(f"           {alone * 1e3:8.2f} ms one at a time, keeping the whole motion")
    if peer.available():
        shots = [
            {b.name: [row.get(f"{b.name}.{s}", 0.0) for s in peer.STATES] for b in rack.bodies}
            for row in rows
        ]
        theirs = peer.simulate(shots, rack.parameters)
        peer_each = theirs["seconds"] / PEER_BREAKS
        print(
            f"pooltool   {peer_each * 1e3:8.2f} ms a break, {np.mean(theirs['events']):.0f} events"
        )
        print(
            f"ratio      {peer_each / each:8.0f} in a batch, {peer_each / alone:.0f} one at a time"
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["soak", "speed"])
    parser.add_argument("--breaks", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--law", action="append", default=[], metavar="KEY=NAME")
    arguments = parser.parse_args()
    pairs = (law.split("=") for law in arguments.law)
    laws = {key: {"true": True, "false": False}.get(name, name) for key, name in pairs}
    if arguments.part == "soak":
        return 1 if soak(arguments.breaks, arguments.seed, laws) else 0
    speed(arguments.seed, laws)
    return 0


if __name__ == "__main__":
    sys.exit(main())
