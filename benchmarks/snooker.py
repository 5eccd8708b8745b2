"""The `coulomb` law against five measured snooker collisions (Mathavan, Jackson and Parkin).

    python benchmarks/snooker.py ../shared/data/snooker_collisions.csv

A rolling ball hits one at rest, and each speed is taken as that ball's slip ends.
"""

import argparse
import csv
import sys
from math import atan2, cos, degrees, hypot, radians, sin
from pathlib import Path

import stickslip
from stickslip.experiments.loading import from_tables

RADIUS = 0.02625


def collide(speed: float, topspin: float, cut_deg: float) -> dict[str, tuple[float, float]]:
    """Each ball's velocity as it begins to roll."""
    cut = radians(cut_deg)
    balls = {
        "cue": {"position": [10, 10], "velocity": [speed, 0], "spin": [0, topspin, 0]},
        "object": {"position": [10 + 2 * RADIUS * cos(cut), 10 - 2 * RADIUS * sin(cut)]},
    }
    size = {"length": 40, "width": 40, "mu_ball": 0.05}
    laws = {"ball": "coulomb", "pockets": False}
    tables = {"model": "carom", "preset": "snooker", "laws": laws, "parameters": size}
    run = stickslip.simulate(from_tables(tables | {"balls": balls}), solver="event")
    rolling = {}
    for event in run.summary()["events"]:
        if event["name"] == "slip_ends":
            state = run.at(event["t"]).sel(body=event["bodies"][0])
            rolling[event["bodies"][0]] = (state.vx.item(), state.vy.item())
    return rolling


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measurements", type=Path)
    with parser.parse_args().measurements.open(encoding="utf-8-sig") as file:
        rows = [{key: float(text) for key, text in row.items()} for row in csv.DictReader(file)]

    print("speed    cut   object ball     cue ball        cue angle less measured")
    cue_errors, object_errors = [], []
    for row in rows:
        after = collide(row["v0_m_s"], row["topspin_rad_s"], row["cut_deg"])
        cue, struck = hypot(*after["cue"]), hypot(*after["object"])
        cue_errors.append(cue / row["meas_cue_speed_m_s"] - 1)
        object_errors.append(struck / row["meas_obj_speed_m_s"] - 1)
        angle = degrees(atan2(after["cue"][1], after["cue"][0])) - row["meas_cue_angle_deg"]
        print(
            f"{row['v0_m_s']:5.3f}  {row['cut_deg']:5.1f}   {struck:5.3f} {object_errors[-1]:+6.1%}"
            f"    {cue:5.3f} {cue_errors[-1]:+6.1%}    {angle:+5.1f} deg"
        )
    *others, worst = sorted(map(abs, cue_errors))
    met = max(*map(abs, object_errors), *others) <= 0.06 and worst <= 0.13
    print("Within" if met else "NOT within", "6% for all speeds but one cue ball's, 13% for that.")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
