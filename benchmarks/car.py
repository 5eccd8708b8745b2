"""The car's speed beside real time, and its agreement with commonroad-vehicle-models.

    python benchmarks/car.py [vehicle.json]

Times are the least CPU time of warm runs at default tolerances. A file asks for the agreement: it
holds the reference models' results: ST is single-track, STD adds tyre slip, MB is multi-body.
"""

import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import brentq

import stickslip
from stickslip.experiments.loading import from_tables

ENTRIES = ("car-launch", "car-cornering", "car-braking", "car-crash")
SOLVERS = ("event", "rk45", "lsoda")
ROUNDS = 5
TARGET = 100

Check = tuple[str, float, float]
"""What is compared, the deviation, and the most that it may be."""


def times_real_time(scenario: stickslip.Scenario, solver: str) -> float:
    spent = []
    for _ in range(1 + ROUNDS):
        start = time.process_time()
        run = stickslip.simulate(scenario, solver=solver, check=False)
        spent.append(time.process_time() - start)
    return run.motion.duration / min(spent)


def driven(t_end: float, **controls: Any) -> stickslip.Run:
    """The car from 15 m/s with no drag or rolling resistance, as in the reference models."""
    tables = {
        "model": "car",
        "t_end": t_end,
        "parameters": {"drag_area": 0, "mu_roll": 0},
        "cars": {"car": {"speed": 15, **controls}},
    }
    return stickslip.simulate(from_tables(tables), solver="event")


def cornering(rows: list[dict[str, Any]]) -> Iterator[Check]:
    for row in rows:
        steer = row["steer"]
        run = driven(5, steer=[[0, 0], [0.5, steer]], throttle="0.07 + 5*(15 - speed)")
        end = run.at(5).squeeze()
        worst = max(abs(end.yaw_rate / row[model]["yaw_rate"] - 1) for model in ("ST", "STD"))
        yield f"steer {steer}: yaw rate against ST and STD", float(worst), 0.02
        if steer <= 0.04:
            slip = (np.arctan2(end.vy, end.vx) - end.yaw) / row["STD"]["side_slip"]
            most = 0.1 if steer <= 0.02 else 0.15
            yield f"steer {steer}: side slip against STD", abs(float(slip) - 1), most


def step_steer(references: dict[str, Any]) -> Iterator[Check]:
    run = driven(3, steer=[[0, 0], [0.05, 0.02]], gear=0)
    for model in ("ST", "STD", "MB"):
        theirs = references[model]
        ours, early = run.at(theirs["t"]).squeeze(), np.array(theirs["t"]) < 0.3
        gap = np.abs(ours.yaw_rate.values - theirs["yaw_rate"]) / theirs["yaw_rate"][-1]
        yield f"step: yaw rate before 0.3 s against {model}", gap[early].max(), 0.06
        yield f"step: later yaw rate against {model}", gap[~early].max(), 0.02
        yield f"step: y at 3 s against {model}", abs(ours.y.values[-1] / theirs["y"][-1] - 1), 0.02


def braking(rows: list[dict[str, Any]]) -> Iterator[Check]:
    for row in rows:
        pedal = f"{row['demand']}*mass*wheel_radius/brake_torque"
        run = driven(10, brake=pedal, gear=0)
        slow = brentq(lambda t, run=run: run.at(t).vx.item() - 1, 0, 10)
        deviation = abs(run.at(slow).x.item() / row["MB"]["distance"] - 1)
        yield f"braking at {row['demand']} m/s^2: distance against MB", deviation, 0.01


def agreement(path: Path) -> bool:
    data = json.loads(path.read_text(encoding="utf-8-sig"))
    checks = [
        *cornering(data["steady_cornering"]["rows"]),
        *step_steer(data["step_steer"]),
        *braking(data["straight_braking"]["rows"]),
    ]
    for what, deviation, most in checks:
        print(f"{what:50}{deviation:7.2%} of {most:4.0%}{'' if deviation <= most else '  MISSED'}")
    return all(deviation <= most for _, deviation, most in checks)


def speed() -> None:
    for name in ENTRIES:
        factors = {solver: times_real_time(stickslip.load(name), solver) for solver in SOLVERS}
        verdict = "target met" if max(factors.values()) >= TARGET else "TARGET MISSED"
        listed = ", ".join(f"{solver} {factor:.0f}" for solver, factor in factors.items())
        print(f"{name:14} times real time: {listed}: {verdict}", flush=True)


if __name__ == "__main__":
    if sys.argv[1:]:
        sys.exit(not agreement(Path(sys.argv[1])))
    speed()
