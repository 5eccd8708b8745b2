"""Accuracy and cost of derivatives, and the time of a Sobol study.

    python benchmarks/sensitivity.py [accuracy] [laws] [cost] [many] [sobol]

pooltool takes part in `sobol` if POOLTOOL_PYTHON is set; see peer.py.

Nearly all the time of a batch's gradients is the kernel's arithmetic, on seven numbers in place of
one.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import peer
from random_shots import BALLS, scattered, shots, table

import stickslip
from stickslip.models.carom.reading import LAWS
from stickslip.solvers.solve import solve

NAMES = ("mu_slide", "mu_roll", "mu_spin", "mu_ball", "mu_cushion", "e_cushion")
SOLVERS = ("event", "rk45")
PEER_SHOTS = 3000
STEPS = (1e-5, 1e-6, 1e-7)
"""Differences have errors of their own, which depend on the step, so the closest counts."""


def random_scenarios(count: int, **laws: Any) -> list[stickslip.Scenario]:
    rng = np.random.default_rng(5)
    values, base = shots(rng, scattered(rng, count)), table(**laws)
    return [base.with_values({k: v[shot] for k, v in values.items()}) for shot in range(count)]


def errors(scenario: stickslip.Scenario, solver: str) -> list[float]:
    """For each parameter whose sequence holds, the gradient's distance from central differences.

    It is over the rest positions and the time of the end, as a share of the largest difference
    quotient, or of 0.01 / value where the parameter hardly matters.
    """
    study = stickslip.sensitivity(scenario, NAMES, solver=solver, ranges=False)
    outputs = ["t", *(f"{ball}.{axis}" for axis in "xy" for ball in BALLS)]
    found = []
    for name in NAMES:
        value = scenario.parameters[name]
        gradient = study["gradient"].sel(parameter=name, output=outputs).to_numpy()
        gaps = []
        for step in value * np.array(STEPS):
            values = value + step * np.array([-1, 0, 1])
            ends = stickslip.simulate_many(scenario, {name: values}, solver="event")
            if not np.ptp(ends["event_count"].to_numpy()):
                below, _, above = np.column_stack([ends["t"], ends["x"], ends["y"]])
                expected = (above - below) / (2 * step)
                size = max(np.abs(expected).max(), 1e-2 / value)
                gaps.append(np.abs(gradient - expected).max() / size)
        found += [np.min(gaps)] if gaps else []
    return found


def agreement(title: str, count: int, **laws: Any) -> None:
    scenarios = random_scenarios(count, **laws)
    for solver in SOLVERS:
        found = np.concatenate([errors(scenario, solver) for scenario in scenarios])
        print(
            f"{title:30} {solver:6} {len(found)} of {count * len(NAMES)} gradients: "
            f"median {np.median(found):.1e}, worst {found.max():.1e}",
            flush=True,
        )


def accuracy() -> None:
    agreement("default laws", 100)


def laws() -> None:
    for part, choices in LAWS.items():
        for law in choices:
            agreement(f"{part} = {law}", 4, **{part: law})
    agreement("hops", 4, hops=True)


def cpu_seconds(
    work: Callable[[stickslip.Scenario], object], each: list[Any], rounds: int
) -> float:
    """The least time of several rounds, for one of `each`."""
    times = []
    for _ in range(rounds):
        start = time.process_time()
        for scenario in each:
            work(scenario)
        times.append(time.process_time() - start)
    return min(times) / len(each)


def cost() -> None:
    for solver, count, rounds in (("event", 100, 20), ("rk45", 20, 3)):
        scenarios = [s.with_settings(solver=solver) for s in random_scenarios(count)]
        plain = cpu_seconds(solve, scenarios, rounds)
        gradient = cpu_seconds(partial(solve, wrt=NAMES), scenarios, rounds)
        study = partial(stickslip.sensitivity, wrt=NAMES)
        checked = cpu_seconds(partial(study, ranges=False), scenarios[:10], 2)
        whole = cpu_seconds(study, scenarios[:10], 1)
        print(
            f"{solver:6} a run {plain * 1e3:.3f} ms, with six derivatives {gradient / plain:.1f} "
            f"runs; the study {checked * 1e3:.0f} ms, with its ranges {whole * 1e3:.0f} ms"
        )


def many(count: int = 10_000) -> None:
    """Many runs with six derivatives each, over the same runs without."""
    rng = np.random.default_rng(5)
    shot = stickslip.load("three-cushion")
    sides, frictions = np.meshgrid(np.arange(1, 51) / 125, np.arange(150, 250) / 1000)
    for title, scenario, values in (
        ("random shots", table(), shots(rng, scattered(rng, count))),
        ("one shot, random tables", shot, {"mu_slide": rng.uniform(0.15, 0.25, count)}),
        (
            "one shot, a round grid",
            shot,
            {"white.side": sides.ravel(), "mu_slide": frictions.ravel()},
        ),
    ):
        run = partial(stickslip.simulate_many, values=values, solver="event", check=False)
        plain, derived = (cpu_seconds(partial(run, wrt=wrt), [scenario], 4) for wrt in ((), NAMES))
        print(f"{title:24} with six derivatives {derived / plain:.1f} times the runs without")


def sobol() -> None:
    shot = stickslip.load("three-cushion")
    with tempfile.TemporaryDirectory() as folder:
        wall, cpu = time.perf_counter(), time.process_time()
        study = stickslip.sensitivity(
            shot, method="sobol", samples=2**14, solver="event", workers=1, out=Path(folder, "a.h5")
        )
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    runs = study["runs"]
    print(
        f"stickslip  {runs.sizes['run']:,} shots of {runs['event_count'].mean():.1f} events, "
        f"{study.sizes['output']} outputs: {cpu:.1f} s of CPU, {wall:.1f} s in all"
    )
    if peer.available():
        start = stickslip.simulate(shot, solver="event").at([0]).isel(time=0)
        same = {ball: [start[name].sel(body=ball).item() for name in peer.STATES] for ball in BALLS}
        theirs = peer.simulate([same] * PEER_SHOTS, shot.parameters)
        print(
            f"pooltool   {PEER_SHOTS:,} shots of {theirs['events'][0]} events: "
            f"{theirs['seconds']:.1f} s of CPU; ratio {theirs['seconds'] / cpu:.1f}"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, laws, cost, many, sobol)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART")
    for name in parser.parse_args().parts or parts:
        parts[name]()
