"""Random piles of discs, tosses of solids and drops of boxes, checked for faults.

    python benchmarks/heaps.py piles [--count 1000] [--first 0]
    python benchmarks/heaps.py tosses [--count 10000]
    python benchmarks/heaps.py drops [--count 200]

Each run is made from its number, so `--first N --count 1` repeats one. It must end without an error
within `PATIENCE`. At 200 times, no body may be in a wall or in another, nor may the energy have
risen. Overlaps are measured here, from the states alone.
"""

import argparse
import sys
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

import stickslip
from stickslip.experiments.loading import from_tables

Floats = NDArray[np.float64]

PATIENCE = 120
"""In seconds."""
OVERLAP = 1e-7
"""In metres."""
GAIN = 1e-7
"""As a share of the energy at the start."""

STATES = ("x", "y", "z", "qx", "qy", "qz", "qw", "vx", "vy", "vz", "w1", "w2", "w3")
FLOOR = {"normal": [0, 0, 1], "friction": "mu", "restitution": "e"}
SOLIDS = {
    "box": {"size": ["2*a", "2*b", "2*c"]},
    "sphere": {"radius": "a"},
    "capsule": {"radius": "a", "length": "2*c"},
    "cylinder": {"radius": "a", "length": "2*c"},
    "cone": {"radius": "a", "length": "2*c"},
}


@dataclass(frozen=True)
class Trial:
    """A scenario, and the deepest overlap in its states over (time, body, state)."""

    name: str
    scenario: stickslip.Scenario
    states: tuple[str, ...]
    overlap: Callable[[Floats], float]


@cache
def _discs(count: int) -> stickslip.Scenario:
    rough = {"friction": "mu"}
    walls = {
        "floor": {"normal": [0, 1]} | rough,
        "left": {"normal": [1, 0]} | rough,
        "right": {"normal": [-1, 0], "point": ["width", 0]} | rough,
    }
    discs = {
        f"disc{i}": {"position": [0.2, 0.2 + 0.25 * i], "radius": 0.1, "mass": f"m{i}"}
        for i in range(count)
    }
    constants = {"mu": 0.3, "width": 0.7} | {f"m{i}": 1.0 for i in range(count)}
    tables = {"constants": constants, "walls": walls, "particles": discs}
    return from_tables({"model": "particles", "t_end": 4, **tables})


def pile(rng: np.random.Generator) -> Trial:
    """6 to 12 discs, whose masses differ up to a hundredfold, fall into a box. Half are rough."""
    count, width = int(rng.choice([6, 9, 12])), rng.uniform(0.45, 0.9)
    values = {"width": width, "mu": rng.uniform(0, 0.8) * rng.integers(2)}
    values |= {"e_particle": rng.uniform(0, 0.7), "e_wall": rng.uniform(0, 0.7)}
    for i in range(count):
        values |= {f"disc{i}.x": rng.uniform(0.11, width - 0.11), f"m{i}": 10 ** rng.uniform(-1, 1)}

    def overlap(states: Floats) -> float:
        x, y = states[..., 0], states[..., 1]
        apart = [np.hypot(x[:, i] - x[:, j], y[:, i] - y[:, j]) for i, j in _pairs(count)]
        return float(max(0.1 - min(x.min(), y.min(), width - x.max()), 0.2 - np.min(apart)))

    return Trial(f"{count} discs", _discs(count).with_values(values), ("x", "y"), overlap)


@cache
def _solid(shape: str) -> stickslip.Scenario:
    body = {"parts": [{"shape": shape, "mass": 1, **SOLIDS[shape]}], "position": [0, 0, 1]}
    constants = {"mu": 0.3, "e": 0.3, "a": 0.05, "b": 0.05, "c": 0.05}
    tables = {"constants": constants, "walls": {"floor": FLOOR}, "bodies": {"solid": body}}
    return from_tables({"model": "rigid", "t_end": 2, **tables})


def _thrown(rng: np.random.Generator, name: str, place: Floats, speed: float) -> dict[str, float]:
    turn = Rotation.random(random_state=rng).as_quat()
    state = [*place, *turn, *rng.normal(0, speed, 3), *rng.normal(0, 8 * speed, 3)]
    return {f"{name}.{key}": value for key, value in zip(STATES, state, strict=True)}


def toss(rng: np.random.Generator) -> Trial:
    """A solid of any shape and of 4 to 16 cm, with friction up to 1 and restitution up to 0.8."""
    shape, (a, b, c) = str(rng.choice(list(SOLIDS))), rng.uniform(0.02, 0.08, 3)
    values = {"mu": rng.uniform(0.05, 1), "e": rng.uniform(0, 0.8), "a": a, "b": b, "c": c}
    values |= _thrown(rng, "solid", np.array([0, 0, rng.uniform(0.2, 0.5)]), 1.0)

    def overlap(states: Floats) -> float:
        up = Rotation.from_quat(states[:, 0, 3:7]).as_matrix()[:, 2]
        rim, axial = a * np.hypot(up[:, 0], up[:, 1]), c * up[:, 2]
        depths = {
            "box": abs(up) @ [a, b, c],
            "sphere": a,
            "capsule": a + abs(axial),
            "cylinder": rim + abs(axial),
            "cone": np.maximum(rim - axial / 2, 1.5 * axial),
        }
        return float(np.max(depths[shape] - states[:, 0, 2]))

    return Trial(shape, _solid(shape).with_values(values), STATES[:7], overlap)


@cache
def _boxes(count: int) -> stickslip.Scenario:
    boxes = {
        f"box{i}": {
            "parts": [{"shape": "box", "size": [f"2*{k}{i}" for k in "abc"], "density": 600}],
            "position": [0, 0, 1 + i],
        }
        for i in range(count)
    }
    constants = {"mu": 0.3, "e": 0.3} | {f"{k}{i}": 0.05 for i in range(count) for k in "abc"}
    tables = {"constants": constants, "walls": {"floor": FLOOR}, "bodies": boxes}
    return from_tables({"model": "rigid", "t_end": 3, "collisions": True, **tables})


def drop(rng: np.random.Generator, count: int = 10) -> Trial:
    """Boxes of 6 to 14 cm, turned any way, fall in a column onto each other."""
    halves, mu, e = rng.uniform(0.03, 0.07, (count, 3)), rng.uniform(0.1, 0.8), rng.uniform(0, 0.5)
    values = {"mu": mu, "mu_body": mu, "e": e, "e_body": e}
    for i in range(count):
        values |= {f"{k}{i}": half for k, half in zip("abc", halves[i], strict=True)}
        values |= _thrown(rng, f"box{i}", np.array([*rng.normal(0, 0.04, 2), 0.15 + 0.25 * i]), 0.1)

    def overlap(states: Floats) -> float:
        turns = Rotation.from_quat(states[..., 3:7].reshape(-1, 4)).as_matrix()
        axes = turns.reshape(-1, count, 3, 3).swapaxes(2, 3)
        edges, centres = axes * halves[:, :, None], states[..., :3]
        worst = np.max(abs(edges[..., 2]).sum(axis=2) - centres[..., 2])
        for i, j in _pairs(count):  # the separating axes of two boxes
            crossed = np.cross(axes[:, i, :, None], axes[:, j, None]).reshape(-1, 9, 3)
            ways = np.concatenate([axes[:, i], axes[:, j], crossed], axis=1)
            lengths = np.linalg.norm(ways, axis=2)
            reach = abs(ways @ np.concatenate([edges[:, i], edges[:, j]], axis=1).swapaxes(1, 2))
            apart = abs(np.einsum("twk,tk->tw", ways, centres[:, i] - centres[:, j]))
            depths = (reach.sum(axis=2) - apart) / np.maximum(lengths, 1e-6)
            worst = max(worst, np.where(lengths > 1e-6, depths, np.inf).min(axis=1).max())
        return float(worst)

    return Trial(f"{count} boxes", _boxes(count).with_values(values), STATES[:7], overlap)


def _pairs(count: int) -> list[tuple[int, int]]:
    return list(combinations(range(count), 2))


def outcome(trial: Trial) -> tuple[str, str]:
    """The run's status, and its fault if it has one."""
    try:
        run = stickslip.simulate(trial.scenario, solver="event", max_seconds=PATIENCE, samples=200)
    except stickslip.SolverError as error:
        return "error", str(error)
    motion, status = run.trajectory, run.summary()["status"]
    states = np.stack([motion[key].transpose("time", "body") for key in trial.states], axis=-1)
    energy = run.quantities["energy"].values
    if (depth := trial.overlap(states)) > OVERLAP:
        return status, f"an overlap of {depth:.2g} m"
    gain = np.diff(energy).max() / energy[0]
    return status, f"the energy rises by {gain:.2g} of its start" if gain > GAIN else ""


def main() -> int:
    makers = {"piles": (pile, 1000), "tosses": (toss, 10_000), "drops": (drop, 200)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=makers)
    parser.add_argument("--count", type=int)
    parser.add_argument("--first", type=int, default=0)
    given = parser.parse_args()
    make, count = makers[given.what]
    seconds: dict[str, list[float]] = {}
    statuses: Counter[str] = Counter()
    faults = 0
    for number in range(given.first, given.first + (given.count or count)):
        trial, start = make(np.random.default_rng(number)), time.process_time()
        status, fault = outcome(trial)
        seconds.setdefault(trial.name, []).append(time.process_time() - start)
        statuses[status] += 1
        if fault:
            faults += 1
            print(f"{number} ({trial.name}): {fault}", flush=True)
    for name, times in sorted(seconds.items()):
        print(
            f"{name}: {len(times)} runs, median {np.median(times):.3f} s, most {max(times):.1f} s"
        )
    print(f"{faults} faults; ends: {dict(statuses)}")
    return faults > 0


if __name__ == "__main__":
    sys.exit(main())
