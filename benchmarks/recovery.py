"""Whether calibration recovers known friction coefficients from synthetic tracks with noise.

    python benchmarks/recovery.py [--repeats N] [--shots N]
    python benchmarks/recovery.py --write experiments/catalogue/synthetic-shots.csv --shots 6

Each repeat has other shots and other noise, and starts from the default coefficients.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import stickslip
from stickslip.experiments.loading import from_tables

TRUTH = {"mu_slide": 0.17, "mu_roll": 0.008, "mu_spin": 0.01, "mu_ball": 0.07, "mu_cushion": 0.19}
BALLS = ("white", "yellow", "red")
NOISE = 0.0005
INTERVAL = 0.04


def random_shot(random: np.random.Generator) -> stickslip.Scenario:
    """Three balls in separate thirds of the table; the first is struck at the second."""
    places = random.uniform((0.1, 0.1), (0.84, 1.32), (3, 2))
    places[:, 0] += 0.95 * random.permutation(3)
    aim = places[1] - places[0] + random.uniform(-0.035, 0.035, 2)
    strike = {
        "speed": random.uniform(1.5, 3),
        "direction_deg": float(np.degrees(np.arctan2(aim[1], aim[0]))),
        "side": random.uniform(-0.35, 0.35),
        "height": random.uniform(-0.35, 0.35),
    }
    balls = {name: {"position": at} for name, at in zip(BALLS, places.tolist(), strict=True)}
    balls["white"]["strike"] = strike
    tables = {"model": "carom", "t_start": random.uniform(0, 0.1), "balls": balls}
    return from_tables(tables).with_values(TRUTH)


def tracks(count: int, seed: int) -> pd.DataFrame:
    """Noisy samples of random shots. A ball at rest is sampled only at the start and the end."""
    random, parts = np.random.default_rng(seed), []
    for shot in range(1, count + 1):
        run = stickslip.simulate(random_shot(random), solver="event")
        times = np.arange(0, run.summary()["t"] + INTERVAL, INTERVAL)
        rows = run.at(times)[["x", "y", "vx", "vy"]].to_dataframe().reset_index()
        rows = rows[(rows.vx != 0) | (rows.vy != 0) | rows.time.isin(times[[0, -1]])]
        centres = rows[["x", "y"]] + random.normal(0, NOISE, (len(rows), 2))
        parts.append(pd.DataFrame({"shot": shot, "ball": rows.body, "t": rows.time, **centres}))
    return pd.concat(parts).round({"t": 2, "x": 4, "y": 4})


def write(path: Path, count: int) -> None:
    truth = " ".join(f"{name}={value}" for name, value in TRUTH.items())
    title = (
        "# SYNTHETIC: simulated by benchmarks/recovery.py and not measured.\n"
        f"# The default laws; {truth}; noise {NOISE * 1000} mm.\n"
    )
    header = ["shot", "ball", "t (s)", "x (m)", "y (m)"]
    table = tracks(count, seed=0).to_csv(index=False, header=header)
    path.write_text(title + table, encoding="utf-8")


def recover(repeats: int, count: int) -> None:
    table, truth, results = stickslip.load("three-cushion"), pd.Series(TRUTH), []
    for seed in range(1, repeats + 1):
        study = stickslip.fit(table, tracks(count, seed), calibrate=TRUTH, hold_out=0)
        found = study["calibration"].to_dataset()[["value", "low", "high"]].to_dataframe()
        error, width = found.value / truth - 1, (found.high - found.low) / 2 / truth
        covered = (found.low <= truth) & (truth <= found.high)
        results.append(
            pd.DataFrame({"error": 100 * error.abs(), "width": 100 * width, "in": covered})
        )
        print(f"seed {seed}: largest error {error.abs().max():.3%}", flush=True)
    summary = pd.concat(results).groupby(level=0, sort=False)
    summary = summary.agg({"error": "max", "width": "median", "in": "sum"})
    summary.columns = ["largest error (%)", "median half-width (%)", f"inside, of {repeats}"]
    print(summary.round(3).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--shots", type=int, default=8)
    parser.add_argument("--write", type=Path, help="only write a track file")
    arguments = parser.parse_args()
    if arguments.write:
        write(arguments.write, arguments.shots)
    else:
        recover(arguments.repeats, arguments.shots)
