"""The speed of the `event` solver on carom: beside pooltool, on two cores, and with many balls.

    python benchmarks/shots.py [speed] [memory] [crowd]

pooltool takes part if POOLTOOL_PYTHON is set; see peer.py.

Half of an event's time predicts the next events, from some ten guards and gaps for each ball that
moves; the rest finds what else touches, applies the law and renews the series. No one part stands
out, and the model's own functions take about an eighth.
"""

import argparse
import resource
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import peer
from random_shots import BALLS, RADIUS, Floats, scattered, shots, table

import stickslip
from stickslip.experiments.loading import from_tables

LAWS = {"simplest": {"ball": "frictionless", "cushion": "mirror"}, "default": {}}
PEER_SHOTS = 500


def best_time(
    job: Callable[[], object], clock: Callable[[], float] = time.process_time, rounds: int = 3
) -> float:
    """The least of some timings."""
    seconds = []
    for _ in range(rounds):
        start = clock()
        job()
        seconds.append(clock() - start)
    return min(seconds)


def random_shots(count: int) -> dict[str, Floats]:
    rng = np.random.default_rng(1)
    return shots(rng, scattered(rng, count))


def for_peer(values: dict[str, Floats]) -> list[peer.Shot]:
    def state(key: str, shot: int) -> float:
        return float(values[key][shot]) if key in values else 0.0

    return [
        {ball: [state(f"{ball}.{name}", shot) for name in peer.STATES] for ball in BALLS}
        for shot in range(PEER_SHOTS)
    ]


def speed() -> None:
    """The same shots through both programs; stickslip repeats them to fill a measurable time."""
    sample, repeats = random_shots(PEER_SHOTS), 400
    values = {key: np.tile(column, repeats) for key, column in sample.items()}
    count = PEER_SHOTS * repeats
    for name, laws in LAWS.items():
        scenario = table(**laws)
        job = partial(stickslip.simulate_many, scenario, values, solver="event", check=False)
        events = float(job().event_count.mean())
        each = best_time(job) / count
        # The two take turns, so that a change of load meets both alike.
        walls = [best_time(partial(job, workers=n), time.perf_counter, 1) for n in (1, 2) * 7]
        one, two = min(walls[::2]), min(walls[1::2])
        print(f"{name} laws")
        print(f"  stickslip  {each * 1e6:8.1f} us a shot, {events:.1f} events")
        print(f"  two cores  {one / two:8.2f} times as many shots a second")
        if peer.available():
            theirs = peer.simulate(for_peer(sample), scenario.parameters, name)
            peer_each, peer_events = theirs["median_seconds"], np.mean(theirs["events"])
            print(f"  pooltool   {peer_each * 1e6:8.1f} us a median shot, {peer_events:.1f} events")
            print(f"  ratio      {peer_each / each:8.0f}")


def memory() -> None:
    job = partial(stickslip.simulate_many, table(), solver="event", check=False)
    job(random_shots(100))
    for count in (100_000, 1_000_000):
        each = best_time(partial(job, random_shots(count)), rounds=1) / count
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"{count:9,} shots: {each * 1e6:.1f} us each, peak memory {peak:.0f} MiB")


def crowded_table(count: int) -> stickslip.Scenario:
    """`count` balls on a square grid, six radii apart, each sent off at 1 m/s."""
    rng = np.random.default_rng(1)
    columns, pitch = int(np.ceil(np.sqrt(count))), 6 * RADIUS
    balls = {
        f"b{n}": {
            "position": [pitch * (n % columns + 0.5), pitch * (n // columns + 0.5)],
            "velocity": [float(np.cos(angle)), float(np.sin(angle))],
        }
        for n, angle in enumerate(rng.uniform(0, 2 * np.pi, count))
    }
    size = {"length": pitch * columns, "width": pitch * int(np.ceil(count / columns))}
    return from_tables({"model": "carom", "parameters": size, "balls": balls})


def crowd() -> None:
    costs = []
    for count in (100, 1000):
        copies = {"g": np.full(10_000 // count, 9.81)}
        job = partial(
            stickslip.simulate_many, crowded_table(count), copies, solver="event", check=False
        )
        ends = job()
        if (ends.status != "at_rest").any():
            raise SystemExit(f"{count} balls did not come to rest: {ends.status.values[0]}")
        costs.append(best_time(job) / int(ends.event_count.sum()))
        print(f"{count:5} balls: {int(ends.event_count[0])} events, {costs[-1] * 1e6:.2f} us each")
    print(f"ratio {costs[1] / costs[0]:.2f}")


PARTS = {"memory": memory, "speed": speed, "crowd": crowd}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(PARTS))
    chosen = parser.parse_args().parts or PARTS
    for unknown in set(chosen) - PARTS.keys():
        parser.error(f"{unknown} is not a part; choose from {', '.join(PARTS)}")
    for part in chosen:
        PARTS[part]()
