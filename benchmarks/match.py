"""How well recorded shots are fitted, by laws and calibrations that have not seen them.

    python benchmarks/match.py TRACKS.csv [ROW ...] [--residuals] [--seeds N]

Every third shot is held out, and only those are scored. The row `preset` is match-2022 as it is.
Each row of `LAWS` is calibrated on every fourth of the other shots, starting from the preset.

The row `other-table` stands in for a match on another table. It starts from the preset of a table
that is not this one, `OTHER_TABLE`, and is scored before and after `--calibrate table` on 28 shots.

With a level cue and fixed starts, ``mathavan`` and ``compliant`` score as ``impulse`` does, the
cloths ``coulomb`` and ``speed-dependent`` as ``contensou`` does, and ``nap`` worse.

In every group of impacts by speed, angle and spin (``--residuals``), the median error is within
1.1% of a ball's speed and 0.3 degrees of its direction. The rest is scatter between impacts, and a
bed that is not quite level.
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
LAWS = {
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

OTHER_TABLE = {
    "length": 0.9988,
    "width": 0.9966,
    "mu_slide": 1.15,
    "mu_roll": 1.15,
    "mu_spin": 1.3,
    "e_ball": 0.98,
    "mu_ball_extra": 0.8,
    "e_cushion": 1.02,
    "mu_cushion": 0.88,
    "e_along": 0.7,
    "cushion_patch": 1.25,
}
"""Factors on the preset's parameters: a slower cloth, cleaner balls and livelier cushions."""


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


def calibrated(
    scenario: stickslip.Scenario, tracks: str, shots: list[str], names: list[str]
) -> stickslip.Scenario:
    study = stickslip.fit(scenario, tracks, shots=shots, calibrate=names, hold_out=0)
    values = study["calibration"]["value"].to_series().to_dict()
    print("   ", *(f"{name}={value:.4g}" for name, value in values.items()))
    return scenario.with_values(values)


def candidates(row: str, tracks: str, shots: list[str]) -> Iterator[tuple[str, stickslip.Scenario]]:
    """The tables that a row scores, each with its label. They are calibrated on `shots` at most."""
    scenario, names = table(LAWS.get(row, {}))
    if row == "preset":
        yield row, scenario
    elif row == "other-table":
        values = {name: factor * scenario.parameters[name] for name, factor in OTHER_TABLE.items()}
        other = scenario.with_values(values)
        yield f"{row}, as it is", other
        chosen = [shots[n] for n in np.linspace(0, len(shots) - 1, 28).astype(int)]
        yield f"{row}, calibrated", calibrated(other, tracks, chosen, ["table"])
    else:
        yield row, calibrated(scenario, tracks, shots[::4], names)


def print_search_failures(errors: np.ndarray) -> None:
    """How often another seed finds a clearly better stroke, given the errors by seed and shot."""
    best = errors.min(axis=0)
    missed = errors[0] > 1.1 * best
    worst = errors[0] >= np.quantile(errors[0], 0.75)
    print(
        f"    another seed gains over 10% on {missed.sum()} of {len(missed)} shots, and on "
        f"{missed[worst].sum()} of the worst {worst.sum()}; the best have a median of "
        f"{np.median(best):.1f} mm"
    )


def score(
    label: str, scenario: stickslip.Scenario, tracks: str, shots: list[str], seed: int
) -> xr.DataTree:
    """Fit the shots, and print how well."""
    study = stickslip.fit(scenario, tracks, shots=shots, seed=seed)
    errors = 1000 * study["shots"].to_dataset()[["rms", "forecast"]].fillna(np.inf)
    quartiles = np.quantile(errors["rms"], [0.25, 0.5, 0.75]).round(1)
    elevation = study["shots"]["value"].sel(unknown="elevation_deg").median().item()
    print(
        f"{label:24} quartiles {quartiles} mm, forecast {np.median(errors['forecast']):.0f} mm, "
        f"median elevation {elevation:.1f} deg",
        flush=True,
    )
    return study


def main() -> None:
    rows = ["preset", "other-table", *LAWS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tracks")
    parser.add_argument("rows", nargs="*", metavar="|".join(rows))
    parser.add_argument("--residuals", action="store_true", help="also by impact, speed and spin")
    parser.add_argument("--seeds", type=int, default=1, help="search so many times")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(rows):
        parser.error(f"there is no row {min(unknown)}")
    shots = [recording.name for recording in read_tracks(arguments.tracks, {"x": "m", "y": "m"})]
    held = shots[2::3]
    others = [shot for shot in shots if shot not in held]
    for row in arguments.rows or rows:
        for label, scenario in candidates(row, arguments.tracks, others):
            seeds = range(arguments.seeds)
            studies = [score(label, scenario, arguments.tracks, held, seed) for seed in seeds]
            if len(studies) > 1:
                print_search_failures(1000 * np.array([own["shots"]["rms"] for own in studies]))
            if arguments.residuals:
                print_residuals(studies[0])


if __name__ == "__main__":
    main()
