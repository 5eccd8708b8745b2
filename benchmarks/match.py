"""Which laws a real table obeys: the error of each on shots that its calibration has not seen.

    python benchmarks/match.py TRACKS.csv [ROW ...] [--residuals]

Every third shot is held out. Each row of `ROWS` is calibrated on every fourth of the other shots,
starting from the preset match-2022, and then the held-out strokes are fitted. The row `preset` is
match-2022 as it is.
"""

import argparse
import tomllib
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

import stickslip
from stickslip.experiments import catalogue
from stickslip.experiments.loading import from_tables
from stickslip.storage.tracks import read_tracks

PRESET = tomllib.loads(catalogue.presets()["match-2022"].read_text(encoding="utf-8"))
ROWS = {
    "preset": {},
    "simplest": {"cloth": "coulomb", "ball": "frictionless", "cushion": "mirror"},
    "default": {"cloth": "coulomb", "ball": "coulomb", "cushion": "impulse"},
    "best": {},
    **{f"cushion={law}": {"cushion": law} for law in ("impulse", "mathavan", "compliant")},
    **{f"ball={law}": {"ball": law} for law in ("frictionless", "coulomb", "speed-dependent")},
    **{f"cloth={law}": {"cloth": law} for law in ("coulomb", "speed-dependent", "nap")},
}
"""Each row's changes to the preset's laws."""

OTHERS = ("mu_ball", "mu_roll_slope", "nap", "cushion_shear", "cushion_damping")
KEPT = ("length", "width", "mu_tip")
"""Calibrated besides the preset's parameters where a law has them; and never calibrated."""


def table(laws: dict[str, str]) -> tuple[stickslip.Scenario, list[str]]:
    """A table under the preset's laws with these changes, and the parameters to calibrate."""
    balls = {"white": {"position": [1, 1], "strike": {"speed": 1}}}
    scenario = from_tables({"model": "carom", "laws": PRESET["laws"] | laws, "balls": balls})
    start = PRESET["parameters"] | {"nap": 0.0}  # as the preset has none
    values = {k: v for k, v in start.items() if k in scenario.declared}
    names = [
        n for n in dict.fromkeys([*values, *OTHERS]) if n in scenario.declared and n not in KEPT
    ]
    return scenario.with_values(values).with_settings(rtol=1e-7, atol=1e-9), names


def rebounds(study: xr.DataTree) -> Iterator[dict[str, Any]]:
    """For each impact with a clear stretch before and after it, how the fit's error changes."""
    samples = study["samples"].to_dataset().to_dataframe()
    keys = study["paths"]["state"].to_numpy().tolist()
    for row, text in enumerate(study["shots"]["scenario"].to_numpy()):
        run = stickslip.simulate(from_tables(tomllib.loads(text)))
        summary = run.summary()
        for ball in summary["modes"]:
            own = samples[samples.shot_index == row]
            x, y = (own[own.state_index == keys.index(f"{ball}.{axis}")] for axis in "xy")
            hits = [e for e in summary["events"] if ball in e["bodies"] and "hit" in e["name"]]
            ends = [summary["t"] - run.motion.duration, *(hit["t"] for hit in hits), summary["t"]]
            stretches = [_velocities(x, y, *span) for span in pairwise(ends)]
            for hit, before, after in zip(hits, stretches, stretches[1:], strict=False):
                if before is not None and after is not None:
                    yield _rebound(run, ball, hit, before, after)


def _velocities(x: pd.DataFrame, y: pd.DataFrame, start: float, end: float) -> Any:
    """The simulated and the measured mean velocity in a stretch, as complex numbers."""
    inside = ((x.time > start + 0.05) & (x.time < end - 0.05)).to_numpy()
    if inside.sum() < 5:
        return None
    paths = x[["simulated", "measured"]].to_numpy() + 1j * y[["simulated", "measured"]].to_numpy()
    velocities = np.polyfit(x.time[inside], paths[inside], 1)[0]
    return velocities if np.abs(velocities).min() > 0.05 else None


def _rebound(
    run: stickslip.Run, ball: str, hit: dict[str, Any], before: Any, after: Any
) -> dict[str, Any]:
    states = run.at([hit["t"] - 1e-9, hit["t"] + 1e-9]).sel(body=ball)
    arrival, departure = (states.vx + 1j * states.vy).to_numpy()
    push = departure - arrival
    error = np.log(after[0] / after[1]) - np.log(before[0] / before[1])
    turn = np.sign(np.angle(departure / arrival))
    facts = {"kind": hit["name"], "speed": 100 * error.real, "turn": np.degrees(error.imag) * turn}
    if hit["name"] == "cushion_hit":
        inward = 1j ** round(np.angle(push) / (np.pi / 2))
        local = arrival / inward
        surface = float(states.wz[0]) * run.scenario.parameters["radius"] * -np.sign(local.imag)
        facts["approach (m/s)"] = -local.real
        facts["angle from the normal (deg)"] = np.degrees(np.arctan2(abs(local.imag), -local.real))
        facts["running spin over speed"] = surface / abs(local)
    return facts


def print_residuals(study: xr.DataTree) -> None:
    """The median excess of simulated speed (%) and turn (degrees) that an impact adds."""
    frame = pd.DataFrame(rebounds(study))
    groups = {name: pd.qcut(frame[name], 3, precision=1) for name in frame.columns[3:]}
    for by in (frame["kind"], *groups.values()):
        errors = frame.groupby(by, observed=True)[["speed", "turn"]]
        print(errors.median().round(1).assign(impacts=errors.size()).to_string())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tracks")
    parser.add_argument("rows", nargs="*", metavar="|".join(ROWS))
    parser.add_argument("--residuals", action="store_true", help="also by impact, speed and spin")
    arguments = parser.parse_args()
    shots = [recording.name for recording in read_tracks(arguments.tracks, {"x": "m", "y": "m"})]
    held = shots[2::3]
    used = [shot for shot in shots if shot not in held][::4]
    for row in arguments.rows or ROWS:
        scenario, names = table(ROWS[row])
        values = {}
        if row != "preset":
            fit = stickslip.fit(scenario, arguments.tracks, shots=used, calibrate=names, hold_out=0)
            values = fit["calibration"]["value"].to_series().to_dict()
        test = stickslip.fit(scenario.with_values(values), arguments.tracks, shots=held)
        quartiles = np.quantile(1000 * test["shots"]["rms"].fillna(np.inf), [0.25, 0.5, 0.75])
        print(f"{row:24} quartiles {quartiles.round(1)} mm", flush=True)
        print("   ", *(f"{name}={value:.3g}" for name, value in values.items()))
        if arguments.residuals:
            print_residuals(test)


if __name__ == "__main__":
    main()
